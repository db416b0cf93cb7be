//! Operations whose regions become pinned blocks of the graph.
//!
//! A loop's initial value, region argument, yielded value and result can only go together, so they
//! are one block parameter with two names.

use std::ops::Range;

use memchr::memchr2;

use super::{Ending, FREE, Lowering};
use crate::formats::mlir::dialects::DescriptionId;
use crate::formats::mlir::lexer::Result;
use crate::formats::mlir::table::{Regions, Role};
use crate::formats::mlir::text::{array_items, is_empty};
use crate::formats::mlir::tree::{Indices, Op};
use crate::formats::mlir::types;
use crate::ir::{
    BlockFlags, BlockId, Constant, Def, EdgeFlags, Effects, Opcode, Owner, Restriction, Span, Type,
    ValueFlags, ValueId,
};

const ALONE: EdgeFlags = EdgeFlags::ALONE;

impl Lowering<'_, '_> {
    pub(super) fn structured(&mut self, op: &mut Op) -> Result<()> {
        let outer_scaffold = std::mem::take(&mut self.scaffold);
        let first_reference = self.own_references.len();
        self.own_references.extend(self.mentions.take(op.head().end));
        let labels = op.regions.iter().map(|region| region.blocks[0].label);
        if labels.chain([op.parts.types]).any(|types| self.mentions.any_in(types)) {
            self.pin_for_good(op.results);
            op.regions.iter().for_each(|region| self.pin_for_good(region.blocks[0].args));
        }
        match op.role {
            Role::Regions(regions) => self.whole(op, regions)?,
            _ => self.choice_or_loop(op)?,
        }
        op.next = Some(self.current);
        self.mention_library_call(op);
        let scaffold = std::mem::replace(&mut self.scaffold, outer_scaffold);
        self.hold(scaffold, op);
        self.own_references.extend(self.mentions.take(op.span.end));
        let references = self.own_references.split_off(first_reference);
        self.mention_all(references, op.id.map_or(Owner::Symbol, Owner::Op));
        Ok(())
    }

    /// Lowering may put a call of the function that this attribute names in the operation's place.
    fn mention_library_call(&mut self, op: &Op) {
        let (text, is_linalg) = (self.text, matches!(op.role, Role::Regions(it) if it.is_linalg));
        let own = is_linalg.then(|| op.own_tokens(text)).into_iter().flatten();
        let name = own.skip_while(|&token| text.get(token) != b"library_call").nth(2);
        if let Some((name, id)) = name.zip(op.id) {
            self.mentions.assembly(self.builder, text, name, Owner::Op(id));
        }
    }

    /// Whether values flow through the regions of an operation just as its role says. An attribute
    /// may have an entry for each result, and a dynamic shape may stand for another type.
    pub(super) fn follows_description(&self, op: &Op) -> bool {
        let is_static = |span: Span| memchr2(b'?', b'*', self.text.get(span)).is_none();
        let blocks = op.regions.iter().flat_map(|region| &region.blocks);
        let yields = blocks.clone().filter_map(|block| Some(block.ops.last()?.parts.types));
        let may_diverge = matches!(op.role, Role::While | Role::Loop);
        let allowed = if may_diverge { Effects::DIVERGE } else { Effects::empty() };
        op.description == DescriptionId::NATIVE
            || is_empty(op.parts.attributes)
                && allowed.contains(self.own_effects(op))
                && blocks
                    .map(|block| block.label)
                    .chain(yields)
                    .chain([op.parts.types])
                    .all(is_static)
    }

    fn choice_or_loop(&mut self, op: &mut Op) -> Result<()> {
        let types: Vec<_> = op.result_types(self.text).map(|ty| self.described(ty)).collect();
        if !op.results.is_empty() && op.results.len() != types.len() {
            return Err(self.error(op, &format!("has {} results", types.len())));
        }
        let args = |region: usize| op.regions[region].blocks[0].args.len();
        let (regions, operands) = (op.regions.len(), op.uses.len());
        let takes_nothing = || (0..regions).all(|region| args(region) == 0);
        let is_well_formed = op.regions.iter().all(|region| region.blocks.len() == 1)
            && match op.role {
                Role::For => regions == 1 && args(0) == types.len() + 1 && operands >= types.len(),
                Role::While => regions == 2 && args(0) == operands && args(1) == types.len(),
                Role::Loop => regions == 2 && [args(0), args(1), operands] == [types.len(); 3],
                Role::If => (regions == 2 || regions == 1 && types.is_empty()) && takes_nothing(),
                _ => operands == 1 && takes_nothing(),
            };
        match op.role {
            _ if !is_well_formed => {
                Err(self.error(op, "has regions that do not fit its operands and results"))
            }
            Role::For => self.counted_loop(op, &types),
            Role::While => self.open_loop(op, &types),
            Role::Loop => self.tested_loop(op, &types),
            _ => self.choice(op, &types),
        }
    }

    /// Ends the current block with the choice, by [`Self::operands`], that `op` makes.
    /// Each target comes with whether the operation may be cut down to it.
    fn decide(&mut self, op: &mut Op, opcode: Opcode, targets: &[(BlockId, bool)]) {
        let operands = std::mem::take(&mut self.operands);
        op.id = Some(self.end_part(opcode, &operands, op.span));
        // Putting a region in its operation's place renames the operation's results and arguments.
        let renames = matches!(op.role, Role::If | Role::IndexSwitch | Role::While | Role::Loop);
        let args = op.regions.iter().map(|region| region.blocks[0].args);
        let renamed: Vec<_> =
            args.chain([op.results]).filter(|it| renames && !it.is_empty()).collect();
        let is_pinned = renamed.iter().any(|&defs| self.is_pinned(defs));
        for &(target, may_stand_alone) in targets {
            let flags = if may_stand_alone && !is_pinned { ALONE } else { EdgeFlags::empty() };
            let edge = self.structural_edge(target, flags);
            for &defs in &renamed {
                self.restrict_if_pinned(defs, Restriction::Edge(edge, ALONE));
            }
        }
    }

    /// Starts the block whose parameters are the results, which `inside` also names.
    fn join(&mut self, op: &mut Op, block: BlockId, types: &[Type], inside: Indices) {
        self.start(block);
        op.join = Some(block);
        for (position, &ty) in types.iter().enumerate() {
            self.param(ty, FREE, [op.results.get(position), inside.get(position)]);
        }
    }

    fn choice(&mut self, op: &mut Op, types: &[Type]) -> Result<()> {
        let arms: Vec<_> = op.regions.iter().map(|_| self.structural_block()).collect();
        let join = self.structural_block();
        let mut edges: Vec<_> = arms.iter().map(|&arm| (arm, true)).collect();
        self.gather(op.uses);
        let opcode = if op.role == Role::IndexSwitch {
            // The default comes last in the custom form only.
            edges.rotate_right(usize::from(!op.is_generic));
            // Without cases it is a choice between two equal edges, so its region takes its place.
            edges.resize(edges.len().max(2), edges[0]);
            let cases = self.region_cases(op).filter(|cases| cases.len() + 1 == arms.len());
            self.switch_on(Type::INDEX, cases)
        } else {
            edges.resize(2, (join, true));
            let has_condition = self.text.get(op.name) == b"scf.if" && self.operands.len() == 1;
            if has_condition { Opcode::Branch } else { Opcode::Choice }
        };
        self.decide(op, opcode, &edges);
        for (region, arm) in op.regions.iter_mut().zip(arms) {
            self.start(arm);
            self.region(region, Ending::Yield(join, types.len()))?;
        }
        self.join(op, join, types, Indices::default());
        Ok(())
    }

    fn region_cases(&self, op: &Op) -> Option<Vec<Constant>> {
        (op.description == DescriptionId::NATIVE).then_some(())?;
        let index = |literal: &[u8]| types::constant(literal, Type::INDEX);
        if op.is_generic {
            return array_items(self.attribute(op, "cases")?)?.map(index).collect();
        }
        op.regions.split_last()?.1.iter().map(|region| index(self.text.get(region.case))).collect()
    }

    fn counted_loop(&mut self, op: &mut Op, types: &[Type]) -> Result<()> {
        let [header, body, exit] = [(); 3].map(|()| self.structural_block());
        let (args, bounds) = (op.regions[0].blocks[0].args, op.uses.len() - types.len());
        self.gather(op.uses.skip(bounds));
        self.pass_to(header, op.span);
        self.join(op, header, types, args.skip(1));
        self.gather(Indices { end: op.uses.start + bounds as u32, ..op.uses });
        self.decide(op, Opcode::Choice, &[(body, false), (exit, true)]);
        self.start(body);
        self.implicit(Effects::empty(), &[], Indices { end: args.start + 1, ..args }, op.span);
        self.region(&mut op.regions[0], Ending::Yield(header, types.len()))?;
        self.builder.flag_block(self.current, BlockFlags::ENDS_FINITE_LOOP);
        self.start(exit);
        Ok(())
    }

    fn open_loop(&mut self, op: &mut Op, types: &[Type]) -> Result<()> {
        let [before, test, after, exit] = [(); 4].map(|()| self.structural_block());
        let [carried, passed] = [0, 1].map(|region| op.regions[region].blocks[0].args);
        self.gather(op.uses);
        self.pass_to(before, op.span);

        let first_value = self.builder.body().values.len();
        self.start(before);
        let mut inputs = self.text.items(op.parts.inputs);
        for def in carried.range() {
            let ty = self.described(self.text.get(inputs.next().unwrap_or_default()));
            self.param(ty, FREE, [Some(def), None]);
        }
        self.region(&mut op.regions[0], Ending::Condition(test, types.len()))?;
        let confined = first_value..self.builder.body().values.len();

        self.join(op, test, types, passed);
        self.operands.clear();
        self.operands.extend(self.yielded.pop());
        self.decide(op, Opcode::Branch, &[(after, false), (exit, true)]);
        self.confine(op, confined);
        self.start(after);
        self.region(&mut op.regions[1], Ending::Yield(before, carried.len()))?;
        self.start(exit);
        Ok(())
    }

    /// The first region of a loop dominates all that follows it, where its names mean nothing.
    fn confine(&mut self, op: &Op, values: Range<usize>) {
        for value in values.map(ValueId::new) {
            let is_named =
                matches!(self.builder.body().values[value].def, Def::Param(..) | Def::Result(_));
            if let Some(owner) = op.id.filter(|_| is_named) {
                self.builder.restrict(owner, Restriction::Confine(value));
            }
        }
    }

    fn tested_loop(&mut self, op: &mut Op, types: &[Type]) -> Result<()> {
        let [header, test, body, exit] = [(); 4].map(|()| self.structural_block());
        let [tested, carried] = [0, 1].map(|region| op.regions[region].blocks[0].args);
        self.gather(op.uses);
        self.pass_to(header, op.span);
        self.join(op, header, types, tested);
        for (first, second) in tested.range().zip(carried.range()) {
            self.syntax.values.defs[first].value.into_iter().for_each(|it| self.define(second, it));
        }

        let first_value = self.builder.body().values.len();
        if let Some(last) =
            op.regions[0].blocks[0].ops.last_mut().filter(|it| it.role == Role::Yield)
        {
            last.role = Role::Condition;
        }
        self.region(&mut op.regions[0], Ending::Condition(test, 0))?;
        let confined = first_value..self.builder.body().values.len();
        self.start(test);
        self.operands.clear();
        self.operands.extend(self.yielded.pop());
        self.decide(op, Opcode::Branch, &[(body, false), (exit, true)]);
        self.confine(op, confined);

        self.start(body);
        self.region(&mut op.regions[1], Ending::Yield(header, types.len()))?;
        if self.own_effects(op).is_empty() {
            self.builder.flag_block(self.current, BlockFlags::ENDS_FINITE_LOOP);
        }
        self.start(exit);
        Ok(())
    }

    /// A finite loop round the regions. Its test uses the operands and all that the regions yield,
    /// and its results come round the loop, so these stay exactly as long as the operation.
    fn whole(&mut self, op: &mut Op, regions: &Regions) -> Result<()> {
        let arms: Vec<_> =
            op.regions.iter().map(|_| self.builder.block(BlockFlags::PINNED)).collect();
        let (header, exit, count) =
            (self.structural_block(), self.structural_block(), op.results.len() + 1);
        self.fill_with_unknowns(count);
        self.pass_to(header, op.span);
        self.start(header);
        let yielded = self.param(Type::UNKNOWN, ValueFlags::DROP, [None; 2]);
        for def in op.results.range() {
            self.param(Type::UNKNOWN, ValueFlags::DROP, [Some(def), None]);
        }
        self.gather(op.uses);
        let outputs = regions.is_linalg.then(|| self.linalg_outputs(op)).flatten();
        self.operands.push(yielded);
        let edges = arms.iter().map(|&arm| (arm, false));
        self.decide(op, Opcode::Choice, &Vec::from_iter(edges.chain([(exit, true)])));

        let effects = if outputs.is_some() { Effects::empty() } else { self.own_effects(op) };
        let span = op.span;
        let (outside, pending) = (self.surroundings, std::mem::take(&mut self.yielded));
        self.surroundings.is_concurrent |= regions.is_concurrent;
        self.surroundings.is_in_labelled_block = false;
        for (region, arm) in op.regions.iter_mut().zip(arms) {
            self.start(arm);
            self.implicit(effects, &[], region.blocks[0].args, span);
            outputs.iter().flatten().for_each(|&buffer| self.write_implicitly(buffer, span));
            self.region(region, Ending::Gather(header, count))?;
        }
        (self.surroundings, self.yielded) = (outside, pending);
        self.yielded.extend(regions.yields.then_some(yielded));
        self.start(exit);
        Ok(())
    }
}
