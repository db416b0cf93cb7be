//! Control flow that does not nest: blocks with gotos, and unwinding.

use super::Lowering;
use crate::formats::ParseError;
use crate::formats::ron::place::Place;
use crate::formats::ron::{BasicBlock, Op};
use crate::ir::{BlockFlags, EdgeFlags, Effects, OpFlags, Opcode, Span};

impl<'a> Lowering<'a> {
    pub(super) fn basic_blocks(
        &mut self,
        blocks: &'a [BasicBlock],
        place: Place<'_>,
    ) -> Result<(), ParseError> {
        let members = || blocks.iter().zip(place.child(0).children());
        for (BasicBlock { label, .. }, place) in members() {
            if self.labels.insert(label, self.builder.block(BlockFlags::PINNED)).is_some() {
                return Err(place.error(format!("{label:?} is already a label")));
            }
        }
        for (BasicBlock { label, body }, place) in members() {
            let block = self.labels[&label[..]];
            self.fall_into(block, place);
            self.start(block);
            self.statements(body, place.field("body"))?;
        }
        blocks.iter().for_each(|block| _ = self.labels.remove(&block.label[..]));
        Ok(())
    }

    pub(super) fn goto(&mut self, label: &str, place: Place<'_>) -> Result<(), ParseError> {
        let missing = || place.error(format!("no `Blocks` round this has the label {label:?}"));
        let target = *self.labels.get(label).ok_or_else(missing)?;
        self.end(Opcode::Jump, &[], place);
        self.edges(&[target], EdgeFlags::empty());
        Ok(())
    }

    /// The operation of a `Try` is a note in its handler, and so goes when nothing unwinds to there.
    pub(super) fn attempt(
        &mut self,
        body: &'a [Op],
        catch: &'a [Op],
        place: Place<'_>,
    ) -> Result<(), ParseError> {
        let [handler, join] = self.blocks();
        let outer = self.handler.replace(handler);
        self.statements(body, place.field("body"))?;
        self.handler = outer;
        self.fall_into(join, place);

        self.start(handler);
        self.emit(Opcode::Note, Effects::empty(), &[], place);
        self.statements(catch, place.field("catch"))?;
        self.fall_into(join, place);
        self.start(join);
        Ok(())
    }

    pub(super) fn throw(&mut self, place: Place<'_>) {
        if let Some(handler) = self.handler {
            self.end(Opcode::Jump, &[], place);
            self.edges(&[handler], EdgeFlags::empty());
        } else {
            self.builder.terminate(Opcode::Stop, Effects::UNWIND, &[], place.span());
            self.in_block = false;
        }
    }

    /// Lets the last operation unwind to the handler, if there is one.
    pub(super) fn catch_unwinding(&mut self) {
        let Some(handler) = self.handler else { return };
        let [next] = self.blocks();
        let catch = self.builder.terminate(Opcode::Catch, Effects::empty(), &[], Span::default());
        self.builder.flag_op(catch, OpFlags::IMPLICIT);
        self.edges(&[next], EdgeFlags::ALONE);
        self.edges(&[handler], EdgeFlags::empty());
        self.start(next);
    }
}
