//! The debug sections of an object, with their relocations applied as a linker would apply them.

use bytes::Bytes;
use object::{
    Architecture, Object, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, RelocationKind,
    RelocationTarget, elf,
};

/// `addresses` has one for each section of the file.
pub fn section(file: &[u8], addresses: &[u64], name: &str) -> Option<Bytes> {
    let file = object::File::parse(file).ok()?;
    // Each type unit has a small section of the same name.
    let named = file.sections().filter(|section| section.name() == Ok(name));
    let section = named.max_by_key(|section| section.size())?;
    let mut contents = section.uncompressed_data().ok()?.into_owned();
    for (offset, relocation) in section.relocations() {
        let RelocationTarget::Symbol(index) = relocation.target() else { continue };
        let symbol = file.symbol_by_index(index).ok()?;
        let base = symbol.section_index().and_then(|section| addresses.get(section.0));
        let target = symbol.address().wrapping_add(base.copied().unwrap_or(0));
        let place = contents.get_mut(usize::try_from(offset).ok()?..)?;
        apply(&file, &relocation, target.wrapping_add_signed(relocation.addend()), place);
    }
    Some(contents.into())
}

enum Field {
    Bytes(usize),
    /// It keeps the length that the assembler gave it.
    Uleb128,
}

type Combine = fn(u64, u64) -> u64;

fn apply(file: &object::File<'_>, relocation: &Relocation, value: u64, place: &mut [u8]) -> Option<()> {
    let (field, combine) = meaning(file, relocation)?;
    let (len, bits) = match field {
        Field::Bytes(len) => (len, 8),
        Field::Uleb128 => (place.iter().take(9).position(|byte| byte & 0x80 == 0)? + 1, 7),
    };
    let (place, mask) = (place.get_mut(..len)?, u8::MAX >> (8 - bits));
    let is_reversed = bits == 8 && !file.is_little_endian();
    let shift = |at: usize| bits * if is_reversed { len - 1 - at } else { at };
    let old = place.iter().enumerate().map(|(at, byte)| u64::from(byte & mask) << shift(at));
    let new = combine(old.sum(), value);
    for (at, byte) in place.iter_mut().enumerate() {
        *byte = *byte & !mask | (new >> shift(at)) as u8 & mask;
    }
    Some(())
}

/// RISC-V's linker shortens code, so even the distances between labels are left to it.
fn meaning(file: &object::File<'_>, relocation: &Relocation) -> Option<(Field, Combine)> {
    let (set, add, subtract): (Combine, Combine, Combine) =
        (|_, value| value, u64::wrapping_add, u64::wrapping_sub);
    if relocation.kind() == RelocationKind::Absolute {
        let combine = if relocation.has_implicit_addend() { add } else { set };
        return Some((Field::Bytes(usize::from(relocation.size() / 8).min(8)), combine));
    }
    let (Architecture::Riscv32 | Architecture::Riscv64, RelocationFlags::Elf { r_type }) =
        (file.architecture(), relocation.flags())
    else {
        return None;
    };
    Some(match r_type {
        elf::R_RISCV_ADD8 => (Field::Bytes(1), add),
        elf::R_RISCV_ADD16 => (Field::Bytes(2), add),
        elf::R_RISCV_ADD32 => (Field::Bytes(4), add),
        elf::R_RISCV_ADD64 => (Field::Bytes(8), add),
        elf::R_RISCV_SUB8 => (Field::Bytes(1), subtract),
        elf::R_RISCV_SUB16 => (Field::Bytes(2), subtract),
        elf::R_RISCV_SUB32 => (Field::Bytes(4), subtract),
        elf::R_RISCV_SUB64 => (Field::Bytes(8), subtract),
        elf::R_RISCV_SET_ULEB128 => (Field::Uleb128, set),
        elf::R_RISCV_SUB_ULEB128 => (Field::Uleb128, subtract),
        _ => return None,
    })
}
