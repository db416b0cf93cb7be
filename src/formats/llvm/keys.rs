//! The keys of symbols. That of a named global is its name, which never holds a zero byte.

use std::borrow::Cow;

use super::cursor::{Name, is_name_byte};
use crate::formats::llvm_rules::quoted;

const NUMBERED: &[u8] = b"\0@";
const COMDAT: &[u8] = b"\0$";
const ASSEMBLY: &[u8] = b"\0a";

pub(super) const ASSEMBLY_NAME: &str = "module asm";
pub(super) const LINKER_OPTIONS: &str = "llvm.linker.options";

impl Name<'_> {
    /// Without sigil or quotes.
    pub fn plain(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Number(number) => Cow::Owned(number.to_string().into_bytes()),
            Self::Text(text) => Cow::Borrowed(text),
        }
    }

    #[inline]
    pub fn global_key(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Number(_) => Cow::Owned([NUMBERED, &self.plain()].concat()),
            Self::Text(text) => Cow::Borrowed(text),
        }
    }

    pub fn comdat_key(&self) -> Vec<u8> {
        [COMDAT, &self.plain()].concat()
    }
}

pub(super) fn assembly_key(ordinal: usize) -> Vec<u8> {
    [ASSEMBLY, ordinal.to_string().as_bytes()].concat()
}

/// The `N` of the key of `@N`.
pub(super) fn number(key: &[u8]) -> Option<u32> {
    str::from_utf8(key.strip_prefix(NUMBERED)?).ok()?.parse().ok()
}

pub(super) fn spell(key: &[u8]) -> String {
    match key.split_at_checked(2) {
        Some((NUMBERED, digits)) => format!("@{}", digits.escape_ascii()),
        Some((COMDAT, name)) => spell_name('$', name),
        Some((ASSEMBLY, _)) => ASSEMBLY_NAME.to_owned(),
        _ => spell_name('@', key),
    }
}

pub(super) fn spell_name(sigil: char, name: &[u8]) -> String {
    if name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().copied().all(is_name_byte)
    {
        return format!("{sigil}{}", name.escape_ascii());
    }
    format!("{sigil}{}", quoted(name.iter().copied()))
}
