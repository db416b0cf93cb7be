//! From the text of a body to its tree, in one pass.

mod custom;
mod names;

use rustc_hash::FxHashMap;

use self::names::{Names, Place, Usage, error};
use super::definition::Definition;
use super::extent::{Parts, operation_name, skip_unknown};
use super::lexer::{Cursor, END, Result, line_end};
use super::table::Role;
use super::text::{Text, is_empty, number};
use super::tree::{Block, Indices, Op, Region, Successor, Values};
use crate::formats::stack::{FITS_ANY_STACK, with_stack};
use crate::formats::{MAX_NESTING, ParseError};
use crate::ir::{Body, Span};

pub(super) struct Parser<'a> {
    text: Text<'a>,
    pub cursor: Cursor<'a>,
    names: Names<'a>,
    /// The operations of all open blocks.
    ops: Vec<Op>,
    depth: usize,
    pub deepest: usize,
    /// The first unknown operation that may have taken in too much.
    pub doubt: Option<Span>,
}

impl<'a> Parser<'a> {
    pub fn new(cursor: Cursor<'a>) -> Self {
        let text = Text(cursor.text());
        Self {
            text,
            cursor,
            names: Names::new(text),
            ops: Vec::new(),
            depth: 0,
            deepest: 0,
            doubt: None,
        }
    }

    /// Reads the region of a function whose head the cursor has just passed.
    pub fn function(&mut self, definition: &Definition) -> Result<Region> {
        let mut head =
            self.text.cursor(Span { end: definition.region.start, ..definition.parts.operands });
        while !definition.is_generic && head.peek() != END {
            match head.peek() {
                b'%' => self.argument(&mut head)?,
                b'{' => head.group().map(drop)?,
                _ => head.token().map(drop)?,
            }
        }
        self.region(Indices::new(0, self.names.values.defs.len()))
    }

    /// Reads operations of a module itself, which may use values before defining them.
    pub fn loose(&mut self) -> Result<Region> {
        self.names.place.block_start = u32::MAX;
        self.depth = 1;
        let mut blocks = vec![self.block(0, Indices::default())?];
        if self.cursor.peek() != END {
            return Err(self.cursor.expected("an operation"));
        }
        self.link(&mut blocks)?;
        Ok(Region { span: self.text.all(), blocks, case: Span::default() })
    }

    /// Checks that every value was defined, here or `elsewhere`.
    pub fn finish(&mut self, elsewhere: impl Fn(&[u8]) -> bool) -> Result<Values> {
        self.names.finish(elsewhere)
    }

    /// `bound` are the entry's arguments, if the operation has named them.
    fn region(&mut self, bound: Indices) -> Result<Region> {
        self.deepest = self.deepest.max(self.depth + 1);
        // How much deeper it goes is not known yet.
        let levels = if self.depth == FITS_ANY_STACK { MAX_NESTING } else { 0 };
        with_stack(levels, || self.blocks(bound))
    }

    fn blocks(&mut self, bound: Indices) -> Result<Region> {
        let start = self.cursor.start();
        if self.depth == MAX_NESTING {
            return Err(ParseError::too_deep(start));
        }
        self.cursor.expect(b'{')?;
        self.depth += 1;
        let (outside, scope) = (self.names.place, self.names.depth());
        self.names.place = Place { region_start: start as u32, block_start: start as u32 };
        self.names.reveal(bound)?;
        let mut blocks = Vec::new();
        let mut done = line_end(self.text.0, self.cursor.end());
        while blocks.is_empty() || self.cursor.peek() == b'^' {
            let block =
                self.block(done, if blocks.is_empty() { bound } else { Indices::default() })?;
            done = block.span.end as usize;
            blocks.push(block);
        }
        self.cursor.expect(b'}')?;
        self.link(&mut blocks)?;
        self.depth -= 1;
        // Nothing follows a function's own region.
        if self.depth > 0 {
            self.names.leave(scope);
        }
        self.names.place = outside;
        Ok(Region { span: self.cursor.since(start), blocks, case: Span::default() })
    }

    fn block(&mut self, start: usize, bound: Indices) -> Result<Block> {
        let (name, label, args) = self.label()?;
        let first = self.ops.len();
        while !matches!(self.cursor.peek(), b'^' | b'}' | END) {
            let op = self.operation()?;
            self.ops.push(op);
        }
        let ops = self.ops.drain(first..).collect();
        let span = Span::new(start, line_end(self.text.0, self.cursor.end()).max(start));
        if !bound.is_empty() && !is_empty(label) {
            return Err(error(
                self.text,
                name,
                "cannot label a block whose arguments are named already",
            ));
        }
        let args = if args.is_empty() { bound } else { args };
        Ok(Block { label, name, args, ops, span, id: Body::ENTRY })
    }

    /// Gives the name, the whole label and the arguments.
    fn label(&mut self) -> Result<(Span, Span, Indices)> {
        if self.cursor.peek() != b'^' {
            return Ok(Default::default());
        }
        let mut cursor = self.cursor;
        let (name, first) = (cursor.sigil_name(), self.names.values.defs.len());
        if cursor.eat(b'(') && !cursor.eat(b')') {
            self.argument(&mut cursor)?;
            while cursor.eat(b',') {
                self.argument(&mut cursor)?;
            }
            cursor.expect(b')')?;
        }
        cursor.expect(b':')?;
        self.cursor = cursor;
        let args = Indices::new(first, self.names.values.defs.len());
        self.names.place.block_start = self.names.place.block_start.max(name.start);
        self.names.reveal(args)?;
        Ok((name, cursor.since(name.start as usize), args))
    }

    fn argument(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        if cursor.peek() != b'%' {
            return Err(cursor.expected("a value's name"));
        }
        let name = cursor.sigil_name();
        cursor.expect(b':')?;
        self.names.declare(name, 1, cursor.ty()?.whole);
        cursor.location().map(drop)
    }

    /// Finds each successor's block, and in the generic form its arguments.
    fn link(&mut self, blocks: &mut [Block]) -> Result<()> {
        let mut by_name = FxHashMap::default();
        for (index, block) in blocks.iter().enumerate().filter(|(_, block)| !is_empty(block.name)) {
            if by_name.insert(self.text.get(block.name), (index, block.args)).is_some() {
                return Err(error(self.text, block.name, "is defined twice"));
            }
        }
        let ops = blocks.iter_mut().flat_map(|block| &mut block.ops);
        for op in ops.filter(|op| !op.successors.is_empty()) {
            // The operands of bundles follow those of the successors.
            let has_bundles = op.role == Role::Invoke && op.has_bundles(self.text);
            let is_understood = op.role.bare_successors() > 0 && !has_bundles;
            let mut rest = op.uses;
            for successor in op.successors.iter_mut().rev() {
                let problem = |problem| error(self.text, successor.name, problem);
                let found = by_name.get(self.text.get(successor.name));
                let &(target, params) = found.ok_or_else(|| problem("is not defined"))?;
                if target == 0 {
                    return Err(problem("is the entry, which no branch may lead to"));
                }
                if !is_understood {
                    successor.args = Indices::default();
                } else if op.is_generic {
                    successor.args = rest.skip(rest.len().saturating_sub(params.len()));
                    rest.end = successor.args.start;
                }
                if is_understood && successor.args.len() != params.len() {
                    return Err(problem(&format!("takes {} arguments", params.len())));
                }
                successor.target = target;
            }
            if !is_understood && op.role != Role::IndirectBranch {
                op.role = Role::Unknown;
            }
        }
        Ok(())
    }

    fn operation(&mut self) -> Result<Op> {
        let mut op = self.opening()?;
        let first_use = self.names.values.uses.len();
        op.uses = Indices::new(first_use, first_use);
        match op.role {
            _ if op.is_generic => self.generic(&mut op)?,
            Role::Unknown => self.unknown(&mut op)?,
            _ => self.custom(&mut op)?,
        }
        if op.regions.is_empty() {
            op.uses.end = self.names.values.uses.len() as u32;
        }
        op.span.end = self.cursor.end() as u32;
        self.names.reveal(op.results)?;
        Ok(op)
    }

    /// Reads an operation's results and name.
    fn opening(&mut self) -> Result<Op> {
        let span = Span::new(self.cursor.start(), 0);
        let results = self.results()?;
        let (name, role, is_generic) = operation_name(&mut self.cursor)?;
        Ok(Op {
            span,
            name,
            role: if matches!(role, Role::Symbol(_)) { Role::Unknown } else { role },
            is_generic,
            hides_regions: false,
            is_doubtful: false,
            results,
            uses: Indices::default(),
            parts: Parts::default(),
            successors: Box::default(),
            regions: Box::default(),
            id: None,
            join: None,
            next: None,
        })
    }

    fn results(&mut self) -> Result<Indices> {
        let first = self.names.values.defs.len();
        while self.cursor.peek() == b'%' {
            let name = self.cursor.sigil_name();
            let count = if self.cursor.eat(b':') { self.group_size()? } else { 1 };
            self.names.declare(name, count, Span::default());
            if !self.cursor.eat(b',') {
                self.cursor.expect(b'=')?;
                break;
            }
        }
        Ok(Indices::new(first, self.names.values.defs.len()))
    }

    fn group_size(&mut self) -> Result<u16> {
        let digits = self.cursor.token()?;
        // Memory must not grow faster than the text.
        let has_room = self.names.values.defs.len() <= self.text.0.len();
        let size = number(self.text.get(digits)).filter(|&size| size > 0 && has_room);
        let message = "expected a number of results, from 1 to 65,535";
        size.ok_or_else(|| ParseError::new(digits.start as usize, message))
    }

    fn operand(&mut self, cursor: &mut Cursor<'_>, usage: Usage) -> Result<()> {
        let name = cursor.sigil_name();
        let number = cursor.result_number();
        self.names.refer(name, cursor.since(name.start as usize), number, usage)
    }

    fn generic(&mut self, op: &mut Op) -> Result<()> {
        let successors = op.parts.generic_head(&mut self.cursor)?;
        let mut operands = self.text.cursor(self.text.inside(op.parts.operands));
        while operands.peek() != END {
            if operands.peek() != b'%' {
                return Err(ParseError::new(operands.start(), "expected a value"));
            }
            self.operand(&mut operands, usage(op.role))?;
            operands.eat(b',');
        }
        op.uses.end = self.names.values.uses.len() as u32;
        if !is_empty(successors) {
            op.successors = self.text.items(successors).map(successor).collect();
        }
        if op.role.opens_regions() && self.cursor.eat(b'(') {
            let mut regions = vec![self.region(Indices::default())?];
            while self.cursor.eat(b',') {
                regions.push(self.region(Indices::default())?);
            }
            self.cursor.expect(b')')?;
            op.regions = regions.into();
        } else if self.cursor.peek() == b'(' {
            let regions = self.cursor.group()?;
            op.hides_regions = true;
            self.search(op, regions, Usage::Possible)?;
        }
        op.parts.generic_tail(&mut self.cursor)
    }

    fn unknown(&mut self, op: &mut Op) -> Result<()> {
        let start = self.cursor.end();
        let unknown = skip_unknown(&mut self.cursor, op.span.start as usize)?;
        (op.hides_regions, op.is_doubtful) = (unknown.has_regions, unknown.is_doubtful);
        if op.is_doubtful {
            self.doubt.get_or_insert(op.name);
        }
        let usage =
            if op.hides_regions || op.is_doubtful { Usage::Possible } else { Usage::Likely };
        self.search(op, self.cursor.since(start), usage)
    }

    /// Takes every name in text that is not understood for a use or, outside braces, a successor.
    fn search(&mut self, op: &mut Op, span: Span, usage: Usage) -> Result<()> {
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
            op.successors = successors.into();
        }
        Ok(())
    }
}

fn usage(role: Role) -> Usage {
    if role == Role::Debug { Usage::Debug } else { Usage::Operand }
}

fn successor(name: Span) -> Successor {
    Successor { name, span: name, case: Span::default(), args: Indices::default(), target: 0 }
}
