//! Types, as far as the analyses tell them apart, and the values that they can know.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use num_bigint::{BigInt, BigUint};
use num_traits::{One, ToPrimitive};

use super::SymbolId;

/// A type that can be compared across bodies. Packed, so that flags fit beside it in an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C, packed)]
pub struct Type {
    class: u32,
    detail: u32,
}

impl Type {
    /// For a value whose type the reader did not work out. It matches no type, not even itself.
    pub const UNKNOWN: Self = Self { class: 0, detail: 0 };
    /// An integer as wide as the target's addresses: folded only where 32 and 64 bits agree.
    pub const INDEX: Self = Self { class: 2, detail: 64 };
    pub const F32: Self = Self { class: 3, detail: 32 };
    pub const F64: Self = Self { class: 3, detail: 64 };

    /// A pointer whose null is all zero bits.
    pub const POINTER: Self = Self { class: 5, detail: 0 };
    /// In an initialiser, a run of zero bytes.
    pub const ZEROS: Self = Self { class: 6, detail: 0 };

    pub const fn int(width: u32) -> Self {
        Self { class: 1, detail: width }
    }

    /// A type that a format meets too often to describe it each time.
    pub const fn numbered(number: u32) -> Self {
        Self { class: 4, detail: number }
    }

    /// Any other type, known by a 63-bit hash of a description that ignores spacing.
    pub fn described(description: impl Hash) -> Self {
        let hash = foldhash::quality::FixedState::default().hash_one(description);
        Self { class: (hash >> 32) as u32 | 1 << 31, detail: hash as u32 }
    }

    pub fn int_width(self) -> Option<u32> {
        matches!(self.class, 1 | 2).then_some(self.detail)
    }

    pub fn is_number(self) -> bool {
        matches!(self.class, 1..=3)
    }

    pub fn matches(self, other: Self) -> bool {
        self == other && self != Self::UNKNOWN
    }
}

/// What is known of a value. Its type gives the width.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// The bits of an integer, zero-extended.
    Int(u64),
    /// The same for bits that do not fit [`Constant::Int`].
    Wide(Arc<BigUint>),
    /// The bits of a [`Type::F32`] or [`Type::F64`], in that type's own layout.
    Float(u64),
    Null,
    /// Some pointer other than null. It decides null tests and is never written.
    NonNull,
    /// The address of a [portable](super::Header::portable) variable. Only plans hold it.
    Address(SymbolId),
}

impl Constant {
    /// `value` wrapped to `width` bits.
    pub fn int(value: i64, width: u32) -> Self {
        match width {
            0..64 => Self::Int(value as u64 & ((1 << width) - 1)),
            _ if width == 64 || value >= 0 => Self::Int(value as u64),
            _ => Self::wrapped(&value.into(), width),
        }
    }

    /// `value` wrapped to `width` bits.
    pub fn wrapped(value: &BigInt, width: u32) -> Self {
        let (_, bits) = (value & ((BigInt::one() << width) - 1_u8)).into_parts();
        bits.to_u64().map_or_else(|| Self::Wide(Arc::new(bits)), Self::Int)
    }

    pub fn unsigned(&self) -> Option<BigInt> {
        match self {
            Self::Int(bits) => Some((*bits).into()),
            Self::Wide(bits) => Some(BigUint::clone(bits).into()),
            _ => None,
        }
    }

    pub fn signed(&self, width: u32) -> Option<BigInt> {
        let bits = self.unsigned()?;
        let negative = width > 0 && bits.bit(u64::from(width) - 1);
        Some(if negative { bits - (BigInt::one() << width) } else { bits })
    }
}
