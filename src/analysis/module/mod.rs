//! The fixpoints over a whole program, fed the differences between drafts.

mod constants;
mod effects;
mod facts;
mod need;
mod reach;
mod recursion;
mod round;
mod stage;
mod table;

use std::sync::Arc;

pub use facts::Facts;
pub use table::{Entry, Mentioners, Table};

use super::{Draft, Level, map_all};
use crate::datalog::{Error, Program, RuleStats};
use crate::ir::SymbolId;
use reach::Reach;
use round::Round;
use stage::Stage;

/// Each round that follows edits holds tables of the whole program. A program that needs more
/// rounds than this has the rest run afresh after each edit.
const MAINTAINED_ROUNDS: usize = 16;

pub struct Solver {
    level: Level,
    expects_changes: bool,
    mentioners: Mentioners,
    reach: Stage<Reach>,
    /// Each reads the one before it, so no conclusion ever rests on a later one.
    rounds: Vec<Round>,
    /// Whatever rounds come after those, run in place.
    last_rounds: Option<Round>,
    live: Table<Draft>,
}

/// A symbol whose final draft differs.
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
            mentioners: Mentioners::default(),
            reach: Stage::new(Reach::new(facts, has_additions && level == Level::All)),
            rounds: Vec::new(),
            last_rounds: None,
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

    /// Every symbol's draft before the module had a say.
    pub fn first_drafts(&self) -> &Table<Draft> {
        &self.reach.input
    }

    /// The final drafts of the symbols that stay.
    pub fn live(&self) -> &Table<Draft> {
        &self.live
    }

    pub fn mentioners(&self) -> &Mentioners {
        &self.mentioners
    }

    /// The engine that runs the user's rules, on the first drafts.
    pub fn first_facts(&self) -> &Facts {
        &self.reach.phase.facts
    }

    /// The engine whose `reach` is exactly what stays.
    pub fn facts(&self) -> &Facts {
        let last = self.last_rounds.as_ref().or(self.rounds.last());
        last.map_or(self.first_facts(), |round| round.facts()[0])
    }

    pub fn first_facts_mut(&mut self) -> &mut Facts {
        &mut self.reach.phase.facts
    }

    /// Takes new first drafts, each symbol once. After an error the solver is of no further use.
    pub fn update(&mut self, changes: Vec<Entry<Draft>>) -> Result<Vec<Outcome>, Error> {
        self.update_mentioners(&changes);
        let mut changes = self.reach.advance(changes, &self.mentioners)?;
        if self.expects_changes {
            self.reach.phase.facts.engine.expect_changes();
        }
        if self.level == Level::All {
            changes = self.run_rounds(changes)?;
        }
        let outcome = |(symbol, draft)| Outcome {
            symbol,
            was_live: self.live.replace(symbol, draft).is_some(),
        };
        Ok(changes.into_iter().map(outcome).collect())
    }

    fn update_mentioners(&mut self, changes: &[Entry<Draft>]) {
        let mentioned = |draft: Option<&Arc<Draft>>| {
            draft.map(|draft| draft.links.symbols()).unwrap_or_default()
        };
        let lists = map_all(changes, |(symbol, new)| {
            (mentioned(self.reach.input.get(*symbol)), mentioned(new.as_ref()))
        });
        for ((symbol, _), (old, new)) in changes.iter().zip(lists) {
            self.mentioners.update(*symbol, &old, &new);
        }
    }

    fn run_rounds(&mut self, mut changes: Vec<Entry<Draft>>) -> Result<Vec<Entry<Draft>>, Error> {
        for round in &mut self.rounds {
            changes = round.advance(changes, &mut self.mentioners)?;
        }
        let is_settled = |rounds: &[Round]| rounds.last().is_some_and(Round::is_settled);
        if self.last_rounds.take().is_none() && is_settled(&self.rounds) {
            return Ok(changes);
        }
        while !is_settled(&self.rounds) && self.last_rounds.is_none() {
            let input = self.rounds.last().map_or(&self.reach.output, Round::output);
            let mut next = self.rounds.last().cloned().unwrap_or_default();
            next.facts_mut().into_iter().for_each(|facts| facts.engine.reset_stats());
            next.advance(input.changes_from(next.input()), &mut self.mentioners)?;
            if self.expects_changes && self.rounds.len() < MAINTAINED_ROUNDS {
                next.facts_mut().into_iter().for_each(|facts| facts.engine.expect_changes());
                self.rounds.push(next);
            } else {
                next.repeat(&mut self.mentioners)?;
                self.last_rounds = Some(next);
            }
        }
        let last = self.last_rounds.as_ref().or(self.rounds.last());
        Ok(last.map_or(&self.reach.output, Round::output).changes_from(&self.live))
    }

    /// The work of each rule in each engine.
    pub fn stats(&self) -> impl Iterator<Item = (&Program, RuleStats)> {
        let rounds = self.rounds.iter().chain(&self.last_rounds).flat_map(Round::facts);
        let all = [self.first_facts()].into_iter().chain(rounds);
        all.flat_map(|facts| facts.engine.stats().into_iter().map(|stats| (&*facts.program, stats)))
    }

    /// States the facts of the final drafts, and of the first drafts of dead symbols.
    pub fn state_final_facts(&self, facts: &mut Facts) {
        let (mut summaries, mut changed) = (Table::default(), Vec::new());
        for (symbol, first) in self.first_drafts().iter() {
            summaries.replace(symbol, Some(self.live.get(symbol).unwrap_or(first).summary.clone()));
            changed.push((symbol, None));
        }
        facts.summarise(&changed, &summaries, &self.mentioners);
        if let Some(round) = self.last_rounds.as_ref().or(self.rounds.last()) {
            round
                .demands()
                .iter()
                .for_each(|(_, demands)| facts.demand(demands, &Default::default(), true));
        }
    }
}
