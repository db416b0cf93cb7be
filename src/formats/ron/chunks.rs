//! Cuts a file into one chunk for each item.
//!
//! A chunk runs from the comma before an item to the comma after it, so any chunk can go and leave
//! valid text, and no boundary depends on what a neighbour holds.

use bytes::Bytes;

use super::header::header;
use super::outline::{Outline, Place};
use super::text::{self, Dialect};
use super::tokens::{self, Token};
use super::{Module, VERSION};
use crate::formats::{Chunk, ParseError};
use crate::ir::Header;

/// Also gives the version of the format.
pub(super) fn split(bytes: &[u8]) -> Result<(Dialect, u32, Vec<Chunk>), ParseError> {
    let text = text::utf8(bytes)?;
    let (dialect, start) = text::preamble(text)?;
    let outline = Outline::new(text, start, 3)?;
    let module = outline.root().children().next().filter(|module| module.label().is_empty());
    let module = module.ok_or_else(|| ParseError::new(start, "expected `Module(`"))?;
    check_version(module, dialect)?;
    let Module { version, .. } = text::parse_shallow(module, module.find("items"), dialect)?;
    if module.has_comma() {
        return Err(ParseError::new(module.end() - 1, "expected the end of the file"));
    }

    let list = module.field("items");
    let items = items(list, list.start() + 1, dialect)?;
    let head = list.start() + 1;
    let tail = text.len() - head - items.iter().map(|chunk| chunk.len).sum::<usize>();
    Ok((dialect, version, [filler(head)].into_iter().chain(items).chain([filler(tail)]).collect()))
}

/// Comes before all else, since a newer file may well hold what this release does not know.
fn check_version(module: Place<'_>, dialect: Dialect) -> Result<(), ParseError> {
    let Some(place) = module.find("version") else { return Ok(()) };
    let problem = version_problem(text::parse_shallow(place, None, dialect)?);
    problem.map_or(Ok(()), |problem| Err(place.error(problem)))
}

pub(super) fn version_problem(version: u32) -> Option<String> {
    match version {
        1..=VERSION => None,
        0 => Some("versions of the format start at 1".into()),
        _ => Some(format!(
            "version {version} of the format needs a newer whylive: this one reads up to {VERSION}"
        )),
    }
}

fn filler(len: usize) -> Chunk {
    Chunk { len, header: None }
}

fn items(list: Place<'_>, mut start: usize, dialect: Dialect) -> Result<Vec<Chunk>, ParseError> {
    let chunk = |place: Place<'_>| {
        if !place.label().is_empty() {
            return Err(place.error("an item takes no label"));
        }
        let item = text::parse_shallow(place, place.find("body"), dialect)?;
        let len = place.end() - std::mem::replace(&mut start, place.end());
        Ok(Chunk { len, header: Some(header(&item).into()) })
    };
    list.children().map(chunk).collect()
}

/// Succeeds only with the very chunks that [`split`] would cut.
pub(super) fn resplit(
    old: &[(Option<&Header>, &Bytes)],
    mut new: &[u8],
    dialect: Dialect,
) -> Option<Vec<Chunk>> {
    let (mut old, mut head, mut tail) = (old, None, None);
    if let [(None, text), rest @ ..] = old {
        (old, head, new) = (rest, Some(filler(text.len())), new.strip_prefix(&text[..])?);
    }
    if let [rest @ .., (None, text)] = old {
        (old, tail, new) = (rest, Some(filler(text.len())), new.strip_suffix(&text[..])?);
    }
    let (_, last_before) = old.last()?;

    let outline = Outline::new(text::utf8(new).ok()?, 0, 1).ok()?;
    let last = outline.root().children().last();
    let ends_list = tail.is_some() || !last_before.ends_with(b",");
    let fits =
        last.map_or(0, Place::end) == new.len() && (ends_list || last.is_none_or(Place::has_comma));
    let items = items(outline.root(), 0, dialect).ok().filter(|_| fits)?;
    Some(head.into_iter().chain(items).chain(tail).collect())
}

/// The text that adds the item `new` after the chunk `last`.
pub(super) fn addition(last: &[u8], new: &str) -> String {
    let separator = if last.ends_with(b",") || last.ends_with(b"[") { "" } else { "," };
    format!("{separator}\n    {}", with_comma(new))
}

/// The text of an item as it must stand in a list.
pub(super) fn with_comma(item: &str) -> String {
    let Some((last, range)) = tokens::last(item) else { return item.to_owned() };
    let (code, comments) = item.trim_end().split_at_checked(range.end).unwrap_or((item, ""));
    let comma = if last == Token::Comma { "" } else { "," };
    // A line comment would swallow whatever comes next.
    format!("{code}{comma}{comments}{}", if comments.is_empty() { "" } else { "\n" })
}
