//! Reads one symbol in one pass.

mod addresses;
mod calls;
mod constructors;
mod control;
mod debug;
mod initializer;
mod instructions;
mod locals;
mod memory;
mod strings;
mod tail_calls;
mod values;

use std::cell::RefCell;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::control::{Incoming, Phi};
use self::locals::{Local, LocalId};
use super::LlvmModule;
use super::attributes::Passing;
use super::cursor::{Cursor, Name, Parse, globals_in};
use super::head::Head;
use super::syntax::{Lookup, Question, Syntax};
use super::type_layout::TypeLayout;
use super::types::{Class, Ty};
use crate::formats::Parsed;
use crate::formats::llvm_rules::{Attributes, catches_faults};
use crate::ir::{
    BlockFlags, BlockId, Body, BodyFlags, Builder, EdgeFlags, Header, Kind, Libcalls, OpId, Owner,
    Slot, Span, Type, UseKind, ValueFlags, ValueId,
};

/// Buffers that one thread keeps from symbol to symbol.
#[derive(Default)]
struct Scratch {
    builder: Builder,
    syntax: Syntax,
    locals: Vec<Local>,
    /// The local of each `%N`.
    numbered: Vec<Option<LocalId>>,
    /// The refs to values that were not yet defined.
    awaiting: Vec<(usize, LocalId)>,
    phis: Vec<Phi>,
    incoming: Vec<Incoming>,
    layouts: FxHashMap<Type, Option<TypeLayout>>,
    tail_calls: Vec<OpId>,
    must_tail_calls: Vec<OpId>,
    calls_without_location: Vec<OpId>,
    /// Of the current instruction.
    operands: Vec<ValueId>,
    edges: Vec<(BlockId, EdgeFlags)>,
}

impl Scratch {
    fn clear(&mut self) {
        self.builder.clear();
        self.syntax.clear();
        self.locals.clear();
        self.numbered.clear();
        self.awaiting.clear();
        self.phis.clear();
        self.incoming.clear();
        self.layouts.clear();
        self.tail_calls.clear();
        self.must_tail_calls.clear();
        self.calls_without_location.clear();
        self.operands.clear();
        self.edges.clear();
    }
}

struct Reader<'t> {
    module: &'t LlvmModule,
    key: &'t [u8],
    pointer_bits: Option<u32>,
    cursor: Cursor<'t>,
    instruction_start: usize,
    out: &'t mut Scratch,
    /// In the order of the text, which keeps the names in use together in a long function.
    named: IndexMap<Name<'t>, LocalId, FxBuildHasher>,
    next_number: u32,
    block: BlockId,
    /// The labels that a `blockaddress` names.
    taken: Option<&'t FxHashSet<Name<'t>>>,
    /// Those that the function itself names, each with the operation that does.
    own_labels: Vec<(OpId, Name<'t>)>,
    attributes: Attributes,
    has_debug_info: bool,
    /// Something forbids any change to the signature, or to the whole function.
    fixed_signature: bool,
    frozen: bool,
    /// Of the current instruction.
    libcalls: Libcalls,
}

pub(super) fn read(module: &LlvmModule, header: &Header, text: &[u8]) -> Parse<Parsed> {
    thread_local! {
        static SCRATCH: RefCell<Scratch> = RefCell::default();
    }
    SCRATCH.with_borrow_mut(|out| {
        out.clear();
        let mut reader = Reader {
            module,
            key: &header.key,
            pointer_bits: module.data_layout.pointer_bits(),
            cursor: Cursor::new(text, 0),
            instruction_start: 0,
            out,
            named: IndexMap::default(),
            next_number: 0,
            block: Body::ENTRY,
            taken: module.taken.get(&header.key),
            own_labels: Vec::new(),
            attributes: Attributes::empty(),
            has_debug_info: false,
            fixed_signature: header.pinned,
            frozen: false,
            libcalls: Libcalls::empty(),
        };
        match header.kind {
            Kind::Group => Ok(()),
            Kind::Loose if reader.cursor.peek() == b'!' => reader.linker_options(),
            Kind::Loose => reader.module_assembly(),
            _ => reader.symbol(),
        }?;
        Ok(Parsed { lowered: out.builder.finish(), syntax: Box::new(out.syntax.clone()) })
    })
}

impl<'t> Reader<'t> {
    fn symbol(&mut self) -> Parse<()> {
        let head = Head::parse(&mut self.cursor)?;
        self.out.syntax.note_global(&mut Cursor::new(self.cursor.text, head.name_at))?;
        self.attributes = head.attributes.unwrap_or_default();
        for &(number, at) in &head.groups {
            let group = self.group(Owner::Symbol, number, at as usize)?;
            self.attributes |= group;
        }
        if head.attributes.is_some_and(|own| own.contains(Attributes::NAMES_SYMBOLS)) {
            let own = Cursor::new(&self.cursor.text[..self.cursor.end], head.name_at);
            self.use_by_attributes(Owner::Symbol, own, head.name_at + 1)?;
        }
        self.use_other_spellings(&head);
        if let Some(bits) = self.pointer_bits.and_then(|bits| u8::try_from(bits).ok()) {
            self.out.builder.follow_pointers(bits);
        }
        if head.kind == Kind::Function {
            return self.function(&head);
        }
        match head.contents {
            Some(list) if head.lists_constructors(self.cursor.text) => self.constructors(list)?,
            Some(contents) => self.initializer(&head, contents)?,
            None => {}
        }
        if let Some((ty, aliasee)) = head.aliasee {
            self.aliasee(ty, aliasee)?;
        }
        self.head_uses(&head)
    }

    fn function(&mut self, head: &Head<'t>) -> Parse<()> {
        self.has_debug_info = head.attachments.iter().any(|(name, _)| *name == b"dbg");
        let parameters = self.parameters(head)?;
        self.head_uses(head)?;
        self.use_stack_guard(head);
        self.body()?;
        self.describe(head, &parameters);
        self.restrict_tail_calls(&parameters);
        self.restrict_calls_without_location();
        self.pin_own_labels();
        Ok(())
    }

    fn head_uses(&mut self, head: &Head<'t>) -> Parse<()> {
        let text = self.cursor.text;
        for &constant in &head.constants {
            self.use_globals(Owner::Symbol, constant)?;
            self.frozen |= globals_in(text, constant).any(|at| {
                Cursor::new(text, at).name().is_ok_and(|name| catches_faults(&name.plain()))
            });
        }
        if let Some(comdat) = &head.comdat {
            let slot = self.out.builder.slot(&comdat.name.comdat_key(), true);
            let at = Cursor::new(text, comdat.span.start as usize).at;
            self.out.builder.symbol_use(Owner::Symbol, UseKind::Member, slot, at);
            // COFF finds a group by the member of its name, which so may not leave it.
            if comdat.name != head.name {
                let slot = self.out.builder.slot(&comdat.name.global_key(), false);
                self.out.builder.symbol_use(Owner::Symbol, UseKind::Requires, slot, at);
            }
        }
        for &(name, node) in &head.attachments {
            self.out.syntax.note_nodes(text, node)?;
            // It names parameters by position.
            self.fixed_signature |= name == b"callback";
            if matches!(name, b"associated" | b"implicit.ref") {
                self.require_node(node)?;
            }
        }
        self.out.syntax.refs.sort_by_key(|place| place.at);
        Ok(())
    }

    /// Keeps the globals that a node names.
    fn require_node(&mut self, span: Span) -> Parse<()> {
        self.out.syntax.contextual = true;
        let node = self.module.metadata().node(Cursor::new(self.cursor.text, span.start as usize));
        for operand in node.into_iter().flat_map(|node| node.operands()) {
            let mut past = operand;
            past.skip_item()?;
            for at in globals_in(operand.text, past.since(operand.at)) {
                let slot = self.slot(&Cursor::new(operand.text, at).name()?);
                self.out.builder.symbol_use(
                    Owner::Symbol,
                    UseKind::Requires,
                    slot,
                    span.start as usize,
                );
            }
        }
        Ok(())
    }

    fn parameters(&mut self, head: &Head<'t>) -> Parse<Vec<ValueId>> {
        let entry = self.new_block();
        self.out.builder.start(entry);
        let mut values = Vec::with_capacity(head.parameters.len());
        for parameter in &head.parameters {
            let mut flags =
                self.non_null(parameter.ty, parameter.passing.contains(Passing::NON_NULL));
            let is_opaque = parameter.passing.intersects(Passing::BY_VALUE | Passing::RIGID);
            flags |= if is_opaque { ValueFlags::OPAQUE } else { ValueFlags::FOLD };
            if parameter.ty.is_pointer() && self.attributes.contains(Attributes::ARGUMENT_MEMORY) {
                flags |= ValueFlags::ARGUMENT_MEMORY;
            }
            self.fixed_signature |= parameter.passing.contains(Passing::RIGID);
            let at = parameter.name.map_or(head.name_at, |at| at as usize);
            let name =
                parameter.name.map(|_| Cursor::new(self.cursor.text, at).name()).transpose()?;
            let definition = self.announce(name, at);
            let value = self.out.builder.param(parameter.ty.id, flags);
            self.define_value(definition, value)?;
            values.push(value);
        }
        Ok(values)
    }

    fn describe(&mut self, head: &Head<'t>, parameters: &[ValueId]) {
        let mut flags = self.attributes.body_flags() | BodyFlags::CLOSED_LOOPS;
        if self.frozen {
            flags |= BodyFlags::FROZEN;
        }
        let is_fixed = self.fixed_signature
            || flags.contains(BodyFlags::FROZEN)
            || self.attributes.contains(Attributes::FIXES_SIGNATURE)
            || head.prefix.result.contains(Passing::RIGID);
        if !is_fixed {
            flags |= BodyFlags::DROP_RESULTS;
            for &parameter in parameters {
                self.out.builder.value_mut(parameter).flags |= ValueFlags::DROP;
            }
        }
        self.out.builder.describe(usize::from(head.ty.class != Class::Void), flags);
    }

    fn pin_block(&mut self) {
        self.out.builder.flag_block(self.block, BlockFlags::PINNED);
    }

    fn non_null(&self, ty: Ty, promised: bool) -> ValueFlags {
        if promised && ty.is_pointer() { ValueFlags::NON_NULL } else { ValueFlags::empty() }
    }

    fn group(&mut self, owner: Owner, number: u32, at: usize) -> Parse<Attributes> {
        let attributes = self.module.group(number);
        let (question, answer) = (Question::AttributeGroup, attributes.bits());
        self.out.syntax.lookups.push(Lookup { at: at as u32, question, answer });
        if attributes.contains(Attributes::NAMES_SYMBOLS) {
            self.use_by_group(owner, number, at)?;
        }
        Ok(attributes)
    }

    /// An intrinsic needs no declaration.
    fn slot(&mut self, name: &Name<'_>) -> Slot {
        let key = name.global_key();
        self.out.builder.slot(&key, !key.starts_with(b"llvm."))
    }

    /// The global that is named at `at`.
    fn global(&mut self, at: usize) -> Parse<Slot> {
        let name = self.out.syntax.note_global(&mut Cursor::new(self.cursor.text, at))?;
        Ok(self.slot(&name))
    }

    fn use_globals(&mut self, owner: Owner, constant: Span) -> Parse<()> {
        for at in globals_in(self.cursor.text, constant) {
            let slot = self.global(at)?;
            self.out.builder.symbol_use(owner, UseKind::Address, slot, at);
        }
        Ok(())
    }

    /// The operation that is being read.
    fn current_op(&self) -> Owner {
        Owner::Op(self.out.builder.body().ops.next_idx())
    }
}
