//! Direct and indirect calls.

use super::stack::Known;
use super::{Lowering, Values};
use crate::formats::wasm::decode::{Callee, Instruction};
use crate::formats::wasm::operators::Class;
use crate::formats::wasm::sites::within;
use crate::formats::wasm::space::{Space, Symbol};
use crate::formats::wasm::symbols::signature;
use crate::ir::{
    Effects, Offset, OpFlags, OpId, Opcode, Owner, Restriction, Type, ValueFlags, ValueId, Width,
};

impl Lowering<'_> {
    pub(super) fn call(&mut self, callee: Callee, ty: u32, tail: bool) {
        let layout = self.layout;
        let (params, results) = layout.block_signature(wasmparser::BlockType::FuncType(ty));
        let operands = params.len() + usize::from(!matches!(callee, Callee::Function(_)));
        match callee {
            Callee::Function(function) if !layout.entry(Space::Function, function).imported => {
                self.direct_call(function, signature(layout, ty), operands, results, tail);
            }
            Callee::Table if self.follows_values && self.stack.may_be_constant(0) => {
                self.look_up_slot(ty);
                self.anchor_operands(operands, Effects::all());
                self.push_unknown(results.len());
            }
            _ => {
                self.anchor(operands, Effects::all());
                self.push_unknown(results.len());
            }
        }
        if tail { self.leave_by_tail_call() } else { self.catch() }
    }

    fn direct_call(
        &mut self,
        function: u32,
        signature: Type,
        params: usize,
        results: &[Class],
        tail: bool,
    ) {
        let is_last = matches!(self.code.instructions[self.at + 1], Instruction::Unreachable);
        let may_end_block = self.follows_values && !tail && !is_last;
        // What comes before the call must stay if all that follows it goes.
        if may_end_block || self.handler().is_some() {
            self.flush_anchor();
        }
        let (size, burials) = (self.size_with(params), Vec::from_iter(self.stack.burials(params)));
        let mut operands = self.pop_values(params);
        operands.insert(0, self.address(Symbol::Item(Space::Function, function)));
        let op = self.op(Opcode::Call(signature), Effects::all(), &operands);
        if tail {
            self.builder.flag_op(op, OpFlags::FIXED);
        } else if may_end_block {
            self.builder.flag_op(op, OpFlags::MAY_END_BLOCK);
        }
        for burial in burials {
            match burial {
                Some(branch) => self.builder.restrict(branch, Restriction::Fix(op)),
                None => self.builder.flag_op(op, OpFlags::FIXED),
            }
        }
        if let [class] = results {
            let value = self.foldable(op, class.ty(), size);
            self.push_value(value, Known::Value, size);
        } else {
            let result = |class: &Class| self.builder.result(op, class.ty(), ValueFlags::empty());
            let values: Values = results.iter().map(result).collect();
            self.push_all(&values, Known::Varying, size);
        }
    }

    /// Lowers the slot of an indirect call to a load from a constant table. The load may reach all
    /// entries of the call's type, until it folds to the address of one.
    fn look_up_slot(&mut self, ty: u32) {
        let sites = within(&self.code.sites, self.code.range(self.at));
        let table = sites.iter().find(|it| it.space == Space::Table).map_or(0, |it| it.index);
        let (slots, mut slot) = (self.address(Symbol::Slots(table)), self.value(0));
        if self.stack.literal(0).is_none() {
            // A copy folds even where the code has no room for the constant.
            let ty = self.builder.body().values[slot].ty;
            slot = self.made_up(Opcode::Copy, &[slot], ty, ValueFlags::FOLD).1;
        }
        let element = Opcode::Element(Offset::element(1));
        let (_, place) = self.made_up(element, &[slots, slot], Type::UNKNOWN, ValueFlags::empty());
        let (load, expected) = (Opcode::Load(Width::new(1)), signature(self.layout, ty));
        let (load, entry) = self.made_up(load, &[place], expected, ValueFlags::FOLD);
        let (literal, at) = (self.builder.opaque(Type::UNKNOWN), self.span().start as usize);
        self.uses(Owner::Op(load)).of_entries(table, ty, at);
        self.uses(Owner::Value(literal)).of_called_table(table, ty, at);
        self.anchor.needs.extend([entry, literal]);
    }

    fn made_up(
        &mut self,
        opcode: Opcode,
        operands: &[ValueId],
        ty: Type,
        flags: ValueFlags,
    ) -> (OpId, ValueId) {
        let op = self.builder.op(opcode, Effects::empty(), operands, self.span());
        self.builder.flag_op(op, OpFlags::IMPLICIT);
        (op, self.builder.result(op, ty, flags))
    }
}
