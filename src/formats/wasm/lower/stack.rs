//! The operand stack, with what is known of each operand.

use std::iter;

use rustc_hash::FxHashMap;

use super::references::Provenance;
use super::{Lowering, Values};
use crate::formats::wasm::operators::{self, Class};
use crate::ir::{Constant, Effects, OpId, Opcode, Type, ValueFlags, ValueId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Known {
    Constant(Class, u64),
    /// It is the one value that it needs, and the analysis may find that constant.
    Value,
    /// It is the one value that it needs, which is never constant.
    Varying,
    /// It is never constant, and comes from the values that it needs.
    Fused,
}

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub id: u32,
    pub known: Known,
    /// The most bytes that would go with it. It only shrinks from one run to the next, so a
    /// constant that did not fit once never does.
    pub size: u16,
    /// The instruction that pushed it could go, and has no operation to say so.
    loose: bool,
    /// Its latest position in [`Stack::burials`].
    buried: Option<u32>,
    pub provenance: Option<Provenance>,
    /// Where its part of [`Stack::needs`] starts.
    first_need: u32,
}

/// An operand was pushed under another result of the same instruction, where no `drop` reaches it.
struct Burial {
    /// The instruction, if it is a `br_if`: that may go and leave the operands as they were.
    branch: Option<OpId>,
    earlier: Option<u32>,
}

#[derive(Default)]
pub(super) struct Stack {
    burials: Vec<Burial>,
    operands: Vec<Operand>,
    /// The values that the operands need, one operand after another.
    needs: Vec<ValueId>,
}

impl Stack {
    pub fn height(&self) -> usize {
        self.operands.len()
    }

    pub fn top(&self, count: usize) -> &[Operand] {
        &self.operands[self.operands.len() - count..]
    }

    /// What the top `count` operands need.
    pub fn needs(&self, count: usize) -> &[ValueId] {
        &self.needs[self.first_need(count)..]
    }

    pub fn may_be_constant(&self, depth: usize) -> bool {
        matches!(self.top(depth + 1)[0].known, Known::Constant(..) | Known::Value)
    }

    /// What the operand is, if an instruction spells that out.
    pub fn literal(&self, depth: usize) -> Option<Constant> {
        let Known::Constant(class, bits) = self.top(depth + 1)[0].known else { return None };
        operators::known(class, bits)
    }

    pub fn may_be(&self, depth: usize, constant: &Constant) -> bool {
        self.may_be_constant(depth) && self.literal(depth).is_none_or(|own| own == *constant)
    }

    pub fn is_loose(&self, count: usize) -> bool {
        self.top(count).iter().any(|operand| operand.loose)
    }

    /// The instructions because of which one of these operands could not be dropped while those
    /// above it stay. `None` stands for one that is no branch.
    pub fn burials(&self, count: usize) -> impl Iterator<Item = Option<OpId>> {
        let burial = |position: Option<u32>| position.map(|at| &self.burials[at as usize]);
        let lower = self.top(count).iter().rev().skip(1);
        let all = lower
            .flat_map(move |it| iter::successors(burial(it.buried), move |it| burial(it.earlier)));
        all.map(|burial| burial.branch)
    }

    fn bury(&mut self, count: usize, branch: Option<OpId>) {
        for operand in self.operands.iter_mut().rev().take(count).skip(1) {
            let earlier = operand.buried.replace(self.burials.len() as u32);
            self.burials.push(Burial { branch, earlier });
        }
    }

    pub fn provenance(&self, depth: usize) -> Option<Provenance> {
        self.top(depth + 1)[0].provenance
    }

    pub fn set_provenance(&mut self, provenance: Provenance) {
        self.last().provenance = Some(provenance);
    }

    /// For an operand with a provenance, which needs exactly one value.
    pub fn replace_need(&mut self, depth: usize, value: ValueId) {
        let position = self.first_need(depth + 1);
        self.needs[position] = value;
    }

    /// Forgets operands that no instruction takes.
    pub fn discard(&mut self, count: usize) {
        self.needs.truncate(self.first_need(count));
        self.operands.truncate(self.operands.len() - count);
    }

    fn first_need(&self, count: usize) -> usize {
        self.top(count).first().map_or(self.needs.len(), |operand| operand.first_need as usize)
    }

    fn last(&mut self) -> &mut Operand {
        self.operands.last_mut().expect("an operand was just pushed")
    }
}

/// Each literal of a body, made once.
#[derive(Default)]
pub(super) struct Literals {
    constants: FxHashMap<(Class, u64), ValueId>,
    unknown: [Option<ValueId>; Class::ALL.len()],
}

impl Lowering<'_> {
    pub(super) fn literal(&mut self, class: Class, bits: u64) -> ValueId {
        let Some(constant) = operators::known(class, bits) else { return self.unknown(class) };
        let literal = self.literals.constants.entry((class, bits));
        *literal.or_insert_with(|| self.builder.constant(class.ty(), constant))
    }

    pub(super) fn unknown(&mut self, class: Class) -> ValueId {
        *self.literals.unknown[class as usize]
            .get_or_insert_with(|| self.builder.opaque(class.ty()))
    }

    /// The bytes of the instruction in hand and of its operands.
    pub(super) fn size_with(&self, operands: usize) -> u16 {
        let own = u16::try_from(self.span().range().len()).unwrap_or(u16::MAX);
        self.stack.top(operands).iter().fold(own, |sum, operand| sum.saturating_add(operand.size))
    }

    fn push(&mut self, known: Known, size: u16, own: Option<ValueId>) {
        let (id, first_need) = (self.trace_push(own), self.stack.needs.len() as u32);
        self.stack.operands.push(Operand {
            id,
            known,
            size,
            loose: false,
            buried: None,
            provenance: None,
            first_need,
        });
    }

    pub(super) fn push_constant(&mut self, class: Class, bits: u64) {
        self.push(Known::Constant(class, bits), self.size_with(0), None);
        self.stack.last().loose = true;
    }

    pub(super) fn push_value(&mut self, value: ValueId, known: Known, size: u16) {
        self.push(if self.follows_values { known } else { Known::Varying }, size, Some(value));
        self.stack.needs.push(value);
    }

    /// Pushes a value that other instructions may push as well.
    pub(super) fn push_shared(&mut self, value: ValueId, known: Known, size: u16) {
        self.push_value(value, known, size);
        self.stack.last().loose = true;
    }

    /// Pushes all the results of the instruction in hand.
    pub(super) fn push_all(&mut self, values: &[ValueId], known: Known, size: u16) {
        values.iter().for_each(|&value| self.push_value(value, known, size));
        self.stack.bury(values.len(), None);
    }

    /// The same for results that are there whether or not anything uses them.
    pub(super) fn push_unknown(&mut self, count: usize) {
        (0..count).for_each(|_| self.push(Known::Fused, 0, None));
        self.stack.bury(count, None);
    }

    /// Replaces operands by a result that needs all that they need, and `extra`.
    pub(super) fn fuse(&mut self, count: usize, extra: Option<ValueId>) {
        let first_need = self.stack.first_need(count) as u32;
        self.trace_pop(count);
        self.stack.operands.truncate(self.stack.height() - count);
        self.stack.needs.extend(extra);
        self.push(Known::Fused, 0, None);
        let result = self.stack.last();
        (result.first_need, result.loose) = (first_need, true);
    }

    /// Pops operands, of which a branch pushes the first `values.len()` again.
    pub(super) fn pass(&mut self, branch: OpId, count: usize, values: &[ValueId]) {
        let passed: smallvec::SmallVec<[Operand; 2]> = self.stack.top(count)[..values.len()].into();
        self.pop(count);
        for (operand, &value) in passed.iter().zip(values) {
            let known = if operand.known == Known::Fused { Known::Varying } else { operand.known };
            self.push(known, operand.size, None);
            if !matches!(known, Known::Constant(..)) {
                self.stack.needs.push(value);
            }
            let passed = self.stack.last();
            (passed.buried, passed.provenance) = (operand.buried, operand.provenance);
        }
        if !values.is_empty() {
            self.stack.last().buried = None;
        }
        self.stack.bury(values.len(), Some(branch));
    }

    /// Pops the top operand and pushes it again, with all that it needs.
    pub(super) fn pass_top(&mut self) {
        self.trace_pop(1);
        let id = self.trace_push(None);
        let top = self.stack.last();
        (top.id, top.loose, top.buried) = (id, false, None);
    }

    pub(super) fn pop(&mut self, count: usize) {
        self.trace_pop(count);
        self.stack.discard(count);
    }

    pub(super) fn pop_needs(&mut self, count: usize) -> Values {
        let needs = self.stack.needs(count).into();
        self.pop(count);
        needs
    }

    pub(super) fn pop_values(&mut self, count: usize) -> Values {
        let values = (0..count).rev().map(|depth| self.value(depth)).collect();
        self.pop(count);
        values
    }

    /// The operand at this depth, as one value.
    pub(super) fn value(&mut self, depth: usize) -> ValueId {
        let needs = self.stack.first_need(depth + 1)..self.stack.first_need(depth);
        match self.stack.top(depth + 1)[0].known {
            Known::Constant(class, bits) => self.literal(class, bits),
            Known::Value | Known::Varying => self.stack.needs[needs.start],
            Known::Fused if needs.is_empty() => self.unknown(Class::Reference),
            Known::Fused => {
                let (needs, span) = (&self.stack.needs[needs], self.span());
                let op = self.builder.op(Opcode::Other, Effects::empty(), needs, span);
                self.builder.result(op, Type::UNKNOWN, ValueFlags::empty())
            }
        }
    }

    /// Keeps down what the top operand needs, so that passing it on again stays cheap.
    pub(super) fn condense(&mut self) {
        if self.stack.needs(1).len() > 2 {
            let value = self.value(0);
            self.stack.needs.truncate(self.stack.first_need(1));
            self.stack.needs.push(value);
        }
    }
}
