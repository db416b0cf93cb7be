//! A program or an object as it lies in memory: its sections, and the words that the loader fills in.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;
use object::{Object, ObjectSection};

use crate::ir::Storage;

/// A section that shares its addresses with another, as `.tbss` does, is moved to unused ones.
pub const FIRST_MOVED: u64 = 0x7000_0000_0000_0000;
/// Imports have no address, so each is given a stretch of unused ones, from here on.
pub const FIRST_IMPORT: u64 = 0x8000_0000_0000_0000;
pub const IMPORT_STRIDE: u64 = 1 << 24;

/// The instruction sets that can be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    X86_64,
    AArch64,
    Arm,
    RiscV {
        /// Such code uses the encodings that others give to `cm.push` and `cm.popret`.
        has_doubles: bool,
    },
}

/// The languages whose programs differ from those of C in ways that matter here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Go,
    Rust,
    Other,
}

/// What a section is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Code,
    Data,
    /// Pointers to the functions that run before and after `main`.
    Constructors,
    /// The global offset table. A load from it stands for what the slot points to.
    Got,
    /// The procedure linkage table. A call into it stands for one of the stub's target.
    Plt,
    /// Unwind tables and what the dynamic loader reads. No symbol owns these bytes.
    Tables,
}

pub struct Section {
    pub name: Box<str>,
    pub addresses: Range<u64>,
    /// Where its contents stand in the file, if it has any.
    pub offset: Option<usize>,
    pub role: Role,
    pub storage: Storage,
    pub is_thread_local: bool,
}

impl Section {
    pub fn holds_symbols(&self) -> bool {
        matches!(self.role, Role::Code | Role::Data | Role::Constructors)
    }
}

/// What a mapping symbol (`$a`, `$t`, `$x`, `$d`) says of the bytes from its address on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mapping {
    Data,
    Code,
    Thumb,
}

/// A word that holds an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pointer {
    pub at: u64,
    pub target: u64,
}

/// Of pointers that are sorted, those that stand in a range.
pub fn pointers_in(sorted: &[Pointer], range: Range<u64>) -> &[Pointer] {
    let rest = &sorted[sorted.partition_point(|pointer| pointer.at < range.start)..];
    &rest[..rest.iter().take_while(|pointer| pointer.at < range.end).count()]
}

pub struct Image {
    pub file: Bytes,
    /// `None` for one whose code cannot be decoded.
    pub machine: Option<Machine>,
    pub language: Language,
    /// The size of a pointer in bytes.
    pub word: u64,
    pub is_little_endian: bool,
    /// It may be loaded anywhere, so only a word with a relocation is a pointer.
    pub is_position_independent: bool,
    pub entry: Option<u64>,
    /// Sorted by address. None is empty, and no two overlap.
    pub sections: Vec<Section>,
    /// From the lowest address of any section to the highest.
    pub bounds: Range<u64>,
    /// The dynamic relocations, sorted.
    pub relocated: Vec<Pointer>,
    /// Sorted.
    pub mappings: Vec<(u64, Mapping)>,
    /// What RISC-V code keeps in the register `gp`.
    pub global_pointer: Option<u64>,
}

impl Image {
    pub fn section_at(&self, address: u64) -> Option<&Section> {
        let after = self.sections.partition_point(|section| section.addresses.start <= address);
        self.sections[..after].last().filter(|section| address < section.addresses.end)
    }

    pub fn role_at(&self, address: u64) -> Option<Role> {
        self.section_at(address).map(|section| section.role)
    }

    pub fn section_named(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| *section.name == *name)
    }

    /// The contents of any section of the file, decompressed if need be.
    pub fn contents_of(&self, name: &str) -> Option<Bytes> {
        let file = object::File::parse(&self.file[..]).ok()?;
        Some(match file.section_by_name(name)?.uncompressed_data().ok()? {
            Cow::Borrowed(contents) => self.file.slice_ref(contents),
            Cow::Owned(contents) => contents.into(),
        })
    }

    /// From an address to the end of its section. Empty where the file holds nothing.
    pub fn bytes_from(&self, address: u64) -> &[u8] {
        let bytes = self.section_at(address).and_then(|section| {
            let Range { start, end } = section.addresses;
            let contents = self.file.get(section.offset?..)?;
            contents.get((address - start) as usize..(end - start) as usize)
        });
        bytes.unwrap_or_default()
    }

    pub fn bytes(&self, range: Range<u64>) -> &[u8] {
        let bytes = self.bytes_from(range.start);
        &bytes[..bytes.len().min(range.end.saturating_sub(range.start) as usize)]
    }

    pub fn unsigned(&self, bytes: &[u8]) -> u64 {
        let add = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if self.is_little_endian {
            bytes.iter().rev().fold(0, add)
        } else {
            bytes.iter().fold(0, add)
        }
    }

    pub fn unsigned_at(&self, address: u64, size: u64) -> Option<u64> {
        Some(self.unsigned(self.bytes_from(address).get(..size as usize)?))
    }

    pub fn relocated_at(&self, address: u64) -> Option<u64> {
        let found = self.relocated.binary_search_by_key(&address, |pointer| pointer.at);
        found.ok().map(|found| self.relocated[found].target)
    }

    /// The address that a word holds once the program is loaded, given that it is a pointer.
    pub fn pointer_at(&self, address: u64) -> Option<u64> {
        let stored =
            || self.unsigned_at(address, self.word).filter(|_| !self.is_position_independent);
        self.relocated_at(address).or_else(stored).filter(|&target| target != 0)
    }

    /// Adds as the processor does, at the width of a pointer.
    pub fn add(&self, address: u64, offset: u64) -> u64 {
        let sum = address.wrapping_add(offset);
        if self.word == 4 && !(FIRST_IMPORT..!0 << 32).contains(&address) {
            sum & u64::from(u32::MAX)
        } else {
            sum
        }
    }

    /// A pointer to code without the bit by which ARM marks Thumb.
    pub fn without_mode(&self, pointer: u64) -> u64 {
        if self.machine == Some(Machine::Arm) { pointer & !1 } else { pointer }
    }

    /// The last mapping symbol at or before an address, if that is in the same section.
    pub fn mapping_at(&self, address: u64) -> Option<Mapping> {
        let before = &self.mappings[..self.mappings.partition_point(|it| it.0 <= address)];
        let &(start, mapping) = before.last()?;
        self.section_at(address)?.addresses.contains(&start).then_some(mapping)
    }

    /// The mapping symbols after the first byte of a range and before its end.
    pub fn mappings_in(&self, range: Range<u64>) -> &[(u64, Mapping)] {
        let rest = &self.mappings[self.mappings.partition_point(|it| it.0 <= range.start)..];
        &rest[..rest.partition_point(|it| it.0 < range.end)]
    }
}
