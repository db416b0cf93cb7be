//! The sweeping half of aggressive dead code elimination: removes what the rules did not find live.

use std::sync::Arc;

use super::cfg::WayOut;
use super::function_graph::FunctionGraph;
use super::liveness::{Assume, Dependences, Node, decides_anything};
use super::pointers::Base;
use crate::analysis::level::Level;
use crate::analysis::view::View;
use crate::ir::{Body, Exit, OpId, Opcode, Reason, ValueId};

/// Says whether it cut a branch.
pub fn sweep(view: &mut View<'_>, graph: &mut FunctionGraph) -> bool {
    // The demands start from what is live in any case, so that is marked first.
    let has_demands = view.level == Level::All;
    let assume = if has_demands { Assume::Unneeded } else { Assume::Needed };
    let mut dependences = Dependences::new(view, graph, assume);
    let mut live = dependences.live();
    let always_live = has_demands.then(|| Arc::new(live.clone()));
    dependences.resume_as_needed(&mut live);
    let is_dead = |node: Node| !live.contains(dependences.number(node) as usize);

    let (mut ops, mut params, mut branches) = (Vec::new(), Vec::new(), Vec::new());
    for &block in &graph.cfg.order {
        let dead = view
            .ops(block)
            .filter(|&op| is_dead(Node::Op(op)) && view.body.ops[op].opcode != Opcode::Note);
        ops.extend(dead.map(|op| (op, reason_for_op(view, graph, op))));
        if block != Body::ENTRY {
            let dead = view.params(block).filter(|&(_, param)| is_dead(Node::Value(param)));
            params.extend(
                dead.map(|(_, param)| (param, replaced(view, param).unwrap_or(Reason::Unused))),
            );
        }
        if decides_anything(view, block)
            && is_dead(Node::Op(view.body.terminator(block)))
            && let WayOut::Along(edge) = graph.cfg.way_out(block)
        {
            branches.push((block, Exit::Only(edge, Reason::DeadBranch)));
        }
    }
    graph.always_live = always_live;
    ops.into_iter().for_each(|(op, reason)| view.edit().remove(op, reason));
    params.into_iter().for_each(|(param, reason)| view.edit().drop_value(param, reason));
    branches.iter().for_each(|&(block, exit)| view.set_exit(block, exit));
    !branches.is_empty()
}

fn reason_for_op(view: &View<'_>, graph: &FunctionGraph, op: OpId) -> Reason {
    let unused = || match (view.body.ops[op].opcode, graph.pointers.written(view, op)) {
        (Opcode::Call(_), None) => Reason::PureCall,
        (Opcode::Marker, _) | (_, None) => Reason::Unused,
        (_, Some(Base::Local(_))) => Reason::DeadStore,
        (_, Some(Base::Symbol(_))) => Reason::WriteOnlyGlobal,
    };
    view.body.ops[op]
        .results
        .iter()
        .find_map(|result| replaced(view, result))
        .unwrap_or_else(unused)
}

fn replaced(view: &View<'_>, value: ValueId) -> Option<Reason> {
    if view.plan.folded(value).is_some() {
        Some(Reason::Constant)
    } else {
        (view.plan.resolve(value) != value).then_some(Reason::Copy)
    }
}
