//! The symbol references in a text, at any depth of an attribute, type or alias.

use memchr::{memchr, memchr_iter, memrchr};
use rustc_hash::FxHashSet;

use super::aliases::Aliases;
use super::key;
use super::lexer::{Cursor, END};
use super::text::{Text, unquoted};
use crate::formats::MAX_NESTING;
use crate::ir::{Key, Span};

pub(super) struct Reference {
    /// Where it stands, or where the alias that holds it is used.
    pub at: u32,
    /// Relative to a scope.
    pub path: Key,
}

/// In the order of the text. Those in locations are left out, since they keep nothing alive.
pub(super) fn references(text: &[u8], aliases: &Aliases) -> Vec<Reference> {
    let quick = if aliases.mention_symbols() { None } else { outside_strings(text) };
    quick.unwrap_or_else(|| thorough(text, aliases))
}

/// The strings of the attribute `llvm.module_asm`.
pub(super) fn assembly_of_module(text: &[u8]) -> impl Iterator<Item = Span> {
    let text = Text(text);
    let from_name =
        text.tokens(text.all()).skip_while(move |&t| unquoted(text.get(t)) != b"llvm.module_asm");
    let list = from_name.skip(1).take_while(move |&token| !matches!(text.get(token), b"]" | b"}"));
    list.filter(move |&token| text.get(token)[0] == b'"')
}

/// Reads only the lines with an `@`. `None` if one is in a string, whose context then matters.
fn outside_strings(text: &[u8]) -> Option<Vec<Reference>> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(at) = memchr(b'@', &text[from..]).map(|at| from + at) {
        // A string may hold a carriage return, so only a line feed is sure to lie outside one.
        let line = memrchr(b'\n', &text[from..at]).map_or(from, |found| from + found + 1);
        let mut cursor = Cursor::new(text, line);
        while cursor.start() < at {
            if cursor.location().ok()?.end == 0 {
                let token = cursor.token().ok()?;
                (token.end as usize <= at).then_some(())?;
            }
        }
        if cursor.start() == at {
            found.push(Reference { at: at as u32, path: path(&mut cursor) });
        }
        from = cursor.start();
    }
    Some(found)
}

fn thorough(text: &[u8], aliases: &Aliases) -> Vec<Reference> {
    let mut found = Vec::new();
    scan(text, |at, item| match item {
        Found::Path(path) => found.push(Reference { at, path }),
        Found::Alias(name) if aliases.with_symbols(name).is_some() => {
            found
                .extend(behind_alias(name, aliases).into_iter().map(|path| Reference { at, path }));
        }
        Found::Alias(_) => {}
    });
    found
}

fn behind_alias<'a>(name: &'a [u8], aliases: &'a Aliases) -> Vec<Key> {
    let (mut paths, mut seen, mut waiting) = (Vec::new(), FxHashSet::default(), vec![name]);
    while let Some(name) = waiting.pop() {
        if let Some(value) = aliases.with_symbols(name).filter(|_| seen.insert(name)) {
            scan(value, |_, item| match item {
                Found::Path(path) => paths.push(path),
                Found::Alias(name) => waiting.push(name),
            });
        }
    }
    paths
}

enum Found<'a> {
    Path(Key),
    Alias(&'a [u8]),
}

fn scan<'a>(text: &'a [u8], mut visit: impl FnMut(u32, Found<'a>)) {
    let mut cursor = Cursor::new(text, 0);
    // Only its dialect knows what the inside of `#dialect<...>` means, so strings count there.
    let mut opaque_until = 0;
    while cursor.location().is_ok() && cursor.peek() != END {
        let (byte, at) = (cursor.peek(), cursor.start());
        if byte == b'@' {
            visit(at as u32, Found::Path(path(&mut cursor)));
            continue;
        }
        let Ok(token) = cursor.token() else { return };
        match byte {
            b'#' | b'!' if cursor.peek() != b'<' => {
                visit(token.start, Found::Alias(cursor.get(token)))
            }
            b'#' | b'!' if at >= opaque_until => {
                opaque_until = { cursor }.group().map_or(text.len(), |group| group.end as usize);
            }
            b'"' if at < opaque_until => {
                let string = &text[..token.end as usize - 1];
                for sign in memchr_iter(b'@', &string[at..]) {
                    visit(token.start, Found::Path(path(&mut Cursor::new(string, at + sign))));
                }
            }
            _ => {}
        }
    }
}

/// Reads `@a::@b`, and always moves on.
fn path(cursor: &mut Cursor<'_>) -> Key {
    let mut path = Key::new();
    for _ in 0..=MAX_NESTING {
        let Ok(name) = cursor.token() else {
            cursor.eat(b'@');
            break;
        };
        key::push_name(&mut path, cursor.get(name));
        let mut ahead = *cursor;
        if !(ahead.eat(b':') && ahead.eat(b':') && ahead.peek() == b'@') {
            break;
        }
        *cursor = ahead;
        key::enter(&mut path);
    }
    path
}
