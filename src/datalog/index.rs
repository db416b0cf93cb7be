//! Finds rows by some of their columns.
//!
//! Rows with equal keys form a linked list, threaded through one array. It takes a single pass to
//! build, where an offset array takes two, and rows can then join and leave in constant time, so
//! cold runs, recursive relations and maintenance all share it.

use std::hash::Hasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxHasher;

use super::Column;
use super::rows::{RowId, Rows, Values, project};

const NONE: RowId = RowId::MAX;

fn some(id: RowId) -> Option<RowId> {
    (id != NONE).then_some(id)
}

/// Describes an index.
#[derive(Clone, Debug)]
pub(super) struct Key {
    pub columns: Vec<usize>,
    /// The key is one small number, which can index an array.
    pub dense: bool,
    /// No two rows share a key, so there are no lists.
    pub unique: bool,
}

impl Key {
    pub fn new(columns: Vec<usize>, types: &[Column]) -> Self {
        Self {
            dense: matches!(columns[..], [only] if types[only] != Column::Integer),
            unique: columns.len() == types.len(),
            columns,
        }
    }
}

/// The first row of each list.
#[derive(Clone, Debug)]
enum Heads {
    Dense(Vec<RowId>),
    Hashed(HashTable<RowId>),
}

#[derive(Clone, Copy, Debug)]
struct Link {
    previous: RowId,
    next: RowId,
}

const UNLINKED: Link = Link { previous: NONE, next: NONE };

#[derive(Clone, Debug)]
pub(super) struct Index {
    key: Key,
    heads: Heads,
    links: Vec<Link>,
}

#[inline]
fn hash(key: impl Values) -> u64 {
    let mut hasher = FxHasher::default();
    key.for_each(|value| hasher.write_u32(value));
    hasher.finish()
}

impl Index {
    pub fn new(key: Key, rows: &Rows, ids: impl Iterator<Item = RowId>) -> Self {
        let count = rows.len() as usize;
        let (certain_keys, links) = if key.unique { (count, 0) } else { (0, count) };
        let heads = if key.dense {
            Heads::Dense(Vec::new())
        } else {
            Heads::Hashed(HashTable::with_capacity(certain_keys))
        };
        let mut index = Self { key, heads, links: vec![UNLINKED; links] };
        ids.for_each(|id| index.insert(rows, id));
        index
    }

    #[inline]
    pub fn first(&self, rows: &Rows, mut key: impl Values) -> Option<RowId> {
        match &self.heads {
            Heads::Dense(heads) => some(*heads.get(key.next()? as usize)?),
            Heads::Hashed(heads) => {
                let fits = |&id: &RowId| project(rows.get(id), &self.key.columns).eq(key.clone());
                heads.find(hash(key.clone()), fits).copied()
            }
        }
    }

    #[inline]
    pub fn next(&self, id: RowId) -> Option<RowId> {
        some(self.links.get(id as usize)?.next)
    }

    #[inline]
    pub fn insert(&mut self, rows: &Rows, id: RowId) {
        let next = self.replace_head(rows, id, id);
        if self.key.unique {
            return;
        }
        if self.links.len() <= id as usize {
            self.links.resize(id as usize + 1, UNLINKED);
        }
        self.links[id as usize] = Link { previous: NONE, next };
        if let Some(next) = self.links.get_mut(next as usize) {
            next.previous = id;
        }
    }

    pub fn remove(&mut self, rows: &Rows, id: RowId) {
        let Link { previous, next } = *self.links.get(id as usize).unwrap_or(&UNLINKED);
        if let Some(next) = self.links.get_mut(next as usize) {
            next.previous = previous;
        }
        match self.links.get_mut(previous as usize) {
            Some(previous) => previous.next = next,
            None => _ = self.replace_head(rows, id, next),
        }
    }

    /// Makes the list for the key of `member` start at `head`, and returns where it started before.
    #[inline]
    fn replace_head(&mut self, rows: &Rows, member: RowId, head: RowId) -> RowId {
        let key_of = |id| project(rows.get(id), &self.key.columns);
        match &mut self.heads {
            Heads::Dense(heads) => {
                let key = rows.get(member)[self.key.columns[0]] as usize;
                if heads.len() <= key {
                    heads.resize(key + 1, NONE);
                }
                std::mem::replace(&mut heads[key], head)
            }
            Heads::Hashed(heads) => {
                let fits = |&id: &RowId| key_of(id).eq(key_of(member));
                match heads.entry(hash(key_of(member)), fits, |&id| hash(key_of(id))) {
                    Entry::Occupied(entry) if head == NONE => entry.remove().0,
                    Entry::Occupied(entry) => std::mem::replace(entry.into_mut(), head),
                    Entry::Vacant(entry) => {
                        entry.insert(head);
                        NONE
                    }
                }
            }
        }
    }
}
