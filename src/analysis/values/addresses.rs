//! Functions that always return the address of one variable.
//!
//! Addresses stay out of the lattice, where two of them must meet in "not null" and not in "varying".

use crate::analysis::links::{Returned, Target, TargetFlags};
use crate::analysis::local::pointers::{Place, Pointers};
use crate::analysis::view::View;
use crate::ir::{BodyFlags, Constant, OpId, Opcode, SymbolId, ValueFlags, ValueId};

/// The variable whose address every return of a body gives, if its callers could name that.
pub fn returned(view: &View<'_>, pointers: &Pointers) -> Option<Target> {
    if view.body.results != 1 || view.plan.drops_result(0) {
        return None;
    }
    let variable = |op: OpId| match pointers.operand(view, op, 0).filter(|at| at.is_at_start)?.place
    {
        Place::Symbol(mention) => view.mentioned(mention),
        Place::Local(_) => None,
    };
    let ends = view.blocks().filter_map(|block| view.terminator(block));
    let mut variables = ends.filter(|&op| view.body.ops[op].opcode == Opcode::Return).map(variable);
    let first = variables.next()??;
    let can_be_named = first.is(TargetFlags::PORTABLE) && !first.is(TargetFlags::FOREIGN);
    (can_be_named && variables.all(|other| other == Some(first))).then_some(*first)
}

/// The results of calls that such an address can replace.
pub fn foldable(
    view: &View<'_>,
    returned_by: impl Fn(SymbolId) -> Option<Target>,
) -> Vec<(ValueId, Returned)> {
    let returned_by = |callee: &Target| {
        let is_known = callee.is(TargetFlags::EXACT) && !callee.is(TargetFlags::FOREIGN);
        is_known.then(|| returned_by(callee.id)).flatten()
    };
    let mut callees = view.links.targets.iter().flatten();
    if view.body.flags.contains(BodyFlags::FROZEN) || callees.all(|it| returned_by(it).is_none()) {
        return Vec::new();
    }
    let is_used = view.plan.used_values(view.body);
    let fold = |op: OpId| {
        let variable = returned_by(view.callee(op)?)?;
        let result = view.body.ops[op].results.first()?;
        let is_free = view.body.values[result].flags.contains(ValueFlags::FOLD)
            && is_used.contains(result.index())
            && view.plan.folded(result).is_none();
        let call = view.address(view.operand(op, 0)?)?;
        is_free.then_some((result, Returned { variable, call }))
    };
    view.all_ops().filter_map(fold).collect()
}

/// Puts the addresses that were learned into the plan.
pub fn fold(view: &mut View<'_>) {
    for &(value, Returned { variable, .. }) in &view.learned.addresses {
        if view.plan.folded(value).is_none() {
            view.edit().fold(value, Constant::Address(variable.id));
        }
    }
}
