//! The files and symbols of the last good state, and how their names link.

use std::hash::BuildHasher;
use std::sync::Arc;

use bytes::Bytes;
use index_vec::IndexVec;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::database::Source;
use super::file::File;
use super::output::Counts;
use super::settings::Settings;
use crate::analysis::links::{Links, Target, TargetFlags};
use crate::formats::{Item, ParseError, Parsed};
use crate::ir::{BodyFlags, Exactness, Header, Key, Kind, Linkage, SymbolId};
use crate::link::Standing;
use crate::{Error, ErrorKind};

pub struct Symbol {
    pub file: usize,
    pub chunk: usize,
    pub header: Arc<Header>,
    pub parsed: Arc<Parsed>,
    /// A symbol that has no code may go without.
    pub source: Option<Source>,
    pub standing: Standing,
    /// What a plan removed that the format has [emitted early](crate::formats::Writer::emit_early).
    pub applied: Option<Box<Counts>>,
}

pub struct Program {
    pub settings: Settings,
    pub files: Vec<File>,
    /// Ids are used again after a removal, so their order means nothing.
    pub symbols: IndexVec<SymbolId, Option<Symbol>>,
    /// The symbols that are not private to their file. Empty for a program of one file.
    pub shared: FxHashMap<Key, SmallVec<[SymbolId; 2]>>,
    /// How many symbols each glob of the roots matches.
    pub root_matches: Vec<usize>,
}

impl std::ops::Index<SymbolId> for Program {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        self.symbols[id].as_ref().expect("no table holds the id of a removed symbol")
    }
}

fn hash(key: &[u8]) -> u64 {
    FxBuildHasher.hash_one(key)
}

fn hash_of(symbols: &IndexVec<SymbolId, Option<Symbol>>, id: SymbolId) -> u64 {
    symbols[id].as_ref().map_or(0, |symbol| hash(&symbol.header.key))
}

impl Program {
    /// In the order of the files and their text.
    pub fn ids(&self) -> impl Iterator<Item = SymbolId> + Clone {
        self.files.iter().flat_map(|file| file.chunks.all()).filter_map(|chunk| chunk.symbol)
    }

    pub fn headers(&self) -> impl Iterator<Item = &Header> + Clone {
        self.ids().map(|id| &*self[id].header)
    }

    pub fn text(&self, id: SymbolId) -> &Bytes {
        &self.files[self[id].file].chunks.all()[self[id].chunk].text
    }

    pub fn item(&self, id: SymbolId) -> Item<'_> {
        Item { header: &self[id].header, text: self.text(id), parsed: &self[id].parsed }
    }

    /// An error at an offset into a symbol's text.
    pub fn error_in(&self, id: SymbolId, error: ParseError) -> Error {
        let file = &self.files[self[id].file];
        let error = error.moved_by(file.chunks.start(self[id].chunk));
        super::file::located(
            &file.name,
            &*file.reader,
            file.chunks.all().iter().map(|chunk| &chunk.text[..]),
            &error,
        )
    }

    pub fn find(&self, file: usize, key: &[u8]) -> Option<SymbolId> {
        self.files[file].by_key.find(hash(key), |&id| *self[id].header.key == *key).copied()
    }

    /// Fills a vacant id.
    pub fn put(&mut self, id: SymbolId, symbol: Symbol) {
        symbol.standing.matched.iter().for_each(|&glob| self.root_matches[glob as usize] += 1);
        self.symbols[id] = Some(symbol);
    }

    /// Lets a symbol be found by its key, which no other in its file has.
    pub fn list(&mut self, id: SymbolId) {
        let (symbols, symbol) = (&self.symbols, &self[id]);
        let (file, own) = (symbol.file, hash(&symbol.header.key));
        self.files[file].by_key.insert_unique(own, id, |&id| hash_of(symbols, id));
    }

    pub fn unlist(&mut self, id: SymbolId) {
        let (file, own) = (self[id].file, hash(&self[id].header.key));
        if let Ok(entry) = self.files[file].by_key.find_entry(own, |&other| other == id) {
            entry.remove();
        }
    }

    pub fn reserve(&mut self, file: usize, symbols: usize) {
        self.symbols.reserve(symbols);
        self.files[file].by_key.reserve(symbols, |&id| hash_of(&self.symbols, id));
    }

    pub fn namesakes(&self, key: &[u8]) -> &[SymbolId] {
        self.shared.get(key).map_or(&[], |namesakes| namesakes)
    }

    /// Those of a key's definitions that the linker may pick, in the order of their files.
    pub fn definitions(&self, key: &[u8]) -> SmallVec<[SymbolId; 2]> {
        let with = |linkage| {
            self.namesakes(key)
                .iter()
                .copied()
                .filter(move |&id| self[id].header.linkage == linkage)
        };
        let linkage =
            if with(Linkage::Strong).next().is_some() { Linkage::Strong } else { Linkage::Weak };
        let mut definitions: SmallVec<_> = with(linkage).collect();
        definitions.sort_unstable_by_key(|&id| self[id].file);
        definitions
    }

    /// Whether a symbol only declares what another input defines.
    pub fn stands_for_another(&self, header: &Header) -> bool {
        header.linkage == Linkage::Elsewhere && !self.definitions(&header.key).is_empty()
    }

    /// An error for the first symbol that two files define, which no linker would accept.
    pub fn check_definitions(&self) -> Result<(), Error> {
        for id in self
            .ids()
            .filter(|&id| !self.shared.is_empty() && self[id].header.linkage == Linkage::Strong)
        {
            let (header, reader) = (&self[id].header, &self.files[self[id].file].reader);
            if let Some(&first) =
                self.definitions(&header.key).first().filter(|&&first| first != id)
            {
                let message = format!(
                    "{} is also defined in {}",
                    reader.spell(&header.key),
                    self.files[self[first].file].name
                );
                return Err(self
                    .error_in(
                        id,
                        ParseError::new(reader.source_map().start(self.item(id)), message),
                    )
                    .of_kind(ErrorKind::Link));
            }
        }
        Ok(())
    }

    fn is_exact(&self, id: SymbolId) -> bool {
        let Symbol { header, standing, .. } = &self[id];
        let rules_add_roots =
            self.settings.user_rules.as_ref().is_some_and(|rules| rules.adds_roots);
        let is_exact = match header.exactness {
            Exactness::Always => true,
            Exactness::InClosedWorld => {
                self.settings.roots.is_closed() && standing.root.is_none() && !rules_add_roots
            }
            Exactness::Never => false,
        };
        is_exact
            && matches!(header.kind, Kind::Function | Kind::Global)
            && match header.linkage {
                Linkage::Private | Linkage::Strong => true,
                Linkage::Weak => {
                    self.definitions(&header.key).iter().all(|&definition| definition == id)
                }
                Linkage::Elsewhere => false,
            }
    }

    fn target(&self, id: SymbolId) -> Target {
        let (Symbol { header, standing, .. }, is_exact) = (&self[id], self.is_exact(id));
        let is_open = standing.root.is_some()
            || header.pinned
            || !is_exact
            || header.linkage != Linkage::Private && !self.settings.roots.is_closed();
        let mut flags = TargetFlags::empty();
        flags.set(TargetFlags::EXACT, is_exact);
        flags.set(TargetFlags::OPEN, is_open);
        flags.set(TargetFlags::GLOBAL, header.kind == Kind::Global);
        flags.set(TargetFlags::IMMUTABLE, header.immutable);
        flags.set(TargetFlags::NON_NULL, header.non_null);
        flags.set(TargetFlags::PORTABLE, header.portable);
        flags.set(TargetFlags::RETURNS_TWICE, header.returns_twice);
        Target { id, ty: header.ty, effects: header.effects, flags }
    }

    /// What a name in a file stands for, and through `keep` what else it keeps alive.
    fn resolve(&self, file: usize, key: &[u8], mut keep: impl FnMut(SymbolId)) -> Option<Target> {
        let local = self.find(file, key);
        let is_final =
            |id: SymbolId| matches!(self[id].header.linkage, Linkage::Private | Linkage::Strong);
        let definitions = if self.shared.is_empty() || local.is_some_and(is_final) {
            SmallVec::new()
        } else {
            self.definitions(key)
        };
        let chosen = definitions
            .iter()
            .copied()
            .find(|&id| Some(id) == local)
            .or(definitions.first().copied())
            .or(local)?;
        definitions.iter().copied().chain(local).filter(|&id| id != chosen).for_each(&mut keep);

        let mut target = self.target(chosen);
        target.flags.set(TargetFlags::FOREIGN, Some(chosen) != local);
        if definitions.len() > 1 {
            target.flags -= TargetFlags::EXACT | TargetFlags::PORTABLE;
        }
        if let Some(declared) =
            local.filter(|&local| local != chosen).map(|local| self.target(local))
        {
            target.effects = declared.effects;
            target.flags |= declared.flags & TargetFlags::RETURNS_TWICE;
        }
        Some(target)
    }

    pub fn links(&self, id: SymbolId, parsed: &Parsed) -> Links {
        let Symbol { file, header, standing, .. } = &self[id];
        let (names, mut namesakes) = (&parsed.lowered.names, Vec::new());
        let targets = names
            .slots()
            .map(|slot| self.resolve(*file, names.key(slot), |other| namesakes.push((slot, other))))
            .collect();
        let (own, is_root) = (self.target(id), standing.root.is_some());
        let is_open =
            own.is(TargetFlags::OPEN) || parsed.lowered.body.flags.contains(BodyFlags::FROZEN);
        Links {
            own,
            is_root,
            is_open,
            initial: header
                .initial
                .as_ref()
                .or(parsed.lowered.body.scalar_initializer(header.ty))
                .cloned(),
            targets,
            namesakes: namesakes.into(),
            keeps: Box::default(),
        }
    }
}
