//! What a symbol mentions as a whole, apart from its instructions.

use wasmparser::Result;

use super::decode::{Code, Instruction};
use super::layout::{Entry, Layout};
use super::segments::{Mode, Segment};
use super::sites::{Scanner, Site};
use super::space::{Space, Symbol};
use super::{STUB, Wasm};
use crate::ir::{Builder, Owner, UseKind};

pub(super) fn mention(
    builder: &mut Builder,
    owner: Owner,
    kind: UseKind,
    symbol: Symbol,
    at: usize,
) {
    // Validation has checked the indices, and a call may have no targets.
    let slot = builder.slot(&symbol.key_bytes(), false);
    builder.symbol_use(owner, kind, slot, at);
}

/// The writer works out for itself which types and memories the output uses, so a function
/// mentions those once and not with each instruction.
pub(super) fn is_collected(space: Space) -> bool {
    matches!(space, Space::Type | Space::Memory)
}

/// What an instruction at `at` does to the item that one of its sites names.
pub(super) fn mention_site(
    layout: &Layout,
    builder: &mut Builder,
    owner: Owner,
    instruction: Instruction,
    site: &Site,
    at: usize,
) {
    let item = Symbol::Item(site.space, site.index);
    let mut add = |kind, symbol| mention(builder, owner, kind, symbol, at);
    match (site.space, instruction) {
        (space, _) if is_collected(space) => {}
        (Space::Function, Instruction::Call { .. }) => add(UseKind::Call, item),
        (Space::Function, _) => add(UseKind::Address, item),
        (Space::Global, Instruction::GlobalSet(_)) => add(UseKind::Store, item),
        (Space::Global, _) => add(UseKind::Load, item),
        (Space::Table, Instruction::Call { ty, .. }) => {
            let ty = layout.types[ty as usize].canonical;
            add(UseKind::MayCall, Symbol::Targets { table: site.index, ty });
            add(UseKind::Requires, item);
        }
        // Only `table.size` is without effects, and leaves the table closed.
        (Space::Table, Instruction::Plain { effects, .. }) if !effects.is_empty() => {
            add(UseKind::Requires, Symbol::Entries(site.index));
        }
        (Space::Data, _) => {
            let run = layout.entry(Space::Data, site.index).index;
            add(UseKind::Requires, Symbol::Item(Space::Data, run));
        }
        _ => add(UseKind::Requires, item),
    }
}

pub(super) struct Mentions<'a> {
    pub wasm: &'a Wasm,
    pub builder: &'a mut Builder,
}

impl Mentions<'_> {
    /// Of a function with a body.
    pub fn of_function(&mut self, function: u32, sites: &[Site]) {
        let layout = &self.wasm.layout;
        let own = Site {
            at: 0,
            index: layout.functions[function as usize],
            space: Space::Type,
            signed: false,
        };
        let mut collected: Vec<_> = sites.iter().filter(|site| is_collected(site.space)).collect();
        collected.push(&own);
        collected.sort_by_key(|site| (site.space as u8, site.index));
        collected.dedup_by_key(|site| (site.space, site.index));
        collected.into_iter().for_each(|site| self.site(site));
        self.requires(Space::Element, self.wasm.tables.declarations(function));
    }

    /// Of all the instructions of a body that is not lowered, because none of them will go.
    pub fn of_instructions(&mut self, function: u32, code: &Code) {
        let layout = &self.wasm.layout;
        let mut instruction = 0;
        for site in code.sites.iter().filter(|site| !is_collected(site.space)) {
            instruction +=
                code.starts[instruction + 1..].iter().take_while(|&&at| at <= site.at).count();
            let (instruction, at) =
                (code.instructions[instruction], code.starts[instruction] as usize);
            mention_site(layout, self.builder, Owner::Symbol, instruction, site, at);
        }
        self.pointers(layout.entry(Space::Function, function));
    }

    fn pointers(&mut self, entry: &Entry) {
        for pointer in self.wasm.relocations.within(entry.range.clone()) {
            self.add(UseKind::Address, Space::Function, pointer.function, pointer.at);
        }
    }

    /// Of any other item. Gives its sites, which for an import count from the start of the module.
    pub fn of_item(&mut self, entry: &Entry, text: &[u8]) -> Result<Vec<Site>> {
        let (wasm, mut sites) = (self.wasm, Vec::new());
        let mut scanner = match wasm.layout.import(entry) {
            Some(import) => Scanner::new(&wasm.layout.binary, import.type_at, &mut sites),
            None => Scanner::new(text, 0, &mut sites),
        };
        match entry.space {
            _ if entry.imported => scanner.import()?,
            Space::Type => scanner.recursion_group()?,
            Space::Table => scanner.table()?,
            Space::Global => scanner.global()?,
            Space::Tag => scanner.tag()?,
            Space::Data => scanner.data()?,
            Space::Element => sites.clone_from(&wasm.layout.segments[entry.index as usize].sites),
            Space::Memory | Space::Function => {}
        }
        for site in
            sites.chunk_by(|a, b| (a.space, a.index) == (b.space, b.index)).map(|same| &same[0])
        {
            self.site(&Site { at: if entry.imported { 0 } else { site.at }, ..*site });
        }
        match entry.space {
            Space::Function => self.requires(Space::Element, wasm.tables.declarations(entry.index)),
            Space::Table => self.requires(Space::Element, wasm.tables.segments(entry.index)),
            Space::Element => self.listed(&wasm.layout.segments[entry.index as usize]),
            _ => {}
        }
        self.pointers(entry);
        Ok(sites)
    }

    pub fn of_entries(&mut self, table: u32) {
        let wasm = self.wasm;
        self.requires(Space::Table, &[table]);
        for &segment in wasm.tables.segments(table) {
            for item in &wasm.layout.segments[segment as usize].listed {
                self.add(UseKind::Address, Space::Function, item.function, 0);
            }
        }
    }

    pub fn of_targets(&mut self, table: u32, ty: u32) {
        for &function in self.wasm.tables.targets(table, ty) {
            self.add(UseKind::MayCall, Space::Function, function, 0);
        }
    }

    /// An active segment keeps those entries that no stub can improve on: stubs and imports.
    fn listed(&mut self, segment: &Segment) {
        let layout = &self.wasm.layout;
        for item in &segment.listed {
            let entry = layout.entry(Space::Function, item.function);
            let is_stub = || layout.binary[entry.range.clone()] == *STUB;
            let kind = match segment.mode {
                Mode::Passive => UseKind::Address,
                Mode::Active { .. } if entry.imported || is_stub() => UseKind::Requires,
                _ => continue,
            };
            self.add(kind, Space::Function, item.function, item.at as usize);
        }
    }

    fn site(&mut self, site: &Site) {
        let (kind, index) = match site.space {
            Space::Function => (UseKind::Address, site.index),
            Space::Global => (UseKind::Load, site.index),
            Space::Type => (UseKind::Requires, self.wasm.layout.types[site.index as usize].group),
            _ => (UseKind::Requires, site.index),
        };
        self.add(kind, site.space, index, site.at as usize);
    }

    fn requires(&mut self, space: Space, indices: &[u32]) {
        indices.iter().for_each(|&index| self.add(UseKind::Requires, space, index, 0));
    }

    fn add(&mut self, kind: UseKind, space: Space, index: u32, at: usize) {
        mention(self.builder, Owner::Symbol, kind, Symbol::Item(space, index), at);
    }
}
