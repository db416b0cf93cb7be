//! The first reading of a program.
//!
//! Unlike an edit, it has no good state to protect. So all headers are listed first, and each symbol
//! is then read, linked and analysed in one go, while it is in the processor's cache.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::{Arc, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::chunks::Chunk;
use super::database::{self, Contents, Database, Linked, Source};
use super::file::{self, File, Whole};
use super::program::{Program, Symbol};
use super::settings::Settings;
use super::{Counts, Error, Input, Workspace, staging};
use crate::ErrorKind;
use crate::analysis::{Draft, Level, map_all};
use crate::formats::{Format, Item, ParseError, Parsed, Split};
use crate::ir::{Kind, Lowered, SymbolId};

/// How much text, and how many symbols at most, one thread takes at a time.
const BATCH_BYTES: usize = 64 << 10;
const BATCH_SYMBOLS: usize = 256;

/// What a workspace is loaded for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Any,
    /// Only for its output, warnings and stats. Below the level `all` no symbol's plan depends on
    /// another's, so each is applied at once and its body is let go.
    Output,
}

/// What reading adds to a listed symbol.
struct Reading {
    parsed: Arc<Parsed>,
    draft: Arc<Draft>,
    source: Option<Source>,
    linked: Option<Linked>,
    applied: Option<Box<Counts>>,
    is_unresolved: bool,
}

impl Workspace {
    pub(crate) fn load_for(
        usage: Use,
        inputs: Vec<Input>,
        options: super::Options,
    ) -> Result<Self, Error> {
        let settings = Settings::new(options)?;
        let splits = map_all(&inputs, |Input { name, contents, format }| {
            let format = Format::detect(name, contents, *format)
                .map_err(|advice| Error::new(advice).of_kind(ErrorKind::Input).in_file(name))?;
            let split = format.split(contents.clone(), &settings.reading);
            Ok::<_, Error>((
                format,
                split.map_err(|error| file::located_in_input(name, contents, &error))?,
            ))
        });
        let (mut workspace, is_linked) = (Self::empty(settings), inputs.len() > 1);
        let mut names = FxHashSet::default();
        for (input, split) in inputs.into_iter().zip(splits) {
            let (format, split) = split?;
            if !names.insert(input.name.clone()) {
                return Err(Error::new("the file is given twice").in_file(&input.name));
            }
            let first = workspace.program.files.first();
            if first.is_some_and(|first| (format, first.format) != (Format::Llvm, Format::Llvm)) {
                return Err(Error::new("only files of LLVM IR can be linked: give this one alone")
                    .of_kind(ErrorKind::Link)
                    .in_file(&input.name));
            }
            workspace.list_file(input, format, split, is_linked)?;
        }
        workspace.read_all(usage)?;
        workspace.is_loaded = true;
        Ok(workspace)
    }

    /// Adds a file whose symbols have their headers, and as yet no bodies.
    fn list_file(
        &mut self,
        input: Input,
        format: Format,
        split: Split,
        is_linked: bool,
    ) -> Result<(), Error> {
        let Split { reader, translated, chunks, warnings } = split;
        let (file, roots) = (self.program.files.len(), &self.program.settings.roots);
        let untranslated = translated.is_some().then(|| input.contents.clone());
        let whole = translated.unwrap_or(input.contents);
        let standings = map_all(&chunks, |chunk| Some(roots.standing(chunk.header.as_ref()?)));
        self.program.files.push(File::new(input.name, format, reader.clone()));
        self.program.reserve(file, chunks.len());

        let unread = Arc::new(Parsed { lowered: Lowered::default(), syntax: Box::new(()) });
        let (mut listed, mut end) = (Vec::with_capacity(chunks.len()), 0);
        for (chunk, standing) in chunks.into_iter().zip(standings) {
            let start = end;
            end = (start + chunk.len).min(whole.len());
            let text = whole.slice(start..end);
            let Some((header, standing)) = chunk.header.zip(standing) else {
                listed.push(Chunk { text, symbol: None });
                continue;
            };
            if self.program.find(file, &header.key).is_some() {
                let error = staging::defined_twice(&*reader, &header, &text).moved_by(start);
                let name = &self.program.files[file].name;
                return Err(file::located(name, &*reader, [&whole[..]], &error));
            }
            let id = self.program.symbols.push(None);
            self.announce(id, &header, true, is_linked, &mut Vec::new());
            let (chunk, parsed) = (listed.len(), unread.clone());
            let symbol =
                Symbol { file, chunk, header, parsed, source: None, standing, applied: None };
            self.program.put(id, symbol);
            self.program.list(id);
            listed.push(Chunk { text, symbol: Some(id) });
        }
        self.program.files[file].chunks.splice(0..0, listed);
        self.program.files[file].adopt(Whole { reader, untranslated, warnings });
        Ok(())
    }

    fn read_all(&mut self, usage: Use) -> Result<(), Error> {
        let (program, settings) = (&self.program, &self.program.settings);
        let emits_early = usage == Use::Output
            && settings.options.level < Level::All
            && settings.user_rules.is_none();
        let read_batch = |database: &mut Database, batch: &Batch| {
            // Salsa frees its memos only along with their database.
            let scratch = emits_early.then(|| database.scratch());
            let read = |id| {
                let reading = read(program, scratch.as_ref().unwrap_or(database), id);
                let reading = reading.map_err(|error| program.error_in(id, error))?;
                Ok(if emits_early { emitted_early(program, id, reading) } else { reading })
            };
            let ids = batch.ids.clone().map(SymbolId::new);
            (batch.ids.start, ids.map(read).collect::<Result<Vec<_>, Error>>())
        };
        let database = self.database.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut readings: Vec<_> = match &batches(program)[..] {
            [only] => vec![read_batch(database, only)],
            all => all.iter().par_bridge().map_with(database.clone(), read_batch).collect(),
        };
        readings.sort_unstable_by_key(|(first, _)| *first);
        let readings: Vec<_> =
            readings.into_iter().map(|(_, batch)| batch).collect::<Result<_, _>>()?;
        settings.roots.check(&program.root_matches, program.headers())?;

        let mut drafts = Vec::with_capacity(program.symbols.len());
        let symbols = self.program.symbols.iter_mut().flatten();
        for (symbol, reading) in symbols.zip(readings.into_iter().flatten()) {
            let id = self.linked.push(reading.linked);
            (symbol.parsed, symbol.source) = (reading.parsed, reading.source);
            symbol.applied = reading.applied;
            self.unresolved.extend(reading.is_unresolved.then_some(id));
            self.functions_read += u64::from(symbol.header.kind == Kind::Function);
            drafts.push((id, Some(reading.draft)));
        }
        Ok(self.solver.update(drafts).map(drop)?)
    }
}

struct Batch {
    /// At first, ids are in the order of the text.
    ids: Range<usize>,
    bytes: usize,
}

/// Those with a huge symbol come first, or one thread would be left alone with it at the end.
fn batches(program: &Program) -> Vec<Batch> {
    let (mut batches, mut start, mut bytes) = (Vec::new(), 0, 0);
    for end in 1..=program.symbols.len() {
        bytes += program.text(SymbolId::new(end - 1)).len();
        if bytes >= BATCH_BYTES || end - start == BATCH_SYMBOLS || end == program.symbols.len() {
            batches.push(Batch { ids: start..end, bytes });
            (start, bytes) = (end, 0);
        }
    }
    batches.sort_by_key(|batch| Reverse(batch.bytes / (2 * BATCH_BYTES)));
    batches
}

fn read(program: &Program, database: &Database, id: SymbolId) -> Result<Reading, ParseError> {
    let (Symbol { file, header, .. }, text) = (&program[id], program.text(id));
    let reader = &program.files[*file].reader;
    let mut source = (header.kind == Kind::Function).then(|| {
        Source::new(database, Contents::Text(Arc::downgrade(reader), header.clone(), text.clone()))
    });
    let parsed = match source {
        Some(source) => database::read(database, source).clone()?,
        None => Arc::new(reader.read(header, text)?),
    };
    let links = Arc::new(program.links(id, &parsed));
    let is_unresolved = links.targets.iter().any(Option::is_none);
    // Another file may define a name that this one should have declared.
    if is_unresolved || program.files.len() > 1 {
        let exists = |key: &[u8]| program.find(*file, key).is_some();
        staging::undefined_name(&**reader, &parsed, exists).map_or(Ok(()), Err)?;
    }
    let (draft, linked) = if parsed.lowered.body.has_code() {
        let source =
            source.get_or_insert_with(|| Source::new(database, Contents::Read(parsed.clone())));
        let linked = Linked::new(database, *source, links, program.settings.options.level);
        (linked.draft(database), Some(linked))
    } else {
        (Draft::without_code(parsed.lowered.body.clone(), links), None)
    };
    Ok(Reading { parsed, draft: Arc::new(draft), source, linked, applied: None, is_unresolved })
}

/// The reading with only what writing needs, if the format can apply its plan now.
fn emitted_early(program: &Program, id: SymbolId, reading: Reading) -> Reading {
    let reading = Reading { source: None, linked: None, is_unresolved: false, ..reading };
    let (symbol, lowered) = (&program[id], &reading.parsed.lowered);
    let item = Item { header: &symbol.header, text: program.text(id), parsed: &reading.parsed };
    let plan = reading.draft.finished(program.settings.options.level);
    let plan = Some(&*plan).filter(|plan| !plan.is_empty());
    let key_of = |id: SymbolId| program[id].header.key.clone();
    let writer = program.files[symbol.file].reader.writer();
    let Some(syntax) = writer.and_then(|writer| writer.emit_early(item, plan, &key_of)) else {
        return reading;
    };
    Reading {
        parsed: Arc::new(Parsed { lowered: Lowered::default(), syntax }),
        draft: Arc::new(reading.draft.without_body()),
        applied: plan.map(|plan| Box::new(Counts::of(plan, lowered))),
        ..reading
    }
}
