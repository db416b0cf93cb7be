//! Dominance in structured code, which needs no graph.

use crate::formats::wasm::decode::{Construct, Local};

/// Where an instruction stands among the constructs.
#[derive(Clone, Copy)]
pub(super) struct Place {
    depth: u32,
    arm: u32,
}

/// The arms of the constructs around an instruction.
#[derive(Default)]
pub(super) struct Nesting {
    /// For each, its number and the position here of the innermost that is a loop, or 0.
    open: Vec<(u32, u32)>,
    arms: u32,
}

impl Nesting {
    pub fn open(&mut self, construct: Construct) {
        let outer = self.open.last().map_or(0, |&(_, innermost_loop)| innermost_loop);
        let own = if construct == Construct::Loop { self.open.len() as u32 } else { outer };
        self.arms += 1;
        self.open.push((self.arms, own));
    }

    pub fn next_arm(&mut self) {
        self.arms += 1;
        self.open.last_mut().into_iter().for_each(|(arm, _)| *arm = self.arms);
    }

    pub fn close(&mut self) {
        self.open.pop();
    }

    pub fn place(&self) -> Place {
        Place { depth: self.open.len() as u32 - 1, arm: self.open[self.open.len() - 1].0 }
    }

    /// An instruction dominates the rest of its arm.
    pub fn is_dominated_by(&self, earlier: Place) -> bool {
        self.open.get(earlier.depth as usize).is_some_and(|&(arm, _)| arm == earlier.arm)
    }

    /// Whether a local is at `at` as it was at its latest access. The text has no write since then,
    /// but a later one may come round a loop that has begun meanwhile.
    pub fn still_holds(&self, local: &Local, latest: Place, at: usize) -> bool {
        let same_round = latest.depth >= self.innermost_loop();
        self.is_dominated_by(latest)
            && (same_round || local.last_set.is_none_or(|set| (set as usize) < at))
    }

    pub fn innermost_loop(&self) -> u32 {
        self.open.last().map_or(0, |&(_, innermost_loop)| innermost_loop)
    }
}
