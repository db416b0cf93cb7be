//! Symbols that a compiler has built in memory, and that are in the neutral IR from the start.
//!
//! A workspace places everything in a text. So each symbol has a listing, with a line for each
//! operation, whose first line names its definition by a serial number. No more of it is ever read.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::ron::origins::Origins;
use super::{
    Chunk, Editor, Item, KeyOf, Origin, ParseError, Parsed, Part, Reader, Reuse, SourceMap, Split,
    Writer, Written,
};
use crate::ir::{Header, Lowered, Span};

/// What a program's text starts with, so that it has a chunk even without symbols.
pub(crate) const PREAMBLE: &[u8] = b"\n";

pub(crate) struct Listing {
    serial: u64,
    text: String,
}

impl Listing {
    pub fn new(name: &str) -> Self {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        let serial = NEXT_SERIAL.fetch_add(1, Ordering::Relaxed);
        Self { serial, text: [itoa::Buffer::new().format(serial), " ", name, "\n"].concat() }
    }

    pub fn end(&self) -> usize {
        self.text.len()
    }

    pub fn add_line(&mut self, line: &str) -> Span {
        let start = self.end();
        self.text.extend([line, "\n"]);
        Span::new(start, start + line.len())
    }

    pub fn add_blank_lines(&mut self, count: usize) {
        self.text.extend(std::iter::repeat_n('\n', count));
    }
}

pub(crate) struct Definition {
    pub header: Arc<Header>,
    pub lowered: Lowered,
    origins: Origins,
    listing: Listing,
}

impl Definition {
    pub fn new(header: Header, lowered: Lowered, origins: Origins, listing: Listing) -> Self {
        Self { header: Arc::new(header), lowered, origins, listing }
    }

    pub fn listing(&self) -> &[u8] {
        self.listing.text.as_bytes()
    }
}

/// The definitions that a program's listings may name.
#[derive(Default)]
pub(crate) struct Definitions(RwLock<FxHashMap<u64, Arc<Definition>>>);

impl std::fmt::Debug for Definitions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Definitions").finish_non_exhaustive()
    }
}

impl Definitions {
    pub fn insert(&self, definition: &Arc<Definition>) {
        let mut all = self.0.write().unwrap_or_else(PoisonError::into_inner);
        all.insert(definition.listing.serial, definition.clone());
    }

    pub fn remove(&self, definition: &Definition) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).remove(&definition.listing.serial);
    }

    fn named_by(&self, listing: &[u8]) -> Result<Arc<Definition>, ParseError> {
        let digits = listing.split(|&byte| byte == b' ').next().unwrap_or_default();
        let serial = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
        let all = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let found = serial.and_then(|serial: u64| all.get(&serial).cloned());
        found.ok_or_else(|| ParseError::new(0, "this symbol was never handed over"))
    }

    fn chunks(&self, text: &[u8]) -> Result<Vec<Chunk>, ParseError> {
        let mut rest = text.strip_prefix(PREAMBLE).unwrap_or(text);
        let preamble = Chunk { len: text.len() - rest.len(), header: None };
        let mut chunks = Vec::from_iter(Some(preamble).filter(|it| it.len > 0));
        while !rest.is_empty() {
            let definition = self.named_by(rest)?;
            let len = definition.listing().len();
            chunks.push(Chunk { len, header: Some(definition.header.clone()) });
            rest = rest.get(len..).unwrap_or_default();
        }
        Ok(chunks)
    }

    pub fn split(self: &Arc<Self>, text: &[u8]) -> Result<Split, ParseError> {
        let chunks = self.chunks(text)?;
        Ok(Split { reader: self.clone(), translated: None, chunks, warnings: Vec::new() })
    }
}

impl Reader for Definitions {
    fn read(&self, _: &Header, text: &Bytes) -> Result<Parsed, ParseError> {
        let definition = self.named_by(text)?;
        Ok(Parsed { lowered: definition.lowered.clone(), syntax: Box::new(definition) })
    }

    fn spell(&self, key: &[u8]) -> String {
        format!("`{}`", String::from_utf8_lossy(key.get(1..).unwrap_or_default()))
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

/// The program can be pruned, but only its compiler can write it.
impl Writer for Definitions {
    fn write(&self, _: &[Part<'_>], _: KeyOf<'_>) -> Result<Written, ParseError> {
        Err(ParseError::new(0, "a built program has edits, and no text to write"))
    }
}

impl Editor for Definitions {
    fn reuse(&self, _: &dyn Reader, old: Item<'_>, _: &Header, text: &Bytes) -> Reuse {
        if old.text == text { Reuse::Same } else { Reuse::ReadAgain }
    }

    fn resplit(&self, _: &[(Option<&Header>, &Bytes)], new: &Bytes) -> Option<Vec<Chunk>> {
        self.chunks(new).ok()
    }
}

impl SourceMap for Definitions {
    fn origin(&self, item: Item<'_>, at: Option<usize>) -> Origin {
        let definition = item.parsed.syntax.downcast_ref::<Arc<Definition>>();
        definition.map(|definition| definition.origins.get(at)).unwrap_or_default()
    }
}
