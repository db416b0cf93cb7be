//! The first stage: which symbols the roots reach, by `rules/reach.dl` and a user's rules.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::stage::Analysis;
use super::table::{Entry, SymbolUsers, Table};
use crate::analysis::interprocedural::InterproceduralFacts;
use crate::analysis::local::simplify::PendingPasses;
use crate::analysis::local::summary::Summary;
use crate::analysis::rules;
use crate::analysis::state::FunctionState;
use crate::datalog::{Error, Relation};
use crate::ir::{SymbolId, UseKind};
use crate::link::Links;

#[derive(Clone)]
pub struct Reach {
    pub facts: Facts,
    reach: Relation,
    /// Later stages run the built-in rules alone, so they get what a user's rules added as facts.
    hands_on_additions: bool,
    additions: FxHashMap<SymbolId, Additions>,
}

#[derive(Clone, Default, PartialEq)]
struct Additions {
    is_root: bool,
    uses: Vec<(UseKind, SymbolId)>,
}

impl Reach {
    pub fn new(facts: Facts, hands_on_additions: bool) -> Self {
        let reach = rules::derived(&facts.program, "reach");
        Self { facts, reach, hands_on_additions, additions: FxHashMap::default() }
    }

    fn find_additions(&self, summaries: &Table<Summary>) -> FxHashMap<SymbolId, Additions> {
        let mut additions = FxHashMap::<_, Additions>::default();
        for root in self.facts.engine.rows(rules::ROOT).map(|row| SymbolId::from_raw(row[0])) {
            if summaries.get(root).is_some_and(|summary| !summary.is_root) {
                additions.entry(root).or_default().is_root = true;
            }
        }
        for (kind, relation) in rules::USES {
            for row in self.facts.engine.rows(relation) {
                let (from, to) = (SymbolId::from_raw(row[0]), SymbolId::from_raw(row[1]));
                if summaries
                    .get(from)
                    .is_some_and(|summary| summary.references.binary_search(&(kind, to)).is_err())
                {
                    additions.entry(from).or_default().uses.push((kind, to));
                    if kind == UseKind::Member {
                        // Whatever the user's group stands for may use its members in any way.
                        additions.entry(to).or_default().uses.push((UseKind::Pin, from));
                    }
                }
            }
        }
        additions.values_mut().for_each(|added| added.uses.sort_unstable());
        additions
    }
}

impl Analysis for Reach {
    type Summary = Summary;

    fn summarise(state: &FunctionState) -> Arc<Summary> {
        state.summary.clone()
    }

    fn solve(
        &mut self,
        changed: &[Entry<Summary>],
        summaries: &Table<Summary>,
        users: &SymbolUsers,
    ) -> Result<Vec<SymbolId>, Error> {
        self.facts.summarise(changed, summaries, users);
        self.facts.run()?;
        let mut stale: Vec<_> = self.facts.changed(self.reach).collect();
        if self.hands_on_additions {
            let (old, new) = (std::mem::take(&mut self.additions), self.find_additions(summaries));
            stale.extend(
                old.keys().chain(new.keys()).filter(|symbol| old.get(symbol) != new.get(symbol)),
            );
            self.additions = new;
        }
        Ok(stale)
    }

    fn apply(&self, state: &Arc<FunctionState>, _: &Table<Summary>) -> Option<Arc<FunctionState>> {
        let own = state.links.own.id;
        self.facts.holds(self.reach, own).then(|| {
            let Some(Additions { is_root, uses }) = self.additions.get(&own).cloned() else {
                return state.clone();
            };
            let mut state =
                state.knowing(InterproceduralFacts { added_uses: uses, ..Default::default() });
            if is_root {
                state.links =
                    Arc::new(Links { is_root, is_open: true, ..Links::clone(&state.links) });
            }
            Arc::new(state.simplified(PendingPasses::SWEEP, true))
        })
    }
}
