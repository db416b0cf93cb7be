//! What a body knows of the rest of the program: first by declarations, then by analysis.

use bitflags::bitflags;

use crate::ir::{Array, Constant, Effects, MentionId, Slot, SymbolId, Type, ValueId};

/// A body's names, resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Links {
    pub own: Target,
    pub is_root: bool,
    /// It may have uses that no mention shows, or its body may not be the one that runs.
    pub is_open: bool,
    pub initial: Option<Constant>,
    /// `None` for an optional name that no symbol has.
    pub targets: Array<Slot, Option<Target>>,
    /// Sorted. What else a name keeps alive: its declaration, and copies that the linker may pick.
    pub namesakes: Box<[(Slot, SymbolId)]>,
    /// What a user's rules say that it keeps alive.
    pub keeps: Box<[SymbolId]>,
}

impl Links {
    /// Every symbol that the body may refer to, sorted and each once.
    pub fn symbols(&self) -> Vec<SymbolId> {
        let targets = self.targets.iter().flatten().map(|target| target.id);
        let mut symbols: Vec<_> = targets.chain(self.namesakes.iter().map(|&(_, id)| id)).collect();
        symbols.sort_unstable();
        symbols.dedup();
        symbols
    }

    pub fn namesakes_of(&self, slot: Slot) -> impl Iterator<Item = SymbolId> {
        let from = self.namesakes.partition_point(|&(other, _)| other < slot);
        self.namesakes[from..]
            .iter()
            .take_while(move |&&(other, _)| other == slot)
            .map(|&(_, id)| id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub id: SymbolId,
    pub ty: Type,
    pub effects: Effects,
    pub flags: TargetFlags,
}

impl Target {
    pub fn is(&self, flags: TargetFlags) -> bool {
        self.flags.contains(flags)
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct TargetFlags: u8 {
        /// Its definition is the one that will be used.
        const EXACT = 1;
        const GLOBAL = 2;
        const IMMUTABLE = 4;
        const NON_NULL = 8;
        const RETURNS_TWICE = 16;
        /// It is defined in another file, which relies on its declaration staying true.
        const FOREIGN = 32;
        const PORTABLE = 64;
        /// It is known to be open without a look at its body.
        const OPEN = 128;
    }
}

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
    pub call: MentionId,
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
