//! Places inside an object: offsets, the widths of accesses, and the fields of an initialiser.

use std::ops::{Add, Range};

use super::ValueId;

/// How far an address lies from its base: `bytes`, plus any whole multiple of `stride`.
///
/// A field of a struct has a stride of 0. The same field of some element of an array has the
/// element's size as its stride. This is the congruence domain of abstract interpretation
/// (Granger, "Static analysis of arithmetical congruences", 1989).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Offset {
    pub bytes: i32,
    pub stride: u32,
}

impl Offset {
    pub const ZERO: Self = Self { bytes: 0, stride: 0 };
    pub const UNKNOWN: Self = Self { bytes: 0, stride: 1 };

    pub fn exact(bytes: i64) -> Self {
        i32::try_from(bytes).map_or(Self::UNKNOWN, |bytes| Self { bytes, stride: 0 })
    }

    /// Some element of an array whose elements have this size.
    pub fn element(size: u64) -> Self {
        i32::try_from(size).map_or(Self::UNKNOWN, |size| Self { bytes: 0, stride: size as u32 })
    }

    /// The offset at which the multiple of the stride is `index`.
    pub fn at(self, index: i64) -> Self {
        Self::exact(index.saturating_mul(self.stride.into()).saturating_add(self.bytes.into()))
    }

    /// The bytes that an access of this width covers, if they are known.
    pub fn bytes_of(self, width: Width) -> Option<Range<i64>> {
        let start = i64::from(self.as_exact()?);
        Some(start..start + i64::from(width.bytes()?))
    }

    pub fn as_exact(self) -> Option<i32> {
        (self.stride == 0).then_some(self.bytes)
    }
}

impl Add for Offset {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let bytes = i64::from(self.bytes) + i64::from(other.bytes);
        match num_integer::gcd(self.stride, other.stride) {
            0 => Self::exact(bytes),
            stride => Self { bytes: bytes.rem_euclid(stride.into()) as i32, stride },
        }
    }
}

/// How many bytes an access covers, if the reader knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Width(u32);

impl Width {
    pub const UNKNOWN: Self = Self(u32::MAX);

    pub fn new(bytes: u64) -> Self {
        u32::try_from(bytes).map_or(Self::UNKNOWN, Self)
    }

    pub fn bytes(self) -> Option<u32> {
        (self != Self::UNKNOWN).then_some(self.0)
    }
}

/// One entry of a global's initialiser. Nothing is known of the bytes that no entry covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub offset: u32,
    pub width: Width,
    /// A literal. With [`ValueFlags::FOLD`](super::ValueFlags::FOLD), a plan may fold an address
    /// that nothing reads to null.
    pub value: ValueId,
}
