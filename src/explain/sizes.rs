//! What symbols cost, and what would free them.

use std::iter::Sum;
use std::ops::Add;

use serde::Serialize;

use super::{Location, Step, Symbol};
use crate::ir::{Storage, Unit};

/// An amount of program, as it is in the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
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
    /// The bytes that it takes in flash, for native code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flash: Option<u64>,
    /// The bytes that it takes in RAM, for native code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ram: Option<u64>,
}

impl Size {
    /// Code and data together, which means something only if the unit is bytes.
    pub(crate) fn bytes(self) -> u64 {
        self.code.saturating_add(self.data)
    }

    /// What to rank by. Data counts with code wherever the two have one unit.
    pub(crate) fn rank(self, unit: Unit) -> (u64, Self) {
        (if unit == Unit::Bytes { self.bytes() } else { self.code }, self)
    }

    pub(crate) fn stored_in(self, storage: Storage) -> Self {
        let (flash, ram) = match storage {
            Storage::Text => (self.bytes(), 0),
            Storage::Data => (self.bytes(), self.bytes()),
            Storage::Bss => (0, self.bytes()),
            Storage::File => return self,
        };
        Self { flash: Some(flash), ram: Some(ram), ..self }
    }
}

fn add_known(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.zip(b).map(|(a, b)| a.saturating_add(b)).or(a).or(b)
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            code: self.code.saturating_add(other.code),
            data: self.data.saturating_add(other.data),
            functions: self.functions + other.functions,
            flash: add_known(self.flash, other.flash),
            ram: add_known(self.ram, other.ram),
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
    /// Its own bytes of flash, for native code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flash: Option<u64>,
    /// Its own bytes of RAM, for native code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ram: Option<u64>,
    /// The bytes of flash that would go with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retained_flash: Option<u64>,
    /// The bytes of RAM that would go with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retained_ram: Option<u64>,
}

impl Sizes {
    pub(crate) fn new(own: Size, retained: Size) -> Self {
        Self {
            size: own.code,
            data_size: own.data,
            retained_size: retained.code,
            retained_data_size: retained.data,
            retained_functions: retained.functions,
            flash: own.flash,
            ram: own.ram,
            retained_flash: retained.flash,
            retained_ram: retained.ram,
        }
    }

    /// The own size, without its count of functions, and the retained one.
    pub(crate) fn parts(self) -> (Size, Size) {
        let Self { size: code, data_size: data, flash, ram, .. } = self;
        let retained = Size {
            code: self.retained_size,
            data: self.retained_data_size,
            functions: self.retained_functions,
            flash: self.retained_flash,
            ram: self.retained_ram,
        };
        (Size { code, data, functions: 0, flash, ram }, retained)
    }
}

/// The whole of a linked program, with its dead symbols and the bytes that no symbol owns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Image {
    /// Of native code: `text` and `data`, as the `size` command counts them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flash: Option<u64>,
    /// Of native code: `data` and `bss`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ram: Option<u64>,
    /// Of a WebAssembly module in binary form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_size: Option<u64>,
}

/// Bytes of a linked program that are in no live symbol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Remainder {
    /// `[dead]`, `[padding]`, `[outside the IR]`, or the name of a section in brackets.
    pub name: String,
    /// What no symbol owns counts as data.
    #[serde(flatten)]
    pub size: Size,
}

/// Items by retained size, largest first. Files, libraries and sections go by their own size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Ranking<T> {
    /// Of the code sizes.
    pub unit: Unit,
    /// Of all live symbols.
    pub total: Size,
    /// As many as were asked for.
    pub items: Vec<T>,
    /// Some symbols need two others together, so a [`Cut`] may free more than a retained size.
    pub is_lower_bound: bool,
    /// If the program is linked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
    /// What `total` lacks of the image, largest first. Groups have these among their items instead.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remainders: Vec<Remainder>,
    /// `total` with the remainders.
    #[serde(skip)]
    pub(crate) whole: Size,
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
    /// The first part of their paths: a crate, a package, or an outermost namespace.
    Crate,
    /// All but the last part: a module, namespace or type.
    Namespace,
    /// Their paths without generic arguments: the copies of one generic function.
    Generic,
    /// The source file that defines them, or without debug info their input.
    File,
    /// The archive or package that they came from, or else the folder of their source.
    Library,
    /// The section that holds them.
    Section,
}

/// What the symbols of a group keep alive. What only two of them together keep is not counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Share {
    /// Empty for the symbols that are in no such group. A [`Remainder`] has its name here.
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

/// Something that both versions have, in different sizes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Resized<T> {
    /// As the new version names it.
    #[serde(flatten)]
    pub what: T,
    /// Its size before.
    pub old: Size,
    /// Its size now.
    pub new: Size,
}

/// The name of a [`Remainder`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Label {
    /// In brackets.
    pub name: String,
}

/// How two versions of a program differ. The four lists add up to the change in its size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// Of the code sizes.
    pub unit: Unit,
    /// Of all that was live. The flash and RAM of a linked program are those of its whole image.
    pub old: Size,
    /// The same, of the new version.
    pub new: Size,
    /// Largest first, with places in the new version.
    pub now_live: Vec<Change>,
    /// Largest first, with places in the old version.
    pub now_dead: Vec<Change>,
    /// The live symbols that grew or shrank, largest change first.
    pub changed: Vec<Resized<Symbol>>,
    /// The remainders that grew or shrank, largest change first.
    pub remainders: Vec<Resized<Label>>,
    /// If the old version is linked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_image: Option<Image>,
    /// If the new version is linked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_image: Option<Image>,
}
