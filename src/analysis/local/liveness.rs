//! The facts of `rules/live.dl` for one function, worked out as the fixpoint asks for them.
//!
//! This is the marking half of aggressive dead code elimination (Cytron and others, 1991; LLVM's
//! ADCE): everything is dead until something with an effect depends on it, by data or by control.

use fixedbitset::FixedBitSet;

use super::cfg::WayOut;
use super::function_graph::FunctionGraph;
use super::memory_ssa::MemoryDef;
use super::pointers::Base;
use super::signatures::{has_droppable_operands, written_keys};
use crate::analysis::graph::frontier::FrontierWalk;
use crate::analysis::rules;
use crate::analysis::view::View;
use crate::datalog::{Facts, Relation};
use crate::ir::{BlockId, Body, Def, EdgeFlags, Effects, OpId, Opcode, ValueFlags, ValueId};

/// Something that can be live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Op(OpId),
    /// A parameter, or one of a call's results. Other results are their operation.
    Value(ValueId),
    MemoryPhi(u32),
}

/// What to assume about the arguments, results and globals that might turn out to be unneeded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assume {
    /// None is needed, which shows what is live whatever the rest of the program does.
    Unneeded,
    /// They are needed unless the interprocedural facts say otherwise. The sweep assumes this.
    Needed,
}

pub struct Dependences<'a> {
    view: &'a View<'a>,
    graph: &'a FunctionGraph,
    assume: Assume,
    control: Option<FrontierWalk<'a>>,
    /// The blocks whose control dependences were given out.
    is_controlled: FixedBitSet,
    /// Those of them that [`Dependences::restore`] takes back.
    newly_controlled: Vec<BlockId>,
    /// What [`Assume::Unneeded`] has passed over, and [`Assume::Needed`] would find live.
    deferred: Vec<u32>,
    is_resuming: bool,
}

impl<'a> Dependences<'a> {
    pub fn new(view: &'a View<'a>, graph: &'a FunctionGraph, assume: Assume) -> Self {
        let control = graph.cfg.control_dependence(view).map(|frontiers| frontiers.walk());
        let is_controlled = FixedBitSet::with_capacity(view.body.blocks.len());
        let (newly_controlled, deferred, is_resuming) = Default::default();
        Self {
            view,
            graph,
            assume,
            control,
            is_controlled,
            newly_controlled,
            deferred,
            is_resuming,
        }
    }

    /// Runs the rules. The result is indexed by [`Dependences::number`].
    pub fn live(&mut self) -> FixedBitSet {
        let mut live = FixedBitSet::with_capacity(self.nodes());
        rules::LIVE.run(self, &mut live);
        self.newly_controlled.clear();
        self.control.iter_mut().for_each(FrontierWalk::commit);
        live
    }

    /// Goes on from what [`Dependences::live`] found, to what is live under [`Assume::Needed`].
    pub fn resume_as_needed(&mut self, live: &mut FixedBitSet) {
        (self.assume, self.is_resuming) = (Assume::Needed, true);
        if !self.deferred.is_empty() {
            rules::LIVE.run(self, live);
        }
    }

    /// Lets the control dependences given out since [`Dependences::live`] be given out again.
    pub fn restore(&mut self) {
        self.deferred.clear();
        self.newly_controlled.drain(..).for_each(|block| self.is_controlled.remove(block.index()));
        self.control.iter_mut().for_each(FrontierWalk::restore);
    }

    pub fn nodes(&self) -> usize {
        self.view.body.ops.len() + self.view.body.values.len() + self.graph.memory.phis()
    }

    pub fn number(&self, node: Node) -> u32 {
        let (ops, values) = (self.view.body.ops.len() as u32, self.view.body.values.len() as u32);
        match node {
            Node::Op(op) => op.raw(),
            Node::Value(value) => ops + value.raw(),
            Node::MemoryPhi(phi) => ops + values + phi,
        }
    }

    pub fn node(&self, number: u32) -> Node {
        let (ops, values) = (self.view.body.ops.len() as u32, self.view.body.values.len() as u32);
        match number.checked_sub(ops) {
            None => Node::Op(OpId::from_raw(number)),
            Some(value) if value < values => Node::Value(ValueId::from_raw(value)),
            Some(beyond) => Node::MemoryPhi(beyond - values),
        }
    }

    /// What a use of a resolved value depends on.
    pub fn definition(&self, value: ValueId) -> Option<u32> {
        let node = match self.view.body.values[value].def {
            Def::Result(op) if !matches!(self.view.body.ops[op].opcode, Opcode::Call(_)) => {
                Node::Op(op)
            }
            Def::Result(_) | Def::Param(..) => Node::Value(value),
            _ => return None,
        };
        self.view.plan.folded(value).is_none().then(|| self.number(node))
    }

    /// The weakest assumption under which an operation stays for its own sake.
    fn matters_if(&self, op: OpId) -> Option<Assume> {
        let (view, pointers) = (self.view, &self.graph.pointers);
        let effects = view.effects(op);
        let always = |matters: bool| matters.then_some(Assume::Unneeded);
        if effects != Effects::WRITE || view.is_fixed(op) {
            return always(!effects.is_empty() || view.is_fixed(op));
        }
        match pointers.written(view, op) {
            None => always(true),
            // A marker is live if its local is.
            Some(Base::Local(local)) => {
                always(pointers.locals[local].escapes && view.body.ops[op].opcode != Opcode::Marker)
            }
            Some(Base::Symbol(_)) => match written_keys(view, pointers, op) {
                Some(mut keys) => {
                    keys.any(|it| !view.known.is_unneeded(it)).then_some(Assume::Needed)
                }
                None => always(true),
            },
        }
    }

    /// Where a node goes that is live under an assumption.
    fn list_for<'l>(&'l mut self, condition: Assume, out: &'l mut Vec<u32>) -> &'l mut Vec<u32> {
        if condition > self.assume { &mut self.deferred } else { out }
    }

    /// Whether a block's terminator stays for its own sake.
    fn has_critical_exit(&self, block: BlockId) -> bool {
        let view = self.view;
        let WayOut::Along(way_out) = self.graph.cfg.way_out(block) else { return true };
        self.graph.cfg.closes_endless_loop(view, block)
            || view.terminator(block).is_some_and(|op| {
                let can_be_cut = !decides_anything(view, block)
                    || view.body.edges[way_out].flags.contains(EdgeFlags::ALONE);
                !can_be_cut
                    || view.body.ops[op].opcode == Opcode::Catch
                    || self.matters_if(op).is_some()
            })
    }

    /// What is live for its own sake.
    pub fn critical(&mut self, out: &mut Vec<u32>) {
        let (view, graph) = (self.view, self.graph);
        for &block in &graph.cfg.order {
            for op in view.ops(block) {
                if let Some(condition) = self.matters_if(op) {
                    self.list_for(condition, out).push(op.raw());
                }
            }
            if self.has_critical_exit(block) {
                out.push(view.body.terminator(block).raw());
            }
            if block != Body::ENTRY {
                let kept = view.params(block).filter(|&(_, param)| {
                    !view.body.values[param].flags.contains(ValueFlags::DROP)
                });
                out.extend(kept.map(|(_, param)| self.number(Node::Value(param))));
            }
        }
    }

    /// What a node takes its operands and its memory from.
    pub fn used_by(&mut self, user: u32, out: &mut Vec<u32>) {
        let (view, first_phi) = (self.view, self.number(Node::MemoryPhi(0)));
        let memory = |def: MemoryDef| match def {
            MemoryDef::Store(op) | MemoryDef::Write(op) => Some(op.raw()),
            MemoryDef::Phi(phi) => Some(first_phi + phi),
            MemoryDef::None => None,
        };
        match self.node(user) {
            Node::Op(op) => {
                let block = view.body.ops[op].block;
                if op == view.body.terminator(block) && view.terminator(block).is_none() {
                    return;
                }
                let passes_on = self.assume == Assume::Unneeded && has_droppable_operands(view, op);
                let is_call = matches!(view.body.ops[op].opcode, Opcode::Call(_));
                // A store that was found overwritten is still a link of memory SSA.
                for (position, value) in view.operands(op).filter(|_| view.plan.keeps(op)) {
                    let is_passed = passes_on && (position > 0 || !is_call);
                    let condition = if is_passed { Assume::Needed } else { Assume::Unneeded };
                    let definition = self.definition(value);
                    self.list_for(condition, out).extend(definition);
                }
                out.extend(self.graph.memory.seen(op).filter_map(memory));
                let markers = self.graph.pointers.markers(op).iter();
                out.extend(markers.filter(|&&it| view.plan.keeps(it)).map(|it| it.raw()));
            }
            Node::Value(value) => match view.body.values[value].def {
                Def::Result(call) => out.push(call.raw()),
                Def::Param(block, position) => {
                    let arguments = self.graph.cfg.incoming(block).iter();
                    out.extend(arguments.filter_map(|&(_, edge)| {
                        self.definition(view.argument(edge, position as usize)?)
                    }));
                }
                _ => {}
            },
            Node::MemoryPhi(phi) => {
                out.extend(self.graph.memory.inputs(phi).iter().filter_map(|input| memory(input.1)))
            }
        }
    }

    /// The branches that decide whether a node runs, less those given out for another node.
    pub fn controlled_by(&mut self, node: u32, out: &mut Vec<u32>) {
        let body = self.view.body;
        match self.node(node) {
            Node::Op(op) => {
                let block = body.ops[op].block;
                if let Some(control) = &mut self.control
                    && !self.is_controlled.put(block.index())
                {
                    self.newly_controlled.push(block);
                    control.take(block.raw(), &mut |branch| {
                        out.push(body.terminator(BlockId::from_raw(branch)).raw())
                    });
                }
            }
            // The way by which control arrives chooses a parameter's value.
            Node::Value(value) => {
                if let Def::Param(block, _) = body.values[value].def {
                    out.extend(
                        self.graph
                            .cfg
                            .incoming(block)
                            .iter()
                            .map(|&(from, _)| body.terminator(from).raw()),
                    );
                }
            }
            Node::MemoryPhi(_) => {}
        }
    }
}

/// Whether a block ends in more than a jump. A switch with only a default still has its operand.
pub fn decides_anything(view: &View<'_>, block: BlockId) -> bool {
    view.edges(block).len() > 1
        || view.terminator(block).is_some_and(|op| !view.body.operands(op).is_empty())
}

impl Facts for Dependences<'_> {
    fn members(&mut self, _: Relation, out: &mut Vec<u32>) {
        if self.is_resuming { out.append(&mut self.deferred) } else { self.critical(out) }
    }

    fn related(&mut self, relation: Relation, key: u32, out: &mut Vec<u32>) {
        if relation == rules::USED_BY {
            self.used_by(key, out)
        } else {
            self.controlled_by(key, out)
        }
    }
}
