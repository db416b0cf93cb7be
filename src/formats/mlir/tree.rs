//! The syntax of a body: spans of its text, joined to the ids that lowering gave them.

use std::ops::Range;

use super::definition::Definition;
use super::dialects::DescriptionId;
use super::extent::Parts;
use super::lexer::END;
use super::table::Role;
use super::text::{Text, holds};
use super::types::is_void;
use crate::ir::{BlockId, OpId, Span, ValueId};

/// Positions in [`Values::defs`] or [`Values::uses`].
#[derive(Clone, Copy, Default)]
pub(super) struct Indices {
    pub start: u32,
    pub end: u32,
}

impl Indices {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn get(self, position: usize) -> Option<usize> {
        self.range().nth(position)
    }

    /// All but the first `count`.
    pub fn skip(self, count: usize) -> Self {
        Self { start: self.start + count.min(self.len()) as u32, ..self }
    }
}

/// All that the writer needs besides the text and the plan.
#[derive(Default)]
pub(super) struct Syntax {
    pub definition: Option<Definition>,
    /// Empty for a symbol without code, and for one that is kept whole.
    pub region: Region,
    pub values: Values,
    /// How deep its regions nest.
    pub depth: usize,
    /// The unknown operation for whose sake the body is kept whole.
    pub doubt: Option<Span>,
}

#[derive(Clone, Default)]
pub(super) struct Values {
    pub defs: Vec<Def>,
    pub uses: Vec<Use>,
    /// Some name stands for several values, each in a region of its own.
    pub has_namesakes: bool,
}

/// One named value. The members of a group such as `%r:2` are consecutive.
#[derive(Clone, Default)]
pub(super) struct Def {
    pub name: Span,
    /// Its place in its group.
    pub position: u16,
    /// The size of its group.
    pub count: u16,
    /// Empty unless it is written beside the name.
    pub ty: Span,
    pub value: Option<ValueId>,
    /// It keeps its name and its place for good.
    pub is_pinned: bool,
    /// Something other than debug info uses it.
    pub is_used: bool,
    pub is_debugged: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Use {
    /// With its `#number`.
    pub span: Span,
    /// `None` for a value of another run of loose operations, or one inside an unknown operation.
    pub def: Option<u32>,
}

#[derive(Default)]
pub(super) struct Region {
    /// With its braces.
    pub span: Span,
    pub blocks: Vec<Block>,
    /// The number before it in the custom form of a switch.
    pub case: Span,
}

pub(super) struct Block {
    /// Up to its colon. An entry may have none.
    pub label: Span,
    pub name: Span,
    pub args: Indices,
    pub ops: Box<[Op]>,
    /// Its whole lines, with the comments before it.
    pub span: Span,
    /// Where it starts in the graph. Operations with regions end it in another block.
    pub id: BlockId,
}

pub(super) struct Op {
    pub span: Span,
    /// Without quotes.
    pub name: Span,
    pub role: Role,
    pub description: DescriptionId,
    pub is_generic: bool,
    /// It holds regions that were only searched for what they mention.
    pub hides_regions: bool,
    /// It seems to have taken in the operation after it, so the code round it may be misread.
    pub is_doubtful: bool,
    /// One of its words could be the name of another operation, so it may not go.
    pub may_hold_another: bool,
    pub results: Indices,
    /// Those of its successors come last.
    pub uses: Indices,
    pub parts: Parts,
    pub successors: Box<[Successor]>,
    pub regions: Box<[Region]>,
    /// What it became. For an operation with regions, the terminator that chooses among them.
    pub id: Option<OpId>,
    /// For an operation with regions, the block whose parameters are its results.
    pub join: Option<BlockId>,
    /// For an operation with regions, the block in which the operations after it go on.
    pub next: Option<BlockId>,
}

#[derive(Clone, Copy)]
pub(super) struct Successor {
    pub name: Span,
    /// In the custom form, with its arguments.
    pub span: Span,
    /// The number before it in the custom form of a switch.
    pub case: Span,
    pub args: Indices,
    /// Among the blocks of the region.
    pub target: usize,
}

impl Op {
    pub fn is_llvm(&self, text: Text<'_>) -> bool {
        text.get(self.name).starts_with(b"llvm.")
    }

    /// Whether its regions are blocks of the graph. Those of any other operation are flattened.
    pub fn is_structured(&self) -> bool {
        self.role.opens_regions() && !self.regions.is_empty()
    }

    /// Its operands, without those of its successors.
    pub fn own_uses(&self) -> Indices {
        let passed: usize = self.successors.iter().map(|successor| successor.args.len()).sum();
        Indices { end: self.uses.end - passed as u32, ..self.uses }
    }

    /// Whether a call in the `llvm` dialect has operand bundles.
    pub fn has_bundles(&self, text: Text<'_>) -> bool {
        if self.is_generic {
            return self
                .parts
                .attribute(text, "op_bundle_tags")
                .is_some_and(|tags| text.get(tags) != b"[]");
        }
        let mut rest = text.cursor(Span { start: self.parts.operands.end, end: self.span.end });
        while !matches!(rest.peek(), b'[' | b':' | END) && rest.group().is_ok() {}
        rest.peek() == b'['
    }

    /// The types of its results, for a call or an operation with regions.
    pub fn result_types<'a>(&self, text: Text<'a>) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let list = match self.role {
            Role::IndexSwitch if !self.is_generic => self.parts.outputs,
            Role::Loop if !self.is_generic => self.parts.types,
            _ => text.inside(self.parts.outputs),
        };
        text.bare_items(list).map(move |item| text.get(item)).filter(|ty| !is_void(ty))
    }

    /// From the end of its name to its first region or its end.
    pub fn head(&self) -> Span {
        let end = self.regions.first().map_or(self.span.end, |region| region.span.start);
        Span { start: self.name.end + u32::from(self.is_generic), end }
    }

    /// Its tokens after its name, without those of the regions that were read.
    pub fn own_tokens(&self, text: Text<'_>) -> impl Iterator<Item = Span> {
        let starts =
            [self.head().start].into_iter().chain(self.regions.iter().map(|it| it.span.end));
        let ends = self.regions.iter().map(|region| region.span.start).chain([self.span.end]);
        starts.zip(ends).flat_map(move |(start, end)| text.tokens(Span { start, end }))
    }
}

impl Region {
    /// All its operations, at any depth and in no particular order.
    pub fn ops(&self) -> impl Iterator<Item = &Op> {
        let mut waiting: Vec<_> = self.blocks.iter().flat_map(|block| &block.ops).collect();
        std::iter::from_fn(move || {
            let op = waiting.pop()?;
            waiting.extend(
                op.regions.iter().flat_map(|region| &region.blocks).flat_map(|block| &block.ops),
            );
            Some(op)
        })
    }

    /// The innermost operation that holds an offset.
    pub fn op_at(&self, at: u32) -> Option<&Op> {
        let (mut region, mut found) = (self, None);
        loop {
            let block = region.blocks.get(region.blocks.partition_point(|b| b.span.end <= at));
            let op = block.and_then(|b| b.ops.get(b.ops.partition_point(|op| op.span.end <= at)));
            let Some(op) = op.filter(|op| holds(op.span, at)) else { return found };
            found = Some(op);
            let Some(inner) = op.regions.iter().find(|r| holds(r.span, at)) else { return found };
            region = inner;
        }
    }
}
