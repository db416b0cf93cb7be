//! Parameters and locals. One load serves all the reads that it dominates with no write between.

use super::control::Place;
use super::stack::Known;
use super::{Lowering, Values};
use crate::formats::wasm::decode::{Local, LocalId};
use crate::formats::wasm::operators::Class;
use crate::ir::{Effects, OpFlags, OpId, Opcode, Span, Type, ValueFlags, ValueId, Width};

pub(super) enum Variable {
    /// A parameter that is never set.
    Unchanged(ValueId),
    Stored {
        address: ValueId,
        latest: Option<Latest>,
    },
}

/// The last read or write of a variable.
#[derive(Clone, Copy)]
pub(super) struct Latest {
    /// `None` after a write.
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
        for local in &code.locals {
            let param = params.get(local.index as usize).copied();
            unused -= usize::from(param.is_none());
            let variable = match param {
                Some(param) if local.last_set.is_none() => {
                    let copy = self.declaration(Opcode::Copy, Effects::empty(), &[param]);
                    Variable::Unchanged(self.foldable(
                        copy,
                        Class::from(local.ty).ty(),
                        size(local),
                    ))
                }
                _ => Variable::Stored { address: self.allocate(local, param), latest: None },
            };
            self.variables.push(variable);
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
        let (address, latest) = match self.variables[id as usize] {
            Variable::Unchanged(value) => {
                return self.push_shared(value, Known::Value, size(local));
            }
            Variable::Stored { address, latest } => {
                (address, latest.filter(|latest| self.still_holds(local, latest)))
            }
        };
        let known = latest.map_or(Known::Value, |latest| latest.known);
        let value = latest.and_then(|latest| latest.loaded).unwrap_or_else(|| {
            let op = self.builder.op(accesses(local).0, Effects::empty(), &[address], self.span());
            let value = self.foldable(op, Class::from(local.ty).ty(), size(local));
            self.note_access(id, Some(value), known);
            value
        });
        self.push_shared(value, known, size(local));
    }

    /// Since the latest access the text has no write, but a later one may come round a loop that
    /// has begun meanwhile.
    fn still_holds(&self, local: &Local, latest: &Latest) -> bool {
        let same_round = latest.place.frame >= self.frame(0).innermost_loop;
        self.is_dominated_by(latest.place)
            && (same_round || local.last_set.is_none_or(|set| (set as usize) < self.at))
    }

    fn note_access(&mut self, id: LocalId, loaded: Option<ValueId>, known: Known) {
        let place = self.place();
        if let Variable::Stored { latest, .. } = &mut self.variables[id as usize] {
            *latest = Some(Latest { loaded, known, place });
        }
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
        if let Variable::Stored { address, .. } = self.variables[id as usize] {
            let known = if self.stack.may_be_constant(0) { Known::Value } else { Known::Varying };
            self.store(accesses(local).1, address, local.ty.into());
            self.note_access(id, None, known);
        }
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
