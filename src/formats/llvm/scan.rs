//! Cuts a module into its top-level entities, reading no more than their heads.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::{memchr, memchr_iter, memchr3, memmem, memrchr2};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::cursor::{Cursor, Name, Parse, globals_in, is_name_byte, line_end, unescape};
use super::head::Head;
use super::keys;
use crate::formats::llvm_rules::{Attributes, Declared, assembly_defines_symbol};
use crate::ir::{Header, Key, Kind, Rooting, Span};

/// About how much text one thread scans at a time.
const SEGMENT: usize = 1 << 20;

pub(super) static BLOCK_ADDRESS: LazyLock<memmem::Finder<'static>> =
    LazyLock::new(|| memmem::Finder::new("blockaddress"));
static ASSEMBLY: LazyLock<memmem::Finder<'static>> = LazyLock::new(|| memmem::Finder::new("asm"));

/// An entity with the comments before it and the rest of its last line.
pub(super) struct Piece<'t> {
    pub len: usize,
    pub entity: Entity<'t>,
}

pub(super) enum Entity<'t> {
    Symbol(Box<PartialHeader<'t>>),
    /// Any number of entities that no removal changes.
    Inert,
    /// One that names symbols, or that a removal makes stale.
    Fragile,
}

/// A header that still lacks what the attribute groups and module flags say.
pub(super) struct PartialHeader<'t> {
    pub header: Header,
    pub declared: Option<Declared<'t>>,
    pub groups: SmallVec<[u32; 2]>,
    pub defines_in_assembly: bool,
    /// The type of a variable that may be written.
    pub variable_type: Option<Cursor<'t>>,
}

/// What was found in a stretch of text. Definitions are given by the offset after their `=`.
#[derive(Default)]
pub(super) struct Scan<'t> {
    pub pieces: Vec<Piece<'t>>,
    pub nodes: Vec<(u32, u32)>,
    pub groups: Vec<(u32, Attributes)>,
    /// The attribute groups that name symbols, and where their lists start.
    pub naming_groups: Vec<(u32, u32)>,
    pub types: Vec<(Name<'t>, u32)>,
    /// The function and the label of each `blockaddress`.
    pub addresses: Vec<(Name<'t>, Name<'t>)>,
    pub module_flags: Option<u32>,
    pub data_layout: Option<&'t [u8]>,
    pub triple: Option<&'t [u8]>,
    pub has_summary: bool,
    saw_module_part: bool,
    end: usize,
}

impl<'t> Scan<'t> {
    /// Segments start at guesses. One counts only if the one before really ends there.
    pub fn all(text: &'t [u8], start: usize) -> Parse<Self> {
        let segments = segments(text, start);
        if let [whole] = &segments[..] {
            return Self::segment(text, whole.clone());
        }
        let attempt = |segment: &Range<usize>| {
            let horizon = text.len().min(segment.end + SEGMENT);
            Self::segment(&text[..horizon], segment.clone()).ok()
        };
        let attempts: Vec<_> = segments.par_iter().map(attempt).collect();
        let mut all = Self { end: start, ..Self::default() };
        for (segment, attempt) in segments.into_iter().zip(attempts) {
            let fits = |scan: &Self| all.end == segment.start && scan.end == segment.end;
            let again = || Self::segment(text, all.end..segment.end);
            let scan = attempt.filter(fits).map_or_else(again, Ok)?;
            all.append(scan);
        }
        Ok(all)
    }

    /// Whether nothing was found but comments and symbols that matter to no other's text.
    pub fn has_only_symbols(&self) -> bool {
        !self.saw_module_part && self.addresses.is_empty()
    }

    fn segment(text: &'t [u8], range: Range<usize>) -> Parse<Self> {
        let mut scan = Self { end: range.start, ..Self::default() };
        let mut cursor = Cursor::new(text, range.start);
        while scan.end < range.end {
            let start = cursor.at;
            let (entity, end) = if cursor.is_done() {
                (Entity::Inert, text.len())
            } else {
                let entity = scan.entity(&mut cursor)?;
                scan.saw_module_part |= !matches!(&entity, Entity::Symbol(partial) if partial.header.kind != Kind::Loose);
                (entity, line_end(text, cursor.end))
            };
            let span = cursor.since(start);
            if !matches!(entity, Entity::Inert) && BLOCK_ADDRESS.find(&text[span.range()]).is_some()
            {
                scan.addresses.extend(block_addresses(text, span));
            }
            scan.push(Piece { len: end - scan.end, entity });
            scan.end = end;
        }
        Ok(scan)
    }

    fn push(&mut self, piece: Piece<'t>) {
        match (self.pieces.last_mut(), &piece.entity) {
            (Some(Piece { len, entity: Entity::Inert }), Entity::Inert) => *len += piece.len,
            _ => self.pieces.push(piece),
        }
    }

    fn append(&mut self, other: Self) {
        other.pieces.into_iter().for_each(|piece| self.push(piece));
        self.nodes.extend(other.nodes);
        self.groups.extend(other.groups);
        self.naming_groups.extend(other.naming_groups);
        self.types.extend(other.types);
        self.addresses.extend(other.addresses);
        self.module_flags = other.module_flags.or(self.module_flags);
        self.data_layout = other.data_layout.or(self.data_layout);
        self.triple = other.triple.or(self.triple);
        self.has_summary |= other.has_summary;
        self.saw_module_part |= other.saw_module_part;
        self.end = other.end;
    }

    fn entity(&mut self, cursor: &mut Cursor<'t>) -> Parse<Entity<'t>> {
        match (cursor.peek(), cursor.word()) {
            (b'!', _) => self.metadata(cursor),
            (b'@', _) | (_, b"define" | b"declare") => symbol(cursor),
            (b'$', _) => comdat(cursor),
            (b'%', _) => self.named_type(cursor),
            (b'^', _) => {
                self.has_summary = true;
                summary(cursor)
            }
            (_, b"attributes") => self.attribute_group(cursor),
            (_, b"target" | b"source_filename" | b"deplibs") => self.setting(cursor),
            (_, b"uselistorder" | b"uselistorder_bb") => {
                cursor.skip_directive().map(|()| Entity::Fragile)
            }
            (_, b"module") => {
                cursor.assembly(|_, _| {})?;
                Ok(loose(keys::ASSEMBLY_NAME, "it is assembly text"))
            }
            _ => {
                Err(cursor.expected("a function, a global or another top-level entity of LLVM IR"))
            }
        }
    }

    fn metadata(&mut self, cursor: &mut Cursor<'t>) -> Parse<Entity<'t>> {
        let number = cursor.numbered(b'!');
        let name = if number.is_none() { cursor.atom(1) } else { b"" };
        cursor.expect(b'=')?;
        match number {
            Some(number) => self.nodes.push((number, cursor.at as u32)),
            None if name == b"llvm.module.flags" => self.module_flags = Some(cursor.at as u32),
            None if name == keys::LINKER_OPTIONS.as_bytes() => {
                cursor.node()?;
                return Ok(loose(keys::LINKER_OPTIONS, "it holds options for the linker"));
            }
            None => {}
        }
        Ok(if cursor.node()? { Entity::Fragile } else { Entity::Inert })
    }

    fn named_type(&mut self, cursor: &mut Cursor<'t>) -> Parse<Entity<'t>> {
        let name = cursor.name()?;
        cursor.expect(b'=')?;
        cursor.expect_keyword("type")?;
        self.types.push((name, cursor.at as u32));
        if !cursor.keyword("opaque") {
            cursor.ty()?;
            cursor.skip_arguments()?;
        }
        Ok(Entity::Inert)
    }

    fn attribute_group(&mut self, cursor: &mut Cursor<'t>) -> Parse<Entity<'t>> {
        cursor.take_word();
        let number = cursor.numbered(b'#').ok_or_else(|| cursor.expected("`#` and a number"))?;
        cursor.expect(b'=')?;
        cursor.expect(b'{')?;
        let (start, mut attributes) = (cursor.at as u32, Attributes::empty());
        while !cursor.eat(b'}') {
            attributes |= cursor.function_attribute()?;
        }
        self.groups.push((number, attributes));
        if attributes.contains(Attributes::NAMES_SYMBOLS) {
            self.naming_groups.push((number, start));
        }
        Ok(Entity::Inert)
    }

    fn setting(&mut self, cursor: &mut Cursor<'t>) -> Parse<Entity<'t>> {
        let property = if cursor.take_word() == b"target" { cursor.take_word() } else { b"" };
        cursor.expect(b'=')?;
        if cursor.peek() == b'[' {
            cursor.group()?;
        } else {
            let value = cursor.string()?;
            match property {
                b"datalayout" => self.data_layout = Some(value),
                b"triple" => self.triple = Some(value),
                _ => {}
            }
        }
        Ok(Entity::Inert)
    }
}

fn segments(text: &[u8], start: usize) -> Vec<Range<usize>> {
    let guesses = (start + SEGMENT..text.len()).step_by(SEGMENT).filter_map(|from| {
        let window = &text[from..text.len().min(from + SEGMENT)];
        let follows_entity = |&at: &usize| {
            let line = window[..at].trim_ascii_end();
            !window[..at].ends_with(b"\n")
                && (line.ends_with(b"\n}")
                    || line.ends_with(b")") && window[at..].starts_with(b"\n!"))
        };
        memchr_iter(b'\n', window).find(follows_entity).map(|at| from + at + 1)
    });
    let cuts: Vec<_> = [start].into_iter().chain(guesses).chain([text.len()]).collect();
    cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// The function and the label of each `blockaddress` within `span`.
pub(super) fn block_addresses(
    text: &[u8],
    span: Span,
) -> impl Iterator<Item = (Name<'_>, Name<'_>)> {
    globals_in(text, span).filter_map(move |at| {
        let mut cursor = Cursor::new(text, at);
        let function = cursor.name().ok()?;
        Some((function, cursor.address_label()?.0))
    })
}

fn finished<'t>(header: Header) -> Entity<'t> {
    Entity::Symbol(Box::new(PartialHeader {
        header,
        declared: None,
        groups: SmallVec::new(),
        defines_in_assembly: false,
        variable_type: None,
    }))
}

/// Text outside any function or variable that may name symbols.
fn loose<'t>(name: &str, reason: &'static str) -> Entity<'t> {
    let mut header = Header::new(Key::new(), name, Kind::Loose);
    header.rooting = Rooting::Needed(reason);
    finished(header)
}

fn symbol<'t>(cursor: &mut Cursor<'t>) -> Parse<Entity<'t>> {
    let head = Head::parse(cursor)?;
    let mut defines_in_assembly = false;
    if head.kind == Kind::Function {
        if cursor.peek() != b'{' {
            return Err(cursor.expected("`{`"));
        }
        let end = body_end(cursor)?;
        let body = &cursor.text[cursor.at..end];
        defines_in_assembly =
            inline_assembly(body).any(|it| assembly_defines_symbol(&unescape(it)));
        cursor.advance(end);
    }
    let (header, declared) = head.partial_header();
    let variable = head.contents.filter(|_| !head.immutable);
    Ok(Entity::Symbol(Box::new(PartialHeader {
        header,
        declared: Some(declared),
        groups: head.groups.iter().map(|&(number, _)| number).collect(),
        defines_in_assembly,
        variable_type: variable.map(|contents| Cursor::new(cursor.text, contents.type_at)),
    })))
}

/// The text of each `asm` in a body, and of any that is commented out.
fn inline_assembly(body: &[u8]) -> impl Iterator<Item = &[u8]> {
    ASSEMBLY.find_iter(body).filter(|&at| !is_name_byte(body[at - 1])).filter_map(|at| {
        let mut cursor = Cursor::new(body, at);
        cursor.keyword("asm").then_some(())?;
        while matches!(cursor.word(), b"sideeffect" | b"alignstack" | b"inteldialect" | b"unwind") {
            cursor.take_word();
        }
        cursor.string().ok()
    })
}

/// The offset after the `}` that closes the body at the cursor. It leaps from brace to brace, and
/// lexes only where a comment may hide one.
fn body_end(cursor: &Cursor<'_>) -> Parse<usize> {
    let text = cursor.text;
    let (mut at, mut depth) = (cursor.at + 1, 1_usize);
    while depth > 0 {
        let length = memchr3(b'{', b'}', b'"', &text[at..]).ok_or_else(|| cursor.never_closed())?;
        let passed = &text[at..at + length];
        let in_comment = memrchr2(b'\n', b';', passed).is_some_and(|last| passed[last] == b';');
        if in_comment || memchr(b'/', passed).is_some() {
            while !matches!(cursor.byte(at), b'{' | b'}') {
                let from = at + usize::from(b"()[]<>@".contains(&cursor.byte(at)));
                at = cursor.next_special(from)?.ok_or_else(|| cursor.never_closed())?;
            }
        } else {
            at += length;
        }
        (at, depth) = match text[at] {
            b'"' => (cursor.string_end(at)?, depth),
            b'{' => (at + 1, depth + 1),
            _ => (at + 1, depth - 1),
        };
    }
    Ok(at)
}

fn comdat<'t>(cursor: &mut Cursor<'t>) -> Parse<Entity<'t>> {
    let name = cursor.name()?;
    cursor.expect(b'=')?;
    cursor.expect_keyword("comdat")?;
    if cursor.take_word().is_empty() {
        return Err(cursor.expected("a selection kind, such as `any`"));
    }
    // Its first member usually has the same name, and keeps the plain one.
    let shown = format!("${}", String::from_utf8_lossy(&name.plain()));
    Ok(finished(Header::new(name.comdat_key().into(), shown, Kind::Group)))
}

fn summary<'t>(cursor: &mut Cursor<'t>) -> Parse<Entity<'t>> {
    cursor.skip()?;
    cursor.expect(b'=')?;
    cursor.take_word();
    cursor.expect(b':')?;
    cursor.skip().map(|()| Entity::Fragile)
}

impl Cursor<'_> {
    /// Passes a `uselistorder`, which ends in a list in braces.
    pub fn skip_directive(&mut self) -> Parse<()> {
        while !(self.eat(b',') && self.peek() == b'{') {
            self.skip()?;
        }
        self.skip()
    }

    /// Passes consecutive `module asm`, giving each string and its offset.
    pub fn assembly(&mut self, mut visit: impl FnMut(&[u8], usize)) -> Parse<()> {
        while self.keyword("module") {
            self.expect_keyword("asm")?;
            let at = self.at;
            visit(self.string()?, at);
        }
        Ok(())
    }
}
