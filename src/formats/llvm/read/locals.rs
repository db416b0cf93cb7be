//! The names of values and blocks, which share one namespace and may be used before they are defined.

use super::super::cursor::{Name, Parse};
use super::super::keys::spell_name;
use super::super::syntax::{BlockText, Ref, Spelling, Target};
use super::Reader;
use crate::formats::ParseError;
use crate::ir::{BlockFlags, BlockId, Body, OpFlags, Opcode, Restriction, Span, Type, ValueId};

pub(super) type LocalId = u32;

#[derive(Clone, Copy)]
pub(super) enum Local {
    /// It has only just been met.
    New,
    Value(ValueId),
    Block(BlockId),
    AwaitedValue {
        stand_in: ValueId,
        ty: Type,
        first_use: u32,
    },
    AwaitedBlock {
        block: BlockId,
        first_use: u32,
    },
}

/// The name of a value whose instruction is still being read.
pub(super) struct Definition<'t> {
    pub name: Option<Name<'t>>,
    pub at: usize,
    place: usize,
}

const NO_VALUE: ValueId = ValueId::from_raw_unchecked(0);

impl<'t> Reader<'t> {
    #[inline]
    fn local(&mut self, name: Name<'t>) -> LocalId {
        let locals = &mut self.out.locals;
        let mut add = || {
            locals.push(Local::New);
            (locals.len() - 1) as LocalId
        };
        match name {
            // Numbers may have gaps, so one far beyond the length of the text gets no array.
            Name::Number(number) if (number as usize) < self.cursor.text.len() => {
                let numbered = &mut self.out.numbered;
                if numbered.len() <= number as usize {
                    numbered.resize(number as usize + 32, None);
                }
                *numbered[number as usize].get_or_insert_with(add)
            }
            name => {
                if self.named.is_empty() {
                    self.named.reserve(self.cursor.text.len() / 128);
                }
                *self.named.entry(name).or_insert_with(&mut add)
            }
        }
    }

    /// Such as "%x is not defined", for the name with or without its `%` at `at`.
    #[cold]
    fn misnamed(&self, at: usize, complaint: &str) -> ParseError {
        let name = match self.cursor.name_from(at + usize::from(self.cursor.byte(at) == b'%')) {
            Ok((Name::Number(number), _)) => format!("%{number}"),
            Ok((Name::Text(text), _)) => spell_name('%', &text),
            Err(_) => "this".to_owned(),
        };
        ParseError::new(at, format!("{name} {complaint}"))
    }

    /// The `%name` that comes next, as a value of the type `ty`.
    #[inline]
    pub(super) fn use_value(&mut self, ty: Type, target: fn(ValueId) -> Target) -> Parse<ValueId> {
        let at = self.cursor.at as u32;
        let name = self.cursor.name()?;
        let id = self.local(name);
        let out = &mut *self.out;
        let local = &mut out.locals[id as usize];
        let value = match *local {
            // Uses tell the types that only the definitions of structures would tell otherwise.
            Local::Value(value) => {
                let known = &mut out.builder.value_mut(value).ty;
                if *known == Type::UNKNOWN {
                    *known = ty;
                }
                value
            }
            Local::New => {
                let stand_in = out.builder.forward();
                *local = Local::AwaitedValue { stand_in, ty, first_use: at };
                out.awaiting.push((out.syntax.refs.len(), id));
                stand_in
            }
            Local::AwaitedValue { stand_in, ty: known, first_use } => {
                let ty = if known == Type::UNKNOWN { ty } else { known };
                *local = Local::AwaitedValue { stand_in, ty, first_use };
                out.awaiting.push((out.syntax.refs.len(), id));
                stand_in
            }
            _ => return Err(self.misnamed(at as usize, "is a label, not a value")),
        };
        out.syntax.refs.push(Ref { at, target: target(value) });
        Ok(value)
    }

    /// The `%name` that comes next, as a block.
    pub(super) fn use_block(&mut self, target: impl FnOnce(BlockId) -> Target) -> Parse<BlockId> {
        if self.cursor.peek() != b'%' {
            return Err(self.cursor.expected("a label"));
        }
        let at = self.cursor.at as u32;
        let name = self.cursor.name()?;
        let id = self.local(name) as usize;
        let block = match self.out.locals[id] {
            Local::Block(block) | Local::AwaitedBlock { block, .. } => block,
            Local::New => {
                let block = self.new_block();
                self.out.locals[id] = Local::AwaitedBlock { block, first_use: at };
                block
            }
            _ => return Err(self.misnamed(at as usize, "is a value, not a label")),
        };
        self.out.syntax.refs.push(Ref { at, target: target(block) });
        Ok(block)
    }

    pub(super) fn new_block(&mut self) -> BlockId {
        let text = BlockText { spelling: Spelling::At(0), label: Span::default(), taken: false };
        self.out.syntax.blocks.push(text);
        self.out.builder.block(BlockFlags::empty())
    }

    /// Keeps the place of a `%N` among the refs, ahead of those of its operands.
    #[inline]
    pub(super) fn announce(&mut self, name: Option<Name<'t>>, at: usize) -> Definition<'t> {
        let refs = &mut self.out.syntax.refs;
        let place = refs.len();
        if let Some(Name::Number(_)) = name {
            refs.push(Ref { at: at as u32, target: Target::Definition(NO_VALUE) });
        }
        Definition { name, at, place }
    }

    /// What is not named has the next number.
    #[inline]
    fn spell(&mut self, name: Option<Name<'t>>, at: usize) -> Parse<(Name<'t>, Spelling)> {
        match name.unwrap_or(Name::Number(self.next_number)) {
            Name::Number(number) if number < self.next_number || number == u32::MAX => {
                Err(self.misnamed(at, &format!("is out of order: expected %{}", self.next_number)))
            }
            Name::Number(number) => {
                self.next_number = number + 1;
                Ok((Name::Number(number), Spelling::Number(number)))
            }
            name => Ok((name, Spelling::At(at as u32))),
        }
    }

    /// Names the value that the builder has just made.
    #[inline]
    pub(super) fn define_value(&mut self, definition: Definition<'t>, value: ValueId) -> Parse<()> {
        let Definition { name, at, place } = definition;
        if let Some(Name::Number(_)) = name {
            self.out.syntax.refs[place].target = Target::Definition(value);
        }
        let (name, spelling) = self.spell(name, at)?;
        self.out.syntax.values.push(spelling);
        let id = self.local(name) as usize;
        match std::mem::replace(&mut self.out.locals[id], Local::Value(value)) {
            Local::New => Ok(()),
            Local::AwaitedValue { stand_in, ty, .. } => {
                self.out.builder.bind(stand_in, value);
                let known = &mut self.out.builder.value_mut(value).ty;
                *known = if *known == Type::UNKNOWN { ty } else { *known };
                Ok(())
            }
            Local::AwaitedBlock { .. } => Err(self.misnamed(at, "is a value, not a label")),
            _ => Err(self.misnamed(at, "is defined twice")),
        }
    }

    /// Reads any label, and starts its block.
    pub(super) fn define_block(&mut self) -> Parse<()> {
        let (at, is_entry) = (self.cursor.at, self.out.syntax.order.is_empty());
        let written = self.cursor.label();
        let label = Span::new(at, if written.is_some() { self.cursor.end } else { at });
        let is_numbered = matches!(written, Some(Name::Number(_)));
        let (name, spelling) = self.spell(written, at)?;
        let taken = self.taken.is_some_and(|taken| taken.contains(&name));
        let id = self.local(name) as usize;
        self.block = match self.out.locals[id] {
            Local::New if is_entry => Body::ENTRY,
            Local::New => self.new_block(),
            Local::AwaitedBlock { block, .. } => block,
            Local::AwaitedValue { .. } => return Err(self.misnamed(at, "is a label, not a value")),
            _ => return Err(self.misnamed(at, "is defined twice")),
        };
        self.out.locals[id] = Local::Block(self.block);
        self.out.syntax.blocks[self.block] = BlockText { spelling, label, taken };
        self.out.syntax.order.push(self.block);
        self.out.builder.start(self.block);
        if is_numbered {
            self.out.syntax.refs.push(Ref { at: at as u32, target: Target::Label(self.block) });
        }
        Ok(())
    }

    /// Keeps a block in place while an operation of its function takes its address. Any other
    /// `blockaddress` can only be tested against null, or jumped to along an edge that cannot move.
    pub(super) fn pin_own_labels(&mut self) {
        for (op, label) in std::mem::take(&mut self.own_labels) {
            let id = self.local(label) as usize;
            let Local::Block(block) = self.out.locals[id] else { continue };
            self.out.builder.restrict(op, Restriction::Pin(block));
            // These could lose the operand and yet stay.
            if let Opcode::Call(_) | Opcode::Return = self.out.builder.body().ops[op].opcode {
                self.out.builder.flag_op(op, OpFlags::FIXED);
            }
        }
    }

    /// At the end of the body, every name must have been defined.
    pub(super) fn resolve_locals(&mut self) -> Parse<()> {
        for local in &self.out.locals {
            if let Local::AwaitedValue { first_use, .. } | Local::AwaitedBlock { first_use, .. } =
                local
            {
                return Err(self.misnamed(*first_use as usize, "is not defined"));
            }
        }
        for &(place, id) in &self.out.awaiting {
            let target = &mut self.out.syntax.refs[place].target;
            if let (Target::Use(used) | Target::DebugUse(used), Local::Value(value)) =
                (target, self.out.locals[id as usize])
            {
                *used = value;
            }
        }
        Ok(())
    }
}
