//! Finds rows by some of their columns.
//!
//! Rows with equal keys form a linked list, threaded through one array. It takes a single pass to
//! build, where an offset array takes two, and rows can then join and leave in constant time, so
//! cold runs, recursive relations and maintenance all share it.

use std::hash::Hasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxHasher;

use super::rows::{RowId, Rows, Values, project};
use super::value::Column;

const NONE: RowId = RowId::MAX;

fn some(id: RowId) -> Option<RowId> {
    (id != NONE).then_some(id)
}

/// Which keys index an array directly, which costs a fraction of a hash table's cache misses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layout {
    Hashed,
    /// The key is one dense id.
    Id,
    /// The key is a dense id and an integer. Only those with a large integer are hashed.
    IdAndInteger,
}

impl Layout {
    #[inline]
    fn place(self, mut key: impl Values) -> Option<usize> {
        const SMALL: u32 = 4;
        match self {
            Self::Hashed => None,
            Self::Id => Some(key.next()? as usize),
            Self::IdAndInteger => {
                let (id, integer) = (key.next()?, key.next()?);
                (integer < SMALL).then(|| id as usize * SMALL as usize + integer as usize)
            }
        }
    }
}

/// Describes an index.
#[derive(Clone, Debug)]
pub(super) struct Key {
    pub columns: Vec<usize>,
    layout: Layout,
    /// No two rows share a key, so there are no lists.
    unique: bool,
}

impl Key {
    /// `types` describes the whole row.
    pub fn new(columns: Vec<usize>, types: &[Column]) -> Self {
        let is_id = |column: usize| types[column] != Column::Integer;
        let layout = match columns[..] {
            [only] if is_id(only) => Layout::Id,
            [first, second] if is_id(first) && !is_id(second) => Layout::IdAndInteger,
            _ => Layout::Hashed,
        };
        Self { layout, unique: columns.len() == types.len(), columns }
    }

    /// The same values as the key of another table, which has them in `columns`.
    pub fn moved_to(self, columns: Vec<usize>) -> Self {
        Self { columns, unique: false, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
struct Head {
    digest: Digest,
    row: RowId,
}

/// The hash of a key. It is stored so that a table can grow without visiting the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Digest(u32);

impl Digest {
    #[inline]
    fn of(key: impl Values) -> Self {
        let mut hasher = FxHasher::default();
        key.for_each(|value| hasher.write_u32(value));
        Self(hasher.finish() as u32)
    }

    /// A `HashTable` reads both the lowest and the highest bits.
    #[inline]
    fn hash(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.0)
    }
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
    /// The first row for each key that indexes the array.
    placed: Vec<RowId>,
    /// The first row for each other key.
    hashed: HashTable<Head>,
    links: Vec<Link>,
}

impl Index {
    pub fn new(key: Key, rows: &Rows, ids: impl Iterator<Item = RowId>) -> Self {
        let count = rows.len() as usize;
        let hashed_keys = if key.unique && key.layout == Layout::Hashed { count } else { 0 };
        let mut index = Self {
            placed: Vec::new(),
            hashed: HashTable::with_capacity(hashed_keys),
            links: vec![UNLINKED; if key.unique { 0 } else { count }],
            key,
        };
        ids.for_each(|id| index.insert(rows, id));
        index
    }

    #[inline]
    pub fn over<'a>(&'a self, rows: &'a Rows) -> Indexed<'a> {
        Indexed { index: self, rows }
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
        if let Some(place) = self.key.layout.place(key_of(member)) {
            if self.placed.len() <= place {
                self.placed.resize(place + 1, NONE);
            }
            return std::mem::replace(&mut self.placed[place], head);
        }
        let digest = Digest::of(key_of(member));
        let fits = |other: &Head| other.digest == digest && key_of(other.row).eq(key_of(member));
        match self.hashed.entry(digest.hash(), fits, |other| other.digest.hash()) {
            Entry::Occupied(entry) if head == NONE => entry.remove().0.row,
            Entry::Occupied(entry) => std::mem::replace(&mut entry.into_mut().row, head),
            Entry::Vacant(entry) => {
                entry.insert(Head { digest, row: head });
                NONE
            }
        }
    }
}

/// An index together with its rows.
#[derive(Clone, Copy)]
pub(super) struct Indexed<'a> {
    index: &'a Index,
    rows: &'a Rows,
}

impl Indexed<'_> {
    /// The first row that has `key`.
    #[inline]
    pub fn first(self, key: impl Values) -> Option<RowId> {
        match self.index.key.layout.place(key.clone()) {
            Some(place) => some(*self.index.placed.get(place)?),
            None => self.search(key),
        }
    }

    #[inline(never)]
    fn search(self, key: impl Values) -> Option<RowId> {
        let digest = Digest::of(key.clone());
        let key_of = |row| project(self.rows.get(row), &self.index.key.columns);
        let fits = |head: &Head| head.digest == digest && key_of(head.row).eq(key.clone());
        Some(self.index.hashed.find(digest.hash(), fits)?.row)
    }

    /// The next row with the same key.
    #[inline]
    pub fn next(self, id: RowId) -> Option<RowId> {
        some(self.index.links.get(id as usize)?.next)
    }
}
