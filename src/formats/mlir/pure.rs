//! Which globs of `--pure` name an operation of a text.

use std::collections::BTreeSet;

use globset::GlobSet;
use rustc_hash::FxHashSet;

use super::lexer::starts_word;
use super::text::{tokens, unquoted};
use crate::formats::Reading;

/// The positions of the globs that match the name of some operation.
pub(super) fn matched(pure: &GlobSet, text: &[u8]) -> BTreeSet<usize> {
    if pure.is_empty() {
        return BTreeSet::new();
    }
    let words = tokens(text).filter(|token| token[0] == b'"' || starts_word(token[0]));
    let names: FxHashSet<_> = words.map(unquoted).filter(|name| name.contains(&b'.')).collect();
    names.into_iter().flat_map(str::from_utf8).flat_map(|name| pure.matches(name)).collect()
}

pub(super) fn warnings(reading: &Reading, text: &[u8]) -> Vec<String> {
    let matched = matched(&reading.pure, text);
    let globs = reading.pure_globs.iter().enumerate();
    let unmatched = globs.filter(|(position, _)| !matched.contains(position));
    unmatched.map(|(_, glob)| format!("--pure `{glob}` matches no operation")).collect()
}
