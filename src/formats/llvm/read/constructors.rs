//! `llvm.global_ctors` and `llvm.global_dtors`, read as code that calls each entry. An entry then
//! goes like any other call that has no effect.

use super::super::cursor::{Cursor, Parse};
use super::super::head::{Contents, Head};
use super::super::syntax::Spelling;
use super::super::types::{Signature, Ty};
use super::Reader;
use crate::ir::{BlockFlags, EdgeFlags, Effects, OpFlags, Opcode, Span};

impl Head<'_> {
    pub fn lists_constructors(&self, text: &[u8]) -> bool {
        matches!(&*self.name.plain(), b"llvm.global_ctors" | b"llvm.global_dtors")
            && self.contents.is_some_and(|it| {
                [it.type_at, it.value.start as usize].iter().all(|&at| text[at] == b'[')
            })
    }
}

impl Reader<'_> {
    /// The entries run in the order of their priorities, so each gets a path of its own.
    pub(super) fn constructors(&mut self, list: Contents) -> Parse<()> {
        self.cursor = Cursor::new(self.cursor.text, list.value.start as usize);
        let (nowhere, mut counter) = (Span::new(self.cursor.at, self.cursor.at), self.cursor);
        let mut blocks = Vec::new();
        let entry = self.out.builder.block(BlockFlags::PINNED);
        counter.expect(b'[')?;
        while !counter.eat(b']') {
            blocks.push(self.out.builder.block(BlockFlags::PINNED));
            counter.ty().and_then(|ty| counter.constant(ty))?;
            counter.eat(b',');
        }
        self.out.builder.start(entry);
        self.end_implicitly(
            if blocks.is_empty() { Opcode::Return } else { Opcode::Choice },
            nowhere,
        );
        for &block in &blocks {
            self.out.builder.edge(block, &[], EdgeFlags::empty());
        }
        self.cursor.expect(b'[')?;
        for block in blocks {
            self.out.builder.start(block);
            self.constructor()?;
            self.end_implicitly(Opcode::Return, nowhere);
            self.cursor.eat(b',');
        }
        Ok(())
    }

    fn end_implicitly(&mut self, opcode: Opcode, span: Span) {
        let op = self.out.builder.terminate(opcode, Effects::empty(), &[], span);
        self.out.builder.flag_op(op, OpFlags::IMPLICIT | OpFlags::FIXED);
    }

    /// Such as `{ i32, ptr, ptr } { i32 65535, ptr @f, ptr null }`.
    fn constructor(&mut self) -> Parse<()> {
        let start = self.cursor.at;
        self.cursor.ty()?;
        let mut fields = self.cursor;
        let value_at = self.cursor.at;
        self.cursor.constant(Ty::UNKNOWN)?;
        let (owner, whole) = (self.current_op(), self.cursor.since(start));
        let callee = if fields.eat(b'{') && fields.skip_item().is_ok() && fields.eat(b',') {
            let (ty, at) = (fields.ty()?, fields.at);
            fields.constant(ty)?;
            self.out.syntax.values.push(Spelling::At(at as u32));
            let callee = self.expression(ty, fields.since(at))?;
            self.use_globals(owner, self.cursor.since(fields.at))?;
            callee
        } else {
            self.use_globals(owner, self.cursor.since(value_at))?;
            self.placeholder(value_at)
        };
        let is_symbol = self.pin_signature(callee, start);
        let opcode = Opcode::Call(Signature::new(b"", Ty::VOID).finish(false));
        let call = self.out.builder.op(opcode, Effects::all(), &[callee], whole);
        // The code generator takes a null entry for the end of the list.
        if !is_symbol {
            self.out.builder.flag_op(call, OpFlags::FIXED);
        }
        Ok(())
    }
}
