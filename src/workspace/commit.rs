//! Makes staged text the program's, and brings the analysis up to date.

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError};

use super::chunks::Chunk;
use super::database::Linked;
use super::program::Symbol;
use super::staging::{Candidate, Piece, Staged};
use super::{Changes, Error, Workspace};
use crate::analysis::links::Links;
use crate::analysis::{Draft, map_all};
use crate::ir::{Header, Kind, Linkage, SymbolId};

/// What commits leave for the analysis to do.
#[derive(Default)]
pub struct Backlog {
    /// Their text, or something that they name, has changed.
    pub stale: Vec<SymbolId>,
    removed: Vec<(SymbolId, Arc<Header>)>,
    files: BTreeSet<usize>,
    functions_read: usize,
}

/// What a symbol's first draft is made from.
enum Basis {
    Code(Linked),
    /// Most symbols have no code, and then a memo would cost more than it could spare.
    Mentions(Arc<Links>),
}

impl Workspace {
    /// Returns the chunks that were replaced.
    pub(super) fn commit(&mut self, staged: Staged, backlog: &mut Backlog) -> Vec<Chunk> {
        let is_linked = self.program.files.len() > 1;
        let Staged { file, replaces, pieces, removed, functions_read } = staged;
        backlog.files.insert(file);
        backlog.functions_read += functions_read;
        for id in removed {
            let header = self.program[id].header.clone();
            self.announce(id, &header, false, is_linked, &mut backlog.stale);
            self.program.unlist(id);
            self.retire(id);
            backlog.removed.push((id, header));
        }

        self.program.reserve(file, pieces.len().saturating_sub(replaces.len()));
        let (mut chunks, mut has_new_key) = (Vec::with_capacity(pieces.len()), false);
        for piece in pieces {
            chunks.push(match piece {
                Piece::Filler(text) => Chunk { text, symbol: None },
                Piece::Same(id) => {
                    Chunk { text: self.program.item(id).text.clone(), symbol: Some(id) }
                }
                Piece::Read(candidate) => {
                    has_new_key |= candidate.old.is_none();
                    Chunk {
                        text: candidate.text.clone(),
                        symbol: Some(self.install(file, *candidate, is_linked, backlog)),
                    }
                }
            });
        }
        if has_new_key {
            backlog.stale.extend(&self.unresolved);
        }

        let moved =
            replaces.start..if chunks.len() == replaces.len() { replaces.end } else { usize::MAX };
        let old = self.program.files[file].chunks.splice(replaces, chunks);
        for (position, chunk) in self.program.files[file]
            .chunks
            .all()
            .iter()
            .enumerate()
            .take(moved.end)
            .skip(moved.start)
        {
            if let Some(symbol) = chunk.symbol.and_then(|id| self.program.symbols[id].as_mut()) {
                symbol.chunk = position;
            }
        }
        old
    }

    fn install(
        &mut self,
        file: usize,
        candidate: Candidate,
        is_linked: bool,
        backlog: &mut Backlog,
    ) -> SymbolId {
        let Candidate { old, header, source, parsed, standing, .. } = candidate;
        let id =
            old.or_else(|| self.free_ids.pop()).unwrap_or_else(|| self.program.symbols.push(None));
        match old.map(|old| self.program[old].header.clone()) {
            Some(before) if before == header => {}
            Some(before) => {
                self.announce(id, &before, false, is_linked, &mut backlog.stale);
                self.announce(id, &header, true, is_linked, &mut backlog.stale);
            }
            None => self.announce(id, &header, true, is_linked, &mut backlog.stale),
        }
        self.retire(id);
        let (chunk, source) = (0, Some(source));
        self.program
            .put(id, Symbol { file, chunk, header, parsed, source, standing, applied: None });
        if old.is_none() {
            self.program.list(id);
        }
        backlog.stale.push(id);
        id
    }

    fn retire(&mut self, id: SymbolId) {
        if let Some(Symbol { source, standing, .. }) = self.program.symbols[id].take() {
            self.spare_sources.0.extend(source);
            standing.matched.iter().for_each(|&glob| self.program.root_matches[glob as usize] -= 1);
        }
    }

    /// Tells all that depends on a header that it has come or gone.
    pub(super) fn announce(
        &mut self,
        id: SymbolId,
        header: &Header,
        has_come: bool,
        is_linked: bool,
        stale: &mut Vec<SymbolId>,
    ) {
        stale.extend(self.solver.mentioners().of(id));
        self.describe(id, header, has_come);
        self.by_name.update(id, header, has_come);
        if is_linked && header.linkage != Linkage::Private {
            let namesakes = self.program.shared.entry(header.key.clone()).or_default();
            namesakes.retain(|other| *other != id);
            if self.is_loaded {
                stale.extend(
                    namesakes.iter().flat_map(|&other| self.solver.mentioners().with_itself(other)),
                );
            }
            if has_come {
                namesakes.push(id);
            } else if namesakes.is_empty() {
                self.program.shared.remove(&header.key);
            }
        }
    }

    pub(super) fn describe(&mut self, id: SymbolId, header: &Header, holds: bool) {
        if let Some(rules) = &self.program.settings.user_rules {
            self.solver.first_facts_mut().describe(
                id,
                header,
                &rules.patterns.matching(&header.name),
                holds,
            );
        }
    }

    /// Fails only on a user's rules, and the solver must then be replaced.
    pub(super) fn analyse(&mut self, backlog: Backlog) -> Result<Changes, Error> {
        let Backlog { mut stale, removed, mut files, functions_read } = backlog;
        stale.sort_unstable();
        stale.dedup();
        stale.retain(|&id| self.program.symbols[id].is_some());
        let linked = self.relink(&stale);

        let (program, first_drafts) = (&self.program, self.solver.first_drafts());
        let database = self.database.get_mut().unwrap_or_else(PoisonError::into_inner);
        let drafts = database.map_all(&linked, |database, (id, basis)| {
            let old = first_drafts.get(*id).map(|old| &**old);
            let draft = match basis {
                Basis::Code(linked) => Some(linked.draft(database))
                    .filter(|new| old.is_none_or(|old| !Arc::ptr_eq(&old.plan, &new.plan))),
                Basis::Mentions(links) => {
                    let body = &program[*id].parsed.lowered.body;
                    let is_same = old.is_some_and(|old| (&old.body, &old.links) == (body, links));
                    (!is_same).then(|| Draft::without_code(body.clone(), links.clone()))
                }
            };
            Some((*id, Some(Arc::new(draft?))))
        });
        drop(linked);
        let gone = removed.iter().map(|&(id, _)| (id, None));

        let outcomes = self.solver.update(drafts.into_iter().flatten().chain(gone).collect())?;

        self.functions_read += functions_read as u64;
        let mut changes = Changes { functions_read, ..Changes::default() };
        for outcome in &outcomes {
            let symbol = self.program.symbols[outcome.symbol].as_ref();
            files.extend(symbol.map(|symbol| symbol.file));
            if let Some(symbol) = symbol
                .filter(|_| outcome.was_live != self.solver.live().get(outcome.symbol).is_some())
            {
                changes.note(&symbol.header, !outcome.was_live);
            }
        }
        for (id, header) in removed {
            if outcomes.binary_search_by_key(&id, |outcome| outcome.symbol).is_ok() {
                changes.note(&header, false);
            }
            self.unresolved.remove(&id);
            self.free_ids.push(id);
        }
        changes.files =
            files.into_iter().map(|file| self.program.files[file].name.clone()).collect();
        Ok(changes.sorted())
    }

    fn relink(&mut self, stale: &[SymbolId]) -> Vec<(SymbolId, Basis)> {
        let (program, level) = (&self.program, self.program.settings.options.level);
        let database = self.database.get_mut().unwrap_or_else(PoisonError::into_inner);
        let resolved = map_all(stale, |&id| {
            let parsed = &program[id].parsed;
            let (links, has_code) = (program.links(id, parsed), parsed.lowered.body.has_code());
            (id, links.targets.iter().any(Option::is_none), has_code, Arc::new(links))
        });
        self.linked.resize(program.symbols.len(), None);
        let link = |(id, is_unresolved, has_code, links): (SymbolId, bool, bool, Arc<Links>)| {
            if is_unresolved {
                self.unresolved.insert(id);
            } else {
                self.unresolved.remove(&id);
            }
            let Some(source) = program[id].source.filter(|_| has_code) else {
                return (id, Basis::Mentions(links));
            };
            let linked = match self.linked[id] {
                Some(linked) => linked.updated(database, source, links, level),
                None => *self.linked[id].insert(Linked::new(database, source, links, level)),
            };
            (id, Basis::Code(linked))
        };
        resolved.into_iter().map(link).collect()
    }
}

impl Changes {
    pub(super) fn note(&mut self, header: &Header, is_live: bool) {
        if !matches!(header.kind, Kind::Dispatch | Kind::Group | Kind::Loose) {
            if is_live { &mut self.now_live } else { &mut self.now_dead }
                .push(header.name.to_string());
        }
    }

    pub(super) fn sorted(mut self) -> Self {
        self.now_live.sort_unstable();
        self.now_dead.sort_unstable();
        self.files.sort_unstable();
        self.files.dedup();
        self
    }
}
