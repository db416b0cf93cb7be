//! Rows of equal width in one flat array.

/// The position of a row in its [`Rows`].
pub(super) type RowId = u32;

/// The values of a row or key, read in place from wherever they are scattered.
pub(super) trait Values: Iterator<Item = u32> + Clone {}

impl<T: Iterator<Item = u32> + Clone> Values for T {}

#[inline]
pub(super) fn project<'a>(row: &'a [u32], columns: &'a [usize]) -> impl Values + 'a {
    columns.iter().map(|&column| row[column])
}

#[derive(Clone, Debug)]
pub(super) struct Rows {
    width: usize,
    /// Not implied by `values`, since the width may be zero.
    count: RowId,
    values: Vec<u32>,
}

impl Rows {
    pub fn new(width: usize) -> Self {
        Self { width, count: 0, values: Vec::new() }
    }

    pub fn len(&self) -> RowId {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn get(&self, id: RowId) -> &[u32] {
        &self.values[id as usize * self.width..][..self.width]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        (0..self.count).map(|id| self.get(id))
    }

    #[inline]
    pub fn push(&mut self, row: impl Values) -> RowId {
        self.values.extend(row);
        self.count += 1;
        debug_assert_eq!(self.values.len(), self.count as usize * self.width);
        self.count - 1
    }

    pub fn set(&mut self, id: RowId, row: impl Values) {
        for (cell, value) in self.values[id as usize * self.width..].iter_mut().zip(row) {
            *cell = value;
        }
    }

    /// Keeps room for a small batch, but not for the largest there ever was.
    pub fn clear(&mut self) {
        self.count = 0;
        self.values.clear();
        self.values.shrink_to(1024);
    }

    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.width))
    }

    /// Reads the rows as a log of flips, and keeps one of each that occurs an odd number of times.
    pub fn cancel_pairs(&mut self) {
        if self.count < 2 {
            return;
        }
        let log = self.take();
        let mut sorted: Vec<&[u32]> = log.iter().collect();
        sorted.sort_unstable();
        self.extend(
            sorted.chunk_by(|a, b| a == b).filter(|run| run.len() % 2 == 1).map(|run| run[0]),
        );
    }
}

impl<'a> Extend<&'a [u32]> for Rows {
    fn extend<I: IntoIterator<Item = &'a [u32]>>(&mut self, rows: I) {
        for row in rows {
            self.push(row.iter().copied());
        }
    }
}
