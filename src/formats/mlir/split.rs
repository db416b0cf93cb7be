//! Cuts a file into symbols, reading no more than their outlines.
//!
//! Chunks are flat. A nested module's opening is a symbol that its members require, and its closing
//! is filler. Operations that define no symbol are gathered into runs, each a root.

use bytes::Bytes;
use memchr::memmem;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::aliases::Aliases;
use super::definition::Definition;
use super::extent::{
    is_alias_definition, is_closing, is_unfinished, operation_at, operation_name, skip_operation,
    skip_results,
};
use super::header::Defined;
use super::lexer::{Cursor, END, Result, line_end};
use super::references::{assembly_of_module, references};
use super::table::{Role, Symbol};
use super::text::{Text, is_empty, shown, tokens, unescaped};
use super::{Mlir, key};
use crate::formats::{Chunk, Fault, MAX_NESTING, Reading};
use crate::ir::{Header, Key, Kind, Linkage, Rooting, Span};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The name of a run of operations that define no symbol.
const LOOSE: &str = "<module>";

enum Content {
    Filler,
    /// `// -----`.
    Separator,
    Alias {
        name: Span,
        value: Span,
    },
    /// A whole definition, or the opening of a scope.
    Symbol(Box<Definition>),
    Closing,
    Loose,
}

struct Piece {
    span: Span,
    content: Content,
}

struct Splitter<'a> {
    cursor: Cursor<'a>,
    pieces: Vec<Piece>,
    /// The pieces that open the scopes round the cursor.
    open: Vec<usize>,
}

impl<'a> Splitter<'a> {
    fn run(text: &'a [u8]) -> Result<Vec<Piece>> {
        let mut splitter =
            Self { cursor: Cursor::new(text, 0), pieces: Vec::new(), open: Vec::new() };
        if text.starts_with(BYTE_ORDER_MARK) {
            splitter.cursor = Cursor::new(text, BYTE_ORDER_MARK.len());
            splitter.push(BYTE_ORDER_MARK.len(), Content::Filler);
        }
        while splitter.step()? {}
        if splitter.done() < text.len() {
            splitter.push(text.len(), Content::Filler);
        }
        Ok(splitter.pieces)
    }

    fn done(&self) -> usize {
        self.pieces.last().map_or(0, |piece| piece.span.end as usize)
    }

    fn push(&mut self, end: usize, content: Content) {
        match (self.pieces.last_mut(), &content) {
            (Some(Piece { span, content: Content::Loose }), Content::Loose) => {
                span.end = end as u32
            }
            _ => self.pieces.push(Piece { span: Span::new(self.done(), end), content }),
        }
    }

    fn push_line(&mut self, content: Content) {
        self.push(line_end(self.cursor.text(), self.cursor.end()), content);
    }

    /// Reads one more piece, and says whether there was one.
    fn step(&mut self) -> Result<bool> {
        let is_top = self.open.is_empty();
        if is_top {
            self.separators();
        }
        match self.cursor.peek() {
            END if is_top => return Ok(false),
            END => return Err(self.cursor.expected("`}`")),
            b'}' if !is_top => self.close()?,
            b'#' | b'!' if is_top => self.alias()?,
            b'{' if is_top && self.cursor.sees(b"{-#") => {
                self.cursor.region()?;
                self.push_line(Content::Filler);
            }
            _ => self.operation()?,
        }
        Ok(true)
    }

    fn separators(&mut self) {
        let mut end = self.done();
        let gap = &self.cursor.text()[end..self.cursor.start().max(end)];
        for line in gap.split_inclusive(|&byte| byte == b'\n') {
            end += line.len();
            if line.trim_ascii() == b"// -----" {
                self.push(end, Content::Separator);
            }
        }
    }

    fn alias(&mut self) -> Result<()> {
        let cursor = &mut self.cursor;
        let name = cursor.sigil_name();
        cursor.expect(b'=')?;
        let start = cursor.start();
        cursor.group()?;
        while !is_closing(cursor) && (is_unfinished(cursor) || continues_alias(cursor)) {
            cursor.group()?;
        }
        let value = cursor.since(start);
        self.push_line(Content::Alias { name, value });
        Ok(())
    }

    fn operation(&mut self) -> Result<()> {
        let cursor = &mut self.cursor;
        let start = cursor.start();
        let has_results = cursor.peek() == b'%';
        if has_results && !skip_results(cursor) {
            return Err(cursor.expected("`=`"));
        }
        match operation_name(cursor)? {
            (_, Role::Symbol(symbol), generic) if !has_results && symbol.is_scope() => {
                let definition = Definition::head(cursor, symbol, generic)?;
                self.open(definition, start)?;
            }
            (_, Role::Symbol(symbol), generic) if !has_results => {
                let definition = Definition::skim(cursor, symbol, generic)?;
                self.push_line(Content::Symbol(Box::new(definition)));
            }
            (.., generic) => {
                skip_operation(cursor, start, generic)?;
                self.push_line(Content::Loose);
            }
        }
        Ok(())
    }

    fn open(&mut self, definition: Definition, start: usize) -> Result<()> {
        if self.open.len() == MAX_NESTING {
            return Err(Fault::too_deep(start));
        }
        self.cursor.expect(b'{')?;
        if self.cursor.peek() == b'^' {
            self.cursor.sigil_name();
            self.cursor.optional(b'(')?;
            self.cursor.expect(b':')?;
        }
        self.open.push(self.pieces.len());
        self.push_line(Content::Symbol(Box::new(definition)));
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        self.cursor.expect(b'}')?;
        let opening = self.open.pop().map(|opening| &mut self.pieces[opening].content);
        if let Some(Content::Symbol(definition)) = opening {
            definition.tail(&mut self.cursor)?;
        }
        self.push_line(Content::Closing);
        Ok(())
    }
}

fn continues_alias(cursor: &mut Cursor<'_>) -> bool {
    matches!(cursor.peek(), b'<' | b'(' | b'[' | b':' | b'-')
        || !cursor.is_at_new_line()
            && operation_at(*cursor).is_none()
            && !is_alias_definition(*cursor)
}

/// A symbol table, while its members get their keys.
#[derive(Clone, Default)]
struct Scope {
    prefix: Key,
    /// What its members' names start with.
    name: String,
    nameless: usize,
}

impl Scope {
    fn header(&mut self, name: &[u8]) -> Header {
        let mut key = self.prefix.clone();
        if name.is_empty() {
            key::push_ordinal(&mut key, self.nameless);
            self.nameless += 1;
            return Header::new(key, format!("{}{LOOSE}", self.name), Kind::Loose);
        }
        key::push_name(&mut key, name);
        let name = format!("{}{}", self.name, String::from_utf8_lossy(&unescaped(name)));
        Header::new(key, name, Kind::Loose)
    }

    fn loose(&mut self) -> Header {
        let rooting = Rooting::Needed("it is an operation of the module itself");
        Header { rooting, ..self.header(b"") }
    }
}

/// Gives each symbol its key and name.
struct Naming<'a> {
    text: &'a Bytes,
    /// Whether `// -----` starts a file of its own.
    honours_separators: bool,
    aliases: Vec<Aliases>,
    top: Scope,
    open: Vec<Scope>,
    /// The first name to be defined twice as an alias.
    repeated_alias: Option<Span>,
}

impl<'a> Naming<'a> {
    fn run(
        text: &'a Bytes,
        pieces: &[Piece],
        honours_separators: bool,
    ) -> (Self, Vec<Option<Header>>) {
        let (top, open, aliases) = (Scope::default(), Vec::new(), vec![Aliases::default()]);
        let mut naming =
            Self { text, honours_separators, aliases, top, open, repeated_alias: None };
        let mut headers = Vec::with_capacity(pieces.len());
        for part in pieces.split_inclusive(|piece| matches!(piece.content, Content::Separator)) {
            let is_wrapped = is_one_module(part);
            let is_whole = honours_separators || part.len() == pieces.len();
            headers.extend(part.iter().map(|piece| naming.header(piece, is_wrapped, is_whole)));
        }
        (naming, headers)
    }

    fn scope(&mut self) -> &mut Scope {
        self.open.last_mut().unwrap_or(&mut self.top)
    }

    fn header(&mut self, piece: &Piece, is_wrapped: bool, is_whole: bool) -> Option<Header> {
        let text = Text(self.text);
        match &piece.content {
            Content::Separator if self.honours_separators => {
                self.top = Scope { prefix: key::of_part(self.aliases.len()), ..Scope::default() };
                self.aliases.push(Aliases::default());
                None
            }
            Content::Filler | Content::Separator => None,
            &Content::Alias { name, value } => {
                let slice = |span: Span| self.text.slice(span.range());
                if !self.aliases.last_mut()?.define(slice(name), slice(value)) {
                    self.repeated_alias.get_or_insert(name);
                }
                None
            }
            Content::Loose => Some(self.scope().loose()),
            Content::Closing => {
                // The generic form has a module's attributes here.
                let text = text.get(piece.span);
                let mentions = assembly_of_module(text).next().is_some()
                    || !references(text, self.aliases.last()?).is_empty();
                let mut scope = self.open.pop()?;
                mentions.then(|| scope.loose())
            }
            Content::Symbol(definition) if definition.symbol.is_scope() => {
                Some(self.enter(definition, is_wrapped && self.open.is_empty(), is_whole))
            }
            Content::Symbol(definition) => Some(self.scope().header(text.get(definition.name))),
        }
    }

    /// A module that wraps the whole file is the top of the file, and lends no name to its members.
    fn enter(&mut self, definition: &Definition, is_wrapper: bool, is_whole: bool) -> Header {
        let name = Text(self.text).get(definition.name);
        let mut inner = Scope { name: self.scope().name.clone(), ..Scope::default() };
        let mut header = self.scope().header(if is_wrapper && is_whole { b"" } else { name });
        if is_wrapper && is_whole {
            inner = self.top.clone();
        } else {
            inner.prefix = header.key.clone();
            key::enter(&mut inner.prefix);
        }
        if is_wrapper {
            header.rooting = Rooting::Needed("it is the module of the file");
        } else if !name.is_empty() {
            inner.name = format!("{}::", header.name);
        }
        self.open.push(inner);
        header
    }
}

fn is_one_module(part: &[Piece]) -> bool {
    let (mut depth, mut count) = (0, 0);
    for piece in part {
        match &piece.content {
            Content::Symbol(definition) if definition.symbol.is_scope() => {
                if depth == 0 {
                    count += if definition.symbol == Symbol::Module { 1 } else { 2 };
                }
                depth += 1;
            }
            Content::Closing => depth -= 1,
            Content::Symbol(_) | Content::Loose if depth == 0 => return false,
            _ => {}
        }
    }
    count == 1
}

fn has_repeats(headers: &[Option<Header>]) -> bool {
    let mut seen = FxHashSet::default();
    !headers.iter().flatten().all(|header| seen.insert(&header.key))
}

/// The names of values that several runs of one scope hold, each after the scope's prefix.
fn shared_values(text: Text<'_>, pieces: &[Piece], headers: &[Option<Header>]) -> FxHashSet<Key> {
    let (mut first_run, mut shared) = (FxHashMap::default(), FxHashSet::default());
    let mut part = 0;
    for (run, (piece, header)) in pieces.iter().zip(headers).enumerate() {
        part += usize::from(matches!(piece.content, Content::Separator));
        let (Content::Loose, Some(header)) = (&piece.content, header) else { continue };
        let prefix = key::prefix(&header.key);
        for name in tokens(text.get(piece.span)).filter(|token| token[0] == b'%') {
            if *first_run.entry((part, prefix, name)).or_insert(run) != run {
                shared.insert([prefix, name].concat().into());
            }
        }
    }
    shared
}

pub(super) fn split(text: &Bytes, reading: &Reading) -> Result<(Mlir, Vec<Chunk>)> {
    if text.starts_with(b"ML\xEFR") {
        return Err(Fault::new(0, "this is MLIR bytecode: print it as text with `mlir-opt` first"));
    }
    let pieces = Splitter::run(text)?;
    let has_separators = pieces.iter().any(|piece| matches!(piece.content, Content::Separator));
    // A separator may be a mere comment, so it only counts if the file makes no sense without.
    let (mut naming, mut headers) = Naming::run(text, &pieces, false);
    if has_separators && (naming.repeated_alias.is_some() || has_repeats(&headers)) {
        (naming, headers) = Naming::run(text, &pieces, true);
    }
    if let Some(name) = naming.repeated_alias {
        let message = format!("`{}` is defined twice", shown(&text[name.range()]));
        return Err(Fault::new(name.start as usize, message));
    }
    let mut loose = pieces.iter().filter(|piece| matches!(piece.content, Content::Loose));
    let has_flag =
        |piece: &Piece| memmem::find(&text[piece.span.range()], b"\"SemanticInterposition\"");
    let module = Mlir {
        aliases: naming.aliases,
        has_separators,
        allows_interposition: loose.any(|piece| has_flag(piece).is_some()),
        shared_values: shared_values(Text(text), &pieces, &headers),
        pure: reading.pure.clone(),
    };
    let chunks = chunks(&module, text, &pieces, headers)?;
    Ok((module, chunks))
}

fn chunks(
    module: &Mlir,
    text: &[u8],
    pieces: &[Piece],
    headers: Vec<Option<Header>>,
) -> Result<Vec<Chunk>> {
    let chunk = |(piece, mut header): (&Piece, Option<Header>)| -> Result<Chunk> {
        if let (Content::Symbol(definition), Some(header)) = (&piece.content, &mut header) {
            let (aliases, needed) = (module.aliases(&header.key), header.rooting);
            let allows_interposition = module.allows_interposition;
            Defined { text: Text(text), aliases, definition, allows_interposition }
                .describe(header)?;
            if needed != Rooting::Never {
                header.rooting = needed;
            }
            // Only the top of a file meets other files.
            if !key::prefix(&header.key).is_empty() && header.linkage != Linkage::Elsewhere {
                header.linkage = Linkage::Private;
            }
        }
        Ok::<_, Fault>(Chunk { len: piece.span.range().len(), header: header.map(Into::into) })
    };
    let chunks: Vec<_> = pieces.par_iter().zip(headers).with_min_len(256).map(chunk).collect();
    let mut merged: Vec<Chunk> = Vec::with_capacity(chunks.len());
    let mut follows_alias = false;
    for (chunk, piece) in chunks.into_iter().zip(pieces) {
        let (chunk, is_alias) = (chunk?, matches!(piece.content, Content::Alias { .. }));
        match merged.last_mut() {
            Some(last) if is_alias && follows_alias => last.len += chunk.len,
            _ => merged.push(chunk),
        }
        follows_alias = is_alias;
    }
    Ok(merged)
}

/// Cuts up an edit that leaves whole definitions of one scope where such definitions were.
pub(super) fn resplit(
    module: &Mlir,
    old: &[(Option<&Header>, &Bytes)],
    new: &Bytes,
) -> Option<Vec<Chunk>> {
    let is_plain = |&(header, text): &(Option<&Header>, &Bytes)| match header {
        Some(header) => !matches!(header.kind, Kind::Scope | Kind::Loose),
        None => Cursor::new(text, 0).peek() == END && memmem::find(text, b"// -----").is_none(),
    };
    let (sibling, sibling_text) = old.iter().find_map(|&(header, text)| Some((header?, text)))?;
    if !old.iter().all(is_plain) || !new.ends_with(b"\n") || new.starts_with(BYTE_ORDER_MARK) {
        return None;
    }
    let own_name = match &Splitter::run(sibling_text).ok()?.first()?.content {
        Content::Symbol(definition) => unescaped(&sibling_text[definition.name.range()]),
        _ => return None,
    };
    let name = sibling.name.strip_suffix(&*String::from_utf8_lossy(&own_name))?.to_owned();
    let mut scope = Scope { prefix: key::prefix(&sibling.key).into(), name, nameless: 0 };
    let pieces = Splitter::run(new).ok()?;
    let header = |piece: &Piece| match &piece.content {
        Content::Symbol(definition)
            if !definition.symbol.is_scope() && !is_empty(definition.name) =>
        {
            Some(Some(scope.header(&new[definition.name.range()])))
        }
        Content::Filler if Cursor::new(&new[piece.span.range()], 0).peek() == END => Some(None),
        _ => None,
    };
    let headers: Vec<_> = pieces.iter().map(header).collect::<Option<_>>()?;
    // Without a definition its neighbours would meet, and a new name may make separators count.
    let keys = headers.iter().flatten().map(|header| &header.key);
    let keeps_names = keys.eq(old.iter().filter_map(|(header, _)| Some(&(*header)?.key)));
    // Blank lines and comments belong to the symbol after them.
    let strands_lines = headers.last()?.is_none() && old.last()?.0.is_some();
    if strands_lines || headers.iter().all(Option::is_none) || module.has_separators && !keeps_names
    {
        return None;
    }
    chunks(module, new, &pieces, headers).ok()
}
