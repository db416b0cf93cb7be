//! Works out the addresses that one instruction uses, from what the registers are known to hold.

use super::instruction::{Effect, Instruction, Operand, Register, TARGET};
use super::registers::{Form, Location, Registers, Value};
use crate::formats::elf::image::{FIRST_IMPORT, Image, Role};
use crate::formats::elf::references::{Certainty, Reference, Use};

pub struct Evaluator<'a> {
    pub image: &'a Image,
    pub registers: Registers,
    /// `None` for one that a later instruction has withdrawn.
    pub references: Vec<Option<Reference>>,
    /// The offset of the instruction in its function.
    pub at: u32,
    /// The registers that locals are addressed by, one bit each.
    pub stack: u32,
    /// Only arguments need the numbers that are no addresses.
    pub follows_constants: bool,
}

impl Evaluator<'_> {
    pub fn execute(&mut self, instruction: &Instruction) {
        if let Some(number) = instruction.immediate {
            self.refer(Use::Address, Value::number(number, Form::Whole), false);
        }
        let result = match instruction.effect {
            // If it does not run, the registers stay as they are.
            Effect::None | Effect::Constant(..) if instruction.is_conditional => return,
            Effect::None | Effect::Padding | Effect::Undecodable => None,
            Effect::Move(to, Operand::Register(from)) => Some((to, self.register(from))),
            Effect::Move(to, from) => {
                let whole = self.value(from).map(|value| Value { form: Form::Whole, ..value });
                Some((to, whole.map(|value| self.take(value, false))))
            }
            Effect::Constant(to, number) => {
                let value = Value { made_at: self.at, ..Value::number(number as u64, Form::Bits) };
                Some((to, self.follows_constants.then_some(value)))
            }
            Effect::Upper(to, from) => {
                Some((to, self.value(from).map(|value| Value { form: Form::Upper, ..value })))
            }
            Effect::Half { to, bits, shift, keeps_rest } => {
                Some((to, self.with_half(keeps_rest.then_some(to), bits, shift)))
            }
            Effect::Add(to, left, right) => Some((to, self.addition(to, left, right))),
            Effect::Load { to, base, offset, bytes: _ } => {
                let loaded = self.load(base, offset, to.is_some());
                to.map(|to| (to, loaded))
            }
            Effect::LoadIndexed { to, base, offset } => {
                let array = self.sum(base, Operand::Number(offset));
                array.inspect(|&(array, is_derived)| _ = self.refer(Use::Load, array, is_derived));
                to.map(|to| (to, array.map(|(array, _)| Value { form: Form::Entry, ..array })))
            }
            Effect::Store { from, base, offset } => {
                self.store(from, base, offset);
                None
            }
        };
        self.registers.forget(instruction.clobbers.into());
        if let Some((to, value)) = result {
            self.registers.set(Location::Register(to), value);
        }
    }

    pub fn value(&self, operand: Operand) -> Option<Value> {
        match operand {
            Operand::Register(register) => self.register(register),
            Operand::Number(number) => Some(Value::number(number, Form::Whole)),
            Operand::Relative(address) => Some(Value::address(address, Form::Upper)),
            Operand::Unknown => None,
        }
    }

    fn register(&self, register: Register) -> Option<Value> {
        self.registers.get(Location::Register(register))
    }

    /// Notes a reference, unless it cannot be one, and returns its position.
    /// It `is_derived` if its address is an offset from another whole address.
    pub fn refer(&mut self, kind: Use, value: Value, is_derived: bool) -> Option<u32> {
        let is_inside = self.image.bounds.contains(&value.bits);
        let is_possible = if value.is_number {
            !self.image.is_position_independent && (is_inside || kind == Use::Call)
        } else {
            is_inside || kind == Use::Call || value.bits >= FIRST_IMPORT
        };
        let certainty = match (is_derived, value.is_number && kind != Use::Call) {
            (true, _) => Certainty::Derived,
            (false, true) => Certainty::Number,
            (false, false) => Certainty::Certain,
        };
        is_possible.then(|| {
            self.references.push(Some(Reference {
                at: self.at,
                target: value.bits,
                kind,
                certainty,
            }));
            self.references.len() as u32 - 1
        })
    }

    /// Notes that an address is taken.
    fn take(&mut self, value: Value, is_derived: bool) -> Value {
        Value { reference: self.refer(Use::Address, value, is_derived), made_at: self.at, ..value }
    }

    pub fn withdraw(&mut self, value: Value) {
        if let Some(position) = value.reference {
            self.references[position as usize] = None;
        }
    }

    fn with_half(&mut self, rest: Option<Register>, bits: u16, shift: u8) -> Option<Value> {
        let half = u64::from(bits) << shift;
        let Some(rest) = rest else {
            return Some(Value { made_at: self.at, ..Value::number(half, Form::Bits) });
        };
        let before = self.register(rest).filter(|value| value.is_number)?;
        self.withdraw(before);
        Some(self.take(Value::number(before.bits & !(0xffff << shift) | half, Form::Whole), false))
    }

    fn addition(&mut self, to: Register, left: Operand, right: Operand) -> Option<Value> {
        if let (Some(value), Operand::ZERO) = (self.value(left), right)
            && value.form != Form::Upper
        {
            return Some(value);
        }
        let (sum, is_derived) = self.sum(left, right)?;
        let is_taken = to != TARGET && sum.form == Form::Whole;
        Some(if is_taken { self.take(sum, is_derived) } else { sum })
    }

    /// The sum, and whether it is only an offset from a whole address.
    fn sum(&mut self, left: Operand, right: Operand) -> Option<(Value, bool)> {
        let is_base = |value: &Value| !matches!(value.form, Form::Bits | Form::Entry);
        let exact = |base: Value, offset: u64, form| Value {
            bits: self.image.add(base.bits, offset),
            form,
            reference: None,
            ..base
        };
        if let Operand::Number(offset) = right {
            let base = self.value(left).filter(is_base)?;
            let form = if base.form == Form::Upper { Form::Whole } else { base.form };
            let is_stated = base.form == Form::Upper || matches!(left, Operand::Number(_));
            return Some((exact(base, offset, form), !is_stated));
        }
        let (base, offset) = match (self.value(left), self.value(right).filter(is_base)) {
            (Some(left), Some(right)) if left.is_number || !is_base(&left) => (right, Some(left)),
            (Some(left), right) => (left, right),
            (None, right) => (right?, None),
        };
        // Position-independent code adds a constant to the program counter, or to the address of
        // the global offset table. Any other constant is the first value of an index.
        let is_origin = |offset: Value| match self.image.role_at(base.bits) {
            _ if base.is_number => false,
            Some(Role::Got) => true,
            // Assembly code may take the address of a label for the program counter.
            Some(Role::Code) if offset.form == Form::Whole => true,
            _ => base.form == Form::Upper,
        };
        match offset {
            Some(offset) if is_origin(offset) && offset.is_number && offset.form != Form::Entry => {
                let sum = exact(base, offset.bits, Form::Whole);
                self.withdraw(offset);
                Some((sum, false))
            }
            _ if base.form == Form::Upper && base.is_number => None,
            _ => is_base(&base).then(|| (exact(base, 0, Form::Element), true)),
        }
    }

    fn slot(&self, base: Operand, offset: Operand) -> Option<Location> {
        let (Operand::Register(base), Operand::Number(offset)) = (base, offset) else {
            return None;
        };
        let is_stack = u64::from(self.stack) >> base & 1 != 0 && self.register(base).is_none();
        is_stack.then_some(Location::Slot(base, offset as i32))
    }

    fn load(&mut self, base: Operand, offset: Operand, is_word: bool) -> Option<Value> {
        if let Some(slot) = self.slot(base, offset) {
            return self.registers.get(slot);
        }
        let (place, is_derived) = self.sum(base, offset)?;
        let (image, role) = (self.image, self.image.role_at(place.bits));
        if place.form == Form::Whole && role == Some(Role::Got) {
            let target = image.pointer_at(place.bits)?;
            return Some(self.take(Value::address(target, Form::Whole), false));
        }
        self.refer(Use::Load, place, is_derived);
        if place.form == Form::Element {
            return Some(Value { form: Form::Entry, ..place });
        }
        let is_literal = is_word && role != Some(Role::Data) && !is_derived && !place.is_number;
        let literal = match is_literal.then(|| image.relocated_at(place.bits))? {
            Some(target) => Value::address(target, Form::Whole),
            None => Value::number(image.unsigned_at(place.bits, image.word)?, Form::Whole),
        };
        Some(self.take(literal, false))
    }

    fn store(&mut self, from: Option<Register>, base: Operand, offset: Operand) {
        let value = from.and_then(|from| self.register(from));
        if let Some(slot) = self.slot(base, offset) {
            // The slot may be a variable or an argument, so a whole address has escaped.
            let is_spill = |value: &Value| value.form != Form::Whole || value.is_number;
            let kept =
                value.map(|it| if is_spill(&it) { it } else { Value { reference: None, ..it } });
            self.registers.set(slot, kept);
        } else if let Some((place, is_derived)) = self.sum(base, offset) {
            self.refer(Use::Store, place, is_derived);
        }
        if let Some((from, value)) = from.zip(value).filter(|(_, value)| !value.is_number) {
            self.registers.set(Location::Register(from), Some(Value { reference: None, ..value }));
        }
    }
}
