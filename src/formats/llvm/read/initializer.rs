//! What a variable holds at first, as a list of scalars and addresses by offset.

use super::super::constants::Literal;
use super::super::cursor::{Cursor, Parse, unescape};
use super::super::head::{Contents, Head};
use super::super::syntax::Spelling;
use super::super::type_layout::{Parts, TypeLayout};
use super::super::types::{Class, Ty};
use super::Reader;
use crate::ir::{Constant, Owner, Span, Type, ValueFlags, ValueId, Width};

/// A variable lists at most this many numbers. It always lists every address.
const MAX_NUMBERS: usize = 256;
/// Nothing is listed of a longer array of numbers, or of a longer string.
const MAX_ARRAY_BYTES: u64 = 1024;
const MAX_STRING_BYTES: u64 = 32;

/// The part of an initialiser that is being read.
#[derive(Clone, Copy)]
struct Place<'l> {
    ty: Ty,
    layout: &'l TypeLayout,
    offset: u32,
}

struct Initializer<'r, 't> {
    reader: &'r mut Reader<'t>,
    numbers_left: usize,
    /// An address may be replaced by null.
    may_clear: bool,
}

impl<'t> Reader<'t> {
    pub(super) fn initializer(&mut self, head: &Head<'t>, contents: Contents) -> Parse<()> {
        let layout = self.layout(head.ty, contents.type_at);
        self.cursor = Cursor::new(self.cursor.text, contents.value.start as usize);
        let layout = layout.filter(|it| it.size < u32::MAX.into());
        let may_clear = !head.name.plain().starts_with(b"llvm.") && head.section.is_none();
        if head.is_externally_initialized {
            return self.use_globals(Owner::Symbol, contents.value);
        }
        if head.ty.class == Class::Other && self.cursor.word() == b"zeroinitializer" {
            self.out.syntax.values.push(Spelling::At(contents.value.start));
            self.out.builder.initialize_zeros(0, Width::UNKNOWN);
            return Ok(());
        }
        let has_addresses = contents.names_globals
            || layout.as_ref().is_none_or(|it| it.has_pointers)
                && self.has_absolute_address(contents.value);
        let mut initializer = Initializer { reader: self, numbers_left: MAX_NUMBERS, may_clear };
        match layout {
            Some(layout) if has_addresses || !is_long_array(&layout) => {
                initializer.part(Place { ty: head.ty, layout: &layout, offset: 0 })
            }
            _ if has_addresses || initializer.is_at_keyword_or_number() => {
                initializer.leaf(head.ty, 0, Width::UNKNOWN)
            }
            _ => Ok(()),
        }
    }

    /// An alias is read as holding the address that it stands for.
    pub(super) fn aliasee(&mut self, ty: Ty, constant: Span) -> Parse<()> {
        let address = self.expression(ty, constant)?;
        self.out.syntax.values.push(Spelling::At(constant.start));
        self.out.builder.initialize(0, Width::UNKNOWN, address);
        Ok(())
    }
}

fn is_long_array(layout: &TypeLayout) -> bool {
    matches!(layout.parts, Parts::Elements(_)) && layout.size > MAX_ARRAY_BYTES
}

impl Initializer<'_, '_> {
    fn is_at_keyword_or_number(&self) -> bool {
        !matches!(self.reader.cursor.peek(), b'[' | b'{' | b'<' | b'c')
    }

    fn part(&mut self, place: Place<'_>) -> Parse<()> {
        let Place { ty, layout, offset } = place;
        match (self.reader.cursor.peek(), &layout.parts) {
            (b'[', Parts::Elements(_)) | (b'{' | b'<', Parts::Fields(_)) => self.aggregate(place),
            (b'c', Parts::Elements(element)) if element.size == 1 => self.string(place),
            _ => self.leaf(ty, offset, Width::new(layout.store_size)),
        }
    }

    fn aggregate(&mut self, Place { layout, offset, .. }: Place<'_>) -> Parse<()> {
        if self.numbers_left == 0 || is_long_array(layout) && !layout.has_pointers {
            let mut past = self.reader.cursor;
            let (start, names_globals) = (past.at, past.group()?);
            if !names_globals && !self.reader.has_absolute_address(past.since(start)) {
                self.reader.cursor = past;
                return Ok(());
            }
        }
        let is_packed = self.reader.cursor.eat(b'<');
        let is_array = matches!(layout.parts, Parts::Elements(_));
        let (open, close) = if is_array { (b'[', b']') } else { (b'{', b'}') };
        self.reader.cursor.expect(open)?;
        let mut index = 0;
        while !self.reader.cursor.eat(close) {
            let (start, inner) = (layout.part(index))
                .filter(|(start, inner)| start.cast_unsigned() + inner.size <= layout.size)
                .ok_or_else(|| self.reader.cursor.expected("no more values than the type holds"))?;
            let ty = self.reader.cursor.ty()?;
            self.part(Place { ty, layout: inner, offset: offset + start as u32 })?;
            if self.reader.cursor.peek() != close {
                self.reader.cursor.expect(b',')?;
            }
            index += 1;
        }
        if is_packed { self.reader.cursor.expect(b'>') } else { Ok(()) }
    }

    fn string(&mut self, Place { layout, offset, .. }: Place<'_>) -> Parse<()> {
        let at = self.reader.cursor.at;
        self.reader.cursor.expect_keyword("c")?;
        let text = self.reader.cursor.string()?;
        if layout.size <= MAX_STRING_BYTES {
            for (&byte, position) in unescape(text).iter().zip(0..layout.size as u32) {
                self.number(Type::int(8), Constant::Int(byte.into()), at)
                    .into_iter()
                    .for_each(|value| self.add(offset + position, Width::new(1), value));
            }
        }
        Ok(())
    }

    /// A scalar, a vector, or an aggregate that is one word.
    fn leaf(&mut self, ty: Ty, offset: u32, width: Width) -> Parse<()> {
        let at = self.reader.cursor.at;
        let is_zero = self.reader.cursor.word() == b"zeroinitializer";
        let value = match self.reader.cursor.constant(ty)? {
            _ if width == Width::new(0) && is_zero => None,
            Literal::Known(constant) => self.number(ty.id, constant, at),
            Literal::Plain if is_zero => self.number(Type::ZEROS, Constant::Int(0), at),
            Literal::Plain if !self.reader.has_absolute_address(self.reader.cursor.since(at)) => {
                None
            }
            Literal::Plain | Literal::NamesGlobals => {
                let value = self.reader.expression(ty, self.reader.cursor.since(at))?;
                self.reader.out.syntax.values.push(Spelling::At(at as u32));
                if self.may_clear && ty.class == Class::Pointer {
                    self.reader.out.builder.value_mut(value).flags |= ValueFlags::FOLD;
                }
                Some(value)
            }
        };
        value.into_iter().for_each(|value| self.add(offset, width, value));
        Ok(())
    }

    fn number(&mut self, ty: Type, constant: Constant, at: usize) -> Option<ValueId> {
        self.numbers_left = self.numbers_left.checked_sub(1)?;
        self.reader.out.syntax.values.push(Spelling::At(at as u32));
        Some(self.reader.out.builder.constant(ty, constant))
    }

    fn add(&mut self, offset: u32, width: Width, value: ValueId) {
        self.reader.out.builder.initialize(offset, width, value);
    }
}
