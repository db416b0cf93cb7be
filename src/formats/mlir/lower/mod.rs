//! From the tree of a body to the neutral model.

mod addresses;
mod branches;
mod calls;
mod effects;
mod flat;
mod function;
mod memory;
mod operations;
mod regions;
mod restrictions;

use rustc_hash::FxHashMap;

pub(super) use self::function::impenetrable;
use self::restrictions::{LARGEST_GROUP, Pins, Scaffold};
use super::dialects::Description;
use super::lexer::Result;
use super::mentions::Mentions;
use super::read::Context;
use super::table::Role;
use super::text::{Text, shown};
use super::tree::{Block, Indices, Op, Region, Syntax};
use super::types;
use crate::formats::ParseError;
use crate::formats::llvm_rules::Attributes;
use crate::ir::{
    BlockFlags, BlockId, Body, Builder, EdgeFlags, EdgeId, Effects, OpFlags, OpId, Opcode, Owner,
    Span, Type, ValueFlags, ValueId,
};

/// All that may happen to a block's argument.
const FREE: ValueFlags = ValueFlags::DROP.union(REPLACEABLE);
const REPLACEABLE: ValueFlags = ValueFlags::FOLD.union(ValueFlags::COPY);

/// Where control goes when a region ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    /// The function returns this many values.
    Return(usize),
    /// The operations of a module are in no order, and have no terminator.
    Module,
    /// This many values are passed to a block.
    Yield(BlockId, usize),
    /// The same after a condition.
    Condition(BlockId, usize),
    /// What is yielded flows, as one value, into each of this many parameters of a block.
    Gather(BlockId, usize),
}

/// The blocks of a region, each with its arguments.
type Targets = [(BlockId, Indices)];

/// What holds throughout a region.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    is_concurrent: bool,
    /// It may come to stand in a labelled block, which Clean may remove.
    is_in_labelled_block: bool,
}

pub(super) struct Lowering<'s, 'a> {
    context: Context<'a>,
    text: Text<'a>,
    builder: &'s mut Builder,
    mentions: &'s mut Mentions<'a>,
    syntax: &'s mut Syntax,
    /// Of the function.
    attributes: Attributes,
    /// The ways of replacing a value that the writer can follow in this body.
    replaceable: ValueFlags,
    has_fixed_signature: bool,
    /// The calls that must stay in tail position.
    tail_calls: Vec<OpId>,
    /// Where operations stand that may call any function whose address is taken.
    unseen_calls: Vec<u32>,
    is_frozen: bool,
    surroundings: Surroundings,
    current: BlockId,
    /// By definition, for values used before it.
    forwards: FxHashMap<usize, (ValueId, Type)>,
    operands: Vec<ValueId>,
    /// What the open regions have yielded so far, and the condition of a `while`.
    yielded: Vec<ValueId>,
    pins: Pins,
    /// Of the innermost operation with regions.
    scaffold: Scaffold,
    /// The references in the text of that operation and of its yields.
    own_references: Vec<usize>,
    /// A note in each block of the graph that the current labelled block has filled so far.
    earlier_parts: Vec<OpId>,
}

impl<'s, 'a> Lowering<'s, 'a> {
    pub fn new(
        context: Context<'a>,
        builder: &'s mut Builder,
        mentions: &'s mut Mentions<'a>,
        syntax: &'s mut Syntax,
    ) -> Self {
        syntax.values.defs.iter_mut().for_each(|def| def.is_pinned = def.count > LARGEST_GROUP);
        Self {
            context,
            text: context.text,
            builder,
            mentions,
            syntax,
            attributes: Attributes::empty(),
            replaceable: REPLACEABLE,
            has_fixed_signature: false,
            tail_calls: Vec::new(),
            unseen_calls: Vec::new(),
            is_frozen: false,
            surroundings: Surroundings::default(),
            current: Body::ENTRY,
            forwards: FxHashMap::default(),
            operands: Vec::new(),
            yielded: Vec::new(),
            pins: Pins::default(),
            scaffold: Scaffold::default(),
            own_references: Vec::new(),
            earlier_parts: Vec::new(),
        }
    }

    /// Lowers a region whose entry is the current block, with its arguments defined.
    fn region(&mut self, region: &mut Region, ending: Ending) -> Result<()> {
        let outside = self.surroundings;
        for (index, block) in region.blocks.iter_mut().enumerate() {
            block.id =
                if index == 0 { self.current } else { self.builder.block(BlockFlags::empty()) };
        }
        let targets: Vec<_> = region.blocks.iter().map(|block| (block.id, block.args)).collect();
        for (index, block) in region.blocks.iter_mut().enumerate() {
            if index == 0 {
                self.block(block, &targets, ending)?;
                continue;
            }
            self.start(block.id);
            self.pin_if_types_mention(block.label, block.args);
            self.block_arguments(block.args);
            self.surroundings.is_in_labelled_block = true;
            let outer_parts = std::mem::take(&mut self.earlier_parts);
            self.block(block, &targets, ending)?;
            let own_parts = std::mem::replace(&mut self.earlier_parts, outer_parts);
            self.hold_last_part(own_parts);
        }
        self.surroundings = outside;
        Ok(())
    }

    /// Dropping such a value would drop a reference that no operation owns.
    fn pin_if_types_mention(&mut self, types: Span, defs: Indices) {
        if self.mentions.any_in(types) {
            self.pin_for_good(defs);
        }
    }

    fn block_arguments(&mut self, args: Indices) {
        for def in args.range() {
            let ty = self.described(self.text.get(self.syntax.values.defs[def].ty));
            self.param(ty, FREE, [Some(def), None]);
        }
    }

    fn block(&mut self, block: &mut Block, targets: &Targets, ending: Ending) -> Result<()> {
        let count = block.ops.len();
        for (index, op) in block.ops.iter_mut().enumerate() {
            self.block_mentions(op.span.start);
            let is_last = index + 1 == count;
            if op.role.opens_regions() && !self.follows_description(op) {
                op.role = Role::Plain;
            }
            let is_terminator = self.classify(op, is_last, ending)?;
            if is_terminator {
                self.terminator(op, targets, ending)?;
            } else if op.is_structured() {
                self.structured(op)?;
            } else {
                self.operation(op, is_last, ending);
            }
            if is_terminator {
                return Ok(());
            }
        }
        self.block_mentions(block.span.end);
        self.unwritten_terminator(block, targets, ending)
    }

    /// Gives the current block the references up to an offset that no operation has taken.
    fn block_mentions(&mut self, until: u32) {
        let references = self.mentions.take(until);
        if !references.is_empty() {
            let at = self.mentions.offset(references.start);
            let note = self.note(Span { start: at, end: at });
            self.mention_all(references, Owner::Op(note));
        }
    }

    fn error(&self, op: &Op, problem: &str) -> ParseError {
        ParseError::new(
            op.name.start as usize,
            format!("`{}` {problem}", shown(self.text.get(op.name))),
        )
    }

    fn description(&self, op: &Op) -> &'a Description {
        self.context.module.dialects.description(op.description)
    }

    fn scalar(&self, text: &[u8]) -> Type {
        types::scalar(text, self.context.aliases)
    }

    fn described(&self, text: &[u8]) -> Type {
        types::described(text, self.context.aliases)
    }

    fn attribute(&self, op: &Op, name: &str) -> Option<&'a [u8]> {
        let value = op.parts.attribute(self.text, name)?;
        Some(self.context.aliases.resolve(self.text.get(value)))
    }

    /// The type of a result, or the last type of a custom form.
    fn last_type(&self, op: &Op) -> &'a [u8] {
        self.text.get(self.text.inside(op.parts.outputs))
    }

    /// The type of an operand in the generic form, or the first type of a custom form.
    fn first_type(&self, op: &Op, operand: usize) -> &'a [u8] {
        let ty = match op.is_generic {
            true => self.text.items(op.parts.inputs).nth(operand),
            false => self.text.bare_items(op.parts.types).next(),
        };
        self.text.get(ty.unwrap_or_default())
    }

    fn value(&mut self, used: usize) -> ValueId {
        let Some(def) = self.syntax.values.uses[used].def else {
            return self.builder.opaque(Type::UNKNOWN);
        };
        self.syntax.values.defs[def as usize].value.unwrap_or_else(|| {
            let forward = || (self.builder.forward(), Type::UNKNOWN);
            self.forwards.entry(def as usize).or_insert_with(forward).0
        })
    }

    /// Puts the values of some uses in [`Self::operands`].
    fn gather(&mut self, uses: Indices) {
        self.operands.clear();
        for used in uses.range() {
            let value = self.value(used);
            self.operands.push(value);
        }
    }

    fn is_pinned(&self, defs: Indices) -> bool {
        self.syntax.values.defs[defs.range()].iter().any(|def| def.is_pinned)
    }

    /// Those of the `wanted` flags that a value with these names can have.
    fn flags(&self, ty: Type, wanted: ValueFlags, defs: [Option<usize>; 2]) -> ValueFlags {
        let mut flags = wanted & (self.replaceable | !REPLACEABLE);
        if flags.contains(ValueFlags::FOLD) && !types::is_scalar(ty) {
            flags -= ValueFlags::FOLD;
        }
        if defs.iter().flatten().any(|&def| self.syntax.values.defs[def].is_pinned) {
            flags -= FREE;
        }
        flags
    }

    fn define(&mut self, def: usize, value: ValueId) {
        self.syntax.values.defs[def].value = Some(value);
        if !self.forwards.is_empty()
            && let Some((forward, ty)) = self.forwards.remove(&def)
        {
            self.builder.bind(forward, value);
            self.learn_type(value, ty);
        }
    }

    fn learn_type(&mut self, value: ValueId, ty: Type) {
        let value = self.builder.value_mut(value);
        if value.ty == Type::UNKNOWN {
            value.ty = ty;
        }
    }

    /// A parameter of the current block. A loop's has one name inside it and another after it.
    fn param(&mut self, ty: Type, wanted: ValueFlags, defs: [Option<usize>; 2]) -> ValueId {
        let value = self.builder.param(ty, self.flags(ty, wanted, defs));
        defs.into_iter().flatten().for_each(|def| self.define(def, value));
        value
    }

    fn result(&mut self, op: OpId, ty: Type, wanted: ValueFlags, def: Option<usize>) -> ValueId {
        let value = self.builder.result(op, ty, self.flags(ty, wanted, [def, None]));
        if let Some(def) = def {
            self.define(def, value);
        }
        value
    }

    /// An operation that is not in the text, and that defines some names.
    fn implicit(
        &mut self,
        effects: Effects,
        operands: &[ValueId],
        defs: Indices,
        span: Span,
    ) -> OpId {
        let op = self.builder.op(Opcode::Other, effects, operands, span);
        self.builder.flag_op(op, OpFlags::IMPLICIT);
        for def in defs.range() {
            self.result(op, Type::UNKNOWN, ValueFlags::empty(), Some(def));
        }
        op
    }

    fn start(&mut self, block: BlockId) {
        self.builder.start(block);
        self.current = block;
    }

    /// A block that stands for a part of an operation with regions.
    fn structural_block(&mut self) -> BlockId {
        if !self.surroundings.is_in_labelled_block {
            return self.builder.block(BlockFlags::PINNED);
        }
        let block = self.builder.block(BlockFlags::empty());
        self.scaffold.blocks.push(block);
        block
    }

    /// Ends the current block with an operation that leads to a structural block.
    fn end_part(&mut self, opcode: Opcode, operands: &[ValueId], span: Span) -> OpId {
        if self.surroundings.is_in_labelled_block {
            let note = self.note(span);
            self.earlier_parts.push(note);
        }
        self.builder.terminate(opcode, Effects::empty(), operands, span)
    }

    /// An edge to a structural block, which passes [`Self::operands`].
    fn structural_edge(&mut self, target: BlockId, mut flags: EdgeFlags) -> EdgeId {
        flags.set(EdgeFlags::LABEL, self.surroundings.is_in_labelled_block);
        let edge = self.builder.edge(target, &self.operands, flags);
        self.scaffold.edges.extend(self.surroundings.is_in_labelled_block.then_some(edge));
        edge
    }

    /// Ends the current block with a jump that has no label, passing [`Self::operands`].
    fn pass_to(&mut self, target: BlockId, span: Span) -> OpId {
        let jump = self.end_part(Opcode::Jump, &[], span);
        self.builder.flag_op(jump, OpFlags::IMPLICIT);
        self.structural_edge(target, EdgeFlags::empty());
        jump
    }

    fn fill_with_unknowns(&mut self, count: usize) {
        let unknown = self.builder.opaque(Type::UNKNOWN);
        self.operands.clear();
        self.operands.resize(count, unknown);
    }

    /// Says whether an operation is a terminator that is understood where it stands.
    fn classify(&self, op: &mut Op, is_last: bool, ending: Ending) -> Result<bool> {
        if op.role.opens_regions() && op.regions.is_empty() && !matches!(op.role, Role::Regions(_))
        {
            return Err(self.error(op, "needs a region"));
        }
        if !op.role.ends_block() && op.successors.is_empty() {
            return Ok(false);
        }
        if !is_last && ending != Ending::Module {
            return Err(self.error(op, "must be the last operation of its block"));
        }
        let fits = match (op.role, ending) {
            (Role::Unknown, _) | (_, Ending::Module) => false,
            (Role::Yield, Ending::Yield(_, count)) => op.uses.len() == count,
            (Role::Condition, Ending::Condition(_, count)) => op.uses.len() == count + 1,
            (_, Ending::Yield(..) | Ending::Condition(..)) => false,
            (Role::Return, Ending::Return(count)) => op.uses.len() == count,
            (Role::Yield | Role::Regions(_), Ending::Gather(..)) => true,
            (Role::Return | Role::Yield | Role::Condition | Role::Regions(_), _) => false,
            _ => true,
        };
        let fits = fits && (op.results.is_empty() || op.role == Role::Invoke) && !op.hides_regions;
        let must_fit = matches!(ending, Ending::Yield(..) | Ending::Condition(..))
            || op.is_structured()
            || op.role == Role::Return && !op.is_llvm(self.text);
        if must_fit && !fits {
            return Err(self.error(op, "does not fit the operation round it"));
        }
        if !fits {
            op.role = Role::Unknown;
        }
        Ok(fits)
    }
}
