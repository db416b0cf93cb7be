//! The control-flow graph of a body's reachable blocks, with dominance and control dependence.
//!
//! Control dependences are post-dominance frontiers (Cytron and others, "Efficiently computing
//! static single assignment form and the control dependence graph", 1991).

use std::sync::OnceLock;

use index_vec::{IndexVec, index_vec};

use crate::analysis::graph::frontier::Frontiers;
use crate::analysis::graph::lists::{Lists, NONE};
use crate::analysis::view::View;
use crate::ir::{BlockFlags, BlockId, Body, BodyFlags, EdgeId};

pub struct Cfg {
    /// Reverse postorder.
    pub order: Vec<BlockId>,
    rank: IndexVec<BlockId, u32>,
    incoming: Lists<(BlockId, EdgeId)>,
    ways_out: IndexVec<BlockId, WayOut>,
    control: OnceLock<Option<Box<Frontiers>>>,
}

/// A block's shortest way out of the function. A dead branch is cut down to that edge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WayOut {
    Here,
    Along(EdgeId),
    Never,
}

impl Cfg {
    pub fn new(view: &View<'_>) -> Self {
        let blocks = view.body.blocks.len();
        let mut rank = index_vec![NONE; blocks];
        let (mut order, mut path) = (Vec::with_capacity(blocks), Vec::new());
        let mut edges = Vec::with_capacity(view.body.edges.len());
        if blocks > 0 {
            rank[Body::ENTRY] = 0;
            path.push((Body::ENTRY, view.edges(Body::ENTRY).iter()));
        }
        while let Some((block, remaining)) = path.last_mut() {
            let Some(edge) = remaining.next() else {
                order.push(*block);
                path.pop();
                continue;
            };
            let target = view.target(edge);
            edges.push((target.raw(), (*block, edge)));
            if std::mem::replace(&mut rank[target], 0) == NONE {
                path.push((target, view.edges(target).iter()));
            }
        }
        order.reverse();
        order.iter().zip(0..).for_each(|(&block, position)| rank[block] = position);
        let (incoming, ways_out) =
            (Lists::new(blocks, edges.iter().copied()), index_vec![WayOut::Never; blocks]);
        let mut cfg = Self { order, rank, incoming, ways_out, control: OnceLock::new() };
        cfg.find_ways_out(view);
        cfg
    }

    /// A breadth-first search backwards from the blocks without edges.
    fn find_ways_out(&mut self, view: &View<'_>) {
        let mut found = Vec::with_capacity(self.order.len());
        found.extend(
            view.blocks().filter(|&block| self.reaches(block) && view.edges(block).is_empty()),
        );
        found.iter().for_each(|&exit| self.ways_out[exit] = WayOut::Here);
        let mut next = 0;
        while let Some(&block) = found.get(next) {
            next += 1;
            for &(from, edge) in self.incoming.get(block.raw()) {
                if self.ways_out[from] == WayOut::Never {
                    self.ways_out[from] = WayOut::Along(edge);
                    found.push(from);
                }
            }
        }
    }

    pub fn way_out(&self, block: BlockId) -> WayOut {
        self.ways_out[block]
    }

    pub fn reaches(&self, block: BlockId) -> bool {
        self.rank[block] != NONE
    }

    pub fn incoming(&self, block: BlockId) -> &[(BlockId, EdgeId)] {
        self.incoming.get(block.raw())
    }

    /// Every cycle has such an edge.
    pub fn retreats(&self, from: BlockId, to: BlockId) -> bool {
        self.rank[to] <= self.rank[from]
    }

    pub fn has_loops(&self) -> bool {
        let is_header = |&block| self.incoming(block).iter().any(|it| self.retreats(it.0, block));
        self.order.iter().any(is_header)
    }

    /// Whether the block closes a loop that may go round for ever.
    pub fn closes_endless_loop(&self, view: &View<'_>, block: BlockId) -> bool {
        let targets = view.edges(block).iter().map(|edge| view.target(edge));
        let mut headers = targets.filter(|&target| self.retreats(block, target));
        let Some(header) = headers.next() else { return false };
        // A terminator that closes two loops does not say which one its promise is about.
        let is_promised = promises_an_end(view, block) && headers.all(|other| other == header);
        !is_promised && !view.body.flags.contains(BodyFlags::PROGRESS)
    }

    pub fn may_loop_for_ever(&self, view: &View<'_>) -> bool {
        let mut blocks = self.order.iter().filter(|&&block| view.plan.has_block(block));
        blocks.any(|&it| self.closes_endless_loop(view, it) || self.way_out(it) == WayOut::Never)
    }

    pub fn dominance(&self) -> Frontiers {
        Frontiers::new(self.rank.len(), Body::ENTRY.raw(), &Vec::from_iter(self.edge_ends()))
    }

    /// A block's frontier holds the blocks whose branches decide whether it runs. `None` if nothing
    /// branches.
    pub fn control_dependence(&self, view: &View<'_>) -> Option<&Frontiers> {
        let compute = || {
            self.order.iter().find(|&&block| view.edges(block).len() > 1)?;
            // A block that never leaves counts as an exit, so that the way into it is a dependence.
            let is_exit = |block: &&BlockId| !matches!(self.way_out(**block), WayOut::Along(_));
            let end = self.rank.len() as u32;
            let exits = self.order.iter().filter(is_exit).map(|exit| (end, exit.raw()));
            let edges: Vec<_> =
                self.edge_ends().map(|(from, to)| (to, from)).chain(exits).collect();
            Some(Box::new(Frontiers::new(self.rank.len() + 1, end, &edges)))
        };
        self.control.get_or_init(compute).as_deref()
    }

    /// The source and target of each edge.
    fn edge_ends(&self) -> impl Iterator<Item = (u32, u32)> {
        self.order
            .iter()
            .flat_map(|&to| self.incoming(to).iter().map(move |&(from, _)| (from.raw(), to.raw())))
    }
}

pub fn promises_an_end(view: &View<'_>, block: BlockId) -> bool {
    view.body.blocks[block].flags.contains(BlockFlags::ENDS_FINITE_LOOP)
        && view.terminator(block).is_some()
}
