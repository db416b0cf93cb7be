//! Copy propagation, also through the contents of locals.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::analysis::local::Flow;
use crate::analysis::local::versions::{Version, contents_after};
use crate::analysis::view::View;
use crate::ir::{BlockId, Body, Constant, OpId, Opcode, ValueFlags, ValueId};

/// The operand that each selection with a known condition gives.
pub fn decided_selects<'a>(
    view: &'a View<'_>,
    known: impl Fn(ValueId) -> Option<&'a Constant>,
) -> FxHashMap<OpId, usize> {
    let selects = view.all_ops().filter(|&op| view.body.ops[op].opcode == Opcode::Select);
    let decide = |op| {
        let condition = view.operand(op, 0)?;
        match view.constant(condition).or_else(|| known(condition))? {
            Constant::Int(bits) => Some((op, if *bits == 0 { 2 } else { 1 })),
            _ => None,
        }
    };
    selects.filter_map(decide).collect()
}

pub fn propagate(
    view: &mut View<'_>,
    flow: &Flow,
    is_used: &FixedBitSet,
    selects: &FxHashMap<OpId, usize>,
) {
    let mut copies = Copies { flow, is_used, merged: vec![None; flow.versions.merges()] };
    let body = view.body;
    for &block in &flow.cfg.order {
        copies.enter(view, block);
        for op in body.blocks[block].ops.iter() {
            if let Some(result) = body.ops[op].results.first()
                && view.plan.removal(op).is_none()
                && !view.is_fixed(op)
            {
                let source = match body.ops[op].opcode {
                    Opcode::Copy => view.operand(op, 0),
                    Opcode::Load(_) if flow.pointers.is_whole(view, op) => {
                        copies.contents(view, flow.versions.seen(op)[0])
                    }
                    Opcode::Select => match selects.get(&op) {
                        Some(&position) => view.operand(op, position),
                        None => sole(
                            view,
                            [1, 2].into_iter().map(|position| view.operand(op, position)),
                        ),
                    },
                    _ => None,
                };
                copies.replace(view, result, source);
            }
        }
    }
}

struct Copies<'a> {
    flow: &'a Flow,
    is_used: &'a FixedBitSet,
    /// The one value that a merge holds, whichever way control came.
    merged: Vec<Option<ValueId>>,
}

impl Copies<'_> {
    fn enter(&mut self, view: &mut View<'_>, block: BlockId) {
        if block == Body::ENTRY {
            return;
        }
        for (position, &param) in view.body.params(block).iter().enumerate() {
            if view.plan.dropped(param).is_none() {
                let arguments = self
                    .flow
                    .cfg
                    .incoming(block)
                    .iter()
                    .map(|&(_, edge)| view.argument(edge, position));
                let source = sole(view, arguments.filter(|&argument| argument != Some(param)));
                self.replace(view, param, source);
            }
        }
        for &merge in self.flow.versions.merges_at(block) {
            let inputs = self
                .flow
                .versions
                .inputs(merge)
                .iter()
                .filter(|input| input.1 != Version::Merge(merge));
            self.merged[merge as usize] =
                sole(view, inputs.map(|input| self.contents(view, input.1)));
        }
    }

    fn contents(&self, view: &View<'_>, version: Version) -> Option<ValueId> {
        match version {
            Version::After(op) => contents_after(view, &self.flow.pointers, op),
            Version::Merge(merge) => {
                self.merged[merge as usize].map(|value| view.plan.resolve(value))
            }
            Version::Missing => None,
        }
    }

    fn replace(&self, view: &mut View<'_>, value: ValueId, source: Option<ValueId>) {
        let flags = |value: ValueId| view.body.values[value].flags;
        if let Some(source) = source
            && flags(value).contains(ValueFlags::COPY)
            && !flags(source).contains(ValueFlags::CONFINED)
            && self.is_used.contains(value.index())
            && view.plan.folded(value).is_none()
        {
            view.edit().replace(value, source);
        }
    }
}

/// The value that all of these are.
fn sole(view: &View<'_>, mut values: impl Iterator<Item = Option<ValueId>>) -> Option<ValueId> {
    let first = values.next()??;
    values.all(|value| value.is_some_and(|value| view.are_same(first, value))).then_some(first)
}
