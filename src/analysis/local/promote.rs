//! Forwards the address of a local through another local that is stored to once, as
//! `rewriteSingleStoreAlloca` in LLVM's mem2reg does.
//!
//! The other passes find the same, but only one link of a chain of such locals for each rebuild of
//! the graph. This takes the whole chain at once.

use rustc_hash::FxHashMap;

use super::pointers::accessed_type;
use crate::analysis::graph::lists::Lists;
use crate::analysis::view::View;
use crate::ir::{Body, Def, OpId, Opcode, Reason, ValueFlags, ValueId};

/// Says whether it changed anything.
pub fn forward_addresses(view: &mut View<'_>) -> bool {
    let (body, edits) = (view.body, view.plan.edits());
    let mut counts = vec![0; body.values.len()];
    view.plan.for_each_use(body, |value| counts[value.index()] += 1);
    let operands = |op| view.operands(op).map(move |(_, value)| (value.raw(), op));
    let users: Vec<_> = view.all_ops().flat_map(operands).collect();
    let users = Lists::new(body.values.len(), users.iter().copied());

    let is_local = |view: &View<'_>, value: ValueId| {
        matches!(body.values[value].def, Def::Result(op)
            if matches!(body.ops[op].opcode, Opcode::Local(_))
                && body.operands(op).is_empty()
                && !view.is_fixed(op))
    };
    let locals = body.values.indices().filter(|&value| is_local(view, value));
    let mut pending: Vec<_> = locals.collect();
    // The loads that gave each local's address, whose users are now the local's.
    let mut aliases = FxHashMap::<ValueId, Vec<ValueId>>::default();
    let mut visits_left = 4 * body.ops.len();
    while let Some(local) = pending.pop() {
        let names = aliases.get(&local).into_iter().flatten().chain([&local]);
        let ops = names.flat_map(|name| users.get(name.raw())).copied();
        let ops: Vec<_> = ops.collect();
        let Some(left) = visits_left.checked_sub(ops.len()) else { break };
        visits_left = left;
        let ops: Vec<_> = ops.into_iter().filter(|&op| view.plan.keeps(op)).collect();
        // Any further use is an argument of an edge.
        let accesses = (ops.len() == counts[local.index()]).then(|| accesses(view, local, &ops));
        let Some((store, loads)) = accesses.flatten() else { continue };
        let Some(stored) = view.operand(store, 1).filter(|&it| is_local(view, it)) else {
            continue;
        };
        if body.values[stored].flags.contains(ValueFlags::CONFINED) {
            continue;
        }
        for (load, result) in loads {
            view.edit().replace(result, stored);
            view.edit().remove(load, Reason::Copy);
            aliases.entry(stored).or_default().push(result);
            counts[stored.index()] += counts[result.index()];
        }
        view.edit().remove(store, Reason::DeadStore);
        counts[stored.index()] -= 1;
        pending.push(stored);
    }
    view.plan.edits() != edits
}

/// The one store, and the loads with their results, if `ops` are just those and each load gives
/// what was stored.
fn accesses(view: &View<'_>, local: ValueId, ops: &[OpId]) -> Option<(OpId, Vec<(OpId, ValueId)>)> {
    let body = view.body;
    let store = *ops.iter().find(|&&op| matches!(body.ops[op].opcode, Opcode::Store(_)))?;
    let is_plain = |op: OpId| {
        !view.is_fixed(op)
            && view.operands(op).all(|(position, value)| (value == local) == (position == 0))
            && accessed_type(view, op).matches(accessed_type(view, store))
    };
    let load = |&op: &OpId| {
        let result = body.ops[op].results.first()?;
        let is_after_store = body.ops[op].block != Body::ENTRY || op > store;
        let can_be_replaced = matches!(body.ops[op].opcode, Opcode::Load(_))
            && body.ops[op].effects.is_empty()
            && body.operands(op).len() == 1
            && body.values[result].flags.contains(ValueFlags::COPY)
            && view.plan.resolve(result) == result;
        (is_plain(op) && is_after_store && can_be_replaced).then_some((op, result))
    };
    let loads = ops.iter().filter(|&&op| op != store).map(load).collect::<Option<_>>()?;
    (is_plain(store) && body.ops[store].block == Body::ENTRY && body.operands(store).len() == 2)
        .then_some((store, loads))
}
