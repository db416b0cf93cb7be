//! Escape analysis within one function: which values point into a local or a symbol, at what
//! offset, and which locals escape. LLVM calls this capture tracking.
//!
//! A pointer is followed through offsets and copies. Any other use, a phi too, lets it escape.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;

use crate::analysis::graph::lists::{Lists, NONE};
use crate::analysis::view::{Address, View};
use crate::ir::{Def, Offset, OpFlags, OpId, Opcode, Owner, Routine, Type, ValueId};
use crate::link::TargetFlags;

index_vec::define_index_type! {
    pub struct LocalId = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

/// The object that a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Local(LocalId),
    Symbol(Address),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub base: Base,
    pub offset: Offset,
}

/// What an operation does with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It makes another address from it.
    Derive,
    Read,
    Write,
    /// It starts or ends the object's life.
    Mark,
    Call,
    Escape,
}

/// What an operation does with the operand at a position, if that points into an object that the
/// function has made.
pub fn local_access(view: &View<'_>, op: OpId, position: usize) -> Access {
    match symbol_access(view, op, position) {
        Access::Escape if filled_operand(view, op) == Some(position) => Access::Write,
        other => other,
    }
}

/// The same, if it points into a symbol.
fn symbol_access(view: &View<'_>, op: OpId, position: usize) -> Access {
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

/// The position of the operand that a callee [only fills](crate::analysis::interprocedural::Behaviour::fills).
pub fn filled_operand(view: &View<'_>, op: OpId) -> Option<usize> {
    view.known.callees.first()?;
    Some(view.known.behaviour(view.callee(op)?.id).fills? as usize + 1)
}

/// A use of an address by an operation.
#[derive(Clone, Copy)]
pub struct Use {
    pub op: OpId,
    pub position: usize,
    pub pointer: Pointer,
    pub access: Access,
}

/// A [`Use`], with the pointer's position in [`Pointers::pointers`].
#[derive(Clone)]
struct PackedUse {
    op: OpId,
    position: u32,
    pointer: u32,
    access: Access,
}

/// A stack slot, a variable, or a heap block that the function allocates.
#[derive(Clone)]
pub struct Local {
    pub op: OpId,
    pub holds: Type,
    pub escapes: bool,
    pub is_on_heap: bool,
}

/// It stays usable as the plan grows, for as long as it [is current](Pointers::is_current).
#[derive(Clone, Default)]
pub struct Pointers {
    pointers: Vec<Pointer>,
    /// Positions in `pointers`. Empty if there are none.
    by_value: IndexVec<ValueId, u32>,
    pub locals: IndexVec<LocalId, Local>,
    /// In the order of the operations.
    uses: Vec<PackedUse>,
    /// Pointers that are passed to a block's parameter, or that stand in an initialiser, each with
    /// that parameter or literal.
    other_uses: Vec<(ValueId, u32)>,
    /// The markers of each local, by the operation that makes it.
    markers: Lists<OpId>,
    /// Elements whose index, and accesses whose width, was not constant.
    variable: Vec<OpId>,
    setjmps: Vec<OpId>,
}

impl Pointers {
    pub fn new(view: &View<'_>) -> Self {
        let (body, mut this) = (view.body, Self::default());
        let literals = body.symbol_uses.iter().filter_map(|written| match written.owner {
            Owner::Value(literal) => Some(literal),
            _ => None,
        });
        for value in literals.chain(view.plan.folded_addresses()) {
            if let Some((address, offset)) = view.address(value) {
                this.define(view, value, Pointer { base: Base::Symbol(address), offset });
            }
        }
        let mut derived = Vec::new();
        for op in view.all_ops() {
            match body.ops[op].opcode {
                Opcode::Local(holds) => this.add_local(view, op, holds, false),
                Opcode::Offset(_) | Opcode::Element(_) | Opcode::Copy => derived.push(op),
                Opcode::Call(_) if returns_twice(view, op) => this.setjmps.push(op),
                Opcode::Call(_) if view.builtin(op) == Some(Routine::Allocate) => {
                    this.add_local(view, op, Type::UNKNOWN, true)
                }
                _ => {}
            }
        }
        if !this.pointers.is_empty() {
            this.derive(view, &derived);
            this.find_uses(view);
            let escaping = this.escaping_locals(view);
            escaping.ones().for_each(|local| this.locals[local].escapes = true);
            this.list_markers(view);
        }
        this
    }

    fn define(&mut self, view: &View<'_>, value: ValueId, pointer: Pointer) {
        self.by_value.resize(view.body.values.len(), NONE);
        self.by_value[value] = self.pointers.len() as u32;
        self.pointers.push(pointer);
    }

    fn add_local(&mut self, view: &View<'_>, op: OpId, holds: Type, is_on_heap: bool) {
        if let Some(address) = view.body.ops[op].results.first() {
            let local = self.locals.push(Local { op, holds, escapes: false, is_on_heap });
            self.define(view, address, Pointer { base: Base::Local(local), offset: Offset::ZERO });
        }
    }

    /// Blocks are in the order of the text, so an address may be derived from a later one.
    fn derive(&mut self, view: &View<'_>, derived: &[OpId]) {
        let mut seen = FixedBitSet::with_capacity(view.body.ops.len());
        let mut chain = Vec::new();
        for &first in derived {
            let mut next = Some(first);
            while let Some(op) = next
                && symbol_access(view, op, 0) == Access::Derive
                && !seen.put(op.index())
            {
                chain.push(op);
                next = view.operand(op, 0).and_then(|base| match view.body.values[base].def {
                    Def::Result(op) => Some(op),
                    _ => None,
                });
            }
            while let Some(op) = chain.pop() {
                let Some(Pointer { base, offset }) = self.operand(view, op, 0) else { continue };
                let (step, results) = (view.displacement(op), view.body.ops[op].results);
                self.variable.extend(is_variable(view, op).then_some(op));
                for address in results.iter().filter(|&it| view.plan.folded(it).is_none()) {
                    self.define(view, address, Pointer { base, offset: offset + step });
                }
            }
        }
    }

    fn find_uses(&mut self, view: &View<'_>) {
        let (body, plan) = (view.body, &*view.plan);
        for replaced in plan.replaced_values() {
            self.by_value[replaced] = self.by_value[plan.resolve(replaced)];
        }
        for op in view.all_ops() {
            for (position, &value) in body.operands(op).iter().enumerate() {
                let pointer = self.by_value[value];
                if pointer != NONE {
                    let access = self.access(view, op, position, self.pointers[pointer as usize]);
                    self.uses.push(PackedUse { op, position: position as u32, pointer, access });
                    self.variable
                        .extend((access != Access::Derive && is_variable(view, op)).then_some(op));
                }
            }
        }
        let edges = view.blocks().flat_map(|block| view.edges(block).iter());
        let fields = body.initializer.iter().map(|field| (field.value, field.value));
        for (user, value) in edges.flat_map(|edge| plan.arguments(body, edge)).chain(fields) {
            if self.by_value[value] != NONE {
                self.other_uses.push((user, self.by_value[value]));
            }
        }
        self.uses.shrink_to_fit();
    }

    fn access(&self, view: &View<'_>, op: OpId, position: usize, pointer: Pointer) -> Access {
        let Base::Local(local) = pointer.base else { return symbol_access(view, op, position) };
        let is_block = self.locals[local].is_on_heap && pointer.offset == Offset::ZERO;
        if is_block && position == 1 && view.builtin(op) == Some(Routine::Free) {
            return Access::Mark;
        }
        local_access(view, op, position)
    }

    fn escaping_locals(&self, view: &View<'_>) -> FixedBitSet {
        let mut escaping = FixedBitSet::with_capacity(self.locals.len());
        let lets_out = |found: &Use| matches!(found.access, Access::Escape | Access::Call);
        let by_ops = self.uses(view).filter(lets_out).map(|found| found.pointer);
        for pointer in by_ops.chain(self.other_uses(view).map(|(_, pointer)| pointer)) {
            if let Base::Local(local) = pointer.base {
                escaping.insert(local.index());
            }
        }
        let calls_setjmp = self.calls_setjmp(view);
        let locals = self.locals.iter().enumerate();
        escaping
            .extend(locals.filter(|(_, it)| calls_setjmp || view.is_fixed(it.op)).map(|it| it.0));
        escaping
    }

    /// The second return arrives along an edge that the graph does not have, so no local is tracked.
    pub fn calls_setjmp(&self, view: &View<'_>) -> bool {
        self.setjmps.iter().any(|&call| view.plan.keeps(call))
    }

    fn list_markers(&mut self, view: &View<'_>) {
        let marker = |found: Use| match (found.access, found.pointer.base) {
            (Access::Mark, Base::Local(local)) => Some((self.locals[local].op.raw(), found.op)),
            _ => None,
        };
        let markers: Vec<_> = self.uses(view).filter_map(marker).collect();
        self.markers = Lists::new(view.body.ops.len(), markers.iter().copied());
    }

    /// Whether analysing the body afresh would give the same: no local has ceased to escape, no
    /// value has become a known pointer, and no index or width has become constant.
    pub fn is_current(&self, view: &View<'_>) -> bool {
        let plan = &*view.plan;
        let has_stopped_escaping = |escaping: FixedBitSet| {
            let mut locals = self.locals.iter().enumerate();
            locals.any(|(id, local)| local.escapes && !escaping[id] && plan.keeps(local.op))
        };
        let is_folded = |pointer: Pointer| matches!(pointer.base, Base::Symbol(Address::Folded(_)));
        plan.folded_addresses().all(|value| self.of(plan.resolve(value)).is_some_and(is_folded))
            && plan.replaced_values().all(|value| self.of(value) == self.of(plan.resolve(value)))
            && self.variable.iter().all(|&op| !plan.keeps(op) || is_variable(view, op))
            && !(self.locals.iter().any(|local| local.escapes)
                && has_stopped_escaping(self.escaping_locals(view)))
    }

    /// The uses by operations that stay, in their order.
    pub fn uses(&self, view: &View<'_>) -> impl Iterator<Item = Use> {
        let (body, plan) = (view.body, &*view.plan);
        self.uses.iter().filter_map(move |&PackedUse { op, position, pointer, access }| {
            let (position, pointer) = (position as usize, self.pointers[pointer as usize]);
            let stays = plan.keeps(op) && !plan.drops_operand(body, op, position);
            stays.then_some(Use { op, position, pointer, access })
        })
    }

    /// The pointers that a block's parameter takes, or that a literal of the initialiser is, each
    /// with that parameter or literal.
    pub fn other_uses(&self, view: &View<'_>) -> impl Iterator<Item = (ValueId, Pointer)> {
        let stays = |user: ValueId| match view.body.values[user].def {
            Def::Param(..) => view.plan.dropped(user).is_none(),
            _ => view.plan.folded(user).is_none(),
        };
        let uses = self.other_uses.iter().filter(move |(user, _)| stays(*user));
        uses.map(|&(user, pointer)| (user, self.pointers[pointer as usize]))
    }

    /// The markers of the local that an operation makes, those that are removed too.
    pub fn markers(&self, local: OpId) -> &[OpId] {
        self.markers.get(local.raw())
    }

    pub fn of(&self, value: ValueId) -> Option<Pointer> {
        self.pointers.get(*self.by_value.get(value)? as usize).copied()
    }

    pub fn operand(&self, view: &View<'_>, op: OpId, position: usize) -> Option<Pointer> {
        self.of(view.operand(op, position)?)
    }

    /// The object that an operation writes, marks or allocates, if that is all that its write
    /// effect means.
    pub fn written(&self, view: &View<'_>, op: OpId) -> Option<Base> {
        let position = match (view.body.ops[op].opcode, view.builtin(op)) {
            (_, Some(Routine::Allocate)) => {
                return Some(self.of(view.body.ops[op].results.first()?)?.base);
            }
            (_, Some(Routine::Free)) => 1,
            (Opcode::Call(_), _) => filled_operand(view, op)?,
            _ => 0,
        };
        let pointer = self.operand(view, op, position)?;
        match (self.access(view, op, position, pointer), pointer.base) {
            (Access::Write, base) | (Access::Mark, base @ Base::Local(_)) => Some(base),
            _ => None,
        }
    }

    /// Whether a load or store covers exactly what its local or symbol holds.
    pub fn is_whole(&self, view: &View<'_>, op: OpId) -> bool {
        let at_start = self.operand(view, op, 0).filter(|pointer| pointer.offset == Offset::ZERO);
        let holds = at_start.and_then(|pointer| match pointer.base {
            Base::Local(local) => Some(self.locals[local].holds),
            Base::Symbol(address) => view.symbol(address).map(|target| target.ty),
        });
        holds.is_some_and(|holds| accessed_type(view, op).matches(holds))
    }
}

impl Use {
    /// The bytes of its object that a read or write covers, if they are known.
    pub fn bytes(&self, view: &View<'_>) -> Option<Range<i64>> {
        self.pointer.offset.bytes_of(view.width(self.op))
    }
}

/// The type of the value that a load gives or a store takes.
pub fn accessed_type(view: &View<'_>, op: OpId) -> Type {
    let value = match view.body.ops[op].opcode {
        Opcode::Load(_) => view.body.ops[op].results.first(),
        Opcode::Store(_) => view.operand(op, 1),
        _ => None,
    };
    value.map_or(Type::UNKNOWN, |value| view.body.values[value].ty)
}

fn is_variable(view: &View<'_>, op: OpId) -> bool {
    match view.body.ops[op].opcode {
        Opcode::Element(unfolded) => view.displacement(op) == unfolded,
        _ => view.body.ops[op].flags.contains(OpFlags::SIZED) && view.width(op).bytes().is_none(),
    }
}

fn returns_twice(view: &View<'_>, call: OpId) -> bool {
    view.body.ops[call].flags.contains(OpFlags::RETURNS_TWICE)
        || view.named_callee(call).is_some_and(|callee| callee.is(TargetFlags::RETURNS_TWICE))
}
