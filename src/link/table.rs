//! The symbol tables: one for each file, and one for the names that files share.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use index_vec::IndexVec;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::archives::Inclusion;
use super::{LinkFile, RootReason, RootStatus};
use crate::ir::{Header, Key, LinkFlags, Linkage, SymbolId};

pub struct Entry {
    pub file: usize,
    pub header: Arc<Header>,
    pub status: RootStatus,
}

type Entries = IndexVec<SymbolId, Option<Entry>>;

/// A name that is visible outside a file.
#[derive(Default)]
pub struct Global {
    /// Its definitions and declarations in all files.
    pub symbols: SmallVec<[SymbolId; 2]>,
    /// The definitions that the linker may pick, in the order of their files. The first prevails.
    pub candidates: SmallVec<[SymbolId; 2]>,
    /// The candidates are strong, so they override the other definitions, and two are a conflict.
    pub is_strong: bool,
    /// The first definition in an archive member that is not loaded.
    pub lazy: Option<SymbolId>,
    /// A native object in the link has the name, and not merely as one of several equal copies.
    pub is_used_natively: bool,
    is_stale: bool,
}

impl Global {
    fn is_conflict(&self) -> bool {
        self.is_strong && self.candidates.len() > 1
    }

    fn resolve(&mut self, entries: &Entries, files: &[LinkFile], inclusions: &[Inclusion]) {
        let entry = |id: SymbolId| entries[id].as_ref().map(|it| (it.file, it.header.linkage));
        self.symbols.sort_unstable_by_key(|&id| entry(id).map(|(file, _)| file));
        (self.candidates, self.is_strong, self.lazy, self.is_stale) = Default::default();
        for (id, (file, linkage)) in self.symbols.iter().filter_map(|&id| Some((id, entry(id)?))) {
            match (linkage, inclusions[file]) {
                (Linkage::Elsewhere, _) => {}
                (_, Inclusion::LeftOut) => _ = self.lazy.get_or_insert(id),
                (Linkage::Strong, Inclusion::Loaded) => {
                    if !std::mem::replace(&mut self.is_strong, true) {
                        self.candidates.clear();
                    }
                    self.candidates.push(id);
                }
                _ => self.candidates.extend((!self.is_strong).then_some(id)),
            }
        }
        let mut all = self.symbols.iter().filter_map(|&id| entries[id].as_ref());
        self.is_used_natively = all.any(|Entry { file, header, .. }| {
            files[*file].is_native
                && inclusions[*file] != Inclusion::LeftOut
                && (self.is_strong || !header.link_flags.contains(LinkFlags::COMDAT))
        });
    }
}

pub struct SymbolTable {
    entries: Entries,
    /// The keys themselves are in the headers.
    by_file: Vec<HashTable<SymbolId>>,
    /// Empty for a program of one file.
    globals: FxHashMap<Key, Global>,
    stale: Vec<Key>,
    conflicts: usize,
}

impl std::ops::Index<SymbolId> for SymbolTable {
    type Output = Entry;

    fn index(&self, id: SymbolId) -> &Entry {
        self.entries[id].as_ref().expect("no table holds the id of a removed symbol")
    }
}

fn hash(key: &[u8]) -> u64 {
    FxBuildHasher.hash_one(key)
}

fn hash_of(entries: &Entries, id: SymbolId) -> u64 {
    entries[id].as_ref().map_or(0, |entry| hash(&entry.header.key))
}

impl SymbolTable {
    pub fn new(files: usize) -> Self {
        let (entries, globals, stale) = Default::default();
        Self { entries, by_file: vec![HashTable::new(); files], globals, stale, conflicts: 0 }
    }

    pub fn reserve(&mut self, file: usize, symbols: usize) {
        self.entries.reserve(symbols);
        self.by_file[file].reserve(symbols, |&id| hash_of(&self.entries, id));
    }

    pub fn insert(&mut self, id: SymbolId, entry: Entry) {
        if let Some(global) = self.invalidate(&entry.header) {
            global.symbols.push(id);
        }
        if id >= self.entries.next_idx() {
            self.entries.resize_with(id.index() + 1, || None);
        }
        let (file, own) = (entry.file, hash(&entry.header.key));
        self.entries[id] = Some(entry);
        self.by_file[file].insert_unique(own, id, |&id| hash_of(&self.entries, id));
    }

    pub fn remove(&mut self, id: SymbolId) -> Entry {
        let entry = self.entries[id].take().expect("a symbol is removed once");
        if let Ok(found) =
            self.by_file[entry.file].find_entry(hash(&entry.header.key), |&it| it == id)
        {
            found.remove();
        }
        if let Some(global) = self.invalidate(&entry.header) {
            global.symbols.retain(|other| *other != id);
        }
        entry
    }

    /// Has the name resolved again, if it is one that files share.
    fn invalidate(&mut self, header: &Header) -> Option<&mut Global> {
        if self.by_file.len() == 1 || header.linkage == Linkage::Private {
            return None;
        }
        let global = self.globals.entry(header.key.clone()).or_default();
        if !std::mem::replace(&mut global.is_stale, true) {
            self.stale.push(header.key.clone());
        }
        Some(global)
    }

    /// Has all names of a file resolved again, and returns its symbols.
    pub fn invalidate_file(&mut self, file: usize) -> Vec<SymbolId> {
        let ids: Vec<_> = self.by_file[file].iter().copied().collect();
        for &id in &ids {
            self.invalidate(&self[id].header.clone());
        }
        ids
    }

    /// Picks the definitions of each stale name, and adds all symbols of those names to `changed`.
    pub fn resolve(
        &mut self,
        files: &[LinkFile],
        inclusions: &[Inclusion],
        changed: &mut Vec<SymbolId>,
    ) {
        for key in std::mem::take(&mut self.stale) {
            let Some(global) = self.globals.get_mut(&key) else { continue };
            self.conflicts -= usize::from(global.is_conflict());
            global.resolve(&self.entries, files, inclusions);
            self.conflicts += usize::from(global.is_conflict());
            changed.extend(&global.symbols);
            if global.symbols.is_empty() {
                self.globals.remove(&key);
            }
        }
    }

    /// Whether two strong definitions have one name.
    pub fn has_conflicts(&self) -> bool {
        self.conflicts > 0
    }

    pub fn contains(&self, id: SymbolId) -> bool {
        self.entries[id].is_some()
    }

    pub fn set_root(&mut self, id: SymbolId, root: Option<RootReason>) {
        self.entries[id].iter_mut().for_each(|entry| entry.status.root = root);
    }

    pub fn ids(&self) -> impl Iterator<Item = SymbolId> {
        self.entries.iter_enumerated().filter(|(_, entry)| entry.is_some()).map(|(id, _)| id)
    }

    pub fn find(&self, file: usize, key: &[u8]) -> Option<&SymbolId> {
        self.by_file[file].find(hash(key), |&id| *self[id].header.key == *key)
    }

    pub fn global(&self, key: &[u8]) -> Option<&Global> {
        self.globals.get(key)
    }

    /// The symbols of this key that are not private to their files.
    pub fn with_key(&self, key: &[u8]) -> &[SymbolId] {
        if self.by_file.len() > 1 {
            return self.global(key).map_or(&[], |global| &global.symbols);
        }
        let only = self.find(0, key).filter(|&&id| self[id].header.linkage != Linkage::Private);
        only.map_or(&[], std::slice::from_ref)
    }
}
