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

/// Extends the view's plan to a fixpoint.
pub fn simplify(view: &mut View<'_>, level: Level, mut due: Due) {
    if level > Level::Functions
        && view.body.has_code()
        && !view.body.flags.contains(BodyFlags::FROZEN)
    {
        while pass(view, level, due) {
            due = Due::all();
        }
    }
}

/// Says whether another pass may find more.
fn pass(view: &mut View<'_>, level: Level, mut due: Due) -> bool {
    let edits = view.plan.edits();
    let cfg = remove_unreachable(view, level);
    if view.plan.edits() != edits {
        due = Due::all();
    }
    let flow = Flow::with_cfg(view, cfg);
    if level == Level::All && due.contains(Due::FOLD) {
        match values::fold(view, &flow) {
            Folded::Flow => return true,
            Folded::Constants => due |= Due::SWEEP,
            Folded::Nothing => {}
        }
    }
    if !due.contains(Due::SWEEP) {
        return false;
    }
    let edits = view.plan.edits();
    if sweep::sweep(view, &flow) {
        return true;
    }
    let again = view.plan.edits() != edits
        && flow.pointers.escaping_locals() > 0
        && frees_a_local(view, &flow.pointers);
    clean::clean(view, &flow.cfg) || again
}

fn remove_unreachable(view: &mut View<'_>, level: Level) -> Cfg {
    let body = view.body;
    for block in body.blocks.indices() {
        if view.plan.has_block(block)
            && let Some(edge) = needless_catch(view, block, level)
        {
            view.edit().set_exit(block, Exit::Only(edge, Reason::NoUnwind));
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

/// Whether a local that stays has lost the uses by which it escaped.
fn frees_a_local(view: &View<'_>, before: &Pointers) -> bool {
    let escaped =
        before.locals.iter().filter(|local| local.escapes && view.plan.removal(local.op).is_none());
    escaped.count() != Pointers::new(view).escaping_locals()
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
