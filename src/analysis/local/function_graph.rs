//! The one graph of a function that constant propagation, liveness and need all work on.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::cfg::Cfg;
use super::memory_ssa::MemorySsa;
use super::pointers::Pointers;
use crate::analysis::view::View;

/// How control and data move through a body whose blocks are all reachable.
///
/// Removing operations and folding constants leave it valid. A part is rebuilt only when an edge
/// is cut or moved, or when more becomes known about a pointer.
#[derive(Clone)]
pub struct FunctionGraph {
    pub cfg: Arc<Cfg>,
    pub pointers: Arc<Pointers>,
    pub memory: Arc<MemorySsa>,
    /// What the last sweep found live whatever the rest of the program needs, if that still holds.
    pub always_live: Option<Arc<FixedBitSet>>,
}

impl FunctionGraph {
    pub fn new(view: &View<'_>, cfg: Arc<Cfg>) -> Self {
        let pointers = Arc::new(Pointers::new(view));
        Self {
            memory: Arc::new(MemorySsa::new(view, &cfg, &pointers)),
            cfg,
            pointers,
            always_live: None,
        }
    }

    /// Rebuilds what the plan's edits have outdated, and says whether that was anything.
    /// `new_cfg` is given if they have changed an edge.
    pub fn refresh(&mut self, view: &View<'_>, new_cfg: Option<Cfg>) -> bool {
        let has_new_cfg = new_cfg.map(|cfg| self.cfg = Arc::new(cfg)).is_some();
        // A cut edge takes its arguments along, which are uses of pointers.
        let loses_arguments = has_new_cfg && self.pointers.other_uses(view).next().is_some();
        if loses_arguments || !self.pointers.is_current(view) {
            *self = Self::new(view, self.cfg.clone());
        } else if has_new_cfg || !self.memory.is_current(view) {
            self.always_live = None;
            self.memory = Arc::new(MemorySsa::new(view, &self.cfg, &self.pointers));
        } else {
            return false;
        }
        true
    }
}
