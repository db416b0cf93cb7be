//! The answers about all symbols at once, for a reader who browses instead of asking.

use std::collections::BTreeMap;

use super::{
    Citation, DeadItem, DeadReason, Edge, Grouping, Image, Location, Premise, Share, Size, Step,
    Symbol,
};
use crate::ir::{Reason, SourcePosition, Unit};

/// Symbols are known by their positions in `symbols`.
pub struct Survey {
    pub unit: Unit,
    /// Of all live symbols.
    pub total: Size,
    pub image: Option<Image>,
    /// See [`Ranking::is_lower_bound`](super::Ranking::is_lower_bound).
    pub is_lower_bound: bool,
    /// In the order of the inputs.
    pub symbols: Vec<Surveyed>,
    pub groupings: Vec<(Grouping, Vec<Group>)>,
}

/// A row of `top --by`, with its symbols.
pub type Group = (Share, Vec<u32>);

pub struct Surveyed {
    pub symbol: Symbol,
    pub definition: Location,
    pub size: Size,
    /// Comdats, spare copies and repeated declarations only connect other symbols.
    pub is_listed: bool,
    pub exports: Vec<String>,
    pub fate: Fate,
    /// The nearest listed symbol that is on every chain to it.
    pub dominator: Option<u32>,
    /// The first mention of each symbol that it refers to.
    pub references: Vec<Outgoing>,
    pub parts: DeadParts,
}

pub enum Fate {
    /// With the first step of its chains.
    Root(Box<Step>),
    /// Through the symbol before it on a shortest chain.
    Reached(u32),
    Dead(DeadReason),
}

pub struct Outgoing {
    pub to: u32,
    pub edge: Edge,
    pub location: Location,
    pub effect: Effect,
    /// The other symbols that it needs.
    pub premises: Vec<(u32, Premise)>,
}

/// What comes of a reference.
pub enum Effect {
    /// It keeps its target alive, or is a trace of inlining.
    Holds,
    /// It does so by the user's rule.
    ByRule(Box<Citation>),
    /// It goes from a symbol that stays.
    Removed(Reason),
    InDeadSymbol,
}

/// What goes from a symbol that stays.
#[derive(Default)]
pub struct DeadParts {
    pub size: u64,
    /// How many parts go for each reason.
    pub reasons: BTreeMap<String, usize>,
    /// An unoptimised program has hundreds of thousands of parts, so only a few are kept.
    pub first: Vec<DeadItem>,
}

/// A function as its author sees it: all the symbols that were compiled from one definition.
pub struct Definition {
    /// Demangled, without generic arguments.
    pub name: String,
    /// The part of the name that stands in the source.
    pub word: String,
    pub source: SourcePosition,
    /// Their raw names.
    pub symbols: Vec<String>,
    /// The names of the inputs that tell of it.
    pub inputs: Vec<String>,
    pub usage: Usage,
}

#[derive(Clone, Copy)]
pub enum Usage {
    Live {
        own: Size,
        retained: Size,
    },
    Dead(DeadReason),
    /// Only its debug info is left.
    Discarded,
}

impl Usage {
    /// `None` if the source needs the function.
    pub fn why_unused(self) -> Option<String> {
        match self {
            Self::Live { .. } => None,
            Self::Dead(reason) => reason.is_unused_in_source().then(|| reason.to_string()),
            Self::Discarded => Some("the linker discarded it".into()),
        }
    }
}
