//! The tokens of a linker script. What makes a token depends on where it stands, since `*` and `-`
//! are operators in an expression and parts of a name elsewhere.

use memchr::memmem;

use crate::ir::BYTE_ORDER_MARK;
use crate::{Error, ErrorKind, Position};

pub type Parse<T = ()> = Result<T, Error>;

/// A place in one file. Between calls it stands at the start of a token, or at the end.
pub struct Cursor {
    pub path: String,
    text: Vec<u8>,
    pub at: usize,
}

fn is_symbol_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.$".contains(&byte) || !byte.is_ascii()
}

fn is_pattern_byte(byte: u8) -> bool {
    byte > b' ' && !b"(){};,=\"".contains(&byte)
}

impl Cursor {
    pub fn new(path: String, text: Vec<u8>) -> Parse<Self> {
        let at = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let mut cursor = Self { path, text, at };
        if let Some(zero) = memchr::memchr(0, &cursor.text) {
            return Err(cursor.error_at(zero, "a linker script is text, and not UTF-16 or binary"));
        }
        cursor.advance(0)?;
        Ok(cursor)
    }

    fn rest(&self) -> &[u8] {
        &self.text[self.at..]
    }

    pub fn is_done(&self) -> bool {
        self.rest().is_empty()
    }

    /// Passes some bytes, and the white space and comments after them.
    fn advance(&mut self, bytes: usize) -> Parse {
        self.at += bytes;
        loop {
            self.at = self.text.len() - self.rest().trim_ascii_start().len();
            let rest = self.rest();
            self.at += if let Some(comment) = rest.strip_prefix(b"/*") {
                let end = memmem::find(comment, b"*/");
                end.ok_or_else(|| self.error("this comment never ends"))? + 4
            } else if ["#include", "#define", "#if"].iter().any(|it| self.is_at(it)) {
                return Err(self.error("give the script as it is after the C preprocessor"));
            } else if rest.starts_with(b"#") {
                memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())
            } else {
                return Ok(());
            };
        }
    }

    pub fn is_at(&self, punctuation: &str) -> bool {
        self.rest().starts_with(punctuation.as_bytes())
    }

    /// Whether a symbol comes next that is the start of a path, such as `build/*.o`.
    pub fn is_at_path(&self) -> bool {
        let after = &self.rest()[self.span(is_symbol_byte)..];
        after.starts_with(b"/*") && !after.get(2).is_some_and(u8::is_ascii_whitespace)
    }

    pub fn eat(&mut self, punctuation: &str) -> Parse<bool> {
        self.eat_any(&[punctuation])
    }

    /// Passes the first of these that comes next.
    pub fn eat_any(&mut self, punctuation: &[&str]) -> Parse<bool> {
        let Some(found) = punctuation.iter().find(|it| self.is_at(it)) else { return Ok(false) };
        self.advance(found.len()).map(|()| true)
    }

    pub fn expect(&mut self, punctuation: &str) -> Parse {
        if self.eat(punctuation)? {
            Ok(())
        } else {
            Err(self.expected(&format!("`{punctuation}`")))
        }
    }

    /// Passes one of the keywords, which are parted by spaces, if it comes next.
    pub fn keyword(&mut self, keywords: &'static str) -> Parse<Option<&'static str>> {
        let word = &self.rest()[..self.span(is_symbol_byte)];
        let found = keywords.split_ascii_whitespace().find(|it| it.as_bytes() == word);
        self.advance(found.map_or(0, str::len)).map(|()| found)
    }

    fn span(&self, is_part: impl Fn(u8) -> bool) -> usize {
        self.rest().iter().take_while(|&&byte| is_part(byte)).count()
    }

    /// Passes a string, or else this many bytes.
    fn word(&mut self, len: usize) -> Parse<Option<String>> {
        let (word, len) = match self.rest().strip_prefix(b"\"") {
            Some(quoted) => {
                let end = memchr::memchr(b'"', quoted);
                let end = end.ok_or_else(|| self.error("this string never ends"))?;
                (&quoted[..end], end + 2)
            }
            None if len == 0 => return Ok(None),
            None => (&self.rest()[..len], len),
        };
        let word = String::from_utf8_lossy(word).into_owned();
        self.advance(len).map(|()| Some(word))
    }

    /// A symbol, a number or a string.
    pub fn symbol(&mut self) -> Parse<Option<String>> {
        self.word(self.span(is_symbol_byte))
    }

    /// A path or a glob.
    pub fn pattern(&mut self, what: &str) -> Parse<String> {
        self.word(self.span(is_pattern_byte))?.ok_or_else(|| self.expected(what))
    }

    /// The name of a section, a segment or a region of memory.
    pub fn name(&mut self, what: &str) -> Parse<String> {
        let len = self.span(|byte| is_pattern_byte(byte) && !b":>".contains(&byte));
        let comment = memmem::find(&self.rest()[..len], b"/*");
        self.word(comment.unwrap_or(len))?.ok_or_else(|| self.expected(what))
    }

    /// Passes brackets with all that they hold.
    pub fn skip_brackets(&mut self, open: &str, close: &str) -> Parse {
        self.expect(open)?;
        let mut depth = 1_usize;
        while depth > 0 {
            if self.eat(open)? {
                depth += 1;
            } else if self.eat(close)? {
                depth -= 1;
            } else if self.is_done() {
                return self.expect(close);
            } else if self.word(self.span(is_pattern_byte))?.is_none() {
                self.advance(1)?;
            }
        }
        Ok(())
    }

    pub fn expected(&self, what: &str) -> Error {
        const SHOWN_BYTES: usize = 40;
        let found = match self.rest() {
            [] => "the end of the file".into(),
            rest => {
                let word = &rest[..self.span(is_pattern_byte).clamp(1, SHOWN_BYTES)];
                format!("`{}`", String::from_utf8_lossy(word))
            }
        };
        self.error(&format!("expected {what}, found {found}"))
    }

    pub fn error(&self, message: &str) -> Error {
        self.error_at(self.at, message)
    }

    pub fn error_at(&self, offset: usize, message: &str) -> Error {
        let position = Position::in_text([&self.text[..]], offset);
        Error::new(message).of_kind(ErrorKind::Input).in_file(&self.path).at(position)
    }
}
