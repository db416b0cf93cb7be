//! What a plan means for the blocks and operations of the text.
//!
//! A block of the text is one block of the graph, or several if it holds operations with regions.

use crate::formats::mlir::table::Role;
use crate::formats::mlir::text::Text;
use crate::formats::mlir::tree::{Block, Op, Syntax};
use crate::ir::{BlockFate, BlockId, Body, Exit, OpId, Opcode, Plan, Reason};

/// A body as it was read, with its plan.
#[derive(Clone, Copy)]
pub(super) struct Planned<'a> {
    pub text: Text<'a>,
    pub syntax: &'a Syntax,
    pub body: &'a Body,
    pub plan: &'a Plan,
}

pub(super) enum Fate<'a> {
    Kept,
    Removed,
    /// The operations of this block of its regions take its place.
    Inlined(&'a Block),
}

impl Planned<'_> {
    /// For an operation in a block that stays.
    pub fn fate<'o>(&self, op: &'o Op) -> Fate<'o> {
        let Some(id) = op.id else { return Fate::Kept };
        if !op.is_structured() {
            return if self.plan.removal(id).is_some() { Fate::Removed } else { Fate::Kept };
        }
        if self.plan.exit(self.body.ops[id].block) == Exit::AsRead {
            return Fate::Kept;
        }
        let runs =
            |entry: &&Block| self.plan.block(entry.id) != BlockFate::Removed(Reason::Unreachable);
        op.regions
            .iter()
            .map(|region| &region.blocks[0])
            .find(runs)
            .map_or(Fate::Removed, Fate::Inlined)
    }

    /// The first block of the graph that is left of a block of the text.
    pub fn start(&self, block: &Block) -> Option<BlockId> {
        let if_kept = |id: Option<BlockId>| id.filter(|&id| self.plan.has_block(id));
        let in_op = |op: &Op| {
            let inlined = match self.fate(op) {
                Fate::Inlined(inner) => self.start(inner),
                _ => None,
            };
            inlined.or_else(|| if_kept(op.join)).or_else(|| if_kept(op.next))
        };
        let structured = || block.ops.iter().filter(|op| op.is_structured());
        if_kept(Some(block.id)).or_else(|| structured().find_map(in_op))
    }

    pub fn is_dropped(&self, def: usize) -> bool {
        self.syntax.values.defs[def].value.is_some_and(|value| self.plan.dropped(value).is_some())
    }

    pub fn is_invoke(&self, op: OpId) -> bool {
        let end = self.body.terminator(self.body.ops[op].block);
        end == op + 1 && self.body.ops[end].opcode == Opcode::Catch
    }

    /// Whether an operation is a constant that only debug info uses.
    pub fn is_for_debug_info(&self, op: &Op) -> bool {
        matches!(op.role, Role::Constant | Role::Zero | Role::Undefined)
            && op.id.is_some_and(|id| self.body.ops[id].opcode == Opcode::Note)
    }
}
