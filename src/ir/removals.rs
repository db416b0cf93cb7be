//! A plan as the list of things that a reader of the text sees go.

use super::{BlockFate, Body, Def, Exit, Lowered, OpFlags, OpId, Plan, Reason, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    /// An operation, a phi, or the choice that a terminator made.
    Operation(Span),
    /// The function's parameter at this position.
    Argument(u32),
    /// The function's result at this position.
    Result(u32),
}

impl Plan {
    /// Leaves out what the reader made up.
    pub fn for_each_removal(&self, lowered: &Lowered, mut visit: impl FnMut(Removal, Reason)) {
        let Lowered { body, spans, .. } = lowered;
        let is_written = |op: OpId| !body.ops[op].flags.contains(OpFlags::IMPLICIT);
        for (block, ops) in body.blocks.iter_enumerated().map(|(id, block)| (id, block.ops)) {
            let terminator = body.terminator(block);
            // A branch that was cut down to a jump, which then went, goes for the first reason.
            let first_reason = |op: OpId, last: Reason| match (self.exit(block), last) {
                (Exit::Only(_, first), Reason::NeedlessJump) if op == terminator => first,
                _ => last,
            };
            for op in ops.iter().chain([terminator]).filter(|&op| is_written(op)) {
                self.removal(op)
                    .map(|last| first_reason(op, last))
                    .into_iter()
                    .for_each(|reason| visit(Removal::Operation(spans.ops[op]), reason));
            }
            let is_merged = |edge| self.block(self.target(body, edge)) == BlockFate::Merged;
            let reason = match self.exit(block) {
                _ if !self.has_block(block) => None,
                Exit::Only(_, Reason::NoUnwind)
                    if ops.iter().next_back().is_some_and(|call| self.removal(call).is_some()) =>
                {
                    None
                }
                Exit::Only(_, reason) => Some(reason),
                Exit::AsRead => {
                    self.edges(body, block).iter().any(is_merged).then_some(Reason::NeedlessJump)
                }
                Exit::Hoisted(_) => None,
            };
            // A made-up `Catch` that has text is an `invoke`, which becomes a call.
            let has_text = !spans.ops[terminator].range().is_empty();
            if let Some(reason) = reason
                .filter(|&reason| is_written(terminator) || reason == Reason::NoUnwind && has_text)
            {
                visit(Removal::Operation(spans.ops[terminator]), reason);
            }
        }
        for &(phi, span) in &spans.phis {
            self.dropped(phi)
                .into_iter()
                .for_each(|reason| visit(Removal::Operation(span), reason));
        }
        for &param in if !body.has_code() { &[] } else { body.params(Body::ENTRY) } {
            if let (Some(reason), Def::Param(_, position)) =
                (self.dropped(param), body.values[param].def)
            {
                visit(Removal::Argument(position), reason);
            }
        }
        for position in (0..body.results).filter(|&position| self.drops_result(position as usize)) {
            visit(Removal::Result(position), Reason::DeadResult);
        }
    }
}
