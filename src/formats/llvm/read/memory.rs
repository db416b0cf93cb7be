//! The instructions that allocate and access memory.

use super::super::cursor::Parse;
use super::Reader;
use super::instructions::Shape;
use crate::ir::{Effects, Libcalls, Opcode, Type};

impl Reader<'_> {
    pub(super) fn alloca(&mut self) -> Parse<Shape> {
        // Only a call may give a meaning to an `inalloca` or `swifterror` slot.
        let is_special = self.cursor.modifier().is_some();
        self.skip_flags()?;
        let mut ty = self.cursor.ty()?.id;
        if self.eat_operand_comma() {
            self.typed_operand()?;
            ty = Type::UNKNOWN;
        }
        if is_special {
            return Ok(Shape::pure(Opcode::Other, Type::UNKNOWN).fixed());
        }
        let mut ahead = self.cursor;
        let mut non_null = true;
        while ahead.eat(b',') && ahead.peek() == b'a' {
            non_null &= ahead.word() != b"addrspace";
            ahead.pass_attribute(ahead.word())?;
        }
        Ok(Shape { non_null, ..Shape::pure(Opcode::Local(ty), Type::UNKNOWN) })
    }

    pub(super) fn load(&mut self) -> Parse<Shape> {
        let is_plain = self.cursor.modifier().is_none();
        self.skip_flags()?;
        let (type_at, ty) = (self.cursor.at, self.cursor.ty()?);
        self.cursor.expect(b',')?;
        self.typed_operand()?;
        let load = Shape::pure(Opcode::Load(self.width(ty, type_at)), ty.id);
        if is_plain { Ok(load) } else { self.ordered(load) }
    }

    pub(super) fn store(&mut self) -> Parse<Shape> {
        let is_plain = self.cursor.modifier().is_none();
        self.skip_flags()?;
        let (type_at, ty) = (self.cursor.at, self.typed_operand()?);
        self.cursor.expect(b',')?;
        self.typed_operand()?;
        self.out.operands.swap(0, 1);
        let store = Shape::new(Opcode::Store(self.width(ty, type_at)), Effects::WRITE);
        if is_plain { Ok(store) } else { self.ordered(store) }
    }

    /// A load or store that is volatile or atomic.
    fn ordered(&mut self, access: Shape) -> Parse<Shape> {
        self.fence().map(|fence| Shape { effects: fence.effects, ..access }.fixed())
    }

    /// `cmpxchg` or `atomicrmw`.
    pub(super) fn update(&mut self) -> Parse<Shape> {
        self.skip_flags()?;
        self.typed_operand()?;
        self.further_operands()?;
        self.fence().map(|shape| shape.giving(Type::UNKNOWN))
    }

    /// Passes any scope and orderings. What has them, or is volatile, always stays.
    pub(super) fn fence(&mut self) -> Parse<Shape> {
        while let word @ (b"syncscope" | b"unordered" | b"monotonic" | b"acquire" | b"release"
        | b"acq_rel" | b"seq_cst") = self.cursor.word()
        {
            self.libcalls |= Libcalls::ATOMIC;
            self.cursor.pass_attribute(word)?;
        }
        Ok(Shape::new(Opcode::Other, Effects::WRITE))
    }

    pub(super) fn variadic_argument(&mut self) -> Parse<Shape> {
        self.typed_operand()?;
        self.cursor.expect(b',')?;
        Ok(Shape::new(Opcode::Other, Effects::WRITE).giving(self.cursor.ty()?.id))
    }
}
