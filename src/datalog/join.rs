//! Index nested-loop joins: steps through the derivations that a plan finds.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::expression::{Expression, Slot, Undefined};
use super::plan::{AggregatePlan, Arithmetic, Check, Intake, Lookup, Loop, Plan};
use super::program::Program;
use super::relation::PerRelation;
use super::rows::{RowId, project};
use super::rule::{Atom, Rule};
use super::table::{Table, WHOLE_ROW};
use super::value::Integers;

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
    pub integers: Integers,
    /// The first computation since the start that had no result. Its condition counts as false.
    pub undefined: Option<Undefined>,
    /// The result for each aggregate and group so far. Clear it when the rows below them change.
    pub aggregates: FxHashMap<(u32, SmallVec<[u32; 4]>), Option<i64>>,
}

impl Join {
    pub fn new(program: &Program) -> Self {
        Self {
            slots: vec![0; program.most_slots],
            cursors: Vec::new(),
            starting: false,
            integers: program.integers.clone(),
            undefined: None,
            aggregates: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn start(&mut self, rule: &Rule, plan: &Plan, row: &[u32], tables: &Tables) {
        for &(slot, value) in &rule.constants {
            self.slots[slot] = value;
        }
        self.cursors.clear();
        self.undefined = None;
        self.starting = self.take_in(&plan.start, row, tables);
    }

    /// Moves to the next derivation, if there is one.
    pub fn advance(&mut self, plan: &Plan, tables: &Tables) -> bool {
        self.search(plan, tables, |_| true)
    }

    /// Moves to the next derivation of a row that the relation of `head` lacks.
    #[inline]
    pub fn advance_to_new(&mut self, plan: &Plan, head: &Atom, tables: &Tables) -> bool {
        // The last derivation's row has been added by now, so skip its other derivations.
        self.cursors.truncate(plan.head_depth);
        let known = tables[head.relation].index(WHOLE_ROW);
        self.search(plan, tables, |slots| known.first(head.values(slots)).is_none())
    }

    /// Whether the rest of a product derives more than `rows` rows, old or new.
    #[cold]
    pub fn exceeds(&self, rows: u64, plan: &Plan, tables: &Tables) -> bool {
        let mut rest = self.clone();
        (0..=rows).all(|_| rest.advance_to_next_head(plan, tables))
    }

    /// Like [`Self::advance`], but skips the derivations that differ only in their witnesses.
    pub fn advance_to_next_head(&mut self, plan: &Plan, tables: &Tables) -> bool {
        self.cursors.truncate(plan.head_depth);
        self.advance(plan, tables)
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
            Check::Equal { sides: [left, right], wanted } => {
                (self.slots[*left] == self.slots[*right]) == *wanted
            }
            Check::Copy { from, to } => {
                self.slots[*to] = self.slots[*from];
                true
            }
            Check::Arithmetic(check) => self.compute(check, tables).unwrap_or_else(|undefined| {
                self.undefined.get_or_insert(undefined);
                false
            }),
        }
    }

    #[inline(never)]
    fn compute(&mut self, check: &Arithmetic, tables: &Tables) -> Result<bool, Undefined> {
        let evaluate = |expression: &Expression<Slot>| {
            expression.evaluate(&|&slot| self.integers.value(self.slots[slot]))
        };
        let (to, value) = match check {
            Arithmetic::Compare(it) => {
                return Ok(it.comparator.holds(evaluate(&it.sides[0])?, evaluate(&it.sides[1])?));
            }
            Arithmetic::Assign { value, to } => (*to, Some(evaluate(value)?)),
            Arithmetic::Aggregate(aggregate) => (aggregate.to, self.aggregate(aggregate, tables)?),
        };
        Ok(value.map(|value| self.slots[to] = self.integers.cell(value)).is_some())
    }

    fn aggregate(
        &mut self,
        aggregate: &AggregatePlan,
        tables: &Tables,
    ) -> Result<Option<i64>, Undefined> {
        let AggregatePlan { number, inputs, aggregator, plan, value, .. } = aggregate;
        let group = (*number, project(&self.slots, inputs).collect());
        if let Some(&result) = self.aggregates.get(&group) {
            return Ok(result);
        }
        let outer_cursors = std::mem::take(&mut self.cursors);
        self.starting = self.take_in(&plan.start, &[], tables);
        let result = aggregator.of(std::iter::from_fn(|| {
            self.advance(plan, tables).then(|| self.integers.value(self.slots[*value]))
        }));
        self.cursors = outer_cursors;
        let result = self.undefined.map_or(result, Err)?;
        self.aggregates.insert(group, result);
        Ok(result)
    }
}
