//! Applies a plan to the text of a function.

use bytes::Bytes;
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::super::cursor::{Cursor, Parse, extent, indent_start, line_end};
use super::super::head::Head;
use super::super::keys;
use super::super::metadata::attachments;
use super::super::syntax::{Spelling, Syntax, Target};
use super::layout::{Arrival, Layout, merged_next};
use super::signature::Change;
use super::splice::Splicer;
use super::{Fates, changes_signature, line_ending};
use crate::formats::{Item, ParseError};
use crate::ir::{BlockFate, BlockId, Body, Exit, OpId, Opcode, Plan, Span, Spans};

const PREDECESSORS: &[u8] = b"; preds = ";

struct Writer<'p> {
    text: &'p [u8],
    body: &'p Body,
    spans: &'p Spans,
    syntax: &'p Syntax,
    plan: &'p Plan,
    layout: &'p Layout<'p>,
    out: Splicer<'p>,
}

pub(super) fn write(item: Item<'_>, plan: &Plan, fates: &Fates<'_>) -> Parse<Bytes> {
    let layout = &Layout::new(item, plan, &fates.block_addresses.blocks_of(item));
    let syntax = Syntax::of(item);
    let (body, spans) = (layout.body, &item.parsed.lowered.spans);
    let out = Splicer::new(item.text, syntax, fates, Some(layout));
    let mut writer = Writer { text: item.text, body, spans, syntax, plan, layout, out };
    writer.head()?;
    writer.blocks()?;
    if writer.out.is_dangling {
        let name = keys::spell(&item.header.key);
        let message =
            format!("a bug in whylive would leave {name} using something that is removed");
        return Err(ParseError::new(0, message));
    }
    Ok(writer.out.finish())
}

/// The attachments that describe the result of a call.
fn describes_result(name: &[u8]) -> bool {
    matches!(
        name,
        b"range"
            | b"nonnull"
            | b"noundef"
            | b"align"
            | b"dereferenceable"
            | b"fpmath"
            | b"dereferenceable_or_null"
            | b"nofpclass"
            | b"noalias.addrspace"
            | b"alloc_token"
    )
}

impl Writer<'_> {
    fn head(&mut self) -> Parse<()> {
        let (plan, params) = (self.plan, self.body.params(Body::ENTRY));
        if !plan.is_specialised() && !changes_signature(self.body, plan) {
            return Ok(());
        }
        let mut cursor = Cursor::new(self.text, 0);
        let head = Head::parse(&mut { cursor })?;
        let internalises = plan.is_specialised() && !head.is_local();
        let drops =
            |position: usize| params.get(position).is_some_and(|&p| plan.dropped(p).is_some());
        cursor.take_word();
        Change { drops_result: plan.drops_result(0), internalises }.apply(
            &mut self.out,
            &mut cursor,
            drops,
        )?;
        if let Some(comdat) = head.comdat.filter(|_| plan.is_specialised()) {
            self.out.cut(comdat.span);
        }
        Ok(())
    }

    /// The text of a block runs from the end of the line before it to the end of its last line.
    fn blocks(&mut self) -> Parse<()> {
        let mut extents: IndexVec<BlockId, Span> =
            index_vec![Span::default(); self.body.blocks.len()];
        let first = line_end(self.text, self.syntax.body as usize);
        let mut last = first;
        for &block in &self.syntax.order {
            let end = line_end(self.text, self.spans.ops[self.body.terminator(block)].end as usize);
            extents[block] = Span::new(std::mem::replace(&mut last, end), end);
        }
        let mut at = first;
        for &block in &self.layout.order {
            let extent = extents[block].range();
            self.out.jump(at, extent.start);
            self.block(block, extent.start)?;
            at = extent.end;
        }
        self.out.copy_to(at);
        self.layout.stubs.iter().for_each(|&block| self.add_stub(block, &self.text[..first]));
        self.out.jump(at, last);
        Ok(())
    }

    fn block(&mut self, block: BlockId, start: usize) -> Parse<()> {
        let label = self.syntax.blocks[block].label;
        match self.plan.block(block) {
            BlockFate::Removed(_) => {
                self.stub(block, label);
                return Ok(());
            }
            BlockFate::Merged => self.drop_label(label, start),
            BlockFate::Kept => self.list_predecessors(block, label),
        }
        if block != Body::ENTRY {
            self.phis(block)?;
        }
        let terminator = self.body.terminator(block);
        let mut ops = self.body.blocks[block].ops.iter();
        let invoked = (self.body.ops[terminator].opcode == Opcode::Catch).then(|| ops.next_back());
        for op in ops.filter(|&op| !self.spans.ops[op].range().is_empty()) {
            if self.plan.removal(op).is_some() {
                self.delete(self.spans.ops[op]);
            } else if self.changes_call(op) {
                self.call(op, None)?;
            }
        }
        self.exit(block, invoked.flatten())
    }

    fn delete(&mut self, span: Span) {
        self.out.cut(extent(self.text, span));
    }

    /// All that stays of an unreachable block whose address is taken.
    fn stub(&mut self, block: BlockId, label: Span) {
        self.list_predecessors(block, label);
        let first = Cursor::new(self.text, label.end as usize).at;
        let end = self.spans.ops[self.body.terminator(block)].end;
        self.out.replace(Span::new(first, end as usize), "unreachable");
    }

    /// The same for a block whose operations now follow its predecessor's. `head` is the text up to
    /// the first block, and shows how lines end.
    fn add_stub(&mut self, block: BlockId, head: &[u8]) {
        let ending = Some(line_ending(head)).filter(|ending| !ending.is_empty()).unwrap_or(b" ");
        self.out.push(ending);
        match self.layout.blocks[block] {
            Spelling::Number(number) => self.out.push(format!("{number}:")),
            _ => self.out.push(&self.text[self.syntax.blocks[block].label.range()]),
        }
        self.out.push([ending, b"  unreachable", ending].concat());
    }

    /// With the blank line before it.
    fn drop_label(&mut self, label: Span, start: usize) {
        if label.start < label.end {
            let line = extent(self.text, label);
            let lead = self.text.get(start..line.start as usize);
            let is_blank = line != label && lead.is_some_and(|lead| lead.trim_ascii().is_empty());
            self.out.cut(if is_blank { Span::new(start, line.end as usize) } else { line });
        }
    }

    /// Keeps true the comment that LLVM prints after a label.
    fn list_predecessors(&mut self, block: BlockId, label: Span) {
        let (layout, arrivals) = (self.layout, self.layout.arrivals(block));
        let is_renamed = |a: &Arrival| layout.blocks[a.from] != self.syntax.blocks[a.from].spelling;
        if !layout.rewired.contains(block.index()) && !arrivals.iter().any(is_renamed) {
            return;
        }
        let end = label.end as usize;
        let rest = self.text[end..line_end(self.text, end)].trim_ascii_end();
        let Some(list) = rest.trim_ascii_start().strip_prefix(PREDECESSORS) else { return };
        if arrivals.is_empty() {
            return self.out.cut(Span::new(end, end + rest.len()));
        }
        self.out.cut(Span::new(end + rest.len() - list.len(), end + rest.len()));
        for (position, arrival) in arrivals.iter().rev().enumerate() {
            self.out.push(if position == 0 { "" } else { ", " });
            self.out.label(layout, arrival.from);
        }
    }

    fn phis(&mut self, block: BlockId) -> Parse<()> {
        let (params, phis) = (self.body.params(block), &self.spans.phis);
        let Some(first) = params.first() else { return Ok(()) };
        let phis = &phis[phis.partition_point(|(value, _)| value < first)..][..params.len()];
        let mut arrivals = None;
        for (position, &(value, span)) in phis.iter().enumerate() {
            if self.plan.dropped(value).is_some() {
                self.delete(span);
            } else if self.layout.rewired.contains(block.index()) {
                let arrivals = arrivals.get_or_insert_with(|| self.arrivals_in_order(block, span));
                self.phi(span, position, arrivals)?;
            }
        }
        Ok(())
    }

    /// In the order in which the phi at `span` listed the edges that they come from.
    fn arrivals_in_order(&self, block: BlockId, span: Span) -> Vec<Arrival> {
        let refs = &self.syntax.refs;
        let refs = refs[refs.partition_point(|place| place.at < span.start)..].iter();
        let mut ranks = FxHashMap::default();
        for place in refs.take_while(|place| place.at < span.end) {
            if let Target::Predecessor(from) = place.target {
                ranks.entry(from).or_insert(place.at);
            }
        }
        let order = &self.syntax.order;
        let rank = |arrival: &Arrival| {
            let is_before =
                |&from: &BlockId| self.body.blocks[from].edges.range().end <= arrival.edge.index();
            ranks.get(&order[order.partition_point(is_before)]).copied()
        };
        let mut arrivals = self.layout.arrivals(block).to_vec();
        arrivals.sort_by_cached_key(rank);
        arrivals
    }

    fn phi(&mut self, span: Span, position: usize, arrivals: &[Arrival]) -> Parse<()> {
        let mut cursor = after_result_name(self.text, span)?;
        cursor.prefix()?;
        cursor.ty()?;
        let (start, mut end) = (cursor.at, cursor.at);
        while cursor.peek() == b'[' {
            cursor.group()?;
            end = cursor.end;
            cursor.eat(b',');
        }
        self.out.cut(Span::new(start, end));
        for (index, arrival) in arrivals.iter().enumerate() {
            self.out.push(if index == 0 { "[ " } else { ", [ " });
            self.out.value(self.layout, self.body.arguments(arrival.edge)[position]);
            self.out.push(", ");
            self.out.label(self.layout, arrival.from);
            self.out.push(" ]");
        }
        Ok(())
    }

    fn drops_result(&self, call: OpId) -> bool {
        self.body.ops[call].results.first().is_some_and(|value| self.plan.dropped(value).is_some())
    }

    fn changes_call(&self, op: OpId) -> bool {
        let drops = |position| self.plan.drops_operand(self.body, op, position);
        matches!(self.body.ops[op].opcode, Opcode::Call(_))
            && (self.drops_result(op) || (1..self.body.operands(op).len()).any(drops))
    }

    /// With `labels`, the place of its `to label`, an `invoke` becomes a `call`.
    fn call(&mut self, op: OpId, labels: Option<Span>) -> Parse<()> {
        let (span, drops_result) = (self.spans.ops[op], self.drops_result(op));
        let mut cursor = after_result_name(self.text, span)?;
        if drops_result {
            self.out.cut(Span::new(span.start as usize, cursor.at));
        }
        let keyword = cursor.at;
        cursor.take_word();
        cursor.keyword("call");
        if labels.is_some() {
            self.out.replace(cursor.since(keyword), "call");
        }
        if self.changes_call(op) {
            let drops = |position: usize| self.plan.drops_operand(self.body, op, position + 1);
            Change { drops_result, internalises: false }.apply(
                &mut self.out,
                &mut cursor,
                drops,
            )?;
        }
        if let Some(labels) = labels {
            while cursor.at < labels.start as usize {
                cursor.skip()?;
            }
            let first_attachment = attachments(self.text, labels).next();
            self.out.cut(Span::new(
                cursor.end,
                first_attachment.map_or(labels.end, |a| a.2.start) as usize,
            ));
        }
        for (name, _, whole) in attachments(self.text, Span::new(cursor.end, span.end as usize)) {
            if drops_result && describes_result(name) || labels.is_some() && name == b"prof" {
                self.out.cut(whole);
            }
        }
        Ok(())
    }

    /// `invoked` is the call of an `invoke`.
    fn exit(&mut self, block: BlockId, invoked: Option<OpId>) -> Parse<()> {
        let (terminator, exit) = (self.body.terminator(block), self.plan.exit(block));
        let (own, is_merged) =
            (self.spans.ops[terminator], merged_next(self.body, self.plan, block).is_some());
        let whole = invoked.map_or(own, |call| self.spans.ops[call]);
        let is_cut_short = self.plan.is_cut_short(self.body, block);
        if exit == Exit::AsRead && !is_merged && !is_cut_short {
            return self.unchanged_exit(terminator, invoked);
        }
        match invoked.filter(|&call| self.plan.removal(call).is_none()) {
            Some(call) if is_merged => return self.call(call, Some(own)),
            Some(call) => {
                self.call(call, Some(own))?;
                self.out.copy_to(whole.end as usize);
                self.new_line(whole.start as usize);
            }
            None if is_merged => {
                self.delete(whole);
                return Ok(());
            }
            None => self.out.cut(whole),
        }
        match exit {
            Exit::Hoisted(from) => self.out.quote(self.spans.ops[self.body.terminator(from)]),
            Exit::Only(edge, _) => {
                self.out.push("br label ");
                self.out.label(self.layout, self.plan.target(self.body, edge));
                let positions = attachments(self.text, own).filter(|(name, ..)| *name == b"dbg");
                positions.for_each(|(.., position)| self.out.quote(position));
            }
            Exit::AsRead => self.out.push("unreachable"),
        }
        Ok(())
    }

    fn unchanged_exit(&mut self, terminator: OpId, invoked: Option<OpId>) -> Parse<()> {
        if let Some(call) = invoked.filter(|&call| self.changes_call(call)) {
            return self.call(call, None);
        }
        let returns = self.body.ops[terminator].opcode == Opcode::Return;
        if returns && self.plan.drops_result(0) {
            let span = self.spans.ops[terminator];
            let end =
                attachments(self.text, span).next().map_or(span.end, |(.., whole)| whole.start);
            self.out.replace(Span { end, ..span }, "ret void");
        }
        Ok(())
    }

    /// Starts a line like the one on which `start` is.
    fn new_line(&mut self, start: usize) {
        let indent = indent_start(self.text, start);
        let ending = line_ending(&self.text[..indent]);
        self.out.push(if ending.is_empty() { b" " } else { ending });
        self.out.push(&self.text[indent..start]);
    }
}

fn after_result_name(text: &[u8], span: Span) -> Parse<Cursor<'_>> {
    let mut cursor = Cursor::new(text, span.start as usize);
    if cursor.peek() == b'%' {
        cursor.name()?;
        cursor.expect(b'=')?;
    }
    Ok(cursor)
}
