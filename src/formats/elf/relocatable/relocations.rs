//! What a relocation means on each machine.
//!
//! Its symbol alone decides what stays. Its type and addend only make a chain more telling, so an
//! unknown machine loses nothing else.

use object::elf;
use object::read::elf::Crel;

pub struct Relocation {
    pub address: u64,
    /// An index into the object's symbols.
    pub symbol: usize,
    /// How far past the symbol it points, if that is known.
    pub offset: Option<i64>,
    /// Also a jump.
    pub is_call: bool,
}

/// The place that a relocation applies to.
pub struct Site<'a> {
    pub machine: elf::Machine,
    /// The bytes before it, if it is in code.
    pub code_before: Option<&'a [u8]>,
    /// The 32 bits that it holds.
    pub word: Option<u64>,
}

impl Site<'_> {
    pub fn decode(&self, address: u64, raw: &Crel, has_addend: bool) -> Relocation {
        let addend = if has_addend { Some(raw.r_addend) } else { self.stored_addend(raw.r_type) };
        // On x86, a displacement counts from the end of its instruction.
        let is_displacement = self.code_before.is_some()
            && matches!(
                (self.machine, raw.r_type),
                (elf::EM_X86_64, elf::R_X86_64_PC32 | elf::R_X86_64_PLT32)
                    | (elf::EM_386, elf::R_386_PC32 | elf::R_386_PLT32)
            );
        let offset = addend.map(|it| it.wrapping_add(if is_displacement { 4 } else { 0 }));
        let is_call = self.code_before.is_some_and(|before| self.is_call(raw.r_type, before));
        Relocation { address, symbol: raw.r_sym as usize, offset, is_call }
    }

    /// For the types that keep their addend in a plain word.
    fn stored_addend(&self, kind: elf::RelocationType) -> Option<i64> {
        let word = self.word? as i32;
        match (self.machine, kind) {
            (elf::EM_ARM, elf::R_ARM_PREL31) => Some((word << 1 >> 1).into()),
            (elf::EM_ARM, elf::R_ARM_ABS32 | elf::R_ARM_TARGET1)
            | (elf::EM_386, elf::R_386_32 | elf::R_386_PC32 | elf::R_386_GOTOFF) => {
                Some(word.into())
            }
            _ => None,
        }
    }

    fn is_call(&self, kind: elf::RelocationType, before: &[u8]) -> bool {
        let is_direct = matches!(before, [.., 0xe8 | 0xe9] | [.., 0x0f, 0x80..=0x8f]);
        let is_through_got = matches!(before, [.., 0xff, 0x15 | 0x25]);
        let calls: &[_] = match self.machine {
            elf::EM_X86_64 if is_through_got => &[elf::R_X86_64_GOTPCREL, elf::R_X86_64_GOTPCRELX],
            elf::EM_X86_64 if is_direct => &[elf::R_X86_64_PC32, elf::R_X86_64_PLT32],
            elf::EM_386 if is_direct => &[elf::R_386_PC32, elf::R_386_PLT32],
            elf::EM_AARCH64 => &[
                elf::R_AARCH64_CALL26,
                elf::R_AARCH64_JUMP26,
                elf::R_AARCH64_CONDBR19,
                elf::R_AARCH64_TSTBR14,
            ],
            elf::EM_ARM => &[
                elf::R_ARM_PC24,
                elf::R_ARM_PLT32,
                elf::R_ARM_CALL,
                elf::R_ARM_JUMP24,
                elf::R_ARM_THM_PC22,
                elf::R_ARM_THM_PC11,
                elf::R_ARM_THM_JUMP19,
                elf::R_ARM_THM_JUMP24,
            ],
            elf::EM_RISCV => &[
                elf::R_RISCV_CALL,
                elf::R_RISCV_CALL_PLT,
                elf::R_RISCV_JAL,
                elf::R_RISCV_BRANCH,
                elf::R_RISCV_RVC_JUMP,
                elf::R_RISCV_RVC_BRANCH,
            ],
            elf::EM_AVR => &[elf::R_AVR_CALL, elf::R_AVR_13_PCREL],
            elf::EM_LOONGARCH => &[elf::R_LARCH_B26, elf::R_LARCH_CALL36],
            elf::EM_MIPS => &[elf::R_MIPS_26],
            elf::EM_PPC | elf::EM_PPC64 => &[elf::R_PPC_REL24],
            elf::EM_S390 => &[elf::R_390_PLT32DBL],
            elf::EM_XTENSA => &[elf::R_XTENSA_ASM_EXPAND],
            _ => &[],
        };
        calls.contains(&kind)
    }
}
