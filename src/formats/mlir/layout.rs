//! Sizes and offsets in bytes, where every target agrees on them.
//!
//! A pointer has no such size, and neither has a struct that some target would pad.

use super::aliases::Aliases;
use super::text::{Text, first_token, in_angles, items, number, tokens};
use super::types;
use crate::ir::{Type, Width};

/// Types are looked into no deeper than this, and for no more members in all.
const MOST_STEPS: usize = 256;

pub(super) fn width(ty: Type) -> Width {
    size_of_scalar(ty).map_or(Width::UNKNOWN, Width::new)
}

fn size_of_scalar(ty: Type) -> Option<u64> {
    match (ty, ty.int_width()) {
        (Type::F32, _) => Some(4),
        (Type::F64, _) => Some(8),
        (Type::INDEX, _) => None,
        (_, Some(bits @ (8 | 16 | 32 | 64))) => Some(u64::from(bits / 8)),
        _ => None,
    }
}

/// A `memref` of numbers in row-major order.
pub(super) struct Buffer {
    /// For each dimension, the bytes between neighbours.
    pub strides: Vec<u64>,
    pub element: Type,
    pub element_size: u64,
    /// In bytes, unless its first dimension is dynamic.
    pub size: Option<u64>,
}

impl Buffer {
    pub fn new(memref: &[u8], aliases: &Aliases) -> Option<Self> {
        let memref = Some(aliases.resolve(memref)).filter(|ty| first_token(ty) == b"memref")?;
        let shape = in_angles(memref).filter(|inside| !inside.contains(&b','))?;
        let (dimensions, element) = split_shape(shape);
        let element = types::scalar(element, aliases);
        let element_size = size_of_scalar(element)?;
        let (mut strides, mut size) = (vec![0; dimensions.len()], Some(element_size));
        for (stride, dimension) in strides.iter_mut().zip(dimensions).rev() {
            *stride = size?;
            size = dimension.and_then(|count| count.checked_mul(*stride));
        }
        Some(Self { strides, element, element_size, size })
    }
}

/// The dimensions and the element of `4x?xf32`, or of `4 x f32`.
fn split_shape(mut shape: &[u8]) -> (Vec<Option<u64>>, &[u8]) {
    let mut dimensions = Vec::new();
    while let [b'0'..=b'9' | b'?' | b'*', ..] = shape.trim_ascii_start()
        && let Some(cross) = shape.iter().position(|&byte| byte == b'x')
    {
        dimensions.push(number(shape[..cross].trim_ascii()));
        shape = &shape[cross + 1..];
    }
    (dimensions, shape.trim_ascii())
}

/// Whether a text names a `memref` in a memory space that other threads may see.
pub(super) fn names_shared_buffer(text: &[u8], aliases: &Aliases) -> bool {
    let is_layout = |part: &[u8]| matches!(first_token(part), b"strided" | b"affine_map");
    let is_private = |part: &[u8]| {
        first_token(part) == b"0"
            || tokens(part).any(|word| matches!(word, b"private" | b"Function"))
    };
    let is_shared = |memref: &[u8]| {
        let parts = items(in_angles(memref).unwrap_or_default()).skip(1);
        parts.map(|part| aliases.resolve(part)).any(|part| !is_layout(part) && !is_private(part))
    };
    Text(text).tokens(Text(text).all()).any(|token| match &text[token.range()] {
        b"memref" => is_shared(&text[token.start as usize..]),
        alias @ [b'!', ..] => {
            let ty = aliases.resolve(alias);
            first_token(ty) == b"memref" && is_shared(ty)
        }
        _ => false,
    })
}

/// A type of the `llvm` dialect, as far as its layout goes.
#[derive(Clone, Copy)]
pub(super) enum Aggregate<'a> {
    Array { count: u64, element: &'a [u8] },
    Struct { is_packed: bool, members: &'a [u8] },
}

impl<'a> Aggregate<'a> {
    pub fn new(ty: &'a [u8], aliases: &'a Aliases) -> Option<Self> {
        let ty = aliases.resolve(ty);
        let inside = Text(in_angles(ty)?);
        match first_token(ty) {
            b"!llvm.array" | b"array" => match split_shape(inside.0) {
                (dimensions, element) if let [Some(count)] = dimensions[..] => {
                    Some(Self::Array { count, element })
                }
                _ => None,
            },
            b"!llvm.struct" | b"struct" => {
                let body = inside.get(inside.bare_items(inside.all()).last()?);
                let members = body.strip_prefix(b"packed").unwrap_or(body).trim_ascii();
                let is_packed = body.starts_with(b"packed");
                members.starts_with(b"(").then_some(Self::Struct { is_packed, members })
            }
            _ => None,
        }
    }
}

/// Works out the layouts of types of the `llvm` dialect.
pub(super) struct Layouts<'a> {
    aliases: &'a Aliases,
    steps: usize,
}

#[derive(Clone, Copy)]
struct Layout {
    size: u64,
    /// No target asks for more.
    alignment: u64,
}

impl<'a> Layouts<'a> {
    pub fn new(aliases: &'a Aliases) -> Self {
        Self { aliases, steps: 0 }
    }

    pub fn size(&mut self, ty: &'a [u8]) -> Option<u64> {
        self.layout(ty).map(|layout| layout.size)
    }

    /// The offset and type of a struct's member.
    pub fn member(&mut self, of: Aggregate<'a>, position: usize) -> Option<(u64, &'a [u8])> {
        let Aggregate::Struct { is_packed, members } = of else { return None };
        let ty = items(members).nth(position)?;
        let before = self.members(items(members).take(position), is_packed)?.size;
        let is_aligned =
            is_packed || before == 0 || before.is_multiple_of(self.layout(ty)?.alignment);
        is_aligned.then_some((before, ty))
    }

    fn layout(&mut self, ty: &'a [u8]) -> Option<Layout> {
        self.steps += 1;
        (self.steps <= MOST_STEPS).then_some(())?;
        if let Some(size) = size_of_scalar(types::scalar(ty, self.aliases)) {
            return Some(Layout { size, alignment: size });
        }
        match Aggregate::new(ty, self.aliases)? {
            Aggregate::Array { count, element } => {
                let element = self.layout(element)?;
                Some(Layout { size: element.size.checked_mul(count)?, ..element })
            }
            Aggregate::Struct { is_packed, members } => (self.members(items(members), is_packed))
                .filter(|layout| layout.size.is_multiple_of(layout.alignment)),
        }
    }

    fn members(
        &mut self,
        types: impl Iterator<Item = &'a [u8]>,
        is_packed: bool,
    ) -> Option<Layout> {
        let mut total = Layout { size: 0, alignment: 1 };
        for ty in types {
            let Layout { size, alignment } = self.layout(ty)?;
            let alignment = if is_packed { 1 } else { alignment };
            total.size.is_multiple_of(alignment).then_some(())?;
            total.size = total.size.checked_add(size)?;
            total.alignment = total.alignment.max(alignment);
        }
        Some(total)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_layouts_without_padding_or_pointers_are_known() {
        let aliases = Aliases::default();
        for (ty, size) in [
            ("!llvm.array<3 x array<2 x i16>>", Some(12)),
            ("!llvm.struct<\"pair\", (i32, f32, i64)>", Some(16)),
            ("!llvm.struct<packed (i8, i64)>", Some(9)),
            ("!llvm.struct<(i32, i64)>", None),
            ("!llvm.struct<(i64, i32)>", None),
            ("!llvm.struct<(ptr, i64)>", None),
            ("!llvm.array<2 x i24>", None),
        ] {
            assert_eq!(Layouts::new(&aliases).size(ty.as_bytes()), size, "{ty}");
        }
    }

    #[test]
    fn only_the_first_dimension_of_a_buffer_may_be_dynamic() {
        let strides = |ty: &str| Some(Buffer::new(ty.as_bytes(), &Aliases::default())?.strides);
        assert_eq!(strides("memref<?x3x2xf64>"), Some(vec![48, 16, 8]));
        assert_eq!(strides("memref<3x?xf64>"), None);
        assert_eq!(strides("memref<3xf64, strided<[2]>>"), None);
    }
}
