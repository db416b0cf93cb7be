//! From the tree of a body to the neutral model.

mod branches;
mod calls;
mod function;
mod memory;
mod operations;
mod regions;

use rustc_hash::FxHashMap;

pub(super) use self::function::impenetrable;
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
    BlockFlags, BlockId, Body, Builder, EdgeFlags, Effects, OpFlags, OpId, Opcode, Owner, Span,
    Type, UseKind, ValueFlags, ValueId,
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

/// The blocks of a region, each with its number of arguments.
type Targets = [(BlockId, usize)];

/// What holds throughout a region.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    /// Its values may dominate places where their names mean nothing.
    is_confined: bool,
    is_concurrent: bool,
    /// Clean may change its blocks.
    has_branches: bool,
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
    is_frozen: bool,
    surroundings: Surroundings,
    current: BlockId,
    /// By definition, for values used before it.
    forwards: FxHashMap<usize, (ValueId, Type)>,
    operands: Vec<ValueId>,
    /// What the open regions have yielded so far, and the condition of a `while`.
    yielded: Vec<ValueId>,
}

impl<'s, 'a> Lowering<'s, 'a> {
    pub fn new(
        context: Context<'a>,
        builder: &'s mut Builder,
        mentions: &'s mut Mentions<'a>,
        syntax: &'s mut Syntax,
    ) -> Self {
        Self {
            context,
            text: context.text,
            builder,
            mentions,
            syntax,
            attributes: Attributes::empty(),
            replaceable: REPLACEABLE,
            has_fixed_signature: false,
            is_frozen: false,
            surroundings: Surroundings::default(),
            current: Body::ENTRY,
            forwards: FxHashMap::default(),
            operands: Vec::new(),
            yielded: Vec::new(),
        }
    }

    /// Lowers a region whose entry is the current block, with its arguments defined.
    fn region(&mut self, region: &mut Region, ending: Ending) -> Result<()> {
        let outside = self.surroundings;
        self.surroundings.has_branches |= region.blocks.len() > 1;
        for (index, block) in region.blocks.iter_mut().enumerate() {
            block.id =
                if index == 0 { self.current } else { self.builder.block(BlockFlags::empty()) };
        }
        let targets: Vec<_> =
            region.blocks.iter().map(|block| (block.id, block.args.len())).collect();
        for (index, block) in region.blocks.iter_mut().enumerate() {
            if index > 0 {
                self.start(block.id);
                self.block_arguments(block.args);
            }
            self.block(block, &targets, ending)?;
        }
        self.surroundings = outside;
        Ok(())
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
            self.stray_mentions(op.span.start);
            let is_last = index + 1 == count;
            let is_terminator = self.classify(op, is_last, ending)?;
            if is_terminator {
                self.terminator(op, targets, ending)?;
            } else if op.regions.is_empty() {
                self.operation(op, is_last, ending);
            } else {
                self.structured(op)?;
            }
            self.syntax.restrictions += usize::from(op.restricts);
            if is_terminator {
                return Ok(());
            }
        }
        self.unwritten_terminator(block, targets, ending)
    }

    /// Gives the symbol the references up to an offset that no operation has taken.
    fn stray_mentions(&mut self, until: u32) {
        for reference in self.mentions.take(until) {
            self.mentions.add(self.builder, reference, Owner::Symbol, UseKind::Address);
            self.syntax.is_fragile = true;
        }
    }

    fn error(&self, op: &Op, problem: &str) -> ParseError {
        ParseError::new(
            op.name.start as usize,
            format!("`{}` {problem}", shown(self.text.get(op.name))),
        )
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
        if self.surroundings.is_confined {
            flags |= ValueFlags::CONFINED;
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

    fn pinned_block(&mut self) -> BlockId {
        self.builder.block(BlockFlags::PINNED)
    }

    /// Ends the current block with a jump that has no label, passing [`Self::operands`].
    fn pass_to(&mut self, target: BlockId, span: Span) -> OpId {
        let jump = self.builder.terminate(Opcode::Jump, Effects::empty(), &[], span);
        self.builder.flag_op(jump, OpFlags::IMPLICIT);
        self.builder.edge(target, &self.operands, EdgeFlags::empty());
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
            || !op.regions.is_empty()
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
