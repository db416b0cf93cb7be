//! Tables by symbol.

use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::ir::SymbolId;

/// A shared value for each symbol that has one.
pub struct Table<T>(IndexVec<SymbolId, Option<Arc<T>>>);

/// A symbol with its entry in a [`Table`].
pub type Entry<T> = (SymbolId, Option<Arc<T>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(IndexVec::new())
    }
}

impl<T> Clone for Table<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Table<T> {
    pub fn get(&self, symbol: SymbolId) -> Option<&Arc<T>> {
        self.0.get(symbol)?.as_ref()
    }

    /// Whether the table holds this very value.
    pub fn has_same(&self, symbol: SymbolId, value: Option<&Arc<T>>) -> bool {
        self.get(symbol).map(Arc::as_ptr) == value.map(Arc::as_ptr)
    }

    pub fn replace(&mut self, symbol: SymbolId, value: Option<Arc<T>>) -> Option<Arc<T>> {
        if symbol >= self.0.next_idx() {
            self.0.resize(symbol.index() + 1, None);
        }
        std::mem::replace(&mut self.0[symbol], value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (SymbolId, &Arc<T>)> {
        self.0.iter_enumerated().filter_map(|(symbol, value)| Some((symbol, value.as_ref()?)))
    }

    /// The entries that would turn `old` into this table.
    pub fn changes_from(&self, old: &Self) -> Vec<Entry<T>> {
        let symbols = (0..self.0.len().max(old.0.len())).map(SymbolId::new);
        symbols
            .filter(|&symbol| !old.has_same(symbol, self.get(symbol)))
            .map(|symbol| self.entry(symbol))
            .collect()
    }

    pub fn entry(&self, symbol: SymbolId) -> Entry<T> {
        (symbol, self.get(symbol).cloned())
    }
}

/// For each symbol, those whose bodies name it, and those into which its address was ever folded.
///
/// It says whom to look at again when something about a symbol changes, so extra entries do no harm.
#[derive(Default)]
pub struct SymbolUsers {
    lists: IndexVec<SymbolId, SmallVec<[SymbolId; 4]>>,
    folded: FxHashSet<(SymbolId, SymbolId)>,
}

impl SymbolUsers {
    pub fn of(&self, symbol: SymbolId) -> &[SymbolId] {
        self.lists.get(symbol).map_or(&[], |users| users)
    }

    /// A number above that of every symbol that has a user.
    pub fn bound(&self) -> usize {
        self.lists.len()
    }

    pub fn with_itself(&self, symbol: SymbolId) -> impl Iterator<Item = SymbolId> {
        [symbol].into_iter().chain(self.of(symbol).iter().copied())
    }

    pub fn add_folded(&mut self, user: SymbolId, used: SymbolId) {
        if self.folded.insert((user, used)) {
            self.update(user, &[], &[used]);
        }
    }

    pub fn update(&mut self, user: SymbolId, old: &[SymbolId], new: &[SymbolId]) {
        for &lost in only_in(old, new) {
            if let Some(position) = self.of(lost).iter().rposition(|&other| other == user) {
                self.lists[lost].swap_remove(position);
            }
        }
        for &gained in only_in(new, old) {
            if gained >= self.lists.next_idx() {
                self.lists.resize(gained.index() + 1, SmallVec::new());
            }
            self.lists[gained].push(user);
        }
    }
}

/// The difference of two sorted lists.
pub fn only_in<'a, T: Ord>(these: &'a [T], others: &'a [T]) -> impl Iterator<Item = &'a T> {
    these.iter().filter(|item| others.binary_search(item).is_err())
}
