//! The types and operations that a compiler describes its own with.

use super::Effect;
use crate::formats::ron::header;
use crate::ir::{self, Binary, Cast, Effects, IntTest, Opcode, Overflow, Width};

/// The type of a value. Only integers and floats are ever replaced by constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// An integer of 1 to 64 bits.
    Int(u32),
    /// An IEEE 754 single.
    F32,
    /// An IEEE 754 double.
    F64,
    /// The address of a variable or a function.
    Pointer,
    /// Any other type, by a number of your choice.
    Other(u32),
}

/// What an operation does. Use [`Op::Other`] for any that does not mean exactly what a variant says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Op {
    /// Any operands and results. It has at most these effects, and goes if it has none and is unused.
    Other(Vec<Effect>),
    /// Gives the integer or float that has these low bits.
    Const(u64),
    /// Gives its operand.
    Copy,

    /// The sum of two integers of the result's type, wrapped.
    Add,
    /// Their difference, wrapped.
    Sub,
    /// Their product, wrapped.
    Mul,
    /// Their quotient, rounded towards zero. It may trap on a zero divisor or an overflow.
    Div {
        /// How it reads them.
        signed: bool,
    },
    /// Their remainder, with the sign of the dividend. It may trap as [`Op::Div`] may.
    Rem {
        /// How it reads them.
        signed: bool,
    },
    /// The bits that are set in both.
    And,
    /// The bits that are set in either.
    Or,
    /// The bits that are set in exactly one.
    Xor,
    /// The first shifted left by the second. A shift by the width or more may give anything.
    ShiftLeft,
    /// The same to the right.
    ShiftRight {
        /// Whether it keeps the sign.
        signed: bool,
    },
    /// 1 if two integers of one type are equal, else 0.
    Equal,
    /// 1 if they differ, else 0.
    NotEqual,
    /// 1 if the first is less than the second, else 0.
    Less {
        /// How it reads them.
        signed: bool,
    },
    /// 1 if the first is at most the second, else 0.
    AtMost {
        /// How it reads them.
        signed: bool,
    },
    /// Truncates or extends an integer.
    Cast {
        /// Whether it extends the sign.
        signed: bool,
    },
    /// The second operand if the first is not zero, else the third.
    Select,

    /// Gives the address of a new variable that holds this type, and lasts until the function returns.
    Local(Type),
    /// Gives the address of a symbol.
    Address(String),
    /// Gives what its operand points to. It never traps, and is neither volatile nor atomic.
    Load,
    /// Likewise writes the second operand to where the first points.
    Store,
    /// Calls the function of this name with its operands.
    Call(String),
    /// Calls its first operand with the others.
    CallIndirect,

    /// Ends a block, with one edge.
    Jump,
    /// Ends a block: edge 0 if its operand is not zero, else edge 1.
    Branch,
    /// Ends a block: edge `i + 1` if its operand has the bits of case `i`, else edge 0.
    Switch(Vec<u64>),
    /// Ends a block: edge 0, or edge 1 if the operation right before it unwinds.
    Catch,
    /// Ends a block, and gives its operands to the caller.
    Return,
    /// Ends a block that has no edges and does not return, as a trap or a throw does.
    Stop(Vec<Effect>),
}

impl Type {
    pub(super) fn lowered(self) -> ir::Type {
        match self {
            Self::Int(bits) => ir::Type::int(bits),
            Self::F32 => ir::Type::F32,
            Self::F64 => ir::Type::F64,
            Self::Pointer => ir::Type::POINTER,
            Self::Other(number) => ir::Type::numbered(number),
        }
    }

    /// `None` for a type that has no constants.
    pub(super) fn constant(self, bits: u64) -> Option<ir::Constant> {
        match self {
            Self::Int(width) => Some(ir::Constant::int(bits.cast_signed(), width)),
            Self::F32 => Some(ir::Constant::Float(u64::from(bits as u32))),
            Self::F64 => Some(ir::Constant::Float(bits)),
            Self::Pointer | Self::Other(_) => None,
        }
    }

    pub(super) fn is_valid(self) -> bool {
        !matches!(self, Self::Int(0 | 65..))
    }
}

pub(super) fn signature(
    parameters: impl IntoIterator<Item = Type>,
    results: impl IntoIterator<Item = Type>,
) -> ir::Type {
    let parameters =
        parameters.into_iter().fold(ir::Type::UNKNOWN, |sum, ty| ir::Type::described((sum, ty)));
    results.into_iter().fold(parameters, |sum, ty| ir::Type::described((ty, sum, "result")))
}

impl Op {
    /// Its name in explanations, its opcode and its effects. A direct call still lacks its signature.
    pub(super) fn meaning(&self) -> (&'static str, Opcode, Effects) {
        let pure = |name, opcode| (name, opcode, Effects::empty());
        let wrapping = |binary| Opcode::Binary(binary, Overflow::empty());
        let compare = |test| pure("compare", Opcode::Compare(test));
        match *self {
            Self::Other(ref effects) => ("other", Opcode::Other, header::effects(effects)),
            Self::Const(_) => pure("const", Opcode::Copy),
            Self::Copy => pure("copy", Opcode::Copy),
            Self::Add => pure("add", wrapping(Binary::Add)),
            Self::Sub => pure("sub", wrapping(Binary::Sub)),
            Self::Mul => pure("mul", wrapping(Binary::Mul)),
            Self::Div { signed: true } => ("div", wrapping(Binary::DivSigned), Effects::TRAP),
            Self::Div { signed: false } => ("div", wrapping(Binary::DivUnsigned), Effects::TRAP),
            Self::Rem { signed: true } => ("rem", wrapping(Binary::RemSigned), Effects::TRAP),
            Self::Rem { signed: false } => ("rem", wrapping(Binary::RemUnsigned), Effects::TRAP),
            Self::And => pure("and", wrapping(Binary::And)),
            Self::Or => pure("or", wrapping(Binary::Or)),
            Self::Xor => pure("xor", wrapping(Binary::Xor)),
            Self::ShiftLeft => pure("shift", wrapping(Binary::ShiftLeft)),
            Self::ShiftRight { signed: true } => pure("shift", wrapping(Binary::ShiftRightSigned)),
            Self::ShiftRight { signed: false } => {
                pure("shift", wrapping(Binary::ShiftRightUnsigned))
            }
            Self::Equal => compare(IntTest::Equal),
            Self::NotEqual => compare(IntTest::NotEqual),
            Self::Less { signed: true } => compare(IntTest::LessSigned),
            Self::Less { signed: false } => compare(IntTest::LessUnsigned),
            Self::AtMost { signed: true } => compare(IntTest::AtMostSigned),
            Self::AtMost { signed: false } => compare(IntTest::AtMostUnsigned),
            Self::Cast { signed: true } => {
                pure("cast", Opcode::Cast(Cast::Signed, Overflow::empty()))
            }
            Self::Cast { signed: false } => {
                pure("cast", Opcode::Cast(Cast::Unsigned, Overflow::empty()))
            }
            Self::Select => pure("select", Opcode::Select),
            Self::Local(holds) => pure("local", Opcode::Local(holds.lowered())),
            Self::Address(_) => pure("address", Opcode::Copy),
            Self::Load => pure("load", Opcode::Load(Width::UNKNOWN)),
            Self::Store => ("store", Opcode::Store(Width::UNKNOWN), Effects::WRITE),
            Self::Call(_) | Self::CallIndirect => {
                ("call", Opcode::Call(ir::Type::UNKNOWN), Effects::all())
            }
            Self::Jump => pure("jump", Opcode::Jump),
            Self::Branch => pure("branch", Opcode::Branch),
            Self::Switch(_) => pure("switch", Opcode::Switch),
            Self::Catch => pure("catch", Opcode::Catch),
            Self::Return => pure("return", Opcode::Return),
            Self::Stop(ref effects) => ("stop", Opcode::Stop, header::effects(effects)),
        }
    }
}
