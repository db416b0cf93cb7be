//! Typed 32-bit indices into flat arrays.

use std::marker::PhantomData;
use std::ops::Range;

use index_vec::{Idx, IndexSlice};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        index_vec::define_index_type! {
            $(#[$doc])*
            pub struct $name = u32;
            DISABLE_MAX_INDEX_CHECK = true;
        }
    )*};
}

ids! {
    /// A symbol of the whole program.
    SymbolId;
    /// One of the distinct names that a body mentions. Linking turns it into a symbol.
    Slot;
    /// A block of a body. The entry is block 0.
    BlockId;
    /// An operation of a body.
    OpId;
    /// A parameter, result or literal of a body.
    ValueId;
    /// A control-flow edge of a body.
    EdgeId;
    /// One occurrence of a name in a body.
    UseId;
    /// An entry of a body's table of constants.
    ConstantId;
}

/// An array that no longer grows. A program has many, and most are short.
pub type Array<I, T> = Box<IndexSlice<I, [T]>>;

/// Consecutive indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run<I> {
    start: u32,
    end: u32,
    id: PhantomData<I>,
}

impl<I> Run<I> {
    pub fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32, id: PhantomData }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn len(&self) -> usize {
        (self.end - self.start) as usize
    }

    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }
}

impl<I: Idx> Run<I> {
    pub fn get(self, position: usize) -> Option<I> {
        (position < self.len()).then(|| I::from_usize(self.start as usize + position))
    }

    pub fn first(self) -> Option<I> {
        self.get(0)
    }

    /// Where a member stands in the run.
    pub fn position(self, member: I) -> usize {
        member.index() - self.start as usize
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + Clone + use<I> {
        self.range().map(I::from_usize)
    }
}

impl<I> Default for Run<I> {
    fn default() -> Self {
        Self::new(0..0)
    }
}
