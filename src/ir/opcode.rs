//! What an operation computes and what else it may do.

use bitflags::bitflags;

use super::{Constant, Offset, Type, Width};

bitflags! {
    /// What an operation may do besides giving its results. With none of them it may go when unused.
    ///
    /// Reading memory is not among them: it never keeps an operation, and no operation moves.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u8 {
        /// Writes memory, does input or output, or orders other accesses.
        const WRITE = 1;
        /// Stops the program in a way that the format defines.
        const TRAP = 2;
        const UNWIND = 4;
        /// May never finish.
        const DIVERGE = 8;
    }
}

bitflags! {
    /// The families of support routines that the code generator may turn an operation into calls of.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Libcalls: u8 {
        /// Floating-point arithmetic, conversions and rounding.
        const FLOAT = 1;
        /// Roots, powers, logarithms and trigonometry.
        const MATHS = 2;
        /// Division of integers wider than 64 bits.
        const WIDE_DIVISION = 4;
        const ATOMIC = 8;
    }
}

/// The meaning of an operation. Operands beyond those named here are plain uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    /// Nothing is known but the effects. Any address among the operands escapes.
    Other,
    /// Carries symbol uses, such as a function's personality. It has no operands, keeps no block
    /// alive, and goes only with its block.
    Note,

    /// The result is operand 0. A constant that is an operation of its own copies a literal.
    Copy,
    /// On two integers of the result's type.
    Binary(Binary, Overflow),
    /// Gives 1 or 0, in an integer of any width. Also tests pointers against null.
    Compare(IntTest),
    /// Gives 1 or 0, in an integer of any width. It reads a 64-bit integer as the bits of a float.
    CompareFloats(FloatTest),
    /// Between integer types. `Overflow` says which changes of value would be poison.
    Cast(Cast, Overflow),
    /// Its results are made of its operands' bits, unchanged, and it touches no memory: a cast
    /// between a pointer and an integer, say, or taking an aggregate apart.
    Reinterpret,
    /// Operand 1 if operand 0 is not zero, else operand 2.
    Select,

    /// Makes a local that holds this type and gives its address. It starts as operand 0, if there is one.
    /// With [`Type::UNKNOWN`], as for an array, its operands are plain uses.
    Local(Type),
    /// Gives the address at this offset from operand 0, inside the same object.
    Offset(Offset),
    /// The same for an array's element: operand 1, read as signed, is the multiple of the stride.
    Element(Offset),
    /// Gives what operand 0 points to. Never volatile or ordered.
    Load(Width),
    /// Writes operand 1 to where operand 0 points. Never volatile or ordered.
    Store(Width),
    /// Reads where operand 0 points. With an unknown width, it may read anywhere in that object.
    Read(Width),
    /// Writes where operand 0 points. With an unknown width, it may write anywhere in that object.
    Write(Width),
    /// A `Write` at operand 0, and a `Read` at operand 1.
    Transfer(Width),
    /// Such as a lifetime marker. If operand 0 points into a local, it stays exactly as long as
    /// the local. Otherwise its effects count.
    Marker,

    /// Calls operand 0 with the other operands, expecting this signature. The call is direct when
    /// operand 0 is the address of a symbol of that signature; the effects that the symbol rules
    /// out then do not count.
    Call(Type),

    /// Terminator with one edge.
    Jump,
    /// Terminator: edge 0 if operand 0 is not zero, else edge 1.
    Branch,
    /// Terminator: edge `i` if operand 0 equals the literal operand `i`, else edge 0.
    Switch,
    /// Terminator: edge `i + 1` if operand 0 is `i` and there is such an edge, else edge 0.
    Table,
    /// Terminator that picks an edge by its operands in some other way.
    Choice,
    /// Terminator: edge 0, unless the operation before it unwinds.
    Catch,
    /// Terminator: its operands are the function's results.
    Return,
    /// Terminator without edges that does not return, such as `unreachable` or a throw.
    Stop,
}

impl Opcode {
    pub fn is_terminator(self) -> bool {
        use Opcode::*;
        matches!(self, Jump | Branch | Switch | Table | Choice | Catch | Return | Stop)
    }

    pub fn least_operands(self) -> usize {
        use Opcode::*;
        match self {
            Select => 3,
            Binary(..) | Compare(_) | CompareFloats(_) | Element(_) | Store(_) | Transfer(_) => 2,
            Copy | Cast(..) | Offset(_) | Load(_) | Read(_) | Write(_) | Call(_) | Branch => 1,
            _ => 0,
        }
    }

    /// Of an access to memory.
    pub fn width(self) -> Option<Width> {
        use Opcode::*;
        match self {
            Load(width) | Store(width) | Read(width) | Write(width) | Transfer(width) => {
                Some(width)
            }
            _ => None,
        }
    }

    /// The operand that decides the result whatever the other is, and is itself the result.
    pub fn absorbing(self, result: Type) -> Option<Constant> {
        match self {
            Self::Binary(Binary::And | Binary::Mul, _) => Some(Constant::Int(0)),
            Self::Binary(Binary::Or, _) if result != Type::INDEX => {
                Some(Constant::int(-1, result.int_width()?))
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// Division and remainder are not folded for a zero divisor, nor for the signed minimum and -1.
    /// [`Effects::TRAP`] on them means those cases alone.
    DivSigned,
    DivUnsigned,
    RemSigned,
    RemUnsigned,
    And,
    Or,
    Xor,
    /// Shifts by the width or more are not folded, unless [`Overflow::MASKED`].
    ShiftLeft,
    ShiftRightSigned,
    ShiftRightUnsigned,
}

bitflags! {
    /// Where an integer operation does not simply wrap.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Overflow: u8 {
        /// Poison if the result, read as signed, is not the true one. On a zero extension: if the
        /// operand is negative.
        const SIGNED = 1;
        /// Poison if the result, read as unsigned, is not the true one.
        const UNSIGNED = 2;
        /// Poison if a division or right shift leaves a remainder, or an `or` has a bit set twice.
        const EXACT = 4;
        /// A shift's amount is taken modulo the width.
        const MASKED = 8;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntTest {
    Equal,
    NotEqual,
    LessSigned,
    LessUnsigned,
    AtMostSigned,
    AtMostUnsigned,
    GreaterSigned,
    GreaterUnsigned,
    AtLeastSigned,
    AtLeastUnsigned,
}

bitflags! {
    /// The outcomes for which a floating-point comparison gives 1.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct FloatTest: u8 {
        const EQUAL = 1;
        const GREATER = 2;
        const LESS = 4;
        const UNORDERED = 8;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    /// Truncates, or extends with zeros.
    Unsigned,
    /// Truncates, or extends with the sign.
    Signed,
}
