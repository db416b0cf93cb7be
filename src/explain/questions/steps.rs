//! Links of the graph as steps that say what stands where.

use rustc_hash::FxHashMap;

use super::Explainer;
use super::locate::Locator;
use crate::analysis::local::pointers::Pointers;
use crate::analysis::local::symbol_uses;
use crate::analysis::rules;
use crate::analysis::view::View;
use crate::explain::graph::{Basis, Chain, Link, Node};
use crate::explain::{Edge, Location, Reference, Step};
use crate::ir::{OpId, UseKind};
use crate::link::Rooted;

/// One place at which a symbol refers to another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mention {
    pub to: Node,
    pub kind: UseKind,
    /// Into the text of the symbol that holds it.
    pub offset: usize,
    pub op: Option<OpId>,
}

impl Explainer<'_> {
    /// The mentions in a view of a symbol's body, sorted.
    pub(super) fn mentions_in(&self, holder: Node, view: &View<'_>) -> Vec<Mention> {
        let (spans, mut found) = (&self.lowered(holder).spans, Vec::new());
        symbol_uses::for_each(view, &Pointers::new(view), |site| {
            let (to, kind, op) = (self.nodes[site.target], site.kind, site.op);
            let offset = site.position(spans).filter(|_| kind != UseKind::Pin);
            found.extend(offset.map(|offset| Mention { to, kind, offset, op }));
        });
        found.sort_unstable();
        found
    }

    pub(super) fn live_mentions(&self, holder: Node) -> Vec<Mention> {
        let state = self.final_state(holder);
        state.map(|state| self.mentions_in(holder, &state.view())).unwrap_or_default()
    }

    pub(super) fn stepper(&self) -> Stepper<'_> {
        Stepper { explainer: self, holders: FxHashMap::default() }
    }

    pub(super) fn step_at(&self, link: Link, location: Location) -> Step {
        let by_rule = || {
            let (relation, row) = self.fact_of(link);
            self.rule_behind(relation, &row)
        };
        Step {
            symbol: self.symbol(link.to),
            edge: if link.is_reversed { Edge::Group } else { Edge::of(link.kind) },
            location,
            root: None,
            rule: (link.basis == Basis::Rule).then(by_rule).flatten(),
        }
    }

    fn root_step(&self, node: Node) -> Step {
        let rooted = self.snapshot.standing(self.id(node)).root;
        let by_rule = || self.rule_behind(rules::ROOT, &[self.id(node).raw()]);
        Step {
            symbol: self.symbol(node),
            edge: Edge::Root,
            location: self.locator(node).definition(),
            root: Some(self.why_root(node, rooted)),
            rule: rooted.is_none().then(by_rule).flatten(),
        }
    }

    fn why_root(&self, node: Node, rooted: Option<Rooted>) -> String {
        match rooted {
            Some(Rooted::Chosen) => "--root names it".into(),
            Some(Rooted::Visible) => "it is visible outside the module".into(),
            Some(Rooted::Needed(why)) => why.into(),
            Some(Rooted::Exported(position)) => {
                let export = &self.header(node).exports[position as usize];
                let is_closed = self.snapshot.is_closed_world();
                let stays = export.stays.filter(|_| is_closed).map(|why| format!(", and {why}"));
                format!("it is exported as `{}`{}", export.name, stays.unwrap_or_default())
            }
            None => "a rule makes it one".into(),
        }
    }
}

/// Goes through each symbol's body once, however many steps lead out of it.
pub struct Stepper<'a> {
    explainer: &'a Explainer<'a>,
    holders: FxHashMap<Node, (Locator<'a>, Vec<Mention>)>,
}

impl Stepper<'_> {
    pub fn step(&mut self, link: Link) -> Step {
        let explainer = self.explainer;
        let (locator, mentions) = (self.holders.entry(link.from))
            .or_insert_with(|| (explainer.locator(link.from), explainer.live_mentions(link.from)));
        let first = mentions.partition_point(|found| (found.to, found.kind) < (link.to, link.kind));
        let mention = mentions.get(first).filter(|found| found.to == link.to);
        let location = mention
            .map(|mention| locator.at(mention.offset))
            .filter(|location| location.line.is_some() || location.offset.is_some())
            .unwrap_or_else(|| explainer.locator(link.to).definition());
        explainer.step_at(link, location)
    }

    /// The step to a node along `link`, or without one the node as a root.
    pub fn arrival(&mut self, node: Node, link: Option<Link>) -> Step {
        match link {
            Some(link) => self.step(link),
            None => self.explainer.root_step(node),
        }
    }

    pub fn reference(&mut self, node: Node, link: Option<Link>) -> Reference {
        let from = link.map(|link| self.explainer.symbol(link.from));
        Reference { from, to: self.arrival(node, link) }
    }

    pub fn steps(&mut self, chain: &Chain) -> Vec<Step> {
        let root = self.explainer.root_step(chain.start);
        [root].into_iter().chain(chain.links.iter().map(|&link| self.step(link))).collect()
    }
}
