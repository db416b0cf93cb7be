//! The arguments, results and globals that a function passes values to or takes them from, and
//! their removal once nothing needs them. LLVM's counterpart is DeadArgumentElimination.

use std::ops::Range;

use super::pointers::{Base, Pointer, Pointers};
use crate::analysis::interprocedural::{LatticeKey, Part};
use crate::analysis::view::View;
use crate::ir::{Body, Def, OpId, Opcode, Reason, SymbolId, Type, Value, ValueId};
use crate::link::{Target, TargetFlags};

/// An access that is wider than this counts as one at an unknown offset.
const MAX_TRACKED_BYTES: i64 = 32;

/// Whether all uses of a symbol may turn out to be direct ones that can be rewritten.
pub fn may_be_sealed(target: &Target) -> bool {
    !target.flags.intersects(TargetFlags::OPEN | TargetFlags::FOREIGN)
}

/// The argument or result that an operand becomes, if that may turn out to be unneeded.
pub fn operand_key(view: &View<'_>, op: OpId, position: usize) -> Option<LatticeKey> {
    match view.body.ops[op].opcode {
        Opcode::Return if !view.is_fixed(op) && !view.links.is_open => {
            Some((view.links.own.id, Part::Result(position as u32)))
        }
        Opcode::Call(_) if position > 0 => {
            let callee = view.callee(op).filter(|callee| may_be_sealed(callee))?;
            Some((callee.id, Part::Argument(position as u32 - 1)))
        }
        _ => None,
    }
}

/// Whether the arguments of a call, or the operands of a return, may turn out to be unneeded.
pub fn has_droppable_operands(view: &View<'_>, op: OpId) -> bool {
    operand_key(view, op, 1).is_some()
}

/// The parameter or call's result that takes its value from an argument or result.
pub fn value_key(view: &View<'_>, value: ValueId) -> Option<LatticeKey> {
    match view.body.values[value].def {
        Def::Param(Body::ENTRY, position) if !view.links.is_open => {
            Some((view.links.own.id, Part::Argument(position)))
        }
        Def::Result(op) => {
            let callee = view.callee(op).filter(|callee| may_be_sealed(callee))?;
            Some((callee.id, Part::Result(view.body.ops[op].results.position(value) as u32)))
        }
        _ => None,
    }
}

/// The global that an access goes to, if that may turn out to be unread, and the bytes that it
/// covers if they are few and known.
fn accessed(
    view: &View<'_>,
    pointers: &Pointers,
    op: OpId,
    position: usize,
) -> Option<(SymbolId, Option<Range<u32>>)> {
    let Pointer { base: Base::Symbol(address), offset } = pointers.operand(view, op, position)?
    else {
        return None;
    };
    let global =
        view.symbol(address).filter(|it| it.is(TargetFlags::GLOBAL) && may_be_sealed(it))?;
    let bytes = offset.bytes_of(view.width(op));
    let is_tracked = |bytes: &Range<i64>| {
        bytes.start >= 0 && (1..=MAX_TRACKED_BYTES).contains(&(bytes.end - bytes.start))
    };
    let bytes = bytes.filter(is_tracked).filter(|_| !pointers.is_whole(view, op));
    Some((global.id, bytes.map(|bytes| bytes.start as u32..bytes.end as u32)))
}

/// What becomes needed if a read of a global is live.
pub fn read_keys(
    view: &View<'_>,
    pointers: &Pointers,
    op: OpId,
    position: usize,
) -> Option<impl Iterator<Item = LatticeKey> + use<>> {
    let (global, bytes) = accessed(view, pointers, op, position)?;
    let parts = [Part::Contents].into_iter().chain(bytes.is_none().then_some(Part::AllBytes));
    Some(parts.chain(bytes.into_iter().flatten().map(Part::Byte)).map(move |part| (global, part)))
}

/// A write to a global is live if any of these is needed. `None` if it is live regardless.
pub fn written_keys(
    view: &View<'_>,
    pointers: &Pointers,
    op: OpId,
) -> Option<impl Iterator<Item = LatticeKey> + use<>> {
    let (global, bytes) =
        accessed(view, pointers, op, 0).filter(|_| !may_root_a_heap_block(view, pointers, op))?;
    let parts = [if bytes.is_some() { Part::AllBytes } else { Part::Contents }].into_iter();
    Some(parts.chain(bytes.into_iter().flatten().map(Part::Byte)).map(move |part| (global, part)))
}

/// A leak checker counts a heap block as lost unless a global points to it, so such a write has a
/// reader that the program does not show. LLVM's GlobalOpt has the same rule, in `isLeakCheckerRoot`.
fn may_root_a_heap_block(view: &View<'_>, pointers: &Pointers, write: OpId) -> bool {
    let symbol = |position| match pointers.operand(view, write, position)?.base {
        Base::Symbol(address) => view.symbol(address),
        Base::Local(_) => None,
    };
    let Some(value) = view.operand(write, 1).filter(|_| view.body.pointer_bits > 0) else {
        return false;
    };
    let holds_pointers = symbol(0).is_some_and(|global| global.is(TargetFlags::HOLDS_POINTERS));
    let Value { def, ty, .. } = view.body.values[value];
    match (view.body.ops[write].opcode, pointers.of(value).map(|pointer| pointer.base)) {
        (Opcode::Transfer(_), _) => {
            holds_pointers && !symbol(1).is_some_and(|source| source.is(TargetFlags::IMMUTABLE))
        }
        (Opcode::Store(_), Some(Base::Local(local))) => pointers.locals[local].is_on_heap,
        (Opcode::Store(_), None) => {
            let is_computed =
                matches!(def, Def::Param(..) | Def::Result(_)) && view.plan.folded(value).is_none();
            is_computed && (ty == Type::POINTER || holds_pointers && view.may_hold_a_pointer(ty))
        }
        _ => false,
    }
}

/// Drops the parameters, arguments and results that nothing needs. What used to compute or use
/// them is left for the sweep.
pub fn drop_unneeded(view: &mut View<'_>) {
    let (body, known, own) = (view.body, view.known, view.links.own.id);
    for position in (0..body.results).filter(|&it| known.is_unneeded((own, Part::Result(it)))) {
        view.edit().drop_result(position as usize);
    }
    let mut values: Vec<_> =
        body.params(Body::ENTRY).iter().map(|&param| (param, Reason::DeadArgument)).collect();
    for op in body.ops.indices() {
        if view.plan.keeps(op) && matches!(body.ops[op].opcode, Opcode::Call(_) | Opcode::Return) {
            for position in 0..body.operands(op).len() {
                if operand_key(view, op, position).is_some_and(|key| known.is_unneeded(key)) {
                    view.edit().drop_operand(body, op, position);
                }
            }
            values.extend(body.ops[op].results.iter().map(|result| (result, Reason::DeadResult)));
        }
    }
    for (value, reason) in values {
        let is_unneeded = value_key(view, value).is_some_and(|key| known.is_unneeded(key));
        if is_unneeded && view.plan.dropped(value).is_none() {
            view.edit().drop_value(value, reason);
        }
    }
}
