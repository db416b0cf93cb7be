//! The thunks of C++, which adjust `this` for a virtual function.
//!
//! GCC puts them in the section of their function, so they stay with it even where no virtual table
//! names them.

use rustc_hash::FxHashMap;

use super::edges::Edge;
use super::regions::Regions;
use super::symbols::Symbol;
use crate::ir::UseKind;

/// Adds a doubtful edge from each function to its thunks.
pub fn add_edges(symbols: &[Symbol<'_>], regions: &Regions, edges: &mut [Vec<Edge>]) {
    let mut thunks = FxHashMap::<_, Vec<_>>::default();
    for (symbol, target) in symbols.iter().filter_map(|it| Some((it, target_of(&it.name)?))) {
        thunks.entry(target).or_default().extend(regions.at(symbol.address));
    }
    for symbol in symbols.iter().filter(|_| !thunks.is_empty()) {
        let own = symbol.name.strip_prefix("_Z").and_then(|name| thunks.get(name));
        let Some((own, function)) = own.and_then(|own| Some((own, regions.at(symbol.address)?)))
        else {
            continue;
        };
        let edge =
            |&to: &usize| Edge { at: 0, to: to as u32, kind: UseKind::Requires, is_doubtful: true };
        edges[function].extend(own.iter().map(edge));
    }
}

/// The name of a thunk's function, after its `_Z`. By the Itanium C++ ABI, section 5.1.4.2.
fn target_of(name: &str) -> Option<&str> {
    let rest = name.strip_prefix("_ZT")?;
    match rest.strip_prefix('c') {
        Some(covariant) => after_offset(after_offset(covariant)?),
        None => after_offset(rest),
    }
}

fn after_offset(text: &str) -> Option<&str> {
    match text.split_at_checked(1)? {
        ("h", rest) => Some(rest.split_once('_')?.1),
        ("v", rest) => rest.splitn(3, '_').nth(2),
        _ => None,
    }
}
