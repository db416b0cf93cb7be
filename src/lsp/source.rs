//! One open source file, and where the functions of the build stand in its present text.

use std::cell::OnceCell;
use std::fs;
use std::iter::zip;
use std::path::PathBuf;
use std::time::SystemTime;

use lsp_types::{Position, TextDocumentContentChangeEvent as Change, TextDocumentItem, Uri};

use super::build::Build;
use super::document::apply;
use super::extent::{self, Extent, Language};
use super::markup::path_of;
use super::text::{Encoding, Text};
use crate::explain::survey::Definition;

pub struct Source {
    pub uri: Uri,
    pub version: i32,
    pub text: Text,
    /// With symbolic links resolved.
    pub path: PathBuf,
    /// The text that was compiled, and when. It is unknown if the file was newer than the build
    /// from the start.
    compiled: Option<(SystemTime, String)>,
    layout: OnceCell<Layout>,
}

struct Layout {
    lines: LineMap,
    /// With the position of each among the file's definitions.
    extents: Vec<(usize, Extent)>,
}

/// Only the lines before the first edit and after the last are followed. Between edits, a diff
/// could take one `fn new()` for another.
#[derive(Clone, Copy, Default)]
struct LineMap {
    old_count: usize,
    new_count: usize,
    same_at_start: usize,
    same_at_end: usize,
}

impl LineMap {
    /// Editors change line ends and byte-order marks, and decode other encodings, so only ASCII
    /// counts.
    fn between(old: &str, new: &str) -> Self {
        fn visible(line: &str) -> impl Iterator<Item = u8> {
            line.bytes().filter(u8::is_ascii_graphic)
        }
        let [old, new] = [old, new].map(|text| text.trim_end().lines().collect::<Vec<_>>());
        let is_same = |(old, new): &(&&str, &&str)| visible(old).eq(visible(new));
        let same_at_start = zip(&old, &new).take_while(is_same).count();
        let ends = zip(old[same_at_start..].iter().rev(), new[same_at_start..].iter().rev());
        let same_at_end = ends.take_while(is_same).count();
        Self { old_count: old.len(), new_count: new.len(), same_at_start, same_at_end }
    }

    fn is_identity(self) -> bool {
        self.same_at_start == self.old_count.max(self.new_count)
    }

    /// Lines count from 1.
    fn now(self, line: u32) -> Option<u32> {
        let lines_after = self.old_count.checked_sub(line as usize).filter(|_| line > 0)?;
        let from_end = || (lines_after < self.same_at_end).then(|| self.new_count - lines_after);
        if line as usize <= self.same_at_start { Some(line) } else { Some(from_end()? as u32) }
    }
}

impl Source {
    pub fn open(item: TextDocumentItem, encoding: Encoding) -> Self {
        let path = path_of(&item.uri);
        let (path, text) = (path.canonicalize().unwrap_or(path), Text::new(&item.text, encoding));
        let (compiled, layout) = Default::default();
        Self { uri: item.uri, version: item.version, text, path, compiled, layout }
    }

    pub fn change(&mut self, version: i32, changes: &[Change]) {
        changes.iter().for_each(|change| _ = apply(&mut self.text, change));
        (self.version, self.layout) = (version, OnceCell::new());
    }

    pub fn adopt(&mut self, build: &Build) {
        let written = build.oldest_input(&self.path).map(|(written, _)| written);
        if self.compiled.as_ref().map(|(known, _)| *known) != written {
            // The age is checked after reading, so that a save in between cannot pass for the build's.
            let saved = fs::read(&self.path).ok().filter(|_| !build.is_older_than(&self.path));
            self.compiled = written.zip(saved.map(|it| String::from_utf8_lossy(&it).into_owned()));
        }
        self.layout = OnceCell::new();
    }

    pub fn is_newer_than(&self, build: &Build) -> bool {
        self.compiled.is_none()
            || !self.layout(build).lines.is_identity()
            || build.is_older_than(&self.path)
    }

    /// Where a line of the compiled text is now, if that is certain.
    pub fn line_now(&self, line: u32, build: &Build) -> Option<u32> {
        self.layout(build).lines.now(line)
    }

    /// Those whose definitions are found on their lines.
    pub fn functions<'a>(
        &'a self,
        build: &'a Build,
    ) -> impl Iterator<Item = (&'a Definition, &'a Extent)> {
        let definitions = build.definitions_in(&self.path);
        self.layout(build).extents.iter().map(|(at, extent)| (&definitions[*at], extent))
    }

    fn layout(&self, build: &Build) -> &Layout {
        self.layout.get_or_init(|| {
            let (text, language) = (self.text.contents(), Language::of(&self.path));
            let compiled = self.compiled.as_ref();
            let lines = compiled.map(|(_, old)| LineMap::between(old, &text)).unwrap_or_default();
            let locate = |(at, definition): (usize, &Definition)| {
                let line = Position::new(lines.now(definition.source.line)? - 1, 0);
                Some((at, extent::of(&definition.word, &text, self.text.offset(line), language)?))
            };
            let definitions = build.definitions_in(&self.path).iter().enumerate();
            Layout { lines, extents: definitions.filter_map(locate).collect() }
        })
    }
}
