//! Runs the passes over one function until none of them finds anything.

use std::sync::Arc;

use bitflags::bitflags;

use super::cfg::Cfg;
use super::function_graph::FunctionGraph;
use super::{clean, copies, overwritten, promote, sweep};
use crate::analysis::level::Level;
use crate::analysis::sccp::fold;
use crate::analysis::view::View;
use crate::ir::{BlockId, EdgeFlags, EdgeId, Effects, Exit, OpFlags, OpId, Opcode, Reason};
use crate::link::TargetFlags;

/// Nearly every body is done after fewer sweeps, and so is spared the lists of uses that promoting needs.
const SWEEPS_BEFORE_PROMOTING: usize = 4;

bitflags! {
    /// The passes that may find something new in a body.
    #[derive(Clone, Copy)]
    pub struct PendingPasses: u8 {
        const FOLD = 1;
        const SWEEP = 2;
    }
}

/// Extends the view's plan to a fixpoint, and gives the graph of what remains. `graph` is the one
/// that an earlier call gave, if it is still of use.
pub fn simplify(
    view: &mut View<'_>,
    graph: Option<FunctionGraph>,
    mut pending: PendingPasses,
) -> FunctionGraph {
    let has_cut = cut_after_calls(view);
    let mut graph = match graph {
        Some(mut graph) => {
            if refresh(view, &mut graph, has_cut) {
                pending = PendingPasses::all();
            }
            graph
        }
        None => {
            let cfg = remove_unreachable(view);
            FunctionGraph::new(view, Arc::new(cfg))
        }
    };
    let (mut sweeps, folds) = (0, view.level == Level::All);
    while !pending.is_empty() {
        if folds && pending.contains(PendingPasses::FOLD) {
            pending = (pending - PendingPasses::FOLD) | run_folding(view, &mut graph);
            continue;
        }
        pending = run_sweeping(view, &mut graph);
        sweeps += 1;
        // It must follow a sweep, since a load that is replaced but still there would stop it.
        if folds
            && sweeps % SWEEPS_BEFORE_PROMOTING == 0
            && !graph.pointers.calls_setjmp(view)
            && promote::forward_addresses(view)
        {
            graph = FunctionGraph::new(view, graph.cfg);
            pending = PendingPasses::all();
        }
    }
    graph
}

/// Propagates constants and copies. Gives the passes that its edits call for.
fn run_folding(view: &mut View<'_>, graph: &mut FunctionGraph) -> PendingPasses {
    let (edits, is_used) = (view.plan.edits(), view.plan.used_values(view.body));
    let folded = fold::fold(view, graph, &is_used);
    let before_copies = view.plan.edits();
    if !folded.has_cut_edges {
        copies::propagate(view, graph, &is_used, &folded.selects);
        fold::fold_addresses(view, &folded);
    }
    if view.plan.edits() == edits {
        return PendingPasses::empty();
    }
    // A copy may make two arguments of a phi the same, or a callee known.
    let has_copied = view.plan.edits() != before_copies;
    let has_cut = folded.has_cut_edges | (has_copied && cut_after_calls(view));
    let is_rebuilt = refresh(view, graph, has_cut);
    if is_rebuilt || has_copied { PendingPasses::all() } else { PendingPasses::SWEEP }
}

/// Removes what is dead, and tidies the blocks. Gives the passes that its edits call for.
fn run_sweeping(view: &mut View<'_>, graph: &mut FunctionGraph) -> PendingPasses {
    let edits = view.plan.edits();
    if sweep::sweep(view, graph) | cut_after_calls(view) {
        refresh(view, graph, true);
        return PendingPasses::all();
    }
    let has_lost_stores =
        view.level == Level::All && view.body.pointer_bits > 0 && overwritten::remove(view, graph);
    let before_cleaning = view.plan.edits();
    let frees_more = clean::clean(view, &graph.cfg) || has_lost_stores;
    if view.plan.edits() == edits {
        return PendingPasses::empty();
    }
    let is_more_precise = !graph.pointers.is_current(view) || !graph.memory.is_current(view);
    let has_moved_edges = view.plan.edits() != before_cleaning;
    let is_done = !frees_more && !is_more_precise;
    // Below the level `all`, only the pointers of a finished graph are looked at again.
    if !is_done || has_moved_edges && view.level == Level::All {
        refresh(view, graph, has_moved_edges);
    }
    if is_done { PendingPasses::empty() } else { PendingPasses::all() }
}

fn refresh(view: &mut View<'_>, graph: &mut FunctionGraph, has_changed_edges: bool) -> bool {
    let cfg = has_changed_edges.then(|| remove_unreachable(view));
    graph.refresh(view, cfg)
}

fn remove_unreachable(view: &mut View<'_>) -> Cfg {
    let (body, cfg) = (view.body, Cfg::new(view));
    for block in body.blocks.indices() {
        if view.plan.has_block(block) && !cfg.reaches(block) {
            view.edit().remove_block(body, block, Reason::Unreachable);
        }
    }
    cfg
}

/// Cuts the edges for an unwinding that cannot happen, and for a return that cannot. Says whether
/// there were any.
fn cut_after_calls(view: &mut View<'_>) -> bool {
    let (body, edits) = (view.body, view.plan.edits());
    let mut targets = view.links.targets.iter().flatten();
    let may_stop = view.level == Level::All
        && (!view.known.constants.is_empty()
            || targets.any(|it| it.is(TargetFlags::NEVER_RETURNS)));
    for block in body.blocks.indices() {
        if !view.plan.has_block(block) {
        } else if may_stop && let Some(call) = last_call_to_run(view, block) {
            view.edit().cut_short(body, call);
        } else if let Some(edge) = needless_catch(view, block) {
            view.set_exit(block, Exit::Only(edge, Reason::NoUnwind));
        }
    }
    view.plan.edits() != edits
}

/// A call that never returns, if ending the block there would remove anything.
fn last_call_to_run(view: &View<'_>, block: BlockId) -> Option<OpId> {
    let never_returns = |&op: &OpId| {
        view.body.ops[op].flags.contains(OpFlags::MAY_END_BLOCK)
            && view.callee(op).is_some_and(|callee| {
                callee.is(TargetFlags::NEVER_RETURNS) || view.known.never_returns(callee.id)
            })
            && !view.effects(op).is_empty()
    };
    let call = view.ops(block).find(never_returns)?;
    let end = view.terminator(block).map(|op| &view.body.ops[op]);
    // A catch waits for the last operation to unwind, which it may still do.
    let is_last = view.ops(block).next_back() == Some(call);
    let is_ended = view.plan.is_cut_short(view.body, block)
        || end.is_some_and(|end| {
            end.opcode == Opcode::Catch
                || end.opcode == Opcode::Stop
                    && view.body.operands(view.body.terminator(block)).is_empty()
        });
    (!(is_last && is_ended)).then_some(call)
}

/// The normal edge of a block that waits for an unwinding that cannot happen.
pub fn needless_catch(view: &View<'_>, block: BlockId) -> Option<EdgeId> {
    let is_catch = |&op: &OpId| view.body.ops[op].opcode == Opcode::Catch && !view.is_fixed(op);
    view.terminator(block).filter(is_catch)?;
    let effects = view.caught(block).map_or(Effects::empty(), |op| view.effects(op));
    let is_needless = match view.level {
        Level::All => !effects.contains(Effects::UNWIND),
        _ => effects.is_empty(),
    };
    let can_be_cut = |&edge: &EdgeId| view.body.edges[edge].flags.contains(EdgeFlags::ALONE);
    view.edges(block).first().filter(can_be_cut).filter(|_| is_needless)
}
