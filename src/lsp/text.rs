//! A document's text, and the protocol's positions in it.

use std::ops::Range;

use lsp_types::{Position, PositionEncodingKind};
use ropey::Rope;

/// What the columns of positions count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16,
}

impl From<Encoding> for PositionEncodingKind {
    fn from(encoding: Encoding) -> Self {
        match encoding {
            Encoding::Utf8 => Self::UTF8,
            Encoding::Utf16 => Self::UTF16,
        }
    }
}

/// Lines end at `\n`, `\r\n` or `\r`. Offsets are in bytes, and a clone shares its storage.
#[derive(Clone)]
pub struct Text {
    rope: Rope,
    encoding: Encoding,
}

impl Text {
    pub fn new(text: &str, encoding: Encoding) -> Self {
        Self { rope: Rope::from_str(text), encoding }
    }

    pub fn len(&self) -> usize {
        self.rope.len_bytes()
    }

    pub fn slice(&self, bytes: Range<usize>) -> String {
        self.rope.byte_slice(bytes).into()
    }

    pub fn contents(&self) -> String {
        self.slice(0..self.len())
    }

    pub fn replace(&mut self, bytes: Range<usize>, new: &str) {
        let start = self.rope.byte_to_char(bytes.start);
        self.rope.remove(start..self.rope.byte_to_char(bytes.end));
        self.rope.insert(start, new);
    }

    /// A position past its line or the text means the end, and one inside a character its start.
    pub fn offset(&self, position: Position) -> usize {
        let (row, column) = (position.line as usize, position.character as usize);
        let Some(line) = self.rope.get_line(row) else { return self.len() };
        let ending = line.chars_at(line.len_chars()).reversed();
        let ending = ending.take_while(|c| matches!(c, '\n' | '\r')).count();
        let line = line.slice(..line.len_chars() - ending);
        let character = match self.encoding {
            Encoding::Utf8 => line.byte_to_char(column.min(line.len_bytes())),
            Encoding::Utf16 => line.utf16_cu_to_char(column.min(line.len_utf16_cu())),
        };
        self.rope.line_to_byte(row) + line.char_to_byte(character)
    }

    pub fn offsets(&self, range: lsp_types::Range) -> Range<usize> {
        let (start, end) = (self.offset(range.start), self.offset(range.end));
        start.min(end)..start.max(end)
    }

    pub fn position(&self, offset: usize) -> Position {
        let character = self.rope.byte_to_char(offset.min(self.len()));
        let row = self.rope.char_to_line(character);
        let before = self.rope.slice(self.rope.line_to_char(row)..character);
        let column = match self.encoding {
            Encoding::Utf8 => before.len_bytes(),
            Encoding::Utf16 => before.len_utf16_cu(),
        };
        Position::new(row as u32, column as u32)
    }

    pub fn range(&self, bytes: Range<usize>) -> lsp_types::Range {
        lsp_types::Range::new(self.position(bytes.start), self.position(bytes.end))
    }

    /// The offset for the line and column of an error. Those count from 1, leave out a byte-order
    /// mark, and know no line end but `\n`.
    pub fn offset_of(&self, line: u32, column: u32) -> usize {
        let rope = &self.rope;
        let line_start = match (line as usize).checked_sub(2) {
            None => usize::from(rope.get_char(0) == Some('\u{feff}')),
            Some(earlier) => {
                rope.byte_to_char(self.newlines().nth(earlier).map_or(self.len(), |at| at + 1))
            }
        };
        let character = line_start + (column as usize).saturating_sub(1);
        rope.char_to_byte(character.min(rope.len_chars()))
    }

    /// The character at an offset, and the rest of its word.
    pub fn word(&self, offset: usize) -> Range<usize> {
        let rest = self.rope.chars_at(self.rope.byte_to_char(offset.min(self.len())));
        let line = rest.take_while(|c| !matches!(c, '\n' | '\r')).enumerate();
        let word = line.take_while(|&(at, c)| at == 0 || c.is_alphanumeric() || "_.".contains(c));
        offset..offset + word.map(|(_, c)| c.len_utf8()).sum::<usize>()
    }

    fn newlines(&self) -> impl Iterator<Item = usize> {
        let mut end = 0;
        self.rope.chunks().flat_map(move |chunk| {
            let start = end;
            end += chunk.len();
            memchr::memchr_iter(b'\n', chunk.as_bytes()).map(move |at| start + at)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIXED: &str = "a\u{1F980}é\r\nb\rc\u{2028}\u{b}d\ne";

    fn offset(encoding: Encoding, line: u32, character: u32) -> usize {
        Text::new(MIXED, encoding).offset(Position::new(line, character))
    }

    #[test]
    fn columns_count_code_units() {
        let accent = MIXED.find('é').unwrap();
        assert_eq!(offset(Encoding::Utf16, 0, 3), accent);
        assert_eq!(offset(Encoding::Utf8, 0, 5), accent);
        assert_eq!(Text::new(MIXED, Encoding::Utf16).position(accent), Position::new(0, 3));
        assert_eq!(Text::new(MIXED, Encoding::Utf8).position(accent), Position::new(0, 5));
    }

    #[test]
    fn only_the_protocols_three_line_ends_end_a_line() {
        for (line, first) in [(1, 'b'), (2, 'c'), (3, 'e')] {
            assert_eq!(Some(offset(Encoding::Utf16, line, 0)), MIXED.find(first));
        }
    }

    #[test]
    fn stray_positions_move_to_the_nearest_real_one() {
        for encoding in [Encoding::Utf8, Encoding::Utf16] {
            assert_eq!(offset(encoding, 0, 2), 1);
            assert_eq!(Some(offset(encoding, 0, u32::MAX)), MIXED.find('\r'));
            assert_eq!(offset(encoding, u32::MAX, 0), MIXED.len());
        }
    }

    #[test]
    fn an_error_marks_its_word() {
        let text = Text::new("\u{feff}one\rtwo\né @three(", Encoding::Utf16);
        let word = |line, column| text.slice(text.word(text.offset_of(line, column)));
        assert_eq!([word(1, 1), word(1, 5), word(2, 3), word(9, 9)], ["one", "two", "@three", ""]);
    }
}
