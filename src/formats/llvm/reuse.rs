//! Carries what was read from a symbol over to a text that a compiler has only renumbered.

use std::iter::zip;

use index_vec::{IndexVec, index_vec};
use memchr::{memchr_iter, memrchr, memrchr2};

use super::LlvmModule;
use super::cursor::{Cursor, Name, is_name_byte};
use super::syntax::{Lookup, Question, Spelling, Syntax, Target};
use crate::formats::{Item, Parsed, Reuse};
use crate::ir::{Lowered, Namer, Slot, Span};

/// `None` if the symbol must be read again.
pub(super) fn reuse(module: &LlvmModule, old: Item<'_>, text: &[u8]) -> Option<Reuse> {
    let syntax = Some(Syntax::of(old)).filter(|syntax| !syntax.contextual)?;
    let holds =
        |syntax: &Syntax| syntax.lookups.iter().all(|&lookup| still_holds(module, text, lookup));
    if old.text == text {
        return holds(syntax).then_some(Reuse::Same);
    }
    let shifts = Shifts::between(old.text, text)?;
    let syntax = shifts.syntax(syntax, text).filter(holds)?;
    let lowered = shifts.lowered(&old.parsed.lowered, text)?;
    Some(Reuse::Adjusted(Parsed { lowered, syntax: Box::new(syntax) }))
}

fn still_holds(module: &LlvmModule, text: &[u8], lookup: Lookup) -> bool {
    let mut cursor = Cursor::new(text, lookup.at as usize);
    let answer = match lookup.question {
        Question::AttributeGroup => cursor.numbered(b'#').map(|group| module.group(group).bits()),
        Question::LoopIsFinite => Some(module.metadata().loop_is_finite(cursor).into()),
        Question::Layout => Some(module.layout(cursor).map_or(0, |layout| layout.fingerprint)),
    };
    answer == Some(lookup.answer)
}

/// The old and new ends of each renumbered token.
struct Shifts(Vec<(u32, u32)>);

impl Shifts {
    /// `None` if the texts differ in more than `!N`, `#N`, `@N` and the `N` of `@name.N`.
    fn between(old: &[u8], new: &[u8]) -> Option<Self> {
        let (mut shifts, mut ends, mut is_quoted) = (Vec::new(), (0, 0), false);
        loop {
            let (old_rest, new_rest) = (&old[ends.0..], &new[ends.1..]);
            let common = common_prefix(old_rest, new_rest);
            if common == old_rest.len() && common == new_rest.len() {
                return Some(Self(shifts));
            }
            let sigil = old_rest[..common].iter().rposition(|&byte| !is_name_byte(byte))?;
            let line = memrchr2(b'\n', b'\r', &old_rest[..sigil]);
            let quotes = memchr_iter(b'"', &old_rest[line.unwrap_or(0)..sigil]).count();
            is_quoted = (is_quoted && line.is_none()) ^ (quotes % 2 == 1);
            let (before, after) = (name_at(old_rest, sigil + 1), name_at(new_rest, sigil + 1));
            if is_quoted || !is_renumbered(old_rest[sigil], before, after) {
                return None;
            }
            ends = (ends.0 + sigil + 1 + before.len(), ends.1 + sigil + 1 + after.len());
            shifts.push((ends.0 as u32, ends.1 as u32));
        }
    }

    fn offset(&self, at: &mut u32) {
        if let Some(&(old, new)) = self.0[..self.0.partition_point(|&(old, _)| old <= *at)].last() {
            *at = *at - old + new;
        }
    }

    fn span(&self, span: &mut Span) {
        self.offset(&mut span.start);
        self.offset(&mut span.end);
    }

    fn spelling(&self, spelling: &mut Spelling) {
        if let Spelling::At(at) = spelling {
            self.offset(at);
        }
    }

    fn syntax(&self, old: &Syntax, text: &[u8]) -> Option<Syntax> {
        let mut syntax = old.clone();
        for place in &mut syntax.refs {
            self.offset(&mut place.at);
            match &mut place.target {
                Target::Global(number) => {
                    *number = Cursor::new(text, place.at as usize).numbered(b'@')?
                }
                Target::BlockAddress { function: at }
                | Target::DebugConstant { end: at }
                | Target::NodeOperand { end: at }
                | Target::Directive { end: at } => self.offset(at),
                _ => {}
            }
        }
        syntax.values.iter_mut().for_each(|spelling| self.spelling(spelling));
        for block in &mut syntax.blocks {
            self.spelling(&mut block.spelling);
            self.span(&mut block.label);
        }
        syntax.lookups.iter_mut().for_each(|lookup| self.offset(&mut lookup.at));
        self.offset(&mut syntax.body);
        Some(syntax)
    }

    fn lowered(&self, old: &Lowered, text: &[u8]) -> Option<Lowered> {
        let mut spans = old.spans.clone();
        spans.ops.iter_mut().for_each(|span| self.span(span));
        spans.phis.iter_mut().for_each(|(_, span)| self.span(span));
        spans.symbol_uses.iter_mut().for_each(|at| self.offset(at));
        // Each slot must still stand for one name, and each name have one slot.
        let mut keys: IndexVec<Slot, Option<Vec<u8>>> = index_vec![None; old.names.slots().len()];
        for (symbol_use, &at) in zip(old.body.symbol_uses.iter(), spans.symbol_uses.iter()) {
            let mut cursor = Cursor::new(text, at as usize);
            let kept = || Name::Text(old.names.key(symbol_use.slot).into());
            let name = if cursor.peek() == b'@' { cursor.name().ok()? } else { kept() };
            let key = name.global_key();
            (*keys[symbol_use.slot].get_or_insert_with(|| key.to_vec()) == *key).then_some(())?;
        }
        let mut namer = Namer::default();
        for (slot, key) in keys.iter_enumerated() {
            (namer.slot(key.as_deref()?, old.names.is_required(slot)) == slot).then_some(())?;
        }
        Some(Lowered { body: old.body.clone(), names: namer.names(), spans })
    }
}

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let (a_blocks, b_blocks) = (a.as_chunks::<16>().0, b.as_chunks::<16>().0);
    let whole = 16 * zip(a_blocks, b_blocks).take_while(|(a, b)| a == b).count();
    whole + zip(&a[whole..], &b[whole..]).take_while(|(a, b)| a == b).count()
}

fn name_at(text: &[u8], start: usize) -> &[u8] {
    &text[start..][..text[start..].iter().take_while(|&&byte| is_name_byte(byte)).count()]
}

fn is_renumbered(sigil: u8, before: &[u8], after: &[u8]) -> bool {
    let is_number =
        |name: &[u8]| name.len() < 10 && !name.is_empty() && name.iter().all(u8::is_ascii_digit);
    let stem = |name: &'_ [u8]| {
        memrchr(b'.', name).filter(|&dot| is_number(&name[dot + 1..])).unwrap_or(name.len())
    };
    let (before_stem, after_stem) = (&before[..stem(before)], &after[..stem(after)]);
    let is_plain = before_stem.first().is_some_and(|first| !first.is_ascii_digit())
        && !before.starts_with(b"llvm");
    before != after
        && match sigil {
            b'!' | b'#' | b'@' if is_number(before) => is_number(after),
            b'@' => before_stem == after_stem && is_plain,
            _ => false,
        }
}
