//! Applies rules until nothing new follows.

use std::time::{Duration, Instant};

use super::RuleStats;
use super::join::{Join, Tables};
use super::leap::Fixpoint;
use super::plan::Plan;
use super::program::{Origin, PerRelation, PerRule, Program, Relation, RuleId};
use super::rows::Rows;
use super::strata::{Stratum, Use};
use super::support::Supports;
use super::table::{Handle, Table};

/// Reading the clock costs as much as deriving a row, so of the rounds with fewer rows than this,
/// only one in this many is timed.
const SAMPLING: u32 = 16;

/// A product that has added this many rows is counted to its end before it goes on. Counting is far
/// quicker than storing and takes no memory, so a runaway is refused before it fills any.
const COUNT_AHEAD_AT: usize = 1 << 12;

/// The rule that went past the tuple limit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Overflow(pub RuleId);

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
        }
    }
}

pub(super) fn no_rows(program: &Program) -> PerRelation<Rows> {
    program.relations.iter().map(|relation| Rows::new(relation.columns.len())).collect()
}

fn empty_table(program: &Program, relation: Relation) -> Table {
    let info = &program.relations[relation];
    Table::new(Rows::new(info.columns.len()), &info.keys)
}

/// How much of the tuple limit a row takes. A query only repeats rows that exist already.
pub(super) fn weight(program: &Program, relation: Relation) -> i64 {
    i64::from(program.relations[relation].origin != Origin::Answers)
}

/// Work on one stratum.
pub(super) struct Evaluation<'a> {
    pub program: &'a Program,
    pub stratum: &'a Stratum,
    pub store: &'a mut Store,
    /// For each relation of the stratum, the new rows that its recursive rules have yet to see.
    unseen: Vec<Vec<Handle>>,
    logs_flips: bool,
}

impl<'a> Evaluation<'a> {
    pub fn new(program: &'a Program, stratum: &'a Stratum, store: &'a mut Store) -> Self {
        let unseen = vec![Vec::new(); stratum.relations.len()];
        Self { program, stratum, store, unseen, logs_flips: true }
    }

    /// Derives the stratum afresh, and logs how the outcome differs from the old rows.
    pub fn rerun(mut self) -> Result<(), Overflow> {
        let (program, stratum) = (self.program, self.stratum);
        self.logs_flips = false;
        let replace = |&relation: &Relation| {
            std::mem::replace(&mut self.store.tables[relation], empty_table(program, relation))
        };
        let old_tables: Vec<Table> = stratum.relations.iter().map(replace).collect();
        if let Some(supports) = &mut self.store.supports {
            supports.forget(program, stratum);
        }
        let outcome = self.derive_all();
        for (&relation, old) in stratum.relations.iter().zip(old_tables) {
            if outcome.is_ok() {
                let (new, flips) = (&self.store.tables[relation], &mut self.store.flips[relation]);
                flips.extend(old.iter().filter(|row| !new.contains(row)));
                flips.extend(new.iter().filter(|row| !old.contains(row)));
            } else {
                self.store.tables[relation] = old;
            }
        }
        outcome
    }

    fn derive_all(&mut self) -> Result<(), Overflow> {
        for &id in &self.stratum.rules {
            let rule = &self.program.rules[id];
            if rule.recursive_atoms().next().is_none() && self.may_apply(id) {
                self.round(id, 1, |this| {
                    this.store.join.start(rule, &rule.plans.whole, &[], &this.store.tables);
                    this.seed(id, &rule.plans.whole)
                })?;
            }
        }
        self.saturate()
    }

    fn may_apply(&self, rule: RuleId) -> bool {
        let mut body = self.program.rules[rule].body.iter();
        body.all(|atom| atom.negated || !self.store.tables[atom.relation].is_empty())
    }

    /// Counts `work` as one round of `rule`, and its time `scale` times over.
    pub fn round<T>(&mut self, rule: RuleId, scale: u32, work: impl FnOnce(&mut Self) -> T) -> T {
        let started = (scale > 0).then(Instant::now);
        let outcome = work(self);
        let stats = &mut self.store.stats[rule];
        stats.rounds += 1;
        if let Some(started) = started {
            stats.time += started.elapsed() * scale;
        }
        outcome
    }

    /// Adds what the started join derives, for [`Self::saturate`] to go on from.
    pub fn seed(&mut self, rule: RuleId, plan: &Plan) -> Result<(), Overflow> {
        let head = self.stratum.position(self.program.rules[rule].head.relation);
        let mut unseen = std::mem::take(&mut self.unseen[head]);
        self.add_derived(rule, plan, &mut unseen)?;
        self.unseen[head] = unseen;
        Ok(())
    }

    /// Runs the started join to its end, and appends the rows that it adds.
    #[inline]
    fn add_derived(
        &mut self,
        id: RuleId,
        plan: &Plan,
        added: &mut Vec<Handle>,
    ) -> Result<(), Overflow> {
        let Store { tables, flips, supports, stats, join, room } = &mut *self.store;
        let head = &self.program.rules[id].head;
        let (weight, count_at) =
            (weight(self.program, head.relation), added.len() + COUNT_AHEAD_AT);
        while join.advance_to_new(plan, head, tables) {
            let values = head.values(&join.slots);
            *room -= weight;
            let counts_ahead = added.len() == count_at && plan.is_product && weight > 0;
            if *room < 0
                || counts_ahead
                    && join.exceeds(*room as u64 + tables[head.relation].len(), plan, tables)
            {
                return Err(Overflow(id));
            }
            let row = tables[head.relation].add(values.clone());
            added.push(tables[head.relation].handle(row));
            stats[id].tuples += 1;
            if self.logs_flips {
                flips[head.relation].push(values);
            }
            if let Some(supports) = supports {
                supports.record(self.program, tables, row, id, &join.slots);
            }
        }
        Ok(())
    }

    /// Runs the recursive rules from the seeded rows to a fixpoint.
    pub fn saturate(&mut self) -> Result<(), Overflow> {
        let recursion = &self.stratum.recursion;
        if self.unseen.iter().zip(recursion).all(|(rows, uses)| rows.is_empty() || uses.is_empty())
        {
            return Ok(());
        }
        let mut fixpoint = Fixpoint::new(self.unseen.len());
        for (variable, rows) in self.unseen.iter_mut().enumerate() {
            fixpoint.seed(variable, std::mem::take(rows));
        }
        let mut rounds = 0;
        while fixpoint.next_round() {
            rounds = (rounds + 1) % SAMPLING;
            for (source, uses) in recursion.iter().enumerate() {
                let scale = match fixpoint.recent(source) {
                    0 => continue,
                    rows if rows >= SAMPLING as usize => 1,
                    _ if rounds == 0 => SAMPLING,
                    _ => 0,
                };
                for &used in uses {
                    if self.may_apply(used.rule) {
                        self.round(used.rule, scale, |this| this.leap(&fixpoint, source, used))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Joins the recent rows of one recursive condition with the rest of its rule.
    fn leap(&mut self, fixpoint: &Fixpoint, source: usize, used: Use) -> Result<(), Overflow> {
        let rule = &self.program.rules[used.rule];
        let (relation, plan) = (rule.body[used.atom].relation, &rule.plans.from_atom[used.atom]);
        let mut outcome = Ok(());
        fixpoint.leap(source, self.stratum.position(rule.head.relation), |handle, added| {
            if outcome.is_ok() {
                let Store { tables, join, .. } = &mut *self.store;
                join.start(rule, plan, tables[relation].row_of(&handle), tables);
                outcome = self.add_derived(used.rule, plan, added);
            }
        });
        outcome
    }
}
