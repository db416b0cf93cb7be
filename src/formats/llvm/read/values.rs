//! Operands.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::super::constants::Literal;
use super::super::cursor::{Cursor, Parse};
use super::super::scan::block_addresses;
use super::super::syntax::{Spelling, Target};
use super::super::types::{Class, Ty, small_number};
use super::Reader;
use crate::formats::llvm_rules::Attributes;
use crate::ir::{Owner, Span, Type, ValueFlags, ValueId};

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
                Literal::Plain => self.plain_literal(ty, at),
                Literal::NamesGlobals => {
                    self.expression(ty, self.cursor.since(at)).map(|it| self.confined(it))?
                }
            }
        };
        self.out.syntax.values.push(Spelling::At(at as u32));
        Ok(value)
    }

    /// The literal from `at` to the cursor, which names no global.
    fn plain_literal(&mut self, ty: Ty, at: usize) -> ValueId {
        let value = self.out.builder.opaque(ty.id);
        if !self.has_absolute_address(self.cursor.since(at)) {
            self.out.builder.value_mut(value).flags |= ValueFlags::NO_ADDRESS;
        }
        value
    }

    /// Whether a constant makes a pointer of a number, as for a device's registers. Where pointers
    /// are wide, the lowest numbers are only sentinels, such as Rust's dangling pointers.
    pub(super) fn has_absolute_address(&self, constant: Span) -> bool {
        const FIRST_ADDRESS: u32 = 4096;
        static CAST: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("inttoptr"));

        let text = &self.cursor.text[constant.range()];
        let is_sentinel = |at: usize| {
            let mut cursor = Cursor::new(text, at + CAST.needle().len());
            cursor.eat(b'(')
                && cursor.ty().is_ok_and(|ty| ty.id == Type::int(64))
                && small_number(cursor.atom(0)).is_some_and(|number| number < FIRST_ADDRESS)
        };
        !CAST.find_iter(text).all(is_sentinel)
    }

    /// An address may be thread-local, and a coroutine may go on in another thread.
    fn confined(&mut self, address: ValueId) -> ValueId {
        if self.attributes.contains(Attributes::COROUTINE) {
            self.out.builder.value_mut(address).flags |= ValueFlags::CONFINED;
        }
        address
    }

    /// A constant that names globals.
    pub(super) fn expression(&mut self, ty: Ty, span: Span) -> Parse<ValueId> {
        let mut cursor = Cursor::new(self.cursor.text, span.start as usize);
        if ty.is_pointer()
            && let Some((at, offset)) = self.constant_address(&mut cursor, 0)
        {
            let slot = self.global(at)?;
            return Ok(self.out.builder.inside(ty.id, slot, offset, at));
        }
        let value = self.out.builder.opaque(ty.id);
        self.use_globals(Owner::Value(value), span).map(|()| value)
    }

    /// A stand-in for what is written at `at` but is no value, such as metadata.
    pub(super) fn placeholder(&mut self, at: usize) -> ValueId {
        self.out.syntax.values.push(Spelling::At(at as u32));
        self.out.builder.opaque(Type::UNKNOWN)
    }

    /// Adds a value of the type `ty` to the operands.
    #[inline]
    pub(super) fn operand(&mut self, ty: Ty) -> Parse<()> {
        let start = self.cursor.at;
        self.libcalls |= ty.libcalls;
        let value = match ty.class {
            Class::Metadata => self.metadata_argument()?,
            Class::Label => self.label_argument()?,
            _ => self.value(ty)?,
        };
        if self.taken.is_some() {
            self.note_own_labels(value, self.cursor.since(start));
        }
        self.out.operands.push(value);
        Ok(())
    }

    /// Code that takes the address of one of its own labels may want to know where it is running.
    fn note_own_labels(&mut self, operand: ValueId, span: Span) {
        for (function, label) in block_addresses(self.cursor.text, span) {
            if *function.global_key() == *self.key {
                let op = self.out.builder.body().ops.next_idx();
                self.own_labels.push((op, label));
                // The block is pinned for this operation's sake, so the address stays with it.
                self.out.builder.value_mut(operand).flags |= ValueFlags::CONFINED;
            }
        }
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
