//! The constants that registers hold when a call is made.
//!
//! The traversal knows the registers of only one path to a call. So a value counts only if no other
//! path joins between the instruction that made it and the call.

use super::instruction::Register;
use super::registers::{Form, Location, Registers, Value};

pub struct Argument {
    /// The offset of the call.
    pub at: u32,
    /// Among the registers that pass integers and pointers.
    pub position: u32,
    pub bits: u64,
    /// It was written as a plain number, so it may be no address at all.
    pub is_number: bool,
}

#[derive(Default)]
pub struct Arguments {
    /// Each with the offset of its call and its position.
    seen: Vec<(u32, u32, Value)>,
    /// The offsets at which control may arrive from elsewhere than the instruction before.
    labels: Vec<u32>,
}

impl Arguments {
    pub fn add_label(&mut self, offset: u32) {
        self.labels.push(offset);
    }

    pub fn add_call(&mut self, at: u32, passing: &[Register], registers: &Registers) {
        for (&register, position) in passing.iter().zip(0..) {
            let value = registers.get(Location::Register(register));
            let value = value.filter(|value| matches!(value.form, Form::Whole | Form::Bits));
            self.seen.extend(value.map(|value| (at, position, value)));
        }
    }

    /// Those that hold on every path, in the order of the code.
    pub fn finish(mut self) -> Vec<Argument> {
        self.labels.sort_unstable();
        self.seen.sort_unstable_by_key(|&(at, position, _)| (at, position));
        let is_certain = |&(at, _, value): &(u32, u32, Value)| {
            let next = self.labels.get(self.labels.partition_point(|&it| it <= value.made_at));
            value.made_at < at && next.is_none_or(|&label| label > at)
        };
        let argument = |(at, position, value): (u32, u32, Value)| Argument {
            at,
            position,
            bits: value.bits,
            is_number: value.is_number,
        };
        self.seen.iter().copied().filter(is_certain).map(argument).collect()
    }
}
