//! Textual LLVM IR, versions 14 to 22, and bitcode by way of LLVM's own tools.

mod attributes;
mod bitcode;
mod constants;
mod cursor;
mod data_layout;
mod head;
mod keys;
mod metadata;
mod origin;
mod read;
mod reuse;
mod scan;
mod syntax;
#[cfg(test)]
mod tests;
mod type_layout;
mod types;
mod write;

use std::any::Any;
use std::sync::Arc;

use bytes::Bytes;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::cursor::{Cursor, Name, unescape};
use self::data_layout::DataLayout;
use self::head::Head;
use self::metadata::{Metadata, Nodes};
use self::scan::{BLOCK_ADDRESS, Entity, PartialHeader, Piece, Scan};
use self::syntax::Syntax;
use self::type_layout::NamedType;
use super::llvm_rules::{Attributes, libcall_family, place_by_pragma};
use super::{
    AnySyntax, BYTE_ORDER_MARK, Chunk, Editor, Item, KeyOf, Origin, ParseError, Parsed, Part,
    Reader, Reading, Reuse, SourceMap, Split, Writer, Written,
};
use crate::ir::{Header, ImpliedBy, Key, Kind, LinkFlags, Linkage, Plan, Rooting, Routine};

/// All that is no symbol. An edit to any of it makes a new module.
struct LlvmModule {
    /// The text as it was split. The offsets here are into it.
    text: Bytes,
    nodes: Nodes,
    groups: FxHashMap<u32, Attributes>,
    /// Where the list starts of each group that names symbols.
    naming_groups: FxHashMap<u32, u32>,
    types: FxHashMap<Name<'static>, NamedType>,
    /// The labels that a `blockaddress` names, by the key of their function.
    taken: FxHashMap<Key, FxHashSet<Name<'static>>>,
    /// The lengths of the fillers that a removal may change, so that others are passed unread.
    fragile_lengths: FxHashSet<usize>,
    data_layout: DataLayout,
    /// The variable that the stack protector reads, if a module flag names one.
    stack_guard: Option<Box<[u8]>>,
    has_summary: bool,
    has_interposition: bool,
    /// Any instruction may raise an exception.
    catches_faults: bool,
    is_bitcode: bool,
}

pub(crate) fn split(input: Bytes, _: &Reading) -> Result<Split, ParseError> {
    let is_bitcode = bitcode::is_bitcode(&input);
    let text = if is_bitcode { bitcode::disassemble(&input)? } else { input };
    let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let mut scan = Scan::all(&text, mark)?;
    let pieces = std::mem::take(&mut scan.pieces);
    let module = LlvmModule::new(text.clone(), scan, &pieces, is_bitcode)?;
    let mut chunks = Vec::from_iter((mark > 0).then_some(Chunk { len: mark, header: None }));
    chunks.par_extend(pieces.into_par_iter().with_min_len(1024).map(|piece| module.chunk(piece)));
    let headers = chunks.iter_mut().filter_map(|chunk| chunk.header.as_mut());
    for (ordinal, header) in headers.filter(|header| header.kind == Kind::Loose).enumerate() {
        Arc::make_mut(header).key = keys::assembly_key(ordinal).into();
    }
    let translated = is_bitcode.then_some(text);
    Ok(Split { reader: Arc::new(module), translated, chunks, warnings: Vec::new() })
}

impl LlvmModule {
    fn new(
        text: Bytes,
        scan: Scan<'_>,
        pieces: &[Piece<'_>],
        is_bitcode: bool,
    ) -> Result<Self, ParseError> {
        let fragile = pieces.iter().filter(|piece| matches!(piece.entity, Entity::Fragile));
        let types =
            scan.types.into_iter().map(|(name, at)| (name.into_owned(), NamedType::new(at)));
        let (layout, triple) = (scan.data_layout.unwrap_or_default(), scan.triple);
        let mut module = Self {
            text,
            nodes: Nodes::new(scan.nodes)?,
            groups: FxHashMap::default(),
            naming_groups: scan.naming_groups.into_iter().collect(),
            types: types.collect(),
            taken: FxHashMap::default(),
            fragile_lengths: fragile.map(|piece| piece.len).collect(),
            data_layout: DataLayout::new(layout, triple.unwrap_or_default()),
            stack_guard: None,
            has_summary: scan.has_summary,
            has_interposition: false,
            catches_faults: false,
            is_bitcode,
        };
        for (number, attributes) in scan.groups {
            *module.groups.entry(number).or_default() |= attributes;
        }
        for (function, label) in scan.addresses {
            let labels = module.taken.entry(Key::from_slice(&function.global_key())).or_default();
            labels.insert(label.into_owned());
        }
        let flags = scan.module_flags.map(|at| Cursor::new(&module.text, at as usize));
        let flag = |name| module.metadata().flag(flags?, name);
        let is_set = |name| flag(name).is_some_and(|mut it| it.ty().is_ok() && it.word() != b"0");
        let guard = flag(b"stack-protector-guard-symbol").and_then(Cursor::metadata_string);
        (module.has_interposition, module.catches_faults, module.stack_guard) = (
            is_set(b"SemanticInterposition"),
            is_set(b"eh-asynch"),
            guard.map(|name| unescape(name).into()),
        );
        Ok(module)
    }

    fn metadata(&self) -> Metadata<'_> {
        Metadata { text: &self.text, nodes: &self.nodes }
    }

    fn group(&self, number: u32) -> Attributes {
        self.groups.get(&number).copied().unwrap_or_default()
    }

    fn chunk(&self, piece: Piece<'_>) -> Chunk {
        let header = match piece.entity {
            Entity::Symbol(partial) => Some(Arc::new(self.header(*partial))),
            Entity::Inert | Entity::Fragile => None,
        };
        Chunk { len: piece.len, header }
    }

    fn header(&self, partial: PartialHeader<'_>) -> Header {
        let PartialHeader { mut header, declared, groups, defines_in_assembly, variable_type } =
            partial;
        header.holds_pointers =
            variable_type.is_some_and(|ty| self.layout(ty).is_none_or(|it| it.has_pointers));
        if let Some(mut declared) = declared {
            let add_groups = |own| groups.iter().fold(own, |all, &number| all | self.group(number));
            declared.attributes = declared.attributes.map(add_groups);
            declared.interposable &= self.has_interposition;
            declared.other_address_space |=
                declared.attributes.is_some() && self.data_layout.has_program_space;
            declared.describe(&mut header);
            // C++ says `nobuiltin` of its allocator, whose meaning a replacement must keep.
            if declared.attributes.is_some_and(|own| own.contains(Attributes::NO_BUILTIN))
                && !header.name.starts_with("_Z")
            {
                header.routine = Routine::Unknown;
            }
            if add_groups(Attributes::empty()).contains(Attributes::WALKED_SECTION) {
                place_by_pragma(&mut header);
            }
            if defines_in_assembly && header.linkage != Linkage::Elsewhere {
                let reason = "its assembly text defines a symbol";
                header.rooting = Rooting::Implied(ImpliedBy::Placement, reason);
                header.link_flags -= LinkFlags::REPLACEABLE;
            }
            if matches!(header.rooting, Rooting::Implied(ImpliedBy::CodeGenerator, _)) {
                header.libcall = libcall_family(&header.name);
            }
            // A `blockaddress` needs the body of its function.
            if self.taken.contains_key(&header.key) {
                header.link_flags -= LinkFlags::REPLACEABLE;
            }
        }
        if keys::number(&header.key).is_some() {
            header.linkage = Linkage::Private;
        }
        header
    }

    /// Whether a symbol reads the same in both modules, if its text and its lookups are the same.
    fn agrees_with(&self, other: &Self, key: &Key) -> bool {
        self.taken.get(key) == other.taken.get(key)
            && self.catches_faults == other.catches_faults
            && self.data_layout == other.data_layout
            && self.stack_guard == other.stack_guard
    }
}

impl Reader for LlvmModule {
    fn read(&self, header: &Header, text: &Bytes) -> Result<Parsed, ParseError> {
        read::read(self, header, text)
    }

    fn spell(&self, key: &[u8]) -> String {
        keys::spell(key)
    }

    fn warning(&self, item: Item<'_>) -> Option<ParseError> {
        let at = item.parsed.syntax.downcast_ref::<Syntax>()?.unknown? as usize;
        Some(ParseError::new(at, "this instruction is unknown, so it stays with all that it names"))
    }

    fn data_size(&self, item: Item<'_>) -> u64 {
        let head = (item.header.kind == Kind::Global).then(|| Cursor::new(item.text, 0));
        let contents = head.and_then(|mut cursor| Head::parse(&mut cursor).ok()?.contents);
        let layout = contents.and_then(|it| self.layout(Cursor::new(item.text, it.type_at)));
        layout.map_or(0, |layout| layout.size)
    }

    fn is_linkable(&self) -> bool {
        true
    }

    fn string(&self, item: Item<'_>) -> Option<String> {
        let mut cursor = Cursor::new(item.text, 0);
        (item.header.kind == Kind::Global).then_some(())?;
        while !(cursor.keyword("global") || cursor.keyword("constant")) {
            cursor.skip().ok()?;
        }
        cursor.ty().ok().filter(|_| cursor.keyword("c"))?;
        super::as_string(&cursor::unescape(cursor.string().ok()?))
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

impl Writer for LlvmModule {
    fn write(&self, parts: &[Part<'_>], key_of: KeyOf<'_>) -> Result<Written, ParseError> {
        let mut written = write::write(self, parts, key_of)?;
        if self.is_bitcode {
            written.pieces = vec![bitcode::assemble(&written.pieces, self.has_summary)?];
        } else if self.has_summary {
            let warning = "the module summary would be stale, so it was dropped: \
                `opt -module-summary` makes a new one";
            written.warnings.push(warning.to_owned());
        }
        Ok(written)
    }

    fn declaration(&self, item: Item<'_>) -> Result<Bytes, ParseError> {
        write::declaration(item.header.kind, item.text)
    }

    fn emit_early(
        &self,
        item: Item<'_>,
        plan: Option<&Plan>,
        key_of: KeyOf<'_>,
    ) -> Option<AnySyntax> {
        Some(Box::new(write::emit_early(self, item, plan, key_of)?))
    }
}

impl Editor for LlvmModule {
    fn resplit(&self, old: &[(Option<&Header>, &Bytes)], new: &Bytes) -> Option<Vec<Chunk>> {
        let is_contained = |&(header, text): &(Option<&Header>, &Bytes)| match header {
            Some(header) => header.kind != Kind::Loose && BLOCK_ADDRESS.find(text).is_none(),
            None => Cursor::new(text, 0).is_done(),
        };
        // Without white space at either end, the text could run into its neighbours.
        let starts_apart = |text: &[u8]| text.first().is_none_or(u8::is_ascii_whitespace);
        let is_apart = (new.is_empty() || new.ends_with(b"\n"))
            && (starts_apart(new) || old.first().is_some_and(|(_, text)| !starts_apart(text)));
        if !is_apart || !old.iter().all(is_contained) {
            return None;
        }
        let scan = Scan::all(new, 0).ok().filter(Scan::has_only_symbols)?;
        Some(scan.pieces.into_iter().map(|piece| self.chunk(piece)).collect())
    }

    fn reuse(&self, before: &dyn Reader, old: Item<'_>, header: &Header, text: &Bytes) -> Reuse {
        let before = (before as &dyn Any).downcast_ref::<Self>();
        let is_comparable = before.is_some_and(|before| self.agrees_with(before, &header.key))
            && (old.header.kind, old.header.pinned) == (header.kind, header.pinned);
        is_comparable.then(|| reuse::reuse(self, old, text)).flatten().unwrap_or(Reuse::ReadAgain)
    }
}

impl SourceMap for LlvmModule {
    fn start(&self, item: Item<'_>) -> usize {
        Cursor::new(item.text, 0).at
    }

    fn origin(&self, item: Item<'_>, at: Option<usize>) -> Origin {
        Origin { id: None, frames: origin::frames(self.metadata(), item, at) }
    }

    fn inlined(&self, item: Item<'_>) -> Vec<String> {
        origin::inlined(self.metadata(), item.text)
    }
}
