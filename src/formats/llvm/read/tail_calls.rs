//! Calls that must not grow the stack, and so have to stay in tail position.

use super::Reader;
use crate::ir::{BlockId, Def, OpId, Opcode, Restriction, ValueFlags, ValueId};

impl Reader<'_> {
    /// At the end of the body.
    pub(super) fn restrict_tail_calls(&mut self, parameters: &[ValueId]) {
        // A `musttail` call needs the same signature in the caller and the callee.
        for &call in &self.out.must_tail_calls {
            self.out.builder.restrict(call, Restriction::KeepResults);
            for &parameter in parameters {
                self.out.builder.restrict(call, Restriction::Value(parameter, ValueFlags::DROP));
            }
        }
        // A jump can replace a call only while its own result is returned, and not a constant.
        for call in std::mem::take(&mut self.out.tail_calls) {
            for value in self.values_to_return(call).unwrap_or_default() {
                self.out.builder.restrict(call, Restriction::Value(value, ValueFlags::FOLD));
            }
        }
    }

    /// The values by which the result of a call gets to a `ret`, with nothing between that the code
    /// generator would have to run. It copies a `ret` into the blocks that jump to it.
    fn values_to_return(&self, call: OpId) -> Option<Vec<ValueId>> {
        let body = self.out.builder.body();
        let mut values = vec![body.ops[call].results.first()?];
        let block = body.ops[call].block;
        let mut terminator = self.follow(call.index() + 1, block, &mut values)?;
        if body.ops[terminator].opcode == Opcode::Jump {
            let target = body.edges[body.blocks[block].edges.first()?].target;
            let phis: Vec<_> = self.phis_taking(target, block, &values).collect();
            values.extend(phis);
            terminator = self.follow(body.blocks[target].ops.range().start, target, &mut values)?;
        }
        let returns = body.ops[terminator].opcode == Opcode::Return;
        (returns && self.uses_any(terminator, &values)).then_some(values)
    }

    /// Adds the casts of `values` from the operation `first` on, and gives the block's terminator.
    fn follow(&self, first: usize, block: BlockId, values: &mut Vec<ValueId>) -> Option<OpId> {
        /// More operations than ever stand between a tail call and its `ret`.
        const MAX_DISTANCE: usize = 256;

        let body = self.out.builder.body();
        let end =
            Some(body.blocks[block].ops.range().end).filter(|end| end - first < MAX_DISTANCE)?;
        for op in (first..end).map(OpId::new) {
            match body.ops[op].opcode {
                Opcode::Call(_) | Opcode::Store(_) => return None,
                Opcode::Cast(..) | Opcode::Reinterpret | Opcode::Offset(_)
                    if self.uses_any(op, values) =>
                {
                    values.extend(body.ops[op].results.first());
                }
                _ => {}
            }
        }
        Some(OpId::new(end))
    }

    fn uses_any(&self, op: OpId, values: &[ValueId]) -> bool {
        let operand = self.out.builder.body().operands(op).first();
        operand.is_some_and(|&operand| values.contains(&self.out.builder.bound(operand)))
    }

    fn phis_taking(
        &self,
        target: BlockId,
        from: BlockId,
        values: &[ValueId],
    ) -> impl Iterator<Item = ValueId> {
        let body = self.out.builder.body();
        body.params(target).iter().copied().filter(move |&phi| {
            let Def::Param(_, position) = body.values[phi].def else { return false };
            let edge = body.blocks[from].edges.first();
            let argument = edge.and_then(|edge| body.arguments(edge).get(position as usize));
            argument.is_some_and(|&argument| values.contains(&self.out.builder.bound(argument)))
        })
    }
}
