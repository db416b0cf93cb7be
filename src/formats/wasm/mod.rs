//! WebAssembly, as a binary or as text.
//!
//! Every import and definition is a symbol. Reading one gives its mentions and its *sites*, the
//! bytes that hold indices. Writing copies what stays and patches the sites whose index has moved.

mod decode;
mod exports;
mod extents;
mod fragment;
mod glue;
mod imports;
mod layout;
mod lower;
mod mentions;
mod names;
mod objects;
mod operators;
mod precheck;
mod references;
mod relocations;
mod reuse;
mod rewrite;
mod segments;
mod sites;
mod space;
mod symbols;
mod tables;
mod text;
mod write;

use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use wasmparser::{BinaryReader, WasmFeatures};

use self::decode::{Code, Sites};
use self::exports::Exports;
use self::layout::Layout;
use self::mentions::Mentions;
use self::relocations::Relocations;
use self::rewrite::{Rewritten, rewrite};
use self::sites::Site;
use self::space::{Space, Symbol};
use self::tables::Tables;
use self::text::Source;
use super::{
    AnySyntax, Detail, Editor, Item, KeyOf, ParseError, Parsed, Part, Reader, Reading, Reuse,
    SourceMap, Split, Unit, Writer, Written,
};
use crate::ir::{Builder, Header, Kind, Owner, Plan};

/// The table of operators and the scanner of sites know the encodings of exactly these.
const FEATURES: WasmFeatures = WasmFeatures::WASM3
    .union(WasmFeatures::LEGACY_EXCEPTIONS)
    .union(WasmFeatures::COMPACT_IMPORTS)
    .union(WasmFeatures::WIDE_ARITHMETIC)
    .union(WasmFeatures::CUSTOM_PAGE_SIZES);

/// An entry of the code section that only traps: its size, no locals, `unreachable`, `end`.
const STUB: &[u8] = &[3, 0, 0x00, 0x0b];

struct Wasm {
    layout: Layout,
    tables: Tables,
    exports: Exports,
    relocations: Relocations,
    detail: Detail,
    /// If the input was text.
    source: Option<Source>,
}

thread_local! {
    static SCRATCH: RefCell<(Code, Builder)> = RefCell::default();
}

pub(crate) fn split(input: Bytes, reading: &Reading) -> Result<Split, ParseError> {
    // No text starts like this, so even a truncated header is reported as a binary's.
    let (source, binary) = if input.starts_with(b"\0") {
        (None, input)
    } else {
        Source::assemble(input).map(|(source, binary)| (Some(source), binary))?
    };
    let layout = Layout::parse(binary).map_err(|error| in_input(source.as_ref(), error))?;
    let relocations = Relocations::read(&layout);
    let tables = Tables::new(&layout, &relocations);
    let exports = Exports::new(&layout);
    let translated = source.is_some().then(|| layout.binary.clone());
    // Questions about single lines need the operations of a text, live or not.
    let detail = if source.is_some() { Detail::Values } else { reading.detail };
    let wasm = Wasm { layout, tables, exports, relocations, detail, source };
    let chunks = symbols::chunks(&wasm, reading);
    if wasm.source.is_some() {
        wasm.check_bodies().map_err(|error| in_input(wasm.source.as_ref(), error))?;
    }
    Ok(Split { reader: Arc::new(wasm), translated, chunks, warnings: Vec::new() })
}

#[cfg(feature = "cli")]
pub(crate) fn as_text(input: Bytes) -> Result<Bytes, ParseError> {
    text::print(&if input.starts_with(b"\0") { input } else { Source::assemble(input)?.1 })
}

/// Moves an error from the binary to the text that it was assembled from.
fn in_input(source: Option<&Source>, error: ParseError) -> ParseError {
    ParseError {
        offset: source.map_or(error.offset, |source| source.offset(error.offset)),
        ..error
    }
}

impl From<wasmparser::Error> for ParseError {
    fn from(error: wasmparser::Error) -> Self {
        Self::new(error.offset() as usize, error.message())
    }
}

/// A reader whose positions are offsets into `bytes`.
fn reader_at(bytes: &[u8], at: usize) -> BinaryReader<'_> {
    BinaryReader::new_features(&bytes[at..], at as u64, FEATURES)
}

fn symbol(header: &Header) -> Symbol {
    Symbol::of_key(&header.key).expect("the header is this format's")
}

struct Syntax {
    sites: Box<[Site]>,
    /// The new body, if it was emitted early.
    rewritten: Option<Box<Rewritten>>,
}

fn syntax(item: Item<'_>) -> &Syntax {
    item.parsed.syntax.downcast_ref().expect("the symbol is this format's")
}

impl Wasm {
    fn needs_lowering(&self, function: u32, code: &Code) -> bool {
        match self.detail {
            _ if code.moves_references => true,
            Detail::Mentions => false,
            Detail::Liveness => !precheck::is_all_live(&self.layout, function, code),
            Detail::Values => true,
        }
    }

    /// Only an error of [`split`] can point at a column of the text, so text is checked early.
    fn check_bodies(&self) -> Result<(), ParseError> {
        let (layout, mut code) = (&self.layout, Code::default());
        let functions = layout.entries.iter().filter(|entry| entry.space == Space::Function);
        for entry in functions.filter(|entry| !entry.imported) {
            code.decode(layout, entry.index, &layout.binary[entry.range.clone()], Sites::Enough)
                .map_err(|error| {
                    ParseError::new(entry.range.start + error.offset() as usize, error.message())
                })?;
        }
        Ok(())
    }
}

impl Reader for Wasm {
    fn read(&self, header: &Header, text: &Bytes) -> Result<Parsed, ParseError> {
        SCRATCH.with_borrow_mut(|(code, builder)| {
            builder.clear();
            let mut mentions = Mentions { wasm: self, builder, owner: Owner::Symbol };
            let mut sites = Box::<[Site]>::default();
            match symbol(header) {
                Symbol::Item(_, function) if header.kind == Kind::Function => {
                    code.decode(&self.layout, function, text, Sites::Enough)?;
                    mentions.of_types(function, &code.sites);
                    if self.needs_lowering(function, code) {
                        lower::lower(self, function, code, builder, None);
                    } else {
                        mentions.of_instructions(function, code);
                    }
                    sites = code.sites[..].into();
                }
                Symbol::Item(space, index) => {
                    sites = mentions.of_item(self.layout.entry(space, index), text.len())?.into();
                }
                other => mentions.of_other(other, text.len()),
            }
            Ok(Parsed {
                lowered: builder.finish(),
                syntax: Box::new(Syntax { sites, rewritten: None }),
            })
        })
    }

    fn detail(&self) -> Detail {
        self.detail
    }

    fn spell(&self, key: &[u8]) -> String {
        Symbol::of_key(key).map(|symbol| symbol.to_string()).unwrap_or_default()
    }

    fn unit(&self) -> Unit {
        Unit::Bytes
    }

    fn code_size(&self, item: Item<'_>) -> u64 {
        item.text.len() as u64 - self.data_size(item)
    }

    fn data_size(&self, item: Item<'_>) -> u64 {
        let is_data =
            matches!(symbol(item.header), Symbol::Item(Space::Data, _) | Symbol::Object(_));
        if is_data { item.text.len() as u64 } else { 0 }
    }

    fn writer(&self) -> Option<&dyn Writer> {
        Some(self)
    }

    fn editor(&self) -> Option<&dyn Editor> {
        Some(self)
    }

    fn source_map(&self) -> &dyn SourceMap {
        self
    }
}

impl Writer for Wasm {
    fn write(&self, parts: &[Part<'_>], _: KeyOf<'_>) -> Result<Written, ParseError> {
        let mut written = write::write(self, parts)?;
        if let Some(source) = &self.source {
            let binary = written.pieces.concat();
            let is_same = binary == self.layout.binary;
            written.pieces =
                vec![if is_same { source.text.clone() } else { text::print(&binary)? }];
        }
        Ok(written)
    }

    fn emit_early(&self, item: Item<'_>, plan: Option<&Plan>, _: KeyOf<'_>) -> Option<AnySyntax> {
        let rewritten = plan.map_or(Ok(None), |plan| rewrite(self, item, plan)).ok()?;
        let sites = syntax(item).sites.clone();
        Some(Box::new(Syntax { sites, rewritten: rewritten.map(Box::new) }))
    }
}

impl Editor for Wasm {
    fn reuse(&self, before: &dyn Reader, old: Item<'_>, header: &Header, text: &Bytes) -> Reuse {
        let before = (before as &dyn Any).downcast_ref::<Self>();
        match (before, symbol(header)) {
            (Some(before), Symbol::Item(_, function))
                if header.kind == Kind::Function
                    && old.text == text
                    && reuse::reads_alike(before, self, function, &syntax(old).sites) =>
            {
                Reuse::Same
            }
            _ => Reuse::ReadAgain,
        }
    }
}

impl SourceMap for Wasm {
    fn input_line(&self, offset: usize) -> Option<u32> {
        self.source.as_ref().map(|source| source.line(offset))
    }

    fn input_range(&self, bytes: Range<usize>) -> Option<Range<usize>> {
        self.source.as_ref()?.extent(bytes)
    }

    fn translated_offset(&self, offset: usize) -> Option<usize> {
        let is_in_symbol = |at| self.layout.entries.iter().any(|entry| entry.range.contains(&at));
        self.source.as_ref()?.assembled(offset, is_in_symbol)
    }
}
