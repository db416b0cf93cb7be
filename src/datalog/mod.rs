//! A Datalog engine that keeps its results under change. It knows nothing about programs.
//!
//! [`Program::parse`] reads rules (`syntax`), checks them (`schema`), rewrites them over numbered
//! slots (`lower`), orders them (`strata`) and plans their joins (`plan`). An [`Engine`] runs the
//! plans as datafrog fixpoints (`evaluate`), follows changes to the given rows (`maintain`) and
//! explains its conclusions (`proof`). [`LocalRules`] runs a few simple rules many times over.
//!
//! Every value is a `u32`. A rule has at most 64 conditions and a relation at most 64 columns.

mod engine;
mod evaluate;
mod index;
mod join;
mod leap;
mod local;
mod lower;
mod maintain;
mod plan;
mod program;
mod proof;
mod rows;
mod schema;
mod strata;
mod support;
mod syntax;
mod table;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub(crate) use engine::Engine;
pub(crate) use local::{Facts, LocalRules};
pub(crate) use program::{Pattern, Program, Query, Relation, RuleId, RuleInfo};
pub(crate) use proof::{Absence, Cell, Proof};

/// What the numbers in a column stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Column {
    /// One of the host's ids. They index arrays, so they must be dense.
    Symbol,
    /// A string, numbered by [`Engine::text`].
    Text,
    /// The number itself.
    Integer,
}

/// A file of rules.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Source<'a> {
    pub file: &'a str,
    pub text: &'a str,
}

/// Built-in rules, and a user's rules that extend them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layers<'a> {
    pub given: &'a [(&'a str, &'a [Column])],
    pub built_in: &'a [Source<'a>],
    /// The built-in relations that a user's rules add to. A user's rule for any other name defines
    /// a new relation, which hides the built-in one from the user's rules and queries alone.
    pub reserved: &'a [&'a str],
    pub user: &'a [Source<'a>],
}

/// A fault in a rule. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}:{column}: {message}")]
pub(crate) struct Error {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub message: String,
    /// The rules are well formed, but derive more than the tuple limit.
    pub is_limit: bool,
}

/// What one rule has cost so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RuleStats {
    pub rule: RuleId,
    pub time: Duration,
    /// How many batches of rows the rule was applied to.
    pub rounds: u64,
    /// How many rows it was the first to derive.
    pub tuples: u64,
}
