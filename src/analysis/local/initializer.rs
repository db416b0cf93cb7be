//! What a load gives from a global that still holds its initialiser. LLVM's counterpart is
//! `ConstantFoldLoadFromConst`.

use crate::analysis::sccp::lattice::Lattice;
use crate::analysis::view::View;
use crate::ir::{Constant, Field, Offset, Type, Width};

/// `global` is a view of the global's own body. `None` if the value is not known.
pub fn load(global: &View<'_>, offset: Offset, width: Width, ty: Type) -> Option<Lattice> {
    let fields = &*global.body.initializer;
    let type_of = |field: &Field| global.body.values[field.value].ty;
    if let [only @ Field { offset: 0, width: Width::UNKNOWN, .. }] = fields
        && type_of(only) == Type::ZEROS
    {
        return zero(ty);
    }
    let start = u32::try_from(offset.as_exact()?).ok()?;
    let field = fields[..fields.partition_point(|field| field.offset <= start)].last()?;
    if type_of(field) == Type::ZEROS {
        let end = u64::from(field.offset) + u64::from(field.width.bytes()?);
        return zero(ty).filter(|_| offset.bytes_of(width).is_some_and(|it| it.end as u64 <= end));
    }
    let is_that_field = field.offset == start && type_of(field).matches(ty);
    Some(global.literal_value(field.value)).filter(|it| is_that_field && it.is_known())
}

fn zero(ty: Type) -> Option<Lattice> {
    Some(Lattice::Constant(match ty {
        Type::POINTER => Constant::Null,
        Type::F32 | Type::F64 => Constant::Float(0),
        _ => ty.int_width().map(|_| Constant::Int(0))?,
    }))
}
