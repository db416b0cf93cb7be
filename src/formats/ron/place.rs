//! Where a part of an item stands, which is how the writer finds a node's operation again.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::outline;
use crate::formats::ParseError;
use crate::ir::Span;

#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    InText(outline::Place<'a>),
    /// A tree that was never text has numbers in the place of offsets.
    InMemory(&'a Numbering, u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Child(usize),
    Field(&'static str),
}

/// Gives each path into a tree the next number, when it is first asked for.
pub(super) struct Numbering {
    root: u32,
    numbers: RefCell<FxHashMap<(u32, Step), u32>>,
}

impl Numbering {
    pub fn starting_at(root: usize) -> Self {
        Self { root: root as u32, numbers: RefCell::default() }
    }

    pub fn root(&self) -> Place<'_> {
        Place::InMemory(self, self.root)
    }

    /// How many numbers are taken.
    pub fn count(&self) -> usize {
        self.numbers.borrow().len() + 1
    }

    fn step(&self, from: u32, step: Step) -> Place<'_> {
        let next = self.root + self.count() as u32;
        Place::InMemory(self, *self.numbers.borrow_mut().entry((from, step)).or_insert(next))
    }
}

impl<'a> Place<'a> {
    pub fn span(self) -> Span {
        match self {
            Self::InText(place) => place.span(),
            Self::InMemory(_, number) => Span { start: number, end: number + 1 },
        }
    }

    pub fn start(self) -> usize {
        self.span().start as usize
    }

    /// The places of a list's members. In memory they have no end, so zip them with the list.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let (in_text, in_memory) = match self {
            Self::InText(place) => (Some(place.children().map(Self::InText)), None),
            Self::InMemory(..) => (None, Some((0..).map(move |position| self.child(position)))),
        };
        in_text.into_iter().flatten().chain(in_memory.into_iter().flatten())
    }

    pub fn child(self, position: usize) -> Self {
        match self {
            Self::InText(place) => Self::InText(place.child(position)),
            Self::InMemory(numbering, number) => numbering.step(number, Step::Child(position)),
        }
    }

    pub fn field(self, label: &'static str) -> Self {
        match self {
            Self::InText(place) => Self::InText(place.field(label)),
            Self::InMemory(numbering, number) => numbering.step(number, Step::Field(label)),
        }
    }

    pub fn error(self, message: impl Into<String>) -> ParseError {
        ParseError::new(self.start(), message)
    }
}
