//! What each operation is made of, for the reader and the writer alike.

use std::slice;

use super::Op;
use super::outline::Place;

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
            Self::Id(_, op) | Self::At(_, op) => [one(op), &[], &[]],
            Self::Call(_, ops) | Self::Generic { operands: ops, .. } => [ops, &[], &[]],
            Self::Block(ops) | Self::First(ops) => [ops, &[], &[]],
            Self::If { condition, then, otherwise } => [one(condition), then, otherwise],
            Self::While { condition, body } => [one(condition), body, &[]],
            Self::For { from, to, body, .. } => [one(from), one(to), body],
            Self::Const(_) | Self::Allocate(_) | Self::Load(_) | Self::Input => [&[]; 3],
            Self::Break | Self::Continue => [&[]; 3],
        };
        lists.into_iter().flatten()
    }

    /// Where the operands stand, in the order of [`Op::children`], which starts with them.
    pub(super) fn operand_places<'a>(&self, place: Place<'a>) -> Vec<Place<'a>> {
        match self {
            binary!(_, _) | Self::Print(_) | Self::Return(_) => place.children().collect(),
            Self::Let(..) | Self::Store(..) => vec![place.child(1)],
            Self::Call(..) => place.child(1).children().collect(),
            Self::Generic { .. } => {
                place.find("operands").into_iter().flat_map(Place::children).collect()
            }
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
            Self::If { condition, .. } | Self::While { condition, .. } => vec![condition],
            _ => Vec::new(),
        }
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
