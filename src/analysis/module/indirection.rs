//! What the backward stage makes of the pointer analysis: dead slots, and the effects of indirect
//! calls. LLVM gets the former only from type metadata, in its virtual function elimination.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::table::only_in;
use crate::analysis::interprocedural::lookup;
use crate::analysis::points_to::{PointsTo, slot_target};
use crate::analysis::rules;
use crate::analysis::view::View;
use crate::ir::{Effects, OpId, SymbolId, ValueId};

#[derive(Clone, Default)]
pub struct Indirection {
    /// The solution whose facts the engine holds.
    stated: Arc<PointsTo>,
    pending: Option<Arc<PointsTo>>,
    /// The most that a call may do, for each class whose members are all known.
    effects: FxHashMap<u32, Effects>,
}

impl Indirection {
    pub fn take(&mut self, points_to: Arc<PointsTo>) {
        let is_stated = Arc::ptr_eq(&points_to, &self.stated) || points_to == self.stated;
        self.pending = (!is_stated).then_some(points_to);
    }

    pub fn is_pending(&self) -> bool {
        self.pending.is_some()
    }

    pub fn has_slots(&self) -> bool {
        !self.stated.slots.is_empty()
    }

    /// Puts back the references that slots stood for, so that changes to summaries find them.
    pub fn before_summaries(&self, facts: &mut Facts) {
        if self.is_pending() {
            self.state_slots_as_references(facts, true);
        }
    }

    /// States the new solution. Returns the symbols that either solution says anything about.
    pub fn after_summaries(&mut self, facts: &mut Facts) -> Vec<SymbolId> {
        let Some(new) = self.pending.take() else { return Vec::new() };
        let old = std::mem::replace(&mut self.stated, new.clone());
        let mut concerned = Vec::new();
        for (these, others, holds) in [(&new, &old, true), (&old, &new, false)] {
            only_in(&these.facts, &others.facts).for_each(|(it, row)| facts.set(*it, row, holds));
            concerned.extend(these.slots.iter().map(|slot| slot.0));
            concerned.extend(these.calls.iter().map(|call| call.caller));
        }
        self.state_slots_as_references(facts, false);
        concerned
    }

    fn state_slots_as_references(&self, facts: &mut Facts, holds: bool) {
        for (table, target) in &self.stated.slots {
            facts.set(rules::TAKES_ADDRESS, &[table.raw(), target.raw()], holds);
        }
    }

    /// `effects_of` gives those of a function.
    pub fn find_effects(
        &self,
        facts: &Facts,
        effects_of: impl Fn(SymbolId) -> Option<Effects>,
    ) -> FxHashMap<u32, Effects> {
        let leaks = rules::derived(&facts.program, "leaks");
        let resolved = self.stated.callees.iter().filter(|(class, callees)| {
            !callees.holds_data
                && !callees.functions.is_empty()
                && !facts.engine.contains(leaks, &[**class])
        });
        let union = |functions: &[SymbolId]| {
            functions.iter().map(|&it| effects_of(it)).collect::<Option<_>>()
        };
        resolved.filter_map(|(&class, it)| Some((class, union(&it.functions)?))).collect()
    }

    /// Returns the callers for which something may differ now.
    pub fn set_effects(&mut self, effects: FxHashMap<u32, Effects>) -> Vec<SymbolId> {
        let old = std::mem::replace(&mut self.effects, effects);
        let calls = self.stated.calls.iter();
        let differing = calls.filter(|call| old.get(&call.class) != self.effects.get(&call.class));
        differing.map(|call| call.caller).collect()
    }

    /// Of a body's indirect calls, as far as it does not know them yet.
    pub fn new_effects(&self, view: &View<'_>) -> Vec<(OpId, Effects)> {
        let calls =
            self.stated.calls_of(view.links.own.id).iter().filter(|it| !view.is_fixed(it.op));
        let known = |op| lookup(&view.known.indirect_calls, op).copied().unwrap_or(Effects::all());
        let found = calls.filter_map(|call| Some((call.op, *self.effects.get(&call.class)?)));
        found
            .map(|(op, effects)| (op, effects & known(op)))
            .filter(|&(op, it)| it != known(op))
            .collect()
    }

    /// The literals of a live table whose targets are dead. Only an unread slot allows that.
    pub fn dead_slots(&self, view: &View<'_>, is_live: impl Fn(SymbolId) -> bool) -> Vec<ValueId> {
        let is_dead = |target| {
            self.stated.slots.binary_search(&(view.links.own.id, target)).is_ok()
                && !is_live(target)
        };
        let fields = view.body.initializer.iter().filter(|_| self.has_slots());
        fields
            .filter(|field| slot_target(view, field).is_some_and(is_dead))
            .map(|it| it.value)
            .collect()
    }
}
