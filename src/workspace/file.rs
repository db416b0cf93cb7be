//! One file: its last good state, and the edits since then that have not made a good one.

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::Input;
use super::chunks::Chunks;
use super::copies::Models;
use crate::formats::{self, Editor, Format, ParseError, Parsed, Reader, Reading, Split, Unit};
use crate::ir::{Header, SymbolId};
use crate::{Error, ErrorKind, Position};

pub struct File {
    pub name: String,
    pub format: Format,
    pub is_member: bool,
    pub reader: Arc<dyn Reader>,
    /// The file itself, if the chunks are of a translation.
    pub untranslated: Option<Bytes>,
    pub chunks: Chunks,
    pub warnings: Vec<String>,
    /// `Some` if it [leaves out its copies](super::copies), and so keeps no text for its symbols.
    pub models: Option<Models>,
    pub pending: Pending,
    /// Why the pending text is no good.
    pub error: Option<Error>,
}

/// What is new about a file when it has been split again.
pub struct Whole {
    pub reader: Arc<dyn Reader>,
    pub untranslated: Option<Bytes>,
    pub warnings: Vec<String>,
}

pub enum Pending {
    /// The new texts of some chunks.
    Chunks(BTreeMap<usize, Bytes>),
    Whole(Bytes),
}

impl Default for Pending {
    fn default() -> Self {
        Self::Chunks(BTreeMap::new())
    }
}

/// A file that is cut up, and whose symbols are not listed yet.
pub struct Opened {
    /// Without chunks.
    pub file: File,
    pub text: Bytes,
    pub chunks: Vec<formats::Chunk>,
    /// Empty, or the reading of each symbol.
    pub parsed: Vec<Arc<Parsed>>,
}

impl Opened {
    pub fn new(input: &Input, reading: &Reading) -> Result<Self, Error> {
        let Input { name, contents, format, is_member, .. } = input.clone();
        let format = Format::detect(&name, &contents, format)
            .map_err(|advice| Error::new(advice).of_kind(ErrorKind::Input).in_file(&name))?;
        let split = input.split(format, reading);
        let Split { reader, translated, chunks, warnings } =
            split.map_err(|error| located_in_input(&name, &contents, &error))?;
        let file = File {
            name,
            format,
            is_member,
            reader,
            untranslated: translated.is_some().then(|| contents.clone()),
            chunks: Chunks::default(),
            warnings,
            models: None,
            pending: Pending::default(),
            error: None,
        };
        Ok(Self { file, text: translated.unwrap_or(contents), chunks, parsed: Vec::new() })
    }

    /// The header and the text of each chunk.
    pub fn texts(&self) -> impl Iterator<Item = (Option<&Arc<Header>>, Bytes)> {
        self.chunks.iter().scan(0, |end, chunk| {
            let start = std::mem::replace(end, (*end + chunk.len).min(self.text.len()));
            Some((chunk.header.as_ref(), self.text.slice(start..*end)))
        })
    }

    /// Lets go of all but the input itself and these symbols. A reader holds on to its text, so
    /// that of an empty file takes its place.
    pub fn keep_only(&mut self, symbols: Vec<(Arc<Header>, Arc<Parsed>)>, models: Models) {
        let Ok(empty) = self.file.format.split(Bytes::new(), &Reading::default()) else { return };
        self.file.untranslated.get_or_insert(std::mem::take(&mut self.text));
        (self.file.reader, self.file.models) = (empty.reader, Some(models));
        let listed = |(header, parsed)| (formats::Chunk { len: 0, header: Some(header) }, parsed);
        (self.chunks, self.parsed) = symbols.into_iter().map(listed).unzip();
    }
}

impl File {
    /// The same file with other contents.
    pub fn input(&self, contents: Bytes) -> Input {
        let (name, is_member) = (self.name.clone(), self.is_member);
        let built = (self.reader.clone() as Arc<dyn Any + Send + Sync>).downcast().ok();
        Input { name, contents, format: Some(self.format), is_member, built }
    }

    /// In the order of the text.
    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> + Clone {
        self.chunks.all().iter().filter_map(|chunk| chunk.symbol)
    }

    pub fn adopt(&mut self, whole: Whole) {
        Whole { reader: self.reader, untranslated: self.untranslated, warnings: self.warnings } =
            whole;
    }

    /// The last good contents.
    pub fn good_pieces(&self) -> Vec<Bytes> {
        match &self.untranslated {
            Some(contents) => vec![contents.clone()],
            None => self.chunks.all().iter().map(|chunk| chunk.text.clone()).collect(),
        }
    }

    /// The contents with all edits.
    pub fn contents(&self) -> Bytes {
        match (&self.pending, &self.untranslated) {
            (Pending::Whole(contents), _) | (_, Some(contents)) => contents.clone(),
            _ => self.edited(0..self.chunks.all().len()).into(),
        }
    }

    pub fn edited_chunk(&self, chunk: usize) -> &Bytes {
        match &self.pending {
            Pending::Chunks(edited) if let Some(text) = edited.get(&chunk) => text,
            _ => &self.chunks.all()[chunk].text,
        }
    }

    pub fn edited(&self, chunks: Range<usize>) -> Vec<u8> {
        chunks.map(|chunk| &self.edited_chunk(chunk)[..]).collect::<Vec<_>>().concat()
    }

    /// The chunks that the pending edits lie within, unless they are to the file as a whole.
    pub fn edited_range(&self) -> Option<Range<usize>> {
        let Pending::Chunks(edited) = &self.pending else { return None };
        Some(*edited.keys().next()?..*edited.keys().next_back()? + 1)
    }

    pub fn is_edited_by_chunk(&self) -> bool {
        matches!(self.pending, Pending::Chunks(_))
            && self.untranslated.is_none()
            && !self.chunks.all().is_empty()
    }

    /// An error unless single definitions of the file can be replaced by their text.
    pub fn symbol_editor(&self) -> Result<&dyn Editor, Error> {
        let is_editable = self.is_edited_by_chunk() && self.reader.unit() == Unit::Operations;
        self.reader.editor().filter(|_| is_editable).ok_or_else(|| {
            let unsuited = "this file can be edited only as a whole, or by its bytes";
            self.error.clone().unwrap_or_else(|| Error::new(unsuited).in_file(&self.name))
        })
    }

    pub fn set_chunk(&mut self, chunk: usize, text: Vec<u8>) {
        if let Pending::Chunks(edited) = &mut self.pending {
            edited.insert(chunk, text.into());
        }
    }

    /// Records an edit of the contents as they are with all edits so far.
    pub fn edit(&mut self, range: Range<usize>, new: &[u8]) -> Result<(), Error> {
        let by_chunk = self.is_edited_by_chunk().then(|| {
            // An edit at a border may join or part the tokens on both sides.
            let ((first, start), (last, _)) =
                (self.find(range.start.saturating_sub(1)), self.find(range.end));
            (first..last.max(first) + 1, start)
        });
        let (mut text, start) = match &by_chunk {
            Some((chunks, start)) => (self.edited(chunks.clone()), *start),
            None => (self.contents().into(), 0),
        };
        if range.start > range.end || range.end - start > text.len() {
            return Err(
                Error::new(format!("the bytes {range:?} are not in the file")).in_file(&self.name)
            );
        }
        text.splice(range.start - start..range.end - start, new.iter().copied());
        match by_chunk {
            Some((chunks, _)) => {
                chunks.for_each(|chunk| self.set_chunk(chunk, std::mem::take(&mut text)))
            }
            None => self.pending = Pending::Whole(text.into()),
        }
        Ok(())
    }

    /// The chunk that holds a byte of the edited contents, or the last one, and where it starts there.
    fn find(&self, offset: usize) -> (usize, usize) {
        // How far the unedited chunks from `good` on have moved.
        let (mut good, mut edited) = (0, 0);
        if let Pending::Chunks(texts) = &self.pending {
            for (&chunk, text) in texts {
                let start = self.chunks.start(chunk) - good + edited;
                if offset < start {
                    break;
                }
                if offset < start + text.len() || chunk + 1 == self.chunks.all().len() {
                    return (chunk, start);
                }
                (good, edited) = (self.chunks.start(chunk + 1), start + text.len());
            }
        }
        let chunk = self.chunks.holding(offset - edited + good);
        (chunk, self.chunks.start(chunk) - good + edited)
    }

    /// An error at an offset into the chunks, with the edits to them.
    pub fn error_at(&self, error: &ParseError) -> Error {
        let pieces = (0..self.chunks.all().len()).map(|chunk| &self.edited_chunk(chunk)[..]);
        located(&self.name, &*self.reader, pieces, error)
    }
}

/// An error at an offset into the text that `reader` reads.
pub fn located<'a>(
    file: &str,
    reader: &dyn Reader,
    text: impl IntoIterator<Item = &'a [u8]>,
    error: &ParseError,
) -> Error {
    let position = match (reader.source_map().input_line(error.offset), reader.unit()) {
        (Some(line), _) => Position::Text { line, column: 1 },
        (None, Unit::Bytes) => Position::Binary { offset: error.offset },
        (None, Unit::Operations) => Position::in_text(text, error.offset),
    };
    placed(error, file, position)
}

/// An error at an offset into a file as it was given.
pub fn located_in_input(file: &str, contents: &[u8], error: &ParseError) -> Error {
    let is_binary = Format::of_magic(contents).is_some()
        || Format::is_native(contents)
        || contents.first() == Some(&0);
    let position = if is_binary {
        Position::Binary { offset: error.offset }
    } else {
        Position::in_text([contents], error.offset)
    };
    placed(error, file, position)
}

fn placed(error: &ParseError, file: &str, position: Position) -> Error {
    let kind = if error.is_limit { ErrorKind::Limit } else { ErrorKind::Input };
    Error::new(&error.message).of_kind(kind).in_file(file).at(position)
}
