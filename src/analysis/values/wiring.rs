//! Gives each value, block and edge of a body its wire.

use index_vec::{IndexVec, index_vec};

use super::arithmetic::Arithmetic;
use super::circuit::{Board, Cases, Gate, UNKNOWN, VARYING, Wire};
use super::lattice::Lattice;
use crate::analysis::graph::NONE;
use crate::analysis::links::{Cell, Port, Target, TargetFlags};
use crate::analysis::local::Flow;
use crate::analysis::local::pointers::Place;
use crate::analysis::local::versions::{Version, contents_after};
use crate::analysis::view::View;
use crate::ir::{BlockId, Body, Constant, EdgeFlags, EdgeId, OpId, Opcode, ValueFlags, ValueId};

/// Where the values of ports come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ports {
    /// They are the circuit's inputs.
    Inputs,
    /// They are the constants learned so far, or else varying.
    Learned,
}

/// What meets at a join.
#[derive(Clone, Copy)]
enum Incoming {
    Control,
    Value(ValueId),
    Version(Version),
}

/// Control is relative to the entry, which is taken to run. A value's wire says what it is if its
/// block runs, so only joins and outputs are guarded.
pub struct Wiring<'a> {
    view: &'a View<'a>,
    flow: &'a Flow,
    ports: Ports,
    pub board: Board,
    values: IndexVec<ValueId, Wire>,
    merges: Vec<Wire>,
    pub blocks: IndexVec<BlockId, Wire>,
    pub edges: IndexVec<EdgeId, Wire>,
    /// Each block's terminator's choice of edge.
    pub picks: IndexVec<BlockId, Wire>,
    /// The inputs of joins that come from later blocks.
    late: Vec<(Wire, Option<EdgeId>, Incoming)>,
    early: Vec<Wire>,
}

impl<'a> Wiring<'a> {
    pub fn new(view: &'a View<'a>, flow: &'a Flow, ports: Ports) -> Self {
        let body = view.body;
        let mut wiring = Self {
            view,
            flow,
            ports,
            board: Board::default(),
            values: index_vec![NONE; body.values.len()],
            merges: vec![VARYING; flow.versions.merges()],
            blocks: index_vec![VARYING; body.blocks.len()],
            edges: index_vec![NONE; body.edges.len()],
            picks: index_vec![VARYING; body.blocks.len()],
            late: Vec::new(),
            early: Vec::new(),
        };
        for &merge in flow.versions.timeless() {
            wiring.wire_merge(merge, VARYING);
        }
        for &block in &flow.cfg.order {
            wiring.enter(block);
            view.ops(block).for_each(|op| wiring.wire_op(op));
            wiring.leave(block);
        }
        for (join, edge, incoming) in std::mem::take(&mut wiring.late) {
            let wire = wiring.incoming(edge, incoming, VARYING);
            wiring.board.connect(wire, join);
        }
        wiring
    }

    /// The wire of a parameter or result, if it has one.
    pub fn wire_of(&self, value: ValueId) -> Wire {
        if self.values[value] == NONE { VARYING } else { self.values[value] }
    }

    /// The wire of a resolved value.
    pub fn value(&mut self, value: ValueId) -> Wire {
        if self.values[value] != NONE {
            return self.values[value];
        }
        let symbol = self.view.address(value).and_then(|mention| self.view.mentioned(mention));
        let is_non_null = symbol.is_some_and(|target| target.is(TargetFlags::NON_NULL));
        let known = self.view.constant(value).cloned().or(is_non_null.then_some(Constant::NonNull));
        self.board.fixed(known.into())
    }

    fn define(&mut self, value: ValueId, wire: Wire) {
        let flags = self.view.body.values[value].flags;
        self.values[value] = match self.view.plan.folded(value) {
            Some(Constant::Address(_)) => self.value(value),
            Some(constant) => self.board.fixed(Lattice::Constant(constant.clone())),
            None if flags.contains(ValueFlags::NON_NULL) => {
                self.board.fixed(Lattice::Constant(Constant::NonNull))
            }
            None if flags.contains(ValueFlags::OPAQUE) => VARYING,
            None => wire,
        };
    }

    fn operand(&mut self, op: OpId, position: usize) -> Wire {
        self.view.operand(op, position).map_or(VARYING, |value| self.value(value))
    }

    fn port(&mut self, cell: Cell) -> Wire {
        match self.ports {
            Ports::Inputs => self.board.input(cell),
            Ports::Learned => self.board.fixed(self.view.learned.constant(cell).cloned().into()),
        }
    }

    fn port_of(&mut self, target: Option<&Target>, port: Port) -> Wire {
        target
            .filter(|target| target.is(TargetFlags::EXACT))
            .map_or(VARYING, |target| self.port((target.id, port)))
    }

    fn version(&mut self, version: Version) -> Wire {
        match version {
            Version::After(op) => contents_after(self.view, &self.flow.pointers, op)
                .map_or(VARYING, |value| self.value(value)),
            Version::Merge(merge) => self.merges[merge as usize],
            Version::Missing => VARYING,
        }
    }

    /// No guard is needed on an edge that is taken whenever its target runs.
    fn incoming(&mut self, edge: Option<EdgeId>, incoming: Incoming, target: Wire) -> Wire {
        let value = match incoming {
            Incoming::Control => VARYING,
            Incoming::Value(value) => self.value(value),
            Incoming::Version(version) => self.version(version),
        };
        let control = edge.map(|edge| self.edges[edge]).filter(|&control| control != target);
        self.board.guard(control.unwrap_or(VARYING), value)
    }

    fn join(
        &mut self,
        inputs: impl Iterator<Item = (Option<EdgeId>, Incoming)> + Clone,
        target: Wire,
    ) -> Wire {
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
                let wire = self.incoming(edge, incoming, target);
                self.early.push(wire);
            }
        }
        let join = self.board.join(&mut self.early, self.late.len() > first_late);
        self.late[first_late..].iter_mut().for_each(|late| late.0 = join);
        if join == VARYING {
            self.late.truncate(first_late);
        }
        join
    }

    fn wire_merge(&mut self, merge: u32, control: Wire) {
        let inputs = self
            .flow
            .versions
            .inputs(merge)
            .iter()
            .map(|&(edge, version)| (edge, Incoming::Version(version)));
        self.merges[merge as usize] = self.join(inputs, control);
    }

    fn enter(&mut self, block: BlockId) {
        let (view, flow) = (self.view, self.flow);
        if block == Body::ENTRY {
            for (position, param) in view.params(block) {
                let wire = self.port_of(
                    (!view.links.is_open).then_some(&view.links.own),
                    Port::argument(position),
                );
                self.define(param, wire);
            }
            return;
        }
        let edges = flow.cfg.incoming(block).iter().map(|&(_, edge)| edge);
        let control = self.join(edges.clone().map(|edge| (Some(edge), Incoming::Control)), VARYING);
        self.blocks[block] = control;
        for (position, param) in view.params(block) {
            let argument = move |edge| {
                view.argument(edge, position).map_or(Incoming::Control, Incoming::Value)
            };
            let wire = self.join(edges.clone().map(|edge| (Some(edge), argument(edge))), control);
            self.define(param, wire);
        }
        flow.versions.merges_at(block).iter().for_each(|&merge| self.wire_merge(merge, control));
    }

    fn wire_op(&mut self, op: OpId) {
        let (view, results) = (self.view, self.view.body.ops[op].results);
        for (position, result) in results.iter().enumerate() {
            let wire = match view.body.ops[op].opcode {
                _ if view.is_fixed(op) => VARYING,
                Opcode::Call(_) => self.port_of(view.callee(op), Port::result(position)),
                _ if position > 0 => VARYING,
                Opcode::Copy => self.operand(op, 0),
                Opcode::Load(_) => self.load(op),
                Opcode::Select => {
                    let wires = [0, 1, 2].map(|position| self.operand(op, position));
                    let is_varying = wires[0] == VARYING && wires[1..].contains(&VARYING);
                    if is_varying { VARYING } else { self.board.gate(Gate::Select(wires)) }
                }
                Opcode::Binary(..) | Opcode::Compare(_) | Opcode::CompareFloats(_) => {
                    self.compute(op, result, 1)
                }
                Opcode::Cast(..) => self.compute(op, result, 0),
                _ => VARYING,
            };
            self.define(result, wire);
        }
    }

    fn compute(&mut self, op: OpId, result: ValueId, second: usize) -> Wire {
        let body = self.view.body;
        let Some((a, b)) = self.view.operand(op, 0).zip(self.view.operand(op, second)) else {
            return VARYING;
        };
        let arithmetic = Arithmetic {
            opcode: body.ops[op].opcode,
            operands: body.values[a].ty,
            result: body.values[result].ty,
        };
        let is_varying = |value: ValueId| self.values[value] == VARYING;
        if is_varying(a) || is_varying(b) {
            let other = if is_varying(a) { b } else { a };
            let may_absorb = arithmetic.absorbing().is_some_and(|absorbing| {
                !is_varying(other)
                    && self.view.constant(other).is_none_or(|constant| *constant == absorbing)
            });
            if !may_absorb {
                return VARYING;
            }
        }
        let wires = [self.value(a), self.value(b)];
        self.board.gate(Gate::Compute(arithmetic, wires))
    }

    fn load(&mut self, op: OpId) -> Wire {
        let (view, pointers) = (self.view, &self.flow.pointers);
        match pointers
            .operand(view, op, 0)
            .filter(|_| pointers.is_whole(view, op))
            .map(|pointer| pointer.place)
        {
            Some(Place::Local(_)) => self.version(self.flow.versions.seen(op)[0]),
            Some(Place::Symbol(mention)) => self.port_of(
                view.mentioned(mention).filter(|target| target.is(TargetFlags::GLOBAL)),
                Port::CONTENTS,
            ),
            None => VARYING,
        }
    }

    fn leave(&mut self, block: BlockId) {
        let (control, pick) = (self.blocks[block], self.pick(block).unwrap_or(VARYING));
        self.picks[block] = pick;
        for (edge, position) in self.view.edges(block).iter().zip(0..) {
            let taken = if pick == VARYING || pick == UNKNOWN {
                pick
            } else {
                self.board.gate(Gate::Taken { pick, position })
            };
            self.edges[edge] = self.board.guard(control, taken);
        }
    }

    fn pick(&mut self, block: BlockId) -> Option<Wire> {
        let (view, edges) = (self.view, self.view.edges(block));
        let op = view
            .terminator(block)
            .filter(|&op| !view.is_fixed(op) && view.body.ops[op].effects.is_empty())?;
        let opcode = view.body.ops[op].opcode;
        if !matches!(opcode, Opcode::Branch | Opcode::Switch | Opcode::Table) || edges.len() < 2 {
            return None;
        }
        let key = Some(self.operand(op, 0)).filter(|&key| key != VARYING)?;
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
        Some(self.board.gate(Gate::Pick(key, Box::new(Cases { listed, otherwise: alone(0) }))))
    }
}
