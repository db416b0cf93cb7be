//! What each value is called in the output.
//!
//! A value keeps its name unless that would clash where it has moved to. A member of a group of
//! results takes a new number when earlier members go.

use std::borrow::Cow;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::fates::{Fate, Planned};
use crate::formats::mlir::table::Role;
use crate::formats::mlir::text::holds;
use crate::formats::mlir::tree::{Block, Def, Indices, Op, Region};
use crate::ir::{self, EdgeId, Exit, Span, ValueId};

pub(super) struct Names<'a> {
    planned: Planned<'a>,
    /// By value. A loop's result comes before its argument.
    defs: IndexVec<ValueId, Option<u32>>,
    /// The names that a loop's result has within the regions of the loop.
    inside: FxHashMap<ValueId, SmallVec<[(u32, Span); 2]>>,
    /// The results and arguments of operations that go while a region stays, with what they were given.
    aliases: FxHashMap<ValueId, ValueId>,
    /// Of the edges that stay, one into each block.
    incoming: FxHashMap<ir::BlockId, EdgeId>,
    renamed: FxHashMap<usize, Vec<u8>>,
    /// A definition's new position in its group, and the group's new size.
    regrouped: FxHashMap<usize, (u16, u16)>,
    /// For each name, how often it is defined, and the last place where that stays so.
    census: FxHashMap<&'a [u8], (u32, u32)>,
    made_up: FxHashSet<Vec<u8>>,
    next_suffix: usize,
    /// The definitions that stay, each with whether it moves out of its region and whether its
    /// region has several blocks.
    staying: Vec<(usize, Moves)>,
    /// Values that come to stand, each at an offset, where MLIR may not parse `%r#1`.
    unnumbered: Vec<(ValueId, u32)>,
    /// The definitions that debug info still uses.
    debugged: FxHashSet<u32>,
}

#[derive(Clone, Copy, Default)]
struct Moves {
    outwards: bool,
    among_blocks: bool,
}

impl<'a> Names<'a> {
    pub fn new(planned: Planned<'a>) -> Self {
        let mut names = Self {
            planned,
            defs: index_vec![None; planned.body.values.len()],
            inside: FxHashMap::default(),
            aliases: FxHashMap::default(),
            incoming: FxHashMap::default(),
            renamed: FxHashMap::default(),
            regrouped: FxHashMap::default(),
            census: FxHashMap::default(),
            made_up: FxHashSet::default(),
            next_suffix: 0,
            staying: Vec::new(),
            unnumbered: Vec::new(),
            debugged: FxHashSet::default(),
        };
        for (index, def) in planned.syntax.values.defs.iter().enumerate() {
            if let Some(value) = def.value {
                names.defs[value].get_or_insert(index as u32);
            }
        }
        names.survey(&planned.syntax.region);
        if planned.syntax.values.has_namesakes {
            names.avoid_clashes();
        }
        for (value, at) in std::mem::take(&mut names.unnumbered) {
            names.ungroup(value, at);
        }
        names
    }

    fn def(&self, def: usize) -> &'a Def {
        &self.planned.syntax.values.defs[def]
    }

    fn survey(&mut self, region: &Region) {
        let moves = Moves { outwards: false, among_blocks: region.blocks.len() > 1 };
        for (index, block) in region.blocks.iter().enumerate() {
            if self.planned.start(block).is_some() {
                // An entry's arguments come before all else in their scope.
                self.stay(block.args, if index == 0 { Moves::default() } else { moves });
                self.survey_block(block, moves);
            }
        }
    }

    fn survey_block(&mut self, block: &Block, moves: Moves) {
        for op in &block.ops {
            match self.planned.fate(op) {
                Fate::Kept => self.survey_kept(op, moves),
                Fate::Removed if !op.is_structured() => self.stay_as_constant(op, moves),
                Fate::Removed => self.alias(op.results),
                Fate::Inlined(inner) => {
                    op.regions.iter().for_each(|region| self.alias(region.blocks[0].args));
                    self.alias(op.results);
                    self.survey_block(inner, Moves { outwards: true, ..moves });
                }
            }
        }
    }

    fn survey_kept(&mut self, op: &Op, moves: Moves) {
        if op.role == Role::Debug {
            let uses = &self.planned.syntax.values.uses[op.uses.range()];
            self.debugged.extend(uses.iter().filter_map(|used| used.def));
        }
        self.stay(op.results, moves);
        if !op.is_generic {
            self.note_unnumbered(op);
        }
        if op.results.len() > 1 && !matches!(op.role, Role::Regions(_)) {
            self.regroup(op.results);
        }
        if !op.is_structured() {
            for block in op.regions.iter().flat_map(|region| &region.blocks) {
                self.stay(block.args, Moves::default());
                self.survey_block(block, Moves::default());
            }
            return;
        }
        op.regions.iter().for_each(|region| self.survey(region));
        let naming_results = match op.role {
            Role::For | Role::While => 1,
            Role::Loop => 2,
            _ => 0,
        };
        for region in op.regions.iter().rev().take(naming_results) {
            for def in region.blocks[0].args.range() {
                if let Some(value) = self.def(def).value {
                    self.inside.entry(value).or_default().push((def as u32, region.span));
                }
            }
        }
    }

    fn note_unnumbered(&mut self, op: &Op) {
        let Planned { text, syntax, body, plan } = self.planned;
        if let (Role::Switch, Some(id)) = (op.role, op.id) {
            let edges = body.blocks[body.ops[id].block].edges.iter();
            let kept = edges.filter(|_| plan.exit(body.ops[id].block) == Exit::AsRead);
            for edge in kept {
                self.unnumbered
                    .extend(plan.arguments(body, edge).map(|(_, value)| (value, op.span.start)));
            }
        } else if matches!(op.role, Role::Unknown | Role::Plain)
            || text.get(op.name).starts_with(b"affine.")
        {
            let plain = syntax.values.uses[op.uses.range()]
                .iter()
                .filter(|used| !text.get(used.span).contains(&b'#'));
            let values = plain.filter_map(|used| syntax.values.defs[used.def? as usize].value);
            self.unnumbered.extend(values.map(|value| (value, op.span.start)));
        }
    }

    /// Gives each member of a value's group a name of its own, if the value needs a number.
    fn ungroup(&mut self, used: ValueId, at: u32) {
        let value = self.resolve(used);
        let def = self.def_at(value, at).filter(|_| self.planned.plan.folded(value).is_none());
        let Some(index) = def.filter(|&def| self.group(def).2 > 1) else { return };
        let def = self.def(index);
        let first = index - usize::from(def.position);
        for member in first..first + usize::from(def.count) {
            let name = self.fresh(self.planned.text.get(def.name));
            self.renamed.insert(member, name);
            self.regrouped.insert(member, (0, 1));
        }
    }

    /// An operation that goes may leave its name to the constant that replaces it.
    fn stay_as_constant(&mut self, op: &Op, moves: Moves) {
        let value = op.results.get(0).and_then(|def| self.def(def).value);
        if value.is_some_and(|value| self.planned.plan.folded(value).is_some()) {
            self.stay(op.results, moves);
        }
    }

    fn stay(&mut self, defs: Indices, moves: Moves) {
        if self.planned.syntax.values.has_namesakes {
            self.staying.extend(defs.range().map(|def| (def, moves)));
        }
    }

    fn regroup(&mut self, results: Indices) {
        let mut first = results.start as usize;
        while first < results.end as usize {
            let group = first..first + usize::from(self.def(first).count);
            first = group.end;
            let kept: Vec<_> = group.clone().filter(|&def| !self.planned.is_dropped(def)).collect();
            if kept.len() < group.len() {
                self.regrouped
                    .extend(kept.iter().zip(0..).map(|(&def, at)| (def, (at, kept.len() as u16))));
            }
        }
    }

    /// Lets the parameters of a dissolved operation stand for what their one edge passes.
    fn alias(&mut self, defs: Indices) {
        let Planned { body, plan, .. } = self.planned;
        for value in defs.range().filter_map(|def| self.planned.syntax.values.defs[def].value) {
            let ir::Def::Param(block, position) = body.values[value].def else { continue };
            if plan.dropped(value).is_some() {
                continue;
            }
            if self.incoming.is_empty() {
                let kept = body.blocks.indices().filter(|&block| plan.has_block(block));
                let edges = kept.flat_map(|block| plan.edges(body, block).iter());
                self.incoming.extend(edges.map(|edge| (plan.target(body, edge), edge)));
            }
            let given = self
                .incoming
                .get(&block)
                .map(|&edge| body.arguments(plan.route(edge))[position as usize]);
            self.aliases.extend(given.map(|given| (value, given)));
        }
    }

    fn take_census(&mut self) {
        let (values, text) = (&self.planned.syntax.values, self.planned.text);
        if !self.census.is_empty() {
            return;
        }
        for def in values.defs.iter().filter(|def| def.position == 0) {
            self.census.entry(text.get(def.name)).or_default().0 += 1;
        }
        // These are defined somewhere within an unknown operation.
        for used in values.uses.iter().filter(|used| used.def.is_none()) {
            let entry =
                self.census.entry(text.get(text.cursor(used.span).sigil_name())).or_default();
            *entry = (entry.0 + 1, used.span.start);
        }
    }

    fn avoid_clashes(&mut self) {
        let Planned { text, body, plan, .. } = self.planned;
        // Blocks that move, and uses that come before their definition, may meet an inner namesake.
        let is_shuffled = body.blocks.indices().any(|block| {
            plan.block(block) == ir::BlockFate::Merged
                || matches!(plan.exit(block), Exit::Hoisted(_))
        }) || body.edges.indices().any(|edge| plan.route(edge) != edge)
            || body.values.indices().any(|value| plan.resolve(value) != value)
            || !self.aliases.is_empty();
        let staying = std::mem::take(&mut self.staying);
        self.take_census();
        for &(def, _) in &staying {
            let name = self.def(def).name;
            let last = &mut self.census.entry(text.get(name)).or_default().1;
            *last = name.start.max(*last);
        }
        for (index, moves) in staying {
            let def = self.def(index);
            let (count, last) = self.census[text.get(def.name)];
            let clashes =
                moves.outwards && last > def.name.start || moves.among_blocks && is_shuffled;
            if def.position == 0 && count > 1 && clashes {
                let name = self.fresh(text.get(def.name));
                self.renamed
                    .extend((index..index + usize::from(def.count)).map(|def| (def, name.clone())));
            }
        }
    }

    /// A name like `model` that nothing in the body has.
    pub fn fresh(&mut self, model: &[u8]) -> Vec<u8> {
        self.take_census();
        let letter = if model.get(1).is_none_or(u8::is_ascii_digit) { &b"%v"[..] } else { b"%" };
        let mut name = model.to_vec();
        while self.census.contains_key(&*name) || self.made_up.contains(&name) {
            self.next_suffix += 1;
            name = [letter, &model[1..], format!("_{}", self.next_suffix).as_bytes()].concat();
        }
        self.made_up.insert(name.clone());
        name
    }

    /// The name of a value that is no longer defined, if it is free for use anywhere.
    pub fn inherit(&mut self, value: ValueId) -> Option<Vec<u8>> {
        let Planned { text, body, plan, syntax } = self.planned;
        let def = self.def(self.defs[value]? as usize);
        let is_free = plan.is_gone(body, value) && def.count == 1;
        let is_unique = !syntax.values.has_namesakes || self.census[text.get(def.name)].0 == 1;
        (is_free && is_unique).then(|| text.get(def.name).to_vec())
    }

    /// The value that stands in the output for one that was read.
    pub fn resolve(&self, value: ValueId) -> ValueId {
        let plan = self.planned.plan;
        let mut value = plan.resolve(value);
        // Input that breaks dominance could make a ring of aliases.
        for _ in 0..self.aliases.len() {
            match self.aliases.get(&value).filter(|_| plan.folded(value).is_none()) {
                Some(&given) => value = plan.resolve(given),
                None => break,
            }
        }
        value
    }

    /// The definition that names a value at an offset.
    pub fn def_at(&self, value: ValueId, at: u32) -> Option<usize> {
        let inside = self.inside.get(&value).into_iter().flatten().find(|it| holds(it.1, at));
        inside.map(|inside| inside.0).or(self.defs[value]).map(|def| def as usize)
    }

    /// Whether an operation was there only for debug info that has gone.
    pub fn is_needless(&self, op: &Op) -> bool {
        self.planned.is_for_debug_info(op) && !self.debugged.contains(&op.results.start)
    }

    pub fn has_changed(&self, def: usize) -> bool {
        !(self.renamed.is_empty() && self.regrouped.is_empty())
            && (self.renamed.contains_key(&def) || self.regrouped.contains_key(&def))
    }

    /// The name of a definition's group, its position there, and the group's size.
    pub fn group(&self, index: usize) -> (&[u8], u16, u16) {
        let def = self.def(index);
        let name = self.renamed.get(&index).map_or(self.planned.text.get(def.name), Vec::as_slice);
        let (position, count) =
            self.regrouped.get(&index).copied().unwrap_or((def.position, def.count));
        (name, position, count)
    }

    /// How a use of a definition is written.
    pub fn spell(&self, def: usize) -> Cow<'_, [u8]> {
        match self.group(def) {
            (name, _, 1) => name.into(),
            (name, position, _) => [name, format!("#{position}").as_bytes()].concat().into(),
        }
    }
}
