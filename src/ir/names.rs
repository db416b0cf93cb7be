//! The keys that a body mentions, each once.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::Slot;

/// For each slot, a byte that says whether its name is required, and then its key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    bytes: Box<[u8]>,
    ends: Box<[u32]>,
}

fn start(ends: &[u32], slot: Slot) -> usize {
    slot.index().checked_sub(1).map_or(0, |before| ends[before] as usize)
}

fn key<'a>(bytes: &'a [u8], ends: &[u32], slot: Slot) -> &'a [u8] {
    &bytes[start(ends, slot) + 1..ends[slot.index()] as usize]
}

impl Names {
    pub fn key(&self, slot: Slot) -> &[u8] {
        key(&self.bytes, &self.ends, slot)
    }

    /// Whether it is an error for the file to have no such symbol.
    pub fn is_required(&self, slot: Slot) -> bool {
        self.bytes[start(&self.ends, slot)] != 0
    }

    pub fn slots(&self) -> impl ExactSizeIterator<Item = Slot> + use<> {
        (0..self.ends.len()).map(Slot::new)
    }
}

/// Gives each new key the next slot.
#[derive(Default)]
pub struct Namer {
    bytes: Vec<u8>,
    ends: Vec<u32>,
    slots: HashTable<Slot>,
}

impl Namer {
    pub fn slot(&mut self, wanted: &[u8], required: bool) -> Slot {
        let Self { bytes, ends, slots } = self;
        let hash = FxBuildHasher.hash_one(wanted);
        if let Some(&slot) = slots.find(hash, |&slot| key(bytes, ends, slot) == wanted) {
            bytes[start(ends, slot)] |= u8::from(required);
            return slot;
        }
        bytes.push(required.into());
        bytes.extend_from_slice(wanted);
        ends.push(bytes.len() as u32);
        let slot = Slot::new(ends.len() - 1);
        slots.insert_unique(hash, slot, |&slot| FxBuildHasher.hash_one(key(bytes, ends, slot)));
        slot
    }

    pub fn names(&self) -> Names {
        Names { bytes: self.bytes[..].into(), ends: self.ends[..].into() }
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
        // Clearing costs the table's capacity, which one huge body would leave to all later ones.
        self.slots.clear();
        if self.slots.capacity() > 512 {
            self.slots = HashTable::new();
        }
    }
}
