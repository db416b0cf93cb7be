//! Takes the dead functions out of the element segments that stay, and puts stubs in the place
//! of those that something still refers to.

use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use super::Output;
use crate::formats::wasm::STUB;
use crate::formats::wasm::fragment::{Fragment, number_len};
use crate::formats::wasm::layout::Export;
use crate::formats::wasm::segments::{Listed, Mode, Segment};
use crate::formats::wasm::space::Space;

const REF_FUNC: u8 = 0xd2;
/// The flags of a declarative segment of function indices, and their kind.
const DECLARATIVE_FUNCTIONS: [u8; 2] = [3, 0];

impl Output<'_> {
    /// The functions that a `ref.func` names in the code that stays.
    pub(super) fn referenced_functions(&self) -> FixedBitSet {
        let bodies = self.items[Space::Function].par_iter().with_min_len(1024).flatten();
        let references = bodies.flat_map_iter(|body| {
            let functions = body.sites.iter().filter(|site| site.space == Space::Function);
            functions.filter(|site| body.bytes[site.at as usize - 1] == REF_FUNC)
        });
        let mut referenced = FixedBitSet::with_capacity(self.items[Space::Function].len());
        referenced.extend(references.map(|site| site.index as usize).collect::<Vec<_>>());
        referenced
    }

    /// A reference that is never called still needs a function of its type.
    pub(super) fn stub_referenced_functions(&mut self, in_code: &FixedBitSet) {
        let in_globals = self.kept(Space::Global).flat_map(|(_, it)| it.indices(Space::Function));
        let referenced: Vec<_> = in_globals.map(|it| it as usize).chain(in_code.ones()).collect();
        for function in referenced {
            if self.items[Space::Function][function].is_none() {
                self.stub(function);
            }
        }
    }

    fn stub(&mut self, function: usize) {
        self.items[Space::Function][function] = Some(Fragment::new(STUB, Vec::new()));
        self.stubs.insert(function);
    }

    pub(super) fn mend_segments(&mut self) {
        let layout = &self.module.layout;
        let mut live = FixedBitSet::with_capacity(layout.count(Space::Function));
        live.extend(self.kept(Space::Function).map(|(function, _)| function as usize));
        let is_live = |function: u32| live.contains(function as usize);
        for (index, segment) in layout.segments.iter().enumerate() {
            let functions = segment.listed.iter().map(|item| item.function);
            let Some(original) = self.items[Space::Element][index].take() else { continue };
            // No call matches the type of a dead entry, so one of them can stand for all.
            // Null would not do: a call that finds it traps in another way.
            let stub = functions.filter(|&function| !is_live(function)).min();
            let stub = stub.filter(|_| segment.mode != Mode::Declared);
            if let Some(stub) = stub {
                self.stub(stub as usize);
            }
            let replacement = |function| if is_live(function) { Some(function) } else { stub };
            self.items[Space::Element][index] = Some(relisted(segment, &original, replacement));
        }
    }

    /// `ref.func` may name only a function that the module also names outside its code.
    pub(super) fn declare_referenced_functions(&mut self, mut missing: FixedBitSet) {
        let items = [Space::Table, Space::Global, Space::Element]
            .into_iter()
            .flat_map(|space| self.kept(space));
        let is_function = |export: &&Export| export.space == Space::Function;
        let exported = self.exports.iter().copied().filter(is_function);
        (items.flat_map(|(_, item)| item.indices(Space::Function)))
            .chain(exported.map(|export| export.index))
            .for_each(|function| missing.remove(function as usize));
        if missing.is_clear() {
            return;
        }
        let mut segment = Fragment::default();
        segment.bytes.to_mut().extend(DECLARATIVE_FUNCTIONS);
        segment.encode(missing.count_ones(..));
        missing.ones().for_each(|function| segment.index(Space::Function, function as u32));
        self.items[Space::Element].push(Some(segment));
    }
}

/// The segment with each listed function replaced, or left out.
fn relisted(
    segment: &Segment,
    original: &Fragment<'_>,
    replacement: impl Fn(u32) -> Option<u32>,
) -> Fragment<'static> {
    let gone = segment.listed.iter().filter(|item| replacement(item.function).is_none()).count();
    let (mut out, mut done) = (original.part(0..segment.len_range.start), segment.len_range.end);
    out.encode(segment.len as usize - gone);
    for &Listed { function, at, .. } in &segment.listed {
        let (start, margin) = (at as usize, usize::from(segment.expressions));
        let end = start + number_len(&original.bytes[start..]);
        if let Some(function) = replacement(function) {
            out.copy(original, done..start);
            out.index(Space::Function, function);
            done = end;
        } else {
            out.copy(original, done..start - margin);
            done = end + margin;
        }
    }
    out.copy(original, done..original.bytes.len());
    out
}
