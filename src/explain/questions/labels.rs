//! Why a symbol is dead: unused in its source, or only no longer needed in the IR.

use super::steps::Mention;
use super::{Explainer, cached};
use crate::analysis::{FunctionState, map_all};
use crate::explain::graph::{Basis, Graph, Link, Node, Tree};
use crate::explain::{DeadMention, DeadReason, Deadness, Edge};
use crate::ir::{Exit, Kind, Linkage, Opcode, Reason, UseKind};

pub struct Labels {
    /// Every mention in the input, and every inlining of a function that no root reaches by those.
    pub graph: Graph,
    by_mentions: Tree,
    by_source: Tree,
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
        self.graph.incoming(node).iter().filter(|link| !link.is_reversed)
    }
}

impl Explainer<'_> {
    pub(super) fn labels(&self) -> &Labels {
        cached(&self.labels, || {
            let mut links = self.links_as_read();
            let mut graph = self.graph_of(links.clone());
            let by_mentions = graph.avoiding(|_| false);
            let inlinings = self.inlinings(&by_mentions);
            if !inlinings.is_empty() {
                links.extend(inlinings);
                graph = self.graph_of(links);
            }
            Labels { by_source: graph.avoiding(|_| false), by_mentions, graph }
        })
    }

    pub(super) fn inlined_into(&self, node: Node) -> Vec<String> {
        self.snapshot.inlined(self.id(node))
    }

    fn inlinings(&self, reached: &Tree) -> Vec<Link> {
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
        Deadness {
            reason: labels.reason(node),
            mentions: links.iter().take(limit).map(|&&link| self.dead_mention(link)).collect(),
            mentioners: links.len(),
        }
    }

    fn dead_mention(&self, link: Link) -> DeadMention {
        let (locator, first) = (self.locator(link.from), self.first_state(link.from));
        let view = first.view_as_read();
        let mention = self.mentions_in(link.from, &view).into_iter().find(|m| m.to == link.to);
        let holder = self.final_state(link.from);
        DeadMention {
            symbol: self.symbol(link.from),
            edge: match link.basis {
                Basis::Inlining => Edge::Inlined,
                _ => Edge::of(mention.map_or(link.kind, |mention| mention.kind)),
            },
            location: mention
                .map_or_else(|| locator.definition(), |found| locator.at(found.offset)),
            in_live_symbol: holder.is_some(),
            removed: holder.zip(mention).map(|(state, mention)| why_gone(state, mention)),
        }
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
