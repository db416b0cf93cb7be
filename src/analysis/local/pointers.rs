//! Which values point into a local or a symbol, and which locals escape.

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, index_vec};

use crate::analysis::links::TargetFlags;
use crate::analysis::view::View;
use crate::ir::{Def, Offset, OpFlags, OpId, Opcode, Owner, Type, UseId, ValueId};

index_vec::define_index_type! {
    pub struct LocalId = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Local(LocalId),
    Symbol(UseId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub place: Place,
    pub is_at_start: bool,
}

/// What an operation does with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Derive,
    Read,
    Write,
    Mark,
    Call,
    Escape,
}

pub fn access(view: &View<'_>, op: OpId, position: usize) -> Access {
    match (view.body.ops[op].opcode, position) {
        (Opcode::Call(_), 0) => Access::Call,
        _ if view.is_fixed(op) => Access::Escape,
        (Opcode::Offset(_) | Opcode::Element(_) | Opcode::Copy, 0) => Access::Derive,
        (Opcode::Load(_) | Opcode::Read(_), 0) | (Opcode::Transfer(_), 1) => Access::Read,
        (Opcode::Store(_) | Opcode::Write(_) | Opcode::Transfer(_), 0) => Access::Write,
        (Opcode::Marker, 0) => Access::Mark,
        _ => Access::Escape,
    }
}

/// A use of an address: by an operation, or with `None` as the argument of an edge.
#[derive(Clone, Copy)]
pub struct Use {
    pub op: Option<OpId>,
    pub pointer: Pointer,
    pub access: Access,
}

pub struct Local {
    pub op: OpId,
    pub holds: Type,
    pub escapes: bool,
}

pub struct Pointers {
    by_value: IndexVec<ValueId, Option<Pointer>>,
    pub locals: IndexVec<LocalId, Local>,
    /// In the order of each block's operations.
    pub uses: Vec<Use>,
    setjmps: Vec<OpId>,
}

impl Pointers {
    pub fn new(view: &View<'_>) -> Self {
        let body = view.body;
        let by_value = index_vec![None; body.values.len()];
        let (locals, uses, setjmps) = Default::default();
        let mut pointers = Self { by_value, locals, uses, setjmps };
        for (id, mention) in body.symbol_uses.iter_enumerated() {
            if let Owner::Value(value) = mention.owner
                && let Def::Symbol(_) = body.values[value].def
            {
                let is_at_start = mention.offset == Offset::ZERO;
                pointers.by_value[value] = Some(Pointer { place: Place::Symbol(id), is_at_start });
            }
        }
        for &(value, _) in &view.learned.addresses {
            let pointer = |mention| Pointer { place: Place::Symbol(mention), is_at_start: true };
            pointers.by_value[value] = view.address(value).map(pointer);
        }
        let mut derived = Vec::new();
        let mut named = view.links.targets.iter().flatten();
        let names_setjmp = named.any(|target| target.is(TargetFlags::RETURNS_TWICE));
        for op in view.all_ops() {
            match (body.ops[op].opcode, body.ops[op].results.first()) {
                (Opcode::Local(holds), Some(address)) => {
                    let place =
                        Place::Local(pointers.locals.push(Local { op, holds, escapes: false }));
                    pointers.by_value[address] = Some(Pointer { place, is_at_start: true });
                }
                (Opcode::Offset(_) | Opcode::Element(_) | Opcode::Copy, _) => derived.push(op),
                (Opcode::Call(_), _)
                    if body.ops[op].flags.contains(OpFlags::RETURNS_TWICE)
                        || names_setjmp && calls_setjmp(view, op) =>
                {
                    pointers.setjmps.push(op)
                }
                _ => {}
            }
        }
        if !pointers.locals.is_empty() || !body.symbol_uses.is_empty() {
            pointers.uses.reserve(body.ops.len() / 2);
            pointers.derive(view, &derived);
            pointers.find_uses(view);
        }
        pointers
    }

    /// Blocks are in the order of the text, so an address may be derived from a later one.
    fn derive(&mut self, view: &View<'_>, derived: &[OpId]) {
        let mut seen = FixedBitSet::with_capacity(view.body.ops.len());
        let mut chain = Vec::new();
        for &first in derived {
            let mut next = Some(first);
            while let Some(op) = next
                && access(view, op, 0) == Access::Derive
                && !seen.put(op.index())
            {
                chain.push(op);
                next = view.operand(op, 0).and_then(|base| match view.body.values[base].def {
                    Def::Result(op) => Some(op),
                    _ => None,
                });
            }
            while let Some(op) = chain.pop() {
                let is_copy = view.body.ops[op].opcode == Opcode::Copy;
                let pointer = (self.operand(view, op, 0))
                    .map(|base| Pointer { is_at_start: base.is_at_start && is_copy, ..base });
                view.body.ops[op]
                    .results
                    .iter()
                    .for_each(|address| self.by_value[address] = pointer);
            }
        }
    }

    fn find_uses(&mut self, view: &View<'_>) {
        let (body, plan) = (view.body, &*view.plan);
        for op in view.all_ops() {
            for (position, &value) in body.operands(op).iter().enumerate() {
                if let Some(pointer) = self.by_value[plan.resolve(value)]
                    && !plan.drops_operand(body, op, position)
                {
                    let access = access(view, op, position);
                    self.uses.push(Use { op: Some(op), pointer, access });
                }
            }
        }
        self.find_escapes(view);
    }

    fn find_escapes(&mut self, view: &View<'_>) {
        for edge in view.blocks().flat_map(|block| view.edges(block).iter()) {
            let arguments = view.plan.arguments(view.body, edge);
            for pointer in arguments.filter_map(|(_, value)| self.by_value[value]) {
                self.uses.push(Use { op: None, pointer, access: Access::Escape });
            }
        }
        let fields = view.body.initializer.iter();
        for pointer in fields.filter_map(|field| self.by_value[field.value]) {
            self.uses.push(Use { op: None, pointer, access: Access::Escape });
        }
        for local in &mut self.locals {
            local.escapes = view.plan.keeps(local.op) && view.is_fixed(local.op);
        }
        for found in &self.uses {
            if let (Place::Local(local), Access::Escape | Access::Call) =
                (found.pointer.place, found.access)
            {
                self.locals[local].escapes = true;
            }
        }
        // The second return arrives along an edge that the graph does not have.
        if self.setjmps.iter().any(|&call| view.plan.keeps(call)) {
            self.locals.iter_mut().for_each(|local| local.escapes = true);
        }
    }

    /// Follows a plan that has removed more since, but replaced no value and dropped no operand.
    pub fn forget_removed(&mut self, view: &View<'_>) {
        self.uses.retain(|found| found.op.is_some_and(|op| view.plan.keeps(op)));
        self.find_escapes(view);
    }

    pub fn operand(&self, view: &View<'_>, op: OpId, position: usize) -> Option<Pointer> {
        self.by_value[view.operand(op, position)?]
    }

    /// Where an operation writes, or what it marks, if that is all that its write effect means.
    pub fn written(&self, view: &View<'_>, op: OpId) -> Option<Place> {
        let access = access(view, op, 0);
        match self.operand(view, op, 0)?.place {
            place if access == Access::Write => Some(place),
            place @ Place::Local(_) if access == Access::Mark => Some(place),
            _ => None,
        }
    }

    /// Whether a load or store covers exactly what its local or symbol holds.
    pub fn is_whole(&self, view: &View<'_>, op: OpId) -> bool {
        let value = match view.body.ops[op].opcode {
            Opcode::Load(_) => view.body.ops[op].results.first(),
            Opcode::Store(_) => view.operand(op, 1),
            _ => None,
        };
        let holds =
            self.operand(view, op, 0).filter(|pointer| pointer.is_at_start).and_then(|pointer| {
                match pointer.place {
                    Place::Local(local) => Some(self.locals[local].holds),
                    Place::Symbol(mention) => view.mentioned(mention).map(|target| target.ty),
                }
            });
        value.zip(holds).is_some_and(|(value, holds)| view.body.values[value].ty.matches(holds))
    }

    /// Among those that stay.
    pub fn escaping_locals(&self, view: &View<'_>) -> usize {
        self.locals.iter().filter(|local| local.escapes && view.plan.keeps(local.op)).count()
    }
}

fn calls_setjmp(view: &View<'_>, call: OpId) -> bool {
    view.named_callee(call).is_some_and(|callee| callee.is(TargetFlags::RETURNS_TWICE))
}
