//! x86-64, decoded by `iced-x86`.

use std::ops::Range;

use iced_x86::{self as iced, DecoderOptions, Mnemonic, OpKind};

use super::instruction::{Code, Decoder, Effect, Flow, Instruction, Operand, Register, TARGET};

/// One bit for each register.
const RAX: u32 = 1;
const RCX: u32 = 1 << 1;
const RDX: u32 = 1 << 2;
const RSI: u32 = 1 << 6;
const RDI: u32 = 1 << 7;

pub struct X86<'a> {
    decoder: iced::Decoder<'a>,
    decoded: iced::Instruction,
    start: u64,
    /// The numbers that may be addresses. Empty for position-independent code.
    absolute: Range<u64>,
}

impl<'a> X86<'a> {
    pub fn new(code: Code<'a>, absolute: Range<u64>) -> Self {
        let decoder = iced::Decoder::with_ip(64, code.bytes, code.start, DecoderOptions::NONE);
        Self { decoder, decoded: iced::Instruction::new(), start: code.start, absolute }
    }

    /// The general register that an operand is, or is a part of.
    fn register(&self, operand: u32) -> Option<Register> {
        let is_register = self.decoded.op_kind(operand) == OpKind::Register;
        number(self.decoded.op_register(operand)).filter(|_| is_register)
    }

    fn is_whole(&self, operand: u32) -> bool {
        (iced::Register::RAX..=iced::Register::R15).contains(&self.decoded.op_register(operand))
    }

    /// The base and displacement of the memory operand, and whether a register adds to them.
    fn place(&self) -> (Operand, u64, bool) {
        let (decoded, displacement) = (&self.decoded, self.decoded.memory_displacement64());
        let (base, has_index) =
            (decoded.memory_base(), decoded.memory_index() != iced::Register::None);
        if matches!(decoded.segment_prefix(), iced::Register::FS | iced::Register::GS) {
            (Operand::Unknown, 0, false)
        } else if base == iced::Register::RIP {
            (Operand::Relative(displacement), 0, false)
        } else if self.absolute.contains(&displacement) {
            (Operand::Number(displacement), 0, has_index || base != iced::Register::None)
        } else {
            (number(base).map_or(Operand::Unknown, Operand::Register), displacement, has_index)
        }
    }

    fn load(&self, to: Option<Register>) -> Effect {
        match self.place() {
            (base, offset, true) => Effect::LoadIndexed { to, base, offset },
            (base, offset, false) => {
                Effect::Load { to, base, offset: Operand::Number(offset), bytes: 8 }
            }
        }
    }

    fn transfer(&self, flow: fn(Operand) -> Flow) -> Instruction {
        let (effect, target) = match (self.decoded.op0_kind(), self.register(0)) {
            (OpKind::NearBranch64, _) => {
                (Effect::None, Operand::Relative(self.decoded.near_branch64()))
            }
            (OpKind::Memory, _) => (self.load(Some(TARGET)), Operand::Register(TARGET)),
            (_, register) => (Effect::None, register.map_or(Operand::Unknown, Operand::Register)),
        };
        Instruction::of(effect).then(flow(target))
    }

    fn computation(&self, mnemonic: Mnemonic) -> Instruction {
        let (decoded, first, second) = (&self.decoded, self.register(0), self.register(1));
        let only_reads =
            matches!(mnemonic, Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Push | Mnemonic::Bt)
                || decoded.op_count() == 1 && reads_its_only_operand(mnemonic);
        let (is_move, written) = (mnemonic == Mnemonic::Mov, first.filter(|_| !only_reads));
        let memory = (0..decoded.op_count()).find(|&it| decoded.op_kind(it) == OpKind::Memory);
        let mut immediate = self.immediate();
        let effect = match (memory, written, second) {
            (Some(_), Some(to), _) if mnemonic == Mnemonic::Lea => match self.place() {
                (base, _, true) => Effect::Add(to, base, Operand::Unknown),
                (Operand::Register(_), ..) => Effect::None,
                (address, ..) => Effect::Move(to, address),
            },
            (Some(0), ..) if !only_reads => {
                let (base, offset, _) = self.place();
                let from = second.filter(|_| is_move && self.is_whole(1));
                Effect::Store { from, base, offset: Operand::Number(offset) }
            }
            (Some(_), ..) => self.load(written.filter(|_| is_move && self.is_whole(0))),
            (None, Some(to), Some(from)) if is_move && self.is_whole(0) => {
                Effect::Move(to, Operand::Register(from))
            }
            (None, Some(to), Some(from)) if mnemonic == Mnemonic::Add && self.is_whole(0) => {
                Effect::Add(to, Operand::Register(to), Operand::Register(from))
            }
            (None, Some(to), None) if is_move && let Some(number) = immediate.take() => {
                Effect::Move(to, Operand::Number(number))
            }
            (None, Some(to), None) if is_move => match decoded.op1_kind() {
                OpKind::Immediate32 => Effect::Constant(to, (decoded.immediate32() as i32).into()),
                OpKind::Immediate32to64 | OpKind::Immediate64 => {
                    Effect::Constant(to, decoded.immediate(1) as i64)
                }
                _ => Effect::None,
            },
            (None, Some(to), Some(from)) if mnemonic == Mnemonic::Xor && to == from => {
                Effect::Constant(to, 0)
            }
            _ => Effect::None,
        };
        let clobbers = written.map_or(0, |register| 1 << register) | self.also_written(mnemonic);
        Instruction { effect, clobbers, immediate, ..Instruction::OTHER }
    }

    /// The registers that an instruction writes besides its first operand, one bit each.
    fn also_written(&self, mnemonic: Mnemonic) -> u32 {
        use Mnemonic::{Cdq, Cpuid, Cqo, Div, Idiv, Imul, Mul, Rdtsc, Syscall, Xadd, Xchg};
        match mnemonic {
            Cdq | Cqo => RDX,
            Div | Idiv | Mul | Imul | Rdtsc if self.decoded.op_count() <= 1 => RAX | RDX,
            Cpuid | Syscall => RAX | RCX | if mnemonic == Cpuid { RDX } else { 0 },
            Xchg | Xadd => self.register(1).map_or(0, |second| 1 << second),
            _ if self.decoded.op0_kind() == OpKind::MemoryESRDI => {
                RCX | RDI | if self.decoded.op1_kind() == OpKind::MemorySegRSI { RSI } else { 0 }
            }
            _ => 0,
        }
    }

    fn immediate(&self) -> Option<u64> {
        let last = self.decoded.op_count().checked_sub(1).filter(|_| !self.absolute.is_empty())?;
        let is_wide = matches!(
            self.decoded.op_kind(last),
            OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64
        );
        let is_mask = matches!(
            self.decoded.mnemonic(),
            Mnemonic::And | Mnemonic::Or | Mnemonic::Xor | Mnemonic::Test | Mnemonic::Imul
        );
        let number = (is_wide && !is_mask).then(|| self.decoded.immediate(last));
        number.filter(|number| self.absolute.contains(number))
    }
}

impl Decoder for X86<'_> {
    const STACK: u32 = 1 << 4 | 1 << 5;
    const RESULTS: u32 = RAX | RDX;
    const ARGUMENTS: &'static [Register] = &[7, 6, 2, 1, 8, 9];

    fn decode(&mut self, address: u64) -> Instruction {
        if self.decoder.ip() != address {
            self.decoder.set_ip(address);
            if self.decoder.set_position(address.wrapping_sub(self.start) as usize).is_err() {
                return Instruction { len: 1, ..Instruction::UNDECODABLE };
            }
        }
        self.decoder.decode_out(&mut self.decoded);
        let instruction = match self.decoded.mnemonic() {
            Mnemonic::INVALID => return Instruction { len: 1, ..Instruction::UNDECODABLE },
            Mnemonic::Nop => Instruction::PADDING,
            Mnemonic::Int3 => Instruction::PADDING.then(Flow::Stop),
            Mnemonic::Call => self.transfer(Flow::Call),
            Mnemonic::Jmp => self.transfer(Flow::Jump),
            Mnemonic::Ret
            | Mnemonic::Retf
            | Mnemonic::Iretq
            | Mnemonic::Sysretq
            | Mnemonic::Hlt
            | Mnemonic::Ud1
            | Mnemonic::Ud2 => Instruction::STOP,
            _ if self.decoded.op0_kind() == OpKind::NearBranch64 => {
                Instruction::branch(self.decoded.near_branch64())
            }
            mnemonic => self.computation(mnemonic),
        };
        Instruction { len: self.decoded.len() as u8, ..instruction }
    }
}

fn reads_its_only_operand(mnemonic: Mnemonic) -> bool {
    use Mnemonic::{Div, Fadd, Fdiv, Fild, Fld, Fmul, Fsub, Idiv, Imul, Mul};
    matches!(mnemonic, Div | Idiv | Mul | Imul | Fld | Fild | Fadd | Fsub | Fmul | Fdiv)
}

/// The number of the general register that this one is, or is a part of.
fn number(register: iced::Register) -> Option<Register> {
    use iced::Register::{AH, AL, AX, R15, R15L};
    match register {
        _ if (AX..=R15).contains(&register) => Some((register as u8 - AX as u8) % 16),
        // The four high bytes stand between the low bytes of the first four and of the others.
        _ if (AH..=R15L).contains(&register) => Some(register as u8 - AH as u8),
        _ if (AL..AH).contains(&register) => Some(register as u8 - AL as u8),
        _ => None,
    }
}
