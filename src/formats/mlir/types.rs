//! Types and constants, between their text and the neutral model.

use num_bigint::BigInt;

use super::aliases::Aliases;
use super::lexer::Cursor;
use super::text::{Text, first_token, in_angles, number, tokens};
use crate::ir::{Constant, Type};

/// Wider integers are not folded.
const WIDEST: u32 = 4096;

/// The type that the text starts with, if constants of that type can be written.
pub(super) fn scalar(text: &[u8], aliases: &Aliases) -> Type {
    let mut cursor = Cursor::new(text, 0);
    let Ok(name) = cursor.token() else { return Type::UNKNOWN };
    match aliases.resolve(cursor.get(name)) {
        b"index" => Type::INDEX,
        b"f32" => Type::F32,
        b"f64" => Type::F64,
        b"!llvm.ptr" | b"ptr" if cursor.peek() != b'<' => Type::POINTER,
        [b'i', digits @ ..] if let Some(width @ 1..=WIDEST) = number(digits) => Type::int(width),
        _ => Type::UNKNOWN,
    }
}

pub(super) fn is_scalar(ty: Type) -> bool {
    ty.int_width().is_some() || ty == Type::F32 || ty == Type::F64 || ty == Type::POINTER
}

/// Any type. Two spellings of one type may differ, which only loses precision.
pub(super) fn described(text: &[u8], aliases: &Aliases) -> Type {
    match scalar(text, aliases) {
        Type::UNKNOWN if !text.is_empty() => tokens(aliases.resolve(text))
            .fold(Type::UNKNOWN, |ty, token| Type::described((ty, token))),
        ty => ty,
    }
}

/// The element type of a `memref` that holds exactly one element and takes no index.
pub(super) fn sole_element(memref: &[u8], aliases: &Aliases) -> Type {
    let inside = Text(in_angles(aliases.resolve(memref)).unwrap_or_default());
    match inside.bare_items(inside.all()).next().map(|item| inside.get(item)) {
        Some([b'0'..=b'9' | b'?' | b'*', ..]) | None => Type::UNKNOWN,
        Some(element) => described(element, aliases),
    }
}

pub(super) fn is_void(text: &[u8]) -> bool {
    matches!(text, b"void" | b"!llvm.void")
}

/// What a call and its callee must agree on. The arguments of a variadic function are left out.
pub(super) fn signature(
    params: impl Iterator<Item = Type>,
    results: impl Iterator<Item = Type>,
    is_variadic: bool,
) -> Type {
    let add = |sum, ty| Type::described((sum, ty));
    let params = params.filter(|_| !is_variadic).fold(Type::UNKNOWN, add);
    results.fold(Type::described((params, is_variadic)), add)
}

/// The constant that an attribute such as `1 : i32` gives a value of type `ty`.
pub(super) fn attribute(text: &[u8], ty: Type, aliases: &Aliases) -> Option<Constant> {
    let text = aliases.resolve(text);
    let (literal, own) = match text.iter().position(|&byte| byte == b':') {
        Some(colon) => (&text[..colon], scalar(&text[colon + 1..], aliases)),
        None => (text, ty),
    };
    // Cutting down a wider integer gives the same as reading it at the narrower width.
    let narrows = ty.int_width().zip(own.int_width()).is_some_and(|(to, from)| to <= from);
    if own == ty || narrows { constant(literal.trim_ascii(), ty) } else { None }
}

/// The type that an attribute such as `1 : i32` has by itself.
pub(super) fn of_attribute(text: &[u8], aliases: &Aliases) -> Type {
    let text = aliases.resolve(text);
    match (text.iter().position(|&byte| byte == b':'), first_token(text)) {
        (Some(colon), _) => scalar(&text[colon + 1..], aliases),
        (None, b"true" | b"false") => Type::int(1),
        (None, literal) if number::<i64>(literal).is_some() => Type::int(64),
        (None, _) => Type::UNKNOWN,
    }
}

pub(super) fn constant(literal: &[u8], ty: Type) -> Option<Constant> {
    if let Some(width) = ty.int_width() {
        return integer(literal, width);
    }
    if ty != Type::F32 && ty != Type::F64 {
        return None;
    }
    let bits = match literal.strip_prefix(b"0x") {
        Some(hex) => u64::from_str_radix(str::from_utf8(hex).ok()?, 16).ok()?,
        // MLIR too rounds twice.
        None if ty == Type::F32 => (number::<f64>(literal)? as f32).to_bits().into(),
        None => number::<f64>(literal)?.to_bits(),
    };
    Some(Constant::Float(bits))
}

pub(super) fn zero(ty: Type) -> Option<Constant> {
    if ty == Type::POINTER { Some(Constant::Null) } else { constant(b"0", ty) }
}

fn integer(literal: &[u8], width: u32) -> Option<Constant> {
    match literal {
        b"true" | b"false" => (width == 1).then_some(Constant::Int((literal == b"true").into())),
        _ if let Some(value) = number(literal) => Some(Constant::int(value, width)),
        _ if literal.len() > WIDEST as usize => None,
        _ => {
            let digits = literal.strip_prefix(b"-").unwrap_or(literal);
            let (body, radix) = digits.strip_prefix(b"0x").map_or((digits, 10), |hex| (hex, 16));
            let value = BigInt::parse_bytes(body, radix)?;
            Some(Constant::wrapped(&if digits == literal { value } else { -value }, width))
        }
    }
}

/// The text of a type for which [`is_scalar`] holds.
pub(super) fn spell_type(ty: Type) -> String {
    match (ty, ty.int_width()) {
        (Type::INDEX, _) => "index".into(),
        (Type::F32, _) => "f32".into(),
        (Type::F64, _) => "f64".into(),
        (_, Some(width)) => format!("i{width}"),
        _ => "!llvm.ptr".into(),
    }
}

/// The literal that [`constant`] reads back as this number.
pub(super) fn spell_number(value: &Constant, ty: Type) -> String {
    match (value, ty.int_width()) {
        (_, Some(1)) => (*value == Constant::Int(1)).to_string(),
        (&Constant::Float(bits), _) => {
            let decimal = match ty {
                Type::F32 => format!("{:e}", f32::from_bits(bits as u32)),
                _ => format!("{:e}", f64::from_bits(bits)),
            };
            let decimal = if decimal.contains('.') { decimal } else { decimal.replace('e', ".0e") };
            let is_exact = constant(decimal.as_bytes(), ty).as_ref() == Some(value);
            if is_exact && decimal.contains('.') { decimal } else { format!("0x{bits:X}") }
        }
        (_, width) => value.signed(width.unwrap_or(64)).unwrap_or_default().to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_back_as_written() {
        let floats = [0.0, -0.0, 1.5, 1e300, f64::INFINITY, f64::NAN, f64::MIN_POSITIVE / 4.0];
        let mut cases = vec![
            (Constant::Int(255), Type::int(8)),
            (Constant::Int(1), Type::int(1)),
            (Constant::Int(1 << 63), Type::INDEX),
            (Constant::int(-2, 128), Type::int(128)),
        ];
        for float in floats {
            cases.push((Constant::Float(float.to_bits()), Type::F64));
            cases.push((Constant::Float((float as f32).to_bits().into()), Type::F32));
        }
        for (value, ty) in cases {
            let text = spell_number(&value, ty);
            assert_eq!(constant(text.as_bytes(), ty), Some(value), "{text}");
        }
    }
}
