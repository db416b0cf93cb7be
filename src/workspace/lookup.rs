//! Finds symbols by name.

use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::program::Program;
use crate::Error;
use crate::analysis::map_all;
use crate::ir::{Header, Kind, SymbolId};
use crate::names::{self, Patterns};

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

/// Refuses a name or glob that can match nothing, from the headers alone. A name that the text
/// spells elsewhere passes, since the answer may be that the function was inlined.
pub fn precheck(program: &Program, text: &str) -> Result<(), Error> {
    let (pattern, ids) =
        (Patterns::new([(text, true)]).or_copies().or_ends(), Vec::from_iter(program.ids()));
    let is_named = |fits: &(dyn Fn(&str) -> bool + Sync)| {
        ids.par_iter().any(|&id| program[id].header.names().any(fits))
    };
    // Native code is quickly analysed, and its debug info is not in its text.
    let is_native = program.files.iter().all(|file| file.reader.writer().is_none());
    if is_native
        || is_named(&|name| name == text)
        || is_named(&|name| pattern.matches(name))
        || is_spelt(program, text)
    {
        return Ok(());
    }
    Err(Error::not_found("no symbol matches", text, program.headers().flat_map(Header::names)))
}

fn is_spelt(program: &Program, text: &str) -> bool {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let path = names::path(text);
    let last = names::word(&path).as_bytes();
    let word = last.split(|byte| !is_in_word(byte)).max_by_key(|word| word.len()).unwrap_or(last);
    let finder = memchr::memmem::Finder::new(word);
    let chunks = program.files.par_iter().flat_map(|file| file.chunks.all());
    chunks.map(|chunk| &chunk.text[..]).any(|text| {
        let is_whole = |at: usize| {
            !text[..at].last().into_iter().chain(text.get(at + word.len())).any(is_in_word)
        };
        finder.find_iter(text).any(|at| word != last || is_whole(at))
    })
}
