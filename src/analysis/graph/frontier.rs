//! Dominance frontiers on demand, after Sreedhar and Gao ("A linear time algorithm for placing
//! phi-nodes", 1995). Listing them all is quadratic in a deep nest of loops.
//!
//! The frontier of a node is the targets, no deeper than itself, of the edges that leave its subtree.

use super::dominators::Dominators;
use super::lists::{Lists, NONE};

pub struct Frontiers {
    tree: Dominators,
    /// The edges' targets, by their source's position in the tree's preorder.
    targets: Lists<u32>,
    /// A segment tree of the least depth among the targets.
    least_depth: Vec<u32>,
}

/// Gives out each edge only once until [`FrontierWalk::restore`]. An iterated frontier needs no
/// more, and so takes linear time.
pub struct FrontierWalk<'a> {
    tree: &'a Dominators,
    targets: &'a Lists<u32>,
    /// Among the targets that were not given out yet.
    least_depth: Vec<u32>,
    given: Vec<usize>,
}

impl Frontiers {
    pub fn new(nodes: usize, root: u32, edges: &[(u32, u32)]) -> Self {
        let tree = Dominators::new(nodes, root, edges);
        let joins = (edges.iter().filter(|&&(from, to)| tree.parent(to) != Some(from)))
            .filter_map(|&(from, to)| Some((tree.subtree(from)?.start, to)));
        let targets = Lists::new(nodes, joins);
        let leaves = targets.items().len();
        let mut least_depth = vec![NONE; leaves];
        least_depth.extend(targets.items().iter().map(|&target| tree.depth(target)));
        for at in (1..leaves).rev() {
            least_depth[at] = least_depth[2 * at].min(least_depth[2 * at + 1]);
        }
        Self { tree, targets, least_depth }
    }

    pub fn tree(&self) -> &Dominators {
        &self.tree
    }

    pub fn walk(&self) -> FrontierWalk<'_> {
        let (tree, targets) = (&self.tree, &self.targets);
        FrontierWalk { tree, targets, least_depth: self.least_depth.clone(), given: Vec::new() }
    }
}

impl FrontierWalk<'_> {
    /// Visits the frontier of `node`, less what was given out before. A node may come twice.
    pub fn take(&mut self, node: u32, visit: &mut impl FnMut(u32)) {
        let Some(span) = self.tree.subtree(node).and_then(|subtree| self.targets.span(subtree))
        else {
            return;
        };
        let (leaves, depth) = (self.targets.items().len(), self.tree.depth(node));
        let (mut low, mut high) = (span.start + leaves, span.end + leaves);
        while low < high {
            if low % 2 == 1 {
                self.take_below(low, depth, visit);
            }
            if high % 2 == 1 {
                self.take_below(high - 1, depth, visit);
            }
            (low, high) = (low.div_ceil(2), high / 2);
        }
    }

    fn take_below(&mut self, at: usize, depth: u32, visit: &mut impl FnMut(u32)) {
        if self.least_depth[at] > depth {
            return;
        }
        self.least_depth[at] = if let Some(leaf) = at.checked_sub(self.targets.items().len()) {
            self.given.push(leaf);
            visit(self.targets.items()[leaf]);
            NONE
        } else {
            self.take_below(2 * at, depth, visit);
            self.take_below(2 * at + 1, depth, visit);
            self.least_depth[2 * at].min(self.least_depth[2 * at + 1])
        };
    }

    /// Makes what was given out so far final.
    pub fn commit(&mut self) {
        self.given.clear();
    }

    /// Takes back what was given out since the last commit or restore.
    pub fn restore(&mut self) {
        for leaf in self.given.drain(..) {
            let depth = self.tree.depth(self.targets.items()[leaf]);
            let mut at = leaf + self.targets.items().len();
            while at > 0 {
                self.least_depth[at] = self.least_depth[at].min(depth);
                at /= 2;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn reached(edges: &[(u32, u32)], without: Option<u32>) -> BTreeSet<u32> {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![0]);
        while let Some(node) = pending.pop() {
            if Some(node) != without && seen.insert(node) {
                pending.extend(edges.iter().filter(|edge| edge.0 == node).map(|edge| edge.1));
            }
        }
        seen
    }

    #[test]
    fn dominators_and_frontiers_match_their_definitions() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..400 {
            let nodes = random.u32(2..14);
            let edges: Vec<_> = (0..random.u32(0..3 * nodes))
                .map(|_| (random.u32(0..nodes), random.u32(1..nodes)))
                .collect();
            let frontier = Frontiers::new(nodes as usize, 0, &edges);
            let mut walk = frontier.walk();
            let all = reached(&edges, None);
            for &node in &all {
                let dominated = &all - &reached(&edges, Some(node));
                let span = frontier.tree().subtree(node).unwrap();
                let subtree = &frontier.tree().preorder()[span.start as usize..span.end as usize];
                assert_eq!(BTreeSet::from_iter(subtree.iter().copied()), dominated, "{edges:?}");

                let expected: BTreeSet<_> = (edges.iter())
                    .filter(|(from, to)| {
                        dominated.contains(from) && (*to == node || !dominated.contains(to))
                    })
                    .map(|edge| edge.1)
                    .collect();
                let mut found = BTreeSet::new();
                walk.take(node, &mut |target| _ = found.insert(target));
                walk.restore();
                assert_eq!(found, expected, "{edges:?}");
            }
        }
    }
}
