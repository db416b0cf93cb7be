//! Source positions, from debug info.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::cursor::{Cursor, unescape};
use super::head::Head;
use super::metadata::{Metadata, Node, attachments};
use super::types::small_number;
use crate::formats::{Item, MAX_NESTING, SourcePosition};
use crate::ir::Span;

/// The position of the instruction at `at`, or else of the symbol, innermost frame first.
pub(super) fn frames(
    metadata: Metadata<'_>,
    item: Item<'_>,
    at: Option<usize>,
) -> Vec<SourcePosition> {
    let attachment = at.and_then(|at| of_instruction(item, at)).or_else(|| of_symbol(item.text));
    let node =
        attachment.and_then(|span| metadata.node(Cursor::new(item.text, span.start as usize)));
    // A global's attachment pairs the variable with an expression.
    let node = node.map(|node| metadata.follow(node, "var").unwrap_or(node));
    metadata.chain(node, "inlinedAt").filter_map(|frame| metadata.position(frame)).collect()
}

/// The functions that some location in `text` was inlined from.
pub(super) fn inlined(metadata: Metadata<'_>, text: &[u8]) -> Vec<String> {
    let (mut seen, mut names) = (FxHashSet::default(), Vec::new());
    for at in memchr::memchr_iter(b'!', text) {
        let mut next = Some(Cursor::new(text, at));
        while let Some(cursor) =
            next.filter(|&(mut c)| c.numbered(b'!').is_some_and(|n| seen.insert(n)))
        {
            let location = metadata.node(cursor).filter(|node| node.kind == b"DILocation");
            next = location.and_then(|location| location.field("inlinedAt"));
            names.extend(next.and(location).and_then(|location| metadata.function(location)));
        }
    }
    names.sort_unstable();
    names.dedup();
    names
}

fn of_instruction(item: Item<'_>, at: usize) -> Option<Span> {
    let spans = &item.parsed.lowered.spans;
    let op = spans.ops.raw.get(spans.ops.raw.partition_point(|span| span.end as usize <= at));
    let phi = spans.phis.get(spans.phis.partition_point(|(_, span)| span.end as usize <= at));
    let span =
        op.into_iter().chain(phi.map(|(_, span)| span)).find(|span| span.range().contains(&at))?;
    attachments(item.text, *span).find(|(name, ..)| *name == b"dbg").map(|(_, node, _)| node)
}

fn of_symbol(text: &[u8]) -> Option<Span> {
    let head = Head::parse(&mut Cursor::new(text, 0)).ok()?;
    head.attachments.iter().find(|(name, _)| *name == b"dbg").map(|&(_, node)| node)
}

impl<'m> Metadata<'m> {
    fn follow(self, node: Node<'m>, field: &str) -> Option<Node<'m>> {
        self.node(node.field(field)?)
    }

    /// `first`, and what each node's field leads to. Malformed metadata may go round in a circle.
    fn chain(self, first: Option<Node<'m>>, field: &'static str) -> impl Iterator<Item = Node<'m>> {
        std::iter::successors(first, move |&node| self.follow(node, field)).take(MAX_NESTING)
    }

    fn position(self, node: Node<'m>) -> Option<SourcePosition> {
        let file = self.chain(Some(node), "scope").find_map(|scope| self.follow(scope, "file"))?;
        let path = Path::new(&string(file, "directory").unwrap_or_default())
            .join(string(file, "filename")?);
        let number =
            |field| node.field(field).and_then(|value| small_number(value.word())).unwrap_or(0);
        // Line 0 marks code that the compiler made up: its function's line is the nearest truth.
        let line = self
            .chain(Some(node), "scope")
            .find_map(|scope| small_number(scope.field("line")?.word()).filter(|&line| line > 0))?;
        Some(SourcePosition {
            file: path.to_string_lossy().into_owned(),
            line,
            column: if number("line") == line { number("column") } else { 0 },
            function: self.function(node),
        })
    }

    fn function(self, node: Node<'m>) -> Option<String> {
        let function =
            self.chain(Some(node), "scope").find(|scope| scope.kind == b"DISubprogram")?;
        string(function, "linkageName").or_else(|| string(function, "name"))
    }
}

fn string(node: Node<'_>, field: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&unescape(node.field(field)?.string().ok()?)).into_owned())
}
