//! Edits that an operation forbids for as long as it stays.
//!
//! Each lapses with its operation, so that one run removes all that a second one could.

use super::{FREE, Lowering};
use crate::formats::mlir::tree::{Indices, Op};
use crate::ir::{BlockId, EdgeFlags, EdgeId, Effects, OpFlags, OpId, Opcode, Restriction, Span};

/// Pinning a member pins its whole group. So that this is not quadratic, a larger group is always pinned.
pub(super) const LARGEST_GROUP: u16 = 256;

/// A definition is pinned when text that the writer cannot edit may name it.
#[derive(Default)]
pub(super) struct Pins {
    /// Each definition with an operation that pins it.
    owners: Vec<(u32, OpId)>,
    /// What a pin on any of some definitions also forbids.
    consequences: Vec<(Indices, Restriction)>,
}

impl Lowering<'_, '_> {
    pub(super) fn pin(&mut self, defs: Indices, owner: OpId) {
        self.pins.owners.extend((defs.start..defs.end).map(|def| (def, owner)));
    }

    pub(super) fn pin_for_good(&mut self, defs: Indices) {
        self.syntax.values.defs[defs.range()].iter_mut().for_each(|def| def.is_pinned = true);
    }

    /// Pins whole groups, since losing one member renumbers the others.
    pub(super) fn pin_used(&mut self, uses: Indices, owner: OpId) {
        for used in uses.range() {
            let Some(index) = self.syntax.values.uses[used].def else { continue };
            let def = &self.syntax.values.defs[index as usize];
            let first = index as usize - usize::from(def.position);
            if !def.is_pinned {
                self.pin(Indices::new(first, first + usize::from(def.count)), owner);
            }
        }
    }

    pub(super) fn restrict_if_pinned(&mut self, defs: Indices, restriction: Restriction) {
        if !defs.is_empty() {
            self.pins.consequences.push((defs, restriction));
        }
    }

    /// Comes last, since a value may be pinned before it is defined or long after.
    pub(super) fn impose_pins(&mut self) {
        let Pins { mut owners, consequences } = std::mem::take(&mut self.pins);
        owners.sort_unstable();
        owners.dedup();
        for &(def, owner) in &owners {
            if let Some(value) = self.syntax.values.defs[def as usize].value {
                self.builder.restrict(owner, Restriction::Value(value, FREE));
            }
        }
        for (defs, restriction) in consequences {
            let from = &owners[owners.partition_point(|&(def, _)| def < defs.start)..];
            for &(_, owner) in from.iter().take_while(|&&(def, _)| def < defs.end) {
                self.builder.restrict(owner, restriction);
            }
        }
    }

    /// An operation that is not in the text, and that goes only with the current block.
    pub(super) fn note(&mut self, span: Span) -> OpId {
        let note = self.builder.op(Opcode::Note, Effects::empty(), &[], span);
        self.builder.flag_op(note, OpFlags::IMPLICIT);
        note
    }
}

/// What an operation with regions has added to the graph of a labelled block.
///
/// Once the operation is gone these are plain blocks and edges, so that Clean can remove the
/// labelled block if it is left empty.
#[derive(Default)]
pub(super) struct Scaffold {
    pub blocks: Vec<BlockId>,
    pub edges: Vec<EdgeId>,
}

impl Lowering<'_, '_> {
    /// Holds the scaffold in place while `op` stays.
    pub(super) fn hold(&mut self, scaffold: Scaffold, op: &Op) {
        let Some(owner) = op.id else { return };
        for block in scaffold.blocks {
            self.builder.restrict(owner, Restriction::Pin(block));
        }
        for edge in scaffold.edges {
            self.builder.restrict(owner, Restriction::Edge(edge, EdgeFlags::LABEL));
        }
    }

    /// The written terminator of a labelled block may go only once all before it has gone.
    pub(super) fn hold_last_part(&mut self, earlier_parts: Vec<OpId>) {
        for note in earlier_parts {
            self.builder.restrict(note, Restriction::Pin(self.current));
        }
    }
}
