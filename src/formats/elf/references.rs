//! The addresses that some code or data refers to.

use std::ops::Range;

use super::image::{Image, pointers_in};
use super::strings;
use crate::ir::UseKind;

/// Where the program starts at address 0, an ordinary number below this looks like an address.
pub const SMALL_NUMBERS: u64 = 0x1_0000;

/// If fewer than one in this many of a table's words look like addresses, it is a table of numbers.
const SPARSEST_POINTERS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// Also a jump out of the function.
    Call,
    Load,
    Store,
    Address,
    /// An exception table or a relocation names it.
    Requires,
    /// A jump goes by this table of addresses.
    AddressTable,
    /// A jump goes by this table of 32-bit offsets from its own start.
    OffsetTable,
}

impl Use {
    pub fn kind(self) -> UseKind {
        match self {
            Self::Call => UseKind::Call,
            Self::Load | Self::AddressTable | Self::OffsetTable => UseKind::Load,
            Self::Store => UseKind::Store,
            Self::Address => UseKind::Address,
            Self::Requires => UseKind::Requires,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    /// A relocation or the instruction's form says that it is an address.
    Certain,
    /// A plain number that lies in the program. It counts if it fits what is there.
    Number,
    /// An offset from another address. It may reach a neighbour, as from a section anchor.
    Derived,
    /// A number that counts only if nothing else keeps its target alive.
    Doubtful,
}

#[derive(Clone, Copy, Debug)]
pub struct Reference {
    /// The offset of the instruction or word.
    pub at: u32,
    pub target: u64,
    pub kind: Use,
    pub certainty: Certainty,
}

/// What was found in a stretch of code or data. Places are offsets from its start.
#[derive(Default)]
pub struct Scan {
    pub references: Vec<Reference>,
    pub indirect_calls: Vec<u32>,
    /// The first bytes that are no instruction.
    pub undecodable: Option<u32>,
    /// The last instruction, if control may run past it into what follows.
    pub runs_on: Option<u32>,
    pub is_padding: bool,
}

impl Scan {
    pub fn of_data(image: &Image, range: Range<u64>) -> Self {
        let reference = |at: u64, target, certainty| Reference {
            at: (at - range.start) as u32,
            target,
            kind: Use::Address,
            certainty,
        };
        let (relocated, bytes) =
            (pointers_in(&image.relocated, range.clone()), image.bytes(range.clone()));
        let mut references: Vec<_> =
            relocated.iter().map(|it| reference(it.at, it.target, Certainty::Certain)).collect();
        if !image.is_position_independent {
            let skipped = range.start.wrapping_neg() % image.word;
            let words = bytes.get(skipped as usize..).unwrap_or_default();
            let words = words.chunks_exact(image.word as usize).map(|word| image.unsigned(word));
            let places = (0..).map(|index| range.start + skipped + index * image.word);
            let mut nonzero = 0;
            for (word, at) in words.zip(places).filter(|&(word, _)| word != 0) {
                nonzero += 1;
                if image.bounds.contains(&word) && image.section_at(word).is_some() {
                    let is_text = strings::ends_text(image, at);
                    let certainty = if is_text { Certainty::Doubtful } else { Certainty::Number };
                    references.push(reference(at, word, certainty));
                }
            }
            if references.len() * SPARSEST_POINTERS < nonzero {
                let small = references.iter_mut().filter(|it| it.target < SMALL_NUMBERS);
                small.for_each(|it| it.certainty = Certainty::Doubtful);
            }
        }
        let is_padding = references.is_empty() && is_fill(bytes);
        Self { references, is_padding, ..Self::default() }
    }
}

/// Whether the bytes are all one of those that linkers fill gaps with.
pub fn is_fill(bytes: &[u8]) -> bool {
    bytes.first().is_none_or(|first| {
        [0, 0xcc, 0xd4, 0xff].contains(first) && bytes.iter().all(|byte| byte == first)
    })
}
