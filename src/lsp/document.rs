//! One open document: its text, and the analysis of the last text that was good.

use std::cell::OnceCell;
use std::ops::Range;

use clap::ValueEnum;
use lsp_types::{TextDocumentContentChangeEvent as Change, TextDocumentItem, Uri};

use super::Settings;
use super::diagnostics::Hint;
use super::drift::{Drift, Splice};
use super::markup::path_of;
use super::text::{Encoding, Text};
use crate::{Error, Format, Input, Workspace};

/// More changes than this in one notification are analysed as one, which spans them all. Each
/// could otherwise break the file, and cost a reading of all of it.
const MOST_SEPARATE_CHANGES: usize = 8;

pub struct Document {
    pub uri: Uri,
    pub version: i32,
    pub text: Text,
    /// The last part of the path, which is the file's name in the workspace.
    pub name: String,
    pub format: Option<Format>,
    /// An error for as long as the text has never been good.
    analysis: Result<Analysis, Error>,
}

pub struct Analysis {
    pub workspace: Workspace,
    /// The text that the workspace answers about.
    pub text: Text,
    /// From that text to the document's.
    pub drift: Drift,
    pub hints: OnceCell<Vec<Hint>>,
    error: Option<Error>,
}

impl Document {
    pub fn format_of(item: &TextDocumentItem, settings: &Settings) -> Option<Format> {
        Format::of_name(&path_of(&item.uri))
            .or_else(|| Format::from_str(&item.language_id, true).ok())
            .or(settings.format)
    }

    pub fn open(item: TextDocumentItem, encoding: Encoding, settings: &Settings) -> Self {
        let name =
            path_of(&item.uri).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let format = Self::format_of(&item, settings);
        let text = Text::new(&item.text, encoding);
        let input = Input { format, ..Input::new(&name, item.text) };
        let analysis = Analysis::new(input, &text, settings);
        Self { uri: item.uri, version: item.version, text, name, format, analysis }
    }

    pub fn analysis(&self) -> Result<&Analysis, Error> {
        self.analysis.as_ref().map_err(Error::clone)
    }

    /// What is wrong with the present text.
    pub fn error(&self) -> Option<&Error> {
        self.analysis.as_ref().map_or_else(Some, |analysis| analysis.error.as_ref())
    }

    pub fn change(&mut self, version: i32, changes: &[Change], settings: &Settings) {
        self.version = version;
        let together = if changes.len() > MOST_SEPARATE_CHANGES { changes.len() } else { 1 };
        for changes in changes.chunks(together) {
            let splices = changes.iter().filter_map(|change| apply(&mut self.text, change));
            if let (Some(splice), Ok(analysis)) = (splices.reduce(Splice::then), &mut self.analysis)
            {
                analysis.follow(&self.name, splice, &self.text);
            }
        }
        if self.analysis.is_err() {
            let input =
                Input { format: self.format, ..Input::new(&self.name, self.text.contents()) };
            self.analysis = Analysis::new(input, &self.text, settings);
        }
    }

    /// Where some bytes of the analysed text are now.
    pub fn locate(&self, analysed: Range<usize>) -> Option<lsp_types::Range> {
        Some(self.text.range(self.analysis.as_ref().ok()?.drift.now(analysed)?))
    }
}

/// Editors may send more than has changed, up to the whole text. `None` if nothing has.
pub fn apply(text: &mut Text, change: &Change) -> Option<Splice> {
    let bytes = change.range.map_or(0..text.len(), |range| text.offsets(range));
    let splice = Splice::between(bytes.start, &text.slice(bytes.clone()), &change.text);
    let new = &change.text[splice.start - bytes.start..splice.new_end - bytes.start];
    text.replace(splice.start..splice.old_end, new);
    (!splice.changes_nothing()).then_some(splice)
}

impl Analysis {
    fn new(input: Input, text: &Text, settings: &Settings) -> Result<Self, Error> {
        let mut workspace = Workspace::load([input], settings.options.clone())?;
        workspace.expect_edits();
        let (drift, hints) = Default::default();
        Ok(Self { workspace, text: text.clone(), drift, hints, error: None })
    }

    fn follow(&mut self, file: &str, splice: Splice, text: &Text) {
        let new = text.slice(splice.start..splice.new_end);
        self.error = self.workspace.edit(file, splice.start..splice.old_end, new).err();
        if self.error.is_some() {
            self.drift.push(splice);
        } else {
            self.text = text.clone();
            (self.drift, self.hints) = Default::default();
        }
    }
}
