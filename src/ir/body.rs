//! A symbol's body as read: a control-flow graph with block parameters and numbered edges.
//!
//! Structured control flow lowers to pinned blocks and fixed edges; the tree itself stays with the
//! format. The flags say which edits the format can write, and a plan holds no others.

use std::sync::{Arc, LazyLock};

use bitflags::bitflags;

use super::{
    Array, BlockId, Constant, ConstantId, EdgeId, Effects, Field, Libcalls, Offset, OpId, Opcode,
    Restriction, Run, Slot, Type, UseId, ValueId,
};

/// Holds neither positions nor names, so that it compares equal when only those change.
/// A symbol without code has no blocks, only symbol uses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Body {
    pub flags: BodyFlags,
    /// How many results the function has.
    pub results: u32,
    /// How many bits a pointer has. With 0, pointers are not followed: each address that the body
    /// uses counts as known to outside code.
    pub pointer_bits: u8,
    pub blocks: Array<BlockId, Block>,
    pub ops: Array<OpId, Op>,
    pub values: Array<ValueId, Value>,
    pub edges: Array<EdgeId, Edge>,
    pub symbol_uses: Array<UseId, SymbolUse>,
    pub constants: Array<ConstantId, Constant>,
    /// What a global holds at first, sorted by offset.
    pub initializer: Box<[Field]>,
    /// Each with the operation that imposes it. The flags already show them.
    pub(super) restrictions: Box<[(OpId, Restriction)]>,
    /// Every list of operands, parameters and edge arguments, end to end.
    pub(super) lists: Box<[ValueId]>,
}

impl Body {
    pub const ENTRY: BlockId = BlockId::from_raw_unchecked(0);

    pub fn empty() -> Arc<Self> {
        static EMPTY: LazyLock<Arc<Body>> = LazyLock::new(Arc::default);
        EMPTY.clone()
    }

    pub fn has_code(&self) -> bool {
        !self.blocks.is_empty()
    }

    pub fn operands(&self, op: OpId) -> &[ValueId] {
        &self.lists[self.ops[op].operands.range()]
    }

    /// The entry's are the function's.
    pub fn params(&self, block: BlockId) -> &[ValueId] {
        &self.lists[self.blocks[block].params.range()]
    }

    /// One for each parameter of the edge's target.
    pub fn arguments(&self, edge: EdgeId) -> &[ValueId] {
        &self.lists[self.edges[edge].arguments.range()]
    }

    pub fn terminator(&self, block: BlockId) -> OpId {
        OpId::new(self.blocks[block].ops.range().end)
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct BodyFlags: u8 {
        /// Its loops and recursion end or have effects. This does not bind the functions that it calls.
        const PROGRESS = 1;
        /// The function's results may be dropped.
        const DROP_RESULTS = 2;
        /// Nothing in the body may change.
        const FROZEN = 4;
        /// It may make calls that no operation shows, whose targets its reader could not tell.
        const CALLS_INDIRECTLY = 8;
        /// A block parameter that may close a loop, as in LLVM's LCSSA form, is not replaced by
        /// the value that it copies. That would free nothing, and the machine code can get larger.
        const CLOSED_LOOPS = 16;
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    /// Without the terminator, which comes right after them.
    pub ops: Run<OpId>,
    pub edges: Run<EdgeId>,
    pub flags: BlockFlags,
    pub(super) params: Run<usize>,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct BlockFlags: u8 {
        /// It is neither bypassed nor merged into its predecessor. It still goes when unreachable.
        const PINNED = 1;
        /// The loop that its terminator closes is sure to end, or to have an effect.
        /// The promise lapses when the terminator is cut down to one edge.
        const ENDS_FINITE_LOOP = 2;
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Op {
    pub opcode: Opcode,
    pub effects: Effects,
    pub flags: OpFlags,
    pub libcalls: Libcalls,
    pub block: BlockId,
    pub results: Run<ValueId>,
    pub(super) operands: Run<usize>,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct OpFlags: u8 {
        /// Stays, with all its operands, while its block is reachable. For a call, nothing is
        /// assumed about the callee, which counts as having its address taken.
        const FIXED = 1;
        /// Made up by the reader: not counted in sizes, and its removal is not reported.
        const IMPLICIT = 2;
        /// A call like `setjmp`, whatever its callee declares.
        const RETURNS_TWICE = 4;
        /// If this call never returns, its block may be [cut short](super::Plan::is_cut_short).
        const MAY_END_BLOCK = 8;
        /// This call may be left out as the language allows for the callee's
        /// [`Routine`](super::Routine), as for a `malloc` whose block nothing reads.
        const BUILTIN = 16;
        /// A write or transfer whose operand 2 is its width in bytes.
        const SIZED = 32;
        /// An [`Opcode::Other`] that reads no memory.
        const NO_READ = 128;
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    pub def: Def,
    pub ty: Type,
    pub flags: ValueFlags,
    /// With [`ValueFlags::FOLD`], the most bits that a constant in its place may need: two's
    /// complement bits for an integer, the width for a float. `u8::MAX` allows any.
    /// With any other, the result of a call that has effects is not replaced.
    pub room: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Def {
    /// A block's parameter, and its position among them.
    Param(BlockId, u32),
    Result(OpId),
    /// The rest are literals, which belong to no block.
    Constant(ConstantId),
    /// The address of a symbol, plus the use's offset.
    Symbol(UseId),
    /// Any other literal, undefined and poison values included.
    Opaque,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ValueFlags: u8 {
        /// A parameter that may be dropped along with its arguments. Without this it is always live.
        const DROP = 1;
        /// Its uses may be replaced by a constant.
        const FOLD = 2;
        /// Its uses may be replaced by another value.
        const COPY = 4;
        /// It may not replace another value, because its name is not in scope everywhere it dominates.
        const CONFINED = 8;
        /// A parameter that is not simply what was passed, such as a pointer to a copy.
        const OPAQUE = 16;
        /// A pointer that is certainly not null.
        const NON_NULL = 32;
        /// An opaque literal that is no address and holds none, such as an undefined value.
        const NO_ADDRESS = 64;
        /// A pointer parameter whose function promises to reach some memory only through its
        /// arguments. Putting a symbol's address in its place would break that promise.
        const ARGUMENT_MEMORY = 128;
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub target: BlockId,
    pub flags: EdgeFlags,
    pub(super) arguments: Run<usize>,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct EdgeFlags: u8 {
        /// The terminator may be cut down to this edge.
        const ALONE = 1;
        /// It is written as a plain label: it may be retargeted, and as the only edge of its
        /// block it may be merged away or replaced by its target's branch.
        const LABEL = 2;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SymbolUse {
    pub slot: Slot,
    pub owner: Owner,
    /// For the address of a symbol, how it is used says more: the analysis works that out.
    pub kind: UseKind,
    pub offset: Offset,
    /// The use keeps its symbol alive only if this one is live too.
    pub guard: Option<Slot>,
}

/// What a symbol use lives and dies with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Symbol,
    Op(OpId),
    /// A literal, while anything uses it.
    Value(ValueId),
}

/// Debug info has no kind here: it keeps nothing alive, so only writers see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum UseKind {
    Call,
    Load,
    Store,
    Address,
    /// An indirect call may arrive there.
    MayCall,
    /// Assembly text, or a string of the same force, names it.
    Assembly,
    /// The format needs it for some other reason.
    Requires,
    /// The using symbol belongs to this [`Kind::Group`](super::Kind::Group).
    Member,
    /// It keeps nothing alive, but fixes the symbol's signature and contents while the user stays.
    Pin,
    /// It keeps nothing alive, but a call may arrive there if something else does.
    Possible,
}

impl UseKind {
    pub fn keeps_alive(self) -> bool {
        !matches!(self, Self::Pin | Self::Possible)
    }
}

/// Bytes of a symbol's own text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Where the parts of a [`Body`] stand in its symbol's text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spans {
    pub ops: Array<OpId, Span>,
    pub symbol_uses: Array<UseId, u32>,
    /// See [`BodyFlags::CALLS_INDIRECTLY`].
    pub indirect_calls: Box<[u32]>,
    /// Block parameters that are written, counted and reported as operations.
    pub phis: Box<[(ValueId, Span)]>,
}
