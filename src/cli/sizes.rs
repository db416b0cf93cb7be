//! `--sizes`: the bytes that each symbol takes in a linked program.

use std::path::Path;

use object::{BinaryFormat, Object, ObjectSection, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;

use super::{bad_input, contents};
use crate::Error;

/// Sizes by the names that the IR uses. Private namesakes of several files are added up.
pub fn read(path: &Path) -> Result<FxHashMap<String, u64>, Error> {
    let contents = contents::read(path)?;
    let program = object::File::parse(&*contents)
        .map_err(|error| bad_input(path)(format!("--sizes needs a linked program: {error}")))?;
    let is_defined = |symbol: &object::Symbol| {
        symbol.section_index().is_some()
            && matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Data | SymbolKind::Tls)
    };
    let mut symbols: Vec<_> = program.symbols().filter(is_defined).collect();
    symbols.sort_by_key(ObjectSymbol::address);

    let mut sizes = FxHashMap::default();
    for symbol in &symbols {
        let name = String::from_utf8_lossy(symbol.name_bytes().map_err(bad_input(path))?);
        let (name, size) = match program.format() {
            BinaryFormat::Elf => (&*name, symbol.size()),
            BinaryFormat::MachO => {
                (name.strip_prefix('_').unwrap_or(&name), room_after(symbol, &symbols, &program))
            }
            _ => (&*name, room_after(symbol, &symbols, &program)),
        };
        // ThinLTO adds this suffix when it makes a private symbol visible.
        let name = name.split_once(".llvm.").map_or(name, |(name, _)| name);
        let total: &mut u64 = sizes.entry(name.to_owned()).or_default();
        *total = total.saturating_add(size);
    }
    if sizes.is_empty() {
        return Err(bad_input(path)(
            "no symbol table: --sizes needs the program before it is stripped",
        ));
    }
    Ok(sizes)
}

/// Only ELF records sizes. Elsewhere a symbol reaches to the next one, or to its section's end.
fn room_after(symbol: &object::Symbol, sorted: &[object::Symbol], program: &object::File) -> u64 {
    let next = sorted.get(sorted.partition_point(|other| other.address() <= symbol.address()));
    let section = symbol.section_index().and_then(|index| program.section_by_index(index).ok());
    let section_end = section.map(|section| section.address().saturating_add(section.size()));
    let end = next.map(ObjectSymbol::address).into_iter().chain(section_end).min();
    end.map_or(0, |end| end.saturating_sub(symbol.address()))
}
