//! Checks a function that a compiler has described, and resolves its ids.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::function::OpRecord;
use super::{Function, Op, Type};
use crate::analysis::graph::Dominators;
use crate::ir::Opcode;

/// The function's ids as positions in its lists.
pub(super) struct Resolved {
    /// For each use, among the values.
    pub uses: Vec<usize>,
    /// For each edge, among the blocks.
    pub targets: Vec<usize>,
}

impl Resolved {
    pub fn types<'a>(
        &'a self,
        function: &'a Function,
        uses: Range<usize>,
    ) -> impl Iterator<Item = Type> + use<'a> {
        self.uses[uses].iter().map(|&value| function.values[value].1)
    }
}

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem()) }
}

pub(super) fn verify(function: &Function) -> Result<Resolved, String> {
    let Function { blocks, ops, edges, values, uses, results, .. } = function;
    let starts_well = blocks.first().is_some_and(|entry| entry.ops.start == 0)
        && ops.first().map_or(edges.len(), |op| op.edges.start) == 0;
    require(starts_well, || {
        "it must start with a block, and an edge must follow an operation".into()
    })?;
    require(values.iter().map(|(_, ty)| ty).chain(results).all(|ty| ty.is_valid()), || {
        "an integer has from 1 to 64 bits: give a wider one as `Type::Other`".into()
    })?;
    resolve("operation", ops.iter().map(|op| op.id), [].into_iter())?;
    let resolved = Resolved {
        uses: resolve("value", values.iter().map(|&(id, _)| id), uses.iter().copied())?,
        targets: resolve("block", blocks.iter().map(|it| it.id), edges.iter().map(|it| it.target))?,
    };
    for block in blocks {
        require(!block.ops.is_empty(), || format!("block {} is empty", block.id))?;
        for (position, op) in block.ops.clone().zip(&ops[block.ops.clone()]) {
            require(op.op.meaning().1.is_terminator() == (position + 1 == block.ops.end), || {
                format!(
                    "block {} must have a terminator as its last operation, and no other",
                    block.id
                )
            })?;
            check_op(function, &resolved, op).map_err(|it| format!("operation {} {it}", op.id))?;
        }
    }
    check_dominance(function, &resolved)?;
    Ok(resolved)
}

/// The position among `defined` of each id that is used.
fn resolve(
    what: &str,
    defined: impl ExactSizeIterator<Item = u64>,
    used: impl Iterator<Item = u64>,
) -> Result<Vec<usize>, String> {
    let mut positions = FxHashMap::with_capacity_and_hasher(defined.len(), Default::default());
    for (position, id) in defined.enumerate() {
        require(positions.insert(id, position).is_none(), || {
            format!("{what} {id} is defined twice")
        })?;
    }
    used.map(|id| positions.get(&id).copied().ok_or_else(|| format!("{what} {id} is not defined")))
        .collect()
}

fn check_op(function: &Function, resolved: &Resolved, record: &OpRecord) -> Result<(), String> {
    use Type::{F32, F64, Int, Pointer};
    let operands: SmallVec<[_; 4]> = resolved.types(function, record.operands.clone()).collect();
    let results: SmallVec<[_; 4]> = function.types(record.results.clone()).collect();
    let (op, opcode) = (&record.op, record.op.meaning().1);
    let is_typed = match (op, opcode, &operands[..], &results[..]) {
        (Op::Other(_) | Op::Call(_), ..) | (Op::CallIndirect, _, [_, ..], _) => true,
        (Op::Const(_), _, [], [Int(_) | F32 | F64]) => true,
        (Op::Copy, _, [operand], [result]) => operand == result,
        (_, Opcode::Binary(..), [a @ Int(_), b], [result]) => a == b && a == result,
        (_, Opcode::Compare(_), [a @ Int(_), b], [Int(_)]) => a == b,
        (Op::Cast { .. }, _, [Int(_)], [Int(_)]) => true,
        (Op::Select, _, [Int(_), a, b], [result]) => a == b && a == result,
        (Op::Local(holds), _, [], [Pointer]) => holds.is_valid(),
        (Op::Address(_), _, [], [Pointer]) => true,
        (Op::Load, _, [Pointer], [_]) | (Op::Store, _, [Pointer, _], []) => true,
        (Op::Jump | Op::Catch, _, [], [])
        | (Op::Branch, _, [Int(_)], [])
        | (Op::Stop(_), _, _, []) => true,
        (Op::Switch(cases), _, [ty @ Int(_)], []) => {
            let distinct: FxHashSet<_> = cases.iter().map(|&case| ty.constant(case)).collect();
            require(distinct.len() == cases.len(), || "has a case twice".into())?;
            true
        }
        (Op::Return, _, operands, []) => operands == function.results,
        _ => false,
    };
    require(is_typed, || format!("cannot take {operands:?} and give {results:?}"))?;

    let edges = match op {
        Op::Jump => 1,
        Op::Branch | Op::Catch => 2,
        Op::Switch(cases) => cases.len() + 1,
        _ => 0,
    };
    require(record.edges.len() == edges, || format!("needs {edges} edges"))?;
    for edge in record.edges.clone() {
        let (target, arguments) = (resolved.targets[edge], function.edges[edge].arguments.clone());
        require(target != 0, || "leads to the entry".into())?;
        let block = &function.blocks[target];
        require(
            resolved.types(function, arguments).eq(function.types(block.parameters.clone())),
            || format!("passes values that do not fit the parameters of block {}", block.id),
        )?;
    }
    Ok(())
}

/// A block that control never reaches may use any value.
fn check_dominance(function: &Function, resolved: &Resolved) -> Result<(), String> {
    let Function { blocks, ops, edges, values, .. } = function;
    let (mut homes, mut graph) = (Vec::with_capacity(values.len()), Vec::new());
    for (block, record) in (0..).zip(blocks) {
        let last = &ops[record.ops.end - 1];
        homes.resize(last.results.end, block);
        graph.extend(last.edges.clone().map(|edge| (block, resolved.targets[edge] as u32)));
    }
    let tree = (blocks.len() > 1).then(|| Dominators::new(blocks.len(), 0, &graph));
    let subtree = |block: u32| tree.as_ref().map_or(Some(0..1), |tree| tree.subtree(block));
    for (block, record) in (0..).zip(blocks) {
        let Some(own) = subtree(block) else { continue };
        for op in &ops[record.ops.clone()] {
            let arguments = edges[op.edges.clone()].iter().flat_map(|edge| edge.arguments.clone());
            for value in op.operands.clone().chain(arguments).map(|used| resolved.uses[used]) {
                let is_available = match homes[value] {
                    home if home == block => value < op.results.start,
                    home => subtree(home).is_some_and(|below| below.contains(&own.start)),
                };
                require(is_available, || {
                    format!(
                        "operation {} uses value {}, whose definition does not dominate it",
                        op.id, values[value].0
                    )
                })?;
            }
        }
    }
    Ok(())
}
