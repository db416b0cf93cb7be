//! Just enough of RON's syntax to tell where values begin and end.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr_iter, memchr2, memmem};

use crate::formats::ParseError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    /// An opening bracket, given as the one that closes it.
    Open(u8),
    Close(u8),
    Comma,
    Colon,
    /// A name, number or string.
    Atom,
}

pub(super) struct Tokens<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, at: usize) -> Self {
        Self { text, at }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn skip_blanks_and_comments(&mut self) -> Result<(), ParseError> {
        loop {
            let rest = self.rest().trim_start_matches(is_blank);
            self.at = self.text.len() - rest.len();
            self.at += match rest.as_bytes() {
                [b'/', b'/', ..] => memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len()),
                bytes @ [b'/', b'*', ..] => {
                    block_comment_len(bytes).ok_or_else(|| self.unclosed("comment"))?
                }
                _ => return Ok(()),
            };
        }
    }

    fn token(&self, first: u8) -> Result<(Token, usize), ParseError> {
        Ok(match first {
            b'(' => (Token::Open(b')'), 1),
            b'[' => (Token::Open(b']'), 1),
            b'{' => (Token::Open(b'}'), 1),
            b')' | b']' | b'}' => (Token::Close(first), 1),
            b',' => (Token::Comma, 1),
            b':' => (Token::Colon, 1),
            _ => (Token::Atom, atom_len(self.rest()).ok_or_else(|| self.unclosed("string"))?),
        })
    }

    fn unclosed(&self, what: &str) -> ParseError {
        ParseError::new(self.at, format!("this {what} is never closed"))
    }

    pub fn next(&mut self) -> Result<Option<(Token, Range<usize>)>, ParseError> {
        self.skip_blanks_and_comments()?;
        let Some(first) = self.rest().bytes().next() else { return Ok(None) };
        let (token, len) = self.token(first)?;
        self.at += len;
        Ok(Some((token, self.at - len..self.at)))
    }
}

/// Where the first token at or after `from` starts.
pub(super) fn first(text: &str, from: usize) -> usize {
    Tokens::new(text, from).next().ok().flatten().map_or(from, |(_, range)| range.start)
}

/// The last token before the end of the text, or before its first error.
pub(super) fn last(text: &str) -> Option<(Token, Range<usize>)> {
    let mut tokens = Tokens::new(text, 0);
    std::iter::from_fn(|| tokens.next().ok().flatten()).last()
}

/// The text with a line feed for each lone carriage return between its tokens, since the `ron` crate
/// lets a comment run on past those.
pub(super) fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if memchr_iter(b'\r', text.as_bytes()).all(|at| text[at..].starts_with("\r\n")) {
        return text.into();
    }
    let (mut tokens, mut clean) = (Tokens::new(text, 0), String::with_capacity(text.len()));
    while let Ok(Some((_, token))) = tokens.next() {
        clean += &text[clean.len()..token.start].replace('\r', "\n");
        clean += &text[token];
    }
    clean += &text[clean.len()..].replace('\r', "\n");
    clean.into()
}

fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t'..='\r' | '\u{85}' | '\u{200e}' | '\u{200f}' | '\u{2028}' | '\u{2029}')
}

/// Block comments nest.
fn block_comment_len(bytes: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (1_usize, 2);
    while depth > 0 {
        (depth, at) = match bytes.get(at..at + 2)? {
            b"/*" => (depth + 1, at + 2),
            b"*/" => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}

/// `None` for a string without an end.
fn atom_len(text: &str) -> Option<usize> {
    let ends_word = |c| matches!(c, '(' | ')' | '[' | ']' | '{' | '}' | ',' | ':' | '"' | '/');
    let word = text.find(|c| ends_word(c) || is_blank(c)).unwrap_or(text.len());
    let Some(contents) = text[word..].strip_prefix('"') else { return Some(word.max(1)) };
    let rest = match text[..word].strip_prefix('r') {
        Some(hashes) => {
            let end = format!("\"{hashes}");
            memmem::find(contents.as_bytes(), end.as_bytes())? + end.len()
        }
        None => escaped_len(contents.as_bytes())?,
    };
    Some(word + 1 + rest)
}

fn escaped_len(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}
