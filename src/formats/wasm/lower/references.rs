//! Follows a function reference across the operand stack, to the instruction that takes it.
//!
//! An operand starts out with the uses that any taker would need. A taker that needs less swaps
//! them for its own.

use super::Lowering;
use super::stack::Known;
use crate::formats::wasm::operators::Role;
use crate::formats::wasm::references::Destination;
use crate::formats::wasm::sites::within;
use crate::formats::wasm::space::Symbol;
use crate::ir::{Effects, OpFlags, Opcode, Owner, Type, ValueFlags, ValueId};

/// What made an operand that may be a function reference.
#[derive(Clone, Copy)]
pub(super) enum Provenance {
    /// The `ref.func` at this position.
    Function(u32),
    /// A `global.get` with this result.
    Global(ValueId),
}

impl Lowering<'_> {
    /// The first index that an instruction holds.
    fn immediate(&self, instruction: usize) -> u32 {
        within(&self.code.sites, self.code.range(instruction))[0].index
    }

    /// Pushes what was loaded from a global, such that any use but a null test needs `value`.
    pub(super) fn push_global_reference(&mut self, loaded: ValueId, value: Symbol, known: Known) {
        let (literal, span) = (self.builder.opaque(Type::UNKNOWN), self.span());
        self.uses(Owner::Value(literal)).requires(value, span.start as usize);
        let op = self.builder.op(Opcode::Copy, Effects::empty(), &[loaded, literal], span);
        self.builder.flag_op(op, OpFlags::IMPLICIT);
        let ty = self.builder.body().values[loaded].ty;
        let copy = self.builder.result(op, ty, ValueFlags::empty());
        self.push_value(copy, known, self.size_with(0));
        self.stack.set_provenance(Provenance::Global(loaded));
    }

    /// The instruction in hand may be about to store its operands in a struct.
    pub(super) fn direct_operands(&mut self, operands: usize, role: Role) {
        let fields = match role {
            Role::NewStruct => 0..operands as u32,
            Role::SetsField(field) => field.into()..u32::from(field) + 1,
            _ => return,
        };
        let ty = self.immediate(self.at);
        for (depth, field) in fields.rev().enumerate() {
            self.direct_reference(depth, Destination::Field { ty, field });
        }
    }

    /// The operand at this depth is about to be stored in a known place.
    pub(super) fn direct_reference(&mut self, depth: usize, to: Destination) {
        let Some(Provenance::Function(instruction)) = self.stack.provenance(depth) else { return };
        let (function, at) =
            (self.immediate(instruction as usize), self.code.starts[instruction as usize]);
        let literal = self.builder.opaque(Type::UNKNOWN);
        self.uses(Owner::Value(literal)).of_ref_func(function, to, at as usize);
        self.stack.replace_need(depth, literal);
    }

    /// The top operand is about to be tested for null.
    pub(super) fn test_reference(&mut self) {
        if let Some(Provenance::Global(loaded)) = self.stack.provenance(0) {
            self.stack.replace_need(0, loaded);
        }
    }
}
