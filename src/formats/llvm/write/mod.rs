//! Writes a module by splicing its own text.

mod block_addresses;
mod declaration;
mod function;
mod layout;
mod signature;
mod splice;
mod variable;

use bytes::Bytes;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::block_addresses::BlockAddresses;
pub(super) use self::declaration::declaration;
use self::layout::Layout;
use self::splice::Splicer;
use super::cursor::{Cursor, Parse, indent_start};
use super::syntax::{Spelling, Syntax};
use super::{LlvmModule, keys};
use crate::formats::{Item, KeyOf, Part, Written};
use crate::ir::{Body, Kind, Plan, Span, SymbolId};

/// How many parts make it worth another thread.
const BATCH: usize = 32;

/// What the removal changes for text that only refers to a symbol.
struct Fates<'p> {
    /// A function with a new signature counts too: a typed pointer to it would be ill-typed.
    gone: FxHashSet<&'p [u8]>,
    /// The new number of each `@N`.
    numbers: FxHashMap<u32, u32>,
    block_addresses: BlockAddresses,
    /// The new number of each numbered block whose address is taken, by its function's key.
    labels: FxHashMap<(&'p [u8], u32), u32>,
    key_of: KeyOf<'p>,
}

impl<'p> Fates<'p> {
    /// As if nothing were renumbered.
    fn new(parts: &'p [Part<'p>], key_of: KeyOf<'p>) -> Self {
        let gone = parts.iter().filter_map(|part| match *part {
            Part::Dead(item) => Some(&item.header.key[..]),
            Part::Live { item, plan: Some(plan), .. } => {
                changes_signature(&item.parsed.lowered.body, plan).then_some(&item.header.key[..])
            }
            _ => None,
        });
        let (numbers, block_addresses, labels) = Default::default();
        Self { gone: gone.collect(), numbers, block_addresses, labels, key_of }
    }

    fn renumber(&mut self, module: &LlvmModule, parts: &'p [Part<'p>]) {
        let mut lost_number = false;
        for part in parts {
            match *part {
                Part::Filler(_) => {}
                Part::Dead(item) => lost_number |= keys::number(&item.header.key).is_some(),
                Part::Live { item, plan, .. } => {
                    let (key, next) = (&item.header.key[..], self.numbers.len() as u32);
                    self.numbers.extend(keys::number(key).map(|number| (number, next)));
                    if let Some(plan) = plan.filter(|_| module.taken.contains_key(key)) {
                        self.renumber_labels(item, plan);
                    }
                }
            }
        }
        if !lost_number {
            self.numbers.clear();
        }
    }

    fn renumber_labels(&mut self, function: Item<'p>, plan: &Plan) {
        let taken = self.block_addresses.blocks_of(function);
        let layout = Layout::new(function, plan, &taken);
        for block in taken.ones() {
            if let (Spelling::Number(old), Spelling::Number(new)) =
                (Syntax::of(function).blocks[block].spelling, layout.blocks[block])
            {
                self.labels.insert((&function.header.key, old), new);
            }
        }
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

pub(super) fn write(module: &LlvmModule, parts: &[Part<'_>], key_of: KeyOf<'_>) -> Parse<Written> {
    let mut fates = Fates::new(parts, key_of);
    if !module.taken.is_empty() {
        fates.block_addresses = BlockAddresses::find(parts, |part| rewrite(module, part, &fates))?;
    }
    fates.renumber(module, parts);
    let texts = parts.par_iter().with_min_len(BATCH).map(|part| rewrite(module, part, &fates));
    Ok(Written { pieces: assemble(parts, texts.collect::<Parse<_>>()?), ..Written::default() })
}

fn rewrite(module: &LlvmModule, part: &Part<'_>, fates: &Fates<'_>) -> Parse<Bytes> {
    match *part {
        Part::Filler(text) => filler(module, text, fates),
        Part::Dead(_) => Ok(Bytes::new()),
        Part::Live { item, plan, .. } => symbol(item, plan, fates),
    }
}

/// The new text of a symbol, unless other symbols have a say in it, or it in theirs.
pub(super) fn emit_early(
    module: &LlvmModule,
    item: Item<'_>,
    plan: Option<&Plan>,
    key_of: KeyOf<'_>,
) -> Option<Bytes> {
    let syntax = Syntax::of(item);
    let is_alone =
        !syntax.foreign && syntax.unknown.is_none() && !module.taken.contains_key(&item.header.key);
    is_alone.then(|| symbol(item, plan, &Fates::new(&[], key_of)).ok())?
}

fn symbol(item: Item<'_>, plan: Option<&Plan>, fates: &Fates<'_>) -> Parse<Bytes> {
    if let Some(emitted) = item.parsed.syntax.downcast_ref::<Bytes>() {
        return Ok(emitted.clone());
    }
    let syntax = Syntax::of(item);
    match (plan, item.header.kind) {
        (Some(plan), Kind::Function) => function::write(item, plan, fates),
        (Some(plan), Kind::Global) => variable::write(item, plan, fates),
        _ if syntax.foreign => Ok(Splicer::new(item.text, syntax, fates, None).finish()),
        _ => Ok(item.text.clone()),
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
                    |last: &Bytes| line_ending(last).is_empty() && last != super::BYTE_ORDER_MARK;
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
    [&b"\r\n"[..], b"\n", b"\r"]
        .into_iter()
        .find(|ending| text.ends_with(ending))
        .unwrap_or_default()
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
