//! Finds symbols by name.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::program::Program;
use crate::Error;
use crate::analysis::map_all;
use crate::ir::{Header, Kind, SymbolId};
use crate::names::Patterns;

type Ids = SmallVec<[SymbolId; 2]>;

/// Symbols by their names and their exports' names. Made when first needed.
#[derive(Default)]
pub struct NameIndex(OnceLock<FxHashMap<Box<str>, Ids>>);

impl NameIndex {
    pub fn update(&mut self, id: SymbolId, header: &Header, has_come: bool) {
        if let Some(index) = self.0.get_mut() {
            header.names().for_each(|name| list(index, name, id, has_come));
        }
    }
}

fn list(index: &mut FxHashMap<Box<str>, Ids>, name: &str, id: SymbolId, is_listed: bool) {
    let ids = index.entry(name.into()).or_default();
    if is_listed {
        // A symbol may have one name twice, as its own and as an export's.
        ids.extend((ids.last() != Some(&id)).then_some(id));
    } else {
        ids.retain(|other| *other != id);
        if ids.is_empty() {
            index.remove(name);
        }
    }
}

/// By raw name, or the name of an export.
pub fn named<'a>(program: &'a Program, name: &str) -> &'a [SymbolId] {
    let index = program.names.0.get_or_init(|| {
        let mut index = FxHashMap::default();
        for id in program.ids() {
            program[id].header.names().for_each(|name| list(&mut index, name, id, true));
        }
        index
    });
    index.get(name).map_or(&[], |ids| ids)
}

/// The symbols of a raw or demangled name, in the order of the text.
pub fn find(program: &Program, name: &str) -> Result<Vec<SymbolId>, Error> {
    let mut found = named(program, name).to_vec();
    if found.is_empty() {
        let (pattern, all) = (Patterns::new([(name, false)]), Vec::from_iter(program.ids()));
        let matching = map_all(&all, |&id| pattern.matches(&program[id].header.name).then_some(id));
        found.extend(matching.into_iter().flatten());
    }
    // A definition is meant rather than its declarations, and any symbol rather than its group.
    let rank = |&id: &SymbolId| {
        (program[id].header.kind == Kind::Group, program.linker.is_defined_elsewhere(id))
    };
    let Some(best) = found.iter().map(rank).min() else {
        let known = program.headers().flat_map(Header::names);
        return Err(Error::not_found("no symbol is named", name, known));
    };
    found.retain(|id| rank(id) == best);
    found.sort_unstable_by_key(|&id| (program[id].file, program[id].chunk));
    Ok(found)
}
