//! What a build must not contain.

use serde::Serialize;

use super::{DeadFilter, DeadItem, Explanation, Search, Size};
use crate::ir::Unit;

/// What to check. Start from [`Policy::default`], which forbids nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Policy {
    /// Globs of symbols that must not be live. With [`Search::from`], that no site may lead to.
    pub deny: Vec<String>,
    /// How to look for chains to them.
    pub search: Search,
    /// Forbids those of the dead that pass this filter and are unused in the source. Without
    /// kinds of its own it takes functions, globals and aliases.
    pub no_dead: Option<DeadFilter>,
    /// The most live code.
    pub max_size: Option<u64>,
}

/// How a program fares under a [`Policy`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// Whether nothing is forbidden.
    pub passed: bool,
    /// The globs that live symbols break.
    pub denied: Vec<Denial>,
    /// The dead symbols that are forbidden.
    pub dead: Vec<DeadItem>,
    /// Of the code sizes.
    pub unit: Unit,
    /// Of all live symbols.
    pub total: Size,
    /// By how much the live code is too large, if it is.
    pub excess: Option<u64>,
    /// Why passing may mean less than it seems to.
    pub warnings: Vec<String>,
}

/// A denied glob with its live matches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Denial {
    /// As it was given.
    pub glob: String,
    /// Why they are live.
    #[serde(flatten)]
    pub explanation: Explanation,
}
