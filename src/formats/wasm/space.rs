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
    /// Which function starts out in each slot of this table.
    Slots(u32),
    /// All that the active segments put into this memory.
    Contents(u32),
    /// A part of a data segment, by its position among the objects.
    Object(u32),
    /// The export at this position, where that has a symbol of its own.
    Export(u32),
    /// The call of the start function.
    Start,
    /// The references that a `call_ref` with this canonical type can call.
    Callees(u32),
    /// The references in this field of a canonical type and its subtypes.
    Field { ty: u32, field: u32 },
    /// The reference in this global.
    Value(u32),
    /// The references that the host can get hold of.
    SharedReferences,
    /// A part of the JavaScript around the module, by its position among those that matter.
    Script(u32),
    /// An entry in one of a component's own sections, by its position among them all.
    Definition(u32),
}

/// A symbol with the number of its module within the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Qualified {
    pub module: u32,
    pub symbol: Symbol,
}

impl Symbol {
    pub fn of(self, module: u32) -> Qualified {
        Qualified { module, symbol: self }
    }
}

/// A key has a tag, two numbers, and the number of the module within its file.
const KEY_BYTES: usize = 13;
const FIRST_OTHER_TAG: u8 = Space::ALL.len() as u8;

impl Qualified {
    /// It is in no module.
    pub fn definition(number: u32) -> Self {
        Symbol::Definition(number).of(u32::MAX)
    }

    pub fn key_bytes(self) -> [u8; KEY_BYTES] {
        let other = |kind: u8, first: u32, second: u32| (FIRST_OTHER_TAG + kind, first, second);
        let (tag, first, second) = match self.symbol {
            Symbol::Item(space, index) => (space as u8, index, 0),
            Symbol::Entries(table) => other(0, table, 0),
            Symbol::Targets { table, ty } => other(1, table, ty),
            Symbol::Contents(memory) => other(2, memory, 0),
            Symbol::Object(object) => other(3, object, 0),
            Symbol::Export(position) => other(4, position, 0),
            Symbol::Start => other(5, 0, 0),
            Symbol::Callees(ty) => other(6, ty, 0),
            Symbol::Field { ty, field } => other(7, ty, field),
            Symbol::Value(global) => other(8, global, 0),
            Symbol::SharedReferences => other(9, 0, 0),
            Symbol::Definition(number) => other(10, number, 0),
            Symbol::Slots(table) => other(11, table, 0),
            Symbol::Script(number) => other(12, number, 0),
        };
        let mut key = [tag; KEY_BYTES];
        key[1..5].copy_from_slice(&first.to_be_bytes());
        key[5..9].copy_from_slice(&second.to_be_bytes());
        key[9..].copy_from_slice(&self.module.to_be_bytes());
        key
    }

    pub fn key(self) -> Key {
        Key::from_slice(&self.key_bytes())
    }

    pub fn of_key(key: &[u8]) -> Option<Self> {
        let (&tag, numbers) = key.split_first()?;
        let (&[first, second, module], []) = numbers.as_chunks() else { return None };
        let [first, second, module] = [first, second, module].map(u32::from_be_bytes);
        let symbol = match tag.checked_sub(FIRST_OTHER_TAG) {
            None => Symbol::Item(Space::ALL[usize::from(tag)], first),
            Some(0) => Symbol::Entries(first),
            Some(1) => Symbol::Targets { table: first, ty: second },
            Some(2) => Symbol::Contents(first),
            Some(3) => Symbol::Object(first),
            Some(4) => Symbol::Export(first),
            Some(5) => Symbol::Start,
            Some(6) => Symbol::Callees(first),
            Some(7) => Symbol::Field { ty: first, field: second },
            Some(8) => Symbol::Value(first),
            Some(9) => Symbol::SharedReferences,
            Some(10) => Symbol::Definition(first),
            Some(11) => Symbol::Slots(first),
            Some(12) => Symbol::Script(first),
            Some(_) => return None,
        };
        Some(symbol.of(module))
    }
}

/// The name of a symbol that has no other.
impl std::fmt::Display for Symbol {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Item(space, index) => write!(f, "{}[{index}]", space.keyword()),
            Self::Entries(table) => write!(f, "entries of table[{table}]"),
            Self::Targets { table, ty } => write!(f, "entries of table[{table}] with type[{ty}]"),
            Self::Slots(table) => write!(f, "slots of table[{table}]"),
            Self::Contents(memory) => write!(f, "contents of memory[{memory}]"),
            Self::Object(object) => write!(f, "object[{object}]"),
            Self::Export(position) => write!(f, "export[{position}]"),
            Self::Start => write!(f, "start section"),
            Self::Callees(ty) => write!(f, "references with type[{ty}]"),
            Self::Field { ty, field } => write!(f, "field {field} of type[{ty}]"),
            Self::Value(global) => write!(f, "value of global[{global}]"),
            Self::SharedReferences => write!(f, "references that reach the host"),
            Self::Script(number) => write!(f, "script[{number}]"),
            Self::Definition(number) => write!(f, "definition[{number}]"),
        }
    }
}
