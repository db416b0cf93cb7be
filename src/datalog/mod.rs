//! A Datalog engine with stratified negation and aggregates, which keeps its results current as
//! facts come and go. It knows nothing about programs.
//!
//! [`Program::parse`] reads rules (`parser`), checks them (`schema`, `safety`), rewrites them over
//! numbered slots (`lower`), orders them (`strata`) and plans their joins (`planner`). An
//! [`Engine`] evaluates them (`evaluate`, `closure`), follows changes to the given rows
//! (`maintain`) and explains its conclusions (`grounding`, `proof`). [`LocalRules`] runs a few
//! simple rules many times over.
//!
//! # What datafrog does, and what this module does
//!
//! | Work | Done by | Reason |
//! | --- | --- | --- |
//! | The rounds of semi-naive evaluation | datafrog | |
//! | A transitive closure from scratch | datafrog's merge join | It beats hashing each pair. |
//! | Other joins | `join`, as datafrog's leaper | Over dense ids an array beats sorting. |
//! | Deletion and derivations | `maintain`, `grounding` | datafrog has neither. |
//!
//! `benches/rules` measures both kinds of join, and `docs/performance.md` has the figures.
//!
//! Every cell of a row is a `u32`. A rule has at most 64 conditions, and a relation 64 columns.

mod closure;
mod counters;
mod derivations;
mod engine;
mod error;
mod evaluate;
mod expression;
mod grounding;
mod index;
mod join;
mod leap;
mod lineage;
mod local;
mod lower;
mod maintain;
mod parser;
mod plan;
mod planner;
mod program;
mod proof;
mod query;
mod relation;
mod rows;
mod rule;
mod safety;
mod schema;
mod store;
mod strata;
mod support;
mod syntax;
mod table;
#[cfg(test)]
mod tests;
mod value;

pub(crate) use engine::{Engine, Hypothesis};
pub(crate) use error::Error;
pub(crate) use grounding::{Grounding, Instance};
pub(crate) use local::{Facts, LocalRules};
pub(crate) use lower::{Layers, Pattern, Query};
pub(crate) use program::Program;
pub(crate) use proof::{Absence, Cell, Proof};
pub(crate) use relation::{GroundAtom, Relation};
pub(crate) use rule::{RuleInfo, RuleStats};
pub(crate) use syntax::Source;
pub(crate) use value::Column;
