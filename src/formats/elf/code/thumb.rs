//! Thumb and Thumb-2, by the Armv7 Architecture Reference Manual, chapter A6.

use super::arm::{PC, Pc, SP, access, add, coprocessor, exchange, half, multiple};
use super::instruction::{
    Code, Effect, Flow, Instruction, Operand, Register, bit, bits, directed, signed,
};

/// Marks a target as Thumb code.
const THUMB: u64 = 1;

pub fn decode(code: Code<'_>, address: u64) -> Instruction {
    let pc = Pc(address.wrapping_add(4));
    let (len, instruction) = match (code.half(address), code.half(address.wrapping_add(2))) {
        (Some(first @ ..0xe800), _) => (2, narrow(first, pc)),
        (Some(first), Some(second)) => (4, wide(first, second, pc)),
        _ => (2, Instruction::UNDECODABLE),
    };
    Instruction { len, ..instruction }
}

fn copy(rd: u32, rm: u32) -> Instruction {
    Instruction::of(Effect::Move(rd as Register, Operand::register(rm)))
}

fn narrow(half: u32, pc: Pc) -> Instruction {
    let (rd, rn, rm, high) = (half & 7, bits(half, 3, 3), bits(half, 6, 3), bits(half, 8, 3));
    let (base, is_load, byte) = (Operand::register(rn), bit(half, 11), half & 0xff);
    let scaled = |bytes: u32| Operand::Number((bits(half, 6, 5) * bytes).into());
    let words = Operand::Number((byte * 4).into());
    match half {
        0 | 0x46c0 | 0xbf00 | 0xd4d4 => Instruction::PADDING,
        0x0001..0x0040 => copy(rd, rn),
        0x1800..0x1a00 => Instruction::add(rd, base, Operand::register(rm)),
        0x1c00..0x2000 => Instruction::add(rd, base, directed(rm, !bit(half, 9))),
        0x0040..0x1800 | 0x1a00..0x1c00 => Instruction::writes(rd),
        0x2000..0x2800 => Instruction::constant(high, byte.into()),
        0xa800..0xb000 => Instruction::writes(high),
        0x3000..0x4000 => {
            Instruction::add(high, Operand::register(high), directed(byte, !bit(half, 11)))
        }
        // Comparisons.
        0x2800..0x3000 | 0x4200..0x4240 | 0x4280..0x4300 | 0x4500..0x4600 => Instruction::OTHER,
        0x4000..0x4400 | 0xb200..0xb300 | 0xba00..0xbb00 => Instruction::writes(rd),
        0x4400..0x4800 => with_high_registers(half, pc),
        0x4800..0x5000 => access(true, high, [pc.aligned().operand(PC), words], 4),
        0x5000..0x6000 => {
            let (is_load, is_word) = (bits(half, 9, 3) >= 3, bits(half, 9, 2) == 0);
            access(is_load, rd, [base, Operand::register(rm)], if is_word { 4 } else { 1 })
        }
        0x6000..0x7000 => access(is_load, rd, [base, scaled(4)], 4),
        0x7000..0x8000 => access(is_load, rd, [base, scaled(1)], 1),
        0x8000..0x9000 => access(is_load, rd, [base, scaled(2)], 2),
        0x9000..0xa000 => access(is_load, high, [Operand::register(SP), words], 4),
        0xa000..0xa800 => Instruction::add(high, pc.aligned().operand(PC), words),
        _ if half & 0xf500 == 0xb100 => {
            let distance = bits(half, 9, 1) << 6 | bits(half, 3, 5) << 1;
            Instruction::branch(pc.plus(distance.into()) | THUMB)
        }
        0xbc00..0xbe00 => multiple(true, SP, byte | bits(half, 8, 1) << PC, true),
        0xc000..0xd000 => multiple(is_load, high, byte, true),
        0xd000..0xde00 => Instruction::branch(pc.plus(signed(byte, 8) * 2) | THUMB),
        0xde00..0xdf00 => Instruction::STOP,
        0xdf00..0xe000 => Instruction::writes(0),
        0xe000.. => Instruction::jump(pc.plus(signed(half & 0x7ff, 11) * 2) | THUMB),
        _ => Instruction::OTHER,
    }
}

fn with_high_registers(half: u32, pc: Pc) -> Instruction {
    let (rd, rm) = (bits(half, 7, 1) << 3 | half & 7, bits(half, 3, 4));
    match bits(half, 8, 2) {
        0 => add(rd, pc.operand(rd), pc.operand(rm)),
        2 if rd == PC => exchange(rm, pc),
        2 => copy(rd, rm),
        _ if bit(half, 7) => Instruction::OTHER.then(Flow::Call(Operand::register(rm))),
        _ => exchange(rm, pc),
    }
}

fn wide(first: u32, second: u32, pc: Pc) -> Instruction {
    let (rn, rt, rd) = (first & 15, second >> 12, bits(second, 8, 4));
    let (is_load, writes_back) = (bit(first, 4), bit(first, 5));
    let written = Instruction::OTHER.clobbering(rd, rd != PC);
    let number = bits(first, 10, 1) << 11 | bits(second, 12, 3) << 8 | second & 0xff;
    match first {
        0xe8df if second & 0xffe0 == 0xf000 => {
            Instruction::OTHER.then(Flow::Table(1 << bits(second, 4, 1)))
        }
        0xe800..0xea00 if !bit(first, 6) => multiple(is_load, rn, second, writes_back),
        // A pair of registers, or else an exclusive access.
        0xe800..0xea00 => {
            let is_pair = first & 0x120 != 0;
            let offset = if bit(first, 8) { (second & 0xff) * 4 } else { 0 };
            let place = [pc.aligned().operand(rn), directed(offset, bit(first, 7))];
            Instruction::other_access(is_load, place, 8)
                .clobbering(rt, is_load)
                .clobbering(rd, is_load == is_pair)
                .clobbering(rn, writes_back)
        }
        0xea00..0xec00 => {
            let (rm, is_plain) = (second & 15, second & 0x70f0 == 0);
            let right = if is_plain { Operand::register(rm) } else { Operand::Unknown };
            match bits(first, 5, 4) {
                2 if rn == PC && is_plain => copy(rd, rm),
                8 if rd != PC => Instruction::add(rd, Operand::register(rn), right),
                _ => written,
            }
        }
        0xec00..0xf000 | 0xfc00.. => coprocessor(first << 16 | second, pc),
        0xf000..0xf800 if bit(second, 15) => control(first, second, pc),
        0xf000..0xf800 if bit(first, 9) => match bits(first, 4, 5) {
            0 | 10 => {
                Instruction::add(rd, pc.aligned().operand(rn), directed(number, !bit(first, 7)))
            }
            4 | 12 => half(rd, rn << 12 | number, bit(first, 7)),
            _ => written,
        },
        0xf000..0xf800 => match bits(first, 5, 4) {
            2 if rn == PC => Instruction::constant(rd, expanded(number).into()),
            3 if rn == PC => Instruction::constant(rd, (!expanded(number)).into()),
            operation @ (8 | 13) if rd != PC => Instruction::add(
                rd,
                Operand::register(rn),
                directed(expanded(number), operation == 8),
            ),
            _ => written,
        },
        0xf800..0xfa00 => single(first, second, pc),
        // A long multiplication has two results.
        _ => written.clobbering(rt, first >= 0xfb80 && rt != PC),
    }
}

/// `ThumbExpandImm` of the manual.
fn expanded(number: u32) -> u32 {
    let byte = number & 0xff;
    match number >> 8 {
        0 => byte,
        1 => byte * 0x0001_0001,
        2 => byte * 0x0100_0100,
        3 => byte * 0x0101_0101,
        _ => (byte | 0x80).rotate_right(number >> 7),
    }
}

fn control(first: u32, second: u32, pc: Pc) -> Instruction {
    let (sign, j1, j2) = (bits(first, 10, 1), bits(second, 13, 1), bits(second, 11, 1));
    let low = second & 0x7ff;
    let near = sign << 19 | j2 << 18 | j1 << 17 | (first & 0x3f) << 11 | low;
    let far =
        sign << 23 | (j1 ^ sign ^ 1) << 22 | (j2 ^ sign ^ 1) << 21 | (first & 0x3ff) << 11 | low;
    let far = signed(far, 24) * 2;
    match (bit(second, 14), bit(second, 12)) {
        (true, true) => Instruction::call(pc.plus(far) | THUMB),
        (true, false) if !bit(second, 0) => Instruction::call(pc.aligned().plus(far)),
        (false, true) => Instruction::jump(pc.plus(far) | THUMB),
        (false, false) if bits(first, 7, 3) != 7 => {
            Instruction::branch(pc.plus(signed(near, 20) * 2) | THUMB)
        }
        _ if (first, second) == (0xf3af, 0x8000) => Instruction::PADDING,
        _ if first & 0xfff0 == 0xf7f0 => Instruction::STOP,
        // `mrs`
        _ => Instruction::OTHER.clobbering(bits(second, 8, 4), first & 0xffe0 == 0xf3e0),
    }
}

/// A load or store of one register.
fn single(first: u32, second: u32, pc: Pc) -> Instruction {
    let (rn, rt, is_load, bytes) =
        (first & 15, second >> 12, bit(first, 4), 1 << bits(first, 5, 2));
    let (offset, writes_back) = if rn == PC || bit(first, 7) {
        (directed(second & 0xfff, bit(first, 7)), false)
    } else if bit(second, 11) {
        (directed(if bit(second, 10) { second & 0xff } else { 0 }, bit(second, 9)), bit(second, 8))
    } else {
        (
            if bits(second, 4, 2) == 0 { Operand::register(second & 15) } else { Operand::Unknown },
            false,
        )
    };
    let base = pc.aligned().operand(rn);
    let (is_vector, is_hint) = (bit(first, 8) && !is_load, rt == PC && bytes != 4);
    if is_vector || is_hint {
        return Instruction::OTHER;
    }
    access(is_load, rt, [base, offset], bytes).clobbering(rn, writes_back)
}
