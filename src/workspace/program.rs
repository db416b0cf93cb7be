//! The files and symbols of the last good state.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::database::Source;
use super::file::{self, File};
use super::lookup::NameIndex;
use super::output::Counts;
use super::settings::Settings;
use crate::analysis::map_all;
use crate::formats::{Item, ParseError, Parsed};
use crate::ir::{Header, SymbolId};
use crate::link::{LinkFile, Linker, RootStatus};
use crate::{Error, ErrorKind};

pub struct Symbol {
    pub file: usize,
    pub chunk: usize,
    pub header: Arc<Header>,
    pub parsed: Arc<Parsed>,
    /// A symbol that has no code may go without.
    pub source: Option<Source>,
    /// What a plan removed that the format has [emitted early](crate::formats::Writer::emit_early).
    pub applied: Option<Box<Counts>>,
    /// What debug info shows was inlined into it, once that has been asked.
    pub inlined: OnceLock<Box<[String]>>,
}

pub struct Program {
    pub settings: Settings,
    pub files: Vec<File>,
    /// Ids are used again after a removal, so their order means nothing.
    pub symbols: IndexVec<SymbolId, Option<Symbol>>,
    pub free_ids: Vec<SymbolId>,
    pub linker: Linker,
    pub names: NameIndex,
    files_by_name: FxHashMap<String, usize>,
}

impl std::ops::Index<SymbolId> for Program {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        self.symbols[id].as_ref().expect("no table holds the id of a removed symbol")
    }
}

fn linker_for(settings: &Settings, files: &[File]) -> Linker {
    let describe = |file: &File| LinkFile {
        name: file.name.clone(),
        is_member: file.is_member,
        is_native: file.reader.writer().is_none(),
    };
    Linker::new(settings.linking.clone(), files.iter().map(describe).collect())
}

impl Program {
    pub fn rule_error(&self, error: crate::datalog::Error) -> Error {
        let symbol = |cell| crate::explain::Symbol::new(&self[SymbolId::from_raw(cell)].header);
        error.naming(symbol).into()
    }

    /// Without symbols so far.
    pub fn new(settings: Settings, files: Vec<File>) -> Result<Self, Error> {
        let mut files_by_name = FxHashMap::default();
        for (position, file) in files.iter().enumerate() {
            if files_by_name.insert(file.name.clone(), position).is_some() {
                return Err(Error::new("the file is given twice").in_file(&file.name));
            }
        }
        let (linker, (symbols, free_ids, names)) =
            (linker_for(&settings, &files), Default::default());
        Ok(Self { settings, files, symbols, free_ids, linker, names, files_by_name })
    }

    /// In the order of the files and their text.
    pub fn ids(&self) -> impl Iterator<Item = SymbolId> + Clone {
        self.files.iter().flat_map(File::symbols)
    }

    pub fn headers(&self) -> impl Iterator<Item = &Header> + Clone {
        self.ids().map(|id| &*self[id].header)
    }

    pub fn file_of(&self, id: SymbolId) -> &File {
        &self.files[self[id].file]
    }

    pub fn file_named(&self, name: &str) -> Result<usize, Error> {
        let names = self.files.iter().map(|file| file.name.as_str());
        let found = self.files_by_name.get(name).copied();
        found.ok_or_else(|| Error::not_found("no file is named", name, names))
    }

    pub fn text(&self, id: SymbolId) -> &Bytes {
        &self.file_of(id).chunks.all()[self[id].chunk].text
    }

    pub fn item(&self, id: SymbolId) -> Item<'_> {
        Item { header: &self[id].header, text: self.text(id), parsed: &self[id].parsed }
    }

    /// An error at an offset into a symbol's text.
    pub fn error_in(&self, id: SymbolId, error: ParseError) -> Error {
        let file = self.file_of(id);
        let error = error.moved_by(file.chunks.start(self[id].chunk));
        let text = file.chunks.all().iter().map(|chunk| &chunk.text[..]);
        file::located(&file.name, &*file.reader, text, &error)
    }

    /// Fills a vacant id.
    pub fn insert(&mut self, id: SymbolId, symbol: Symbol, status: RootStatus) {
        self.names.update(id, &symbol.header, true);
        self.linker.insert(id, symbol.file, symbol.header.clone(), status);
        self.symbols[id] = Some(symbol);
    }

    pub fn remove(&mut self, id: SymbolId) -> Option<Symbol> {
        let symbol = self.symbols[id].take()?;
        self.names.update(id, &symbol.header, false);
        self.linker.remove(id);
        Some(symbol)
    }

    /// See [`Linker::update`].
    pub fn update_linker(&mut self) -> Vec<SymbolId> {
        let Self { files, symbols, linker, .. } = self;
        let names = |id: SymbolId| Some((id, &symbols[id].as_ref()?.parsed.lowered.names));
        linker.update(&|file| files[file].symbols().filter_map(names).collect())
    }

    /// Gives the symbols to a new linker, which has the present settings.
    pub fn reset_linker(&mut self) {
        let (mut linker, ids) =
            (linker_for(&self.settings, &self.files), Vec::from_iter(self.ids()));
        let statuses = map_all(&ids, |&id| linker.status_of(self[id].file, &self[id].header));
        for (id, status) in ids.into_iter().zip(statuses) {
            linker.insert(id, self[id].file, self[id].header.clone(), status);
        }
        self.linker = linker;
    }

    pub fn check_roots(&self) -> Result<(), Error> {
        self.linker.check_roots([].into_iter(), [].into_iter(), self.headers())
    }

    /// An error for the first symbol that two files define, which no linker would accept.
    pub fn check_definitions(&self) -> Result<(), Error> {
        let Some((id, first)) = self.linker.conflict(self.ids()) else { return Ok(()) };
        let reader = &self.file_of(id).reader;
        let name = reader.spell(&self[id].header.key);
        let message = format!("{name} is also defined in {}", self.file_of(first).name);
        let error = ParseError::new(reader.source_map().start(self.item(id)), message);
        Err(self.error_in(id, error).of_kind(ErrorKind::Link))
    }

    /// What the readers and the linker find doubtful.
    pub fn warnings(&self) -> Vec<Error> {
        let mut warnings = self.linker.warnings(self.ids());
        for file in &self.files {
            warnings.extend(file.warnings.iter().map(|text| Error::new(text).in_file(&file.name)));
            let warning = |id| Some(self.error_in(id, file.reader.warning(self.item(id))?));
            warnings.extend(file.symbols().filter_map(warning));
            warnings.extend_from_slice(file.reader.warnings_elsewhere());
        }
        warnings
    }
}
