//! Lists, dictionaries, strings and numbers inside text that is known to be well formed.

use std::borrow::Cow;
use std::str::FromStr;

use super::lexer::{Cursor, END};
use crate::ir::Span;

/// Text that spans point into.
#[derive(Clone, Copy)]
pub(super) struct Text<'a>(pub &'a [u8]);

impl<'a> Text<'a> {
    pub fn get(self, span: Span) -> &'a [u8] {
        &self.0[span.range()]
    }

    pub fn all(self) -> Span {
        Span::new(0, self.0.len())
    }

    pub fn cursor(self, span: Span) -> Cursor<'a> {
        Cursor::new(&self.0[..span.end as usize], span.start as usize)
    }

    /// The span without the brackets round it, if it has any.
    pub fn inside(self, span: Span) -> Span {
        match self.get(span) {
            [b'(' | b'[' | b'{' | b'<', .., _] => Span { start: span.start + 1, end: span.end - 1 },
            _ => span,
        }
    }

    /// What the commas part in a list, which may be in brackets.
    pub fn items(self, list: Span) -> impl Iterator<Item = Span> + use<'a> {
        self.bare_items(self.inside(list))
    }

    /// The same where a bracket at the start belongs to the first item.
    pub fn bare_items(self, list: Span) -> impl Iterator<Item = Span> + use<'a> {
        let mut cursor = self.cursor(list);
        std::iter::from_fn(move || {
            let start = cursor.start();
            if cursor.peek() == END { None } else { rest_of_item(&mut cursor, start) }
        })
    }

    pub fn entries(self, dictionary: Span) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let mut cursor = self.cursor(self.inside(dictionary));
        std::iter::from_fn(move || {
            (cursor.peek() != END).then_some(())?;
            let name = unquoted(self.get(cursor.token().ok()?));
            let start = if cursor.eat(b'=') { cursor.start() } else { cursor.end() };
            Some(Entry { name, value: rest_of_item(&mut cursor, start)? })
        })
    }

    /// Every token, brackets included.
    pub fn tokens(self, span: Span) -> impl Iterator<Item = Span> + use<'a> {
        let mut cursor = self.cursor(span);
        std::iter::from_fn(move || if cursor.peek() == END { None } else { cursor.token().ok() })
    }

    pub fn has_token(self, span: Span, wanted: &[u8]) -> bool {
        self.tokens(span).any(|token| self.get(token) == wanted)
    }
}

/// Reads up to and past the next comma, and gives what came before it from `start` on.
fn rest_of_item(cursor: &mut Cursor<'_>, start: usize) -> Option<Span> {
    while !matches!(cursor.peek(), b',' | END) {
        cursor.group().ok()?;
    }
    let item = cursor.since(start);
    cursor.eat(b',');
    Some(item)
}

/// An attribute of a dictionary. A unit attribute has an empty value.
pub(super) struct Entry<'a> {
    pub name: &'a [u8],
    pub value: Span,
}

pub(super) fn is_empty(span: Span) -> bool {
    span.start == span.end
}

pub(super) fn holds(span: Span, at: u32) -> bool {
    (span.start..span.end).contains(&at)
}

pub(super) fn tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    Text(text).tokens(Text(text).all()).map(|token| &text[token.range()])
}

pub(super) fn first_token(text: &[u8]) -> &[u8] {
    tokens(text).next().unwrap_or_default()
}

pub(super) fn items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    Text(list).items(Text(list).all()).map(|item| &list[item.range()])
}

/// What the first angle brackets hold, as in `dense<1>`.
pub(super) fn in_angles(text: &[u8]) -> Option<&[u8]> {
    let mut cursor = Cursor::new(text, 0);
    cursor.token().ok()?;
    let group = cursor.optional(b'<').ok().filter(|&group| !is_empty(group))?;
    Some(Text(text).get(Text(text).inside(group)))
}

/// The elements of an `array<i32: 1, 2>`.
pub(super) fn array_items(array: &[u8]) -> Option<impl Iterator<Item = &[u8]>> {
    Some(items(in_angles(array)?.split(|&byte| byte == b':').nth(1).unwrap_or_default()))
}

pub(super) fn number<T: FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// A name or string without its `@` and its quotes, but with its escapes.
pub(super) fn unquoted(token: &[u8]) -> &[u8] {
    match token.strip_prefix(b"@").unwrap_or(token) {
        [b'"', inside @ .., b'"'] => inside,
        bare => bare,
    }
}

/// The bytes that a name or string stands for.
pub(super) fn unescaped(token: &[u8]) -> Cow<'_, [u8]> {
    let mut rest = unquoted(token);
    if !rest.contains(&b'\\') {
        return rest.into();
    }
    let hex = |digit: &u8| char::from(*digit).to_digit(16).map(|digit| digit as u8);
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        let (byte, length) = match rest {
            [] => return bytes.into(),
            [b'\\', high, low, ..] if let (Some(high), Some(low)) = (hex(high), hex(low)) => {
                (high << 4 | low, 3)
            }
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte, ..] => (*byte, 2),
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// A piece of the input for a message: short, and without control characters.
pub(super) fn shown(text: &[u8]) -> String {
    let start = String::from_utf8_lossy(&text[..text.len().min(80)]);
    start.replace(char::is_control, "?")
}
