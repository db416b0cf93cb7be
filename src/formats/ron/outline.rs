//! Where each value stands in a text, which serde does not say.
//!
//! It is found in one pass without recursion. Nested raw values would do the same in quadratic time.

use std::ops::Range;

use super::tokens::{Token, Tokens};
use crate::formats::{MAX_NESTING, ParseError};
use crate::ir::Span;

/// One level of operations takes up to six brackets once effects have been wrapped round it.
const MAX_BRACKETS: usize = 8 * MAX_NESTING;

/// The values of a comma-separated text, each followed by those inside its brackets.
pub(super) struct Outline<'a> {
    text: &'a str,
    nodes: Vec<Node>,
    /// How deep its brackets nest.
    pub depth: usize,
}

#[derive(Clone, Copy)]
struct Node {
    label: Span,
    value: Span,
    /// Past the comma after the value, if it has one.
    end: u32,
    /// The first node that is not inside this one.
    next: u32,
}

/// How much of a value has been seen.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Seen {
    Nothing,
    Label,
    Head,
    Brackets,
}

impl<'a> Outline<'a> {
    /// Outlines `text[from..]`, leaving out the values inside more than `levels` brackets.
    pub fn new(text: &'a str, from: usize, levels: usize) -> Result<Self, ParseError> {
        let whole = Span::new(from, text.len());
        let nodes = vec![Node { label: Span::default(), value: whole, end: whole.end, next: 0 }];
        let outline = Self { text, nodes, depth: 0 };
        let mut scan = Scan { outline, levels, open: Vec::new(), current: 0, seen: Seen::Nothing };
        let mut tokens = Tokens::new(text, from);
        while let Some((token, range)) = tokens.next()? {
            scan.take(token, range)?;
        }
        if let Some(open) = scan.open.last() {
            return Err(ParseError::new(open.at, "this bracket is never closed"));
        }
        scan.outline.nodes[0].next = scan.outline.nodes.len() as u32;
        Ok(scan.outline)
    }

    /// The text as a whole, whose children are the outermost values.
    pub fn root(&self) -> Place<'_> {
        Place { outline: self, index: 0 }
    }
}

struct Scan<'a> {
    outline: Outline<'a>,
    levels: usize,
    open: Vec<Bracket>,
    current: usize,
    seen: Seen,
}

struct Bracket {
    at: usize,
    closer: u8,
    node: usize,
}

impl Scan<'_> {
    fn take(&mut self, token: Token, range: Range<usize>) -> Result<(), ParseError> {
        if let Token::Close(closer) = token {
            return self.close(closer, range);
        }
        if self.open.len() <= self.levels {
            self.record(token, &range)?;
        }
        if let Token::Open(closer) = token {
            self.open.push(Bracket { at: range.start, closer, node: self.current });
            self.outline.depth = self.outline.depth.max(self.open.len());
            if self.open.len() > MAX_BRACKETS {
                return Err(ParseError::too_deep(range.start));
            }
        }
        Ok(())
    }

    fn record(&mut self, token: Token, range: &Range<usize>) -> Result<(), ParseError> {
        let (nodes, span) = (&mut self.outline.nodes, Span::new(range.start, range.end));
        if self.seen == Seen::Nothing {
            self.current = nodes.len();
            let next = nodes.len() as u32 + 1;
            nodes.push(Node { label: Span::default(), value: span, end: span.end, next });
        }
        let node = &mut nodes[self.current];
        self.seen = match (self.seen, token) {
            (Seen::Nothing | Seen::Label, Token::Atom | Token::Open(_)) => {
                (node.value, node.end) = (span, span.end);
                if token == Token::Atom { Seen::Head } else { Seen::Nothing }
            }
            (Seen::Nothing | Seen::Label, _) => {
                return Err(ParseError::new(range.start, "expected a value"));
            }
            (Seen::Head, Token::Open(_)) => Seen::Nothing,
            (Seen::Head, Token::Colon) => {
                node.label = node.value;
                Seen::Label
            }
            (_, Token::Comma) => {
                node.end = span.end;
                Seen::Nothing
            }
            _ => return Err(ParseError::new(range.start, "expected a comma")),
        };
        Ok(())
    }

    fn close(&mut self, closer: u8, range: Range<usize>) -> Result<(), ParseError> {
        let Some(open) = self.open.pop() else {
            return Err(ParseError::new(range.start, "this bracket closes nothing"));
        };
        if open.closer != closer {
            return Err(ParseError::new(
                range.start,
                format!("expected `{}`", char::from(open.closer)),
            ));
        }
        let next = self.outline.nodes.len() as u32;
        let node = &mut self.outline.nodes[open.node];
        (node.value.end, node.end, node.next) = (range.end as u32, range.end as u32, next);
        (self.current, self.seen) = (open.node, Seen::Brackets);
        Ok(())
    }
}

/// One value of an outline.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    outline: &'a Outline<'a>,
    index: usize,
}

impl<'a> Place<'a> {
    fn node(self) -> Node {
        self.outline.nodes[self.index]
    }

    /// Without its label.
    pub fn span(self) -> Span {
        self.node().value
    }

    pub fn start(self) -> usize {
        self.span().start as usize
    }

    /// Where it ends, along with its comma.
    pub fn end(self) -> usize {
        self.node().end as usize
    }

    pub fn has_comma(self) -> bool {
        self.node().end != self.span().end
    }

    /// The text that the outline was made of.
    pub fn source(self) -> &'a str {
        self.outline.text
    }

    /// The name before its colon, or nothing.
    pub fn label(self) -> &'a str {
        self.source()[self.node().label.range()].trim_start_matches("r#")
    }

    /// The values directly inside its brackets.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let inside = move |index: usize| {
            (index < self.node().next as usize).then_some(Self { index, ..self })
        };
        std::iter::successors(inside(self.index + 1), move |child| {
            inside(child.node().next as usize)
        })
    }

    pub fn find(self, label: &str) -> Option<Self> {
        self.children().find(|child| child.label() == label)
    }

    /// The child at a position that serde has already read.
    pub fn child(self, position: usize) -> Self {
        self.children().nth(position).unwrap_or(self)
    }

    /// A field that serde has already read. One that was left out holds nothing to look up.
    pub fn field(self, label: &str) -> Self {
        self.find(label).unwrap_or(self)
    }

    pub fn error(self, message: impl Into<String>) -> ParseError {
        ParseError::new(self.start(), message)
    }
}
