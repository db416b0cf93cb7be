//! Brings a stratum up to date with the rows that have come and gone below it.
//!
//! This is delete and rederive (Gupta, Mumick and Subrahmanian, 1993), with a bounded search for
//! another derivation before each deletion, as in backward/forward (Motik et al., 2015).
//!
//! New derivations are added first, so that they can replace lost ones. An orphan, a fact that has
//! lost its support, then looks for another that does not lead back to itself. Only if it finds
//! none is it deleted, which orphans its dependants. Last, the deleted facts that can still be
//! derived come back.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::evaluate::Evaluation;
use super::join::Tables;
use super::program::Program;
use super::relation::{Relation, RuleId};
use super::rows::Rows;
use super::rule::Rule;
use super::store::{Stop, Store, weight};
use super::strata::Use;
use super::support::{Fact, Rank, Supports};

/// How many other derivations a fact considers.
const CANDIDATES: usize = 8;
/// How many ancestors are visited to show that one of them is well founded.
const LONGEST_WALK: usize = 512;
/// The steps that each orphan adds to a shared allowance, which keeps a large deletion linear.
const STEPS_PER_ORPHAN: usize = 16;

/// Facts without support, lowest rank first. No fact that ranks below the first depends on one.
type Orphans = BinaryHeap<Reverse<(Rank, Fact)>>;

impl Evaluation<'_> {
    /// Expects the net flips of the inputs in the store, and leaves those of the stratum there.
    pub fn maintain(mut self) -> Result<(), Stop> {
        if self.stratum.has_aggregates {
            self.store.room += self.store.weight_of(self.program, self.stratum);
            return self.rerun();
        }
        let mut orphans = Orphans::new();
        for (input, uses) in &self.stratum.inputs {
            if !self.store.flips[*input].is_empty() {
                for &used in uses {
                    self.round(used.rule, 1, |this| this.follow_flips(*input, used, &mut orphans))?;
                }
            }
        }
        self.saturate()?;
        if !orphans.is_empty() {
            let deleted = self.repair_or_delete(orphans);
            self.rederive(&deleted)?;
        }
        for &relation in &self.stratum.relations {
            self.store.flips[relation].cancel_pairs();
        }
        Ok(())
    }

    fn follow_flips(
        &mut self,
        input: Relation,
        used: Use,
        orphans: &mut Orphans,
    ) -> Result<(), Stop> {
        let rule = &self.program.rules[used.rule];
        let plan = &rule.plans.from_atom[used.atom];
        for flip in 0..self.store.flips[input].len() {
            let Store { tables, flips, supports, join, .. } = &mut *self.store;
            let row = flips[input].get(flip);
            if tables[input].contains(row) == rule.body[used.atom].negated {
                let orphan = |rank, fact| orphans.push(Reverse((rank, fact)));
                kept(supports).detach_dependants(self.program, tables, used, row, orphan);
            } else {
                join.start(rule, plan, row, tables);
                self.seed(used.rule, plan)?;
            }
        }
        Ok(())
    }

    /// Returns the deleted rows of each of the stratum's relations.
    fn repair_or_delete(&mut self, mut orphans: Orphans) -> Vec<Rows> {
        let relations = self.stratum.relations.iter();
        let mut deleted: Vec<Rows> =
            relations.map(|&relation| Rows::new(self.program.columns(relation).len())).collect();
        let mut walk = Walk { allowance: CANDIDATES * LONGEST_WALK, ..Walk::default() };
        while let Some(Reverse((rank, fact))) = orphans.pop() {
            walk.allowance += STEPS_PER_ORPHAN;
            match self.find_support(fact, rank, &mut walk) {
                Some(found) => found.adopt(fact, rank, kept(&mut self.store.supports)),
                None => self.delete(fact, &mut deleted, &mut orphans),
            }
        }
        deleted
    }

    /// Of the first few derivations of `fact`, the one shown well founded by the shortest walk.
    fn find_support(&mut self, fact: Fact, rank: Rank, walk: &mut Walk) -> Option<Replacement> {
        let Store { tables, supports, join, .. } = &mut *self.store;
        let ancestry = Ancestry { program: self.program, tables, supports: kept(supports), rank };
        let mut best: Option<Replacement> = None;
        let mut candidates = 0;
        for &id in &self.program.relations[fact.relation].rules {
            let rule = &self.program.rules[id];
            join.start(rule, &rule.plans.from_head, tables[fact.relation].row(fact.row), tables);
            while candidates < CANDIDATES && join.advance(&rule.plans.from_head, tables) {
                candidates += 1;
                let limit = best.as_ref().map_or(LONGEST_WALK, |best| best.ancestors.len() - 1);
                if walk.is_well_founded(&ancestry, rule, &join.slots, limit) {
                    let slots = join.slots[..rule.slot_count].to_vec();
                    best = Some(Replacement {
                        rule: id,
                        slots,
                        ancestors: walk.visited.clone(),
                        floor: walk.floor,
                    });
                    if walk.visited.is_empty() {
                        return best;
                    }
                }
            }
        }
        best
    }

    fn delete(&mut self, fact: Fact, deleted: &mut [Rows], orphans: &mut Orphans) {
        let Store { tables, flips, supports, room, .. } = &mut *self.store;
        let position = self.stratum.position(fact.relation);
        let row = tables[fact.relation].row(fact.row);
        for &used in &self.stratum.recursion[position] {
            let orphan = |rank, fact| orphans.push(Reverse((rank, fact)));
            kept(supports).detach_dependants(self.program, tables, used, row, orphan);
        }
        deleted[position].extend([row]);
        flips[fact.relation].extend([row]);
        tables[fact.relation].remove(fact.row);
        *room += weight(self.program, fact.relation);
    }

    fn rederive(&mut self, deleted: &[Rows]) -> Result<(), Stop> {
        // Without recursion any derivation would have served as a support.
        if self.stratum.recursion.iter().all(Vec::is_empty) {
            return Ok(());
        }
        for &id in &self.stratum.rules {
            let rule = &self.program.rules[id];
            let rows = &deleted[self.stratum.position(rule.head.relation)];
            if !rows.is_empty() {
                self.round(id, 1, |this| {
                    rows.iter().try_for_each(|row| {
                        this.store.join.start(rule, &rule.plans.from_head, row, &this.store.tables);
                        this.seed(id, &rule.plans.from_head)
                    })
                })?;
            }
        }
        self.saturate()
    }
}

fn kept(supports: &mut Option<Supports>) -> &mut Supports {
    supports.as_mut().expect("only results with supports are maintained")
}

/// A derivation that can support an orphan.
struct Replacement {
    rule: RuleId,
    slots: Vec<u32>,
    /// The facts behind it that do not rank below the orphan, each before its premises.
    ancestors: Vec<Fact>,
    /// The highest rank among the other facts behind it.
    floor: Rank,
}

impl Replacement {
    /// Moves the ancestors below the orphan: raising the orphan instead would mean raising all that
    /// depends on it. Equal ranks would be sound, but spreading them keeps later walks short.
    fn adopt(self, fact: Fact, rank: Rank, supports: &mut Supports) {
        let gap = (rank - self.floor) / (self.ancestors.len() as Rank + 1);
        for (distance, ancestor) in (1..).zip(self.ancestors) {
            supports.lower_rank(ancestor, rank - distance * gap);
        }
        supports.attach(fact, self.rule, &self.slots);
    }
}

/// The supports, as seen from an orphan of some rank.
struct Ancestry<'a> {
    program: &'a Program,
    tables: &'a Tables,
    supports: &'a Supports,
    rank: Rank,
}

#[derive(Default)]
struct Walk {
    /// The facts met that might depend on an orphan, going by their rank.
    visited: Vec<Fact>,
    floor: Rank,
    allowance: usize,
}

impl Walk {
    /// Whether at most `limit` steps up the supports show that a derivation rests on no orphan.
    fn is_well_founded(
        &mut self,
        ancestry: &Ancestry<'_>,
        rule: &Rule,
        slots: &[u32],
        limit: usize,
    ) -> bool {
        self.visited.clear();
        self.floor = 0;
        self.meet_premises(ancestry, rule, slots);
        let mut steps = 0;
        while let Some(&fact) = self.visited.get(steps) {
            if steps == limit || self.allowance == 0 {
                return false;
            }
            let Some((rule, slots)) = ancestry.supports.derivation(fact) else {
                return false;
            };
            self.meet_premises(ancestry, &ancestry.program.rules[rule], slots);
            self.allowance -= 1;
            steps += 1;
        }
        true
    }

    fn meet_premises(&mut self, ancestry: &Ancestry<'_>, rule: &Rule, slots: &[u32]) {
        for premise in rule.recursive_atoms().map(|atom| Fact::of(atom, slots, ancestry.tables)) {
            match ancestry.supports.rank(premise) {
                rank if rank < ancestry.rank => self.floor = self.floor.max(rank),
                _ => self.visited.push(premise),
            }
        }
    }
}
