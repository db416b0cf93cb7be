//! Writes one body: which blocks and operations come out, and in what order.

use rustc_hash::FxHashMap;

use super::Rest;
use super::constants::{Constants, Style};
use super::edits::{Edits, Output};
use super::fates::{Fate, Planned};
use super::names::Names;
use super::signature;
use crate::formats::mlir::lexer::{indentation, line_end};
use crate::formats::mlir::table::{Role, Symbol};
use crate::formats::mlir::text::{Text, is_empty, shown};
use crate::formats::mlir::tree::{Block, Op, Region, Syntax};
use crate::formats::{Item, KeyOf, ParseError};
use crate::ir::{BlockFate, BlockId, Body, Exit, Plan, Span, ValueId};

/// The blocks of a region that has several, by where they start and end in the graph.
#[derive(Default)]
pub(super) struct Blocks<'a> {
    pub by_start: FxHashMap<BlockId, &'a Block>,
    by_end: FxHashMap<BlockId, &'a Op>,
}

pub(super) struct Writer<'a> {
    pub planned: Planned<'a>,
    pub names: Names<'a>,
    pub constants: Constants<'a>,
    pub out: Output<'a>,
    /// Of the function.
    style: Style,
}

pub(super) fn write(item: Item<'_>, syntax: &Syntax, plan: &Plan, key_of: KeyOf<'_>) -> Rest {
    let planned = Planned { text: Text(item.text), syntax, body: &item.parsed.lowered.body, plan };
    let mut edits = Edits::new(planned.text);
    if let Some(definition) = &syntax.definition {
        signature::edit(planned, definition, &mut edits);
    }
    let mut names = Names::new(planned);
    let constants = Constants::new(planned, &mut names, key_of);
    let style = Style {
        is_llvm: syntax.definition.is_some_and(|own| own.symbol == Symbol::LlvmFunction),
        is_generic: syntax.definition.is_some_and(|own| own.is_generic),
    };
    let out = Output::new(item.text, stale_uses(planned, &constants));
    let mut writer = Writer { planned, names, constants, out, style };
    let mut edits = edits.sorted();
    writer.out.apply(&mut edits, syntax.region.span.start);
    writer.region(&syntax.region);
    writer.out.apply(&mut edits, u32::MAX);
    writer.out.copy_to(planned.text.all().end);
    let Output { bytes, copied_stale_use, .. } = writer.out;
    if let Some(at) = copied_stale_use {
        let name = planned.text.cursor(Span { start: at, ..planned.text.all() }).sigil_name();
        let (name, symbol) = (shown(planned.text.get(name)), &item.header.name);
        let message = format!(
            "internal error: `{symbol}` would lose `{name}` and still use it, so nothing is written"
        );
        return Err(ParseError::new(at as usize, message));
    }
    Ok(if bytes == **item.text { item.text.clone() } else { bytes.into() })
}

/// Where the text uses values that the output does not define. This checks the reader, which the
/// analysis cannot: that sees only the operands that it was told of.
fn stale_uses(planned: Planned<'_>, constants: &Constants<'_>) -> Vec<u32> {
    let values = &planned.syntax.values;
    let is_stale = |value: &ValueId| !constants.is_defined(planned, *value);
    let stale = values.uses.iter().filter(|used| {
        used.def.and_then(|def| values.defs[def as usize].value).as_ref().is_some_and(is_stale)
    });
    let mut offsets: Vec<_> = stale.map(|used| used.span.start).collect();
    offsets.sort_unstable();
    offsets
}

impl<'a> Writer<'a> {
    pub fn region(&mut self, region: &'a Region) {
        let (Some(first), Some(last)) = (region.blocks.first(), region.blocks.last()) else {
            return;
        };
        let blocks = self.index(region);
        self.out.copy_to(first.span.start);
        let mut end = first.span.start;
        for block in &region.blocks {
            match self.planned.start(block).map(|start| self.planned.plan.block(start)) {
                Some(BlockFate::Merged) => {}
                Some(_) => end = self.chain(block, &blocks, end),
                None => self.remains_of(block),
            }
        }
        self.out.jump_to(last.span.end);
    }

    fn index(&self, region: &'a Region) -> Blocks<'a> {
        let mut blocks = Blocks::default();
        for block in region.blocks.iter().skip(1) {
            blocks.by_start.extend(self.planned.start(block).map(|start| (start, block)));
            let last = block.ops.last().filter(|op| op.role == Role::Branch);
            blocks
                .by_end
                .extend(last.and_then(|op| Some((self.planned.body.ops[op.id?].block, op))));
        }
        blocks
    }

    /// Writes a block and those merged into it. Gives the end of the last, as `end` is of the one before.
    fn chain(&mut self, first: &'a Block, blocks: &Blocks<'a>, mut end: u32) -> u32 {
        let mut next = Some(first);
        while let Some(block) = next {
            if block.span.start != end {
                self.out.end_line();
            }
            self.out.jump_to(block.span.start);
            if std::ptr::eq(block, first) {
                self.label(block)
            } else {
                self.out.remove(block.label)
            }
            if block.id == Body::ENTRY {
                self.constants_at_top(block);
            }
            next = self.operations(block, blocks);
            end = block.span.end;
            self.out.copy_to(end);
        }
        end
    }

    fn label(&mut self, block: &Block) {
        if is_empty(block.label) || block.args.is_empty() {
            return;
        }
        let (planned, mut edits) = (self.planned, Edits::new(self.planned.text));
        for def in block.args.range().filter(|&def| self.names.has_changed(def)) {
            edits.replace(planned.syntax.values.defs[def].name, self.names.spell(def));
        }
        if block.args.range().any(|def| planned.is_dropped(def)) {
            let mut after_name = planned.text.cursor(Span { start: block.name.end, ..block.label });
            let list = after_name.group().unwrap_or_default();
            if edits.drop_items(list, &|at| {
                block.args.get(at).is_some_and(|def| planned.is_dropped(def))
            }) {
                edits.delete(list.start, list.end);
            }
        }
        self.out.apply(&mut edits.sorted(), u32::MAX);
    }

    fn constants_at_top(&mut self, entry: &Block) {
        let (Planned { body, plan, .. }, Some(first)) = (self.planned, entry.ops.first()) else {
            return;
        };
        for value in &self.constants.at_top {
            if let Some(constant) = plan.folded(*value) {
                let (name, ty) = (&self.constants.names[value], body.values[*value].ty);
                let op = self.constants.definition(self.style, name, constant, ty);
                self.out.insert_before(first.span.start, &op);
            }
        }
    }

    /// Gives the block that is merged into this one.
    fn operations(&mut self, block: &'a Block, blocks: &Blocks<'a>) -> Option<&'a Block> {
        let (last, others) = block.ops.split_last()?;
        others.iter().for_each(|op| self.operation(op));
        let Some(id) = last.id.filter(|_| last.role.bare_successors() > 0) else {
            self.operation(last);
            return None;
        };
        let Planned { body, plan, .. } = self.planned;
        let from = body.ops[id].block;
        let becomes_call = last.role == Role::Invoke && plan.exit(from) != Exit::AsRead;
        let leaves_call = becomes_call && plan.removal(id).is_none();
        if leaves_call {
            self.call_for_invoke(last, id);
        }
        // Where the terminator goes: after that call, or in the place of the operation.
        let place =
            if leaves_call { Span { start: last.span.end, ..last.span } } else { last.span };
        let target = plan.edges(body, from).first().map(|edge| plan.target(body, edge));
        if let Some(merged) = target.filter(|&target| plan.block(target) == BlockFate::Merged) {
            if !leaves_call {
                self.out.remove(last.span);
            }
            return blocks.by_start.get(&merged).copied();
        }
        if leaves_call {
            self.out.replace(place, &self.out.line_break(last.span.start));
        }
        match plan.exit(from) {
            Exit::AsRead => self.branch(last, id, blocks),
            Exit::Only(edge, _) => self.jump(last, place, edge, blocks),
            Exit::Hoisted(source) => {
                let branch = *blocks.by_end.get(&source)?;
                self.out.copy_to(place.start);
                self.out.jump_to(branch.span.start);
                self.branch(branch, branch.id?, blocks);
                self.out.copy_to(branch.span.end);
                self.out.jump_to(last.span.end);
            }
        }
        None
    }

    pub fn operation(&mut self, op: &'a Op) {
        match self.planned.fate(op) {
            Fate::Kept if self.names.is_needless(op) => self.out.remove(op.span),
            Fate::Kept => self.kept(op),
            Fate::Removed => self.removed(op),
            Fate::Inlined(block) => self.inline(op, block),
        }
    }

    fn removed(&mut self, op: &Op) {
        let Planned { text, body, plan, syntax } = self.planned;
        if let Some(def) = op.results.get(0)
            && let Some(value) = syntax.values.defs[def].value
            && let Some(constant) = plan.folded(value)
            && self.constants.in_place.contains(&value)
        {
            let style = Style { is_llvm: op.is_llvm(text), is_generic: op.is_generic };
            let (name, ty) = (self.names.spell(def), body.values[value].ty);
            let new = self.constants.definition(style, &name, constant, ty);
            self.out.replace(op.span, &self.with_location(new, op));
        } else {
            self.out.remove(op.span);
        }
    }

    pub fn with_location(&self, mut new: Vec<u8>, old: &Op) -> Vec<u8> {
        if !is_empty(old.parts.location) {
            new.push(b' ');
            new.extend_from_slice(self.planned.text.get(old.parts.location));
        }
        new
    }

    fn inline(&mut self, op: &Op, block: &'a Block) {
        let text = self.planned.text.0;
        self.out.copy_to_line_of(op.span.start);
        let mark = self.out.bytes.len();
        self.out.jump_to(block.span.start);
        if !is_empty(block.label) {
            self.out.remove(block.label);
        }
        for inner in &block.ops {
            match inner.role {
                Role::Yield | Role::Condition => self.out.remove(inner.span),
                _ => self.operation(inner),
            }
        }
        self.out.copy_to(block.span.end);
        if self.out.bytes[mark..].trim_ascii().is_empty() {
            self.out.bytes.truncate(mark);
        }
        let width = |op: &Op| indentation(text, op.span.start as usize).len();
        self.out.dedent(mark, block.ops.first().map_or(0, width).saturating_sub(width(op)));
        self.out.end_line();
        self.out.jump_to(line_end(text, op.span.end as usize) as u32);
    }

    /// Of a block that goes there stay the comments before it, and the tags that addresses name.
    fn remains_of(&mut self, block: &Block) {
        let text = self.planned.text;
        if text.get(Span { end: block.label.start, ..block.span }).contains(&b'/') {
            self.out.jump_to(block.span.start);
            self.out.copy_to_line_of(block.label.start);
        }
        let tags: Vec<_> = block.ops.iter().filter(|op| op.role == Role::BlockTag).collect();
        let Some(first) = tags.first() else { return };
        let end = if first.is_generic {
            &b"\"llvm.unreachable\"() : () -> ()"[..]
        } else {
            b"llvm.unreachable"
        };
        let label =
            [indentation(text.0, block.label.start as usize), text.get(block.name), b":"].concat();
        let tags = tags.iter().map(|tag| text.get(tag.span));
        let lines: Vec<_> = [&*label].into_iter().chain(tags).chain([end]).collect();
        self.out.end_line();
        self.out.bytes.extend(lines.join(&*self.out.line_break(first.span.start)));
        self.out.end_line();
    }
}
