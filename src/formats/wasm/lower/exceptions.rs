//! Both kinds of exception handling. All that a `try` catches arrives at one landing block, which
//! picks a handler. If nothing leads there, the handlers go.

use super::Lowering;
use crate::formats::wasm::decode::Construct;
use crate::ir::{BlockId, EdgeFlags, Effects, OpFlags, Opcode, Owner, Span};

pub(super) struct Handlers {
    landing: BlockId,
    /// Of a `try_table`, a position in the code's catches.
    table: Option<u32>,
    /// Of a `try`, the blocks of its `catch` arms.
    arms: Vec<BlockId>,
    catch_all: bool,
    /// The instructions that name tags.
    clauses: Vec<usize>,
}

impl Lowering<'_> {
    pub(super) fn handler(&self) -> Option<BlockId> {
        self.frame(0).landing
    }

    pub(super) fn begin_try(&mut self, construct: Construct) {
        let table = if let Construct::TryTable(table) = construct { Some(table) } else { None };
        let catch_all = table.is_some_and(|table| self.code.catches[table as usize].catch_all);
        let (landing, clauses) = (self.new_block(), vec![self.at]);
        let frame = self.frame_mut(0);
        frame.landing = Some(landing);
        frame.handlers =
            Some(Box::new(Handlers { landing, table, arms: Vec::new(), catch_all, clauses }));
    }

    pub(super) fn begin_catch(&mut self, tag: Option<u32>) {
        let (arm, at, outer) = (self.new_block(), self.at, self.frame(1).landing);
        let frame = self.frame_mut(0);
        frame.landing = outer;
        if let Some(handlers) = &mut frame.handlers {
            handlers.arms.push(arm);
            handlers.clauses.push(at);
            handlers.catch_all |= tag.is_none();
        }
        self.start(arm);
        self.push_unknown(tag.map_or(0, |tag| self.layout.tag_arity(tag)));
    }

    /// Fills the landing block, once the construct's frame is gone.
    pub(super) fn end_try(&mut self, handlers: &Handlers, delegate: Option<u32>) -> BlockId {
        let code = self.code;
        let labels = (handlers.table)
            .map_or(&[][..], |table| &code.labels[code.catches[table as usize].labels.clone()]);
        let outer = self.frame(delegate.unwrap_or(0)).landing.filter(|_| !handlers.catch_all);
        self.start(handlers.landing);
        let op = if labels.is_empty() && handlers.arms.is_empty() && outer.is_none() {
            self.terminate(Opcode::Stop, Effects::UNWIND, &[], OpFlags::empty())
        } else {
            self.terminate(Opcode::Choice, Effects::empty(), &[], OpFlags::FIXED)
        };
        labels.iter().for_each(|&depth| self.unknown_edge(op, depth));
        for &target in handlers.arms.iter().chain(&outer) {
            self.builder.edge(target, &[], EdgeFlags::empty());
        }
        handlers.clauses.iter().for_each(|&clause| self.add_uses(Owner::Op(op), clause));
        handlers.landing
    }

    /// Follows an instruction that may throw.
    pub(super) fn catch(&mut self) {
        let Some(landing) = self.handler() else { return };
        let next = self.new_block();
        self.flush_anchor();
        // It has no bytes: a call looks the same whether or not it can throw.
        let op = self.builder.terminate(Opcode::Catch, Effects::empty(), &[], Span::default());
        self.builder.flag_op(op, OpFlags::IMPLICIT);
        self.builder.edge(next, &[], EdgeFlags::ALONE);
        self.builder.edge(landing, &[], EdgeFlags::empty());
        self.start(next);
    }

    pub(super) fn throw(&mut self, operands: usize, effects: Effects) {
        let (needs, landing) = (self.pop_needs(operands), self.handler());
        let opcode = if landing.is_some() { Opcode::Choice } else { Opcode::Stop };
        let op = self.terminate(opcode, effects, &needs, OpFlags::empty());
        if let Some(landing) = landing {
            self.builder.edge(landing, &[], EdgeFlags::empty());
        }
        self.add_uses(Owner::Op(op), self.at);
    }
}
