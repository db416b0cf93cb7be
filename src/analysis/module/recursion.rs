//! Which functions may call round a cycle for ever: the relation `recurses`.
//!
//! Datalog would need the transitive closure of the calls, which is quadratic. This keeps a
//! topological order instead (Kahn's algorithm, run on the part that an edit disturbs). A function
//! has a rank above those of all that it calls, and one that leads into a cycle gets none.

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::table::{SymbolUsers, Table};
use crate::analysis::local::summary::Summary;
use crate::ir::SymbolId;

const UNRANKED: u64 = u64::MAX;

#[derive(Clone, Default)]
pub struct Recursion {
    ranks: IndexVec<SymbolId, u64>,
    last_rank: u64,
}

/// The calls that matter: those of functions that nothing else keeps from ending, or makes end.
struct Calls<'a> {
    summaries: &'a Table<Summary>,
    users: &'a SymbolUsers,
}

impl Calls<'_> {
    fn from(&self, caller: SymbolId) -> &[SymbolId] {
        self.summaries
            .get(caller)
            .filter(|summary| summary.could_end())
            .map_or(&[], |summary| &summary.runs)
    }

    fn to(&self, callee: SymbolId) -> impl Iterator<Item = SymbolId> {
        self.users
            .of(callee)
            .iter()
            .copied()
            .filter(move |&caller| self.from(caller).binary_search(&callee).is_ok())
    }
}

impl Recursion {
    fn rank(&self, function: SymbolId) -> u64 {
        self.ranks.get(function).copied().unwrap_or(0)
    }

    fn set_rank(&mut self, function: SymbolId, rank: u64) {
        if function >= self.ranks.next_idx() {
            self.ranks.resize(function.index() + 1, 0);
        }
        self.ranks[function] = rank;
    }

    /// Returns the functions that start or cease to recurse.
    pub fn update(
        &mut self,
        changed: impl Iterator<Item = SymbolId> + Clone,
        summaries: &Table<Summary>,
        users: &SymbolUsers,
    ) -> Vec<(SymbolId, bool)> {
        let calls = Calls { summaries, users };
        let is_in_order = |function| {
            calls.from(function).iter().all(|&callee| self.rank(callee) < self.rank(function))
        };
        let mut pending: Vec<_> =
            changed.clone().filter(|&function| !is_in_order(function)).collect();
        let mut lost = FxHashSet::default();
        while let Some(function) = pending.pop() {
            if self.rank(function) != UNRANKED {
                self.set_rank(function, UNRANKED);
                lost.insert(function);
                pending.extend(calls.to(function));
            }
        }

        let mut flips = Vec::new();
        let unranked_callees = |this: &Self, function| {
            calls.from(function).iter().filter(|&&callee| this.rank(callee) == UNRANKED).count()
        };
        let doubtful =
            changed.chain(lost.iter().copied()).filter(|&function| self.rank(function) == UNRANKED);
        let mut waits_for: FxHashMap<_, _> =
            doubtful.map(|function| (function, unranked_callees(self, function))).collect();
        pending.extend(waits_for.iter().filter(|entry| *entry.1 == 0).map(|entry| *entry.0));
        while let Some(function) = pending.pop() {
            for caller in calls.to(function).filter(|&caller| self.rank(caller) == UNRANKED) {
                let waiting =
                    waits_for.entry(caller).or_insert_with(|| unranked_callees(self, caller));
                *waiting -= 1;
                pending.extend((*waiting == 0).then_some(caller));
            }
            self.last_rank += 1;
            self.set_rank(function, self.last_rank);
            if !lost.remove(&function) {
                flips.push((function, false));
            }
        }
        flips.extend(lost.into_iter().map(|function| (function, true)));
        flips
    }
}
