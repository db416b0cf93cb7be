//! Applies a plan to the tree of one function.
//!
//! When an operation goes, whatever stays of its operands takes its turn in the order of effects.

use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};

use super::place::Place;
use super::{BasicBlock, Float, Item, Op, tidy};
use crate::ir::{Body, Constant, Def, Exit, Lowered, OpFlags, OpId, Operand, Plan, ValueId};

/// Returns whether anything changed.
pub(super) fn prune(item: &mut Item, place: Place<'_>, lowered: &Lowered, plan: &Plan) -> bool {
    let Item::Function { parameters, exported, body, .. } = item else { return false };
    let mut pruner = Pruner::new(lowered, plan);
    let values = lowered.body.params(Body::ENTRY);
    for (name, &value) in mem::take(parameters).into_iter().zip(values) {
        pruner.names.insert(value, name.clone());
        parameters.extend(plan.dropped(value).is_none().then_some(name));
    }
    *body = pruner.list(mem::take(body), place.field("body"));
    if plan.drops_result(0) {
        tidy::drop_last(body, &Op::Return(Box::new(Op::Const(0))));
    }
    let hidden = plan.is_specialised() && mem::take(exported);
    pruner.changed || hidden || parameters.len() < values.len()
}

struct Pruner<'a> {
    body: &'a Body,
    plan: &'a Plan,
    /// The operation of the node that starts at each offset.
    ops: FxHashMap<usize, OpId>,
    names: FxHashMap<ValueId, String>,
    /// The labels of the open `Blocks` to which a `Goto` that stays leads.
    targets: FxHashSet<String>,
    changed: bool,
}

impl<'a> Pruner<'a> {
    fn new(Lowered { body, spans, .. }: &'a Lowered, plan: &'a Plan) -> Self {
        let ops = (spans.ops.iter_enumerated())
            .filter(|&(op, _)| !body.ops[op].flags.contains(OpFlags::IMPLICIT))
            .map(|(op, span)| (span.start as usize, op))
            .collect();
        Self {
            body,
            plan,
            ops,
            names: FxHashMap::default(),
            targets: FxHashSet::default(),
            changed: false,
        }
    }

    fn list(&mut self, ops: Vec<Op>, list: Place<'_>) -> Vec<Op> {
        let mut out = Vec::new();
        ops.into_iter().zip(list.children()).for_each(|(op, at)| self.run(op, at, &mut out));
        out
    }

    /// Adds what stays of a node whose value is not used.
    fn run(&mut self, op: Op, place: Place<'_>, out: &mut Vec<Op>) {
        if let Some(op) = self.statement(op, place, out) {
            tidy::push(op, out);
        }
    }

    /// Gives the node itself if it stays. All else that stays of it goes to `before`.
    fn statement(&mut self, op: Op, place: Place<'_>, before: &mut Vec<Op>) -> Option<Op> {
        match op {
            Op::Id(id, inner) => Some(self.statement(*inner, place.child(1), before)?.with_id(id)),
            Op::At(at, inner) => Some(self.statement(*inner, place.child(1), before)?.at(at)),
            Op::Block(ops) | Op::First(ops) => tidy::block(self.list(ops, place.child(0))),
            Op::Blocks(blocks) => self.basic_blocks(blocks, place.child(0)),
            Op::Try { body, catch } => {
                let body = self.list(body, place.field("body"));
                if self.plan.removal(*self.ops.get(&place.start())?).is_some() {
                    self.changed = true;
                    return tidy::block(body);
                }
                Some(Op::Try { body, catch: self.list(catch, place.field("catch")) })
            }
            _ => {
                let id = *self.ops.get(&place.start())?;
                let block = self.body.ops[id].block;
                match self.plan.exit(block) {
                    _ if self.plan.removal(id).is_some() => self.dissolve(op, place, before),
                    Exit::Only(edge, _) if id == self.body.terminator(block) => {
                        let enters = self.body.blocks[block].edges.position(edge) == 0;
                        return self.cut(op, enters, place, before);
                    }
                    _ => return self.keep(op, id, place, before),
                }
                None
            }
        }
    }

    fn basic_blocks(&mut self, mut blocks: Vec<BasicBlock>, list: Place<'_>) -> Option<Op> {
        for (block, place) in blocks.iter_mut().zip(list.children()) {
            block.body = self.list(mem::take(&mut block.body), place.field("body"));
        }
        tidy::basic_blocks(blocks, |label| self.targets.remove(label))
    }

    /// Drops an operation along with its lists, but not its operands.
    fn dissolve(&mut self, mut op: Op, place: Place<'_>, out: &mut Vec<Op>) {
        self.changed = true;
        let places = op.operand_places(place);
        op.take_operands().into_iter().zip(places).for_each(|(op, at)| self.run(op, at, out));
    }

    fn keep(&mut self, mut op: Op, id: OpId, place: Place<'_>, out: &mut Vec<Op>) -> Option<Op> {
        match &mut op {
            Op::While { condition, body } => {
                if let Some(&used) = self.body.operands(id).first() {
                    let (test, mut before) =
                        (mem::replace(&mut **condition, Op::Input), Vec::new());
                    let test = self.operand(test, used, place.field("condition"), &mut before);
                    **condition = tidy::after(before, test);
                }
                *body = self.list(mem::take(body), place.field("body"));
            }
            _ => self.operands(&mut op, id, place, out),
        }
        match &mut op {
            Op::If { then, otherwise, .. } => {
                *then = self.list(mem::take(then), place.field("then"));
                *otherwise = self.list(mem::take(otherwise), place.field("otherwise"));
            }
            Op::For { body, .. } => *body = self.list(mem::take(body), place.field("body")),
            Op::Goto(label) => _ = self.targets.insert(label.clone()),
            Op::Let(name, _) => {
                self.names.extend(self.body.ops[id].results.first().zip(Some(name.clone())));
            }
            _ => {}
        }
        tidy::simplify(op)
    }

    /// Writes an `If` or a loop that now always, or never, enters its first list.
    fn cut(&mut self, mut op: Op, enters: bool, at: Place<'_>, out: &mut Vec<Op>) -> Option<Op> {
        let (label, chosen) = match &mut op {
            Op::If { then, .. } if enters => ("then", mem::take(then)),
            Op::If { otherwise, .. } => ("otherwise", mem::take(otherwise)),
            Op::While { body, .. } if enters => ("body", mem::take(body)),
            _ => ("body", Vec::new()),
        };
        if enters && matches!(op, Op::While { .. }) {
            let mut body = Vec::new();
            self.dissolve(op, at, &mut body);
            body.append(&mut self.list(chosen, at.field(label)));
            return tidy::simplify(Op::While { condition: Box::new(Op::Const(1)), body });
        }
        self.dissolve(op, at, out);
        tidy::block(self.list(chosen, at.field(label)))
    }

    /// Prunes the operands of an operation that stays. What can run before it goes to `before`.
    fn operands(&mut self, op: &mut Op, id: OpId, place: Place<'_>, before: &mut Vec<Op>) {
        let skipped = usize::from(matches!(op, Op::Call(..) | Op::Store(..)));
        let uses = self.body.operands(id).iter().enumerate().skip(skipped);
        let (places, takes_floats) = (op.operand_places(place), op.takes_floats());
        let (mut kept, mut pending, mut only_constants) = (Vec::new(), Vec::new(), true);
        for ((operand, place), (position, &used)) in
            op.take_operands().into_iter().zip(places).zip(uses)
        {
            let value = if self.plan.drops_operand(self.body, id, position) {
                self.changed = true;
                self.run(operand, place, &mut pending);
                None
            } else {
                let value = self.operand(operand, used, place, &mut pending);
                Some(if takes_floats && self.replacement(used).is_some() {
                    as_float(value)
                } else {
                    value
                })
            };
            if only_constants {
                before.append(&mut pending);
            }
            if let Some(value) = value {
                only_constants &= matches!(value, Op::Const(_));
                kept.push(tidy::after(mem::take(&mut pending), value));
            }
        }
        let last = kept.pop().map(|last| tidy::before(last, pending));
        kept.extend(last);
        op.put_operands(kept);
    }

    fn operand(&mut self, op: Op, used: ValueId, place: Place<'_>, before: &mut Vec<Op>) -> Op {
        match self.replacement(used) {
            Some(leaf) => {
                self.changed = true;
                self.run(op, place, before);
                leaf
            }
            None => self.value(op, place, before),
        }
    }

    fn replacement(&self, used: ValueId) -> Option<Op> {
        let number = |constant: &Constant| match constant {
            Constant::Int(bits) => Some(Op::Const(bits.cast_signed())),
            _ => None,
        };
        match self.plan.operand(used) {
            Operand::Folded(_, constant) => number(constant),
            Operand::Value(value) if value == used => None,
            Operand::Value(value) => match self.body.values[value].def {
                Def::Constant(id) => number(&self.body.constants[id]),
                _ => self.names.get(&value).map(Op::load),
            },
        }
    }

    /// What stays of a node whose own value is used.
    fn value(&mut self, mut op: Op, place: Place<'_>, before: &mut Vec<Op>) -> Op {
        match op {
            Op::Id(id, inner) => self.value(*inner, place.child(1), before).with_id(id),
            Op::At(at, inner) => self.value(*inner, place.child(1), before).at(at),
            Op::Block(ops) => {
                let last = ops.len().saturating_sub(1);
                self.sequence(ops, last, place.child(0), before)
            }
            Op::First(ops) => self.sequence(ops, 0, place.child(0), before),
            _ => {
                if let Some(&id) = self.ops.get(&place.start()) {
                    self.operands(&mut op, id, place, before);
                }
                op
            }
        }
    }

    /// What stays of a list that gives the value at position `chosen`.
    fn sequence(&mut self, ops: Vec<Op>, chosen: usize, at: Place<'_>, before: &mut Vec<Op>) -> Op {
        let mut ops = ops.into_iter().zip(at.children());
        ops.by_ref().take(chosen).for_each(|(op, place)| self.run(op, place, before));
        let value = ops.next().map_or(Op::Const(0), |(op, place)| self.value(op, place, before));
        let mut after = Vec::new();
        ops.for_each(|(op, place)| self.run(op, place, &mut after));
        tidy::before(value, after)
    }
}

/// The text of a NaN does not give its bits.
fn as_float(op: Op) -> Op {
    match op {
        Op::Const(bits) if !f64::from_bits(bits.cast_unsigned()).is_nan() => {
            Op::Float(Float(f64::from_bits(bits.cast_unsigned())))
        }
        _ => op,
    }
}
