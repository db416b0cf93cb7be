//! Turns the addresses that a region refers to into edges to other regions and to imports.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::boundaries::Boundaries;
use super::image::{FIRST_IMPORT, IMPORT_STRIDE, Image, Pointer, Role, pointers_in};
use super::parse::Program;
use super::references::{Certainty, Reference, SMALL_NUMBERS, Use};
use super::regions::{Content, Region, Regions, is_accidental};
use super::{code, strings};
use crate::ir::UseKind;

/// No entry of a procedure linkage table is longer.
const STUB_BYTES: u64 = 32;

/// How far before an array a compiler may place the address that it indexes from: for a loop,
/// and for a table of a `switch`, whose first case it folds into the displacement.
const LOOP_BIAS: u64 = 32;
const CASE_BIAS: u64 = 1024;

/// How many regions one thread takes at a time.
const BATCH: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    /// The offset of the instruction or word.
    pub at: u32,
    /// A position among the regions, then the imports, then the absolute symbols.
    pub to: u32,
    pub kind: UseKind,
    /// It counts only if nothing else keeps its target alive.
    pub is_doubtful: bool,
}

pub struct Resolver<'a> {
    pub program: &'a Program<'a>,
    pub regions: &'a Regions,
    pub boundaries: &'a [Boundaries],
    /// What exception tables need, sorted.
    pub needs: &'a [Pointer],
}

/// The edges of one region, as far as they have been found.
struct Found<'a> {
    source: &'a Region,
    position: usize,
    edges: Vec<Edge>,
}

impl Found<'_> {
    fn add(&mut self, at: u32, to: usize, kind: UseKind, is_doubtful: bool) {
        if to != self.position {
            self.edges.push(Edge { at, to: to as u32, kind, is_doubtful });
        }
    }
}

impl Resolver<'_> {
    /// The edges of each region, sorted.
    pub fn edges(&self) -> Vec<Vec<Edge>> {
        let batches = self.regions.list.par_chunks(BATCH).enumerate();
        let of_batch = |(batch, regions): (usize, &[Region])| {
            let mut stubs = FxHashMap::default();
            let positions = batch * BATCH..batch * BATCH + regions.len();
            positions.map(move |position| self.edges_of(position, &mut stubs))
        };
        batches.flat_map_iter(of_batch).collect()
    }

    fn image(&self) -> &Image {
        &self.program.image
    }

    fn edges_of(&self, position: usize, stubs: &mut FxHashMap<u64, u64>) -> Vec<Edge> {
        let source = &self.regions.list[position];
        let edges = Vec::with_capacity(source.scan.references.len());
        let (mut found, markers) =
            (Found { source, position, edges }, self.markers_used_by(source));
        let emitted = pointers_in(&self.program.emitted, source.addresses.clone());
        for &reference in &source.scan.references {
            let is_marker = reference.kind == Use::Address && markers.contains(&reference.target);
            // Where the linker kept relocations, a word without one is only a number.
            let is_refuted = reference.certainty != Certainty::Certain
                && !source.is_code()
                && self.program.has_emitted_for(source.addresses.start)
                && emitted
                    .binary_search_by_key(&u64::from(reference.at), |it| {
                        it.at - source.addresses.start
                    })
                    .is_err();
            let certainty =
                if is_marker || is_refuted { Certainty::Doubtful } else { reference.certainty };
            self.add_reference(&mut found, Reference { certainty, ..reference }, stubs);
        }
        self.add_continuation(&mut found);
        self.add_unseen(
            &mut found,
            pointers_in(self.needs, source.addresses.clone()),
            UseKind::Requires,
        );
        let kind = if source.is_code() { UseKind::Requires } else { UseKind::Address };
        self.add_unseen(&mut found, emitted, kind);
        found.edges.sort_unstable();
        found.edges.dedup();
        found.edges
    }

    /// The addresses that a function takes only as the bounds of a loop over a table or over memory,
    /// though a variable may happen to start there.
    fn markers_used_by(&self, source: &Region) -> Vec<u64> {
        let takes = |address| source.scan.references.iter().any(|it| it.target == address);
        let pairs = self.boundaries.iter().filter(|_| source.is_code());
        let pairs = pairs.filter(|pair| takes(pair.addresses.end) && takes(pair.addresses.start));
        let markers = pairs.flat_map(|Boundaries { addresses, is_table }| {
            [(!is_table || addresses.is_empty()).then_some(addresses.start), Some(addresses.end)]
        });
        markers.flatten().collect()
    }

    fn add_reference(
        &self,
        found: &mut Found<'_>,
        mut reference: Reference,
        stubs: &mut FxHashMap<u64, u64>,
    ) {
        let mut holder = self.regions.at(reference.target);
        if holder.is_none() && self.image().role_at(reference.target) == Some(Role::Plt) {
            let stub = reference.target;
            reference.target = *stubs.entry(stub).or_insert_with(|| self.past_stubs(stub));
            holder = self.regions.at(reference.target);
        }
        let Reference { at, target, kind, certainty } = reference;
        match holder {
            _ if matches!(kind, Use::AddressTable | Use::OffsetTable) => {
                holder.into_iter().for_each(|table| self.add_cases(found, reference, table));
            }
            Some(to) if to == found.position => {
                let is_start = self.image().without_mode(target) == found.source.addresses.start;
                if is_start && found.source.is_code() && matches!(kind, Use::Call | Use::Address) {
                    let is_doubtful = certainty != Certainty::Certain && kind != Use::Call;
                    found.edges.push(Edge { at, to: to as u32, kind: kind.kind(), is_doubtful });
                }
            }
            Some(to) => {
                if let Some(is_doubtful) =
                    self.doubt(found.source, reference, &self.regions.list[to])
                {
                    found.add(at, to, kind.kind(), is_doubtful);
                }
            }
            None => {
                if let Some(to) = self.outside(reference) {
                    found.add(at, to, kind.kind(), certainty == Certainty::Doubtful);
                }
            }
        }
        if found.source.is_code() && matches!(kind, Use::Address | Use::Load) {
            self.add_biased(found, reference, holder);
        }
    }

    /// Whether a reference into a region is doubtful, or `None` if it is no reference after all.
    fn doubt(&self, source: &Region, reference: Reference, holder: &Region) -> Option<bool> {
        let Reference { target, kind, certainty, .. } = reference;
        let is_thumb = holder.content == Content::Code { is_thumb: true };
        let is_start = target == holder.addresses.start | u64::from(is_thumb);
        match (certainty, holder.is_code()) {
            (_, true) if kind == Use::Call || is_start && certainty != Certainty::Derived => {
                Some(certainty == Certainty::Doubtful)
            }
            // A table of labels belongs to their function, and does not keep it.
            (Certainty::Certain, true) => Some(!source.is_code()),
            (_, true) => None,
            (Certainty::Derived, _) => {
                (holder.is_named() || !holder.scan.is_padding).then_some(false)
            }
            (Certainty::Number | Certainty::Doubtful, _) if target == 0 => None,
            (Certainty::Number, _) if target < SMALL_NUMBERS && !is_start => {
                Some(holder.is_sized || is_accidental(self.image(), source, target))
            }
            _ => Some(certainty == Certainty::Doubtful),
        }
    }

    /// The import or the absolute symbol that a reference is to.
    fn outside(&self, reference: Reference) -> Option<usize> {
        let (symbols, first) = (&self.program.symbols, self.regions.list.len());
        let import = reference.target.checked_sub(FIRST_IMPORT).map(|it| it / IMPORT_STRIDE);
        if let Some(import) = import.filter(|&import| import < symbols.imports.len() as u64) {
            return Some(first + import as usize);
        }
        let address = Some(self.image().without_mode(reference.target));
        let address = address.filter(|_| reference.kind == Use::Call)?;
        let found = symbols.absolute.binary_search_by_key(&address, |symbol| symbol.0).ok()?;
        Some(first + symbols.imports.len() + found)
    }

    /// Where an entry of the procedure linkage table leads. One stub may go on to another.
    fn past_stubs(&self, entry: u64) -> u64 {
        let image = self.image();
        let onward = |&stub: &u64| {
            let start = Some(image.without_mode(stub))
                .filter(|&it| image.role_at(it) == Some(Role::Plt))?;
            let references = code::scan(image, start..start + STUB_BYTES, start != stub).references;
            references.iter().find(|it| it.kind == Use::Call).map(|it| it.target)
        };
        std::iter::successors(Some(entry), onward).take(3).last().unwrap_or(entry)
    }

    /// Adds the cases of a jump table that lie outside the function, as in its cold part.
    fn add_cases(&self, found: &mut Found<'_>, jump: Reference, table: usize) {
        let (image, table) = (self.image(), &self.regions.list[table]);
        let size = if jump.kind == Use::OffsetTable { 4 } else { image.word };
        let case = |entry: u64| match jump.kind {
            Use::OffsetTable => {
                Some(image.add(jump.target, image.unsigned_at(entry, 4)? as i32 as u64))
            }
            _ => image.pointer_at(entry),
        };
        let entries = (jump.target..table.addresses.end).step_by(size as usize);
        let cases = entries.filter(|_| !table.is_code()).take(usize::from(u16::MAX));
        let cases = cases.map_while(|entry| self.regions.at(case(entry)?));
        let mut cases: Vec<_> = cases.take_while(|&it| self.regions.list[it].is_code()).collect();
        // A case that cannot happen may be placed at the function's very end.
        cases.retain(|&case| case != found.position + 1);
        cases.into_iter().for_each(|case| found.add(jump.at, case, UseKind::Call, false));
    }

    /// An address such as `array - 8` lies in whatever comes before the array.
    fn add_biased(&self, found: &mut Found<'_>, reference: Reference, holder: Option<usize>) {
        let (target, list) = (reference.target, &self.regions.list);
        let bias = match (reference.certainty, reference.kind) {
            (Certainty::Number, Use::Load) => CASE_BIAS,
            (Certainty::Number | Certainty::Certain, Use::Address) => LOOP_BIAS,
            _ => return,
        };
        if holder.is_some_and(|it| {
            list[it].is_code() || list[it].is_named() && list[it].addresses.start == target
        }) {
            return;
        }
        // The function's own jump table is what it seems to be.
        let first_entry = self.image().pointer_at(target).filter(|_| reference.kind == Use::Load);
        if first_entry.is_some_and(|case| found.source.addresses.contains(&case)) {
            return;
        }
        let next = holder.map_or_else(|| self.regions.after(target), |holder| holder + 1);
        let near = list
            .iter()
            .enumerate()
            .skip(next)
            .take_while(|(_, it)| it.addresses.start - target <= bias);
        for (array, _) in near.filter(|(_, it)| it.is_named() && !it.is_code()) {
            found.add(reference.at, array, reference.kind.kind(), true);
        }
    }

    /// Hand-written code may run on into the next function, or have several entries. A string may
    /// run on into a shorter one.
    fn add_continuation(&self, found: &mut Found<'_>) {
        let Found { source, position, .. } = *found;
        let following = self.regions.list.iter().enumerate().skip(position + 1).take(2);
        let mut following = following.filter(|(_, it)| it.is_named() || !it.scan.is_padding);
        let Some((next, region)) = following.next().filter(|it| it.1.section == source.section)
        else {
            return;
        };
        let has_tail = || {
            let whole = || strings::with_tail(self.image(), source.addresses.start, source.len());
            !source.is_code() && !source.is_named() && whole().len() as u64 > source.len()
        };
        match source.scan.runs_on {
            Some(at) if region.is_code() => found.add(at, next, UseKind::Call, false),
            _ if source.continues || has_tail() => found.add(0, next, UseKind::Requires, true),
            _ => {}
        }
    }

    /// Adds edges for the pointers to what the region has no edge to yet.
    fn add_unseen(&self, found: &mut Found<'_>, pointers: &[Pointer], kind: UseKind) {
        if pointers.is_empty() {
            return;
        }
        let seen = found.edges.iter().filter(|edge| !edge.is_doubtful);
        let mut seen: rustc_hash::FxHashSet<_> = seen.map(|edge| edge.to as usize).collect();
        for &Pointer { at, target } in pointers {
            let at = (at - found.source.addresses.start) as u32;
            let reference =
                Reference { at, target, kind: Use::Requires, certainty: Certainty::Certain };
            let to = self.regions.at(target).or_else(|| self.outside(reference));
            to.into_iter()
                .filter(|&to| seen.insert(to))
                .for_each(|to| found.add(at, to, kind, false));
        }
    }
}
