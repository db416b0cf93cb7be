//! Which archive members are loaded.
//!
//! This follows lld. The files are taken in order, and a member offers its definitions lazily: the
//! first one to offer a name is loaded when that name is undefined, be it before or after. A weak
//! reference loads nothing, and neither does a name that has a weak definition already.

use rustc_hash::{FxHashMap, FxHashSet};

use super::table::Entry;
use super::{Contents, LinkFile, LinkOptions, Linker, RootReason, RootStatus, indirect};
use crate::Error;
use crate::ir::{Header, ImpliedBy, LinkFlags, Linkage, Names, SymbolId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inclusion {
    Loaded,
    /// A native member that the real link loads only if compiling the IR calls for it. It keeps what
    /// it uses, but overrides nothing and conflicts with nothing.
    Possible,
    LeftOut,
}

pub struct Selection {
    pub files: Vec<Inclusion>,
    pub has_ir: bool,
    pub has_native: bool,
    /// Some name is defined in no input, so the link takes in more than the inputs.
    pub has_unresolved: bool,
    /// The symbols of IR that must stay for the real link to load the same native members.
    pub loaders: FxHashSet<SymbolId>,
}

/// An archive with no object beside it is the program itself.
pub fn is_lazy(options: &LinkOptions, files: &[LinkFile]) -> bool {
    let has = |is_member| files.iter().any(|file| file.is_member == is_member);
    !options.whole_archive && has(true) && has(false)
}

impl Selection {
    pub fn everything(files: &[LinkFile]) -> Self {
        Self {
            files: vec![Inclusion::Loaded; files.len()],
            has_ir: files.iter().any(|file| !file.is_native),
            has_native: files.iter().any(|file| file.is_native),
            has_unresolved: true,
            loaders: FxHashSet::default(),
        }
    }

    /// Whether the symbols have any bearing on the selection.
    pub fn can_vary(linker: &Linker) -> bool {
        !linker.selection.has_ir || linker.needs_bodies()
    }

    pub fn new(linker: &Linker, contents: Contents<'_>) -> Self {
        let files = linker.files.len();
        let mut search = Search {
            linker,
            symbols: (0..files).map(contents).collect(),
            names: FxHashMap::default(),
            files: vec![Inclusion::LeftOut; files],
            loaded_by: vec![None; files],
            is_guessing: false,
        };
        search.load_what_is_named();
        search.load_what_scripts_name();
        let has_unresolved = search.has_unresolved();
        search.load_what_is_implied(has_unresolved);
        search.load_what_scripts_name();
        Self {
            loaders: search.loaders(),
            has_unresolved: has_unresolved || linker.selection.has_ir,
            files: search.files,
            ..linker.selection
        }
    }
}

#[derive(Clone, Copy)]
enum State {
    /// With the symbol that first referred to it.
    Undefined(Option<SymbolId>),
    /// With the member that first offered it.
    Lazy(usize),
    Defined {
        is_strong: bool,
    },
}

struct Search<'a> {
    linker: &'a Linker,
    symbols: Vec<Vec<(SymbolId, &'a Names)>>,
    names: FxHashMap<&'a [u8], State>,
    files: Vec<Inclusion>,
    /// The symbol whose reference loaded each member.
    loaded_by: Vec<Option<SymbolId>>,
    /// What is loaded now is loaded for a use that no input shows.
    is_guessing: bool,
}

fn is_offered(header: &Header) -> bool {
    matches!(header.linkage, Linkage::Strong | Linkage::Weak)
}

fn needs_definition(header: &Header) -> bool {
    header.linkage == Linkage::Elsewhere && !header.link_flags.contains(LinkFlags::WEAK_REFERENCE)
}

impl<'a> Search<'a> {
    fn headers(&self, file: usize) -> Vec<(SymbolId, &'a Header)> {
        let linker = self.linker;
        self.symbols[file].iter().map(|&(id, _)| (id, &*linker.table[id].header)).collect()
    }

    fn load_what_is_named(&mut self) {
        let (linker, is_lazy) = (self.linker, self.linker.needs_bodies());
        for file in 0..self.files.len() {
            if !is_lazy || !linker.files[file].is_member {
                self.load(file, None);
                continue;
            }
            let mut cause = None;
            for (id, header) in self.headers(file) {
                let is_chosen = linker.status(id).loads_member;
                match is_offered(header).then(|| self.names.get(&header.key[..])) {
                    Some(Some(&State::Undefined(by))) => cause = cause.or(Some(by)),
                    Some(Some(_)) => {}
                    _ if is_chosen && header.linkage != Linkage::Elsewhere => cause = Some(None),
                    Some(None) => _ = self.names.insert(&header.key, State::Lazy(file)),
                    None => {}
                }
            }
            cause.into_iter().for_each(|by| self.load(file, by));
        }
    }

    /// A name under `PROVIDE` counts only once a file that is loaded leaves it undefined.
    fn load_what_scripts_name(&mut self) {
        let (linker, scripts) = (self.linker, &self.linker.options.roots.scripts);
        loop {
            let is_loaded =
                |&id: &SymbolId| self.files[linker.table[id].file] != Inclusion::LeftOut;
            let is_used = |name: &&[u8]| linker.table.with_key(name).iter().any(is_loaded);
            let is_undefined =
                |name: &[u8]| !matches!(self.names.get(name), Some(State::Defined { .. }));
            let named = scripts.references.iter().map(|name| &name[..]);
            let named = named.chain(scripts.provided_names().into_iter().filter(is_used));
            let mut is_done = true;
            for name in scripts.with_provided(named, is_undefined) {
                match self.names.get(name) {
                    Some(&State::Lazy(member)) if !scripts.defines(name) => {
                        is_done = false;
                        self.load(member, None);
                    }
                    None if scripts.entry.as_deref() == Some(name) => {
                        self.names.insert(name, State::Undefined(None));
                    }
                    _ => {}
                }
            }
            if is_done {
                return;
            }
        }
    }

    /// Loads a file, and depth first the members that it needs.
    fn load(&mut self, file: usize, by: Option<SymbolId>) {
        let mut references = Vec::new();
        self.add(file, by, &mut references);
        while let Some((key, by, is_required)) = references.pop() {
            match self.names.get(key) {
                Some(&State::Lazy(member)) => self.add(member, Some(by), &mut references),
                None if is_required || self.is_offered_later(key) => {
                    self.names.insert(key, State::Undefined(Some(by)));
                }
                _ => {}
            }
        }
    }

    fn is_offered_later(&self, key: &[u8]) -> bool {
        let table = &self.linker.table;
        table.with_key(key).iter().any(|&id| is_offered(&table[id].header))
    }

    /// Enters a file's definitions, and pushes its references so that the first is on top. With each
    /// goes whether it is certainly one, unlike a word of assembly text.
    fn add(
        &mut self,
        file: usize,
        by: Option<SymbolId>,
        references: &mut Vec<(&'a [u8], SymbolId, bool)>,
    ) {
        let (linker, first) = (self.linker, references.len());
        let is_possible = self.is_guessing && linker.files[file].is_native;
        self.files[file] = if is_possible { Inclusion::Possible } else { Inclusion::Loaded };
        self.loaded_by[file] = by;
        for &(id, names) in &self.symbols[file] {
            let header = &*linker.table[id].header;
            let key = &header.key[..];
            if is_offered(header) {
                let was_strong =
                    matches!(self.names.get(key), Some(State::Defined { is_strong: true }));
                let is_strong = was_strong || header.linkage == Linkage::Strong && !is_possible;
                self.names.insert(key, State::Defined { is_strong });
            } else if needs_definition(header) {
                references.push((key, id, true));
                references.extend(indirect::other_names(key).map(|it| (it, id, false)));
            }
            if header.linkage != Linkage::Private && linker.indirect.is_wrapped(key) {
                let wrapper = linker.table.with_key(&indirect::wrapper_of(key)).first();
                references.extend(wrapper.map(|&it| (&linker.table[it].header.key[..], id, false)));
            }
            let optional = names.slots().filter(|&slot| !names.is_required(slot));
            let undeclared =
                optional.map(|slot| names.key(slot)).filter(|key| linker.find(file, key).is_none());
            references.extend(undeclared.map(|key| (key, id, false)));
        }
        references[first..].reverse();
    }

    fn has_unresolved(&self) -> bool {
        let mut names = self.names.iter();
        names.any(|(key, state)| {
            matches!(state, State::Undefined(_)) && !self.linker.is_defined_by_linker(key)
        })
    }

    /// Loads what the code generator, or a runtime that is not among the inputs, may refer to.
    fn load_what_is_implied(&mut self, is_runtime_missing: bool) {
        let linker = self.linker;
        let is_wanted = |id: SymbolId, header: &Header| match linker.status(id).implied_by {
            Some(ImpliedBy::CodeGenerator | ImpliedBy::Optimizer) => linker.selection.has_ir,
            Some(ImpliedBy::Runtime) => is_runtime_missing,
            _ => &*header.name == "main" && linker.status(id).claim.is_some(),
        };
        for file in 0..self.files.len() {
            if self.files[file] != Inclusion::LeftOut {
                continue;
            }
            let headers = self.headers(file);
            let state =
                |header: &Header| self.names.get(&header.key[..]).filter(|_| is_offered(header));
            let wanted = headers.iter().find(|&&(id, header)| {
                matches!(state(header), Some(&State::Lazy(first)) if first == file)
                    && is_wanted(id, header)
            });
            let conflicts = headers.iter().any(|(_, header)| {
                header.linkage == Linkage::Strong
                    && matches!(state(header), Some(State::Defined { is_strong: true }))
            });
            if let Some((_, header)) = wanted.filter(|_| !conflicts) {
                self.is_guessing = &*header.name != "main";
                self.load(file, None);
            }
        }
    }

    /// A symbol that names a declaration, best one that is a root already. The code generator
    /// leaves out a declaration that nothing names.
    fn user_of(&self, declaration: SymbolId) -> Option<SymbolId> {
        let Entry { file, header, .. } = &self.linker.table[declaration];
        let names_it = |names: &Names| names.slots().any(|slot| *names.key(slot) == *header.key);
        let users = self.symbols[*file].iter().filter(|(_, names)| names_it(names));
        users.map(|&(id, _)| id).min_by_key(|&id| self.linker.status(id).claim.is_none())
    }

    /// Pruning removes the references of dead code, after which the real link may load fewer native
    /// members. That matters for one that has a root, or that changes what a weak name means.
    fn loaders(&self) -> FxHashSet<SymbolId> {
        let (linker, mut loaders) = (self.linker, FxHashSet::default());
        let is_loaded = |id: SymbolId| self.files[linker.table[id].file] == Inclusion::Loaded;
        let is_weak = |id: SymbolId| {
            let Header { linkage, link_flags, .. } = *linker.table[id].header;
            link_flags.contains(LinkFlags::WEAK_REFERENCE) || linkage == Linkage::Weak
        };
        let has_effect = |&(id, header): &(SymbolId, &Header)| {
            let mut others = linker.table.with_key(&header.key).iter().filter(|&&it| it != id);
            let RootStatus { claim, implied_by, .. } = linker.status(id);
            let is_needed = matches!(claim, Some(RootReason::Needed(_)));
            is_needed && implied_by.is_none_or(|by| by == ImpliedBy::Placement)
                || header.linkage == Linkage::Strong
                    && others.any(|&it| is_loaded(it) && is_weak(it))
        };
        let mut is_visited = vec![!linker.selection.has_ir; self.files.len()];
        for member in 0..self.files.len() {
            let is_candidate =
                linker.files[member].is_native && self.files[member] == Inclusion::Loaded;
            if is_visited[member] || !is_candidate || !self.headers(member).iter().any(has_effect) {
                continue;
            }
            let mut file = member;
            while let Some(by) =
                self.loaded_by[file].filter(|_| !std::mem::replace(&mut is_visited[file], true))
            {
                file = linker.table[by].file;
                if !linker.files[file].is_native {
                    loaders.extend([Some(by), self.user_of(by)].into_iter().flatten());
                    break;
                }
            }
        }
        loaders
    }
}

/// Names the members that are left out although they would change the program by being there.
pub fn warnings(linker: &Linker, ids: impl Iterator<Item = SymbolId>) -> Vec<Error> {
    if !linker.needs_bodies() {
        return Vec::new();
    }
    let (mut with_constructor, mut with_replacement) = (Vec::new(), Vec::new());
    for id in ids.filter(|&id| linker.is_left_out(linker.table[id].file)) {
        let (file, header) = (linker.table[id].file, &linker.table[id].header);
        let is_replacement = linker.status(id).implied_by == Some(ImpliedBy::Replacement)
            && !linker.files[file].is_native
            && linker.definition(&header.key).is_none();
        if header.link_flags.contains(LinkFlags::CONSTRUCTOR) {
            with_constructor.push((file, "a constructor".to_owned()));
        } else if is_replacement {
            with_replacement.push((file, format!("`{}`, which the runtime may use", header.name)));
        }
    }
    let warn = |mut members: Vec<(usize, String)>| {
        members.dedup_by_key(|(file, _)| *file);
        let (file, what) = members.first()?;
        let others = match members.len() - 1 {
            0 => String::new(),
            count => format!(" (as for {count} more)"),
        };
        let message = format!(
            "nothing loads this member, so it is left out with {what}{others}: give --whole-archive if your link does"
        );
        Some(Error::new(message).in_file(&linker.files[*file].name))
    };
    [with_constructor, with_replacement].into_iter().filter_map(warn).collect()
}
