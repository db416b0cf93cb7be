//! Edits that an operation forbids for as long as it stays.
//!
//! A `musttail` call fixes its caller's signature, for example. Once the call is removed, the
//! analysis lifts the restriction and goes on, so a second run has nothing left to find.

use super::{
    BlockFlags, BlockId, Body, BodyFlags, EdgeFlags, EdgeId, OpFlags, OpId, Plan, ValueFlags,
    ValueId,
};

/// What a reader asks for with [`Builder::restrict`](super::Builder::restrict).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restriction {
    /// The function keeps its results.
    KeepResults,
    /// The value lacks these flags.
    Value(ValueId, ValueFlags),
    /// The value is [`ValueFlags::CONFINED`].
    Confine(ValueId),
    /// The edge lacks these flags.
    Edge(EdgeId, EdgeFlags),
    /// The operation is [`OpFlags::FIXED`].
    Fix(OpId),
    /// The block is [`BlockFlags::PINNED`].
    Pin(BlockId),
}

impl Body {
    /// Puts restrictions in force on a body that has none, and records those that change a flag.
    pub(super) fn impose(&mut self, restrictions: &[(OpId, Restriction)]) {
        let effective = restrictions
            .iter()
            .filter_map(|&(owner, restriction)| Some((owner, self.effective_part(restriction)?)));
        self.restrictions = effective.collect();
        self.set_restricted(true);
    }

    /// The same body without the restrictions whose operations the plan removes, if there are any.
    pub fn with_restrictions_lifted(&self, plan: &Plan) -> Option<Self> {
        if self.restrictions.iter().all(|&(owner, _)| plan.keeps(owner)) {
            return None;
        }
        let mut body = self.clone();
        body.set_restricted(false);
        let standing = self.restrictions.iter().filter(|&&(owner, _)| plan.keeps(owner));
        body.restrictions = standing.copied().collect();
        body.set_restricted(true);
        Some(body)
    }

    fn effective_part(&self, restriction: Restriction) -> Option<Restriction> {
        use Restriction::*;
        match restriction {
            KeepResults => self.flags.contains(BodyFlags::DROP_RESULTS).then_some(restriction),
            Value(value, flags) => Some(flags & self.values[value].flags)
                .filter(|flags| !flags.is_empty())
                .map(|flags| Value(value, flags)),
            Confine(value) => {
                (!self.values[value].flags.contains(ValueFlags::CONFINED)).then_some(restriction)
            }
            Edge(edge, flags) => Some(flags & self.edges[edge].flags)
                .filter(|flags| !flags.is_empty())
                .map(|flags| Edge(edge, flags)),
            Fix(op) => (!self.ops[op].flags.contains(OpFlags::FIXED)).then_some(restriction),
            Pin(block) => {
                (!self.blocks[block].flags.contains(BlockFlags::PINNED)).then_some(restriction)
            }
        }
    }

    fn set_restricted(&mut self, holds: bool) {
        for &(_, restriction) in &self.restrictions {
            match restriction {
                Restriction::KeepResults => self.flags.set(BodyFlags::DROP_RESULTS, !holds),
                Restriction::Value(value, flags) => self.values[value].flags.set(flags, !holds),
                Restriction::Confine(value) => {
                    self.values[value].flags.set(ValueFlags::CONFINED, holds)
                }
                Restriction::Edge(edge, flags) => self.edges[edge].flags.set(flags, !holds),
                Restriction::Fix(op) => self.ops[op].flags.set(OpFlags::FIXED, holds),
                Restriction::Pin(block) => self.blocks[block].flags.set(BlockFlags::PINNED, holds),
            }
        }
    }
}
