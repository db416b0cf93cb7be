//! Offsets into objects, from the indices of a `getelementptr` or of an access to a `memref`.

use super::Lowering;
use super::operations::Meaning;
use crate::formats::mlir::layout::{Aggregate, Buffer, Layouts};
use crate::formats::mlir::text::{array_items, first_token, number};
use crate::formats::mlir::tree::Op;
use crate::ir::{Effects, Offset, OpFlags, Opcode, Span, Type, ValueFlags, ValueId};

/// In `rawConstantIndices`, this stands for the next operand.
const VARIABLE_INDEX: i64 = i32::MIN as i64;

/// A constant number of bytes, and for each variable index in turn the bytes that it counts.
struct Path {
    bytes: i64,
    strides: Vec<u64>,
}

impl Lowering<'_, '_> {
    /// Adds each index, times its stride, to an address.
    fn elements(
        &mut self,
        base: ValueId,
        indices: &[ValueId],
        strides: &[u64],
        at: Span,
    ) -> ValueId {
        indices.iter().zip(strides).fold(base, |base, (&index, &stride)| {
            let opcode = Opcode::Element(Offset::element(stride));
            let op = self.builder.op(opcode, Effects::empty(), &[base, index], at);
            self.builder.flag_op(op, OpFlags::IMPLICIT);
            self.builder.result(op, Type::UNKNOWN, ValueFlags::empty())
        })
    }

    /// Replaces the buffer at `position` in [`Self::operands`] by the address of the element that the
    /// operands after it pick. Gives the element's type.
    pub(super) fn address_element(&mut self, op: &Op, position: usize) -> Option<Type> {
        // The indices of an `affine` access pass through a map.
        self.text.get(op.name).starts_with(b"memref.").then_some(())?;
        let buffer = Buffer::new(self.first_type(op, position), self.context.aliases)?;
        let indices = self.operands[position + 1..].to_vec();
        let fits = |&stride: &u64| (1..=i32::MAX as u64).contains(&stride);
        (indices.len() == buffer.strides.len() && buffer.strides.iter().all(fits)).then_some(())?;
        self.operands[position] =
            self.elements(self.operands[position], &indices, &buffer.strides, op.span);
        Some(buffer.element)
    }

    pub(super) fn view(&mut self, op: &Op) -> Meaning {
        let path = self.path(op).filter(|path| path.strides.len() + 1 == self.operands.len());
        let offset = path.map_or(Offset::UNKNOWN, |Path { bytes, strides }| {
            let indices = self.operands[1..].to_vec();
            self.operands[0] = self.elements(self.operands[0], &indices, &strides, op.span);
            Offset::exact(bytes)
        });
        Meaning { opcode: Opcode::Offset(offset), ..Meaning::PURE }
    }

    /// Each index of a `getelementptr`, or `None` for one that is an operand.
    fn indices(&self, op: &Op) -> Option<Vec<Option<i64>>> {
        if op.is_generic {
            let written = array_items(self.attribute(op, "rawConstantIndices")?)?;
            let index =
                |text| number(text).map(|index| Some(index).filter(|&it| it != VARIABLE_INDEX));
            return written.map(index).collect();
        }
        let mut cursor = self.text.cursor(op.head());
        while cursor.peek() != b'[' {
            cursor.token().ok()?;
        }
        let written = self.text.items(cursor.group().ok()?).map(|item| self.text.get(item));
        written
            .map(|text| if text.starts_with(b"%") { Some(None) } else { number(text).map(Some) })
            .collect()
    }

    fn path(&self, op: &Op) -> Option<Path> {
        (self.text.get(op.name) == b"llvm.getelementptr").then_some(())?;
        let (aliases, head) = (self.context.aliases, self.text.get(op.head()));
        let (mut ty, may_wrap) = match op.is_generic {
            true => {
                let flags =
                    self.attribute(op, "noWrapFlags").map(first_token).and_then(number::<u8>);
                (self.attribute(op, "elem_type")?, flags.is_none_or(|flags| flags & 3 == 0))
            }
            false => (self.last_type(op), !matches!(first_token(head), b"inbounds" | b"nusw")),
        };
        // A vector of indices gives a vector of addresses.
        (!self.text.has_token(op.parts.types, b"vector")).then_some(())?;
        let (mut layouts, mut path) =
            (Layouts::new(aliases), Path { bytes: 0, strides: Vec::new() });
        for (position, index) in self.indices(op)?.into_iter().enumerate() {
            match (position > 0).then(|| Aggregate::new(ty, aliases)) {
                None => {}
                Some(Some(Aggregate::Array { element, .. })) => ty = element,
                Some(fields) => {
                    let (offset, member) = layouts.member(fields?, index?.try_into().ok()?)?;
                    (ty, path.bytes) = (member, path.bytes.checked_add_unsigned(offset)?);
                    continue;
                }
            }
            if index == Some(0) {
                continue;
            }
            let size = layouts.size(ty).filter(|size| (1..=i32::MAX as u64).contains(size))?;
            match index {
                Some(index) => {
                    path.bytes = path.bytes.checked_add(index.checked_mul(size as i64)?)?
                }
                None if may_wrap && !size.is_power_of_two() => return None,
                None => path.strides.push(size),
            }
        }
        Some(path)
    }
}
