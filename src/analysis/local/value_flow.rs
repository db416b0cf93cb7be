//! Which calls' results reach which calls' arguments in one function: forward slicing (Weiser,
//! "Program slicing", 1981) along data dependences alone.
//!
//! A local counts as one variable, whatever the order and the offsets of its loads and stores.

use rustc_hash::FxHashSet;

use super::pointers::{Base, Pointers};
use crate::analysis::graph::lists::Lists;
use crate::analysis::view::View;
use crate::ir::{Body, OpId, Opcode};

/// Its nodes are the body's values, and then its locals.
pub struct ValueFlow<'a> {
    body: &'a Body,
    successors: Lists<u32>,
    /// For each value, the calls that pass it, each with the argument's position.
    arguments: Lists<(OpId, u32)>,
}

impl<'a> ValueFlow<'a> {
    pub fn new(view: &View<'a>) -> Self {
        let (body, pointers) = (view.body, Pointers::new(view));
        let local = |op, position| match pointers.operand(view, op, position)?.base {
            Base::Local(local) => Some(body.values.len() as u32 + local.raw()),
            Base::Symbol(_) => None,
        };
        let (mut edges, mut arguments) = (Vec::new(), Vec::new());
        for op in view.all_ops() {
            let results = || body.ops[op].results.iter().map(|result| result.raw());
            let operands = view.operands(op).map(|(position, value)| (position, value.raw()));
            let after_first = || view.operands(op).filter(|&(position, _)| position > 0);
            match body.ops[op].opcode {
                Opcode::Call(_) => {
                    arguments.extend(after_first().map(|(at, it)| (it.raw(), (op, at as u32 - 1))));
                }
                Opcode::Store(_) => {
                    edges.extend(after_first().map(|it| it.1.raw()).zip(local(op, 0)))
                }
                Opcode::Load(_) => edges.extend(local(op, 0).into_iter().zip(results())),
                Opcode::Transfer(_) => edges.extend(local(op, 1).zip(local(op, 0))),
                _ => {
                    edges.extend(operands.flat_map(|(_, from)| results().map(move |to| (from, to))))
                }
            }
        }
        for edge in view.blocks().flat_map(|block| view.edges(block).iter()) {
            for (position, param) in view.params(view.target(edge)) {
                edges.extend(view.argument(edge, position).map(|it| (it.raw(), param.raw())));
            }
        }
        let nodes = body.values.len() + pointers.locals.len();
        let successors = Lists::new(nodes, edges.iter().copied());
        Self { body, successors, arguments: Lists::new(nodes, arguments.iter().copied()) }
    }

    /// Each call, and position of an argument, that is computed from a result of `call`.
    pub fn arguments_fed_by(&self, call: OpId) -> Vec<(OpId, u32)> {
        let mut pending: Vec<_> = self.body.ops[call].results.iter().map(|it| it.raw()).collect();
        let (mut seen, mut found) = (FxHashSet::from_iter(pending.clone()), Vec::new());
        while let Some(node) = pending.pop() {
            found.extend_from_slice(self.arguments.get(node));
            pending.extend(self.successors.get(node).iter().filter(|&&next| seen.insert(next)));
        }
        found
    }
}
