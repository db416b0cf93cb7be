//! How a reader makes a [`Body`].

use std::sync::Arc;

use index_vec::{Idx, IndexVec};

use super::{
    Array, Block, BlockFlags, BlockId, Body, BodyFlags, Constant, ConstantId, Def, Edge, EdgeFlags,
    EdgeId, Effects, Field, Libcalls, Namer, Names, Offset, Op, OpFlags, OpId, Opcode, Owner,
    Restriction, Run, Slot, Span, Spans, SymbolUse, Type, UseId, UseKind, Value, ValueFlags,
    ValueId, Width,
};

/// A body with its side tables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lowered {
    pub body: Arc<Body>,
    pub names: Names,
    pub spans: Spans,
}

impl Default for Lowered {
    fn default() -> Self {
        Self { body: Body::empty(), names: Names::default(), spans: Spans::default() }
    }
}

/// A [`Body`] that is still growing.
#[derive(Default)]
pub struct BodyData {
    pub blocks: IndexVec<BlockId, Block>,
    pub ops: IndexVec<OpId, Op>,
    pub values: IndexVec<ValueId, Value>,
    pub edges: IndexVec<EdgeId, Edge>,
    pub constants: IndexVec<ConstantId, Constant>,
    pub symbol_uses: IndexVec<UseId, SymbolUse>,
    lists: Vec<ValueId>,
    flags: BodyFlags,
    results: u32,
}

impl BodyData {
    pub fn operands(&self, op: OpId) -> &[ValueId] {
        &self.lists[self.ops[op].operands.range()]
    }

    pub fn params(&self, block: BlockId) -> &[ValueId] {
        &self.lists[self.blocks[block].params.range()]
    }

    pub fn arguments(&self, edge: EdgeId) -> &[ValueId] {
        &self.lists[self.edges[edge].arguments.range()]
    }
}

/// Marks the ids that [`Builder::forward`] hands out.
const FORWARD: u32 = 1 << 31;

/// Blocks may be created in any order, but each is filled in one go: [`start`](Self::start), its
/// parameters, its operations, [`terminate`](Self::terminate), its edges.
///
/// A builder keeps its buffers, so one that is reused allocates each array once, at its final size.
#[derive(Default)]
pub struct Builder {
    body: BodyData,
    names: Namer,
    op_spans: IndexVec<OpId, Span>,
    use_positions: IndexVec<UseId, u32>,
    phis: Vec<(ValueId, Span)>,
    forwards: Vec<Option<ValueId>>,
    current: usize,
    params: Vec<ValueId>,
    pointer_bits: u8,
    indirect_calls: Vec<u32>,
    initializer: Vec<Field>,
    restrictions: Vec<(OpId, Restriction)>,
}

impl Builder {
    /// Forgets the body so far.
    pub fn clear(&mut self) {
        let BodyData { flags, results, blocks, ops, values, edges, symbol_uses, constants, lists } =
            &mut self.body;
        (*flags, *results) = Default::default();
        blocks.clear();
        ops.clear();
        values.clear();
        edges.clear();
        symbol_uses.clear();
        constants.clear();
        lists.clear();
        self.names.clear();
        self.op_spans.clear();
        self.use_positions.clear();
        self.phis.clear();
        self.forwards.clear();
        self.params.clear();
        self.pointer_bits = 0;
        self.indirect_calls.clear();
        self.initializer.clear();
        self.restrictions.clear();
    }

    /// The body so far.
    pub fn body(&self) -> &BodyData {
        &self.body
    }

    pub fn describe(&mut self, results: usize, flags: BodyFlags) {
        self.body.results = results as u32;
        self.body.flags = flags;
    }

    /// The first block is the entry, which no edge may lead to.
    pub fn block(&mut self, flags: BlockFlags) -> BlockId {
        self.body.blocks.push(Block { flags, ..Block::default() })
    }

    pub fn flag_block(&mut self, block: BlockId, flags: BlockFlags) {
        self.body.blocks[block].flags |= flags;
    }

    pub fn start(&mut self, block: BlockId) {
        let next = self.body.ops.len();
        self.body.blocks[block].ops = Run::new(next..next);
        self.current = block.index();
    }

    pub fn param(&mut self, ty: Type, flags: ValueFlags) -> ValueId {
        let def = Def::Param(BlockId::new(self.current), self.params.len() as u32);
        let value = self.value(def, ty, flags);
        self.params.push(value);
        value
    }

    /// A parameter that the format writes as an operation.
    pub fn phi(&mut self, ty: Type, flags: ValueFlags, span: Span) -> ValueId {
        let value = self.param(ty, flags);
        self.phis.push((value, span));
        value
    }

    pub fn op(
        &mut self,
        opcode: Opcode,
        effects: Effects,
        operands: &[ValueId],
        span: Span,
    ) -> OpId {
        let operands = self.list(operands);
        let (block, flags, results) =
            (BlockId::new(self.current), OpFlags::empty(), Run::default());
        self.op_spans.push(span);
        let libcalls = Libcalls::empty();
        self.body.ops.push(Op { opcode, effects, flags, libcalls, block, results, operands })
    }

    /// While `op` stays, so does each symbol whose [`libcall`](super::Header::libcall) is among these.
    pub fn may_lower_to(&mut self, op: OpId, libcalls: Libcalls) {
        self.body.ops[op].libcalls = libcalls;
    }

    pub fn flag_op(&mut self, op: OpId, flags: OpFlags) {
        self.body.ops[op].flags |= flags;
    }

    /// Gives `op` one more result. No other value may be made between two results of an operation.
    pub fn result(&mut self, op: OpId, ty: Type, flags: ValueFlags) -> ValueId {
        let value = self.value(Def::Result(op), ty, flags);
        let results = &mut self.body.ops[op].results;
        *results = Run::new(results.first().unwrap_or(value).index()..value.index() + 1);
        value
    }

    /// Ends the current block.
    pub fn terminate(
        &mut self,
        opcode: Opcode,
        effects: Effects,
        operands: &[ValueId],
        span: Span,
    ) -> OpId {
        let op = self.op(opcode, effects, operands, span);
        let (first_param, next_edge) = (self.body.lists.len(), self.body.edges.len());
        self.body.lists.append(&mut self.params);
        let block = &mut self.body.blocks[self.current];
        block.params = Run::new(first_param..self.body.lists.len());
        block.ops = Run::new(block.ops.range().start..op.index());
        block.edges = Run::new(next_edge..next_edge);
        op
    }

    /// Adds an edge to the block that was just terminated.
    pub fn edge(&mut self, target: BlockId, arguments: &[ValueId], flags: EdgeFlags) -> EdgeId {
        let arguments = self.list(arguments);
        let edge = self.body.edges.push(Edge { target, flags, arguments });
        let edges = &mut self.body.blocks[self.current].edges;
        *edges = Run::new(edges.range().start..edge.index() + 1);
        edge
    }

    /// For a format that names an edge's arguments at its target.
    pub fn set_arguments(&mut self, edge: EdgeId, arguments: &[ValueId]) {
        self.body.edges[edge].arguments = self.list(arguments);
    }

    pub fn constant(&mut self, ty: Type, constant: Constant) -> ValueId {
        let id = self.body.constants.push(constant);
        self.value(Def::Constant(id), ty, ValueFlags::empty())
    }

    /// The address of a symbol. Make one for each occurrence, since it carries the position.
    pub fn symbol(&mut self, ty: Type, slot: Slot, at: usize) -> ValueId {
        self.inside(ty, slot, Offset::ZERO, at)
    }

    /// An address inside a symbol.
    pub fn inside(&mut self, ty: Type, slot: Slot, offset: Offset, at: usize) -> ValueId {
        let owner = Owner::Value(self.body.values.next_idx());
        let symbol_use = self.symbol_use(owner, UseKind::Address, slot, at);
        self.body.symbol_uses[symbol_use].offset = offset;
        self.value(Def::Symbol(symbol_use), ty, ValueFlags::empty())
    }

    /// Adds a literal to a global's initialiser, after those at lower offsets. A global that holds
    /// one scalar has a single entry at offset 0, whose value has the global's type.
    pub fn initialize(&mut self, offset: u32, width: Width, value: ValueId) {
        self.initializer.push(Field { offset, width, value });
    }

    /// Adds a run of zero bytes to a global's initialiser.
    pub fn initialize_zeros(&mut self, offset: u32, width: Width) {
        let zeros = self.constant(Type::ZEROS, Constant::Int(0));
        self.initialize(offset, width, zeros);
    }

    /// Lets the pointer analysis follow this body. In return the reader promises that every access
    /// to memory is one of the memory opcodes, a call, or an [`Opcode::Other`] that has a pointer
    /// among its operands.
    pub fn follow_pointers(&mut self, pointer_bits: u8) {
        self.pointer_bits = pointer_bits;
    }

    /// A call that no operation shows, at this place, may reach any function whose address is taken.
    /// It comes after [`Builder::describe`].
    pub fn indirect_call(&mut self, at: usize) {
        self.body.flags |= BodyFlags::CALLS_INDIRECTLY;
        self.indirect_calls.push(at as u32);
    }

    /// Makes a use keep its symbol alive only while `guard` is live too.
    pub fn guard(&mut self, symbol_use: UseId, guard: Slot) {
        self.body.symbol_uses[symbol_use].guard = Some(guard);
    }

    /// Forbids an edit that the flags allow, for as long as `owner` stays.
    pub fn restrict(&mut self, owner: OpId, restriction: Restriction) {
        self.restrictions.push((owner, restriction));
    }

    /// Any other literal. Give it its symbol uses with [`Owner::Value`].
    pub fn opaque(&mut self, ty: Type) -> ValueId {
        self.value(Def::Opaque, ty, ValueFlags::empty())
    }

    /// To change a value's flags or room.
    pub fn value_mut(&mut self, value: ValueId) -> &mut Value {
        &mut self.body.values[value]
    }

    /// Stands in operands and arguments for a value that is not defined yet. It indexes nothing.
    pub fn forward(&mut self) -> ValueId {
        self.forwards.push(None);
        ValueId::from_raw(FORWARD | (self.forwards.len() - 1) as u32)
    }

    pub fn bind(&mut self, forward: ValueId, value: ValueId) {
        self.forwards[(forward.raw() & !FORWARD) as usize] = Some(value);
    }

    /// The value that a forward was bound to. Any other value stands for itself.
    pub fn bound(&self, value: ValueId) -> ValueId {
        let forward = value.raw().checked_sub(FORWARD);
        forward.and_then(|forward| self.forwards[forward as usize]).unwrap_or(value)
    }

    /// With `required`, it is an error for the file to have no symbol of that key.
    pub fn slot(&mut self, key: &[u8], required: bool) -> Slot {
        self.names.slot(key, required)
    }

    pub fn symbol_use(&mut self, owner: Owner, kind: UseKind, slot: Slot, at: usize) -> UseId {
        self.use_positions.push(at as u32);
        self.body.symbol_uses.push(SymbolUse {
            slot,
            owner,
            kind,
            offset: Offset::ZERO,
            guard: None,
        })
    }

    /// Every block must have been terminated, every forward bound, and every edge given as many
    /// arguments as its target has parameters. A reader reports input that breaks this as an error.
    pub fn finish(&mut self) -> Lowered {
        if !self.forwards.is_empty() {
            let unbound = self.forwards.contains(&None).then(|| self.opaque(Type::UNKNOWN));
            for value in self.body.lists.iter_mut().filter(|value| value.raw() & FORWARD != 0) {
                let bound = self.forwards[(value.raw() & !FORWARD) as usize];
                *value = bound.or(unbound).unwrap_or(*value);
            }
        }
        let mut body = Body {
            flags: self.body.flags,
            results: self.body.results,
            pointer_bits: self.pointer_bits,
            blocks: fixed(&self.body.blocks),
            ops: fixed(&self.body.ops),
            values: fixed(&self.body.values),
            edges: fixed(&self.body.edges),
            symbol_uses: fixed(&self.body.symbol_uses),
            constants: fixed(&self.body.constants),
            lists: self.body.lists[..].into(),
            initializer: self.initializer[..].into(),
            restrictions: Box::default(),
        };
        if !self.restrictions.is_empty() {
            body.impose(&self.restrictions);
        }
        let spans = Spans {
            ops: fixed(&self.op_spans),
            symbol_uses: fixed(&self.use_positions),
            indirect_calls: self.indirect_calls[..].into(),
            phis: self.phis[..].into(),
        };
        let lowered = Lowered { body: Arc::new(body), names: self.names.names(), spans };
        self.clear();
        lowered
    }

    fn value(&mut self, def: Def, ty: Type, flags: ValueFlags) -> ValueId {
        self.body.values.push(Value { def, ty, flags, room: u8::MAX })
    }

    fn list(&mut self, values: &[ValueId]) -> Run<usize> {
        let start = self.body.lists.len();
        self.body.lists.extend_from_slice(values);
        Run::new(start..self.body.lists.len())
    }
}

fn fixed<I: Idx, T: Clone>(items: &IndexVec<I, T>) -> Array<I, T> {
    items.clone().into_boxed_slice()
}
