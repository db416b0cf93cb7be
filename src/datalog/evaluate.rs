//! Semi-naive evaluation of one stratum (Bancilhon, 1986): each round joins only the rows that the
//! round before found.

use std::time::Instant;

use super::closure::Closure;
use super::leap::Fixpoint;
use super::lineage::Lineage;
use super::plan::Plan;
use super::program::Program;
use super::relation::{Relation, RuleId};
use super::store::{Stop, Store, empty_table, weight};
use super::strata::{Stratum, Use};
use super::support::Fact;
use super::table::{Handle, Table};

/// Reading the clock costs as much as deriving a row, so of the rounds with fewer rows than this,
/// only one in this many is timed.
const SAMPLING: u32 = 16;

/// Once a Cartesian product has added this many rows, the rest are counted before any is stored.
/// Counting is quick and takes no memory, so a runaway rule is refused early.
const COUNT_AHEAD_AT: usize = 1 << 12;

/// Work on one stratum.
pub(super) struct Evaluation<'a> {
    pub program: &'a Program,
    pub stratum: &'a Stratum,
    pub store: &'a mut Store,
    /// For each relation of the stratum, the new rows that its recursive rules have yet to see.
    unseen: Vec<Vec<Handle>>,
    logs_flips: bool,
    /// Kept only where the recursion counts.
    lineage: Option<Lineage>,
}

impl<'a> Evaluation<'a> {
    pub fn new(program: &'a Program, stratum: &'a Stratum, store: &'a mut Store) -> Self {
        let unseen = vec![Vec::new(); stratum.relations.len()];
        let rules = stratum.rules.iter().map(|&rule| &program.rules[rule]);
        Self {
            program,
            stratum,
            store,
            unseen,
            logs_flips: true,
            lineage: Lineage::for_rules(rules),
        }
    }

    /// Derives the stratum afresh, and logs how the outcome differs from the old rows.
    pub fn rerun(mut self) -> Result<(), Stop> {
        let (program, stratum) = (self.program, self.stratum);
        self.logs_flips = false;
        self.store.join.aggregates.clear();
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

    fn derive_all(&mut self) -> Result<(), Stop> {
        for &id in &self.stratum.rules {
            let rule = &self.program.rules[id];
            if rule.recursive_atoms().next().is_none() && self.may_apply(id) {
                self.round(id, 1, |this| {
                    this.store.join.start(rule, &rule.plans.whole, &[], &this.store.tables);
                    this.seed(id, &rule.plans.whole)
                })?;
            }
        }
        let closure = Closure::of(self.program, self.stratum);
        if closure.is_some_and(|closure| closure.complete(self.store)) {
            return Ok(());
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
    pub fn seed(&mut self, rule: RuleId, plan: &Plan) -> Result<(), Stop> {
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
    ) -> Result<(), Stop> {
        let Store { tables, flips, supports, stats, join, room, retracted } = &mut *self.store;
        let head = &self.program.rules[id].head;
        let (weight, count_at) =
            (weight(self.program, head.relation), added.len() + COUNT_AHEAD_AT);
        while join.advance_to_new(plan, head, tables) {
            if !retracted.is_empty() && retracted.contains(&head.ground(&join.slots)) {
                continue;
            }
            let values = head.values(&join.slots);
            *room -= weight;
            let counts_ahead = added.len() == count_at && plan.is_product && weight > 0;
            if *room < 0
                || counts_ahead
                    && join.exceeds(*room as u64 + tables[head.relation].len(), plan, tables)
            {
                return Err(Stop::Limit(id));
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
            if let Some(lineage) = &mut self.lineage {
                lineage.record(Fact { relation: head.relation, row });
            }
        }
        join.undefined.map_or(Ok(()), |undefined| Err(Stop::Undefined(id, undefined)))
    }

    /// Runs the recursive rules from the seeded rows to a fixpoint.
    pub fn saturate(&mut self) -> Result<(), Stop> {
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
        self.lineage.iter_mut().for_each(Lineage::clear);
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
            if let Some(lineage) = &mut self.lineage
                && let Some((rule, cycle)) =
                    lineage.end_round(&self.program.relations, &self.store.tables)
            {
                return Err(Stop::Diverges(rule, cycle));
            }
        }
        Ok(())
    }

    /// Joins the recent rows of one recursive condition with the rest of its rule.
    fn leap(&mut self, fixpoint: &Fixpoint, source: usize, used: Use) -> Result<(), Stop> {
        let rule = &self.program.rules[used.rule];
        let (relation, plan) = (rule.body[used.atom].relation, &rule.plans.from_atom[used.atom]);
        let mut outcome = Ok(());
        fixpoint.leap(source, self.stratum.position(rule.head.relation), |handle, added| {
            if outcome.is_ok() {
                let Store { tables, join, .. } = &mut *self.store;
                let row = tables[relation].row_of(&handle);
                if let Some(lineage) = &mut self.lineage {
                    let row = tables[relation].find(row.iter().copied());
                    lineage.start(
                        used.rule,
                        rule.body[used.atom].counters,
                        row.map(|row| Fact { relation, row }),
                    );
                }
                join.start(rule, plan, row, tables);
                outcome = self.add_derived(used.rule, plan, added);
            }
        });
        outcome
    }
}
