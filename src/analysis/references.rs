//! The mentions that remain in a body, each with what it does to its symbol.

use index_vec::index_vec;

use super::links::{Target, TargetFlags};
use super::local::pointers::{Access, Place, Pointers};
use super::view::View;
use crate::ir::{BlockId, BodyFlags, Def, OpId, Owner, SymbolId, UseId, UseKind};

#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub target: SymbolId,
    pub kind: UseKind,
    /// It is more than a direct call, load or store that could be rewritten.
    pub exposes: bool,
    /// The target is known to be open, and so learns nothing from its uses.
    pub is_open: bool,
    /// `None` where a user's rule made the reference.
    pub mention: Option<UseId>,
    /// The block that must run for it to count, if there is just one.
    pub block: Option<BlockId>,
    /// The operation that makes it, if one does.
    pub op: Option<OpId>,
}

pub fn for_each(view: &View<'_>, pointers: &Pointers, mut visit: impl FnMut(Site)) {
    let body = view.body;
    for &target in &view.links.keeps {
        visit(Site {
            target,
            kind: UseKind::Requires,
            exposes: true,
            is_open: false,
            mention: None,
            block: None,
            op: None,
        });
    }
    let is_frozen = body.flags.contains(BodyFlags::FROZEN);
    let mut refer = |mention: UseId, kind: UseKind, is_plain: bool, op: Option<OpId>| {
        let Some(target) = view.mentioned(mention) else { return };
        let exposes = !is_plain || target.is(TargetFlags::FOREIGN) || is_frozen;
        let site = Site {
            target: target.id,
            kind,
            exposes,
            is_open: target.is(TargetFlags::OPEN),
            mention: Some(view.returned(mention).map_or(mention, |returned| returned.call)),
            block: op.map(|op| body.ops[op].block),
            op,
        };
        visit(site);
        let Some(written) = body.symbol_uses.get(mention) else { return };
        for target in view.links.namesakes_of(written.slot) {
            visit(Site { target, kind: UseKind::Requires, exposes: true, is_open: false, ..site });
        }
    };

    // An address that is only offset, and never used after that, must still name a symbol.
    let mut only_derived = index_vec![None; view.mentions()];
    for found in &pointers.uses {
        let Place::Symbol(mention) = found.pointer.place else { continue };
        let is_global =
            view.mentioned(mention).is_some_and(|target: &Target| target.is(TargetFlags::GLOBAL));
        let call = found.op.filter(|&op| view.named_callee(op).is_some());
        let (kind, is_plain) = match (found.access, call) {
            (Access::Derive, _) => {
                only_derived[mention].get_or_insert(true);
                continue;
            }
            (Access::Read, _) => (UseKind::Load, is_global),
            (Access::Write, _) => (UseKind::Store, is_global),
            (Access::Call, Some(call)) => (UseKind::Call, view.callee(call).is_some()),
            _ => (UseKind::Address, false),
        };
        only_derived[mention] = Some(false);
        refer(mention, kind, is_plain, found.op);
    }

    let mut used = None;
    for (id, mention) in body.symbol_uses.iter_enumerated() {
        match mention.owner {
            Owner::Symbol if mention.kind == UseKind::Member && view.plan.is_specialised() => {}
            Owner::Symbol => refer(id, mention.kind, false, None),
            Owner::Op(op) if view.plan.keeps(op) => refer(id, mention.kind, false, Some(op)),
            Owner::Op(_) => {}
            Owner::Value(value) if body.values[value].def == Def::Opaque => {
                let used = used.get_or_insert_with(|| view.plan.used_values(body));
                if used.contains(value.index()) {
                    refer(id, mention.kind, false, None);
                }
            }
            Owner::Value(_) => {}
        }
    }
    for (mention, _) in only_derived.iter_enumerated().filter(|(_, only)| **only == Some(true)) {
        refer(mention, UseKind::Address, false, None);
    }
}
