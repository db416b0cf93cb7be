//! One round of the level `all`.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::constants::Constants;
use super::effects::Effects;
use super::facts::Facts;
use super::need::Need;
use super::stage::Stage;
use super::table::{Entry, Mentioners, Table};
use crate::analysis::Draft;
use crate::analysis::local::Demands;
use crate::datalog::Error;
use crate::ir::SymbolId;

#[derive(Clone)]
pub struct Round {
    constants: Stage<Constants>,
    effects: Stage<Effects>,
    need: Stage<Need>,
    /// The symbols that the round removes, or removes something from.
    unsettled: FxHashSet<SymbolId>,
}

impl Default for Round {
    fn default() -> Self {
        Self {
            constants: Stage::new(Constants::default()),
            effects: Stage::new(Effects::default()),
            need: Stage::new(Need::default()),
            unsettled: FxHashSet::default(),
        }
    }
}

impl Round {
    pub fn input(&self) -> &Table<Draft> {
        &self.constants.input
    }

    pub fn output(&self) -> &Table<Draft> {
        &self.need.output
    }

    /// Whether it changes nothing, so that no later round would.
    pub fn is_settled(&self) -> bool {
        self.unsettled.is_empty()
    }

    pub fn demands(&self) -> &Table<Demands> {
        &self.need.facts
    }

    pub fn facts(&self) -> [&Facts; 2] {
        [&self.effects.phase.facts, &self.need.phase.facts]
    }

    pub fn facts_mut(&mut self) -> [&mut Facts; 2] {
        [&mut self.effects.phase.facts, &mut self.need.phase.facts]
    }

    pub fn advance(
        &mut self,
        changes: Vec<Entry<Draft>>,
        mentioners: &mut Mentioners,
    ) -> Result<Vec<Entry<Draft>>, Error> {
        let mut touched: Vec<_> = changes.iter().map(|change| change.0).collect();
        let changes = self.constants.advance(changes, mentioners)?;
        let changes = self.effects.advance(changes, mentioners)?;
        for (symbol, draft) in &changes {
            for (_, returned) in draft.iter().flat_map(|draft| &draft.learned().addresses) {
                mentioners.acquire(*symbol, returned.variable.id);
            }
        }
        let changes = self.need.advance(changes, mentioners)?;
        touched.extend(changes.iter().map(|change| change.0));
        for symbol in touched {
            let plan =
                |drafts: &Table<Draft>| drafts.get(symbol).map(|draft| Arc::as_ptr(&draft.plan));
            if plan(self.input()) == plan(self.output()) {
                self.unsettled.remove(&symbol);
            } else {
                self.unsettled.insert(symbol);
            }
        }
        Ok(changes)
    }

    /// Feeds the round its own output until that changes nothing.
    pub fn repeat(&mut self, mentioners: &mut Mentioners) -> Result<(), Error> {
        let mut changes = self.output().changes_from(self.input());
        while !self.is_settled() {
            changes = self.advance(changes, mentioners)?;
        }
        Ok(())
    }
}
