//! Structured control flow. A construct gets blocks only where control forks or joins, or where
//! values cross its border.

use wasmparser::BlockType;

use super::exceptions::Handlers;
use super::stack::Known;
use super::{FrameTrace, Lowering, Values};
use crate::formats::wasm::decode::{Closer, Construct, Instruction, ReferenceTest};
use crate::formats::wasm::operators::Class;
use crate::ir::{
    BlockFlags, BlockId, BodyFlags, EdgeFlags, Effects, OpFlags, OpId, Opcode, Owner, Restriction,
    Span, ValueFlags, ValueId,
};

/// A construct that has begun and not ended.
pub(super) struct Frame<'a> {
    /// Where exceptions go from the arm in hand.
    pub landing: Option<BlockId>,
    pub handlers: Option<Box<Handlers>>,
    id: usize,
    construct: Construct,
    params: &'a [Class],
    results: &'a [Class],
    /// The height of the stack under its parameters.
    height: usize,
    header: Option<BlockId>,
    join: Option<BlockId>,
    /// Of an `if`, the block for a false condition, until that is filled.
    otherwise: Option<BlockId>,
    /// The branches to it that cannot do without its result.
    rigid_branches: Vec<OpId>,
    /// See [`FrameTrace::hides_reference`].
    hides_reference: bool,
    /// The largest size among the operands that become its result.
    size: u16,
    /// The last `br_table` that named it.
    named_by: Option<usize>,
}

impl<'a> Frame<'a> {
    /// What a branch to it carries.
    fn label_types(&self) -> &'a [Class] {
        if self.construct == Construct::Loop { self.params } else { self.results }
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn frame(&self, depth: u32) -> &Frame<'a> {
        &self.frames[self.frames.len() - 1 - depth as usize]
    }

    pub(super) fn frame_mut(&mut self, depth: u32) -> &mut Frame<'a> {
        let position = self.frames.len() - 1 - depth as usize;
        &mut self.frames[position]
    }

    pub(super) fn new_block(&mut self) -> BlockId {
        self.builder.block(BlockFlags::PINNED)
    }

    pub(super) fn start(&mut self, block: BlockId) {
        self.builder.start(block);
        self.block = Some(block);
    }

    /// Starts a block whose parameters, which cannot be dropped, go on the stack.
    fn start_with(&mut self, block: BlockId, params: &[Class]) {
        self.start(block);
        let param = |class: &Class| self.builder.param(class.ty(), ValueFlags::empty());
        let values: Values = params.iter().map(param).collect();
        self.push_all(&values, Known::Varying, 0);
    }

    pub(super) fn terminate(
        &mut self,
        opcode: Opcode,
        effects: Effects,
        operands: &[ValueId],
        flags: OpFlags,
    ) -> OpId {
        self.flush_anchor();
        let op = self.builder.terminate(opcode, effects, operands, self.span());
        self.builder.flag_op(op, flags);
        self.block = None;
        op
    }

    fn jump(&mut self, target: BlockId, arguments: &[ValueId], flags: OpFlags) {
        self.terminate(Opcode::Jump, Effects::empty(), &[], flags);
        self.builder.edge(target, arguments, EdgeFlags::empty());
    }

    /// Ends the block with a terminator that decides by the top operand, and leaves that there.
    fn fork(&mut self, opcode: Opcode) -> OpId {
        let (opcode, operands) = if self.stack.may_be_constant(0) {
            (opcode, Values::from_slice(&[self.value(0)]))
        } else {
            (Opcode::Choice, self.stack.needs(1).into())
        };
        self.terminate(opcode, Effects::empty(), &operands, OpFlags::empty())
    }

    /// The `count` operands under the top one.
    fn values_under_top(&mut self, count: usize) -> Values {
        (1..=count).rev().map(|depth| self.value(depth)).collect()
    }

    pub(super) fn enter(&mut self, function: u32) {
        let (signature, entry) = (self.layout.signature(function), self.new_block());
        self.start(entry);
        self.push_frame(Construct::Function, &[], &signature.results);
        self.declare_variables(&signature.params);
    }

    fn push_frame(&mut self, construct: Construct, params: &'a [Class], results: &'a [Class]) {
        self.nesting.open(construct);
        let (id, outer) = (self.trace_open(), self.frames.last());
        self.frames.push(Frame {
            landing: outer.and_then(|outer| outer.landing),
            handlers: None,
            id,
            construct,
            params,
            results,
            height: self.stack.height() - params.len(),
            header: None,
            join: None,
            otherwise: None,
            rigid_branches: Vec::new(),
            hides_reference: false,
            size: 0,
            named_by: None,
        });
    }

    pub(super) fn open(&mut self, construct: Construct, ty: BlockType) {
        let (params, results) = self.layout.block_signature(ty);
        let (mut header, mut otherwise) = (None, None);
        if construct == Construct::If {
            let (arguments, arms) =
                (self.values_under_top(params.len()), [(); 2].map(|()| self.new_block()));
            self.fork(Opcode::Branch);
            for arm in arms {
                self.builder.edge(arm, &arguments, EdgeFlags::ALONE);
            }
            self.pop(params.len() + 1);
            self.start_with(arms[0], params);
            otherwise = Some(arms[1]);
        } else if construct == Construct::Loop || !params.is_empty() {
            let (arguments, inside) = (self.pop_values(params.len()), self.new_block());
            self.jump(inside, &arguments, OpFlags::IMPLICIT);
            self.start_with(inside, params);
            header = (construct == Construct::Loop).then_some(inside);
        }
        self.push_frame(construct, params, results);
        let frame = self.frame_mut(0);
        (frame.header, frame.otherwise) = (header, otherwise);
        if let Construct::Try | Construct::TryTable(_) = construct {
            self.begin_try(construct);
        }
    }

    pub(super) fn close(&mut self, closer: Closer) {
        self.end_arm(closer);
        self.nesting.next_arm();
        match closer {
            Closer::Else => {
                if let Some(otherwise) = self.frame_mut(0).otherwise.take() {
                    self.start_with(otherwise, self.frame(0).params);
                }
            }
            Closer::Catch(tag) => self.begin_catch(tag),
            Closer::Delegate(depth) => self.end(Some(depth)),
            Closer::End => self.end(None),
        }
    }

    /// Leads control from the end of an arm to the join, if the construct needs one.
    fn end_arm(&mut self, closer: Closer) {
        let frame = self.frame_mut(0);
        let has_values = !frame.params.is_empty() || !frame.results.is_empty();
        if closer == Closer::End && !has_values && frame.join.is_none() {
            frame.join = frame.otherwise.take();
        }
        let joins = has_values
            || frame.join.is_some()
            || !matches!(frame.construct, Construct::Function | Construct::Block | Construct::Loop);
        if joins && self.block.is_some() {
            let count = self.frame(0).results.len();
            let join = self.join(0);
            self.note_result(0, count);
            let arguments = self.pop_values(count);
            self.jump(join, &arguments, OpFlags::IMPLICIT);
        }
        if closer == Closer::End
            && let Some(otherwise) = self.frame_mut(0).otherwise.take()
        {
            self.start(otherwise);
            let (params, join) = (self.frame(0).params, self.join(0));
            let param = |class: &Class| self.builder.param(class.ty(), ValueFlags::empty());
            let arguments: Values = params.iter().map(param).collect();
            self.jump(join, &arguments, OpFlags::IMPLICIT);
        }
    }

    fn end(&mut self, delegate: Option<u32>) {
        let Some(frame) = self.frames.pop() else { return };
        self.nesting.close();
        let landing = frame.handlers.as_deref().map(|handlers| self.end_try(handlers, delegate));
        let mut result = None;
        match (frame.join, frame.params, frame.results) {
            (None, ..) => {}
            (Some(join), [], [class]) => {
                self.start(join);
                let span = Span { end: self.span().start, ..self.span() };
                let value = self.builder.phi(class.ty(), ValueFlags::DROP, span);
                for &branch in &frame.rigid_branches {
                    self.builder.restrict(branch, Restriction::Value(value, ValueFlags::DROP));
                }
                self.push_value(value, Known::Value, frame.size);
                result = Some(value);
            }
            (Some(join), _, results) => self.start_with(join, results),
        }
        let label = if frame.construct == Construct::Loop { frame.header } else { frame.join };
        let hides_reference = frame.hides_reference;
        self.trace_close(frame.id, FrameTrace { label, landing, result, hides_reference });
        if frame.construct == Construct::Function {
            self.end_function(&frame);
        }
    }

    fn end_function(&mut self, frame: &Frame<'_>) {
        let count = frame.results.len();
        let flags = if count == 1 { BodyFlags::DROP_RESULTS } else { BodyFlags::empty() };
        self.builder.describe(count, flags);
        for &branch in &frame.rigid_branches {
            self.builder.restrict(branch, Restriction::KeepResults);
        }
        if self.block.is_some() {
            let results: Values = self.stack.needs(count).into();
            self.terminate(Opcode::Return, Effects::empty(), &results, OpFlags::IMPLICIT);
        }
    }

    fn join(&mut self, depth: u32) -> BlockId {
        let join = self.frame(depth).join.unwrap_or_else(|| self.new_block());
        *self.frame_mut(depth).join.insert(join)
    }

    fn label(&mut self, depth: u32) -> BlockId {
        self.frame(depth).header.unwrap_or_else(|| self.join(depth))
    }

    /// The lowest of the top `count` operands becomes the result of a construct.
    fn note_result(&mut self, depth: u32, count: usize) {
        let Some(&operand) = self.stack.top(count).first() else { return };
        let frame = self.frame_mut(depth);
        frame.size = frame.size.max(operand.size);
        frame.hides_reference |= operand.provenance.is_some();
    }

    /// The label for a branch that cannot lose its values.
    fn rigid_label(&mut self, branch: OpId, depth: u32) -> BlockId {
        let frame = self.frame_mut(depth);
        let has_result = frame.construct != Construct::Loop && frame.results.len() == 1;
        if has_result && frame.rigid_branches.last() != Some(&branch) {
            frame.rigid_branches.push(branch);
        }
        self.label(depth)
    }

    /// Adds an edge with arguments of which nothing is known.
    pub(super) fn unknown_edge(&mut self, branch: OpId, depth: u32) {
        let types = self.frame(depth).label_types();
        let arguments: Values = types.iter().map(|&class| self.unknown(class)).collect();
        let label = self.rigid_label(branch, depth);
        self.builder.edge(label, &arguments, EdgeFlags::empty());
    }

    pub(super) fn br(&mut self, depth: u32) {
        let count = self.frame(depth).label_types().len();
        self.note_result(depth, count);
        let (arguments, label) = (self.pop_values(count), self.label(depth));
        self.jump(label, &arguments, OpFlags::empty());
    }

    pub(super) fn br_if(&mut self, depth: u32) {
        let count = self.frame(depth).label_types().len();
        if count > 0 {
            self.note_result(depth, count + 1);
        }
        let (arguments, label, next) =
            (self.values_under_top(count), self.label(depth), self.new_block());
        let branch = self.fork(Opcode::Branch);
        self.builder.edge(label, &arguments, EdgeFlags::ALONE);
        self.builder.edge(next, &[], EdgeFlags::ALONE);
        self.start(next);
        self.pass(branch, count + 1, &arguments);
    }

    pub(super) fn br_table(&mut self, labels: &[u32]) {
        let count = self.frame(labels[0]).label_types().len();
        let arguments = self.values_under_top(count);
        let by_position = self.stack.may_be_constant(0);
        let branch = self.fork(Opcode::Table);
        for &depth in labels {
            let at = Some(self.at);
            if std::mem::replace(&mut self.frame_mut(depth).named_by, at) != at || by_position {
                self.note_result(depth, count + 1);
                let label = self.rigid_label(branch, depth);
                self.builder.edge(label, &arguments, EdgeFlags::ALONE);
            }
        }
        // With one edge it would not be cut down to a jump, and yet would lose its operand.
        if labels.iter().all(|&depth| depth == labels[0]) {
            let label = self.label(labels[0]);
            self.builder.edge(label, &arguments, EdgeFlags::ALONE);
        }
        self.pop(count + 1);
    }

    pub(super) fn br_on(&mut self, depth: u32, test: ReferenceTest) {
        let (operands, results) = test.arity(self.frame(depth).label_types().len());
        let (needs, next) = (self.pop_needs(operands), self.new_block());
        let branch = self.terminate(Opcode::Choice, Effects::empty(), &needs, OpFlags::FIXED);
        self.unknown_edge(branch, depth);
        self.builder.edge(next, &[], EdgeFlags::empty());
        self.start(next);
        self.push_unknown(results);
    }

    pub(super) fn leave(&mut self) {
        let results = self.pop_values(self.frames[0].results.len());
        let op = self.terminate(Opcode::Return, Effects::empty(), &results, OpFlags::empty());
        self.trace_op(op);
    }

    /// Returns what the call has just pushed.
    pub(super) fn leave_by_tail_call(&mut self) {
        let count = self.frames[0].results.len();
        let results: Values = (0..count).rev().map(|depth| self.value(depth)).collect();
        self.stack.discard(count);
        let op = self.terminate(Opcode::Return, Effects::empty(), &results, OpFlags::IMPLICIT);
        self.frames[0].rigid_branches.push(op);
    }

    /// Goes on to the end of the arm. What is passed over, and what was left on the stack, becomes
    /// a block that nothing leads to.
    pub(super) fn pass_unreachable(&mut self) {
        let (code, start, mut depth) = (self.code, self.at, 0_usize);
        loop {
            match code.instructions[self.at] {
                Instruction::Close(_) if depth == 0 => break,
                Instruction::Close(closer) => depth -= usize::from(closer.is_last()),
                Instruction::Open(..) => {
                    depth += 1;
                    self.trace_open();
                }
                _ => {}
            }
            self.trace_step();
            self.at += 1;
        }
        // Validation does not see that a construct never ends, so that takes an `unreachable`.
        let is_needed = matches!(
            code.instructions[start - 1..self.at],
            [_] | [Instruction::Close(_), Instruction::Unreachable]
        );
        let left = self.stack.height() - self.frame(0).height;
        if !is_needed || self.stack.is_loose(left) {
            let (block, span) =
                (self.new_block(), Span { start: code.starts[start], end: code.starts[self.at] });
            self.builder.start(block);
            let op = self.builder.terminate(
                Opcode::Stop,
                Effects::empty(),
                self.stack.needs(left),
                span,
            );
            (start..self.at).for_each(|instruction| self.add_uses(Owner::Op(op), instruction));
        }
        self.stack.discard(left);
    }
}
