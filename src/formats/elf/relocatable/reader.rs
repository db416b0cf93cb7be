//! Answers the workspace's questions about the symbols of an object.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::debug;
use super::parse::Object;
use super::symbols::Node;
use crate::formats::dwarf::Dwarf;
use crate::formats::elf::frames::Frames;
use crate::formats::elf::image::Image;
use crate::formats::elf::strings;
use crate::formats::{Chunk, Item, Origin, ParseError, Parsed, Reader, SourceMap, Split, Unit};
use crate::ir::{Builder, Header, Key, Kind, Owner, Section, Sections, Storage};

pub struct Relocatable {
    image: Image,
    nodes: Vec<Node>,
    by_key: FxHashMap<Key, usize>,
    /// The last is that of the common symbols.
    sections: Sections,
    /// See [`Object::addresses`].
    addresses: Vec<u64>,
    source: Option<String>,
    dwarf: OnceLock<Dwarf>,
    frames: OnceLock<Frames>,
}

impl Relocatable {
    pub fn split(object: Object<'_>, nodes: Vec<Node>) -> Split {
        let Object { image, addresses, source, .. } = object;
        let bytes = |node: &Node| -> Option<Range<usize>> {
            let section = &image.sections[node.section.filter(|_| !node.addresses.is_empty())?];
            let start = section.offset? + (node.addresses.start - section.addresses.start) as usize;
            Some(start..start + node.size as usize)
        };
        let mut symbols: Vec<_> = nodes.iter().map(|node| (bytes(node), &node.header)).collect();
        symbols.sort_by_key(|(bytes, _)| bytes.as_ref().map_or(usize::MAX, |bytes| bytes.start));
        let (mut chunks, mut end) = (Vec::with_capacity(symbols.len()), 0);
        for (bytes, header) in symbols {
            let bytes = bytes.filter(|bytes| bytes.start >= end).unwrap_or(end..end);
            chunks.extend(
                (bytes.start > end).then(|| Chunk { len: bytes.start - end, header: None }),
            );
            chunks.push(Chunk { len: bytes.len(), header: Some(Arc::new(header.clone())) });
            end = bytes.end;
        }
        chunks.push(Chunk { len: image.file.len() - end, header: None });

        let section = |name, storage, size| Section { name, storage, size, padding: 0 };
        let common = nodes.iter().filter(|node| node.section.is_none());
        let common = common.fold(0, |total: u64, node| total.saturating_add(node.size));
        let placed = image.sections.iter();
        let placed = placed
            .map(|it| section(it.name.clone(), it.storage, it.addresses.end - it.addresses.start));
        let list = placed.chain([section("COMMON".into(), Storage::Bss, common)]).collect();
        let reader = Self {
            image,
            by_key: nodes.iter().map(|node| node.header.key.clone()).zip(0..).collect(),
            nodes,
            sections: Sections { is_linked: false, list },
            addresses,
            source,
            dwarf: OnceLock::new(),
            frames: OnceLock::new(),
        };
        Split { reader: Arc::new(reader), translated: None, chunks, warnings: Vec::new() }
    }

    fn node(&self, header: &Header) -> &Node {
        &self.nodes[self.by_key[&header.key]]
    }

    /// Where a symbol of this kind starts, if it has bytes.
    fn address(&self, item: Item<'_>, kind: Kind) -> Option<u64> {
        let addresses = &self.node(item.header).addresses;
        (item.header.kind == kind && !addresses.is_empty()).then_some(addresses.start)
    }

    fn contents_of(&self, name: &str) -> Option<Bytes> {
        debug::section(&self.image.file, &self.addresses, name)
    }

    fn dwarf(&self) -> &Dwarf {
        let load = || Dwarf::load(self.image.is_little_endian, false, |it| self.contents_of(it));
        self.dwarf.get_or_init(load)
    }
}

impl Reader for Relocatable {
    fn read(&self, header: &Header, _: &Bytes) -> Result<Parsed, ParseError> {
        let (node, mut builder) = (self.node(header), Builder::default());
        for edge in &node.edges {
            let slot = builder.slot(&self.nodes[edge.to].header.key, true);
            builder.symbol_use(Owner::Symbol, edge.kind, slot, edge.at as usize);
        }
        node.indirect_calls.iter().for_each(|&at| builder.indirect_call(at as usize));
        Ok(Parsed { lowered: builder.finish(), syntax: Box::new(()) })
    }

    fn spell(&self, key: &[u8]) -> String {
        format!("`{}`", String::from_utf8_lossy(key))
    }

    fn is_linkable(&self) -> bool {
        true
    }

    fn unit(&self) -> Unit {
        Unit::Bytes
    }

    fn code_size(&self, item: Item<'_>) -> u64 {
        if item.header.kind == Kind::Function { self.node(item.header).size } else { 0 }
    }

    fn data_size(&self, item: Item<'_>) -> u64 {
        self.node(item.header).size - self.code_size(item)
    }

    fn sections(&self) -> Option<&Sections> {
        Some(&self.sections)
    }

    fn section_of(&self, item: Item<'_>) -> Option<usize> {
        let node = self.node(item.header);
        node.section.or((node.size > 0).then(|| self.sections.list.len() - 1))
    }

    fn stack_frame(&self, item: Item<'_>) -> Option<u64> {
        let read = || Frames::read(&self.image, |name| self.contents_of(name));
        let address = self.address(item, Kind::Function)?;
        self.frames.get_or_init(read).size_at(address)
    }

    fn string(&self, item: Item<'_>) -> Option<String> {
        let text = strings::text(item.text).filter(|_| item.header.kind == Kind::Global)?;
        // A section without names may hold many strings.
        item.text[text.len()..].iter().all(|&byte| byte == 0).then(|| text.to_owned())
    }

    fn source_map(&self) -> &dyn SourceMap {
        self
    }
}

impl SourceMap for Relocatable {
    fn origin(&self, item: Item<'_>, at: Option<usize>) -> Origin {
        let frames = match (self.address(item, Kind::Function), at) {
            (Some(code), Some(at)) => self.dwarf().frames(code + at as u64),
            (Some(code), None) => Vec::from_iter(self.dwarf().function(code)),
            (None, _) => {
                let data = self.address(item, Kind::Global);
                Vec::from_iter(data.and_then(|data| self.dwarf().variable(data)))
            }
        };
        Origin { id: None, frames }
    }

    fn source_file(&self, item: Item<'_>) -> Option<String> {
        let declared = self.origin(item, None).frames.pop().map(|frame| frame.file);
        declared.or_else(|| self.source.clone().filter(|_| item.header.kind != Kind::Declaration))
    }

    fn inlined(&self, item: Item<'_>) -> Vec<String> {
        let code = self.address(item, Kind::Function);
        code.map(|code| self.dwarf().inlined(code)).unwrap_or_default()
    }
}
