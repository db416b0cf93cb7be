//! Debug records and attachments, which keep nothing alive but must not be left dangling.

use super::super::constants::Literal;
use super::super::cursor::{Cursor, Parse};
use super::super::syntax::{Lookup, Question, Target};
use super::Reader;
use crate::ir::{BlockFlags, Restriction, ValueFlags};

impl Reader<'_> {
    /// Such as `#dbg_value(i32 %x, !7, !DIExpression(), !9)`.
    pub(super) fn debug_record(&mut self) -> Parse<()> {
        self.cursor.atom(1);
        self.debug_operands(Self::debug_operand)
    }

    pub(super) fn debug_operands(&mut self, operand: fn(&mut Self) -> Parse<()>) -> Parse<()> {
        self.cursor.expect(b'(')?;
        while !self.cursor.eat(b')') {
            self.cursor.keyword("metadata");
            operand(self)?;
            if self.cursor.peek() != b')' {
                self.cursor.expect(b',')?;
            }
        }
        Ok(())
    }

    pub(super) fn debug_operand(&mut self) -> Parse<()> {
        if self.cursor.peek() != b'!' {
            self.debug_value()
        } else if self.cursor.keyword("!DIArgList") {
            self.debug_operands(Self::debug_value)
        } else {
            self.node()
        }
    }

    fn debug_value(&mut self) -> Parse<()> {
        let ty = self.cursor.ty()?;
        let start = self.cursor.at;
        if self.cursor.peek() == b'%' {
            self.use_value(ty.id, Target::DebugUse)?;
        } else if let Literal::NamesGlobals = self.cursor.constant(ty)? {
            let span = self.cursor.since(start);
            let target = Target::DebugConstant { end: span.end };
            self.out.syntax.note_weak(self.cursor.text, span, target)?;
        }
        Ok(())
    }

    #[inline]
    fn node(&mut self) -> Parse<()> {
        let start = self.cursor.at;
        if self.cursor.node()? {
            self.out.syntax.note_nodes(self.cursor.text, self.cursor.since(start))?;
        }
        Ok(())
    }

    /// Passes what follows the operands: alignment, indices and attachments. Tells whether there
    /// is a source location among them.
    #[inline]
    pub(super) fn trailer(&mut self) -> Parse<bool> {
        let mut has_location = false;
        while self.cursor.eat(b',') {
            if self.cursor.peek() == b'!' {
                match self.cursor.atom(1) {
                    b"dbg" => has_location = true,
                    b"llvm.loop" => self.loop_metadata(self.cursor),
                    _ => {}
                }
                self.node()?;
                continue;
            }
            match self.cursor.word() {
                b"" => return Err(self.cursor.expected("an attachment")),
                word => self.cursor.pass_attribute(word)?,
            }
        }
        Ok(has_location)
    }

    /// In a function with debug info, a direct call needs a location, so an indirect call without
    /// one must stay indirect.
    pub(super) fn restrict_calls_without_location(&mut self) {
        for &call in &self.out.calls_without_location {
            let callee = self.out.builder.bound(self.out.builder.body().operands(call)[0]);
            if self.out.builder.body().values.get(callee).is_some() {
                let flags = ValueFlags::FOLD | ValueFlags::COPY;
                self.out.builder.restrict(call, Restriction::Value(callee, flags));
            }
        }
    }

    fn loop_metadata(&mut self, node: Cursor<'_>) {
        let is_finite = self.module.metadata().loop_is_finite(node);
        let (at, question) = (node.at as u32, Question::LoopIsFinite);
        self.out.syntax.lookups.push(Lookup { at, question, answer: is_finite.into() });
        if is_finite {
            self.out.builder.flag_block(self.block, BlockFlags::ENDS_FINITE_LOOP);
        }
    }
}
