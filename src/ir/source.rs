//! How every format measures its symbols and places them in their source.

use serde::Serialize;

/// What sizes are counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unit {
    /// Operations of the IR.
    Operations,
    /// Bytes of the module.
    Bytes,
}

/// A place in the source that the IR was compiled from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct SourcePosition {
    /// The path that the compiler recorded, joined to its folder if it is relative.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1, or 0 if unknown.
    pub column: u32,
    /// The function that the line belongs to, mangled if the compiler recorded that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
}

/// Where a symbol or operation came from, by its author's account.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The id that its author gave it.
    pub id: Option<u64>,
    /// Innermost first: each later one is the call that the one before was inlined at.
    pub frames: Vec<SourcePosition>,
}

/// A text may start with this, and no column counts it.
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
