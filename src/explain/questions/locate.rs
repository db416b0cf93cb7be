//! Between offsets into a symbol's text and places that people know.

use std::cell::OnceCell;
use std::ops::Range;

use super::Explainer;
use crate::analysis::view::Address;
use crate::explain::graph::Node;
use crate::explain::{Location, Snapshot, Symbol, SymbolText, is_in_library};
use crate::ir::{Kind, Lowered, Origin, SourcePosition, Span, SymbolId};
use crate::{Error, ErrorKind};

/// How much of an operation's text is quoted.
const QUOTED_BYTES: usize = 100;

/// Places things within one symbol, in time that does not grow with their offsets.
pub struct Locator<'a> {
    snapshot: &'a dyn Snapshot,
    id: SymbolId,
    text: SymbolText<'a>,
    pub lowered: &'a Lowered,
    newlines: OnceCell<Vec<usize>>,
    own: OnceCell<Origin>,
}

impl Locator<'_> {
    /// The definition within the symbol's text, without the blanks and comments around it.
    pub fn extent(&self) -> Span {
        let start = self.text.definition;
        let text = self.text.bytes;
        Span::new(start, start.max(if self.is_text() { text.trim_ascii_end() } else { text }.len()))
    }

    pub fn definition(&self) -> Location {
        self.with_origin(self.extent().start as usize, self.own_origin())
    }

    pub fn at(&self, offset: usize) -> Location {
        self.with_origin(offset, &self.origin(offset))
    }

    pub fn origin(&self, offset: usize) -> Origin {
        self.snapshot.origin(self.id, Some(offset))
    }

    fn own_origin(&self) -> &Origin {
        self.own.get_or_init(|| self.snapshot.origin(self.id, None))
    }

    /// What has no source position of its own takes its symbol's.
    pub fn with_origin(&self, offset: usize, origin: &Origin) -> Location {
        let source = users_frame(origin).or_else(|| users_frame(self.own_origin()));
        Location {
            file: self.text.file.to_owned(),
            line: self.line(offset),
            offset: self.range(Span::new(offset, offset)).map(|range| range.start),
            source: source.cloned(),
            id: origin.id,
        }
    }

    pub fn line(&self, offset: usize) -> Option<u32> {
        let newlines = || memchr::memchr_iter(b'\n', self.text.bytes).collect();
        let counted = || {
            let newlines = self.newlines.get_or_init(newlines);
            self.text.first_line + newlines.partition_point(|&newline| newline < offset) as u32
        };
        let line =
            self.snapshot.input_line(self.snapshot.file_of(self.id), self.text.offset + offset);
        line.or_else(|| self.is_text().then(counted)).filter(|_| self.has_text())
    }

    /// The bytes of the input itself.
    pub fn range(&self, span: Span) -> Option<Range<usize>> {
        let range = self.text.offset + span.start as usize..self.text.offset + span.end as usize;
        let range = Some(range).filter(|_| self.has_text())?;
        self.snapshot.input_range(self.snapshot.file_of(self.id), range)
    }

    /// How a span starts.
    pub fn quote(&self, span: Span) -> Option<String> {
        let whole = self.text.bytes.get(span.range()).filter(|_| self.is_text())?.trim_ascii();
        let start = &whole[..whole.len().min(QUOTED_BYTES)];
        let line = start.split(|&byte| byte == b'\n').next()?.trim_ascii_end();
        let text = String::from_utf8_lossy(line);
        let ellipsis = if line.len() < whole.len() { "…" } else { "" };
        Some([text.trim_end_matches(char::REPLACEMENT_CHARACTER), ellipsis].concat())
    }

    fn is_text(&self) -> bool {
        !self.text.is_binary
    }

    fn has_text(&self) -> bool {
        self.snapshot.header(self.id).kind != Kind::Dispatch
    }
}

/// The innermost frame outside libraries, or else the function's own.
fn users_frame(origin: &Origin) -> Option<&SourcePosition> {
    let mut frames = origin.frames.iter().filter(|frame| frame.line > 0);
    frames.clone().find(|frame| !is_in_library(&frame.file)).or_else(|| frames.next_back())
}

impl<'a> Explainer<'a> {
    pub(super) fn locator(&self, node: Node) -> Locator<'a> {
        let (snapshot, id) = (self.snapshot, self.id(node));
        Locator {
            snapshot,
            id,
            text: snapshot.text(id),
            lowered: snapshot.lowered(id),
            newlines: OnceCell::new(),
            own: OnceCell::new(),
        }
    }

    /// The symbol that is mentioned at a byte of an input, with the bytes of the mention, or else
    /// the symbol whose definition holds that byte, with the bytes of the definition.
    pub fn symbol_at(&self, file: &str, offset: usize) -> Option<(Symbol, Range<usize>)> {
        let (node, range) = self.node_at(file, offset).ok()?;
        Some((self.symbol(node), range))
    }

    pub(super) fn node_at(&self, file: &str, offset: usize) -> Result<(Node, Range<usize>), Error> {
        let (around, within) = self.holder_of(file, offset)?;
        let locator = self.locator(around);
        let (node, span) = self.mention_at(around, within).unwrap_or((around, locator.extent()));
        Ok((node, locator.range(span).unwrap_or_default()))
    }

    /// The symbol whose definition holds a byte, and the offset of that byte into its text.
    pub(super) fn holder_of(&self, name: &str, offset: usize) -> Result<(Node, usize), Error> {
        let near = self.snapshot.symbol_near(self.snapshot.file_named(name)?, offset);
        let holder = near.and_then(|(id, within)| {
            let locator = self.locator(self.nodes[id]);
            let holds = locator.range(locator.extent())?.contains(&offset);
            holds.then_some((self.nodes[id], within))
        });
        holder.ok_or_else(|| {
            Error::new(format!("no symbol holds byte {offset}"))
                .of_kind(ErrorKind::NotFound)
                .in_file(name)
        })
    }

    fn mention_at(&self, holder: Node, offset: usize) -> Option<(Node, Span)> {
        let (locator, state) = (self.locator(holder), self.first_state(holder));
        let starts = locator.lowered.spans.symbol_uses.iter_enumerated();
        // What a symbol needs without saying so is placed at 0.
        let (mention, &start) = starts
            .filter(|&(_, &at)| at > 0 && at as usize <= offset)
            .max_by_key(|&(_, &at)| at)?;
        let target = self.nodes[state.view().symbol(Address::Written(mention))?.id];
        // Readers record where a mention starts. It ends with its name, if that is spelt plainly.
        let (rest, name) =
            (locator.text.bytes.get(start as usize..)?, self.header(target).name.as_bytes());
        let nearby = &rest[..rest.len().min(name.len() + "Function(\"".len())];
        let word = rest.iter().take_while(|byte| !b" \t\r\n,()[]{}".contains(byte)).count();
        let named = memchr::memmem::find(nearby, name).map_or(0, |at| at + name.len());
        let len = if locator.is_text() { word.max(named) } else { 1 };
        let span = Span::new(start as usize, start as usize + len);
        span.range().contains(&offset).then_some((target, span))
    }
}
