//! What a global holds at first.

use super::aliases::Aliases;
use super::definition::Definition;
use super::layout::{self, Aggregate, Buffer};
use super::table::Symbol;
use super::text::{Text, first_token, in_angles, tokens, unquoted};
use super::types;
use crate::ir::{Builder, Constant, Type, Width};

/// A longer table is left unknown: such tables are weights, which no constant index reads.
const MOST_ELEMENTS: u64 = 4096;

pub(super) fn read(definition: &Definition, text: Text<'_>, aliases: &Aliases, to: &mut Builder) {
    if definition.says(text, "externally_initialized") {
        return;
    }
    let (ty, value) = definition.contents(text, aliases);
    let is_buffer = definition.symbol == Symbol::Buffer;
    let scalar =
        if is_buffer { types::sole_element(ty, aliases) } else { types::scalar(ty, aliases) };
    let is_zero = value.is_none() && returns_zero(text.get(definition.region));
    if types::is_scalar(scalar) {
        let constant = match value {
            Some(value) if is_buffer => dense(value).and_then(|it| types::constant(it, scalar)),
            Some(value) => types::attribute(value, scalar, aliases),
            None => types::zero(scalar).filter(|_| is_zero),
        };
        initialize(to, scalar, constant);
    } else if is_zero {
        to.initialize_zeros(0, Width::UNKNOWN);
    } else if let Some((element, count)) = table(ty, is_buffer, aliases)
        && let Some(value) = value.filter(|value| is_buffer || holds(value, element, aliases))
    {
        initialize(to, element, elements(value, element, count).into_iter().flatten());
    }
}

fn initialize(builder: &mut Builder, ty: Type, constants: impl IntoIterator<Item = Constant>) {
    let width = layout::width(ty);
    for (constant, position) in constants.into_iter().zip(0..) {
        let value = builder.constant(ty, constant);
        builder.initialize(position * width.bytes().unwrap_or_default(), width, value);
    }
}

fn returns_zero(region: &[u8]) -> bool {
    let names = tokens(region).map(unquoted).filter(|name| name.starts_with(b"llvm."));
    names.eq([&b"llvm.mlir.zero"[..], b"llvm.return"])
}

/// What a `dense<...>` holds.
fn dense(value: &[u8]) -> Option<&[u8]> {
    in_angles(value).filter(|_| first_token(value) == b"dense").map(<[u8]>::trim_ascii)
}

/// The type and number of the elements of an array of numbers.
fn table<'a>(mut ty: &'a [u8], is_buffer: bool, aliases: &'a Aliases) -> Option<(Type, u64)> {
    if is_buffer {
        let buffer = Buffer::new(ty, aliases)?;
        return Some((buffer.element, buffer.size? / buffer.element_size));
    }
    let mut total = 1_u64;
    while let Some(Aggregate::Array { count, element }) = Aggregate::new(ty, aliases) {
        (ty, total) = (element, total.checked_mul(count).filter(|_| element.len() < ty.len())?);
    }
    let element = types::scalar(ty, aliases);
    layout::width(element).bytes().map(|_| (element, total))
}

/// Whether a `dense<...> : tensor<...>` has elements of this type.
fn holds(value: &[u8], element: Type, aliases: &Aliases) -> bool {
    let name = value.rsplit(|&byte| byte == b'x').next().unwrap_or_default();
    types::scalar(name, aliases) == element
}

fn elements(value: &[u8], ty: Type, count: u64) -> Option<Vec<Constant>> {
    let list = dense(value).filter(|_| count <= MOST_ELEMENTS)?;
    if !list.starts_with(b"[") {
        return Some(vec![types::constant(list, ty)?; count as usize]);
    }
    let literals = list.split(|byte| matches!(byte, b'[' | b']' | b',')).map(<[u8]>::trim_ascii);
    let constants = literals.filter(|it| !it.is_empty()).map(|it| types::constant(it, ty));
    constants.collect::<Option<Vec<_>>>().filter(|all| all.len() as u64 == count)
}
