//! Lowers a decoded body to the neutral IR, in as few operations as the analysis needs.
//!
//! - A constant or `local.get` is no operation, and neither is a pure instruction whose result
//!   cannot be constant. They pass what they need on to their user, and go when it goes.
//! - Instructions that must stay whenever they are reached share one operation for each block.
//!
//! The rewriter lowers a body once more, with a [`Trace`] that leads from instructions to ids.

mod control;
mod exceptions;
mod locals;
mod stack;
mod trace;

use smallvec::SmallVec;

use self::control::Frame;
use self::locals::Variable;
use self::stack::{Known, Literals, Stack};
pub(super) use self::trace::{FrameTrace, Trace};
use super::Wasm;
use super::decode::{Callee, Code, Instruction};
use super::layout::Layout;
use super::mentions::{is_collected, mention, mention_site};
use super::operators::Class;
use super::relocations::Pointer;
use super::sites::within;
use super::space::{Space, Symbol};
use super::symbols::signature;
use crate::formats::Detail;
use crate::ir::{
    BlockId, Builder, Effects, IntTest, OpFlags, OpId, Opcode, Owner, Span, Type, UseKind,
    ValueFlags, ValueId, Width,
};

type Values = SmallVec<[ValueId; 8]>;

pub(super) fn lower(
    wasm: &Wasm,
    function: u32,
    code: &Code,
    builder: &mut Builder,
    trace: Option<&mut Trace>,
) {
    let layout = &wasm.layout;
    let mut lowering = Lowering {
        layout,
        code,
        builder,
        trace,
        pointers: wasm.relocations.within(layout.entry(Space::Function, function).range.clone()),
        follows_values: wasm.detail == Detail::Values,
        at: 0,
        next_site: 0,
        block: None,
        stack: Stack::default(),
        literals: Literals::default(),
        frames: Vec::new(),
        arms: 0,
        variables: Vec::new(),
        anchor: Anchor::default(),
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
    /// How many arms of constructs have begun.
    arms: u32,
    variables: Vec<Variable>,
    anchor: Anchor,
}

/// The instructions with effects that the current block's shared operation stands for so far.
#[derive(Default)]
struct Anchor {
    effects: Effects,
    needs: Vec<ValueId>,
    span: Span,
    /// Those of them that hold indices.
    mentioning: Vec<usize>,
}

impl Lowering<'_> {
    fn instruction(&mut self) {
        match self.code.instructions[self.at] {
            Instruction::Plain { operands, results, effects } => {
                self.plain(operands as usize, results.into(), effects);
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
        let mentions = self.has_sites().then(|| self.builder.opaque(Type::UNKNOWN));
        if let Some(literal) = mentions {
            self.mention_all(Owner::Value(literal), self.at);
        }
        if results == 1 {
            return self.fuse(operands, mentions);
        }
        let needs: Values = self.pop_needs(operands).into_iter().chain(mentions).collect();
        let op = self.op(Opcode::Other, Effects::empty(), &needs);
        let value = self.builder.result(op, Type::UNKNOWN, ValueFlags::empty());
        self.push_all(&Values::from_elem(value, results), Known::Varying, 0);
    }

    fn constant(&mut self, class: Class, bits: u64) {
        let at = self.span().start as usize + 1;
        let Ok(found) = self.pointers.binary_search_by_key(&at, |pointer| pointer.at) else {
            return self.push_constant(class, bits);
        };
        let literal = self.builder.opaque(class.ty());
        let function = Symbol::Item(Space::Function, self.pointers[found].function);
        mention(self.builder, Owner::Value(literal), UseKind::Address, function, at);
        self.fuse(0, Some(literal));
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

    fn address(&mut self, space: Space, index: u32) -> ValueId {
        let slot = self.builder.slot(&Symbol::Item(space, index).key_bytes(), false);
        self.builder.symbol(Type::UNKNOWN, slot, self.span().start as usize)
    }

    fn global_class(&self, global: u32) -> Class {
        self.layout.globals[global as usize].ty.content_type.into()
    }

    fn global_get(&mut self, global: u32) {
        let (address, size) = (self.address(Space::Global, global), self.size_with(0));
        let op = self.op(Opcode::Load(Width::UNKNOWN), Effects::empty(), &[address]);
        let value = self.foldable(op, self.global_class(global).ty(), size);
        let may_fold = self.layout.globals[global as usize].initial.is_some();
        self.push_value(value, if may_fold { Known::Value } else { Known::Varying }, size);
    }

    fn global_set(&mut self, global: u32) {
        let address = self.address(Space::Global, global);
        self.store(Opcode::Store(Width::UNKNOWN), address, self.global_class(global));
        self.pop(1);
    }

    fn call(&mut self, callee: Callee, ty: u32, tail: bool) {
        let layout = self.layout;
        let (params, results) = layout.block_signature(wasmparser::BlockType::FuncType(ty));
        let operands = params.len() + usize::from(!matches!(callee, Callee::Function(_)));
        let is_defined = |function| !layout.entry(Space::Function, function).imported;
        match callee {
            Callee::Function(function) if is_defined(function) => {
                let op = self.direct_call(function, signature(layout, ty), operands, results);
                if tail {
                    self.builder.flag_op(op, OpFlags::FIXED);
                }
            }
            _ => {
                self.anchor(operands, Effects::all());
                self.push_unknown(results.len());
            }
        }
        if tail { self.leave_by_tail_call() } else { self.catch() }
    }

    fn direct_call(
        &mut self,
        function: u32,
        signature: Type,
        params: usize,
        results: &[Class],
    ) -> OpId {
        if self.handler().is_some() {
            self.flush_anchor();
        }
        let (size, buried) = (self.size_with(params), self.stack.has_buried(params));
        let mut operands = self.pop_values(params);
        operands.insert(0, self.address(Space::Function, function));
        let op = self.op(Opcode::Call(signature), Effects::all(), &operands);
        if buried {
            self.builder.flag_op(op, OpFlags::FIXED);
        }
        if let [class] = results {
            let value = self.foldable(op, class.ty(), size);
            self.push_value(value, Known::Value, size);
        } else {
            let result = |class: &Class| self.builder.result(op, class.ty(), ValueFlags::empty());
            let values: Values = results.iter().map(result).collect();
            self.push_all(&values, Known::Varying, size);
        }
        op
    }

    /// Makes the instruction part of the block's shared operation.
    fn anchor(&mut self, operands: usize, effects: Effects) {
        let span = self.span();
        if self.anchor.effects.is_empty() {
            self.anchor.span = span;
        }
        self.anchor.span.end = span.end;
        self.anchor.effects |= effects;
        self.anchor.needs.extend_from_slice(self.stack.needs(operands));
        self.pop(operands);
        if self.has_sites() {
            self.anchor.mentioning.push(self.at);
        }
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
        for position in 0..self.anchor.mentioning.len() {
            self.mention_all(Owner::Op(op), self.anchor.mentioning[position]);
        }
        self.anchor.mentioning.clear();
    }

    /// Whether the instruction in hand has anything to mention.
    fn has_sites(&mut self) -> bool {
        let (sites, Span { start, end }) = (&self.code.sites, self.span());
        self.next_site += sites[self.next_site..].iter().take_while(|site| site.at < start).count();
        (sites[self.next_site..].iter().take_while(|site| site.at < end))
            .any(|site| !is_collected(site.space))
    }

    fn mention_all(&mut self, owner: Owner, instruction: usize) {
        let (range, instruction) =
            (self.code.range(instruction), self.code.instructions[instruction]);
        for site in within(&self.code.sites, range.clone()) {
            mention_site(self.layout, self.builder, owner, instruction, site, range.start);
        }
    }
}
