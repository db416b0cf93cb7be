//! Symbols' names as people type and read them.

mod copies;
mod dotted;
mod patterns;
mod spellings;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

pub use copies::{is_numbered, original, originals};
pub use dotted::Dotted;
pub use patterns::Patterns;
pub use spellings::{demangled, generic, is_in_rust_library, is_reserved, path, word};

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
    // Comparing two names takes the product of their lengths.
    const MAX_COMPARED_BYTES: usize = 300;
    if wanted.len() > MAX_COMPARED_BYTES {
        return None;
    }
    let allowed = 1 + wanted.len() / 3;
    let distance = |name: &str| {
        let is_near = name.len().abs_diff(wanted.len()) <= allowed;
        is_near.then(|| strsim::osa_distance(wanted, name)).filter(|&edits| edits <= allowed)
    };
    let scored = names.flat_map(|name| {
        let path = path(name);
        let by_end = patterns::ends(&path).filter_map(distance).min().map(|edits| (edits, true));
        let by_path = [distance(&path).map(|edits| (edits, false)), by_end];
        let by_path = by_path.into_iter().flatten().min().map(|score| (score, path));
        by_path.into_iter().chain(distance(name).map(|edits| ((edits, false), name.to_owned())))
    });
    scored.min().map(|(_, name)| name)
}
