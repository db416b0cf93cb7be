//! The analyses of one function, and the loop that applies them until nothing more can go.

pub mod cfg;
mod clean;
pub mod dependences;
pub mod pointers;
mod ports;
mod sweep;
pub mod versions;

pub use clean::finish;
pub use ports::{Demands, drop_unneeded};

use bitflags::bitflags;

use super::Level;
use super::values::{self, Folded};
use super::view::View;
use crate::ir::{BlockId, BodyFlags, EdgeFlags, EdgeId, Effects, Exit, Opcode, Reason};
use cfg::Cfg;
use pointers::Pointers;
use versions::Versions;

/// How control and data move through a body whose blocks are all reachable.
pub struct Flow {
    pub cfg: Cfg,
    pub pointers: Pointers,
    pub versions: Versions,
}

impl Flow {
    pub fn new(view: &View<'_>) -> Self {
        Self::with_cfg(view, Cfg::new(view))
    }

    fn with_cfg(view: &View<'_>, cfg: Cfg) -> Self {
        let pointers = Pointers::new(view);
        let versions = Versions::new(view, &cfg, &pointers);
        Self { cfg, pointers, versions }
    }
}

bitflags! {
    /// The analyses that may find something new in a body.
    #[derive(Clone, Copy)]
    pub struct Due: u8 {
        const FOLD = 1;
        const SWEEP = 2;
    }
}

/// Extends the view's plan to a fixpoint. Gives the pointers of what remains.
pub fn simplify(view: &mut View<'_>, level: Level, mut due: Due) -> Pointers {
    let is_frozen = view.body.flags.contains(BodyFlags::FROZEN);
    if level == Level::Functions || !view.body.has_code() || is_frozen {
        return Pointers::new(view);
    }
    loop {
        match pass(view, level, due) {
            Some(pointers) => return pointers,
            None => due = Due::all(),
        }
    }
}

/// `None` if another pass may find more.
fn pass(view: &mut View<'_>, level: Level, mut due: Due) -> Option<Pointers> {
    let edits = view.plan.edits();
    let cfg = remove_unreachable(view, level);
    if view.plan.edits() != edits {
        due = Due::all();
    }
    let flow = Flow::with_cfg(view, cfg);
    if level == Level::All && due.contains(Due::FOLD) {
        match values::fold(view, &flow) {
            Folded::Flow => return None,
            Folded::Constants => due |= Due::SWEEP,
            Folded::Nothing => {}
        }
    }
    if !due.contains(Due::SWEEP) {
        return Some(flow.pointers);
    }
    let edits = view.plan.edits();
    if sweep::sweep(view, &flow) || clean::clean(view, &flow.cfg) {
        return None;
    }
    let mut pointers = flow.pointers;
    if view.plan.edits() == edits {
        return Some(pointers);
    }
    // A local that stays may have lost the uses by which it escaped.
    let escaped = pointers.escaping_locals(view);
    pointers.forget_removed(view);
    (pointers.escaping_locals(view) == escaped).then_some(pointers)
}

fn remove_unreachable(view: &mut View<'_>, level: Level) -> Cfg {
    let body = view.body;
    for block in body.blocks.indices() {
        if view.plan.has_block(block)
            && let Some(edge) = needless_catch(view, block, level)
        {
            view.set_exit(block, Exit::Only(edge, Reason::NoUnwind));
        }
    }
    let cfg = Cfg::new(view);
    for block in body.blocks.indices() {
        if view.plan.has_block(block) && !cfg.reaches(block) {
            view.edit().remove_block(body, block, Reason::Unreachable);
        }
    }
    cfg
}

/// The normal edge of a block that waits for an unwinding that cannot happen.
pub fn needless_catch(view: &View<'_>, block: BlockId, level: Level) -> Option<EdgeId> {
    view.terminator(block)
        .filter(|&op| view.body.ops[op].opcode == Opcode::Catch && !view.is_fixed(op))?;
    let effects = view.caught(block).map_or(Effects::empty(), |op| view.effects(op));
    let is_needless =
        if level == Level::All { !effects.contains(Effects::UNWIND) } else { effects.is_empty() };
    view.edges(block)
        .first()
        .filter(|&edge| is_needless && view.body.edges[edge].flags.contains(EdgeFlags::ALONE))
}
