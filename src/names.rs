//! Symbols' names as people type and read them.

use std::borrow::Cow;

use globset::{Glob, GlobSet, GlobSetBuilder};
use smallvec::SmallVec;

/// A Rust name without its hash, or a C++ name without its parameters.
pub fn demangled(name: &str) -> Option<String> {
    if let Ok(rust) = rustc_demangle::try_demangle(name) {
        return Some(format!("{rust:#}"));
    }
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    cpp_demangle::Symbol::new(name.starts_with("_Z").then_some(name)?)
        .ok()?
        .demangle_with_options(&options)
        .ok()
}

/// Text in which nothing can act on a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// The name nearest to one that was not found, if any is near.
pub fn suggestion<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Option<String> {
    let allowed = 1 + wanted.len() / 3;
    let spellings = names
        .flat_map(|name| [Some(Cow::Borrowed(name)), demangled(name).map(Cow::Owned)])
        .flatten();
    let near = spellings.filter(|name| name.len().abs_diff(wanted.len()) <= allowed);
    let scored = near.map(|name| (strsim::osa_distance(wanted, &name), name));
    scored.filter(|(distance, _)| *distance <= allowed).min().map(|(_, name)| name.into_owned())
}

/// Names and globs, each of which may match a symbol's raw or demangled name.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    texts: Vec<String>,
    globs: GlobSet,
    /// The position in `texts` of each glob. A text that is no valid glob matches only itself.
    positions: Vec<u32>,
}

impl Patterns {
    /// Each text comes with whether it may be a glob.
    pub fn new<'a>(patterns: impl IntoIterator<Item = (&'a str, bool)>) -> Self {
        let (mut texts, mut globs, mut positions) = (Vec::new(), GlobSetBuilder::new(), Vec::new());
        for (text, is_glob) in patterns {
            if is_glob
                && text.contains(['*', '?', '[', '{'])
                && let Ok(glob) = Glob::new(text)
            {
                globs.add(glob);
                positions.push(texts.len() as u32);
            }
            texts.push(text.to_owned());
        }
        Self { texts, globs: globs.build().unwrap_or_default(), positions }
    }

    pub fn globs(texts: &[String]) -> Self {
        Self::new(texts.iter().map(|text| (text.as_str(), true)))
    }

    pub fn texts(&self) -> &[String] {
        &self.texts
    }

    /// The positions of the patterns that match, in order.
    pub fn matching(&self, name: &str) -> SmallVec<[u32; 2]> {
        // Demangling is slow, and a plain word survives mangling as it is.
        let may_match_demangled = |text: &String| {
            name.contains(text)
                || !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        let readable =
            self.texts.iter().any(may_match_demangled).then(|| demangled(name)).flatten();
        let mut found = SmallVec::new();
        for spelling in [name].into_iter().chain(readable.as_deref()) {
            found.extend(
                self.texts
                    .iter()
                    .zip(0..)
                    .filter(|(text, _)| *text == spelling)
                    .map(|(_, position)| position),
            );
            if !self.positions.is_empty() {
                found.extend(
                    self.globs.matches(spelling).into_iter().map(|glob| self.positions[glob]),
                );
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
