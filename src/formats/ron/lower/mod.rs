//! From the tree of one item to the neutral IR.
//!
//! Each node becomes one operation with the node's span, which is how the writer finds it again.
//! The exceptions are lists, tags, and operands that are a constant or an immutable name.

mod control;
mod jumps;
mod scope;

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::control::Loop;
use self::scope::{Binding, Scope};
use super::header::{self, INTEGER, Namespace};
use super::origins::{Origins, Tag};
use super::place::Place;
use super::{Effect, Item, Mention, Op};
use crate::formats::{MAX_NESTING, ParseError};
use crate::ir::{
    Binary, BlockId, BodyFlags, Builder, Constant, Effects, FloatTest, IntTest, Lowered, OpFlags,
    OpId, Opcode, Overflow, Type, ValueFlags, ValueId, Width,
};

/// The result of an operand has no name, so it cannot replace another value.
const NAMELESS: ValueFlags = ValueFlags::FOLD.union(ValueFlags::COPY).union(ValueFlags::CONFINED);

thread_local! {
    static BUILDER: RefCell<Builder> = RefCell::default();
}

pub(super) fn lower(
    item: &Item,
    version: u32,
    place: Place<'_>,
) -> Result<(Lowered, Origins), ParseError> {
    let (id, at) = item.origin();
    let origins = Origins::new(Tag { id, position: at.cloned().map(Arc::new) });
    BUILDER.with_borrow_mut(|builder| {
        builder.clear();
        let mut lowering = Lowering::new(builder, origins, version);
        match item {
            Item::Function { parameters, body, .. } => {
                lowering.function(parameters, body, place)?
            }
            Item::Global { value, .. } => {
                let value = lowering.constant(*value);
                lowering.builder.initialize(0, Width::UNKNOWN, value);
            }
            _ => return Ok((Lowered::default(), lowering.origins)),
        }
        Ok((lowering.builder.finish(), lowering.origins))
    })
}

/// Where an operation stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Statement,
    /// Its value is used.
    Operand,
    /// It is inside an operand, for its effects alone.
    Aside,
}

struct Lowering<'a> {
    builder: &'a mut Builder,
    scope: Scope<'a>,
    version: u32,
    loops: Vec<Loop>,
    /// Of the blocks that are in sight.
    labels: FxHashMap<&'a str, BlockId>,
    /// Where unwinding leads, within a `Try`.
    handler: Option<BlockId>,
    origins: Origins,
    /// For the node that is being lowered.
    tag: Tag,
    depth: usize,
    /// False after a `Break`, `Continue` or `Return`, until something follows it.
    in_block: bool,
    gives_result: bool,
}

impl<'a> Lowering<'a> {
    fn new(builder: &'a mut Builder, origins: Origins, version: u32) -> Self {
        let (scope, loops, labels, handler, tag) = Default::default();
        Self {
            builder,
            scope,
            version,
            loops,
            labels,
            handler,
            origins,
            tag,
            depth: 0,
            in_block: false,
            gives_result: false,
        }
    }

    fn function(
        &mut self,
        parameters: &'a [String],
        body: &'a [Op],
        place: Place<'_>,
    ) -> Result<(), ParseError> {
        self.ensure_block();
        for (name, place) in parameters.iter().zip(place.field("parameters").children()) {
            let value = self.builder.param(INTEGER, ValueFlags::DROP | ValueFlags::FOLD);
            self.scope.declare(name, Binding::Value(value), place)?;
        }
        self.statements(body, place.field("body"))?;
        if self.in_block {
            let zero = self.constant(0);
            self.end_implicitly(Opcode::Return, &[zero], place);
        }
        // A dropped result is written as 0, which must not be dropped again by a second run.
        let flags = if self.gives_result { BodyFlags::DROP_RESULTS } else { BodyFlags::empty() };
        self.builder.describe(1, flags);
        self.builder.follow_pointers(64);
        Ok(())
    }

    fn statements(&mut self, ops: &'a [Op], list: Place<'_>) -> Result<(), ParseError> {
        self.scope.open();
        for (op, place) in ops.iter().zip(list.children()) {
            self.node(op, place, Role::Statement)?;
        }
        self.scope.close();
        Ok(())
    }

    fn operand(&mut self, op: &'a Op, place: Place<'_>) -> Result<ValueId, ParseError> {
        self.node(op, place, Role::Operand)?
            .ok_or_else(|| place.error("this gives no value, so it cannot be an operand"))
    }

    fn operands(&mut self, op: &'a Op, place: Place<'_>) -> Result<Vec<ValueId>, ParseError> {
        let operands = op.children().zip(op.operand_places(place));
        operands.map(|(operand, place)| self.operand(operand, place)).collect()
    }

    fn node(
        &mut self,
        op: &'a Op,
        place: Place<'_>,
        role: Role,
    ) -> Result<Option<ValueId>, ParseError> {
        // Pruning adds lists round operands, and must not push its own output over the limit.
        let is_free = role != Role::Statement && matches!(op, Op::Block(_) | Op::First(_));
        let (outer_depth, outer_tag) = (self.depth, self.tag.clone());
        let value = match op {
            Op::Id(id, inner) => {
                self.tag.id = Some(*id);
                self.node(inner, place.child(1), role)
            }
            Op::At(position, inner) => {
                self.tag.position = Some(Arc::new(position.clone()));
                self.node(inner, place.child(1), role)
            }
            _ if op.version() > self.version => {
                Err(place.error(format!("this needs `version: {}`", op.version())))
            }
            _ if self.depth >= MAX_NESTING && !is_free => Err(ParseError::too_deep(place.start())),
            _ => {
                self.depth += usize::from(!is_free);
                self.record_origin(op, place);
                self.untagged(op, place, role)
            }
        };
        (self.depth, self.tag) = (outer_depth, outer_tag);
        value
    }

    fn record_origin(&mut self, op: &Op, place: Place<'_>) {
        self.origins.record(place.start(), &self.tag);
        if let Op::Generic { mentions, .. } = op {
            let places = place.field("mentions").children().take(mentions.len());
            places.for_each(|mention| self.origins.record(mention.start(), &self.tag));
        }
        self.tag.id = None;
    }

    fn untagged(
        &mut self,
        op: &'a Op,
        place: Place<'_>,
        role: Role,
    ) -> Result<Option<ValueId>, ParseError> {
        self.ensure_block();
        match op {
            Op::Block(ops) if role == Role::Statement => self.statements(ops, place.child(0))?,
            Op::Block(ops) => return self.sequence(ops, ops.len().saturating_sub(1), place, role),
            Op::First(ops) => return self.sequence(ops, 0, place, role),
            Op::Allocate(_)
            | Op::Let(..)
            | Op::Return(_)
            | Op::Break
            | Op::Continue
            | Op::If { .. }
            | Op::While { .. }
            | Op::For { .. }
            | Op::Blocks(_)
            | Op::Goto(_)
            | Op::Try { .. }
            | Op::Throw => {
                if role != Role::Statement {
                    let message = "declarations and control flow cannot stand inside an operand";
                    return Err(place.error(message));
                }
                self.statement(op, place)?;
            }
            _ => return self.plain(op, place, role),
        }
        Ok(None)
    }

    /// Runs a list, and gives the value of the one at position `chosen`.
    fn sequence(
        &mut self,
        ops: &'a [Op],
        chosen: usize,
        place: Place<'_>,
        role: Role,
    ) -> Result<Option<ValueId>, ParseError> {
        let mut value = None;
        for (position, (op, place)) in ops.iter().zip(place.child(0).children()).enumerate() {
            if position == chosen && role == Role::Operand {
                value = self.node(op, place, role)?;
            } else {
                self.node(op, place, Role::Aside)?;
            }
        }
        Ok(value)
    }

    fn statement(&mut self, op: &'a Op, place: Place<'_>) -> Result<(), ParseError> {
        match op {
            Op::Allocate(name) => {
                let zero = self.constant(0);
                let local = self.emit(Opcode::Local(INTEGER), Effects::empty(), &[zero], place);
                let address = self.builder.result(local, address_type(), ValueFlags::empty());
                self.scope.declare(name, Binding::Variable(address), place)
            }
            Op::Let(name, _) => {
                let operands = self.operands(op, place)?;
                let copy = self.emit(Opcode::Copy, Effects::empty(), &operands, place);
                let mut flags = NAMELESS;
                // A name in an inner list may come to dominate uses that cannot see it.
                flags.set(ValueFlags::CONFINED, !self.scope.is_outermost());
                let value = self.builder.result(copy, INTEGER, flags);
                self.scope.declare(name, Binding::Value(value), place)
            }
            Op::Blocks(blocks) => self.basic_blocks(blocks, place),
            Op::Goto(label) => self.goto(label, place),
            Op::Try { body, catch } => self.attempt(body, catch, place),
            Op::Throw => {
                self.throw(place);
                Ok(())
            }
            _ => self.control(op, place),
        }
    }

    /// An operation that may stand anywhere.
    fn plain(
        &mut self,
        op: &'a Op,
        place: Place<'_>,
        role: Role,
    ) -> Result<Option<ValueId>, ParseError> {
        if let Some(value) = self.leaf(op) {
            if role != Role::Operand {
                let copy = self.emit(Opcode::Copy, Effects::empty(), &[value], place);
                self.builder.result(copy, INTEGER, ValueFlags::CONFINED);
            }
            return Ok(Some(value));
        }
        let mut operands = self.operands(op, place)?;
        match op {
            Op::Load(name) | Op::Store(name, _) => operands.insert(0, self.address(name, place)?),
            Op::Call(name, _) => operands.insert(0, self.symbol(Namespace::Function, name, place)),
            Op::Generic { mentions, .. } => {
                for (mention, place) in mentions.iter().zip(place.field("mentions").children()) {
                    operands.push(match mention {
                        Mention::Function(name) => self.symbol(Namespace::Function, name, place),
                        Mention::Global(name) => self.symbol(Namespace::Global, name, place),
                    });
                }
            }
            _ => {}
        }
        let (opcode, effects) = meaning(op);
        let id = self.emit(opcode, effects, &operands, place);
        let may_read = match op {
            Op::Generic { effects, .. } => self.version == 1 || effects.contains(&Effect::Read),
            _ => opcode != Opcode::Other,
        };
        if !may_read {
            self.builder.flag_op(id, OpFlags::NO_READ);
        }
        let gives_value = !matches!(op, Op::Store(..) | Op::Print(_));
        let value = gives_value.then(|| self.builder.result(id, INTEGER, NAMELESS));
        if effects.contains(Effects::UNWIND) {
            self.catch_unwinding();
        }
        Ok(value)
    }

    /// The value of a node that takes no operation to work out.
    fn leaf(&mut self, op: &Op) -> Option<ValueId> {
        match op {
            Op::Const(value) => Some(self.constant(*value)),
            Op::Float(float) => Some(self.constant(float.0.to_bits().cast_signed())),
            Op::Load(name) => match self.scope.get(name)? {
                Binding::Value(value) => Some(value),
                Binding::Variable(_) => None,
            },
            _ => None,
        }
    }

    fn address(&mut self, name: &str, place: Place<'_>) -> Result<ValueId, ParseError> {
        match self.scope.get(name) {
            Some(Binding::Variable(address)) => Ok(address),
            Some(Binding::Value(_)) => {
                Err(place.error(format!("{name:?} cannot change: `Allocate` makes a variable")))
            }
            None => Ok(self.symbol(Namespace::Global, name, place)),
        }
    }

    fn symbol(&mut self, namespace: Namespace, name: &str, place: Place<'_>) -> ValueId {
        let slot = self.builder.slot(&namespace.key(name), true);
        self.builder.symbol(address_type(), slot, place.start())
    }

    fn constant(&mut self, value: i64) -> ValueId {
        self.builder.constant(INTEGER, Constant::int(value, 64))
    }

    fn emit(&mut self, opcode: Opcode, effects: Effects, uses: &[ValueId], at: Place<'_>) -> OpId {
        self.builder.op(opcode, effects, uses, at.span())
    }
}

fn address_type() -> Type {
    Type::described("address")
}

/// The effect table.
fn meaning(op: &Op) -> (Opcode, Effects) {
    let pure = |opcode| (opcode, Effects::empty());
    let wrapping = |binary| pure(Opcode::Binary(binary, Overflow::empty()));
    let trapping = |binary| (Opcode::Binary(binary, Overflow::empty()), Effects::TRAP);
    let shift = |binary| pure(Opcode::Binary(binary, Overflow::MASKED));
    match op {
        Op::Add(..) => wrapping(Binary::Add),
        Op::Sub(..) => wrapping(Binary::Sub),
        Op::Mul(..) => wrapping(Binary::Mul),
        Op::Div(..) => trapping(Binary::DivSigned),
        Op::Rem(..) => trapping(Binary::RemSigned),
        Op::And(..) => wrapping(Binary::And),
        Op::Or(..) => wrapping(Binary::Or),
        Op::Xor(..) => wrapping(Binary::Xor),
        Op::Shl(..) => shift(Binary::ShiftLeft),
        Op::Shr(..) => shift(Binary::ShiftRightSigned),
        Op::Eq(..) => pure(Opcode::Compare(IntTest::Equal)),
        Op::Ne(..) => pure(Opcode::Compare(IntTest::NotEqual)),
        Op::Lt(..) => pure(Opcode::Compare(IntTest::LessSigned)),
        Op::Le(..) => pure(Opcode::Compare(IntTest::AtMostSigned)),
        Op::Gt(..) => pure(Opcode::Compare(IntTest::GreaterSigned)),
        Op::Ge(..) => pure(Opcode::Compare(IntTest::AtLeastSigned)),
        Op::FEq(..) => pure(Opcode::CompareFloats(FloatTest::EQUAL)),
        Op::FNe(..) => pure(Opcode::CompareFloats(FloatTest::EQUAL.complement())),
        Op::FLt(..) => pure(Opcode::CompareFloats(FloatTest::LESS)),
        Op::FLe(..) => pure(Opcode::CompareFloats(FloatTest::LESS | FloatTest::EQUAL)),
        Op::FAdd(..) | Op::FSub(..) | Op::FMul(..) | Op::FDiv(..) => pure(Opcode::Other),
        Op::ToFloat(_) | Op::ToInt(_) => pure(Opcode::Other),
        Op::Load(_) => pure(Opcode::Load(Width::UNKNOWN)),
        Op::Store(..) => (Opcode::Store(Width::UNKNOWN), Effects::WRITE),
        Op::Call(_, arguments) => {
            (Opcode::Call(header::signature(arguments.len())), Effects::all())
        }
        Op::Input | Op::Print(_) => (Opcode::Other, Effects::WRITE),
        Op::Generic { effects, .. } => (Opcode::Other, header::effects(effects)),
        _ => (Opcode::Other, Effects::all()),
    }
}
