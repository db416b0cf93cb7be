//! The file formats. Each implements [`Reader`], and those of the other traits that it supports.
//!
//! A format cuts a file into chunks, one for each symbol and filler for the rest. It reads one
//! symbol at a time, on any thread. If it has a [`Writer`], it writes the file again under a plan
//! for each symbol.
//! Nothing here knows salsa or Datalog.

pub(crate) mod built;
mod detect;
#[cfg(any(feature = "elf", feature = "wasm"))]
mod dwarf;
#[cfg(feature = "elf")]
pub(crate) mod elf;
#[cfg(feature = "js")]
pub(crate) mod js;
#[cfg(feature = "llvm")]
pub(crate) mod llvm;
#[cfg(any(feature = "llvm", feature = "mlir"))]
mod llvm_rules;
#[cfg(feature = "mlir")]
pub(crate) mod mlir;
#[cfg(any(feature = "elf", feature = "llvm", feature = "mlir"))]
mod platform;
pub mod ron;
pub(crate) mod script;
mod stack;
#[cfg(any(feature = "llvm", feature = "mlir"))]
mod tools;
mod traits;
#[cfg(feature = "wasm")]
pub(crate) mod wasm;

use std::any::Any;
use std::sync::Arc;

use bytes::Bytes;

pub use detect::Format;
#[cfg(feature = "cli")]
pub(crate) use detect::MAX_FILE_BYTES;
pub(crate) use detect::NATIVE_ADVICE;
pub use script::Script;

pub(crate) use traits::{Editor, Reader, SourceMap, Writer};

pub(crate) use crate::ir::{BYTE_ORDER_MARK, Origin};
use crate::ir::{Header, Key, Lowered, Plan, SymbolId};
pub(crate) use crate::ir::{SourcePosition, Unit};

/// How deep types, constants and regions may nest in text.
pub(crate) const MAX_NESTING: usize = 1024;

/// The text before the first zero of an array of bytes, if that is printable.
pub(crate) fn as_string(bytes: &[u8]) -> Option<String> {
    let text = str::from_utf8(bytes.split(|&byte| byte == 0).next()?).ok()?;
    text.chars().all(|c| !c.is_control() || "\t\n\r\x1b".contains(c)).then(|| text.to_owned())
}

/// Bad input, at a byte offset into the text that the failing call was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ParseError {
    pub offset: usize,
    pub message: String,
    /// The input may be valid, but it is past a stated limit.
    pub is_limit: bool,
}

impl ParseError {
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into(), is_limit: false }
    }

    pub fn past_limit(offset: usize, message: impl Into<String>) -> Self {
        Self { is_limit: true, ..Self::new(offset, message) }
    }

    /// The same error in a text that has this many bytes more before it.
    pub fn moved_by(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    pub fn too_deep(offset: usize) -> Self {
        Self::past_limit(offset, "nested deeper than the limit of 1,024 levels")
    }
}

/// The options that change how a file is read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reading {
    /// The names of operations of unknown dialects that have no effects.
    pub pure: globset::GlobSet,
    /// The globs of `pure`, from the options and the rules.
    pub pure_globs: Vec<String>,
    /// `None` if the user describes no MLIR dialect.
    #[cfg(feature = "mlir")]
    pub dialects: Option<Arc<mlir::Dialects>>,
    /// The JavaScript around a WebAssembly module.
    pub scripts: Option<Arc<script::Scripts>>,
    pub detail: Detail,
}

/// The operations of one name that no description covers, and that stay for that reason.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct UnknownOperation {
    /// With its dialect.
    pub name: String,
    /// How many there are in the code that stays.
    pub count: u64,
    /// How many operations nothing else in their functions needs, these included.
    pub holds: u64,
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

/// A file cut into chunks. Each format has `fn split(Bytes, &Reading) -> Result<Split, ParseError>`.
pub(crate) struct Split {
    pub reader: Arc<dyn Reader>,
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
}
