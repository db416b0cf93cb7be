//! Which unknown operations keep the most code, so that a user knows which to describe first.

use index_vec::index_vec;

use super::dialects::DescriptionId;
use super::tree::{Op, Syntax};
use crate::formats::{Item, UnknownOperation};
use crate::ir::{Def, OpFlags, OpId, Plan, ValueId};

/// What keeps an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holder<'a> {
    Nothing,
    /// Only unknown operations of this name.
    Unknown(&'a [u8]),
    Other,
}

pub(super) fn operations(syntax: &Syntax) -> impl Iterator<Item = &Op> {
    syntax.region.ops().filter(|op| op.description == DescriptionId::UNKNOWN)
}

/// One entry for each unknown operation that stays. The first of a name has all that they hold.
pub(super) fn held_by_each(item: Item<'_>, syntax: &Syntax, plan: &Plan) -> Vec<UnknownOperation> {
    let body = &item.parsed.lowered.body;
    let has_effects = |&(id, _): &(OpId, _)| plan.keeps(id) && !body.ops[id].effects.is_empty();
    let named = operations(syntax).filter_map(|op| Some((op.id?, &item.text[op.name.range()])));
    let unknown: Vec<_> = named.filter(has_effects).collect();
    if unknown.is_empty() {
        return Vec::new();
    }

    let definition = |value: ValueId| match body.values[value].def {
        Def::Result(op) if plan.keeps(op) => Some(op),
        _ => None,
    };
    let mut own = index_vec![Holder::Nothing; body.ops.len()];
    for (id, op) in body.ops.iter_enumerated().filter(|&(id, _)| plan.keeps(id)) {
        if !op.effects.is_empty() || op.opcode.is_terminator() || op.flags.contains(OpFlags::FIXED)
        {
            own[id] = Holder::Other;
        }
    }
    unknown.iter().for_each(|&(id, name)| own[id] = Holder::Unknown(name));
    let mut waiting: Vec<_> = own.iter_enumerated().map(|(id, &holder)| (id, holder)).collect();
    let blocks = body.blocks.indices().filter(|&block| plan.has_block(block));
    let edges = blocks.flat_map(|block| plan.edges(body, block).iter());
    let passed = edges.flat_map(|edge| plan.arguments(body, edge)).map(|(_, value)| value);
    waiting.extend(passed.filter_map(definition).map(|op| (op, Holder::Other)));

    let mut holders = index_vec![Holder::Nothing; body.ops.len()];
    while let Some((op, holder)) = waiting.pop() {
        let joined = match (holders[op], holder) {
            (Holder::Nothing, only) | (only, Holder::Nothing) => only,
            (first, second) if first == second => first,
            _ => Holder::Other,
        };
        if std::mem::replace(&mut holders[op], joined) != joined {
            let operands = plan.operands(body, op).filter_map(|(_, value)| definition(value));
            waiting.extend(operands.map(|operand| (operand, joined)));
        }
    }

    let mut held = rustc_hash::FxHashMap::<_, u64>::default();
    for (holder, op) in holders.iter().zip(body.ops.iter()) {
        if let (Holder::Unknown(name), false) = (holder, op.flags.contains(OpFlags::IMPLICIT)) {
            *held.entry(*name).or_default() += 1;
        }
    }
    let entry = |(_, name)| UnknownOperation {
        name: String::from_utf8_lossy(name).into(),
        count: 1,
        holds: held.remove(name).unwrap_or(0),
    };
    unknown.into_iter().map(entry).collect()
}
