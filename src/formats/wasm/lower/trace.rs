//! The way from a body's instructions to the ids that a plan speaks of.

use std::ops::Range;

use super::Lowering;
use crate::ir::{BlockId, OpId, ValueId};

/// An *operand* is one pushing of a value. They are numbered in that order.
#[derive(Default)]
pub(in crate::formats::wasm) struct Trace {
    /// One for each instruction, and one for the end.
    steps: Vec<Step>,
    /// The operands that are popped, in that order.
    popped: Vec<u32>,
    /// For each operand, the value that the instruction itself computes or receives.
    pub values: Vec<Option<ValueId>>,
    /// The function, and then each construct in the order of the text.
    pub frames: Vec<FrameTrace>,
}

struct Step {
    block: Option<BlockId>,
    op: Option<OpId>,
    first_input: usize,
    first_output: usize,
}

#[derive(Clone, Copy, Default)]
pub(in crate::formats::wasm) struct FrameTrace {
    /// Where a branch to it leads.
    pub label: Option<BlockId>,
    /// Where the exceptions that it catches arrive.
    pub landing: Option<BlockId>,
    /// Its result, if it has just one and no parameters.
    pub result: Option<ValueId>,
    /// Its result may be a function reference that is followed no further. If the construct were
    /// dissolved, a second run would follow it, and so might remove more.
    pub hides_reference: bool,
}

impl Trace {
    /// The block that control is in when it comes to the instruction, if it can by the text.
    pub fn block(&self, instruction: usize) -> Option<BlockId> {
        self.steps[instruction].block
    }

    pub fn op(&self, instruction: usize) -> Option<OpId> {
        self.steps[instruction].op
    }

    pub fn inputs(&self, instruction: usize) -> &[u32] {
        &self.popped[self.steps[instruction].first_input..self.steps[instruction + 1].first_input]
    }

    pub fn outputs(&self, instruction: usize) -> Range<usize> {
        self.steps[instruction].first_output..self.steps[instruction + 1].first_output
    }
}

impl Lowering<'_> {
    pub(super) fn trace_step(&mut self) {
        if let Some(trace) = &mut self.trace {
            let (first_input, first_output) = (trace.popped.len(), trace.values.len());
            trace.steps.push(Step { block: self.block, op: None, first_input, first_output });
        }
    }

    pub(super) fn trace_op(&mut self, op: OpId) {
        if let Some(step) = self.trace.as_mut().and_then(|trace| trace.steps.last_mut()) {
            step.op = Some(op);
        }
    }

    pub(super) fn trace_pop(&mut self, count: usize) {
        if let Some(trace) = &mut self.trace {
            trace.popped.extend(self.stack.top(count).iter().map(|operand| operand.id));
        }
    }

    /// Gives the operand's number.
    pub(super) fn trace_push(&mut self, value: Option<ValueId>) -> u32 {
        let Some(trace) = &mut self.trace else { return 0 };
        trace.values.push(value);
        trace.values.len() as u32 - 1
    }

    /// Gives the frame's number.
    pub(super) fn trace_open(&mut self) -> usize {
        let Some(trace) = &mut self.trace else { return 0 };
        trace.frames.push(FrameTrace::default());
        trace.frames.len() - 1
    }

    pub(super) fn trace_close(&mut self, id: usize, frame: FrameTrace) {
        if let Some(trace) = &mut self.trace {
            trace.frames[id] = frame;
        }
    }
}
