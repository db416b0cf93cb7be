//! Where an operation ends.
//!
//! The generic form says so exactly. A custom form ends where the next operation starts, and one
//! whose syntax is not known is taken to end with a line. Taking in too much is safe, since an
//! operation that may have done so stays with all that it mentions.

use globset::GlobSet;

use super::dialects::{self, Dialects, Form};
use super::lexer::{Cursor, END, Result, TypeSpans, indentation, starts_word};
use super::table::{Role, Symbol};
use super::text::{Entry, Text, is_empty, unquoted};
use crate::ir::Span;

/// The pieces of an operation that have a meaning of their own. One that is absent is empty.
#[derive(Clone, Copy, Default)]
pub(super) struct Parts {
    /// The parentheses round its operands, or round the values that it carries or takes.
    pub operands: Span,
    /// The dictionary inside `<{...}>`.
    pub properties: Span,
    pub attributes: Span,
    /// All the types after the colon or arrow.
    pub types: Span,
    /// The inputs of the last of those types, if that is a function's.
    pub inputs: Span,
    /// The results of the last of those types, or that type itself.
    pub outputs: Span,
    pub location: Span,
}

impl Parts {
    pub fn entries<'a>(&self, text: Text<'a>) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        text.entries(self.properties).chain(text.entries(self.attributes))
    }

    pub fn attribute(&self, text: Text<'_>, name: &str) -> Option<Span> {
        self.entries(text).find(|entry| entry.name == name.as_bytes()).map(|entry| entry.value)
    }

    /// Reads the generic form from its operands to its properties, and gives its list of successors.
    pub fn generic_head(&mut self, cursor: &mut Cursor<'_>) -> Result<Span> {
        if cursor.peek() != b'(' {
            return Err(cursor.expected("`(`"));
        }
        self.operands = cursor.group()?;
        let successors = cursor.optional(b'[')?;
        if cursor.eat(b'<') {
            self.properties = cursor.optional(b'{')?;
            cursor.expect(b'>')?;
        }
        Ok(successors)
    }

    /// Reads the generic form from the end of its regions.
    pub fn generic_tail(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        self.attributes = cursor.optional(b'{')?;
        cursor.expect(b':')?;
        let TypeSpans { whole, inputs, outputs } = cursor.ty()?;
        (self.types, self.inputs, self.outputs) = (whole, inputs, outputs);
        self.location = cursor.location()?;
        Ok(())
    }
}

/// Skips `%a, %b:2 =`, and says whether it was there.
pub(super) fn skip_results(cursor: &mut Cursor<'_>) -> bool {
    while cursor.peek() == b'%' {
        cursor.sigil_name();
        if cursor.eat(b':') && !(cursor.peek().is_ascii_digit() && cursor.token().is_ok()) {
            return false;
        }
        if !cursor.eat(b',') {
            return cursor.eat(b'=');
        }
    }
    false
}

/// The role of the operation that starts here, if one seems to. Only the built-in ones whose custom
/// forms are known have a role: the name of any other may be a mere word of its neighbour.
pub(super) fn operation_at(mut cursor: Cursor<'_>) -> Option<Role> {
    let role_of = |name| {
        let (dialects, found) = (Dialects::built_in(), Dialects::built_in().find(name));
        let is_typed = dialects.description(found.description).form == Form::Typed;
        if is_typed { found.role } else { Role::Unknown }
    };
    if cursor.peek() == b'%' && !skip_results(&mut cursor) {
        return None;
    }
    if cursor.peek() == b'"' {
        let name = cursor.token().ok()?;
        return (cursor.peek() == b'(').then(|| role_of(unquoted(cursor.get(name))));
    }
    let name = cursor.peek_word();
    let role = role_of(name);
    (role != Role::Unknown || name.contains(&b'.')).then_some(role)
}

/// Whether the last token needs another after it.
pub(super) fn is_unfinished(cursor: &Cursor<'_>) -> bool {
    matches!(cursor.previous(), b',' | b'=' | b':')
        || cursor.text()[..cursor.end()].ends_with(b"->")
}

pub(super) fn is_alias_definition(mut cursor: Cursor<'_>) -> bool {
    matches!(cursor.peek(), b'#' | b'!') && {
        cursor.sigil_name();
        cursor.eat(b'=') && cursor.peek() != b'%'
    }
}

/// Whether what comes next can be no part of the operation before it.
pub(super) fn is_closing(cursor: &mut Cursor<'_>) -> bool {
    matches!(cursor.peek(), END | b'}' | b')' | b']') || cursor.sees(b"{-#")
}

fn is_label(mut cursor: Cursor<'_>) -> bool {
    cursor.sigil_name();
    cursor.optional(b'(').is_ok() && cursor.eat(b':') && cursor.peek() != b'('
}

/// What the first tokens after a brace show it to open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Braces {
    Dictionary,
    Region,
    /// Nothing, or one word.
    Either,
}

pub(super) fn braces(mut cursor: Cursor<'_>) -> Braces {
    cursor.eat(b'{');
    let first = cursor.peek();
    if first == b'}' {
        return Braces::Either;
    }
    if !(first == b'"' || starts_word(first)) || cursor.token().is_err() {
        return Braces::Region;
    }
    match cursor.peek() {
        b'=' | b',' => Braces::Dictionary,
        b'}' if first == b'"' => Braces::Dictionary,
        b'}' => Braces::Either,
        _ => Braces::Region,
    }
}

/// What an operation's name may leave out.
#[derive(Clone, Copy, Default)]
pub(super) enum DefaultDialect<'a> {
    /// `builtin` and `func`, as in a module or a function.
    #[default]
    Standard,
    Described(&'a Dialects, &'a str),
    /// Any dialect, as in the region of an unknown operation.
    Unknown,
}

impl DefaultDialect<'_> {
    fn starts_operation(self, mut cursor: Cursor<'_>) -> bool {
        let Self::Described(dialects, dialect) = self else { return false };
        (cursor.peek() != b'%' || skip_results(&mut cursor))
            && dialects.find_in(dialect, cursor.peek_word()).role != Role::Unknown
    }
}

/// What is known of a custom form whose syntax is not.
#[derive(Default)]
pub(super) struct Unknown {
    pub has_regions: bool,
    /// It takes in something that may be an operation or a label of its own.
    pub is_doubtful: bool,
}

/// Skips the rest of an unknown custom form that began at `start`.
pub(super) fn skip_unknown(
    cursor: &mut Cursor<'_>,
    start: usize,
    default: DefaultDialect<'_>,
) -> Result<Unknown> {
    let indent = indentation(cursor.text(), start).len();
    let (mut unknown, name_end) = (Unknown::default(), cursor.end());
    while !is_closing(cursor) {
        let (byte, at) = (cursor.peek(), cursor.start());
        let is_new_line = cursor.is_at_new_line();
        match byte {
            b'{' => unknown.has_regions |= braces(*cursor) == Braces::Region,
            b'(' | b'[' => unknown.has_regions |= holds_braces(*cursor)?,
            _ if is_unfinished(cursor) => {}
            b'^' if is_label(*cursor) && is_new_line => break,
            b'^' => unknown.is_doubtful = true,
            b'#' | b'!' if is_new_line && is_alias_definition(*cursor) => break,
            _ => match operation_at(*cursor) {
                None if !default.starts_operation(*cursor) => {}
                None if is_new_line => break,
                None => unknown.is_doubtful = true,
                Some(Role::Unknown) if starts_word(byte) => {
                    let is_indented = indentation(cursor.text(), at).len() > indent;
                    if is_new_line && !is_indented {
                        break;
                    }
                    unknown.is_doubtful |= is_new_line;
                }
                Some(_) if is_new_line => break,
                Some(Role::Symbol(symbol)) if symbol != Symbol::Module => break,
                Some(_) => unknown.is_doubtful |= byte != b'"' || cursor.end() != name_end,
            },
        }
        free_group(cursor)?;
    }
    Ok(unknown)
}

/// A token or a group of a form whose syntax is not known, in which angle brackets need not pair up.
pub(super) fn free_group(cursor: &mut Cursor<'_>) -> Result<Span> {
    if cursor.peek() == b'<' { cursor.token() } else { cursor.group() }
}

/// Whether the rest of a custom form holds a word that may be the name of another operation,
/// and that is not among the names declared `pure`.
pub(super) fn may_hold_operation(
    mut rest: Cursor<'_>,
    keywords: &[String],
    pure: &GlobSet,
    default: DefaultDialect<'_>,
) -> bool {
    let is_keyword = |word: &[u8]| keywords.iter().any(|keyword| keyword.as_bytes() == word);
    let (has_short_names, mut previous) = (!matches!(default, DefaultDialect::Standard), &b""[..]);
    while rest.peek() != END {
        let word = rest.peek_word();
        let is_full_name = word.contains(&b'.')
            && previous != b"<"
            && !is_keyword(previous)
            && !str::from_utf8(word).is_ok_and(|name| pure.is_match(name));
        let is_short_name = has_short_names
            && (rest.peek() == b'%' || !word.is_empty() && !is_keyword(word))
            && rest.is_at_new_line();
        if (is_full_name || is_short_name) && !is_unfinished(&rest) {
            return true;
        }
        let Ok(group) = free_group(&mut rest) else { return true };
        previous = rest.get(group);
    }
    false
}

pub(super) fn holds_braces(mut cursor: Cursor<'_>) -> Result<bool> {
    let group = cursor.group()?;
    let text = Text(cursor.text());
    let opens_region = |token: Span| {
        text.get(token) == b"{"
            && braces(Cursor::new(text.0, token.start as usize)) == Braces::Region
    };
    Ok(text.tokens(group).any(opens_region))
}

/// Reads an operation's name, and says whether it is in the generic form.
pub(super) fn operation_name(
    cursor: &mut Cursor<'_>,
    dialects: &Dialects,
    default: DefaultDialect<'_>,
) -> Result<(Span, dialects::Entry, bool)> {
    let is_generic = cursor.peek() == b'"';
    if !is_generic && !starts_word(cursor.peek()) {
        return Err(cursor.expected("an operation"));
    }
    let token = cursor.token()?;
    let span =
        Span { start: token.start + u32::from(is_generic), end: token.end - u32::from(is_generic) };
    let name = cursor.get(span);
    let entry = match default {
        _ if name.contains(&b'.') => dialects.find(name),
        // The generic form has no default dialect.
        _ if is_generic => dialects::Entry::UNKNOWN,
        DefaultDialect::Unknown => dialects::Entry::UNKNOWN,
        DefaultDialect::Described(_, dialect) => dialects.find_in(dialect, name),
        DefaultDialect::Standard => match dialects.find(name) {
            dialects::Entry::UNKNOWN => {
                return Err(
                    Cursor::new(cursor.text(), span.start as usize).expected("an operation")
                );
            }
            entry => entry,
        },
    };
    Ok((span, entry, is_generic))
}

/// Skips the rest of any operation of a module that began at `start`.
pub(super) fn skip_operation(
    cursor: &mut Cursor<'_>,
    start: usize,
    generic: bool,
) -> Result<(Parts, Unknown)> {
    let mut parts = Parts::default();
    if !generic {
        return Ok((parts, skip_unknown(cursor, start, DefaultDialect::Standard)?));
    }
    parts.generic_head(cursor)?;
    let has_regions = !is_empty(cursor.optional(b'(')?);
    parts.generic_tail(cursor)?;
    Ok((parts, Unknown { has_regions, is_doubtful: false }))
}
