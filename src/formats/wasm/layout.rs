//! Validates all of a module but its function bodies, and notes where everything stands.

use std::iter;
use std::ops::Range;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use wasm_encoder::SectionId;
use wasmparser::types::Types;
use wasmparser::{
    BinaryReader, BlockType, CompositeInnerType, Data, DataKind, FromReader, FuncToValidate,
    GlobalType, MemoryType, Operator, Parser, Payload, RecGroup, SectionLimited, TypeRef,
    ValidPayload, Validator, ValidatorResources,
};

use super::fragment::number_len;
use super::imports::{self, Import};
use super::operators::{self, Class};
use super::references::References;
use super::segments::Segment;
use super::sites::TABLE_WITH_INITIALISER;
use super::space::{PerSpace, Space};
use super::{FEATURES, STUB, reader_at};
use crate::formats::ParseError;

/// How many data segments are sure to be symbols of their own. A linker makes only a few.
const SEPARATE_SEGMENTS: usize = 32;
/// Unless a memory states its own.
const PAGE_SIZE_LOG2: u32 = 16;

pub(super) struct Section {
    pub id: u8,
    /// With its id and size.
    pub whole: Range<usize>,
    pub contents: Range<usize>,
    /// The name of a custom section, and where its data starts.
    pub custom: Option<(Box<str>, usize)>,
}

impl Section {
    /// Its contents, without the name of a custom section.
    pub fn data(&self) -> Range<usize> {
        self.custom.as_ref().map_or(self.contents.start, |custom| custom.1)..self.contents.end
    }
}

/// An import or a definition.
pub(super) struct Entry {
    pub space: Space,
    pub index: u32,
    pub imported: bool,
    pub range: Range<usize>,
}

pub(super) struct Export {
    pub name: Box<str>,
    pub space: Space,
    pub index: u32,
    /// The name and kind, without the index.
    pub head: Range<usize>,
}

pub(super) struct TypeInfo {
    /// The first type of its recursion group.
    pub group: u32,
    /// The first type that is the same as this one.
    pub canonical: u32,
    pub supertype: Option<u32>,
    /// Of a structure, its fields.
    pub params: Box<[Class]>,
    pub results: Box<[Class]>,
    pub at: usize,
}

pub(super) struct Global {
    pub ty: GlobalType,
    /// The bits that it starts with, if one constant gives them.
    pub initial: Option<u64>,
}

pub(super) struct Memory {
    pub ty: MemoryType,
    /// It is imported or exported.
    pub is_visible: bool,
    /// Its active segments, a run by its first.
    pub segments: Vec<u32>,
}

pub(super) struct DataSegment {
    /// `None` if it is passive.
    pub memory: Option<u32>,
    /// Where it is copied to, if a constant says so.
    pub address: Option<u64>,
    /// Copying it is sure not to trap.
    pub fits: bool,
    pub bytes: Range<usize>,
}

/// Where a module stands in a component. The default is for one that is a file by itself.
#[derive(Default)]
pub(super) struct Place {
    /// Its position among the modules of the file.
    pub number: u32,
    /// Its offset in the file. All other offsets count from here.
    pub start: usize,
    /// The component hands the module itself on, so any of its exports may be used.
    pub is_open: bool,
}

#[derive(Default)]
pub(super) struct Layout {
    pub place: Place,
    pub binary: Bytes,
    pub sections: Vec<Section>,
    /// In the order of the file.
    pub entries: Vec<Entry>,
    pub imports: Vec<Import>,
    /// See [`imports::recounted`]. The output must suit the tools that made the input.
    pub counts_each_import: bool,
    pub exports: Vec<Export>,
    pub start: Option<u32>,
    pub types: Vec<TypeInfo>,
    /// The type of each function.
    pub functions: Vec<u32>,
    pub globals: Vec<Global>,
    /// The size that each table has at least.
    pub tables: Vec<u64>,
    pub segments: Vec<Segment>,
    pub memories: Vec<Memory>,
    pub data: Vec<DataSegment>,
    pub references: References,
    /// Present if the module has a function body.
    pub resources: Option<ValidatorResources>,
    tags: Vec<u32>,
    /// Positions in `entries`.
    positions: PerSpace<Vec<u32>>,
}

pub(super) fn narrow(range: Range<u64>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Layout {
    pub fn parse(binary: Bytes) -> Result<Self, ParseError> {
        let mut layout = Self { binary: binary.clone(), ..Self::default() };
        let (mut parser, mut validator) = (Parser::new(0), Validator::new_with_features(FEATURES));
        parser.set_features(FEATURES);
        for payload in parser.parse_all(&binary) {
            let recounted;
            let mut payload = payload?;
            if let Payload::ImportSection(section) = &payload
                && let Some(contents) = imports::recounted(&binary[narrow(section.range())])
            {
                recounted = contents;
                let reader =
                    BinaryReader::new_features(&recounted, section.range().start, FEATURES);
                payload = Payload::ImportSection(SectionLimited::new(reader)?);
                layout.counts_each_import = true;
            }
            match validator.payload(&payload)? {
                ValidPayload::Func(function, body) => {
                    layout.resources.get_or_insert(function.resources);
                    layout.note_body(body.range().end as usize);
                }
                ValidPayload::End(types) => {
                    layout.find_equal_types(&types);
                    layout.references = References::new(&layout, types.as_ref());
                }
                _ => layout.note_section(payload)?,
            }
        }
        layout.refuse_object_file()?;
        Ok(layout)
    }

    pub fn count(&self, space: Space) -> usize {
        self.positions[space].len()
    }

    /// For a type, its recursion group. For a data segment, the run that it is in.
    pub fn entry(&self, space: Space, index: u32) -> &Entry {
        &self.entries[self.positions[space][index as usize] as usize]
    }

    pub fn is_in_component(&self) -> bool {
        self.place.start > 0
    }

    /// Whether an offset into the file is in an import or a definition.
    pub fn has_entry_at(&self, offset: usize) -> bool {
        let Some(at) = offset.checked_sub(self.place.start) else { return false };
        let before = self.entries.partition_point(|entry| entry.range.start <= at);
        self.entries[..before].last().is_some_and(|entry| entry.range.contains(&at))
    }

    pub fn section(&self, id: SectionId) -> Option<&Section> {
        self.sections.iter().find(|section| section.id == id as u8)
    }

    pub fn custom(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.custom.as_ref().is_some_and(|c| &*c.0 == name))
    }

    /// A reader of what follows a custom section's name.
    pub fn custom_data(&self, section: &Section) -> BinaryReader<'_> {
        reader_at(&self.binary[..section.contents.end], section.data().start)
    }

    pub fn import(&self, entry: &Entry) -> Option<&Import> {
        let found =
            self.imports.binary_search_by_key(&entry.range.start, |import| import.own.start);
        found.ok().map(|position| &self.imports[position])
    }

    /// The bytes of all types, without their count.
    pub fn type_definitions(&self) -> &[u8] {
        let Some(last) = self.types.len().checked_sub(1) else { return &[] };
        &self.binary
            [self.entry(Space::Type, 0).range.start..self.entry(Space::Type, last as u32).range.end]
    }

    pub fn signature(&self, function: u32) -> &TypeInfo {
        &self.types[self.functions[function as usize] as usize]
    }

    /// The canonical types of the calls that can reach a function: its own and its supertypes.
    pub fn call_types(&self, function: u32) -> impl Iterator<Item = u32> {
        let supertype = |ty: &&TypeInfo| ty.supertype.map(|up| &self.types[up as usize]);
        iter::successors(Some(self.signature(function)), supertype).map(|ty| ty.canonical)
    }

    /// Whether a stub would be no smaller than the function, which is an import or a stub itself.
    pub fn is_minimal(&self, function: u32) -> bool {
        let entry = self.entry(Space::Function, function);
        entry.imported || self.binary[entry.range.clone()] == *STUB
    }

    /// Whether a data segment shares its symbol with others.
    pub fn is_in_run(&self, data: u32) -> bool {
        let first = |data: u32| self.entry(Space::Data, data).index;
        first(data) != data || (data as usize + 1) < self.data.len() && first(data + 1) == data
    }

    /// Whether an expression gives the first contents of a table's slots.
    pub fn has_initializer(&self, table: u32) -> bool {
        let entry = self.entry(Space::Table, table);
        !entry.imported && self.binary[entry.range.start] == TABLE_WITH_INITIALISER
    }

    pub fn tag_arity(&self, tag: u32) -> usize {
        self.types[self.tags[tag as usize] as usize].params.len()
    }

    /// The parameters and results of a block.
    pub fn block_signature(&self, ty: BlockType) -> (&[Class], &[Class]) {
        match ty {
            BlockType::Empty => (&[], &[]),
            BlockType::Type(result) => (&[], Class::from(result).alone()),
            BlockType::FuncType(index) => {
                let TypeInfo { params, results, .. } = &self.types[index as usize];
                (params, results)
            }
        }
    }

    pub fn validator(&self, function: u32) -> FuncToValidate<&ValidatorResources> {
        let resources = self.resources.as_ref().expect("noted with the first body");
        let ty = self.functions[function as usize];
        FuncToValidate { resources, index: function, ty, features: FEATURES }
    }

    fn note_section(&mut self, payload: Payload<'_>) -> Result<(), ParseError> {
        let Some((id, contents)) = payload.as_section() else { return Ok(()) };
        let (contents, start) = (narrow(contents), self.sections.last().map(|last| last.whole.end));
        let whole = start.unwrap_or(wasm_encoder::Module::HEADER.len())..contents.end;
        let mut section = Section { id, whole, contents, custom: None };
        match payload {
            Payload::TypeSection(groups) => {
                each(groups, |group, range| self.note_types(group, range))
            }
            Payload::ImportSection(section) => {
                imports::parse(&self.binary, section).map(|imports| {
                    imports
                        .iter()
                        .for_each(|import| self.note_import(import.ty, import.own.clone()));
                    self.imports = imports;
                })
            }
            Payload::FunctionSection(types) => each(types, |ty, _| self.functions.push(ty)),
            Payload::TableSection(tables) => each(tables, |table, range| {
                self.tables.push(table.ty.initial);
                self.note(Space::Table, false, range);
            }),
            Payload::MemorySection(all) => each(all, |ty, range| {
                self.memories.push(Memory { ty, is_visible: false, segments: Vec::new() });
                self.note(Space::Memory, false, range);
            }),
            Payload::TagSection(tags) => each(tags, |tag, range| {
                self.tags.push(tag.func_type_idx);
                self.note(Space::Tag, false, range);
            }),
            Payload::GlobalSection(globals) => each(globals, |global, range| {
                let initial = lone_constant(&global.init_expr);
                self.globals.push(Global { ty: global.ty, initial });
                self.note(Space::Global, false, range);
            }),
            Payload::ExportSection(all) => {
                each(all, |export, range| self.note_export(export, range))
            }
            Payload::StartSection { func, .. } => {
                self.start = Some(func);
                Ok(())
            }
            Payload::ElementSection(segments) => segments.into_iter().try_for_each(|segment| {
                let range = narrow(segment?.range);
                self.segments.push(Segment::parse(&self.binary[range.clone()])?);
                self.note(Space::Element, false, range);
                Ok(())
            }),
            Payload::DataSection(all) => each(all, |data, range| self.note_data(data, range)),
            Payload::CustomSection(custom) => {
                section.custom = Some((custom.name().into(), custom.data_offset() as usize));
                Ok(())
            }
            _ => Ok(()),
        }?;
        self.sections.push(section);
        Ok(())
    }

    fn note(&mut self, space: Space, imported: bool, range: Range<usize>) {
        let index = self.count(space) as u32;
        self.positions[space].push(self.entries.len() as u32);
        self.entries.push(Entry { space, index, imported, range });
    }

    /// Optimisers cut data into thousands of active segments. Those of one fate share symbols.
    fn note_data(&mut self, data: Data<'_>, range: Range<usize>) {
        let (memory, address) = match data.kind {
            DataKind::Active { memory_index, offset_expr } => {
                (Some(memory_index), lone_constant(&offset_expr))
            }
            DataKind::Passive => (None, None),
        };
        let fits = memory.zip(address).is_some_and(|(memory, address)| {
            let ty = &self.memories[memory as usize].ty;
            let size = u128::from(ty.initial) << ty.page_size_log2.unwrap_or(PAGE_SIZE_LOG2);
            u128::from(address) + data.data.len() as u128 <= size.min(u64::MAX.into())
        });
        let joins = memory.is_some()
            && self.data.len() > SEPARATE_SEGMENTS
            && self.data.last().is_some_and(|last| (last.memory, last.fits) == (memory, fits));
        if let (Some(memory), false) = (memory, joins) {
            self.memories[memory as usize].segments.push(self.data.len() as u32);
        }
        let bytes = range.end - data.data.len()..range.end;
        self.data.push(DataSegment { memory, address, fits, bytes });
        match self.entries.last_mut() {
            Some(run) if joins => {
                run.range.end = range.end;
                self.positions[Space::Data].push(self.entries.len() as u32 - 1);
            }
            _ => self.note(Space::Data, false, range),
        }
    }

    fn note_body(&mut self, end: usize) {
        let section = self.sections.last().map_or(0, |code| code.contents.start);
        let first = section + number_len(&self.binary[section..]);
        let start = self.entries.last().map_or(first, |entry| entry.range.end.max(first));
        self.note(Space::Function, false, start..end);
    }

    fn note_types(&mut self, types: RecGroup, range: Range<usize>) {
        let group = self.types.len() as u32;
        for (at, ty) in types.into_types_and_offsets() {
            let classes =
                |types: &[wasmparser::ValType]| types.iter().map(|&ty| ty.into()).collect();
            let (params, results) = match &ty.composite_type.inner {
                CompositeInnerType::Func(ty) => (classes(ty.params()), classes(ty.results())),
                CompositeInnerType::Struct(ty) => {
                    let fields = ty.fields.iter().map(|field| field.element_type.unpack().into());
                    (fields.collect(), Box::default())
                }
                _ => Default::default(),
            };
            let supertype = ty.supertype_idxs.first().and_then(|index| index.as_module_index());
            let at = at as usize;
            self.types.push(TypeInfo { group, canonical: 0, supertype, params, results, at });
        }
        if self.types.len() > group as usize {
            self.note(Space::Type, false, range);
            self.positions[Space::Type].resize(self.types.len(), self.entries.len() as u32 - 1);
        }
    }

    fn note_import(&mut self, ty: TypeRef, range: Range<usize>) {
        let space = match ty {
            TypeRef::Func(ty) | TypeRef::FuncExact(ty) => {
                self.functions.push(ty);
                Space::Function
            }
            TypeRef::Table(ty) => {
                self.tables.push(ty.initial);
                Space::Table
            }
            TypeRef::Global(ty) => {
                self.globals.push(Global { ty, initial: None });
                Space::Global
            }
            TypeRef::Tag(ty) => {
                self.tags.push(ty.func_type_idx);
                Space::Tag
            }
            TypeRef::Memory(ty) => {
                self.memories.push(Memory { ty, is_visible: true, segments: Vec::new() });
                Space::Memory
            }
        };
        self.note(space, true, range);
    }

    fn note_export(&mut self, export: wasmparser::Export<'_>, range: Range<usize>) {
        let name_start = range.start + number_len(&self.binary[range.start..]);
        let head = range.start..name_start + export.name.len() + 1;
        let (name, space) = (export.name.into(), export.kind.into());
        if space == Space::Memory {
            self.memories[export.index as usize].is_visible = true;
        }
        self.exports.push(Export { name, space, index: export.index, head });
    }

    fn find_equal_types(&mut self, types: &Types) {
        let mut first = FxHashMap::default();
        for (index, ty) in (0..).zip(&mut self.types) {
            ty.canonical =
                *first.entry(types.as_ref().core_type_at_in_module(index)).or_insert(index);
        }
    }

    /// A linked module may have kept its `linking` section too, but then it exports something and
    /// no longer waits for the linker's memory.
    fn refuse_object_file(&self) -> Result<(), ParseError> {
        let Some(linking) = self.custom("linking") else { return Ok(()) };
        let mut imports = self.imports.iter().filter_map(|import| import.names(&self.binary));
        if self.exports.is_empty() || imports.any(|(_, field)| field == "__linear_memory") {
            let message = "this is an object file: link it first, and prune the result";
            return Err(ParseError::new(linking.whole.start, message));
        }
        Ok(())
    }
}

/// Visits the items of a section, each with its bytes.
pub(super) fn each<'a, T: FromReader<'a>>(
    section: SectionLimited<'a, T>,
    mut visit: impl FnMut(T, Range<usize>),
) -> wasmparser::Result<()> {
    let mut items = section.into_iter();
    let mut start = items.original_position();
    while let Some(item) = items.next() {
        let end = items.original_position();
        visit(item?, narrow(start..end));
        start = end;
    }
    Ok(())
}

/// The bits of an expression that is one constant.
pub(super) fn lone_constant(expression: &wasmparser::ConstExpr<'_>) -> Option<u64> {
    let mut operators = expression.get_operators_reader();
    let (_, bits) = operators::constant(&operators.read().ok()?)?;
    matches!(operators.read(), Ok(Operator::End)).then_some(bits)
}
