//! The operations that end a block.

use super::{Ending, Lowering, Targets};
use crate::formats::ParseError;
use crate::formats::mlir::lexer::Result;
use crate::formats::mlir::table::Role;
use crate::formats::mlir::text::{in_angles, items, tokens};
use crate::formats::mlir::tree::{Block, Indices, Op};
use crate::formats::mlir::types;
use crate::ir::{
    BlockFlags, Constant, EdgeFlags, Effects, OpFlags, Opcode, Owner, Restriction, Span, Type,
    ValueFlags,
};

const PLAIN: EdgeFlags = EdgeFlags::ALONE.union(EdgeFlags::LABEL);

impl Lowering<'_, '_> {
    pub(super) fn terminator(
        &mut self,
        op: &mut Op,
        targets: &Targets,
        ending: Ending,
    ) -> Result<()> {
        self.gather(op.own_uses());
        match (op.role, ending) {
            (Role::Return, _) => self.end_with(op, Opcode::Return, Effects::empty()),
            (Role::Stop(effects), _) => self.stop(op, effects),
            (_, Ending::Yield(target, _) | Ending::Condition(target, _)) => {
                if op.role == Role::Condition {
                    self.yielded.push(self.operands.remove(0));
                }
                self.own_references.extend(self.mentions.take(op.span.end));
                op.id = Some(self.pass_to(target, op.span));
            }
            (Role::Yield | Role::Regions(_), _) => {
                if op.regions.is_empty() {
                    self.block_mentions(op.span.end);
                    self.yielded.extend(&self.operands);
                } else {
                    self.structured(op)?;
                }
                self.leave(ending, op.span);
            }
            (Role::Invoke, _) => self.invoke(op, targets)?,
            (Role::IndirectBranch, _) => {
                self.end_with(op, Opcode::Choice, Effects::empty());
                // With fewer than two edges it decides nothing, and would not keep its operand.
                if let Some(id) = op.id.filter(|_| op.successors.len() < 2) {
                    self.builder.flag_op(id, OpFlags::FIXED);
                }
                self.unknown_edges(op, targets);
            }
            _ => self.branch(op, targets)?,
        }
        Ok(())
    }

    fn end_with(&mut self, op: &mut Op, opcode: Opcode, effects: Effects) {
        let id = self.builder.terminate(opcode, effects, &self.operands, op.span);
        op.id = Some(id);
        let references = self.mentions.take(op.span.end);
        // Clean would delete or copy its text with no regard for them.
        if !references.is_empty() {
            self.builder.flag_op(id, OpFlags::FIXED);
        }
        self.mention_all(references, Owner::Op(id));
    }

    fn stop(&mut self, op: &mut Op, effects: Effects) {
        // After a lone tag, it may be what the writer has left of a block.
        let body = self.builder.body();
        let only =
            body.ops.raw.get(body.blocks[self.current].ops.range().start..).unwrap_or_default();
        let follows_tag = matches!(only, [tag] if tag.flags == OpFlags::FIXED | OpFlags::IMPLICIT);
        self.end_with(op, Opcode::Stop, effects);
        if let Some(id) = op.id.filter(|_| follows_tag && effects.is_empty()) {
            self.builder.flag_op(id, OpFlags::IMPLICIT);
        }
    }

    fn branch(&mut self, op: &mut Op, targets: &Targets) -> Result<()> {
        let opcode = match (op.role, self.operands.len(), op.successors.len()) {
            (Role::Jump, 0, 1) => Opcode::Jump,
            (Role::Branch, 1, 2) => Opcode::Branch,
            (Role::Switch, 1, 1..) => {
                let ty = self.scalar(self.first_type(op, 0));
                let cases =
                    self.cases(op, ty).filter(|cases| cases.len() + 1 == op.successors.len());
                self.switch_on(ty, cases)
            }
            _ => return Err(self.error(op, "has the wrong number of operands or successors")),
        };
        if self.promises_progress(op) {
            self.builder.flag_block(self.current, BlockFlags::ENDS_FINITE_LOOP);
        }
        self.end_with(op, opcode, Effects::empty());
        self.edges(op, targets, [PLAIN; 2]);
        // A switch without cases is a choice between two equal edges, so it becomes a jump.
        if op.role == Role::Switch && op.successors.len() == 1 {
            self.edges(op, targets, [PLAIN; 2]);
        }
        Ok(())
    }

    /// Adds the cases to [`Self::operands`], if they are known.
    pub(super) fn switch_on(&mut self, ty: Type, cases: Option<Vec<Constant>>) -> Opcode {
        let Some(cases) = cases.filter(|cases| !cases.is_empty()) else { return Opcode::Choice };
        self.operands.extend(cases.into_iter().map(|case| self.builder.constant(ty, case)));
        Opcode::Switch
    }

    fn cases(&self, op: &Op, ty: Type) -> Option<Vec<Constant>> {
        let width = ty.int_width()?;
        if !op.is_generic {
            return op.successors[1..]
                .iter()
                .map(|to| types::constant(self.text.get(to.case), ty))
                .collect();
        }
        let Some(values) = self.attribute(op, "case_values") else { return Some(Vec::new()) };
        match in_angles(values)?.trim_ascii() {
            // A long list is printed as the bytes of its elements, the lowest first.
            [b'"', b'0', b'x', digits @ .., b'"'] if width % 8 == 0 => {
                let element = |digits: &[u8]| {
                    let literal: Vec<_> =
                        [&b"0x"[..]].into_iter().chain(digits.chunks(2).rev()).collect();
                    types::constant(&literal.concat(), ty)
                };
                digits.chunks(width as usize / 4).map(element).collect()
            }
            list => items(list).map(|literal| types::constant(literal, ty)).collect(),
        }
    }

    fn promises_progress(&self, op: &Op) -> bool {
        self.attribute(op, "loop_annotation").is_some_and(|annotation| {
            let fields = in_angles(annotation).unwrap_or_default();
            items(fields).any(|field| tokens(field).eq([&b"mustProgress"[..], b"=", b"true"]))
        })
    }

    /// `flags` are those of the first edge and of the others.
    fn edges(&mut self, op: &Op, targets: &Targets, flags: [EdgeFlags; 2]) {
        for (position, successor) in op.successors.iter().enumerate() {
            self.gather(successor.args);
            self.builder.edge(targets[successor.target].0, &self.operands, flags[position.min(1)]);
        }
    }

    fn unknown_edges(&mut self, op: &Op, targets: &Targets) {
        for successor in &op.successors {
            let (target, args) = targets[successor.target];
            op.id.into_iter().for_each(|owner| self.pin(args, owner));
            self.fill_with_unknowns(args.len());
            self.builder.edge(target, &self.operands, EdgeFlags::empty());
        }
    }

    fn invoke(&mut self, op: &mut Op, targets: &Targets) -> Result<()> {
        if op.successors.len() != 2 || !self.is_well_formed_call(op) {
            return Err(self.error(op, "needs a callee, a function type and two successors"));
        }
        let references = self.mentions.take(op.span.end);
        self.call(op, references);
        let catch = self.builder.terminate(Opcode::Catch, Effects::empty(), &[], op.span);
        self.builder.flag_op(catch, OpFlags::IMPLICIT);
        let normal = self.builder.body().edges.next_idx();
        self.edges(op, targets, [PLAIN, EdgeFlags::empty()]);
        // Its result cannot be passed along its own edge, so that edge stays where it is.
        self.builder.restrict(catch, Restriction::Edge(normal, EdgeFlags::LABEL));
        Ok(())
    }

    /// Ends a block whose terminator is implied, or is an unknown operation that may do anything.
    pub(super) fn unwritten_terminator(
        &mut self,
        block: &Block,
        targets: &Targets,
        ending: Ending,
    ) -> Result<()> {
        let last = block.ops.last();
        let span = last.map_or(block.span, |op| op.span);
        let is_allowed = match ending {
            Ending::Return(_) => {
                last.is_some_and(|op| matches!(op.role, Role::Unknown | Role::Plain))
            }
            Ending::Yield(_, count) => count == 0,
            Ending::Condition(..) => false,
            Ending::Module | Ending::Gather(..) => true,
        };
        if !is_allowed {
            return Err(ParseError::new(
                span.start as usize,
                "this block ends without a terminator",
            ));
        }
        if let Some(op) = last.filter(|op| !op.successors.is_empty()) {
            let (choice, way_out) = (Opcode::Choice, self.builder.block(BlockFlags::PINNED));
            let choice = self.builder.terminate(choice, Effects::empty(), &[], span);
            self.builder.flag_op(choice, OpFlags::FIXED | OpFlags::IMPLICIT);
            self.unknown_edges(op, targets);
            self.builder.edge(way_out, &[], EdgeFlags::empty());
            self.start(way_out);
        }
        self.leave(ending, span);
        Ok(())
    }

    /// Leaves a region without naming any values.
    fn leave(&mut self, ending: Ending, span: Span) {
        match ending {
            Ending::Yield(target, _) | Ending::Condition(target, _) => {
                self.operands.clear();
                self.pass_to(target, span);
            }
            Ending::Gather(header, count) => {
                let yielded = std::mem::take(&mut self.yielded);
                let all = self.implicit(Effects::empty(), &yielded, Indices::default(), span);
                let value = self.result(all, Type::UNKNOWN, ValueFlags::empty(), None);
                self.operands.clear();
                self.operands.resize(count, value);
                self.builder.flag_block(self.current, BlockFlags::ENDS_FINITE_LOOP);
                self.pass_to(header, span);
            }
            Ending::Return(_) | Ending::Module => {
                self.fill_with_unknowns(if let Ending::Return(count) = ending { count } else { 0 });
                let end =
                    self.builder.terminate(Opcode::Return, Effects::empty(), &self.operands, span);
                self.builder.flag_op(end, OpFlags::FIXED | OpFlags::IMPLICIT);
            }
        }
    }
}
