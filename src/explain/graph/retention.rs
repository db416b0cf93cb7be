//! What each node alone keeps alive.

use super::{Graph, Node};
use crate::analysis::graph::Dominators;
use crate::explain::Size;

/// The dominator tree under one node that stands for all roots.
pub struct Retention {
    dominators: Dominators,
    retained: Vec<Size>,
}

impl Retention {
    pub fn new(graph: &Graph, sizes: &[Size]) -> Self {
        let top = graph.nodes as Node;
        let links = graph.links().iter().map(|link| (link.from, link.to));
        let edges: Vec<_> = links.chain(graph.roots().map(|root| (top, root))).collect();
        let dominators = Dominators::new(graph.nodes + 1, top, &edges);
        let mut retained = [sizes, &[Size::default()]].concat();
        for &node in dominators.preorder().iter().rev() {
            if let Some(parent) = dominators.parent(node) {
                retained[parent as usize] = retained[parent as usize] + retained[node as usize];
            }
        }
        Self { dominators, retained }
    }

    /// The nodes that the roots reach, each followed by those that it keeps.
    pub fn preorder(&self) -> &[Node] {
        &self.dominators.preorder()[1..]
    }

    pub fn dominator(&self, node: Node) -> Option<Node> {
        self.dominators.parent(node).filter(|_| self.dominators.depth(node) > 1)
    }

    pub fn of(&self, node: Node) -> Size {
        self.retained[node as usize]
    }

    /// Into preorder.
    #[cfg(feature = "lsp")]
    pub fn sort(&self, nodes: &mut [Node]) {
        nodes.sort_by_key(|&node| self.dominators.subtree(node).map(|subtree| subtree.start));
    }

    /// What any one of `nodes` alone keeps. They are in preorder.
    pub fn of_any(&self, nodes: &[Node]) -> Size {
        let mut covered = 0;
        let is_outermost = |&&node: &&Node| {
            let subtree = self.dominators.subtree(node).filter(|subtree| subtree.start >= covered);
            subtree.map(|subtree| covered = subtree.end).is_some()
        };
        nodes.iter().filter(is_outermost).map(|&node| self.of(node)).sum()
    }
}
