//! Joins each use of a value to its definition, by MLIR's rules of scope.

use rustc_hash::FxHashMap;

use crate::formats::ParseError;
use crate::formats::mlir::lexer::Result;
use crate::formats::mlir::text::{Text, shown};
use crate::formats::mlir::tree::{Def, Indices, Use, Values};
use crate::ir::Span;

/// How sure the reader is that a name is a use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    Operand,
    Debug,
    /// A use if there is such a value.
    Likely,
    /// It may also be a value that an unknown operation defines for its own regions.
    Possible,
}

impl Usage {
    fn is_sure(self) -> bool {
        matches!(self, Self::Operand | Self::Debug)
    }
}

#[derive(Default)]
struct Name {
    /// The first definition of the group that is in scope.
    def: Option<u32>,
    /// The latest use that waits for a definition.
    waiting: Option<u32>,
    was_defined: bool,
}

/// Nearly all names are short enough to be compared as one number.
struct Table<'a> {
    short: FxHashMap<u64, Name>,
    long: FxHashMap<&'a [u8], Name>,
}

impl<'a> Table<'a> {
    #[inline]
    fn entry(&mut self, name: &'a [u8]) -> &mut Name {
        match &name[1..] {
            short if short.len() <= 8 => {
                let packed = short.iter().fold(0, |packed, &byte| packed << 8 | u64::from(byte));
                self.short.entry(packed).or_default()
            }
            long => self.long.entry(long).or_default(),
        }
    }
}

struct Waiting {
    name: Span,
    index: u32,
    number: u32,
    usage: Usage,
    earlier: Option<u32>,
    is_resolved: bool,
}

/// Where definitions are being made.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub region_start: u32,
    /// In a graph region, where order means nothing, this lies past every use.
    pub block_start: u32,
}

pub(super) struct Names<'a> {
    text: Text<'a>,
    pub values: Values,
    pub place: Place,
    names: Table<'a>,
    waiting: Vec<Waiting>,
    in_scope: Vec<Span>,
}

impl<'a> Names<'a> {
    pub fn new(text: Text<'a>) -> Self {
        let guess = (text.0.len() / 96).min(1 << 16);
        let short = FxHashMap::with_capacity_and_hasher(guess, Default::default());
        let names = Table { short, long: FxHashMap::default() };
        let (defs, uses) = (Vec::with_capacity(guess), Vec::with_capacity(guess * 3 / 2));
        let values = Values { defs, uses, has_namesakes: false };
        Self {
            text,
            values,
            place: Place::default(),
            names,
            waiting: Vec::new(),
            in_scope: Vec::new(),
        }
    }

    /// Adds a group of values, which are not in scope until [`Self::reveal`].
    pub fn declare(&mut self, name: Span, count: u16, ty: Span) {
        let group = (0..count).map(|position| Def { name, position, count, ty, ..Def::default() });
        self.values.defs.extend(group);
    }

    pub fn reveal(&mut self, defs: Indices) -> Result<()> {
        for def in defs.range() {
            let Def { name: span, position: 0, .. } = self.values.defs[def] else { continue };
            let name = self.names.entry(self.text.get(span));
            if name.def.replace(def as u32).is_some() {
                return Err(error(self.text, span, "is defined twice"));
            }
            self.values.has_namesakes |= std::mem::replace(&mut name.was_defined, true);
            self.in_scope.push(span);
            if name.waiting.is_some() {
                self.resolve_waiting(span, def as u32)?;
            }
        }
        Ok(())
    }

    /// Gives a new definition the earlier uses of its name within its region.
    fn resolve_waiting(&mut self, span: Span, def: u32) -> Result<()> {
        let key = self.text.get(span);
        let mut next = self.names.entry(key).waiting;
        while let Some(waiting) = next.map(|index| &mut self.waiting[index as usize]) {
            if waiting.name.start < self.place.region_start {
                break;
            }
            next = waiting.earlier;
            // A later definition in the same block cannot be what an operation uses.
            if waiting.usage.is_sure() || waiting.name.start < self.place.block_start {
                waiting.is_resolved = true;
                let &mut Waiting { index, number, usage, .. } = waiting;
                self.join(index as usize, def, number, usage)?;
            }
        }
        self.names.entry(key).waiting = next;
        Ok(())
    }

    pub fn refer(&mut self, name: Span, span: Span, number: u32, usage: Usage) -> Result<()> {
        let index = self.values.uses.len();
        self.values.uses.push(Use { span, def: None });
        let known = self.names.entry(self.text.get(name));
        if let Some(def) = known.def {
            return self.join(index, def, number, usage);
        }
        let earlier = known.waiting.replace(self.waiting.len() as u32);
        let index = index as u32;
        self.waiting.push(Waiting { name, index, number, usage, earlier, is_resolved: false });
        Ok(())
    }

    fn join(&mut self, index: usize, first: u32, number: u32, usage: Usage) -> Result<()> {
        let Values { defs, uses, .. } = &mut self.values;
        let group = &mut defs[first as usize..];
        let count = usize::from(group[0].count);
        let Some(def) = group[..count].get_mut(number as usize) else {
            let missing = || error(self.text, uses[index].span, "is not defined");
            return if usage == Usage::Possible { Ok(()) } else { Err(missing()) };
        };
        *if usage == Usage::Debug { &mut def.is_debugged } else { &mut def.is_used } = true;
        uses[index].def = Some(first + number);
        Ok(())
    }

    /// A mark for [`Self::leave`].
    pub fn depth(&self) -> usize {
        self.in_scope.len()
    }

    pub fn leave(&mut self, depth: usize) {
        for span in self.in_scope.drain(depth..) {
            self.names.entry(self.text.get(span)).def = None;
        }
    }

    /// Checks that each operand was defined, here or `elsewhere`.
    pub fn finish(&mut self, elsewhere: impl Fn(&[u8]) -> bool) -> Result<Values> {
        for waiting in self.waiting.iter().filter(|waiting| !waiting.is_resolved) {
            self.values.has_namesakes = true;
            if waiting.usage.is_sure() && !elsewhere(self.text.get(waiting.name)) {
                return Err(error(self.text, waiting.name, "is not defined"));
            }
        }
        self.values.defs.shrink_to_fit();
        self.values.uses.shrink_to_fit();
        Ok(std::mem::take(&mut self.values))
    }
}

pub(super) fn error(text: Text<'_>, name: Span, problem: &str) -> ParseError {
    ParseError::new(name.start as usize, format!("`{}` {problem}", shown(text.get(name))))
}
