//! Why something is live, or dead.

use std::fmt;

use serde::Serialize;

use super::{Citation, DeadReason, Inference, Location, Symbol};
use crate::ir::{Reason, UseKind};
use crate::names::demangled;

/// What a question is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject<'a> {
    /// The symbols that a name or glob matches.
    Name(&'a str),
    /// The operation on a line of the named input, from 1, or else the symbol there.
    Line(&'a str, u32),
    /// The operation at a byte of the named input, or else the symbol there.
    OperationAt(&'a str, usize),
    /// The symbol that is mentioned at a byte of the named input, or else the one around it.
    SymbolAt(&'a str, usize),
}

/// Which chains to look for. Start from [`Search::default`] and set fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Search {
    /// How many chains to give for a symbol. Each has a reference that those before it lack.
    pub paths: usize,
    /// Globs of the symbols that no chain may pass through.
    pub without: Vec<String>,
    /// Globs of the functions, inlined ones too, whose [`Site`]s to list.
    pub from: Vec<String>,
    /// Whether to give the derivation by the rules.
    pub proof: bool,
    /// The most matches, mentions of a dead symbol, and chains of sites to give.
    pub limit: usize,
    /// `from` is a default that the user did not ask for, so chains follow only references.
    pub(crate) is_from_implied: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            paths: 1,
            without: Vec::new(),
            from: Vec::new(),
            proof: false,
            limit: 10,
            is_from_implied: false,
        }
    }
}

/// The answer to "why".
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The match with the shortest chain.
    #[serde(flatten)]
    pub nearest: Why,
    /// Further matches: the live ones by the length of their chains, then the dead.
    pub others: Vec<Why>,
    /// How many symbols match, those beyond the limit included.
    pub matches: usize,
    /// How many of them are live.
    pub live_matches: usize,
    /// With [`Search::from`], every site that leads to a match, shortest chain first.
    pub sites: Vec<Site>,
    /// What is doubtful about the question.
    pub warnings: Vec<String>,
}

/// Why one symbol or operation stays or goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Why {
    /// The symbol, or the one that holds the operation.
    #[serde(flatten)]
    pub symbol: Symbol,
    /// Where it is defined.
    pub definition: Location,
    /// Whether what was asked about stays.
    pub live: bool,
    /// A shortest chain to the symbol, root first. Empty if it is dead, or if every chain
    /// passes through what the search had to avoid.
    pub path: Vec<Step>,
    /// Further chains, shortest first.
    pub other_paths: Vec<Vec<Step>>,
    /// Why the symbol goes, if it does.
    pub dead: Option<Deadness>,
    /// The operation, if the question was about one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<Operation>,
    /// The derivation of `path`, if it was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub proof: Vec<Inference>,
}

/// A symbol on a chain, and how the one before keeps it alive.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// The symbol that is reached.
    #[serde(flatten)]
    pub symbol: Symbol,
    /// How it is reached.
    pub edge: Edge,
    /// The mention in the symbol before. For a root, and where no text mentions it, its definition.
    #[serde(flatten)]
    pub location: Location,
    /// Why it is a root, such as "it is visible outside the module".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,
    /// The user's rule that made this root or reference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Citation>,
    /// The other symbols without which this step would keep nothing alive.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub premises: Vec<Premise>,
}

/// A symbol that a step needs besides the one before it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Premise {
    /// The symbol, which is live.
    #[serde(flatten)]
    pub symbol: Symbol,
    /// What it does.
    pub role: Role,
    /// The call, or else the symbol's definition.
    #[serde(flatten)]
    pub location: Location,
}

/// What a [`Premise`] does for a step. It displays as a clause about that symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// It calls through the slot of the table that holds the step's symbol.
    CallsSlot,
    /// It reads that slot, or the whole table.
    ReadsSlot,
    /// It gives outside code a pointer that leads to the table.
    HandsOut,
    /// It only has to be live.
    IsLive,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::CallsSlot => "calls that slot",
            Self::ReadsSlot => "reads that slot",
            Self::HandsOut => "lets outside code see that slot",
            Self::IsLive => "is live",
        })
    }
}

/// How one symbol keeps another alive. It displays as a verb that stands between the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Edge {
    /// Nothing comes before.
    Root,
    /// A direct call.
    Call,
    /// A read of a global.
    Load,
    /// A write to a global.
    Store,
    /// Any other use of the address.
    Address,
    /// An indirect call may arrive there.
    MayCall,
    /// Assembly text names it.
    Assembly,
    /// The format, or a user's rule, needs it for some other reason.
    Keeps,
    /// From a symbol to its group.
    Member,
    /// From a group to one of its symbols.
    Group,
    /// Debug info shows a copy of it. This keeps nothing alive.
    Inlined,
}

impl Edge {
    pub(crate) fn of(kind: UseKind) -> Self {
        match kind {
            UseKind::Call => Self::Call,
            UseKind::Load => Self::Load,
            UseKind::Store => Self::Store,
            UseKind::Address => Self::Address,
            UseKind::MayCall | UseKind::Possible => Self::MayCall,
            UseKind::Assembly => Self::Assembly,
            UseKind::Requires | UseKind::Pin => Self::Keeps,
            UseKind::Member => Self::Member,
        }
    }
}

impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Root => "root",
            Self::Call => "calls",
            Self::Load => "reads",
            Self::Store => "writes",
            Self::Address => "takes the address of",
            Self::MayCall => "may call",
            Self::Assembly => "names in assembly",
            Self::Keeps => "keeps",
            Self::Member => "is in the group",
            Self::Group => "is linked with",
            Self::Inlined => "has inlined",
        })
    }
}

/// A reference in a chosen function that leads to what was asked about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Site {
    /// The function that holds it.
    #[serde(flatten)]
    pub symbol: Symbol,
    /// Where it stands.
    #[serde(flatten)]
    pub location: Location,
    /// How many references lead from the function to the nearest match.
    pub hops: usize,
    /// Those references, this one first. Beyond [`Search::limit`] sites, only this one.
    pub path: Vec<Step>,
}

impl Site {
    /// The function that has it in the source, which may have been inlined into the symbol.
    pub fn function(&self) -> String {
        let name = self.location.source.as_ref().and_then(|source| source.function.as_ref());
        let name = name.unwrap_or(&self.symbol.name);
        demangled(name).unwrap_or_else(|| name.clone())
    }
}

/// Why a symbol goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Deadness {
    /// Its label in the list of the dead.
    pub reason: DeadReason,
    /// The first mention by each other symbol, live ones first, up to the limit.
    pub mentions: Vec<DeadMention>,
    /// How many other symbols mention it.
    pub mentioners: usize,
}

/// A mention that keeps nothing alive.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DeadMention {
    /// The symbol that holds it.
    #[serde(flatten)]
    pub symbol: Symbol,
    /// What it would do.
    pub edge: Edge,
    /// Where it stands.
    #[serde(flatten)]
    pub location: Location,
    /// Whether the symbol that holds it stays.
    pub in_live_symbol: bool,
    /// If so, why the mention goes from it.
    pub removed: Option<Reason>,
}

/// Why an operation stays or goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Operation {
    /// Why it goes from a function that stays.
    pub removed: Option<Reason>,
    /// A shortest chain of dependences, from an operation that stays for its own sake to the one
    /// asked about. If that one goes, it stands alone.
    pub path: Vec<OperationStep>,
}

/// An operation on a chain of dependences.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OperationStep {
    /// How it starts, in a text format.
    pub text: Option<String>,
    /// Where it stands.
    #[serde(flatten)]
    pub location: Location,
    /// Why it stays, if it does.
    pub need: Option<Need>,
}

/// Why an operation stays. It displays as a clause about that operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Need {
    /// It may write memory, or do input or output.
    Writes,
    /// It may trap.
    Traps,
    /// It may unwind.
    Unwinds,
    /// It, or the loop that it closes, may never end.
    Diverges,
    /// It leaves the function.
    Leaves,
    /// The format cannot do without it.
    Structure,
    /// The level removes no operation, or this body may not change.
    Untouched,
    /// The operation before it on the chain uses what it computes or stores.
    Used,
    /// It decides whether the operation before it on the chain runs, or with what value.
    Controls,
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Writes => "may write memory or do I/O",
            Self::Traps => "may trap",
            Self::Unwinds => "may unwind",
            Self::Diverges => "may never end",
            Self::Leaves => "leaves the function",
            Self::Structure => "holds the code around it together",
            Self::Untouched => "is in a body that is left as it is",
            Self::Used => "is used by that",
            Self::Controls => "controls that",
        })
    }
}
