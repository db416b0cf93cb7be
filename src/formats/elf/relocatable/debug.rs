//! Debug info and unwind tables, with their relocations applied as a linker would apply them.

use bytes::Bytes;
use object::{
    Architecture, Object, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, RelocationKind,
    RelocationTarget, Section, elf,
};

/// The contents of the sections of a name. `addresses` has one for each section of the file.
pub fn section(file: &[u8], addresses: &[u64], name: &str) -> Option<Bytes> {
    let file = object::File::parse(file).ok()?;
    let named = file.sections().filter(|section| section.name() == Ok(name));
    let contents = if name == ".stack_sizes" {
        named.filter_map(|section| relocated(&file, addresses, &section)).flatten().collect()
    } else {
        // Each type unit has a small section of the same name.
        relocated(&file, addresses, &named.max_by_key(|section| section.size())?)?
    };
    Some(contents.into())
}

fn relocated(
    file: &object::File<'_>,
    addresses: &[u64],
    section: &Section<'_, '_>,
) -> Option<Vec<u8>> {
    let mut contents = section.uncompressed_data().ok()?.into_owned();
    for (offset, relocation) in section.relocations() {
        let RelocationTarget::Symbol(index) = relocation.target() else { continue };
        let symbol = file.symbol_by_index(index).ok()?;
        let base = symbol.section_index().and_then(|section| addresses.get(section.0));
        let mut value = symbol.address().wrapping_add(base.copied().unwrap_or(0));
        if is_relative(file, &relocation) {
            value = value.wrapping_sub(offset.wrapping_add(*addresses.get(section.index().0)?));
        }
        let place = contents.get_mut(usize::try_from(offset).ok()?..)?;
        apply(file, &relocation, value.wrapping_add_signed(relocation.addend()), place);
    }
    Some(contents)
}

fn is_relative(file: &object::File<'_>, relocation: &Relocation) -> bool {
    relocation.kind() == RelocationKind::Relative
        || risc_v_type(file, relocation) == Some(elf::R_RISCV_32_PCREL)
}

fn risc_v_type(file: &object::File<'_>, relocation: &Relocation) -> Option<elf::RelocationType> {
    match (file.architecture(), relocation.flags()) {
        (Architecture::Riscv32 | Architecture::Riscv64, RelocationFlags::Elf { r_type }) => {
            Some(r_type)
        }
        _ => None,
    }
}

enum Field {
    Bytes(usize),
    /// It keeps the length that the assembler gave it.
    Uleb128,
}

type Combine = fn(u64, u64) -> u64;

fn apply(
    file: &object::File<'_>,
    relocation: &Relocation,
    value: u64,
    place: &mut [u8],
) -> Option<()> {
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
    if matches!(relocation.kind(), RelocationKind::Absolute | RelocationKind::Relative) {
        let combine = if relocation.has_implicit_addend() { add } else { set };
        return Some((Field::Bytes(usize::from(relocation.size() / 8).min(8)), combine));
    }
    Some(match risc_v_type(file, relocation)? {
        elf::R_RISCV_32_PCREL => (Field::Bytes(4), set),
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
