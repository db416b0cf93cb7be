//! From a function that has been checked to the neutral IR.
//!
//! Each block and operation becomes one, in the same order. Blocks are pinned and edges are no plain
//! labels, so that a plan holds only what an [`Edit`](super::Edit) can say.

use std::cell::RefCell;
use std::ops::Range;

use index_vec::IndexVec;

use super::function::OpRecord;
use super::op::signature;
use super::symbol::{self, Origin};
use super::verify::Resolved;
use super::{Function, Op, Symbol, Type};
use crate::formats::built::{Definition, Listing};
use crate::formats::ron::header::defined;
use crate::formats::ron::origins::{Origins, Tag};
use crate::ir::{
    self, BlockFlags, BlockId, BodyFlags, Builder, EdgeFlags, Kind, OpId, Opcode, Span, ValueFlags,
    ValueId,
};

thread_local! {
    static BUILDER: RefCell<Builder> = RefCell::default();
}

/// The compiler's ids for the parts of a body.
#[derive(Default)]
pub(super) struct Ids {
    pub blocks: IndexVec<BlockId, u64>,
    pub ops: IndexVec<OpId, u64>,
    /// A literal has none.
    pub values: IndexVec<ValueId, Option<u64>>,
}

pub(super) fn lower(function: &Function, resolved: &Resolved) -> Symbol {
    let parameters = function.types(function.blocks[0].parameters.clone());
    let ty = signature(parameters, function.results.iter().copied());
    let header = defined(symbol::header(&function.name, Kind::Function, ty), function.is_exported);
    BUILDER.with_borrow_mut(|builder| {
        builder.clear();
        let mut lowering = Lowering {
            function,
            resolved,
            builder,
            values: vec![None; function.values.len()],
            ids: Ids::default(),
            origins: Origins::new(Tag { id: None, position: function.position.clone() }),
            listing: Listing::new(&function.name),
            operands: Vec::new(),
        };
        lowering.blocks();
        let Lowering { ids, origins, listing, .. } = lowering;
        builder.describe(function.results.len(), BodyFlags::DROP_RESULTS);
        Symbol::new(
            Definition::new(header, builder.finish(), origins, listing),
            Origin::Function(ids),
        )
    })
}

struct Lowering<'a> {
    function: &'a Function,
    resolved: &'a Resolved,
    builder: &'a mut Builder,
    /// By position in the function. One that is used before it is defined is a forward until then.
    values: Vec<Option<ValueId>>,
    ids: Ids,
    origins: Origins,
    listing: Listing,
    operands: Vec<ValueId>,
}

impl Lowering<'_> {
    fn blocks(&mut self) {
        let function = self.function;
        for record in &function.blocks {
            self.builder.block(BlockFlags::PINNED);
            self.ids.blocks.push(record.id);
        }
        for (block, record) in function.blocks.iter().enumerate() {
            self.builder.start(BlockId::new(block));
            for position in record.parameters.clone() {
                let ty = function.values[position].1;
                let value = self.builder.param(ty.lowered(), replaceable(ty) | ValueFlags::DROP);
                self.define(position, value);
            }
            function.ops[record.ops.clone()].iter().for_each(|op| self.op(op));
        }
    }

    fn define(&mut self, position: usize, value: ValueId) {
        if let Some(forward) = self.values[position].replace(value) {
            self.builder.bind(forward, value);
        }
        self.ids.values.resize(value.index(), None);
        self.ids.values.push(Some(self.function.values[position].0));
    }

    fn gather(&mut self, uses: Range<usize>) {
        self.operands.clear();
        for &position in &self.resolved.uses[uses] {
            self.operands
                .push(*self.values[position].get_or_insert_with(|| self.builder.forward()));
        }
    }

    fn op(&mut self, record: &OpRecord) {
        let (function, (name, mut opcode, effects)) = (self.function, record.op.meaning());
        let span = self.listing.add_line(name);
        self.origins.record(
            span.start as usize,
            &Tag { id: Some(record.id), position: record.position.clone() },
        );
        self.ids.ops.push(record.id);
        self.gather(record.operands.clone());
        self.add_literals(record, span);
        if let Op::Call(_) = record.op {
            let arguments = self.resolved.types(function, record.operands.clone());
            opcode = Opcode::Call(signature(arguments, function.types(record.results.clone())));
        }
        if opcode.is_terminator() {
            self.builder.terminate(opcode, effects, &self.operands, span);
            return self.edges(record);
        }
        let op = self.builder.op(opcode, effects, &self.operands, span);
        for position in record.results.clone() {
            // An edit cannot put a literal in the place of a value, so these stay what they are.
            let (ty, is_literal) =
                (function.values[position].1, matches!(record.op, Op::Const(_) | Op::Address(_)));
            let flags = if is_literal { ValueFlags::empty() } else { replaceable(ty) };
            let value = self.builder.result(op, ty.lowered(), flags);
            self.define(position, value);
        }
    }

    fn add_literals(&mut self, record: &OpRecord, span: Span) {
        let (ty, numbers) = match &record.op {
            Op::Const(bits) => {
                (self.function.values[record.results.start].1, std::slice::from_ref(bits))
            }
            Op::Switch(cases) => {
                (self.function.values[self.resolved.uses[record.operands.start]].1, &cases[..])
            }
            Op::Address(name) | Op::Call(name) => {
                let slot = self.builder.slot(&symbol::key(name), true);
                let address = self.builder.symbol(ir::Type::POINTER, slot, span.start as usize);
                return self.operands.insert(0, address);
            }
            _ => return,
        };
        let constants = numbers.iter().filter_map(|&bits| ty.constant(bits));
        self.operands
            .extend(constants.map(|constant| self.builder.constant(ty.lowered(), constant)));
    }

    fn edges(&mut self, record: &OpRecord) {
        for edge in record.edges.clone() {
            let is_unwinding = record.op == Op::Catch && edge > record.edges.start;
            let flags = if is_unwinding { EdgeFlags::empty() } else { EdgeFlags::ALONE };
            self.gather(self.function.edges[edge].arguments.clone());
            self.builder.edge(BlockId::new(self.resolved.targets[edge]), &self.operands, flags);
        }
    }
}

fn replaceable(ty: Type) -> ValueFlags {
    if ty.constant(0).is_some() { ValueFlags::FOLD | ValueFlags::COPY } else { ValueFlags::COPY }
}
