//! A body as its plan leaves it, with what is known of the symbols that it uses.

use std::borrow::Cow;

use super::interprocedural::{InterproceduralFacts, lookup};
use super::level::Level;
use super::sccp::lattice::Lattice;
use crate::ir::{
    Binary, BlockId, Body, Constant, Def, EdgeId, Effects, Exit, Offset, OpFlags, OpId, Opcode,
    Plan, Routine, Run, SymbolId, Type, UseId, ValueId, Width,
};
use crate::link::{Links, Target};

/// Every pass reads the body through this, and records its edits in the plan. The body itself
/// never changes, so ids keep their meaning for the format's writer.
pub struct View<'a> {
    pub body: &'a Body,
    pub links: &'a Links,
    pub level: Level,
    pub known: &'a InterproceduralFacts,
    pub plan: Cow<'a, Plan>,
}

/// How a body comes to hold a symbol's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Address {
    Written(UseId),
    /// The plan has put it in the place of a value.
    Folded(SymbolId),
}

impl<'a> View<'a> {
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

    pub fn symbol(&self, address: Address) -> Option<&'a Target> {
        match address {
            Address::Written(id) => self.links.targets[self.body.symbol_uses[id].slot].as_ref(),
            Address::Folded(symbol) => lookup(&self.known.addresses, symbol),
        }
    }

    /// The symbol that a literal or a folded value points into, and where.
    pub fn address(&self, value: ValueId) -> Option<(Address, Offset)> {
        match (self.body.values[value].def, self.plan.folded(value)) {
            (Def::Symbol(id), None) => {
                Some((Address::Written(id), self.body.symbol_uses[id].offset))
            }
            (_, Some(&Constant::Address(symbol))) => Some((Address::Folded(symbol), Offset::ZERO)),
            _ => None,
        }
    }

    /// The symbol whose very address a value is.
    pub fn symbol_at(&self, value: ValueId) -> Option<&'a Target> {
        self.symbol(self.address(value).filter(|(_, offset)| *offset == Offset::ZERO)?.0)
    }

    /// The symbol that a call names, whether or not it fits the call.
    pub fn named_callee(&self, op: OpId) -> Option<&'a Target> {
        let Opcode::Call(_) = self.body.ops[op].opcode else { return None };
        self.symbol_at(self.operand(op, 0)?)
    }

    /// The library routine that a call enters, if the language lets such a call be left out.
    pub fn builtin(&self, op: OpId) -> Option<Routine> {
        let is_builtin = self.body.ops[op].flags.contains(OpFlags::BUILTIN);
        Some(self.callee(Some(op).filter(|_| is_builtin && self.level == Level::All)?)?.routine)
    }

    /// How far an [`Opcode::Offset`], [`Opcode::Element`] or [`Opcode::Copy`] moves its operand.
    pub fn displacement(&self, op: OpId) -> Offset {
        match self.body.ops[op].opcode {
            Opcode::Offset(offset) => offset,
            Opcode::Element(offset) => self.constant_index(op).map_or(offset, |i| offset.at(i)),
            _ => Offset::ZERO,
        }
    }

    /// How many bytes an access to memory covers.
    pub fn width(&self, op: OpId) -> Width {
        let length = || match self.literal(self.operand(op, 2)?)? {
            &Constant::Int(bytes) => Some(Width::new(bytes)),
            _ => None,
        };
        let is_sized = self.body.ops[op].flags.contains(OpFlags::SIZED);
        let width = if is_sized { length() } else { self.body.ops[op].opcode.width() };
        width.unwrap_or(Width::UNKNOWN)
    }

    fn constant_index(&self, element: OpId) -> Option<i64> {
        let index = self.operand(element, 1)?;
        let (constant, width) = (self.literal(index)?, self.body.values[index].ty.int_width()?);
        i64::try_from(constant.signed(width)?).ok()
    }

    /// Like [`View::constant`], but it also sees through an operation that only holds a literal.
    pub fn literal(&self, value: ValueId) -> Option<&Constant> {
        self.constant(value).or_else(|| match self.body.values[value].def {
            Def::Result(op) if self.body.ops[op].opcode == Opcode::Copy => {
                self.constant(self.operand(op, 0)?)
            }
            _ => None,
        })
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

    /// What a literal or a folded value is. Any other value is overdefined.
    pub fn literal_value(&self, value: ValueId) -> Lattice {
        match self.symbol_at(value) {
            Some(target) => Lattice::of_address(target),
            None => self.constant(value).cloned().into(),
        }
    }

    /// Whether a value of this type has room for a whole pointer.
    pub fn may_hold_a_pointer(&self, ty: Type) -> bool {
        ty.int_width().map_or(!ty.is_number(), |bits| bits >= self.body.pointer_bits.into())
    }

    /// Whether two resolved values can be written in each other's place.
    pub fn are_same(&self, a: ValueId, b: ValueId) -> bool {
        let symbol = |value| self.symbol_at(value).map(|target| target.id);
        let are_equal_literals = || match symbol(a) {
            Some(first) => Some(first) == symbol(b),
            None => self.constant(a).is_some_and(|constant| Some(constant) == self.constant(b)),
        };
        a == b || self.body.values[a].ty == self.body.values[b].ty && are_equal_literals()
    }

    /// What an operation may do, wherever its addresses point.
    pub fn effects(&self, op: OpId) -> Effects {
        let effects = self.body.ops[op].effects;
        match self.body.ops[op].opcode {
            _ if effects.is_empty() => effects,
            Opcode::Call(_) => effects & self.call_effects(op),
            Opcode::Binary(..)
                if self.plan.is_safe_division(op)
                    || self.divides_safely(op, |it| self.literal(it)) =>
            {
                effects - Effects::TRAP
            }
            _ => effects,
        }
    }

    fn call_effects(&self, call: OpId) -> Effects {
        let of = |callee: &Target| callee.effects & self.known.behaviour(callee.id).effects;
        let by_callee = match self.callee(call) {
            Some(_) if self.registered(call).is_some_and(|function| of(function).is_empty()) => {
                Effects::empty()
            }
            callee => callee.map_or(Effects::all(), of),
        };
        lookup(&self.known.indirect_calls, call).map_or(by_callee, |&most| most & by_callee)
    }

    /// The function that a call of `atexit` or the like registers.
    pub fn registered(&self, call: OpId) -> Option<&'a Target> {
        self.builtin(call).filter(|&routine| routine == Routine::AtExit)?;
        self.symbol_at(self.operand(call, 1)?)
    }

    /// Whether the operation is a division that cannot trap, if `known` gives its divisor.
    pub fn divides_safely<'c>(
        &self,
        op: OpId,
        known: impl FnOnce(ValueId) -> Option<&'c Constant>,
    ) -> bool {
        let is_signed = match self.body.ops[op].opcode {
            Opcode::Binary(Binary::DivSigned | Binary::RemSigned, _) => true,
            Opcode::Binary(Binary::DivUnsigned | Binary::RemUnsigned, _) => false,
            _ => return false,
        };
        let Some(divisor) = self.operand(op, 1) else { return false };
        let width = self.body.values[divisor].ty.int_width();
        known(divisor).zip(width).is_some_and(|(divisor, width)| {
            *divisor != Constant::Int(0) && !(is_signed && *divisor == Constant::int(-1, width))
        })
    }

    /// The operation whose unwinding a [`Opcode::Catch`] terminator tests, unless it has gone.
    pub fn caught(&self, block: BlockId) -> Option<OpId> {
        self.body.blocks[block].ops.iter().next_back().filter(|&op| self.plan.removal(op).is_none())
    }
}
