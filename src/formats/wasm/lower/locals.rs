//! Parameters and locals. One load serves all the reads that it dominates with no write between.

use super::forwarding::stored_until;
use super::nesting::Place;
use super::stack::Known;
use super::{Lowering, Values};
use crate::formats::wasm::decode::{Local, LocalId};
use crate::formats::wasm::operators::Class;
use crate::ir::{Effects, OpFlags, OpId, Opcode, Span, Type, ValueFlags, ValueId, Width};

pub(super) struct Variable {
    /// Its address, with the position up to which its writes are stores. Later ones are forwarded.
    storage: Option<(ValueId, usize)>,
    latest: Option<Latest>,
}

/// The last read or write of a variable.
#[derive(Clone, Copy)]
pub(super) struct Latest {
    /// `None` after a store.
    loaded: Option<ValueId>,
    known: Known,
    place: Place,
}

/// The bytes of a `local.get`.
fn size(local: &Local) -> u16 {
    2 + (local.index.max(1).ilog2() / 7) as u16
}

/// A local without a default must be set before each read, in a block around it. So a write to one
/// may be needed although another hides it, and the analysis is told that they write parts.
fn accesses(local: &Local) -> (Opcode, Opcode) {
    if local.ty.is_defaultable() {
        (Opcode::Load(Width::UNKNOWN), Opcode::Store(Width::UNKNOWN))
    } else {
        (Opcode::Read(Width::UNKNOWN), Opcode::Write(Width::UNKNOWN))
    }
}

impl Lowering<'_> {
    pub(super) fn declare_variables(&mut self, params: &[Class]) {
        let param = |class: &Class| self.builder.param(class.ty(), ValueFlags::DROP);
        let params: Values = params.iter().map(param).collect();
        let (code, mut unused) = (self.code, self.code.declared_locals as usize - params.len());
        self.variables.reserve(code.locals.len());
        for (local, until) in code.locals.iter().zip(stored_until(code, params.len())) {
            let param = params.get(local.index as usize).copied();
            unused -= usize::from(param.is_none());
            let storage = until.map(|until| (self.allocate(local, param), until));
            let latest = param.filter(|_| storage.is_none()).map(|param| {
                let copy = self.declaration(Opcode::Copy, Effects::empty(), &[param]);
                // Its first value may be dead though its declaration is not.
                if local.last_set.is_some() {
                    self.builder.flag_op(copy, OpFlags::IMPLICIT);
                }
                let value = self.foldable(copy, Class::from(local.ty).ty(), size(local));
                Latest { loaded: Some(value), known: Known::Value, place: self.nesting.place() }
            });
            self.variables.push(Variable { storage, latest });
        }
        if unused > 0 {
            // One stands for them all.
            let op = self.declaration(Opcode::Local(Type::UNKNOWN), Effects::empty(), &[]);
            self.builder.result(op, Type::UNKNOWN, ValueFlags::empty());
        }
    }

    fn declaration(&mut self, opcode: Opcode, effects: Effects, operands: &[ValueId]) -> OpId {
        self.builder.op(opcode, effects, operands, Span::default())
    }

    fn allocate(&mut self, local: &Local, param: Option<ValueId>) -> ValueId {
        let class = Class::from(local.ty);
        let is_whole = local.ty.is_defaultable();
        let zero = (is_whole && param.is_none()).then(|| self.literal(class, 0));
        let holds = if is_whole { class.ty() } else { Type::UNKNOWN };
        let op = self.declaration(Opcode::Local(holds), Effects::empty(), zero.as_slice());
        let address = self.builder.result(op, Type::UNKNOWN, ValueFlags::empty());
        // As a store of its own, an argument can be dead while its variable lives.
        if let Some(param) = param {
            let store = self.declaration(accesses(local).1, Effects::WRITE, &[address, param]);
            self.builder.flag_op(op, OpFlags::IMPLICIT);
            self.builder.flag_op(store, OpFlags::IMPLICIT);
        }
        address
    }

    pub(super) fn local_get(&mut self, id: LocalId) {
        let local = &self.code.locals[id as usize];
        let Variable { storage, latest } = self.variables[id as usize];
        let latest = latest.filter(|it| self.nesting.still_holds(local, it.place, self.at));
        let known = latest.map_or(Known::Value, |latest| latest.known);
        let value = latest.and_then(|latest| latest.loaded).unwrap_or_else(|| {
            let (address, _) =
                storage.expect("a read that is not forwarded gives its local storage");
            let op = self.builder.op(accesses(local).0, Effects::empty(), &[address], self.span());
            let value = self.foldable(op, Class::from(local.ty).ty(), size(local));
            self.note_access(id, Some(value), known);
            value
        });
        self.push_shared(value, known, size(local));
    }

    fn note_access(&mut self, id: LocalId, loaded: Option<ValueId>, known: Known) {
        let place = self.nesting.place();
        self.variables[id as usize].latest = Some(Latest { loaded, known, place });
    }

    pub(super) fn local_set(&mut self, id: LocalId) {
        self.assign(id);
        self.pop(1);
    }

    pub(super) fn local_tee(&mut self, id: LocalId) {
        self.condense();
        self.assign(id);
        self.pass_top();
    }

    fn assign(&mut self, id: LocalId) {
        let local = &self.code.locals[id as usize];
        let may_be_constant = self.stack.may_be_constant(0) && local.ty.is_defaultable();
        let known = if may_be_constant { Known::Value } else { Known::Varying };
        let storage = self.variables[id as usize].storage;
        if let Some((address, _)) = storage.filter(|&(_, until)| self.at <= until) {
            self.store(accesses(local).1, address, local.ty.into());
            return self.note_access(id, None, known);
        }
        let (opcode, operands) = if may_be_constant {
            (Opcode::Copy, Values::from_slice(&[self.value(0)]))
        } else {
            (Opcode::Other, self.stack.needs(1).into())
        };
        let op = self.op(opcode, Effects::empty(), &operands);
        let value = self.foldable(op, Class::from(local.ty).ty(), size(local));
        self.note_access(id, Some(value), known);
    }

    /// Stores the top operand, and leaves it there.
    pub(super) fn store(&mut self, opcode: Opcode, address: ValueId, class: Class) {
        let mut operands = Values::from_slice(&[address]);
        if self.stack.may_be_constant(0) {
            operands.push(self.value(0));
        } else {
            operands.push(self.unknown(class));
            operands.extend_from_slice(self.stack.needs(1));
        }
        self.op(opcode, Effects::WRITE, &operands);
    }
}
