//! The analysis of a program, kept current: the salsa database for symbols, and the solver for the
//! fixpoints over all of them.

use std::sync::{Arc, Mutex, PoisonError};

use index_vec::IndexVec;
use rustc_hash::FxHashSet;

use super::database::{self, Database, Linked, SpareSources};
use super::program::Program;
use super::settings::Settings;
use crate::Error;
use crate::analysis::module::{Outcome, Solver};
use crate::analysis::{FunctionState, map_all};
use crate::ir::{Header, SymbolId};
use crate::link::Links;

pub struct Analysis {
    pub solver: Solver,
    /// The lock only lets other threads share a workspace: every change goes through `&mut`.
    pub database: Mutex<Database>,
    pub linked: IndexVec<SymbolId, Option<Linked>>,
    pub spare_sources: SpareSources,
    /// The symbols with an optional name that no symbol has, such as a word of assembly text.
    pub unresolved: FxHashSet<SymbolId>,
    /// The symbols whose state the last edit may have changed.
    pub last_changed: Vec<SymbolId>,
    pub functions_read: u64,
    pub expects_edits: bool,
}

/// What a symbol's first state is made from.
enum Basis {
    Code(Linked),
    /// Most symbols have no code, and then a memo would cost more than it could spare.
    Uses(Arc<Links>),
}

impl Analysis {
    pub fn new(settings: &Settings) -> Self {
        let (database, linked, spare_sources, unresolved, last_changed) = Default::default();
        let (solver, functions_read, expects_edits) = (settings.solver(), 0, false);
        Self {
            solver,
            database,
            linked,
            spare_sources,
            unresolved,
            last_changed,
            functions_read,
            expects_edits,
        }
    }

    pub fn database(&mut self) -> &mut Database {
        self.database.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_live(&self, id: SymbolId) -> bool {
        self.solver.live().get(id).is_some()
    }

    /// States or takes back what a user's rules may know of a header.
    pub fn describe(&mut self, settings: &Settings, id: SymbolId, header: &Header, holds: bool) {
        if let Some(rules) = &settings.user_rules {
            let patterns = rules.patterns.matching_any(header.own_names());
            self.solver.first_facts_mut().describe(id, header, &patterns, holds);
        }
    }

    /// Analyses all symbols as they were read, under the program's present settings.
    pub fn start_over(&mut self, program: &mut Program) -> Result<(), Error> {
        program.reset_linker();
        program.check_roots()?;
        self.solver = program.settings.solver();
        if self.expects_edits {
            self.solver.expect_changes();
        }
        program
            .ids()
            .for_each(|id| self.describe(&program.settings, id, &program[id].header, true));
        self.update(program, Vec::new(), &[]).map(drop)
    }

    /// Takes in the symbols whose text has changed, and those whose names resolve differently now.
    /// It fails only on a user's rules, and the solver must then be replaced.
    pub fn update(
        &mut self,
        program: &mut Program,
        mut stale: Vec<SymbolId>,
        removed: &[SymbolId],
    ) -> Result<Vec<Outcome>, Error> {
        let changed = program.update_linker();
        removed.iter().for_each(|id| _ = self.unresolved.remove(id));
        if !changed.is_empty() {
            stale.extend(&self.unresolved);
        }
        stale.extend(changed.into_iter().flat_map(|id| self.solver.users().with_itself(id)));
        stale.sort_unstable();
        stale.dedup();
        stale.retain(|&id| program.symbols[id].is_some());
        let linked = self.relink(program, &stale);

        let (first_states, level) = (self.solver.first_states(), self.solver.level());
        let database = self.database.get_mut().unwrap_or_else(PoisonError::into_inner);
        let states = database.map_all(&linked, |database, (id, basis)| {
            let old = first_states.get(*id);
            let state = match basis {
                Basis::Code(linked) => database::plan(database, *linked).clone(),
                Basis::Uses(links) => {
                    let body = &program[*id].parsed.lowered.body;
                    let same = old.filter(|old| (&old.body, &old.links) == (body, links));
                    let new = || Arc::new(FunctionState::new(body.clone(), links.clone(), level));
                    same.cloned().unwrap_or_else(new)
                }
            };
            (*id, Some(state))
        });
        drop(linked);
        let gone = removed.iter().map(|&id| (id, None));
        let outcomes = self.solver.update(states.into_iter().chain(gone).collect());
        outcomes.map_err(|error| program.rule_error(error))
    }

    fn relink(&mut self, program: &Program, stale: &[SymbolId]) -> Vec<(SymbolId, Basis)> {
        let level = program.settings.options.level;
        let database = self.database.get_mut().unwrap_or_else(PoisonError::into_inner);
        let all =
            map_all(stale, |&id| Arc::new(program.linker.links(id, &program[id].parsed.lowered)));
        self.linked.resize(program.symbols.len(), None);
        let link = |(&id, links): (&SymbolId, Arc<Links>)| {
            if links.targets.iter().any(Option::is_none) {
                self.unresolved.insert(id);
            } else {
                self.unresolved.remove(&id);
            }
            let has_code = program[id].parsed.lowered.body.has_code();
            let Some(source) = program[id].source.filter(|_| has_code) else {
                return (id, Basis::Uses(links));
            };
            let linked = match self.linked[id] {
                Some(linked) => linked.updated(database, source, links, level),
                None => *self.linked[id].insert(Linked::new(database, source, links, level)),
            };
            (id, Basis::Code(linked))
        };
        stale.iter().zip(all).map(link).collect()
    }
}
