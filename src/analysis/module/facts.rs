//! Keeps a Datalog engine's given relations equal to what the symbols say.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::recursion::Recursion;
use super::table::{Entry, SymbolUsers, Table, only_in};
use crate::analysis::local::demands::{Demand, Demands};
use crate::analysis::local::summary::Summary;
use crate::analysis::rules;
use crate::datalog::{Engine, Error, Program, Relation};
use crate::ir::{Effects, Header, Kind, SymbolId};

#[derive(Clone)]
pub struct Facts {
    pub program: Arc<Program>,
    pub engine: Engine,
    recursion: Recursion,
    /// `exposes` comes from each function's [`Demands`], which may make it conditional.
    has_demands: bool,
    /// How many functions state each row about other symbols' arguments, results and contents.
    demanders: FxHashMap<(Relation, [u32; 4]), u32>,
}

impl Facts {
    pub fn new(program: Arc<Program>, tuple_limit: u64) -> Self {
        let engine = Engine::new(program.clone(), tuple_limit);
        let (recursion, demanders) = Default::default();
        Self { program, engine, recursion, has_demands: false, demanders }
    }

    /// For an engine that gets [`Facts::state_exposures`].
    pub fn with_demands(program: Arc<Program>) -> Self {
        Self { has_demands: true, ..Self::new(program, u64::MAX) }
    }

    pub fn holds(&self, relation: Relation, symbol: SymbolId) -> bool {
        self.engine.contains(relation, &[symbol.raw()])
    }

    /// The symbols in the first column of the rows that the last run added or removed.
    pub fn changed(&self, relation: Relation) -> impl Iterator<Item = SymbolId> {
        self.engine.changed(relation).map(|row| SymbolId::from_raw(row[0]))
    }

    pub fn run(&mut self) -> Result<(), Error> {
        self.engine.run()
    }

    pub fn set(&mut self, relation: Relation, row: &[u32], holds: bool) {
        if holds { self.engine.insert(relation, row) } else { self.engine.remove(relation, row) }
    }

    /// States or takes back what a header says. `patterns` are the numbers of those that match its name.
    pub fn describe(&mut self, symbol: SymbolId, header: &Header, patterns: &[u32], holds: bool) {
        let symbol = symbol.raw();
        let classes = [
            (rules::SYMBOL, true),
            (rules::FUNCTION, header.kind == Kind::Function),
            (rules::GLOBAL, header.kind == Kind::Global),
        ];
        for (relation, _) in classes.into_iter().filter(|class| class.1) {
            self.set(relation, &[symbol], holds);
        }
        for (relation, text) in [(rules::KIND, header.kind.as_str()), (rules::NAME, &header.name)] {
            let text = self.engine.text(text);
            self.set(relation, &[symbol, text], holds);
        }
        patterns
            .iter()
            .for_each(|&pattern| self.set(self.program.matching(), &[symbol, pattern], holds));
    }

    /// `changed` holds the former summaries.
    pub fn summarise(
        &mut self,
        changed: &[Entry<Summary>],
        summaries: &Table<Summary>,
        users: &SymbolUsers,
    ) {
        let (absent, has_effects) = (Summary::default(), self.program.reads(rules::RUNS));
        for (symbol, old) in changed {
            let (old, new) = (
                old.as_deref().unwrap_or(&absent),
                summaries.get(*symbol).map_or(&absent, |new| new),
            );
            for (these, others, holds) in [(new, old, true), (old, new, false)] {
                self.state_references(symbol.raw(), these, others, holds);
                if has_effects {
                    self.state_effects(symbol.raw(), these, others, holds);
                }
            }
        }
        if has_effects {
            for (symbol, recurses) in
                self.recursion.update(changed.iter().map(|entry| entry.0), summaries, users)
            {
                self.set(rules::RECURSES, &[symbol.raw()], recurses);
            }
        }
    }

    /// States or takes back what `these` say and `others` do not.
    fn state_references(&mut self, symbol: u32, these: &Summary, others: &Summary, holds: bool) {
        if these.is_root && !others.is_root {
            self.set(rules::ROOT, &[symbol], holds);
        }
        for &(kind, target) in only_in(&these.references, &others.references) {
            self.set(rules::USES[kind as usize].1, &[symbol, target.raw()], holds);
        }
        for &(target, guard) in only_in(&these.guarded, &others.guarded) {
            self.set(rules::KEEPS_IF, &[symbol, target.raw(), guard.raw()], holds);
        }
    }

    fn state_effects(&mut self, symbol: u32, these: &Summary, others: &Summary, holds: bool) {
        let properties = |summary: &Summary| {
            let writes = Effects::WRITE | Effects::TRAP;
            [
                (rules::OPEN, summary.is_open),
                (rules::WRITES_ITSELF, summary.effects.intersects(writes)),
                (rules::UNWINDS_ITSELF, summary.effects.contains(Effects::UNWIND)),
                (rules::DIVERGES_ITSELF, summary.effects.contains(Effects::DIVERGE)),
                (rules::NEVER_WRITES, summary.rules_out.contains(writes)),
                (rules::NEVER_UNWINDS, summary.rules_out.contains(Effects::UNWIND)),
                (rules::NEVER_DIVERGES, summary.rules_out.contains(Effects::DIVERGE)),
                (rules::PROGRESSES, summary.progresses),
            ]
        };
        for ((relation, here), (_, there)) in properties(these).into_iter().zip(properties(others))
        {
            if here && !there {
                self.set(relation, &[symbol], holds);
            }
        }
        let has_demands = self.has_demands;
        for callee in only_in(&these.runs, &others.runs) {
            self.set(rules::RUNS, &[symbol, callee.raw()], holds);
        }
        for target in only_in(&these.exposes, &others.exposes).filter(|_| !has_demands) {
            self.set(rules::EXPOSES, &[symbol, target.raw()], holds);
        }
    }

    /// States or takes back the needs that `these` have and `others` do not.
    pub fn state_needs(&mut self, these: &Demands, others: &Demands, holds: bool) {
        for demand in only_in(&these.unconditional, &others.unconditional) {
            if let Demand::Needs((f, p)) = demand {
                self.count(rules::NEEDS, &[f.raw(), p.number()], holds);
            }
        }
        for (demand, (g, q)) in only_in(&these.conditional, &others.conditional) {
            if let Demand::Needs((f, p)) = demand {
                self.count(rules::FEEDS, &[f.raw(), p.number(), g.raw(), q.number()], holds);
            }
        }
    }

    /// The same for the symbols that they expose.
    pub fn state_exposures(
        &mut self,
        user: SymbolId,
        these: &Demands,
        others: &Demands,
        holds: bool,
    ) {
        for demand in only_in(&these.unconditional, &others.unconditional) {
            if let Demand::Exposes(symbol) = demand {
                self.set(rules::EXPOSES, &[user.raw(), symbol.raw()], holds);
            }
        }
        for (demand, (g, q)) in only_in(&these.conditional, &others.conditional) {
            if let Demand::Exposes(symbol) = demand {
                self.count(rules::PASSES, &[symbol.raw(), g.raw(), q.number()], holds);
            }
        }
    }

    /// A row holds for as long as any function states it.
    fn count(&mut self, relation: Relation, row: &[u32], holds: bool) {
        let key = (relation, std::array::from_fn(|column| row.get(column).copied().unwrap_or(0)));
        let count = self.demanders.entry(key).or_default();
        *count = if holds { *count + 1 } else { *count - 1 };
        if *count == u32::from(holds) {
            self.set(relation, row, holds);
            if !holds {
                self.demanders.remove(&key);
            }
        }
    }
}
