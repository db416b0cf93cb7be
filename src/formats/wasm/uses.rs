//! Which other symbols each symbol and instruction uses.

use wasmparser::{GlobalType, OperatorsReader, Result};

use super::decode::{Callee, Code, Instruction};
use super::layout::Entry;
use super::operators::{self, Class, Role};
use super::references::{self, Destination};
use super::relocations::{Pointee, Pointer};
use super::segments::{Mode, Segment};
use super::sites::{Scanner, Site, within};
use super::space::{Space, Symbol};
use super::symbols::signature;
use super::{Module, exports, reader_at};
use crate::formats::Detail;
use crate::ir::{
    BlockFlags, Builder, Def, Effects, OpFlags, Opcode, Owner, Slot, Span, Type, UseId, UseKind,
    Width,
};

/// Adds uses that live and die with one owner.
pub(super) struct Uses<'a> {
    pub module: &'a Module,
    pub builder: &'a mut Builder,
    pub owner: Owner,
}

/// Those of functions with a body.
impl Uses<'_> {
    /// The writer works out for itself which types the output uses, so a function uses each
    /// once and not with its instructions.
    pub fn of_types(&mut self, function: u32, sites: &[Site]) {
        let layout = &self.module.layout;
        let named = sites.iter().filter(|site| site.space == Space::Type);
        let mut types: Vec<_> = named.map(|site| (site.index, site.at as usize)).collect();
        types.push((layout.functions[function as usize], 0));
        types.sort_by_key(|&(ty, _)| ty);
        types.dedup_by_key(|&mut (ty, _)| ty);
        types.into_iter().for_each(|(ty, at)| self.ty(ty, at));
    }

    /// Of all the instructions of a body that is not lowered, because none of them will go.
    pub fn of_instructions(&mut self, function: u32, code: &Code) {
        let mut next = 0;
        for site in &code.sites {
            let passed = code.starts[next..].iter().take_while(|&&start| start <= site.at).count();
            next += passed;
            if passed > 0 {
                self.of_instruction(code, next - 1);
            }
        }
        let range = self.module.layout.entry(Space::Function, function).range.clone();
        self.of_pointers(&self.module.relocations.within(range));
    }

    pub fn of_instruction(&mut self, code: &Code, position: usize) {
        let layout = &self.module.layout;
        let (instruction, range) = (code.instructions[position], code.range(position));
        let (role, at) = (instruction.role(), range.start);
        // With one memory, not every access has a site.
        let has_one_memory = layout.count(Space::Memory) == 1;
        match role {
            Role::ReadsMemory | Role::UsesMemory if has_one_memory => self.memory(0, role, at),
            Role::Converts => self.requires(Symbol::SharedReferences, at),
            _ => {}
        }
        for &Site { space, index, .. } in within(&code.sites, range) {
            let item = Symbol::Item(space, index);
            match (space, instruction) {
                (Space::Type, Instruction::Call { callee: Callee::Reference, .. }) => {
                    let callees = Symbol::Callees(layout.types[index as usize].canonical);
                    self.add(UseKind::MayCall, callees, at);
                }
                (Space::Type, _) => {
                    if let Role::GetsField(field) = role
                        && let Some(field) = layout.references.field(index, field.into())
                    {
                        self.requires(field, at);
                    }
                }
                (Space::Memory, _) if has_one_memory => {}
                (Space::Memory, _) => self.memory(index, role, at),
                (Space::Function, Instruction::Call { .. }) => {
                    _ = self.add(UseKind::Call, item, at)
                }
                (Space::Function, _) => self.of_ref_func(index, Destination::Unknown, at),
                (Space::Global, Instruction::GlobalSet(_)) => {
                    _ = self.add(UseKind::Store, item, at)
                }
                (Space::Global, _) => self.global(index, at),
                (Space::Table, Instruction::Call { ty, .. }) => {
                    self.of_entries(index, ty, at);
                    self.of_called_table(index, ty, at);
                }
                // Only `table.size` is without effects, and leaves the table closed.
                (Space::Table, Instruction::Plain { effects, .. }) if !effects.is_empty() => {
                    self.requires(Symbol::Entries(index), at);
                }
                (Space::Data, _) => {
                    self.segment(index, at);
                    // An active segment may share its symbol, so it keeps all its memory's.
                    if let Some(memory) = layout.data[index as usize].memory {
                        self.requires(Symbol::Contents(memory), at);
                    }
                }
                _ => self.requires(item, at),
            }
        }
    }

    /// Of an indirect call whose slot is not known.
    pub fn of_entries(&mut self, table: u32, ty: u32, at: usize) {
        let ty = self.module.layout.types[ty as usize].canonical;
        self.add(UseKind::MayCall, Symbol::Targets { table, ty }, at);
    }

    /// Of any indirect call. What no segment puts into its table may be any reference.
    pub fn of_called_table(&mut self, table: u32, ty: u32, at: usize) {
        let callees = Symbol::Callees(self.module.layout.types[ty as usize].canonical);
        self.requires(Symbol::Item(Space::Table, table), at);
        if self.module.layout.has_initializer(table) {
            self.add(UseKind::MayCall, callees, at);
        } else {
            self.add_guarded(UseKind::MayCall, callees, Symbol::Entries(table), at);
        }
    }

    /// In code, `ref.func` may name only a function that the module also names elsewhere.
    pub fn of_ref_func(&mut self, function: u32, to: Destination, at: usize) {
        if let Some(segment) = self.module.tables.declaration(function) {
            self.requires(Symbol::Item(Space::Element, segment), at);
        }
        self.reference(function, to, at);
    }

    pub fn of_pointers(&mut self, pointers: &[Pointer]) {
        let Module { layout, relocations, .. } = self.module;
        for &Pointer { at, target } in pointers {
            match target {
                Pointee::Function(function) => {
                    let calls =
                        layout.call_types(function).map(|ty| Symbol::Targets { table: 0, ty });
                    self.guarded(Symbol::Item(Space::Function, function), calls, at);
                }
                Pointee::Object(object) if relocations.objects.0[object as usize].is_kept => {}
                Pointee::Object(object) if layout.memories[0].is_visible => {
                    self.add(UseKind::Address, Symbol::Object(object), at);
                }
                Pointee::Object(object) => {
                    self.guarded(Symbol::Object(object), [Symbol::Contents(0)], at);
                }
            }
        }
    }
}

/// Those of all other symbols.
impl Uses<'_> {
    /// Gives the item's sites, which for an import count from the start of the module.
    pub fn of_item(&mut self, entry: &Entry, len: usize) -> Result<Vec<Site>> {
        let (module, mut sites) = (self.module, Vec::new());
        let (layout, &Entry { space, index, imported, .. }) = (&module.layout, entry);
        let text = &layout.binary[entry.range.clone()];
        let mut scanner = match layout.import(entry) {
            Some(import) => Scanner::new(&layout.binary, import.type_at, &mut sites),
            None => Scanner::new(text, 0, &mut sites),
        };
        match space {
            _ if imported => scanner.import()?,
            Space::Type => scanner.recursion_group()?,
            Space::Table => scanner.table()?,
            Space::Global => scanner.global()?,
            Space::Tag => scanner.tag()?,
            Space::Data => scanner.data()?,
            Space::Element | Space::Memory | Space::Function => {}
        }
        if scanner.converts {
            self.requires(Symbol::SharedReferences, 0);
        }
        let mut destinations = Vec::new().into_iter();
        match space {
            Space::Global if !imported => destinations = self.initializer(index, text)?.into_iter(),
            Space::Function => self.of_imported_function(index),
            Space::Table => self.segments(index),
            Space::Element => {
                sites.clone_from(&layout.segments[index as usize].sites);
                self.listed(&layout.segments[index as usize]);
            }
            _ => {}
        }
        let is_repeat = |a: &Site, b: &Site| {
            (a.space, a.index) == (b.space, b.index) && a.space != Space::Function
        };
        for site in sites.chunk_by(is_repeat).map(|same| &same[0]) {
            let (item, at) =
                (Symbol::Item(site.space, site.index), if imported { 0 } else { site.at as usize });
            match site.space {
                Space::Function => match destinations.next() {
                    Some(destination) => self.reference(site.index, destination, at),
                    None => _ = self.add(UseKind::Address, item, at),
                },
                Space::Global => self.global(site.index, at),
                Space::Type => self.ty(site.index, at),
                _ => self.requires(item, at),
            }
        }
        if imported {
            self.at_border(space, index, Symbol::Item(space, index));
        }
        self.of_pointers(&module.relocations.within(entry.range.start..entry.range.start + len));
        Ok(sites)
    }

    /// Of a symbol that is no item of an index space.
    pub fn of_other(&mut self, symbol: Symbol, len: usize) {
        let Module { layout, tables, relocations, .. } = self.module;
        match symbol {
            Symbol::Start => self.start(len),
            Symbol::Entries(table) => {
                self.requires(Symbol::Item(Space::Table, table), 0);
                self.sharing(Space::Table, table);
                for &segment in tables.segments(table) {
                    for item in &layout.segments[segment as usize].listed {
                        self.add(UseKind::Address, Symbol::Item(Space::Function, item.function), 0);
                    }
                }
            }
            Symbol::Targets { table, ty } => {
                for &function in tables.targets(table, ty) {
                    self.add(UseKind::MayCall, Symbol::Item(Space::Function, function), 0);
                }
                if tables.is_partial(table, ty) {
                    self.builder.indirect_call(0);
                }
            }
            Symbol::Script(symbol) => self.of_script(symbol),
            Symbol::Slots(table) => self.slots(table),
            Symbol::Callees(_) => {
                self.builder.indirect_call(0);
                let host = Symbol::SharedReferences;
                self.add_guarded(UseKind::MayCall, host, host, 0);
            }
            Symbol::Contents(memory) => self.contents(memory),
            Symbol::Object(object) => {
                let object = &relocations.objects.0[object as usize];
                self.segment(object.segment, 0);
                self.of_pointers(&relocations.within(object.range.clone()));
            }
            Symbol::Export(position) => {
                let export = &layout.exports[position as usize];
                let kind =
                    if export.space == Space::Function { UseKind::Call } else { UseKind::Address };
                self.add(kind, exports::shown(export), 0);
                self.at_border(export.space, export.index, symbol);
            }
            // The guards are live or dead, and use nothing.
            Symbol::Field { .. }
            | Symbol::Value(_)
            | Symbol::SharedReferences
            | Symbol::Item(..)
            | Symbol::Definition(_) => {}
        }
    }

    /// A constant with one byte for each slot, from which calls at constant slots load.
    fn slots(&mut self, table: u32) {
        let Module { layout, tables, detail, .. } = self.module;
        let slots = (*detail == Detail::Values).then(|| tables.slots(layout, table)).flatten();
        let open = self.slot(Symbol::Entries(table));
        for (slot, function) in slots.unwrap_or_default() {
            let target = self.slot(Symbol::Item(Space::Function, function));
            let ty = signature(layout, layout.functions[function as usize]);
            let address = self.builder.symbol(ty, target, 0);
            if let Def::Symbol(symbol_use) = self.builder.body().values[address].def {
                self.builder.guard(symbol_use, open);
            }
            self.builder.initialize(slot, Width::new(1), address);
        }
    }

    /// As a body with one call, the start section goes if its function does nothing.
    fn start(&mut self, len: usize) {
        let layout = &self.module.layout;
        let Some(function) = layout.start else { return };
        let (slot, ty) = (
            self.slot(Symbol::Item(Space::Function, function)),
            layout.functions[function as usize],
        );
        let builder = &mut *self.builder;
        let entry = builder.block(BlockFlags::PINNED);
        builder.start(entry);
        let callee = builder.symbol(Type::UNKNOWN, slot, 0);
        builder.op(
            Opcode::Call(signature(layout, ty)),
            Effects::all(),
            &[callee],
            Span::new(0, len),
        );
        let end = builder.terminate(Opcode::Return, Effects::empty(), &[], Span::default());
        builder.flag_op(end, OpFlags::IMPLICIT);
    }

    /// Notes the global's first value, and gives where the references in its initialiser go.
    fn initializer(&mut self, index: u32, text: &[u8]) -> Result<Vec<Destination>> {
        let layout = &self.module.layout;
        let global = &layout.globals[index as usize];
        let class = Class::from(global.ty.content_type);
        if let Some(constant) = global.initial.and_then(|bits| operators::known(class, bits)) {
            let value = self.builder.constant(class.ty(), constant);
            self.builder.initialize(0, Width::UNKNOWN, value);
            return Ok(Vec::new());
        }
        let mut reader = reader_at(text, 0);
        reader.read::<GlobalType>()?;
        references::destinations(layout, index, OperatorsReader::new(reader))
    }

    /// What the host can do once it shares an item by an import or export, which `holder` stands for.
    fn at_border(&mut self, space: Space, index: u32, holder: Symbol) {
        let module = self.module;
        self.sharing(space, index);
        if let (Space::Global, Some(value)) = (space, module.layout.references.value(index)) {
            self.requires(value, 0);
        }
        module.exports.companions(holder).for_each(|export| self.requires(export, 0));
    }

    fn sharing(&mut self, space: Space, index: u32) {
        if self.module.layout.references.are_passed(space, index) {
            self.requires(Symbol::SharedReferences, 0);
        }
    }

    fn segments(&mut self, table: u32) {
        for &segment in self.module.tables.segments(table) {
            self.requires(Symbol::Item(Space::Element, segment), 0);
        }
    }

    /// An active segment keeps only those entries that no stub can improve on.
    fn listed(&mut self, segment: &Segment) {
        if segment.converts {
            self.requires(Symbol::SharedReferences, 0);
        }
        for item in &segment.listed {
            let kind = match segment.mode {
                Mode::Passive => UseKind::Address,
                Mode::Active { .. } if self.module.layout.is_minimal(item.function) => {
                    UseKind::Requires
                }
                // With another type, a call that traps might reach the function, or an item whose
                // type is written out might no longer be valid.
                Mode::Active { .. } => UseKind::Pin,
                Mode::Declared if segment.expressions => UseKind::Pin,
                Mode::Declared => continue,
            };
            self.add(kind, Symbol::Item(Space::Function, item.function), item.at as usize);
        }
    }

    /// Of a segment that is cut into objects, only those that no pointer accounts for.
    fn contents(&mut self, memory: u32) {
        let Module { layout, relocations, .. } = self.module;
        self.requires(Symbol::Item(Space::Memory, memory), 0);
        for &segment in &layout.memories[memory as usize].segments {
            let objects = relocations.objects.of_segment(segment);
            if objects.is_empty() {
                self.segment(segment, 0);
            }
            for object in objects.filter(|&object| relocations.objects.0[object].is_kept) {
                self.requires(Symbol::Object(object as u32), 0);
            }
        }
    }
}

impl Uses<'_> {
    /// A function that is referred to and never called becomes a stub of the same type.
    fn reference(&mut self, function: u32, to: Destination, at: usize) {
        let (layout, item) = (&self.module.layout, Symbol::Item(Space::Function, function));
        if layout.is_minimal(function) {
            self.add(UseKind::Address, item, at);
        } else {
            self.add(UseKind::Pin, item, at);
            self.guarded(item, references::guards(layout, function, to), at);
        }
    }

    fn global(&mut self, global: u32, at: usize) {
        self.add(UseKind::Load, Symbol::Item(Space::Global, global), at);
        if let Some(value) = self.module.layout.references.value(global) {
            self.requires(value, at);
        }
    }

    fn memory(&mut self, memory: u32, role: Role, at: usize) {
        match role {
            Role::UsesMemory => self.requires(Symbol::Item(Space::Memory, memory), at),
            _ => self.requires(Symbol::Contents(memory), at),
        }
    }

    fn segment(&mut self, data: u32, at: usize) {
        let run = self.module.layout.entry(Space::Data, data).index;
        self.requires(Symbol::Item(Space::Data, run), at);
    }

    fn ty(&mut self, ty: u32, at: usize) {
        self.requires(Symbol::Item(Space::Type, self.module.layout.types[ty as usize].group), at);
    }

    /// Takes an address that matters only if one of the guards is live.
    fn guarded(&mut self, symbol: Symbol, guards: impl IntoIterator<Item = Symbol>, at: usize) {
        guards.into_iter().for_each(|guard| self.add_guarded(UseKind::Address, symbol, guard, at));
    }

    pub fn add_guarded(&mut self, kind: UseKind, symbol: Symbol, guard: Symbol, at: usize) {
        let (symbol_use, guard) = (self.add(kind, symbol, at), self.slot(guard));
        self.builder.guard(symbol_use, guard);
    }

    pub fn requires(&mut self, symbol: Symbol, at: usize) {
        self.add(UseKind::Requires, symbol, at);
    }

    pub fn add(&mut self, kind: UseKind, symbol: Symbol, at: usize) -> UseId {
        let slot = self.slot(symbol);
        self.builder.symbol_use(self.owner, kind, slot, at)
    }

    /// Validation has checked the indices, and a call may have no targets, so no name is required.
    pub fn slot(&mut self, symbol: Symbol) -> Slot {
        self.builder.slot(&symbol.of(self.module.layout.place.number).key_bytes(), false)
    }
}
