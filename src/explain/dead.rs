//! The list of what would go.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

use super::{Location, Symbol};
use crate::ir::{Kind, Reason, Unit};

/// Which of the dead to list. Start from [`DeadFilter::default`], which lets all pass.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeadFilter {
    /// If there are any, only these.
    pub kinds: Vec<DeadKind>,
    /// If there are any, only what is in a source file or input that one of these globs matches.
    /// A glob also matches what lies under it, and without a `/` the last part of a path.
    pub paths: Vec<String>,
    /// Only what is in the input of this name.
    pub input: Option<String>,
    /// Globs of symbols to leave out, along with the dead symbols that they refer to.
    pub allowed: Vec<String>,
    /// Only what [could be deleted from the source](DeadReason::is_unused_in_source). Without
    /// `paths`, that leaves out system headers and the sources of toolchains and packages.
    pub unused_in_source: bool,
}

/// What would go, in the order of the inputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DeadList {
    /// Of the sizes.
    pub unit: Unit,
    /// The operations of a dead symbol are not listed apart.
    pub items: Vec<DeadItem>,
    /// What is doubtful about the filter.
    pub warnings: Vec<String>,
}

/// A symbol that goes, or a part of one that stays.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DeadItem {
    /// The symbol, or the one that holds the part.
    #[serde(flatten)]
    pub symbol: Symbol,
    /// What goes.
    pub kind: DeadKind,
    /// Why it goes.
    pub reason: DeadReason,
    /// Of its code.
    pub size: u64,
    /// Of its data, in bytes.
    pub data_size: u64,
    /// Which part: how an operation starts, `argument 1`, or the name of an export.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Where it starts. An argument, result or export is placed at its symbol.
    #[serde(flatten)]
    pub location: Location,
    /// The bytes of a symbol or operation, if the location has an offset.
    #[serde(skip)]
    pub range: Option<Range<usize>>,
}

/// What sort of thing goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DeadKind {
    /// An operation, or the choice that a branch makes.
    Operation,
    /// A function's parameter.
    Argument,
    /// A function's result.
    Result,
    /// A WebAssembly export.
    Export,
    /// A whole symbol.
    #[serde(untagged)]
    Symbol(Kind),
}

impl fmt::Display for DeadKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Operation => "operation",
            Self::Argument => "argument",
            Self::Result => "result",
            Self::Export => "export",
            Self::Symbol(kind) => kind.as_str(),
        })
    }
}

/// Why something goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DeadReason {
    /// No other symbol mentions it.
    Unreferenced,
    /// Only symbols that no root ever reached mention it.
    ReferencedOnlyByDeadCode,
    /// A root reaches it in the input, but by mentions that the analysis removed.
    FoldedAway,
    /// The compiler copied it into code that a root reaches, and left the original.
    Inlined,
    /// An export that the options do not keep.
    NotARoot,
    /// A part of a function that stays.
    #[serde(untagged)]
    Part(Reason),
}

impl DeadReason {
    /// Whether the program would still build with the symbol deleted from its source.
    pub fn is_unused_in_source(self) -> bool {
        matches!(self, Self::Unreferenced | Self::ReferencedOnlyByDeadCode)
    }
}

impl fmt::Display for DeadReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unreferenced => "unreferenced",
            Self::ReferencedOnlyByDeadCode => "referenced only by dead code",
            Self::FoldedAway => "folded away",
            Self::Inlined => "inlined",
            Self::NotARoot => "export that is not a root",
            Self::Part(reason) => return reason.fmt(f),
        })
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unused => "unused value",
            Self::Unreachable => "code that never runs",
            Self::DeadStore => "store that is never read",
            Self::WriteOnlyGlobal => "store to a global that is never read",
            Self::PureCall => "needless call without effects",
            Self::Constant => "constant value",
            Self::Copy => "copy of another value",
            Self::DeadBranch => "branch that decides nothing",
            Self::ConstantBranch => "branch that always goes one way",
            Self::NoUnwind => "unwinding that cannot happen",
            Self::NeedlessJump => "needless jump",
            Self::DeadArgument => "unused argument",
            Self::DeadResult => "unused result",
        })
    }
}
