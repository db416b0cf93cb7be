//! The registers and stack slots that are known to hold an address, or a part of one.

use smallvec::SmallVec;

use super::instruction::Register;

/// More stack slots than this are not followed, which bounds the cost of an instruction.
const MAX_KNOWN: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A number that is no address, unless further instructions set more of its bits.
    Bits,
    /// The upper part of an address. An addition or an access gives the rest.
    Upper,
    Whole,
    /// Some element of the array at this address.
    Element,
    /// What some element of the array at this address holds.
    Entry,
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub bits: u64,
    pub form: Form,
    /// It was written as a plain number, so it may be no address at all.
    pub is_number: bool,
    /// The position of the reference that says that this address was taken. A later use may show
    /// that it is only called, or that it is an offset.
    pub reference: Option<u32>,
    /// The offset of the instruction that completed it. Copies keep that.
    pub made_at: u32,
}

impl Value {
    pub fn address(bits: u64, form: Form) -> Self {
        Self { bits, form, is_number: false, reference: None, made_at: 0 }
    }

    pub fn number(bits: u64, form: Form) -> Self {
        Self { is_number: true, ..Self::address(bits, form) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Location {
    Register(Register),
    /// At an offset from the stack or frame pointer.
    Slot(Register, i32),
}

#[derive(Clone, Default)]
pub struct Registers {
    /// One bit for each register in `values`.
    known: u64,
    values: SmallVec<[(Location, Value); 4]>,
}

impl Registers {
    pub fn get(&self, location: Location) -> Option<Value> {
        match location {
            Location::Register(register) if self.known >> register & 1 == 0 => None,
            _ => self.values.iter().find(|known| known.0 == location).map(|known| known.1),
        }
    }

    pub fn set(&mut self, location: Location, value: Option<Value>) {
        match location {
            Location::Register(register) => {
                self.forget(1 << register);
                self.known |= u64::from(value.is_some()) << register;
            }
            Location::Slot(..) => {
                self.values.retain(|known| known.0 != location);
                if self.values.len() >= MAX_KNOWN {
                    return;
                }
            }
        }
        if let Some(value) = value {
            self.values.push((location, value));
        }
    }

    /// `registers` has one bit for each.
    pub fn forget(&mut self, registers: u64) {
        if self.known & registers != 0 {
            self.known &= !registers;
            self.values.retain(|known| match known.0 {
                Location::Register(register) => registers >> register & 1 == 0,
                Location::Slot(..) => true,
            });
        }
    }

    /// Forgets the registers that may hold the result of a call. A compiler that knows the callee
    /// may keep an upper part in any of them but the first.
    pub fn forget_results(&mut self, registers: u32) {
        let first = registers.trailing_zeros();
        let second = (registers & !(1 << first)).trailing_zeros();
        let kept = self.get(Location::Register(second as Register));
        let is_kept = kept.is_some_and(|value| value.form != Form::Whole);
        self.forget(if is_kept { 1 << first } else { registers.into() });
    }
}
