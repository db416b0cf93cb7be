//! `.ARM.exidx` and `.ARM.extab`, by the Exception Handling ABI for the Arm Architecture.

use super::image::{Image, Machine};

const CANNOT_UNWIND: u64 = 1;
const COMPACT: u64 = 1 << 31;

pub struct Entry {
    pub function: u64,
    pub model: Model,
}

/// How a function is unwound. `at` is the address of the first word that describes it.
#[derive(Clone, Copy)]
pub enum Model {
    CannotUnwind,
    /// By `__aeabi_unwind_cpp_pr0`, `1` or `2`.
    Compact {
        routine: u8,
        at: u64,
    },
    Generic {
        routine: u64,
        at: u64,
    },
}

/// A word that the file does not hold ends the description.
fn word(image: &Image, at: u64) -> u64 {
    image.unsigned_at(at, 4).unwrap_or(CANNOT_UNWIND)
}

/// The address that a word gives as a distance of 31 bits from itself.
fn prel31(image: &Image, at: u64) -> u64 {
    image.add(at, i64::from((word(image, at) as i32) << 1 >> 1) as u64)
}

/// In the order of their functions.
pub fn entries(image: &Image) -> impl Iterator<Item = Entry> {
    let is_index = |name: &str| name == ".ARM" || name.starts_with(".ARM.exidx");
    let sections = image.sections.iter().filter(|_| image.machine == Some(Machine::Arm));
    let indices = sections.filter(move |it| is_index(&it.name) && it.offset.is_some());
    indices.flat_map(|section| section.addresses.clone().step_by(8)).map(|start| {
        let mut at = start + 4;
        if word(image, at) & COMPACT == 0 && word(image, at) != CANNOT_UNWIND {
            at = prel31(image, at);
        }
        let model = match word(image, at) {
            CANNOT_UNWIND => Model::CannotUnwind,
            first if first & COMPACT != 0 => {
                Model::Compact { routine: (first >> 24 & 15) as u8, at }
            }
            _ => Model::Generic { routine: prel31(image, at), at: at + 4 },
        };
        Entry { function: prel31(image, start) & !1, model }
    })
}

/// Where the language-specific data area of the generic model starts. It follows the words of
/// unwind instructions, whose first byte counts them.
pub fn data_area(image: &Image, at: u64) -> u64 {
    at + 4 + 4 * (word(image, at) >> 24)
}

impl Entry {
    pub fn frame_size(&self, image: &Image) -> Option<u64> {
        let (at, skipped, further_words) = match self.model {
            Model::CannotUnwind => return None,
            Model::Compact { routine: 0, at } => (at, 1, 0),
            Model::Compact { at, .. } => (at, 2, word(image, at) >> 16 & 0xff),
            Model::Generic { at, .. } => (at, 1, word(image, at) >> 24),
        };
        let words = (0..=further_words).map(|index| word(image, at + 4 * index) as u32);
        popped_bytes(words.flat_map(u32::to_be_bytes).skip(skipped))
    }
}

/// How far some unwind instructions move the stack pointer. `None` if they take it from a register.
fn popped_bytes(mut bytes: impl Iterator<Item = u8>) -> Option<u64> {
    let mut total = 0;
    while let Some(first) = bytes.next() {
        let (low, mut second) = (u64::from(first & 7), || bytes.next().map(u64::from));
        total += match first {
            0x00..=0x3f => 4 * u64::from(first) + 4,
            // A mask of r4 to r15. An empty one refuses to unwind.
            0x80..=0x8f => match u64::from(first & 15) << 8 | second()? {
                mask if mask == 0 || mask & 1 << (13 - 4) != 0 => return None,
                mask => 4 * u64::from(mask.count_ones()),
            },
            0xa0..=0xaf => 4 * (low + 1 + u64::from(first >> 3 & 1)),
            0xb0 => break,
            0xb1 => 4 * u64::from(second()?.count_ones()),
            0xb2 => 0x204 + 4 * uleb128(second)?,
            0xb3 => 8 * (second()? % 16 + 1) + 4,
            // The code that authenticates the return address.
            0xb4 => 4,
            0xb8..=0xbf => 8 * (low + 1) + 4,
            0xc8 | 0xc9 => 8 * (second()? % 16 + 1),
            0xd0..=0xd7 => 8 * (low + 1),
            _ => return None,
        };
    }
    Some(total)
}

fn uleb128(mut next: impl FnMut() -> Option<u64>) -> Option<u64> {
    let mut number = 0;
    for shift in (0..32).step_by(7) {
        let byte = next()?;
        number |= (byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
