//! Tokens, bracketed groups and types, as spans of the text.

use memchr::{memchr, memchr2, memchr3, memrchr2};

use crate::formats::{MAX_NESTING, ParseError};
use crate::ir::Span;

pub(super) type Result<T> = std::result::Result<T, ParseError>;

/// What [`Cursor::peek`] gives at the end of the text. A zero byte in the text is white space.
pub(super) const END: u8 = 0;

const SPACE: u8 = 1;
const LETTER: u8 = 2;
const WORD: u8 = 4;
const SUFFIX: u8 = 8;
const DIGIT: u8 = 16;
const IN_ANGLES: u8 = 32;
const IN_BRACKETS: u8 = 64;

const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            0 | b' ' | b'\t' | b'\r' | b'\n' => SPACE,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => LETTER | WORD | SUFFIX,
            b'0'..=b'9' => DIGIT | WORD | SUFFIX,
            b'$' | b'.' => WORD | SUFFIX,
            b'-' => SUFFIX,
            b'<' | b'>' => IN_ANGLES | IN_BRACKETS,
            b'(' | b')' | b'[' | b']' | b'{' | b'}' => IN_BRACKETS,
            b'"' | b'/' => IN_ANGLES | IN_BRACKETS,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

fn is(byte: u8, class: u8) -> bool {
    CLASSES[usize::from(byte)] & class != 0
}

pub(super) fn starts_word(byte: u8) -> bool {
    is(byte, LETTER)
}

/// A type as [`Cursor::ty`] found it.
#[derive(Clone, Copy, Default)]
pub(super) struct TypeSpans {
    pub whole: Span,
    /// The parenthesised inputs of a function type.
    pub inputs: Span,
    /// What follows the arrow of a function type, or else the whole type.
    pub outputs: Span,
}

/// A place in the text. Looking ahead is done on a copy.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
    end: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], at: usize) -> Self {
        Self { text, at, end: at }
    }

    pub fn text(&self) -> &'a [u8] {
        self.text
    }

    pub fn get(&self, span: Span) -> &'a [u8] {
        &self.text[span.range()]
    }

    /// Where the last token ended.
    pub fn end(&self) -> usize {
        self.end
    }

    /// Where the next token starts.
    pub fn start(&mut self) -> usize {
        self.peek();
        self.at
    }

    pub fn since(&self, start: usize) -> Span {
        Span::new(start, self.end.max(start))
    }

    /// The first byte of the next token.
    #[inline]
    pub fn peek(&mut self) -> u8 {
        while let Some(&byte) = self.text.get(self.at) {
            if is(byte, SPACE) {
                self.at += 1;
            } else if byte == b'/' && self.byte(self.at + 1) == b'/' {
                self.at = self.end_of_line(self.at);
            } else {
                return byte;
            }
        }
        END
    }

    pub fn sees(&mut self, prefix: &[u8]) -> bool {
        self.peek() == prefix[0] && self.text[self.at..].starts_with(prefix)
    }

    /// Whether a line ends between the last token and the next.
    pub fn is_at_new_line(&mut self) -> bool {
        let start = self.start();
        self.text[self.end..start].iter().any(is_line_break)
    }

    /// The last byte of the last token.
    pub fn previous(&self) -> u8 {
        self.end.checked_sub(1).map_or(END, |at| self.byte(at))
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(self.at + 1);
        }
        found
    }

    pub fn eat_arrow(&mut self) -> bool {
        let found = self.sees(b"->");
        if found {
            self.advance(self.at + 2);
        }
        found
    }

    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(&format!("`{}`", byte as char))) }
    }

    #[cold]
    pub fn expected(&mut self, what: &str) -> ParseError {
        let ending = if self.peek() == END { " before the end of the file" } else { "" };
        ParseError::new(self.at, format!("expected {what}{ending}"))
    }

    /// The bare word that comes next, which may be empty.
    #[inline]
    pub fn peek_word(&mut self) -> &'a [u8] {
        let end = if starts_word(self.peek()) { self.run(self.at, WORD) } else { self.at };
        &self.text[self.at..end]
    }

    pub fn eat_word(&mut self, word: &[u8]) -> bool {
        let found = self.peek() == word[0] && self.peek_word() == word;
        if found {
            self.advance(self.at + word.len());
        }
        found
    }

    /// A name after `%`, `^`, `#` or `!`, with that sigil.
    #[inline]
    pub fn sigil_name(&mut self) -> Span {
        let first = self.start() + 1;
        let class = if is(self.byte(first), DIGIT) { DIGIT } else { SUFFIX };
        self.advance(self.run(first, class))
    }

    /// The number after a value's name that picks one result of a group.
    #[inline]
    pub fn result_number(&mut self) -> u32 {
        if self.peek() != b'#' || !is(self.byte(self.at + 1), DIGIT) {
            return 0;
        }
        let digits = self.sigil_name();
        super::text::number(&self.get(digits)[1..]).unwrap_or(u32::MAX)
    }

    /// One token. A bracket is a token of its own.
    pub fn token(&mut self) -> Result<Span> {
        let (byte, at) = (self.peek(), self.at);
        let end = match byte {
            END => return Err(self.expected("more")),
            b'%' | b'^' | b'#' | b'!' => return Ok(self.sigil_name()),
            b'"' => self.end_of_string(at)?,
            b'@' if self.byte(at + 1) == b'"' => self.end_of_string(at + 1)?,
            b'-' if self.byte(at + 1) == b'>' => at + 2,
            b'-' if is(self.byte(at + 1), DIGIT) => self.run(at + 1, WORD),
            _ if byte == b'@' || is(byte, WORD) => self.run(at + 1, WORD),
            _ => at + 1,
        };
        Ok(self.advance(end))
    }

    /// One token, or all that a bracket opens.
    pub fn group(&mut self) -> Result<Span> {
        let end = match self.peek() {
            b'(' | b'[' | b'{' => self.end_of_brackets()?,
            b'<' => self.end_of_angles()?,
            _ => return self.token(),
        };
        Ok(self.advance(end))
    }

    /// The same outside a dialect's own attribute or type, where not every byte may stand.
    pub fn checked_group(&mut self) -> Result<Span> {
        match self.peek() {
            b';' | b'\'' | b'`' | b'\\' | b'&' | b'~' | 1..b' ' | 0x7F.. => {
                Err(ParseError::new(self.at, "unexpected character"))
            }
            _ => self.group(),
        }
    }

    /// The group that `bracket` opens, or an empty span if something else comes next.
    #[inline]
    pub fn optional(&mut self, bracket: u8) -> Result<Span> {
        if self.peek() == bracket { self.group() } else { Ok(Span::default()) }
    }

    /// The same as [`Self::group`] for a brace, and quicker where it holds much.
    pub fn region(&mut self) -> Result<Span> {
        let (text, start) = (self.text, self.start());
        let (mut at, mut depth) = (start, 0);
        // One search ahead for a slash serves many braces, since comments are rare.
        let mut slash = start;
        while let Some(found) = memchr3(b'{', b'}', b'"', &text[at..]).map(|found| at + found) {
            if slash < found {
                let from = slash.max(at);
                let ahead = &text[from..text.len().min(found + 4096)];
                slash = from + memchr(b'/', ahead).unwrap_or(ahead.len());
                if slash < found {
                    at = self.past_text(slash)?;
                    continue;
                }
            }
            at = found + 1;
            match text[found] {
                b'"' => at = self.end_of_string(found)?,
                b'{' if depth > MAX_NESTING => return Err(ParseError::too_deep(found)),
                b'{' => depth += 1,
                _ if depth > 1 => depth -= 1,
                _ => return Ok(self.advance(at)),
            }
        }
        Err(self.unclosed())
    }

    pub fn ty(&mut self) -> Result<TypeSpans> {
        let start = self.start();
        let inputs = self.optional(b'(')?;
        if inputs.end > 0 && !self.eat_arrow() {
            return Err(self.expected("`->`"));
        }
        let outputs = self.result_types()?;
        Ok(TypeSpans { whole: self.since(start), inputs, outputs })
    }

    /// One type that is not a function's, or any types in parentheses.
    pub fn result_types(&mut self) -> Result<Span> {
        let start = self.start();
        match self.peek() {
            b'(' => return self.group(),
            b'!' => self.sigil_name(),
            byte if starts_word(byte) => self.advance(self.run(start, WORD)),
            _ => return Err(self.expected("a type")),
        };
        self.optional(b'<')?;
        Ok(self.since(start))
    }

    /// A trailing `loc(...)`, or an empty span.
    #[inline]
    pub fn location(&mut self) -> Result<Span> {
        let start = self.start();
        if !self.eat_word(b"loc") {
            return Ok(Span::default());
        }
        self.optional(b'(')?;
        Ok(self.since(start))
    }

    fn byte(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(END)
    }

    #[inline]
    fn advance(&mut self, end: usize) -> Span {
        let span = Span::new(self.at, end);
        (self.at, self.end) = (end, end);
        span
    }

    /// The end of the bytes of a class.
    #[inline]
    fn run(&self, from: usize, class: u8) -> usize {
        let rest = self.text.get(from..).unwrap_or_default();
        let length = rest.iter().position(|&byte| !is(byte, class)).unwrap_or(rest.len());
        (from + length).min(self.text.len())
    }

    #[inline]
    fn next_of(&self, from: usize, class: u8) -> Result<usize> {
        let found = self.text[from..].iter().position(|&byte| is(byte, class));
        found.map(|found| from + found).ok_or_else(|| self.unclosed())
    }

    #[cold]
    fn unclosed(&self) -> ParseError {
        ParseError::new(self.at, format!("this `{}` is never closed", self.byte(self.at) as char))
    }

    fn end_of_line(&self, from: usize) -> usize {
        memchr2(b'\n', b'\r', &self.text[from..]).map_or(self.text.len(), |found| from + found)
    }

    fn end_of_string(&self, quote: usize) -> Result<usize> {
        let mut at = quote + 1;
        while let Some(found) = self.text.get(at..).and_then(|s| memchr3(b'"', b'\\', b'\n', s)) {
            match self.text[at + found] {
                b'"' => return Ok(at + found + 1),
                b'\\' if self.byte(at + found + 1) != b'\n' => at += found + 2,
                _ => break,
            }
        }
        Err(ParseError::new(quote, "this string is never closed"))
    }

    /// Past the string, comment or lone slash at `at`.
    fn past_text(&self, at: usize) -> Result<usize> {
        match (self.text[at], self.byte(at + 1)) {
            (b'"', _) => self.end_of_string(at),
            (_, b'/') => Ok(self.end_of_line(at)),
            _ => Ok(at + 1),
        }
    }

    fn end_of_brackets(&self) -> Result<usize> {
        // A level of regions in the generic form takes a parenthesis and a brace, so each kind is
        // held to the limit apart. Angle brackets need not pair up, and only count for that.
        let (mut at, mut depth, mut braces, mut angles) = (self.at, 0, 0_usize, 0_usize);
        loop {
            let found = self.next_of(at, IN_BRACKETS)?;
            at = found + 1;
            match self.text[found] {
                b'(' | b'[' => depth += 1,
                b'{' => (depth, braces) = (depth + 1, braces + 1),
                b')' | b']' | b'}' if depth == 1 => return Ok(at),
                b')' | b']' => depth -= 1,
                b'}' => (depth, braces) = (depth - 1, braces.saturating_sub(1)),
                b'<' => {
                    angles += usize::from(is(self.text[found - 1], WORD) && self.byte(at) != b'=')
                }
                b'>' => angles = angles.saturating_sub(1),
                _ => at = self.past_text(found)?,
            }
            if angles > MAX_NESTING
                || braces.max(usize::saturating_sub(depth, braces)) > MAX_NESTING + 1
            {
                return Err(ParseError::too_deep(found));
            }
        }
    }

    fn end_of_angles(&self) -> Result<usize> {
        let (mut at, mut depth) = (self.at, 0);
        loop {
            let found = self.next_of(at, IN_ANGLES)?;
            at = found + 1;
            match self.text[found] {
                b'<' if depth == MAX_NESTING => return Err(ParseError::too_deep(found)),
                b'<' => {
                    depth += 1;
                    if self.text[..found].trim_ascii_end().ends_with(b"affine_set") {
                        at = self.past_constraints(at)?;
                    }
                }
                b'>' if self.text[found - 1] == b'-' => {}
                b'>' if depth > 1 => depth -= 1,
                b'>' => return Ok(at),
                _ => at = self.past_text(found)?,
            }
        }
    }

    /// Past the inside of an `affine_set`, where `<` and `>` compare.
    fn past_constraints(&self, from: usize) -> Result<usize> {
        let mut inside = Self::new(self.text, from);
        while matches!(inside.peek(), b'(' | b'[' | b':') {
            inside.group()?;
        }
        Ok(inside.end)
    }
}

/// As for MLIR's own lexer, a carriage return ends a line even without a line feed.
pub(super) fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Each line with its line end.
pub(super) fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr2(b'\n', b'\r', text)
            .map_or(text.len(), |at| at + if text[at..].starts_with(b"\r\n") { 2 } else { 1 });
        text.split_off(..end).filter(|line| !line.is_empty())
    })
}

/// The start of the line, if only indentation comes before `at` on it.
pub(super) fn line_start(text: &[u8], at: usize) -> Option<usize> {
    let indent = text[..at].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let start = at - indent;
    (start == 0 || is_line_break(&text[start - 1])).then_some(start)
}

/// The white space before `at`, if nothing else comes before it on its line.
pub(super) fn indentation(text: &[u8], at: usize) -> &[u8] {
    &text[line_start(text, at).unwrap_or(at)..at]
}

/// Past the end of the line, if only white space and a comment follow `at` on it, and else `at`.
pub(super) fn line_end(text: &[u8], at: usize) -> usize {
    let blank = text[at..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    match &text[at + blank..] {
        rest @ ([b'\n' | b'\r', ..] | [b'/', b'/', ..]) => {
            at + blank + lines(rest).next().map_or(0, <[u8]>::len)
        }
        _ => at,
    }
}

/// The start of the line that holds `at`.
pub(super) fn line_of(text: &[u8], at: usize) -> usize {
    memrchr2(b'\n', b'\r', &text[..at]).map_or(0, |found| found + 1)
}

/// The line ending that the text uses.
pub(super) fn newline(text: &[u8]) -> &'static [u8] {
    match lines(text).next() {
        Some([.., b'\r', b'\n']) => b"\r\n",
        Some([.., b'\r']) => b"\r",
        _ => b"\n",
    }
}
