//! The backward stage: `rules/reach.dl`, `effects.dl`, `need.dl` and `slots.dl` as one program.
//!
//! It finds which symbols are still reached, which of them escape, what their calls may do, and
//! which arguments, results and globals nothing needs. LLVM spreads this over GlobalDCE,
//! FunctionAttrs, DeadArgumentElimination and GlobalOpt.

use std::sync::Arc;

use super::facts::Facts;
use super::indirection::Indirection;
use super::stage::Analysis;
use super::table::{Entry, SymbolUsers, Table};
use crate::analysis::interprocedural::{
    Behaviour, InterproceduralFacts, LatticeKey, Part, extend_sorted, lookup,
};
use crate::analysis::local::demands::Demands;
use crate::analysis::local::function_graph::FunctionGraph;
use crate::analysis::local::initializer;
use crate::analysis::local::pointers::{Access, Base, Use, accessed_type, filled_operand};
use crate::analysis::local::simplify::{PendingPasses, needless_catch};
use crate::analysis::local::summary::Summary;
use crate::analysis::points_to::{self, PointsTo};
use crate::analysis::rules;
use crate::analysis::sccp::lattice::Lattice;
use crate::analysis::state::FunctionState;
use crate::analysis::view::View;
use crate::datalog::{Error, Relation};
use crate::ir::{Effects, OpId, Opcode, SymbolId, UseKind};
use crate::link::TargetFlags;

/// All that the stage reads of one symbol.
#[derive(PartialEq)]
pub struct BackwardSummary {
    summary: Arc<Summary>,
    pub demands: Demands,
    /// For a global whose initialiser is known.
    initializer: Option<Initializer>,
    has_indirection: bool,
}

struct Initializer(FunctionState);

impl PartialEq for Initializer {
    fn eq(&self, other: &Self) -> bool {
        self.0.has_code_of(&other.0)
    }
}

#[derive(Clone)]
pub struct Backward {
    pub facts: Facts,
    summaries: Table<Summary>,
    indirection: Indirection,
    /// How many symbols have slots or indirect calls.
    indirect_symbols: usize,
    reach: Relation,
    escapes: Relation,
    needed: Relation,
    stored: Relation,
    effects: [(Relation, Effects); 3],
}

impl Default for Backward {
    fn default() -> Self {
        let derived = |name| rules::derived(&rules::ALL, name);
        Self {
            facts: Facts::with_demands(rules::ALL.clone()),
            summaries: Table::default(),
            indirection: Indirection::default(),
            indirect_symbols: 0,
            reach: derived("reach"),
            escapes: derived("escapes"),
            needed: derived("needed"),
            stored: derived("is_stored_to"),
            effects: [
                (derived("writes"), Effects::WRITE | Effects::TRAP),
                (derived("unwinds"), Effects::UNWIND),
                (derived("diverges"), Effects::DIVERGE),
            ],
        }
    }
}

impl Analysis for Backward {
    type Summary = BackwardSummary;

    fn summarise(state: &FunctionState) -> Arc<BackwardSummary> {
        let (view, own) = (state.view(), state.links.own);
        let demands = match &state.graph {
            Some(graph) => Demands::new(&view, graph),
            None => Demands::without_graph(&view),
        };
        let is_known =
            own.is(TargetFlags::GLOBAL | TargetFlags::EXACT) && !state.body.initializer.is_empty();
        let initializer = is_known.then(|| Initializer(state.clone()));
        let (summary, has_indirection) = (state.summary.clone(), points_to::has_indirection(&view));
        Arc::new(BackwardSummary { summary, demands, initializer, has_indirection })
    }

    fn solve(
        &mut self,
        changed: &[Entry<BackwardSummary>],
        all: &Table<BackwardSummary>,
        users: &SymbolUsers,
    ) -> Result<Vec<SymbolId>, Error> {
        if changed.is_empty() && !self.indirection.is_pending() {
            return Ok(Vec::new());
        }
        self.indirection.before_summaries(&mut self.facts);
        // The symbols about which their users may now learn something else.
        let mut differing = Vec::new();
        let (none, mut old_summaries) = (Demands::default(), Vec::with_capacity(changed.len()));
        for (symbol, old) in changed {
            let (old, new) = (old.as_deref(), all.get(*symbol).map(|new| &**new));
            self.indirect_symbols += usize::from(new.is_some_and(|it| it.has_indirection));
            self.indirect_symbols -= usize::from(old.is_some_and(|it| it.has_indirection));
            let summary = new.map(|new| new.summary.clone());
            old_summaries.push((*symbol, self.summaries.replace(*symbol, summary)));
            let [before, after] = [old, new].map(|it| it.map_or(&none, |it| &it.demands));
            for (these, others, holds) in [(after, before, true), (before, after, false)] {
                self.facts.state_needs(these, others, holds);
                self.facts.state_exposures(*symbol, these, others, holds);
            }
            let [before, after] =
                [old, new].map(|it| it.map(|it| (it.summary.fills, &it.initializer)));
            differing.extend((before != after).then_some(*symbol));
        }
        self.facts.summarise(&old_summaries, &self.summaries, users);
        let mut stale = self.indirection.after_summaries(&mut self.facts);
        self.facts.run()?;
        let effects =
            self.indirection.find_effects(&self.facts, |it| Some(self.behaviour(it)?.effects));
        stale.extend(self.indirection.set_effects(effects));

        let effects = self.effects.iter().map(|effect| effect.0);
        for relation in effects.chain([self.escapes, self.needed, self.stored]) {
            differing.extend(self.facts.changed(relation));
        }
        if self.indirection.has_slots() {
            differing.extend(self.facts.changed(self.reach));
        }
        differing.sort_unstable();
        differing.dedup();
        let users = differing.into_iter().flat_map(|symbol| users.with_itself(symbol));
        Ok(users.chain(self.facts.changed(self.reach)).chain(stale).collect())
    }

    fn apply(
        &self,
        state: &Arc<FunctionState>,
        all: &Table<BackwardSummary>,
    ) -> Option<Arc<FunctionState>> {
        let (own, old) = (state.links.own.id, state.known());
        if !self.facts.holds(self.reach, own) {
            return None;
        }
        let is_sealed = !self.facts.holds(self.escapes, own);
        let mut news = InterproceduralFacts::default();
        if state.graph.is_some() {
            news.callees = self.new_behaviours(state);
            news.indirect_calls = self.indirection.new_effects(&state.view());
            news.loads = self.new_loads(state, all);
            let droppable = all.get(own)?.demands.droppable.iter().copied();
            news.unneeded =
                droppable.filter(|&key| self.is_unneeded(key) && !old.is_unneeded(key)).collect();
        }
        news.dead_slots =
            self.indirection.dead_slots(&state.view(), |it| self.facts.holds(self.reach, it));
        if is_sealed == old.is_sealed && news == *InterproceduralFacts::NONE {
            return Some(state.clone());
        }
        let has_loads = !news.loads.is_empty();
        let has_unneeded = !news.unneeded.is_empty() || !news.dead_slots.is_empty();
        let mut known = InterproceduralFacts { is_sealed, ..old.clone() };
        extend_sorted(&mut known.callees, news.callees, |entry| entry.0);
        extend_sorted(&mut known.indirect_calls, news.indirect_calls, |entry| entry.0);
        extend_sorted(&mut known.loads, news.loads, |entry| entry.0);
        extend_sorted(&mut known.unneeded, news.unneeded, |&key| key);
        extend_sorted(&mut known.dead_slots, news.dead_slots, |&literal| literal);
        let mut new = state.knowing(known.with_addresses());

        let change = call_change(&state.view(), &new.view(), state.graph.as_ref());
        if change == CallChange::Fills {
            new.graph = None;
        }
        let is_new = has_loads || change != CallChange::None;
        Some(Arc::new(if is_new || has_unneeded {
            // A known result may have waited for its call to lose its effects.
            let is_result = |((_, part), _): &(LatticeKey, _)| matches!(part, Part::Result(_));
            let may_fold = has_loads
                || change == CallChange::Fills
                || change == CallChange::Effects && old.constants.iter().any(is_result);
            let pending = if may_fold { PendingPasses::all() } else { PendingPasses::SWEEP };
            new.simplified(pending, is_new)
        } else {
            new
        }))
    }
}

impl Backward {
    pub fn has_indirection(&self) -> bool {
        self.indirect_symbols > 0
    }

    /// The pointer analysis for the next solve. Without one, every slot stays.
    pub fn take_pointers(&mut self, points_to: Arc<PointsTo>) {
        self.indirection.take(points_to);
    }

    fn is_unneeded(&self, (symbol, part): LatticeKey) -> bool {
        let is_needed =
            |it: Part| self.facts.engine.contains(self.needed, &[symbol.raw(), it.number()]);
        // A read at an unknown offset may later turn out to be a read of this byte.
        let may_become_needed = matches!(part, Part::Byte(_)) && is_needed(Part::AllBytes);
        !(self.facts.holds(self.escapes, symbol) || is_needed(part) || may_become_needed)
    }

    fn behaviour(&self, function: SymbolId) -> Option<Behaviour> {
        let fills = self.summaries.get(function)?.fills;
        let found = self.effects.iter().filter(|effect| self.facts.holds(effect.0, function));
        let effects: Effects = found.map(|effect| effect.1).collect();
        Some(Behaviour {
            effects: if fills.is_some() { effects - Effects::TRAP } else { effects },
            fills,
        })
    }

    /// Of the functions that a body calls or registers, as far as it does not know them yet.
    fn new_behaviours(&self, state: &FunctionState) -> Vec<(SymbolId, Behaviour)> {
        let folded = state.known().addresses.iter().map(|(_, target)| target);
        let named = state.links.targets.iter().flatten().chain(folded);
        let functions = named.filter(|it| it.is(TargetFlags::EXACT) && !it.is(TargetFlags::GLOBAL));
        let is_used = |id: SymbolId| {
            let references = &state.summary.references;
            [UseKind::Call, UseKind::Address]
                .iter()
                .any(|&kind| references.binary_search(&(kind, id)).is_ok())
        };
        let behaviours = functions.filter_map(|it| Some((it.id, self.behaviour(it.id)?)));
        behaviours.filter(|&(id, new)| new != state.known().behaviour(id) && is_used(id)).collect()
    }

    /// The loads from globals that nothing writes, as far as the function does not know them yet.
    fn new_loads(
        &self,
        state: &FunctionState,
        all: &Table<BackwardSummary>,
    ) -> Vec<(OpId, Lattice)> {
        let initializer_of = |global: SymbolId| {
            let Initializer(state) = all.get(global)?.initializer.as_ref()?;
            let may_change =
                [self.escapes, self.stored].iter().any(|&it| self.facts.holds(it, global));
            (state.links.own.is(TargetFlags::IMMUTABLE) || !may_change).then_some(state)
        };
        let mut loaded = state.summary.references.iter().filter(|(kind, _)| *kind == UseKind::Load);
        let Some(graph) =
            state.graph.as_ref().filter(|_| loaded.any(|it| initializer_of(it.1).is_some()))
        else {
            return Vec::new();
        };
        let view = state.view();
        let evaluate = |Use { op, pointer, access, .. }: Use| {
            let (Opcode::Load(width), Base::Symbol(address), Access::Read) =
                (view.body.ops[op].opcode, pointer.base, access)
            else {
                return None;
            };
            let global = view.symbol(address).filter(|it| it.is(TargetFlags::EXACT))?;
            let holder = initializer_of(global.id)?.view();
            let value =
                initializer::load(&holder, pointer.offset, width, accessed_type(&view, op))?;
            Some((
                op,
                if global.is(TargetFlags::FOREIGN) { value.in_another_file() } else { value },
            ))
        };
        let loads = graph.pointers.uses(&view).filter_map(evaluate);
        loads.filter(|(op, value)| lookup(&view.known.loads, *op) != Some(value)).collect()
    }
}

/// What new facts about callees mean for a body, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CallChange {
    None,
    /// A call has lost effects that made a difference.
    Effects,
    /// A call only fills an argument, so a local may have ceased to escape.
    Fills,
}

fn call_change(before: &View<'_>, after: &View<'_>, graph: Option<&FunctionGraph>) -> CallChange {
    if (&before.known.callees, &before.known.indirect_calls)
        == (&after.known.callees, &after.known.indirect_calls)
    {
        return CallChange::None;
    }
    let of_call = |op: OpId| {
        let (old, new) = (before.effects(op), after.effects(op));
        // The rules follow the effects of direct calls by themselves.
        let is_in_summary = after.callee(op).is_none() || filled_operand(after, op).is_some();
        let filled = [before, after].map(|view| filled_operand(view, op));
        let is_pointer = |&position: &usize| {
            graph.is_none_or(|it| it.pointers.operand(after, op, position).is_some())
        };
        match filled[0] == filled[1] {
            false if filled.iter().flatten().any(is_pointer) => CallChange::Fills,
            false => CallChange::Effects,
            true if old != new && (new.is_empty() || is_in_summary) => CallChange::Effects,
            true => CallChange::None,
        }
    };
    let calls = after.all_ops().filter(|&op| matches!(after.body.ops[op].opcode, Opcode::Call(_)));
    let frees_a_catch = after.blocks().any(|block| needless_catch(after, block).is_some());
    let least = if frees_a_catch { CallChange::Effects } else { CallChange::None };
    calls.map(of_call).fold(least, CallChange::max)
}
