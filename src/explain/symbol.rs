//! What every answer says about a symbol and a place.

use std::fmt;

use serde::Serialize;

use crate::ir::{Header, Kind, SourcePosition};
use crate::names::{demangled, printable};

/// A symbol's names. It displays as the more readable one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Symbol {
    /// As in the input, without a sigil.
    #[serde(rename = "symbol")]
    pub name: String,
    /// A Rust name without its hash, or a C++ name without its parameters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demangled: Option<String>,
    /// What sort of symbol it is.
    #[serde(rename = "symbol_kind")]
    pub kind: Kind,
}

impl Symbol {
    pub(crate) fn new(header: &Header) -> Self {
        Self {
            name: header.name.to_string(),
            demangled: demangled(&header.name),
            kind: header.kind,
        }
    }

    /// The demangled name, or else the raw one.
    pub fn readable(&self) -> &str {
        self.demangled.as_deref().unwrap_or(&self.name)
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&printable(self.readable()))
    }
}

/// A place in an input. It displays as `file:line`, of the source if that is known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Location {
    /// The name of the input.
    pub file: String,
    /// From 1. A binary has none.
    pub line: Option<u32>,
    /// In bytes from 0. Bitcode has none, nor has what a `.wat` file leaves implicit.
    pub offset: Option<usize>,
    /// By debug info. Of several inlined frames, the innermost that is not in a library.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourcePosition>,
    /// The id that the author of a RON tree gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<u64>,
}

impl Location {
    pub(crate) fn is_in_library(&self) -> bool {
        self.source.as_ref().is_some_and(|source| is_in_library(&source.file))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.source, self.line, self.offset) {
            (Some(source), ..) => write!(f, "{}:{}", printable(&source.file), source.line),
            (_, Some(line), _) => write!(f, "{}:{line}", printable(&self.file)),
            (_, _, Some(offset)) => write!(f, "{}:{offset:#x}", printable(&self.file)),
            _ => f.write_str(&printable(&self.file)),
        }
    }
}

/// Whether a source file comes with a toolchain or a package, so that its reader cannot edit it.
pub(crate) fn is_in_library(path: &str) -> bool {
    const FOLDERS: &[&str] = &[
        "/newlib/",
        "/picolibc/",
        "/libgcc/",
        "/compiler-rt/",
        "/sysdeps/",
        "/rustlib/src/",
        "/registry/src/",
        "/git/checkouts/",
        "/include/c++/",
        "/usr/include/",
        "/usr/local/include/",
        "/lib/clang/",
        "/sysroot/include/",
        ".sdk/",
    ];
    let path = path.replace('\\', "/");
    ["/rustc/", "/rust/deps/"].iter().any(|start| path.starts_with(start))
        || FOLDERS.iter().any(|folder| path.contains(folder))
}
