//! Decides which branches and constructs stay.

use wasmparser::BlockType;

use super::{Action, Subject};
use crate::formats::wasm::decode::{Closer, Construct, Instruction};
use crate::ir::{EdgeId, Exit};

/// What becomes of a construct.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Kept,
    /// An `if` with one arm left, or a `try` with nothing to catch, becomes a `block`.
    Block,
    /// Nothing branches to it any more, so its contents take its place.
    Dissolved,
    /// It goes with all that is in it.
    Removed,
}

pub(super) struct Shape {
    pub construct: Construct,
    pub fate: Fate,
    /// Its type in the output.
    pub ty: BlockType,
    /// Its contents can take its place once nothing branches to it.
    may_dissolve: bool,
    branches: u32,
}

pub(super) struct Structure {
    /// So far, all that is reached is kept, but for branches.
    pub actions: Vec<Action>,
    /// For each instruction that opens, closes or branches to just one frame, that frame.
    pub frames: Vec<u32>,
    pub shapes: Vec<Shape>,
}

pub(super) fn decide(subject: Subject<'_>) -> Structure {
    let count = subject.code.instructions.len();
    let structure = Structure {
        actions: Vec::with_capacity(count),
        frames: vec![0; count],
        shapes: Vec::new(),
    };
    // Only a `br` takes away an operand that lies under another result of the same instruction.
    let stack_is_exact = (0..count).all(|at| subject.trace.outputs(at).len() <= 1);
    let mut pass = Pass { subject, structure, open: Vec::new(), last_jump: None, stack_is_exact };
    let ty = subject.module.layout.functions[subject.function as usize];
    pass.open(Construct::Function, BlockType::FuncType(ty), Fate::Kept);
    (0..count).for_each(|at| pass.instruction(at));
    pass.structure
}

struct Pass<'a> {
    subject: Subject<'a>,
    structure: Structure,
    open: Vec<u32>,
    /// A `br` after which nothing has been kept so far, and its frame.
    last_jump: Option<(usize, u32)>,
    stack_is_exact: bool,
}

impl Pass<'_> {
    fn instruction(&mut self, at: usize) {
        let (instruction, reached) =
            (self.subject.code.instructions[at], self.subject.is_reached(at));
        if reached && !matches!(instruction, Instruction::Close(_)) {
            self.last_jump = None;
        }
        let mut action = if reached { Action::Keep } else { Action::Unreachable };
        match instruction {
            Instruction::Open(construct, ty) => {
                let fate = if reached { self.fate(at, construct) } else { Fate::Removed };
                self.structure.frames[at] = self.open(construct, ty, fate);
            }
            Instruction::Close(closer) => self.close(at, closer),
            _ if reached => action = self.branch(at, instruction),
            _ => {}
        }
        if let Action::Jump(frame) = action {
            self.last_jump = Some((at, frame));
        }
        self.structure.actions.push(action);
    }

    /// The one edge that a fork is cut down to, and its position.
    fn only_edge(&self, at: usize) -> Option<(EdgeId, usize)> {
        let block = self.subject.trace.block(at)?;
        let Exit::Only(edge, _) = self.subject.plan.exit(block) else { return None };
        Some((edge, self.subject.body.blocks[block].edges.position(edge)))
    }

    fn fate(&mut self, at: usize, construct: Construct) -> Fate {
        let Subject { code, trace, plan, .. } = self.subject;
        let landing = trace.frames[self.structure.shapes.len()].landing;
        let catches = landing.is_some_and(|landing| plan.has_block(landing));
        match construct {
            Construct::If if self.only_edge(at).is_none() => Fate::Kept,
            Construct::Try if catches => Fate::Kept,
            Construct::TryTable(table) if catches => {
                self.target_all(&code.labels[code.catches[table as usize].labels.clone()]);
                Fate::Kept
            }
            Construct::Loop => Fate::Kept,
            _ => Fate::Block,
        }
    }

    fn open(&mut self, construct: Construct, ty: BlockType, fate: Fate) -> u32 {
        let (subject, frame) = (self.subject, self.structure.shapes.len() as u32);
        let (params, results) = subject.module.layout.block_signature(ty);
        let is_function = construct == Construct::Function;
        let loses_result = if is_function {
            subject.plan.drops_result(0)
        } else {
            self.is_joined(frame) && !subject.keeps_result(frame)
        };
        let hides_reference = subject.trace.frames[frame as usize].hides_reference && !loses_result;
        let may_dissolve = params.is_empty() && results.len() <= 1 && !hides_reference;
        let ty = if loses_result { BlockType::Empty } else { ty };
        self.structure.shapes.push(Shape { construct, fate, ty, may_dissolve, branches: 0 });
        self.open.push(frame);
        frame
    }

    /// Whether the construct has one result, and control still comes to its end.
    fn is_joined(&self, frame: u32) -> bool {
        let Subject { trace, body, plan, .. } = self.subject;
        trace.frames[frame as usize].result.is_some_and(|result| {
            matches!(body.values[result].def, crate::ir::Def::Param(join, _) if plan.has_block(join))
        })
    }

    fn close(&mut self, at: usize, closer: Closer) {
        let frame = self.frame(0);
        self.structure.frames[at] = frame;
        if closer.is_last() {
            self.open.pop();
        }
        let Structure { actions, shapes, .. } = &mut self.structure;
        let shape = &mut shapes[frame as usize];
        if shape.fate == Fate::Removed {
            return;
        }
        let is_loop = shape.construct == Construct::Loop;
        if let Some((jump, _)) =
            self.last_jump.take_if(|jump| jump.1 == frame && !is_loop && self.stack_is_exact)
        {
            actions[jump] = Action::FallThrough(frame);
            shape.branches -= 1;
        }
        let dissolves =
            (shape.fate == Fate::Block || is_loop) && shape.may_dissolve && shape.branches == 0;
        if !dissolves {
            self.last_jump = None;
        } else if closer.is_last() {
            shape.fate = Fate::Dissolved;
        }
        if let (Closer::Delegate(depth), Fate::Kept) = (closer, shape.fate) {
            self.target(depth);
        }
    }

    fn branch(&mut self, at: usize, instruction: Instruction) -> Action {
        let Subject { code, trace, body, .. } = self.subject;
        match (instruction, self.only_edge(at)) {
            (Instruction::Br(depth), _) => return Action::Jump(self.target(depth)),
            (Instruction::BrIf(depth), Some((_, position))) => {
                return if position == 0 { Action::Jump(self.target(depth)) } else { Action::Omit };
            }
            (Instruction::BrIf(depth) | Instruction::Rethrow(depth), _) => {
                self.structure.frames[at] = self.target(depth);
            }
            (Instruction::BrTable(labels), only) => {
                let labels = &code.labels[labels.range()];
                let leads_there = |&&depth: &&u32| {
                    only.is_some_and(|(edge, _)| {
                        trace.frames[self.frame(depth) as usize].label
                            == Some(body.edges[edge].target)
                    })
                };
                match labels.iter().find(leads_there) {
                    Some(&depth) => return Action::Jump(self.target(depth)),
                    None => self.target_all(labels),
                }
            }
            (Instruction::BrOn(depth, _), _) => _ = self.target(depth),
            _ => {}
        }
        Action::Keep
    }

    fn frame(&self, depth: u32) -> u32 {
        self.open[self.open.len() - 1 - depth as usize]
    }

    fn target(&mut self, depth: u32) -> u32 {
        let frame = self.frame(depth);
        self.structure.shapes[frame as usize].branches += 1;
        frame
    }

    fn target_all(&mut self, labels: &[u32]) {
        for &depth in labels {
            self.target(depth);
        }
    }
}
