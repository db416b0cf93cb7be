//! Works back from the instructions that stay to those that push their operands.

use super::structure::{Fate, Structure};
use super::{Action, Subject};
use crate::formats::wasm::decode::{Construct, Instruction};

#[derive(Clone, Copy, Default)]
pub(super) struct Operand {
    /// An instruction of the output takes it.
    pub wanted: bool,
    /// An instruction of the output pushes it. If it is not wanted, it has to be dropped.
    pub pushed: bool,
}

/// `None` if the plan removes something that what stays needs.
pub(super) fn decide(subject: Subject<'_>, structure: &mut Structure) -> Option<Vec<Operand>> {
    let operands = vec![Operand::default(); subject.trace.values.len()];
    let mut pass = Pass { subject, structure, operands, at: 0 };
    for at in (0..subject.code.instructions.len()).rev() {
        pass.at = at;
        pass.structure.actions[at] = pass.instruction();
    }
    Some(pass.operands).filter(|all| all.iter().all(|operand| operand.pushed || !operand.wanted))
}

struct Pass<'a> {
    subject: Subject<'a>,
    structure: &'a mut Structure,
    operands: Vec<Operand>,
    at: usize,
}

impl Pass<'_> {
    fn instruction(&mut self) -> Action {
        let (subject, at) = (self.subject, self.at);
        let (action, frame) = (self.structure.actions[at], self.structure.frames[at]);
        match (subject.code.instructions[at], action) {
            (Instruction::Close(_), _) => {
                self.want(|_| action == Action::Keep && subject.keeps_result(frame));
                self.push_received();
            }
            (_, Action::Unreachable) => {}
            (Instruction::Open(construct, _), _) => {
                let is_cut = construct == Construct::If
                    && self.structure.shapes[frame as usize].fate != Fate::Kept;
                let condition = is_cut.then(|| subject.trace.inputs(at).len() - 1);
                self.want(|position| Some(position) != condition);
                self.push_received();
            }
            (instruction, Action::Jump(frame) | Action::FallThrough(frame)) => {
                let count = subject.trace.inputs(at).len()
                    - usize::from(!matches!(instruction, Instruction::Br(_)));
                let carries = self.label_carries(frame);
                self.want(|position| carries && position < count);
            }
            (Instruction::BrIf(_), _) => {
                let kept = action == Action::Keep;
                self.pass_on(kept && self.label_carries(frame));
                if let (true, Some(&condition)) = (kept, subject.trace.inputs(at).last()) {
                    self.operands[condition as usize].wanted = true;
                }
            }
            (Instruction::LocalTee(_), _) => return self.tee(),
            (Instruction::Drop | Instruction::Nop, _) => return Action::Omit,
            (instruction, _) => return self.straight(instruction),
        }
        action
    }

    fn label_carries(&self, frame: u32) -> bool {
        self.structure.shapes[frame as usize].construct == Construct::Loop
            || self.subject.keeps_result(frame)
    }

    fn op_stays(&self) -> Option<bool> {
        self.subject.trace.op(self.at).map(|op| self.subject.plan.removal(op).is_none())
    }

    fn is_wanted(&self) -> bool {
        self.operands[self.subject.trace.outputs(self.at)].iter().any(|operand| operand.wanted)
    }

    fn tee(&mut self) -> Action {
        let (stores, wanted) = (self.op_stays() == Some(true), self.is_wanted());
        self.want(|_| stores || wanted);
        self.push(|_| wanted);
        match (stores, wanted) {
            (true, true) => Action::Keep,
            (true, false) => Action::Set,
            (false, _) => Action::Omit,
        }
    }

    fn straight(&mut self, instruction: Instruction) -> Action {
        let Subject { trace, body, plan, .. } = self.subject;
        let (op, outputs, wanted) = (trace.op(self.at), trace.outputs(self.at), self.is_wanted());
        let value = outputs.clone().next().and_then(|output| trace.values[output]);
        let folds = wanted && value.is_some_and(|value| plan.folded(value).is_some());
        let stays = self.op_stays().unwrap_or(match instruction {
            Instruction::Plain { effects, .. } | Instruction::Compute { effects, .. }
                if !effects.is_empty() =>
            {
                true
            }
            Instruction::Plain { .. }
            | Instruction::Compute { .. }
            | Instruction::Constant(..)
            | Instruction::IsZero(_)
            | Instruction::Select
            | Instruction::LocalGet(_) => wanted && !folds,
            _ => true,
        });
        if !stays {
            self.push(|_| folds);
            return if folds { Action::Fold } else { Action::Omit };
        }
        // A call's first operand in the IR is its callee.
        let shift = usize::from(matches!(instruction, Instruction::Call { .. }));
        let may_lose = matches!(instruction, Instruction::Call { .. } | Instruction::Return);
        self.want(|position| {
            !op.is_some_and(|op| may_lose && plan.drops_operand(body, op, position + shift))
        });
        self.push(|_| value.is_none_or(|value| plan.dropped(value).is_none()));
        Action::Keep
    }

    fn want(&mut self, wanted: impl Fn(usize) -> bool) {
        for (position, &input) in self.subject.trace.inputs(self.at).iter().enumerate() {
            self.operands[input as usize].wanted = wanted(position);
        }
    }

    fn push(&mut self, pushed: impl Fn(usize) -> bool) {
        self.subject
            .trace
            .outputs(self.at)
            .for_each(|output| self.operands[output].pushed = pushed(output));
    }

    /// For the values that an arm, or the code after a construct, starts with.
    fn push_received(&mut self) {
        let Subject { trace, plan, .. } = self.subject;
        let reached = self.subject.is_reached(self.at + 1);
        self.push(|output| {
            reached && trace.values[output].is_none_or(|value| plan.dropped(value).is_none())
        });
    }

    /// For an instruction that leaves operands where they are, and may need them itself.
    fn pass_on(&mut self, needed: bool) {
        let trace = self.subject.trace;
        for (&input, output) in trace.inputs(self.at).iter().zip(trace.outputs(self.at)) {
            let wanted = needed || self.operands[output].wanted;
            (self.operands[input as usize].wanted, self.operands[output].pushed) = (wanted, wanted);
        }
    }
}
