//! The `#name = ...` and `!name = ...` definitions of a file.

use std::hash::{BuildHasher, Hasher};

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::text::Text;

#[derive(Default)]
pub(super) struct Aliases {
    by_name: FxHashMap<Bytes, Alias>,
    mention_symbols: bool,
    fingerprint: u64,
}

struct Alias {
    value: Bytes,
    /// Directly, or through other aliases.
    mentions_symbols: bool,
    /// Of its value and of all that this refers to.
    fingerprint: u64,
}

impl Aliases {
    /// Says whether the name is new. Only locations may refer to aliases that come later.
    pub fn define(&mut self, name: Bytes, value: Bytes) -> bool {
        let value = self.by_name.get(&value).map_or(value, |alias| alias.value.clone());
        let mut alias = Alias { value, mentions_symbols: false, fingerprint: 0 };
        if !alias.value.starts_with(b"loc(") {
            let used = |alias: &Alias| alias.mentions_symbols;
            alias.mentions_symbols = alias.value.contains(&b'@')
                || self.mention_symbols && self.used_by(&alias.value).any(used);
            alias.fingerprint = hash((&alias.value, self.fingerprint_for(&alias.value)));
            self.mention_symbols |= alias.mentions_symbols;
            self.fingerprint = hash((self.fingerprint, &name, alias.fingerprint));
        }
        self.by_name.insert(name, alias).is_none()
    }

    /// What the text stands for: itself, unless it is an alias.
    pub fn resolve<'a>(&'a self, text: &'a [u8]) -> &'a [u8] {
        match text {
            [b'#' | b'!', name @ ..] if !self.by_name.is_empty() && !name.starts_with(b"llvm.") => {
                self.by_name.get(text).map_or(text, |alias| &alias.value)
            }
            _ => text,
        }
    }

    pub fn mention_symbols(&self) -> bool {
        self.mention_symbols
    }

    /// The value of an alias that may mention symbols.
    pub fn with_symbols(&self, name: &[u8]) -> Option<&[u8]> {
        self.by_name.get(name).filter(|alias| alias.mentions_symbols).map(|alias| &*alias.value)
    }

    /// Whether `text` means the same under both sets of aliases, locations apart.
    pub fn agree(&self, other: &Self, text: &[u8]) -> bool {
        self.fingerprint == other.fingerprint
            || self.mention_symbols == other.mention_symbols
                && self.fingerprint_for(text) == other.fingerprint_for(text)
    }

    fn fingerprint_for(&self, text: &[u8]) -> u64 {
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        let used = self.used_by(text).filter(|alias| alias.fingerprint != 0);
        used.for_each(|alias| hasher.write_u64(alias.fingerprint));
        hasher.finish()
    }

    fn used_by<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = &'a Alias> {
        let text = Text(text);
        let tokens = text.tokens(text.all()).map(move |token| text.get(token));
        tokens.filter(|token| matches!(token[0], b'#' | b'!')).filter_map(|t| self.by_name.get(t))
    }
}

fn hash(value: impl std::hash::Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
