//! Finds where the definitions, aliases and loose operations of a file start and end.

use super::definition::Definition;
use super::dialects::Dialects;
use super::extent::{
    DefaultDialect, is_alias_definition, is_closing, is_unfinished, operation_at, operation_name,
    skip_operation, skip_results,
};
use super::lexer::{Cursor, END, Result, line_end, lines};
use super::table::{Role, Symbol};
use crate::formats::{BYTE_ORDER_MARK, MAX_NESTING, ParseError};
use crate::ir::Span;

pub(super) enum Content {
    Filler,
    /// `// -----`.
    Separator,
    Alias {
        name: Span,
        value: Span,
    },
    /// A whole definition, or the opening of a scope.
    Symbol(Box<Definition>),
    Closing,
    Loose,
}

pub(super) struct Piece {
    pub span: Span,
    pub content: Content,
}

pub(super) struct Splitter<'a> {
    cursor: Cursor<'a>,
    dialects: &'a Dialects,
    pieces: Vec<Piece>,
    /// The pieces that open the scopes round the cursor.
    open: Vec<usize>,
}

impl<'a> Splitter<'a> {
    pub fn run(text: &'a [u8], dialects: &'a Dialects) -> Result<Vec<Piece>> {
        let mut splitter =
            Self { cursor: Cursor::new(text, 0), dialects, pieces: Vec::new(), open: Vec::new() };
        if text.starts_with(BYTE_ORDER_MARK) {
            splitter.cursor = Cursor::new(text, BYTE_ORDER_MARK.len());
            splitter.push(BYTE_ORDER_MARK.len(), Content::Filler);
        }
        while splitter.step()? {}
        if splitter.done() < text.len() {
            splitter.push(text.len(), Content::Filler);
        }
        Ok(splitter.pieces)
    }

    fn done(&self) -> usize {
        self.pieces.last().map_or(0, |piece| piece.span.end as usize)
    }

    fn push(&mut self, end: usize, content: Content) {
        match (self.pieces.last_mut(), &content) {
            (Some(Piece { span, content: Content::Loose }), Content::Loose) => {
                span.end = end as u32
            }
            _ => self.pieces.push(Piece { span: Span::new(self.done(), end), content }),
        }
    }

    fn push_line(&mut self, content: Content) {
        self.push(line_end(self.cursor.text(), self.cursor.end()), content);
    }

    /// Reads one more piece, and says whether there was one.
    fn step(&mut self) -> Result<bool> {
        let is_top = self.open.is_empty();
        if is_top {
            self.separators();
        }
        match self.cursor.peek() {
            END if is_top => return Ok(false),
            END => return Err(self.cursor.expected("`}`")),
            b'}' if !is_top => self.close()?,
            b'#' | b'!' if is_top => self.alias()?,
            b'{' if is_top && self.cursor.sees(b"{-#") => {
                self.cursor.region()?;
                self.push_line(Content::Filler);
            }
            _ => self.operation()?,
        }
        Ok(true)
    }

    fn separators(&mut self) {
        let mut end = self.done();
        let gap = &self.cursor.text()[end..self.cursor.start().max(end)];
        for line in lines(gap) {
            end += line.len();
            if line.trim_ascii() == b"// -----" {
                self.push(end, Content::Separator);
            }
        }
    }

    fn alias(&mut self) -> Result<()> {
        let cursor = &mut self.cursor;
        let name = cursor.sigil_name();
        cursor.expect(b'=')?;
        let start = cursor.start();
        cursor.group()?;
        while !is_closing(cursor) && (is_unfinished(cursor) || continues_alias(cursor)) {
            cursor.group()?;
        }
        let value = cursor.since(start);
        self.push_line(Content::Alias { name, value });
        Ok(())
    }

    fn operation(&mut self) -> Result<()> {
        let cursor = &mut self.cursor;
        let start = cursor.start();
        let has_results = cursor.peek() == b'%';
        if has_results && !skip_results(cursor) {
            return Err(cursor.expected("`=`"));
        }
        let (_, entry, generic) = operation_name(cursor, self.dialects, DefaultDialect::Standard)?;
        let definition = match entry.role {
            Role::Symbol(symbol) if !has_results && symbol.is_scope() => {
                let definition = Definition::head(cursor, symbol, generic)?;
                return self.open(definition, start);
            }
            Role::Symbol(Symbol::Described) if !has_results => {
                let keywords = &self.dialects.description(entry.description).keywords;
                Definition::described(cursor, start, generic, keywords)?
            }
            Role::Symbol(symbol) if !has_results => {
                Some(Definition::skim(cursor, symbol, generic)?)
            }
            _ => skip_operation(cursor, start, generic).map(|_| None)?,
        };
        self.push_line(definition.map_or(Content::Loose, |it| Content::Symbol(Box::new(it))));
        Ok(())
    }

    fn open(&mut self, definition: Definition, start: usize) -> Result<()> {
        if self.open.len() == MAX_NESTING {
            return Err(ParseError::too_deep(start));
        }
        self.cursor.expect(b'{')?;
        if self.cursor.peek() == b'^' {
            self.cursor.sigil_name();
            self.cursor.optional(b'(')?;
            self.cursor.expect(b':')?;
        }
        self.open.push(self.pieces.len());
        self.push_line(Content::Symbol(Box::new(definition)));
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        self.cursor.expect(b'}')?;
        let opening = self.open.pop().map(|opening| &mut self.pieces[opening].content);
        if let Some(Content::Symbol(definition)) = opening {
            definition.tail(&mut self.cursor)?;
        }
        self.push_line(Content::Closing);
        Ok(())
    }
}

fn continues_alias(cursor: &mut Cursor<'_>) -> bool {
    matches!(cursor.peek(), b'<' | b'(' | b'[' | b':' | b'-')
        || !cursor.is_at_new_line()
            && operation_at(*cursor).is_none()
            && !is_alias_definition(*cursor)
}
