//! A plan, in terms of the compiler's own ids.

use rustc_hash::FxHashSet;

use super::lower::Ids;
use crate::ir::{Body, Constant, Exit, Kind, OpId, Opcode, Operand, Plan, ValueId};
use crate::ron;

/// What becomes of one symbol.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SymbolEdits {
    /// The symbol's.
    pub name: String,
    /// The symbol's. In a RON tree, a function and a global may have one name.
    pub kind: Kind,
    /// Apply all of them or none, along with those of every other symbol. Replacements come first.
    pub edits: Vec<Edit>,
}

/// A change to a symbol as it was handed over. Positions count from 0, before any edit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant explains its fields")]
pub enum Edit {
    /// The whole symbol goes.
    RemoveSymbol,
    /// Each use of `value` takes the constant of its type that has these `bits`.
    ReplaceByConstant { value: u64, bits: u64 },
    /// Each use of `value` takes the value `by`, which dominates it and is not itself replaced.
    ReplaceByValue { value: u64, by: u64 },
    /// The operation `op` goes. Nothing that stays uses its results.
    RemoveOp { op: u64 },
    /// The `block` goes, with all that is in it.
    RemoveBlock { block: u64 },
    /// The terminator `op` becomes a jump along its `edge` of this number.
    TakeEdge { op: u64, edge: usize },
    /// The `block` loses a parameter, and each edge to it the argument. The entry's are the function's.
    DropParameter { block: u64, position: usize },
    /// The call or return `op` loses an operand.
    DropOperand { op: u64, position: usize },
    /// The call `op` loses a result.
    DropResult { op: u64, position: usize },
    /// The function loses a result.
    DropFunctionResult { position: usize },
    /// The exported function is no root, and now fits only its present callers.
    MakePrivate,
    /// This takes the place of an item of a RON tree. The nodes that stay keep their ids.
    ReplaceItem(Box<ron::Item>),
}

pub(super) fn of_function(body: &Body, plan: &Plan, ids: &Ids) -> Vec<Edit> {
    let mut edits = replacements(body, plan, ids);
    for (block, &id) in ids.blocks.iter_enumerated() {
        if !plan.has_block(block) {
            edits.push(Edit::RemoveBlock { block: id });
            continue;
        }
        let dropped = dropped_among(plan, body.params(block).iter().copied());
        edits.extend(dropped.map(|position| Edit::DropParameter { block: id, position }));
        body.blocks[block]
            .ops
            .iter()
            .for_each(|op| add_for_op(body, plan, op, ids.ops[op], &mut edits));
        let end = body.terminator(block);
        match plan.exit(block) {
            Exit::Only(edge, _) => edits.push(Edit::TakeEdge {
                op: ids.ops[end],
                edge: body.blocks[block].edges.position(edge),
            }),
            _ => add_for_op(body, plan, end, ids.ops[end], &mut edits),
        }
    }
    let dropped = (0..body.results as usize).filter(|&position| plan.drops_result(position));
    edits.extend(dropped.map(|position| Edit::DropFunctionResult { position }));
    edits
}

fn dropped_among(
    plan: &Plan,
    values: impl Iterator<Item = ValueId>,
) -> impl Iterator<Item = usize> {
    values
        .enumerate()
        .filter(|&(_, value)| plan.dropped(value).is_some())
        .map(|(position, _)| position)
}

fn add_for_op(body: &Body, plan: &Plan, op: OpId, id: u64, edits: &mut Vec<Edit>) {
    if plan.removal(op).is_some() {
        return edits.push(Edit::RemoveOp { op: id });
    }
    // Only a direct call loses operands, and the compiler did not count its callee among them.
    let callee = usize::from(matches!(body.ops[op].opcode, Opcode::Call(_)));
    let dropped = (callee..body.operands(op).len()).filter(|&at| plan.drops_operand(body, op, at));
    edits.extend(dropped.map(|at| Edit::DropOperand { op: id, position: at - callee }));
    let dropped = dropped_among(plan, body.ops[op].results.iter());
    edits.extend(dropped.map(|position| Edit::DropResult { op: id, position }));
}

/// One for each value that is replaced, and that something which stays still names.
fn replacements(body: &Body, plan: &Plan, ids: &Ids) -> Vec<Edit> {
    let mut named = Vec::new();
    for block in body.blocks.indices().filter(|&block| plan.has_block(block)) {
        let ops = body.blocks[block].ops.iter().filter(|&op| plan.keeps(op));
        for op in ops.chain(plan.terminator(body, block)) {
            named.extend(plan.operands(body, op).map(|(position, _)| body.operands(op)[position]));
        }
        for edge in plan.edges(body, block).iter() {
            let passed = body.params(body.edges[edge].target).iter().zip(body.arguments(edge));
            named.extend(
                passed.filter(|(param, _)| plan.dropped(**param).is_none()).map(|(_, it)| it),
            );
        }
    }
    let mut seen = FxHashSet::default();
    let id = |value: ValueId| *ids.values.get(value)?;
    let replacement = |value: ValueId| match plan.operand(value) {
        Operand::Folded(_, &(Constant::Int(bits) | Constant::Float(bits))) => {
            Some(Edit::ReplaceByConstant { value: id(value)?, bits })
        }
        Operand::Value(by) if by != value => {
            Some(Edit::ReplaceByValue { value: id(value)?, by: id(by)? })
        }
        _ => None,
    };
    named.into_iter().filter(|&value| seen.insert(value)).filter_map(replacement).collect()
}
