//! What each operation is made of, for the reader and the writer alike.

use std::slice;

use super::Op;
use super::place::Place;

/// Matches every operation on two operands.
macro_rules! binary {
    ($left:pat, $right:pat) => {
        Op::Add($left, $right)
            | Op::Sub($left, $right)
            | Op::Mul($left, $right)
            | Op::Div($left, $right)
            | Op::Rem($left, $right)
            | Op::And($left, $right)
            | Op::Or($left, $right)
            | Op::Xor($left, $right)
            | Op::Shl($left, $right)
            | Op::Shr($left, $right)
            | Op::Eq($left, $right)
            | Op::Ne($left, $right)
            | Op::Lt($left, $right)
            | Op::Le($left, $right)
            | Op::Gt($left, $right)
            | Op::Ge($left, $right)
            | Op::FAdd($left, $right)
            | Op::FSub($left, $right)
            | Op::FMul($left, $right)
            | Op::FDiv($left, $right)
            | Op::FEq($left, $right)
            | Op::FNe($left, $right)
            | Op::FLt($left, $right)
            | Op::FLe($left, $right)
    };
}

impl Op {
    /// Every operation directly inside this one.
    pub(super) fn children(&self) -> impl Iterator<Item = &Self> {
        let one = slice::from_ref::<Self>;
        let lists: [&[Self]; 3] = match self {
            binary!(left, right) => [one(left), one(right), &[]],
            Self::Let(_, op) | Self::Store(_, op) | Self::Print(op) | Self::Return(op) => {
                [one(op), &[], &[]]
            }
            Self::ToFloat(op) | Self::ToInt(op) => [one(op), &[], &[]],
            Self::Id(_, op) | Self::At(_, op) => [one(op), &[], &[]],
            Self::Call(_, ops) | Self::Generic { operands: ops, .. } => [ops, &[], &[]],
            Self::Block(ops) | Self::First(ops) => [ops, &[], &[]],
            Self::If { condition, then, otherwise } => [one(condition), then, otherwise],
            Self::While { condition, body } => [one(condition), body, &[]],
            Self::For { from, to, body, .. } => [one(from), one(to), body],
            Self::Const(_) | Self::Allocate(_) | Self::Load(_) | Self::Input => [&[]; 3],
            Self::Try { body, catch } => [body, catch, &[]],
            Self::Break | Self::Continue | Self::Goto(_) | Self::Throw => [&[]; 3],
            Self::Float(_) | Self::Blocks(_) => [&[]; 3],
        };
        let blocks = if let Self::Blocks(blocks) = self { &blocks[..] } else { &[] };
        lists.into_iter().flatten().chain(blocks.iter().flat_map(|block| &block.body))
    }

    /// Where the operands stand, in the order of [`Op::children`], which starts with them.
    pub(super) fn operand_places<'a>(&self, place: Place<'a>) -> Vec<Place<'a>> {
        let first = |list: Place<'a>, count| list.children().take(count).collect();
        match self {
            binary!(_, _) => first(place, 2),
            Self::Print(_) | Self::Return(_) | Self::ToFloat(_) | Self::ToInt(_) => first(place, 1),
            Self::Let(..) | Self::Store(..) => vec![place.child(1)],
            Self::Call(_, arguments) => first(place.child(1), arguments.len()),
            Self::Generic { operands, .. } => first(place.field("operands"), operands.len()),
            Self::If { .. } | Self::While { .. } => vec![place.field("condition")],
            Self::For { .. } => vec![place.field("from"), place.field("to")],
            _ => Vec::new(),
        }
    }

    /// Takes the operands out, so that [`Op::put_operands`] can put others in.
    pub(super) fn take_operands(&mut self) -> Vec<Self> {
        match self {
            Self::Call(_, ops) | Self::Generic { operands: ops, .. } => std::mem::take(ops),
            _ => (self.fixed_operands().into_iter())
                .map(|operand| std::mem::replace(operand, Self::Const(0)))
                .collect(),
        }
    }

    /// An operand that is not optional, and not given, stays 0.
    pub(super) fn put_operands(&mut self, operands: Vec<Self>) {
        match self {
            Self::Call(_, ops) | Self::Generic { operands: ops, .. } => *ops = operands,
            _ => self.fixed_operands().into_iter().zip(operands).for_each(|(slot, op)| *slot = op),
        }
    }

    fn fixed_operands(&mut self) -> Vec<&mut Self> {
        match self {
            binary!(left, right) | Self::For { from: left, to: right, .. } => vec![left, right],
            Self::Let(_, op) | Self::Store(_, op) | Self::Print(op) | Self::Return(op) => vec![op],
            Self::ToFloat(op) | Self::ToInt(op) => vec![op],
            Self::If { condition, .. } | Self::While { condition, .. } => vec![condition],
            _ => Vec::new(),
        }
    }

    pub(super) fn takes_floats(&self) -> bool {
        use Op::*;
        matches!(self, FAdd(..) | FSub(..) | FMul(..) | FDiv(..) | ToInt(_))
            || matches!(self, FEq(..) | FNe(..) | FLt(..) | FLe(..))
    }

    /// The first version of the format that has it.
    pub(super) fn version(&self) -> u32 {
        use Op::*;
        let is_new =
            matches!(self, Float(_) | ToFloat(_) | Blocks(_) | Goto(_) | Try { .. } | Throw);
        if is_new || self.takes_floats() { 2 } else { 1 }
    }

    /// The operation inside any ids and positions.
    pub(super) fn untagged(&self) -> &Self {
        match self {
            Self::Id(_, op) | Self::At(_, op) => op.untagged(),
            _ => self,
        }
    }

    /// Whether a `While` with this condition ends only by a `Break` or `Return`.
    pub(super) fn is_always_true(&self) -> bool {
        matches!(self.untagged(), Self::Const(value) if *value != 0)
    }
}
