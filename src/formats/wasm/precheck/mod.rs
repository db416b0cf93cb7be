//! The precheck: a quick proof that a body has nothing dead in it, which spares lowering and analysing it.
//!
//! That is true of nearly every body that an optimiser has seen. The proof only ever keeps code:
//! where it fails or gives up, the analysis decides.

mod needs;

use super::decode::{Closer, Code, Construct, Instruction};
use super::layout::Layout;
use crate::ir::Effects;

/// Whether mark and sweep would find all of the body live.
pub(super) fn is_all_live(layout: &Layout, function: u32, code: &Code) -> bool {
    let params = layout.signature(function).params.len() as u32;
    let used = code.locals.iter().filter(|local| local.index >= params).count() as u32;
    params + used == code.declared_locals
        && arms(layout, function, code)
            .is_some_and(|arms| needs::is_all_needed(layout, code, &arms))
}

/// One arm of a construct.
#[derive(Clone, Copy)]
struct Arm {
    construct: Construct,
    /// The construct's position in the order of the text.
    number: u32,
    results: u32,
    /// It is the body of a `try`.
    catches: bool,
    /// It is, and no exception gets past the handlers.
    catches_all: bool,
}

struct Frame {
    arm: Arm,
    /// Where in the list of arms its first one is, once that has ended.
    first_arm: Option<usize>,
    is_joined: bool,
    /// The position of the frame that catches what is thrown in here.
    handler: Option<usize>,
    is_thrown_to: bool,
}

/// The arms in the order of their ends. `None` if control cannot come to some instruction or
/// handler, or a construct has parameters.
fn arms(layout: &Layout, function: u32, code: &Code) -> Option<Vec<Arm>> {
    let mut walk = Walk { frames: Vec::new(), arms: Vec::new(), constructs: 0 };
    walk.open(Construct::Function, layout.signature(function).results.len(), false);
    let mut reached = true;
    for (at, &instruction) in code.instructions.iter().enumerate() {
        match instruction {
            Instruction::Close(closer) => reached = walk.close(closer, reached)?,
            Instruction::Unreachable
                if matches!(code.instructions[..at], [.., Instruction::Close(_)]) =>
            {
                reached = false
            }
            _ if !reached => return None,
            Instruction::Open(construct, ty) => {
                let ([], results) = layout.block_signature(ty) else { return None };
                let mut catches_all = false;
                if let Construct::TryTable(table) = construct {
                    let catches = &code.catches[table as usize];
                    walk.branch(&code.labels[catches.labels.clone()]);
                    catches_all = catches.catch_all;
                }
                walk.open(construct, results.len(), catches_all);
            }
            Instruction::Br(depth) | Instruction::BrIf(depth) | Instruction::BrOn(depth, _) => {
                walk.branch(&[depth]);
            }
            Instruction::BrTable(labels) => walk.branch(&code.labels[labels.range()]),
            _ if may_throw(instruction) => walk.throw(0),
            _ => {}
        }
        reached &= !instruction.leaves();
    }
    Some(walk.arms)
}

fn may_throw(instruction: Instruction) -> bool {
    match instruction {
        Instruction::Call { tail, .. } => !tail,
        Instruction::Plain { effects, .. } => effects.contains(Effects::UNWIND),
        _ => matches!(instruction, Instruction::Throw { .. } | Instruction::Rethrow(_)),
    }
}

struct Walk {
    frames: Vec<Frame>,
    arms: Vec<Arm>,
    constructs: u32,
}

impl Walk {
    fn open(&mut self, construct: Construct, results: usize, catches_all: bool) {
        let catches = matches!(construct, Construct::Try | Construct::TryTable(_));
        let arm = Arm {
            construct,
            number: self.constructs,
            results: results as u32,
            catches,
            catches_all,
        };
        let handler = if catches { Some(self.frames.len()) } else { self.handler(0) };
        self.frames.push(Frame {
            arm,
            first_arm: None,
            is_joined: false,
            handler,
            is_thrown_to: false,
        });
        self.constructs += 1;
    }

    fn handler(&self, depth: u32) -> Option<usize> {
        self.frames.iter().nth_back(depth as usize)?.handler
    }

    fn branch(&mut self, labels: &[u32]) {
        for &depth in labels {
            let position = self.frames.len() - 1 - depth as usize;
            let frame = &mut self.frames[position];
            frame.is_joined |= frame.arm.construct != Construct::Loop;
        }
    }

    fn throw(&mut self, depth: u32) {
        if let Some(handler) = self.handler(depth) {
            self.frames[handler].is_thrown_to = true;
        }
    }

    /// Whether control comes to the next instruction.
    fn close(&mut self, closer: Closer, reached: bool) -> Option<bool> {
        let mut frame = self.frames.pop()?;
        let has_one_arm = frame.first_arm.is_none();
        let first = *frame.first_arm.get_or_insert(self.arms.len());
        self.arms.push(frame.arm);
        self.arms[first].catches_all |= closer == Closer::Catch(None);
        frame.is_joined |= reached;
        if !closer.is_last() {
            (frame.arm.catches, frame.handler) = (false, self.handler(0));
            self.frames.push(frame);
            return Some(true);
        }
        let Arm { construct, catches, catches_all, .. } = self.arms[first];
        if catches && !frame.is_thrown_to {
            return None;
        }
        if catches && !catches_all {
            self.throw(if let Closer::Delegate(depth) = closer { depth } else { 0 });
        }
        Some(frame.is_joined || construct == Construct::If && has_one_arm)
    }
}
