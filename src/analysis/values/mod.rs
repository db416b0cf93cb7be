//! Conditional constant propagation and copy propagation.

pub mod addresses;
mod arithmetic;
mod circuit;
mod copies;
mod lattice;
mod outputs;
mod wiring;

pub use circuit::{Circuit, Signals};
pub use lattice::Lattice;

use super::local::Flow;
use super::view::View;
use crate::ir::{Constant, Def, Exit, Opcode, Reason, Type, Value, ValueFlags};
use wiring::{Ports, Wiring};

/// The most disruptive kind of change that folding made.
pub enum Folded {
    Nothing,
    Constants,
    /// Edges were cut or values replaced, so the [`Flow`] is out of date.
    Flow,
}

/// Replaces values by the constants and the values that they equal, and cuts decided branches.
pub fn fold(view: &mut View<'_>, flow: &Flow) -> Folded {
    let body = view.body;
    let is_used = view.plan.used_values(body);

    let mut wiring = Wiring::new(view, flow, Ports::Learned);
    let signals = Signals::new(&std::mem::take(&mut wiring.board).finish(), &mut |_, _| {});
    let known = |value| signals.get(wiring.wire_of(value)).constant();
    let runs = |block| *signals.get(wiring.blocks[block]) != Lattice::Unknown;

    let (mut constants, mut branches) = (Vec::new(), Vec::new());
    for &block in flow.cfg.order.iter().filter(|&&block| runs(block)) {
        let results = view.ops(block).flat_map(|op| body.ops[op].results.iter());
        for value in view.params(block).map(|(_, param)| param).chain(results) {
            if let Some(constant) = known(value)
                && is_used.contains(value.index())
                && view.plan.folded(value).is_none()
                && fits(constant, &body.values[value])
                && frees_its_room(view, &body.values[value])
            {
                constants.push((value, constant.clone()));
            }
        }
        if let Some(&Constant::Int(position)) = signals.get(wiring.picks[block]).constant() {
            branches.extend(view.edges(block).get(position as usize).map(|edge| (block, edge)));
        }
    }
    let choices = copies::decided_selects(view, known);

    let edits = view.plan.edits();
    constants.into_iter().for_each(|(value, constant)| view.edit().fold(value, constant));
    if !branches.is_empty() {
        branches.into_iter().for_each(|(block, edge)| {
            view.set_exit(block, Exit::Only(edge, Reason::ConstantBranch))
        });
        return Folded::Flow;
    }
    let folded = view.plan.edits();
    copies::propagate(view, flow, &is_used, &choices);
    match view.plan.edits() {
        now if now != folded => Folded::Flow,
        now if now != edits => Folded::Constants,
        _ => Folded::Nothing,
    }
}

/// Room that is limited is that of the value's own operation, so that has to go.
fn frees_its_room(view: &View<'_>, value: &Value) -> bool {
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
            Some(
                1 + if num_traits::Signed::is_negative(&signed) {
                    (!signed).bits()
                } else {
                    signed.bits()
                },
            )
        }
    };
    value.flags.contains(ValueFlags::FOLD)
        && *constant != Constant::NonNull
        && (value.room == u8::MAX || bits().is_some_and(|bits| bits <= u64::from(value.room)))
}
