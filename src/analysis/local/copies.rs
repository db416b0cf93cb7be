//! Copy propagation, also through the contents of locals: a load takes the value that was stored,
//! a phi whose inputs are all one value takes that, and a mask that clears no bit gives its operand.

use std::cell::OnceCell;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::function_graph::FunctionGraph;
use super::memory_ssa::MemoryDef;
use crate::analysis::view::View;
use crate::ir::{
    Binary, BlockId, Body, BodyFlags, Cast, Constant, Def, OpId, Opcode, Type, ValueFlags, ValueId,
};

/// `selects` has the position of the operand that each select with a known condition gives.
pub fn propagate(
    view: &mut View<'_>,
    graph: &FunctionGraph,
    is_used: &FixedBitSet,
    selects: &FxHashMap<OpId, usize>,
) {
    let phi_values = vec![None; graph.memory.phis()];
    let mut copies = Copies { graph, is_used, phi_values, has_loops: OnceCell::new() };
    let body = view.body;
    for &block in &graph.cfg.order {
        copies.enter(view, block);
        for op in body.blocks[block].ops.iter() {
            if let Some(result) = body.ops[op].results.first()
                && view.plan.removal(op).is_none()
                && !view.is_fixed(op)
            {
                let source = match body.ops[op].opcode {
                    Opcode::Copy => view.operand(op, 0),
                    Opcode::Load(_) => {
                        graph.memory.loaded(op).and_then(|def| copies.contents(view, def))
                    }
                    Opcode::Binary(Binary::And, _) => needlessly_masked(view, op),
                    Opcode::Select => match selects.get(&op) {
                        Some(&position) => view.operand(op, position),
                        None => sole(
                            view,
                            [1, 2].into_iter().map(|position| view.operand(op, position)),
                        ),
                    },
                    _ => None,
                };
                copies.replace(view, result, source);
            }
        }
    }
}

struct Copies<'a> {
    graph: &'a FunctionGraph,
    is_used: &'a FixedBitSet,
    /// The one value that each memory phi holds, whichever way control came.
    phi_values: Vec<Option<ValueId>>,
    has_loops: OnceCell<bool>,
}

impl Copies<'_> {
    fn enter(&mut self, view: &mut View<'_>, block: BlockId) {
        if block == Body::ENTRY {
            return;
        }
        for (position, &param) in view.body.params(block).iter().enumerate() {
            if view.plan.dropped(param).is_none() {
                let arguments = self
                    .graph
                    .cfg
                    .incoming(block)
                    .iter()
                    .map(|&(_, edge)| view.argument(edge, position));
                let source = sole(view, arguments.filter(|&argument| argument != Some(param)));
                let source = source.filter(|&source| !self.may_close_a_loop(view, block, source));
                self.replace(view, param, source);
            }
        }
        for &phi in self.graph.memory.phis_at(block) {
            let inputs =
                self.graph.memory.inputs(phi).iter().filter(|input| input.1 != MemoryDef::Phi(phi));
            self.phi_values[phi as usize] =
                sole(view, inputs.map(|input| self.contents(view, input.1)));
        }
    }

    /// Whether a phi in `block` may be where `source` leaves its loop. Control leaves by a branch.
    fn may_close_a_loop(&self, view: &View<'_>, block: BlockId, source: ValueId) -> bool {
        let (body, cfg) = (view.body, &self.graph.cfg);
        let is_computed = matches!(body.values[source].def, Def::Param(..) | Def::Result(_))
            && view.plan.folded(source).is_none();
        body.flags.contains(BodyFlags::CLOSED_LOOPS)
            && is_computed
            && cfg.incoming(block).iter().all(|&(from, _)| view.edges(from).len() > 1)
            && *self.has_loops.get_or_init(|| cfg.has_loops())
    }

    fn contents(&self, view: &View<'_>, def: MemoryDef) -> Option<ValueId> {
        match def {
            MemoryDef::Phi(phi) => self.phi_values[phi as usize].map(|it| view.plan.resolve(it)),
            _ => def.stored_value(view),
        }
    }

    fn replace(&self, view: &mut View<'_>, value: ValueId, source: Option<ValueId>) {
        let flags = |value: ValueId| view.body.values[value].flags;
        if let Some(source) = source
            && flags(value).contains(ValueFlags::COPY)
            && !flags(source).contains(ValueFlags::CONFINED)
            && self.is_used.contains(value.index())
            && view.plan.folded(value).is_none()
            && view.plan.resolve(value) == value
        {
            view.edit().replace(value, source);
        }
    }
}

/// The value that all of these are.
fn sole(view: &View<'_>, mut values: impl Iterator<Item = Option<ValueId>>) -> Option<ValueId> {
    let first = values.next()??;
    values.all(|value| value.is_some_and(|value| view.are_same(first, value))).then_some(first)
}

/// The first operand of an `and`, if the mask has each bit that this operand can have.
fn needlessly_masked(view: &View<'_>, and: OpId) -> Option<ValueId> {
    let (value, mask) = (view.operand(and, 0)?, view.operand(and, 1)?);
    let &Constant::Int(mask) = view.literal(mask)? else { return None };
    (mask.trailing_ones() >= active_bits(view, value)?).then_some(value)
}

/// How many of an integer's low bits may be set.
fn active_bits(view: &View<'_>, value: ValueId) -> Option<u32> {
    let width_of = |value: ValueId| {
        Some(view.body.values[value].ty).filter(|&ty| ty != Type::INDEX)?.int_width()
    };
    let width = width_of(value)?;
    let Def::Result(op) = view.body.values[value].def else { return Some(width) };
    let narrower = || match view.body.ops[op].opcode {
        Opcode::Cast(Cast::Unsigned, _) => width_of(view.operand(op, 0)?),
        Opcode::Binary(Binary::ShiftRightUnsigned, _) => {
            match *view.literal(view.operand(op, 1)?)? {
                Constant::Int(amount) if amount < width.into() => Some(width - amount as u32),
                _ => None,
            }
        }
        _ => None,
    };
    Some(narrower().map_or(width, |bits| bits.min(width)))
}
