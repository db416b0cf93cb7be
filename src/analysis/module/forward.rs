//! The forward stage: interprocedural SCCP, as in LLVM's IPSCCP. It finds constant arguments,
//! results and globals, and functions that never return, as the least fixpoint of all jump functions.
//!
//! To follow edits, each rise of a value records when it happened and which function caused it.
//! After an edit, a rise stands only if that function still causes it from the rises before it.
//! Otherwise old answers could hold each other up round a recursion.

use std::collections::VecDeque;
use std::collections::hash_map::Entry as MapEntry;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::stage::Analysis;
use super::table::{Entry, SymbolUsers, Table};
use crate::analysis::interprocedural::{LatticeKey, Part, extend_sorted};
use crate::analysis::local::simplify::PendingPasses;
use crate::analysis::parallel::map_all;
use crate::analysis::sccp::jump_functions;
use crate::analysis::sccp::lattice::Lattice;
use crate::analysis::sccp::nodes::SccpGraph;
use crate::analysis::sccp::solver::SccpState;
use crate::analysis::state::FunctionState;
use crate::datalog::Error;
use crate::ir::{SymbolId, UseKind};

#[derive(Clone, Default)]
pub struct Forward {
    histories: FxHashMap<LatticeKey, History>,
    clock: u64,
}

#[derive(Clone)]
struct Rise {
    to: Lattice,
    time: u64,
    cause: SymbolId,
}

/// The rises of one key, oldest first.
#[derive(Clone, Default)]
struct History(SmallVec<[Rise; 1]>);

impl History {
    fn value(&self) -> &Lattice {
        self.0.last().map_or(&Lattice::Bottom, |rise| &rise.to)
    }

    fn constant(&self) -> Option<&Lattice> {
        Some(self.value()).filter(|value| value.is_known())
    }

    /// Exchanges the constant that an overdefined key had on its way up, which leaves its value as
    /// it is. Gives the cause of the last rise, which must then be checked again.
    fn revise(&mut self, time: u64, given: Lattice) -> Option<SymbolId> {
        let [first, last] = &mut self.0[..] else { return None };
        let can_revise = first.time == time && given.is_known() && last.to == Lattice::Overdefined;
        can_revise.then(|| {
            first.to = given;
            last.cause
        })
    }

    /// Whether a function that gives this much accounts for a rise.
    fn is_explained(&self, rise: &Rise, mut given: Lattice) -> bool {
        if let Some(earlier) = self.0.iter().rfind(|earlier| earlier.time < rise.time) {
            given.join(&earlier.to);
        }
        !given.join(&rise.to)
    }
}

impl Analysis for Forward {
    type Summary = SccpGraph;

    fn summarise(state: &FunctionState) -> Arc<SccpGraph> {
        Arc::new(jump_functions::of(&state.view(), state.graph.as_ref()))
    }

    fn has_same_summary(old: &FunctionState, new: &FunctionState) -> bool {
        old.has_code_of(new) && old.known().is_sealed == new.known().is_sealed
    }

    fn solve(
        &mut self,
        changed: &[Entry<SccpGraph>],
        graphs: &Table<SccpGraph>,
        users: &SymbolUsers,
    ) -> Result<Vec<SymbolId>, Error> {
        let (before, risen) = Default::default();
        let mut update = Update { forward: self, graphs, users, before, risen };
        let mut solved = FxHashMap::default();
        if let Some(reset) = update.retract(changed) {
            changed.iter().for_each(|&(symbol, _)| update.start(symbol, &mut solved));
            reset.into_iter().for_each(|key| update.run_writers(key, &mut solved));
        } else {
            for (key, history) in update.forward.histories.drain() {
                if let Some(constant) = history.constant() {
                    update.before.entry(key).or_insert_with(|| Some(constant.clone()));
                }
            }
            solved = update.start_all();
        }
        update.propagate(&mut solved);

        let differs = |(key, before): &(&LatticeKey, &Option<Lattice>)| {
            update.forward.constant(**key) != before.as_ref()
        };
        let differing = update.before.iter().filter(differs);
        Ok(differing.flat_map(|(&key, _)| readers(key, users)).collect())
    }

    fn apply(
        &self,
        state: &Arc<FunctionState>,
        graphs: &Table<SccpGraph>,
    ) -> Option<Arc<FunctionState>> {
        let inputs = graphs.get(state.links.own.id)?.inputs().iter().map(|&(key, _)| key);
        let calls = state.summary.references.iter().filter(|(kind, _)| *kind == UseKind::Call);
        let exits = calls.map(|&(_, callee)| (callee, Part::Exit));
        let is_new =
            |(key, value): &(LatticeKey, &Lattice)| state.known().constant(*key) != Some(value);
        let constants = inputs.chain(exits).filter_map(|key| Some((key, self.constant(key)?)));
        let news: Vec<_> = constants.filter(is_new).map(|(key, it)| (key, it.clone())).collect();
        if news.is_empty() || state.graph.is_none() {
            return Some(state.clone());
        }
        // Simplifying cuts the code after a call that never returns before it runs any pass.
        let has_values = news.iter().any(|((_, part), _)| *part != Part::Exit);
        let pending = if has_values { PendingPasses::FOLD } else { PendingPasses::empty() };
        let mut known = state.known().clone();
        extend_sorted(&mut known.constants, news, |entry| entry.0);
        Some(Arc::new(state.knowing(known.with_addresses()).simplified(pending, false)))
    }
}

impl Forward {
    fn constant(&self, key: LatticeKey) -> Option<&Lattice> {
        self.histories.get(&key)?.constant()
    }
}

/// The functions that may have the key as an input.
fn readers((symbol, part): LatticeKey, users: &SymbolUsers) -> impl Iterator<Item = SymbolId> {
    let others = if part.is_input() { &[] } else { users.of(symbol) };
    part.is_input().then_some(symbol).into_iter().chain(others.iter().copied())
}

struct Update<'a> {
    forward: &'a mut Forward,
    graphs: &'a Table<SccpGraph>,
    users: &'a SymbolUsers,
    /// The former constant of each key that may have gained or lost one.
    before: FxHashMap<LatticeKey, Option<Lattice>>,
    risen: Worklist,
}

/// The keys that rose, each with the length of its history then.
///
/// Overdefined keys go first, as in LLVM, which spares most keys a constant on the way there. The
/// rest is first in, first out, which keeps the chains of causes short.
#[derive(Default)]
struct Worklist {
    overdefined: VecDeque<(LatticeKey, usize)>,
    others: VecDeque<(LatticeKey, usize)>,
}

impl Worklist {
    fn push(&mut self, key: LatticeKey, history: &History) {
        let is_overdefined = *history.value() == Lattice::Overdefined;
        let queue = if is_overdefined { &mut self.overdefined } else { &mut self.others };
        queue.push_back((key, history.0.len()));
    }

    fn pop(&mut self) -> Option<(LatticeKey, usize)> {
        self.overdefined.pop_front().or_else(|| self.others.pop_front())
    }
}

/// A rise that its cause would no longer give.
struct Unexplained {
    key: LatticeKey,
    time: u64,
    /// What the cause gives at that time now.
    given: Lattice,
}

impl Update<'_> {
    /// Resets the keys whose rises have lost their causes, and returns them. `None` if starting
    /// afresh is cheaper.
    fn retract(&mut self, changed: &[Entry<SccpGraph>]) -> Option<Vec<LatticeKey>> {
        let mut checks_left = (self.forward.histories.len() / 8 + 64).checked_sub(changed.len())?;
        let (mut reset, mut pending, mut is_pending) =
            (Vec::new(), VecDeque::new(), FxHashSet::default());
        pending.extend(changed.iter().filter_map(|(symbol, old)| Some((*symbol, old.as_ref()?))));
        while let Some((symbol, claimant)) = pending.pop_front() {
            is_pending.remove(&symbol);
            for Unexplained { key, time, given } in self.unexplained(symbol, claimant) {
                let MapEntry::Occupied(mut history) = self.forward.histories.entry(key) else {
                    continue;
                };
                let last_cause = history.get_mut().revise(time, given);
                if last_cause.is_none() {
                    self.before.insert(key, history.remove().constant().cloned());
                    reset.push(key);
                }
                let reads =
                    |&it: &SymbolId| self.graphs.get(it).is_some_and(|it| it.input(key).is_some());
                for concerned in readers(key, self.users).filter(reads).chain(last_cause) {
                    if let Some(graph) = self.graphs.get(concerned)
                        && is_pending.insert(concerned)
                    {
                        checks_left = checks_left.checked_sub(1)?;
                        pending.push_back((concerned, graph));
                    }
                }
            }
        }
        Some(reset)
    }

    /// The rises that the symbol caused and no longer would. `claimant` has the jump
    /// functions that it had at the time.
    fn unexplained(&self, symbol: SymbolId, claimant: &SccpGraph) -> Vec<Unexplained> {
        let histories = &self.forward.histories;
        let rises =
            |key: LatticeKey| histories.get(&key).into_iter().flat_map(|history| &history.0);
        let outputs = claimant.outputs().flat_map(|key| rises(key).map(move |rise| (key, rise)));
        let mut claims: Vec<_> = outputs.filter(|(_, rise)| rise.cause == symbol).collect();
        let Some(graph) = self.graphs.get(symbol).filter(|_| !claims.is_empty()) else {
            let lost = |(key, rise): (_, &Rise)| Unexplained {
                key,
                time: rise.time,
                given: Lattice::Bottom,
            };
            return claims.into_iter().map(lost).collect();
        };
        claims.sort_unstable_by_key(|(_, rise)| rise.time);
        let inputs = graph.inputs().iter();
        let mut inputs: Vec<_> =
            inputs.flat_map(|&(key, id)| rises(key).map(move |rise| (id, rise))).collect();
        inputs.sort_unstable_by_key(|(_, rise)| std::cmp::Reverse(rise.time));

        let mut given: FxHashMap<LatticeKey, Lattice> = FxHashMap::default();
        let mut solved =
            SccpState::new(graph, &mut |key, value| _ = given.entry(key).or_default().join(value));
        let check = |(key, rise): (LatticeKey, &Rise)| {
            while let Some((id, input)) = inputs.pop_if(|(_, input)| input.time < rise.time) {
                solved.raise(graph, id, &input.to, &mut |key, value| {
                    _ = given.entry(key).or_default().join(value)
                });
            }
            let given = given.get(&key).cloned().unwrap_or_default();
            let is_explained = histories[&key].is_explained(rise, given.clone());
            (!is_explained).then_some(Unexplained { key, time: rise.time, given })
        };
        claims.into_iter().filter_map(check).collect()
    }

    /// Starts every function that may give the key a value.
    fn run_writers(
        &mut self,
        key @ (symbol, part): LatticeKey,
        solved: &mut FxHashMap<SymbolId, SccpState>,
    ) {
        let is_own = matches!(part, Part::Result(_) | Part::Exit);
        for writer in self.users.with_itself(symbol).take(if is_own { 1 } else { usize::MAX }) {
            let history = self.forward.histories.get(&key);
            if history.is_some_and(|history| *history.value() == Lattice::Overdefined) {
                break;
            }
            self.start(writer, solved);
        }
    }

    /// Starts every function, when no key has a value.
    fn start_all(&mut self) -> FxHashMap<SymbolId, SccpState> {
        let graphs: Vec<_> = self.graphs.iter().collect();
        let started = map_all(&graphs, |&(symbol, graph)| {
            let mut given = Vec::new();
            let solved = SccpState::new(graph, &mut |key, value| given.push((key, value.clone())));
            (symbol, solved, given)
        });
        let raise = |(symbol, solved, given): (_, _, Vec<_>)| {
            given.iter().for_each(|(key, value)| self.raise(*key, value, symbol));
            (symbol, solved)
        };
        started.into_iter().map(raise).collect()
    }

    /// Solves a function for the present values, unless it has been started already.
    fn start(&mut self, symbol: SymbolId, solved: &mut FxHashMap<SymbolId, SccpState>) {
        if let (Some(graph), MapEntry::Vacant(slot)) =
            (self.graphs.get(symbol), solved.entry(symbol))
        {
            let solved = slot
                .insert(SccpState::new(graph, &mut |key, value| self.raise(key, value, symbol)));
            for &(key, id) in graph.inputs() {
                if let Some(value) = self.forward.histories.get(&key).map(|it| it.value().clone()) {
                    solved
                        .raise(graph, id, &value, &mut |key, value| self.raise(key, value, symbol));
                }
            }
        }
    }

    fn propagate(&mut self, solved: &mut FxHashMap<SymbolId, SccpState>) {
        while let Some((key, rises)) = self.risen.pop() {
            let history = &self.forward.histories[&key];
            // A key that has risen again since comes up again.
            if rises != history.0.len() {
                continue;
            }
            let value = history.value().clone();
            for reader in readers(key, self.users) {
                let Some((graph, id)) =
                    self.graphs.get(reader).and_then(|graph| Some((graph, graph.input(key)?)))
                else {
                    continue;
                };
                match solved.get_mut(&reader) {
                    Some(solved) => solved
                        .raise(graph, id, &value, &mut |key, value| self.raise(key, value, reader)),
                    None => self.start(reader, solved),
                }
            }
        }
    }

    fn raise(&mut self, key: LatticeKey, given: &Lattice, cause: SymbolId) {
        let history = self.forward.histories.entry(key).or_default();
        let mut to = history.value().clone();
        if !to.join(given) {
            return;
        }
        if to.is_known() || history.constant().is_some() {
            self.before.entry(key).or_insert_with(|| history.constant().cloned());
        }
        self.forward.clock += 1;
        history.0.push(Rise { to, time: self.forward.clock, cause });
        self.risen.push(key, history);
    }
}
