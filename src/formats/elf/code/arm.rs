//! 32-bit ARM, by the Armv7 Architecture Reference Manual, chapter A5.

use super::instruction::{
    Code, Decoder, Effect, Flow, Instruction, Operand, Register, TARGET, bit, bits, directed,
    signed,
};
use super::thumb;

pub const SP: u32 = 13;
pub const LR: u32 = 14;
pub const PC: u32 = 15;

/// Decodes both instruction sets, since a function may switch between them.
pub struct Arm<'a> {
    code: Code<'a>,
    /// How many of the next instructions an `it` makes conditional.
    conditional: u32,
}

impl<'a> Arm<'a> {
    pub fn new(code: Code<'a>) -> Self {
        Self { code, conditional: 0 }
    }
}

impl Decoder for Arm<'_> {
    const STACK: u32 = 1 << SP;
    const RESULTS: u32 = 0b11;
    const ARGUMENTS: &'static [Register] = &[0, 1, 2, 3];

    fn decode(&mut self, address: u64) -> Instruction {
        if address & 1 == 0 {
            let Some(word) = self.code.word(address) else {
                return Instruction { len: 4, ..Instruction::UNDECODABLE };
            };
            let instruction = decode(word, Pc(address.wrapping_add(8)));
            return Instruction { len: 4, is_conditional: word >> 28 < 14, ..instruction };
        }
        let mut instruction = thumb::decode(self.code, address - 1);
        instruction.is_conditional |= self.conditional > 0;
        self.conditional = match self.code.half(address - 1) {
            Some(half @ 0xbf00..=0xbfff) if half & 15 != 0 => 4 - half.trailing_zeros(),
            _ => self.conditional.saturating_sub(1),
        };
        instruction
    }
}

/// What an instruction reads from the program counter.
#[derive(Clone, Copy)]
pub struct Pc(pub u64);

impl Pc {
    pub fn operand(self, register: u32) -> Operand {
        if register == PC { Operand::Relative(self.0) } else { Operand::register(register) }
    }

    /// Thumb addresses literals from a multiple of four.
    pub fn aligned(self) -> Self {
        Self(self.0 & !3)
    }

    pub fn plus(self, distance: i64) -> u64 {
        self.0.wrapping_add_signed(distance) & u64::from(u32::MAX)
    }
}

/// A jump to where a register points.
pub fn exchange(register: u32, pc: Pc) -> Instruction {
    if register == LR {
        Instruction::STOP
    } else {
        Instruction::OTHER.then(Flow::Jump(pc.operand(register)))
    }
}

/// An addition, which is a jump if it sets the program counter.
pub fn add(rd: u32, left: Operand, right: Operand) -> Instruction {
    match rd {
        PC if left == Operand::register(LR) => Instruction::STOP,
        PC => Instruction::of(Effect::Add(TARGET, left, right))
            .then(Flow::Jump(Operand::Register(TARGET))),
        _ => Instruction::add(rd, left, right),
    }
}

/// A load or store of one register, which is a jump or a return if it loads the program counter.
pub fn access(is_load: bool, rt: u32, [base, offset]: [Operand; 2], bytes: u8) -> Instruction {
    match rt {
        PC if is_load && base == Operand::register(SP) => Instruction::STOP,
        PC if is_load => Instruction::of(Effect::Load { to: Some(TARGET), base, offset, bytes })
            .then(Flow::Jump(Operand::Register(TARGET))),
        _ => Instruction::access(is_load, rt, [base, offset], bytes, 4),
    }
}

/// A load or store of a list of registers.
pub fn multiple(is_load: bool, rn: u32, list: u32, writes_back: bool) -> Instruction {
    let access = match rn {
        SP => Instruction::OTHER,
        _ => Instruction::other_access(is_load, [Operand::register(rn), Operand::ZERO], 0),
    };
    let flow = if is_load && bit(list, PC) { Flow::Stop } else { Flow::Next };
    Instruction { clobbers: if is_load { list } else { 0 }, flow, ..access }
        .clobbering(rn, writes_back)
}

pub fn half(rd: u32, bits: u32, is_top: bool) -> Instruction {
    let (to, shift) = (rd as Register, 16 * u8::from(is_top));
    Instruction::of(Effect::Half { to, bits: bits as u16, shift, keeps_rest: is_top })
}

/// An instruction for a coprocessor, which both instruction sets encode alike.
pub fn coprocessor(word: u32, pc: Pc) -> Instruction {
    let (rn, rt, is_load) = (bits(word, 16, 4), bits(word, 12, 4), bit(word, 20));
    if word & 0x0f20_0000 == 0x0d00_0000 {
        let place = [pc.aligned().operand(rn), directed(bits(word, 0, 8) * 4, bit(word, 23))];
        Instruction::other_access(is_load, place, if bit(word, 8) { 8 } else { 4 })
    } else if word & 0x0ff0_0000 == 0x0c50_0000 {
        Instruction::writes(rt).clobbering(rn, true)
    } else {
        Instruction::OTHER.clobbering(rt, word & 0x0f10_0010 == 0x0e10_0010)
    }
}

fn decode(word: u32, pc: Pc) -> Instruction {
    let (rn, rd, is_load) = (bits(word, 16, 4), bits(word, 12, 4), bit(word, 20));
    let target = pc.plus(signed(bits(word, 0, 24), 24) * 4);
    match (word >> 28, bits(word, 25, 3)) {
        _ if [0, 0xe1a0_0000, 0xe320_f000].contains(&word) => Instruction::PADDING,
        _ if word == 0xd4d4_d4d4 => Instruction::PADDING,
        _ if word & 0xfff0_00f0 == 0xe7f0_00f0 => Instruction::STOP,
        (15, 5) => Instruction::call(target | u64::from(bit(word, 24)) << 1 | 1),
        (15, _) => Instruction::OTHER,
        (_, 0 | 1) => computation(word, pc),
        (_, 3) if bit(word, 4) => Instruction::writes(rd),
        (_, 2 | 3) => {
            let offset = match (bit(word, 24), bit(word, 25)) {
                (false, _) => Operand::ZERO,
                (true, false) => directed(bits(word, 0, 12), bit(word, 23)),
                (true, true) => unshifted(word, pc),
            };
            access(is_load, rd, [pc.operand(rn), offset], if bit(word, 22) { 1 } else { 4 })
                .clobbering(rn, bit(word, 21) || !bit(word, 24))
        }
        (_, 4) => multiple(is_load, rn, bits(word, 0, 16), bit(word, 21)),
        (_, 5) if bit(word, 24) => Instruction::call(target),
        (_, 5) => Instruction::jump(target),
        _ => coprocessor(word, pc),
    }
}

fn unshifted(word: u32, pc: Pc) -> Operand {
    if bits(word, 4, 8) == 0 { pc.operand(bits(word, 0, 4)) } else { Operand::Unknown }
}

fn computation(word: u32, pc: Pc) -> Instruction {
    let (rn, rd, rm) = (bits(word, 16, 4), bits(word, 12, 4), bits(word, 0, 4));
    let has_immediate = bit(word, 25);
    let number = bits(word, 0, 8).rotate_right(2 * bits(word, 8, 4));
    match bits(word, 21, 4) {
        _ if word & 0x0fff_fff0 == 0x012f_ff10 => exchange(rm, pc),
        _ if word & 0x0fff_fff0 == 0x012f_ff30 => {
            Instruction::OTHER.then(Flow::Call(Operand::register(rm)))
        }
        _ if word & 0x0fb0_0000 == 0x0300_0000 => {
            half(rd, rn << 12 | bits(word, 0, 12), bit(word, 22))
        }
        // A multiplication.
        _ if !has_immediate && bits(word, 4, 4) == 9 => {
            Instruction::writes(rn).clobbering(rd, bit(word, 23))
        }
        _ if !has_immediate && word & 0x90 == 0x90 => other_size(word, pc),
        // A comparison, or else one of the instructions that take the place of its other forms.
        8..=11 => Instruction::OTHER.clobbering(rd, !bit(word, 20)),
        2 | 4 if has_immediate => add(rd, pc.operand(rn), directed(number, bit(word, 23))),
        4 => add(rd, pc.operand(rn), unshifted(word, pc)),
        13 if has_immediate => Instruction::constant(rd, number.into()),
        15 if has_immediate => Instruction::constant(rd, (!number).into()),
        13 if !has_immediate && bits(word, 4, 8) == 0 => match rd {
            PC => exchange(rm, pc),
            _ => Instruction::of(Effect::Move(rd as Register, Operand::register(rm))),
        },
        _ => Instruction::writes(rd),
    }
}

/// A load or store of a signed byte, a halfword or two words.
fn other_size(word: u32, pc: Pc) -> Instruction {
    let (rn, rt) = (bits(word, 16, 4), bits(word, 12, 4));
    let loads_pair = !bit(word, 20) && bits(word, 5, 2) == 2;
    let is_load = bit(word, 20) || loads_pair;
    let offset = match (bit(word, 24), bit(word, 22)) {
        (false, _) => Operand::ZERO,
        (true, true) => directed(bits(word, 8, 4) << 4 | bits(word, 0, 4), bit(word, 23)),
        (true, false) => Operand::Unknown,
    };
    Instruction::other_access(is_load, [pc.operand(rn), offset], if loads_pair { 8 } else { 2 })
        .clobbering(rt, is_load)
        .clobbering(rt + 1, loads_pair)
        .clobbering(rn, bit(word, 21) || !bit(word, 24))
}
