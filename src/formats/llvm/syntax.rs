//! What the writer needs to know about a symbol's text, beyond the spans of its operations.

use index_vec::IndexVec;

use super::cursor::{Cursor, Name, Parse, globals_in};
use crate::formats::Item;
use crate::ir::{BlockId, EdgeId, Span, ValueId};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Syntax {
    /// In the order of the text.
    pub refs: Vec<Ref>,
    pub values: IndexVec<ValueId, Spelling>,
    pub blocks: IndexVec<BlockId, BlockText>,
    /// The blocks in the order of the text.
    pub order: Vec<BlockId>,
    /// The offset after the `{` of the body.
    pub body: u32,
    /// What reading asked the rest of the module.
    pub lookups: Vec<Lookup>,
    /// Reading depended on the rest of the module in some way that `lookups` does not record.
    pub contextual: bool,
    /// Where the first instruction is that the reader does not know.
    pub unknown: Option<u32>,
    /// Some of `refs` may have to change although the body does not.
    pub foreign: bool,
}

impl Syntax {
    pub fn of(item: Item<'_>) -> &Self {
        item.parsed.syntax.downcast_ref().expect("the LLVM reader made this item")
    }

    pub fn clear(&mut self) {
        self.refs.clear();
        self.values.clear();
        self.blocks.clear();
        self.order.clear();
        self.lookups.clear();
        (self.body, self.unknown, self.contextual, self.foreign) = Default::default();
    }

    pub fn refer_outside(&mut self, at: usize, target: Target) {
        self.foreign = true;
        self.refs.push(Ref { at: at as u32, target });
    }

    /// Passes the name of a global, and notes any number in it or in its `blockaddress`.
    pub fn note_global<'t>(&mut self, cursor: &mut Cursor<'t>) -> Parse<Name<'t>> {
        let (at, name) = (cursor.at, cursor.name()?);
        if let Name::Number(number) = name {
            self.refer_outside(at, Target::Global(number));
        }
        if let Some((Name::Number(_), label)) = cursor.address_label() {
            self.refer_outside(label, Target::BlockAddress { function: at as u32 });
        }
        Ok(name)
    }

    /// Notes a constant that names globals without keeping them alive.
    pub fn note_weak(&mut self, text: &[u8], span: Span, target: Target) -> Parse<()> {
        self.refer_outside(span.start as usize, target);
        globals_in(text, span)
            .try_for_each(|at| self.note_global(&mut Cursor::new(text, at)).map(drop))
    }
}

/// A place in the text that a removal elsewhere may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ref {
    pub at: u32,
    pub target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Target {
    /// The `%N` that defines a value.
    Definition(ValueId),
    Use(ValueId),
    /// A use by debug info, which may outlive the value.
    DebugUse(ValueId),
    /// The `N:` that defines a block.
    Label(BlockId),
    /// A block that a phi names.
    Predecessor(BlockId),
    /// The label that an edge leads to.
    Edge(EdgeId),
    /// `@N`.
    Global(u32),
    /// The `%N` in a `blockaddress`, whose function is named at that offset.
    BlockAddress {
        function: u32,
    },
    /// A constant in debug info, which becomes `poison` if a global in it goes.
    DebugConstant {
        end: u32,
    },
    /// A typed constant in a metadata node, which becomes `null` if a global in it goes.
    NodeOperand {
        end: u32,
    },
    /// A `uselistorder`, which any change may make wrong.
    Directive {
        end: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spelling {
    Number(u32),
    /// The offset of a name or a literal.
    At(u32),
    /// The reader made the value up, and no text names it.
    Implicit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BlockText {
    /// A name is without its `%`.
    pub spelling: Spelling,
    /// With its colon. Empty if the block has no label.
    pub label: Span,
    /// A `blockaddress` names it.
    pub taken: bool,
}

/// What reading asked the rest of the module about the text at an offset, and a hash of the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Lookup {
    pub at: u32,
    pub question: Question,
    pub answer: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    AttributeGroup,
    LoopIsFinite,
    Layout,
}
