//! From the text of a body to its tree, in one pass.

mod custom;
mod lines;
mod names;

use globset::GlobSet;
use rustc_hash::FxHashMap;

use self::names::{Names, Place, Usage, error};
use super::Mlir;
use super::definition::Definition;
use super::dialects::{DescriptionId, Dialects, Entry, Form};
use super::extent::{DefaultDialect, Parts, may_hold_operation, operation_name};
use super::lexer::{Cursor, END, Result, line_end};
use super::table::Role;
use super::text::{Text, is_empty, number};
use super::tree::{Block, Indices, Op, Region, Successor, Values};
use crate::formats::stack::{FITS_ANY_STACK, with_stack};
use crate::formats::{MAX_NESTING, ParseError};
use crate::ir::{Body, Span};

/// Whether to read the regions of operations that are not in the reader's own table. Their syntax
/// may be anything, so an error in them only means that they must be searched instead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ForeignRegions {
    Read,
    Search,
}

/// What holds throughout a region.
#[derive(Clone, Copy, Default)]
struct Enclosure<'a> {
    /// How many flattened operations lie round it.
    flattened: usize,
    default_dialect: DefaultDialect<'a>,
}

pub(super) struct Parser<'a> {
    text: Text<'a>,
    dialects: &'a Dialects,
    pure: &'a GlobSet,
    foreign_regions: ForeignRegions,
    pub has_read_foreign_regions: bool,
    enclosure: Enclosure<'a>,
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
    pub fn new(cursor: Cursor<'a>, module: &'a Mlir, foreign_regions: ForeignRegions) -> Self {
        let text = Text(cursor.text());
        Self {
            text,
            dialects: &module.dialects,
            pure: &module.pure,
            foreign_regions,
            has_read_foreign_regions: false,
            enclosure: Enclosure::default(),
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
        let may_be_graph = self.enclosure.flattened > 0;
        let block_start = if may_be_graph { u32::MAX } else { start as u32 };
        self.names.place = Place { region_start: start as u32, block_start };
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
        let description = self.dialects.description(op.description);
        let ends_with_line =
            op.role == Role::Unknown || op.role == Role::Plain && description.form == Form::Lines;
        if op.is_generic {
            self.generic(&mut op)?;
        } else if ends_with_line {
            self.by_lines(&mut op)?;
        } else {
            self.custom(&mut op)?;
        }
        if op.regions.is_empty() {
            op.uses.end = self.names.values.uses.len() as u32;
        }
        op.span.end = self.cursor.end() as u32;
        if !op.is_generic && (ends_with_line || self.enclosure.flattened > 0) {
            let rest =
                if ends_with_line { Span { end: op.span.end, ..op.head() } } else { op.head() };
            let (keywords, default) = (&description.keywords, self.enclosure.default_dialect);
            op.may_hold_another =
                may_hold_operation(self.text.cursor(rest), keywords, self.pure, default);
        }
        self.names.reveal(op.results)?;
        Ok(op)
    }

    /// Reads an operation's results and name.
    fn opening(&mut self) -> Result<Op> {
        let span = Span::new(self.cursor.start(), 0);
        let results = self.results()?;
        let (name, entry, is_generic) =
            operation_name(&mut self.cursor, self.dialects, self.enclosure.default_dialect)?;
        Ok(Op {
            span,
            name,
            role: self.role(entry, is_generic),
            description: entry.description,
            is_generic,
            hides_regions: false,
            is_doubtful: false,
            may_hold_another: false,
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

    fn role(&mut self, Entry { role, description }: Entry, is_generic: bool) -> Role {
        if matches!(role, Role::Symbol(_)) {
            return Role::Unknown;
        }
        if !role.opens_regions() || description == DescriptionId::NATIVE {
            return role;
        }
        let is_typed = self.dialects.description(description).form == Form::Typed;
        match self.foreign_regions {
            ForeignRegions::Search => Role::Unknown,
            ForeignRegions::Read if is_generic || is_typed || role == Role::Loop => {
                self.has_read_foreign_regions = true;
                role
            }
            ForeignRegions::Read => Role::Plain,
        }
    }

    /// Reads regions through which it is not known how control and values flow.
    fn flattened<T>(&mut self, op: &Op, read: impl FnOnce(&mut Self) -> T) -> T {
        let default = self.dialects.description(op.description).default_dialect.as_deref();
        let inside = Enclosure {
            flattened: self.enclosure.flattened + 1,
            default_dialect: default
                .map_or(DefaultDialect::Unknown, |it| DefaultDialect::Described(self.dialects, it)),
        };
        let outside = std::mem::replace(&mut self.enclosure, inside);
        self.has_read_foreign_regions = true;
        let result = read(self);
        self.enclosure = outside;
        result
    }

    fn usage(&self, role: Role) -> Usage {
        match role {
            _ if self.enclosure.flattened > 0 => Usage::Possible,
            Role::Debug => Usage::Debug,
            _ => Usage::Operand,
        }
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
            self.operand(&mut operands, self.usage(op.role))?;
            operands.eat(b',');
        }
        op.uses.end = self.names.values.uses.len() as u32;
        if !is_empty(successors) {
            op.successors = self.text.items(successors).map(successor).collect();
        }
        let is_flat = matches!(op.role, Role::Unknown | Role::Plain)
            && self.foreign_regions == ForeignRegions::Read;
        if self.cursor.peek() != b'(' {
        } else if op.role.opens_regions() {
            op.regions = self.generic_regions()?;
        } else if is_flat {
            op.regions = self.flattened(op, Self::generic_regions)?;
        } else {
            let regions = self.cursor.group()?;
            op.hides_regions = true;
            self.search(op, regions, Usage::Possible)?;
        }
        op.parts.generic_tail(&mut self.cursor)
    }

    fn generic_regions(&mut self) -> Result<Box<[Region]>> {
        self.cursor.expect(b'(')?;
        let mut regions = vec![self.region(Indices::default())?];
        while self.cursor.eat(b',') {
            regions.push(self.region(Indices::default())?);
        }
        self.cursor.expect(b')')?;
        Ok(regions.into())
    }
}

fn successor(name: Span) -> Successor {
    Successor { name, span: name, case: Span::default(), args: Indices::default(), target: 0 }
}
