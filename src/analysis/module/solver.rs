//! Takes the states of changed functions through the stages, and keeps the final ones.

use std::sync::Arc;

use super::facts::Facts;
use super::reach::Reach;
use super::round::Round;
use super::stage::Stage;
use super::table::{Entry, SymbolUsers, Table};
use crate::analysis::level::Level;
use crate::analysis::parallel::map_all;
use crate::analysis::state::FunctionState;
use crate::datalog::{Error, Program, RuleStats};
use crate::ir::SymbolId;

/// Each round that follows edits holds tables of the whole program. A program that needs more
/// rounds than this has the rest run afresh after each edit.
const MAINTAINED_ROUNDS: usize = 16;

pub struct Solver {
    level: Level,
    expects_changes: bool,
    users: SymbolUsers,
    reach: Stage<Reach>,
    /// The rounds that follow edits. Each reads only the one before it, so that no conclusion is
    /// held up by one that was drawn from it.
    rounds: Vec<Round>,
    /// One round that stands for all after those: it is fed its own output, and cannot follow edits.
    later_rounds: Option<Round>,
    live: Table<FunctionState>,
}

/// A symbol whose final state differs.
pub struct Outcome {
    pub symbol: SymbolId,
    pub was_live: bool,
}

impl Solver {
    /// `facts` runs `rules/reach.dl`, and with `has_additions` a user's rules that add to its facts.
    pub fn new(level: Level, facts: Facts, has_additions: bool) -> Self {
        Self {
            level,
            expects_changes: false,
            users: SymbolUsers::default(),
            reach: Stage::new(Reach::new(facts, has_additions && level == Level::All)),
            rounds: Vec::new(),
            later_rounds: None,
            live: Table::default(),
        }
    }

    pub fn level(&self) -> Level {
        self.level
    }

    /// From the next update on, keeps what makes later ones cheap.
    pub fn expect_changes(&mut self) {
        self.expects_changes = true;
    }

    /// Every symbol's state before any interprocedural fact.
    pub fn first_states(&self) -> &Table<FunctionState> {
        &self.reach.input
    }

    /// The final states of the symbols that stay.
    pub fn live(&self) -> &Table<FunctionState> {
        &self.live
    }

    pub fn users(&self) -> &SymbolUsers {
        &self.users
    }

    /// The engine that runs the user's rules, on the first states.
    pub fn first_facts(&self) -> &Facts {
        &self.reach.analysis.facts
    }

    /// The engine whose `reach` is exactly what stays.
    pub fn facts(&self) -> &Facts {
        self.last_round().map_or(self.first_facts(), Round::facts)
    }

    pub fn first_facts_mut(&mut self) -> &mut Facts {
        &mut self.reach.analysis.facts
    }

    /// Takes new first states, each symbol once. After an error the solver is of no further use.
    pub fn update(&mut self, changes: Vec<Entry<FunctionState>>) -> Result<Vec<Outcome>, Error> {
        self.update_users(&changes);
        let mut changes = self.reach.advance(changes, &self.users)?;
        if self.expects_changes {
            self.reach.analysis.facts.engine.expect_changes();
        }
        if self.level == Level::All {
            changes = self.run_rounds(changes)?;
        }
        let outcome = |(symbol, state)| Outcome {
            symbol,
            was_live: self.live.replace(symbol, state).is_some(),
        };
        Ok(changes.into_iter().map(outcome).collect())
    }

    fn update_users(&mut self, changes: &[Entry<FunctionState>]) {
        let used = |state: Option<&Arc<FunctionState>>| {
            state.map(|state| state.links.symbols()).unwrap_or_default()
        };
        let lists = map_all(changes, |(symbol, new)| {
            (used(self.reach.input.get(*symbol)), used(new.as_ref()))
        });
        for ((symbol, _), (old, new)) in changes.iter().zip(lists) {
            self.users.update(*symbol, &old, &new);
        }
    }

    fn run_rounds(
        &mut self,
        mut changes: Vec<Entry<FunctionState>>,
    ) -> Result<Vec<Entry<FunctionState>>, Error> {
        for round in &mut self.rounds {
            changes = round.advance(changes, &mut self.users)?;
        }
        let is_fixpoint = |rounds: &[Round]| rounds.last().is_some_and(Round::is_fixpoint);
        if self.later_rounds.take().is_none() && is_fixpoint(&self.rounds) {
            return Ok(changes);
        }
        while !is_fixpoint(&self.rounds) && self.later_rounds.is_none() {
            let mut next = self.rounds.last().cloned().unwrap_or_default();
            next.facts_mut().engine.reset_stats();
            match self.rounds.last() {
                Some(_) => next.step(&mut self.users)?,
                None => {
                    next.advance(self.reach.output.changes_from(next.input()), &mut self.users)?
                }
            };
            if self.expects_changes && self.rounds.len() < MAINTAINED_ROUNDS {
                next.facts_mut().engine.expect_changes();
                self.rounds.push(next);
            } else {
                next.repeat(&mut self.users)?;
                self.later_rounds = Some(next);
            }
        }
        Ok(self.last_round().map_or(&self.reach.output, Round::output).changes_from(&self.live))
    }

    fn last_round(&self) -> Option<&Round> {
        self.later_rounds.as_ref().or(self.rounds.last())
    }

    /// The work of each rule in each engine.
    pub fn stats(&self) -> impl Iterator<Item = (&Program, RuleStats)> {
        let rounds = self.rounds.iter().chain(&self.later_rounds).map(Round::facts);
        let all = [self.first_facts()].into_iter().chain(rounds);
        all.flat_map(|facts| facts.engine.stats().into_iter().map(|stats| (&*facts.program, stats)))
    }

    /// States the facts of the final states, and of the first states of dead symbols.
    pub fn state_final_facts(&self, facts: &mut Facts) {
        let (mut summaries, mut changed) = (Table::default(), Vec::new());
        for (symbol, first) in self.first_states().iter() {
            summaries.replace(symbol, Some(self.live.get(symbol).unwrap_or(first).summary.clone()));
            changed.push((symbol, None));
        }
        facts.summarise(&changed, &summaries, &self.users);
        for demands in self.last_round().into_iter().flat_map(Round::demands) {
            facts.state_needs(demands, &Default::default(), true);
        }
    }
}
