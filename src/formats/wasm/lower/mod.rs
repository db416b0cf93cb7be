//! Lowers a decoded body to the neutral IR, in as few operations as the analysis needs.
//!
//! - A constant or `local.get` is no operation, and neither is a pure instruction whose result
//!   cannot be constant. They pass what they need on to their user, and go when it goes.
//! - Instructions that must stay whenever they are reached share one operation for each block.
//!
//! The rewriter lowers a body once more, with a [`Trace`] that leads from instructions to ids.

mod calls;
mod control;
mod exceptions;
mod forwarding;
mod locals;
mod nesting;
mod references;
mod stack;
mod trace;

use std::ops::Range;

use smallvec::SmallVec;

use self::control::Frame;
use self::locals::Variable;
use self::nesting::{Nesting, Place};
use self::references::Provenance;
use self::stack::{Known, Literals, Stack};
pub(super) use self::trace::{FrameTrace, Trace};
use super::Module;
use super::decode::{Code, Instruction};
use super::layout::Layout;
use super::operators::{Class, Role};
use super::references::Destination;
use super::relocations::Pointer;
use super::space::{Space, Symbol};
use super::uses::Uses;
use crate::formats::Detail;
use crate::ir::{
    BlockId, Builder, Effects, IntTest, OpFlags, OpId, Opcode, Owner, Span, Type, ValueFlags,
    ValueId, Width,
};

type Values = SmallVec<[ValueId; 8]>;

pub(super) fn lower(
    module: &Module,
    function: u32,
    code: &Code,
    builder: &mut Builder,
    trace: Option<&mut Trace>,
) {
    let layout = &module.layout;
    let mut lowering = Lowering {
        module,
        layout,
        code,
        builder,
        trace,
        pointers: module.relocations.within(layout.entry(Space::Function, function).range.clone()),
        follows_values: module.detail == Detail::Values,
        at: 0,
        next_site: 0,
        block: None,
        stack: Stack::default(),
        literals: Literals::default(),
        frames: Vec::new(),
        nesting: Nesting::default(),
        variables: Vec::new(),
        anchor: Anchor::default(),
        memory_uses: [None; 2],
    };
    lowering.enter(function);
    while lowering.at < code.instructions.len() {
        if lowering.block.is_none() {
            lowering.pass_unreachable();
        }
        lowering.trace_step();
        lowering.instruction();
        lowering.at += 1;
    }
    lowering.block = None;
    lowering.trace_step();
}

struct Lowering<'a> {
    module: &'a Module,
    layout: &'a Layout,
    code: &'a Code,
    builder: &'a mut Builder,
    trace: Option<&'a mut Trace>,
    pointers: Vec<Pointer>,
    /// Constants will be propagated. If not, only literals count as constant.
    follows_values: bool,
    /// The instruction in hand.
    at: usize,
    /// No site before this one belongs to the instruction in hand.
    next_site: usize,
    /// `None` after control has left.
    block: Option<BlockId>,
    stack: Stack,
    literals: Literals,
    frames: Vec<Frame<'a>>,
    nesting: Nesting,
    variables: Vec<Variable>,
    anchor: Anchor,
    /// The last instructions that used the sole memory, without reading it and to read it.
    memory_uses: [Option<Place>; 2],
}

/// The instructions with effects that the current block's shared operation stands for so far.
#[derive(Default)]
struct Anchor {
    effects: Effects,
    needs: Vec<ValueId>,
    span: Span,
    /// Those of them that hold indices.
    users: Vec<usize>,
}

impl Lowering<'_> {
    fn instruction(&mut self) {
        match self.code.instructions[self.at] {
            Instruction::Plain { operands, results, effects, role } => {
                self.direct_operands(operands as usize, role);
                self.plain(operands as usize, results.into(), effects);
                if role == Role::TakesReference {
                    self.stack.set_provenance(Provenance::Function(self.at as u32));
                }
            }
            Instruction::Constant(class, bits) => self.constant(class, bits),
            Instruction::Compute { opcode, operands, result, effects } => {
                self.compute(opcode, operands.into(), result, effects);
            }
            Instruction::IsZero(class) => self.is_zero(class),
            Instruction::Select => self.select(),
            Instruction::Drop => self.drop(),
            Instruction::Nop => {}
            Instruction::LocalGet(local) => self.local_get(local),
            Instruction::LocalSet(local) => self.local_set(local),
            Instruction::LocalTee(local) => self.local_tee(local),
            Instruction::GlobalGet(global) => self.global_get(global),
            Instruction::GlobalSet(global) => self.global_set(global),
            Instruction::Call { callee, ty, tail } => self.call(callee, ty, tail),
            Instruction::Open(construct, ty) => self.open(construct, ty),
            Instruction::Close(closer) => self.close(closer),
            Instruction::Br(depth) => self.br(depth),
            Instruction::BrIf(depth) => self.br_if(depth),
            Instruction::BrTable(labels) => self.br_table(&self.code.labels[labels.range()]),
            Instruction::BrOn(depth, test) => self.br_on(depth, test),
            Instruction::Return => self.leave(),
            Instruction::Unreachable => {
                self.terminate(Opcode::Stop, Effects::TRAP, &[], OpFlags::empty());
            }
            Instruction::Throw { operands, effects } => self.throw(operands as usize, effects),
            Instruction::Rethrow(_) => self.throw(0, Effects::UNWIND),
        }
    }

    fn span(&self) -> Span {
        Span { start: self.code.starts[self.at], end: self.code.starts[self.at + 1] }
    }

    /// The operation that decides the fate of the instruction in hand.
    fn op(&mut self, opcode: Opcode, effects: Effects, operands: &[ValueId]) -> OpId {
        let op = self.builder.op(opcode, effects, operands, self.span());
        self.trace_op(op);
        op
    }

    /// A result that an integer constant of at most `size` bytes may replace.
    fn foldable(&mut self, op: OpId, ty: Type, size: u16) -> ValueId {
        let flags = if ty.int_width().is_some() { ValueFlags::FOLD } else { ValueFlags::empty() };
        let value = self.builder.result(op, ty, flags);
        // One byte for the opcode, and seven bits in each of the others.
        self.builder.value_mut(value).room = (size.clamp(1, 11) as u8 - 1) * 7;
        value
    }

    fn plain(&mut self, operands: usize, results: usize, effects: Effects) {
        if !effects.is_empty() {
            self.anchor(operands, effects);
            self.push_unknown(results);
            if effects.contains(Effects::UNWIND) {
                self.catch();
            }
            return;
        }
        let uses = self.has_uses().then(|| self.builder.opaque(Type::UNKNOWN));
        if let Some(literal) = uses {
            self.add_uses(Owner::Value(literal), self.at);
        }
        if results == 1 {
            return self.fuse(operands, uses);
        }
        let needs: Values = self.pop_needs(operands).into_iter().chain(uses).collect();
        let op = self.op(Opcode::Other, Effects::empty(), &needs);
        let value = self.builder.result(op, Type::UNKNOWN, ValueFlags::empty());
        self.push_all(&Values::from_elem(value, results), Known::Varying, 0);
    }

    /// A linker pads the addresses that it fills in. They are never folded, so that a relocation
    /// stays with the code that uses the address, and a second run, without relocations, does the same.
    fn constant(&mut self, class: Class, bits: u64) {
        let padded = match class {
            Class::I32 => self.span().range().len() > 5 && bits < 1 << 27,
            Class::I64 => self.span().range().len() > 10 && bits < 1 << 62,
            _ => false,
        };
        if padded || !self.pointers_of(self.at).is_empty() {
            self.plain(0, 1, Effects::empty());
        } else {
            self.push_constant(class, bits);
        }
    }

    fn compute(&mut self, opcode: Opcode, operands: usize, result: Class, effects: Effects) {
        let absorbs = |constant| (0..operands).any(|depth| self.stack.may_be(depth, &constant));
        let may_fold = (0..operands).all(|depth| self.stack.may_be_constant(depth))
            || opcode.absorbing(result.ty()).is_some_and(absorbs);
        // A known divisor rules the trap out.
        let may_not_trap = !effects.is_empty() && self.stack.may_be_constant(0);
        if !may_fold && !may_not_trap {
            return self.plain(operands, 1, effects);
        }
        let size = self.size_with(operands);
        let operands = self.pop_values(operands);
        let op = self.op(opcode, effects, &operands);
        let value = self.foldable(op, result.ty(), size);
        self.push_value(value, if may_fold { Known::Value } else { Known::Varying }, size);
    }

    fn is_zero(&mut self, class: Class) {
        self.test_reference();
        if !self.stack.may_be_constant(0) {
            return self.fuse(1, None);
        }
        let size = self.size_with(1);
        let operands = [self.pop_values(1)[0], self.literal(class, 0)];
        let op = self.op(Opcode::Compare(IntTest::Equal), Effects::empty(), &operands);
        let value = self.foldable(op, Class::I32.ty(), size);
        self.push_value(value, Known::Value, size);
    }

    fn select(&mut self) {
        let constant_arm = [2, 1].into_iter().find(|&depth| self.stack.may_be_constant(depth));
        let arms_may_agree = match self.stack.literal(1) {
            Some(constant) => self.stack.may_be(2, &constant),
            None => self.stack.may_be_constant(1) && self.stack.may_be_constant(2),
        };
        let may_fold = arms_may_agree || self.stack.may_be_constant(0);
        let Some(depth) = constant_arm.filter(|_| may_fold) else {
            return self.fuse(3, None);
        };
        let (size, values) = (self.size_with(3), self.pop_values(3));
        let ty = self.builder.body().values[values[2 - depth]].ty;
        let op = self.op(Opcode::Select, Effects::empty(), &[values[2], values[0], values[1]]);
        let value = self.foldable(op, ty, size);
        self.push_value(value, Known::Value, size);
    }

    /// Instructions without an operation get one here, so that the analysis has something to remove.
    fn drop(&mut self) {
        let (loose, needs) = (self.stack.is_loose(1), self.pop_needs(1));
        if loose {
            self.op(Opcode::Other, Effects::empty(), &needs);
        }
    }

    fn address(&mut self, symbol: Symbol) -> ValueId {
        let slot = self.uses(Owner::Symbol).slot(symbol);
        self.builder.symbol(Type::UNKNOWN, slot, self.span().start as usize)
    }

    fn global_class(&self, global: u32) -> Class {
        self.layout.globals[global as usize].ty.content_type.into()
    }

    fn global_get(&mut self, global: u32) {
        let (address, size) =
            (self.address(Symbol::Item(Space::Global, global)), self.size_with(0));
        let op = self.op(Opcode::Load(Width::UNKNOWN), Effects::empty(), &[address]);
        let value = self.foldable(op, self.global_class(global).ty(), size);
        let may_fold = self.layout.globals[global as usize].initial.is_some();
        let known = if may_fold { Known::Value } else { Known::Varying };
        match self.layout.references.value(global) {
            Some(symbol) => self.push_global_reference(value, symbol, known),
            None => self.push_value(value, known, size),
        }
    }

    fn global_set(&mut self, global: u32) {
        self.direct_reference(0, Destination::Global(global));
        let address = self.address(Symbol::Item(Space::Global, global));
        self.store(Opcode::Store(Width::UNKNOWN), address, self.global_class(global));
        self.pop(1);
    }

    /// Makes the instruction part of the block's shared operation.
    fn anchor(&mut self, operands: usize, effects: Effects) {
        self.anchor_operands(operands, effects);
        if self.has_uses() {
            if let Some(kind) = self.memory_use() {
                self.memory_uses[kind] = Some(self.nesting.place());
            }
            self.anchor.users.push(self.at);
        }
    }

    /// The same without the symbols that it uses.
    fn anchor_operands(&mut self, operands: usize, effects: Effects) {
        let span = self.span();
        if self.anchor.effects.is_empty() {
            self.anchor.span = span;
        }
        self.anchor.span.end = span.end;
        self.anchor.effects |= effects;
        self.anchor.needs.extend_from_slice(self.stack.needs(operands));
        self.pop(operands);
    }

    fn flush_anchor(&mut self) {
        let Anchor { effects, needs, span, .. } = &mut self.anchor;
        if effects.is_empty() {
            return;
        }
        needs.sort_unstable();
        needs.dedup();
        let op = self.builder.op(Opcode::Other, std::mem::take(effects), needs, *span);
        needs.clear();
        for position in 0..self.anchor.users.len() {
            self.add_uses(Owner::Op(op), self.anchor.users[position]);
        }
        self.anchor.users.clear();
    }

    /// If the instruction in hand uses the sole memory, its position in `memory_uses`.
    fn memory_use(&self) -> Option<usize> {
        let role = self.code.instructions[self.at].role();
        let kind = [Role::UsesMemory, Role::ReadsMemory].iter().position(|&other| other == role);
        kind.filter(|_| self.layout.memories.len() == 1)
    }

    /// Whether the instruction in hand uses a symbol. A use of the memory does not count where one
    /// that needs as much is sure to have run before.
    fn has_uses(&mut self) -> bool {
        let (sites, Span { start, end }) = (&self.code.sites, self.span());
        self.next_site += sites[self.next_site..].iter().take_while(|site| site.at < start).count();
        let mut own = sites[self.next_site..].iter().take_while(|site| site.at < end);
        let is_news = |kind: usize| {
            !self.memory_uses[kind..]
                .iter()
                .flatten()
                .any(|&place| self.nesting.is_dominated_by(place))
        };
        let by_kind = match self.code.instructions[self.at] {
            Instruction::Call { .. } => true,
            Instruction::Plain { role, .. } => match role {
                Role::ReadsMemory | Role::UsesMemory => self.memory_use().is_none_or(is_news),
                Role::GetsField(_) | Role::Converts => true,
                _ => false,
            },
            _ => false,
        };
        by_kind
            || own.any(|site| !matches!(site.space, Space::Type | Space::Memory))
            || !self.pointers_of(self.at).is_empty()
    }

    /// The positions in `pointers` of those that an instruction holds.
    fn pointers_of(&self, instruction: usize) -> Range<usize> {
        let before = |at: usize| self.pointers.partition_point(|pointer| pointer.at < at);
        let range = self.code.range(instruction);
        before(range.start)..before(range.end)
    }

    fn uses(&mut self, owner: Owner) -> Uses<'_> {
        Uses { module: self.module, builder: self.builder, owner }
    }

    fn add_uses(&mut self, owner: Owner, instruction: usize) {
        let pointers = &self.pointers[self.pointers_of(instruction)];
        let mut uses = Uses { module: self.module, builder: self.builder, owner };
        uses.of_instruction(self.code, instruction);
        uses.of_pointers(pointers);
    }
}
