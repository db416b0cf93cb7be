//! The state of an evaluation, and the reasons for which one stops early.

use std::time::Duration;

use rustc_hash::FxHashSet;

use super::expression::Undefined;
use super::join::{Join, Tables};
use super::program::Program;
use super::relation::{GroundAtom, Origin, PerRelation, PerRule, Relation, RuleId};
use super::rows::Rows;
use super::rule::RuleStats;
use super::strata::Stratum;
use super::support::Supports;
use super::table::Table;

/// Why evaluation gave up at a rule.
#[derive(Clone, Debug)]
pub(super) enum Stop {
    Limit(RuleId),
    Undefined(RuleId, Undefined),
    /// It would count for ever, round a cycle through these symbols.
    Diverges(RuleId, Vec<u32>),
}

/// Everything that evaluation changes.
#[derive(Clone, Debug)]
pub(super) struct Store {
    pub tables: Tables,
    /// The rows that have come or gone since the last complete result.
    pub flips: PerRelation<Rows>,
    /// Present once the results are being maintained.
    pub supports: Option<Supports>,
    pub stats: PerRule<RuleStats>,
    pub join: Join,
    /// How many more rows may be derived.
    pub room: i64,
    /// The rows that no rule may derive.
    pub retracted: FxHashSet<GroundAtom>,
}

impl Store {
    pub fn new(program: &Program) -> Self {
        let no_cost = |rule| RuleStats { rule, time: Duration::ZERO, rounds: 0, tuples: 0 };
        Self {
            tables: program
                .relations
                .indices()
                .map(|relation| empty_table(program, relation))
                .collect(),
            flips: no_rows(program),
            supports: None,
            stats: program.rules.indices().map(no_cost).collect(),
            join: Join::new(program),
            room: 0,
            retracted: FxHashSet::default(),
        }
    }

    /// How much of the tuple limit the rows of a stratum take.
    pub fn weight_of(&self, program: &Program, stratum: &Stratum) -> i64 {
        let relations = stratum.relations.iter();
        relations.map(|&it| weight(program, it) * self.tables[it].len() as i64).sum()
    }
}

pub(super) fn no_rows(program: &Program) -> PerRelation<Rows> {
    program.relations.iter().map(|relation| Rows::new(relation.columns.len())).collect()
}

pub(super) fn empty_table(program: &Program, relation: Relation) -> Table {
    let info = &program.relations[relation];
    Table::new(Rows::new(info.columns.len()), &info.keys)
}

/// How much of the tuple limit a row takes. A query of one atom only repeats rows that exist already.
pub(super) fn weight(program: &Program, relation: Relation) -> i64 {
    i64::from(program.relations[relation].origin != Origin::Answers)
}
