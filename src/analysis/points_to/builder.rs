//! Finds the constraints of one symbol's body.
//!
//! Numbers are followed too, since a program may copy a pointer as an integer, or byte by byte.

use index_vec::{IndexVec, index_vec};

use super::constraints::{Constraint, Constraints, IndirectCall, TableSlot, Variable};
use crate::analysis::local::pointers::Pointers;
use crate::analysis::local::symbol_uses::{self, Site};
use crate::analysis::view::View;
use crate::ir::{
    Body, BodyFlags, Constant, Def, Field, Offset, OpId, Opcode, Routine, SymbolId, Type, UseKind,
    ValueFlags, ValueId, Width,
};
use crate::link::{Target, TargetFlags};

/// A copy of more words than this merges its two objects, and not just their fields.
const MAX_WORDS_COPIED: u32 = 16;

/// Numbers this close to zero are counts and sentinels, and not the addresses of devices.
const FIRST_ADDRESS: u64 = 4096;

/// Numbers this far from zero are limits and hashes: no processor has more than 52 address lines.
const ADDRESS_LIMIT: u64 = 1 << 52;

/// The symbol whose address an entry of an initialiser is, if the entry can be cleared.
pub fn slot_target(view: &View<'_>, field: &Field) -> Option<SymbolId> {
    let (body, links) = (view.body, view.links);
    let can_be_cleared = body.values[field.value].flags.contains(ValueFlags::FOLD)
        && is_followed(body)
        && links.own.is(TargetFlags::GLOBAL | TargetFlags::EXACT)
        && !links.is_open;
    Some(view.symbol(view.address(field.value).filter(|_| can_be_cleared)?.0)?.id)
}

fn is_followed(body: &Body) -> bool {
    body.pointer_bits > 0 && !body.flags.contains(BodyFlags::FROZEN)
}

/// Whether the pointer analysis could let anything go from a symbol.
pub fn has_indirection(view: &View<'_>) -> bool {
    let is_indirect = |op: OpId| {
        matches!(view.body.ops[op].opcode, Opcode::Call(_)) && view.named_callee(op).is_none()
    };
    view.body.initializer.iter().any(|field| slot_target(view, field).is_some())
        || is_followed(view.body) && view.all_ops().any(is_indirect)
}

impl Constraints {
    pub fn new(view: &View<'_>, pointers: &Pointers) -> Self {
        let (body, own) = (view.body, view.links.own);
        let variables = index_vec![None; body.values.len()];
        let mut builder = Builder { view, pointers, variables, done: Self::default() };
        if view.links.is_open || !is_followed(body) {
            builder.add(Constraint::HandOut(Variable::of(own.id)));
        }
        let mut others = Vec::new();
        symbol_uses::for_each(view, pointers, |site| {
            others.extend(site.field.is_none().then_some(site.target));
            builder.add_site(&site);
        });
        if is_followed(body) {
            builder.add_initializer(&others);
            builder.add_code();
        } else {
            builder.add_unknown_calls();
        }
        builder.done.list.shrink_to_fit();
        Self { is_function: !own.is(TargetFlags::GLOBAL), ..builder.done }
    }
}

struct Builder<'a> {
    view: &'a View<'a>,
    pointers: &'a Pointers,
    variables: IndexVec<ValueId, Option<Variable>>,
    done: Constraints,
}

impl Builder<'_> {
    fn add(&mut self, constraint: Constraint) {
        self.done.list.push(constraint);
    }

    fn fresh(&mut self) -> Variable {
        self.done.variables += 1;
        Variable::local(self.done.variables - 1)
    }

    fn fresh_with(&mut self, constraint: impl FnOnce(Variable) -> Constraint) -> Variable {
        let variable = self.fresh();
        self.add(constraint(variable));
        variable
    }

    fn at(&mut self, base: Variable, offset: Offset) -> Variable {
        match offset {
            Offset::ZERO => base,
            _ => self.fresh_with(|it| Constraint::Equal(it, base, offset)),
        }
    }

    /// `None` for a value that is no address, nor a part of one.
    fn variable(&mut self, id: ValueId) -> Option<Variable> {
        let (view, value) = (self.view, &self.view.body.values[id]);
        if self.variables[id].is_none() {
            self.variables[id] = Some(match (view.address(id), view.constant(id)) {
                (Some((address, offset)), _) => match view.symbol(address) {
                    Some(target) => self.at(Variable::of(target.id), offset),
                    None => self.fresh_with(Constraint::HandOut),
                },
                (_, Some(constant)) if self.could_be_an_address(constant, value.ty) => {
                    self.fresh_with(Constraint::Number)
                }
                (_, Some(_)) => return None,
                _ if value.ty == Type::int(1) => return None,
                _ if value.flags.contains(ValueFlags::NO_ADDRESS) => return None,
                _ if value.def == Def::Opaque => self.fresh_with(Constraint::HandOut),
                _ => self.fresh(),
            });
        }
        self.variables[id]
    }

    fn could_be_an_address(&self, constant: &Constant, ty: Type) -> bool {
        let bits = u32::from(self.view.body.pointer_bits).min(64);
        let distance = |number: u64| number.min(number.wrapping_neg() & u64::MAX >> (64 - bits));
        ty.int_width() == Some(bits)
            && matches!(constant, &Constant::Int(it)
                if (FIRST_ADDRESS..ADDRESS_LIMIT).contains(&distance(it)))
    }

    fn operand(&mut self, op: OpId, position: usize) -> Option<Variable> {
        self.variable(self.view.operand(op, position)?)
    }

    /// The address that an access goes through. A constant one belongs to a device.
    fn address(&mut self, op: OpId, position: usize) -> Variable {
        self.operand(op, position).unwrap_or_else(|| self.fresh_with(Constraint::HandOut))
    }

    fn each(
        &mut self,
        values: impl IntoIterator<Item = ValueId>,
        constraint: impl Fn(Variable) -> Constraint,
    ) {
        for value in values {
            if let Some(variable) = self.variable(value) {
                self.add(constraint(variable));
            }
        }
    }

    /// Adds a constraint between each result and each operand from a position on.
    fn flow(
        &mut self,
        op: OpId,
        from: usize,
        constraint: impl Fn(Variable, Variable) -> Constraint,
    ) {
        let view = self.view;
        for result in results(view, op) {
            if let Some(result) = self.variable(result) {
                self.each(operands(view, op, from), |operand| constraint(result, operand));
            }
        }
    }

    /// A use of a symbol that no value shows, or that a body which is not followed makes.
    fn add_site(&mut self, site: &Site) {
        // Clearing a slot makes a weak table private to its file, where no other could name it.
        let is_shared =
            site.flags.contains(TargetFlags::FOREIGN | TargetFlags::WEAK | TargetFlags::GLOBAL);
        let hands_out = match site.kind {
            UseKind::Member | UseKind::Possible => false,
            UseKind::Pin => site.flags.contains(TargetFlags::GLOBAL),
            _ => !(site.is_value && is_followed(self.view.body)) || is_shared,
        };
        if hands_out {
            self.add(Constraint::HandOut(Variable::of(site.target)));
        }
    }

    /// `others` are the symbols that are referred to by more than an entry.
    fn add_initializer(&mut self, others: &[SymbolId]) {
        let (view, own) = (self.view, Variable::of(self.view.links.own.id));
        let mut unclearable = others.to_vec();
        for field @ &Field { offset, width, value: literal } in &view.body.initializer {
            let Some(value) = self.variable(literal) else { continue };
            if !view.links.own.is(TargetFlags::GLOBAL) {
                self.add(copy(own, value));
                // An alias of an overridden weak function still stands for the weak one's body.
                self.done.list.extend(others.first().map(|_| Constraint::HandOut(own)));
                continue;
            }
            let address = self.at(own, Offset::exact(offset.into()));
            self.add(Constraint::Store { address, width, value });
            match slot_target(view, field) {
                Some(target) => self.done.slots.push(TableSlot { offset, width, target }),
                None => unclearable
                    .extend(view.address(literal).and_then(|it| Some(view.symbol(it.0)?.id))),
            }
        }
        unclearable.sort_unstable();
        self.done.slots.retain(|slot| unclearable.binary_search(&slot.target).is_err());
    }

    fn add_unknown_calls(&mut self) {
        let view = self.view;
        for op in view.all_ops().filter(|&op| view.named_callee(op).is_none()) {
            if let Opcode::Call(signature) = view.body.ops[op].opcode {
                let callee = self.fresh_with(Constraint::HandOut);
                self.done.calls.push(IndirectCall { op, callee, signature });
            }
        }
    }

    fn add_code(&mut self) {
        let (view, function) = (self.view, Variable::of(self.view.links.own.id));
        for block in view.blocks() {
            for (position, param) in view.params(block).filter(|_| block == Body::ENTRY) {
                let position = position as u32 + 1;
                self.each([param], |value| Constraint::Pass { function, position, value });
            }
            view.ops(block).chain(view.terminator(block)).for_each(|op| self.add_op(op));
            for edge in view.edges(block).iter() {
                for (param, argument) in view.plan.arguments(view.body, edge) {
                    if let Some(param) = self.variable(param) {
                        self.each([argument], |it| copy(param, it));
                    }
                }
            }
        }
    }

    fn add_op(&mut self, op: OpId) {
        use Opcode::*;
        let (view, body) = (self.view, self.view.body);
        let is_number = |value: ValueId| body.values[value].ty.is_number();
        let has_only_numbers = || operands(view, op, 0).all(is_number);
        let gives_a_pointer = || results(view, op).any(|it| body.values[it].ty == Type::POINTER);
        match body.ops[op].opcode {
            Note | Marker | Compare(_) | CompareFloats(_) | Jump | Branch | Switch | Table => {}
            Catch => {}
            // An integer that becomes a pointer may be any address that has leaked. But optimisers copy a pointer
            // as an integer, so one that comes straight from memory is taken as a loaded pointer.
            Reinterpret if has_only_numbers() && gives_a_pointer() && !is_loaded(view, op, 0) => {
                self.hand_out(op)
            }
            Copy | Reinterpret => self.flow(op, 0, copy),
            Select => self.flow(op, 1, copy),
            Binary(..) | Cast(..) => self.flow(op, 0, Constraint::Derive),
            Other
                if body.ops[op].effects.is_empty()
                    && has_only_numbers()
                    && results(view, op).all(is_number) =>
            {
                self.flow(op, 0, Constraint::Derive)
            }
            Offset(_) | Element(_) => match self.operand(op, 0) {
                Some(base) => self.each(results(view, op), |it| {
                    Constraint::Equal(it, base, view.displacement(op))
                }),
                None => self.hand_out(op),
            },
            Local(holds) if holds != Type::UNKNOWN => self.flow(op, 0, |address, value| {
                Constraint::Store { address, width: Width::UNKNOWN, value }
            }),
            Local(_) => {}
            Load(width) => {
                let address = self.address(op, 0);
                let value = results(view, op).next().and_then(|it| self.variable(it));
                let value = value.unwrap_or_else(|| self.fresh());
                self.add(Constraint::Load { address, width, value });
            }
            Store(_) | Write(_) => {
                let (address, width) = (self.address(op, 0), view.width(op));
                self.each(view.operand(op, 1), |value| Constraint::Store { address, width, value });
                // A volatile store to an unknown place may be for a device.
                if view.is_fixed(op) && self.pointers.operand(view, op, 0).is_none() {
                    self.each(view.operand(op, 1), Constraint::HandOut);
                }
            }
            Transfer(_) => {
                let (to, from) = (self.address(op, 0), self.address(op, 1));
                self.add_transfer(to, from, view.width(op));
            }
            Call(signature) => self.add_call(op, signature),
            Return => {
                let function = Variable::of(view.links.own.id);
                self.each(operands(view, op, 0), |value| Constraint::Pass {
                    function,
                    position: 0,
                    value,
                });
            }
            Other | Read(_) | Choice | Stop => self.hand_out(op),
        }
    }

    fn hand_out(&mut self, op: OpId) {
        let view = self.view;
        self.each(operands(view, op, 0).chain(results(view, op)), Constraint::HandOut);
    }

    fn add_transfer(&mut self, to: Variable, from: Variable, width: Width) {
        let word = u32::from(self.view.body.pointer_bits).div_ceil(8);
        let Some(bytes) = width.bytes().filter(|&bytes| bytes <= MAX_WORDS_COPIED * word) else {
            return self.add(copy(to, from));
        };
        for start in (0..bytes).step_by(word as usize) {
            let (offset, value) = (Offset::exact(start.into()), self.fresh());
            let width = Width::new(word.min(bytes - start).into());
            let (to, from) = (self.at(to, offset), self.at(from, offset));
            self.add(Constraint::Load { address: from, width, value });
            self.add(Constraint::Store { address: to, width, value });
        }
    }

    fn add_call(&mut self, op: OpId, signature: Type) {
        let view = self.view;
        let named = view.named_callee(op);
        if named.is_none() {
            let callee = self.address(op, 0);
            self.done.calls.push(IndirectCall { op, callee, signature });
        }
        match view.callee(op) {
            Some(&Target { routine, .. }) if routine != Routine::Unknown => {
                return self.add_routine(op, routine);
            }
            _ if view.is_fixed(op) || named.is_some_and(|it| it.is(TargetFlags::OPEN)) => {
                return self.hand_out(op);
            }
            // The machine may pass one argument where the callee takes two.
            _ if named.is_some_and(|it| it.ty != Type::UNKNOWN && it.ty != signature) => {
                return self.hand_out(op);
            }
            _ => {}
        }
        let function = self.address(op, 0);
        for (position, argument) in view.operands(op).skip(1) {
            let position = position as u32;
            self.each([argument], |value| Constraint::Pass { function, position, value });
        }
        self.each(results(view, op), |value| Constraint::Pass { function, position: 0, value });
    }

    fn add_routine(&mut self, op: OpId, routine: Routine) {
        let view = self.view;
        let is_pointer = |value: &ValueId| !view.body.values[*value].ty.is_number();
        let pointers = || operands(view, op, 1).filter(is_pointer);
        let given = || results(view, op).filter(is_pointer);
        let first = pointers().next().and_then(|first| self.variable(first));
        self.done.parses_numbers |= routine == Routine::Parse;
        if routine == Routine::Print {
            self.each(operands(view, op, 1), Constraint::Print);
        }
        match (routine, first) {
            (Routine::Unknown | Routine::Format | Routine::Parse | Routine::Install, _) => {
                self.hand_out(op)
            }
            (Routine::Allocate | Routine::Free, _) => {}
            (Routine::Reallocate | Routine::Copy, Some(first)) => {
                self.each(pointers().chain(given()), |it| copy(it, first))
            }
            (Routine::Reallocate | Routine::Copy, None) => {}
            (Routine::Inspect | Routine::Print, _) => {
                self.each(pointers(), Constraint::Inspect);
                self.each(given(), |it| match first {
                    Some(first) => Constraint::Equal(it, first, Offset::UNKNOWN),
                    None => Constraint::HandOut(it),
                });
            }
            (Routine::Rearrange, _) => {
                let all = self.fresh_with(|it| Constraint::Load {
                    address: it,
                    width: Width::UNKNOWN,
                    value: it,
                });
                self.each(pointers().chain(given()), |it| copy(it, all));
            }
            (Routine::AtExit, _) => {
                let function = self.address(op, 1);
                self.add(Constraint::Register(function));
                self.each(view.operand(op, 2), |value| Constraint::Pass {
                    function,
                    position: 1,
                    value,
                });
            }
        }
    }
}

/// Whether an operand is the result of a load that is as wide as a pointer.
fn is_loaded(view: &View<'_>, op: OpId, position: usize) -> bool {
    let load = Opcode::Load(Width::new((view.body.pointer_bits / 8).into()));
    view.operand(op, position).is_some_and(|value| {
        matches!(view.body.values[value].def, Def::Result(source)
            if view.body.ops[source].opcode == load && view.plan.folded(value).is_none())
    })
}

fn copy(to: Variable, from: Variable) -> Constraint {
    Constraint::Equal(to, from, Offset::ZERO)
}

/// The operands that stay, from a position on.
fn operands<'a>(
    view: &'a View<'_>,
    op: OpId,
    from: usize,
) -> impl Iterator<Item = ValueId> + use<'a> {
    view.plan.operands(view.body, op).filter(move |it| it.0 >= from).map(|(_, value)| value)
}

/// The results that are still values of their own.
fn results<'a>(view: &'a View<'_>, op: OpId) -> impl Iterator<Item = ValueId> + use<'a> {
    let plan = &*view.plan;
    view.body.ops[op]
        .results
        .iter()
        .filter(|&it| plan.dropped(it).is_none() && plan.folded(it).is_none())
}
