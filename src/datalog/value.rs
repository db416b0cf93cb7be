//! How symbols, text and integers are stored in cells of 32 bits.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

/// What the cells of a column stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Column {
    /// One of the host's ids. They index arrays, so they must be dense.
    Symbol,
    /// A second kind of the host's ids, as dense, which has no names.
    Site,
    /// A string, interned by `Engine::text`.
    Text,
    /// A signed integer of 64 bits, encoded by `Engine::integer`. One below 2³¹ is its own cell.
    Integer,
}

/// Interns strings, numbering them in order of arrival.
#[derive(Clone, Debug, Default)]
pub(super) struct Texts {
    numbers: FxHashMap<Arc<str>, u32>,
    texts: Vec<Arc<str>>,
}

impl Texts {
    pub fn number(&mut self, text: &str) -> u32 {
        if let Some(&number) = self.numbers.get(text) {
            return number;
        }
        let (number, text) = (self.len(), Arc::<str>::from(text));
        self.numbers.insert(Arc::clone(&text), number);
        self.texts.push(text);
        number
    }

    pub fn get(&self, number: u32) -> &str {
        &self.texts[number as usize]
    }

    pub fn len(&self) -> u32 {
        self.texts.len() as u32
    }
}

/// The cells that stand for interned integers. Every other cell stands for itself.
const INTERNED: Range<u32> = 0x8000_0000..0xF000_0000;

/// Interns the integers that are not their own cell, so that equal integers have equal cells.
#[derive(Clone, Debug, Default)]
pub(super) struct Integers {
    cells: FxHashMap<i64, u32>,
    values: Vec<i64>,
}

impl Integers {
    #[inline]
    pub fn cell(&mut self, value: i64) -> u32 {
        match u32::try_from(value) {
            Ok(cell) if !INTERNED.contains(&cell) => cell,
            _ => *self.cells.entry(value).or_insert_with(|| {
                // Memory runs out long before the range does.
                self.values.push(value);
                INTERNED.start + (self.values.len() - 1) as u32
            }),
        }
    }

    #[inline]
    pub fn value(&self, cell: u32) -> i64 {
        let interned = self.values.get(cell.wrapping_sub(INTERNED.start) as usize);
        interned.copied().unwrap_or(cell.into())
    }
}
