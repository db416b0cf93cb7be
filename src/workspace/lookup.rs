//! Finds symbols by name.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Error, Workspace};
use crate::analysis::map_all;
use crate::ir::{Header, Kind, SymbolId};
use crate::names::Patterns;

type Ids = SmallVec<[SymbolId; 2]>;

/// Symbols by their names and their exports' names. Made when first needed.
#[derive(Default)]
pub struct ByName(OnceLock<FxHashMap<Box<str>, Ids>>);

impl ByName {
    pub fn update(&mut self, id: SymbolId, header: &Header, has_come: bool) {
        if let Some(index) = self.0.get_mut() {
            header.names().for_each(|name| list(index, name, id, has_come));
        }
    }
}

fn list(index: &mut FxHashMap<Box<str>, Ids>, name: &str, id: SymbolId, is_listed: bool) {
    let ids = index.entry(name.into()).or_default();
    ids.retain(|other| *other != id);
    if is_listed {
        ids.push(id);
    } else if ids.is_empty() {
        index.remove(name);
    }
}

impl Workspace {
    pub(super) fn symbols_named(&self, name: &str) -> &[SymbolId] {
        let index = self.by_name.0.get_or_init(|| {
            let mut index = FxHashMap::default();
            for id in self.program.ids() {
                self.program[id].header.names().for_each(|name| list(&mut index, name, id, true));
            }
            index
        });
        index.get(name).map_or(&[], |ids| ids)
    }

    /// The symbols of a raw or demangled name, in the order of the text.
    pub(crate) fn find(&self, name: &str) -> Result<Vec<SymbolId>, Error> {
        let program = &self.program;
        let mut found = self.symbols_named(name).to_vec();
        if found.is_empty() {
            let (pattern, all) =
                (Patterns::new([(name, false)]), program.ids().collect::<Vec<_>>());
            let matching = map_all(&all, |&id| {
                (!pattern.matching(&program[id].header.name).is_empty()).then_some(id)
            });
            found.extend(matching.into_iter().flatten());
        }
        // A definition is meant rather than its declarations, and any symbol rather than its group.
        let rank = |&id: &SymbolId| {
            let header = &program[id].header;
            (header.kind == Kind::Group, program.stands_for_another(header))
        };
        let Some(best) = found.iter().map(rank).min() else {
            return Err(Error::not_found(
                "no symbol is named",
                name,
                program.headers().flat_map(Header::names),
            ));
        };
        found.retain(|id| rank(id) == best);
        found.sort_unstable_by_key(|&id| (program[id].file, program[id].chunk));
        Ok(found)
    }

    pub(crate) fn file_named(&self, name: &str) -> Result<usize, Error> {
        let names = self.program.files.iter().map(|file| file.name.as_str());
        names
            .clone()
            .position(|other| other == name)
            .ok_or_else(|| Error::not_found("no file is named", name, names))
    }
}
