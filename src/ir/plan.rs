//! The removal plan of one body: plain data over the ids of the body as read.

use std::convert::identity;

use fixedbitset::FixedBitSet;
use index_vec::{Idx, IndexVec};
use rustc_hash::FxHashMap;
use serde::Serialize;
use smallvec::SmallVec;

use super::{BlockId, Body, Constant, Def, EdgeId, OpId, Run, ValueId};

/// Why something goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// Nothing live uses its result, and it has no effect.
    Unused,
    /// Control never arrives there.
    Unreachable,
    /// No live load can see what it stores.
    DeadStore,
    /// It stores to a global that nothing reads.
    WriteOnlyGlobal,
    /// Nothing live uses its result, and the callee has no effect.
    PureCall,
    /// Its value is a constant, which replaces it.
    Constant,
    /// Its value equals another, which replaces it.
    Copy,
    /// Nothing live depends on which way it goes.
    DeadBranch,
    /// It always goes the same way.
    ConstantBranch,
    /// The call cannot unwind.
    NoUnwind,
    /// It only passes control on.
    NeedlessJump,
    /// The function never needs this argument.
    DeadArgument,
    /// No caller needs this result.
    DeadResult,
}

/// What stands in the place of a use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand<'a> {
    /// The value itself, or the one that replaces it.
    Value(ValueId),
    /// The constant that this value, the one used or the one that replaces it, was folded to.
    /// Never [`Constant::NonNull`].
    Folded(ValueId, &'a Constant),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockFate {
    Kept,
    /// Its label and its one predecessor's jump go, and its operations follow that predecessor's.
    /// It has no parameters left.
    Merged,
    /// It goes with all that is in it.
    Removed(Reason),
}

/// What becomes of a block's terminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    AsRead,
    /// It becomes a jump along this edge, and no longer uses its operands.
    Only(EdgeId, Reason),
    /// It becomes a copy of the two-way branch that ends this removed block, with that block's edges.
    Hoisted(BlockId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum OpFate {
    Kept,
    /// A terminator whose block has another [`Exit`].
    Displaced,
    Removed(Reason),
}

/// The default changes nothing. Each table ends with its last edit, so most are empty.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    ops: IndexVec<OpId, OpFate>,
    replacement: IndexVec<ValueId, ValueId>,
    folded: FxHashMap<ValueId, Constant>,
    /// The keys of `folded`, for the many values that are not among them.
    is_folded: FixedBitSet,
    folded_addresses: Vec<ValueId>,
    dropped: IndexVec<ValueId, Option<Reason>>,
    dropped_operands: FixedBitSet,
    dropped_results: SmallVec<[u32; 2]>,
    blocks: IndexVec<BlockId, (BlockFate, Exit)>,
    route: IndexVec<EdgeId, EdgeId>,
    /// The divisions whose divisors are known to be safe, though no constant may take their place.
    safe_divisions: FixedBitSet,
    is_any_cut_short: bool,
    specialised: bool,
    edits: u32,
}

/// What a writer asks.
impl Plan {
    pub fn is_empty(&self) -> bool {
        self.edits as usize == self.safe_divisions.count_ones(..)
    }

    /// Why an operation goes. A terminator has a reason only if its whole block goes: for the
    /// others, see [`Plan::exit`] and [`BlockFate::Merged`].
    pub fn removal(&self, op: OpId) -> Option<Reason> {
        if let Some(&OpFate::Removed(reason)) = self.ops.get(op) { Some(reason) } else { None }
    }

    pub fn operand(&self, used: ValueId) -> Operand<'_> {
        let value = self.resolve(used);
        self.folded(value)
            .map_or(Operand::Value(value), |constant| Operand::Folded(value, constant))
    }

    /// Why a parameter goes, along with its arguments; or why the result of a call that stays does.
    pub fn dropped(&self, value: ValueId) -> Option<Reason> {
        *self.dropped.get(value)?
    }

    /// Whether the value is no longer defined. Only debug info can still be using it.
    pub fn is_gone(&self, body: &Body, value: ValueId) -> bool {
        self.dropped(value).is_some()
            || matches!(body.values[value].def, Def::Result(op) if self.removal(op).is_some())
    }

    /// Whether a call or return that stays loses this operand. A call's operand 0 is its callee.
    pub fn drops_operand(&self, body: &Body, op: OpId, position: usize) -> bool {
        self.dropped_operands.contains(body.ops[op].operands.range().start + position)
    }

    /// Whether the function loses this result.
    pub fn drops_result(&self, position: usize) -> bool {
        self.dropped_results.contains(&(position as u32))
    }

    pub fn block(&self, block: BlockId) -> BlockFate {
        self.blocks.get(block).map_or(BlockFate::Kept, |fates| fates.0)
    }

    pub fn exit(&self, block: BlockId) -> Exit {
        self.blocks.get(block).map_or(Exit::AsRead, |fates| fates.1)
    }

    /// Whether a block that stays now ends after a call that never returns. The operations after
    /// that call and the terminator are removed, and the writer puts `unreachable` in their place.
    pub fn is_cut_short(&self, body: &Body, block: BlockId) -> bool {
        self.is_any_cut_short
            && self.has_block(block)
            && self.removal(body.terminator(block)).is_some()
    }

    /// The edges that leave the block now, before [`Plan::route`].
    pub fn edges(&self, body: &Body, block: BlockId) -> Run<EdgeId> {
        match self.exit(block) {
            _ if self.is_cut_short(body, block) => Run::default(),
            Exit::AsRead => body.blocks[block].edges,
            Exit::Only(edge, _) => Run::new(edge.index()..edge.index() + 1),
            Exit::Hoisted(from) => body.blocks[from].edges,
        }
    }

    /// The edge, as read, whose target and arguments this one now has: itself, or the edge out of
    /// the last empty block that it bypasses. Edges from one block to one target carry equal
    /// arguments if they did as read.
    pub fn route(&self, edge: EdgeId) -> EdgeId {
        self.route.get(edge).copied().unwrap_or(edge)
    }

    /// Whether the function now fits only its present callers, and so must become private to its
    /// file and leave its group.
    pub fn is_specialised(&self) -> bool {
        self.specialised
    }

    /// The values that [`Plan::for_each_use`] visits.
    pub fn used_values(&self, body: &Body) -> FixedBitSet {
        let mut used = FixedBitSet::with_capacity(body.values.len());
        self.for_each_use(body, |value| used.insert(value.index()));
        used
    }

    /// Calls `visit` with each operand and edge argument that stays, after replacement.
    pub fn for_each_use(&self, body: &Body, mut visit: impl FnMut(ValueId)) {
        body.initializer.iter().for_each(|field| visit(field.value));
        for block in body.blocks.indices().filter(|&block| self.has_block(block)) {
            let ops = body.blocks[block].ops.iter().filter(|&op| self.keeps(op));
            for op in ops.chain(self.terminator(body, block)) {
                self.operands(body, op).for_each(|(_, value)| visit(value));
            }
            for edge in self.edges(body, block).iter() {
                self.arguments(body, edge).for_each(|(_, value)| visit(value));
            }
        }
    }
}

/// The body as the plan leaves it.
impl Plan {
    pub fn resolve(&self, mut value: ValueId) -> ValueId {
        while let Some(&next) = self.replacement.get(value).filter(|&&next| next != value) {
            value = next;
        }
        value
    }

    /// Whether an operation or terminator is still there as read.
    pub fn keeps(&self, op: OpId) -> bool {
        self.ops.get(op).is_none_or(|&fate| fate == OpFate::Kept)
    }

    pub fn folded(&self, value: ValueId) -> Option<&Constant> {
        self.is_folded.contains(value.index()).then(|| &self.folded[&value])
    }

    /// The values that are folded to the address of a symbol.
    pub fn folded_addresses(&self) -> impl Iterator<Item = ValueId> {
        self.folded_addresses.iter().copied()
    }

    /// The values that another has replaced.
    pub fn replaced_values(&self) -> impl Iterator<Item = ValueId> {
        self.replacement
            .iter_enumerated()
            .filter(|&(value, &by)| value != by)
            .map(|(value, _)| value)
    }

    pub fn has_block(&self, block: BlockId) -> bool {
        !matches!(self.block(block), BlockFate::Removed(_))
    }

    /// The operation that ends the block, unless a plain jump or `unreachable` has taken its place.
    pub fn terminator(&self, body: &Body, block: BlockId) -> Option<OpId> {
        match self.exit(block) {
            _ if self.is_cut_short(body, block) => None,
            Exit::AsRead => Some(body.terminator(block)),
            Exit::Only(..) => None,
            Exit::Hoisted(from) => Some(body.terminator(from)),
        }
    }

    pub fn target(&self, body: &Body, edge: EdgeId) -> BlockId {
        body.edges[self.route(edge)].target
    }

    /// The operands that stay, with their positions as read.
    pub fn operands(&self, body: &Body, op: OpId) -> impl Iterator<Item = (usize, ValueId)> {
        let start = body.ops[op].operands.range().start;
        (body.operands(op).iter().enumerate())
            .filter(move |(position, _)| !self.dropped_operands.contains(start + position))
            .map(|(position, &value)| (position, self.resolve(value)))
    }

    /// The parameters that stay at the edge's target, each with what the edge passes to it.
    pub fn arguments(&self, body: &Body, edge: EdgeId) -> impl Iterator<Item = (ValueId, ValueId)> {
        let edge = self.route(edge);
        (body.params(body.edges[edge].target).iter().zip(body.arguments(edge)))
            .filter(|&(&param, _)| self.dropped(param).is_none())
            .map(|(&param, &argument)| (param, self.resolve(argument)))
    }
}

/// What the analysis does.
impl Plan {
    /// Grows with every edit, so that comparing two counts tells whether anything happened.
    pub fn edits(&self) -> u32 {
        self.edits
    }

    pub fn remove(&mut self, op: OpId, reason: Reason) {
        if self.removal(op).is_none() {
            *entry(&mut self.ops, op, |_| OpFate::Kept) = OpFate::Removed(reason);
        }
        self.edits += 1;
    }

    pub fn remove_block(&mut self, body: &Body, block: BlockId, reason: Reason) {
        body.params(block).iter().for_each(|&param| self.drop_value(param, reason));
        let ops = body.blocks[block].ops.iter().chain([body.terminator(block)]);
        ops.for_each(|op| self.remove(op, reason));
        self.block_mut(block).0 = BlockFate::Removed(reason);
    }

    /// Ends a block after a call that never returns.
    pub fn cut_short(&mut self, body: &Body, call: OpId) {
        let block = body.ops[call].block;
        let rest = call.index() + 1..=body.terminator(block).index();
        rest.for_each(|op| self.remove(OpId::new(op), Reason::Unreachable));
        self.block_mut(block).1 = Exit::AsRead;
        self.is_any_cut_short = true;
    }

    pub fn is_safe_division(&self, op: OpId) -> bool {
        self.safe_divisions.contains(op.index())
    }

    /// Changes no text, but lets the division go once it is unused.
    pub fn mark_safe_division(&mut self, op: OpId) {
        self.safe_divisions.grow_and_insert(op.index());
        self.edits += 1;
    }

    pub fn merge(&mut self, block: BlockId) {
        self.block_mut(block).0 = BlockFate::Merged;
        self.edits += 1;
    }

    pub fn set_exit(&mut self, body: &Body, block: BlockId, exit: Exit) {
        self.block_mut(block).1 = exit;
        *entry(&mut self.ops, body.terminator(block), |_| OpFate::Kept) = OpFate::Displaced;
        self.edits += 1;
    }

    pub fn reroute(&mut self, edge: EdgeId, like: EdgeId) {
        *entry(&mut self.route, edge, identity) = self.route(like);
        self.edits += 1;
    }

    pub fn replace(&mut self, value: ValueId, by: ValueId) {
        let by = self.resolve(by);
        if by != value {
            *entry(&mut self.replacement, value, identity) = by;
            self.edits += 1;
        }
    }

    pub fn fold(&mut self, value: ValueId, constant: Constant) {
        self.folded_addresses.extend(matches!(constant, Constant::Address(_)).then_some(value));
        self.is_folded.grow_and_insert(value.index());
        self.folded.insert(value, constant);
        self.edits += 1;
    }

    pub fn drop_value(&mut self, value: ValueId, reason: Reason) {
        entry(&mut self.dropped, value, |_| None).get_or_insert(reason);
        self.edits += 1;
    }

    pub fn drop_operand(&mut self, body: &Body, op: OpId, position: usize) {
        if !self.drops_operand(body, op, position) {
            self.dropped_operands.grow_and_insert(body.ops[op].operands.range().start + position);
            self.edits += 1;
        }
    }

    pub fn drop_result(&mut self, position: usize) {
        if !self.drops_result(position) {
            self.dropped_results.push(position as u32);
            self.edits += 1;
        }
    }

    pub fn specialise(&mut self) {
        self.specialised = true;
    }

    fn block_mut(&mut self, block: BlockId) -> &mut (BlockFate, Exit) {
        entry(&mut self.blocks, block, |_| (BlockFate::Kept, Exit::AsRead))
    }
}

/// Lengthens the table, if need be, by entries that change nothing.
fn entry<I: Idx, T>(table: &mut IndexVec<I, T>, id: I, unchanged: impl Fn(I) -> T) -> &mut T {
    table.extend((table.len()..id.index() + 1).map(I::from_usize).map(unchanged));
    &mut table[id]
}
