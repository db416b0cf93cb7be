//! Makes staged text the program's, and brings the analysis up to date.

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError};

use super::chunks::Chunk;
use super::database::Linked;
use super::program::Symbol;
use super::staging::{Candidate, Piece, Staged};
use super::{Changes, Error, Workspace};
use crate::analysis::map_all;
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

impl Workspace {
    /// Returns the chunks that were replaced.
    pub(super) fn commit(
        &mut self,
        staged: Staged,
        is_linked: bool,
        backlog: &mut Backlog,
    ) -> Vec<Chunk> {
        let Staged { file, replaces, pieces, removed, functions_read } = staged;
        backlog.files.insert(file);
        backlog.functions_read += functions_read;
        for id in removed {
            let header = self.program[id].header.clone();
            self.announce(id, &header, false, is_linked, backlog);
            self.program.files[file].by_key.remove(&header.key);
            self.retire(id);
            backlog.removed.push((id, header));
        }

        self.program.files[file].by_key.reserve(pieces.len().saturating_sub(replaces.len()));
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
                self.announce(id, &before, false, is_linked, backlog);
                self.announce(id, &header, true, is_linked, backlog);
            }
            None => {
                self.program.files[file].by_key.insert(header.key.clone(), id);
                self.announce(id, &header, true, is_linked, backlog);
            }
        }
        self.retire(id);
        standing.matched.iter().for_each(|&glob| self.program.root_matches[glob as usize] += 1);
        self.program.symbols[id] =
            Some(Symbol { file, chunk: 0, header, parsed, source, standing });
        backlog.stale.push(id);
        id
    }

    fn retire(&mut self, id: SymbolId) {
        if let Some(Symbol { source, standing, .. }) = self.program.symbols[id].take() {
            self.spare_sources.0.push(source);
            standing.matched.iter().for_each(|&glob| self.program.root_matches[glob as usize] -= 1);
        }
    }

    /// Tells all that depends on a header that it has come or gone.
    fn announce(
        &mut self,
        id: SymbolId,
        header: &Header,
        has_come: bool,
        is_linked: bool,
        backlog: &mut Backlog,
    ) {
        backlog.stale.extend(self.solver.mentioners().of(id));
        self.describe(id, header, has_come);
        self.by_name.update(id, header, has_come);
        if is_linked && header.linkage != Linkage::Private {
            let namesakes = self.program.shared.entry(header.key.clone()).or_default();
            namesakes.retain(|other| *other != id);
            if self.is_loaded {
                backlog.stale.extend(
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
        self.relink(&stale);

        let (linked, first_drafts) = (&self.linked, self.solver.first_drafts());
        let database = self.database.get_mut().unwrap_or_else(PoisonError::into_inner);
        let drafts = database.map_all(&stale, |database, &id| {
            let draft = linked[id].draft(database, first_drafts.get(id).map(|old| &**old))?;
            Some((id, Some(Arc::new(draft))))
        });
        let gone = removed.iter().map(|&(id, _)| (id, None));

        let outcomes = self.solver.update(drafts.into_iter().flatten().chain(gone).collect())?;

        self.functions_read += functions_read as u64;
        let mut changes = Changes { functions_read, ..Changes::default() };
        for outcome in outcomes.iter().filter(|_| self.is_loaded) {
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

    /// `stale` is sorted, so new ids come in the order of their inputs.
    fn relink(&mut self, stale: &[SymbolId]) {
        let (program, level) = (&self.program, self.program.settings.options.level);
        let database = self.database.get_mut().unwrap_or_else(PoisonError::into_inner);
        for (&id, links) in stale.iter().zip(map_all(stale, |&id| program.links(id))) {
            if links.targets.iter().any(Option::is_none) {
                self.unresolved.insert(id);
            } else {
                self.unresolved.remove(&id);
            }
            match self.linked.get(id) {
                Some(linked) => linked.update(database, program[id].source, links, level),
                None => {
                    _ = self.linked.push(Linked::new(
                        database,
                        program[id].source,
                        Arc::new(links),
                        level,
                    ))
                }
            }
        }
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
