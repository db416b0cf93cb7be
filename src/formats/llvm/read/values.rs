//! Operands.

use super::super::constants::Literal;
use super::super::cursor::{Cursor, Parse, globals_in};
use super::super::syntax::{Spelling, Target};
use super::super::types::{Class, Ty};
use super::Reader;
use crate::formats::llvm_rules::Attributes;
use crate::ir::{Offset, Owner, Span, Type, ValueFlags, ValueId};

impl Reader<'_> {
    #[inline]
    pub(super) fn value(&mut self, ty: Ty) -> Parse<ValueId> {
        if self.cursor.peek() == b'%' {
            self.use_value(ty.id, Target::Use)
        } else {
            self.literal(ty)
        }
    }

    fn literal(&mut self, ty: Ty) -> Parse<ValueId> {
        let at = self.cursor.at;
        let value = if self.cursor.peek() == b'@' {
            let name = self.out.syntax.note_global(&mut self.cursor)?;
            let slot = self.slot(&name);
            let address = self.out.builder.symbol(ty.id, slot, at);
            self.confined(address)
        } else {
            match self.cursor.constant(ty)? {
                Literal::Known(constant) => self.out.builder.constant(ty.id, constant),
                Literal::Plain => self.out.builder.opaque(ty.id),
                Literal::NamesGlobals => {
                    self.expression(ty, self.cursor.since(at)).map(|it| self.confined(it))?
                }
            }
        };
        self.out.syntax.values.push(Spelling::At(at as u32));
        Ok(value)
    }

    /// An address may be thread-local, and a coroutine may go on in another thread.
    fn confined(&mut self, address: ValueId) -> ValueId {
        if self.attributes.contains(Attributes::COROUTINE) {
            self.out.builder.value_mut(address).flags |= ValueFlags::CONFINED;
        }
        address
    }

    fn expression(&mut self, ty: Ty, span: Span) -> Parse<ValueId> {
        if let Some(at) = base_of_address(self.cursor.text, span).filter(|_| ty.is_pointer()) {
            let slot = self.global(at)?;
            return Ok(self.out.builder.inside(ty.id, slot, Offset::UNKNOWN, at));
        }
        let value = self.out.builder.opaque(ty.id);
        self.mention_globals(Owner::Value(value), span).map(|()| value)
    }

    /// A stand-in for what is written at `at` but is no value, such as metadata.
    pub(super) fn placeholder(&mut self, at: usize) -> ValueId {
        self.out.syntax.values.push(Spelling::At(at as u32));
        self.out.builder.opaque(Type::UNKNOWN)
    }

    /// Adds a value of the type `ty` to the operands.
    #[inline]
    pub(super) fn operand(&mut self, ty: Ty) -> Parse<()> {
        let value = match ty.class {
            Class::Metadata => self.metadata_argument()?,
            Class::Label => self.label_argument()?,
            _ => self.value(ty)?,
        };
        self.out.operands.push(value);
        Ok(())
    }

    #[inline]
    pub(super) fn typed_operand(&mut self) -> Parse<Ty> {
        let ty = self.cursor.ty()?;
        self.operand(ty).map(|()| ty)
    }

    /// Any more typed operands, whose positions do not matter, so that numbers can be left out.
    pub(super) fn further_operands(&mut self) -> Parse<()> {
        while self.eat_operand_comma() {
            self.skip_flags()?;
            let ty = self.cursor.ty()?;
            if self.cursor.peek().is_ascii_digit() {
                self.cursor.atom(0);
            } else {
                self.operand(ty)?;
            }
        }
        Ok(())
    }

    /// Passes a comma that an operand follows, and not `align`, an index or an attachment.
    #[inline]
    pub(super) fn eat_operand_comma(&mut self) -> bool {
        let mut ahead = self.cursor;
        let found = ahead.eat(b',') && !matches!(ahead.peek(), b'!' | b'a' | b'0'..=b'9');
        if found {
            self.cursor = ahead;
        }
        found
    }

    fn label_argument(&mut self) -> Parse<ValueId> {
        self.frozen = true;
        let at = self.cursor.at;
        self.use_block(Target::Predecessor).map(|_| self.placeholder(at))
    }

    /// Outside debug info, a value that is wrapped in metadata is really used.
    fn metadata_argument(&mut self) -> Parse<ValueId> {
        let at = self.cursor.at;
        if self.cursor.peek() == b'!' {
            return self.debug_operand().map(|()| self.placeholder(at));
        }
        let ty = self.cursor.ty()?;
        self.value(ty)
    }
}

/// The one global that a constant expression is certain to point into.
fn base_of_address(text: &[u8], span: Span) -> Option<usize> {
    let mut cursor = Cursor::new(text, span.start as usize);
    while cursor.peek() != b'@' {
        let stays_inside = cursor.keyword("bitcast")
            || cursor.keyword("getelementptr") && cursor.keyword("inbounds");
        let is_offset = text[..cursor.end].ends_with(b"inbounds");
        while let Some(flag) = cursor.modifier() {
            cursor.pass(flag);
            if flag == b"inrange" {
                cursor.skip_arguments().ok()?;
            }
        }
        (stays_inside && cursor.eat(b'(')).then_some(())?;
        if is_offset {
            cursor.ty().and_then(|_| cursor.expect(b',')).ok()?;
        }
        cursor.ty().ok()?;
    }
    (globals_in(text, Span::new(cursor.at, span.end as usize)).count() == 1).then_some(cursor.at)
}
