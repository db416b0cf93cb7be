//! The texts and paths that the page stores once each, and knows by their positions.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::explain::Location;
use crate::names::printable;

#[derive(Serialize)]
pub struct Tables {
    words: Vec<String>,
    files: Vec<File>,
    #[serde(skip)]
    word_positions: FxHashMap<String, usize>,
    #[serde(skip)]
    file_positions: FxHashMap<String, usize>,
    #[serde(skip)]
    shorten: fn(&str) -> &str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct File {
    path: String,
    is_binary: bool,
}

/// A file's position in its table, and a line or byte offset in that file, or 0 for neither.
pub type Place = (usize, usize);

/// Columns compress far better than rows do.
#[derive(Default, Serialize)]
pub struct Places {
    file: Vec<usize>,
    position: Vec<usize>,
}

impl Places {
    pub fn push(&mut self, (file, position): Place) {
        self.file.push(file);
        self.position.push(position);
    }
}

impl Tables {
    pub fn new(shorten: fn(&str) -> &str) -> Self {
        let (words, files, word_positions, file_positions) = Default::default();
        Self { words, files, word_positions, file_positions, shorten }
    }

    pub fn word(&mut self, word: &str) -> usize {
        self.word_positions.get(word).copied().unwrap_or_else(|| {
            self.word_positions.insert(word.to_owned(), self.words.len());
            self.words.push(shown(word));
            self.words.len() - 1
        })
    }

    pub fn path(&self, path: &str) -> String {
        match (self.shorten)(path) {
            "" if !path.is_empty() => ".".into(),
            short => shown(short),
        }
    }

    /// In the source if that is known, as the commands give it.
    pub fn place(&mut self, location: &Location) -> Place {
        match (&location.source, location.line, location.offset) {
            (Some(source), ..) => (self.file(&source.file), source.line as usize),
            (None, None, Some(offset)) => {
                let file = self.file(&location.file);
                self.files[file].is_binary = true;
                (file, offset)
            }
            (None, line, _) => (self.file(&location.file), line.unwrap_or(0) as usize),
        }
    }

    pub fn nowhere(&mut self) -> Place {
        (self.file(""), 0)
    }

    fn file(&mut self, path: &str) -> usize {
        self.file_positions.get(path).copied().unwrap_or_else(|| {
            self.file_positions.insert(path.to_owned(), self.files.len());
            self.files.push(File { path: self.path(path), is_binary: false });
            self.files.len() - 1
        })
    }
}

pub fn shown(text: &str) -> String {
    printable(text).into_owned()
}
