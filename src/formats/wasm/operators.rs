//! The one table of instructions: operands, effects, and the indices that they hold.

use wasmparser::{Operator, ValType};

use super::space::Space;
use crate::ir::{Binary, Cast, Constant, Effects, FloatTest, IntTest, Opcode, Overflow, Type};

/// The value types, as far as the analysis tells them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Class {
    I32,
    I64,
    F32,
    F64,
    Vector,
    Reference,
}

impl Class {
    pub const ALL: &[Self; 6] =
        &[Self::I32, Self::I64, Self::F32, Self::F64, Self::Vector, Self::Reference];

    /// The list of just this class.
    pub fn alone(self) -> &'static [Self] {
        std::slice::from_ref(&Self::ALL[self as usize])
    }

    pub fn ty(self) -> Type {
        match self {
            Self::I32 => Type::int(32),
            Self::I64 => Type::int(64),
            Self::F32 => Type::F32,
            Self::F64 => Type::F64,
            Self::Vector => Type::described("v128"),
            Self::Reference => Type::described("ref"),
        }
    }
}

impl From<ValType> for Class {
    fn from(ty: ValType) -> Self {
        match ty {
            ValType::I32 => Self::I32,
            ValType::I64 => Self::I64,
            ValType::F32 => Self::F32,
            ValType::F64 => Self::F64,
            ValType::V128 => Self::Vector,
            ValType::Ref(_) => Self::Reference,
        }
    }
}

/// What follows an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Immediate {
    Index(Space),
    /// A value, heap or block type.
    Type,
    Types,
    /// The label and source type of a branching cast, which come after its flags.
    CastSource,
    Memarg,
    TryTable,
    Number,
}

/// What wasmparser's own list says about an operator.
pub(super) struct Facts {
    pub operands: u8,
    pub results: u8,
    /// The effects of its kind. [`effects`] has the exceptions.
    effects: Effects,
    /// Empty unless one of them may hold an index.
    pub immediates: &'static [Immediate],
}

/// Touches state or may trap, but comes back and throws nothing.
const STATEFUL: Effects = Effects::TRAP.union(Effects::WRITE);

impl Facts {
    const UNKNOWN: Self = Self::new((0, 0), Effects::all(), &[]);

    const fn new(arity: (u8, u8), effects: Effects, immediates: &'static [Immediate]) -> Self {
        let (operands, results) = arity;
        match immediates {
            [Immediate::Memarg, ..] => {
                Self { operands, results, effects: effects.union(STATEFUL), immediates }
            }
            [Immediate::Number] => Self { operands, results, effects, immediates: &[] },
            _ => Self { operands, results, effects, immediates },
        }
    }
}

#[rustfmt::skip]
macro_rules! proposal_effects {
    (mvp) => { Effects::empty() };
    (sign_extension) => { Effects::empty() };
    (saturating_float_to_int) => { Effects::empty() };
    (simd) => { Effects::empty() };
    (relaxed_simd) => { Effects::empty() };
    (wide_arithmetic) => { Effects::empty() };
    (bulk_memory) => { STATEFUL };
    (reference_types) => { STATEFUL };
    (function_references) => { STATEFUL };
    (gc) => { STATEFUL };
    (threads) => { STATEFUL };
    ($other:ident) => { Effects::all() };
}

#[rustfmt::skip]
macro_rules! immediate {
    (function_index) => { Immediate::Index(Space::Function) };
    (global_index) => { Immediate::Index(Space::Global) };
    (tag_index) => { Immediate::Index(Space::Tag) };
    (table) => { Immediate::Index(Space::Table) };
    (table_index) => { Immediate::Index(Space::Table) };
    (dst_table) => { Immediate::Index(Space::Table) };
    (src_table) => { Immediate::Index(Space::Table) };
    (mem) => { Immediate::Index(Space::Memory) };
    (dst_mem) => { Immediate::Index(Space::Memory) };
    (src_mem) => { Immediate::Index(Space::Memory) };
    (elem_index) => { Immediate::Index(Space::Element) };
    (array_elem_index) => { Immediate::Index(Space::Element) };
    (data_index) => { Immediate::Index(Space::Data) };
    (array_data_index) => { Immediate::Index(Space::Data) };
    (type_index) => { Immediate::Index(Space::Type) };
    (struct_type_index) => { Immediate::Index(Space::Type) };
    (array_type_index) => { Immediate::Index(Space::Type) };
    (array_type_index_dst) => { Immediate::Index(Space::Type) };
    (array_type_index_src) => { Immediate::Index(Space::Type) };
    (blockty) => { Immediate::Type };
    (hty) => { Immediate::Type };
    (ty) => { Immediate::Types };
    (from_ref_type) => { Immediate::CastSource };
    (to_ref_type) => { Immediate::Type };
    (memarg) => { Immediate::Memarg };
    (try_table) => { Immediate::TryTable };
    // The rest hold no index, or belong to proposals that validation refuses.
    ($other:ident) => { Immediate::Number };
}

#[rustfmt::skip]
macro_rules! arity {
    (arity $(memarg)? $operands:literal -> $results:literal) => { ($operands, $results) };
    (arity custom) => { (0, 0) };
}

macro_rules! define_facts {
    ($(@$proposal:ident $op:ident $({ $($arg:ident: $ty:ty),* })? => $visit:ident ($($arity:tt)*))*) => {
        #[cfg_attr(not(debug_assertions), inline(always))]
        pub(super) fn facts(operator: &Operator<'_>) -> &'static Facts {
            match operator {
                $(Operator::$op { .. } => &const {
                    let immediates = &[$($(immediate!($arg)),*)?];
                    Facts::new(arity!($($arity)*), proposal_effects!($proposal), immediates)
                },)*
                _ => &Facts::UNKNOWN,
            }
        }
    };
}

wasmparser::for_each_operator!(define_facts);

/// The effects of an operator that is neither a call nor control flow.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn effects(operator: &Operator<'_>, facts: &Facts) -> Effects {
    use Operator::*;
    match operator {
        I32DivS | I32DivU | I32RemS | I32RemU | I64DivS | I64DivU | I64RemS | I64RemU
        | I32TruncF32S | I32TruncF32U | I32TruncF64S | I32TruncF64U | I64TruncF32S
        | I64TruncF32U | I64TruncF64S | I64TruncF64U => Effects::TRAP,
        MemoryGrow { .. } => Effects::WRITE,
        MemoryAtomicWait32 { .. } | MemoryAtomicWait64 { .. } => STATEFUL | Effects::DIVERGE,
        TableSize { .. }
        | RefFunc { .. }
        | RefEq
        | RefI31
        | RefTestNonNull { .. }
        | RefTestNullable { .. }
        | AnyConvertExtern
        | ExternConvertAny
        | StructNew { .. }
        | StructNewDefault { .. }
        | ArrayNewFixed { .. } => Effects::empty(),
        _ => facts.effects,
    }
}

/// What an instruction has to do with memory or with function references.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    None,
    ReadsMemory,
    /// It needs a memory, but not what is in it.
    UsesMemory,
    /// `ref.func`.
    TakesReference,
    NewStruct,
    /// A struct has at most 10,000 fields.
    GetsField(u16),
    SetsField(u16),
    /// It turns a reference into one of the host's, or back.
    Converts,
}

#[cfg_attr(not(debug_assertions), inline(always))]
#[rustfmt::skip]
pub(super) fn role(operator: &Operator<'_>, facts: &Facts) -> Role {
    use Operator::*;
    match *operator {
        I32Store { .. } | I32Store8 { .. } | I32Store16 { .. } | I64Store { .. }
        | I64Store8 { .. } | I64Store16 { .. } | I64Store32 { .. } | F32Store { .. }
        | F64Store { .. } | V128Store { .. } | MemorySize { .. } | MemoryGrow { .. }
        | MemoryFill { .. } | MemoryInit { .. } => Role::UsesMemory,
        RefFunc { .. } => Role::TakesReference,
        StructNew { .. } => Role::NewStruct,
        StructGet { field_index, .. } => Role::GetsField(field_index as u16),
        StructSet { field_index, .. } => Role::SetsField(field_index as u16),
        AnyConvertExtern | ExternConvertAny => Role::Converts,
        _ => match facts.immediates {
            [Immediate::Memarg | Immediate::Index(Space::Memory), ..] => Role::ReadsMemory,
            _ => Role::None,
        },
    }
}

/// For an operator that the analysis can evaluate: its meaning and the class of its result.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn meaning(operator: &Operator<'_>) -> Option<(Opcode, Class)> {
    use Operator::*;
    let wrapping = |binary| Opcode::Binary(binary, Overflow::empty());
    let shift = |binary| Opcode::Binary(binary, Overflow::MASKED);
    let cast = |cast| Opcode::Cast(cast, Overflow::empty());
    let opcode = match operator {
        I32Add | I64Add => wrapping(Binary::Add),
        I32Sub | I64Sub => wrapping(Binary::Sub),
        I32Mul | I64Mul => wrapping(Binary::Mul),
        I32DivS | I64DivS => wrapping(Binary::DivSigned),
        I32DivU | I64DivU => wrapping(Binary::DivUnsigned),
        I32RemS | I64RemS => wrapping(Binary::RemSigned),
        I32RemU | I64RemU => wrapping(Binary::RemUnsigned),
        I32And | I64And => wrapping(Binary::And),
        I32Or | I64Or => wrapping(Binary::Or),
        I32Xor | I64Xor => wrapping(Binary::Xor),
        I32Shl | I64Shl => shift(Binary::ShiftLeft),
        I32ShrS | I64ShrS => shift(Binary::ShiftRightSigned),
        I32ShrU | I64ShrU => shift(Binary::ShiftRightUnsigned),
        I32WrapI64 | I64ExtendI32U => cast(Cast::Unsigned),
        I64ExtendI32S => cast(Cast::Signed),
        I32Eq | I64Eq => Opcode::Compare(IntTest::Equal),
        I32Ne | I64Ne => Opcode::Compare(IntTest::NotEqual),
        I32LtS | I64LtS => Opcode::Compare(IntTest::LessSigned),
        I32LtU | I64LtU => Opcode::Compare(IntTest::LessUnsigned),
        I32LeS | I64LeS => Opcode::Compare(IntTest::AtMostSigned),
        I32LeU | I64LeU => Opcode::Compare(IntTest::AtMostUnsigned),
        I32GtS | I64GtS => Opcode::Compare(IntTest::GreaterSigned),
        I32GtU | I64GtU => Opcode::Compare(IntTest::GreaterUnsigned),
        I32GeS | I64GeS => Opcode::Compare(IntTest::AtLeastSigned),
        I32GeU | I64GeU => Opcode::Compare(IntTest::AtLeastUnsigned),
        F32Eq | F64Eq => Opcode::CompareFloats(FloatTest::EQUAL),
        F32Ne | F64Ne => Opcode::CompareFloats(FloatTest::EQUAL.complement()),
        F32Lt | F64Lt => Opcode::CompareFloats(FloatTest::LESS),
        F32Le | F64Le => Opcode::CompareFloats(FloatTest::LESS | FloatTest::EQUAL),
        F32Gt | F64Gt => Opcode::CompareFloats(FloatTest::GREATER),
        F32Ge | F64Ge => Opcode::CompareFloats(FloatTest::GREATER | FloatTest::EQUAL),
        _ => return None,
    };
    let class = match operator {
        I64Add | I64Sub | I64Mul | I64DivS | I64DivU | I64RemS | I64RemU | I64And | I64Or
        | I64Xor | I64Shl | I64ShrS | I64ShrU | I64ExtendI32S | I64ExtendI32U => Class::I64,
        _ => Class::I32,
    };
    Some((opcode, class))
}

/// The class and bits of a constant. A reference constant is null.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn constant(operator: &Operator<'_>) -> Option<(Class, u64)> {
    Some(match *operator {
        Operator::I32Const { value } => (Class::I32, u64::from(value as u32)),
        Operator::I64Const { value } => (Class::I64, value as u64),
        Operator::F32Const { value } => (Class::F32, value.bits().into()),
        Operator::F64Const { value } => (Class::F64, value.bits()),
        Operator::RefNull { .. } => (Class::Reference, 0),
        _ => return None,
    })
}

/// The same in the analysis's terms.
pub(super) fn known(class: Class, bits: u64) -> Option<Constant> {
    match class {
        Class::I32 | Class::I64 => Some(Constant::Int(bits)),
        Class::F32 | Class::F64 => Some(Constant::Float(bits)),
        Class::Reference => Some(Constant::Null),
        Class::Vector => None,
    }
}
