//! The sizes and alignments that `target datalayout` gives to scalars.

use std::num::NonZeroU64;

use super::types::small_number;

/// The first words of the triples whose pointers have 64 bits.
const WIDE_TARGETS: &[&str] = &[
    "x86_64",
    "amd64",
    "aarch64",
    "arm64",
    "arm64e",
    "riscv64",
    "powerpc64",
    "powerpc64le",
    "loongarch64",
    "s390x",
    "wasm64",
];

/// An alignment in bytes. It is a range where the tool that reads the module has a say in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Alignment {
    pub least: NonZeroU64,
    pub most: NonZeroU64,
}

impl Alignment {
    pub const BYTE: Self = Self { least: NonZeroU64::MIN, most: NonZeroU64::MIN };

    fn between(least: u64, most: u64) -> Self {
        let bytes = |bytes| NonZeroU64::new(bytes).unwrap_or(NonZeroU64::MIN);
        Self { least: bytes(least.min(most)), most: bytes(most) }
    }

    fn exactly(bytes: u64) -> Self {
        Self::between(bytes, bytes)
    }

    pub fn max(self, other: Self) -> Self {
        Self { least: self.least.max(other.least), most: self.most.max(other.most) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct PointerLayout {
    pub bits: u32,
    pub alignment: Alignment,
}

/// Where a module's layout comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Stated,
    /// Tools take it from the triple or the host, where pointers have 64 bits.
    WideTarget,
    /// Tools take it from a triple that is not known here.
    OtherTarget,
}

/// Each list holds a size in bits, or an address space, with its layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct DataLayout {
    source: Source,
    pointers: Vec<(u32, PointerLayout)>,
    integers: Vec<(u32, u64)>,
    floats: Vec<(u32, u64)>,
    vectors: Vec<(u32, u64)>,
    aggregate: u64,
    /// Address arithmetic wraps at this width in some address space.
    index_bits: u32,
    /// Functions are outside address space 0 even if they do not say so.
    pub has_program_space: bool,
}

impl DataLayout {
    pub fn new(stated: &[u8], triple: &[u8]) -> Self {
        let architecture = triple.split(|&byte| byte == b'-').next().unwrap_or_default();
        let is_wide = WIDE_TARGETS.iter().any(|wide| wide.as_bytes() == architecture)
            && !triple.ends_with(b"32");
        let source = match (stated, triple) {
            ([_, ..], _) => Source::Stated,
            (_, [_, ..]) if !is_wide => Source::OtherTarget,
            _ => Source::WideTarget,
        };
        let mut layout = Self {
            source,
            pointers: vec![(0, PointerLayout { bits: 64, alignment: Alignment::exactly(8) })],
            integers: vec![(8, 1), (16, 2), (32, 4), (64, 4)],
            floats: Vec::new(),
            vectors: Vec::new(),
            aggregate: 1,
            index_bits: if source == Source::OtherTarget { 16 } else { 64 },
            has_program_space: false,
        };
        for rule in stated.split(|&byte| byte == b'-') {
            layout.add(rule);
        }
        layout.integers.sort_unstable();
        layout
    }

    /// Takes in a rule such as `i64:64` or `p1:32:32`.
    fn add(&mut self, rule: &[u8]) -> Option<()> {
        let (&letter, rest) = rule.split_first()?;
        let flags = rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let mut numbers = rest[flags..].split(|&byte| byte == b':').map_while(small_number);
        let (key, second) = (numbers.next()?, numbers.next());
        let bytes = |bits: u32| u64::from(bits / 8).max(1);
        match letter {
            b'P' => self.has_program_space = key != 0,
            b'a' => self.aggregate = bytes(second?),
            b'i' => set(&mut self.integers, key, bytes(second?)),
            b'f' => set(&mut self.floats, key, bytes(second?)),
            b'v' => set(&mut self.vectors, key, bytes(second?)),
            b'p' => {
                let (bits, alignment) = (second?, Alignment::exactly(bytes(numbers.next()?)));
                self.index_bits = self.index_bits.min(numbers.nth(1).unwrap_or(bits));
                set(&mut self.pointers, key, PointerLayout { bits, alignment });
            }
            _ => {}
        }
        Some(())
    }

    /// Whether [`Self::pointer`] gives more than a guess.
    pub fn knows_pointers(&self, address_space: u32) -> bool {
        self.source == Source::Stated || self.source == Source::WideTarget && address_space == 0
    }

    pub fn pointer(&self, address_space: u32) -> PointerLayout {
        get(&self.pointers, address_space).unwrap_or(self.pointers[0].1)
    }

    /// The width of a pointer in address space 0.
    pub fn pointer_bits(&self) -> Option<u32> {
        self.knows_pointers(0).then(|| self.pointer(0).bits)
    }

    /// Whether adding this many bytes to an address cannot mean a smaller step that wraps.
    pub fn fits_an_index(&self, bytes: i64) -> bool {
        bytes.unsigned_abs().checked_shr(self.index_bits.saturating_sub(1)).unwrap_or(0) == 0
    }

    pub fn integer(&self, bits: u32) -> Alignment {
        let natural = natural(bits).min(16);
        if self.source != Source::Stated {
            return self.unstated(natural);
        }
        match self.integers.iter().find(|rule| rule.0 >= bits) {
            Some(&(_, bytes)) => Alignment::exactly(bytes),
            // Since version 18, LLVM adds `i128:128` to the older layouts of several targets.
            None => Alignment::between(self.integers.last().map_or(1, |rule| rule.1), natural),
        }
    }

    pub fn float(&self, bits: u32) -> Alignment {
        self.listed(&self.floats, bits)
    }

    pub fn vector(&self, bits: u32) -> Alignment {
        self.listed(&self.vectors, bits)
    }

    /// The least alignment of a struct that is not packed.
    pub fn aggregate(&self) -> Alignment {
        Alignment::exactly(self.aggregate)
    }

    fn listed(&self, rules: &[(u32, u64)], bits: u32) -> Alignment {
        match self.source {
            Source::Stated => Alignment::exactly(get(rules, bits).unwrap_or(natural(bits))),
            _ => self.unstated(natural(bits)),
        }
    }

    /// LLVM's default aligns `i64` to four bytes, and 8-bit targets align nothing.
    fn unstated(&self, natural: u64) -> Alignment {
        Alignment::between(if self.source == Source::WideTarget { 4 } else { 1 }, natural)
    }
}

fn natural(bits: u32) -> u64 {
    u64::from(bits.div_ceil(8)).next_power_of_two()
}

fn get<T: Copy>(rules: &[(u32, T)], key: u32) -> Option<T> {
    rules.iter().find(|rule| rule.0 == key).map(|rule| rule.1)
}

/// More rules of one kind than any target has. It bounds the cost of each look-up.
const MAX_RULES: usize = 256;

fn set<T>(rules: &mut Vec<(u32, T)>, key: u32, value: T) {
    match rules.iter().position(|rule| rule.0 == key) {
        Some(found) => rules[found].1 = value,
        None if rules.len() < MAX_RULES => rules.push((key, value)),
        None => {}
    }
}
