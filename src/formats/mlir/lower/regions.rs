//! Operations whose regions become pinned blocks of the graph.
//!
//! A loop's initial value, region argument, yielded value and result can only go together, so they
//! are one block parameter with two names.

use super::{Ending, FREE, Lowering};
use crate::formats::mlir::lexer::Result;
use crate::formats::mlir::table::{Regions, Role};
use crate::formats::mlir::text::array_items;
use crate::formats::mlir::tree::{Indices, Op};
use crate::formats::mlir::types;
use crate::ir::{BlockFlags, BlockId, Constant, EdgeFlags, Effects, Opcode, Type, ValueFlags};

impl Lowering<'_, '_> {
    pub(super) fn structured(&mut self, op: &mut Op) -> Result<()> {
        // Without it, Clean may find more to do in the blocks round it.
        op.restricts |= self.surroundings.has_branches;
        if let Role::Regions(regions) = op.role {
            return self.whole(op, regions);
        }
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
                Role::If => (regions == 2 || regions == 1 && types.is_empty()) && takes_nothing(),
                _ => operands == 1 && takes_nothing(),
            };
        match op.role {
            _ if !is_well_formed => {
                Err(self.error(op, "has regions that do not fit its operands and results"))
            }
            Role::For => self.counted_loop(op, &types),
            Role::While => self.open_loop(op, &types),
            _ => self.choice(op, &types),
        }
    }

    /// Putting a region in its operation's place renames the operation's results and arguments.
    fn way_to_dissolve(&self, op: &Op) -> EdgeFlags {
        let args = op.regions.iter().map(|region| region.blocks[0].args);
        let is_pinned = args.chain([op.results]).any(|defs| self.is_pinned(defs));
        if is_pinned { EdgeFlags::empty() } else { EdgeFlags::ALONE }
    }

    fn decide(&mut self, op: &mut Op, opcode: Opcode, edges: &[(BlockId, EdgeFlags)]) {
        op.id = Some(self.builder.terminate(opcode, Effects::empty(), &self.operands, op.span));
        for &(target, flags) in edges {
            self.builder.edge(target, &[], flags);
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
        let arms: Vec<_> = op.regions.iter().map(|_| self.pinned_block()).collect();
        let (join, flags) = (self.pinned_block(), self.way_to_dissolve(op));
        let mut edges: Vec<_> = arms.iter().map(|&arm| (arm, flags)).collect();
        self.gather(op.uses);
        let opcode = if op.role == Role::IndexSwitch {
            // The default comes last in the custom form only.
            edges.rotate_right(usize::from(!op.is_generic));
            let cases = self.region_cases(op).filter(|cases| cases.len() + 1 == arms.len());
            self.switch_on(Type::INDEX, cases)
        } else {
            edges.resize(2, (join, flags));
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
        let index = |literal: &[u8]| types::constant(literal, Type::INDEX);
        if op.is_generic {
            return array_items(self.attribute(op, "cases")?)?.map(index).collect();
        }
        op.regions.split_last()?.1.iter().map(|region| index(self.text.get(region.case))).collect()
    }

    fn counted_loop(&mut self, op: &mut Op, types: &[Type]) -> Result<()> {
        let [header, body, exit] = [(); 3].map(|()| self.pinned_block());
        let (args, bounds) = (op.regions[0].blocks[0].args, op.uses.len() - types.len());
        self.gather(op.uses.skip(bounds));
        self.pass_to(header, op.span);
        self.join(op, header, types, args.skip(1));
        self.gather(Indices { end: op.uses.start + bounds as u32, ..op.uses });
        self.decide(op, Opcode::Choice, &[(body, EdgeFlags::empty()), (exit, EdgeFlags::ALONE)]);
        self.start(body);
        self.implicit(Effects::empty(), &[], Indices { end: args.start + 1, ..args }, op.span);
        self.region(&mut op.regions[0], Ending::Yield(header, types.len()))?;
        self.builder.flag_block(self.current, BlockFlags::ENDS_FINITE_LOOP);
        self.start(exit);
        Ok(())
    }

    fn open_loop(&mut self, op: &mut Op, types: &[Type]) -> Result<()> {
        let [before, test, after, exit] = [(); 4].map(|()| self.pinned_block());
        let [carried, passed] = [0, 1].map(|region| op.regions[region].blocks[0].args);
        self.gather(op.uses);
        self.pass_to(before, op.span);

        // The first region dominates all that follows the loop, and its removal frees its values.
        let outside = self.surroundings;
        self.surroundings.is_confined = true;
        op.restricts = true;
        self.start(before);
        let mut inputs = self.text.items(op.parts.inputs);
        for def in carried.range() {
            let ty = self.described(self.text.get(inputs.next().unwrap_or_default()));
            self.param(ty, FREE, [Some(def), None]);
        }
        self.region(&mut op.regions[0], Ending::Condition(test, types.len()))?;
        self.surroundings = outside;

        self.join(op, test, types, passed);
        self.operands.clear();
        self.operands.extend(self.yielded.pop());
        self.decide(
            op,
            Opcode::Branch,
            &[(after, EdgeFlags::empty()), (exit, self.way_to_dissolve(op))],
        );
        self.start(after);
        self.region(&mut op.regions[1], Ending::Yield(before, carried.len()))?;
        self.start(exit);
        Ok(())
    }

    /// A finite loop round the regions. Its test uses the operands and all that the regions yield,
    /// and its results come round the loop, so these stay exactly as long as the operation.
    fn whole(&mut self, op: &mut Op, regions: &Regions) -> Result<()> {
        let arms: Vec<_> = op.regions.iter().map(|_| self.pinned_block()).collect();
        let (header, exit, count) =
            (self.pinned_block(), self.pinned_block(), op.results.len() + 1);
        self.fill_with_unknowns(count);
        self.pass_to(header, op.span);
        self.start(header);
        let yielded = self.param(Type::UNKNOWN, ValueFlags::DROP, [None; 2]);
        for def in op.results.range() {
            self.param(Type::UNKNOWN, ValueFlags::DROP, [Some(def), None]);
        }
        self.gather(op.uses);
        self.operands.push(yielded);
        let edges = arms.iter().map(|&arm| (arm, EdgeFlags::empty()));
        self.decide(op, Opcode::Choice, &Vec::from_iter(edges.chain([(exit, EdgeFlags::ALONE)])));

        let (effects, span) = (self.own_effects(op, regions), op.span);
        let (outside, pending) = (self.surroundings, std::mem::take(&mut self.yielded));
        self.surroundings.is_concurrent |= regions.is_concurrent;
        for (region, arm) in op.regions.iter_mut().zip(arms) {
            self.start(arm);
            self.implicit(effects, &[], region.blocks[0].args, span);
            self.region(region, Ending::Gather(header, count))?;
        }
        (self.surroundings, self.yielded) = (outside, pending);
        self.yielded.extend(regions.yields.then_some(yielded));
        self.start(exit);
        Ok(())
    }
}
