//! The pairs of symbols by which a linker marks where a table, or an area of memory, starts and ends.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::symbols::{Symbol, SymbolType};

/// A pair whose name has one of these words marks an area of memory, and no table.
const AREAS: [&str; 22] = [
    "binary", "bss", "ccmram", "code", "data", "dtcm", "flash", "heap", "image", "itcm", "noinit",
    "ram", "ramfunc", "relocate", "rodata", "rom", "sbss", "sdata", "stack", "tdata", "text",
    "zero",
];

pub struct Boundaries {
    pub addresses: Range<u64>,
    /// The program walks over what lies between them, and so uses all of it.
    pub is_table: bool,
}

#[derive(PartialEq, Eq, Clone, Copy)]
enum Side {
    Start,
    End,
}

/// What a name would mark, as `__start_X`, `__X_end__` or `_eX` does.
fn side(name: &str) -> Option<(&str, Side)> {
    const STARTS: [&str; 4] = ["_start", "_begin", "Start", "$$Base"];
    const ENDS: [&str; 4] = ["_end", "_stop", "End", "$$Limit"];
    let bare = name.trim_matches('_');
    let ending = |endings: [&str; 4]| endings.iter().find_map(|it| bare.strip_suffix(it));
    let short = |letter: char| bare.strip_prefix(letter).filter(|_| name.starts_with('_'));
    let start = |stem| (stem, Side::Start);
    let end = |stem| (stem, Side::End);
    (name.strip_prefix("__start_").map(start))
        .or_else(|| name.strip_prefix("__stop_").map(end))
        .or_else(|| ending(STARTS).map(start))
        .or_else(|| ending(ENDS).map(end))
        .or_else(|| short('s').map(start))
        .or_else(|| short('e').map(end))
}

fn is_area(stem: &str) -> bool {
    stem.split('_').any(|word| AREAS.iter().any(|area| area.eq_ignore_ascii_case(word)))
}

/// Whether a symbol only marks a place, and so is no name for the bytes that happen to follow.
pub fn is_marker(symbol: &Symbol<'_>) -> bool {
    let marks = |(stem, side): (&str, Side)| {
        side == Side::End || is_area(stem) && !stem.starts_with("binary_") || stem == "idata"
    };
    symbol.kind != SymbolType::Function
        && symbol.size == 0
        && (["end", "etext", "edata", "__TMC_END__"].contains(&&*symbol.name)
            || side(&symbol.name).is_some_and(marks))
}

pub fn find(symbols: &[Symbol<'_>]) -> Vec<Boundaries> {
    let sides = |wanted| {
        let labels = symbols.iter().filter(|it| it.size == 0 && it.kind != SymbolType::Function);
        let sides = labels.filter_map(|symbol| Some((symbol, side(&symbol.name)?)));
        sides.filter(move |(_, (_, side))| *side == wanted).map(|(it, (stem, _))| (stem, it))
    };
    let ends: FxHashMap<_, _> = sides(Side::End).collect();
    let pair = |(stem, start): (&str, &Symbol<'_>)| {
        Some(Boundaries {
            addresses: start.address..ends.get(stem)?.address,
            is_table: start.name.starts_with("__start_") || !is_area(stem),
        })
    };
    sides(Side::Start).filter_map(pair).collect()
}
