//! Which functions the tables hold, and which of them an indirect call can reach.
//!
//! An active segment keeps none of its functions alive. That is left to pseudo-symbols: one for all
//! the entries of a table, and one for those of each type. So a table is closed for exactly as long
//! as no live code or export mentions the first.

use std::collections::BTreeMap;
use std::iter;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::layout::Layout;
use super::relocations::Relocations;
use super::segments::Mode;
use super::space::{Space, Symbol};

pub(super) struct Tables {
    /// For each table, its active segments.
    segments: Vec<Vec<u32>>,
    /// By table and canonical type.
    targets: BTreeMap<(u32, u32), Vec<u32>>,
    /// For a function, the declarative segments that list it.
    declarations: FxHashMap<u32, Vec<u32>>,
    pinned: FixedBitSet,
}

impl Tables {
    pub fn new(layout: &Layout, relocations: &Relocations) -> Self {
        let mut tables = Self {
            segments: vec![Vec::new(); layout.count(Space::Table)],
            targets: BTreeMap::new(),
            declarations: FxHashMap::default(),
            pinned: FixedBitSet::with_capacity(layout.count(Space::Function)),
        };
        for (index, segment) in (0..).zip(&layout.segments) {
            let functions = segment.listed.iter().map(|item| item.function);
            if segment.pins_types() {
                tables.pinned.extend(functions.clone().map(|function| function as usize));
            }
            match segment.mode {
                Mode::Active { table, .. } => {
                    tables.segments[table as usize].push(index);
                    (functions.filter(|&function| !relocations.accounts_for(function)))
                        .for_each(|function| tables.add_target(layout, table, function));
                }
                Mode::Declared => functions.for_each(|function| {
                    tables.declarations.entry(function).or_default().push(index)
                }),
                Mode::Passive => {}
            }
        }
        tables
    }

    /// A call reaches a function whose type is the call's or a subtype of it.
    fn add_target(&mut self, layout: &Layout, table: u32, function: u32) {
        let types = iter::successors(Some(layout.signature(function)), |ty| {
            ty.supertype.map(|supertype| &layout.types[supertype as usize])
        });
        types.for_each(|ty| self.targets.entry((table, ty.canonical)).or_default().push(function));
    }

    pub fn dispatches(&self) -> impl Iterator<Item = Symbol> {
        let entries = (0..self.segments.len() as u32).map(Symbol::Entries);
        entries.chain(self.targets.keys().map(|&(table, ty)| Symbol::Targets { table, ty }))
    }

    pub fn segments(&self, table: u32) -> &[u32] {
        &self.segments[table as usize]
    }

    pub fn targets(&self, table: u32, ty: u32) -> &[u32] {
        self.targets.get(&(table, ty)).map_or(&[], Vec::as_slice)
    }

    pub fn declarations(&self, function: u32) -> &[u32] {
        self.declarations.get(&function).map_or(&[], Vec::as_slice)
    }

    /// Whether the function must keep its type: with another, a call that traps might reach it.
    pub fn pins(&self, function: u32) -> bool {
        self.pinned.contains(function as usize)
    }
}
