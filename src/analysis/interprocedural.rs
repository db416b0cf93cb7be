//! What the analysis of the whole program has found out, as far as it concerns one function.

use super::sccp::lattice::Lattice;
use crate::ir::{Effects, OpId, SymbolId, UseKind, ValueId};
use crate::link::Target;

/// A part of a symbol through which values or control pass between functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// Whether a function is ever entered.
    Entry,
    /// Whether a function ever returns.
    Exit,
    Argument(u32),
    Result(u32),
    /// What a global holds. It is needed if any read of the global is.
    Contents,
    /// One byte of a global, which a read at a known offset needs.
    Byte(u32),
    /// Every byte of a global, as an access at an unknown offset needs.
    AllBytes,
}

impl Part {
    /// Whether the symbol's own body reads it. The other parts are read by the symbol's users.
    pub fn is_input(self) -> bool {
        matches!(self, Self::Entry | Self::Argument(_))
    }

    /// Its number in `rules/need.dl`. Functions and globals share numbers, as no symbol is both.
    pub fn number(self) -> u32 {
        match self {
            Self::Contents | Self::Entry | Self::Exit => 0,
            Self::Argument(position) => 2 * position + 1,
            Self::Result(position) => 2 * position + 2,
            Self::AllBytes => 1,
            Self::Byte(offset) => offset + 2,
        }
    }
}

/// What the interprocedural analyses keep a value for, as in LLVM's `SparsePropagation.h`.
/// `rules/need.dl` calls the part a port.
pub type LatticeKey = (SymbolId, Part);

/// Every list is sorted by its first field. A fact stays true however much more is removed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InterproceduralFacts {
    /// The function's own symbol does not escape: all its uses are direct calls, loads and stores
    /// that can be rewritten.
    pub is_sealed: bool,
    /// The references that a user's rules add to the function's own.
    pub added_uses: Vec<(UseKind, SymbolId)>,
    /// The callees that do less than their declarations allow.
    pub callees: Vec<(SymbolId, Behaviour)>,
    /// The most that the targets of an indirect call may do.
    pub indirect_calls: Vec<(OpId, Effects)>,
    /// The function's arguments, its callees' results, and the globals that it loads.
    pub constants: Vec<(LatticeKey, Lattice)>,
    /// What loads from globals that are never written give.
    pub loads: Vec<(OpId, Lattice)>,
    /// The symbols whose addresses are among `constants` and `loads`.
    pub addresses: Vec<(SymbolId, Target)>,
    /// The arguments, results and globals that nothing needs.
    pub unneeded: Vec<LatticeKey>,
    /// The literals of the initialiser that nothing reads, and whose targets go.
    pub dead_slots: Vec<ValueId>,
}

/// What a call of a function may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Behaviour {
    pub effects: Effects,
    /// It writes only to what this argument points to, and neither reads nor keeps that pointer.
    pub fills: Option<u32>,
}

impl Behaviour {
    pub const UNKNOWN: Self = Self { effects: Effects::all(), fills: None };
}

impl InterproceduralFacts {
    pub const NONE: &'static Self = &Self {
        is_sealed: false,
        added_uses: Vec::new(),
        callees: Vec::new(),
        indirect_calls: Vec::new(),
        constants: Vec::new(),
        loads: Vec::new(),
        addresses: Vec::new(),
        unneeded: Vec::new(),
        dead_slots: Vec::new(),
    };

    pub fn constant(&self, key: LatticeKey) -> Option<&Lattice> {
        lookup(&self.constants, key)
    }

    pub fn behaviour(&self, callee: SymbolId) -> Behaviour {
        lookup(&self.callees, callee).copied().unwrap_or(Behaviour::UNKNOWN)
    }

    pub fn is_unneeded(&self, key: LatticeKey) -> bool {
        self.unneeded.binary_search(&key).is_ok()
    }

    pub fn never_returns(&self, callee: SymbolId) -> bool {
        self.constant((callee, Part::Exit)).is_some()
    }

    /// Brings `addresses` up to date.
    pub fn with_addresses(mut self) -> Self {
        let constants = self.constants.iter().map(|(_, value)| value);
        let values = constants.chain(self.loads.iter().map(|(_, value)| value));
        let targets = values.filter_map(Lattice::address).map(|target| (target.id, *target));
        extend_sorted(&mut self.addresses, targets, |entry| entry.0);
        self
    }
}

pub fn lookup<K: Ord + Copy, V>(sorted: &[(K, V)], key: K) -> Option<&V> {
    sorted.binary_search_by_key(&key, |entry| entry.0).ok().map(|found| &sorted[found].1)
}

/// Adds entries to a list that is sorted by `key`. A new entry replaces an old one of its key.
pub fn extend_sorted<T, K: Ord>(
    list: &mut Vec<T>,
    entries: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) {
    let mut all = Vec::from_iter(entries);
    if !all.is_empty() {
        all.append(list);
        all.sort_by_key(&key);
        all.dedup_by_key(|entry| key(entry));
        *list = all;
    }
}
