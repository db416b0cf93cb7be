//! Errors and warnings, with their places.

use std::fmt;

use serde::Serialize;

use crate::ir::BYTE_ORDER_MARK;
use crate::{datalog, names};

/// Messages quote names from the input, which can be of any length.
const MAX_MESSAGE_CHARS: usize = 600;

/// What is wrong with an input, an option or a name. Warnings have the same shape.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Error {
    /// One line, free of control characters.
    pub message: String,
    /// The file at fault, if one is.
    pub file: Option<String>,
    /// The place in that file, if there is one.
    pub position: Option<Position>,
    kind: ErrorKind,
}

/// What sort of thing went wrong, for a program to match on. The message may change; this does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// An input is malformed, or of no known format.
    Input,
    /// The inputs do not make one program, as when two of them define a symbol.
    Link,
    /// A rule or query is malformed.
    Rules,
    /// A name, glob, file or place matches nothing.
    NotFound,
    /// An input, or what the rules derive, is past a stated limit.
    Limit,
    /// A file could not be read or written, or a tool could not be run.
    Io,
    /// An option or request makes no sense, or is not possible for this program.
    Usage,
}

/// A place in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Position {
    /// In a text.
    Text {
        /// From 1.
        line: u32,
        /// In characters, from 1.
        column: u32,
    },
    /// In a binary file.
    Binary {
        /// In bytes, from 0.
        offset: usize,
    },
}

impl Position {
    /// The place of a byte in the text that these pieces make.
    pub(crate) fn in_text<'a>(
        pieces: impl IntoIterator<Item = &'a [u8]>,
        mut offset: usize,
    ) -> Self {
        let (mut line, mut column) = (1, 1);
        for piece in pieces {
            let before = &piece[..offset.min(piece.len())];
            let before = before
                .strip_prefix(BYTE_ORDER_MARK)
                .filter(|_| (line, column) == (1, 1))
                .unwrap_or(before);
            let line_start = memchr::memrchr(b'\n', before).map(|newline| newline + 1);
            let starts_a_character = |byte: &&u8| **byte & 0xC0 != 0x80;
            let characters =
                before[line_start.unwrap_or(0)..].iter().filter(starts_a_character).count();
            line += memchr::memchr_iter(b'\n', before).count();
            column = characters + if line_start.is_some() { 1 } else { column };
            offset = offset.saturating_sub(piece.len());
            if offset == 0 {
                break;
            }
        }
        Self::Text { line: line as u32, column: column as u32 }
    }
}

impl Error {
    pub(crate) fn new(message: impl AsRef<str>) -> Self {
        let message = names::printable(message.as_ref());
        let message = match message.char_indices().nth(MAX_MESSAGE_CHARS) {
            Some((end, _)) => format!("{}…", &message[..end]),
            None => message.into_owned(),
        };
        Self { message, file: None, position: None, kind: ErrorKind::Usage }
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn of_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn in_file(self, file: &str) -> Self {
        Self { file: Some(file.to_owned()), ..self }
    }

    pub(crate) fn at(self, position: Position) -> Self {
        Self { position: Some(position), ..self }
    }

    /// Adds the nearest of `names` to a complaint about `wanted`.
    pub(crate) fn not_found<'a>(
        complaint: &str,
        wanted: &str,
        names: impl Iterator<Item = &'a str>,
    ) -> Self {
        let hint = names::suggestion(wanted, names).map(|name| format!("; did you mean `{name}`?"));
        Self::new(format!("{complaint} `{wanted}`{}", hint.unwrap_or_default()))
            .of_kind(ErrorKind::NotFound)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(file) = self.file.as_deref().map(names::printable) else {
            return f.write_str(&self.message);
        };
        match self.position {
            Some(Position::Text { line, column }) => {
                write!(f, "{file}:{line}:{column}: {}", self.message)
            }
            Some(Position::Binary { offset }) => {
                write!(f, "{file}:{offset}: {} (at byte offset {offset:#x})", self.message)
            }
            None => write!(f, "{file}: {}", self.message),
        }
    }
}

impl std::error::Error for Error {}

impl From<datalog::Error> for Error {
    fn from(error: datalog::Error) -> Self {
        Self::new(error.message)
            .of_kind(if error.is_limit { ErrorKind::Limit } else { ErrorKind::Rules })
            .in_file(&error.file)
            .at(Position::Text { line: error.line, column: error.column })
    }
}
