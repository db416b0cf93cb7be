//! Links of the graph as steps that say what stands where.

use rustc_hash::FxHashMap;

use super::Explainer;
use super::graphs::Condition;
use super::locate::Locator;
use crate::analysis::local::pointers::Pointers;
use crate::analysis::local::symbol_uses;
use crate::analysis::module::calls::Likelihood;
use crate::analysis::rules;
use crate::analysis::view::View;
use crate::explain::graph::{Basis, Chain, Link, Node, Support};
use crate::explain::{Edge, Location, Premise, Reference, Role, Step};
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
            premises: self.premises(link),
        }
    }

    fn premises(&self, link: Link) -> Vec<Premise> {
        let premise = |&(node, relation): &Condition| {
            let call = (relation == Some(rules::READS)).then(|| self.call_of(node, link.to));
            let role = match call {
                Some(Some(_)) => Role::CallsSlot,
                Some(None) => Role::ReadsSlot,
                None if relation == Some(rules::HANDS_OUT) => Role::HandsOut,
                None => Role::IsLive,
            };
            let locator = self.locator(node);
            let location = call.flatten().map_or_else(|| locator.definition(), |it| locator.at(it));
            Premise { symbol: self.symbol(node), role, location }
        };
        // A user's rule sees symbols that the level `all` goes on to remove.
        self.conditions(link).iter().filter(|it| self.is_live(it.0)).map(premise).collect()
    }

    /// The offset of the first indirect call in `caller` that may enter `callee`.
    fn call_of(&self, caller: Node, callee: Node) -> Option<usize> {
        let possible = self.possible_calls().ok()?;
        let call = possible.of(self.id(caller)).iter().find(|call| {
            call.likelihood == Likelihood::Possible
                && possible.sets[call.targets as usize].binary_search(&self.id(callee)).is_ok()
        })?;
        Some(self.lowered(caller).spans.ops[call.op?].start as usize)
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
            premises: self.graph().root(node).map(|root| self.premises(root)).unwrap_or_default(),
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

impl<'a> Stepper<'a> {
    fn holder(&mut self, node: Node) -> &(Locator<'a>, Vec<Mention>) {
        let explainer = self.explainer;
        let read = || (explainer.locator(node), explainer.live_mentions(node));
        self.holders.entry(node).or_insert_with(read)
    }

    /// Of all the mentions behind a link.
    pub fn places(&mut self, link: Link) -> Vec<Location> {
        let (locator, mentions) = self.holder(link.from);
        let rest = mentions[mentions.partition_point(|found| found.to < link.to)..].iter();
        rest.take_while(|found| found.to == link.to).map(|it| locator.at(it.offset)).collect()
    }

    pub fn step(&mut self, link: Link) -> Step {
        let explainer = self.explainer;
        let (locator, mentions) = self.holder(link.from);
        let first_from = |kind| {
            let first = mentions.partition_point(|found| (found.to, found.kind) < (link.to, kind));
            mentions.get(first).filter(|found| found.to == link.to)
        };
        // The fact behind a use with a second premise does not say what kind of use it is.
        let guarded = first_from(UseKind::Call).filter(|_| link.support != Support::Nothing);
        let mention = first_from(link.kind).or(guarded);
        let location = mention
            .map(|mention| locator.at(mention.offset))
            .filter(|location| {
                location.line.is_some() || location.offset.is_some() || location.source.is_some()
            })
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
