//! Puts together the module that remains.

mod data;
mod elements;
mod pieces;
mod sections;
mod types;

use fixedbitset::FixedBitSet;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::sections::{is_stripped, warn};
pub(super) use self::types::signature_types;
use super::fragment::{Fragment, Numbering};
use super::layout::Export;
use super::names::{Inner, Renumbered};
use super::rewrite::{Rewritten, rewrite};
use super::space::{PerSpace, Space, Symbol};
use super::{Module, symbol, syntax};
use crate::formats::{ParseError, Part, Written};
use crate::ir::OpId;

/// With `strips`, it leaves out the names and the debug info.
pub(super) fn write(
    module: &Module,
    parts: Vec<&Part<'_>>,
    strips: bool,
) -> Result<Written, ParseError> {
    let planned = parts.par_iter().filter_map(|part| match **part {
        Part::Live { item, plan, .. } => rewrite(module, item, plan?).transpose(),
        _ => None,
    });
    let planned: Vec<_> = planned.collect::<Result<_, _>>()?;
    let emitted = parts.iter().filter_map(|part| match **part {
        Part::Live { item, .. } => syntax(item).rewritten.as_deref(),
        _ => None,
    });
    let (layout, mut output) = (&module.layout, Output::new(module, &parts, strips));
    output.replace_bodies(planned.iter().chain(emitted))?;
    let is_dead = |part: &&Part<'_>| matches!(part, Part::Dead(item) if !item.text.is_empty());
    if output.exports.len() == layout.exports.len()
        && output.start == layout.start
        && output.rewritten.is_empty()
        && !parts.iter().any(is_dead)
    {
        return Ok(output.sections_as_read());
    }
    output.finish()
}

/// What the output holds, by the indices of the input. What is added comes last in its space.
struct Output<'a> {
    module: &'a Module,
    /// A recursion group is at its first type, and a run of data at its first segment.
    items: PerSpace<Vec<Option<Fragment<'a>>>>,
    exports: Vec<&'a Export>,
    start: Option<u32>,
    /// The data objects that stay.
    objects: FixedBitSet,
    function_types: Vec<u32>,
    rewritten: FxHashMap<u32, &'a Rewritten>,
    stubs: FixedBitSet,
    numbering: Numbering,
    strips: bool,
}

impl<'a> Output<'a> {
    fn new(module: &'a Module, parts: &[&Part<'a>], strips: bool) -> Self {
        let layout = &module.layout;
        let mut items = PerSpace::from_fn(|space| vec![None; layout.count(space)]);
        let mut dropped = FxHashSet::<&str>::default();
        let (mut start, mut objects) = (layout.start, FixedBitSet::new());
        for &part in parts {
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
            match (symbol(item.header), part) {
                // Which types stay is known only once the signatures are.
                (Symbol::Item(space, index), Part::Live { .. })
                | (Symbol::Item(space @ Space::Type, index), _) => {
                    let entry = layout.entry(space, index);
                    let bytes = if entry.imported {
                        &layout.binary
                    } else {
                        &layout.binary[entry.range.clone()]
                    };
                    items[space][index as usize] = Some(Fragment::new(bytes, &*syntax(item).sites));
                }
                (Symbol::Object(object), Part::Live { .. }) => {
                    objects.grow_and_insert(object as usize)
                }
                (Symbol::Export(position), Part::Dead(_)) => {
                    dropped.insert(&layout.exports[position as usize].name);
                }
                (Symbol::Start, Part::Live { plan: Some(plan), .. }) => {
                    start = start.filter(|_| plan.keeps(OpId::new(0)));
                }
                _ => {}
            }
        }
        Self {
            module,
            items,
            exports: layout
                .exports
                .iter()
                .filter(|export| !dropped.contains(&*export.name))
                .collect(),
            start,
            objects,
            function_types: layout.functions.clone(),
            rewritten: FxHashMap::default(),
            stubs: FixedBitSet::with_capacity(layout.count(Space::Function)),
            numbering: Numbering::default(),
            strips,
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
            self.rewritten.insert(function, body);
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Written, ParseError> {
        let referenced = self.referenced_functions();
        self.stub_referenced_functions(&referenced);
        self.mend_segments();
        self.declare_referenced_functions(referenced);
        self.cut_data();
        self.collect_types();
        self.numbering = Numbering::from_fn(|space| self.number(space));
        self.sections()
    }

    fn kept(&self, space: Space) -> impl Iterator<Item = (u32, &Fragment<'a>)> {
        (0..).zip(&self.items[space]).filter_map(|(index, item)| Some((index, item.as_ref()?)))
    }

    fn stays(&self, space: Space, index: u32) -> bool {
        let layout = &self.module.layout;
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
