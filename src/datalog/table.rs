//! The rows of one relation, with indices that are built when first used.

use std::sync::OnceLock;

use fixedbitset::FixedBitSet;

use super::index::{Index, Indexed, Key};
use super::rows::{RowId, Rows, Values};

/// The index of a relation that covers every column.
pub(super) const WHOLE_ROW: usize = 0;

/// Stands for a row in a datafrog variable: its value if it has just one, else its id. datafrog
/// sorts each batch, and sorted values then walk the indices of a join in order.
pub(super) type Handle = u32;

/// A row keeps its id until it is removed. The id then goes to a later row.
#[derive(Clone, Debug)]
pub(super) struct Table {
    rows: Rows,
    vacancies: Vec<RowId>,
    is_vacant: FixedBitSet,
    indices: Vec<(Key, OnceLock<Index>)>,
}

impl Table {
    pub fn new(rows: Rows, keys: &[Key]) -> Self {
        Self {
            rows,
            vacancies: Vec::new(),
            is_vacant: FixedBitSet::new(),
            indices: keys.iter().map(|key| (key.clone(), OnceLock::new())).collect(),
        }
    }

    pub fn len(&self) -> u64 {
        u64::from(self.rows.len()) - self.vacancies.len() as u64
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn row(&self, id: RowId) -> &[u32] {
        self.rows.get(id)
    }

    #[inline]
    pub fn handle(&self, id: RowId) -> Handle {
        if let &[value] = self.row(id) { value } else { id }
    }

    #[inline]
    pub fn row_of<'a>(&'a self, handle: &'a Handle) -> &'a [u32] {
        if self.rows.width() == 1 { std::slice::from_ref(handle) } else { self.row(*handle) }
    }

    #[inline]
    pub fn ids_from(&self, start: RowId) -> impl Iterator<Item = RowId> {
        (start..self.rows.len()).filter(|&id| !self.is_vacant.contains(id as usize))
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.ids_from(0).map(|id| self.row(id))
    }

    #[inline]
    pub fn index(&self, index: usize) -> Indexed<'_> {
        let (key, built) = &self.indices[index];
        built.get_or_init(|| Index::new(key.clone(), &self.rows, self.ids_from(0))).over(&self.rows)
    }

    pub fn build_indices(&self) {
        for index in 0..self.indices.len() {
            self.index(index);
        }
    }

    #[inline]
    pub fn find(&self, row: impl Values) -> Option<RowId> {
        self.index(WHOLE_ROW).first(row)
    }

    pub fn contains(&self, row: &[u32]) -> bool {
        row.len() == self.rows.width() && self.find(row.iter().copied()).is_some()
    }

    /// Adds a row that is not there yet.
    #[inline]
    pub fn add(&mut self, row: impl Values) -> RowId {
        let id = match self.vacancies.pop() {
            Some(id) => {
                self.is_vacant.remove(id as usize);
                self.rows.set(id, row);
                id
            }
            None => self.rows.push(row),
        };
        for index in self.indices.iter_mut().filter_map(|(_, built)| built.get_mut()) {
            index.insert(&self.rows, id);
        }
        id
    }

    pub fn remove(&mut self, id: RowId) {
        for index in self.indices.iter_mut().filter_map(|(_, built)| built.get_mut()) {
            index.remove(&self.rows, id);
        }
        self.is_vacant.grow_and_insert(id as usize);
        self.vacancies.push(id);
    }

    /// Adds the row if it is absent, and removes it otherwise.
    pub fn flip(&mut self, row: &[u32]) {
        match self.find(row.iter().copied()) {
            Some(id) => self.remove(id),
            None => _ = self.add(row.iter().copied()),
        }
    }
}
