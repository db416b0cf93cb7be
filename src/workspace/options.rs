//! What a workspace is made from.

use std::sync::Arc;

use bytes::Bytes;

use crate::analysis::Level;
use crate::formats::built::Definitions;
use crate::formats::{Format, ParseError, Reading, Script, Split};
use crate::link::LinkerScript;

/// One file of a program.
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) name: String,
    pub(crate) contents: Bytes,
    pub(crate) format: Option<Format>,
    pub(crate) is_member: bool,
    /// What the contents name, if they only list symbols that were built in memory.
    pub(crate) built: Option<Arc<Definitions>>,
}

impl Input {
    /// `name` appears in messages and picks the file out in edits. Its extension gives the format,
    /// unless the contents are binary.
    pub fn new(name: impl Into<String>, contents: impl Into<Vec<u8>>) -> Self {
        Self {
            name: name.into(),
            contents: contents.into().into(),
            format: None,
            is_member: false,
            built: None,
        }
    }

    /// States the format of a text whose name does not.
    #[must_use]
    pub fn with_format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Makes it the member of an archive, which counts only if a linker would load it. The order of
    /// the inputs is then that of the link. All symbols of a member that is left out are dead.
    #[must_use]
    pub fn in_archive(self) -> Self {
        Self { is_member: true, ..self }
    }

    pub(super) fn split(&self, format: Format, reading: &Reading) -> Result<Split, ParseError> {
        match &self.built {
            Some(definitions) => definitions.split(&self.contents),
            None => format.split(self.contents.clone(), reading),
        }
    }
}

/// A user's Datalog rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleFile {
    pub(crate) name: String,
    pub(crate) text: String,
}

impl RuleFile {
    /// `name` appears in messages and explanations.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }
}

/// The description of an MLIR dialect, in TOML.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DialectFile {
    pub(crate) name: String,
    pub(crate) text: String,
}

impl DialectFile {
    /// `name` appears in messages.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }
}

/// What stays and how much goes. Start from [`Options::default`] and set fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// How much is removed.
    pub level: Level,
    /// Globs. If there are any, they replace the visible symbols as roots and close the world.
    pub roots: Vec<String>,
    /// Globs of symbols that are not roots after all.
    pub drop_roots: Vec<String>,
    /// Every [archive member](Input::in_archive) is loaded, as with the linker's flag of this name.
    pub whole_archive: bool,
    /// They give roots, kept sections and provided names. An `ENTRY` closes the world.
    pub linker_scripts: Vec<LinkerScript>,
    /// Rules that add roots, references and relations.
    pub rules: Vec<RuleFile>,
    /// Globs of MLIR operations that have no effects.
    pub pure: Vec<String>,
    /// Descriptions of MLIR operations. A later one replaces an earlier or built-in one.
    pub dialects: Vec<DialectFile>,
    /// The text of the JavaScript that loads a WebAssembly module.
    pub glue: Option<String>,
    /// More such glue, or the application that uses the module with all that it imports.
    /// An [app](Script::app) closes the world, and the exports that it can reach are the roots.
    pub scripts: Vec<Script>,
    /// How many tuples the rules may derive when there are any of the user's.
    pub tuple_limit: u64,
    /// Leaves the names and the debug info out of a WebAssembly output. An error for other formats.
    pub strip: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            level: Level::default(),
            roots: Vec::new(),
            drop_roots: Vec::new(),
            whole_archive: false,
            linker_scripts: Vec::new(),
            rules: Vec::new(),
            pure: Vec::new(),
            dialects: Vec::new(),
            glue: None,
            scripts: Vec::new(),
            tuple_limit: 50_000_000,
            strip: false,
        }
    }
}
