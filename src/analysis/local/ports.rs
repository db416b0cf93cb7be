//! Dead arguments, dead results and unread globals, as one function sees them.

use super::Flow;
use super::dependences::{Dependences, Node, Ports};
use super::pointers::Access;
use crate::analysis::graph::NONE;
use crate::analysis::links::{Cell, Port, TargetFlags};
use crate::analysis::view::View;
use crate::ir::{Body, BodyFlags, Def, Opcode, Reason, ValueFlags};

/// Tracing ports may visit each node of a body this often on average, and the allowance below
/// besides. Past that, all that the body draws on counts as needed.
const VISITS_PER_NODE: usize = 16;
const VISIT_ALLOWANCE: usize = 10_000;

/// One symbol's facts for `rules/need.dl`. All is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Demands {
    /// Its own ports that go unless something needs them.
    pub optional: Vec<Port>,
    pub needs: Vec<Cell>,
    /// The first is needed if the second is.
    pub feeds: Vec<(Cell, Cell)>,
}

impl Demands {
    pub fn new(view: &View<'_>) -> Self {
        let mut demands = Self::default();
        demands.list_own_ports(view);
        if view.body.has_code() && view.learned.behaviour.iter().any(|(_, known)| known.is_sealed) {
            demands.trace(view, &Flow::new(view));
        }
        demands.needs.sort_unstable();
        demands.needs.dedup();
        demands.feeds.retain(|(source, sink)| {
            source != sink && demands.needs.binary_search(source).is_err()
        });
        demands.feeds.sort_unstable();
        demands.feeds.dedup();
        demands
    }

    fn list_own_ports(&mut self, view: &View<'_>) {
        let (own, body) = (view.links.own, view.body);
        if !view.learned.behaviour(own.id).is_sealed {
            return;
        }
        let mut list = |port, can_go| {
            if can_go { self.optional.push(port) } else { self.needs.push((own.id, port)) }
        };
        if own.is(TargetFlags::GLOBAL) {
            list(Port::CONTENTS, true);
        } else if body.has_code() {
            for (position, param) in view.params(Body::ENTRY) {
                list(Port::argument(position), body.values[param].flags.contains(ValueFlags::DROP));
            }
            let can_drop_results = body.flags.contains(BodyFlags::DROP_RESULTS)
                && view
                    .all_ops()
                    .all(|op| body.ops[op].opcode != Opcode::Return || !view.is_fixed(op));
            for position in
                (0..body.results as usize).filter(|&position| !view.plan.drops_result(position))
            {
                list(Port::result(position), can_drop_results);
            }
        }
        self.optional.sort_unstable();
    }

    fn trace(&mut self, view: &View<'_>, flow: &Flow) {
        let mut dependences = Dependences::new(view, flow, Ports::Undecided);
        let live = dependences.live();
        let sources = sources(view, flow, &dependences);
        let sources_at = |node: u32| {
            let from = sources.partition_point(|source| source.0 < node);
            sources[from..].iter().take_while(move |source| source.0 == node).map(|source| source.1)
        };
        self.needs.extend(
            sources.iter().filter(|source| live.contains(source.0 as usize)).map(|source| source.1),
        );
        if sources.iter().all(|source| live.contains(source.0 as usize)) {
            return;
        }

        let mut visits_left = VISITS_PER_NODE * dependences.nodes() + VISIT_ALLOWANCE;
        let (mut last_search, mut pending) = (vec![NONE; dependences.nodes()], Vec::new());
        for (same_sink, search) in
            sinks(view, flow, &dependences).chunk_by(|a, b| a.0 == b.0).zip(0..)
        {
            pending.extend(same_sink.iter().map(|sink| sink.1));
            while let Some(node) = pending.pop() {
                let Some(left) = visits_left.checked_sub(1) else {
                    return self.needs.extend(sources.iter().map(|source| source.1));
                };
                visits_left = left;
                if !live.contains(node as usize)
                    && std::mem::replace(&mut last_search[node as usize], search) != search
                {
                    self.feeds.extend(sources_at(node).map(|source| (source, same_sink[0].0)));
                    dependences.used_by(node, &mut pending);
                    dependences.controlled_by(node, &mut pending);
                }
            }
            dependences.restore();
        }
    }
}

/// The nodes that take their value from a port, sorted.
fn sources(view: &View<'_>, flow: &Flow, dependences: &Dependences<'_>) -> Vec<(u32, Cell)> {
    let params = view
        .params(Body::ENTRY)
        .map(|(position, param)| (param, (view.links.own.id, Port::argument(position))));
    let results =
        view.all_ops().filter_map(|op| Some((op, view.callee(op)?.id))).flat_map(|(op, callee)| {
            let results = view.body.ops[op].results.iter().enumerate();
            results.map(move |(position, result)| (result, (callee, Port::result(position))))
        });
    let values = params
        .chain(results)
        .filter_map(|(value, cell)| Some((Node::Value(value), dependences.sealed(cell)?)));
    let reads = flow.pointers.uses.iter().filter(|found| found.access == Access::Read);
    let loads = reads
        .filter_map(|read| Some((Node::Op(read.op?), dependences.contents(read.pointer.place)?)));
    let mut sources: Vec<_> =
        values.chain(loads).map(|(node, cell)| (dependences.number(node), cell)).collect();
    sources.sort_unstable();
    sources
}

/// The ports that the body gives values to, sorted, each with a node that it would make live.
fn sinks(view: &View<'_>, flow: &Flow, dependences: &Dependences<'_>) -> Vec<(Cell, u32)> {
    let mut sinks = Vec::new();
    for op in view
        .all_ops()
        .filter(|&op| matches!(view.body.ops[op].opcode, Opcode::Call(_) | Opcode::Return))
    {
        sinks.extend(view.operands(op).filter_map(|(position, value)| {
            let definition = dependences.definition(value)?;
            Some((dependences.operand_port(op, position)?, definition))
        }));
    }
    let writes = flow.pointers.uses.iter().filter(|found| found.access == Access::Write);
    sinks.extend(
        writes.filter_map(|write| {
            Some((dependences.contents(write.pointer.place)?, write.op?.raw()))
        }),
    );
    sinks.sort_unstable();
    sinks
}

/// Drops the parameters, arguments and results that the module found unneeded. What used to
/// compute or use them is left for the sweep.
pub fn drop_unneeded(view: &mut View<'_>) {
    let (body, learned, own) = (view.body, view.learned, view.links.own.id);
    if !body.has_code() {
        return;
    }
    for position in (0..body.results as usize)
        .filter(|&position| learned.is_unneeded((own, Port::result(position))))
    {
        view.edit().drop_result(position);
    }
    let mut values = body.params(Body::ENTRY).to_vec();
    for op in view.all_ops().collect::<Vec<_>>() {
        let callee = view.callee(op).map(|callee| callee.id);
        for position in 0..body.operands(op).len() {
            let cell = match (body.ops[op].opcode, callee) {
                (Opcode::Return, _) => (own, Port::result(position)),
                (_, Some(callee)) if position > 0 => (callee, Port::argument(position - 1)),
                _ => continue,
            };
            if learned.is_unneeded(cell) {
                view.edit().drop_operand(body, op, position);
            }
        }
        values.extend(body.ops[op].results.iter().filter(|_| callee.is_some()));
    }
    for value in values {
        let (cell, reason) = match body.values[value].def {
            Def::Param(_, position) => {
                ((own, Port::argument(position as usize)), Reason::DeadArgument)
            }
            Def::Result(op) if let Some(callee) = view.callee(op) => (
                (callee.id, Port::result(body.ops[op].results.position(value))),
                Reason::DeadResult,
            ),
            _ => continue,
        };
        if learned.is_unneeded(cell) && view.plan.dropped(value).is_none() {
            view.edit().drop_value(value, reason);
        }
    }
}
