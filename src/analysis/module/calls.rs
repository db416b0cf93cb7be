//! The calls that no reference shows, by `rules/calls.dl`: those through pointers, and those that
//! outside code makes back into the program.
//!
//! Many calls share their targets, so targets come in sets. Listing each pair would be quadratic.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::Facts;
use super::pointers::PointerAnalysis;
use super::solver::Solver;
use crate::analysis::points_to::{Interest, PointsTo};
use crate::analysis::rules;
use crate::analysis::state::FunctionState;
use crate::analysis::view::View;
use crate::datalog::{Column, Error, Relation};
use crate::ir::{
    BodyFlags, Effects, Header, ImpliedBy, Kind, LinkFlags, OpId, Opcode, Owner, Rooting, Routine,
    SymbolId, Type, UseKind,
};

/// How much it takes for a call to happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    /// A reference shows it, so it is no [`PossibleCall`].
    Stated,
    /// The pointers allow it.
    Possible,
    /// Only if a function is called through a pointer of another signature.
    IfCast,
    /// Only if outside code calls a root by its name.
    IfNamed,
    /// Only if assembly text, or an operation of unknown meaning, calls its operand.
    IfOpaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PossibleCall {
    pub caller: SymbolId,
    /// `None` where the caller is outside code, or has no operations.
    pub op: Option<OpId>,
    pub likelihood: Likelihood,
    /// A position in [`PossibleCalls::sets`].
    pub targets: u32,
}

/// Among the live symbols.
#[derive(Default)]
pub struct PossibleCalls {
    /// Sorted.
    pub calls: Vec<PossibleCall>,
    pub sets: Vec<Vec<SymbolId>>,
}

/// What a set of targets stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Targets {
    /// An `s` of the rules.
    Resolved(u32),
    Class(u32),
    /// Those of a signature, by its number.
    EscapedAs(u32),
    Escaped,
    /// The functions that a C library calls if the program has them, such as `_write`.
    Hooks,
    /// Those that it has of its own, and that the program replaces, such as `malloc`.
    Replacements,
    Destructors,
    Roots,
}

const UNKNOWN_SIGNATURE: u32 = 0;

impl PossibleCalls {
    /// `header` gives `None` for a declaration that another input defines.
    pub fn new<'a>(
        solver: &'a Solver,
        header: &'a dyn Fn(SymbolId) -> Option<&'a Header>,
    ) -> Result<Self, Error> {
        let mut pointers = PointerAnalysis::default();
        pointers.catch_up(solver.live());
        let points_to = pointers.solution(solver.users(), Interest::Calls);
        let mut builder = Builder {
            solver,
            header,
            points_to: &points_to,
            facts: Facts::new(rules::CALL_TARGETS.clone(), u64::MAX),
            signatures: FxHashMap::from_iter([(Type::UNKNOWN, UNKNOWN_SIGNATURE)]),
            numbers: FxHashMap::default(),
            done: Self::default(),
        };
        builder.state_functions();
        let resolved = builder.state_calls();
        builder.facts.run()?;
        builder.add_indirect_calls(&resolved);
        builder.add_callbacks();
        let mut calls = builder.finish();
        calls.apply_user_rules(solver.first_facts());
        Ok(calls)
    }

    pub fn of(&self, caller: SymbolId) -> &[PossibleCall] {
        let rest = &self.calls[self.calls.partition_point(|call| call.caller < caller)..];
        &rest[..rest.partition_point(|call| call.caller == caller)]
    }

    fn apply_user_rules(&mut self, facts: &Facts) {
        for (name, is_allowed) in rules::NARROWING {
            let has_pairs = |&it: &Relation| facts.program.columns(it) == [Column::Symbol; 2];
            let relation = facts.program.relation(name).filter(has_pairs);
            let mut listed = BTreeMap::<_, FxHashSet<_>>::new();
            for row in relation.into_iter().flat_map(|it| facts.engine.rows(it)) {
                listed.entry(SymbolId::from_raw(row[0])).or_default().insert(row[1]);
            }
            for (caller, targets) in listed {
                self.narrow(caller, |target| targets.contains(&target.raw()) == is_allowed);
            }
        }
    }

    /// Keeps only the targets that `allows` among those of one function's calls.
    fn narrow(&mut self, caller: SymbolId, allows: impl Fn(SymbolId) -> bool) {
        let first = self.calls.partition_point(|call| call.caller < caller);
        for call in self.calls[first..].iter_mut().take_while(|call| call.caller == caller) {
            let targets = self.sets[call.targets as usize].iter().copied();
            let kept = targets.filter(|&target| allows(target)).collect();
            call.targets = self.sets.len() as u32;
            self.sets.push(kept);
        }
    }
}

struct Builder<'a, 'p> {
    solver: &'a Solver,
    header: &'a dyn Fn(SymbolId) -> Option<&'a Header>,
    points_to: &'p PointsTo,
    facts: Facts,
    signatures: FxHashMap<Type, u32>,
    numbers: FxHashMap<Targets, u32>,
    done: PossibleCalls,
}

impl<'a> Builder<'a, '_> {
    fn signature(&mut self, signature: Type) -> u32 {
        let next = self.signatures.len() as u32;
        *self.signatures.entry(signature).or_insert(next)
    }

    fn callable(&self, symbol: SymbolId) -> Option<&'a Header> {
        use Kind::*;
        (self.header)(symbol)
            .filter(|it| matches!(it.kind, Function | Alias | Declaration | Import))
    }

    fn state_functions(&mut self) {
        let points_to = self.points_to;
        points_to.facts.iter().for_each(|(relation, row)| self.facts.set(*relation, row, true));
        for (symbol, state) in self.solver.live().iter() {
            self.facts.set(rules::ROOT, &[symbol.raw()], true);
            let summary = &state.summary;
            let others = summary.references.iter().filter(|it| takes_address(it.0)).map(|it| it.1);
            for target in others.chain(summary.guarded.iter().map(|it| it.0)) {
                self.facts.set(rules::IS_ADDRESS_TAKEN, &[target.raw()], true);
            }
        }
        for (&class, callees) in &points_to.callees {
            for &function in &callees.functions {
                let Some(header) = self.callable(function) else { continue };
                let ty = if header.kind == Kind::Alias { Type::UNKNOWN } else { header.ty };
                let signature = self.signature(ty);
                self.facts.set(rules::POINTS_TO, &[class, function.raw()], true);
                self.facts.set(rules::HAS_SIGNATURE, &[function.raw(), signature], true);
            }
        }
        for &class in &points_to.registered {
            self.facts.set(rules::IS_REGISTERED, &[class], true);
        }
    }

    /// Gives each call's `s`.
    fn state_calls(&mut self) -> Vec<u32> {
        let (points_to, mut sets) = (self.points_to, FxHashMap::default());
        let mut resolved = Vec::with_capacity(points_to.calls.len());
        for call in &points_to.calls {
            let (signature, next) = (self.signature(call.signature), sets.len() as u32);
            let set = *sets.entry((call.class, signature)).or_insert(next);
            self.facts.set(rules::GOES_THROUGH, &[set, call.class], true);
            self.facts.set(rules::EXPECTS, &[set, signature], true);
            if points_to.callees[&call.class].holds_data && signature != UNKNOWN_SIGNATURE {
                self.facts.set(rules::HOLDS_DATA, &[set], true);
            }
            resolved.push(set);
        }
        resolved
    }

    fn add(&mut self, caller: SymbolId, op: Option<OpId>, likelihood: Likelihood, set: Targets) {
        let next = self.numbers.len() as u32;
        let targets = *self.numbers.entry(set).or_insert(next);
        self.done.calls.push(PossibleCall { caller, op, likelihood, targets });
    }

    fn add_indirect_calls(&mut self, resolved: &[u32]) {
        use Likelihood::*;
        let (solver, falls_back) = (self.solver, rules::derived(&self.facts.program, "falls_back"));
        for (call, &set) in self.points_to.calls.iter().zip(resolved) {
            if solver.live().get(call.caller).is_some_and(|it| has_stated_targets(it)) {
                continue;
            }
            let (signature, caller, op) =
                (self.signature(call.signature), call.caller, Some(call.op));
            self.add(caller, op, Possible, Targets::Resolved(set));
            self.add(caller, op, IfCast, Targets::Class(call.class));
            if self.facts.engine.contains(falls_back, &[set]) {
                self.add(caller, op, Possible, Targets::EscapedAs(signature));
                self.add(caller, op, Possible, Targets::EscapedAs(UNKNOWN_SIGNATURE));
                let likelihood = if signature == UNKNOWN_SIGNATURE { Possible } else { IfCast };
                self.add(caller, op, likelihood, Targets::Escaped);
                self.add(caller, op, IfNamed, Targets::Roots);
            }
        }
        for (caller, state) in solver.live().iter() {
            let view = state.view();
            let stating = view.body.symbol_uses.iter().filter(|it| it.kind == UseKind::MayCall);
            let stating: FxHashSet<_> = stating.map(|it| it.owner).collect();
            let is_opaque =
                |&op: &OpId| may_call_an_operand(&view, op) && !stating.contains(&Owner::Op(op));
            for op in view.all_ops().filter(is_opaque) {
                self.add(caller, Some(op), IfOpaque, Targets::Escaped);
            }
            if state.body.flags.contains(BodyFlags::CALLS_INDIRECTLY) {
                // A dispatcher stands for the calls with its signature.
                let dispatcher = (self.header)(caller).filter(|it| it.kind == Kind::Dispatch);
                let targets = match self.signature(dispatcher.map_or(Type::UNKNOWN, |it| it.ty)) {
                    UNKNOWN_SIGNATURE => Targets::Escaped,
                    signature => Targets::EscapedAs(signature),
                };
                self.add(caller, None, Possible, targets);
            }
            if (self.header)(caller).is_some_and(|it| it.kind == Kind::Dispatch && it.pinned) {
                self.add(caller, None, IfNamed, Targets::Roots);
            }
        }
    }

    fn add_callbacks(&mut self) {
        let references = self.solver.live().iter().flat_map(|(_, it)| &it.summary.references);
        let is_called = |&&(kind, target): &&(UseKind, SymbolId)| {
            let has_signature = || (self.header)(target).is_some_and(|it| it.ty != Type::UNKNOWN);
            matches!(kind, UseKind::Call | UseKind::MayCall)
                || kind == UseKind::Address && has_signature()
        };
        let called: FxHashSet<_> = references.filter(is_called).map(|it| it.1).collect();
        let installs =
            |&it: &SymbolId| (self.header)(it).is_some_and(|it| it.routine == Routine::Install);
        let has_installed_hooks = called.iter().any(installs);
        for outside in called {
            let is_outside = |it: &&Header| matches!(it.kind, Kind::Declaration | Kind::Import);
            let Some(header) = (self.header)(outside).filter(is_outside) else { continue };
            match header.routine {
                _ if !header.calls_back => {}
                Routine::Inspect | Routine::Copy | Routine::AtExit | Routine::Install => {}
                Routine::Unknown => {
                    self.add(outside, None, Likelihood::Possible, Targets::Escaped);
                    self.add(outside, None, Likelihood::Possible, Targets::Hooks);
                    self.add(outside, None, Likelihood::Possible, Targets::Destructors);
                    self.add(outside, None, Likelihood::IfNamed, Targets::Roots);
                }
                _ => {
                    self.add(outside, None, Likelihood::Possible, Targets::Hooks);
                    self.add(outside, None, Likelihood::IfNamed, Targets::Replacements);
                    if has_installed_hooks {
                        self.add(outside, None, Likelihood::Possible, Targets::Escaped);
                    }
                }
            }
        }
    }

    fn finish(mut self) -> PossibleCalls {
        let mut sets = vec![Vec::new(); self.numbers.len()];
        let mut add = |set: Targets, target: SymbolId| {
            self.numbers.get(&set).into_iter().for_each(|&it| sets[it as usize].push(target));
        };
        let rows = |name| self.facts.engine.rows(rules::derived(&self.facts.program, name));
        let symbol = SymbolId::from_raw;
        rows("may_enter").for_each(|row| add(Targets::Resolved(row[0]), symbol(row[1])));
        rows("points_to").for_each(|row| add(Targets::Class(row[0]), symbol(row[1])));
        rows("escaped_as").for_each(|row| add(Targets::EscapedAs(row[0]), symbol(row[1])));
        rows("has_escaped").for_each(|row| add(Targets::Escaped, symbol(row[0])));
        for (root, _) in self.solver.live().iter().filter(|(_, state)| state.links.is_root) {
            if (self.header)(root).is_some_and(|it| it.link_flags.contains(LinkFlags::DESTRUCTOR)) {
                add(Targets::Destructors, root);
            }
            let is_defined =
                |it: &&Header| matches!(it.kind, Kind::Function | Kind::Alias | Kind::Dispatch);
            let Some(header) = (self.header)(root).filter(is_defined) else { continue };
            match header.rooting {
                _ if &*header.name == "main" => continue,
                Rooting::Implied(ImpliedBy::Runtime, _) => add(Targets::Hooks, root),
                Rooting::Implied(ImpliedBy::Replacement, _) => add(Targets::Replacements, root),
                _ => {}
            }
            add(Targets::Roots, root);
        }
        sets.iter_mut().for_each(|set| set.sort_unstable());
        self.done.calls.retain(|call| !sets[call.targets as usize].is_empty());
        self.done.calls.sort_unstable();
        self.done.calls.dedup();
        PossibleCalls { sets, ..self.done }
    }
}

fn may_call_an_operand(view: &View<'_>, op: OpId) -> bool {
    matches!(view.body.ops[op].opcode, Opcode::Other | Opcode::Choice)
        && view.effects(op).contains(Effects::WRITE | Effects::DIVERGE | Effects::TRAP)
        && view.operands(op).any(|(_, value)| !view.body.values[value].ty.is_number())
}

fn takes_address(kind: UseKind) -> bool {
    matches!(kind, UseKind::Address | UseKind::Assembly | UseKind::MayCall)
}

/// Whether the format itself says where the calls of a body may go, as WebAssembly's tables do.
fn has_stated_targets(state: &FunctionState) -> bool {
    let references = &state.summary.references;
    let first = references.get(references.partition_point(|it| it.0 < UseKind::MayCall));
    state.known().added_uses.is_empty() && first.is_some_and(|it| it.0 == UseKind::MayCall)
}
