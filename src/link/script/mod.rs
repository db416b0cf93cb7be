//! Linker scripts, in the language of GNU ld and lld, as far as they decide what stays.
//!
//! A script is parsed in full, so that a broken one is refused, but nothing is evaluated: only the
//! names that it uses and defines, and the sections that it keeps, are recorded.

mod cursor;
mod expression;
mod index;
mod parse;

use std::io;

pub(super) use index::Scripts;

use crate::Error;

/// A linker script. Its `ENTRY`, `KEEP`, `EXTERN` and assignments give roots.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LinkerScript {
    /// Its own path, and those of the files that it includes.
    pub(crate) paths: Vec<String>,
    entry: Option<String>,
    /// The names in `EXTERN`.
    external: Vec<String>,
    /// The names in expressions, but for those under `PROVIDE` or `DEFINED`.
    used: Vec<String>,
    /// The names under `DEFINED`.
    tested: Vec<String>,
    /// The names that it defines, whether or not an input does.
    assigned: Vec<String>,
    /// The names that it defines if no input does, each with those that its value uses.
    provided: Vec<(String, Vec<String>)>,
    patterns: Vec<SectionPattern>,
    /// It adds to another script by `INSERT`.
    is_addition: bool,
}

/// One glob of an input section description such as `KEEP(*crt0.o(.init .fini))`.
#[derive(Clone, Debug, PartialEq, Eq)]
struct SectionPattern {
    file: String,
    excluded_files: Vec<String>,
    section: String,
    is_kept: bool,
    /// A symbol may hold the address of what it matches, so that code can walk that as a table.
    has_start_symbol: bool,
}

impl LinkerScript {
    /// Parses the script at `path`. `contents` gives the bytes of that file, and of each path at
    /// which an `INCLUDE` may be found: [`std::fs::read`] will do.
    ///
    /// ```
    /// use whylive::{LinkerScript, Options};
    ///
    /// let text = "ENTRY(reset) SECTIONS { .text : { KEEP(*(.vectors)) *(.text*) } }";
    /// let mut options = Options::default();
    /// options.linker_scripts = vec![LinkerScript::read("link.ld", |_| Ok(text.into()))?];
    /// # Ok::<(), whylive::Error>(())
    /// ```
    pub fn read(
        path: &str,
        mut contents: impl FnMut(&str) -> io::Result<Vec<u8>>,
    ) -> Result<Self, Error> {
        parse::parse(path, &mut contents)
    }
}
