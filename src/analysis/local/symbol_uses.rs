//! The uses of symbols that remain in a body, each with what it does to its symbol.

use fixedbitset::FixedBitSet;

use super::pointers::{Access, Base, Pointers};
use crate::analysis::view::{Address, View};
use crate::ir::{BodyFlags, Def, Libcalls, OpId, Owner, Spans, SymbolId, UseId, UseKind, ValueId};
use crate::link::TargetFlags;

/// One place at which a body refers to a symbol.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub target: SymbolId,
    pub kind: UseKind,
    /// It is more than a direct call, load or store that could be rewritten.
    pub exposes: bool,
    /// Of the target. Empty for a reference that no part of the body makes.
    pub flags: TargetFlags,
    /// The address is a value of the body, whose uses say what becomes of it.
    pub is_value: bool,
    /// It keeps its target alive only if this symbol is live too.
    pub guard: Option<SymbolId>,
    /// `None` where the plan, the linker or a user's rule made the reference.
    pub written: Option<UseId>,
    /// The operation that makes it, if one does.
    pub op: Option<OpId>,
    /// The position of the operand that holds the address, if one does.
    pub operand: Option<usize>,
    /// The literal of the initialiser that is the address, if one is.
    pub field: Option<ValueId>,
}

impl Site {
    /// An exposing use that no part of the body makes.
    fn new(target: SymbolId, kind: UseKind) -> Self {
        let (flags, is_value, guard, written, op, operand, field) = Default::default();
        Self { target, kind, exposes: true, flags, is_value, guard, written, op, operand, field }
    }

    /// Where it stands in its symbol's text. `None` if no part of the body makes it.
    pub fn position(&self, spans: &Spans) -> Option<usize> {
        let written = self.written.map(|id| spans.symbol_uses[id]);
        written.or_else(|| Some(spans.ops[self.op?].start)).map(|at| at as usize)
    }
}

pub fn for_each(view: &View<'_>, pointers: &Pointers, mut visit: impl FnMut(Site)) {
    let body = view.body;
    view.links.keeps.iter().for_each(|&target| visit(Site::new(target, UseKind::Requires)));
    view.known.added_uses.iter().for_each(|&(kind, target)| visit(Site::new(target, kind)));
    for family in view.links.libcalls.iter().map(|it| it.0).collect::<Libcalls>() {
        let op = view.all_ops().find(|&op| body.ops[op].libcalls.contains(family));
        for &(_, routine) in view.links.libcalls.iter().filter(|it| op.is_some() && it.0 == family)
        {
            visit(Site { op, ..Site::new(routine, UseKind::Requires) });
        }
    }
    let is_frozen = body.flags.contains(BodyFlags::FROZEN);
    let mut refer = |address: Address, site: Site| {
        let Some(target) = view.symbol(address) else { return };
        let written = if let Address::Written(id) = address { Some(id) } else { None };
        let guard = written.and_then(|id| view.links.targets[body.symbol_uses[id].guard?]);
        let site = Site {
            target: target.id,
            exposes: site.exposes || target.is(TargetFlags::FOREIGN) || is_frozen,
            flags: target.flags,
            guard: guard.map(|guard| guard.id),
            written,
            ..site
        };
        visit(site);
        let slot = written.filter(|_| site.kind.keeps_alive()).map(|id| body.symbol_uses[id].slot);
        for other in slot.into_iter().flat_map(|slot| view.links.namesakes_of(slot)) {
            let (guard, op) = (site.guard, site.op);
            visit(Site { guard, written, op, ..Site::new(other, UseKind::Requires) });
        }
    };
    let exposing = |kind| Site { is_value: true, ..Site::new(view.links.own.id, kind) };

    // An address that is only offset, and never used after that, must still name a symbol.
    let (mut derived, mut used) = (Vec::new(), FixedBitSet::with_capacity(body.symbol_uses.len()));
    let mut note_used = |address| {
        if let Address::Written(id) = address {
            used.insert(id.index());
        }
    };
    for found in pointers.uses(view) {
        let Base::Symbol(address) = found.pointer.base else { continue };
        let is_global = || view.symbol(address).is_some_and(|it| it.is(TargetFlags::GLOBAL));
        let (kind, is_direct) = match found.access {
            Access::Derive => {
                derived.push(address);
                continue;
            }
            Access::Read => (UseKind::Load, is_global()),
            Access::Write => (UseKind::Store, is_global()),
            Access::Call if view.named_callee(found.op).is_some() => {
                (UseKind::Call, view.callee(found.op).is_some())
            }
            _ => (UseKind::Address, false),
        };
        note_used(address);
        let (op, operand) = (Some(found.op), Some(found.position));
        refer(address, Site { exposes: !is_direct, op, operand, ..exposing(kind) });
    }
    for (user, pointer) in pointers.other_uses(view) {
        if let Base::Symbol(address) = pointer.base {
            note_used(address);
            let field = matches!(body.values[user].def, Def::Symbol(_)).then_some(user);
            refer(address, Site { field, ..exposing(UseKind::Address) });
        }
    }
    let is_accessed = |address: Address| match address {
        Address::Written(id) => used.contains(id.index()),
        Address::Folded(_) => pointers.uses(view).any(|found| {
            found.access != Access::Derive && found.pointer.base == Base::Symbol(address)
        }),
    };
    derived.sort_unstable();
    derived.dedup();
    for address in derived.into_iter().filter(|&address| !is_accessed(address)) {
        refer(address, exposing(UseKind::Address));
    }

    let mut used_values = None;
    for (id, written) in body.symbol_uses.iter_enumerated() {
        let (stays, op) = match written.owner {
            // A function that is specialised leaves its group.
            Owner::Symbol => (written.kind != UseKind::Member || !view.plan.is_specialised(), None),
            Owner::Op(op) => (view.plan.keeps(op), Some(op)),
            Owner::Value(value) if body.values[value].def == Def::Opaque => {
                let used = used_values.get_or_insert_with(|| view.plan.used_values(body));
                (used.contains(value.index()), None)
            }
            Owner::Value(_) => (false, None),
        };
        if stays {
            refer(Address::Written(id), Site { op, is_value: false, ..exposing(written.kind) });
        }
    }
}
