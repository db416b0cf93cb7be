//! `--sizes`: the bytes that each symbol takes in a linked program.

use std::path::Path;

use object::{
    BinaryFormat, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionKind, SymbolKind,
};
use rustc_hash::FxHashMap;

use super::{bad_input, contents};
use crate::Error;
use crate::explain::questions::{SymbolTable, TableEntry};
use crate::ir::{Section, Sections, Storage};

/// The names are those that the IR uses.
pub fn read(path: &Path) -> Result<SymbolTable, Error> {
    let contents = contents::view(path)?;
    let program = object::File::parse(&*contents)
        .map_err(|error| bad_input(path)(format!("--sizes needs a linked program: {error}")))?;
    let (mut positions, mut list, mut ends) = (FxHashMap::default(), Vec::new(), Vec::new());
    for section in program.sections() {
        if let Some(storage) = storage(&section) {
            let name = String::from_utf8_lossy(section.name_bytes().map_err(bad_input(path))?);
            positions.insert(section.index(), list.len());
            list.push(Section { name: name.into(), storage, size: section.size(), padding: 0 });
            ends.push(section.address().saturating_add(section.size()));
        }
    }

    let (mut symbols, mut file) = (Vec::new(), None);
    for symbol in program.symbols() {
        let name = String::from_utf8_lossy(symbol.name_bytes().map_err(bad_input(path))?);
        let section = symbol.section_index().and_then(|index| positions.get(&index));
        match (symbol.kind(), section) {
            (SymbolKind::File, _) => file = Some(name.into_owned()),
            (SymbolKind::Text | SymbolKind::Data | SymbolKind::Tls, Some(&section)) => {
                let unprefixed =
                    name.strip_prefix('_').filter(|_| program.format() == BinaryFormat::MachO);
                symbols.push(TableEntry {
                    name: unprefixed.unwrap_or(&name).to_owned(),
                    size: symbol.size(),
                    place: Some((section, symbol.address())),
                    file: file.clone().filter(|_| symbol.is_local()),
                });
            }
            _ => {}
        }
    }
    if symbols.is_empty() {
        return Err(bad_input(path)(
            "no symbol table: --sizes needs the program before it is stripped",
        ));
    }
    let sizes_are_bounds = program.format() != BinaryFormat::Elf;
    if sizes_are_bounds {
        extend_to_next(&mut symbols, &ends);
    }
    let sections = Sections { is_linked: program.kind() != ObjectKind::Relocatable, list };
    Ok(SymbolTable { symbols, sections, sizes_are_bounds })
}

/// As the `size` command classes sections. `None` for one that is not loaded.
fn storage(section: &object::Section) -> Option<Storage> {
    use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE};
    if let object::SectionFlags::Elf { sh_flags, .. } = section.flags() {
        return sh_flags.contains(SHF_ALLOC).then(|| match section.file_range() {
            _ if sh_flags.contains(SHF_EXECINSTR) || !sh_flags.contains(SHF_WRITE) => Storage::Text,
            Some(_) => Storage::Data,
            None => Storage::Bss,
        });
    }
    match section.kind() {
        kind if kind.is_bss() => Some(Storage::Bss),
        SectionKind::Data | SectionKind::Tls | SectionKind::TlsVariables => Some(Storage::Data),
        SectionKind::Debug
        | SectionKind::DebugString
        | SectionKind::Linker
        | SectionKind::Other => None,
        _ => Some(Storage::Text),
    }
}

/// Only ELF records sizes. Elsewhere a symbol reaches to the next one, or to its section's end.
fn extend_to_next(symbols: &mut [TableEntry], section_ends: &[u64]) {
    let mut places: Vec<_> = symbols.iter().filter_map(|symbol| symbol.place).collect();
    places.sort_unstable();
    for symbol in symbols {
        let Some(place @ (section, address)) = symbol.place else { continue };
        let next = places.get(places.partition_point(|&other| other <= place));
        let next = next.filter(|next| next.0 == section).map_or(u64::MAX, |next| next.1);
        symbol.size = next.min(section_ends[section]).saturating_sub(address);
    }
}
