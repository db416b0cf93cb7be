//! Between text and tree, through the `ron` crate.

use std::ops::Range;

use ron::ser::PrettyConfig;
use ron::{Deserializer, Error, Options};
use serde::de::DeserializeOwned;

use super::outline::{Outline, Place};
use super::{Item, Op, tokens};
use crate::formats::ParseError;
use crate::formats::stack::with_stack;

/// The extensions of RON that a file enables.
pub(super) type Dialect = ron::extensions::Extensions;

pub(super) fn utf8(bytes: &[u8]) -> Result<&str, ParseError> {
    str::from_utf8(bytes)
        .map_err(|error| ParseError::new(error.valid_up_to(), "the text is not UTF-8"))
}

/// A file's dialect, and where its value starts.
pub(super) fn preamble(text: &str) -> Result<(Dialect, usize), ParseError> {
    let rest = tokens::with_line_feeds(text.strip_prefix('\u{feff}').unwrap_or(text));
    let reader = Deserializer::from_str(&rest)
        .map_err(|error| located(tokens::first(text, text.len() - rest.len()), &error.code))?;
    Ok((reader.extensions(), text.len() - reader.remainder().len()))
}

/// Reads the value at `place` as if the list at `skipped` were empty.
///
/// The tree's types nest only through the lists that are skipped, so any stack will do.
pub(super) fn parse_shallow<T: DeserializeOwned>(
    place: Place<'_>,
    skipped: Option<Place<'_>>,
    dialect: Dialect,
) -> Result<T, ParseError> {
    let (text, Range { start, end }) = (place.source(), place.span().range());
    let gap = match skipped.map(|list| list.span().range()) {
        Some(list) if text[list.clone()].starts_with('[') => list.start + 1..list.end - 1,
        _ => end..end,
    };
    parse(&[&text[start..gap.start], &text[gap.end..end]].concat(), dialect).map_err(|error| {
        let offset = start + error.offset;
        ParseError { offset: if offset < gap.start { offset } else { offset + gap.len() }, ..error }
    })
}

/// Reads the item in a chunk, and hands it to `work` on a stack that is deep enough for it.
pub(super) fn with_item<T: Send>(
    chunk: &[u8],
    dialect: Dialect,
    work: impl FnOnce(Item, Place<'_>) -> Result<T, ParseError> + Send,
) -> Result<T, ParseError> {
    let outline = Outline::new(utf8(chunk)?, 0, usize::MAX)?;
    let place = outline.root().child(0);
    with_stack(outline.depth, || work(parse_shallow(place, None, dialect)?, place))
}

fn parse<T: DeserializeOwned>(text: &str, dialect: Dialect) -> Result<T, ParseError> {
    let options = options(dialect | Dialect::IMPLICIT_SOME);
    let text = tokens::with_line_feeds(text);
    let mut reader = Deserializer::from_str_with_options(&text, &options)
        .map_err(|error| located(0, &error.code))?;
    let value = T::deserialize(&mut reader).and_then(|value| reader.end().map(|()| value));
    value.map_err(|error| located(text.len() - reader.remainder().len(), &error))
}

fn options(dialect: Dialect) -> Options {
    Options::default().without_recursion_limit().with_default_extension(dialect)
}

fn located(offset: usize, error: &Error) -> ParseError {
    let unknown = |what: &str, found: &str, expected: &[&str]| {
        let distance = |name: &str| strsim::osa_distance(name, found);
        let nearest = expected.iter().min_by_key(|name| distance(name));
        let hint = nearest.filter(|name| distance(name) <= 2).map(|name| format!("; try `{name}`"));
        let message = format!("unknown {what} `{found}`{}", hint.unwrap_or_default());
        ParseError::new(offset.saturating_sub(found.len()), message)
    };
    match error {
        Error::NoSuchEnumVariant { expected, found, outer } => match outer.as_deref() {
            Some("Op") => unknown("operation", found, expected),
            outer => unknown(&outer.unwrap_or("name").to_lowercase(), found, expected),
        },
        Error::NoSuchStructField { expected, found, .. } => unknown("field", found, expected),
        _ => {
            let mut message = error.to_string();
            message.get_mut(..1).map(str::make_ascii_lowercase);
            ParseError::new(offset, message)
        }
    }
}

/// `new_line` ends a line and indents the next.
pub(super) fn print(item: &Item, new_line: &str, dialect: Dialect) -> String {
    // Indenting without a limit would make the text grow with the square of the depth.
    let style = PrettyConfig::new().compact_structs(true).depth_limit(24);
    let style = style.new_line(new_line.to_owned());
    with_stack(2 * height(item), || options(dialect).to_string_pretty(item, style))
        .expect("every tree can be written as RON")
}

pub(super) fn height(item: &Item) -> usize {
    let Item::Function { body, .. } = item else { return 0 };
    let level = |ops: &Vec<_>| {
        let below: Vec<&Op> = ops.iter().copied().flat_map(Op::children).collect();
        (!below.is_empty()).then_some(below)
    };
    std::iter::successors(Some(body.iter().collect()), level).count()
}
