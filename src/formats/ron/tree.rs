//! The operation tree, as plain data.

use serde::{Deserialize, Serialize};

/// The newest version of the format that this release reads.
pub const VERSION: u32 = 2;

/// A whole file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Module {
    /// The version of the format, at most [`VERSION`].
    pub version: u32,
    /// Functions and globals, in any order.
    pub items: Vec<Item>,
}

/// A function or a global. Each of the two has a namespace of its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub enum Item {
    /// A function. It gives 0 unless it comes to an [`Op::Return`].
    #[non_exhaustive]
    Function {
        /// `main` is a root.
        name: String,
        /// Names that [`Op::Load`] reads, and that nothing may store to.
        #[serde(default, skip_serializing_if = "is_default")]
        parameters: Vec<String>,
        /// Whether the host can call it, which makes it a root.
        #[serde(default, skip_serializing_if = "is_default")]
        exported: bool,
        /// Its author's id.
        #[serde(default, skip_serializing_if = "is_default")]
        id: Option<u64>,
        /// Where it was compiled from.
        #[serde(default, skip_serializing_if = "is_default")]
        at: Option<Position>,
        /// What it runs.
        body: Vec<Op>,
    },
    /// A variable that lasts as long as the program.
    #[non_exhaustive]
    Global {
        /// What [`Op::Load`] and [`Op::Store`] call it.
        name: String,
        /// What it holds at first.
        #[serde(default, skip_serializing_if = "is_default")]
        value: i64,
        /// Whether the host can read and write it, which makes it a root.
        #[serde(default, skip_serializing_if = "is_default")]
        exported: bool,
        /// Its author's id.
        #[serde(default, skip_serializing_if = "is_default")]
        id: Option<u64>,
        /// Where it was compiled from.
        #[serde(default, skip_serializing_if = "is_default")]
        at: Option<Position>,
    },
    /// A function of the host.
    #[non_exhaustive]
    ExternalFunction {
        /// What [`Op::Call`] calls it.
        name: String,
        /// Only their number matters.
        #[serde(default, skip_serializing_if = "is_default")]
        parameters: Vec<String>,
        /// The most that a call may do. Left out, it is everything.
        #[serde(default = "Effect::all", skip_serializing_if = "Effect::are_all")]
        effects: Vec<Effect>,
        /// Its author's id.
        #[serde(default, skip_serializing_if = "is_default")]
        id: Option<u64>,
        /// Where it was compiled from.
        #[serde(default, skip_serializing_if = "is_default")]
        at: Option<Position>,
    },
    /// A global of the host.
    #[non_exhaustive]
    ExternalGlobal {
        /// What [`Op::Load`] and [`Op::Store`] call it.
        name: String,
        /// Its author's id.
        #[serde(default, skip_serializing_if = "is_default")]
        id: Option<u64>,
        /// Where it was compiled from.
        #[serde(default, skip_serializing_if = "is_default")]
        at: Option<Position>,
    },
}

/// An operation. Operands run from left to right. Every value is a 64-bit word, which an operation
/// reads as a signed integer unless it says that it takes floats.
///
/// Declarations and control flow cannot stand inside an operand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub enum Op {
    /// Gives this number.
    Const(i64),
    /// The sum, wrapped.
    Add(Box<Op>, Box<Op>),
    /// The difference, wrapped.
    Sub(Box<Op>, Box<Op>),
    /// The product, wrapped.
    Mul(Box<Op>, Box<Op>),
    /// The quotient, rounded towards zero and wrapped. Traps on a zero divisor.
    Div(Box<Op>, Box<Op>),
    /// The remainder, with the sign of the dividend. Traps on a zero divisor.
    Rem(Box<Op>, Box<Op>),
    /// The bits that are set in both.
    And(Box<Op>, Box<Op>),
    /// The bits that are set in either.
    Or(Box<Op>, Box<Op>),
    /// The bits that are set in exactly one.
    Xor(Box<Op>, Box<Op>),
    /// The first shifted left by the second, modulo 64.
    Shl(Box<Op>, Box<Op>),
    /// The first shifted right by the second, modulo 64, keeping its sign.
    Shr(Box<Op>, Box<Op>),
    /// 1 if they are equal, else 0.
    Eq(Box<Op>, Box<Op>),
    /// 1 if they differ, else 0.
    Ne(Box<Op>, Box<Op>),
    /// 1 if the first is less than the second, else 0.
    Lt(Box<Op>, Box<Op>),
    /// 1 if the first is at most the second, else 0.
    Le(Box<Op>, Box<Op>),
    /// 1 if the first is greater than the second, else 0.
    Gt(Box<Op>, Box<Op>),
    /// 1 if the first is at least the second, else 0.
    Ge(Box<Op>, Box<Op>),

    /// Gives the bits of this float. It and the operations on floats need version 2.
    Float(Float),
    /// The sum of two floats.
    FAdd(Box<Op>, Box<Op>),
    /// The difference of two floats.
    FSub(Box<Op>, Box<Op>),
    /// The product of two floats.
    FMul(Box<Op>, Box<Op>),
    /// The quotient of two floats.
    FDiv(Box<Op>, Box<Op>),
    /// 1 if two floats are equal, else 0.
    FEq(Box<Op>, Box<Op>),
    /// 1 if two floats differ or one is a NaN, else 0.
    FNe(Box<Op>, Box<Op>),
    /// 1 if the first float is less than the second, else 0.
    FLt(Box<Op>, Box<Op>),
    /// 1 if the first float is at most the second, else 0.
    FLe(Box<Op>, Box<Op>),
    /// The float that is nearest to an integer.
    ToFloat(Box<Op>),
    /// A float rounded towards zero, or else the nearest integer. A NaN gives 0.
    ToInt(Box<Op>),

    /// Declares a variable that starts at 0, for the rest of the list that this stands in.
    Allocate(String),
    /// Names a value, for the rest of the list that this stands in. Nothing may store to it.
    Let(String, Box<Op>),
    /// Gives what a local name holds, or else the global of that name.
    Load(String),
    /// Writes to a variable, or else to the global of that name.
    Store(String, Box<Op>),
    /// Calls a function with these arguments and gives its result.
    Call(String, Vec<Op>),
    /// Gives the next number of the program's input.
    Input,
    /// Adds a number to the program's output.
    Print(Box<Op>),
    /// Any other operation. It gives a value, of which nothing is known.
    #[non_exhaustive]
    Generic {
        /// What its author calls it.
        name: String,
        /// The values that it uses.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        operands: Vec<Op>,
        /// The most that it may do, through what it mentions too. Left out, it is everything.
        #[serde(default = "Effect::all", skip_serializing_if = "Effect::are_all")]
        effects: Vec<Effect>,
        /// The items that it may use in any way, now or later.
        #[serde(default, skip_serializing_if = "is_default")]
        mentions: Vec<Mention>,
    },

    /// Runs these in order. As an operand, it gives the value of the last.
    Block(Vec<Op>),
    /// Runs these in order, and gives the value of the first.
    First(Vec<Op>),
    /// Runs one of two lists.
    If {
        /// Anything but 0 counts as true.
        condition: Box<Op>,
        /// What runs if it is true.
        then: Vec<Op>,
        /// What runs if it is false.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        otherwise: Vec<Op>,
    },
    /// A loop that may never end.
    While {
        /// Tested before each round. Anything but 0 counts as true.
        condition: Box<Op>,
        /// One round.
        body: Vec<Op>,
    },
    /// A loop that counts up in steps of 1, and so ends. Its bounds are worked out once.
    For {
        /// The count's name within the body. Nothing may store to it.
        counter: String,
        /// The first count.
        from: Box<Op>,
        /// The count stays below this.
        to: Box<Op>,
        /// One round.
        body: Vec<Op>,
    },
    /// Leaves the innermost loop.
    Break,
    /// Starts the next round of the innermost loop.
    Continue,
    /// Leaves the function with this result.
    Return(Box<Op>),
    /// Runs these in order, but for where an [`Op::Goto`] leads. It needs version 2.
    Blocks(Vec<BasicBlock>),
    /// Goes on at the block of this label, in any [`Op::Blocks`] round it.
    Goto(String),
    /// Runs a list, and another if the first unwinds. It needs version 2.
    Try {
        /// What runs first.
        body: Vec<Op>,
        /// What runs in the place of the rest of `body`, if that unwinds.
        catch: Vec<Op>,
    },
    /// Unwinds to the innermost [`Op::Try`], in this function or a caller. It needs version 2.
    Throw,

    /// Gives an operation its author's id.
    Id(u64, Box<Op>),
    /// Gives a source position to an operation, and to those inside it that have none.
    At(Position, Box<Op>),
}

/// An IEEE 754 double. Two are equal if their bits are.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Float(pub f64);

impl PartialEq for Float {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Float {}

/// A list with a label, after which control falls into the next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct BasicBlock {
    /// What [`Op::Goto`] calls it. It may not hide another label.
    pub label: String,
    /// What it runs.
    pub body: Vec<Op>,
}

/// What an operation may do besides giving a value. One without effects goes when it is unused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Effect {
    /// It changes something, or does input or output.
    Write,
    /// It may stop the program.
    Trap,
    /// It may never finish.
    Diverge,
    /// It may read globals, which alone does not keep it. In version 1, everything may.
    Read,
    /// It may unwind, as an exception does.
    Unwind,
}

impl Effect {
    const ALL: [Self; 5] = [Self::Write, Self::Trap, Self::Diverge, Self::Read, Self::Unwind];

    /// Every effect: what to declare when in doubt.
    pub fn all() -> Vec<Self> {
        Self::ALL.to_vec()
    }

    fn are_all(effects: &[Self]) -> bool {
        effects == Self::ALL
    }
}

/// An item that an [`Op::Generic`] names.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Mention {
    /// The function of this name.
    Function(String),
    /// The global of this name.
    Global(String),
}

/// A place in the source that the tree was compiled from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Position {
    /// The source file's path.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1, or 0 if unknown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub column: u32,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
