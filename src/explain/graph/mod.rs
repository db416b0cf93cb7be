//! Which symbol keeps which alive, and searches of that graph.
//!
//! Nodes are numbered in the order of the text and every tie goes to the lower number, so no
//! answer depends on the edits that led to a program.

mod detours;
mod retention;
mod separation;

pub use retention::Retention;

use crate::analysis::graph::{Lists, NONE};
use crate::ir::UseKind;

pub type Node = u32;

/// What says that there is a link, from the most to the least telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Basis {
    Mention,
    Rule,
    Inlining,
}

/// What a link needs besides that its start is live.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Support {
    Nothing,
    /// Other symbols, which are live without the link's end.
    Conditional,
    /// Other symbols, which may be live only because the link's end is.
    MaybeCircular,
}

/// Of several links between two nodes, a graph keeps the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Link {
    pub from: Node,
    pub to: Node,
    pub support: Support,
    pub basis: Basis,
    /// It leads from a group back to a member.
    pub is_reversed: bool,
    pub kind: UseKind,
}

impl Link {
    pub fn new(from: Node, to: Node, kind: UseKind, basis: Basis) -> Self {
        Self { from, to, support: Support::Nothing, basis, is_reversed: false, kind }
    }

    /// Stands for a root.
    pub fn root(node: Node) -> Self {
        Self::new(node, node, UseKind::Requires, Basis::Mention)
    }
}

/// A way from a node along links.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chain {
    pub start: Node,
    pub links: Vec<Link>,
}

pub struct Graph {
    nodes: usize,
    /// Sorted, each as a link to itself.
    roots: Vec<Link>,
    outgoing: Lists<Link>,
    incoming: Lists<Link>,
}

impl Graph {
    /// Drops the links of nodes to themselves.
    pub fn new(nodes: usize, mut roots: Vec<Link>, mut links: Vec<Link>) -> Self {
        roots.sort_unstable();
        links.retain(|link| link.from != link.to);
        links.sort_unstable();
        links.dedup_by_key(|link| (link.from, link.to));
        Self {
            nodes,
            roots,
            outgoing: Lists::new(nodes, links.iter().map(|&link| (link.from, link))),
            incoming: Lists::new(nodes, links.iter().map(|&link| (link.to, link))),
        }
    }

    pub fn roots(&self) -> impl Iterator<Item = Node> {
        self.roots.iter().map(|root| root.to)
    }

    pub fn root(&self, node: Node) -> Option<Link> {
        Some(self.roots[self.roots.binary_search_by_key(&node, |root| root.to).ok()?])
    }

    pub fn links(&self) -> &[Link] {
        self.outgoing.items()
    }

    pub fn link(&self, from: Node, to: Node) -> Option<Link> {
        let links = self.outgoing(from);
        Some(links[links.binary_search_by_key(&to, |link| link.to).ok()?])
    }

    pub fn outgoing(&self, node: Node) -> &[Link] {
        self.outgoing.get(node)
    }

    pub fn incoming(&self, node: Node) -> &[Link] {
        self.incoming.get(node)
    }

    /// Shortest chains from `starts`, along the links that `may_follow`.
    fn forwards(
        &self,
        starts: impl IntoIterator<Item = Node>,
        may_follow: impl Fn(&Link) -> bool,
    ) -> Tree {
        Tree::grow(self.nodes, starts, |node| {
            self.outgoing(node).iter().filter(|link| may_follow(link)).map(|&link| (link.to, link))
        })
    }

    /// Shortest chains from the roots that pass through no node that `is_avoided`. If none is,
    /// every node has a chain that cannot rest on that node itself, and only such are taken.
    pub fn avoiding(&self, is_avoided: impl Fn(Node) -> bool) -> Tree {
        let avoids_any = (0..self.nodes as Node).any(&is_avoided);
        let may_follow = |link: &Link| {
            !is_avoided(link.to) && (avoids_any || link.support != Support::MaybeCircular)
        };
        self.forwards(self.roots.iter().filter(|it| may_follow(it)).map(|it| it.to), may_follow)
    }

    /// Shortest chains to `ends` that pass through no node that `is_avoided`. `more` gives further
    /// links into a node, and is asked in the order in which the nodes are found.
    pub fn backwards(
        &self,
        ends: &[Node],
        is_avoided: impl Fn(Node) -> bool,
        mut more: impl FnMut(Node) -> Vec<Link>,
    ) -> Tree {
        Tree::grow(self.nodes, ends.iter().copied(), |node| {
            let links = self.incoming(node).iter().copied().chain(more(node));
            links.filter(|link| !is_avoided(link.from)).map(|link| (link.from, link))
        })
    }
}

/// The outcome of a breadth-first search.
pub struct Tree {
    /// The nodes that were found, nearest first.
    pub order: Vec<Node>,
    depths: Vec<u32>,
    found_by: Vec<Option<Link>>,
}

impl Tree {
    fn grow<I: Iterator<Item = (Node, Link)>>(
        nodes: usize,
        starts: impl IntoIterator<Item = Node>,
        mut neighbours: impl FnMut(Node) -> I,
    ) -> Self {
        let mut tree =
            Self { order: Vec::new(), depths: vec![NONE; nodes], found_by: vec![None; nodes] };
        starts.into_iter().for_each(|start| tree.find(start, 0, None));
        let mut done = 0;
        while let Some(&node) = tree.order.get(done) {
            let depth = tree.depths[node as usize] + 1;
            neighbours(node).for_each(|(next, link)| tree.find(next, depth, Some(link)));
            done += 1;
        }
        tree
    }

    fn find(&mut self, node: Node, depth: u32, link: Option<Link>) {
        if !self.has(node) {
            (self.depths[node as usize], self.found_by[node as usize]) = (depth, link);
            self.order.push(node);
        }
    }

    pub fn has(&self, node: Node) -> bool {
        self.depth(node).is_some()
    }

    pub fn depth(&self, node: Node) -> Option<u32> {
        Some(self.depths[node as usize]).filter(|&depth| depth != NONE)
    }

    /// `None` where the search started.
    pub fn found_by(&self, node: Node) -> Option<Link> {
        self.found_by[node as usize]
    }

    /// Of a search forwards.
    pub fn chain_to(&self, node: Node) -> Option<Chain> {
        let back = std::iter::successors(self.found_by(node), |link| self.found_by(link.from));
        let mut links: Vec<_> = back.collect();
        links.reverse();
        self.has(node).then(|| Chain { start: links.first().map_or(node, |link| link.from), links })
    }

    /// Of a search backwards.
    pub fn links_from(&self, node: Node) -> impl Iterator<Item = Link> {
        std::iter::successors(self.found_by(node), |link| self.found_by(link.to))
    }
}
