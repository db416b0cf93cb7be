//! WebAssembly modules and components, as binaries or as text.
//!
//! Every import and definition is a symbol. Reading one gives the symbols that it uses and its
//! *sites*, the bytes that hold indices. Writing copies what stays and patches the sites whose
//! index has moved.

mod component;
mod debug;
mod decode;
mod exports;
mod extents;
mod fragment;
mod imports;
mod layout;
mod lower;
mod module;
mod names;
mod objects;
mod operators;
mod precheck;
mod references;
mod relocations;
mod reuse;
mod rewrite;
mod scripts;
mod segments;
mod sites;
mod sizes;
mod space;
mod symbols;
mod tables;
mod text;
mod uses;
mod write;

use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use wasmparser::{BinaryReader, Parser, WasmFeatures};

use self::component::Component;
use self::decode::Code;
use self::layout::Layout;
use self::module::Module;
use self::rewrite::{Rewritten, rewrite};
#[cfg(all(feature = "cli", feature = "js"))]
pub(crate) use self::scripts::imported_modules;
use self::sites::Site;
use self::space::{Qualified, Space, Symbol};
use self::text::Source;
use super::{
    AnySyntax, Detail, Editor, Item, KeyOf, ParseError, Parsed, Part, Reader, Reading, Reuse,
    SourceMap, Split, Unit, Writer, Written,
};
use crate::Error;
use crate::ir::{Builder, Header, Kind, Origin, Owner, Plan, Sections};

/// The table of operators and the scanner of sites know the encodings of exactly these.
const FEATURES: WasmFeatures = WasmFeatures::WASM3
    .union(WasmFeatures::LEGACY_EXCEPTIONS)
    .union(WasmFeatures::COMPACT_IMPORTS)
    .union(WasmFeatures::WIDE_ARITHMETIC)
    .union(WasmFeatures::CUSTOM_PAGE_SIZES);

/// An entry of the code section that only traps: its size, no locals, `unreachable`, `end`.
const STUB: &[u8] = &[3, 0, 0x00, 0x0b];

/// A file: one module, or a component with any number of them.
struct Wasm {
    binary: Bytes,
    /// In the order of the file.
    modules: Vec<Module>,
    component: Option<Component>,
    sections: Sections,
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
    let translated = source.is_some().then(|| binary.clone());
    // Questions about single lines need the operations of a text, live or not.
    let detail = if source.is_some() { Detail::Values } else { reading.detail };
    let in_input = |error: ParseError| ParseError {
        offset: source.as_ref().map_or(error.offset, |source| source.offset(error.offset)),
        ..error
    };
    let scripts = reading.scripts.as_deref();
    let (modules, component) = if Parser::is_component(&binary) {
        if scripts.is_some_and(|scripts| scripts.has_app()) {
            let message = "JavaScript cannot load a component: transpile it, and give a core module with --app";
            return Err(ParseError::new(0, message));
        }
        Component::parse(&binary, detail).map(|(modules, component)| (modules, Some(component)))
    } else {
        Layout::parse(binary.clone()).map(|layout| (vec![Module::new(layout, detail, scripts)], None))
    }
    .map_err(in_input)?;
    // Only an error from here can point at a column of the text, so text is checked early.
    if source.is_some() {
        modules.iter().try_for_each(Module::check_bodies).map_err(in_input)?;
    }
    let sections = sizes::sections(&binary, &modules, component.as_ref());
    let wasm = Wasm { binary, modules, component, sections, detail, source };
    let chunks = symbols::chunks(&wasm);
    Ok(Split { reader: Arc::new(wasm), translated, chunks, warnings: Vec::new() })
}

#[cfg(feature = "cli")]
pub(crate) fn as_text(input: Bytes) -> Result<Bytes, ParseError> {
    text::print(&if input.starts_with(b"\0") { input } else { Source::assemble(input)?.1 })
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

fn qualified(header: &Header) -> Qualified {
    Qualified::of_key(&header.key).expect("the header is this format's")
}

fn symbol(header: &Header) -> Symbol {
    qualified(header).symbol
}

#[derive(Default)]
struct Syntax {
    sites: Box<[Site]>,
    /// The new body, if it was emitted early.
    rewritten: Option<Box<Rewritten>>,
}

fn syntax(item: Item<'_>) -> &Syntax {
    item.parsed.syntax.downcast_ref().expect("the symbol is this format's")
}

impl Wasm {
    /// `None` for a component's own definition.
    fn module_of(&self, header: &Header) -> Option<&Module> {
        self.modules.get(qualified(header).module as usize)
    }

    /// The module, unless the file is a component.
    fn sole_module(&self) -> Option<&Module> {
        self.modules.first().filter(|_| self.component.is_none())
    }

    fn write_file(&self, parts: &[Part<'_>], strips: bool) -> Result<Written, ParseError> {
        let mut written = match &self.component {
            Some(component) => component.write(self, parts, strips)?,
            None => write::write(&self.modules[0], parts.iter().collect(), strips)?,
        };
        if written.pieces.iter().map(Bytes::len).sum::<usize>() > self.binary.len() {
            written.warnings.push(
                "the module has grown: the `drop`s, types and declarations that the removal takes \
                are longer than what it removes"
                    .into(),
            );
        }
        if let Some(source) = &self.source {
            let binary = written.pieces.concat();
            let is_same = binary == self.binary;
            written.pieces =
                vec![if is_same { source.text.clone() } else { text::print(&binary)? }];
        }
        Ok(written)
    }
}

impl Reader for Wasm {
    fn read(&self, header: &Header, text: &Bytes) -> Result<Parsed, ParseError> {
        SCRATCH.with_borrow_mut(|(code, builder)| {
            builder.clear();
            let sites = match self.module_of(header) {
                Some(module) => module.read(header, text, code, builder)?,
                None => Box::default(),
            };
            let links = self.component.iter().flat_map(|it| it.links(qualified(header)));
            for &(kind, target) in links {
                let slot = builder.slot(&target.key_bytes(), false);
                builder.symbol_use(Owner::Symbol, kind, slot, 0);
            }
            let syntax = Box::new(Syntax { sites, ..Syntax::default() });
            Ok(Parsed { lowered: builder.finish(), syntax })
        })
    }

    fn warnings_elsewhere(&self) -> &[Error] {
        self.sole_module().map_or(&[], |module| &module.usage.warnings)
    }

    fn detail(&self) -> Detail {
        self.detail
    }

    fn spell(&self, key: &[u8]) -> String {
        Qualified::of_key(key).map(|it| it.symbol.to_string()).unwrap_or_default()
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

    fn sections(&self) -> Option<&Sections> {
        Some(&self.sections)
    }

    fn section_of(&self, item: Item<'_>) -> Option<usize> {
        sizes::section_of(item.header)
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
        self.write_file(parts, false)
    }

    fn write_stripped(&self, parts: &[Part<'_>]) -> Option<Result<Written, ParseError>> {
        Some(self.write_file(parts, true))
    }

    fn emit_early(&self, item: Item<'_>, plan: Option<&Plan>, _: KeyOf<'_>) -> Option<AnySyntax> {
        let module = self.module_of(item.header)?;
        let rewritten = plan.map_or(Ok(None), |plan| rewrite(module, item, plan)).ok()?;
        let sites = syntax(item).sites.clone();
        Some(Box::new(Syntax { sites, rewritten: rewritten.map(Box::new) }))
    }
}

impl Editor for Wasm {
    fn reuse(&self, before: &dyn Reader, old: Item<'_>, header: &Header, text: &Bytes) -> Reuse {
        let before = (before as &dyn Any).downcast_ref::<Self>();
        match (before.and_then(|it| it.module_of(header)), self.module_of(header), symbol(header)) {
            (Some(before), Some(now), Symbol::Item(_, function))
                if header.kind == Kind::Function
                    && old.text == text
                    && reuse::reads_alike(before, now, function, &syntax(old).sites) =>
            {
                Reuse::Same
            }
            _ => Reuse::ReadAgain,
        }
    }
}

impl SourceMap for Wasm {
    fn origin(&self, item: Item<'_>, at: Option<usize>) -> Origin {
        match (self.module_of(item.header), symbol(item.header)) {
            (Some(module), Symbol::Script(symbol)) => module.usage.origin(symbol, at),
            (Some(module), _) => Origin { id: None, frames: module.frames(item.header, at) },
            (None, _) => Origin::default(),
        }
    }

    fn source_file(&self, item: Item<'_>) -> Option<String> {
        match symbol(item.header) {
            Symbol::Script(symbol) => Some(self.sole_module()?.usage.file_of(symbol)?.to_owned()),
            _ => self.origin(item, None).frames.pop().map(|frame| frame.file),
        }
    }

    fn inlined(&self, item: Item<'_>) -> Vec<String> {
        self.module_of(item.header).map(|module| module.inlined(item.header)).unwrap_or_default()
    }

    fn debug_link(&self) -> Option<&str> {
        self.sole_module()?.debug_link()
    }

    fn set_debug_file(&self, contents: Bytes) -> Result<(), String> {
        self.sole_module().ok_or("a component has no debug file")?.set_debug_file(contents)
    }

    fn input_line(&self, offset: usize) -> Option<u32> {
        self.source.as_ref().map(|source| source.line(offset))
    }

    fn input_range(&self, bytes: Range<usize>) -> Option<Range<usize>> {
        self.source.as_ref()?.extent(bytes)
    }

    fn translated_offset(&self, offset: usize) -> Option<usize> {
        let is_in_symbol = |at| {
            self.modules.iter().any(|module| module.layout.has_entry_at(at))
                || self.component.as_ref().is_some_and(|it| it.has_definition_at(at))
        };
        self.source.as_ref()?.assembled(offset, is_in_symbol)
    }
}
