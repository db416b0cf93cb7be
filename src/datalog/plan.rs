//! Join plans: nested loops over indices.

use super::expression::{Aggregator, Comparison, Expression, Slot};
use super::relation::Relation;

#[derive(Debug, Default)]
pub(super) struct Plans {
    /// Finds every derivation.
    pub whole: Plan,
    /// For each condition, finds the derivations that agree with a row of its relation.
    pub from_atom: Vec<Plan>,
    /// Finds the derivations of one row of the head.
    pub from_head: Plan,
}

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// Takes in the row that the join starts from.
    pub start: Intake,
    pub loops: Vec<Loop>,
    /// How many of the loops it takes to fix the head. The rest only look for a witness.
    pub head_depth: usize,
    /// Several loops fix the head, and each choice of their rows gives another row of it.
    pub is_product: bool,
}

#[derive(Debug)]
pub(super) struct Loop {
    pub lookup: Lookup,
    pub intake: Intake,
}

/// The rows of a relation that agree with some slots.
#[derive(Debug)]
pub(super) struct Lookup {
    pub relation: Relation,
    /// A position in the relation's keys, or none to take every row.
    pub index: Option<usize>,
    pub key: Vec<Slot>,
}

/// What to do with a row: copy columns to slots, compare others with slots, then run the checks.
#[derive(Debug, Default)]
pub(super) struct Intake {
    pub bind: Vec<(usize, Slot)>,
    pub compare: Vec<(usize, Slot)>,
    pub checks: Vec<Check>,
}

#[derive(Debug)]
pub(super) enum Check {
    Exists {
        lookup: Lookup,
        wanted: bool,
    },
    /// Compares cells, of any type.
    Equal {
        sides: [Slot; 2],
        wanted: bool,
    },
    Copy {
        from: Slot,
        to: Slot,
    },
    Arithmetic(Box<Arithmetic>),
}

/// The checks that work on integers.
#[derive(Debug)]
pub(super) enum Arithmetic {
    Compare(Comparison<Slot>),
    Assign { value: Expression<Slot>, to: Slot },
    Aggregate(AggregatePlan),
}

/// A join inside a join, which starts from the slots that the outer one has bound.
#[derive(Debug)]
pub(super) struct AggregatePlan {
    /// With the values of `inputs`, this identifies a result.
    pub number: u32,
    pub inputs: Vec<Slot>,
    pub aggregator: Aggregator,
    pub plan: Plan,
    pub value: Slot,
    pub to: Slot,
}
