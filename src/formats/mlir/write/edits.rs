//! Changes to small pieces of text, and the output that they are spliced into.

use std::cmp::Reverse;

use crate::formats::mlir::extent::Parts;
use crate::formats::mlir::lexer::{
    indentation, is_line_break, line_end, line_start, lines, newline,
};
use crate::formats::mlir::text::{Text, array_items, is_empty, number};
use crate::ir::Span;

/// An edit is void if it lies within a wider one, or if a later one has the same span.
pub(super) struct Edits<'a> {
    pub text: Text<'a>,
    list: Vec<(Span, Vec<u8>)>,
    /// Entries go from a dictionary all at once, since neighbours share their commas.
    lost_entries: Vec<(Span, &'static str)>,
}

/// Which positions of a list go.
pub(super) type Dropped<'d> = &'d dyn Fn(usize) -> bool;

impl<'a> Edits<'a> {
    pub fn new(text: Text<'a>) -> Self {
        Self { text, list: Vec::new(), lost_entries: Vec::new() }
    }

    pub fn replace(&mut self, span: Span, new: impl Into<Vec<u8>>) {
        self.list.push((span, new.into()));
    }

    pub fn insert(&mut self, at: u32, new: impl Into<Vec<u8>>) {
        self.replace(Span { start: at, end: at }, new);
    }

    pub fn delete(&mut self, start: u32, end: u32) {
        self.replace(Span { start, end: end.max(start) }, Vec::new());
    }

    /// Deletes a span with the spaces before it.
    pub fn delete_clause(&mut self, span: Span) {
        let before = &self.text.0[..span.start as usize];
        let spaces = before.iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        self.delete(span.start - spaces as u32, span.end);
    }

    /// Deletes items with their commas, and says whether that leaves none of a list that had some.
    pub fn drop_from(&mut self, items: impl Iterator<Item = Span>, dropped: Dropped<'_>) -> bool {
        let (mut last_kept, mut run): (Option<Span>, Option<Span>) = (None, None);
        for (position, item) in items.enumerate() {
            if dropped(position) {
                run = Some(Span { start: run.unwrap_or(item).start, end: item.end });
                continue;
            }
            if let Some(run) = run.take() {
                self.delete(run.start, item.start);
            }
            last_kept = Some(item);
        }
        if let Some(run) = run {
            self.delete(last_kept.map_or(run.start, |kept| kept.end), run.end);
        }
        run.is_some() && last_kept.is_none()
    }

    pub fn drop_items(&mut self, list: Span, dropped: Dropped<'_>) -> bool {
        self.drop_from(self.text.items(list), dropped)
    }

    /// Drops from what follows the arrow of a function type.
    pub fn drop_outputs(&mut self, outputs: Span, dropped: Dropped<'_>) {
        if self.drop_items(outputs, dropped) {
            self.replace(outputs, "()");
        }
    }

    /// Drops from the arrays that give each argument and result its attributes.
    pub fn drop_attributes(&mut self, parts: &Parts, arguments: Dropped<'_>, results: Dropped<'_>) {
        for (name, dropped) in [("arg_attrs", arguments), ("res_attrs", results)] {
            // An empty array verifies, but crashes the translation to LLVM IR.
            if parts.attribute(self.text, name).is_some_and(|array| self.drop_items(array, dropped))
            {
                self.drop_attribute(parts, name);
            }
        }
    }

    pub fn drop_attribute(&mut self, parts: &Parts, name: &'static str) {
        self.lost_entries.extend([(parts.properties, name), (parts.attributes, name)]);
    }

    fn drop_lost_entries(&mut self) {
        let mut lost = std::mem::take(&mut self.lost_entries);
        lost.sort_unstable_by_key(|(dictionary, _)| (dictionary.start, dictionary.end));
        for lost in lost.chunk_by(|a, b| a.0 == b.0) {
            let is_lost = |name: &[u8]| lost.iter().any(|lost| lost.1.as_bytes() == name);
            let goes: Vec<_> =
                self.text.entries(lost[0].0).map(|entry| is_lost(entry.name)).collect();
            self.drop_items(lost[0].0, &|at| goes.get(at) == Some(&true));
        }
    }

    /// Changes the array that says how an operation's operands divide into groups, if it has one.
    pub fn resize_groups(&mut self, parts: &Parts, change: impl FnOnce(&mut Vec<usize>)) {
        let names = ["operandSegmentSizes", "operand_segment_sizes"];
        let Some(array) = names.iter().find_map(|name| parts.attribute(self.text, name)) else {
            return;
        };
        let sizes = array_items(self.text.get(array)).into_iter().flatten();
        let mut sizes = sizes.filter_map(number).collect();
        change(&mut sizes);
        self.set_sizes(array, &sizes);
    }

    pub fn set_sizes(&mut self, array: Span, sizes: &[usize]) {
        let sizes: Vec<_> = sizes.iter().map(usize::to_string).collect();
        let colon = if sizes.is_empty() { "" } else { ": " };
        self.replace(array, format!("array<i32{colon}{}>", sizes.join(", ")));
    }

    /// In the order in which [`Output::apply`] takes them from the end.
    pub fn sorted(mut self) -> Vec<(Span, Vec<u8>)> {
        self.drop_lost_entries();
        self.list.sort_by_key(|&(span, _)| (Reverse(span.start), is_empty(span), span.end));
        self.list
    }
}

/// The text so far, and the place in the input from which copying goes on.
pub(super) struct Output<'a> {
    text: &'a [u8],
    pub bytes: Vec<u8>,
    at: usize,
    newline: &'static [u8],
    /// The sorted offsets of the uses of values that are gone, none of which may be copied.
    stale_uses: Vec<u32>,
    pub copied_stale_use: Option<u32>,
}

impl<'a> Output<'a> {
    pub fn new(text: &'a [u8], stale_uses: Vec<u32>) -> Self {
        let (bytes, newline) = (Vec::with_capacity(text.len()), newline(text));
        Self { text, bytes, at: 0, newline, stale_uses, copied_stale_use: None }
    }

    pub fn copy_to(&mut self, end: u32) {
        if let Some(piece) = self.text.get(self.at..end as usize) {
            let next = self.stale_uses.partition_point(|&used| (used as usize) < self.at);
            if let Some(&used) = self.stale_uses.get(next).filter(|&&used| used < end) {
                self.copied_stale_use.get_or_insert(used);
            }
            self.bytes.extend_from_slice(piece);
            self.at = end as usize;
        }
    }

    /// Goes on from another place, which may be an earlier one.
    pub fn jump_to(&mut self, at: u32) {
        self.at = at as usize;
    }

    pub fn replace(&mut self, span: Span, new: &[u8]) {
        if span.start as usize >= self.at {
            self.copy_to(span.start);
            self.bytes.extend_from_slice(new);
            self.jump_to(span.end);
        }
    }

    /// Makes the edits that start before an offset.
    pub fn apply(&mut self, edits: &mut Vec<(Span, Vec<u8>)>, until: u32) {
        while let Some((span, new)) = edits.pop_if(|edit| edit.0.start < until) {
            self.replace(span, &new);
        }
    }

    /// Where the line of `at` starts, if nothing else is on it and it has not been copied yet.
    fn own_line(&self, at: u32) -> Option<u32> {
        line_start(self.text, at as usize)
            .filter(|&start| start >= self.at)
            .map(|start| start as u32)
    }

    /// Copies up to a place, leaving out its indentation.
    pub fn copy_to_line_of(&mut self, at: u32) {
        self.copy_to(self.own_line(at).unwrap_or(at));
    }

    /// Removes a span, with its lines if it has them to itself.
    pub fn remove(&mut self, span: Span) {
        let end = line_end(self.text, span.end as usize) as u32;
        let lines =
            self.own_line(span.start).filter(|_| end > span.end).map(|start| Span { start, end });
        self.replace(lines.unwrap_or(span), b"");
    }

    /// Adds an operation before the one at `at`.
    pub fn insert_before(&mut self, at: u32, op: &[u8]) {
        let line = self.own_line(at);
        self.copy_to(line.unwrap_or(at));
        let (before, after) = match line {
            Some(_) => (indentation(self.text, at as usize), self.newline),
            None => (&b""[..], &b" "[..]),
        };
        self.bytes.extend([before, op, after].concat());
    }

    /// What parts an operation at `at` from one that follows it.
    pub fn line_break(&self, at: u32) -> Vec<u8> {
        [self.newline, indentation(self.text, at as usize)].concat()
    }

    pub fn end_line(&mut self) {
        if !self.bytes.last().is_some_and(is_line_break) {
            self.bytes.extend_from_slice(self.newline);
        }
    }

    /// Takes up to `width` bytes of indentation from each line written since `mark`.
    pub fn dedent(&mut self, mark: usize, width: usize) {
        for line in lines(&self.bytes.split_off(mark)) {
            let spaces =
                line.iter().take(width).take_while(|byte| matches!(byte, b' ' | b'\t')).count();
            self.bytes.extend_from_slice(&line[spaces..]);
        }
    }
}
