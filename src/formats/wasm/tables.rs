//! Which functions the tables hold, and which of them an indirect call can reach.
//!
//! An active segment keeps none of its functions alive. That is left to pseudo-symbols: one for all
//! the entries of a table, and one for those of each type. So a table is closed for exactly as long
//! as no live code or export uses the first.

use std::collections::{BTreeMap, BTreeSet};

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
    /// The keys of `targets` that leave out a function because relocations account for it.
    partial: BTreeSet<(u32, u32)>,
    /// For a function, the first declarative segment that lists it.
    declarations: FxHashMap<u32, u32>,
}

impl Tables {
    pub fn new(layout: &Layout, relocations: &Relocations) -> Self {
        let mut tables = Self {
            segments: vec![Vec::new(); layout.count(Space::Table)],
            targets: BTreeMap::new(),
            partial: BTreeSet::new(),
            declarations: FxHashMap::default(),
        };
        for (index, segment) in (0..).zip(&layout.segments) {
            let functions = segment.listed.iter().map(|item| item.function);
            match segment.mode {
                Mode::Active { table, .. } => {
                    tables.segments[table as usize].push(index);
                    for function in functions {
                        // The code and data that take its address keep such a function.
                        let is_accounted = relocations.accounts_for(function);
                        for ty in layout.call_types(function) {
                            let targets = tables.targets.entry((table, ty)).or_default();
                            targets.extend((!is_accounted).then_some(function));
                            tables.partial.extend(is_accounted.then_some((table, ty)));
                        }
                    }
                }
                Mode::Declared => functions.for_each(|function| {
                    tables.declarations.entry(function).or_insert(index);
                }),
                Mode::Passive => {}
            }
        }
        tables
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        let tables = 0..self.segments.len() as u32;
        let entries = tables.flat_map(|table| [Symbol::Entries(table), Symbol::Slots(table)]);
        entries.chain(self.targets.keys().map(|&(table, ty)| Symbol::Targets { table, ty }))
    }

    pub fn segments(&self, table: u32) -> &[u32] {
        &self.segments[table as usize]
    }

    pub fn targets(&self, table: u32, ty: u32) -> &[u32] {
        self.targets.get(&(table, ty)).map_or(&[], Vec::as_slice)
    }

    /// Whether such a call can reach functions that [`Self::targets`] leaves out.
    pub fn is_partial(&self, table: u32, ty: u32) -> bool {
        self.partial.contains(&(table, ty))
    }

    /// The function that each slot starts with. `None` if the host decides where a segment goes.
    pub fn slots(&self, layout: &Layout, table: u32) -> Option<BTreeMap<u32, u32>> {
        let mut slots = BTreeMap::new();
        for segment in self.segments(table).iter().map(|&it| &layout.segments[it as usize]) {
            let Mode::Active { offset: Some(offset), .. } = segment.mode else { return None };
            let first = u32::try_from(offset).ok()?;
            (first..first.checked_add(segment.len)?).for_each(|slot| _ = slots.remove(&slot));
            slots.extend(segment.listed.iter().map(|item| (first + item.position, item.function)));
        }
        Some(slots)
    }

    pub fn declaration(&self, function: u32) -> Option<u32> {
        self.declarations.get(&function).copied()
    }
}
