//! What an instruction of any machine does, as far as that bears on addresses.

pub type Register = u8;

/// Holds the target of an instruction that loads or computes one and then jumps there.
pub const TARGET: Register = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Number(u64),
    /// An address that the instruction gives by its distance from the program counter.
    Relative(u64),
    Unknown,
}

impl Operand {
    pub const ZERO: Self = Self::Number(0);

    pub fn register(number: u32) -> Self {
        Self::Register(number as Register)
    }

    pub fn signed(number: i64) -> Self {
        Self::Number(number as u64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    Padding,
    Undecodable,
    /// Copies a register, or sets a whole address or number.
    Move(Register, Operand),
    /// Sets a number that is no address.
    Constant(Register, i64),
    /// Sets the upper part of an address, to which a later instruction adds the rest.
    Upper(Register, Operand),
    /// Sets 16 bits at a shift. The other bits stay if `keeps_rest`, and are else cleared.
    Half {
        to: Register,
        bits: u16,
        shift: u8,
        keeps_rest: bool,
    },
    Add(Register, Operand, Operand),
    /// Reads at the sum of two operands, into a register if the value may be an address.
    Load {
        to: Option<Register>,
        base: Operand,
        offset: Operand,
        bytes: u8,
    },
    Store {
        from: Option<Register>,
        base: Operand,
        offset: Operand,
    },
    /// Reads at the sum of a base, a displacement and an index that is not followed.
    LoadIndexed {
        to: Option<Register>,
        base: Operand,
        offset: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// On ARM, an odd target is Thumb code.
    Jump(Operand),
    Call(Operand),
    /// Thumb's `tbb` and `tbh`: a table with entries of this size follows.
    Table(u8),
    /// A return or a trap.
    Stop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub len: u8,
    pub effect: Effect,
    /// One bit for each register that it overwrites, apart from the one that its effect sets.
    pub clobbers: u32,
    /// A number in the instruction that may be an address.
    pub immediate: Option<u64>,
    pub flow: Flow,
    pub is_conditional: bool,
}

impl Instruction {
    /// One that does nothing of interest. The decoder fills in its length.
    pub const OTHER: Self = Self {
        len: 0,
        effect: Effect::None,
        clobbers: 0,
        immediate: None,
        flow: Flow::Next,
        is_conditional: false,
    };
    pub const PADDING: Self = Self::of(Effect::Padding);
    pub const UNDECODABLE: Self = Self::of(Effect::Undecodable).then(Flow::Stop);
    pub const STOP: Self = Self::OTHER.then(Flow::Stop);

    pub const fn of(effect: Effect) -> Self {
        Self { effect, ..Self::OTHER }
    }

    pub const fn writes(register: u32) -> Self {
        Self::OTHER.clobbering(register, true)
    }

    pub const fn jump(target: u64) -> Self {
        Self::OTHER.then(Flow::Jump(Operand::Relative(target)))
    }

    pub const fn branch(target: u64) -> Self {
        Self { is_conditional: true, ..Self::jump(target) }
    }

    pub const fn call(target: u64) -> Self {
        Self::OTHER.then(Flow::Call(Operand::Relative(target)))
    }

    pub fn constant(to: u32, number: i64) -> Self {
        Self::of(Effect::Constant(to as Register, number))
    }

    pub fn add(to: u32, left: Operand, right: Operand) -> Self {
        Self::of(Effect::Add(to as Register, left, right))
    }

    /// A load into a register, or a store from it, of `bytes` bytes. `word` is a pointer's size.
    pub fn access(is_load: bool, register: u32, place: [Operand; 2], bytes: u8, word: u8) -> Self {
        let ([base, offset], whole) = (place, (bytes == word).then_some(register as Register));
        if is_load {
            Self::of(Effect::Load { to: whole, base, offset, bytes }).clobbering(register, true)
        } else {
            Self::of(Effect::Store { from: whole, base, offset })
        }
    }

    /// A load or store that moves no pointer.
    pub fn other_access(is_load: bool, place: [Operand; 2], bytes: u8) -> Self {
        Self { clobbers: 0, ..Self::access(is_load, 0, place, bytes, 0) }
    }

    pub const fn then(self, flow: Flow) -> Self {
        Self { flow, ..self }
    }

    pub const fn clobbering(self, register: u32, is_written: bool) -> Self {
        Self { clobbers: self.clobbers | (is_written as u32) << register, ..self }
    }
}

/// `count` bits of a word, from bit `low` up.
pub const fn bits(word: u32, low: u32, count: u32) -> u32 {
    word >> low & ((1 << count) - 1)
}

pub const fn bit(word: u32, position: u32) -> bool {
    word >> position & 1 != 0
}

/// A number of `width` bits in two's complement.
pub const fn signed(number: u32, width: u32) -> i64 {
    ((number << (32 - width)) as i32 >> (32 - width)) as i64
}

/// An offset that is added if `is_up`, and else subtracted.
pub fn directed(offset: u32, is_up: bool) -> Operand {
    Operand::signed(if is_up { offset.into() } else { -i64::from(offset) })
}

/// Decodes the code of one function.
pub trait Decoder {
    /// The registers that locals are addressed by, one bit each.
    const STACK: u32;
    /// The registers that a call leaves its result in, one bit each.
    const RESULTS: u32;
    /// The registers that pass integers and pointers to a call, in order.
    const ARGUMENTS: &'static [Register];

    /// On ARM, an odd address is that of Thumb code.
    fn decode(&mut self, address: u64) -> Instruction;
}

/// The bytes of one function.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub start: u64,
    pub bytes: &'a [u8],
}

impl Code<'_> {
    pub fn half(self, address: u64) -> Option<u32> {
        Some(u16::from_le_bytes(*self.from(address)?.first_chunk()?).into())
    }

    pub fn word(self, address: u64) -> Option<u32> {
        Some(u32::from_le_bytes(*self.from(address)?.first_chunk()?))
    }

    fn from(&self, address: u64) -> Option<&[u8]> {
        self.bytes.get(address.wrapping_sub(self.start) as usize..)
    }
}
