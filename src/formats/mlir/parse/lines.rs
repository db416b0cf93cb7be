//! Custom forms whose syntax is not known, and which are taken to end with a line.

use super::names::Usage;
use super::{ForeignRegions, Parser, successor};
use crate::formats::mlir::extent::{Braces, braces, free_group, holds_braces, skip_unknown};
use crate::formats::mlir::lexer::{Cursor, END, Result};
use crate::formats::mlir::tree::{Indices, Op};
use crate::ir::Span;

/// Finding a form's end takes a pass over its regions, so deeper ones are only searched.
const DEEPEST: usize = 16;

impl Parser<'_> {
    pub(super) fn by_lines(&mut self, op: &mut Op) -> Result<()> {
        let (start, default) = (self.cursor.end(), self.enclosure.default_dialect);
        let extent = skip_unknown(&mut self.cursor, op.span.start as usize, default)?;
        let (rest, after) = (self.cursor.since(start), self.cursor);
        op.is_doubtful = extent.is_doubtful;
        if op.is_doubtful {
            self.doubt.get_or_insert(op.name);
        }
        let reads_regions = extent.has_regions
            && !op.is_doubtful
            && self.foreign_regions == ForeignRegions::Read
            && self.enclosure.flattened < DEEPEST;
        let regions = reads_regions.then(|| regions_in(self.text.cursor(rest))).flatten();
        op.hides_regions = extent.has_regions && regions.is_none();

        let may_define = extent.has_regions || op.is_doubtful || self.enclosure.flattened > 0;
        let (usage, regions) =
            (if may_define { Usage::Possible } else { Usage::Likely }, regions.unwrap_or_default());
        let starts = [rest.start].into_iter().chain(regions.iter().map(|region| region.end));
        for (start, end) in starts.zip(regions.iter().map(|region| region.start).chain([rest.end]))
        {
            self.search(op, Span { start, end }, usage)?;
        }
        op.uses.end = self.names.values.uses.len() as u32;
        if !regions.is_empty() {
            let read = |this: &mut Self, region: &Span| {
                this.cursor = Cursor::new(this.text.0, region.start as usize);
                this.region(Indices::default())
            };
            op.regions = self.flattened(op, |this| {
                regions.iter().map(|region| read(this, region)).collect::<Result<_>>()
            })?;
            self.cursor = after;
        }
        Ok(())
    }

    /// Takes every name in text that is not understood for a use or, outside braces, a successor.
    pub(super) fn search(&mut self, op: &mut Op, span: Span, usage: Usage) -> Result<()> {
        let (mut cursor, mut braces, mut successors) =
            (self.text.cursor(span), 0_usize, Vec::new());
        loop {
            match cursor.peek() {
                END => break,
                b'%' => {
                    self.operand(&mut cursor, usage)?;
                    continue;
                }
                b'l' if braces == 0 && !op.is_generic && cursor.peek_word() == b"loc" => {
                    op.parts.location = cursor.location()?;
                    continue;
                }
                b'^' if braces == 0 => successors.push(successor({ cursor }.sigil_name())),
                b'{' => braces += 1,
                b'}' => braces = braces.saturating_sub(1),
                _ => {}
            }
            cursor.token()?;
        }
        if !successors.is_empty() {
            op.successors = op.successors.iter().copied().chain(successors).collect();
        }
        Ok(())
    }
}

/// The regions of a form, unless it has one inside other brackets.
fn regions_in(mut rest: Cursor<'_>) -> Option<Vec<Span>> {
    let mut regions = Vec::new();
    while rest.peek() != END {
        match rest.peek() {
            b'{' if braces(rest) == Braces::Region => regions.push(rest.region().ok()?),
            b'(' | b'[' if holds_braces(rest).ok()? => return None,
            _ => free_group(&mut rest).map(drop).ok()?,
        }
    }
    Some(regions)
}
