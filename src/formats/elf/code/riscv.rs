//! RISC-V of 32 and 64 bits, by the unprivileged specification, with compressed instructions.

use super::instruction::{
    Code, Decoder, Effect, Flow, Instruction, Operand, Register, TARGET, bit, bits, signed,
};

const ZERO: u32 = 0;
const RA: u32 = 1;
const SP: u32 = 2;
const GP: u32 = 3;
/// The link register of the routines that save others.
const T0: u32 = 5;

pub struct RiscV<'a> {
    pub code: Code<'a>,
    /// The size of a pointer in bytes.
    pub word: u8,
    pub has_doubles: bool,
    pub global_pointer: Option<u64>,
}

impl Decoder for RiscV<'_> {
    const STACK: u32 = 1 << SP;
    const RESULTS: u32 = 0b11 << 10;
    const ARGUMENTS: &'static [Register] = &[10, 11, 12, 13, 14, 15, 16, 17];

    fn decode(&mut self, address: u64) -> Instruction {
        let (len, instruction) = match (self.code.half(address), self.code.word(address)) {
            (Some(half), _) if half & 3 != 3 => (2, self.compressed(half, address)),
            (_, Some(word)) if word & 31 != 31 => (4, self.full(word, address)),
            _ => (2, Instruction::UNDECODABLE),
        };
        Instruction { len, ..instruction }
    }
}

/// Gathers an immediate from fields of (lowest bit in the instruction, count, lowest bit in it).
fn gather<const N: usize>(word: u32, fields: [(u32, u32, u32); N]) -> u32 {
    fields.iter().fold(0, |sum, &(low, count, to)| sum | bits(word, low, count) << to)
}

impl RiscV<'_> {
    fn base(&self, register: u32) -> Operand {
        match (register, self.global_pointer) {
            (GP, Some(address)) => Operand::Relative(address),
            _ => Operand::register(register),
        }
    }

    fn near(&self, address: u64, distance: i64) -> u64 {
        address.wrapping_add_signed(distance) & u64::MAX >> (64 - 8 * self.word)
    }

    fn access(
        &self,
        is_load: bool,
        register: u32,
        base: u32,
        offset: i64,
        bytes: u8,
    ) -> Instruction {
        let place = [self.base(base), Operand::signed(offset)];
        Instruction::access(is_load, register, place, bytes, self.word)
    }

    fn full(&self, word: u32, address: u64) -> Instruction {
        let (rd, rs1, rs2) = (bits(word, 7, 5), bits(word, 15, 5), bits(word, 20, 5));
        let (function, bytes) = (bits(word, 12, 3), 1 << bits(word, 12, 2));
        let (number, upper) = (signed(word >> 20, 12), signed(word & !0xfff, 32));
        let stored_at = signed(gather(word, [(7, 5, 0), (25, 7, 5)]), 12);
        let upper_part = |value| Instruction::of(Effect::Upper(rd as Register, value));
        match word & 0x7f {
            0x13 if word == 0x13 => Instruction::PADDING,
            0x03 => self.access(true, rd, rs1, number, bytes),
            0x23 => self.access(false, rs2, rs1, stored_at, bytes),
            0x07 => Instruction::other_access(true, [self.base(rs1), Operand::signed(number)], 0),
            0x27 => {
                Instruction::other_access(false, [self.base(rs1), Operand::signed(stored_at)], 0)
            }
            0x63 => {
                let fields = [(8, 4, 1), (25, 6, 5), (7, 1, 11), (31, 1, 12)];
                Instruction::branch(self.near(address, signed(gather(word, fields), 13)))
            }
            0x6f => {
                let fields = [(21, 10, 1), (20, 1, 11), (12, 8, 12), (31, 1, 20)];
                let target = self.near(address, signed(gather(word, fields), 21));
                if rd == ZERO { Instruction::jump(target) } else { Instruction::call(target) }
            }
            0x67 => through_register(rd, rs1, number),
            // `mret`, `sret` and `unimp`
            0x73 if [0x3020_0073, 0x1020_0073, 0xc000_1073].contains(&word) => Instruction::STOP,
            _ if rd == ZERO => Instruction::OTHER,
            0x37 => upper_part(Operand::Number(self.near(0, upper))),
            0x17 => upper_part(Operand::Relative(self.near(address, upper))),
            0x13 if function == 0 && rs1 == ZERO => Instruction::constant(rd, number),
            0x13 if function == 0 => Instruction::add(rd, self.base(rs1), Operand::signed(number)),
            0x33 if function == 0 && word >> 25 == 0 => {
                Instruction::add(rd, Operand::register(rs1), Operand::register(rs2))
            }
            // `sh1add` and its kin, which find an element of an array.
            0x33 | 0x3b if word >> 25 == 0x10 => {
                Instruction::add(rd, Operand::register(rs2), Operand::Unknown)
            }
            // Of floating-point and vector operations, few write a general register.
            0x43 | 0x47 | 0x4b | 0x4f | 0x57 => Instruction::OTHER,
            0x53 => Instruction::OTHER.clobbering(rd, [0x14, 0x18, 0x1c].contains(&(word >> 27))),
            _ => Instruction::writes(rd),
        }
    }

    fn compressed(&self, half: u32, address: u64) -> Instruction {
        let (rd, rs2, is_64) = (bits(half, 7, 5), bits(half, 2, 5), self.word == 8);
        let (low, high) = (8 + bits(half, 2, 3), 8 + bits(half, 7, 3));
        let number = signed(gather(half, [(2, 5, 0), (12, 1, 5)]), 6);
        let target = || {
            let fields = [(3, 3, 1), (11, 1, 4), (2, 1, 5), (7, 1, 6), (6, 1, 7), (9, 2, 8)];
            let distance = gather(half, fields) | gather(half, [(8, 1, 10), (12, 1, 11)]);
            self.near(address, signed(distance, 12))
        };
        let is_load = !bit(half, 15);
        match (half & 3, half >> 13) {
            _ if half == 0 => Instruction::PADDING.then(Flow::Stop),
            _ if half == 1 => Instruction::PADDING,
            (0, 0) => Instruction::writes(low),
            (0, 4) => Instruction::OTHER.clobbering(low, !bit(half, 11)),
            (0, 2 | 6) => {
                let offset = gather(half, [(6, 1, 2), (10, 3, 3), (5, 1, 6)]);
                self.access(is_load, low, high, offset.into(), 4)
            }
            (0, 3 | 7) if is_64 => {
                self.access(is_load, low, high, gather(half, [(10, 3, 3), (5, 2, 6)]).into(), 8)
            }
            (0, _) => {
                Instruction::other_access(is_load, [Operand::register(high), Operand::ZERO], 0)
            }
            (1, 0) => Instruction::add(rd, Operand::register(rd), Operand::signed(number)),
            (1, 1) if !is_64 => Instruction::call(target()),
            (1, 3) if rd != SP => {
                let upper = Operand::Number(self.near(0, number << 12));
                Instruction::of(Effect::Upper(rd as Register, upper))
            }
            (1, 2) if rd != ZERO => Instruction::constant(rd, number),
            (1, 1..=3) | (2, 0) => Instruction::writes(rd),
            (1, 4) => Instruction::writes(high),
            (1, 5) => Instruction::jump(target()),
            (1, _) => {
                let fields = [(3, 2, 1), (10, 2, 3), (2, 1, 5), (5, 2, 6), (12, 1, 8)];
                Instruction::branch(self.near(address, signed(gather(half, fields), 9)))
            }
            (_, 2) => self.access(
                true,
                rd,
                SP,
                gather(half, [(4, 3, 2), (12, 1, 5), (2, 2, 6)]).into(),
                4,
            ),
            (_, 3) if is_64 => self.access(
                true,
                rd,
                SP,
                gather(half, [(5, 2, 3), (12, 1, 5), (2, 3, 6)]).into(),
                8,
            ),
            (_, 6) => self.access(false, rs2, SP, gather(half, [(9, 4, 2), (7, 2, 6)]).into(), 4),
            (_, 7) if is_64 => {
                self.access(false, rs2, SP, gather(half, [(10, 3, 3), (7, 3, 6)]).into(), 8)
            }
            // `cm.popret` and `cm.popretz`
            (_, 5) if !self.has_doubles && half & 0xfd00 == 0xbc00 => Instruction::STOP,
            (_, 4) => match (bit(half, 12), rd, rs2) {
                (_, ZERO, ZERO) => Instruction::STOP,
                (links, _, ZERO) => through_register(if links { RA } else { ZERO }, rd, 0),
                (false, ..) => {
                    Instruction::of(Effect::Move(rd as Register, Operand::register(rs2)))
                }
                (true, ..) => Instruction::add(rd, Operand::register(rd), Operand::register(rs2)),
            },
            _ => Instruction::OTHER,
        }
    }
}

/// `jalr`
fn through_register(link: u32, base: u32, offset: i64) -> Instruction {
    if link == ZERO && offset == 0 && (base == RA || base == T0) {
        return Instruction::STOP;
    }
    let target = Operand::Register(TARGET);
    Instruction::of(Effect::Add(TARGET, Operand::register(base), Operand::signed(offset)))
        .clobbering(link, true)
        .then(if link == ZERO { Flow::Jump(target) } else { Flow::Call(target) })
}
