//! Puts together the module that remains.

mod elements;
mod pieces;
mod sections;
mod types;

use fixedbitset::FixedBitSet;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::types::signature_types;
use super::fragment::{Fragment, Numbering};
use super::layout::Export;
use super::mentions::is_collected;
use super::names::{Inner, Renumbered};
use super::rewrite::{Rewritten, rewrite};
use super::space::{PerSpace, Space, Symbol};
use super::{Wasm, symbol, syntax};
use crate::formats::{ParseError, Part, Written};
use crate::ir::Kind;

pub(super) fn write(wasm: &Wasm, parts: &[Part<'_>]) -> Result<Written, ParseError> {
    let unchanged = || Written { pieces: vec![wasm.layout.binary.clone()], ..Written::default() };
    let planned = parts.par_iter().filter_map(|part| match *part {
        Part::Live { item, plan, .. } => rewrite(wasm, item, plan?).transpose(),
        _ => None,
    });
    let planned: Vec<_> = planned.collect::<Result<_, _>>()?;
    let emitted = parts.iter().filter_map(|part| match *part {
        Part::Live { item, .. } => syntax(item).rewritten.as_deref(),
        _ => None,
    });
    let mut output = Output::new(wasm, parts, |part| matches!(part, Part::Live { .. }));
    let drops_exports = output.exports.len() < wasm.layout.exports.len();
    output.replace_bodies(planned.iter().chain(emitted))?;
    let is_dead = |part: &Part<'_>| matches!(part, Part::Dead(item) if !item.text.is_empty());
    if !drops_exports && output.rewritten.is_empty() && !parts.iter().any(is_dead) {
        return Ok(unchanged());
    }
    let (written, size) = output.finish()?;
    if size <= wasm.layout.binary.len() {
        return Ok(written);
    }
    // The `drop`s and types that removal takes can outweigh it, in a module with little to lose.
    let mut written =
        if drops_exports { Output::new(wasm, parts, |_| true).finish()?.0 } else { unchanged() };
    written.again = drops_exports;
    written
        .warnings
        .push("the dead code stays, because removing it would make the module larger".into());
    Ok(written)
}

/// What the output holds, by the indices of the input. What is added comes last in its space.
struct Output<'a> {
    wasm: &'a Wasm,
    /// A recursion group is at its first type, and a run of data at its first segment.
    items: PerSpace<Vec<Option<Fragment<'a>>>>,
    exports: Vec<&'a Export>,
    function_types: Vec<u32>,
    rewritten: FxHashMap<u32, &'a Rewritten>,
    stubs: FixedBitSet,
    numbering: Numbering,
    again: bool,
}

impl<'a> Output<'a> {
    fn new(wasm: &'a Wasm, parts: &[Part<'a>], stays: impl Fn(&Part<'_>) -> bool) -> Self {
        let layout = &wasm.layout;
        let mut items = PerSpace::from_fn(|space| vec![None; layout.count(space)]);
        let mut dropped = FxHashSet::<&str>::default();
        for part in parts {
            let item = match *part {
                Part::Filler(_) => continue,
                Part::Dead(item) => {
                    dropped.extend(item.header.exports.iter().map(|export| &*export.name));
                    item
                }
                Part::Live { item, dropped_exports, .. } => {
                    dropped.extend(
                        dropped_exports.iter().map(|&at| &*item.header.exports[at as usize].name),
                    );
                    item
                }
            };
            if let Symbol::Item(space, index) = symbol(item.header)
                && (stays(part) || is_collected(space))
            {
                let bytes =
                    if item.header.kind == Kind::Import { &layout.binary } else { item.text };
                items[space][index as usize] = Some(Fragment::new(bytes, &*syntax(item).sites));
            }
        }
        Self {
            wasm,
            items,
            exports: layout
                .exports
                .iter()
                .filter(|export| !dropped.contains(&*export.name))
                .collect(),
            function_types: layout.functions.clone(),
            rewritten: FxHashMap::default(),
            stubs: FixedBitSet::with_capacity(layout.count(Space::Function)),
            numbering: Numbering::default(),
            again: !wasm.relocations.is_empty(),
        }
    }

    fn replace_bodies(
        &mut self,
        bodies: impl Iterator<Item = &'a Rewritten>,
    ) -> Result<(), ParseError> {
        let mut signatures = None;
        for body @ &Rewritten { function, ref entry, .. } in bodies {
            if body.signature.contains(&false) {
                let known = signatures.get_or_insert_with(|| self.plain_signatures());
                self.function_types[function as usize] =
                    self.narrowed(function, &body.signature, known)?;
            }
            self.items[Space::Function][function as usize] =
                Some(Fragment::new(&entry.bytes, &*entry.sites));
            self.again |= body.again;
            self.rewritten.insert(function, body);
        }
        Ok(())
    }

    /// Also gives the size, not counting a declaration that a dropped export forces.
    fn finish(mut self) -> Result<(Written, usize), ParseError> {
        self.mend_segments();
        let forced = self.declare_referenced_functions();
        self.collect_types_and_memories();
        self.numbering = Numbering::from_fn(|space| self.number(space));
        let written = self.sections()?;
        let size = written.pieces.iter().map(|piece| piece.len()).sum::<usize>() - forced;
        Ok((written, size))
    }

    fn kept(&self, space: Space) -> impl Iterator<Item = (u32, &Fragment<'a>)> {
        (0..).zip(&self.items[space]).filter_map(|(index, item)| Some((index, item.as_ref()?)))
    }

    fn stays(&self, space: Space, index: u32) -> bool {
        let layout = &self.wasm.layout;
        let is_added = index as usize >= layout.count(space);
        let owner = if is_added { index } else { layout.entry(space, index).index };
        self.items[space][owner as usize].is_some()
    }

    fn number(&self, space: Space) -> Vec<Option<u32>> {
        let mut numbers = 0..;
        let indices = 0..self.items[space].len() as u32;
        indices.map(|index| self.stays(space, index).then(|| numbers.next()).flatten()).collect()
    }
}

impl Renumbered for Output<'_> {
    fn numbering(&self) -> &Numbering {
        &self.numbering
    }

    fn is_stub(&self, function: u32) -> bool {
        self.stubs.contains(function as usize)
    }

    fn inner(&self, function: u32, inner: Inner, index: u32) -> Option<u32> {
        let Some(Rewritten { locals, labels, .. }) = self.rewritten.get(&function) else {
            return Some(index);
        };
        match inner {
            Inner::Locals => {
                Some(locals[locals.binary_search_by_key(&index, |local| local.0).ok()?].1)
            }
            Inner::Labels => *labels.get(index as usize)?,
        }
    }
}
