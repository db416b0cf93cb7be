//! The keys of symbols: the part of the file, then each scope, then the name.

use super::lexer::starts_word;
use super::text::{number, unescaped};
use crate::formats::llvm_rules::quoted;
use crate::ir::Key;

/// Follows the name of a scope.
const SEPARATOR: u8 = 0;
/// Starts a name that the reader made up.
const MADE_UP: u8 = 1;
/// Stands on both sides of the number of a part.
const PART: u8 = 2;
/// Precedes a byte of a name that would otherwise be one of these four.
const ESCAPE: u8 = 3;

/// The prefix of all keys in a part of the file.
pub(super) fn of_part(part: usize) -> Key {
    let mut key = Key::new();
    if part > 0 {
        key.push(PART);
        key.extend_from_slice(part.to_string().as_bytes());
        key.push(PART);
    }
    key
}

/// Adds a name, given as it is written.
pub(super) fn push_name(key: &mut Key, token: &[u8]) {
    push_unescaped(key, &unescaped(token));
}

pub(super) fn push_unescaped(key: &mut Key, name: &[u8]) {
    if name.iter().all(|&byte| byte > ESCAPE) {
        return key.extend_from_slice(name);
    }
    for &byte in name {
        if byte <= ESCAPE { key.extend([ESCAPE, byte + b'0']) } else { key.push(byte) }
    }
}

/// Adds the name of the scope's `ordinal`th nameless symbol.
pub(super) fn push_ordinal(key: &mut Key, ordinal: usize) {
    key.push(MADE_UP);
    key.extend_from_slice(ordinal.to_string().as_bytes());
}

/// Makes a scope's key the prefix of its members' keys.
pub(super) fn enter(key: &mut Key) {
    key.push(SEPARATOR);
}

fn part_length(key: &[u8]) -> usize {
    key.iter().rposition(|&byte| byte == PART).map_or(0, |at| at + 1)
}

pub(super) fn part(key: &[u8]) -> usize {
    key.get(1..part_length(key).saturating_sub(1)).and_then(number).unwrap_or(0)
}

/// The prefix that a key shares with its siblings.
pub(super) fn prefix(key: &[u8]) -> &[u8] {
    let scope = key.iter().rposition(|&byte| byte == SEPARATOR);
    &key[..scope.map_or_else(|| part_length(key), |at| at + 1)]
}

/// The key of the scope that a prefix belongs to, unless that is the top of the file.
pub(super) fn scope(prefix: &[u8]) -> Option<&[u8]> {
    prefix.strip_suffix(&[SEPARATOR])
}

/// A prefix, then those of the scopes round it.
pub(super) fn prefixes_outwards(innermost: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(innermost), |inner| scope(inner).map(prefix))
}

/// `@a`, `@a::@b` and so on, up to the whole path.
pub(super) fn steps(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memchr_iter(SEPARATOR, path).map(|at| &path[..at]).chain([path])
}

/// How a symbol's siblings refer to it.
pub(super) fn reference(key: &[u8]) -> String {
    let name = &key[prefix(key).len()..];
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$.".contains(byte);
    if name.first().copied().is_some_and(starts_word) && name.iter().all(is_plain) {
        return format!("@{}", name.escape_ascii());
    }
    let mut bytes = name.iter().copied();
    let unescaped = std::iter::from_fn(|| match bytes.next()? {
        ESCAPE => Some(bytes.next()? - b'0'),
        byte => Some(byte),
    });
    format!("@{}", quoted(unescaped))
}

pub(super) fn spell(key: &[u8]) -> String {
    let names = key[part_length(key)..].split(|&byte| byte == SEPARATOR);
    let names = names.filter(|name| name.first() != Some(&MADE_UP));
    names.map(|name| format!("@{}", super::text::shown(name))).collect::<Vec<_>>().join("::")
}
