//! Where an operation ends.
//!
//! The generic form says so exactly. A custom form ends where the next operation starts, and one
//! that is not in the table is taken to end with a line. Taking in too much is safe, since an
//! unknown operation stays with all that it mentions.

use super::lexer::{Cursor, END, Result, TypeSpans, indentation, starts_word};
use super::table::{Role, Symbol};
use super::text::{Entry, Text, unquoted};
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

/// The role of the operation that starts here, if one seems to.
pub(super) fn operation_at(mut cursor: Cursor<'_>) -> Option<Role> {
    if cursor.peek() == b'%' && !skip_results(&mut cursor) {
        return None;
    }
    if cursor.peek() == b'"' {
        let name = cursor.token().ok()?;
        return (cursor.peek() == b'(').then(|| Role::of(unquoted(cursor.get(name))));
    }
    let name = cursor.peek_word();
    let role = Role::of(name);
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

/// What is known of a custom form that is not in the table.
#[derive(Default)]
pub(super) struct Unknown {
    pub has_regions: bool,
    /// It takes in something that may be an operation or a label of its own.
    pub is_doubtful: bool,
}

/// Skips the rest of an unknown custom form that began at `start`.
pub(super) fn skip_unknown(cursor: &mut Cursor<'_>, start: usize) -> Result<Unknown> {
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
                None => {}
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
        match byte {
            // Angle brackets need not pair up here.
            b'<' => cursor.token()?,
            _ => cursor.group()?,
        };
    }
    Ok(unknown)
}

fn holds_braces(mut cursor: Cursor<'_>) -> Result<bool> {
    let group = cursor.group()?;
    let text = Text(cursor.text());
    let opens_region = |token: Span| {
        text.get(token) == b"{"
            && braces(Cursor::new(text.0, token.start as usize)) == Braces::Region
    };
    Ok(text.tokens(group).any(opens_region))
}

/// Reads an operation's name, and says whether it is in the generic form.
pub(super) fn operation_name(cursor: &mut Cursor<'_>) -> Result<(Span, Role, bool)> {
    let is_generic = cursor.peek() == b'"';
    if !is_generic && !starts_word(cursor.peek()) {
        return Err(cursor.expected("an operation"));
    }
    let token = cursor.token()?;
    let name =
        Span { start: token.start + u32::from(is_generic), end: token.end - u32::from(is_generic) };
    let role = Role::of(cursor.get(name));
    let is_short = || !cursor.get(name).contains(&b'.');
    match role {
        Role::Unknown if !is_generic && is_short() => {
            Err(Cursor::new(cursor.text(), name.start as usize).expected("an operation"))
        }
        // The generic form has no default dialect.
        _ if is_generic && is_short() => Ok((name, Role::Unknown, true)),
        _ => Ok((name, role, is_generic)),
    }
}

/// Skips the rest of any operation that began at `start`.
pub(super) fn skip_operation(cursor: &mut Cursor<'_>, start: usize, generic: bool) -> Result<()> {
    if !generic {
        return skip_unknown(cursor, start).map(drop);
    }
    let mut parts = Parts::default();
    parts.generic_head(cursor)?;
    cursor.optional(b'(')?;
    parts.generic_tail(cursor)
}
