//! Steps through the derivations that a plan finds.

use super::plan::{Check, Intake, Lookup, Loop, Plan};
use super::program::{Atom, PerRelation, Program, Rule};
use super::rows::{RowId, project};
use super::table::{Table, WHOLE_ROW};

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
    pub fn advance(&mut self, plan: &Plan, tables: &Tables) -> bool {
        self.search(plan, tables, |_| true)
    }

    /// Moves to the next derivation of a row that the relation of `head` lacks.
    #[inline]
    pub fn advance_to_new(&mut self, plan: &Plan, head: &Atom, tables: &Tables) -> bool {
        // The last derivation's row is there by now, and needs no more witnesses.
        self.cursors.truncate(plan.head_depth);
        let known = tables[head.relation].index(WHOLE_ROW);
        self.search(plan, tables, |slots| known.first(head.values(slots)).is_none())
    }

    /// Whether the rest of a product derives more than `rows` rows, old or new.
    #[cold]
    pub fn exceeds(&self, rows: u64, plan: &Plan, tables: &Tables) -> bool {
        let mut rest = self.clone();
        (0..=rows).all(|_| {
            rest.cursors.truncate(plan.head_depth);
            rest.advance(plan, tables)
        })
    }

    /// Asks `is_wanted` as soon as the slots of the head are bound.
    #[inline]
    fn search(&mut self, plan: &Plan, tables: &Tables, is_wanted: impl Fn(&[u32]) -> bool) -> bool {
        let mut fits =
            std::mem::take(&mut self.starting) && (plan.head_depth > 0 || is_wanted(&self.slots));
        loop {
            if fits {
                let Some(inner) = plan.loops.get(self.cursors.len()) else {
                    return true;
                };
                self.cursors.push(self.first(&inner.lookup, tables));
            }
            let Some(mut cursor) = self.cursors.pop() else {
                return false;
            };
            let depth = self.cursors.len();
            let (Loop { lookup, intake }, fixes_head) =
                (&plan.loops[depth], depth + 1 == plan.head_depth);
            let table = &tables[lookup.relation];
            let index = lookup.index.filter(|_| cursor.is_some()).map(|index| table.index(index));
            fits = false;
            while !fits && let Some(id) = cursor {
                cursor =
                    index.map_or_else(|| table.ids_from(id + 1).next(), |index| index.next(id));
                fits = self.take_in(intake, table.row(id), tables)
                    && (!fixes_head || is_wanted(&self.slots));
            }
            if fits {
                self.cursors.push(cursor);
            }
        }
    }

    #[inline]
    fn first(&self, lookup: &Lookup, tables: &Tables) -> Option<RowId> {
        let table = &tables[lookup.relation];
        match lookup.index {
            _ if table.is_empty() => None,
            Some(index) => table.index(index).first(project(&self.slots, &lookup.key)),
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
