//! Dominator trees, by Lengauer and Tarjan's algorithm ("A fast algorithm for finding dominators in
//! a flowgraph", 1979). The simpler iterative one is quadratic on a long run of branches to one exit.

use super::lists::{Lists, NONE};

pub struct Dominators {
    nodes: Vec<Node>,
    preorder: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    depth: u32,
    enter: u32,
    size: u32,
}

impl Dominators {
    pub fn new(nodes: usize, root: u32, edges: &[(u32, u32)]) -> Self {
        let mut search = Search::new(nodes, root, edges);
        search.find_dominators(edges);
        let visits = &search.visits;

        let mut nodes = vec![Node { parent: NONE, depth: 0, enter: NONE, size: 1 }; nodes];
        for visit in visits[1..].iter().rev() {
            let (node, parent) = (visit.node as usize, visits[visit.dominator as usize].node);
            nodes[node].parent = parent;
            nodes[parent as usize].size += nodes[node].size;
        }
        let mut preorder = vec![root; visits.len()];
        let mut next_child = vec![1; nodes.len()];
        nodes[root as usize].enter = 0;
        for visit in &visits[1..] {
            let node = visit.node as usize;
            let parent = nodes[node].parent as usize;
            let enter = next_child[parent];
            next_child[parent] += nodes[node].size;
            next_child[node] = enter + 1;
            nodes[node].enter = enter;
            nodes[node].depth = nodes[parent].depth + 1;
            preorder[enter as usize] = visit.node;
        }
        Self { nodes, preorder }
    }

    /// The nodes that the root reaches, each followed by those that it dominates.
    pub fn preorder(&self) -> &[u32] {
        &self.preorder
    }

    /// The positions in [`Dominators::preorder`] of a node and those that it dominates.
    pub fn subtree(&self, node: u32) -> Option<std::ops::Range<u32>> {
        let Node { enter, size, .. } = self.nodes[node as usize];
        (enter != NONE).then(|| enter..enter + size)
    }

    pub fn parent(&self, node: u32) -> Option<u32> {
        Some(self.nodes[node as usize].parent).filter(|&parent| parent != NONE)
    }

    pub fn depth(&self, node: u32) -> u32 {
        self.nodes[node as usize].depth
    }
}

/// A depth-first search. Links between visits are positions in `visits`.
struct Search {
    visits: Vec<Visit>,
    position: Vec<u32>,
    path: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Visit {
    node: u32,
    parent: u32,
    semi: u32,
    dominator: u32,
    /// The forest of finished visits, with the best label on the compressed path.
    ancestor: u32,
    label: u32,
    /// The visits whose semidominator this is, as a linked list.
    bucket: u32,
    next_in_bucket: u32,
}

impl Search {
    fn new(nodes: usize, root: u32, edges: &[(u32, u32)]) -> Self {
        let successors = Lists::new(nodes, edges.iter().copied());
        let (mut visits, mut position) = (Vec::with_capacity(nodes), vec![NONE; nodes]);
        let mut pending = vec![(root, 0)];
        while let Some((node, parent)) = pending.pop() {
            if position[node as usize] == NONE {
                let own = visits.len() as u32;
                position[node as usize] = own;
                let (ancestor, bucket, next_in_bucket) = (NONE, NONE, NONE);
                let (semi, label, dominator) = (own, own, parent);
                visits.push(Visit {
                    node,
                    parent,
                    semi,
                    dominator,
                    ancestor,
                    label,
                    bucket,
                    next_in_bucket,
                });
                pending.extend(successors.get(node).iter().map(|&next| (next, own)));
            }
        }
        Self { visits, position, path: Vec::new() }
    }

    fn find_dominators(&mut self, edges: &[(u32, u32)]) {
        let predecessors =
            Lists::new(self.position.len(), edges.iter().map(|&(from, to)| (to, from)));
        for own in (1..self.visits.len()).rev() {
            let Visit { node, parent, mut semi, .. } = self.visits[own];
            for &from in predecessors.get(node) {
                let from = self.position[from as usize];
                if from != NONE {
                    let best = self.best_label(from);
                    semi = semi.min(self.visits[best as usize].semi);
                }
            }
            let next_in_bucket =
                std::mem::replace(&mut self.visits[semi as usize].bucket, own as u32);
            self.visits[own] = Visit { semi, next_in_bucket, ancestor: parent, ..self.visits[own] };

            let mut waiting = std::mem::replace(&mut self.visits[parent as usize].bucket, NONE);
            while waiting != NONE {
                let best = self.best_label(waiting);
                let best_semi = self.visits[best as usize].semi;
                let visit = &mut self.visits[waiting as usize];
                visit.dominator = if best_semi < visit.semi { best } else { parent };
                waiting = visit.next_in_bucket;
            }
        }
        for own in 1..self.visits.len() {
            let Visit { dominator, semi, .. } = self.visits[own];
            if dominator != semi {
                self.visits[own].dominator = self.visits[dominator as usize].dominator;
            }
        }
    }

    /// The visit with the least semidominator on the finished path above `start`.
    fn best_label(&mut self, start: u32) -> u32 {
        let mut at = start;
        while let ancestor = self.visits[at as usize].ancestor
            && ancestor != NONE
            && self.visits[ancestor as usize].ancestor != NONE
        {
            self.path.push(at);
            at = ancestor;
        }
        while let Some(below) = self.path.pop() {
            let (above, own) = (self.visits[at as usize], self.visits[below as usize]);
            let semi = |label: u32| self.visits[label as usize].semi;
            let label = if semi(above.label) < semi(own.label) { above.label } else { own.label };
            self.visits[below as usize] = Visit { label, ancestor: above.ancestor, ..own };
            at = below;
        }
        self.visits[start as usize].label
    }
}
