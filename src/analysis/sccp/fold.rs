//! Runs SCCP on one function, replaces values by their constants, and cuts decided branches.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::builder::{NodeBuilder, Outside};
use super::lattice::Lattice;
use super::solver::SccpState;
use crate::analysis::interprocedural::lookup;
use crate::analysis::local::function_graph::FunctionGraph;
use crate::analysis::view::View;
use crate::ir::{
    Constant, Def, Effects, Exit, OpId, Opcode, Reason, SymbolId, Type, Value, ValueFlags, ValueId,
};

/// What [`fold`] did, and what it left to be done after copy propagation.
#[derive(Default)]
pub struct Folded {
    pub has_cut_edges: bool,
    /// The position of the operand that each select with a known condition gives.
    pub selects: FxHashMap<OpId, usize>,
    addresses: Vec<(ValueId, SymbolId)>,
}

pub fn fold(view: &mut View<'_>, graph: &FunctionGraph, is_used: &FixedBitSet) -> Folded {
    let body = view.body;
    let mut builder = NodeBuilder::new(view, graph, Outside::Known);
    let solved = SccpState::new(&std::mem::take(&mut builder.nodes).finish(), &mut |_, _| {});
    let value_of = |value| solved.get(builder.node_of(value));
    let runs = |block| *solved.get(builder.blocks[block]) != Lattice::Bottom;

    let (mut folded, mut constants, mut branches) = (Folded::default(), Vec::new(), Vec::new());
    let mut divisions = Vec::new();
    for &block in graph.cfg.order.iter().filter(|&&block| runs(block)) {
        let results = view.ops(block).flat_map(|op| body.ops[op].results.iter());
        for value in view.params(block).map(|(_, param)| param).chain(results) {
            let is_foldable = || {
                is_used.contains(value.index())
                    && view.plan.folded(value).is_none()
                    && body.values[value].flags.contains(ValueFlags::FOLD)
                    && has_room(view, &body.values[value])
            };
            match value_of(value) {
                Lattice::Constant(it) if is_foldable() && fits(it, &body.values[value]) => {
                    constants.push((value, it.clone()))
                }
                // An address that the body itself names is left to copy propagation.
                Lattice::Address(target) if is_foldable() && graph.pointers.of(value).is_none() => {
                    let is_known = lookup(&view.known.addresses, target.id).is_some();
                    folded.addresses.extend(is_known.then_some((value, target.id)));
                }
                _ => {}
            }
        }
        for select in view.ops(block).filter(|&op| body.ops[op].opcode == Opcode::Select) {
            let known = |it| view.constant(it).or_else(|| value_of(it).constant());
            if let Some(&Constant::Int(bits)) = view.operand(select, 0).and_then(known) {
                folded.selects.insert(select, if bits == 0 { 2 } else { 1 });
            }
        }
        let is_newly_safe = |&op: &OpId| {
            view.divides_safely(op, |divisor| value_of(divisor).constant())
                && view.effects(op).contains(Effects::TRAP)
        };
        divisions.extend(view.ops(block).filter(is_newly_safe));
        if let Some(&Constant::Int(position)) = solved.get(builder.picks[block]).constant() {
            branches.extend(view.edges(block).get(position as usize).map(|edge| (block, edge)));
        }
    }
    constants.into_iter().for_each(|(value, constant)| view.edit().fold(value, constant));
    divisions.into_iter().for_each(|op| view.edit().mark_safe_division(op));
    for &(block, edge) in &branches {
        view.set_exit(block, Exit::Only(edge, Reason::ConstantBranch));
    }
    Folded { has_cut_edges: !branches.is_empty(), ..folded }
}

/// Folds the values that are addresses, but for those that copy propagation has replaced.
pub fn fold_addresses(view: &mut View<'_>, folded: &Folded) {
    for &(value, symbol) in &folded.addresses {
        if view.plan.resolve(value) == value {
            view.edit().fold(value, Constant::Address(symbol));
        }
    }
}

/// Where a value's room is limited, the constant takes the bytes of the operation that makes the
/// value. A call that has effects stays, and so has no room to give.
fn has_room(view: &View<'_>, value: &Value) -> bool {
    value.room == u8::MAX
        || !matches!(value.def, Def::Result(op)
            if matches!(view.body.ops[op].opcode, Opcode::Call(_)) && !view.effects(op).is_empty())
}

/// Whether the format can write the constant in the value's place.
fn fits(constant: &Constant, value: &Value) -> bool {
    let bits = || match constant {
        Constant::Float(_) => Some(if value.ty == Type::F32 { 32 } else { 64 }),
        Constant::Null => Some(0),
        _ => {
            let signed = constant.signed(value.ty.int_width()?)?;
            let is_negative = num_traits::Signed::is_negative(&signed);
            Some(1 + if is_negative { !signed } else { signed }.bits())
        }
    };
    *constant != Constant::NonNull
        && (value.room == u8::MAX || bits().is_some_and(|bits| bits <= u64::from(value.room)))
}
