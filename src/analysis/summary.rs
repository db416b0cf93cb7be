//! What the module's rules need to know about one symbol. Most edits of a body leave it equal.

use smallvec::SmallVec;

use super::links::{Target, TargetFlags};
use super::local::cfg::{Cfg, WayOut, WaysOut};
use super::local::pointers::{Place, Pointers};
use super::references;
use super::values::addresses;
use super::view::View;
use crate::ir::{BodyFlags, Effects, SymbolId, UseKind};

/// Every list is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub is_root: bool,
    pub is_open: bool,
    pub references: Box<[(UseKind, SymbolId)]>,
    pub exposes: Box<[SymbolId]>,
    /// What a call of it may do, apart from what those that it `runs` do.
    pub effects: Effects,
    /// What it promises that a call does not do, whatever those do.
    pub rules_out: Effects,
    /// It promises that its own loops and recursion end, which does not bind those that it runs.
    pub progresses: bool,
    pub runs: Box<[SymbolId]>,
    /// The variable whose address it always returns.
    pub returns: Option<Box<Target>>,
}

impl Summary {
    pub fn new(view: &View<'_>) -> Self {
        Self::with_pointers(view, &Pointers::new(view))
    }

    pub fn with_pointers(view: &View<'_>, pointers: &Pointers) -> Self {
        let links = view.links;
        let (mut references, mut exposes) = (List::new(), List::new());
        references::for_each(view, pointers, |site| {
            references.extend((site.kind != UseKind::Pin).then_some((site.kind, site.target)));
            exposes.extend(site.exposes.then_some(site.target));
        });
        let mut summary = Self {
            is_root: links.is_root,
            is_open: links.is_open,
            references: sorted(references),
            exposes: sorted(exposes),
            ..Self::default()
        };
        if links.own.is(TargetFlags::EXACT)
            && view.body.has_code()
            && !view.body.flags.contains(BodyFlags::FROZEN)
        {
            summary.find_effects(view, pointers);
            summary.returns = addresses::returned(view, pointers).map(Box::new);
        } else if !links.own.is(TargetFlags::GLOBAL) {
            summary.effects = links.own.effects;
        }
        summary
    }

    fn find_effects(&mut self, view: &View<'_>, pointers: &Pointers) {
        self.rules_out = !view.links.own.effects;
        self.progresses = view.body.flags.contains(BodyFlags::PROGRESS);
        let mut runs = List::new();
        for op in view.all_ops() {
            let effects = view.body.ops[op].effects;
            match view.callee(op) {
                _ if effects.is_empty() => {}
                Some(callee) if (effects & callee.effects).is_empty() => {}
                Some(callee) if callee.is(TargetFlags::EXACT) => runs.push(callee.id),
                Some(callee) => self.effects |= effects & callee.effects,
                // A caller cannot see a function's locals, even those that escape.
                None if matches!(pointers.written(view, op), Some(Place::Local(_))) => {
                    self.effects |= effects - Effects::WRITE
                }
                None => self.effects |= view.effects(op),
            }
        }
        self.effects -= self.rules_out;
        // Nothing depends on whether a function that writes also ends, so that is not looked into.
        let writes = self.effects.intersects(Effects::WRITE | Effects::TRAP);
        if writes || may_loop_for_ever(view) {
            self.effects |= Effects::DIVERGE - self.rules_out;
        }
        if !(writes && (self.effects | self.rules_out).contains(Effects::UNWIND)) {
            self.runs = sorted(runs);
        }
    }

    /// Whether only a cycle of calls could keep it from ending.
    pub fn could_end(&self) -> bool {
        !(self.effects | self.rules_out).contains(Effects::DIVERGE)
    }
}

fn may_loop_for_ever(view: &View<'_>) -> bool {
    let cfg = Cfg::new(view);
    let ways_out = WaysOut::new(view, &cfg);
    cfg.order
        .iter()
        .any(|&block| cfg.closes_endless_loop(view, block) || ways_out.from(block) == WayOut::Never)
}

type List<T> = SmallVec<[T; 32]>;

fn sorted<T: Copy + Ord>(mut list: List<T>) -> Box<[T]> {
    list.sort_unstable();
    list.dedup();
    list[..].into()
}
