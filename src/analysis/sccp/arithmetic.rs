//! Folds operations on constants, exactly. `None` stands for poison, a trap, or the unknown.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::{ToPrimitive, Zero};

use crate::ir::{Binary, Cast, Constant, FloatTest, IntTest, Opcode, Overflow, Type};

/// An operation on one or two operands of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arithmetic {
    pub opcode: Opcode,
    pub operands: Type,
    pub result: Type,
}

impl Arithmetic {
    pub fn absorbing(&self) -> Option<Constant> {
        self.opcode.absorbing(self.result)
    }

    pub fn fold(&self, a: &Constant, b: &Constant) -> Option<Constant> {
        let result = match self.opcode {
            Opcode::Binary(binary, overflow) => {
                fold_binary(binary, overflow, a, b, self.result.int_width()?)?
            }
            Opcode::Cast(cast, overflow) => {
                fold_cast(cast, overflow, a, self.operands.int_width()?, self.result.int_width()?)?
            }
            Opcode::Compare(test) => Constant::Int(compare(test, a, b, self.operands)?.into()),
            Opcode::CompareFloats(test) => {
                Constant::Int(test.contains(order_floats(a, b, self.operands)?).into())
            }
            _ => return None,
        };
        // An index has 32 bits on some targets, and 64 on others.
        let is_portable = |ty: Type, value: &Constant| {
            ty != Type::INDEX
                || matches!(value, Constant::Int(bits) if i32::try_from(*bits).is_ok())
        };
        let shifts = matches!(
            self.opcode,
            Opcode::Binary(
                Binary::ShiftLeft | Binary::ShiftRightSigned | Binary::ShiftRightUnsigned,
                _
            )
        );
        let is_long_shift =
            shifts && self.result == Type::INDEX && !matches!(b, Constant::Int(..32));
        let is_portable = is_portable(self.operands, a)
            && is_portable(self.operands, b)
            && is_portable(self.result, &result);
        (is_portable && !is_long_shift && self.result.int_width().is_some()).then_some(result)
    }
}

fn fold_binary(
    binary: Binary,
    overflow: Overflow,
    a: &Constant,
    b: &Constant,
    width: u32,
) -> Option<Constant> {
    let (unsigned, signed) = ((a.unsigned()?, b.unsigned()?), (a.signed(width)?, b.signed(width)?));
    let amount = || {
        let masked = overflow.contains(Overflow::MASKED) && width > 0;
        let amount = if masked { (&unsigned.1 % width).to_u32() } else { unsigned.1.to_u32() };
        amount.filter(|&amount| amount < width)
    };
    // The true result, of operands read one way or the other.
    let exact = |(a, b): &(BigInt, BigInt)| {
        Some(match binary {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a * b,
            Binary::DivSigned | Binary::DivUnsigned => a.checked_div(b)?,
            Binary::RemSigned | Binary::RemUnsigned => a - a.checked_div(b)? * b,
            Binary::And => a & b,
            Binary::Or => a | b,
            Binary::Xor => a ^ b,
            Binary::ShiftLeft => a << amount()?,
            Binary::ShiftRightSigned | Binary::ShiftRightUnsigned => a >> amount()?,
        })
    };
    let divides_signed = matches!(binary, Binary::DivSigned | Binary::RemSigned);
    let operands =
        if divides_signed || binary == Binary::ShiftRightSigned { &signed } else { &unsigned };
    let value = exact(operands)?;
    let result = Constant::wrapped(&value, width);

    let quotient_overflows = divides_signed && {
        let quotient = signed.0.checked_div(&signed.1)?;
        Constant::wrapped(&quotient, width).signed(width)? != quotient
    };
    let is_inexact = match binary {
        Binary::DivSigned | Binary::DivUnsigned => &value * &operands.1 != operands.0,
        Binary::ShiftRightSigned | Binary::ShiftRightUnsigned => &value << amount()? != operands.0,
        Binary::Or => !(&operands.0 & &operands.1).is_zero(),
        _ => false,
    };
    let is_poison = overflow.contains(Overflow::SIGNED) && exact(&signed) != result.signed(width)
        || overflow.contains(Overflow::UNSIGNED) && exact(&unsigned) != result.unsigned()
        || overflow.contains(Overflow::EXACT) && is_inexact;
    (!is_poison && !quotient_overflows).then_some(result)
}

fn fold_cast(
    cast: Cast,
    overflow: Overflow,
    value: &Constant,
    from: u32,
    to: u32,
) -> Option<Constant> {
    let read = if cast == Cast::Signed { value.signed(from) } else { value.unsigned() };
    let result = Constant::wrapped(&read?, to);
    let is_poison = overflow.contains(Overflow::SIGNED) && value.signed(from) != result.signed(to)
        || overflow.contains(Overflow::UNSIGNED) && value.unsigned() != result.unsigned();
    (!is_poison).then_some(result)
}

fn compare(test: IntTest, a: &Constant, b: &Constant, ty: Type) -> Option<bool> {
    let is_signed = matches!(
        test,
        IntTest::LessSigned
            | IntTest::AtMostSigned
            | IntTest::GreaterSigned
            | IntTest::AtLeastSigned
    );
    let order = match (a, b) {
        (Constant::Null, Constant::Null) => Ordering::Equal,
        (Constant::Null, Constant::NonNull) if !is_signed => Ordering::Less,
        (Constant::NonNull, Constant::Null) if !is_signed => Ordering::Greater,
        _ if is_signed => a.signed(ty.int_width()?)?.cmp(&b.signed(ty.int_width()?)?),
        _ => a.unsigned()?.cmp(&b.unsigned()?),
    };
    Some(match test {
        IntTest::Equal => order.is_eq(),
        IntTest::NotEqual => order.is_ne(),
        IntTest::LessSigned | IntTest::LessUnsigned => order.is_lt(),
        IntTest::AtMostSigned | IntTest::AtMostUnsigned => order.is_le(),
        IntTest::GreaterSigned | IntTest::GreaterUnsigned => order.is_gt(),
        IntTest::AtLeastSigned | IntTest::AtLeastUnsigned => order.is_ge(),
    })
}

/// Subnormal numbers are left alone, since a target may be set to read them as zero.
fn order_floats(a: &Constant, b: &Constant, ty: Type) -> Option<FloatTest> {
    const WORD: Type = Type::int(64);
    let read = |constant: &Constant| match (constant, ty) {
        (&Constant::Float(bits), Type::F32) => {
            Some(f32::from_bits(bits as u32)).filter(|x| !x.is_subnormal()).map(f64::from)
        }
        (&Constant::Float(bits), Type::F64) | (&Constant::Int(bits), WORD) => {
            Some(f64::from_bits(bits)).filter(|x| !x.is_subnormal())
        }
        _ => None,
    };
    Some(match read(a)?.partial_cmp(&read(b)?) {
        Some(Ordering::Less) => FloatTest::LESS,
        Some(Ordering::Equal) => FloatTest::EQUAL,
        Some(Ordering::Greater) => FloatTest::GREATER,
        None => FloatTest::UNORDERED,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fold(binary: Binary, overflow: Overflow, a: i64, b: i64, width: u32) -> Option<Constant> {
        fold_binary(binary, overflow, &Constant::int(a, width), &Constant::int(b, width), width)
    }

    #[test]
    fn eight_bit_folding_agrees_with_the_machine() {
        type Machine = fn(i8, i8) -> Option<i8>;
        let none = Overflow::empty();
        let cases: [(Binary, Overflow, Machine); 12] = [
            (Binary::Add, none, |a, b| Some(a.wrapping_add(b))),
            (Binary::Add, Overflow::SIGNED, i8::checked_add),
            (Binary::Sub, Overflow::UNSIGNED, |a, b| {
                (a as u8).checked_sub(b as u8).map(|x| x as i8)
            }),
            (Binary::Mul, Overflow::SIGNED, i8::checked_mul),
            (Binary::DivSigned, none, i8::checked_div),
            (Binary::RemSigned, none, i8::checked_rem),
            (Binary::RemUnsigned, none, |a, b| (a as u8).checked_rem(b as u8).map(|x| x as i8)),
            (Binary::DivSigned, Overflow::EXACT, |a, b| a.checked_div(b).filter(|_| a % b == 0)),
            (Binary::Or, Overflow::EXACT, |a, b| (a & b == 0).then_some(a | b)),
            (Binary::ShiftLeft, Overflow::MASKED, |a, b| Some(a.wrapping_shl(b as u32))),
            (Binary::ShiftRightSigned, none, |a, b| a.checked_shr(u32::from(b as u8))),
            (Binary::ShiftRightUnsigned, none, |a, b| {
                (a as u8).checked_shr(u32::from(b as u8)).map(|x| x as i8)
            }),
        ];
        let samples = [i8::MIN, -127, -64, -7, -2, -1, 0, 1, 2, 3, 7, 8, 9, 64, 100, i8::MAX];
        for (binary, overflow, machine) in cases {
            for (a, b) in samples.into_iter().flat_map(|a| samples.map(|b| (a, b))) {
                let expected = machine(a, b).map(|result| Constant::int(result.into(), 8));
                assert_eq!(
                    fold(binary, overflow, a.into(), b.into(), 8),
                    expected,
                    "{binary:?} {overflow:?} {a} {b}"
                );
            }
        }
    }

    #[test]
    fn wide_integers_do_not_wrap_at_a_machine_word() {
        let high = fold(Binary::ShiftLeft, Overflow::empty(), 3, 200, 256).unwrap();
        let back = fold_binary(
            Binary::ShiftRightUnsigned,
            Overflow::EXACT,
            &high,
            &Constant::Int(199),
            256,
        );
        assert_eq!(back, Some(Constant::Int(6)));
        assert_eq!(
            compare(IntTest::LessSigned, &Constant::int(-1, 256), &high, Type::int(256)),
            Some(true)
        );
    }
}
