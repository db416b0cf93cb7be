//! The fewest links that stand between the roots and some nodes: a minimum cut.

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::{Graph, Link, Node};
use crate::ir::UseKind;

impl Graph {
    /// Of all smallest sets, the one nearest to `ends`, which frees the least besides them.
    /// `None` if one of them is a root, or in a group with one.
    pub fn separation(&self, ends: &[Node]) -> Option<Vec<Link>> {
        let leading_there = self.backwards(ends, |_| false, |_| Vec::new());
        let links: Vec<_> = self.links().iter().filter(|link| leading_there.has(link.to)).collect();
        let uncuttable = links.len() as u64 + 1;
        let (source, sink) = (self.nodes as Node, self.nodes as Node + 1);
        let capacity = |link: &Link| if link.kind == UseKind::Member { uncuttable } else { 1 };
        let edges = (links.iter().map(|link| (link.from, link.to, capacity(link))))
            .chain(self.roots().map(|root| (source, root, uncuttable)))
            .chain(ends.iter().map(|&end| (end, sink, uncuttable)))
            .chain([(source, sink, 0)]);
        let network = DiGraph::<(), u64>::from_edges(edges);
        let (flow, flows) = petgraph::algo::dinics(&network, source.into(), sink.into());

        // The nodes from which more could still flow to the sink.
        let mut is_beyond = vec![false; self.nodes + 2];
        let mut pending = vec![NodeIndex::from(sink)];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_beyond[node.index()], true) {
                let into = network.edges_directed(node, Incoming);
                let unfilled = into.filter(|edge| flows[edge.id().index()] < *edge.weight());
                pending.extend(unfilled.map(|edge| edge.source()));
                let out = network.edges_directed(node, Outgoing);
                pending.extend(out.filter(|edge| flows[edge.id().index()] > 0).map(|e| e.target()));
            }
        }
        let crosses = |link: &Link| !is_beyond[link.from as usize] && is_beyond[link.to as usize];
        (flow < uncuttable).then(|| links.into_iter().copied().filter(crosses).collect())
    }
}
