//! What a body knows of the rest of the program: first by declarations, then by analysis.

use crate::ir::{Constant, Effects, SymbolId, UseId, ValueId};
pub use crate::link::{Links, Target, TargetFlags};

/// A way for a value or control to enter or leave a symbol. `rules/need.dl` shows the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Port(pub u32);

impl Port {
    pub const CONTENTS: Self = Self(0);
    /// Code that can run refers to the symbol.
    pub const RUNS: Self = Self(u32::MAX - 1);
    /// It does so by more than a direct call, load or store.
    pub const ESCAPES: Self = Self(u32::MAX - 3);

    pub fn argument(position: usize) -> Self {
        Self(2 * position as u32 + 1)
    }

    pub fn result(position: usize) -> Self {
        Self(2 * position as u32 + 2)
    }

    /// Whether the symbol's own body reads it. Those that mention the symbol read the others.
    pub fn is_inward(self) -> bool {
        self.0 % 2 == 1 || self >= Self::ESCAPES
    }
}

pub type Cell = (SymbolId, Port);

/// What the module's fixpoints concluded about a symbol and those that it mentions. All is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Learned {
    pub constants: Vec<(Cell, Constant)>,
    pub behaviour: Vec<(SymbolId, Behaviour)>,
    pub unneeded: Vec<Cell>,
    pub addresses: Vec<(ValueId, Returned)>,
}

/// The variable whose address a call always gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Returned {
    pub variable: Target,
    /// Where the call names its callee.
    pub call: UseId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Behaviour {
    pub effects: Effects,
    /// All its uses are direct calls, loads and stores that can be rewritten.
    pub is_sealed: bool,
}

impl Behaviour {
    pub const UNKNOWN: Self = Self { effects: Effects::all(), is_sealed: false };
}

impl Learned {
    pub const NOTHING: &'static Self = &Self {
        constants: Vec::new(),
        behaviour: Vec::new(),
        unneeded: Vec::new(),
        addresses: Vec::new(),
    };

    pub fn constant(&self, cell: Cell) -> Option<&Constant> {
        lookup(&self.constants, cell)
    }

    pub fn behaviour(&self, symbol: SymbolId) -> Behaviour {
        lookup(&self.behaviour, symbol).copied().unwrap_or(Behaviour::UNKNOWN)
    }

    pub fn is_unneeded(&self, cell: Cell) -> bool {
        self.unneeded.binary_search(&cell).is_ok()
    }
}

pub fn lookup<K: Ord + Copy, V>(sorted: &[(K, V)], key: K) -> Option<&V> {
    sorted.binary_search_by_key(&key, |entry| entry.0).ok().map(|found| &sorted[found].1)
}
