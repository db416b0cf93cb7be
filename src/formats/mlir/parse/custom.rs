//! The custom forms of the operations whose syntax is known.
//!
//! They differ in keywords and punctuation, which carry no meaning here. So one loop reads them all:
//! it picks out values, successors, regions, attributes and types, and skips the rest.

use super::{Parser, successor};
use crate::formats::mlir::extent::{Braces, braces, is_closing, is_unfinished, operation_at};
use crate::formats::mlir::lexer::{Result, starts_word};
use crate::formats::mlir::table::Role;
use crate::formats::mlir::text::{is_empty, tokens};
use crate::formats::mlir::tree::{Indices, Op, Region, Successor};
use crate::formats::{MAX_NESTING, ParseError};
use crate::ir::Span;

/// The words that join the types after a colon.
const JOINERS: &[&[u8]] = &[b"to", b"into", b"from"];

/// The words that may follow a region.
const AFTER_REGION: &[&[u8]] = &[b"else", b"do", b"case", b"default", b"attributes"];

#[derive(Default)]
struct Form {
    /// The last token outside brackets, or nothing right after the name.
    previous: Span,
    /// The last number, which may label a case.
    number: Span,
    /// The names given to the first region's arguments.
    bound: Indices,
    successors: Vec<Successor>,
    regions: Vec<Region>,
    awaits_region: bool,
}

impl Parser<'_> {
    pub(super) fn custom(&mut self, op: &mut Op) -> Result<()> {
        let defs = self.names.values.defs.len();
        let awaits_region = op.role.opens_regions();
        let mut form = Form { bound: Indices::new(defs, defs), awaits_region, ..Form::default() };
        while !is_closing(&mut self.cursor) {
            let start = self.cursor.start();
            if self.cursor.peek() == b'{' && self.is_region(op, &form) {
                self.custom_region(op, &mut form)?;
            } else if !self.piece(op, &mut form)? {
                break;
            }
            form.previous = self.cursor.since(start);
        }
        op.parts.location = self.cursor.location()?;
        (op.successors, op.regions) = (form.successors.into(), form.regions.into());
        Ok(())
    }

    /// Reads anything but a region, and says whether the operation may go on.
    fn piece(&mut self, op: &mut Op, form: &mut Form) -> Result<bool> {
        match self.cursor.peek() {
            b'{' => self.dictionary(op, form)?,
            b':' => return self.colon(op),
            b'-' if op.role.opens_regions() && self.cursor.sees(b"->") => self.arrow(op)?,
            b'-' if op.role == Role::Linalg && self.cursor.eat_arrow() => {
                self.types(op)?;
            }
            b'^' if form.successors.len() < op.role.bare_successors() => {
                self.successor(op, form)?
            }
            b'^' => return Ok(false),
            _ if self.has_ended(op, form) => return Ok(false),
            b'%' => self.value(op, form, false)?,
            b'(' | b'[' => self.brackets(op, form)?,
            _ => self.skip(form)?,
        }
        Ok(true)
    }

    fn has_ended(&mut self, op: &Op, form: &Form) -> bool {
        let (byte, word) = (self.cursor.peek(), self.cursor.peek_word());
        if !form.regions.is_empty() {
            let is_case = byte == b'-' || byte.is_ascii_digit();
            return !(byte == b',' || is_case || AFTER_REGION.contains(&word));
        }
        let names_intrinsic = op.role == Role::NamedIntrinsic && is_empty(form.previous);
        word == b"loc"
            || (matches!(byte, b'%' | b'"') || starts_word(byte))
                && !(form.awaits_region || names_intrinsic || is_unfinished(&self.cursor))
                && operation_at(self.cursor).is_some()
    }

    fn skip(&mut self, form: &mut Form) -> Result<()> {
        let is_number = matches!(self.cursor.peek(), b'-' | b'0'..=b'9');
        let token = self.cursor.checked_group()?;
        if is_number {
            form.number = token;
        }
        Ok(())
    }

    fn value(&mut self, op: &Op, form: &mut Form, is_bound: bool) -> Result<()> {
        let mut cursor = self.cursor;
        if form.awaits_region {
            let name = self.cursor.sigil_name();
            self.cursor.location()?;
            if is_bound || self.cursor.peek() == b'=' && !self.cursor.sees(b"==") {
                self.names.declare(name, 1, Span::default());
                form.bound.end += 1;
                return Ok(());
            }
        }
        self.operand(&mut cursor, self.usage(op.role))?;
        self.cursor = cursor;
        Ok(())
    }

    fn successor(&mut self, op: &Op, form: &mut Form) -> Result<()> {
        let (name, case) = (self.cursor.sigil_name(), form.number);
        let first = self.names.values.uses.len();
        if self.cursor.peek() == b'(' {
            self.inside_brackets(op, &mut Form::default(), false, false)?;
        }
        let args = Indices::new(first, self.names.values.uses.len());
        let span = self.cursor.since(name.start as usize);
        form.successors.push(Successor { span, case, args, ..successor(name) });
        Ok(())
    }

    fn brackets(&mut self, op: &mut Op, form: &mut Form) -> Result<()> {
        let (start, is_round) = (self.cursor.start(), self.cursor.peek() == b'(');
        let previous = self.text.get(form.previous);
        let binds = is_round
            && match op.role {
                Role::Regions(regions) if regions.is_linalg => {
                    !matches!(previous, b"ins" | b"outs")
                }
                Role::Regions(regions) => {
                    regions.binds_after.iter().any(|w| w.as_bytes() == previous)
                }
                _ => false,
            };
        self.inside_brackets(op, form, binds, true)?;
        let holds_operands = match op.role {
            Role::For => previous == b"iter_args",
            _ => is_empty(op.parts.operands),
        };
        if is_round && holds_operands {
            op.parts.operands = self.cursor.since(start);
        }
        Ok(())
    }

    fn inside_brackets(
        &mut self,
        op: &Op,
        form: &mut Form,
        binds: bool,
        branches: bool,
    ) -> Result<()> {
        let (start, mut depth) = (self.cursor.start(), 0);
        loop {
            match self.cursor.peek() {
                b'%' => self.value(op, form, binds)?,
                b'^' if branches => self.successor(op, form)?,
                b'(' | b'[' if depth == MAX_NESTING => return Err(ParseError::too_deep(start)),
                byte @ (b'(' | b'[') => depth += usize::from(self.cursor.eat(byte)),
                byte @ (b')' | b']') => {
                    depth -= usize::from(self.cursor.eat(byte));
                    if depth == 0 {
                        return Ok(());
                    }
                }
                b'}' => return Err(ParseError::new(start, "this bracket is never closed")),
                _ => self.skip(form)?,
            }
        }
    }

    fn is_region(&self, op: &Op, form: &Form) -> bool {
        let previous = self.text.get(form.previous);
        match (op.role, braces(self.cursor)) {
            (role, _) if !role.opens_regions() => false,
            // The region comes after the operands, so this is the short form of `linalg.map`.
            (Role::Regions(regions), _) if regions.is_linalg && previous.is_empty() => false,
            (_, Braces::Dictionary) => false,
            (_, Braces::Region) => true,
            (Role::Regions(regions), _) if regions.is_linalg => false,
            (Role::IndexSwitch, _) => previous == b"default" || form.previous == form.number,
            _ => form.regions.is_empty() || matches!(previous, b"else" | b"do"),
        }
    }

    fn custom_region(&mut self, op: &mut Op, form: &mut Form) -> Result<()> {
        if form.regions.is_empty() {
            op.uses.end = self.names.values.uses.len() as u32;
        }
        let region = self.region(form.bound)?;
        // Both regions of such a loop know its values by the same names.
        if op.role != Role::Loop {
            form.bound = Indices::default();
        }
        form.regions.push(Region { case: std::mem::take(&mut form.number), ..region });
        form.awaits_region = false;
        Ok(())
    }

    fn dictionary(&mut self, op: &mut Op, form: &mut Form) -> Result<()> {
        op.parts.attributes = self.attributes(op)?;
        // In the short form of `linalg.map` and `linalg.reduce`, one name stands for the region.
        let is_short = matches!(op.role, Role::Regions(regions) if regions.is_linalg)
            && is_empty(form.previous)
            && self.text.get(op.name) != b"linalg.generic";
        if is_short {
            form.awaits_region = false;
            let payload = tokens(self.text.get(op.parts.attributes)).nth(1).unwrap_or_default();
            op.hides_regions = !self.dialects.is_pure(payload);
        }
        Ok(())
    }

    fn colon(&mut self, op: &mut Op) -> Result<bool> {
        self.cursor.eat(b':');
        match op.role {
            // `offset: [...]` in `memref.reinterpret_cast`.
            _ if self.cursor.peek() == b'[' => return Ok(true),
            // The type of the induction variable.
            Role::For => self.cursor.ty().map(drop)?,
            _ => self.types(op)?,
        }
        if op.role.opens_regions() || matches!(op.role, Role::Switch | Role::IndirectBranch) {
            return Ok(true);
        }
        if self.cursor.peek() == b'{' && !is_closing(&mut self.cursor) {
            op.parts.attributes = self.attributes(op)?;
        }
        Ok(false)
    }

    fn attributes(&mut self, op: &Op) -> Result<Span> {
        if !op.role.opens_regions() && braces(self.cursor) == Braces::Region {
            return Err(self.cursor.expected("attributes, since this operation takes no region"));
        }
        self.cursor.group()
    }

    fn types(&mut self, op: &mut Op) -> Result<()> {
        let cursor = &mut self.cursor;
        let start = cursor.start();
        loop {
            // A list in parentheses is the start of a function type, unless an arrow led to it.
            if cursor.peek() == b'(' && cursor.previous() == b'>' {
                (op.parts.inputs, op.parts.outputs) = (Span::default(), cursor.group()?);
            } else {
                let ty = cursor.ty()?;
                (op.parts.inputs, op.parts.outputs) = (ty.inputs, ty.outputs);
            }
            op.parts.types = cursor.since(start);
            let mut ahead = *cursor;
            let goes_on = match ahead.peek() {
                b',' => ahead.eat(b',') && !matches!(ahead.peek(), b'^' | b'['),
                b'-' => ahead.eat_arrow(),
                _ => JOINERS.iter().any(|word| ahead.eat_word(word)),
            };
            if !goes_on {
                return Ok(());
            }
            *cursor = ahead;
        }
    }

    /// The result types of an operation with regions, which it keeps together with their arrow.
    fn arrow(&mut self, op: &mut Op) -> Result<()> {
        let arrow = self.cursor.start();
        self.cursor.eat_arrow();
        let start = self.cursor.start();
        let is_bare = op.role == Role::IndexSwitch;
        loop {
            if is_bare {
                self.cursor.ty().map(drop)?
            } else {
                self.cursor.result_types().map(drop)?
            }
            if !self.cursor.eat(b',') {
                break;
            }
        }
        (op.parts.types, op.parts.outputs) = (self.cursor.since(arrow), self.cursor.since(start));
        Ok(())
    }
}
