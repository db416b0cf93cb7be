//! What a build must not contain.

use serde::Serialize;

use super::{DeadFilter, DeadItem, Explanation, Image, Location, Search, Size, Value};
use crate::ir::Unit;

/// What to check. Start from [`Policy::default`], which forbids nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Policy {
    /// Globs of symbols that must not be live. With [`Search::from`], that no site may lead to.
    pub deny: Vec<String>,
    /// Relations of the rules, or whole queries, that must have no rows.
    pub deny_relations: Vec<String>,
    /// How to look for chains to denied symbols.
    pub search: Search,
    /// Forbids those of the dead that pass this filter and are unused in the source. Without
    /// kinds of its own it takes functions, globals and aliases.
    pub no_dead: Option<DeadFilter>,
    /// The most live code.
    pub max_size: Option<u64>,
    /// The most bytes of each kind. It is an error if the program has no such figure.
    pub budgets: Vec<(Budget, u64)>,
}

/// What a limit is set on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Budget {
    /// The flash that native code takes.
    Flash,
    /// The RAM that native code takes.
    Ram,
    /// The whole of a WebAssembly module.
    FileSize,
}

/// A budget that is exceeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Overrun {
    /// Which one.
    pub budget: Budget,
    /// In bytes.
    pub limit: u64,
    /// What the program takes.
    pub size: u64,
}

/// How a program fares under a [`Policy`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// Whether nothing is forbidden.
    pub passed: bool,
    /// The globs that live symbols break.
    pub denied: Vec<Denial>,
    /// The denied relations that have rows.
    pub violations: Vec<Violation>,
    /// The dead symbols that are forbidden.
    pub dead: Vec<DeadItem>,
    /// Of the code sizes.
    pub unit: Unit,
    /// Of all live symbols.
    pub total: Size,
    /// By how much the live code is too large, if it is.
    pub excess: Option<u64>,
    /// If the program is linked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
    /// The budgets that it exceeds.
    pub overruns: Vec<Overrun>,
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

/// A denied relation with its rows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// As it was given.
    pub relation: String,
    /// Sorted.
    pub findings: Vec<Finding>,
}

/// A row that must not be there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its values.
    pub row: Vec<Value>,
    /// Its first call site, or else where its first symbol uses another of them, or else that
    /// symbol's definition.
    #[serde(flatten)]
    pub location: Option<Location>,
}
