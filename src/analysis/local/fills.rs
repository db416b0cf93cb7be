//! Finds out whether all that a function writes is the buffer that one argument points to. LLVM's
//! FunctionAttrs would infer `memory(argmem: write)` and `captures(none)`.

use fixedbitset::FixedBitSet;

use super::cfg::Cfg;
use super::pointers::{Access, Base, Pointers, local_access};
use crate::analysis::view::View;
use crate::ir::{Body, Effects, OpId, ValueFlags, ValueId};

/// Whether an operation's write effect is on an object that no caller can see.
pub fn writes_own_object(view: &View<'_>, pointers: &Pointers, op: OpId) -> bool {
    let Some(Base::Local(local)) = pointers.written(view, op) else { return false };
    !(pointers.locals[local].is_on_heap && pointers.locals[local].escapes)
}

/// The position of an argument that the function only writes through, if it writes nothing else.
pub fn filled_argument(view: &View<'_>, cfg: &Cfg, pointers: &Pointers) -> Option<u32> {
    let is_seen = |op: OpId| {
        view.effects(op).contains(Effects::WRITE) && !writes_own_object(view, pointers, op)
    };
    let written = |op: OpId| {
        let mut operands = view.operands(op);
        operands.find(|&(position, _)| local_access(view, op, position) == Access::Write)
    };
    let mut writes = view.all_ops().filter(|&op| is_seen(op)).peekable();
    writes.peek()?;
    let addresses: Vec<ValueId> = writes.map(|op| Some(written(op)?.1)).collect::<Option<_>>()?;
    // A function that fills one of many arguments is rare, and each costs a pass over the body.
    let mut params = view.params(Body::ENTRY).take(8);
    let (position, _) = params.find(|&(_, param)| {
        !view.body.values[param].flags.contains(ValueFlags::OPAQUE)
            && only_written(view, cfg, param)
                .is_some_and(|derived| addresses.iter().all(|it| derived.contains(it.index())))
    })?;
    Some(position as u32)
}

/// The addresses that are derived from `param`, unless one is used for more than writing.
fn only_written(view: &View<'_>, cfg: &Cfg, param: ValueId) -> Option<FixedBitSet> {
    let mut derived = FixedBitSet::with_capacity(view.body.values.len());
    derived.insert(param.index());
    for &block in &cfg.order {
        for op in view.ops(block).chain(view.terminator(block)) {
            for (position, value) in view.operands(op) {
                match derived.contains(value.index()).then(|| local_access(view, op, position)) {
                    Some(Access::Derive) => derived.insert_range(view.body.ops[op].results.range()),
                    Some(Access::Write) | None => {}
                    Some(_) => return None,
                }
            }
        }
        let mut passed = view.edges(block).iter().flat_map(|it| view.plan.arguments(view.body, it));
        if passed.any(|(_, value)| derived.contains(value.index())) {
            return None;
        }
    }
    Some(derived)
}
