//! Where a plan leaves the blocks of a function, and what its values and blocks are then called.

use fixedbitset::FixedBitSet;
use index_vec::{IndexVec, index_vec};

use super::super::syntax::{Spelling, Syntax};
use crate::formats::Item;
use crate::ir::{BlockFate, BlockId, Body, EdgeId, Exit, Plan, ValueId};

/// An edge as the plan leaves it.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    /// The block whose label it now leaves from.
    pub from: BlockId,
    /// The edge, as read, whose arguments it carries.
    pub edge: EdgeId,
}

pub(super) struct Layout<'p> {
    pub body: &'p Body,
    pub plan: &'p Plan,
    /// The blocks that have text, in their new order. Removed ones are there if their address is taken.
    pub order: Vec<BlockId>,
    /// The merged blocks whose address is taken. Their labels follow all other blocks.
    pub stubs: Vec<BlockId>,
    pub values: IndexVec<ValueId, Spelling>,
    pub blocks: IndexVec<BlockId, Spelling>,
    /// The blocks whose predecessors are not what they were.
    pub rewired: FixedBitSet,
    arrivals: Vec<Arrival>,
    /// Where each block's arrivals start, and where the last one's end.
    first_arrival: Vec<u32>,
}

impl<'p> Layout<'p> {
    pub fn new(item: Item<'p>, plan: &'p Plan, is_taken: &FixedBitSet) -> Self {
        let (body, syntax) = (&*item.parsed.lowered.body, Syntax::of(item));
        let mut layout = Self {
            body,
            plan,
            order: Vec::with_capacity(body.blocks.len()),
            stubs: Vec::new(),
            values: syntax.values.clone(),
            blocks: syntax.blocks.iter().map(|text| text.spelling).collect(),
            rewired: FixedBitSet::with_capacity(body.blocks.len()),
            arrivals: Vec::new(),
            first_arrival: Vec::new(),
        };
        for &block in &syntax.order {
            match plan.block(block) {
                BlockFate::Kept => {
                    layout.order.extend(std::iter::successors(Some(block), |&b| {
                        merged_next(body, plan, b)
                    }));
                }
                _ if !is_taken.contains(block.index()) => {}
                BlockFate::Removed(_) => layout.order.push(block),
                BlockFate::Merged => layout.stubs.push(block),
            }
        }
        layout.renumber(syntax);
        layout.find_arrivals();
        layout
    }

    pub fn arrivals(&self, block: BlockId) -> &[Arrival] {
        let ends = &self.first_arrival[block.index()..];
        &self.arrivals[ends[0] as usize..ends[1] as usize]
    }

    /// LLVM 14 refuses gaps. Later ones allow them, and they stay unless a number goes or moves.
    fn renumber(&mut self, syntax: &Syntax) {
        let (body, plan) = (self.body, self.plan);
        let mut numbering = Numbering::default();
        let mut values = |block: BlockId, numbering: &mut Numbering, are_params: bool| {
            let mut assign = |value: ValueId| {
                if !plan.is_gone(body, value) {
                    numbering.assign(&mut self.values[value]);
                }
            };
            if are_params {
                body.params(block).iter().copied().for_each(assign);
            } else {
                let ops = body.blocks[block].ops.iter().chain([body.terminator(block)]);
                ops.filter_map(|op| body.ops[op].results.first()).for_each(&mut assign);
            }
        };
        values(Body::ENTRY, &mut numbering, true);
        for &block in &self.order {
            if plan.block(block) != BlockFate::Merged {
                numbering.assign(&mut self.blocks[block]);
            }
            if block != Body::ENTRY {
                values(block, &mut numbering, true);
            }
            values(block, &mut numbering, false);
        }
        self.stubs.iter().for_each(|&block| numbering.assign(&mut self.blocks[block]));
        let spellings = || syntax.values.iter().chain(syntax.blocks.iter().map(|b| &b.spelling));
        let before =
            || spellings().filter(|spelling| matches!(spelling, Spelling::Number(_))).count();
        if numbering.saw_gap && !numbering.saw_move && before() == numbering.next as usize {
            self.values.clone_from(&syntax.values);
            self.blocks = syntax.blocks.iter().map(|text| text.spelling).collect();
        }
    }

    fn find_arrivals(&mut self) {
        let (body, plan) = (self.body, self.plan);
        let mut untouched: IndexVec<BlockId, u32> = index_vec![0; body.blocks.len()];
        let mut edges = Vec::with_capacity(body.edges.len());
        let mut head = Body::ENTRY;
        for &block in self.order.iter().filter(|&&block| plan.has_block(block)) {
            head = if plan.block(block) == BlockFate::Kept { block } else { head };
            let is_own = head == block && !matches!(plan.exit(block), Exit::Hoisted(_));
            for edge in plan.edges(body, block).iter() {
                let target = plan.target(body, edge);
                let stays = is_own
                    && plan.route(edge) == edge
                    && body.blocks[block].edges.range().contains(&edge.index());
                untouched[target] += u32::from(stays);
                edges.push((target, Arrival { from: head, edge: plan.route(edge) }));
            }
        }
        self.sort_arrivals(&edges);
        let mut before: IndexVec<BlockId, u32> = index_vec![0; body.blocks.len()];
        body.edges.iter().for_each(|edge| before[edge.target] += 1);
        for (block, &count) in untouched.iter_enumerated() {
            let is_same = count == before[block] && count as usize == self.arrivals(block).len();
            self.rewired.set(block.index(), !is_same);
        }
    }

    /// A counting sort by target.
    fn sort_arrivals(&mut self, edges: &[(BlockId, Arrival)]) {
        let mut first = vec![0_u32; self.body.blocks.len() + 1];
        edges.iter().for_each(|(target, _)| first[target.index()] += 1);
        (1..first.len()).for_each(|block| first[block] += first[block - 1]);
        self.arrivals = edges.iter().map(|&(_, arrival)| arrival).collect();
        for &(target, arrival) in edges.iter().rev() {
            first[target.index()] -= 1;
            self.arrivals[first[target.index()] as usize] = arrival;
        }
        self.first_arrival = first;
    }
}

/// The block that is merged into this one.
pub(super) fn merged_next(body: &Body, plan: &Plan, block: BlockId) -> Option<BlockId> {
    let edges = plan.edges(body, block);
    let next = plan.target(body, edges.first().filter(|_| edges.len() == 1)?);
    (plan.block(next) == BlockFate::Merged).then_some(next)
}

#[derive(Default)]
struct Numbering {
    next: u32,
    last_old: u32,
    saw_gap: bool,
    saw_move: bool,
}

impl Numbering {
    fn assign(&mut self, spelling: &mut Spelling) {
        if let Spelling::Number(number) = spelling {
            self.saw_gap |= *number != self.next;
            self.saw_move |= *number < self.last_old;
            self.last_old = std::mem::replace(number, self.next);
            self.next += 1;
        }
    }
}
