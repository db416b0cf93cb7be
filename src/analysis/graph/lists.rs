//! Adjacency lists in compressed sparse row form.

/// No node.
pub const NONE: u32 = u32::MAX;

/// One list for each of the keys `0..len`, all in one array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { starts: Vec::new(), items: Vec::new() }
    }
}

impl<T: Copy> Lists<T> {
    /// Each list keeps the order of `pairs`.
    pub fn new(keys: usize, pairs: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let Some((_, filler)) = pairs.clone().next() else { return Self::default() };
        // Shifted by one, so that filling a list moves its entry from its start to the next one's.
        let mut starts = vec![0_u32; keys + 2];
        pairs.clone().for_each(|(key, _)| starts[key as usize + 2] += 1);
        (2..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        let mut items = vec![filler; starts[keys + 1] as usize];
        for (key, item) in pairs {
            let next = &mut starts[key as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        }
        Self { starts, items }
    }

    /// Empties the lists of the other keys.
    pub fn retain_lists(&mut self, keeps: impl Fn(u32) -> bool) {
        let (mut start, mut kept) = (0, 0);
        for (end, key) in self.starts.iter_mut().skip(1).zip(0..) {
            let list = std::mem::replace(&mut start, *end as usize)..*end as usize;
            if !list.is_empty() && keeps(key) {
                self.items.copy_within(list.clone(), kept);
                kept += list.len();
            }
            *end = kept as u32;
        }
        self.items.truncate(kept);
        self.items.shrink_to_fit();
    }

    pub fn get(&self, key: u32) -> &[T] {
        self.span(key..key + 1).map_or(&[], |span| &self.items[span])
    }

    /// Where the lists of consecutive keys stand in [`Lists::items`].
    pub fn span(&self, keys: std::ops::Range<u32>) -> Option<std::ops::Range<usize>> {
        let start = |key: u32| self.starts.get(key as usize).map(|&start| start as usize);
        Some(start(keys.start)?..start(keys.end)?)
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }
}
