//! Constants: passing over them, evaluating the simple ones, and spelling them.

use num_bigint::BigInt;

use super::cursor::{Cursor, Name, Parse};
use super::types::{Class, Ty};
use crate::ir::{Constant, Type};

/// Longer integers are left unknown, since parsing one takes quadratic time.
const MAX_DIGITS: usize = 20_000;
/// How many more bits the fraction of a `double` has than that of a `float`.
const EXTRA_FRACTION: u32 = 29;

pub(super) enum Literal {
    Known(Constant),
    /// It names no global.
    Plain,
    NamesGlobals,
}

/// Whether a word starts a constant, where it might also be an attribute.
pub(super) fn starts_constant(word: &[u8]) -> bool {
    is_simple(word) || is_expression(word) || is_wrapper(word) || word == b"c"
}

fn is_simple(word: &[u8]) -> bool {
    matches!(
        word,
        b"null"
            | b"true"
            | b"false"
            | b"undef"
            | b"poison"
            | b"zeroinitializer"
            | b"none"
            | [b'u' | b's' | b'f', b'0', b'x', ..]
    )
}

fn is_wrapper(word: &[u8]) -> bool {
    matches!(word, b"dso_local_equivalent" | b"no_cfi")
}

fn is_expression(word: &[u8]) -> bool {
    const OLDER: &str = "add sub mul shl xor and or lshr ashr udiv sdiv urem srem fneg fadd fsub \
        fmul fdiv frem icmp fcmp select trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp \
        extractelement insertelement shufflevector extractvalue insertvalue";
    matches!(
        word,
        b"getelementptr"
            | b"bitcast"
            | b"inttoptr"
            | b"ptrtoint"
            | b"ptrtoaddr"
            | b"addrspacecast"
            | b"blockaddress"
            | b"splat"
            | b"ptrauth"
    ) || OLDER.split(' ').any(|older| older.as_bytes() == word)
}

impl<'t> Cursor<'t> {
    /// A constant of the type `ty`.
    #[inline]
    pub fn constant(&mut self, ty: Ty) -> Parse<Literal> {
        let known = |constant: Option<Constant>| constant.map_or(Literal::Plain, Literal::Known);
        let names_globals = match self.peek() {
            b'0'..=b'9' | b'-' | b'+' => return Ok(known(number(self.atom(0), ty))),
            b'@' => self.name().map(|_| true)?,
            b'[' | b'{' | b'<' => self.group()?,
            _ if is_simple(self.word()) => return Ok(known(keyword(self.take_word(), ty))),
            _ => self.expression()?,
        };
        Ok(if names_globals { Literal::NamesGlobals } else { Literal::Plain })
    }

    fn expression(&mut self) -> Parse<bool> {
        let word = self.word();
        if !starts_constant(word) {
            return Err(self.expected("a value"));
        }
        self.pass(word);
        if word == b"c" {
            return self.string().map(|_| false);
        }
        if is_wrapper(word) {
            return self.name().map(|_| true);
        }
        while self.peek() != b'(' {
            match self.take_word() {
                b"" => return Err(self.expected("`(`")),
                b"inrange" => self.skip_arguments()?,
                _ => {}
            }
        }
        self.group()
    }

    /// After the function's name in a `blockaddress`: the label, and where it is.
    pub fn address_label(mut self) -> Option<(Name<'t>, usize)> {
        let at = (self.eat(b',') && self.peek() == b'%').then_some(self.at)?;
        let label = self.name().ok()?;
        (self.peek() == b')').then_some((label, at))
    }
}

fn keyword(word: &[u8], ty: Ty) -> Option<Constant> {
    match (word, ty.class) {
        (b"true", Class::Int) => Some(Constant::Int(1)),
        (b"false" | b"zeroinitializer", Class::Int) => Some(Constant::Int(0)),
        (b"zeroinitializer", Class::Float) => Some(Constant::Float(0)),
        (b"null" | b"zeroinitializer", Class::Pointer | Class::FarPointer) => Some(Constant::Null),
        _ => None,
    }
}

#[inline]
fn number(text: &[u8], ty: Ty) -> Option<Constant> {
    match ty.class {
        Class::Int => integer(text, ty.id.int_width()?),
        Class::Float => float(str::from_utf8(text).ok()?, ty.id),
        _ => None,
    }
}

#[inline]
fn integer(text: &[u8], width: u32) -> Option<Constant> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    match digits.len() {
        1..=18 => {
            let size = digits.iter().try_fold(0, |size: i64, digit| {
                digit.is_ascii_digit().then(|| size * 10 + i64::from(digit - b'0'))
            })?;
            Some(Constant::int(if digits.len() < text.len() { -size } else { size }, width))
        }
        19..=MAX_DIGITS => Some(Constant::wrapped(&BigInt::parse_bytes(text, 10)?, width)),
        _ => None,
    }
}

/// Both types are written as a `double`.
fn float(text: &str, ty: Type) -> Option<Constant> {
    let value = match text.strip_prefix("0x") {
        Some(digits) => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
        None => text.parse().ok()?,
    };
    let bits = value.to_bits();
    if ty == Type::F64 {
        return Some(Constant::Float(bits));
    }
    // A cast may change the bits of a NaN.
    let nan = (bits >> 32) as u32 & 0xFF80_0000 | (bits >> EXTRA_FRACTION) as u32 & 0x007F_FFFF;
    let narrow = if value.is_nan() { nan } else { (value as f32).to_bits() };
    (widen(narrow) == bits).then_some(Constant::Float(narrow.into()))
}

fn widen(bits: u32) -> u64 {
    let value = f32::from_bits(bits);
    let nan =
        u64::from(bits >> 31) << 63 | 0x7FF << 52 | u64::from(bits & 0x007F_FFFF) << EXTRA_FRACTION;
    if value.is_nan() { nan } else { f64::from(value).to_bits() }
}

/// Every LLVM since 14 reads this spelling.
pub(super) fn spell(constant: &Constant, ty: Type) -> String {
    match (constant, ty.int_width()) {
        (Constant::Null | Constant::NonNull, _) => "null".to_owned(),
        (&Constant::Float(bits), _) if ty == Type::F32 => format!("0x{:016X}", widen(bits as u32)),
        (Constant::Float(bits), _) => format!("0x{bits:016X}"),
        (&Constant::Int(bit), Some(1)) => (bit != 0).to_string(),
        (_, width) => constant.signed(width.unwrap_or(0)).unwrap_or_default().to_string(),
    }
}
