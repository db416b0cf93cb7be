//! What symbols cost, and what would free them.

use std::iter::Sum;
use std::ops::Add;

use serde::Serialize;

use super::{Location, Step, Symbol};
use crate::ir::Unit;

/// An amount of program, as it is in the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Size {
    /// In the answer's unit.
    #[serde(rename = "size")]
    pub code: u64,
    /// In bytes.
    #[serde(rename = "data_size")]
    pub data: u64,
    /// How many functions with a body it holds.
    pub functions: u64,
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            code: self.code.saturating_add(other.code),
            data: self.data.saturating_add(other.data),
            functions: self.functions + other.functions,
        }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Add::add)
    }
}

/// Something's own size, and that of all that it alone keeps alive, itself included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Sizes {
    /// Of its own code.
    pub size: u64,
    /// Of its own data, in bytes.
    pub data_size: u64,
    /// Of the code that would go with it.
    pub retained_size: u64,
    /// Of the data that would go with it, in bytes.
    pub retained_data_size: u64,
    /// How many functions would go with it.
    pub retained_functions: u64,
}

impl Sizes {
    pub(crate) fn new(own: Size, retained: Size) -> Self {
        Self {
            size: own.code,
            data_size: own.data,
            retained_size: retained.code,
            retained_data_size: retained.data,
            retained_functions: retained.functions,
        }
    }
}

/// Items by retained size, largest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Ranking<T> {
    /// Of the code sizes.
    pub unit: Unit,
    /// Of all live symbols.
    pub total: Size,
    /// As many as were asked for.
    pub items: Vec<T>,
}

/// What a symbol alone keeps alive.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Retained {
    /// The symbol.
    #[serde(flatten)]
    pub symbol: Symbol,
    /// Its sizes.
    #[serde(flatten)]
    pub sizes: Sizes,
}

/// What makes symbols one group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Grouping {
    /// The first part of their paths: a crate, or an outermost namespace.
    Crate,
    /// All but the last part: a module, namespace or type.
    Namespace,
    /// Their paths without generic arguments: the copies of one generic function.
    Generic,
}

/// What the symbols of a group keep alive. What only two of them together keep is not counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Share {
    /// Empty for the symbols that are in no crate or namespace.
    pub group: String,
    /// How many live symbols it has.
    pub symbols: usize,
    /// Their sizes, with nothing counted twice.
    #[serde(flatten)]
    pub sizes: Sizes,
}

/// A node of the dominator tree and of the tree of shortest chains. Links are positions in the
/// list of all live symbols.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LiveSymbol {
    /// The symbol, as the last step of its shortest chain.
    #[serde(flatten)]
    pub step: Step,
    /// The symbol before it on that chain.
    pub parent: Option<usize>,
    /// The nearest symbol that is on every chain to it.
    pub dominator: Option<usize>,
    /// Where it is defined.
    pub definition: Location,
    /// Its sizes.
    #[serde(flatten)]
    pub sizes: Sizes,
}

/// One symbol's hold on another, or a root.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reference {
    /// `None` for a root.
    pub from: Option<Symbol>,
    /// What it keeps alive, with the first mention.
    pub to: Step,
}

/// A symbol that goes or comes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Freed {
    /// The symbol.
    #[serde(flatten)]
    pub symbol: Symbol,
    /// Its own size.
    #[serde(flatten)]
    pub size: Size,
}

/// What would go if some symbols or references went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cut {
    /// Of the code sizes.
    pub unit: Unit,
    /// The references that are cut.
    pub references: Vec<Reference>,
    /// Largest first, the symbols that are cut included.
    pub items: Vec<Freed>,
    /// Of all the items.
    pub total: Size,
    /// What is doubtful about the question.
    pub warnings: Vec<String>,
}

/// The symbols that are live in one version only because of one reference or root.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What the other version lacks. It is the last such reference on each symbol's shortest chain.
    pub cause: Reference,
    /// Largest first.
    pub items: Vec<Freed>,
    /// Of all the items.
    pub total: Size,
}

/// How two versions of a program differ in what is live.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// Of the code sizes.
    pub unit: Unit,
    /// Of all that was live.
    pub old: Size,
    /// Of all that is live.
    pub new: Size,
    /// Largest first, with places in the new version.
    pub now_live: Vec<Change>,
    /// Largest first, with places in the old version.
    pub now_dead: Vec<Change>,
}
