//! One round of the level `all`: the backward stage, then the forward one.
//!
//! Each stage is optimistic about its own kind of fact, so a chain or cycle of any length falls at
//! once. Rounds are needed where one kind makes way for the other, as when a constant cuts the
//! branch that held a function's last call.
//!
//! The pointer analysis costs the most and finds the least, so it joins the backward stage only
//! after a round that has changed nothing.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::backward::Backward;
use super::facts::Facts;
use super::forward::Forward;
use super::pointers::PointerAnalysis;
use super::stage::Stage;
use super::table::{Entry, SymbolUsers, Table};
use crate::analysis::local::demands::Demands;
use crate::analysis::points_to::Interest;
use crate::analysis::state::FunctionState;
use crate::datalog::Error;
use crate::ir::SymbolId;

#[derive(Clone)]
pub struct Round {
    backward: Stage<Backward>,
    forward: Stage<Forward>,
    pointers: PointerAnalysis,
    follows_pointers: bool,
    /// The symbols that the round removes, or changes.
    changed: FxHashSet<SymbolId>,
}

impl Default for Round {
    fn default() -> Self {
        let (backward, forward) = (Stage::new(Backward::default()), Stage::new(Forward::default()));
        let (pointers, follows_pointers, changed) = Default::default();
        Self { backward, forward, pointers, follows_pointers, changed }
    }
}

impl Round {
    pub fn input(&self) -> &Table<FunctionState> {
        &self.backward.input
    }

    pub fn output(&self) -> &Table<FunctionState> {
        &self.forward.output
    }

    /// Whether it changes nothing, so that no later round would.
    pub fn is_fixpoint(&self) -> bool {
        self.changed.is_empty()
            && (self.follows_pointers || !self.backward.analysis.has_indirection())
    }

    /// Turns the round into the one after it, by feeding it its own output.
    pub fn step(&mut self, users: &mut SymbolUsers) -> Result<Vec<Entry<FunctionState>>, Error> {
        let changes = self.output().changes_from(self.input());
        self.step_with(changes, users)
    }

    /// `changes` would turn the input into the output.
    fn step_with(
        &mut self,
        changes: Vec<Entry<FunctionState>>,
        users: &mut SymbolUsers,
    ) -> Result<Vec<Entry<FunctionState>>, Error> {
        self.follows_pointers = self.changed.is_empty();
        if self.follows_pointers {
            self.pointers.catch_up(&self.backward.input);
        } else {
            self.backward.analysis.take_pointers(Arc::default());
        }
        self.advance(changes, users)
    }

    pub fn demands(&self) -> impl Iterator<Item = &Demands> {
        self.backward.summaries.iter().map(|(_, summary)| &summary.demands)
    }

    pub fn facts(&self) -> &Facts {
        &self.backward.analysis.facts
    }

    pub fn facts_mut(&mut self) -> &mut Facts {
        &mut self.backward.analysis.facts
    }

    /// Takes changes to the input, each symbol once, and returns the changes to the output.
    pub fn advance(
        &mut self,
        changes: Vec<Entry<FunctionState>>,
        users: &mut SymbolUsers,
    ) -> Result<Vec<Entry<FunctionState>>, Error> {
        let mut touched: Vec<_> = changes.iter().map(|change| change.0).collect();
        if self.follows_pointers {
            self.pointers.update(&changes);
            self.backward.analysis.take_pointers(self.pointers.solution(users, Interest::Slots));
        }
        let changes = self.backward.advance(changes, users)?;
        note_folded_addresses(&changes, users);
        let changes = self.forward.advance(changes, users)?;
        note_folded_addresses(&changes, users);
        touched.extend(changes.iter().map(|change| change.0));
        for symbol in touched {
            let plan =
                |states: &Table<FunctionState>| states.get(symbol).map(|it| Arc::as_ptr(&it.plan));
            if plan(self.input()) == plan(self.output()) {
                self.changed.remove(&symbol);
            } else {
                self.changed.insert(symbol);
            }
        }
        Ok(changes)
    }

    /// Feeds the round its own output until that changes nothing.
    pub fn repeat(&mut self, users: &mut SymbolUsers) -> Result<(), Error> {
        let mut changes = self.output().changes_from(self.input());
        while !self.is_fixpoint() {
            changes = self.step_with(changes, users)?;
        }
        Ok(())
    }
}

fn note_folded_addresses(changes: &[Entry<FunctionState>], users: &mut SymbolUsers) {
    for (user, state) in changes {
        for &(symbol, _) in state.iter().flat_map(|state| &state.known().addresses) {
            users.add_folded(*user, symbol);
        }
    }
}
