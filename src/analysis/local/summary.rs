//! One symbol's facts for `rules/reach.dl` and `rules/effects.dl`. Most edits of a body leave them
//! equal, which spares the whole-program work.

use smallvec::SmallVec;

use super::cfg::Cfg;
use super::fills::{filled_argument, writes_own_object};
use super::pointers::Pointers;
use super::symbol_uses;
use crate::analysis::level::Level;
use crate::analysis::view::View;
use crate::ir::{BodyFlags, Effects, SymbolId, UseKind};
use crate::link::TargetFlags;

/// Every list is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub is_root: bool,
    /// It may have uses that the program does not show, or another body at run time.
    pub is_open: bool,
    pub references: Box<[(UseKind, SymbolId)]>,
    /// Symbols that it keeps alive only while the second of the pair is live.
    pub guarded: Box<[(SymbolId, SymbolId)]>,
    /// The symbols that it uses by more than a direct call, load or store.
    pub exposes: Box<[SymbolId]>,
    /// What a call of it may do, apart from what those that it `runs` do.
    pub effects: Effects,
    /// What it promises that a call does not do, whatever those do.
    pub rules_out: Effects,
    /// It promises that its own loops and recursion end, which does not bind those that it runs.
    pub progresses: bool,
    /// The callees whose effects are its own.
    pub runs: Box<[SymbolId]>,
    /// The argument whose buffer is all that it writes.
    pub fills: Option<u32>,
}

impl Summary {
    /// `cfg` is `None` for a body that is not analysed.
    pub fn new(view: &View<'_>, pointers: &Pointers, cfg: Option<&Cfg>) -> Self {
        let (mut references, mut guarded, mut exposes) = (List::new(), List::new(), List::new());
        symbol_uses::for_each(view, pointers, |site| {
            match site.guard {
                _ if !site.kind.keeps_alive() => {}
                Some(guard) => guarded.push((site.target, guard)),
                None => references.push((site.kind, site.target)),
            }
            exposes.extend(site.exposes.then_some(site.target));
        });
        let (links, body) = (view.links, view.body);
        let mut summary = Self {
            is_root: links.is_root,
            is_open: links.is_open,
            references: sorted(references),
            guarded: sorted(guarded),
            exposes: sorted(exposes),
            ..Self::default()
        };
        let is_frozen = body.flags.contains(BodyFlags::FROZEN);
        if links.own.is(TargetFlags::EXACT) && body.has_code() && !is_frozen {
            summary.find_effects(view, pointers, cfg);
        } else if !links.own.is(TargetFlags::GLOBAL) {
            summary.effects = links.own.effects;
        }
        summary
    }

    /// LLVM's counterpart is FunctionAttrs, with `rules/effects.dl` for the calls.
    fn find_effects(&mut self, view: &View<'_>, pointers: &Pointers, cfg: Option<&Cfg>) {
        self.rules_out = !view.links.own.effects;
        self.progresses = view.body.flags.contains(BodyFlags::PROGRESS);
        let mut runs = List::new();
        for op in view.all_ops().filter(|&op| !view.body.ops[op].effects.is_empty()) {
            let effects = view.effects(op);
            match view.callee(op).filter(|callee| callee.is(TargetFlags::EXACT)) {
                _ if writes_own_object(view, pointers, op) => {
                    self.effects |= effects - Effects::WRITE
                }
                Some(callee) if !(view.body.ops[op].effects & callee.effects).is_empty() => {
                    runs.push(callee.id)
                }
                _ => self.effects |= effects,
            }
        }
        self.effects -= self.rules_out;
        self.fills = cfg
            .filter(|_| view.level == Level::All)
            .and_then(|cfg| filled_argument(view, cfg, pointers));
        // A call that writes stays anyway, so whether it also ends is not looked into.
        let is_always_called =
            self.effects.intersects(Effects::WRITE | Effects::TRAP) && self.fills.is_none();
        let may_loop = |cfg: &Cfg| cfg.may_loop_for_ever(view);
        if is_always_called || cfg.map_or_else(|| may_loop(&Cfg::new(view)), may_loop) {
            self.effects |= Effects::DIVERGE - self.rules_out;
        }
        if !(is_always_called && (self.effects | self.rules_out).contains(Effects::UNWIND)) {
            self.runs = sorted(runs);
        }
        // `writes` does not tell traps from writes, so a function that may trap fills nothing.
        let may_trap = || view.all_ops().any(|op| view.effects(op).contains(Effects::TRAP));
        self.fills = self.fills.filter(|_| !may_trap());
    }

    /// Whether only a cycle of calls could keep it from ending.
    pub fn could_end(&self) -> bool {
        !(self.effects | self.rules_out).contains(Effects::DIVERGE)
    }
}

type List<T> = SmallVec<[T; 32]>;

fn sorted<T: Copy + Ord>(mut list: List<T>) -> Box<[T]> {
    list.sort_unstable();
    list.dedup();
    list[..].into()
}
