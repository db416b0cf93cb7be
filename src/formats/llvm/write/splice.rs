//! Copies text, putting right each name on the way.

use bytes::Bytes;

use super::super::constants;
use super::super::cursor::{Cursor, Name, globals_in};
use super::super::syntax::{Ref, Spelling, Syntax, Target};
use super::super::types::Ty;
use super::Fates;
use super::layout::Layout;
use crate::ir::{BlockFate, BlockId, Constant, Def, Operand, Span, ValueId};

/// Text is copied late, in runs as long as possible, and not at all if nothing changes.
pub(super) struct Splicer<'p> {
    text: &'p Bytes,
    syntax: &'p Syntax,
    fates: &'p Fates<'p>,
    layout: Option<&'p Layout<'p>>,
    out: Vec<u8>,
    /// The start of the text that is still to be copied.
    from: usize,
    /// The first ref from there on.
    next: usize,
    /// Text that was copied names a value or a block that the plan removes.
    pub is_dangling: bool,
}

impl<'p> Splicer<'p> {
    pub fn new(
        text: &'p Bytes,
        syntax: &'p Syntax,
        fates: &'p Fates<'p>,
        layout: Option<&'p Layout<'p>>,
    ) -> Self {
        let out = Vec::with_capacity(if layout.is_some() { text.len() } else { 0 });
        Self { text, syntax, fates, layout, out, from: 0, next: 0, is_dangling: false }
    }

    /// Copies the rest.
    pub fn finish(mut self) -> Bytes {
        self.resolve_to(self.text.len());
        if self.from == 0 && self.out.is_empty() {
            return self.text.clone();
        }
        self.copy_to(self.text.len());
        self.out.into()
    }

    pub fn push(&mut self, bytes: impl AsRef<[u8]>) {
        self.out.extend_from_slice(bytes.as_ref());
    }

    pub fn copy_to(&mut self, end: usize) {
        self.resolve_to(end);
        self.flush(end);
    }

    /// Copies what comes before `span`, and leaves `span` out.
    pub fn cut(&mut self, span: Span) {
        self.copy_to(span.start as usize);
        self.skip_to(span.end as usize);
    }

    pub fn replace(&mut self, span: Span, bytes: impl AsRef<[u8]>) {
        self.cut(span);
        self.push(bytes);
    }

    /// Copies up to `end`, and goes on from `start`, which may be anywhere.
    pub fn jump(&mut self, end: usize, start: usize) {
        if end != start {
            self.copy_to(end);
            self.seek(start);
            let next = self.text.get(start);
            if ![self.out.last(), next].into_iter().flatten().any(u8::is_ascii_whitespace) {
                self.push(" ");
            }
        }
    }

    /// Adds a copy of some other part of the text.
    pub fn quote(&mut self, span: Span) {
        let place = (self.from, self.next);
        self.seek(span.start as usize);
        self.copy_to(span.end as usize);
        (self.from, self.next) = place;
    }

    /// Adds whatever now stands for a value.
    pub fn value(&mut self, layout: &Layout<'_>, used: ValueId) {
        match layout.plan.operand(used) {
            Operand::Folded(_, &Constant::Address(symbol)) => self.push(self.fates.spell(symbol)),
            Operand::Folded(value, constant) => {
                self.push(constants::spell(constant, layout.body.values[value].ty));
            }
            Operand::Value(value) if layout.plan.is_gone(layout.body, value) => {
                self.is_dangling = true;
            }
            Operand::Value(value) => match layout.values[value] {
                Spelling::Implicit => self.is_dangling = true,
                Spelling::Number(number) => self.number("%", number),
                Spelling::At(at) if self.text[at as usize] == b'%' => self.name(at as usize + 1),
                Spelling::At(at) => self.literal(at as usize),
            },
        }
    }

    pub fn label(&mut self, layout: &Layout<'_>, block: BlockId) {
        match layout.blocks[block] {
            Spelling::Number(number) => self.number("%", number),
            Spelling::At(at) => self.name(at as usize),
            Spelling::Implicit => self.is_dangling = true,
        }
    }

    fn literal(&mut self, at: usize) {
        let mut cursor = Cursor::new(self.text, at);
        if cursor.constant(Ty::UNKNOWN).is_ok() {
            self.quote(cursor.since(at));
        }
    }

    fn name(&mut self, start: usize) {
        let text = self.text;
        self.push("%");
        self.push(&text[start..self.name_end(start)]);
    }

    #[inline]
    fn number(&mut self, sigil: &str, number: u32) {
        self.push(sigil);
        self.push(itoa::Buffer::new().format(number));
    }

    #[inline]
    fn name_end(&self, start: usize) -> usize {
        let cursor = Cursor { text: self.text, at: start, end: start };
        cursor.name_from(start).map_or(start, |(_, end)| end)
    }

    fn seek(&mut self, at: usize) {
        self.from = at;
        self.next = self.syntax.refs.partition_point(|place| (place.at as usize) < at);
    }

    fn skip_to(&mut self, at: usize) {
        self.from = self.from.max(at);
        while self.syntax.refs.get(self.next).is_some_and(|place| (place.at as usize) < at) {
            self.next += 1;
        }
    }

    #[inline]
    fn flush(&mut self, end: usize) {
        if end > self.from {
            self.out.extend_from_slice(&self.text[self.from..end]);
            self.from = end;
        }
    }

    /// Leaves out the name at `at`, which has a sigil of that length.
    #[inline]
    fn cut_name(&mut self, at: usize, sigil: usize) {
        self.flush(at);
        self.from = self.name_end(at + sigil);
    }

    fn resolve_to(&mut self, end: usize) {
        while let Some(&place) = self.syntax.refs.get(self.next).filter(|r| (r.at as usize) < end) {
            self.next += 1;
            match (place.target, self.layout) {
                (
                    Target::Global(_)
                    | Target::BlockAddress { .. }
                    | Target::DebugConstant { .. }
                    | Target::NodeOperand { .. }
                    | Target::Directive { .. },
                    _,
                ) => self.resolve_foreign(place),
                (_, Some(layout)) => self.resolve_local(layout, place),
                (_, None) => {}
            }
        }
    }

    #[inline]
    fn resolve_local(&mut self, layout: &Layout<'_>, place: Ref) {
        let at = place.at as usize;
        match place.target {
            Target::Definition(value) => {
                self.renumber(at, "%", self.syntax.values[value], layout.values[value])
            }
            Target::DebugUse(used) if is_lost(layout, used) => {
                self.cut_name(at, 1);
                self.push("poison");
            }
            Target::Use(used) | Target::DebugUse(used) => {
                if layout.plan.operand(used) == Operand::Value(used) {
                    self.is_dangling |= layout.plan.is_gone(layout.body, used);
                    self.renumber(at, "%", self.syntax.values[used], layout.values[used]);
                } else {
                    self.cut_name(at, 1);
                    self.value(layout, used);
                }
            }
            Target::Label(block) => self.relabel(layout, at, "", block),
            Target::Predecessor(block) => {
                self.is_dangling |= layout.plan.block(block) != BlockFate::Kept;
                self.relabel(layout, at, "%", block);
            }
            Target::Edge(edge) => match layout.plan.target(layout.body, edge) {
                target if layout.plan.block(target) != BlockFate::Kept => self.is_dangling = true,
                target if target == layout.body.edges[edge].target => {
                    self.relabel(layout, at, "%", target)
                }
                target => {
                    self.cut_name(at, 1);
                    self.label(layout, target);
                }
            },
            _ => {}
        }
    }

    fn relabel(&mut self, layout: &Layout<'_>, at: usize, sigil: &str, block: BlockId) {
        self.renumber(at, sigil, self.syntax.blocks[block].spelling, layout.blocks[block]);
    }

    #[inline]
    fn renumber(&mut self, at: usize, sigil: &str, old: Spelling, new: Spelling) {
        if let Spelling::Number(number) = new
            && new != old
        {
            self.cut_name(at, sigil.len());
            self.number(sigil, number);
        }
    }

    fn resolve_foreign(&mut self, place: Ref) {
        let (at, text, fates) = (place.at as usize, self.text, self.fates);
        let name = |at: usize| Cursor::new(text, at).name().ok();
        let is_gone = |at| name(at).is_some_and(|name| fates.gone.contains(&*name.global_key()));
        let loses_global = |end| globals_in(text, Span { start: place.at, end }).any(is_gone);
        let (end, replacement) = match place.target {
            Target::Global(old) => return self.renumber_to(at, "@", old, fates.numbers.get(&old)),
            Target::BlockAddress { function } => {
                if let (Some(function), Some(Name::Number(old))) =
                    (name(function as usize), name(at))
                {
                    let key = function.global_key();
                    self.renumber_to(at, "%", old, fates.labels.get(&(&*key, old)));
                }
                return;
            }
            Target::DebugConstant { end } if loses_global(end) => (end, "poison"),
            Target::NodeOperand { end } if loses_global(end) => (end, "null"),
            Target::Directive { end } => (end, ""),
            _ => return,
        };
        self.flush(at);
        self.skip_to(end as usize);
        self.push(replacement);
    }

    fn renumber_to(&mut self, at: usize, sigil: &str, old: u32, new: Option<&u32>) {
        self.renumber(at, sigil, Spelling::Number(old), Spelling::Number(*new.unwrap_or(&old)));
    }
}

/// Whether debug info can no longer name a value. An address in its place might be of a dead symbol.
fn is_lost(layout: &Layout<'_>, used: ValueId) -> bool {
    match layout.plan.operand(used) {
        Operand::Folded(_, constant) => matches!(constant, Constant::Address(_)),
        Operand::Value(value) => match layout.body.values[value].def {
            Def::Constant(_) => false,
            Def::Param(..) | Def::Result(_) => layout.plan.is_gone(layout.body, value),
            _ => true,
        },
    }
}
