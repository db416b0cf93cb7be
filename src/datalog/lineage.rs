//! Notices a recursion that counts for ever, such as a longest path round a cycle.
//!
//! Suppose that one row led to another that differs only in its [`Counters`]. No rule on the way
//! tested those, so the same steps apply again and shift them by the same amount, without end.

use rustc_hash::FxHashMap;

use super::join::Tables;
use super::relation::{PerRelation, RelationInfo, RuleId};
use super::rule::{Counters, Rule};
use super::support::Fact;
use super::value::Column;

/// How a row was first derived.
#[derive(Clone, Copy)]
struct Parent {
    premise: Fact,
    rule: RuleId,
    counters: Counters,
}

#[derive(Default)]
pub(super) struct Lineage {
    parents: FxHashMap<Fact, Parent>,
    /// Of the rows that the running join adds.
    current: Option<Parent>,
    newest: Option<Fact>,
    rounds: u64,
}

impl Lineage {
    /// `None` if none of the rules counts.
    pub fn for_rules<'a>(mut rules: impl Iterator<Item = &'a Rule>) -> Option<Self> {
        let has_counter = |rule: &Rule| rule.body.iter().any(|atom| atom.counters.in_head != 0);
        rules.any(|rule| rule.computes() && has_counter(rule)).then(Self::default)
    }

    /// Forgets all rows, whose ids may go to others after a deletion.
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn start(&mut self, rule: RuleId, counters: Counters, premise: Option<Fact>) {
        self.current = premise.map(|premise| Parent { premise, rule, counters });
    }

    pub fn record(&mut self, fact: Fact) {
        if let Some(parent) = self.current {
            self.parents.insert(fact, parent);
            self.newest = Some(fact);
        }
    }

    /// Returns a rule on a cycle and the cycle's symbols, if the newest row shows one. Looking
    /// only when the number of rounds has doubled keeps the cost linear.
    pub fn end_round(
        &mut self,
        relations: &PerRelation<RelationInfo>,
        tables: &Tables,
    ) -> Option<(RuleId, Vec<u32>)> {
        (self.current, self.rounds) = (None, self.rounds + 1);
        let mut fact = self.newest.take().filter(|_| self.rounds.is_power_of_two())?;
        let (mut seen, mut symbols) = (FxHashMap::default(), Vec::new());
        let mut counted = self.parents.get(&fact)?.counters.in_head;
        loop {
            let (columns, row) =
                (&relations[fact.relation].columns, tables[fact.relation].row(fact.row));
            let parent = self.parents.get(&fact)?;
            if parent.counters.in_head != counted {
                (counted, symbols) = (parent.counters.in_head, Vec::new());
                seen.clear();
            }
            let rest: Vec<u32> =
                (0..row.len()).filter(|at| counted >> at & 1 == 0).map(|at| row[at]).collect();
            let symbol = columns.iter().rposition(|&column| column == Column::Symbol);
            let earlier = seen.insert((fact.relation, counted, rest), symbols.len());
            symbols.extend(symbol.map(|column| row[column]));
            if let Some(earlier) = earlier {
                symbols.drain(..earlier);
                symbols.dedup();
                symbols.reverse();
                return Some((parent.rule, symbols));
            }
            (fact, counted) = (parent.premise, parent.counters.in_condition);
        }
    }
}
