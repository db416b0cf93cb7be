//! Puts pruned operations together with no more structure than they need.

use super::{BasicBlock, Op};

/// An operand that gives `value` after `effects` have run.
pub(super) fn after(mut effects: Vec<Op>, value: Op) -> Op {
    if effects.is_empty() {
        return value;
    }
    effects.push(value);
    Op::Block(effects)
}

/// An operand that works out `value` before `effects` run.
pub(super) fn before(value: Op, mut effects: Vec<Op>) -> Op {
    if effects.is_empty() {
        return value;
    }
    effects.insert(0, value);
    Op::First(effects)
}

pub(super) fn block(ops: Vec<Op>) -> Option<Op> {
    (!ops.is_empty()).then_some(Op::Block(ops))
}

/// Without the labels that nothing leads to, as far as they can go.
pub(super) fn basic_blocks(
    blocks: Vec<BasicBlock>,
    mut is_target: impl FnMut(&str) -> bool,
) -> Option<Op> {
    let (mut kept, mut has_target) = (Vec::new(), false);
    for block in blocks {
        let is_target = is_target(&block.label);
        has_target |= is_target;
        kept.extend((is_target || !block.body.is_empty()).then_some(block));
    }
    if has_target {
        return Some(Op::Blocks(kept));
    }
    let mut ops = Vec::new();
    kept.into_iter().for_each(|block| push(Op::Block(block.body), &mut ops));
    block(ops)
}

/// Adds an operation to a list. A block stays apart only if its names could clash.
pub(super) fn push(op: Op, list: &mut Vec<Op>) {
    let declares = |op: &Op| matches!(op.untagged(), Op::Allocate(_) | Op::Let(..));
    match op {
        Op::Block(mut inner) if !inner.iter().any(declares) => list.append(&mut inner),
        _ => list.push(op),
    }
}

/// Of a loop that always runs exactly once, only the body stays.
pub(super) fn simplify(mut op: Op) -> Option<Op> {
    if let Op::While { body, .. } | Op::For { body, .. } = &mut op {
        drop_last(body, &Op::Continue);
    }
    match op {
        Op::While { condition, mut body } if condition.is_always_true() && runs_once(&body) => {
            drop_last(&mut body, &Op::Break);
            block(body)
        }
        _ => Some(op),
    }
}

/// Drops a jump to where control would arrive anyway.
pub(super) fn drop_last(list: &mut Vec<Op>, needless: &Op) {
    list.pop_if(|last| last.untagged() == needless);
}

fn runs_once(body: &[Op]) -> bool {
    body.split_last().is_some_and(|(last, rest)| {
        matches!(last.untagged(), Op::Break | Op::Return(_)) && !rest.iter().any(leaves_round)
    })
}

fn leaves_round(op: &Op) -> bool {
    match op {
        Op::Break | Op::Continue => true,
        Op::While { .. } | Op::For { .. } => false,
        _ => op.children().any(leaves_round),
    }
}
