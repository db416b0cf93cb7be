//! Finds the references in machine code, by recursive traversal and then a linear sweep of the rest
//! (Schwarz, Debray and Andrews, "Disassembly of executable code revisited", 2002).
//!
//! Most machines build an address in several instructions, so the traversal propagates constants.
//! Each instruction is visited once, with the registers of the first path that reaches it. That is
//! enough, since the parts of an address are the same on every path.

mod aarch64;
mod arguments;
mod arm;
mod evaluate;
mod instruction;
mod registers;
mod riscv;
mod thumb;
mod x86;

use std::collections::BTreeMap;
use std::ops::Range;

use fixedbitset::FixedBitSet;

pub use self::arguments::Argument;
use self::arguments::Arguments;
use self::evaluate::Evaluator;
use self::instruction::{Code, Decoder, Effect, Flow, Instruction, Operand};
use self::registers::{Form, Registers, Value};
use super::image::{Image, Machine, Mapping};
use super::references::{Certainty, Reference, Scan, Use};

/// Decodes the code at some addresses.
pub fn scan(image: &Image, range: Range<u64>, is_thumb: bool) -> Scan {
    traverse(image, range, is_thumb, None)
}

/// The constant arguments of the calls in the code at some addresses.
pub fn arguments(image: &Image, range: Range<u64>, is_thumb: bool) -> Vec<Argument> {
    let mut arguments = Arguments::default();
    traverse(image, range, is_thumb, Some(&mut arguments));
    arguments.finish()
}

fn traverse(
    image: &Image,
    range: Range<u64>,
    is_thumb: bool,
    arguments: Option<&mut Arguments>,
) -> Scan {
    let code = Code { start: range.start, bytes: image.bytes(range) };
    match image.machine {
        Some(Machine::X86_64) => {
            let absolute = if image.is_position_independent { 0..0 } else { image.bounds.clone() };
            Traversal::new(image, code, x86::X86::new(code, absolute), arguments).run(false)
        }
        Some(Machine::AArch64) => {
            Traversal::new(image, code, aarch64::AArch64(code), arguments).run(false)
        }
        Some(Machine::Arm) => {
            Traversal::new(image, code, arm::Arm::new(code), arguments).run(is_thumb)
        }
        Some(Machine::RiscV { has_doubles }) => {
            let (word, global_pointer) = (image.word as u8, image.global_pointer);
            let decoder = riscv::RiscV { code, word, has_doubles, global_pointer };
            Traversal::new(image, code, decoder, arguments).run(false)
        }
        None => Scan::default(),
    }
}

struct Traversal<'a, D> {
    code: Code<'a>,
    decoder: D,
    evaluator: Evaluator<'a>,
    /// The bytes that have been decoded, or that are data.
    visited: FixedBitSet,
    pending: Vec<(u64, Registers)>,
    /// The registers at each jump whose targets are not known, by its address.
    switches: BTreeMap<u64, Registers>,
    /// The offset of the last instruction that is no padding, and whether control runs past it.
    last: Option<(u32, bool)>,
    scan: Scan,
    /// `None` unless they were asked for.
    arguments: Option<&'a mut Arguments>,
}

impl<'a, D: Decoder> Traversal<'a, D> {
    fn new(
        image: &'a Image,
        code: Code<'a>,
        decoder: D,
        arguments: Option<&'a mut Arguments>,
    ) -> Self {
        let (registers, references) = Default::default();
        let (stack, follows_constants) = (D::STACK, arguments.is_some());
        Self {
            code,
            decoder,
            evaluator: Evaluator { image, registers, references, at: 0, stack, follows_constants },
            visited: FixedBitSet::with_capacity(code.bytes.len()),
            pending: Vec::new(),
            switches: BTreeMap::new(),
            last: None,
            scan: Scan::default(),
            arguments,
        }
    }

    fn run(mut self, is_thumb: bool) -> Scan {
        let (image, code) = (self.evaluator.image, self.code);
        let data = self.mark_mapped_data();
        let alignment = match image.machine {
            Some(Machine::X86_64) => 1,
            Some(Machine::AArch64) => 4,
            _ => 2,
        };
        let mut next = 0;
        while let Some(offset) = self.first_unvisited(next) {
            next = offset + 1;
            let address = code.start + offset as u64;
            if address.is_multiple_of(alignment) {
                // What no jump was seen to reach is most often a case of the switch before it.
                let switch = self.switches.range(..address).next_back();
                let switch = switch.or(self.switches.first_key_value());
                let registers = switch.map(|(_, registers)| registers.clone()).unwrap_or_default();
                let is_thumb =
                    image.mapping_at(address).map_or(is_thumb, |it| it == Mapping::Thumb);
                self.pending.push((address | u64::from(is_thumb), registers));
                while let Some((address, registers)) = self.pending.pop() {
                    self.evaluator.registers = registers;
                    self.add_label(address);
                    self.follow(address);
                }
            }
        }
        self.finish(&data)
    }

    fn first_unvisited(&self, from: usize) -> Option<usize> {
        const BITS: usize = usize::BITS as usize;
        let blocks = self.visited.as_slice().iter().enumerate().skip(from / BITS);
        let mut free = blocks.map(|(index, &block)| {
            (index, if index == from / BITS { !block & !0 << (from % BITS) } else { !block })
        });
        let (index, block) = free.find(|&(_, block)| block != 0)?;
        Some(index * BITS + block.trailing_zeros() as usize).filter(|&at| at < self.visited.len())
    }

    /// The offset of an address that lies in the code.
    fn offset(&self, address: u64) -> Option<usize> {
        let offset = address.wrapping_sub(self.code.start);
        (offset < self.code.bytes.len() as u64).then_some(offset as usize)
    }

    fn mark(&mut self, offset: usize, len: usize) {
        self.visited.insert_range(offset..(offset + len).min(self.visited.len()));
    }

    /// Marks what mapping symbols show to be data, and returns its addresses.
    fn mark_mapped_data(&mut self) -> Vec<Range<u64>> {
        let (start, end) = (self.code.start, self.code.start + self.code.bytes.len() as u64);
        let mappings = self.evaluator.image.mappings_in(start..end);
        let ends = mappings.iter().skip(1).map(|next| next.0).chain([end]);
        let data = mappings.iter().zip(ends).filter(|(it, _)| it.1 == Mapping::Data);
        let data: Vec<_> = data.map(|(it, end)| it.0..end).collect();
        data.iter()
            .for_each(|it| self.mark((it.start - start) as usize, (it.end - it.start) as usize));
        data
    }

    /// Decodes from an address until control leaves, or comes to what has been visited.
    fn follow(&mut self, mut address: u64) {
        let image = self.evaluator.image;
        while let Some(offset) = self.offset(image.without_mode(address))
            && !self.visited.contains(offset)
        {
            let instruction = self.decoder.decode(address);
            self.mark(offset, instruction.len.into());
            self.evaluator.at = offset as u32;
            self.evaluator.execute(&instruction);
            self.note(&instruction, offset as u32);
            address = address.wrapping_add(instruction.len.into());
            if instruction.is_conditional && matches!(instruction.flow, Flow::Next) {
                self.add_label(address);
            }
            match instruction.flow {
                Flow::Next => continue,
                Flow::Call(target) => {
                    self.call(target);
                    continue;
                }
                Flow::Jump(target) => self.jump(target),
                Flow::Table(size) => self.table(address - 1, size.into()),
                Flow::Stop => {}
            }
            if !instruction.is_conditional {
                break;
            }
        }
    }

    fn add_label(&mut self, address: u64) {
        let offset = self.evaluator.image.without_mode(address).wrapping_sub(self.code.start);
        if let Some(arguments) = &mut self.arguments {
            arguments.add_label(offset as u32);
        }
    }

    fn add_arguments(&mut self) {
        if let Some(arguments) = &mut self.arguments {
            arguments.add_call(self.evaluator.at, D::ARGUMENTS, &self.evaluator.registers);
        }
    }

    fn note(&mut self, instruction: &Instruction, at: u32) {
        match instruction.effect {
            Effect::Padding => return,
            Effect::Undecodable => _ = self.scan.undecodable.get_or_insert(at),
            Effect::Load {
                base: Operand::Relative(base),
                offset: Operand::Number(by),
                bytes,
                ..
            } => {
                if let Some(literal) = self.offset(self.evaluator.image.add(base, by)) {
                    self.mark(literal, bytes.into());
                }
            }
            _ => {}
        }
        // A call at the very end is of a function that never returns.
        let runs_on = match instruction.flow {
            Flow::Next => true,
            Flow::Call(_) => false,
            _ => instruction.is_conditional,
        };
        self.last = self.last.max(Some((at, runs_on)));
    }

    /// The target of a call or jump, if it is one known address.
    fn known(&mut self, target: Operand) -> Option<Value> {
        let value = self.evaluator.value(target)?;
        matches!(value.form, Form::Whole | Form::Upper).then_some(value)
    }

    fn call(&mut self, target: Operand) {
        self.add_arguments();
        match self.known(target) {
            Some(callee) => self.transfer(callee),
            None => self.scan.indirect_calls.push(self.evaluator.at),
        }
        self.evaluator.registers.forget_results(D::RESULTS);
        if self.arguments.is_some() {
            // The callee may have overwritten them, so they are no arguments of the next call.
            D::ARGUMENTS.iter().for_each(|&it| self.evaluator.registers.forget(1 << it));
        }
    }

    fn transfer(&mut self, callee: Value) {
        self.evaluator.withdraw(callee);
        if self.evaluator.refer(Use::Call, callee, false).is_none() {
            self.scan.indirect_calls.push(self.evaluator.at);
        }
    }

    fn jump(&mut self, target: Operand) {
        let image = self.evaluator.image;
        if let Some(target) = self.known(target) {
            match self.offset(image.without_mode(target.bits)) {
                Some(offset) if self.visited.contains(offset) => self.add_label(target.bits),
                Some(_) => self.pending.push((target.bits, self.evaluator.registers.clone())),
                None => {
                    self.add_arguments();
                    self.transfer(target);
                }
            }
            return;
        }
        let is_inside = |target| self.offset(image.without_mode(target)).is_some();
        let table = self.evaluator.value(target).and_then(|table| match table.form {
            Form::Element => Some((Use::OffsetTable, table)),
            Form::Entry
                if is_inside(table.bits) || image.pointer_at(table.bits).is_some_and(is_inside) =>
            {
                Some((Use::AddressTable, table))
            }
            _ => None,
        });
        match table {
            Some((kind, table)) => _ = self.evaluator.refer(kind, table, false),
            None => self.scan.indirect_calls.push(self.evaluator.at),
        }
        let address = self.code.start + u64::from(self.evaluator.at);
        self.switches.insert(address, self.evaluator.registers.clone());
    }

    /// Follows the entries of Thumb's table of offsets, which ends where its first target starts.
    fn table(&mut self, start: u64, size: u64) {
        let (mut at, mut end) = (start, u64::MAX);
        while at < end
            && let Some(offset) = self.offset(at)
            && let Some(entry) = self.evaluator.image.unsigned_at(at, size)
        {
            self.mark(offset, size as usize);
            at += size;
            let target = start.wrapping_add(2 * entry);
            if target >= at {
                end = end.min(target);
                self.pending.push((target | 1, self.evaluator.registers.clone()));
            }
        }
    }

    fn finish(mut self, data: &[Range<u64>]) -> Scan {
        let (image, start) = (self.evaluator.image, self.code.start);
        let mut references: Vec<_> = self.evaluator.references.iter().flatten().copied().collect();
        // A word among the code that no instruction was seen to load may still be an address.
        let mut loaded: Vec<_> = match data {
            [] => Vec::new(),
            _ => references.iter().filter(|it| it.kind == Use::Load).map(|it| it.target).collect(),
        };
        loaded.sort_unstable();
        for range in data {
            let words = Scan::of_data(image, range.clone()).references.into_iter();
            let words =
                words.map(|it| Reference { at: it.at + (range.start - start) as u32, ..it });
            let unread =
                words.filter(|it| loaded.binary_search(&(start + u64::from(it.at))).is_err());
            references.extend(unread.map(|it| Reference { certainty: Certainty::Doubtful, ..it }));
        }
        self.scan.references = references;
        self.scan.runs_on = self.last.and_then(|(at, runs_on)| runs_on.then_some(at));
        self.scan.is_padding = self.last.is_none() && data.is_empty();
        self.scan
    }
}
