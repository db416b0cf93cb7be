//! The references between symbols: those that remain, and those of the input.

use super::Explainer;
use crate::analysis::rules;
use crate::explain::graph::{Basis, Graph, Link, Node};
use crate::ir::{SymbolId, UseKind};

impl Explainer<'_> {
    /// The live symbols with the references that stay. Its roots reach every one of them.
    pub(super) fn graph(&self) -> &Graph {
        self.graph.get_or_init(|| {
            let mut links = self.links_by_rules();
            links.retain(|link| self.is_live(link.from) && self.is_live(link.to));
            for (from, state) in self.all().filter_map(|node| Some((node, self.final_state(node)?)))
            {
                let is_by_rule =
                    |kind, to| state.known().added_uses.binary_search(&(kind, to)).is_ok();
                let references = state.summary.references.iter();
                links.extend(
                    references
                        .filter(|&&(kind, to)| !is_by_rule(kind, to))
                        .map(|&(kind, to)| Link::new(from, self.nodes[to], kind, Basis::Mention)),
                );
            }
            self.graph_of(links)
        })
    }

    pub(super) fn graph_of(&self, links: Vec<Link>) -> Graph {
        let facts = self.snapshot.solver().first_facts();
        let roots = self.all().filter(|&node| facts.holds(rules::ROOT, self.id(node)));
        Graph::new(self.ids.len(), roots.collect(), links)
    }

    /// Every mention in the input. Only how an address is used would tell a call from a load.
    pub(super) fn links_as_read(&self) -> Vec<Link> {
        let mut links = self.links_by_rules();
        for from in self.all() {
            let state = self.first_state(from);
            for mention in state.body.symbol_uses.iter().filter(|it| it.kind != UseKind::Pin) {
                let target = state.links.targets[mention.slot].map(|target| target.id);
                let targets = target.into_iter().chain(state.links.namesakes_of(mention.slot));
                links.extend(
                    targets.map(|to| Link::new(from, self.nodes[to], mention.kind, Basis::Mention)),
                );
            }
        }
        links
    }

    fn links_by_rules(&self) -> Vec<Link> {
        if self.snapshot.rule_files().is_empty() {
            return Vec::new();
        }
        let engine = &self.snapshot.solver().first_facts().engine;
        let node = |raw: u32| -> Node { self.nodes[SymbolId::from_raw(raw)] };
        let links = rules::USES.into_iter().flat_map(|(kind, relation)| {
            let rows = engine.rows(relation);
            rows.map(move |row| Link::new(node(row[0]), node(row[1]), kind, Basis::Rule))
        });
        let is_added = |link: &Link| {
            let stated = &self.first_state(link.from).summary.references;
            stated.binary_search(&(link.kind, self.id(link.to))).is_err()
        };
        links.filter(is_added).collect()
    }
}
