//! The index spaces of a module, and the keys of its symbols.

use std::ops::{Index, IndexMut};

use wasmparser::ExternalKind;

use crate::ir::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Space {
    Type,
    Function,
    Table,
    Memory,
    Global,
    Tag,
    Element,
    Data,
}

impl Space {
    pub const ALL: [Self; 8] = [
        Self::Type,
        Self::Function,
        Self::Table,
        Self::Memory,
        Self::Global,
        Self::Tag,
        Self::Element,
        Self::Data,
    ];

    /// The keyword of the text format.
    pub fn keyword(self) -> &'static str {
        ["type", "func", "table", "memory", "global", "tag", "elem", "data"][self as usize]
    }
}

impl From<ExternalKind> for Space {
    fn from(kind: ExternalKind) -> Self {
        match kind {
            ExternalKind::Func | ExternalKind::FuncExact => Self::Function,
            ExternalKind::Table => Self::Table,
            ExternalKind::Memory => Self::Memory,
            ExternalKind::Global => Self::Global,
            ExternalKind::Tag => Self::Tag,
        }
    }
}

/// One `T` for each index space.
#[derive(Default)]
pub(super) struct PerSpace<T>([T; Space::ALL.len()]);

impl<T> PerSpace<T> {
    pub fn from_fn(make: impl FnMut(Space) -> T) -> Self {
        Self(Space::ALL.map(make))
    }
}

impl<T> Index<Space> for PerSpace<T> {
    type Output = T;

    fn index(&self, space: Space) -> &T {
        &self.0[space as usize]
    }
}

impl<T> IndexMut<Space> for PerSpace<T> {
    fn index_mut(&mut self, space: Space) -> &mut T {
        &mut self.0[space as usize]
    }
}

/// What a symbol stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Symbol {
    /// Something that the module imports or defines. A recursion group goes by its first type.
    Item(Space, u32),
    /// All that the active segments put into this table.
    Entries(u32),
    /// Those entries of a table that a call with this canonical type can reach.
    Targets { table: u32, ty: u32 },
}

const ENTRIES: u8 = Space::ALL.len() as u8;
const TARGETS: u8 = ENTRIES + 1;

impl Symbol {
    pub fn key_bytes(self) -> [u8; 9] {
        let (tag, first, second) = match self {
            Self::Item(space, index) => (space as u8, index, 0),
            Self::Entries(table) => (ENTRIES, table, 0),
            Self::Targets { table, ty } => (TARGETS, table, ty),
        };
        let mut key = [tag; 9];
        key[1..5].copy_from_slice(&first.to_be_bytes());
        key[5..].copy_from_slice(&second.to_be_bytes());
        key
    }

    pub fn key(self) -> Key {
        Key::from_slice(&self.key_bytes())
    }

    pub fn of_key(key: &[u8]) -> Option<Self> {
        let (&tag, numbers) = key.split_first()?;
        let first = u32::from_be_bytes(*numbers.first_chunk()?);
        Some(match tag {
            ENTRIES => Self::Entries(first),
            TARGETS => {
                Self::Targets { table: first, ty: u32::from_be_bytes(*numbers.last_chunk()?) }
            }
            _ => Self::Item(*Space::ALL.get(usize::from(tag))?, first),
        })
    }
}

/// The name of a symbol that has no other.
impl std::fmt::Display for Symbol {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Item(space, index) => write!(f, "{}[{index}]", space.keyword()),
            Self::Entries(table) => write!(f, "entries of table[{table}]"),
            Self::Targets { table, ty } => write!(f, "entries of table[{table}] with type[{ty}]"),
        }
    }
}
