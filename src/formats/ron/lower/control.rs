//! Structured control flow, as pinned blocks.
//!
//! The operation of an `If`, `While` or `For` is the terminator whose edge 0 enters its first list.

use super::{Binding, INTEGER, Lowering};
use crate::formats::ParseError;
use crate::formats::ron::Op;
use crate::formats::ron::place::Place;
use crate::ir::{
    BlockFlags, BlockId, EdgeFlags, Effects, IntTest, OpFlags, OpId, Opcode, ValueFlags, ValueId,
};

#[derive(Clone, Copy)]
pub(super) struct Loop {
    /// Where `Continue` leads.
    next: BlockId,
    /// Where `Break` leads.
    exit: BlockId,
}

impl<'a> Lowering<'a> {
    pub(super) fn control(&mut self, op: &'a Op, place: Place<'_>) -> Result<(), ParseError> {
        match op {
            Op::If { then, otherwise, .. } => self.branch(op, [then, otherwise], place),
            Op::While { condition, body } => self.open_loop(condition, body, place),
            Op::For { counter, body, .. } => self.counted_loop(op, counter, body, place),
            Op::Return(result) => {
                let operands = self.operands(op, place)?;
                self.gives_result |= *result.untagged() != Op::Const(0);
                self.end(Opcode::Return, &operands, place);
                Ok(())
            }
            _ => {
                let innermost = self.loops.last().copied();
                let Loop { next, exit } =
                    innermost.ok_or_else(|| place.error("this is not inside a loop"))?;
                self.end(Opcode::Jump, &[], place);
                self.edges(&[if *op == Op::Break { exit } else { next }], EdgeFlags::empty());
                Ok(())
            }
        }
    }

    fn branch(
        &mut self,
        op: &'a Op,
        arms: [&'a [Op]; 2],
        place: Place<'_>,
    ) -> Result<(), ParseError> {
        let condition = self.operands(op, place)?;
        let [then, otherwise, join] = self.blocks();
        self.end(Opcode::Branch, &condition, place);
        self.edges(&[then, otherwise], EdgeFlags::ALONE);
        for (block, ops, label) in [(then, arms[0], "then"), (otherwise, arms[1], "otherwise")] {
            self.start(block);
            self.statements(ops, place.field(label))?;
            self.fall_into(join, place);
        }
        self.start(join);
        Ok(())
    }

    fn open_loop(
        &mut self,
        test: &'a Op,
        body: &'a [Op],
        place: Place<'_>,
    ) -> Result<(), ParseError> {
        let [next, round, exit] = self.blocks();
        self.fall_into(next, place);
        self.start(next);
        let condition = self.operand(test, place.field("condition"))?;
        // This is how a loop whose test always passes is written, so it has no test left to fold.
        if test.is_always_true() {
            self.end(Opcode::Jump, &[], place);
            self.edges(&[round], EdgeFlags::empty());
        } else {
            self.end(Opcode::Branch, &[condition], place);
            self.edges(&[round, exit], EdgeFlags::ALONE);
        }
        self.start(round);
        self.round(body, Loop { next, exit }, place)?;
        self.start(exit);
        Ok(())
    }

    /// A test of the bounds comes first, so that a loop which never starts is unreachable.
    fn counted_loop(
        &mut self,
        op: &'a Op,
        counter: &'a str,
        body: &'a [Op],
        place: Place<'_>,
    ) -> Result<(), ParseError> {
        let bounds = self.operands(op, place)?;
        let [head, round, next, exit] = self.blocks();
        let starts = self.implicit(Opcode::Compare(IntTest::LessSigned), &bounds, place);
        self.end_implicitly(Opcode::Branch, &[starts], place);
        self.edges(&[head], EdgeFlags::empty());
        self.edges(&[exit], EdgeFlags::ALONE);

        self.start(head);
        self.end(Opcode::Choice, &bounds, place);
        self.edges(&[round], EdgeFlags::empty());
        self.edges(&[exit], EdgeFlags::ALONE);

        self.start(round);
        let count = self.implicit(Opcode::Other, &bounds, place);
        self.scope.open();
        self.scope.declare(counter, Binding::Value(count), place.field("counter"))?;
        self.round(body, Loop { next, exit }, place)?;
        self.scope.close();

        self.builder.flag_block(next, BlockFlags::ENDS_FINITE_LOOP);
        self.start(next);
        self.fall_into(head, place);
        self.start(exit);
        Ok(())
    }

    fn round(&mut self, body: &'a [Op], targets: Loop, place: Place<'_>) -> Result<(), ParseError> {
        self.loops.push(targets);
        self.statements(body, place.field("body"))?;
        self.loops.pop();
        self.fall_into(targets.next, place);
        Ok(())
    }

    fn implicit(&mut self, opcode: Opcode, operands: &[ValueId], place: Place<'_>) -> ValueId {
        let op = self.emit(opcode, Effects::empty(), operands, place);
        self.builder.flag_op(op, OpFlags::IMPLICIT);
        self.builder.result(op, INTEGER, ValueFlags::CONFINED)
    }

    pub(super) fn blocks<const N: usize>(&mut self) -> [BlockId; N] {
        std::array::from_fn(|_| self.builder.block(BlockFlags::PINNED))
    }

    pub(super) fn start(&mut self, block: BlockId) {
        self.builder.start(block);
        self.in_block = true;
    }

    pub(super) fn ensure_block(&mut self) {
        if !self.in_block {
            let [block] = self.blocks();
            self.start(block);
        }
    }

    pub(super) fn end(&mut self, opcode: Opcode, operands: &[ValueId], place: Place<'_>) -> OpId {
        self.in_block = false;
        self.builder.terminate(opcode, Effects::empty(), operands, place.span())
    }

    pub(super) fn end_implicitly(&mut self, opcode: Opcode, uses: &[ValueId], place: Place<'_>) {
        let op = self.end(opcode, uses, place);
        self.builder.flag_op(op, OpFlags::IMPLICIT);
    }

    pub(super) fn fall_into(&mut self, target: BlockId, place: Place<'_>) {
        if self.in_block {
            self.end_implicitly(Opcode::Jump, &[], place);
            self.edges(&[target], EdgeFlags::empty());
        }
    }

    pub(super) fn edges(&mut self, targets: &[BlockId], flags: EdgeFlags) {
        for &target in targets {
            self.builder.edge(target, &[], flags);
        }
    }
}
