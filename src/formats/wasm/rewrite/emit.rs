//! Writes the instructions that stay, with a `drop` for each operand that has lost its user.

use std::ops::Range;

use wasm_encoder::{Encode, InstructionSink};
use wasmparser::{BlockType, Result};

use super::demand::Operand;
use super::structure::{Fate, Structure};
use super::{Action, Subject};
use crate::formats::wasm::decode::{Closer, Construct, Instruction, LocalId, ReferenceTest};
use crate::formats::wasm::fragment::Fragment;
use crate::formats::wasm::operators::Class;
use crate::formats::wasm::sites::Scanner;
use crate::ir::Constant;

const BLOCK: u8 = 0x02;

/// Gives the new number of each label.
pub(super) fn emit(
    subject: Subject<'_>,
    structure: &Structure,
    operands: &[Operand],
    locals: &[(u32, u32)],
    original: &Fragment<'_>,
    out: &mut Fragment<'static>,
) -> Result<Vec<Option<u32>>> {
    let mut emitter = Emitter {
        subject,
        structure,
        operands,
        locals,
        original,
        next_site: 0,
        out,
        stack: Vec::new(),
        open: vec![Open { frame: 0, height: 0, empty_else: None }],
        levels: vec![1; structure.shapes.len()],
        level: 1,
        flow: Flow::Live,
    };
    (0..structure.actions.len()).try_for_each(|at| emitter.instruction(at))?;
    let mut numbers = 0..;
    let is_written = |fate| matches!(fate, Fate::Kept | Fate::Block);
    let labels = structure.shapes[1..].iter();
    Ok(labels.map(|shape| is_written(shape.fate).then(|| numbers.next()).flatten()).collect())
}

/// What a validator makes of the place that the output has come to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Live,
    /// It knows that control never comes here.
    Left,
    /// It takes this construct's results to be on the stack, although control never comes here.
    After(BlockType),
    /// It takes control to come here, after a call that never returns and leaves no operand.
    Stuck,
}

struct Open {
    frame: u32,
    height: usize,
    /// The length of the output after its `else`.
    empty_else: Option<usize>,
}

struct Emitter<'a> {
    subject: Subject<'a>,
    structure: &'a Structure,
    operands: &'a [Operand],
    locals: &'a [(u32, u32)],
    original: &'a Fragment<'a>,
    /// No site of `original` before this one belongs to the instruction in hand.
    next_site: usize,
    out: &'a mut Fragment<'static>,
    /// The output's operand stack: whether each is wanted.
    stack: Vec<bool>,
    open: Vec<Open>,
    /// For each frame, how deep it lies in the output.
    levels: Vec<u32>,
    level: u32,
    flow: Flow,
}

impl Emitter<'_> {
    fn sink(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(self.out.bytes.to_mut())
    }

    fn instruction(&mut self, at: usize) -> Result<()> {
        let (trace, operands) = (self.subject.trace, self.operands);
        let taken =
            trace.inputs(at).iter().filter(|&&input| operands[input as usize].wanted).count();
        self.stack.truncate(self.stack.len().saturating_sub(taken));
        match (self.subject.code.instructions[at], self.structure.actions[at]) {
            (Instruction::Open(..), _) => self.open(at)?,
            (Instruction::Close(closer), _) => self.close(at, closer),
            (_, Action::Unreachable | Action::Omit | Action::FallThrough(_)) => {}
            (_, Action::Jump(frame)) => {
                let depth = self.level - self.levels[frame as usize];
                self.sink().br(depth);
                self.flow = Flow::Left;
            }
            (Instruction::LocalTee(id), Action::Set) => self.kept(at, Instruction::LocalSet(id))?,
            (_, Action::Fold) => self.constant(at),
            (instruction, _) => self.kept(at, instruction)?,
        }
        let pushed = operands[trace.outputs(at)].iter().filter(|operand| operand.pushed);
        self.stack.extend(pushed.map(|operand| operand.wanted));
        let Some(&Open { height, .. }) = self.open.last() else { return Ok(()) };
        if self.flow == Flow::Live && self.never_returns(at) {
            self.flow = if self.stack.len() > height { Flow::Left } else { Flow::Stuck };
            if self.flow == Flow::Left {
                self.sink().unreachable();
            }
        }
        while self.flow == Flow::Live
            && self.stack.len() > height
            && self.stack.pop_if(|wanted| !*wanted).is_some()
        {
            self.sink().drop();
        }
        Ok(())
    }

    /// Whether the instruction is a call at which the plan ends its block.
    fn never_returns(&self, at: usize) -> bool {
        matches!(self.subject.code.instructions[at], Instruction::Call { .. })
            && self.subject.is_reached(at)
            && !self.subject.is_reached(at + 1)
    }

    fn constant(&mut self, at: usize) {
        let Subject { trace, body, plan, .. } = self.subject;
        let value = trace.values[trace.outputs(at).start].expect("only a value is folded");
        let Some(&Constant::Int(bits)) = plan.folded(value) else {
            unreachable!("only integers may be folded")
        };
        if body.values[value].ty == Class::I64.ty() {
            self.sink().i64_const(bits as i64);
        } else {
            self.sink().i32_const(bits as i32);
        }
    }

    fn kept(&mut self, at: usize, instruction: Instruction) -> Result<()> {
        let range = self.subject.code.range(at);
        match instruction {
            Instruction::LocalGet(id) => self.local(id, |sink, index| _ = sink.local_get(index)),
            Instruction::LocalSet(id) => self.local(id, |sink, index| _ = sink.local_set(index)),
            Instruction::LocalTee(id) => self.local(id, |sink, index| _ = sink.local_tee(index)),
            Instruction::BrTable(labels) => {
                let labels = self.subject.code.labels[labels.range()].iter();
                let depths: Vec<_> = labels.map(|&depth| self.depth(depth)).collect();
                self.sink().br_table(depths[1..].iter().copied(), depths[0]);
            }
            Instruction::BrIf(_) | Instruction::BrOn(..) | Instruction::Rethrow(_) => {
                let (original, mut sites) = (self.original, Vec::new());
                let mut scanner = Scanner::new(&original.bytes, range.start, &mut sites);
                scanner.opcode()?;
                if matches!(instruction, Instruction::BrOn(_, ReferenceTest::Cast)) {
                    scanner.reader.read_u8()?;
                }
                let done = self.relabel(range.start, &mut scanner)?;
                self.out.copy(original, done..range.end);
            }
            _ => self.copy(range),
        }
        if instruction.leaves() {
            self.flow = Flow::Left;
        }
        Ok(())
    }

    /// Most instructions hold no index, which shows without a search.
    fn copy(&mut self, range: Range<usize>) {
        let rest = self.original.sites[self.next_site..].iter();
        self.next_site += rest.take_while(|site| (site.at as usize) < range.start).count();
        let sites = &self.original.sites[self.next_site..];
        let own = sites.iter().take_while(|site| (site.at as usize) < range.end).count();
        self.out.extend(&self.original.bytes, range, &sites[..own]);
    }

    fn local(&mut self, id: LocalId, write: impl Fn(&mut InstructionSink<'_>, u32)) {
        let index = self.subject.code.locals[id as usize].index;
        let (_, new) = self.locals[self.locals.partition_point(|&(old, _)| old < index)];
        write(&mut self.sink(), new);
    }

    /// The depth in the output of a label at this depth in the input.
    fn depth(&self, depth: u32) -> u32 {
        self.level - self.levels[self.open[self.open.len() - 1 - depth as usize].frame as usize]
    }

    /// Copies from `start` up to the scanner, and writes the label there. Gives the place after it.
    fn relabel(&mut self, start: usize, scanner: &mut Scanner<'_>) -> Result<usize> {
        self.out.copy(self.original, start..scanner.position());
        let depth = self.depth(scanner.reader.read_var_u32()?);
        self.out.encode(depth);
        Ok(scanner.position())
    }

    fn open(&mut self, at: usize) -> Result<()> {
        let frame = self.structure.frames[at];
        let shape = &self.structure.shapes[frame as usize];
        if let Fate::Kept | Fate::Block = shape.fate {
            let (original, start, mut sites) =
                (self.original, self.subject.code.range(at).start, Vec::new());
            self.out.byte(if shape.fate == Fate::Kept { original.bytes[start] } else { BLOCK });
            let mut scanner = Scanner::new(&original.bytes, start + 1, &mut sites);
            let ty = scanner.type_range()?;
            let mut done = ty.end;
            if shape.ty == BlockType::Empty {
                wasm_encoder::BlockType::Empty.encode(self.out.bytes.to_mut());
            } else {
                self.out.copy(original, ty);
            }
            if let (Construct::TryTable(_), Fate::Kept) = (shape.construct, shape.fate) {
                scanner.each(|scanner| {
                    scanner.catch_head()?;
                    self.relabel(done, scanner).map(|after| done = after)
                })?;
                self.out.copy(original, done..scanner.position());
            }
            self.level += 1;
            self.levels[frame as usize] = self.level;
        }
        self.open.push(Open { frame, height: self.stack.len(), empty_else: None });
        Ok(())
    }

    fn close(&mut self, at: usize, closer: Closer) {
        let Some(mut open) = self.open.pop() else { return };
        let shape = &self.structure.shapes[open.frame as usize];
        if shape.fate == Fate::Kept || shape.fate == Fate::Block && closer.is_last() {
            if !self.is_valid_end(open.height, shape.ty) || self.hides_its_end(open.frame) {
                self.sink().unreachable();
            }
            self.level -= u32::from(closer.is_last());
            match closer {
                Closer::Delegate(depth) if shape.fate == Fate::Kept => {
                    let depth = self.depth(depth);
                    self.sink().delegate(depth);
                }
                Closer::Delegate(_) | Closer::End => {
                    if open.empty_else == Some(self.out.bytes.len()) {
                        self.out.bytes.to_mut().pop();
                    }
                    self.sink().end();
                }
                Closer::Else | Closer::Catch(_) => {
                    self.out.copy(self.original, self.subject.code.range(at))
                }
            }
            open.empty_else = (closer == Closer::Else).then_some(self.out.bytes.len());
            self.stack.truncate(open.height);
            self.flow =
                if self.subject.is_reached(at + 1) { Flow::Live } else { Flow::After(shape.ty) };
        }
        if !closer.is_last() {
            self.open.push(open);
        }
    }

    /// Whether a construct never ends, and only a look into a callee would show that.
    fn hides_its_end(&self, frame: u32) -> bool {
        let Subject { trace, plan, .. } = self.subject;
        let is_joined = trace.frames[frame as usize].label.is_some_and(|it| plan.has_block(it));
        match self.structure.shapes[frame as usize].construct {
            _ if self.flow != Flow::Stuck => false,
            Construct::Function => false,
            Construct::Loop => true,
            _ => !is_joined,
        }
    }

    /// Whether an arm of a construct of this type may end here.
    fn is_valid_end(&self, height: usize, ty: BlockType) -> bool {
        let ended = match self.flow {
            Flow::Live | Flow::Left => return true,
            Flow::After(ended) => ended,
            Flow::Stuck => BlockType::Empty,
        };
        let results = |ty| self.subject.module.layout.block_signature(ty).1;
        let fits = ended == ty
            || results(ended) == results(ty) && !results(ty).contains(&Class::Reference);
        fits && self.stack.len() == height
    }
}
