//! What a static linker does before it lays anything out: it loads archive members, resolves names
//! across files and finds the roots. The rules are those of lld for ELF.
//!
//! It sees only headers and the names that bodies mention, so it serves any format, and it knows
//! neither a syntax nor salsa. Symbols come and go one by one, and [`Linker::update`] then says
//! which of them mean something else.

mod archives;
mod indirect;
mod links;
mod resolution;
mod roots;
mod script;
mod table;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use links::{Links, Target, TargetFlags};
pub use roots::{RootReason, RootStatus, Roots};
pub use script::LinkerScript;
pub use {RootReason as Rooted, RootStatus as Standing};

use crate::Error;
use crate::ir::{Header, Names, SymbolId};
use archives::Selection;
use indirect::IndirectNames;
use table::{Entry, SymbolTable};

/// The options of a link.
pub struct LinkOptions {
    pub roots: Roots,
    /// Every archive member is loaded.
    pub whole_archive: bool,
    /// Any symbol may turn out to be a root, since a user's rules add some.
    pub rules_add_roots: bool,
}

/// One input, which is known by its position.
#[derive(Clone, Debug)]
pub struct LinkFile {
    pub name: String,
    /// It is in an archive, and so is linked only if something needs it.
    pub is_member: bool,
    /// It is machine code, which is linked as it is and to which no reference is added.
    pub is_native: bool,
}

/// Gives a file's symbols in the order of its text, each with the names that its body mentions.
pub type Contents<'a> = &'a dyn Fn(usize) -> Vec<(SymbolId, &'a Names)>;

pub struct Linker {
    options: Arc<LinkOptions>,
    files: Vec<LinkFile>,
    table: SymbolTable,
    indirect: IndirectNames,
    selection: Selection,
    /// The support routines that stay only with the operations that may need them.
    libcalls: BTreeSet<SymbolId>,
    /// How many symbols each [pattern](Roots::patterns) of the roots matches.
    matches: Vec<usize>,
    /// The symbols that came or went since the last update.
    changed: Vec<SymbolId>,
    is_selection_stale: bool,
}

impl Linker {
    pub fn new(options: Arc<LinkOptions>, files: Vec<LinkFile>) -> Self {
        Self {
            table: SymbolTable::new(files.len()),
            indirect: IndirectNames::default(),
            selection: Selection::everything(&files),
            libcalls: BTreeSet::new(),
            matches: vec![0; options.roots.patterns()],
            changed: Vec::new(),
            is_selection_stale: true,
            options,
            files,
        }
    }

    pub fn reserve(&mut self, file: usize, symbols: usize) {
        self.table.reserve(file, symbols);
    }

    /// What the options make of a symbol. It is apart from [`Self::insert`] to run on any thread.
    pub fn status_of(&self, file: usize, header: &Header) -> RootStatus {
        self.options.roots.status(&self.files[file], header)
    }

    /// Adds a symbol under a vacant id. No other in its file may have its key.
    pub fn insert(&mut self, id: SymbolId, file: usize, header: Arc<Header>, status: RootStatus) {
        status.matched.iter().for_each(|&glob| self.matches[glob as usize] += 1);
        self.note_change(id, &header, true);
        self.table.insert(id, Entry { file, header, status });
    }

    pub fn remove(&mut self, id: SymbolId) {
        let Entry { header, status, .. } = self.table.remove(id);
        status.matched.iter().for_each(|&glob| self.matches[glob as usize] -= 1);
        self.note_change(id, &header, false);
    }

    fn note_change(&mut self, id: SymbolId, header: &Header, has_come: bool) {
        self.changed.push(id);
        self.is_selection_stale = true;
        self.indirect.update(&self.options, id, header, has_come);
        if let Some(wrapped) = indirect::wrapped_by(&header.key) {
            self.changed.extend(self.table.with_key(wrapped));
        }
    }

    /// Notes that symbols have moved, or that a body mentions other undeclared names.
    pub fn note_new_contents(&mut self) {
        self.is_selection_stale = true;
    }

    /// Notes that a body mentions other declared names.
    pub fn note_new_uses(&mut self) {
        self.is_selection_stale |= !self.selection.loaders.is_empty();
    }

    /// Whether [`Self::update`] looks at the names that bodies mention.
    pub fn needs_bodies(&self) -> bool {
        archives::is_lazy(&self.options, &self.files)
    }

    /// Brings the link up to date. The links of the symbols that it returns may differ now, as may
    /// those of their users, and then also those with a name that resolved to nothing.
    pub fn update(&mut self, contents: Contents<'_>) -> Vec<SymbolId> {
        let had_conflicts = self.table.has_conflicts();
        let mut changed = std::mem::take(&mut self.changed);
        let mut is_all_changed = false;
        if std::mem::take(&mut self.is_selection_stale) && Selection::can_vary(self) {
            let new = Selection::new(self, contents);
            let old = std::mem::replace(&mut self.selection, new);
            is_all_changed = old.has_unresolved != self.selection.has_unresolved;
            changed.extend(old.loaders.symmetric_difference(&self.selection.loaders));
            for file in (0..self.files.len()).filter(|&f| old.files[f] != self.selection.files[f]) {
                changed.extend(self.table.invalidate_file(file));
            }
        }
        self.table.resolve(&self.files, &self.selection.files, &mut changed);
        if is_all_changed || had_conflicts != self.table.has_conflicts() {
            changed.extend(self.table.ids());
        } else if !changed.is_empty() {
            changed.extend(self.indirect.declarations());
        }
        changed.sort_unstable();
        changed.dedup();
        let mut has_other_libcalls = false;
        for &id in &changed {
            if self.table.contains(id) {
                let root = self.find_root(id);
                self.table.set_root(id, root);
            }
            let was_libcall = self.libcalls.remove(&id);
            let is_libcall = self.table.contains(id) && self.is_libcall(id);
            self.libcalls.extend(is_libcall.then_some(id));
            has_other_libcalls |= was_libcall != is_libcall;
        }
        if has_other_libcalls {
            changed.extend(self.table.ids());
            changed.sort_unstable();
            changed.dedup();
        }
        changed
    }

    /// The symbol of a file that has this key.
    pub fn find(&self, file: usize, key: &[u8]) -> Option<SymbolId> {
        self.table.find(file, key).copied()
    }

    pub fn status(&self, id: SymbolId) -> &RootStatus {
        &self.table[id].status
    }

    /// Why a symbol is a root, if it is.
    pub fn root(&self, id: SymbolId) -> Option<RootReason> {
        self.status(id).root
    }

    /// Whether nothing outside the program uses any symbol but the roots.
    pub fn is_closed(&self) -> bool {
        self.options.roots.is_closed()
    }

    /// Whether any input can be pruned.
    pub fn has_ir(&self) -> bool {
        self.selection.has_ir
    }

    /// An error if a root would match nothing after these symbols went and those came. `headers`
    /// are all that there would be.
    pub fn check_roots<'a>(
        &self,
        going: impl Iterator<Item = SymbolId>,
        coming: impl Iterator<Item = &'a RootStatus>,
        headers: impl Iterator<Item = &'a Header>,
    ) -> Result<(), Error> {
        let mut matches = self.matches.clone();
        coming.flat_map(|status| &status.matched).for_each(|&glob| matches[glob as usize] += 1);
        going.flat_map(|id| &self.status(id).matched).for_each(|&glob| matches[glob as usize] -= 1);
        self.options.roots.check(&matches, headers)
    }

    /// `ids` are all symbols, in the order of the text.
    pub fn warnings(&self, ids: impl Iterator<Item = SymbolId> + Clone) -> Vec<Error> {
        let headers = ids.clone().map(|id| &*self.table[id].header);
        let mut warnings = self.options.roots.warnings(&self.matches, headers);
        warnings.extend(archives::warnings(self, ids));
        warnings
    }
}
