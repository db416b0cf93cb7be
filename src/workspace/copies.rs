//! Leaves the repeated copies of inline functions out of a program that is loaded only to be written.
//!
//! Each file of a C++ build has its own copy of much the same functions. A copy that reads exactly
//! like an earlier one, its *model*, would give the analysis the same facts and get the same plan.
//! So it is no symbol at all, and neither are the declarations and the comdat that only such copies
//! name. Its file is read again when it is written, and the copy then takes its model's plan. The
//! output is the same as without this.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::file::Opened;
use super::staging;
use crate::analysis::map_all;
use crate::formats::{Item, Parsed};
use crate::ir::{Body, Header, Key, Kind, Linkage, Names, UseKind};

/// Further ways to compile one function are analysed each time, which bounds the search for a model.
const MAX_MODELS: usize = 8;

/// For each definition that a file leaves out, in the order of the text, the file of its model.
pub type Models = Box<[u32]>;

/// Looks at the files of a link in order.
#[derive(Default)]
pub struct CopyFinder {
    weak: FxHashMap<Key, WeakName>,
    strong: FxHashSet<Key>,
    /// The names whose weak definitions may give way to another, and so are not all alike.
    excluded: FxHashSet<Key>,
    /// A name was excluded after it had been taken for a copy.
    is_mistaken: bool,
}

struct WeakName {
    first: Arc<Header>,
    is_repeated: bool,
    models: Vec<Model>,
}

/// All that the analysis knows of a copy, and the file that has it.
struct Model {
    file: u32,
    body: Arc<Body>,
    names: Names,
    /// The header of each name in that file.
    named: Vec<Option<Arc<Header>>>,
}

/// The symbols of one file, read.
struct Symbols {
    list: Vec<(Arc<Header>, Arc<Parsed>)>,
    by_key: FxHashMap<Key, usize>,
}

impl CopyFinder {
    /// If the files were judged on a wrong assumption, a finder that will judge them right.
    pub fn corrected(self) -> Option<Self> {
        self.is_mistaken.then(|| Self { excluded: self.excluded, ..Self::default() })
    }

    /// Takes out of a file what earlier ones stand for. `is_lazy` if the link may leave it out.
    pub fn thin(&mut self, position: usize, opened: &mut Opened, is_lazy: bool) {
        let has_conflict = self.note_strong_names(opened);
        let headers = opened.chunks.iter().filter_map(|chunk| chunk.header.as_ref());
        let is_copy: Vec<_> = headers.map(|header| self.note_weak_name(header, is_lazy)).collect();
        // A file with an error or a warning stays whole, for the sake of its positions.
        let can_thin =
            !has_conflict && is_copy.contains(&true) && opened.file.reader.writer().is_some();
        let Some(symbols) = can_thin.then(|| Symbols::read(opened)).flatten() else { return };

        let is_shared = symbols.shared(&is_copy);
        let model_of = |at: usize| {
            let named = symbols.named_by(at, &is_shared).filter(|_| is_copy[at])?;
            self.model_for(&symbols.list[at], named, (!is_lazy).then_some(position as u32))
        };
        let models: Vec<_> = (0..symbols.list.len()).map(model_of).collect();
        if models.iter().any(Option::is_some) {
            let stays = symbols.staying(&models);
            let kept =
                symbols.list.into_iter().zip(stays).filter_map(|(it, stays)| stays.then_some(it));
            opened.keep_only(kept.collect(), models.into_iter().flatten().collect());
        }
    }

    /// Tells whether the file defines a name again.
    fn note_strong_names(&mut self, opened: &Opened) -> bool {
        let headers = opened.chunks.iter().filter_map(|chunk| chunk.header.as_ref());
        let mut has_conflict = false;
        for header in headers.filter(|header| header.linkage == Linkage::Strong) {
            has_conflict |= !self.strong.insert(header.key.clone());
            if let Some(weak) = self.weak.remove(&header.key) {
                self.is_mistaken |= weak.is_repeated;
                self.excluded.insert(header.key.clone());
            }
        }
        has_conflict
    }

    /// Tells whether a symbol is a weak definition after the one that prevails.
    fn note_weak_name(&mut self, header: &Arc<Header>, is_lazy: bool) -> bool {
        let key = &header.key;
        if header.linkage != Linkage::Weak
            || self.strong.contains(key)
            || self.excluded.contains(key)
        {
            return false;
        } else if let Some(weak) = self.weak.get_mut(key) {
            weak.is_repeated = true;
            return true;
        } else if is_lazy {
            self.excluded.insert(key.clone());
        } else {
            let weak = WeakName { first: header.clone(), is_repeated: false, models: Vec::new() };
            self.weak.insert(key.clone(), weak);
        }
        false
    }

    /// The file of a copy's model. One that has none becomes a model, if it has a `file` to offer.
    fn model_for(
        &mut self,
        (header, parsed): &(Arc<Header>, Arc<Parsed>),
        named: Vec<Option<Arc<Header>>>,
        file: Option<u32>,
    ) -> Option<u32> {
        let weak = self.weak.get_mut(&header.key).filter(|weak| weak.first == *header)?;
        let (body, names) = (&parsed.lowered.body, &parsed.lowered.names);
        let is_alike = |it: &&Model| (&it.names, &it.named, &it.body) == (names, &named, body);
        let found = weak.models.iter().find(is_alike).map(|model| model.file);
        if let Some(file) = file.filter(|_| found.is_none() && weak.models.len() < MAX_MODELS) {
            weak.models.push(Model { file, body: body.clone(), names: names.clone(), named });
        }
        found
    }
}

/// Whether a symbol is no more than something for the definitions of its file to name.
pub fn is_passive(header: &Header) -> bool {
    matches!(header.kind, Kind::Declaration | Kind::Group)
}

impl Symbols {
    /// `None` if anything is wrong or doubtful.
    fn read(opened: &Opened) -> Option<Self> {
        let reader = &*opened.file.reader;
        let texts: Vec<_> = opened.texts().filter_map(|(it, text)| Some((it?, text))).collect();
        let by_key: FxHashMap<_, _> = texts.iter().map(|it| it.0.key.clone()).zip(0..).collect();
        let list = map_all(&texts, |&(header, ref text)| {
            let parsed = reader.read(header, text).ok()?;
            let undefined =
                staging::undefined_name(reader, &parsed, |key| by_key.contains_key(key));
            let problem =
                undefined.or_else(|| reader.warning(Item { header, text, parsed: &parsed }));
            problem.is_none().then(|| (header.clone(), Arc::new(parsed)))
        });
        let list: Vec<_> = list.into_iter().collect::<Option<_>>()?;
        (by_key.len() == list.len()).then_some(Self { list, by_key })
    }

    /// The symbol of each name that one mentions.
    fn mentions(&self, at: usize) -> impl Iterator<Item = Option<usize>> {
        let names = &self.list[at].1.lowered.names;
        names.slots().map(|slot| self.by_key.get(names.key(slot)).copied())
    }

    /// Whether each symbol means the same in any file: a copy, a declaration, or the comdat of one
    /// symbol alone.
    fn shared(&self, is_copy: &[bool]) -> Vec<bool> {
        let mut members = vec![0_usize; self.list.len()];
        for (_, parsed) in &self.list {
            let (uses, names) = (parsed.lowered.body.symbol_uses.iter(), &parsed.lowered.names);
            let groups = uses.filter(|it| it.kind == UseKind::Member);
            for &group in groups.filter_map(|it| self.by_key.get(names.key(it.slot))) {
                members[group] += 1;
            }
        }
        let is_shared = |at: usize| is_copy[at] || is_passive(&self.list[at].0) && members[at] <= 1;
        (0..self.list.len()).map(is_shared).collect()
    }

    /// The headers of all that a definition names, unless one of them is the file's own.
    fn named_by(&self, at: usize, is_shared: &[bool]) -> Option<Vec<Option<Arc<Header>>>> {
        let is_plain = matches!(self.list[at].0.kind, Kind::Function | Kind::Global)
            && self.mentions(at).flatten().all(|named| is_shared[named]);
        is_plain.then(|| self.mentions(at).map(|it| Some(self.list[it?].0.clone())).collect())
    }

    /// Whether each symbol remains one.
    fn staying(&self, models: &[Option<u32>]) -> Vec<bool> {
        let mut stays: Vec<_> = models.iter().map(Option::is_none).collect();
        for has_model in [true, false] {
            let users = (0..models.len()).filter(|&at| models[at].is_some() == has_model);
            for named in users.flat_map(|user| self.mentions(user).flatten()) {
                if is_passive(&self.list[named].0) {
                    stays[named] = !has_model;
                }
            }
        }
        stays
    }
}
