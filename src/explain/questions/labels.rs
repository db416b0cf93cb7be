//! Why a symbol is dead: unused in its source, or only no longer needed in the IR.

use super::steps::Mention;
use super::{Explainer, cached};
use crate::analysis::{FunctionState, map_all, rules};
use crate::datalog::{Engine, Relation};
use crate::explain::graph::{Basis, Graph, Link, Node};
use crate::explain::{DeadMention, DeadReason, Deadness, Edge};
use crate::ir::{Exit, Kind, Linkage, Opcode, Reason, UseKind};

pub struct Labels {
    /// Every mention in the input, and every inlining of a function that no root reaches by those.
    pub graph: Graph,
    by_mentions: Reached,
    by_source: Reached,
}

/// What `rules/reach.dl` makes of some roots and links.
pub struct Reached(Engine, Relation);

impl Reached {
    pub fn new<'l>(
        roots: impl Iterator<Item = Node>,
        links: impl Iterator<Item = &'l Link>,
    ) -> Self {
        let mut engine = Engine::new(rules::REACH.clone(), u64::MAX);
        roots.for_each(|root| engine.insert(rules::ROOT, &[root]));
        for link in links.filter(|link| link.kind.keeps_alive()) {
            engine.insert(rules::USES[link.kind as usize].1, &[link.from, link.to]);
        }
        engine.run().expect("the rules neither count nor have a limit");
        Self(engine, rules::derived(&rules::REACH, "reach"))
    }

    pub fn has(&self, node: Node) -> bool {
        self.0.contains(self.1, &[node])
    }
}

impl Labels {
    /// Of a dead symbol.
    pub fn reason(&self, node: Node) -> DeadReason {
        let mut mentions = self.mentions(node);
        if self.by_mentions.has(node) {
            DeadReason::FoldedAway
        } else if self.by_source.has(node) {
            let is_copy =
                |link: &Link| link.basis == Basis::Inlining && self.by_source.has(link.from);
            if mentions.any(is_copy) { DeadReason::Inlined } else { DeadReason::FoldedAway }
        } else if mentions.next().is_some() {
            DeadReason::ReferencedOnlyByDeadCode
        } else {
            DeadReason::Unreferenced
        }
    }

    fn mentions(&self, node: Node) -> impl Iterator<Item = &Link> {
        self.graph.incoming(node).iter()
    }
}

impl Explainer<'_> {
    pub(super) fn labels(&self) -> &Labels {
        cached(&self.labels, || {
            let roots = || self.first_engine().rows(rules::ROOT).map(|row| self.node_of(row[0]));
            let mut graph = Graph::new(self.ids.len(), Vec::new(), self.links_as_read());
            let by_mentions = Reached::new(roots(), graph.links().iter());
            let inlinings = self.inlinings(&by_mentions);
            if !inlinings.is_empty() {
                graph =
                    Graph::new(self.ids.len(), Vec::new(), [graph.links(), &inlinings].concat());
            }
            Labels { by_source: Reached::new(roots(), graph.links().iter()), by_mentions, graph }
        })
    }

    /// Every mention in the input, and the uses that a user's rules add. Only how an address is
    /// used would tell a call from a load.
    fn links_as_read(&self) -> Vec<Link> {
        let mut links = Vec::new();
        for (kind, relation) in rules::USES {
            let added = self.first_engine().rows(relation).filter(|it| self.is_added(relation, it));
            let ends = added.map(|row| (self.node_of(row[0]), self.node_of(row[1])));
            links.extend(ends.map(|(from, to)| Link::new(from, to, kind, Basis::Rule)));
        }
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

    pub(super) fn inlined_into(&self, node: Node) -> &[String] {
        self.snapshot.inlined(self.id(node))
    }

    fn inlinings(&self, reached: &Reached) -> Vec<Link> {
        let is_function = |node: Node| self.header(node).kind == Kind::Function;
        let is_wanted = |node: Node| is_function(node) && !reached.has(node);
        if !self.all().any(is_wanted) {
            return Vec::new();
        }
        let holders: Vec<_> = self.all().filter(|&node| is_function(node)).collect();
        let names = map_all(&holders, |&holder| self.inlined_into(holder));
        let mut links = Vec::new();
        for (holder, names) in holders.into_iter().zip(names) {
            let is_in_sight = |node: Node| {
                self.file_of(node) == self.file_of(holder)
                    || self.header(node).linkage != Linkage::Private
            };
            let named = names.iter().flat_map(|name| self.snapshot.symbols_named(name));
            let copied =
                named.map(|&id| self.nodes[id]).filter(|&n| is_wanted(n) && is_in_sight(n));
            links.extend(copied.map(|to| Link::new(holder, to, UseKind::Call, Basis::Inlining)));
        }
        links
    }

    pub(super) fn deadness(&self, node: Node, limit: usize) -> Deadness {
        let labels = self.labels();
        let mut links: Vec<_> = labels.mentions(node).collect();
        links.sort_by_key(|link| (!self.is_live(link.from), !labels.by_source.has(link.from)));
        let shown = links.iter().take(limit);
        Deadness {
            reason: labels.reason(node),
            mentions: shown.flat_map(|&&link| self.dead_mentions(link.from, &[link])).collect(),
            mentioners: links.len(),
        }
    }

    /// What each of these links out of one symbol stands for in the input.
    pub(super) fn dead_mentions(&self, from: Node, links: &[Link]) -> Vec<DeadMention> {
        if links.is_empty() {
            return Vec::new();
        }
        let (locator, first) = (self.locator(from), self.first_state(from));
        let view = first.view_as_read();
        let (mentions, holder) = (self.mentions_in(from, &view), self.final_state(from));
        let symbol = self.symbol(from);
        let dead_mention = |link: &Link| {
            let first = mentions.partition_point(|mention| mention.to < link.to);
            let mention = mentions.get(first).copied().filter(|mention| mention.to == link.to);
            DeadMention {
                symbol: symbol.clone(),
                edge: match link.basis {
                    Basis::Inlining => Edge::Inlined,
                    _ => Edge::of(mention.map_or(link.kind, |mention| mention.kind)),
                },
                location: mention
                    .map_or_else(|| locator.definition(), |found| locator.at(found.offset)),
                in_live_symbol: holder.is_some(),
                removed: holder.zip(mention).map(|(state, mention)| why_gone(state, mention)),
            }
        };
        links.iter().map(dead_mention).collect()
    }
}

fn why_gone(state: &FunctionState, mention: Mention) -> Reason {
    let Some(op) = mention.op else { return Reason::Unused };
    let (block, opcode) = (state.body.ops[op].block, state.body.ops[op].opcode);
    state.plan.removal(op).unwrap_or(match (state.plan.exit(block), opcode) {
        (_, Opcode::Call(_)) => Reason::DeadArgument,
        (_, Opcode::Return) => Reason::DeadResult,
        (Exit::Only(_, reason), _) if op == state.body.terminator(block) => reason,
        _ => Reason::Constant,
    })
}
