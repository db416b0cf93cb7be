//! Constant arguments, results and globals: the least fixpoint of all symbols' circuits.
//!
//! Each rise of a port records when it happened and whose circuit caused it. After an edit, a rise
//! stands only if that circuit still causes it from the rises before it, so old answers cannot
//! hold each other up round a recursion.

use std::collections::VecDeque;
use std::collections::hash_map::Entry as Slot;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::stage::{Phase, extended};
use super::table::{Entry, Mentioners, Table};
use crate::analysis::links::{Cell, Learned, Port};
use crate::analysis::local::Due;
use crate::analysis::values::{Circuit, Lattice, Signals};
use crate::analysis::{Draft, map_all};
use crate::datalog::Error;
use crate::ir::{Constant, SymbolId};

#[derive(Clone, Default)]
pub struct Constants {
    histories: FxHashMap<Cell, History>,
    clock: u64,
}

#[derive(Clone, Copy)]
struct Rise {
    time: u64,
    cause: SymbolId,
}

#[derive(Clone, Default)]
struct History {
    to_constant: Option<(Constant, Rise)>,
    to_varying: Option<Rise>,
}

impl History {
    fn constant(&self) -> Option<&Constant> {
        self.to_constant
            .as_ref()
            .filter(|_| self.to_varying.is_none())
            .map(|(constant, _)| constant)
    }

    fn rises(&self) -> impl Iterator<Item = (Rise, Lattice)> + use<> {
        let constant =
            self.to_constant.clone().map(|(constant, rise)| (rise, Lattice::Constant(constant)));
        constant.into_iter().chain(self.to_varying.map(|rise| (rise, Lattice::Varying)))
    }

    fn value(&self) -> Lattice {
        self.rises().last().map_or(Lattice::Unknown, |(_, value)| value)
    }

    /// Whether a circuit that gives this much accounts for the rise to `value`.
    fn is_explained(&self, value: &Lattice, mut given: Lattice) -> bool {
        if let (Lattice::Varying, Some((earlier, _))) = (value, &self.to_constant) {
            given.join(&Lattice::Constant(earlier.clone()));
        }
        !given.join(value)
    }
}

impl Phase for Constants {
    type Facts = Circuit;

    fn facts(draft: &Draft) -> Arc<Circuit> {
        Arc::new(Circuit::new(&draft.view()))
    }

    fn update(
        &mut self,
        changed: &[Entry<Circuit>],
        circuits: &Table<Circuit>,
        mentioners: &Mentioners,
    ) -> Result<Vec<SymbolId>, Error> {
        let mut update = Update {
            constants: self,
            circuits,
            mentioners,
            before: FxHashMap::default(),
            risen: VecDeque::new(),
        };
        let mut signals = FxHashMap::default();
        if let Some(reset) = update.retract(changed) {
            changed.iter().for_each(|&(symbol, _)| update.wake(symbol, &mut signals));
            reset.into_iter().for_each(|cell| update.ask_givers(cell, &mut signals));
        } else {
            for (cell, history) in std::mem::take(&mut update.constants.histories) {
                update.before.entry(cell).or_insert_with(|| history.constant().cloned());
            }
            signals = update.start_all();
        }
        update.spread(&mut signals);

        let differing = update
            .before
            .iter()
            .filter(|&(cell, before)| update.constants.constant(*cell) != before.as_ref());
        Ok(differing.flat_map(|(&cell, _)| readers(cell, mentioners)).collect())
    }

    fn teach(&self, draft: &Arc<Draft>, circuits: &Table<Circuit>) -> Option<Arc<Draft>> {
        let inputs = circuits.get(draft.links.own.id)?.inputs().iter();
        let news = inputs.filter_map(|&(cell, _)| Some((cell, self.constant(cell)?.clone())));
        Some(match extended(&draft.learned().constants, news, |entry| entry.0) {
            Some(constants) => Arc::new(
                draft
                    .knowing(Learned { constants, ..draft.learned().clone() })
                    .simplified(Due::FOLD),
            ),
            None => draft.clone(),
        })
    }
}

impl Constants {
    fn constant(&self, cell: Cell) -> Option<&Constant> {
        self.histories.get(&cell)?.constant()
    }
}

/// Those whose circuits may have the cell as an input.
fn readers((symbol, port): Cell, mentioners: &Mentioners) -> impl Iterator<Item = SymbolId> {
    let others = if port.is_inward() { &[] } else { mentioners.of(symbol) };
    port.is_inward().then_some(symbol).into_iter().chain(others.iter().copied())
}

struct Update<'a> {
    constants: &'a mut Constants,
    circuits: &'a Table<Circuit>,
    mentioners: &'a Mentioners,
    /// The former constant of each cell that may have gained or lost one.
    before: FxHashMap<Cell, Option<Constant>>,
    /// First in, first out, which keeps the chains of causes short. With whether it rose to varying.
    risen: VecDeque<(Cell, bool)>,
}

impl Update<'_> {
    /// Resets the cells whose rises have lost their causes, and returns them. `None` if starting
    /// afresh is cheaper.
    fn retract(&mut self, changed: &[Entry<Circuit>]) -> Option<Vec<Cell>> {
        let mut checks_left =
            (self.constants.histories.len() / 8 + 64).checked_sub(changed.len())?;
        let (mut reset, mut pending, mut is_pending) =
            (Vec::new(), VecDeque::new(), FxHashSet::default());
        pending.extend(changed.iter().filter_map(|(symbol, old)| Some((*symbol, old.as_ref()?))));
        while let Some((symbol, claimant)) = pending.pop_front() {
            is_pending.remove(&symbol);
            for cell in self.unexplained(symbol, claimant) {
                let Some(history) = self.constants.histories.remove(&cell) else { continue };
                self.before.insert(cell, history.constant().cloned());
                reset.push(cell);
                for reader in readers(cell, self.mentioners) {
                    if let Some(circuit) = self.circuits.get(reader)
                        && circuit.input(cell).is_some()
                        && is_pending.insert(reader)
                    {
                        checks_left = checks_left.checked_sub(1)?;
                        pending.push_back((reader, circuit));
                    }
                }
            }
        }
        Some(reset)
    }

    /// The outputs of `claimant` with a rise that the symbol caused and its circuit no longer would.
    fn unexplained(&self, symbol: SymbolId, claimant: &Circuit) -> Vec<Cell> {
        let histories = &self.constants.histories;
        let rises = |cell: Cell| {
            histories
                .get(&cell)
                .into_iter()
                .flat_map(History::rises)
                .map(move |(rise, value)| (rise, cell, value))
        };
        let mut claims: Vec<_> =
            claimant.outputs().flat_map(rises).filter(|claim| claim.0.cause == symbol).collect();
        let Some(circuit) = self.circuits.get(symbol).filter(|_| !claims.is_empty()) else {
            return claims.into_iter().map(|claim| claim.1).collect();
        };
        claims.sort_unstable_by_key(|claim| claim.0.time);
        let mut inputs: Vec<_> = circuit
            .inputs()
            .iter()
            .flat_map(|&(cell, wire)| rises(cell).map(move |input| (input.0.time, wire, input.2)))
            .collect();
        inputs.sort_unstable_by_key(|input| std::cmp::Reverse(input.0));

        let mut given: FxHashMap<Cell, Lattice> = FxHashMap::default();
        let mut signals = Signals::new(circuit, &mut |cell, value| {
            _ = given.entry(cell).or_default().join(value)
        });
        claims.retain(|(rise, cell, value)| {
            while let Some((_, wire, value)) = inputs.pop_if(|input| input.0 < rise.time) {
                signals.raise(circuit, wire, &value, &mut |cell, value| {
                    _ = given.entry(cell).or_default().join(value)
                });
            }
            !histories[cell].is_explained(value, given.get(cell).cloned().unwrap_or_default())
        });
        claims.into_iter().map(|claim| claim.1).collect()
    }

    /// Lets every circuit that may give the cell a value do so again.
    fn ask_givers(
        &mut self,
        cell @ (symbol, port): Cell,
        signals: &mut FxHashMap<SymbolId, Signals>,
    ) {
        let is_result = !port.is_inward() && port != Port::CONTENTS;
        for giver in
            self.mentioners.with_itself(symbol).take(if is_result { 1 } else { usize::MAX })
        {
            if self
                .constants
                .histories
                .get(&cell)
                .is_some_and(|history| history.to_varying.is_some())
            {
                break;
            }
            self.wake(giver, signals);
        }
    }

    /// Runs every circuit while no cell has a value.
    fn start_all(&mut self) -> FxHashMap<SymbolId, Signals> {
        let circuits: Vec<_> = self.circuits.iter().collect();
        let started = map_all(&circuits, |&(symbol, circuit)| {
            let mut given = Vec::new();
            let signals =
                Signals::new(circuit, &mut |cell, value| given.push((cell, value.clone())));
            (symbol, signals, given)
        });
        let raise = |(symbol, signals, given): (_, _, Vec<_>)| {
            given.iter().for_each(|(cell, value)| self.raise(*cell, value, symbol));
            (symbol, signals)
        };
        started.into_iter().map(raise).collect()
    }

    /// Runs a circuit on the present values, unless it is running already.
    fn wake(&mut self, symbol: SymbolId, signals: &mut FxHashMap<SymbolId, Signals>) {
        if let (Some(circuit), Slot::Vacant(slot)) =
            (self.circuits.get(symbol), signals.entry(symbol))
        {
            let signals = slot
                .insert(Signals::new(circuit, &mut |cell, value| self.raise(cell, value, symbol)));
            for &(cell, wire) in circuit.inputs() {
                if let Some(value) = self.constants.histories.get(&cell).map(History::value) {
                    signals.raise(circuit, wire, &value, &mut |cell, value| {
                        self.raise(cell, value, symbol)
                    });
                }
            }
        }
    }

    fn spread(&mut self, signals: &mut FxHashMap<SymbolId, Signals>) {
        while let Some((cell, was_varying)) = self.risen.pop_front() {
            let history = &self.constants.histories[&cell];
            // A cell that has risen twice since is in the queue twice.
            if was_varying != history.to_varying.is_some() {
                continue;
            }
            let value = history.value();
            for reader in readers(cell, self.mentioners) {
                let Some((circuit, wire)) = self
                    .circuits
                    .get(reader)
                    .and_then(|circuit| Some((circuit, circuit.input(cell)?)))
                else {
                    continue;
                };
                match signals.get_mut(&reader) {
                    Some(signals) => signals.raise(circuit, wire, &value, &mut |cell, value| {
                        self.raise(cell, value, reader)
                    }),
                    None => self.wake(reader, signals),
                }
            }
        }
    }

    fn raise(&mut self, cell: Cell, given: &Lattice, cause: SymbolId) {
        let history = self.constants.histories.entry(cell).or_default();
        if history.to_varying.is_some()
            || given.constant().is_some_and(|given| history.constant() == Some(given))
        {
            return;
        }
        if given.constant().is_some() || history.to_constant.is_some() {
            self.before.entry(cell).or_insert_with(|| history.constant().cloned());
        }
        self.constants.clock += 1;
        let rise = Rise { time: self.constants.clock, cause };
        match given.constant().filter(|_| history.to_constant.is_none()) {
            Some(constant) => history.to_constant = Some((constant.clone(), rise)),
            None => history.to_varying = Some(rise),
        }
        self.risen.push_back((cell, history.to_varying.is_some()));
    }
}
