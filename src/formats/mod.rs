//! One reader, effect table and writer for each format, behind one trait.
//!
//! A format cuts a file into chunks, one for each symbol and filler for the rest. It reads one
//! symbol at a time, on any thread, and writes the file again under a plan for each.
//! Nothing here knows salsa or Datalog.

mod detect;
#[cfg(feature = "llvm")]
pub(crate) mod llvm;
#[cfg(any(feature = "llvm", feature = "mlir"))]
mod llvm_rules;
#[cfg(feature = "mlir")]
pub(crate) mod mlir;
pub mod ron;
mod stack;
#[cfg(feature = "wasm")]
pub(crate) mod wasm;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

pub use detect::Format;
#[cfg(feature = "cli")]
pub(crate) use detect::{MAX_FILE_BYTES, NATIVE_ADVICE};

use crate::ir::{Header, Key, Lowered, OpFlags, Plan, SymbolId};
pub use crate::ir::{SourcePosition, Unit};

/// How deep types, constants and regions may nest in text.
pub(crate) const MAX_NESTING: usize = 1024;

pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Bad input, at a byte offset into the text that the failing call was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub offset: usize,
    pub message: String,
}

impl Fault {
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }

    /// The same fault in a text that has this many bytes more before it.
    pub fn moved_by(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    pub fn too_deep(offset: usize) -> Self {
        Self::new(offset, "nested deeper than the limit of 1,024 levels")
    }
}

/// The options that change how a file is read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reading {
    /// The names of operations of unknown dialects that have no effects.
    pub pure: globset::GlobSet,
    /// The JavaScript that loads a WebAssembly module.
    pub glue: Option<Arc<str>>,
    pub detail: Detail,
}

/// How much of a body the analysis will look at. A reader may leave out the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    Mentions,
    /// Also the operations, if any of them may be dead.
    Liveness,
    #[default]
    Values,
}

/// A file cut into chunks. Each format has `fn split(Bytes, &Reading) -> Result<Split, Fault>`.
pub(crate) struct Split {
    pub module: Arc<dyn Module>,
    /// What the chunks are cut from, if the input had to be translated first.
    pub translated: Option<Bytes>,
    /// They cover the text end to end.
    pub chunks: Vec<Chunk>,
    pub warnings: Vec<String>,
}

pub(crate) struct Chunk {
    pub len: usize,
    /// `None` for filler. The workspace reports two equal keys as a symbol defined twice.
    pub header: Option<Arc<Header>>,
}

/// One symbol, read.
pub(crate) struct Parsed {
    pub lowered: Lowered,
    /// Whatever else the format needs to write it.
    pub syntax: AnySyntax,
}

pub(crate) type AnySyntax = Box<dyn Any + Send + Sync>;

/// A symbol's text with what was read from it.
#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    pub header: &'a Header,
    pub text: &'a Bytes,
    pub parsed: &'a Parsed,
}

/// What an earlier reading of a symbol is worth after the whole file was replaced.
pub(crate) enum Reuse {
    /// The text is the same, and so is all that it depends on.
    Same,
    /// The text differs only in renumbered tokens, and this is what reading it would give.
    Adjusted(Parsed),
    ReadAgain,
}

/// A chunk with its fate.
pub(crate) enum Part<'a> {
    Filler(&'a Bytes),
    Dead(Item<'a>),
    Live {
        item: Item<'a>,
        /// `None` if the body stays as it is.
        plan: Option<&'a Plan>,
        /// Positions in the header's exports.
        dropped_exports: &'a [u32],
    },
}

/// The key of a symbol whose address a plan puts in the place of a value.
pub(crate) type KeyOf<'a> = &'a (dyn Fn(SymbolId) -> Key + Sync);

#[derive(Default)]
pub(crate) struct Written {
    /// The output in order, sharing untouched text with the input.
    pub pieces: Vec<Bytes>,
    pub warnings: Vec<String>,
    /// The removal may have lifted a restriction that the reader set, so the output must be pruned
    /// once more for a second run to find nothing. That doubles the cost, so it is for rare cases.
    pub again: bool,
}

/// Where a symbol or operation came from, by its author's account.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    /// The id that its author gave it.
    pub id: Option<u64>,
    /// Innermost first: each later one is the call that the one before was inlined at.
    pub frames: Vec<SourcePosition>,
}

/// What a format knows about one file as a whole.
///
/// It must stay true when [`Module::resplit`] replaces chunks, so it holds no offsets of chunks.
pub(crate) trait Module: Any + Send + Sync {
    /// Reads and checks one symbol. The workspace checks that required names exist.
    fn read(&self, header: &Header, text: &Bytes) -> Result<Parsed, Fault>;

    /// Writes the file. It is not called when there is nothing to remove.
    fn write(&self, parts: &[Part<'_>], key_of: KeyOf<'_>) -> Result<Written, Fault>;

    /// Applies a final plan ahead of [`Module::write`], which then gets the result as the syntax
    /// of an item without body or plan. `None` if the symbol must wait for the fates of others, or
    /// has a warning.
    fn settle(
        &self,
        _item: Item<'_>,
        _plan: Option<&Plan>,
        _key_of: KeyOf<'_>,
    ) -> Option<AnySyntax> {
        None
    }

    /// Cuts up `new`, which an edit has made of the consecutive chunks `old`. `None` if the edit
    /// is malformed or may matter to other chunks: the whole file is then split again.
    fn resplit(&self, _old: &[(Option<&Header>, &Bytes)], _new: &Bytes) -> Option<Vec<Chunk>> {
        None
    }

    /// Judges `old`, which `before` read, against the symbol of the same key in this file.
    fn reuse(&self, before: &dyn Module, old: Item<'_>, header: &Header, text: &Bytes) -> Reuse;

    /// The text to put right after the chunk `last` to add the symbol `new` to the file.
    fn addition(&self, _last: &[u8], new: &str) -> String {
        format!("\n{new}\n")
    }

    /// The chunk to put in the place of `old` to define the symbol as `new` does.
    fn replacement(&self, old: Item<'_>, new: &str) -> Vec<u8> {
        let ending = &old.text[old.text.trim_ascii_end().len()..];
        let new = if ending.is_empty() { new.trim_start() } else { new.trim() };
        [&old.text[..self.start(old)], new.as_bytes(), ending].concat()
    }

    /// The most that its bodies are good for.
    fn detail(&self) -> Detail {
        Detail::Values
    }

    /// How the format writes a key, for "no such symbol" and "defined twice".
    fn spell(&self, key: &[u8]) -> String;

    /// Where a symbol's definition starts in its chunk, past any blank lines and comments.
    fn start(&self, _item: Item<'_>) -> usize {
        0
    }

    /// What the user should know about how a symbol was read, at an offset into its text.
    fn warning(&self, _item: Item<'_>) -> Option<Fault> {
        None
    }

    /// The origin of the operation or mention at an offset into the symbol's text, or of the symbol.
    fn origin(&self, _item: Item<'_>, _at: Option<usize>) -> Origin {
        Origin::default()
    }

    /// The names of the functions that debug info shows were inlined into this one.
    fn inlined(&self, _item: Item<'_>) -> Vec<String> {
        Vec::new()
    }

    /// With [`Unit::Bytes`], positions are byte offsets and not lines.
    fn unit(&self) -> Unit {
        Unit::Operations
    }

    /// The line of the input that an offset into the translated text came from, if that is known.
    fn input_line(&self, _offset: usize) -> Option<u32> {
        None
    }

    /// The bytes of the input that some bytes of the translated text came from, if that is known.
    fn input_range(&self, _bytes: Range<usize>) -> Option<Range<usize>> {
        None
    }

    /// Where a byte of the input went in the translated text, if that is known.
    fn translated_offset(&self, _offset: usize) -> Option<usize> {
        None
    }

    /// The size of a symbol's code, as read.
    fn code_size(&self, item: Item<'_>) -> u64 {
        let Lowered { body, spans, .. } = &item.parsed.lowered;
        let written = body.ops.iter().filter(|op| !op.flags.contains(OpFlags::IMPLICIT));
        (written.count() + spans.phis.len()) as u64
    }

    /// The bytes of a symbol's data, as far as they are known.
    fn data_size(&self, _item: Item<'_>) -> u64 {
        0
    }
}
