//! The first reading of a program.
//!
//! Unlike an edit, it has no good state to protect. So all headers are listed first, and each symbol
//! is then read, linked and analysed in one go, while it is in the processor's cache.

use std::cmp::Reverse;
use std::iter::Flatten;
use std::ops::Range;
use std::sync::Arc;
use std::vec;

use bytes::Bytes;
use rayon::prelude::*;

use super::analysis::Analysis;
use super::chunks::Chunk;
use super::copies::CopyFinder;
use super::database::{self, Contents, Database, Linked, Source};
use super::file::{self, File, Opened};
use super::program::{Program, Symbol};
use super::settings::Settings;
use super::{Counts, Input, Options, lookup, staging};
use crate::analysis::{FunctionState, Level, map_all};
use crate::formats::{self, Item, ParseError, Parsed};
use crate::ir::{Kind, Lowered, SymbolId, verify};
use crate::{Error, ErrorKind};

/// How much text, and how many symbols at most, one thread takes at a time.
const BATCH_BYTES: usize = 64 << 10;
const BATCH_SYMBOLS: usize = 256;
/// How many files for each thread are cut up before their copies are let go.
const BATCH_FILES: usize = 8;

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
    state: Arc<FunctionState>,
    source: Option<Source>,
    linked: Option<Linked>,
    applied: Option<Box<Counts>>,
    is_unresolved: bool,
}

/// What a caller that waits for an answer adds to a loading.
pub(crate) struct Question<'a> {
    /// The names or globs that it is about.
    pub names: &'a [&'a str],
    /// Called once all symbols are read, before the whole program is analysed.
    pub on_read: &'a dyn Fn(),
}

impl Question<'_> {
    pub const NONE: Self = Self { names: &[], on_read: &|| () };
}

pub fn load(
    usage: Use,
    inputs: Vec<Input>,
    options: Options,
    question: &Question<'_>,
) -> Result<(Program, Analysis), Error> {
    let settings = Settings::new(options)?;
    let opened = open_all(usage, &inputs, &settings)?;
    drop(inputs);
    let texts = opened.into_iter().map(|it| (it.file, (it.text, it.chunks, it.parsed)));
    let (files, texts): (Vec<_>, Vec<_>) = texts.unzip();
    check_linkable(&files)?;
    let analysis = Analysis::new(&settings);
    let mut loader = Loader { program: Program::new(settings, files)?, analysis };
    for (file, (text, chunks, parsed)) in texts.into_iter().enumerate() {
        loader.list_symbols(file, &text, chunks, parsed)?;
    }
    question.names.iter().try_for_each(|name| lookup::precheck(&loader.program, name))?;
    loader.read_symbols(usage, question.on_read)?;
    Ok((loader.program, loader.analysis))
}

fn open_all(usage: Use, inputs: &[Input], settings: &Settings) -> Result<Vec<Opened>, Error> {
    let Options { whole_archive, linker_scripts, rules, .. } = &settings.options;
    // Rules and scripts can tell one copy from another.
    let is_plain = usage == Use::Output && rules.is_empty() && linker_scripts.is_empty();
    let mut finder = (is_plain && inputs.len() > 2).then(CopyFinder::default);
    let is_lazy = !whole_archive && inputs.iter().any(|input| !input.is_member);
    loop {
        let mut all = Vec::with_capacity(inputs.len());
        for batch in inputs.chunks(BATCH_FILES * rayon::current_num_threads()) {
            for opened in map_all(batch, |input| Opened::new(input, &settings.reading)) {
                let mut opened = opened?;
                if let Some(finder) = &mut finder {
                    let is_lazy = is_lazy && opened.file.is_member;
                    finder.thin(all.len(), &mut opened, is_lazy);
                }
                all.push(opened);
            }
        }
        finder = finder.and_then(CopyFinder::corrected);
        if finder.is_none() {
            return Ok(all);
        }
    }
}

fn check_linkable(files: &[File]) -> Result<(), Error> {
    let links = |file: &File| file.reader.is_linkable();
    let misfit = files.iter().skip(1).find(|file| !links(file) || !links(&files[0]));
    misfit.map_or(Ok(()), |file| {
        let message = "only LLVM IR and ELF objects can be linked: give this one alone";
        Err(Error::new(message).of_kind(ErrorKind::Link).in_file(&file.name))
    })
}

struct Loader {
    program: Program,
    analysis: Analysis,
}

impl Loader {
    /// Adds a file's symbols with their headers, and as yet no bodies but those in `parsed`.
    fn list_symbols(
        &mut self,
        file: usize,
        whole: &Bytes,
        chunks: Vec<formats::Chunk>,
        parsed: Vec<Arc<Parsed>>,
    ) -> Result<(), Error> {
        let program = &mut self.program;
        let statuses =
            map_all(&chunks, |it| Some(program.linker.status_of(file, it.header.as_ref()?)));
        program.symbols.reserve(chunks.len());
        program.linker.reserve(file, chunks.len());

        let unread = Arc::new(Parsed { lowered: Lowered::default(), syntax: Box::new(()) });
        let mut parsed = parsed.into_iter();
        let (mut listed, mut end) = (Vec::with_capacity(chunks.len()), 0);
        for (chunk, status) in chunks.into_iter().zip(statuses) {
            let start = end;
            end = (start + chunk.len).min(whole.len());
            let text = whole.slice(start..end);
            let Some((header, status)) = chunk.header.zip(status) else {
                listed.push(Chunk { text, symbol: None });
                continue;
            };
            if program.linker.find(file, &header.key).is_some() {
                let File { name, reader, .. } = &program.files[file];
                let error = staging::defined_twice(&**reader, &header, &text).moved_by(start);
                return Err(file::located(name, &**reader, [&whole[..]], &error));
            }
            let (id, chunk) = (program.symbols.push(None), listed.len());
            let parsed = parsed.next().unwrap_or_else(|| unread.clone());
            self.analysis.describe(&program.settings, id, &header, true);
            let symbol = Symbol {
                file,
                chunk,
                header,
                parsed,
                source: None,
                applied: None,
                inlined: Default::default(),
            };
            program.insert(id, symbol, status);
            listed.push(Chunk { text, symbol: Some(id) });
        }
        program.files[file].chunks.splice(0..0, listed);
        Ok(())
    }

    /// Maps all symbols in the order of their ids. The error is that of the first to have one.
    fn map_symbols<T: Send>(
        &mut self,
        keeps_memos: bool,
        map: impl Fn(&Program, &Database, SymbolId) -> Result<T, ParseError> + Sync,
    ) -> Result<Flatten<vec::IntoIter<Vec<T>>>, Error> {
        let (program, database) = (&self.program, self.analysis.database());
        let map_batch = |database: &mut Database, batch: &Batch| {
            // Salsa frees its memos only along with their database.
            let scratch = (!keeps_memos).then(|| database.scratch());
            let database = scratch.as_ref().unwrap_or(database);
            let map = |id| map(program, database, id).map_err(|error| program.error_in(id, error));
            let ids = batch.ids.clone().map(SymbolId::new);
            (batch.ids.start, ids.map(map).collect::<Result<Vec<_>, Error>>())
        };
        let mut mapped: Vec<_> = match &batches(program)[..] {
            [only] => vec![map_batch(database, only)],
            all => all.iter().par_bridge().map_with(database.clone(), map_batch).collect(),
        };
        mapped.sort_unstable_by_key(|(first, _)| *first);
        let mapped: Vec<_> =
            mapped.into_iter().map(|(_, batch)| batch).collect::<Result<_, _>>()?;
        Ok(mapped.into_iter().flatten())
    }

    fn read_symbols(&mut self, usage: Use, on_read: &dyn Fn()) -> Result<(), Error> {
        let is_parsed = self.program.linker.needs_bodies();
        if is_parsed {
            let bodies = self.map_symbols(true, parse)?;
            for (symbol, body) in self.program.symbols.iter_mut().flatten().zip(bodies) {
                (symbol.parsed, symbol.source) = body;
            }
        }
        self.program.update_linker();
        let settings = &self.program.settings;
        let emits_early = usage == Use::Output
            && settings.options.level < Level::All
            && settings.user_rules.is_none()
            && !is_parsed
            && self.program.files.iter().all(|file| file.models.is_none());
        let readings = self.map_symbols(!emits_early, |program, database, id| {
            let known = || (program[id].parsed.clone(), program[id].source);
            let (parsed, source) = if is_parsed { known() } else { parse(program, database, id)? };
            let reading = analyse(program, database, id, parsed, source)?;
            Ok(if emits_early { emitted_early(program, id, reading) } else { reading })
        })?;
        self.program.check_roots()?;
        on_read();

        let mut states = Vec::with_capacity(self.program.symbols.len());
        for (symbol, reading) in self.program.symbols.iter_mut().flatten().zip(readings) {
            let id = self.analysis.linked.push(reading.linked);
            (symbol.parsed, symbol.source) = (reading.parsed, reading.source);
            symbol.applied = reading.applied;
            self.analysis.unresolved.extend(reading.is_unresolved.then_some(id));
            self.analysis.functions_read += u64::from(symbol.header.kind == Kind::Function);
            states.push((id, Some(reading.state)));
        }
        self.analysis
            .solver
            .update(states)
            .map(drop)
            .map_err(|error| self.program.rule_error(error))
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

fn parse(
    program: &Program,
    database: &Database,
    id: SymbolId,
) -> Result<(Arc<Parsed>, Option<Source>), ParseError> {
    let (header, text, reader) =
        (&program[id].header, program.text(id), &program.file_of(id).reader);
    if program.file_of(id).models.is_some() {
        return Ok((program[id].parsed.clone(), None));
    } else if header.kind != Kind::Function {
        return Ok((Arc::new(reader.read(header, text)?), None));
    }
    let contents = Contents::Text(Arc::downgrade(reader), header.clone(), text.clone());
    let source = Source::new(database, contents);
    Ok((database::read(database, source).clone()?, Some(source)))
}

fn analyse(
    program: &Program,
    database: &Database,
    id: SymbolId,
    parsed: Arc<Parsed>,
    mut source: Option<Source>,
) -> Result<Reading, ParseError> {
    let links = Arc::new(program.linker.links(id, &parsed.lowered));
    let is_unresolved = links.targets.iter().any(Option::is_none);
    // Another file may define a name that this one should have declared.
    if (is_unresolved || program.files.len() > 1) && program.file_of(id).models.is_none() {
        let exists = |key: &[u8]| program.linker.find(program[id].file, key).is_some();
        staging::undefined_name(&*program.file_of(id).reader, &parsed, exists)
            .map_or(Ok(()), Err)?;
    }
    let level = program.settings.options.level;
    let (state, linked) = if parsed.lowered.body.has_code() {
        let source =
            source.get_or_insert_with(|| Source::new(database, Contents::Read(parsed.clone())));
        let linked = Linked::new(database, *source, links, level);
        (database::plan(database, linked).clone(), Some(linked))
    } else {
        (Arc::new(FunctionState::new(parsed.lowered.body.clone(), links, level)), None)
    };
    Ok(Reading { parsed, state, source, linked, applied: None, is_unresolved })
}

/// The reading with only what writing needs, if the format can apply its plan now.
fn emitted_early(program: &Program, id: SymbolId, reading: Reading) -> Reading {
    let reading = Reading { source: None, linked: None, is_unresolved: false, ..reading };
    let (symbol, lowered) = (&program[id], &reading.parsed.lowered);
    let item = Item { header: &symbol.header, text: program.text(id), parsed: &reading.parsed };
    let plan = reading.state.final_plan();
    // A plan that is not valid is reported when the file is written.
    if verify::plan(&reading.state.body, &plan).is_err() {
        drop(plan);
        return reading;
    }
    let plan = Some(&*plan).filter(|plan| !plan.is_empty());
    let key_of = |id: SymbolId| program[id].header.key.clone();
    let writer = program.files[symbol.file].reader.writer();
    let Some(syntax) = writer.and_then(|writer| writer.emit_early(item, plan, &key_of)) else {
        return reading;
    };
    Reading {
        parsed: Arc::new(Parsed { lowered: Lowered::default(), syntax }),
        state: Arc::new(reading.state.without_body()),
        applied: plan.map(|plan| Box::new(Counts::of(plan, lowered))),
        ..reading
    }
}
