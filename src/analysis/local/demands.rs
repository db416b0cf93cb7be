//! One function's facts for `rules/need.dl`: what it needs of other symbols, and on what condition.
//!
//! A *source* is where a value enters the function: a parameter, a call's result, a load from a
//! global, or the address of a symbol. A *sink* is where one leaves it: an argument, a result, or a
//! store to a global. Each sink is sliced backwards (Weiser, "Program slicing", 1981) to its sources.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::function_graph::FunctionGraph;
use super::liveness::{Assume, Dependences, Node};
use super::pointers::{Access, Pointers};
use super::signatures::{operand_key, read_keys, value_key, written_keys};
use super::symbol_uses::{self, Site};
use crate::analysis::graph::lists::NONE;
use crate::analysis::interprocedural::{LatticeKey, Part};
use crate::analysis::view::View;
use crate::ir::{Body, BodyFlags, Opcode, SymbolId, ValueFlags};
use crate::link::TargetFlags;

/// Slicing may visit each node of a body this often on average, and the allowance below besides.
/// Past that, all of the body's sources count as needed.
const VISITS_PER_NODE: usize = 16;
const VISIT_ALLOWANCE: usize = 10_000;

/// What follows from a source being live.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Demand {
    Needs(LatticeKey),
    /// The symbol is used by more than a direct call, load or store.
    Exposes(SymbolId),
}

/// Every list is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Demands {
    pub unconditional: Vec<Demand>,
    /// Each holds if its sink is needed.
    pub conditional: Vec<(Demand, LatticeKey)>,
    /// The sinks and sources that the function would lose if they were unneeded.
    pub droppable: Vec<LatticeKey>,
}

impl Demands {
    /// Of a symbol whose body is not analysed.
    pub fn without_graph(view: &View<'_>) -> Self {
        let (mut demands, own) = (Self::default(), &view.links.own);
        // Nothing can get at a global through the initialiser of one that nothing reads.
        let holder = (own.is(TargetFlags::GLOBAL) && !view.links.is_open).then_some(own.id);
        symbol_uses::for_each(view, &Pointers::new(view), |site| {
            match (
                exposure(&site),
                holder.filter(|_| site.flags.contains(TargetFlags::GLOBAL) && site.field.is_some()),
            ) {
                (Some(demand), Some(holder)) => {
                    demands.conditional.push((demand, (holder, Part::Contents)))
                }
                (demand, _) => demands.unconditional.extend(demand),
            }
        });
        demands.sorted()
    }

    pub fn new(view: &View<'_>, graph: &FunctionGraph) -> Self {
        let mut demands = Self::default();
        demands.add_own_signature(view);
        let mut dependences = Dependences::new(view, graph, Assume::Unneeded);
        let sources = demands.find_sources(view, graph, &dependences);
        let sinks = demands.find_sinks(view, graph, &dependences);
        if !sources.is_empty() {
            let live = graph.always_live.clone().unwrap_or_else(|| Arc::new(dependences.live()));
            demands.slice(&mut dependences, &live, &sources, &sinks);
        }
        demands.sorted()
    }

    fn sorted(mut self) -> Self {
        fn sort<T: Ord>(list: &mut Vec<T>) {
            list.sort_unstable();
            list.dedup();
            list.shrink_to_fit();
        }
        sort(&mut self.unconditional);
        self.conditional.retain(|(demand, sink)| {
            *demand != Demand::Needs(*sink) && self.unconditional.binary_search(demand).is_err()
        });
        sort(&mut self.conditional);
        let is_needed = |key| self.unconditional.binary_search(&Demand::Needs(key)).is_ok();
        self.droppable.retain(|&key| !is_needed(key));
        sort(&mut self.droppable);
        self
    }

    /// What the format cannot drop from the signature counts as needed.
    fn add_own_signature(&mut self, view: &View<'_>) {
        let (own, body) = (view.links.own.id, view.body);
        if view.links.is_open {
            return;
        }
        let can_drop_results = body.flags.contains(BodyFlags::DROP_RESULTS)
            && view
                .blocks()
                .filter_map(|block| view.terminator(block))
                .all(|op| body.ops[op].opcode != Opcode::Return || !view.is_fixed(op));
        let params = view.params(Body::ENTRY).map(|(position, param)| {
            (Part::Argument(position as u32), body.values[param].flags.contains(ValueFlags::DROP))
        });
        let results = (0..body.results).filter(|&it| !view.plan.drops_result(it as usize));
        for (part, can_go) in params.chain(results.map(|it| (Part::Result(it), can_drop_results))) {
            if can_go {
                self.droppable.push((own, part));
            } else {
                self.unconditional.push(Demand::Needs((own, part)));
            }
        }
    }

    /// The nodes that are sources, sorted.
    fn find_sources(
        &mut self,
        view: &View<'_>,
        graph: &FunctionGraph,
        dependences: &Dependences<'_>,
    ) -> Vec<(u32, Demand)> {
        let mut sources = Vec::new();
        let mut add = |node: Node, demand| sources.push((dependences.number(node), demand));
        let calls =
            view.all_ops().filter(|&op| matches!(view.body.ops[op].opcode, Opcode::Call(_)));
        let results = calls.flat_map(|call| view.body.ops[call].results.iter());
        for value in view.body.params(Body::ENTRY).iter().copied().chain(results) {
            if let Some(key) = value_key(view, value).filter(|_| view.plan.dropped(value).is_none())
            {
                add(Node::Value(value), Demand::Needs(key));
                self.droppable.push(key);
            }
        }
        for read in graph.pointers.uses(view).filter(|found| found.access == Access::Read) {
            let keys = read_keys(view, &graph.pointers, read.op, read.position);
            keys.into_iter().flatten().for_each(|key| add(Node::Op(read.op), Demand::Needs(key)));
        }
        symbol_uses::for_each(view, &graph.pointers, |site| {
            let Some(demand) = exposure(&site) else { return };
            let Some((op, position)) = site.op.zip(site.operand) else {
                return self.unconditional.push(demand);
            };
            match operand_key(view, op, position) {
                Some(sink) => self.conditional.push((demand, sink)),
                None => add(Node::Op(op), demand),
            }
        });
        sources.sort_unstable();
        sources
    }

    /// The sinks, sorted, each with a node that it would make live.
    fn find_sinks(
        &mut self,
        view: &View<'_>,
        graph: &FunctionGraph,
        dependences: &Dependences<'_>,
    ) -> Vec<(LatticeKey, u32)> {
        let mut sinks = Vec::new();
        for op in view.all_ops() {
            if matches!(view.body.ops[op].opcode, Opcode::Call(_) | Opcode::Return) {
                for (position, value) in view.operands(op) {
                    let key = operand_key(view, op, position);
                    self.droppable.extend(key);
                    sinks.extend(key.zip(dependences.definition(value)));
                }
            }
        }
        for write in graph.pointers.uses(view).filter(|found| found.access == Access::Write) {
            for key in written_keys(view, &graph.pointers, write.op).into_iter().flatten() {
                self.droppable.push(key);
                sinks.push((key, write.op.raw()));
            }
        }
        sinks.sort_unstable();
        sinks
    }

    fn slice(
        &mut self,
        dependences: &mut Dependences<'_>,
        live: &FixedBitSet,
        sources: &[(u32, Demand)],
        sinks: &[(LatticeKey, u32)],
    ) {
        let (needed, others): (Vec<_>, Vec<_>) =
            sources.iter().partition(|(node, _)| live.contains(*node as usize));
        self.unconditional.extend(needed.iter().map(|&&(_, demand)| demand));
        if others.is_empty() {
            return;
        }
        let demands_at = |node: u32| {
            let from = others.partition_point(|source| source.0 < node);
            others[from..].iter().take_while(move |source| source.0 == node).map(|source| source.1)
        };
        let mut visits_left = VISITS_PER_NODE * dependences.nodes() + VISIT_ALLOWANCE;
        let (mut last_search, mut pending) = (vec![NONE; dependences.nodes()], Vec::new());
        for (same_sink, search) in sinks.chunk_by(|a, b| a.0 == b.0).zip(0..) {
            pending.extend(same_sink.iter().map(|sink| sink.1));
            while let Some(node) = pending.pop() {
                let Some(left) = visits_left.checked_sub(1) else {
                    return self.unconditional.extend(others.iter().map(|source| source.1));
                };
                visits_left = left;
                if !live.contains(node as usize)
                    && std::mem::replace(&mut last_search[node as usize], search) != search
                {
                    self.conditional.extend(demands_at(node).map(|it| (it, same_sink[0].0)));
                    dependences.used_by(node, &mut pending);
                    dependences.controlled_by(node, &mut pending);
                }
            }
            dependences.restore();
        }
    }
}

/// A symbol that is open escapes anyway.
fn exposure(site: &Site) -> Option<Demand> {
    (site.exposes && !site.flags.contains(TargetFlags::OPEN))
        .then_some(Demand::Exposes(site.target))
}
