//! Blocks, terminators, exception pads, and phis, which become block parameters.

use super::super::cursor::{Parse, extent};
use super::super::syntax::Target;
use super::super::types::Class;
use super::Reader;
use super::instructions::Shape;
use super::locals::Definition;
use crate::formats::ParseError;
use crate::ir::{
    BlockId, Body, Def, EdgeFlags, EdgeId, Effects, Libcalls, OpFlags, Opcode, Run, Type,
    ValueFlags, ValueId,
};

const PLAIN: EdgeFlags = EdgeFlags::ALONE.union(EdgeFlags::LABEL);

pub(super) struct Phi {
    block: BlockId,
    at: u32,
    incoming: Run<usize>,
}

pub(super) struct Incoming {
    from: BlockId,
    value: ValueId,
}

fn terminator(opcode: Opcode) -> Shape {
    Shape::new(opcode, Effects::empty()).ending()
}

impl<'t> Reader<'t> {
    pub(super) fn body(&mut self) -> Parse<()> {
        self.cursor.expect(b'{')?;
        self.out.syntax.body = self.cursor.end as u32;
        loop {
            self.define_block()?;
            while !self.statement()? {}
            self.directives()?;
            if self.cursor.eat(b'}') {
                self.resolve_locals()?;
                return self.pass_arguments();
            }
        }
    }

    /// Tells whether it ends its block.
    fn statement(&mut self) -> Parse<bool> {
        if self.cursor.peek() == b'#' {
            self.debug_record().map(|()| false)
        } else {
            self.instruction()
        }
    }

    fn directives(&mut self) -> Parse<()> {
        while self.cursor.peek() == b'u' && self.cursor.word() == b"uselistorder" {
            if { self.cursor }.label().is_some() {
                break;
            }
            let start = self.cursor.at;
            self.cursor.skip_directive()?;
            let span = extent(self.cursor.text, self.cursor.since(start));
            self.out.syntax.refer_outside(span.start as usize, Target::Directive { end: span.end });
        }
        Ok(())
    }

    /// A list in brackets, with commas between its items.
    pub(super) fn items(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Parse<()>,
    ) -> Parse<()> {
        self.cursor.expect(open)?;
        while !self.cursor.eat(close) {
            item(self)?;
            if self.cursor.peek() != close {
                self.cursor.expect(b',')?;
            }
        }
        Ok(())
    }

    /// `label %name`, as the next edge of the terminator.
    pub(super) fn edge(&mut self, flags: EdgeFlags) -> Parse<()> {
        self.cursor.expect_keyword("label")?;
        let at = self.cursor.at;
        let edge = EdgeId::new(self.out.builder.body().edges.len() + self.out.edges.len());
        let target = self.use_block(|_| Target::Edge(edge))?;
        if target == Body::ENTRY {
            return Err(ParseError::new(at, "no branch may lead to the entry block"));
        }
        self.out.edges.push((target, flags));
        Ok(())
    }

    pub(super) fn edge_list(&mut self) -> Parse<()> {
        self.items(b'[', b']', |reader| reader.edge(EdgeFlags::empty()))
    }

    pub(super) fn branch(&mut self) -> Parse<Shape> {
        if self.cursor.peek() == b'l' {
            return self.edge(PLAIN).map(|()| terminator(Opcode::Jump));
        }
        self.typed_operand()?;
        for _ in 0..2 {
            self.cursor.expect(b',')?;
            self.edge(PLAIN)?;
        }
        Ok(terminator(Opcode::Branch))
    }

    pub(super) fn switch(&mut self) -> Parse<Shape> {
        self.typed_operand()?;
        self.cursor.expect(b',')?;
        self.edge(PLAIN)?;
        self.cursor.expect(b'[')?;
        while !self.cursor.eat(b']') {
            self.typed_operand()?;
            self.cursor.expect(b',')?;
            self.edge(PLAIN)?;
        }
        let values = &self.out.builder.body().values;
        let is_known =
            |&case: &ValueId| values.get(case).is_some_and(|v| matches!(v.def, Def::Constant(_)));
        let all_known = self.out.operands[1..].iter().all(is_known);
        let shape = terminator(if all_known { Opcode::Switch } else { Opcode::Choice });
        // With only a default there is no choice to cut, so the operand has to stay.
        Ok(if self.out.edges.len() == 1 { shape.fixed() } else { shape })
    }

    pub(super) fn indirect_branch(&mut self) -> Parse<Shape> {
        self.typed_operand()?;
        self.cursor.expect(b',')?;
        self.edge_list()?;
        Ok(self.choice_or_stop())
    }

    fn choice_or_stop(&self) -> Shape {
        terminator(if self.out.edges.is_empty() { Opcode::Stop } else { Opcode::Choice }).fixed()
    }

    pub(super) fn ret(&mut self) -> Parse<Shape> {
        let ty = self.cursor.ty()?;
        if ty.class != Class::Void {
            self.operand(ty)?;
            self.libcalls = Libcalls::empty();
        }
        Ok(terminator(Opcode::Return))
    }

    /// Alone in a block whose address is taken, it is what the writer leaves of a removed block.
    pub(super) fn unreachable(&mut self) -> Parse<Shape> {
        let mut shape = terminator(Opcode::Stop);
        if self.out.syntax.blocks[self.block].taken && self.block_is_empty() {
            shape.flags = OpFlags::IMPLICIT;
        }
        Ok(shape)
    }

    fn block_is_empty(&self) -> bool {
        let body = self.out.builder.body();
        body.blocks[self.block].ops.range().start == body.ops.len()
    }

    pub(super) fn resume(&mut self) -> Parse<Shape> {
        self.typed_operand().map(|_| Shape::new(Opcode::Stop, Effects::UNWIND).ending())
    }

    pub(super) fn landing_pad(&mut self) -> Parse<Shape> {
        self.pin_block();
        let ty = self.cursor.ty()?;
        self.cursor.keyword("cleanup");
        while self.cursor.keyword("catch") || self.cursor.keyword("filter") {
            self.typed_operand()?;
        }
        Ok(Shape::pure(Opcode::Other, ty.id).fixed())
    }

    /// The token that a pad is `within`, or that a return is `from`.
    fn parent_pad(&mut self, keyword: &str) -> Parse<()> {
        self.cursor.expect_keyword(keyword)?;
        self.operand(super::Ty::UNKNOWN)
    }

    pub(super) fn funclet_pad(&mut self) -> Parse<Shape> {
        self.pin_block();
        self.parent_pad("within")?;
        self.items(b'[', b']', |reader| reader.typed_operand().map(drop))?;
        Ok(Shape::new(Opcode::Other, Effects::WRITE).giving(Type::UNKNOWN).fixed())
    }

    pub(super) fn catch_switch(&mut self) -> Parse<Shape> {
        self.pin_block();
        self.parent_pad("within")?;
        self.edge_list()?;
        self.funclet_exit().map(|shape| shape.giving(Type::UNKNOWN))
    }

    pub(super) fn funclet_return(&mut self) -> Parse<Shape> {
        self.parent_pad("from")?;
        self.funclet_exit()
    }

    /// `to label %x`, `unwind label %x` or `unwind to caller`.
    fn funclet_exit(&mut self) -> Parse<Shape> {
        let unwinds = self.cursor.keyword("unwind");
        if self.cursor.keyword("to") && unwinds {
            self.cursor.expect_keyword("caller")?;
        } else {
            self.edge(EdgeFlags::empty())?;
        }
        Ok(Shape { effects: Effects::WRITE | Effects::UNWIND, ..self.choice_or_stop() })
    }

    pub(super) fn phi(&mut self, definition: Definition<'t>) -> Parse<()> {
        if self.block == Body::ENTRY || !self.block_is_empty() {
            let message = "a phi must come first in a block other than the entry";
            return Err(ParseError::new(definition.at, message));
        }
        self.skip_flags()?;
        let (ty, first) = (self.cursor.ty()?, self.out.incoming.len());
        let mut has_more = self.cursor.peek() == b'[';
        while has_more {
            self.cursor.expect(b'[')?;
            let value = self.value(ty)?;
            self.cursor.expect(b',')?;
            let from = self.use_block(Target::Predecessor)?;
            self.cursor.expect(b']')?;
            self.out.incoming.push(Incoming { from, value });
            has_more = self.eat_operand_comma();
        }
        self.trailer()?;
        let incoming = Run::new(first..self.out.incoming.len());
        self.out.phis.push(Phi { block: self.block, at: definition.at as u32, incoming });
        let flags = ValueFlags::DROP | ValueFlags::FOLD | ValueFlags::COPY;
        let value = self.out.builder.phi(ty.id, flags, self.cursor.since(definition.at));
        self.define_value(definition, value)
    }

    /// Gives each edge the values that the phis at its target list for its source.
    fn pass_arguments(&mut self) -> Parse<()> {
        let out = &mut *self.out;
        if out.phis.is_empty() {
            return Ok(());
        }
        let body = out.builder.body();
        let mut arrivals: Vec<_> = (body.blocks.iter_enumerated())
            .flat_map(|(from, block)| block.edges.iter().map(move |edge| (from, edge)))
            .map(|(from, edge)| (body.edges[edge].target, from, edge))
            .filter(|&(target, ..)| !body.params(target).is_empty())
            .collect();
        arrivals.sort_unstable();
        let mut arguments = Vec::new();
        for phis in out.phis.chunk_by(|a, b| a.block == b.block) {
            let first = arrivals.partition_point(|arrival| arrival.0 < phis[0].block);
            let count = arrivals[first..].partition_point(|arrival| arrival.0 == phis[0].block);
            let arrivals = &arrivals[first..first + count];
            for phi in phis {
                let incoming = &mut out.incoming[phi.incoming.range()];
                incoming.sort_by_key(|entry| entry.from);
                if !incoming.iter().map(|entry| entry.from).eq(arrivals.iter().map(|a| a.1)) {
                    let message = "this phi needs one entry for each branch to its block";
                    return Err(ParseError::new(phi.at as usize, message));
                }
            }
            for (position, &(_, from, edge)) in arrivals.iter().enumerate() {
                // Edges from one block carry the same values, and not just equal literals.
                if position == 0 || arrivals[position - 1].1 != from {
                    let entry = |phi: &Phi| out.incoming[phi.incoming.range()][position].value;
                    arguments.clear();
                    arguments.extend(phis.iter().map(entry));
                }
                out.builder.set_arguments(edge, &arguments);
            }
        }
        Ok(())
    }
}
