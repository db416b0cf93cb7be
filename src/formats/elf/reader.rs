//! Answers the workspace's questions about the symbols of a linked program.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::frames::Frames;
use super::graph::{Graph, Node, Place};
use super::image::{FIRST_IMPORT, IMPORT_STRIDE, Image, Language, Role};
use super::regions::Content;
use super::{code, strings};
use crate::formats::dwarf::Dwarf;
use crate::formats::{Chunk, Item, Origin, ParseError, Parsed, Reader, SourceMap, Split, Unit};
use crate::ir::{ArgumentValue, Builder, CallArgument, Header, Lowered, Owner, Sections, UseKind};

thread_local! {
    static BUILDER: RefCell<Builder> = RefCell::default();
}

pub struct Linked {
    image: Image,
    graph: Graph,
    /// Where the last symbol ends in the file.
    text_end: usize,
    dwarf: OnceLock<Dwarf>,
    frames: OnceLock<Frames>,
}

impl Linked {
    /// `headers` has one for each node.
    pub fn split(
        image: Image,
        graph: Graph,
        headers: Vec<Arc<Header>>,
        warnings: Vec<String>,
    ) -> Split {
        let bytes = |node: &Node| {
            let place = node.place.as_ref()?;
            let section = &image.sections[place.section as usize];
            let start = section.offset? + (place.address - section.addresses.start) as usize;
            Some(start..start + place.size as usize)
        };
        let mut symbols: Vec<_> = graph.nodes.iter().map(bytes).zip(headers).collect();
        symbols.sort_by_key(|(bytes, _)| bytes.as_ref().map_or(usize::MAX, |bytes| bytes.start));
        let (mut chunks, mut text_end) = (Vec::with_capacity(symbols.len()), 0);
        for (bytes, header) in symbols {
            let bytes = bytes.unwrap_or(text_end..text_end);
            if bytes.start > text_end {
                chunks.push(Chunk { len: bytes.start - text_end, header: None });
            }
            chunks.push(Chunk { len: bytes.len(), header: Some(header) });
            text_end = bytes.end;
        }
        // The workspace gets none of the debug info that follows, so it cannot page that in.
        let translated = Some(image.file.slice(..text_end));
        let (dwarf, frames) = Default::default();
        let reader = Arc::new(Self { image, graph, text_end, dwarf, frames });
        Split { reader, translated, chunks, warnings }
    }

    fn node(&self, header: &Header) -> &Node {
        let key = header.key[..].try_into().expect("the header is this format's");
        &self.graph.nodes[self.graph.by_key[&u64::from_le_bytes(key)] as usize]
    }

    fn place(&self, item: Item<'_>) -> Option<&Place> {
        self.node(item.header).place.as_ref()
    }

    fn code(&self, item: Item<'_>) -> Option<&Place> {
        self.place(item).filter(|place| place.content != Content::Data)
    }

    fn source(&self, item: Item<'_>) -> Option<String> {
        self.node(item.header).source.map(|source| self.graph.sources[source as usize].to_string())
    }

    /// An import has a stand-in for its address.
    fn address_of(&self, number: usize) -> u64 {
        let import = || number - self.graph.nodes.partition_point(|node| node.place.is_some());
        match &self.graph.nodes[number].place {
            Some(place) => place.address,
            None => FIRST_IMPORT + import() as u64 * IMPORT_STRIDE,
        }
    }

    fn dwarf(&self) -> &Dwarf {
        self.dwarf.get_or_init(|| {
            let first = self.graph.nodes.first().and_then(|node| node.place.as_ref());
            let has_code_at_zero = self.image.role_at(0) == Some(Role::Code)
                && first.is_some_and(|it| it.address == 0 && it.content != Content::Data);
            Dwarf::load(self.image.is_little_endian, has_code_at_zero, |name| {
                self.image.contents_of(name)
            })
        })
    }
}

impl Reader for Linked {
    fn read(&self, header: &Header, _: &Bytes) -> Result<Parsed, ParseError> {
        let node = self.node(header);
        if node.edges.is_empty() && node.indirect_calls.is_empty() {
            return Ok(Parsed { lowered: Lowered::default(), syntax: Box::new(()) });
        }
        BUILDER.with_borrow_mut(|builder| {
            for edge in &node.edges {
                let slot =
                    builder.slot(&self.graph.nodes[edge.to as usize].key.to_le_bytes(), true);
                builder.symbol_use(Owner::Symbol, edge.kind, slot, edge.at as usize);
            }
            node.indirect_calls.iter().for_each(|&at| builder.indirect_call(at as usize));
            Ok(Parsed { lowered: builder.finish(), syntax: Box::new(()) })
        })
    }

    fn spell(&self, key: &[u8]) -> String {
        format!("the symbol with the key {key:02x?}")
    }

    fn unit(&self) -> Unit {
        Unit::Bytes
    }

    fn code_size(&self, item: Item<'_>) -> u64 {
        self.code(item).map_or(0, |place| place.size)
    }

    fn data_size(&self, item: Item<'_>) -> u64 {
        self.place(item).filter(|place| place.content == Content::Data).map_or(0, |it| it.size)
    }

    fn sections(&self) -> Option<&Sections> {
        Some(&self.graph.sections)
    }

    fn section_of(&self, item: Item<'_>) -> Option<usize> {
        self.place(item).map(|place| place.section as usize)
    }

    fn stack_frame(&self, item: Item<'_>) -> Option<u64> {
        let read = || Frames::read(&self.image, |name| self.image.contents_of(name));
        let address = self.code(item)?.address;
        self.frames.get_or_init(read).size_at(address)
    }

    fn string(&self, item: Item<'_>) -> Option<String> {
        let place = self.place(item).filter(|place| place.content == Content::Data)?;
        let bytes = if place.is_named {
            &item.text[..]
        } else {
            strings::with_tail(&self.image, place.address, place.size)
        };
        strings::text(bytes).map(String::from)
    }

    fn call_arguments(&self, item: Item<'_>) -> Vec<CallArgument> {
        // Go passes its arguments in other registers.
        let place = self.place(item).filter(|_| self.image.language != Language::Go);
        let Some(&Place { address, size, content: Content::Code { is_thumb }, .. }) = place else {
            return Vec::new();
        };
        // The body has one use for each edge, in their order.
        let uses =
            self.node(item.header).edges.iter().zip(item.parsed.lowered.body.symbol_uses.iter());
        let taken = uses.filter(|(edge, _)| edge.kind == UseKind::Address);
        let slots: FxHashMap<_, _> =
            taken.map(|(edge, it)| (self.address_of(edge.to as usize), it.slot)).collect();
        let describe = |code::Argument { at, position, bits, is_number }| {
            let slot = slots.get(&bits).or_else(|| slots.get(&self.image.without_mode(bits)));
            let number = is_number.then_some(ArgumentValue::Integer(bits));
            let value = slot.copied().map(ArgumentValue::Address).or(number)?;
            Some(CallArgument { at, position, value })
        };
        let arguments = code::arguments(&self.image, address..address + size, is_thumb);
        arguments.into_iter().filter_map(describe).collect()
    }

    fn source_map(&self) -> &dyn SourceMap {
        self
    }
}

impl SourceMap for Linked {
    fn origin(&self, item: Item<'_>, at: Option<usize>) -> Origin {
        let frames = match (self.place(item), at) {
            (Some(Place { content: Content::Data, address, is_named: true, .. }), _) => {
                Vec::from_iter(self.dwarf().variable(*address))
            }
            (Some(Place { content: Content::Data, .. }) | None, _) => Vec::new(),
            (Some(code), Some(at)) => self.dwarf().frames(code.address + at as u64),
            (Some(code), None) => Vec::from_iter(self.dwarf().function(code.address)),
        };
        Origin { id: None, frames }
    }

    fn source_file(&self, item: Item<'_>) -> Option<String> {
        let declared = self.origin(item, None).frames.pop().map(|frame| frame.file);
        declared.or_else(|| self.place(item).and(self.source(item)))
    }

    fn library(&self, item: Item<'_>) -> Option<String> {
        self.source(item).filter(|_| self.place(item).is_none())
    }

    fn inlined(&self, item: Item<'_>) -> Vec<String> {
        self.code(item).map(|code| self.dwarf().inlined(code.address)).unwrap_or_default()
    }

    fn discarded(&self) -> Vec<crate::ir::SourcePosition> {
        self.dwarf().discarded()
    }

    fn input_range(&self, bytes: Range<usize>) -> Option<Range<usize>> {
        // Imports, and variables that start as zeros, take no room in the file.
        (bytes.start < self.text_end).then_some(bytes)
    }

    fn translated_offset(&self, offset: usize) -> Option<usize> {
        (offset < self.text_end).then_some(offset)
    }
}
