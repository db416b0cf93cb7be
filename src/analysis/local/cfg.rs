//! The order and the predecessors of a body's reachable blocks.

use index_vec::{IndexVec, index_vec};

use crate::analysis::graph::{Frontier, Lists, NONE};
use crate::analysis::view::View;
use crate::ir::{BlockFlags, BlockId, Body, BodyFlags, EdgeId};

pub struct Cfg {
    /// Reverse postorder.
    pub order: Vec<BlockId>,
    rank: IndexVec<BlockId, u32>,
    incoming: Lists<(BlockId, EdgeId)>,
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
        Self { order, rank, incoming: Lists::new(blocks, edges.iter().copied()) }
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

    /// Whether the block closes a loop that may go round for ever.
    pub fn closes_endless_loop(&self, view: &View<'_>, block: BlockId) -> bool {
        let targets = view.edges(block).iter().map(|edge| view.target(edge));
        let mut headers = targets.filter(|&target| self.retreats(block, target));
        let Some(header) = headers.next() else { return false };
        // A terminator that closes two loops does not say which one its promise is about.
        let is_promised = promises_an_end(view, block) && headers.all(|other| other == header);
        !is_promised && !view.body.flags.contains(BodyFlags::PROGRESS)
    }

    pub fn dominance(&self, view: &View<'_>) -> Frontier {
        let edges: Vec<_> = self.edge_ends().collect();
        Frontier::new(view.body.blocks.len(), Body::ENTRY.raw(), &edges)
    }

    /// The source and target of each edge.
    pub fn edge_ends(&self) -> impl Iterator<Item = (u32, u32)> {
        self.order
            .iter()
            .flat_map(|&to| self.incoming(to).iter().map(move |&(from, _)| (from.raw(), to.raw())))
    }
}

pub fn promises_an_end(view: &View<'_>, block: BlockId) -> bool {
    view.body.blocks[block].flags.contains(BlockFlags::ENDS_FINITE_LOOP)
        && view.terminator(block).is_some()
}

/// For each block, the quickest way out of the function.
pub struct WaysOut(IndexVec<BlockId, WayOut>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WayOut {
    Here,
    Along(EdgeId),
    Never,
}

impl WaysOut {
    pub fn new(view: &View<'_>, cfg: &Cfg) -> Self {
        let mut ways = index_vec![WayOut::Never; view.body.blocks.len()];
        let mut found = Vec::with_capacity(cfg.order.len());
        found.extend(
            view.blocks().filter(|&block| cfg.reaches(block) && view.edges(block).is_empty()),
        );
        found.iter().for_each(|&exit| ways[exit] = WayOut::Here);
        let mut next = 0;
        while let Some(&block) = found.get(next) {
            next += 1;
            for &(from, edge) in cfg.incoming(block) {
                if ways[from] == WayOut::Never {
                    ways[from] = WayOut::Along(edge);
                    found.push(from);
                }
            }
        }
        Self(ways)
    }

    pub fn from(&self, block: BlockId) -> WayOut {
        self.0[block]
    }
}
