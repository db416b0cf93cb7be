//! Writes a file under its plans. Text that no plan touches keeps its bytes.

mod body;
mod branches;
mod constants;
mod edits;
mod fates;
mod names;
mod operations;
mod signature;

use bytes::Bytes;
use rayon::prelude::*;

use super::lexer::{Cursor, END, indentation, line_end, line_of, newline};
use super::syntax;
use super::text::tokens;
use crate::formats::stack::with_stack;
use crate::formats::{Item, KeyOf, ParseError, Part, Written};
use crate::ir::{Kind, Plan};

/// What is left of a chunk.
type Rest = Result<Bytes, ParseError>;

/// A module that is being written.
struct Open {
    is_dead: bool,
    /// The generic form and `llvm.comdat` need a label for a block without operations. This is that label.
    label: Option<Bytes>,
}

pub(super) fn file(parts: &[Part<'_>], key_of: KeyOf<'_>) -> Result<Written, ParseError> {
    let rests: Vec<_> = parts.par_iter().map(|part| rest(part, key_of)).collect();
    let (mut written, mut open) = (Written::default(), Vec::<Open>::new());
    for (part, rest) in parts.iter().zip(rests) {
        let (text, kind) = match part {
            Part::Filler(text) => (*text, None),
            Part::Dead(item) | Part::Live { item, .. } => (item.text, Some(item.header.kind)),
        };
        let rest = rest?;
        let is_hidden = open.last().is_some_and(|scope| scope.is_dead);
        if matches!(kind, None | Some(Kind::Loose)) && Cursor::new(text, 0).peek() == b'}' {
            written.pieces.extend(open.pop().and_then(|scope| scope.label));
        } else if let Some(scope) = open.last_mut().filter(|_| Cursor::new(&rest, 0).peek() != END)
        {
            scope.label = None;
        }
        if kind == Some(Kind::Scope) {
            let is_dead = matches!(part, Part::Dead(_));
            open.push(Open { is_dead, label: label_if_empty(text).filter(|_| !is_dead) });
        }
        if !is_hidden && !rest.is_empty() {
            written.pieces.push(rest);
        }
    }
    Ok(written)
}

fn rest(part: &Part<'_>, key_of: KeyOf<'_>) -> Rest {
    match *part {
        Part::Filler(text) => Ok(text.clone()),
        Part::Dead(item) => Ok(comments_before(item)),
        Part::Live { item, plan, .. } => {
            let emitted = item.parsed.syntax.downcast_ref().cloned();
            emitted.unwrap_or_else(|| symbol(item, plan, key_of))
        }
    }
}

pub(super) fn symbol(item: Item<'_>, plan: Option<&Plan>, key_of: KeyOf<'_>) -> Rest {
    let Some((plan, syntax)) = plan.zip(syntax(item)) else { return Ok(item.text.clone()) };
    with_stack(syntax.depth, || body::write(item, syntax, plan, key_of))
}

/// The lines of a chunk up to its last comment before the definition.
fn comments_before(item: Item<'_>) -> Bytes {
    let lead = &item.text[..line_of(item.text, Cursor::new(item.text, 0).start())];
    let last = lead.trim_ascii_end().len();
    item.text.slice(..if last == 0 { 0 } else { line_end(lead, last) })
}

fn label_if_empty(opening: &[u8]) -> Option<Bytes> {
    let mut cursor = Cursor::new(opening, 0);
    let needs_label = (cursor.peek() == b'"' || cursor.peek_word() == b"llvm.comdat")
        && tokens(opening).last() == Some(b"{");
    needs_label
        .then(|| [indentation(opening, cursor.start()), b"^bb0:", newline(opening)].concat().into())
}
