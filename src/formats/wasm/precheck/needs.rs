//! Walks a body backwards, and counts the instructions that it has no need for yet.
//!
//! A loop starts out needing nothing and learns more in each pass, so a local that only feeds
//! itself is never found needed.

use super::{Arm, may_throw};
use crate::formats::wasm::decode::{Callee, Closer, Code, Construct, Instruction};
use crate::formats::wasm::layout::Layout;

/// A set of positions in the code's locals.
type Locals = u128;

/// More than this is left to the analysis, which takes linear time.
const MOST_PASSES: usize = 6;

pub(super) fn is_all_needed(layout: &Layout, code: &Code, arms: &[Arm]) -> bool {
    if code.locals.len() > Locals::BITS as usize {
        return false;
    }
    let mut pass = Pass {
        layout,
        code,
        loops: vec![0; arms.len()],
        frames: Vec::new(),
        stack: Vec::new(),
        ahead: Ahead::default(),
        at: 0,
        doubts: false,
        learned: false,
    };
    for _ in 0..MOST_PASSES {
        pass.run(arms);
        if !pass.doubts || !pass.learned {
            break;
        }
    }
    !pass.doubts
}

/// What lies ahead of a place.
#[derive(Clone, Copy, Default)]
struct Ahead {
    /// The locals that something needed may read.
    locals: Locals,
    /// The next instruction that is needed. A branch is needed if it has a choice among these.
    next: usize,
}

struct Frame {
    arm: Arm,
    /// At its label, and after its end.
    label: Ahead,
    after: Ahead,
    /// Of an `if`, when the condition is false.
    otherwise: Ahead,
    /// The locals that its handlers need, and those that an exception from the arm in hand needs.
    handlers: Locals,
    thrown: Locals,
    wants_results: bool,
    height: usize,
}

struct Pass<'a> {
    layout: &'a Layout,
    code: &'a Code,
    /// By construct, the locals that a loop is known to need.
    loops: Vec<Locals>,
    frames: Vec<Frame>,
    /// Whether each operand is needed.
    stack: Vec<bool>,
    ahead: Ahead,
    at: usize,
    doubts: bool,
    learned: bool,
}

impl Pass<'_> {
    fn run(&mut self, mut arms: &[Arm]) {
        let instructions = &self.code.instructions;
        (self.doubts, self.learned) = (false, false);
        self.ahead = Ahead { locals: 0, next: instructions.len() };
        self.frames.clear();
        self.stack.clear();
        for (at, &instruction) in instructions.iter().enumerate().rev() {
            self.at = at;
            if let Instruction::Close(closer) = instruction {
                arms.split_off_last().into_iter().for_each(|&arm| self.close(closer, arm));
                continue;
            }
            if instruction.leaves() {
                self.stack.truncate(self.frame(0).height);
                self.ahead.locals = 0;
            }
            self.instruction(instruction);
            if may_throw(instruction) {
                self.ahead.locals |= self.frame(0).thrown;
            }
        }
    }

    fn frame(&self, depth: u32) -> &Frame {
        &self.frames[self.frames.len() - 1 - depth as usize]
    }

    /// Takes results off the stack, and says whether all are needed. Those that a branch leaves
    /// behind are not there.
    fn results(&mut self, count: usize) -> bool {
        let floor = self.frames.last().map_or(0, |frame| frame.height);
        (0..count).fold(true, |all, _| {
            (self.stack.len() > floor && self.stack.pop() == Some(true)) && all
        })
    }

    fn operands(&mut self, count: usize, needed: bool) {
        (0..count).for_each(|_| self.stack.push(needed));
    }

    /// The instruction in hand has operands, and counts as a doubt unless it is needed.
    fn judge(&mut self, needed: bool, operands: usize) {
        self.operands(operands, needed);
        self.doubts |= !needed;
        if needed && operands > 0 {
            self.ahead.next = self.at;
        }
    }

    fn pure(&mut self, operands: usize, results: usize) {
        let needed = self.results(results);
        self.judge(needed, operands);
    }

    fn effect(&mut self, operands: usize, results: usize) {
        self.results(results);
        self.operands(operands, true);
        self.ahead.next = self.at;
    }

    fn instruction(&mut self, instruction: Instruction) {
        match instruction {
            Instruction::Plain { operands, results, effects, .. } if !effects.is_empty() => {
                self.effect(operands as usize, results.into());
            }
            Instruction::Plain { operands, results, .. } => {
                self.pure(operands as usize, results.into())
            }
            Instruction::Compute { operands, .. } => self.pure(operands.into(), 1),
            Instruction::Constant(..) | Instruction::GlobalGet(_) => self.pure(0, 1),
            Instruction::IsZero(_) => self.pure(1, 1),
            Instruction::Select => self.pure(3, 1),
            Instruction::Drop => self.operands(1, false),
            Instruction::LocalGet(local) => {
                let needed = self.results(1);
                self.ahead.locals |= Locals::from(needed) << local;
                self.judge(needed, 0);
            }
            Instruction::LocalSet(local) => self.assign(local, false),
            Instruction::LocalTee(local) => {
                let passed_on = self.results(1);
                self.assign(local, passed_on);
            }
            Instruction::GlobalSet(_) => self.effect(1, 0),
            Instruction::Call { callee, ty, tail } => {
                let signature = &self.layout.types[ty as usize];
                let operands =
                    signature.params.len() + usize::from(!matches!(callee, Callee::Function(_)));
                self.effect(operands, if tail { 0 } else { signature.results.len() });
            }
            Instruction::Open(..) => self.open(),
            Instruction::Br(depth) => self.br(depth),
            Instruction::BrIf(depth) => self.br_if(depth),
            Instruction::BrTable(labels) => self.br_table(&self.code.labels[labels.range()]),
            Instruction::BrOn(depth, test) => {
                let (operands, results) = test.arity(self.carried(depth));
                self.ahead.locals |= self.frame(depth).label.locals;
                self.effect(operands, results);
            }
            Instruction::Return => self.effect(self.frames[0].arm.results as usize, 0),
            Instruction::Throw { operands, .. } => self.effect(operands as usize, 0),
            Instruction::Unreachable | Instruction::Rethrow(_) => self.effect(0, 0),
            Instruction::Nop | Instruction::Close(_) => {}
        }
    }

    fn assign(&mut self, local: u32, passed_on: bool) {
        let is_read = self.ahead.locals >> local & 1 == 1;
        self.ahead.locals &= !(1 << local);
        self.doubts |= !is_read;
        self.judge(is_read || passed_on, 1);
    }

    /// How many values a branch carries. Loops have no parameters here.
    fn carried(&self, depth: u32) -> usize {
        let Arm { construct, results, .. } = self.frame(depth).arm;
        if construct == Construct::Loop { 0 } else { results as usize }
    }

    fn br(&mut self, depth: u32) {
        self.ahead = self.frame(depth).label;
        self.operands(self.carried(depth), self.frame(depth).wants_results);
    }

    fn br_if(&mut self, depth: u32) {
        let (label, carried) = (self.frame(depth).label, self.carried(depth));
        let is_taken_up = carried > 0 && self.frame(depth).wants_results;
        let passed_on = self.results(carried);
        self.operands(carried, is_taken_up || passed_on);
        self.ahead.locals |= label.locals;
        self.judge(is_taken_up || label.next != self.ahead.next, 1);
    }

    fn br_table(&mut self, labels: &[u32]) {
        let first = self.frame(labels[0]).label.next;
        let has_choice = labels.iter().any(|&depth| self.frame(depth).label.next != first);
        self.ahead.locals =
            labels.iter().fold(0, |locals, &depth| locals | self.frame(depth).label.locals);
        self.judge(has_choice, self.carried(labels[0]) + 1);
    }

    fn close(&mut self, closer: Closer, arm: Arm) {
        let later = if closer.is_last() { None } else { self.frames.pop() };
        let mut frame = later.unwrap_or_else(|| self.begin(arm));
        match closer {
            Closer::Else => frame.otherwise = self.ahead,
            Closer::Catch(_) => frame.handlers |= self.ahead.locals,
            Closer::Delegate(_) | Closer::End => {}
        }
        let depth = if let Closer::Delegate(depth) = closer { depth } else { 0 };
        let outer = self.frames.iter().nth_back(depth as usize).map_or(0, |outer| outer.thrown);
        frame.thrown = match arm {
            Arm { catches: false, .. } => outer,
            Arm { catches_all: true, .. } => frame.handlers,
            _ => frame.handlers | outer,
        };
        self.ahead = frame.after;
        self.stack.truncate(frame.height);
        self.operands(arm.results as usize, frame.wants_results);
        self.frames.push(frame);
    }

    /// At the end of a construct.
    fn begin(&mut self, arm: Arm) -> Frame {
        let wants_results =
            arm.construct == Construct::Function || self.results(arm.results as usize);
        self.doubts |= !wants_results;
        let (mut label, mut handlers) = (self.ahead, 0);
        match arm.construct {
            Construct::Loop => {
                label = Ahead { locals: self.loops[arm.number as usize], next: self.at }
            }
            Construct::TryTable(table) => {
                let labels = &self.code.labels[self.code.catches[table as usize].labels.clone()];
                handlers =
                    labels.iter().fold(0, |locals, &depth| locals | self.frame(depth).label.locals);
            }
            _ => {}
        }
        let (after, height) = (self.ahead, self.stack.len());
        Frame { arm, label, after, otherwise: after, handlers, thrown: 0, wants_results, height }
    }

    fn open(&mut self) {
        let Some(Frame { arm, otherwise, wants_results, .. }) = self.frames.pop() else { return };
        match arm.construct {
            Construct::If => {
                self.ahead.locals |= otherwise.locals;
                self.judge(
                    arm.results > 0 && wants_results || otherwise.next != self.ahead.next,
                    1,
                );
            }
            Construct::Loop => {
                let known = &mut self.loops[arm.number as usize];
                self.learned |= self.ahead.locals & !*known != 0;
                *known |= self.ahead.locals;
            }
            _ => {}
        }
    }
}
