//! Reads and checks new text for some chunks of a file, without changing the program.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use rustc_hash::FxHashSet;

use super::database::{self, Contents, Database, Source, SpareSources};
use super::program::Program;
use crate::analysis::map_all;
use crate::formats::{Chunk, Item, ParseError, Parsed, Reader, Reuse};
use crate::ir::{Header, Kind, SymbolId};
use crate::link::RootStatus;

/// New text for consecutive chunks, cut up.
pub struct Splice {
    pub file: usize,
    pub replaces: Range<usize>,
    pub reader: Arc<dyn Reader>,
    pub text: Bytes,
    pub chunks: Vec<Chunk>,
}

/// A splice in which every symbol has been read and found good.
pub struct Staged {
    pub file: usize,
    pub replaces: Range<usize>,
    pub pieces: Vec<Piece>,
    /// Sorted.
    pub removed: Vec<SymbolId>,
    pub functions_read: usize,
}

pub enum Piece {
    Filler(Bytes),
    Same(SymbolId),
    Read(Box<Candidate>),
}

pub struct Candidate {
    /// The symbol that has its key now.
    pub old: Option<SymbolId>,
    pub header: Arc<Header>,
    pub text: Bytes,
    pub source: Source,
    pub parsed: Arc<Parsed>,
    pub status: RootStatus,
}

/// A chunk of the new text.
struct Cut {
    start: usize,
    text: Bytes,
    header: Option<Arc<Header>>,
    old: Option<SymbolId>,
    source: Option<Source>,
}

/// An error's offset is into the splice's text. It is the first one there.
pub fn stage(
    program: &Program,
    database: &mut Database,
    spares: &mut SpareSources,
    splice: Splice,
) -> Result<Staged, ParseError> {
    let Splice { file, replaces, reader, text, chunks } = splice;
    let mut end = 0;
    let cuts = chunks.into_iter().map(|Chunk { len, header }| {
        let start = end;
        end = (start + len).min(text.len());
        let old = header.as_ref().and_then(|header| program.linker.find(file, &header.key));
        Cut { start, text: text.slice(start..end), header, old, source: None }
    });
    let mut cuts: Vec<_> = cuts.collect();
    let is_replaced = |id: SymbolId| replaces.contains(&program[id].chunk);

    let headers: Vec<_> = cuts.iter().map(|cut| cut.header.clone()).collect();
    let mut keys = FxHashSet::with_capacity_and_hasher(cuts.len(), Default::default());
    for (cut, header) in cuts.iter().zip(&headers) {
        if let Some(header) = header
            && (!keys.insert(&header.key[..]) || cut.old.is_some_and(|old| !is_replaced(old)))
        {
            return Err(defined_twice(&*reader, header, &cut.text).moved_by(cut.start));
        }
    }
    let old_ids =
        program.files[file].chunks.all()[replaces.clone()].iter().filter_map(|chunk| chunk.symbol);
    let mut removed: Vec<_> =
        old_ids.filter(|&id| !keys.contains(&program[id].header.key[..])).collect();
    removed.sort_unstable();

    let functions_read = make_sources(program, database, spares, file, &reader, &mut cuts);
    let exists = |key: &[u8]| {
        keys.contains(key) || program.linker.find(file, key).is_some_and(|id| !is_replaced(id))
    };
    let pieces = database.map_all(&cuts, |database, cut| {
        let piece = read(program, database, file, cut)?;
        let parsed = match &piece {
            Piece::Read(candidate) => &candidate.parsed,
            Piece::Same(id) if !removed.is_empty() => &program[*id].parsed,
            _ => return Ok(piece),
        };
        undefined_name(&*reader, parsed, exists).map_or(Ok(piece), Err)
    });
    let placed = pieces
        .into_iter()
        .zip(&cuts)
        .map(|(piece, cut)| piece.map_err(|error: ParseError| error.moved_by(cut.start)));
    match placed.collect() {
        Ok(pieces) => Ok(Staged { file, replaces, pieces, removed, functions_read }),
        Err(error) => {
            spares.0.extend(cuts.iter().filter_map(|cut| cut.source));
            Err(error)
        }
    }
}

/// Gives a source to each symbol whose last reading does not hold, and counts the functions to read.
fn make_sources(
    program: &Program,
    database: &mut Database,
    spares: &mut SpareSources,
    file: usize,
    reader: &Arc<dyn Reader>,
    cuts: &mut [Cut],
) -> usize {
    let file = &program.files[file];
    let reuses = map_all(cuts, |cut| match (cut.old, &cut.header, reader.editor()) {
        (Some(old), Some(header), Some(editor)) => {
            match editor.reuse(&*file.reader, program.item(old), header, &cut.text) {
                Reuse::Same if program[old].header != *header => Reuse::ReadAgain,
                reuse => reuse,
            }
        }
        _ => Reuse::ReadAgain,
    });
    let mut functions_read = 0;
    for (cut, reuse) in cuts.iter_mut().zip(reuses) {
        let Some(header) = cut.header.as_ref().filter(|_| !matches!(reuse, Reuse::Same)) else {
            continue;
        };
        // A slice would keep this version of the whole file for as long as the symbol stays the same.
        cut.text = Bytes::copy_from_slice(&cut.text);
        let contents = if let Reuse::Adjusted(parsed) = reuse {
            Contents::Read(Arc::new(parsed))
        } else {
            functions_read += usize::from(header.kind == Kind::Function);
            Contents::Text(Arc::downgrade(reader), header.clone(), cut.text.clone())
        };
        cut.source = Some(spares.take(database, contents));
    }
    functions_read
}

fn read(
    program: &Program,
    database: &Database,
    file: usize,
    cut: &Cut,
) -> Result<Piece, ParseError> {
    let (old, text) = (cut.old, cut.text.clone());
    Ok(match (cut.source, cut.header.clone(), old) {
        (Some(source), Some(header), _) => {
            let parsed = database::read(database, source).clone()?;
            let status = program.linker.status_of(file, &header);
            Piece::Read(Box::new(Candidate { old, header, text, source, parsed, status }))
        }
        (_, _, Some(id)) => Piece::Same(id),
        _ => Piece::Filler(text),
    })
}

pub fn defined_twice(reader: &dyn Reader, header: &Header, text: &Bytes) -> ParseError {
    let parsed = reader.read(header, text);
    let start = parsed
        .map_or(0, |parsed| reader.source_map().start(Item { header, text, parsed: &parsed }));
    ParseError::new(start, format!("{} is defined twice", reader.spell(&header.key)))
}

/// The first mention of a symbol that must exist and does not.
pub fn undefined_name(
    reader: &dyn Reader,
    parsed: &Parsed,
    exists: impl Fn(&[u8]) -> bool,
) -> Option<ParseError> {
    let (lowered, names) = (&parsed.lowered, &parsed.lowered.names);
    let missing: FxHashSet<_> =
        names.slots().filter(|&slot| names.is_required(slot) && !exists(names.key(slot))).collect();
    let first = *missing.iter().min()?;
    let mentions = lowered
        .body
        .symbol_uses
        .iter()
        .zip(lowered.spans.symbol_uses.iter())
        .map(|(mention, &at)| (at, mention.slot));
    let (at, slot) =
        mentions.filter(|(_, slot)| missing.contains(slot)).min().unwrap_or((0, first));
    Some(ParseError::new(at as usize, format!("{} is not defined", reader.spell(names.key(slot)))))
}

impl Staged {
    pub fn candidates(&self) -> impl Iterator<Item = &Candidate> + Clone {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Read(candidate) => Some(&**candidate),
            _ => None,
        })
    }

    /// The symbols whose headers would go or be replaced.
    pub fn superseded(&self) -> impl Iterator<Item = SymbolId> {
        self.removed.iter().copied().chain(self.candidates().filter_map(|candidate| candidate.old))
    }
}
