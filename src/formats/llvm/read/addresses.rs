//! `getelementptr`, as an instruction and as a constant, turned into offsets in bytes.

use smallvec::SmallVec;

use super::super::constants::Literal;
use super::super::cursor::{Cursor, Parse};
use super::super::syntax::{Lookup, Question, Spelling};
use super::super::type_layout::{Parts, TypeLayout};
use super::super::types::{Class, Ty};
use super::Reader;
use super::instructions::Shape;
use crate::ir::{
    Binary, Constant, Effects, Offset, OpFlags, Opcode, Overflow, Span, Type, ValueFlags, ValueId,
    Width,
};

/// Constant expressions that are nested deeper count as any other literal.
const MAX_CONSTANT_DEPTH: usize = 8;

#[derive(Clone, Copy)]
enum Index {
    Known(i64),
    Value(ValueId, Ty),
}

/// An index that is known only at run time, with the bytes for each step of it.
struct Scaled {
    index: ValueId,
    ty: Ty,
    stride: u32,
}

/// What a list of indices adds to an address.
#[derive(Default)]
struct Displacement {
    bytes: i64,
    scaled: SmallVec<[Scaled; 2]>,
}

impl Displacement {
    fn new(pointee: &TypeLayout, indices: &[Index]) -> Option<Self> {
        let (mut sum, mut outer) = (Self::default(), None::<&TypeLayout>);
        for &index in indices {
            // The first index steps over whole values, as if they were an array's elements.
            let element = match outer.map(|outer| &outer.parts) {
                None => Some(pointee),
                Some(Parts::Elements(element)) => Some(&**element),
                Some(_) => None,
            };
            let (bytes, inner) = match (index, element) {
                (Index::Known(index), Some(element)) => (element.times(index)?, element),
                (Index::Known(index), None) => outer?.part(index)?,
                (Index::Value(index, ty), element) => {
                    let element = element.filter(|_| ty.class == Class::Int)?;
                    let stride = i32::try_from(element.size).ok()? as u32;
                    sum.scaled.push(Scaled { index, ty, stride });
                    (0, element)
                }
            };
            (sum.bytes, outer) = (sum.bytes.checked_add(bytes)?, Some(inner));
        }
        Some(sum)
    }
}

impl<'t> Cursor<'t> {
    /// Passes the flags of a `getelementptr`, and tells whether they rule out that it wraps.
    fn offset_flags(&mut self) -> Parse<bool> {
        let mut is_bounded = false;
        while let Some(flag) = self.modifier() {
            is_bounded |= matches!(flag, b"inbounds" | b"nusw");
            self.pass(flag);
            if flag == b"inrange" {
                self.skip_arguments()?;
            }
        }
        Ok(is_bounded)
    }

    /// Passes an index that is a plain number of at most 64 bits, if that comes next.
    fn known_index(&mut self, ty: Ty) -> Option<i64> {
        let mut ahead = Some(*self).filter(|ahead| matches!(ahead.peek(), b'0'..=b'9' | b'-'))?;
        let spare = 64_u32.checked_sub(ty.id.int_width()?)?;
        let Ok(Literal::Known(Constant::Int(bits))) = ahead.constant(ty) else { return None };
        *self = ahead;
        Some(((bits << spare) as i64) >> spare)
    }

    /// Whether the type that was just passed is a pointer that does not say what it points to.
    /// Two equal addresses of different types may not replace each other, so the offsets of typed
    /// pointers are left unknown.
    fn passed_opaque_pointer(&self, ty: Ty) -> bool {
        ty.is_pointer() && self.text[self.end - 1] != b'*'
    }
}

impl<'t> Reader<'t> {
    /// The layout of the type `ty`, which is written at `at`, if it is certain.
    pub(super) fn layout(&mut self, ty: Ty, at: usize) -> Option<TypeLayout> {
        let lookups = &mut self.out.syntax.lookups;
        let work_out = || {
            let layout = self.module.layout(Cursor::new(self.cursor.text, at));
            if ty.class == Class::Other {
                let answer = layout.as_ref().map_or(0, |layout| layout.fingerprint);
                lookups.push(Lookup { at: at as u32, question: Question::Layout, answer });
            }
            layout.filter(|layout| layout.is_certain)
        };
        self.out.layouts.entry(ty.id).or_insert_with(work_out).clone()
    }

    /// The bytes that a load or store of the type `ty`, which is written at `at`, covers.
    #[inline]
    pub(super) fn width(&mut self, ty: Ty, at: usize) -> Width {
        let bits = match ty.class {
            Class::Int => ty.id.int_width(),
            Class::Pointer => self.pointer_bits,
            _ => return self.layout(ty, at).map_or(Width::UNKNOWN, |it| Width::new(it.store_size)),
        };
        bits.map_or(Width::UNKNOWN, |bits| Width::new(bits.div_ceil(8).into()))
    }

    /// The instruction `getelementptr`.
    pub(super) fn offset(&mut self) -> Parse<Shape> {
        let is_bounded = self.cursor.offset_flags()?;
        let (pointee_at, pointee) = (self.cursor.at, self.cursor.ty()?);
        self.cursor.expect(b',')?;
        let pointer = self.cursor.ty()?;
        let is_opaque = self.cursor.passed_opaque_pointer(pointer);
        self.operand(pointer)?;
        let mut indices = SmallVec::<[Index; 4]>::new();
        while self.eat_operand_comma() {
            let ty = self.cursor.ty()?;
            indices.push(match self.cursor.known_index(ty) {
                Some(index) => Index::Known(index),
                None => Index::Value(self.value(ty)?, ty),
            });
        }
        let displacement = (is_opaque.then(|| self.displacement(pointee, pointee_at, &indices)))
            .flatten()
            .filter(|sum| is_bounded || sum.scaled.iter().all(|it| self.can_model_wrapping(it)));
        let Some(displacement) = displacement else {
            self.out.operands.extend(indices.iter().filter_map(|&index| match index {
                Index::Value(value, _) => Some(value),
                Index::Known(_) => None,
            }));
            return Ok(Shape::pure(Opcode::Offset(Offset::UNKNOWN), Type::UNKNOWN));
        };
        Ok(Shape::pure(self.displace(displacement, pointer.id, is_bounded), pointer.id))
    }

    fn displacement(&mut self, pointee: Ty, at: usize, indices: &[Index]) -> Option<Displacement> {
        Displacement::new(&self.layout(pointee, at)?, indices).filter(|sum| {
            i32::try_from(sum.bytes).is_ok() && self.module.data_layout.fits_an_index(sum.bytes)
        })
    }

    /// Whether the scaled index keeps its stride when it wraps, or wraps as an integer does.
    fn can_model_wrapping(&self, scaled: &Scaled) -> bool {
        let bits = scaled.ty.id.int_width().zip(self.pointer_bits);
        scaled.stride.count_ones() <= 1
            || bits.is_some_and(|(index, pointer)| index == pointer || index + 32 <= pointer)
    }

    /// Adds an operation for each variable index but the last, and leaves the operands of the last.
    fn displace(&mut self, sum: Displacement, pointer: Type, is_bounded: bool) -> Opcode {
        let mut opcode = Opcode::Offset(Offset::exact(sum.bytes));
        let mut bytes = sum.bytes as i32;
        for Scaled { mut index, ty, mut stride } in sum.scaled {
            if let [base, earlier] = self.out.operands[..] {
                let address = self.implicit(opcode, [base, earlier], pointer, ValueFlags::empty());
                self.out.operands.clear();
                self.out.operands.push(address);
            }
            // Once a product wraps, it is a multiple only of the stride's power of two.
            if !is_bounded && stride.count_ones() > 1 && ty.id.int_width() == self.pointer_bits {
                let odd = stride >> stride.trailing_zeros();
                self.out.syntax.values.push(Spelling::Implicit);
                let factor = self.out.builder.constant(ty.id, Constant::Int(odd.into()));
                let multiply = Opcode::Binary(Binary::Mul, Overflow::empty());
                index = self.implicit(multiply, [index, factor], ty.id, ValueFlags::FOLD);
                stride /= odd;
            }
            self.out.operands.push(index);
            opcode = Opcode::Element(Offset { bytes: std::mem::take(&mut bytes), stride });
        }
        opcode
    }

    /// A step of the current instruction that has no text of its own.
    fn implicit(
        &mut self,
        opcode: Opcode,
        operands: [ValueId; 2],
        ty: Type,
        flags: ValueFlags,
    ) -> ValueId {
        let span = Span::new(self.instruction_start, self.instruction_start);
        let op = self.out.builder.op(opcode, Effects::empty(), &operands, span);
        self.out.builder.flag_op(op, OpFlags::IMPLICIT);
        self.out.syntax.values.push(Spelling::Implicit);
        self.out.builder.result(op, ty, flags | ValueFlags::CONFINED)
    }

    /// If the constant at the cursor is certain to point into one global, where that is named, and
    /// how far in it points.
    pub(super) fn constant_address(
        &mut self,
        cursor: &mut Cursor<'t>,
        depth: usize,
    ) -> Option<(usize, Offset)> {
        if cursor.peek() == b'@' {
            let at = cursor.at;
            return cursor.name().ok().map(|_| (at, Offset::ZERO));
        }
        match cursor.take_word() {
            _ if depth == MAX_CONSTANT_DEPTH => None,
            b"bitcast" => {
                cursor.expect(b'(').and_then(|()| cursor.ty()).ok()?;
                let (at, _) = self.constant_address(cursor, depth + 1)?;
                cursor.expect_keyword("to").and_then(|()| cursor.ty()).ok()?;
                cursor.eat(b')').then_some((at, Offset::UNKNOWN))
            }
            b"getelementptr" => self.constant_offset(cursor, depth),
            _ => None,
        }
    }

    fn constant_offset(
        &mut self,
        cursor: &mut Cursor<'t>,
        depth: usize,
    ) -> Option<(usize, Offset)> {
        let is_bounded = cursor.offset_flags().ok()?;
        cursor.expect(b'(').ok()?;
        let (pointee_at, pointee) = (cursor.at, cursor.ty().ok()?);
        let pointer = cursor.expect(b',').and_then(|()| cursor.ty()).ok()?;
        let is_opaque = cursor.passed_opaque_pointer(pointer);
        let (at, base) = self.constant_address(cursor, depth + 1)?;
        let mut indices = SmallVec::<[Index; 4]>::new();
        while cursor.eat(b',') {
            cursor.keyword("inrange");
            let ty = cursor.ty().ok()?;
            indices.push(Index::Known(cursor.known_index(ty)?));
        }
        let bytes = is_opaque.then(|| self.displacement(pointee, pointee_at, &indices)).flatten();
        let bytes = bytes.map(|sum| sum.bytes);
        // An offset that may wrap might give null.
        let stays_inside = is_bounded || bytes.is_some_and(|bytes| bytes >= 0);
        (stays_inside && cursor.eat(b')'))
            .then(|| (at, base + bytes.map_or(Offset::UNKNOWN, Offset::exact)))
    }
}
