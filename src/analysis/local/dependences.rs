//! The facts of `rules/live.dl` for one function, worked out as the fixpoint asks for them.

use fixedbitset::FixedBitSet;

use super::Flow;
use super::cfg::{WayOut, WaysOut};
use super::pointers::{Access, Place};
use super::versions::Version;
use crate::analysis::graph::{Frontier, Lists};
use crate::analysis::links::{Cell, Port};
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
    Merge(u32),
}

/// Whether what goes to the ports of sealed symbols is taken to be needed there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ports {
    Needed,
    Undecided,
}

pub struct Dependences<'a> {
    view: &'a View<'a>,
    flow: &'a Flow,
    ports: Ports,
    pub ways_out: WaysOut,
    /// Post-dominance frontiers are control dependences. `None` if nothing branches.
    control: Option<Frontier>,
    /// The blocks whose control dependences were given out, and those of them since the last commit.
    is_controlled: FixedBitSet,
    newly_controlled: Vec<BlockId>,
    /// By the operation that makes their local.
    markers: Lists<OpId>,
}

impl<'a> Dependences<'a> {
    pub fn new(view: &'a View<'a>, flow: &'a Flow, ports: Ports) -> Self {
        let (cfg, blocks) = (&flow.cfg, view.body.blocks.len());
        let ways_out = WaysOut::new(view, cfg);
        let control = cfg.order.iter().any(|&block| view.edges(block).len() > 1).then(|| {
            // A block that never leaves counts as an exit, so that the way into it is a dependence.
            let exits = cfg
                .order
                .iter()
                .filter(|&&block| !matches!(ways_out.from(block), WayOut::Along(_)));
            let backwards = cfg.edge_ends().map(|(from, to)| (to, from));
            let edges: Vec<_> =
                backwards.chain(exits.map(|exit| (blocks as u32, exit.raw()))).collect();
            Frontier::new(blocks + 1, blocks as u32, &edges)
        });
        let markers = flow.pointers.uses.iter().filter_map(|found| {
            match (found.access, found.pointer.place) {
                (Access::Mark, Place::Local(local)) => {
                    Some((flow.pointers.locals[local].op.raw(), found.op?))
                }
                _ => None,
            }
        });
        let markers = Lists::new(view.body.ops.len(), markers);
        let is_controlled = FixedBitSet::with_capacity(blocks);
        Self {
            view,
            flow,
            ports,
            ways_out,
            control,
            is_controlled,
            newly_controlled: Vec::new(),
            markers,
        }
    }

    /// Runs the rules. The result is indexed by [`Dependences::number`].
    pub fn live(&mut self) -> FixedBitSet {
        let (mut live, nodes) = (FixedBitSet::new(), self.nodes());
        rules::LIVE.run(self, nodes, &mut live);
        self.newly_controlled.clear();
        self.control.iter_mut().for_each(Frontier::commit);
        live
    }

    /// Lets the control dependences given out since [`Dependences::live`] be given out again.
    pub fn restore(&mut self) {
        self.newly_controlled.drain(..).for_each(|block| self.is_controlled.remove(block.index()));
        self.control.iter_mut().for_each(Frontier::restore);
    }

    pub fn nodes(&self) -> usize {
        self.view.body.ops.len() + self.view.body.values.len() + self.flow.versions.merges()
    }

    pub fn number(&self, node: Node) -> u32 {
        let (ops, values) = (self.view.body.ops.len() as u32, self.view.body.values.len() as u32);
        match node {
            Node::Op(op) => op.raw(),
            Node::Value(value) => ops + value.raw(),
            Node::Merge(merge) => ops + values + merge,
        }
    }

    pub fn node(&self, number: u32) -> Node {
        let (ops, values) = (self.view.body.ops.len() as u32, self.view.body.values.len() as u32);
        match number.checked_sub(ops) {
            None => Node::Op(OpId::from_raw(number)),
            Some(value) if value < values => Node::Value(ValueId::from_raw(value)),
            Some(beyond) => Node::Merge(beyond - values),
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

    /// The port of a sealed symbol that an operand goes to.
    pub fn operand_port(&self, op: OpId, position: usize) -> Option<Cell> {
        let cell = match self.view.body.ops[op].opcode {
            Opcode::Return if !self.view.is_fixed(op) => {
                (self.view.links.own.id, Port::result(position))
            }
            Opcode::Call(_) if position > 0 => {
                (self.view.callee(op)?.id, Port::argument(position - 1))
            }
            _ => return None,
        };
        self.sealed(cell)
    }

    /// The contents of a sealed global.
    pub fn contents(&self, place: Place) -> Option<Cell> {
        let Place::Symbol(mention) = place else { return None };
        self.sealed((self.view.mentioned(mention)?.id, Port::CONTENTS))
    }

    pub fn sealed(&self, cell: Cell) -> Option<Cell> {
        self.view.learned.behaviour(cell.0).is_sealed.then_some(cell)
    }

    fn has_effect(&self, op: OpId) -> bool {
        let effects = self.view.effects(op);
        if effects != Effects::WRITE {
            return !effects.is_empty();
        }
        match self.flow.pointers.written(self.view, op) {
            None => true,
            Some(Place::Local(local)) => {
                self.flow.pointers.locals[local].escapes
                    && self.view.body.ops[op].opcode != Opcode::Marker
            }
            Some(global) => self.contents(global).is_none_or(|contents| {
                self.ports == Ports::Needed && !self.view.learned.is_unneeded(contents)
            }),
        }
    }

    fn has_critical_exit(&self, block: BlockId) -> bool {
        let view = self.view;
        let WayOut::Along(way_out) = self.ways_out.from(block) else { return true };
        self.flow.cfg.closes_endless_loop(view, block)
            || view.terminator(block).is_some_and(|op| {
                let can_be_cut = view.edges(block).len() == 1
                    || view.body.edges[way_out].flags.contains(EdgeFlags::ALONE);
                !can_be_cut
                    || view.body.ops[op].opcode == Opcode::Catch
                    || view.is_fixed(op)
                    || self.has_effect(op)
            })
    }

    pub fn critical(&self, out: &mut Vec<u32>) {
        let view = self.view;
        for &block in &self.flow.cfg.order {
            out.extend(
                view.ops(block)
                    .filter(|&op| view.is_fixed(op) || self.has_effect(op))
                    .map(OpId::raw),
            );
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

    pub fn used_by(&self, user: u32, out: &mut Vec<u32>) {
        let view = self.view;
        let version = |version: Version| match version {
            Version::After(op) => Some(op.raw()),
            Version::Merge(merge) => Some(self.number(Node::Merge(merge))),
            Version::Missing => None,
        };
        match self.node(user) {
            Node::Op(op) => {
                let block = view.body.ops[op].block;
                if op == view.body.terminator(block) && view.terminator(block).is_none() {
                    return;
                }
                for (position, value) in view.operands(op) {
                    if self.ports == Ports::Needed || self.operand_port(op, position).is_none() {
                        out.extend(self.definition(value));
                    }
                }
                out.extend(self.flow.versions.seen(op).into_iter().filter_map(version));
                out.extend(self.markers.get(op.raw()).iter().map(|marker| marker.raw()));
            }
            Node::Value(value) => match view.body.values[value].def {
                Def::Result(call) => out.push(call.raw()),
                Def::Param(block, position) => {
                    let arguments = self.flow.cfg.incoming(block).iter();
                    out.extend(arguments.filter_map(|&(_, edge)| {
                        self.definition(view.argument(edge, position as usize)?)
                    }));
                }
                _ => {}
            },
            Node::Merge(merge) => out.extend(
                self.flow.versions.inputs(merge).iter().filter_map(|input| version(input.1)),
            ),
        }
    }

    /// Leaves out the branches that it has given for another node.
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
                        self.flow
                            .cfg
                            .incoming(block)
                            .iter()
                            .map(|&(from, _)| body.terminator(from).raw()),
                    );
                }
            }
            Node::Merge(_) => {}
        }
    }
}

impl Facts for Dependences<'_> {
    fn members(&mut self, _: Relation, out: &mut Vec<u32>) {
        self.critical(out);
    }

    fn related(&mut self, relation: Relation, key: u32, out: &mut Vec<u32>) {
        if relation == rules::USED_BY {
            self.used_by(key, out)
        } else {
            self.controlled_by(key, out)
        }
    }
}
