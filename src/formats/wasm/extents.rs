//! The bytes of a module's text that each field and instruction covers.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wast::lexer::{Lexer, TokenKind};

const FIELDS: [&str; 16] = [
    "type", "rec", "import", "func", "table", "memory", "tag", "global", "export", "start", "elem",
    "data", "core", "instance", "alias", "canon",
];

/// The extent for each of these offsets that a keyword stands at. A field reaches from bracket to
/// bracket. An instruction has its immediates, but not its folded operands, which may outlive it.
pub(super) fn of(
    text: &str,
    keywords: impl Iterator<Item = usize>,
) -> FxHashMap<usize, Range<usize>> {
    let mut extents: FxHashMap<_, _> = keywords.map(|at| (at, at..at)).collect();
    let mark = text.len() - text.trim_start_matches('\u{feff}').len();
    // Each open bracket, with the keyword of the field that it starts.
    let mut open: Vec<(usize, Option<usize>)> = Vec::new();
    let mut instruction = None;
    for token in Lexer::new(text).iter(mark).map_while(Result::ok) {
        let (word, at) = (token.src(text), token.offset);
        match token.kind {
            TokenKind::Whitespace | TokenKind::LineComment | TokenKind::BlockComment => continue,
            TokenKind::LParen => {
                open.push((at, None));
                instruction = None;
            }
            TokenKind::RParen => {
                if let Some((start, Some(keyword))) = open.pop() {
                    extents.insert(keyword, start..at + 1);
                }
                instruction = None;
            }
            TokenKind::Keyword if extents.contains_key(&at) => match open.last_mut() {
                Some((_, field)) if FIELDS.contains(&word) => *field = Some(at),
                _ => instruction = Some(at),
            },
            _ => {}
        }
        if let Some(keyword) = instruction {
            extents.insert(keyword, keyword..at + word.len());
        }
    }
    extents.retain(|_, extent| extent.start < extent.end);
    extents
}
