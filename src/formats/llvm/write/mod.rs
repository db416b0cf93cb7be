//! Writes a module by splicing its own text.

mod declaration;
mod function;
mod layout;
mod signature;
mod splice;

use bytes::Bytes;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::declaration::declaration;
use self::layout::Layout;
use self::splice::Splicer;
use super::cursor::{Cursor, Parse, indent_start};
use super::scan::BLOCK_ADDRESS;
use super::syntax::{Spelling, Syntax};
use super::{LlvmModule, keys};
use crate::formats::{Item, KeyOf, Part, Written};
use crate::ir::{Body, Plan, Span, SymbolId};

/// How many parts make it worth another thread.
const BATCH: usize = 32;

/// What the removal changes for text that only refers to a symbol.
struct Fates<'p> {
    /// A function with a new signature counts too: a typed pointer to it would be ill-typed.
    gone: FxHashSet<&'p [u8]>,
    /// The new number of each `@N`.
    numbers: FxHashMap<u32, u32>,
    /// The new number of each numbered block whose address is taken, by its function's key.
    labels: FxHashMap<(&'p [u8], u32), u32>,
    key_of: KeyOf<'p>,
}

impl<'p> Fates<'p> {
    fn new(module: &LlvmModule, parts: &'p [Part<'p>], key_of: KeyOf<'p>) -> Self {
        let (mut numbers, mut labels) = (FxHashMap::default(), FxHashMap::default());
        let (mut gone, mut lost_number) = (FxHashSet::default(), false);
        for part in parts {
            match *part {
                Part::Filler(_) => {}
                Part::Dead(item) => {
                    lost_number |= keys::number(&item.header.key).is_some();
                    gone.insert(&item.header.key[..]);
                }
                Part::Live { item, plan, .. } => {
                    let key = &item.header.key[..];
                    if plan.is_some_and(|plan| changes_signature(&item.parsed.lowered.body, plan)) {
                        gone.insert(key);
                    }
                    let next = numbers.len() as u32;
                    numbers.extend(keys::number(key).map(|number| (number, next)));
                    if let Some(plan) = plan.filter(|_| module.taken.contains_key(key)) {
                        labels.extend(taken_labels(item, plan).map(|(old, new)| ((key, old), new)));
                    }
                }
            }
        }
        if !lost_number {
            numbers.clear();
        }
        Self { gone, numbers, labels, key_of }
    }

    fn spell(&self, symbol: SymbolId) -> String {
        let key = &(self.key_of)(symbol);
        let renumbered = keys::number(key).and_then(|old| self.numbers.get(&old));
        renumbered.map_or_else(|| keys::spell(key), |number| format!("@{number}"))
    }
}

fn changes_signature(body: &Body, plan: &Plan) -> bool {
    body.has_code()
        && (plan.drops_result(0)
            || body.params(Body::ENTRY).iter().any(|&p| plan.dropped(p).is_some()))
}

/// The old and new numbers of the blocks whose addresses are taken.
fn taken_labels<'p>(item: Item<'p>, plan: &'p Plan) -> impl Iterator<Item = (u32, u32)> {
    let layout = Layout::new(item, plan);
    let taken = Syntax::of(item).blocks.iter_enumerated().filter(|(_, text)| text.taken);
    taken.filter_map(move |(block, text)| match (text.spelling, layout.blocks[block]) {
        (Spelling::Number(old), Spelling::Number(new)) => Some((old, new)),
        _ => None,
    })
}

pub(super) fn write(module: &LlvmModule, parts: &[Part<'_>], key_of: KeyOf<'_>) -> Parse<Written> {
    let fates = Fates::new(module, parts, key_of);
    let rewrite = |part: &Part<'_>| match *part {
        Part::Filler(text) => filler(module, text, &fates),
        Part::Dead(_) => Ok(Bytes::new()),
        Part::Live { item, plan, .. } => symbol(item, plan, &fates),
    };
    let texts: Vec<_> = parts.par_iter().with_min_len(BATCH).map(rewrite).collect::<Parse<_>>()?;
    let again = parts.iter().zip(&texts).any(|(part, text)| lifts_restriction(module, part, text));
    let has_summary = parts
        .iter()
        .any(|part| matches!(part, Part::Filler(text) if Cursor::new(text, 0).peek() == b'^'));
    let warning = "the module summary would be stale, so it was dropped";
    let warnings = has_summary.then(|| warning.to_owned()).into_iter().collect();
    Ok(Written { pieces: assemble(parts, texts), warnings, again })
}

/// The new text of a symbol, unless other symbols have a say in it, or it in theirs.
pub(super) fn emit_early(
    module: &LlvmModule,
    item: Item<'_>,
    plan: Option<&Plan>,
    key_of: KeyOf<'_>,
) -> Option<Bytes> {
    let syntax = Syntax::of(item);
    let is_alone = !syntax.foreign
        && syntax.unknown.is_none()
        && syntax.restricting.is_empty()
        && !module.taken.contains_key(&item.header.key);
    is_alone.then(|| symbol(item, plan, &Fates::new(module, &[], key_of)).ok())?
}

fn symbol(item: Item<'_>, plan: Option<&Plan>, fates: &Fates<'_>) -> Parse<Bytes> {
    if let Some(emitted) = item.parsed.syntax.downcast_ref::<Bytes>() {
        return Ok(emitted.clone());
    }
    let syntax = Syntax::of(item);
    match plan.filter(|_| !syntax.order.is_empty()) {
        Some(plan) => function::write(item, plan, fates),
        None if syntax.foreign => Ok(Splicer::new(item.text, syntax, fates, None).finish()),
        None => Ok(item.text.clone()),
    }
}

fn filler(module: &LlvmModule, text: &Bytes, fates: &Fates<'_>) -> Parse<Bytes> {
    if !module.fragile_lengths.contains(&text.len()) {
        return Ok(text.clone());
    }
    let cursor = Cursor::new(text, 0);
    if cursor.peek() == b'^' || cursor.word().starts_with(b"uselistorder") {
        return Ok(text.slice(..indent_start(text, cursor.at)));
    }
    let mut syntax = Syntax::default();
    if cursor.peek() == b'!' {
        syntax.note_nodes(text, Span::new(0, text.len()))?;
    }
    Ok(Splicer::new(text, &syntax, fates, None).finish())
}

/// Whether a `musttail` call or a `blockaddress` went, which had kept the reader from allowing more.
fn lifts_restriction(module: &LlvmModule, part: &Part<'_>, written: &[u8]) -> bool {
    let (original, lost_call) = match *part {
        Part::Filler(text) => (text, false),
        Part::Dead(item) | Part::Live { item, plan: None, .. } => (item.text, false),
        Part::Live { item, plan: Some(plan), .. } => {
            (item.text, Syntax::of(item).restricting.iter().any(|&op| plan.removal(op).is_some()))
        }
    };
    let addresses = |text| BLOCK_ADDRESS.find_iter(text).count();
    let may_lose_address =
        !module.taken.is_empty() && original.as_ptr_range() != written.as_ptr_range();
    lost_call || may_lose_address && addresses(written) < addresses(original)
}

/// Puts the parts in order, leaving of each dead symbol the comments that stood before it.
fn assemble(parts: &[Part<'_>], texts: Vec<Bytes>) -> Vec<Bytes> {
    let mut pieces = Vec::with_capacity(texts.len());
    // An edit can leave comments in a filler that a fresh reading gives to the next symbol.
    let mut lead = Vec::new();
    for (part, text) in parts.iter().zip(texts) {
        match part {
            Part::Filler(filler) if Cursor::new(filler, 0).is_done() => {
                lead.extend_from_slice(filler)
            }
            Part::Dead(item) => {
                let cursor = Cursor::new(item.text, 0);
                lead.extend_from_slice(&item.text[..cursor.at]);
                lead.truncate(lasting_length(&lead, cursor.peek() == b'd'));
                flush(&mut lead, &mut pieces);
                let is_open =
                    |last: &Bytes| !last.ends_with(b"\n") && last != super::BYTE_ORDER_MARK;
                if pieces.last().is_some_and(is_open) {
                    lead.extend_from_slice(line_ending(item.text));
                    flush(&mut lead, &mut pieces);
                }
            }
            _ => {
                flush(&mut lead, &mut pieces);
                pieces.extend(Some(text).filter(|text| !text.is_empty()));
            }
        }
    }
    flush(&mut lead, &mut pieces);
    pieces
}

fn flush(lead: &mut Vec<u8>, pieces: &mut Vec<Bytes>) {
    if !lead.is_empty() {
        pieces.push(std::mem::take(lead).into());
    }
}

fn line_ending(text: &[u8]) -> &[u8] {
    [&b"\r\n"[..], b"\n"].into_iter().find(|ending| text.ends_with(ending)).unwrap_or_default()
}

/// How much stays of the comments before a dead symbol. A function takes with it what compilers
/// print there: a blank line, its name, and a list of its attributes.
fn lasting_length(lead: &[u8], is_function: bool) -> usize {
    let lead = &lead[..indent_start(lead, lead.len())];
    let last: Vec<_> = lead.split_inclusive(|&byte| byte == b'\n').rev().take(3).collect();
    let is_blank = |line: &[u8]| line.trim_ascii().is_empty();
    let lists_attributes = |line: &[u8]| line.starts_with(b"; Function Attrs:");
    let lines = match last[..] {
        _ if !is_function => 0,
        [blank, ..] if is_blank(blank) => 1,
        [list, blank, ..] if lists_attributes(list) && is_blank(blank) => 2,
        [list, name, blank]
            if lists_attributes(list) && name.starts_with(b";") && is_blank(blank) =>
        {
            3
        }
        [list, ..] if lists_attributes(list) => 1,
        _ => 0,
    };
    lead.len() - last[..lines].iter().map(|line| line.len()).sum::<usize>()
}
