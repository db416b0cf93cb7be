//! A file's text as one chunk for each symbol, so that an edit copies only what it touches.

use std::ops::{Add, Range};
use std::sync::OnceLock;

use bytes::Bytes;

use crate::ir::SymbolId;

#[derive(Clone)]
pub struct Chunk {
    pub text: Bytes,
    pub symbol: Option<SymbolId>,
}

#[derive(Default)]
pub struct Chunks {
    list: Vec<Chunk>,
    /// Made when first needed, since a plain `prune` asks for no position.
    sums: OnceLock<Sums>,
}

/// An amount of text.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub bytes: isize,
    pub newlines: isize,
}

impl Extent {
    fn of(text: &[u8]) -> Self {
        Self {
            bytes: text.len() as isize,
            newlines: memchr::memchr_iter(b'\n', text).count() as isize,
        }
    }
}

impl Add for Extent {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { bytes: self.bytes + other.bytes, newlines: self.newlines + other.newlines }
    }
}

/// Each chunk's extent, and a Fenwick tree of their sums.
struct Sums {
    own: Vec<Extent>,
    tree: Vec<Extent>,
}

impl Sums {
    fn new(own: Vec<Extent>) -> Self {
        let mut tree = own.clone();
        for at in 0..tree.len() {
            if let Some(&above) = tree.get(at | (at + 1)) {
                tree[at | (at + 1)] = above + tree[at];
            }
        }
        Self { own, tree }
    }

    fn set(&mut self, mut at: usize, new: Extent) {
        let old = std::mem::replace(&mut self.own[at], new);
        let growth = Extent { bytes: new.bytes - old.bytes, newlines: new.newlines - old.newlines };
        while let Some(sum) = self.tree.get_mut(at) {
            *sum = *sum + growth;
            at |= at + 1;
        }
    }
}

impl Chunks {
    pub fn all(&self) -> &[Chunk] {
        &self.list
    }

    fn sums(&self) -> &Sums {
        self.sums.get_or_init(|| {
            Sums::new(self.list.iter().map(|chunk| Extent::of(&chunk.text)).collect())
        })
    }

    /// All the text before a chunk.
    pub fn before(&self, mut chunk: usize) -> Extent {
        let (tree, mut sum) = (&self.sums().tree, Extent::default());
        while chunk > 0 {
            sum = sum + tree[chunk - 1];
            chunk &= chunk - 1;
        }
        sum
    }

    pub fn start(&self, chunk: usize) -> usize {
        self.before(chunk).bytes as usize
    }

    /// The last chunk before which there is at most `limit` of what `measure` counts.
    pub fn last_within(&self, limit: usize, measure: impl Fn(Extent) -> isize) -> usize {
        let (tree, mut chunk, mut left) = (&self.sums().tree, 0, limit as isize);
        for step in (0..=tree.len().checked_ilog2().unwrap_or(0)).rev().map(|bit| 1 << bit) {
            if let Some(sum) =
                tree.get(chunk + step - 1).map(|&sum| measure(sum)).filter(|&sum| sum <= left)
            {
                (chunk, left) = (chunk + step, left - sum);
            }
        }
        chunk.min(self.list.len().saturating_sub(1))
    }

    /// The chunk that holds a byte, or the last one.
    pub fn holding(&self, offset: usize) -> usize {
        self.last_within(offset, |extent| extent.bytes)
    }

    /// Returns the chunks that were there.
    pub fn splice(&mut self, range: Range<usize>, new: Vec<Chunk>) -> Vec<Chunk> {
        if let Some(sums) = self.sums.get_mut() {
            let extents = new.iter().map(|chunk| Extent::of(&chunk.text));
            if range.len() == new.len() {
                range.clone().zip(extents).for_each(|(at, extent)| sums.set(at, extent));
            } else {
                sums.own.splice(range.clone(), extents);
                *sums = Sums::new(std::mem::take(&mut sums.own));
            }
        }
        if range.len() == self.list.len() {
            return std::mem::replace(&mut self.list, new);
        }
        self.list.splice(range, new).collect()
    }
}
