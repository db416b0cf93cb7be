//! Makes staged text the program's, and brings the analysis up to date.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::analysis::Analysis;
use super::chunks::Chunk;
use super::program::{Program, Symbol};
use super::staging::{Candidate, Piece, Staged};
use super::{Changes, Error};
use crate::ir::{Header, Names, SymbolId};

/// New text that is in the program, and that the analysis has yet to see.
pub struct Commit<'a> {
    pub program: &'a mut Program,
    analysis: &'a mut Analysis,
    file: usize,
    functions_read: usize,
    read: Vec<SymbolId>,
    removed: Vec<(SymbolId, Arc<Header>)>,
}

/// The names that need no declaration, and so may load archive members without one.
fn optional(names: &Names) -> impl Iterator<Item = &[u8]> {
    names.slots().filter(|&slot| !names.is_required(slot)).map(|slot| names.key(slot))
}

impl<'a> Commit<'a> {
    /// Also returns the chunks that were replaced.
    pub fn new(
        program: &'a mut Program,
        analysis: &'a mut Analysis,
        staged: Staged,
    ) -> (Self, Vec<Chunk>) {
        let Staged { file, replaces, pieces, removed, functions_read } = staged;
        let symbols = pieces.iter().filter(|piece| !matches!(piece, Piece::Filler(_)));
        if symbols.count() > 1 {
            program.linker.note_new_contents();
        }
        program.linker.reserve(file, pieces.len().saturating_sub(replaces.len()));
        let mut commit =
            Self { program, analysis, file, functions_read, read: Vec::new(), removed: Vec::new() };
        for id in removed {
            commit.removed.push((id, commit.program[id].header.clone()));
            commit.remove(id);
        }
        let chunks: Vec<_> = pieces.into_iter().map(|piece| commit.install(piece)).collect();

        let moved = if chunks.len() == replaces.len() { replaces.len() } else { usize::MAX };
        let Program { files, symbols, .. } = &mut *commit.program;
        let old = files[file].chunks.splice(replaces.clone(), chunks);
        let chunks = files[file].chunks.all().iter().enumerate();
        for (position, chunk) in chunks.skip(replaces.start).take(moved) {
            if let Some(symbol) = chunk.symbol.and_then(|id| symbols[id].as_mut()) {
                symbol.chunk = position;
                // Even a symbol whose text is the same may have other debug info.
                symbol.inlined.take();
            }
        }
        (commit, old)
    }

    fn install(&mut self, piece: Piece) -> Chunk {
        match piece {
            Piece::Filler(text) => Chunk { text, symbol: None },
            Piece::Same(id) => Chunk { text: self.program.text(id).clone(), symbol: Some(id) },
            Piece::Read(new) => Chunk { text: new.text.clone(), symbol: Some(self.put(*new)) },
        }
    }

    fn put(&mut self, candidate: Candidate) -> SymbolId {
        let Candidate { old, header, source, parsed, status, .. } = candidate;
        let Program { symbols, free_ids, linker, .. } = &mut *self.program;
        let id = old.or_else(|| free_ids.pop()).unwrap_or_else(|| symbols.push(None));
        self.read.push(id);
        if let Some(symbol) = symbols[id].as_mut().filter(|symbol| symbol.header == header) {
            if !optional(&symbol.parsed.lowered.names).eq(optional(&parsed.lowered.names)) {
                linker.note_new_contents();
            } else if symbol.parsed.lowered.names != parsed.lowered.names {
                linker.note_new_uses();
            }
            self.analysis.spare_sources.0.extend(symbol.source.replace(source));
            symbol.parsed = parsed;
            return id;
        }
        self.remove(id);
        self.analysis.describe(&self.program.settings, id, &header, true);
        let (file, chunk, source) = (self.file, 0, Some(source));
        self.program.insert(
            id,
            Symbol {
                file,
                chunk,
                header,
                parsed,
                source,
                applied: None,
                inlined: Default::default(),
            },
            status,
        );
        id
    }

    fn remove(&mut self, id: SymbolId) {
        if let Some(Symbol { header, source, .. }) = self.program.remove(id) {
            self.analysis.describe(&self.program.settings, id, &header, false);
            self.analysis.spare_sources.0.extend(source);
        }
    }

    /// See [`Analysis::update`].
    pub fn analyse(self) -> Result<Changes, Error> {
        let Self { program, analysis, file, functions_read, read, removed } = self;
        let removed_ids: Vec<_> = removed.iter().map(|&(id, _)| id).collect();
        let outcomes = analysis.update(program, read, &removed_ids)?;
        analysis.last_changed = outcomes.iter().map(|outcome| outcome.symbol).collect();
        program.free_ids.extend(removed_ids);
        analysis.functions_read += functions_read as u64;

        let mut changes = Changes { functions_read, ..Changes::default() };
        let mut files = BTreeSet::from([file]);
        for outcome in &outcomes {
            let Some(symbol) = &program.symbols[outcome.symbol] else { continue };
            files.insert(symbol.file);
            if outcome.was_live != analysis.is_live(outcome.symbol) {
                changes.note(&symbol.header, !outcome.was_live);
            }
        }
        for (id, header) in removed {
            if outcomes.binary_search_by_key(&id, |outcome| outcome.symbol).is_ok() {
                changes.note(&header, false);
            }
        }
        changes.files = files.into_iter().map(|file| program.files[file].name.clone()).collect();
        Ok(changes.sorted())
    }
}
