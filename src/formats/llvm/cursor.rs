//! The lexer. It makes no tokens: the parser asks for what it expects, straight from the bytes.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memmem};

use crate::formats::{MAX_NESTING, ParseError};
use crate::ir::Span;

pub(super) type Parse<T> = Result<T, ParseError>;

const DIGIT: u8 = 1;
/// Part of a keyword.
const WORD: u8 = 2;
/// Part of an unquoted name.
const NAME: u8 = 4;
const SPACE: u8 = 8;
/// Starts white space or a comment.
const TRIVIA: u8 = 16;
/// A bracket, an `@`, or the start of a string or comment.
const SPECIAL: u8 = 32;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' => DIGIT | WORD | NAME,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => WORD | NAME,
            b'-' | b'$' | b'.' => NAME,
            b' ' | b'\t' | b'\n' | b'\r' => SPACE | TRIVIA,
            b';' | b'/' => TRIVIA | SPECIAL,
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'"' | b'@' => SPECIAL,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

fn is(byte: u8, class: u8) -> bool {
    CLASSES[byte as usize] & class != 0
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    is(byte, NAME)
}

/// What follows a sigil. `%5` and `%"5"` are different names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name<'t> {
    Number(u32),
    Text(Cow<'t, [u8]>),
}

impl Name<'_> {
    pub fn into_owned(self) -> Name<'static> {
        match self {
            Self::Number(number) => Name::Number(number),
            Self::Text(text) => Name::Text(Cow::Owned(text.into_owned())),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    pub text: &'t [u8],
    /// The start of the next token.
    pub at: usize,
    /// The end of the last one.
    pub end: usize,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t [u8], at: usize) -> Self {
        let mut cursor = Self { text, at, end: at };
        cursor.advance(at);
        cursor
    }

    /// Zero past the end.
    #[inline]
    pub fn byte(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(0)
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    pub fn starts_line(&self) -> bool {
        self.text[self.end..self.at].iter().any(|byte| matches!(byte, b'\n' | b'\r'))
    }

    /// From `start` to the end of the last token.
    pub fn since(&self, start: usize) -> Span {
        Span::new(start, self.end)
    }

    /// Ends the current token at `end`.
    #[inline]
    pub fn advance(&mut self, end: usize) {
        self.end = end;
        self.at = end + usize::from(self.byte(end) == b' ');
        if is(self.peek(), TRIVIA) {
            self.skip_trivia();
        }
    }

    fn skip_trivia(&mut self) {
        loop {
            self.at = self.run(self.at, SPACE);
            match self.comment_end(self.at) {
                Some(end) => self.at = end,
                None => return,
            }
        }
    }

    #[inline]
    fn comment_end(&self, at: usize) -> Option<usize> {
        match self.byte(at) {
            b';' => Some(line_break(self.text, at)),
            b'/' if self.byte(at + 1) == b'*' => {
                memmem::find(&self.text[at + 2..], b"*/").map(|length| at + length + 4)
            }
            _ => None,
        }
    }

    #[inline]
    fn run(&self, mut at: usize, class: u8) -> usize {
        while self.text.get(at).is_some_and(|&byte| is(byte, class)) {
            at += 1;
        }
        at
    }

    /// The same for a run that may well be a mangled name: one branch for every eight bytes.
    #[inline]
    fn long_run(&self, mut at: usize, class: u8) -> usize {
        while let Some(bytes) = self.text.get(at..).and_then(<[u8]>::first_chunk::<8>) {
            let misses = bytes.map(|byte| !CLASSES[byte as usize] & class);
            match u64::from_le_bytes(misses) {
                0 => at += 8,
                misses => return at + misses.trailing_zeros() as usize / 8,
            }
        }
        self.run(at, class)
    }

    #[cold]
    pub fn expected(&self, what: &str) -> ParseError {
        let found = if self.is_done() { ", but the text ends" } else { "" };
        ParseError::new(
            if self.is_done() { self.end } else { self.at },
            format!("expected {what}{found}"),
        )
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(self.at + 1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Parse<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(&format!("`{}`", byte as char))) }
    }

    /// The keyword that comes next, or nothing.
    #[inline]
    pub fn word(&self) -> &'t [u8] {
        &self.text[self.at..self.run(self.at, WORD)]
    }

    /// Passes what [`Self::word`] gave.
    #[inline]
    pub fn pass(&mut self, word: &[u8]) {
        self.advance(self.at + word.len());
    }

    #[inline]
    pub fn take_word(&mut self) -> &'t [u8] {
        let word = self.word();
        self.pass(word);
        word
    }

    #[inline]
    pub fn keyword(&mut self, word: &str) -> bool {
        let found = self.text[self.at..].starts_with(word.as_bytes())
            && !is(self.byte(self.at + word.len()), WORD);
        if found {
            self.pass(word.as_bytes());
        }
        found
    }

    pub fn expect_keyword(&mut self, word: &str) -> Parse<()> {
        if self.keyword(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    /// The offset after the closing quote of the string that opens at `open`.
    pub fn string_end(&self, open: usize) -> Parse<usize> {
        let length = memchr(b'"', &self.text[open + 1..]);
        length
            .map(|n| open + n + 2)
            .ok_or_else(|| ParseError::new(open, "this string is never closed"))
    }

    /// A string's contents, still escaped.
    pub fn string(&mut self) -> Parse<&'t [u8]> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let (open, end) = (self.at, self.string_end(self.at)?);
        self.advance(end);
        Ok(&self.text[open + 1..end - 1])
    }

    /// A name with its sigil.
    #[inline]
    pub fn name(&mut self) -> Parse<Name<'t>> {
        let (name, end) = self.name_from(self.at + 1)?;
        self.advance(end);
        Ok(name)
    }

    /// The name that starts at `start`, after any sigil, and its end.
    #[inline]
    pub fn name_from(&self, start: usize) -> Parse<(Name<'t>, usize)> {
        let (mut end, mut number) = (start, 0_u64);
        while is(self.byte(end), DIGIT) && number <= u32::MAX.into() {
            number = number * 10 + u64::from(self.byte(end) - b'0');
            end += 1;
        }
        if end > start && !is(self.byte(end), NAME) && number < u32::MAX.into() {
            return Ok((Name::Number(number as u32), end));
        }
        self.text_name_from(start)
    }

    fn text_name_from(&self, start: usize) -> Parse<(Name<'t>, usize)> {
        if self.byte(start) == b'"' {
            let end = self.string_end(start)?;
            return Ok((Name::Text(unescape(&self.text[start + 1..end - 1])), end));
        }
        match self.long_run(start, NAME) {
            end if end == start => {
                Err(ParseError::new(start.min(self.text.len()), "expected a name"))
            }
            end => Ok((Name::Text(Cow::Borrowed(&self.text[start..end])), end)),
        }
    }

    /// The number of a `!N` or `#N`, if that comes next.
    pub fn numbered(&mut self, sigil: u8) -> Option<u32> {
        if self.peek() != sigil || !is(self.byte(self.at + 1), DIGIT) {
            return None;
        }
        let (Name::Number(number), end) = self.name_from(self.at + 1).ok()? else { return None };
        self.advance(end);
        Some(number)
    }

    /// A label with its colon, if that comes next.
    pub fn label(&mut self) -> Option<Name<'t>> {
        let (name, end) =
            self.name_from(self.at).ok().filter(|&(_, end)| self.byte(end) == b':')?;
        self.advance(end + 1);
        Some(name)
    }

    /// A number of any sort, or the `dbg` of `!dbg` with `skip` at 1.
    #[inline]
    pub fn atom(&mut self, skip: usize) -> &'t [u8] {
        let start = self.at + skip;
        let mut end = self.run(start, NAME);
        while matches!(self.byte(end), b'+' | b'\\') {
            end = self.run(end + 1, NAME);
        }
        self.advance(end);
        &self.text[start..end]
    }

    /// Passes one token, or a whole group in brackets.
    pub fn skip(&mut self) -> Parse<()> {
        match self.peek() {
            _ if self.is_done() => return Err(self.expected("more")),
            b'"' => drop(self.string()?),
            b'(' | b'[' | b'{' | b'<' => drop(self.group()?),
            b'%' | b'@' | b'$' => drop(self.name()?),
            b'!' | b'#' | b'^' => drop(self.atom(1)),
            byte if is(byte, NAME) => drop(self.atom(0)),
            _ => self.advance(self.at + 1),
        }
        Ok(())
    }

    /// Passes any arguments in parentheses.
    #[inline]
    pub fn skip_arguments(&mut self) -> Parse<()> {
        if self.peek() == b'(' {
            self.group()?;
        }
        Ok(())
    }

    /// Passes the group that the next bracket opens, and tells whether it names a global.
    pub fn group(&mut self) -> Parse<bool> {
        let (mut at, mut depth, mut names_global) = (self.at, 0, false);
        while let Some(special) = self.next_special(at)? {
            at = special + 1;
            match self.text[special] {
                b'@' => names_global = true,
                b'(' | b'[' | b'{' | b'<' if depth == MAX_NESTING => {
                    return Err(ParseError::too_deep(special));
                }
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                _ if depth > 1 => depth -= 1,
                _ => {
                    self.advance(at);
                    return Ok(names_global);
                }
            }
        }
        Err(self.never_closed())
    }

    #[cold]
    pub fn never_closed(&self) -> ParseError {
        ParseError::new(self.at, format!("this `{}` is never closed", self.peek() as char))
    }

    /// The next bracket or `@` from `at` on, outside strings and comments.
    #[inline]
    pub fn next_special(&self, mut at: usize) -> Parse<Option<usize>> {
        while let Some(plain) = self.text[at..].iter().position(|&byte| is(byte, SPECIAL)) {
            at += plain;
            at = match self.text[at] {
                b'"' => self.string_end(at)?,
                b';' => line_break(self.text, at),
                b'/' if self.byte(at + 1) != b'*' => at + 1,
                b'/' => (self.comment_end(at))
                    .ok_or_else(|| ParseError::new(at, "this comment is never closed"))?,
                _ => return Ok(Some(at)),
            };
        }
        Ok(None)
    }
}

/// The offset of each `@` that starts a name within `span`, which must start at a token.
pub(super) fn globals_in(text: &[u8], span: Span) -> impl Iterator<Item = usize> {
    let cursor = Cursor { text: &text[..span.end as usize], at: 0, end: 0 };
    let next = move |at: usize| cursor.next_special(at).ok().flatten();
    std::iter::successors(next(span.start as usize), move |at| next(at + 1))
        .filter(|&at| text[at] == b'@')
}

fn line_break(text: &[u8], at: usize) -> usize {
    memchr2(b'\n', b'\r', &text[at..]).map_or(text.len(), |length| at + length)
}

/// Past the line's end if only spaces and a comment follow `end`, else `end` itself.
pub(super) fn line_end(text: &[u8], end: usize) -> usize {
    let mut at = end + text[end..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    if text.get(at) == Some(&b';') {
        at = line_break(text, at);
    }
    match text[at..] {
        [] => at,
        [b'\r', b'\n', ..] => at + 2,
        [b'\n' | b'\r', ..] => at + 1,
        _ => end,
    }
}

/// Where the spaces before `start` begin.
pub(super) fn indent_start(text: &[u8], start: usize) -> usize {
    start - text[..start].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

/// What to delete with `span`: its lines if it has them to itself.
pub(super) fn extent(text: &[u8], span: Span) -> Span {
    let (start, end) = (indent_start(text, span.start as usize), line_end(text, span.end as usize));
    let starts_line = start == 0 || matches!(text[start - 1], b'\n' | b'\r');
    if starts_line && end > span.end as usize { Span::new(start, end) } else { span }
}

pub(super) fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if memchr(b'\\', raw).is_none() {
        return Cow::Borrowed(raw);
    }
    let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|digit| digit as u8);
    let (mut bytes, mut rest) = (Vec::with_capacity(raw.len()), raw);
    while let [first, tail @ ..] = rest {
        let escaped = match (first, tail) {
            (b'\\', [b'\\', after @ ..]) => Some((b'\\', after)),
            (b'\\', [high, low, after @ ..]) => {
                digit(high).zip(digit(low)).map(|(high, low)| (high << 4 | low, after))
            }
            _ => None,
        };
        let (byte, after) = escaped.unwrap_or((*first, tail));
        bytes.push(byte);
        rest = after;
    }
    Cow::Owned(bytes)
}
