//! Writes a file under its plans. Text that no plan touches keeps its bytes.

mod body;
mod branches;
mod constants;
mod edits;
mod names;
mod operations;
mod signature;

use bytes::Bytes;
use rayon::prelude::*;

use super::lexer::{Cursor, END, indentation, line_of, newline};
use super::text::tokens;
use super::{Mlir, syntax};
use crate::formats::stack::with_stack;
use crate::formats::{Item, KeyOf, Part, Written};
use crate::ir::{Kind, Plan};

/// What is left of a chunk.
#[derive(Clone)]
pub(super) struct Rest {
    text: Bytes,
    again: bool,
}

impl Rest {
    fn kept(text: Bytes) -> Self {
        Self { text, again: false }
    }
}

/// A module that is being written.
struct Open {
    is_dead: bool,
    /// The generic form and `llvm.comdat` need a label for a block without operations. This is that label.
    label: Option<Bytes>,
}

pub(super) fn file(module: &Mlir, parts: &[Part<'_>], key_of: KeyOf<'_>) -> Written {
    let rests: Vec<_> = parts.par_iter().map(|part| rest(part, key_of)).collect();
    let (mut written, mut open) = (Written::default(), Vec::<Open>::new());
    let mut has_changed = false;
    for (part, rest) in parts.iter().zip(rests) {
        let (text, kind) = match part {
            Part::Filler(text) => (*text, None),
            Part::Dead(item) | Part::Live { item, .. } => (item.text, Some(item.header.kind)),
        };
        has_changed |= rest.text.len() != text.len();
        written.again |= rest.again;
        let is_hidden = open.last().is_some_and(|scope| scope.is_dead);
        if matches!(kind, None | Some(Kind::Loose)) && Cursor::new(text, 0).peek() == b'}' {
            written.pieces.extend(open.pop().and_then(|scope| scope.label));
        } else if let Some(scope) =
            open.last_mut().filter(|_| Cursor::new(&rest.text, 0).peek() != END)
        {
            scope.label = None;
        }
        if kind == Some(Kind::Scope) {
            let is_dead = matches!(part, Part::Dead(_));
            open.push(Open { is_dead, label: label_if_empty(text).filter(|_| !is_dead) });
        }
        if !is_hidden && !rest.text.is_empty() {
            written.pieces.push(rest.text);
        }
    }
    // Runs of loose operations that shared a value may have met, or ceased to share it.
    written.again |= has_changed && !module.shared_values.is_empty();
    written
}

fn rest(part: &Part<'_>, key_of: KeyOf<'_>) -> Rest {
    match *part {
        Part::Filler(text) => Rest::kept(text.clone()),
        Part::Dead(item) => Rest::kept(comments_before(item)),
        Part::Live { item, plan, .. } => {
            let emitted = item.parsed.syntax.downcast_ref().cloned();
            emitted.unwrap_or_else(|| symbol(item, plan, key_of))
        }
    }
}

pub(super) fn symbol(item: Item<'_>, plan: Option<&Plan>, key_of: KeyOf<'_>) -> Rest {
    let written = plan.zip(syntax(item)).and_then(|(plan, syntax)| {
        with_stack(syntax.depth, || body::write(item, syntax, plan, key_of))
    });
    written.unwrap_or_else(|| Rest::kept(item.text.clone()))
}

/// The lines of a chunk up to its last comment before the definition.
fn comments_before(item: Item<'_>) -> Bytes {
    let lead = &item.text[..line_of(item.text, 0, Cursor::new(item.text, 0).start())];
    let last = lead.trim_ascii_end().len();
    let end = lead[last..].iter().position(|&byte| byte == b'\n').filter(|_| last > 0);
    item.text.slice(..end.map_or(0, |end| last + end + 1))
}

fn label_if_empty(opening: &[u8]) -> Option<Bytes> {
    let mut cursor = Cursor::new(opening, 0);
    let needs_label = (cursor.peek() == b'"' || cursor.peek_word() == b"llvm.comdat")
        && tokens(opening).last() == Some(b"{");
    needs_label
        .then(|| [indentation(opening, cursor.start()), b"^bb0:", newline(opening)].concat().into())
}
