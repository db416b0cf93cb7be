//! What could be saved, and how.

use serde::Serialize;

use super::{Freed, Location, Size, Symbol};
use crate::ir::Unit;

/// All the savings that apply to a program. They may overlap, so their prices do not add up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// Of the code sizes.
    pub unit: Unit,
    /// Of all symbols that take room: the live ones, and in a linked program the dead too.
    pub total: Size,
    /// Largest first.
    pub items: Vec<Saving>,
    /// What was left out.
    pub warnings: Vec<String>,
}

/// One change, with its price.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Saving {
    /// The name that its rules give it, such as `asserts`.
    pub topic: String,
    /// What takes the room.
    pub title: String,
    /// Which of several things of its topic it is about, or nothing.
    pub subject: String,
    /// What to do.
    pub change: String,
    /// Of all that is freed.
    pub price: Size,
    /// The user's own lines that bring it in, nearest first. There are at most 100.
    pub causes: Vec<Cause>,
    /// Largest first.
    pub freed: Vec<Freed>,
}

/// A place that a [`Saving`] asks to change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// The symbol that holds it.
    #[serde(flatten)]
    pub symbol: Symbol,
    /// Where it stands.
    #[serde(flatten)]
    pub location: Location,
    /// What is used there, unless the place is the symbol's definition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uses: Option<Symbol>,
    /// The positions of `symbol` and `uses` among the program's symbols.
    #[serde(skip)]
    pub(crate) nodes: (u32, Option<u32>),
}
