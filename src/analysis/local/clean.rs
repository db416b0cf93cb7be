//! Tidies the control-flow graph that the sweep leaves: the Clean algorithm of Cooper and Torczon
//! ("Engineering a Compiler", chapter 10), a small part of what LLVM's SimplifyCFG does.

use std::borrow::Cow;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cfg::{Cfg, promises_an_end};
use crate::analysis::view::View;
use crate::ir::{
    BlockFlags, BlockId, Body, BodyFlags, EdgeFlags, EdgeId, Exit, OpId, Opcode, Plan, Reason,
    ValueFlags, ValueId,
};

/// Folds redundant branches and bypasses empty blocks. Says whether that may have made more dead.
pub fn clean(view: &mut View<'_>, cfg: &Cfg) -> bool {
    let mut bypasser = Bypasser::default();
    let mut again = false;
    // Targets first, so that an edge into a row of empty blocks moves only once.
    for &block in cfg.order.iter().rev() {
        again |= resolve_sole_arguments(view, cfg, block);
        if let Some(edge) = redundant_branch(view, block) {
            view.set_exit(block, Exit::Only(edge, Reason::DeadBranch));
            again = true;
        }
        bypasser.bypass(view, cfg, block);
    }
    again
}

/// Hoists branches and merges blocks. Neither makes anything else dead, so they wait for the
/// plan that is written.
pub fn finish<'a>(mut view: View<'a>) -> Cow<'a, Plan> {
    if view.body.blocks.len() < 2 || view.body.flags.contains(BodyFlags::FROZEN) {
        return view.plan;
    }
    let mut entries: IndexVec<BlockId, (u32, u32)> = index_vec![(0, 0); view.body.blocks.len()];
    for block in view.blocks() {
        let is_jump = plain_jump(&view, block).is_some();
        for edge in view.edges(block).iter() {
            let (all, jumps) = &mut entries[view.target(edge)];
            (*all, *jumps) = (*all + 1, *jumps + u32::from(is_jump));
        }
    }
    let mut cfg: Option<Cfg> = None;
    for (block, &(all, jumps)) in entries.iter_enumerated() {
        if all == 0
            || all != jumps
            || !is_movable(&view, block)
            || view.params(block).next().is_some()
        {
            continue;
        }
        if all == 1 {
            view.edit().merge(block);
        } else if is_bare_branch(&view, block) {
            let cfg = cfg.get_or_insert_with(|| Cfg::new(&view));
            hoist(&mut view, cfg, block);
        }
    }
    view.plan
}

fn is_bare_branch(view: &View<'_>, block: BlockId) -> bool {
    let is_branch = |op: OpId| view.body.ops[op].opcode == Opcode::Branch && !view.is_fixed(op);
    is_empty(view, block)
        && view.terminator(block) == Some(view.body.terminator(block))
        && is_branch(view.body.terminator(block))
        && view.edges(block).iter().all(|edge| is_retargetable(view, block, edge))
}

/// Copying a branch that enters or closes a loop would change the loop's shape, so those stay.
fn hoist(view: &mut View<'_>, cfg: &Cfg, block: BlockId) {
    if cfg.incoming(block).iter().all(|&(from, _)| !cfg.retreats(from, block))
        && view.edges(block).iter().all(|edge| !cfg.retreats(block, view.target(edge)))
    {
        let body = view.body;
        cfg.incoming(block).iter().for_each(|&(from, _)| view.set_exit(from, Exit::Hoisted(block)));
        view.edit().remove_block(body, block, Reason::NeedlessJump);
    }
}

/// A block that will be merged needs no parameters.
fn resolve_sole_arguments(view: &mut View<'_>, cfg: &Cfg, block: BlockId) -> bool {
    let &[(from, edge)] = cfg.incoming(block) else { return false };
    if view.params(block).next().is_none()
        || plain_jump(view, from).is_none()
        || !is_movable(view, block)
    {
        return false;
    }
    let flags = |value: ValueId| view.body.values[value].flags;
    let pairs: Vec<_> = view.plan.arguments(view.body, edge).collect();
    let can_resolve = pairs.iter().all(|&(param, argument)| {
        flags(param).contains(ValueFlags::COPY | ValueFlags::DROP)
            && !flags(argument).contains(ValueFlags::CONFINED)
    });
    let edits = view.plan.edits();
    for (param, argument) in pairs.into_iter().filter(|_| can_resolve) {
        if view.plan.resolve(param) == param {
            view.edit().replace(param, argument);
        }
    }
    view.plan.edits() != edits
}

/// The edge to keep of a terminator whose edges all do the same.
fn redundant_branch(view: &View<'_>, block: BlockId) -> Option<EdgeId> {
    let (op, edges) = (view.terminator(block)?, view.edges(block));
    let first = edges.first().filter(|_| edges.len() > 1)?;
    let is_redundant = edges.iter().skip(1).all(|edge| do_the_same(view, first, edge))
        && view.body.ops[op].opcode != Opcode::Catch
        && view.body.ops[op].effects.is_empty()
        && !view.is_fixed(op);
    is_redundant.then(|| {
        edges.iter().find(|&edge| view.body.edges[edge].flags.contains(EdgeFlags::ALONE))
    })?
}

fn do_the_same(view: &View<'_>, a: EdgeId, b: EdgeId) -> bool {
    let arguments = |edge| view.plan.arguments(view.body, edge).map(|(_, argument)| argument);
    view.target(a) == view.target(b)
        && arguments(a).zip(arguments(b)).all(|(a, b)| view.are_same(a, b))
}

fn is_movable(view: &View<'_>, block: BlockId) -> bool {
    block != Body::ENTRY && !view.body.blocks[block].flags.contains(BlockFlags::PINNED)
}

fn is_empty(view: &View<'_>, block: BlockId) -> bool {
    view.ops(block).all(|op| view.body.ops[op].opcode == Opcode::Note)
}

/// A loop's promise to end is tied to its terminator and that terminator's targets.
fn is_retargetable(view: &View<'_>, from: BlockId, edge: EdgeId) -> bool {
    view.body.edges[edge].flags.contains(EdgeFlags::LABEL) && !promises_an_end(view, from)
}

/// The edge of a block that ends in a jump and nothing more.
fn plain_jump(view: &View<'_>, block: BlockId) -> Option<EdgeId> {
    let is_jump = view
        .terminator(block)
        .is_none_or(|op| view.body.ops[op].opcode == Opcode::Jump && !view.is_fixed(op));
    view.edges(block).first().filter(|&edge| is_jump && is_retargetable(view, block, edge))
}

#[derive(Default)]
struct Bypasser {
    /// The edges that now enter a block besides those that the graph lists.
    moved: FxHashMap<BlockId, Vec<(BlockId, EdgeId)>>,
    /// By source and target, for the targets in `indexed`.
    between: FxHashMap<(BlockId, BlockId), EdgeId>,
    indexed: FxHashSet<BlockId>,
}

impl Bypasser {
    fn incoming(&self, view: &View<'_>, cfg: &Cfg, block: BlockId) -> Vec<(BlockId, EdgeId)> {
        let moved = self.moved.get(&block).into_iter().flatten();
        let remains = |&(from, edge): &(BlockId, EdgeId)| {
            view.plan.has_block(from) && view.edges(from).range().contains(&edge.index())
        };
        cfg.incoming(block).iter().chain(moved).copied().filter(remains).collect()
    }

    fn is_loop_header(&self, cfg: &Cfg, block: BlockId) -> bool {
        let moved = self.moved.get(&block).into_iter().flatten();
        cfg.incoming(block).iter().chain(moved).any(|&(from, _)| cfg.retreats(from, block))
    }

    fn bypass(&mut self, view: &mut View<'_>, cfg: &Cfg, block: BlockId) {
        let Some(onward) = plain_jump(view, block) else { return };
        let target = view.target(onward);
        if target == block
            || !is_movable(view, block)
            || !is_empty(view, block)
            || view.params(block).next().is_some()
        {
            return;
        }
        // Two nested loops would become one, and the promise that one ends would cover the other.
        if self.is_loop_header(cfg, block) && self.is_loop_header(cfg, target) {
            return;
        }
        let incoming = self.incoming(view, cfg, block);
        if view.params(target).next().is_some() && self.indexed.insert(target) {
            let entering = self.incoming(view, cfg, target);
            self.between.extend(entering.into_iter().map(|(from, edge)| ((from, target), edge)));
        }
        // A phi has one value for each predecessor, however many edges come from it.
        let can_move = |&(from, edge): &(BlockId, EdgeId)| {
            is_retargetable(view, from, edge)
                && self
                    .between
                    .get(&(from, target))
                    .is_none_or(|&other| do_the_same(view, other, onward))
        };
        if incoming.iter().all(can_move) {
            let body = view.body;
            for &(from, edge) in &incoming {
                view.edit().reroute(edge, onward);
                if self.indexed.contains(&target) {
                    self.between.insert((from, target), edge);
                }
            }
            view.edit().remove_block(body, block, Reason::NeedlessJump);
            self.moved.entry(target).or_default().extend(incoming);
        }
    }
}
