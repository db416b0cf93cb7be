//! The text format: assembled on the way in and printed on the way out.

use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use wasm_encoder::SectionId;
use wasmparser::{
    BinaryReader, CodeSectionReader, Encoding, FromReader, Parser, Payload, SectionLimited,
};
use wast::Wat;
use wast::component::{
    Component, ComponentField, ComponentKind, CoreModule, CoreModuleKind, NestedComponent,
    NestedComponentKind,
};
use wast::core::{FuncKind, ModuleField, ModuleKind};
use wast::parser::{self, ParseBuffer};
use wast::token::Span;

use crate::formats::ParseError;

/// A module's text, and which of its bytes each part of the binary came from.
pub(super) struct Source {
    pub text: Bytes,
    /// Offsets into the binary, ascending, each with one into the text.
    origins: Vec<(usize, usize)>,
    line_ends: Vec<usize>,
    /// By the offsets into the text of `origins`. Made when first needed.
    extents: OnceLock<FxHashMap<usize, Range<usize>>>,
}

impl Source {
    pub fn assemble(text: Bytes) -> Result<(Self, Bytes), ParseError> {
        let whole = std::str::from_utf8(&text).map_err(|error| {
            ParseError::new(error.valid_up_to(), "neither a WebAssembly binary nor UTF-8 text")
        })?;
        let unmarked = whole.trim_start_matches('\u{feff}');
        let mark = whole.len() - unmarked.len();
        let error =
            |error: wast::Error| ParseError::new(mark + error.span().offset(), error.message());
        let mut buffer = ParseBuffer::new(unmarked).map_err(error)?;
        let mut wat = parser::parse::<Wat<'_>>(buffer.track_instr_spans(true)).map_err(error)?;
        let binary = wat.encode().map_err(error)?;
        let origins = origins(&wat, &binary).into_iter();
        let origins = origins.map(|(at, span)| (at as usize, mark + span.offset())).collect();
        // A carriage return ends a line by itself, as it does a comment.
        let is_last = |&at: &usize| !text[at..].starts_with(b"\r\n");
        let line_ends = memchr::memchr2_iter(b'\n', b'\r', &text).filter(is_last).collect();
        Ok((
            Self { text: text.clone(), origins, line_ends, extents: OnceLock::new() },
            binary.into(),
        ))
    }

    /// The offset into the text for one into the binary.
    pub fn offset(&self, at: usize) -> usize {
        let before = &self.origins[..self.origins.partition_point(|origin| origin.0 <= at)];
        before.last().map_or(0, |origin| origin.1)
    }

    /// The text of a field or a run of instructions of the binary, if it was written out.
    pub fn extent(&self, bytes: Range<usize>) -> Option<Range<usize>> {
        let extent = |at| self.extents().get(&self.offset(at)).cloned();
        let first = extent(bytes.start)?;
        let Some(last) = bytes.clone().next_back() else { return Some(first.start..first.start) };
        // The `end` of a body is not written. Its origin is its function, which it does not cover.
        let is_field = |extent: &Range<usize>| self.text[extent.start] == b'(';
        let first = Some(first).filter(|first| bytes.len() > 1 || !is_field(first))?;
        let last = extent(last).filter(|last| !is_field(last)).unwrap_or(first.clone());
        Some(first.start.min(last.start)..first.end.max(last.end))
    }

    /// Of the offsets into the binary that `counts`, that of the innermost field or instruction
    /// around a byte of the text.
    pub fn assembled(&self, offset: usize, counts: impl Fn(usize) -> bool) -> Option<usize> {
        let extents =
            self.origins.iter().filter_map(|(at, key)| Some((*at, self.extents().get(key)?)));
        let around = extents.filter(|(at, extent)| extent.contains(&offset) && counts(*at));
        Some(around.min_by_key(|(_, extent)| extent.len())?.0)
    }

    fn extents(&self) -> &FxHashMap<usize, Range<usize>> {
        let keywords = self.origins.iter().map(|origin| origin.1);
        self.extents
            .get_or_init(|| super::extents::of(&String::from_utf8_lossy(&self.text), keywords))
    }

    pub fn line(&self, at: usize) -> u32 {
        let offset = self.offset(at);
        self.line_ends.partition_point(|&end| end < offset) as u32 + 1
    }
}

pub(super) fn print(binary: &[u8]) -> Result<Bytes, ParseError> {
    let text =
        wasmprinter::print_bytes(binary).map_err(|error| ParseError::new(0, error.to_string()))?;
    Ok(text.into())
}

/// Assembling has spelt out the abbreviations, so fields and entries correspond one to one.
fn origins(wat: &Wat<'_>, binary: &[u8]) -> Vec<(u64, Span)> {
    let mut origins = Vec::new();
    let (mut modules, mut definitions) = (Vec::new(), Vec::new());
    match wat {
        Wat::Module(wast::core::Module { kind: ModuleKind::Text(fields), .. }) => {
            modules.push(&fields[..]);
        }
        Wat::Component(Component { kind: ComponentKind::Text(fields), .. }) => {
            flatten(fields, &mut modules, &mut definitions);
        }
        _ => return origins,
    }
    let (mut modules, mut definitions) = (modules.into_iter(), definitions.into_iter());
    let mut fields = &[][..];
    for payload in Parser::new(0).parse_all(binary).map_while(Result::ok) {
        if let Payload::Version { encoding: Encoding::Module, .. } = payload {
            fields = modules.next().unwrap_or_default();
        }
        let Some((id, range)) = payload.as_section() else { continue };
        origins.extend(definition_starts(&payload).into_iter().zip(definitions.by_ref()));
        let starts = match payload {
            Payload::TypeSection(section) => starts(section),
            Payload::ImportSection(section) => starts(section),
            Payload::FunctionSection(section) => starts(section),
            Payload::TableSection(section) => starts(section),
            Payload::MemorySection(section) => starts(section),
            Payload::TagSection(section) => starts(section),
            Payload::GlobalSection(section) => starts(section),
            Payload::ExportSection(section) => starts(section),
            Payload::ElementSection(section) => starts(section),
            Payload::DataSection(section) => starts(section),
            Payload::StartSection { .. } => vec![range.start],
            Payload::CodeSectionStart { .. } => {
                let section = super::reader_at(&binary[..range.end as usize], range.start as usize);
                origins.append(&mut instruction_origins(fields, section));
                continue;
            }
            _ => continue,
        };
        let spans = fields.iter().filter_map(place).filter(|place| place.0 as u8 == id);
        origins.extend(starts.into_iter().zip(spans.map(|place| place.1)));
    }
    origins
}

/// Lists a component's modules, and the fields that [`definition_starts`] finds, nested ones too.
fn flatten<'a, 'b>(
    fields: &'a [ComponentField<'b>],
    modules: &mut Vec<&'a [ModuleField<'b>]>,
    definitions: &mut Vec<Span>,
) {
    for field in fields {
        match field {
            ComponentField::CoreModule(CoreModule {
                kind: CoreModuleKind::Inline { fields },
                ..
            }) => {
                modules.push(fields);
            }
            ComponentField::Component(NestedComponent {
                kind: NestedComponentKind::Inline(fields),
                ..
            }) => {
                flatten(fields, modules, definitions);
            }
            ComponentField::CoreInstance(field) => definitions.push(field.span),
            ComponentField::Instance(field) => definitions.push(field.span),
            ComponentField::Alias(field) => definitions.push(field.span),
            ComponentField::Type(field) => definitions.push(field.span),
            ComponentField::CanonicalFunc(field) => definitions.push(field.span),
            ComponentField::Import(field) => definitions.push(field.span),
            ComponentField::Export(field) => definitions.push(field.span),
            _ => {}
        }
    }
}

fn definition_starts(payload: &Payload<'_>) -> Vec<u64> {
    match payload {
        Payload::InstanceSection(section) => starts(section.clone()),
        Payload::ComponentInstanceSection(section) => starts(section.clone()),
        Payload::ComponentAliasSection(section) => starts(section.clone()),
        Payload::ComponentTypeSection(section) => starts(section.clone()),
        Payload::ComponentCanonicalSection(section) => starts(section.clone()),
        Payload::ComponentImportSection(section) => starts(section.clone()),
        Payload::ComponentExportSection(section) => starts(section.clone()),
        _ => Vec::new(),
    }
}

fn starts<'a, T: FromReader<'a>>(section: SectionLimited<'a, T>) -> Vec<u64> {
    section.into_iter_with_offsets().map_while(|item| Some(item.ok()?.0)).collect()
}

fn place(field: &ModuleField<'_>) -> Option<(SectionId, Span)> {
    Some(match field {
        ModuleField::Type(field) => (SectionId::Type, field.span),
        ModuleField::Rec(field) => (SectionId::Type, field.span),
        ModuleField::Import(field) => (SectionId::Import, field.span),
        ModuleField::Func(field) => (SectionId::Function, field.span),
        ModuleField::Table(field) => (SectionId::Table, field.span),
        ModuleField::Memory(field) => (SectionId::Memory, field.span),
        ModuleField::Tag(field) => (SectionId::Tag, field.span),
        ModuleField::Global(field) => (SectionId::Global, field.span),
        ModuleField::Export(field) => (SectionId::Export, field.span),
        ModuleField::Start(function) => (SectionId::Start, function.span()),
        ModuleField::Elem(field) => (SectionId::Element, field.span),
        ModuleField::Data(field) => (SectionId::Data, field.span),
        ModuleField::Custom(_) => return None,
    })
}

fn instruction_origins(fields: &[ModuleField<'_>], section: BinaryReader<'_>) -> Vec<(u64, Span)> {
    let functions = fields.iter().filter_map(|field| match field {
        ModuleField::Func(function) => Some(function),
        _ => None,
    });
    let bodies = CodeSectionReader::new(section)
        .into_iter()
        .flat_map(SectionLimited::into_iter_with_offsets);
    let mut origins = Vec::new();
    for ((start, body), function) in bodies.map_while(Result::ok).zip(functions) {
        origins.push((start, function.span));
        if let (FuncKind::Inline { expression, .. }, Ok(operators)) =
            (&function.kind, body.get_operators_reader())
        {
            let starts = operators.into_iter_with_offsets().map_while(|item| Some(item.ok()?.1));
            let spans = expression.instr_spans.iter().flatten().copied();
            origins.extend(starts.zip(spans.chain([function.span])));
        }
    }
    origins
}
