//! Regions through which it is not known how control and values flow.
//!
//! MLIR lets an unused operation without effects go from any region, and nothing else is done here.
//! So the operations of such regions are laid out flat before the one that holds them, as opaque
//! operations through which no constant or address is followed. The holder has all their effects,
//! and uses those that may be terminators.

use super::Lowering;
use super::operations::Meaning;
use crate::formats::mlir::table::Role;
use crate::formats::mlir::tree::{Block, Op};
use crate::ir::{Effects, Type, ValueFlags, ValueId};

/// What an operation takes over from its flattened regions.
#[derive(Default)]
pub(super) struct Contents {
    pub effects: Effects,
    /// A value of each operation that stays for as long as its holder does.
    pub held: Vec<ValueId>,
    /// Those in the holder's own text.
    pub references: Vec<usize>,
}

impl Lowering<'_, '_> {
    pub(super) fn flatten_regions(&mut self, op: &mut Op) -> Contents {
        let mut contents = Contents::default();
        for block in op.regions.iter_mut().flat_map(|region| &mut region.blocks) {
            self.flatten_block(block, &mut contents);
        }
        contents.references.extend(self.mentions.take(op.span.end));
        contents
    }

    fn flatten_block(&mut self, block: &mut Block, holder: &mut Contents) {
        // Two regions may share their arguments.
        if block.args.get(0).is_some_and(|def| self.syntax.values.defs[def].value.is_none()) {
            self.implicit(Effects::empty(), &[], block.args, block.label);
        }
        let (count, mut has_effects) = (block.ops.len(), false);
        for (index, op) in block.ops.iter_mut().enumerate() {
            holder.references.extend(self.mentions.take(op.span.start));
            let contents = self.flatten_regions(op);
            let effects = self.own_effects(op) | contents.effects;
            self.gather(op.uses);
            self.operands.extend(contents.held);
            let id = self.emit(op, Meaning::other(effects), contents.references);
            // The name may be one that the holder binds, which only looks like a value from outside.
            self.pin_used(op.uses, id);

            // A block without operations would read as no block at all.
            let is_needed_last = index + 1 == count && (op.role == Role::Unknown || !has_effects);
            if op.results.is_empty() || is_needed_last {
                holder.held.push(self.builder.result(id, Type::UNKNOWN, ValueFlags::empty()));
            }
            if !matches!(op.role, Role::Unknown | Role::Debug) {
                op.role = Role::Plain;
            }
            has_effects |= !effects.is_empty();
            holder.effects |= effects;
        }
    }
}
