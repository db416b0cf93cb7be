//! Memory SSA for the locals that do not escape: for each read, the writes that it may see.
//!
//! Phis are placed at iterated dominance frontiers and named in a walk of the dominator tree
//! (Cytron and others, 1991), as LLVM's mem2reg does. They serve the analyses alone, and none is
//! ever written.

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, index_vec};

use super::cfg::Cfg;
use super::pointers::Pointers;
use super::slices::{Event, EventKind, Slices};
use crate::analysis::graph::dominators::Dominators;
use crate::analysis::graph::frontier::FrontierWalk;
use crate::analysis::graph::lists::Lists;
use crate::analysis::view::View;
use crate::ir::{BlockId, EdgeId, OpId, Opcode, ValueId};

/// The phis of a body may have this many inputs for each of its operations, and the allowance
/// below besides. Without a bound, many locals that meet at one large join are quadratic.
const PHI_INPUTS_PER_OP: usize = 16;
const PHI_INPUT_ALLOWANCE: usize = 100_000;

/// What gave a slice of a local its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryDef {
    /// An operation that put an operand there.
    Store(OpId),
    /// Any other write.
    Write(OpId),
    Phi(u32),
    /// The local does not exist yet.
    None,
}

impl MemoryDef {
    pub fn stored_value(self, view: &View<'_>) -> Option<ValueId> {
        let Self::Store(op) = self else { return None };
        view.operand(op, usize::from(!matches!(view.body.ops[op].opcode, Opcode::Local(_))))
    }
}

/// What a phi takes along an edge. An input without an edge belongs to a flow-insensitive phi.
type PhiInput = (Option<EdgeId>, MemoryDef);

#[derive(Default)]
pub struct MemorySsa {
    /// What each operation reads.
    reads: IndexVec<OpId, MemoryDef>,
    /// The reads that give exactly the value that was stored.
    is_load: FixedBitSet,
    /// What each partial write passes on.
    updates: Lists<MemoryDef>,
    slice_of_phi: Vec<u32>,
    phis_at: Lists<u32>,
    inputs: Lists<PhiInput>,
    /// Past the bound, a slice gets one phi of all its writes, which stands in no block.
    flow_insensitive: Vec<u32>,
    decisive_reads: Vec<OpId>,
}

impl MemorySsa {
    pub fn new(view: &View<'_>, cfg: &Cfg, pointers: &Pointers) -> Self {
        let Slices { count, events, decisive_reads } = Slices::new(view, pointers);
        if events.is_empty() {
            return Self::default();
        }
        let (ops, blocks) = (view.body.ops.len(), view.body.blocks.len());
        let by_slice = Lists::new(count, events.iter().map(|event| (event.slice, *event)));
        let by_block = events.iter().map(|event| (view.body.ops[event.op].block.raw(), *event));
        let (reads, is_load) = (index_vec![MemoryDef::None; ops], FixedBitSet::with_capacity(ops));
        let mut ssa = Self { reads, is_load, decisive_reads, ..Self::default() };

        let dominance = cfg.dominance();
        let mut placer = PhiPlacer::new(view, cfg, dominance.walk());
        let (mut placed, mut inputs, mut sole_phis) = (Vec::new(), Vec::new(), vec![None; count]);
        for slice in 0..count as u32 {
            let events = by_slice.get(slice);
            if let Some(blocks) = placer.place(events) {
                placed.extend(blocks.iter().map(|&block| (block, ssa.add_phi(slice))));
            } else {
                let phi = ssa.add_phi(slice);
                inputs.extend(events.iter().filter_map(definition).map(|def| (phi, (None, def))));
                ssa.flow_insensitive.push(phi);
                sole_phis[slice as usize] = Some(MemoryDef::Phi(phi));
            }
        }
        ssa.phis_at = Lists::new(blocks, placed.iter().copied());
        ssa.rename(view, dominance.tree(), &Lists::new(blocks, by_block), &sole_phis, &mut inputs);
        ssa.inputs = Lists::new(ssa.phis(), inputs.iter().copied());
        ssa.prune(blocks, &placed);
        ssa
    }

    /// Leaves out the phis that no read can see, which in WebAssembly are most.
    fn prune(&mut self, blocks: usize, placed: &[(u32, u32)]) {
        let phi = |def: &MemoryDef| if let MemoryDef::Phi(phi) = *def { Some(phi) } else { None };
        let seen = self.reads.iter().chain(self.updates.items()).take_while(|_| !placed.is_empty());
        let mut pending: Vec<_> = seen.filter_map(phi).collect();
        let mut is_seen = FixedBitSet::with_capacity(self.phis());
        pending.extend(&self.flow_insensitive);
        while let Some(next) = pending.pop() {
            if !is_seen.put(next as usize) {
                pending.extend(self.inputs(next).iter().filter_map(|input| phi(&input.1)));
            }
        }
        if !is_seen.is_full() {
            let kept = placed.iter().copied().filter(|&(_, phi)| is_seen[phi as usize]);
            self.phis_at = Lists::new(blocks, kept);
            self.inputs.retain_lists(|phi| is_seen[phi as usize]);
        }
    }

    fn add_phi(&mut self, slice: u32) -> u32 {
        self.slice_of_phi.push(slice);
        self.slice_of_phi.len() as u32 - 1
    }

    /// Walks the dominator tree, keeping each slice's current definition. A slice that has a
    /// flow-insensitive phi in `sole_phis` always reads that.
    fn rename(
        &mut self,
        view: &View<'_>,
        tree: &Dominators,
        events: &Lists<Event>,
        sole_phis: &[Option<MemoryDef>],
        inputs: &mut Vec<(u32, PhiInput)>,
    ) {
        let (mut current, mut updates) = (vec![MemoryDef::None; sole_phis.len()], Vec::new());
        // Each entry restores a slice's definition when the walk gets to a position.
        let mut undo: Vec<(u32, usize, MemoryDef)> = Vec::new();
        for (&block, position) in tree.preorder().iter().zip(0..) {
            while let Some((_, slice, def)) = undo.pop_if(|entry| entry.0 <= position) {
                current[slice] = def;
            }
            let until = tree.subtree(block).map_or(0, |subtree| subtree.end);
            for &phi in self.phis_at.get(block) {
                let slice = self.slice_of_phi[phi as usize] as usize;
                let before = std::mem::replace(&mut current[slice], MemoryDef::Phi(phi));
                undo.push((until, slice, before));
            }
            for event @ &Event { op, slice, kind } in events.get(block) {
                let slice = slice as usize;
                let seen = sole_phis[slice].unwrap_or(current[slice]);
                updates.extend((kind == EventKind::Update).then_some((op.raw(), seen)));
                if let Some(def) = definition(event) {
                    undo.push((until, slice, std::mem::replace(&mut current[slice], def)));
                } else {
                    self.reads[op] = seen;
                    self.is_load.set(op.index(), kind == EventKind::Load);
                }
            }
            for edge in view.edges(BlockId::from_raw(block)).iter() {
                let input = |phi: u32| current[self.slice_of_phi[phi as usize] as usize];
                let phis = self.phis_at.get(view.target(edge).raw()).iter();
                inputs.extend(phis.map(|&phi| (phi, (Some(edge), input(phi)))));
            }
        }
        self.updates = Lists::new(view.body.ops.len(), updates.iter().copied());
    }

    /// Whether the locals would still be cut into the same slices.
    pub fn is_current(&self, view: &View<'_>) -> bool {
        self.decisive_reads.iter().all(|&read| view.plan.keeps(read))
    }

    pub fn phis(&self) -> usize {
        self.slice_of_phi.len()
    }

    pub fn phis_at(&self, block: BlockId) -> &[u32] {
        self.phis_at.get(block.raw())
    }

    /// The phis that stand in no block.
    pub fn flow_insensitive_phis(&self) -> &[u32] {
        &self.flow_insensitive
    }

    pub fn inputs(&self, phi: u32) -> &[PhiInput] {
        self.inputs.get(phi)
    }

    /// The definition whose very value a load gives.
    pub fn loaded(&self, op: OpId) -> Option<MemoryDef> {
        self.is_load.contains(op.index()).then(|| self.reads[op])
    }

    /// What an operation reads, and what it passes on in part.
    pub fn seen(&self, op: OpId) -> impl Iterator<Item = MemoryDef> {
        self.reads.get(op).into_iter().chain(self.updates.get(op.raw())).copied()
    }
}

fn definition(event: &Event) -> Option<MemoryDef> {
    match event.kind {
        EventKind::Load | EventKind::Read => None,
        EventKind::Store => Some(MemoryDef::Store(event.op)),
        EventKind::Clobber | EventKind::Update => Some(MemoryDef::Write(event.op)),
    }
}

/// Finds where a slice's definitions meet: the iterated dominance frontier of its writes.
struct PhiPlacer<'a> {
    view: &'a View<'a>,
    cfg: &'a Cfg,
    frontiers: FrontierWalk<'a>,
    has_phi: Vec<bool>,
    blocks: Vec<u32>,
    pending: Vec<u32>,
    inputs_left: usize,
}

impl<'a> PhiPlacer<'a> {
    fn new(view: &'a View<'a>, cfg: &'a Cfg, frontiers: FrontierWalk<'a>) -> Self {
        let inputs_left = PHI_INPUTS_PER_OP * view.body.ops.len() + PHI_INPUT_ALLOWANCE;
        let has_phi = vec![false; view.body.blocks.len()];
        Self { view, cfg, frontiers, has_phi, blocks: Vec::new(), pending: Vec::new(), inputs_left }
    }

    /// The blocks that need a phi. `None` once the body has used up its allowance.
    fn place(&mut self, events: &[Event]) -> Option<&[u32]> {
        self.blocks.drain(..).for_each(|block| self.has_phi[block as usize] = false);
        let block_of = |event: &Event| self.view.body.ops[event.op].block.raw();
        // A slice that each block overwrites before it reads carries nothing between blocks.
        let mut runs = events.chunk_by(|a, b| block_of(a) == block_of(b));
        if runs.all(|in_block| matches!(in_block[0].kind, EventKind::Store | EventKind::Clobber)) {
            return Some(&[]);
        }
        if self.inputs_left == 0 {
            return None;
        }
        self.pending.extend(events.iter().filter(|event| !event.kind.reads()).map(block_of));
        self.pending.dedup();
        while let Some(block) = self.pending.pop() {
            self.frontiers.take(block, &mut |join| {
                if !std::mem::replace(&mut self.has_phi[join as usize], true) {
                    let inputs = self.cfg.incoming(BlockId::from_raw(join)).len();
                    self.inputs_left = self.inputs_left.saturating_sub(inputs);
                    self.blocks.push(join);
                    self.pending.push(join);
                }
            });
        }
        self.frontiers.restore();
        Some(&self.blocks)
    }
}
