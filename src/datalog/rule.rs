//! Rules over numbered slots.

use std::time::Duration;

use super::error::Error;
use super::expression::{Aggregator, Comparison, Slot};
use super::plan::Plans;
use super::relation::{GroundAtom, Relation, RuleId};
use super::rows::project;

/// A rule as written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RuleInfo {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub text: String,
}

impl RuleInfo {
    pub fn error(&self, message: String) -> Error {
        Error::new(&self.file, self.line, self.column, message)
    }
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

#[derive(Clone, Debug)]
pub(super) struct Atom {
    pub relation: Relation,
    /// The columns that `slots` stand in: all of them, but for the `_` of a negated atom.
    pub columns: Vec<usize>,
    pub slots: Vec<Slot>,
    pub negated: bool,
    /// Whether this is a condition in the same stratum as the head.
    pub recursive: bool,
    pub counters: Counters,
}

/// The integer columns of a recursive condition that its rule never tests, and passes to the head
/// with at most something added. Both are sets of columns, which correspond in order.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counters {
    pub in_condition: u64,
    pub in_head: u64,
}

impl Atom {
    pub fn new(relation: Relation, slots: Vec<Slot>) -> Self {
        let (columns, counters) = ((0..slots.len()).collect(), Counters::default());
        Self { relation, columns, slots, negated: false, recursive: false, counters }
    }

    pub fn values<'a>(&'a self, slots: &'a [u32]) -> impl Iterator<Item = u32> + Clone + 'a {
        project(slots, &self.slots)
    }

    pub fn ground(&self, slots: &[u32]) -> GroundAtom {
        (self.relation, self.values(slots).collect())
    }
}

/// A condition other than an atom.
#[derive(Debug)]
pub(super) enum Constraint {
    Comparison(Comparison<Slot>),
    Aggregate(Aggregate),
}

impl Constraint {
    /// Whether evaluating it can be an error.
    pub fn computes(&self) -> bool {
        match self {
            Self::Comparison(comparison) => comparison.has_arithmetic(),
            Self::Aggregate(_) => true,
        }
    }
}

#[derive(Debug)]
pub(super) struct Aggregate {
    /// Unique in the program.
    pub number: u32,
    pub aggregator: Aggregator,
    /// The slots from outside that choose the group.
    pub inputs: Vec<Slot>,
    pub value: Slot,
    pub result: Slot,
    pub body: Vec<Atom>,
    pub constraints: Vec<Constraint>,
}

#[derive(Debug)]
pub(super) struct Rule {
    pub info: RuleInfo,
    pub head: Atom,
    pub body: Vec<Atom>,
    pub constraints: Vec<Constraint>,
    pub constants: Vec<(Slot, u32)>,
    pub slot_count: usize,
    pub plans: Plans,
}

impl Rule {
    pub fn recursive_atoms(&self) -> impl Iterator<Item = &Atom> {
        self.body.iter().filter(|atom| atom.recursive)
    }

    pub fn computes(&self) -> bool {
        self.constraints.iter().any(Constraint::computes)
    }

    /// The atoms inside its aggregates, at any depth.
    pub fn aggregated_atoms(&self) -> Vec<&Atom> {
        let (mut atoms, mut pending) = (Vec::new(), Vec::from_iter(&self.constraints));
        while let Some(constraint) = pending.pop() {
            if let Constraint::Aggregate(aggregate) = constraint {
                atoms.extend(&aggregate.body);
                pending.extend(&aggregate.constraints);
            }
        }
        atoms
    }

    /// How often a slot is mentioned. Being a constant counts as a mention.
    pub fn occurrences(&self, slot: Slot) -> usize {
        let mut slots: Vec<&Slot> = self.constants.iter().map(|(slot, _)| slot).collect();
        slots.extend(self.body.iter().chain([&self.head]).flat_map(|atom| &atom.slots));
        for constraint in &self.constraints {
            match constraint {
                Constraint::Comparison(comparison) => slots.extend(comparison.terms()),
                Constraint::Aggregate(it) => slots.extend(it.inputs.iter().chain([&it.result])),
            }
        }
        slots.into_iter().filter(|&&other| other == slot).count()
    }
}
