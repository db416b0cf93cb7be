//! AArch64, by the encoding groups of the Arm Architecture Reference Manual, chapter C4.

use super::instruction::{
    Code, Decoder, Effect, Flow, Instruction, Operand, Register, bit, bits, signed,
};

/// As a base it is the stack pointer, and as most other operands it is zero.
const SP_OR_ZERO: u32 = 31;
const LINK: u32 = 30;

pub struct AArch64<'a>(pub Code<'a>);

impl Decoder for AArch64<'_> {
    const STACK: u32 = 1 << SP_OR_ZERO | 1 << 29;
    const RESULTS: u32 = 0b11;
    const ARGUMENTS: &'static [Register] = &[0, 1, 2, 3, 4, 5, 6, 7];

    fn decode(&mut self, address: u64) -> Instruction {
        let instruction = match self.0.word(address) {
            None => Instruction::UNDECODABLE,
            Some(0) => Instruction::PADDING.then(Flow::Stop),
            Some(word) => match bits(word, 25, 4) {
                0b1000 | 0b1001 => with_immediate(word, address),
                0b1010 | 0b1011 => control(word, address),
                0b0100 | 0b0110 | 0b1100 | 0b1110 => memory(word, address),
                0b0101 | 0b1101 => with_registers(word),
                0b0111 | 0b1111 => vector(word),
                _ if word >> 16 == 0 => Instruction::STOP,
                _ => Instruction::OTHER,
            },
        };
        Instruction { len: 4, ..instruction }
    }
}

fn with_immediate(word: u32, address: u64) -> Instruction {
    let (rd, rn) = (bits(word, 0, 5), bits(word, 5, 5));
    let distance = signed(bits(word, 5, 19) << 2 | bits(word, 29, 2), 21);
    let to = rd as Register;
    let effect = match bits(word, 23, 9) {
        _ if rd == SP_OR_ZERO => Effect::None,
        _ if word & 0x9f00_0000 == 0x1000_0000 => {
            Effect::Move(to, Operand::Relative(address.wrapping_add_signed(distance)))
        }
        _ if word & 0x9f00_0000 == 0x9000_0000 => {
            let page = (address & !0xfff).wrapping_add_signed(distance << 12);
            Effect::Upper(to, Operand::Relative(page))
        }
        0b1_0010_0010 | 0b1_1010_0010 => {
            let number = i64::from(bits(word, 10, 12) << if bit(word, 22) { 12 } else { 0 });
            let number = if bit(word, 30) { -number } else { number };
            Effect::Add(to, Operand::register(rn), Operand::signed(number))
        }
        // `movz` and `movn` of 32 bits, and `movn` of 64.
        0b0_1010_0101 | 0b0_0010_0101 | 0b1_0010_0101 => {
            let number = i64::from(bits(word, 5, 16)) << (16 * bits(word, 21, 2));
            let number = if bit(word, 30) { number } else { !number };
            Effect::Constant(to, if bit(word, 31) { number } else { (number as i32).into() })
        }
        0b1_1010_0101 | 0b1_1110_0101 => Effect::Half {
            to,
            bits: bits(word, 5, 16) as u16,
            shift: 16 * bits(word, 21, 2) as u8,
            keeps_rest: bit(word, 29),
        },
        _ => Effect::None,
    };
    Instruction::of(effect).clobbering(rd, true)
}

fn control(word: u32, address: u64) -> Instruction {
    let target =
        |low, count| address.wrapping_add_signed(signed(bits(word, low, count), count) * 4);
    let rn = bits(word, 5, 5);
    match word >> 24 {
        0x14..=0x17 => Instruction::jump(target(0, 26)),
        0x94..=0x97 => Instruction::call(target(0, 26)),
        0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => Instruction::branch(target(5, 19)),
        0x36 | 0x37 | 0xb6 | 0xb7 => Instruction::branch(target(5, 14)),
        0xd6 | 0xd7 => match bits(word, 21, 3) {
            0 if rn != LINK => Instruction::OTHER.then(Flow::Jump(Operand::register(rn))),
            1 => Instruction::OTHER.then(Flow::Call(Operand::register(rn))),
            _ => Instruction::STOP,
        },
        // `brk`, or else a call of the kernel.
        0xd4 if bits(word, 21, 3) == 1 => Instruction::STOP,
        0xd4 => Instruction::writes(0),
        0xd5 if word == 0xd503_201f => Instruction::PADDING,
        // `mrs`
        0xd5 if bit(word, 21) => Instruction::writes(bits(word, 0, 5)),
        _ => Instruction::OTHER,
    }
}

fn memory(word: u32, address: u64) -> Instruction {
    let (rt, rn, size) = (bits(word, 0, 5), bits(word, 5, 5), bits(word, 30, 2));
    let (base, is_vector) = (Operand::register(rn), bit(word, 26));
    let access = |is_load, place, bytes| {
        if is_vector || rt == SP_OR_ZERO {
            Instruction::other_access(is_load, place, bytes)
        } else {
            Instruction::access(is_load, rt, place, bytes, 8)
        }
    };
    if word & 0x3b00_0000 == 0x1800_0000 {
        let literal = address.wrapping_add_signed(signed(bits(word, 5, 19), 19) * 4);
        let bytes = if is_vector || size < 2 { 4 << size } else { 4 };
        return access(true, [Operand::Relative(literal), Operand::ZERO], bytes);
    }
    if word & 0x3a00_0000 == 0x2800_0000 {
        let (is_load, bytes) = (bit(word, 22), 4 << if is_vector { size } else { size >> 1 });
        let is_post_indexed = bits(word, 23, 2) == 1;
        let offset = if is_post_indexed { 0 } else { signed(bits(word, 15, 7), 7) * bytes };
        return access(is_load, [base, Operand::signed(offset)], bytes as u8)
            .clobbering(bits(word, 10, 5), is_load && !is_vector)
            .clobbering(rn, bit(word, 23));
    }
    let scale = if is_vector && bit(word, 23) { 4 } else { size };
    let is_load = if is_vector { bit(word, 22) } else { bits(word, 22, 2) != 0 };
    if word & 0x3b00_0000 == 0x3900_0000 {
        access(is_load, [base, Operand::Number((bits(word, 10, 12) << scale).into())], 1 << scale)
    } else if word & 0x3b20_0000 == 0x3800_0000 {
        let is_post_indexed = bits(word, 10, 2) == 1;
        let offset = if is_post_indexed { 0 } else { signed(bits(word, 12, 9), 9) };
        access(is_load, [base, Operand::signed(offset)], 1 << scale).clobbering(rn, bit(word, 10))
    } else if word & 0x3b20_0c00 == 0x3820_0800 {
        access(is_load, [base, Operand::Unknown], 1 << scale)
    } else {
        // An exclusive, atomic or interleaving access.
        Instruction::other_access(bit(word, 22), [base, Operand::ZERO], 0)
            .clobbering(rt, !is_vector && (bit(word, 22) || bit(word, 21)))
    }
}

fn with_registers(word: u32) -> Instruction {
    let (rd, rn, rm) = (bits(word, 0, 5), bits(word, 5, 5), bits(word, 16, 5));
    let is_conditional_compare = word & 0x1fe0_0000 == 0x1a40_0000;
    if rd == SP_OR_ZERO || is_conditional_compare {
        Instruction::OTHER
    } else if word & 0x7fff_ffe0 == 0x2a1f_03e0 {
        Instruction::constant(rd, 0)
    } else if word & 0xffe0_ffe0 == 0xaa00_03e0 {
        Instruction::of(Effect::Move(rd as Register, Operand::register(rm)))
    } else if word >> 24 == 0x8b {
        let is_plain = bits(word, 10, 6) == 0 && !bit(word, 21);
        let right = if is_plain { Operand::register(rm) } else { Operand::Unknown };
        Instruction::add(rd, Operand::register(rn), right)
    } else if word & 0xffe0_8000 == 0x9b00_0000 || word & 0xff60_8000 == 0x9b20_0000 {
        // A multiply-add, which finds an element of an array.
        Instruction::add(rd, Operand::register(bits(word, 10, 5)), Operand::Unknown)
    } else {
        Instruction::writes(rd)
    }
}

fn vector(word: u32) -> Instruction {
    let converts = word & 0x5f20_fc00 == 0x1e20_0000 && ![2, 3, 7].contains(&bits(word, 16, 3));
    let extracts = word & 0xbfe0_ec00 == 0x0e00_2c00;
    Instruction::OTHER.clobbering(bits(word, 0, 5), converts || extracts)
}
