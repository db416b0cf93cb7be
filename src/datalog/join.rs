//! Steps through the derivations that a plan finds.

use super::plan::{Check, Intake, Lookup, Plan};
use super::program::{PerRelation, Program, Rule};
use super::rows::{RowId, project};
use super::table::Table;

pub(super) type Tables = PerRelation<Table>;

/// A join in progress. It borrows nothing, so rows can be added to the tables between its steps,
/// and no results pile up unchecked.
#[derive(Clone, Debug)]
pub(super) struct Join {
    /// The values of the rule's variables and constants in the current derivation.
    pub slots: Vec<u32>,
    /// The next row of each loop that has been entered.
    cursors: Vec<Option<RowId>>,
    /// The starting row fits, and no loop has been entered yet.
    starting: bool,
}

impl Join {
    pub fn new(program: &Program) -> Self {
        Self { slots: vec![0; program.most_slots], cursors: Vec::new(), starting: false }
    }

    #[inline]
    pub fn start(&mut self, rule: &Rule, plan: &Plan, row: &[u32], tables: &Tables) {
        for &(slot, value) in &rule.constants {
            self.slots[slot] = value;
        }
        self.cursors.clear();
        self.starting = self.take_in(&plan.start, row, tables);
    }

    /// Moves to the next derivation, if there is one.
    #[inline]
    pub fn advance(&mut self, plan: &Plan, tables: &Tables) -> bool {
        let mut fits = std::mem::take(&mut self.starting);
        loop {
            if fits {
                let Some(inner) = plan.loops.get(self.cursors.len()) else {
                    return true;
                };
                self.cursors.push(self.first(&inner.lookup, tables));
            }
            let Some(depth) = self.cursors.iter().rposition(Option::is_some) else {
                return false;
            };
            self.cursors.truncate(depth + 1);
            fits = self.step(plan, depth, tables);
        }
    }

    /// Gives up the other derivations that differ from this one only in their witnesses.
    #[inline]
    pub fn skip_witnesses(&mut self, plan: &Plan) {
        self.cursors.truncate(plan.head_depth);
    }

    /// Runs one loop on to its next row that fits.
    #[inline]
    fn step(&mut self, plan: &Plan, depth: usize, tables: &Tables) -> bool {
        let current = &plan.loops[depth];
        let table = &tables[current.lookup.relation];
        while let Some(id) = self.cursors[depth] {
            self.cursors[depth] = match current.lookup.index {
                Some(index) => table.next(index, id),
                None => table.ids_from(id + 1).next(),
            };
            if self.take_in(&current.intake, table.row(id), tables) {
                return true;
            }
        }
        false
    }

    #[inline]
    fn first(&self, lookup: &Lookup, tables: &Tables) -> Option<RowId> {
        let table = &tables[lookup.relation];
        match lookup.index {
            _ if table.is_empty() => None,
            Some(index) => table.first(index, project(&self.slots, &lookup.key)),
            None => table.ids_from(0).next(),
        }
    }

    #[inline]
    fn take_in(&mut self, intake: &Intake, row: &[u32], tables: &Tables) -> bool {
        for &(column, slot) in &intake.bind {
            self.slots[slot] = row[column];
        }
        intake.compare.iter().all(|&(column, slot)| self.slots[slot] == row[column])
            && intake.checks.iter().all(|check| self.passes(check, tables))
    }

    fn passes(&mut self, check: &Check, tables: &Tables) -> bool {
        match check {
            Check::Exists { lookup, wanted } => self.first(lookup, tables).is_some() == *wanted,
            Check::Compare(comparison) => {
                let [left, right] = comparison.sides.map(|side| self.slots[side]);
                (left == right) == comparison.equal
            }
            Check::Assign { from, to } => {
                self.slots[*to] = self.slots[*from];
                true
            }
        }
    }
}
