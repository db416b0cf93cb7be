//! What each symbol keeps alive.

use std::cmp::Reverse;

use super::Explainer;
use crate::analysis::map_all;
use crate::explain::graph::{Node, Retention};
use crate::explain::{Freed, LiveSymbol, Ranking, Retained, Size, Sizes};
use crate::ir::Kind;

impl Explainer<'_> {
    /// The live symbols that alone keep the most alive.
    pub fn top(&self, limit: usize) -> Ranking<Retained> {
        let retention = Retention::new(self.graph(), self.sizes());
        let mut nodes = retention.preorder().to_vec();
        nodes.retain(|&node| self.header(node).kind != Kind::Group && !self.is_spare_copy(node));
        let unit = self.unit();
        nodes.sort_unstable_by_key(|&node| (Reverse(retention.of(node).rank(unit)), node));
        let item = |node: Node| Retained {
            symbol: self.symbol(node),
            sizes: Sizes::new(self.sizes()[node as usize], retention.of(node)),
        };
        self.ranking(nodes.into_iter().take(limit).map(item).collect())
    }

    /// Every live symbol, largest retained size first, with its dominator and its shortest chain.
    pub fn live_symbols(&self) -> Ranking<LiveSymbol> {
        let (graph, sizes) = (self.graph(), self.sizes());
        let (retention, tree) = (Retention::new(graph, sizes), graph.avoiding(|_| false));
        // The sort is stable, so a symbol comes after its dominator.
        let mut nodes = tree.order.clone();
        let unit = self.unit();
        nodes.sort_by_key(|&node| Reverse(retention.of(node).rank(unit)));
        let mut positions = vec![0; self.ids.len()];
        nodes.iter().enumerate().for_each(|(position, &node)| positions[node as usize] = position);

        let parent = |node: Node| tree.found_by(node).map(|link| link.from);
        let families: Vec<_> = tree.order.chunk_by(|&a, &b| parent(a) == parent(b)).collect();
        let items = map_all(&families, |family| {
            let mut stepper = self.stepper();
            let item = |&node: &Node| LiveSymbol {
                step: stepper.arrival(node, tree.found_by(node)),
                parent: parent(node).map(|parent| positions[parent as usize]),
                dominator: retention.dominator(node).map(|above| positions[above as usize]),
                definition: self.locator(node).definition(),
                sizes: Sizes::new(sizes[node as usize], retention.of(node)),
            };
            family.iter().map(item).collect::<Vec<_>>()
        });
        let mut items: Vec<_> = tree.order.iter().zip(items.into_iter().flatten()).collect();
        items.sort_by_cached_key(|&(&node, _)| positions[node as usize]);
        self.ranking(items.into_iter().map(|(_, item)| item).collect())
    }

    pub(super) fn ranking<T>(&self, items: Vec<T>) -> Ranking<T> {
        let (total, image, remainders) = (self.live_size(), self.image(), self.remainders());
        let whole = total + remainders.iter().map(|remainder| remainder.size).sum();
        let is_lower_bound = self.retained_is_lower_bound();
        Ranking { unit: self.unit(), total, items, is_lower_bound, image, remainders, whole }
    }

    /// Largest first, and their total.
    pub(super) fn weighed(&self, mut nodes: Vec<Node>) -> (Vec<Freed>, Size) {
        let (size, unit) = (|node: Node| self.sizes()[node as usize], self.unit());
        nodes.retain(|&node| self.is_listed(node) && !self.is_spare_copy(node));
        nodes.sort_unstable_by_key(|&node| (Reverse(size(node).rank(unit)), node));
        let items = map_all(&nodes, |&node| Freed { symbol: self.symbol(node), size: size(node) });
        (items, self.total(nodes.into_iter()))
    }
}
