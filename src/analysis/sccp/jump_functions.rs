//! A function's jump functions (Callahan, Cooper, Kennedy and Torczon, "Interprocedural constant
//! propagation", 1986): how the arguments that it passes, the results that it gives and the values
//! that it stores to globals depend on those that it receives.

use super::builder::{NodeBuilder, Outside};
use super::lattice::Lattice;
use super::nodes::{Node, NodeId, NodeList, OVERDEFINED, SccpGraph};
use crate::analysis::interprocedural::{LatticeKey, Part};
use crate::analysis::local::cfg::Cfg;
use crate::analysis::local::function_graph::FunctionGraph;
use crate::analysis::local::initializer;
use crate::analysis::local::pointers::{Access, Base};
use crate::analysis::local::signatures::may_be_sealed;
use crate::analysis::view::View;
use crate::ir::{BlockId, Constant, Offset, OpFlags, OpId, Opcode, Width};
use crate::link::TargetFlags;

/// What a function's [`Part::Exit`] holds until some way to return is found.
const NEVER: Lattice = Lattice::Constant(Constant::Int(0));

/// A value that the function gives to a key, if `control` may run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Output {
    key: LatticeKey,
    control: NodeId,
    value: NodeId,
}

/// `graph` is `None` for a symbol whose body is not analysed.
pub fn of(view: &View<'_>, graph: Option<&FunctionGraph>) -> SccpGraph {
    let own = view.links.own;
    let Some(graph) = graph else { return without_code(view) };
    let mut function = Function {
        view,
        builder: NodeBuilder::new(view, graph, Outside::Inputs),
        outputs: Vec::new(),
    };
    for block in view.blocks() {
        view.ops(block).for_each(|op| function.add_call(op));
        if own.is(TargetFlags::EXACT) && view.edges(block).is_empty() {
            function.add_exit(block, &graph.cfg);
        }
    }
    function.add_stores(graph);

    let Function { builder: NodeBuilder { mut nodes, .. }, mut outputs, .. } = function;
    // The rules have found which symbols escape. Any other is entered only by calls that run.
    let runs = if view.known.is_sealed { nodes.input((own.id, Part::Entry)) } else { OVERDEFINED };
    if own.is(TargetFlags::EXACT) {
        let never = nodes.fixed(NEVER);
        outputs.push(Output { key: (own.id, Part::Exit), control: OVERDEFINED, value: never });
    }
    outputs.sort_unstable();
    outputs.dedup();
    for same_key in outputs.chunk_by(|a, b| a.key == b.key) {
        let key @ (_, part) = same_key[0].key;
        let mut ids = same_key.iter().map(|it| nodes.guard(it.control, it.value)).collect();
        let value = nodes.join(&mut ids, false);
        // Only a caller that runs reads a result, so that needs no guard. Without one, it need not
        // be found again when an edit removes the first caller.
        let is_for_callers = matches!(part, Part::Result(_) | Part::Exit);
        let value = if is_for_callers { value } else { nodes.guard(runs, value) };
        nodes.output(key, value);
    }
    nodes.without_idle_nodes().finish()
}

fn without_code(view: &View<'_>) -> SccpGraph {
    let (own, mut nodes) = (view.links.own, NodeList::default());
    if own.is(TargetFlags::GLOBAL | TargetFlags::EXACT) {
        let only_changes_by_stores = view.known.is_sealed || own.is(TargetFlags::IMMUTABLE);
        let initial = initializer::load(view, Offset::ZERO, Width::UNKNOWN, own.ty);
        let initial =
            initial.filter(|_| only_changes_by_stores).map_or(OVERDEFINED, |it| nodes.fixed(it));
        nodes.output((own.id, Part::Contents), initial);
    } else if own.is(TargetFlags::EXACT) {
        let results = (0..view.body.results).map(Part::Result);
        results.chain([Part::Exit]).for_each(|part| nodes.output((own.id, part), OVERDEFINED));
    }
    nodes.finish()
}

struct Function<'a> {
    view: &'a View<'a>,
    builder: NodeBuilder<'a>,
    outputs: Vec<Output>,
}

impl Function<'_> {
    fn give(&mut self, key: LatticeKey, op: OpId, value: NodeId) {
        let control = self.builder.blocks[self.view.body.ops[op].block];
        self.outputs.push(Output { key, control, value });
    }

    fn add_call(&mut self, op: OpId) {
        let view = self.view;
        let Some(callee) = view.callee(op).filter(|callee| may_be_sealed(callee)) else { return };
        self.give((callee.id, Part::Entry), op, OVERDEFINED);
        for (position, value) in view.operands(op).skip(1) {
            let value = self.builder.value(value);
            self.give((callee.id, Part::Argument(position as u32 - 1)), op, value);
        }
    }

    fn add_exit(&mut self, block: BlockId, cfg: &Cfg) {
        let (view, own) = (self.view, self.view.links.own.id);
        let Some(end) = view.terminator(block) else { return };
        if view.body.ops[end].opcode == Opcode::Stop && !view.is_fixed(end) {
            return;
        }
        // A function that ends in a call returns only if that call does.
        let may_end_block = |&op: &OpId| view.body.ops[op].flags.contains(OpFlags::MAY_END_BLOCK);
        let before = |&block: &BlockId| match *cfg.incoming(block) {
            [(only, _)] if view.edges(only).len() == 1 => Some(only),
            _ => None,
        };
        let mut straight_line = std::iter::successors(Some(block), before);
        let last_call = straight_line.find_map(|block| view.ops(block).rfind(may_end_block));
        let last_callee = last_call.and_then(|call| view.callee(call));
        let returns =
            last_callee.filter(|it| it.is(TargetFlags::EXACT)).map_or(OVERDEFINED, |callee| {
                let pick = self.builder.nodes.input((callee.id, Part::Exit));
                // Like an edge that `NEVER` does not pick, and that any other value may.
                self.builder.nodes.add(Node::Taken { pick, position: 1 })
            });
        self.give((own, Part::Exit), end, returns);
        if view.body.ops[end].opcode == Opcode::Return {
            for (position, value) in view.operands(end) {
                let value = self.builder.value(value);
                self.give((own, Part::Result(position as u32)), end, value);
            }
        }
    }

    fn add_stores(&mut self, graph: &FunctionGraph) {
        let view = self.view;
        for write in graph.pointers.uses(view).filter(|found| found.access == Access::Write) {
            if let Base::Symbol(address) = write.pointer.base
                && let Some(global) = view.symbol(address).filter(|global| may_be_sealed(global))
            {
                let is_whole = graph.pointers.is_whole(view, write.op);
                let stored = view.operand(write.op, 1).filter(|_| is_whole);
                let value = stored.map_or(OVERDEFINED, |stored| self.builder.value(stored));
                self.give((global.id, Part::Contents), write.op, value);
            }
        }
    }
}
