//! A body as its plan leaves it, with what is known of the symbols that it mentions.

use std::borrow::Cow;

use super::links::{Learned, Links, Returned, Target};
use crate::ir::{
    Binary, BlockId, Body, Constant, Def, EdgeId, Effects, Exit, Offset, OpFlags, OpId, Opcode,
    Plan, Run, UseId, ValueId,
};

pub struct View<'a> {
    pub body: &'a Body,
    pub links: &'a Links,
    pub learned: &'a Learned,
    pub plan: Cow<'a, Plan>,
}

impl<'a> View<'a> {
    pub fn new(body: &'a Body, links: &'a Links, learned: &'a Learned, plan: &'a Plan) -> Self {
        Self { body, links, learned, plan: Cow::Borrowed(plan) }
    }

    pub fn edit(&mut self) -> &mut Plan {
        self.plan.to_mut()
    }

    pub fn set_exit(&mut self, block: BlockId, exit: Exit) {
        self.plan.to_mut().set_exit(self.body, block, exit);
    }

    pub fn blocks(&self) -> impl Iterator<Item = BlockId> {
        self.body.blocks.indices().filter(|&block| self.plan.has_block(block))
    }

    /// Without the terminator.
    pub fn ops(&self, block: BlockId) -> impl DoubleEndedIterator<Item = OpId> {
        let plan = &*self.plan;
        self.body.blocks[block].ops.iter().filter(move |&op| plan.keeps(op))
    }

    /// With the terminators.
    pub fn all_ops(&self) -> impl Iterator<Item = OpId> {
        let plan = &*self.plan;
        self.body.ops.indices().filter(move |&op| plan.keeps(op))
    }

    pub fn terminator(&self, block: BlockId) -> Option<OpId> {
        self.plan.terminator(self.body, block)
    }

    pub fn edges(&self, block: BlockId) -> Run<EdgeId> {
        self.plan.edges(self.body, block)
    }

    pub fn target(&self, edge: EdgeId) -> BlockId {
        self.plan.target(self.body, edge)
    }

    /// With their positions as read.
    pub fn params(&self, block: BlockId) -> impl Iterator<Item = (usize, ValueId)> {
        let params = self.body.params(block).iter().copied().enumerate();
        params.filter(|&(_, param)| self.plan.dropped(param).is_none())
    }

    pub fn argument(&self, edge: EdgeId, position: usize) -> Option<ValueId> {
        let argument = self.body.arguments(self.plan.route(edge)).get(position)?;
        Some(self.plan.resolve(*argument))
    }

    /// With their positions as read.
    pub fn operands(&self, op: OpId) -> impl Iterator<Item = (usize, ValueId)> {
        self.plan.operands(self.body, op)
    }

    pub fn operand(&self, op: OpId, position: usize) -> Option<ValueId> {
        self.body.operands(op).get(position).map(|&value| self.plan.resolve(value))
    }

    pub fn is_fixed(&self, op: OpId) -> bool {
        self.body.ops[op].flags.contains(OpFlags::FIXED)
    }

    /// The addresses that calls were folded to count as mentions, after those of the body.
    pub fn mentions(&self) -> usize {
        self.body.symbol_uses.len() + self.learned.addresses.len()
    }

    pub fn returned(&self, mention: UseId) -> Option<&'a Returned> {
        let position = mention.index().checked_sub(self.body.symbol_uses.len())?;
        Some(&self.learned.addresses[position].1)
    }

    pub fn mentioned(&self, mention: UseId) -> Option<&'a Target> {
        match self.body.symbol_uses.get(mention) {
            Some(written) => self.links.targets[written.slot].as_ref(),
            None => self.returned(mention).map(|returned| &returned.variable),
        }
    }

    /// The mention of the symbol whose address a literal or a folded value is.
    pub fn address(&self, value: ValueId) -> Option<UseId> {
        if let Def::Symbol(mention) = self.body.values[value].def {
            return (self.body.symbol_uses[mention].offset == Offset::ZERO).then_some(mention);
        }
        let position = self.learned.addresses.binary_search_by_key(&value, |entry| entry.0).ok()?;
        Some(UseId::new(self.body.symbol_uses.len() + position))
    }

    /// The symbol that a call names, whether or not it fits the call.
    pub fn named_callee(&self, op: OpId) -> Option<&'a Target> {
        let callee = self.operand(op, 0)?;
        match (self.body.ops[op].opcode, self.body.values[callee].def) {
            (Opcode::Call(_), Def::Symbol(_)) => self.mentioned(self.address(callee)?),
            _ => None,
        }
    }

    /// The symbol that a call is known to enter, with these arguments and results.
    pub fn callee(&self, op: OpId) -> Option<&'a Target> {
        let Opcode::Call(signature) = self.body.ops[op].opcode else { return None };
        self.named_callee(op).filter(|callee| callee.ty.matches(signature) && !self.is_fixed(op))
    }

    /// A literal's value, or what the plan folded a value to, unless that is an address.
    pub fn constant(&self, value: ValueId) -> Option<&Constant> {
        match self.body.values[value].def {
            Def::Constant(constant) => Some(&self.body.constants[constant]),
            _ => self.plan.folded(value).filter(|folded| !matches!(folded, Constant::Address(_))),
        }
    }

    /// Whether two resolved values can be written in each other's place.
    pub fn are_same(&self, a: ValueId, b: ValueId) -> bool {
        let symbol = |value| Some(self.mentioned(self.address(value)?)?.id);
        a == b
            || self.body.values[a].ty == self.body.values[b].ty
                && match symbol(a) {
                    Some(first) => Some(first) == symbol(b),
                    None => {
                        self.constant(a).is_some_and(|constant| Some(constant) == self.constant(b))
                    }
                }
    }

    /// What an operation may do, wherever its addresses point.
    pub fn effects(&self, op: OpId) -> Effects {
        let effects = self.body.ops[op].effects;
        match self.body.ops[op].opcode {
            _ if effects.is_empty() => effects,
            Opcode::Call(_) => self.callee(op).map_or(effects, |callee| {
                effects & callee.effects & self.learned.behaviour(callee.id).effects
            }),
            Opcode::Binary(binary, _) if self.has_safe_divisor(op, binary) => {
                effects - Effects::TRAP
            }
            _ => effects,
        }
    }

    fn has_safe_divisor(&self, op: OpId, binary: Binary) -> bool {
        let is_signed = match binary {
            Binary::DivSigned | Binary::RemSigned => true,
            Binary::DivUnsigned | Binary::RemUnsigned => false,
            _ => return false,
        };
        let Some(mut divisor) = self.operand(op, 1) else { return false };
        if let Def::Result(copy) = self.body.values[divisor].def
            && self.body.ops[copy].opcode == Opcode::Copy
            && self.plan.folded(divisor).is_none()
        {
            divisor = self.operand(copy, 0).unwrap_or(divisor);
        }
        let width = self.body.values[divisor].ty.int_width();
        self.constant(divisor).zip(width).is_some_and(|(divisor, width)| {
            *divisor != Constant::Int(0) && !(is_signed && *divisor == Constant::int(-1, width))
        })
    }

    /// The operation whose unwinding a [`Opcode::Catch`] terminator tests, unless it has gone.
    pub fn caught(&self, block: BlockId) -> Option<OpId> {
        self.body.blocks[block].ops.iter().next_back().filter(|&op| self.plan.removal(op).is_none())
    }
}
