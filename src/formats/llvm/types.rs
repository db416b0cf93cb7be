//! Types, as far as they are told apart: by a hash of their tokens.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::{FixedState, FoldHasher};

use super::cursor::{Cursor, Parse, is_name_byte};
use crate::ir::{Libcalls, Type};

/// Wider integers are not folded, since a constant of theirs would take too much memory.
const MAX_FOLDED_WIDTH: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Void,
    Int,
    /// `float` or `double`.
    Float,
    Pointer,
    /// A pointer that may be null and valid at once.
    FarPointer,
    Label,
    Metadata,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Ty {
    pub id: Type,
    pub class: Class,
    /// The support routines that an operation on such values may need.
    pub libcalls: Libcalls,
}

impl Ty {
    pub const UNKNOWN: Self = Self::plain(Type::UNKNOWN, Class::Other);
    pub const BOOL: Self = Self::plain(Type::int(1), Class::Int);
    pub const POINTER: Self = Self::plain(Type::POINTER, Class::Pointer);
    pub const VOID: Self = Self::plain(Type::numbered(1), Class::Void);

    const fn plain(id: Type, class: Class) -> Self {
        Self { id, class, libcalls: Libcalls::empty() }
    }

    fn needing(self, libcalls: Libcalls) -> Self {
        Self { libcalls, ..self }
    }

    pub fn is_pointer(self) -> bool {
        matches!(self.class, Class::Pointer | Class::FarPointer)
    }

    #[inline]
    fn of(class: Class, description: impl Hash) -> Self {
        Self::plain(Type::described(description), class)
    }

    /// The type that a keyword names.
    #[inline]
    pub fn named(word: &[u8]) -> Option<Self> {
        Some(match word {
            [b'i', digits @ ..] if digits.first().is_some_and(u8::is_ascii_digit) => {
                match small_number(digits) {
                    Some(width @ 1..=64) => Self::plain(Type::int(width), Class::Int),
                    Some(width @ 65..=MAX_FOLDED_WIDTH) => {
                        Self::plain(Type::int(width), Class::Int).needing(Libcalls::WIDE_DIVISION)
                    }
                    _ => Self::of(Class::Other, word).needing(Libcalls::WIDE_DIVISION),
                }
            }
            b"ptr" => Self::POINTER,
            b"void" => Self::VOID,
            b"float" => Self::plain(Type::F32, Class::Float).needing(Libcalls::FLOAT),
            b"double" => Self::plain(Type::F64, Class::Float).needing(Libcalls::FLOAT),
            b"label" => Self::of(Class::Label, word),
            b"metadata" => Self::of(Class::Metadata, word),
            b"half" | b"bfloat" | b"x86_fp80" | b"fp128" | b"ppc_fp128" => {
                Self::of(Class::Other, word).needing(Libcalls::FLOAT)
            }
            b"x86_mmx" | b"x86_amx" | b"token" | b"target" => Self::of(Class::Other, word),
            _ => return None,
        })
    }
}

#[inline]
pub(super) fn small_number(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0_u32, |number, &digit| {
        number.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?)
    })
}

/// Adds up to the type of a function, which is the same for its definition and for a call.
pub(super) struct Signature(FoldHasher<'static>);

impl Signature {
    pub fn new(convention: &[u8], result: Ty) -> Self {
        let mut hasher = FixedState::default().build_hasher();
        (convention, result.id).hash(&mut hasher);
        Self(hasher)
    }

    pub fn add(&mut self, parameter: Ty) {
        parameter.id.hash(&mut self.0);
    }

    pub fn finish(&self, variadic: bool) -> Type {
        Type::described((self.0.finish(), variadic))
    }
}

impl<'t> Cursor<'t> {
    /// The word that comes next, unless it starts a type: a flag or an attribute.
    #[inline]
    pub fn modifier(&self) -> Option<&'t [u8]> {
        if !self.peek().is_ascii_alphabetic() || self.common_type().is_some() {
            return None;
        }
        Some(self.word()).filter(|word| Ty::named(word).is_none())
    }

    /// Nine types in ten are one of these, before a space or a comma. Also gives its length.
    #[inline]
    fn common_type(&self) -> Option<(Ty, usize)> {
        let int = |width| Ty::plain(Type::int(width), Class::Int);
        match self.text[self.at..].first_chunk()? {
            [b'p', b't', b'r', b' ' | b','] => Some((Ty::POINTER, 3)),
            [b'i', b'3', b'2', b' ' | b','] => Some((int(32), 3)),
            [b'i', b'6', b'4', b' ' | b','] => Some((int(64), 3)),
            [b'i', b'8', b' ' | b',', _] => Some((int(8), 2)),
            _ => None,
        }
    }

    /// A type. It stops before the parameters of a function type, unless a pointer is made of it.
    #[inline]
    pub fn ty(&mut self) -> Parse<Ty> {
        let ty = match self.common_type() {
            Some((ty, length)) => {
                self.advance(self.at + length);
                ty
            }
            None => self.other_type()?,
        };
        if matches!(self.peek(), b'*' | b'(' | b'a') { self.pointer_suffixes(ty) } else { Ok(ty) }
    }

    fn other_type(&mut self) -> Parse<Ty> {
        let word = self.word();
        if let Some(ty) = Ty::named(word).filter(|_| word != b"target") {
            self.pass(word);
            return Ok(ty);
        }
        match self.peek() {
            b'%' => Ok(Ty::of(Class::Other, self.name()?)),
            b'<' => {
                let (start, vector) = (self.at, Ty::of(Class::Other, self.hash_group()?));
                let words = self.text[start..self.end].split(|&byte| !is_name_byte(byte));
                Ok(vector.needing(words.filter_map(Ty::named).map(|it| it.libcalls).collect()))
            }
            b'[' | b'{' => Ok(Ty::of(Class::Other, self.hash_group()?)),
            _ if self.keyword("target") && self.peek() == b'(' => {
                Ok(Ty::of(Class::Other, self.hash_group()?))
            }
            _ => Err(self.expected("a type")),
        }
    }

    fn pointer_suffixes(&mut self, mut ty: Ty) -> Parse<Ty> {
        loop {
            let mut ahead = *self;
            let parameters = if ahead.peek() == b'(' { ahead.hash_group()? } else { 0 };
            let space = ahead.address_space()?;
            let class = if space.is_some() { Class::FarPointer } else { Class::Pointer };
            if !ahead.eat(b'*') && (space.is_none() || parameters != 0) {
                return Ok(ty);
            }
            (ty, *self) = (Ty::of(class, (ty.id, parameters, space)), ahead);
        }
    }

    /// Passes any `addrspace(N)`, and gives a hash of it.
    pub fn address_space(&mut self) -> Parse<Option<u64>> {
        let mut ahead = *self;
        if !ahead.keyword("addrspace") || ahead.peek() != b'(' {
            return Ok(None);
        }
        *self = ahead;
        self.hash_group().map(Some)
    }

    fn hash_group(&mut self) -> Parse<u64> {
        let start = self.at;
        self.group()?;
        let (mut hasher, mut quoted) = (FixedState::default().build_hasher(), false);
        for &byte in &self.text[start..self.end] {
            quoted ^= byte == b'"';
            if quoted || !byte.is_ascii_whitespace() {
                hasher.write_u8(byte);
            }
        }
        Ok(hasher.finish())
    }
}
