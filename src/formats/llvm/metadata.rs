//! Metadata, of which only the positions are known until something asks for a node.

use super::constants::Literal;
use super::cursor::{Cursor, Parse};
use super::syntax::{Syntax, Target};
use crate::formats::ParseError;
use crate::ir::Span;

/// More operands than any compiler gives a loop. It bounds the cost of each branch.
const MAX_LOOP_PROPERTIES: usize = 128;

/// Where each `!N` is defined.
#[derive(Default)]
pub(super) struct Nodes {
    /// Numbers with the offsets of their nodes, sorted.
    places: Vec<(u32, u32)>,
}

impl Nodes {
    pub fn new(mut places: Vec<(u32, u32)>) -> Parse<Self> {
        places.sort_unstable();
        match places.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(&[_, (number, at)]) => {
                Err(ParseError::new(at as usize, format!("!{number} is defined twice")))
            }
            _ => Ok(Self { places }),
        }
    }

    fn offset(&self, number: u32) -> Option<usize> {
        let in_place = self.places.get(number as usize).filter(|place| place.0 == number);
        let search = || self.places.binary_search_by_key(&number, |place| place.0).ok();
        in_place.or_else(|| self.places.get(search()?)).map(|place| place.1 as usize)
    }
}

/// The nodes of one file.
#[derive(Clone, Copy)]
pub(super) struct Metadata<'m> {
    pub text: &'m [u8],
    pub nodes: &'m Nodes,
}

/// A node, at its first operand.
#[derive(Clone, Copy)]
pub(super) struct Node<'m> {
    /// Such as `DILocation`, or empty for a tuple.
    pub kind: &'m [u8],
    operands: Cursor<'m>,
}

impl<'m> Metadata<'m> {
    /// The node that is named or written at the cursor.
    pub fn node(self, mut cursor: Cursor<'m>) -> Option<Node<'m>> {
        if let Some(number) = cursor.numbered(b'!') {
            cursor = Cursor::new(self.text, self.nodes.offset(number)?);
        }
        cursor.keyword("distinct");
        let kind = (cursor.peek() == b'!').then(|| cursor.atom(1))?;
        (cursor.eat(b'{') || cursor.eat(b'(')).then_some(Node { kind, operands: cursor })
    }

    /// Whether the `!llvm.loop` at the cursor promises progress.
    pub fn loop_is_finite(self, cursor: Cursor<'m>) -> bool {
        let properties = self.node(cursor).into_iter().flat_map(Node::operands);
        (properties.take(MAX_LOOP_PROPERTIES).filter_map(|property| self.node(property)))
            .any(|property| property.operands.metadata_string() == Some(b"llvm.loop.mustprogress"))
    }

    /// The nodes that the node at the cursor lists.
    pub fn listed(self, list: Cursor<'m>) -> impl Iterator<Item = Node<'m>> {
        let operands = self.node(list).into_iter().flat_map(Node::operands);
        operands.filter_map(move |operand| self.node(operand))
    }

    /// The value that the list of module flags at the cursor gives to this one.
    pub fn flag(self, flags: Cursor<'m>, name: &[u8]) -> Option<Cursor<'m>> {
        self.listed(flags).find_map(|flag| {
            let mut operands = flag.operands().skip(1);
            (operands.next()?.metadata_string()? == name).then(|| operands.next())?
        })
    }
}

impl<'m> Node<'m> {
    /// A cursor at each operand or field.
    pub fn operands(self) -> impl Iterator<Item = Cursor<'m>> {
        let first = Some(self.operands).filter(|first| !matches!(first.peek(), b'}' | b')'));
        std::iter::successors(first, |&(mut cursor)| {
            cursor.skip_item().ok()?;
            cursor.eat(b',').then_some(cursor)
        })
    }

    /// A cursor at the value of a field.
    pub fn field(self, name: &str) -> Option<Cursor<'m>> {
        self.operands()
            .find_map(|mut field| (field.keyword(name) && field.eat(b':')).then_some(field))
    }
}

impl<'t> Cursor<'t> {
    /// Goes to the comma or bracket that ends an item of a list, or to the end of the text.
    pub fn skip_item(&mut self) -> Parse<()> {
        while !self.is_done() && !matches!(self.peek(), b',' | b')' | b'}' | b']' | b'>') {
            self.skip()?;
        }
        Ok(())
    }

    /// The `!"text"` that comes next, still escaped.
    pub fn metadata_string(mut self) -> Option<&'t [u8]> {
        (self.eat(b'!') && self.peek() == b'"').then(|| self.string().ok())?
    }

    /// Passes `!N`, `!"text"`, `!{...}` or `!Kind(...)`, and tells whether it names a global.
    #[inline]
    pub fn node(&mut self) -> Parse<bool> {
        if self.peek() != b'!' && !(self.keyword("distinct") && self.peek() == b'!') {
            return Err(self.expected("metadata"));
        }
        match (self.atom(1), self.peek()) {
            ([b'0'..=b'9', ..], _) => Ok(false),
            ([], b'"') => self.string().map(|_| false),
            ([], b'{') | ([_, ..], b'(') => self.group(),
            _ => Err(self.expected("the operands of a metadata node")),
        }
    }

    /// The name and the node of something like `!dbg !7`.
    pub fn attachment(&mut self) -> Parse<(&'t [u8], Span)> {
        let (name, start) = (self.atom(1), self.at);
        self.node()?;
        Ok((name, self.since(start)))
    }
}

/// Each attachment of the instruction within `span`: its name, its
/// node, and all of it with the comma before it.
pub(super) fn attachments(text: &[u8], span: Span) -> impl Iterator<Item = (&[u8], Span, Span)> {
    let mut cursor = Cursor::new(&text[..span.end as usize], span.start as usize);
    std::iter::from_fn(move || {
        loop {
            let before = cursor.end;
            if cursor.eat(b',') && cursor.peek() == b'!' {
                let (name, node) = cursor.attachment().ok()?;
                return Some((name, node, cursor.since(before)));
            }
            cursor.skip().ok()?;
        }
    })
}

impl Syntax {
    /// Notes the operands that name globals, in the nodes within `span`.
    pub fn note_nodes(&mut self, text: &[u8], span: Span) -> Parse<()> {
        let mut cursor = Cursor::new(&text[..span.end as usize], span.start as usize);
        while !cursor.is_done() {
            if cursor.peek() == b'!' {
                cursor.atom(1);
                let _ = cursor.eat(b'{') || cursor.eat(b'(');
                continue;
            }
            let mut value = cursor;
            let literal = value.ty().and_then(|ty| value.constant(ty));
            if cursor.label().is_some() {
                continue;
            }
            match literal {
                Ok(Literal::NamesGlobals) => {
                    let end = value.end as u32;
                    self.note_weak(text, value.since(cursor.at), Target::NodeOperand { end })?;
                    cursor = value;
                }
                Ok(_) => cursor = value,
                Err(_) => cursor.skip()?,
            }
        }
        Ok(())
    }
}
