//! Static single assignment for the contents of locals that do not escape. It serves the analyses
//! alone: no merge is ever written.

use index_vec::{IndexVec, index_vec};

use super::cfg::Cfg;
use super::pointers::{Access, LocalId, Place, Pointers};
use crate::analysis::graph::{Frontier, Lists};
use crate::analysis::view::View;
use crate::ir::{BlockId, EdgeId, OpId, Opcode, ValueId};

/// The merges of a body may have this many inputs for each of its operations, and the allowance
/// below besides. Without a bound, many locals that meet at one large join are quadratic.
const MERGE_INPUTS_PER_OP: usize = 16;
const MERGE_INPUT_ALLOWANCE: usize = 100_000;

/// One state of a local's contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// What a write, or the making of the local, left there.
    After(OpId),
    Merge(u32),
    /// Before the local exists.
    Missing,
}

/// A step in the life of a local.
#[derive(Clone, Copy)]
struct Event {
    op: OpId,
    local: LocalId,
    kind: EventKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum EventKind {
    Read,
    /// Writes a part, and so passes the rest on.
    Update,
    Replace,
}

#[derive(Default)]
pub struct Versions {
    /// For each operation, the version that it reads and the one that it updates.
    seen: IndexVec<OpId, [Version; 2]>,
    merged_locals: Vec<LocalId>,
    merges_at: Lists<u32>,
    /// An input without an edge belongs to a merge of all that a local ever holds.
    inputs: Lists<(Option<EdgeId>, Version)>,
    timeless: Vec<u32>,
}

impl Versions {
    pub fn new(view: &View<'_>, cfg: &Cfg, pointers: &Pointers) -> Self {
        let events = events(view, pointers);
        if events.is_empty() {
            return Self::default();
        }
        let block_of = |event: &Event| view.body.ops[event.op].block;
        let by_local = Lists::new(
            pointers.locals.len(),
            events.iter().map(|event| (event.local.raw(), *event)),
        );
        let by_block = Lists::new(
            view.body.blocks.len(),
            events.iter().map(|event| (block_of(event).raw(), *event)),
        );

        let seen = index_vec![[Version::Missing; 2]; view.body.ops.len()];
        let mut versions = Self { seen, ..Self::default() };
        let mut placer = Placer::new(view, cfg);
        let (mut placed, mut inputs) = (Vec::new(), Vec::new());
        let mut timeless = index_vec![None; pointers.locals.len()];
        for local in pointers.locals.indices() {
            let events = by_local.get(local.raw());
            if let Some(blocks) = placer.merge_points(events) {
                placed.extend(blocks.iter().map(|&block| (block, versions.add_merge(local))));
            } else {
                let merge = versions.add_merge(local);
                let writes = events.iter().filter(|event| event.kind != EventKind::Read);
                inputs.extend(writes.map(|write| (merge, (None, Version::After(write.op)))));
                versions.timeless.push(merge);
                timeless[local] = Some(Version::Merge(merge));
            }
        }
        versions.merges_at = Lists::new(view.body.blocks.len(), placed.iter().copied());
        versions.rename(view, &placer.frontier, &by_block, &timeless, &mut inputs);
        versions.inputs = Lists::new(versions.merges(), inputs.iter().copied());
        versions
    }

    fn add_merge(&mut self, local: LocalId) -> u32 {
        self.merged_locals.push(local);
        self.merged_locals.len() as u32 - 1
    }

    /// Walks the dominator tree, keeping each local's current version.
    fn rename(
        &mut self,
        view: &View<'_>,
        frontier: &Frontier,
        events: &Lists<Event>,
        timeless: &IndexVec<LocalId, Option<Version>>,
        inputs: &mut Vec<(u32, (Option<EdgeId>, Version))>,
    ) {
        let mut current = index_vec![Version::Missing; timeless.len()];
        let mut undo: Vec<(u32, LocalId, Version)> = Vec::new();
        for (&block, position) in frontier.tree().preorder().iter().zip(0..) {
            while let Some((_, local, version)) = undo.pop_if(|entry| entry.0 <= position) {
                current[local] = version;
            }
            let until = frontier.tree().subtree(block).map_or(0, |subtree| subtree.end);
            for &merge in self.merges_at.get(block) {
                let local = self.merged_locals[merge as usize];
                undo.push((
                    until,
                    local,
                    std::mem::replace(&mut current[local], Version::Merge(merge)),
                ));
            }
            for &Event { op, local, kind } in events.get(block) {
                let version = timeless[local].unwrap_or(current[local]);
                match kind {
                    EventKind::Read => self.seen[op][0] = version,
                    EventKind::Update => self.seen[op][1] = version,
                    EventKind::Replace => {}
                }
                if kind != EventKind::Read {
                    undo.push((
                        until,
                        local,
                        std::mem::replace(&mut current[local], Version::After(op)),
                    ));
                }
            }
            for edge in view.edges(BlockId::from_raw(block)).iter() {
                let merges = self.merges_at.get(view.target(edge).raw()).iter();
                inputs.extend(merges.map(|&merge| {
                    (merge, (Some(edge), current[self.merged_locals[merge as usize]]))
                }));
            }
        }
    }

    pub fn merges(&self) -> usize {
        self.merged_locals.len()
    }

    pub fn merges_at(&self, block: BlockId) -> &[u32] {
        self.merges_at.get(block.raw())
    }

    /// The merges that stand in no block.
    pub fn timeless(&self) -> &[u32] {
        &self.timeless
    }

    pub fn inputs(&self, merge: u32) -> &[(Option<EdgeId>, Version)] {
        self.inputs.get(merge)
    }

    /// What an operation reads, and what it passes on in part.
    pub fn seen(&self, op: OpId) -> [Version; 2] {
        self.seen.get(op).copied().unwrap_or([Version::Missing; 2])
    }
}

/// The value that a write, or the making of a local, leaves as its whole contents.
pub fn contents_after(view: &View<'_>, pointers: &Pointers, op: OpId) -> Option<ValueId> {
    match view.body.ops[op].opcode {
        Opcode::Local(holds) => {
            view.operand(op, 0).filter(|&first| view.body.values[first].ty.matches(holds))
        }
        Opcode::Store(_) if pointers.is_whole(view, op) => view.operand(op, 1),
        _ => None,
    }
}

/// Those of the locals that stay in the function and are read, in the order of their operations.
fn events(view: &View<'_>, pointers: &Pointers) -> Vec<Event> {
    let mut is_read = index_vec![false; pointers.locals.len()];
    let mut events = Vec::new();
    for found in &pointers.uses {
        if let (Some(op), Place::Local(local)) = (found.op, found.pointer.place)
            && !pointers.locals[local].escapes
        {
            let kind = match found.access {
                Access::Read => EventKind::Read,
                Access::Write if pointers.is_whole(view, op) => EventKind::Replace,
                Access::Write => EventKind::Update,
                _ => continue,
            };
            is_read[local] |= kind == EventKind::Read;
            events.push(Event { op, local, kind });
        }
    }
    let made = pointers.locals.iter_enumerated();
    events.extend(made.map(|(local, made)| Event { op: made.op, local, kind: EventKind::Replace }));
    events.retain(|event| is_read[event.local]);
    // A transfer reads before it writes.
    events.sort_by_key(|event| (event.op, event.kind != EventKind::Read));
    events
}

/// Finds where a local's versions meet: the iterated dominance frontier of its writes.
struct Placer<'a> {
    view: &'a View<'a>,
    cfg: &'a Cfg,
    frontier: Frontier,
    has_merge: Vec<bool>,
    blocks: Vec<u32>,
    inputs_left: usize,
}

impl<'a> Placer<'a> {
    fn new(view: &'a View<'a>, cfg: &'a Cfg) -> Self {
        let inputs_left = MERGE_INPUTS_PER_OP * view.body.ops.len() + MERGE_INPUT_ALLOWANCE;
        let has_merge = vec![false; view.body.blocks.len()];
        Self {
            view,
            cfg,
            frontier: cfg.dominance(view),
            has_merge,
            blocks: Vec::new(),
            inputs_left,
        }
    }

    /// `None` once the body has used up its allowance.
    fn merge_points(&mut self, events: &[Event]) -> Option<&[u32]> {
        self.blocks.drain(..).for_each(|block| self.has_merge[block as usize] = false);
        let block_of = |event: &Event| self.view.body.ops[event.op].block.raw();
        let mut runs = events.chunk_by(|a, b| block_of(a) == block_of(b));
        if runs.all(|in_block| in_block[0].kind == EventKind::Replace) {
            return Some(&[]);
        }
        if self.inputs_left == 0 {
            return None;
        }
        let mut pending: Vec<_> =
            events.iter().filter(|event| event.kind != EventKind::Read).map(block_of).collect();
        pending.dedup();
        while let Some(block) = pending.pop() {
            self.frontier.take(block, &mut |join| {
                if !std::mem::replace(&mut self.has_merge[join as usize], true) {
                    let inputs = self.cfg.incoming(BlockId::from_raw(join)).len();
                    self.inputs_left = self.inputs_left.saturating_sub(inputs);
                    self.blocks.push(join);
                    pending.push(join);
                }
            });
        }
        self.frontier.restore();
        Some(&self.blocks)
    }
}
