//! Checks that a body is well formed, and that a plan leaves it so.

use super::{Body, Def, OpId, Opcode, Owner, Plan, ValueId};

fn require(holds: bool, complaint: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint()) }
}

/// What [`Builder::finish`](super::Builder::finish) asks of a reader.
pub fn body(body: &Body) -> Result<(), String> {
    let defined = |values: &[ValueId]| values.iter().all(|&value| value < body.values.len_idx());
    let mut ops = 0;
    for (block, contents) in body.blocks.iter_enumerated() {
        let (id, end) = (block.index(), body.terminator(block));
        let is_ended = body.ops.get(end).is_some_and(|end| end.block == block);
        require(is_ended, || format!("block {id} has no terminator"))?;
        for op in contents.ops.iter().chain([end]) {
            let (number, found) = (op.index(), &body.ops[op]);
            require(found.block == block, || format!("operation {number} is outside its block"))?;
            require(found.opcode.is_terminator() == (op == end), || {
                format!("block {id} has a misplaced terminator, or ends without one")
            })?;
            let operands = body.operands(op);
            require(defined(operands), || format!("operation {number} uses an undefined value"))?;
            require(operands.len() >= found.opcode.least_operands(), || {
                format!("operation {number} has too few operands")
            })?;
            let is_own = |result: ValueId| body.values[result].def == Def::Result(op);
            require(found.results.iter().all(is_own), || {
                format!("the results of operation {number} are not consecutive")
            })?;
            ops += 1;
        }
        let edges = contents.edges.len();
        let fits = match body.ops[end].opcode {
            Opcode::Return | Opcode::Stop => edges == 0,
            Opcode::Jump => edges == 1,
            Opcode::Branch => edges == 2,
            Opcode::Switch => (1..=body.operands(end).len()).contains(&edges),
            _ => true,
        };
        require(fits, || {
            format!("block {id} has {edges} edges, which its terminator cannot have")
        })?;
        for edge in contents.edges.iter() {
            let target = body.edges[edge].target;
            require(target != Body::ENTRY && target < body.blocks.len_idx(), || {
                format!("an edge of block {id} leads to the entry, or nowhere")
            })?;
            let arguments = body.arguments(edge);
            require(defined(arguments) && arguments.len() == body.params(target).len(), || {
                format!("an edge of block {id} does not fit the parameters of its target")
            })?;
        }
    }
    require(ops == body.ops.len(), || "an operation is in no block".into())?;
    let has_owner = |owner| match owner {
        Owner::Symbol => true,
        Owner::Op(op) => op < body.ops.len_idx(),
        Owner::Value(value) => defined(&[value]),
    };
    require(body.symbol_uses.iter().all(|it| has_owner(it.owner)), || {
        "a symbol use has no owner".into()
    })?;
    require(body.initializer.is_sorted_by_key(|field| field.offset), || {
        "the initialiser is not in the order of its offsets".into()
    })
}

/// Finds an operation that stays although it uses a value or leads to a block that goes. It takes
/// one pass over the body, and runs before anything is written.
pub fn plan(body: &Body, plan: &Plan) -> Result<(), OpId> {
    let is_gone = |value: ValueId| plan.folded(value).is_none() && plan.is_gone(body, value);
    for block in body.blocks.indices().filter(|&block| plan.has_block(block)) {
        let ops = body.blocks[block].ops.iter().filter(|&op| plan.keeps(op));
        for op in ops.chain(plan.terminator(body, block)) {
            if plan.operands(body, op).any(|(_, value)| is_gone(value)) {
                return Err(op);
            }
        }
        for edge in plan.edges(body, block).iter() {
            if !plan.has_block(plan.target(body, edge))
                || plan.arguments(body, edge).any(|(_, value)| is_gone(value))
            {
                return Err(body.terminator(block));
            }
        }
    }
    Ok(())
}
