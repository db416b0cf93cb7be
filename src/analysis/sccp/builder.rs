//! Gives each value, block and edge of a body its node.

use index_vec::{IndexVec, index_vec};

use super::arithmetic::Arithmetic;
use super::nodes::{BOTTOM, Cases, Node, NodeId, NodeList, OVERDEFINED};
use crate::analysis::graph::lists::NONE;
use crate::analysis::interprocedural::{Part, lookup};
use crate::analysis::local::function_graph::FunctionGraph;
use crate::analysis::local::memory_ssa::MemoryDef;
use crate::analysis::local::pointers::{Base, Pointer};
use crate::analysis::view::View;
use crate::ir::{BlockId, Body, Constant, EdgeFlags, EdgeId, OpId, Opcode, ValueFlags, ValueId};
use crate::link::{Target, TargetFlags};

/// Where the values of arguments, call results and globals come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outside {
    /// They are the graph's inputs.
    Inputs,
    /// They are the constants among the interprocedural facts, or else overdefined.
    Known,
}

/// What meets at a join.
#[derive(Clone, Copy)]
enum Incoming {
    Control,
    Value(ValueId),
    Memory(MemoryDef),
}

/// The entry is taken to run. A value's node says what it is if its
/// block runs, so only joins and outputs are guarded.
pub struct NodeBuilder<'a> {
    view: &'a View<'a>,
    graph: &'a FunctionGraph,
    outside: Outside,
    pub nodes: NodeList,
    values: IndexVec<ValueId, NodeId>,
    phis: Vec<NodeId>,
    pub blocks: IndexVec<BlockId, NodeId>,
    edges: IndexVec<EdgeId, NodeId>,
    /// Each block's terminator's choice of edge.
    pub picks: IndexVec<BlockId, NodeId>,
    /// The inputs of joins that come from later blocks.
    late: Vec<(NodeId, Option<EdgeId>, Incoming)>,
    /// A buffer for the other inputs of a join.
    early: Vec<NodeId>,
}

impl<'a> NodeBuilder<'a> {
    pub fn new(view: &'a View<'a>, graph: &'a FunctionGraph, outside: Outside) -> Self {
        let body = view.body;
        let mut builder = Self {
            view,
            graph,
            outside,
            nodes: NodeList::default(),
            values: index_vec![NONE; body.values.len()],
            phis: vec![OVERDEFINED; graph.memory.phis()],
            blocks: index_vec![OVERDEFINED; body.blocks.len()],
            edges: index_vec![NONE; body.edges.len()],
            picks: index_vec![OVERDEFINED; body.blocks.len()],
            late: Vec::new(),
            early: Vec::new(),
        };
        for &phi in graph.memory.flow_insensitive_phis() {
            builder.add_memory_phi(phi, OVERDEFINED);
        }
        for &block in &graph.cfg.order {
            builder.enter(block);
            view.ops(block).for_each(|op| builder.add_op(op));
            builder.leave(block);
        }
        for (join, edge, incoming) in std::mem::take(&mut builder.late) {
            let id = builder.incoming(edge, incoming, OVERDEFINED);
            builder.nodes.connect(id, join);
        }
        builder
    }

    /// The node of a parameter or result, if it has one.
    pub fn node_of(&self, value: ValueId) -> NodeId {
        if self.values[value] == NONE { OVERDEFINED } else { self.values[value] }
    }

    /// The node of a resolved value.
    pub fn value(&mut self, value: ValueId) -> NodeId {
        if self.values[value] != NONE {
            return self.values[value];
        }
        self.nodes.fixed(self.view.literal_value(value))
    }

    fn define(&mut self, value: ValueId, id: NodeId) {
        let flags = self.view.body.values[value].flags;
        let id = if flags.contains(ValueFlags::OPAQUE) { OVERDEFINED } else { id };
        self.values[value] = match self.view.plan.folded(value) {
            Some(_) => self.nodes.fixed(self.view.literal_value(value)),
            None if flags.contains(ValueFlags::NON_NULL) => self.nodes.add(Node::NonNull(id)),
            None => id,
        };
    }

    fn operand(&mut self, op: OpId, position: usize) -> NodeId {
        self.view.operand(op, position).map_or(OVERDEFINED, |value| self.value(value))
    }

    /// The node of an argument, result or global.
    fn outside(&mut self, target: Option<&Target>, part: Part) -> NodeId {
        let Some(target) = target.filter(|it| it.is(TargetFlags::EXACT)) else {
            return OVERDEFINED;
        };
        let (key, known) = ((target.id, part), self.view.known);
        let id = match self.outside {
            Outside::Inputs => self.nodes.input(key),
            Outside::Known => {
                known.constant(key).map_or(OVERDEFINED, |it| self.nodes.fixed(it.clone()))
            }
        };
        if target.is(TargetFlags::FOREIGN) { self.nodes.add(Node::WithoutAddress(id)) } else { id }
    }

    fn memory(&mut self, def: MemoryDef) -> NodeId {
        match def {
            MemoryDef::Phi(phi) => self.phis[phi as usize],
            _ => def.stored_value(self.view).map_or(OVERDEFINED, |value| self.value(value)),
        }
    }

    /// No guard is needed on an edge that is taken whenever its target runs.
    fn incoming(&mut self, edge: Option<EdgeId>, incoming: Incoming, target: NodeId) -> NodeId {
        let value = match incoming {
            Incoming::Control => OVERDEFINED,
            Incoming::Value(value) => self.value(value),
            Incoming::Memory(def) => self.memory(def),
        };
        let control = edge.map(|edge| self.edges[edge]).filter(|&control| control != target);
        self.nodes.guard(control.unwrap_or(OVERDEFINED), value)
    }

    fn join(
        &mut self,
        inputs: impl Iterator<Item = (Option<EdgeId>, Incoming)> + Clone,
        target: NodeId,
    ) -> NodeId {
        let edges = &self.edges;
        let first_late = self.late.len();
        self.late.extend(
            inputs
                .clone()
                .filter(|(edge, _)| edge.is_none_or(|edge| edges[edge] == NONE))
                .map(|(edge, incoming)| (NONE, edge, incoming)),
        );
        for (edge, incoming) in inputs {
            if edge.is_some_and(|edge| self.edges[edge] != NONE) {
                let id = self.incoming(edge, incoming, target);
                self.early.push(id);
            }
        }
        let join = self.nodes.join(&mut self.early, self.late.len() > first_late);
        self.late[first_late..].iter_mut().for_each(|late| late.0 = join);
        if join == OVERDEFINED {
            self.late.truncate(first_late);
        }
        join
    }

    fn add_memory_phi(&mut self, phi: u32, control: NodeId) {
        let inputs =
            self.graph.memory.inputs(phi).iter().map(|&(edge, def)| (edge, Incoming::Memory(def)));
        self.phis[phi as usize] = self.join(inputs, control);
    }

    fn enter(&mut self, block: BlockId) {
        let (view, graph) = (self.view, self.graph);
        if block == Body::ENTRY {
            for (position, param) in view.params(block) {
                let id = self.outside(
                    view.known.is_sealed.then_some(&view.links.own),
                    Part::Argument(position as u32),
                );
                let hides_address =
                    view.body.values[param].flags.contains(ValueFlags::ARGUMENT_MEMORY);
                let id = if hides_address { self.nodes.add(Node::WithoutAddress(id)) } else { id };
                self.define(param, id);
            }
            return;
        }
        let edges = graph.cfg.incoming(block).iter().map(|&(_, edge)| edge);
        let control =
            self.join(edges.clone().map(|edge| (Some(edge), Incoming::Control)), OVERDEFINED);
        self.blocks[block] = control;
        for (position, param) in view.params(block) {
            let argument = move |edge| {
                view.argument(edge, position).map_or(Incoming::Control, Incoming::Value)
            };
            let id = self.join(edges.clone().map(|edge| (Some(edge), argument(edge))), control);
            self.define(param, id);
        }
        graph.memory.phis_at(block).iter().for_each(|&phi| self.add_memory_phi(phi, control));
    }

    fn add_op(&mut self, op: OpId) {
        let (view, results) = (self.view, self.view.body.ops[op].results);
        for (position, result) in results.iter().enumerate() {
            let id = match view.body.ops[op].opcode {
                _ if view.is_fixed(op) => OVERDEFINED,
                Opcode::Call(_) => self.outside(view.callee(op), Part::Result(position as u32)),
                _ if position > 0 => OVERDEFINED,
                Opcode::Copy => self.operand(op, 0),
                Opcode::Load(_) => self.load(op),
                Opcode::Select => {
                    let ids = [0, 1, 2].map(|position| self.operand(op, position));
                    let is_overdefined = ids[0] == OVERDEFINED && ids[1..].contains(&OVERDEFINED);
                    if is_overdefined { OVERDEFINED } else { self.nodes.add(Node::Select(ids)) }
                }
                Opcode::Binary(..) | Opcode::Compare(_) | Opcode::CompareFloats(_) => {
                    self.compute(op, result, 1)
                }
                Opcode::Cast(..) => self.compute(op, result, 0),
                _ => OVERDEFINED,
            };
            self.define(result, id);
        }
    }

    fn compute(&mut self, op: OpId, result: ValueId, second: usize) -> NodeId {
        let body = self.view.body;
        let Some((a, b)) = self.view.operand(op, 0).zip(self.view.operand(op, second)) else {
            return OVERDEFINED;
        };
        let arithmetic = Arithmetic {
            opcode: body.ops[op].opcode,
            operands: body.values[a].ty,
            result: body.values[result].ty,
        };
        let is_overdefined = |value: ValueId| self.values[value] == OVERDEFINED;
        if is_overdefined(a) || is_overdefined(b) {
            let other = if is_overdefined(a) { b } else { a };
            let may_absorb = arithmetic.absorbing().is_some_and(|absorbing| {
                !is_overdefined(other)
                    && self.view.constant(other).is_none_or(|constant| *constant == absorbing)
            });
            if !may_absorb {
                return OVERDEFINED;
            }
        }
        let ids = [self.value(a), self.value(b)];
        self.nodes.add(Node::Compute(arithmetic, ids))
    }

    fn load(&mut self, op: OpId) -> NodeId {
        let (view, pointers) = (self.view, &self.graph.pointers);
        if let Some(def) = self.graph.memory.loaded(op) {
            return self.memory(def);
        }
        match pointers.operand(view, op, 0) {
            _ if let Some(value) = lookup(&view.known.loads, op) => self.nodes.fixed(value.clone()),
            Some(Pointer { base: Base::Symbol(address), .. }) if pointers.is_whole(view, op) => {
                let global = view.symbol(address).filter(|it| it.is(TargetFlags::GLOBAL));
                self.outside(global, Part::Contents)
            }
            _ => OVERDEFINED,
        }
    }

    fn leave(&mut self, block: BlockId) {
        let (control, pick) = (self.blocks[block], self.pick(block).unwrap_or(OVERDEFINED));
        self.picks[block] = pick;
        for (edge, position) in self.view.edges(block).iter().zip(0..) {
            let taken = if pick == OVERDEFINED || pick == BOTTOM {
                pick
            } else {
                self.nodes.add(Node::Taken { pick, position })
            };
            self.edges[edge] = self.nodes.guard(control, taken);
        }
    }

    fn pick(&mut self, block: BlockId) -> Option<NodeId> {
        let (view, edges) = (self.view, self.view.edges(block));
        let op = view
            .terminator(block)
            .filter(|&op| !view.is_fixed(op) && view.body.ops[op].effects.is_empty())?;
        let opcode = view.body.ops[op].opcode;
        if !matches!(opcode, Opcode::Branch | Opcode::Switch | Opcode::Table) || edges.len() < 2 {
            return None;
        }
        let key = Some(self.operand(op, 0)).filter(|&key| key != OVERDEFINED)?;
        let alone = |position: usize| {
            edges
                .get(position)
                .filter(|&edge| view.body.edges[edge].flags.contains(EdgeFlags::ALONE))
                .map(|_| position as u32)
        };
        let case = |position: usize| match opcode {
            Opcode::Switch => view.constant(view.operand(op, position)?).cloned(),
            _ => Some(Constant::Int(position as u64 - 1)),
        };
        let listed = (1..edges.len())
            .map(|position| Some((case(position)?, alone(position))))
            .collect::<Option<_>>()?;
        Some(self.nodes.add(Node::Pick(key, Box::new(Cases { listed, otherwise: alone(0) }))))
    }
}
