//! Cuts data segments into objects, by the symbols that a linker has left in the module.
//!
//! Without those nothing is cut: a number in the code cannot be told from an address.

use std::ops::Range;

use wasmparser::{SymbolFlags, SymbolInfo};

use super::layout::Layout;
use super::space::Space;

/// Code may walk any other segment from `__start_NAME` to `__stop_NAME`, or copy it for each thread.
const DIVISIBLE: [&str; 3] = [".rodata", ".data", ".bss"];

/// A variable or constant, or several that overlap, as strings with a common ending do.
pub(super) struct Object {
    pub segment: u32,
    /// In the file, with the padding after it.
    pub range: Range<usize>,
    pub address: u64,
    /// `None` for bytes that no symbol covers.
    pub name: Option<Box<str>>,
    /// It may be used in a way that no relocation shows.
    pub is_kept: bool,
}

/// Sorted by address, and so by segment. They cover each segment that is cut from end to end.
#[derive(Default)]
pub(super) struct Objects(pub Vec<Object>);

/// A symbol's bytes, counted from its segment's start.
struct Extent<'a> {
    range: Range<usize>,
    name: &'a str,
    is_kept: bool,
}

impl Objects {
    /// `None` if the symbols do not fit the data.
    pub fn new(layout: &Layout, symbols: &[SymbolInfo<'_>], names: &[&str]) -> Option<Self> {
        let mut objects = Self::default();
        if !is_laid_out_in_order(layout) {
            return Some(objects);
        }
        let mut extents: Vec<_> = layout.data.iter().map(|_| Vec::new()).collect();
        for symbol in symbols {
            if let &SymbolInfo::Data { flags, name, symbol: Some(place) } = symbol
                && !flags.contains(SymbolFlags::ABSOLUTE)
                && place.size > 0
                && let Some(segment) = layout.data.get(place.index as usize)
            {
                let range = place.offset as usize..place.offset as usize + place.size as usize;
                (range.end <= segment.bytes.len()).then_some(())?;
                let is_kept = flags.intersects(SymbolFlags::EXPORTED | SymbolFlags::NO_STRIP);
                extents[place.index as usize].push(Extent { range, name, is_kept });
            }
        }
        for ((segment, extents), name) in (0..).zip(extents).zip(names) {
            let is_within = |kind: &&str| {
                name.strip_prefix(kind).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            };
            if DIVISIBLE.iter().any(is_within) && !layout.is_in_run(segment) {
                objects.cut(layout, segment, extents);
            }
        }
        // The linker exports a variable as a constant global that holds its address.
        for global in layout.globals.iter().filter(|global| !global.ty.mutable) {
            if let Some(object) = global.initial.and_then(|address| objects.at(address)) {
                objects.0[object as usize].is_kept = true;
            }
        }
        Some(objects)
    }

    fn cut(&mut self, layout: &Layout, segment: u32, mut extents: Vec<Extent<'_>>) {
        let data = &layout.data[segment as usize];
        let Some(base) = data.address.filter(|_| !extents.is_empty()) else { return };
        let (bytes, first) = (&layout.binary[data.bytes.clone()], self.0.len());
        let object = |range: Range<usize>, name: Option<&str>, is_kept| Object {
            segment,
            address: base + range.start as u64,
            range: data.bytes.start + range.start..data.bytes.start + range.end,
            name: name.map(Box::from),
            is_kept,
        };
        extents.sort_by_key(|extent| (extent.range.start, usize::MAX - extent.range.end));
        let mut done = 0;
        for extent in extents.into_iter().map(Some).chain([None]) {
            let start = extent.as_ref().map_or(bytes.len(), |extent| extent.range.start);
            if done < start {
                match self.0[first..].last_mut() {
                    Some(last) if bytes[done..start].iter().all(|&byte| byte == 0) => {
                        last.range.end = data.bytes.start + start;
                    }
                    _ => self.0.push(object(done..start, None, true)),
                }
            }
            let Some(Extent { range, name, is_kept }) = extent else { break };
            match self.0[first..].last_mut().filter(|_| range.start < done) {
                Some(last) => {
                    last.range.end = last.range.end.max(data.bytes.start + range.end);
                    last.is_kept |= is_kept;
                }
                None => self.0.push(object(range.clone(), Some(name), is_kept)),
            }
            done = done.max(range.end);
        }
    }

    /// Where a data symbol lies, if that is in a segment with a fixed address.
    pub fn address_of(layout: &Layout, symbol: &SymbolInfo<'_>) -> Option<u64> {
        let SymbolInfo::Data { flags, symbol: Some(place), .. } = symbol else { return None };
        let segment = layout.data.get(place.index as usize);
        let segment =
            segment.filter(|_| !flags.intersects(SymbolFlags::ABSOLUTE | SymbolFlags::TLS));
        // Older linkers put symbols such as `__heap_base` in segment 0, with no size.
        let is_inside = |len: usize| place.size > 0 || (place.offset as usize) < len;
        segment
            .filter(|data| is_inside(data.bytes.len()))?
            .address?
            .checked_add(place.offset.into())
    }

    pub fn at(&self, address: u64) -> Option<u32> {
        let position = self.0.partition_point(|object| object.address <= address).checked_sub(1)?;
        let object = &self.0[position];
        (address - object.address < object.range.len() as u64).then_some(position as u32)
    }

    /// The positions of a segment's objects. Empty if it is not cut.
    pub fn of_segment(&self, segment: u32) -> Range<usize> {
        let before = |segment| self.0.partition_point(|object| object.segment < segment);
        before(segment)..before(segment + 1)
    }
}

/// Whether the segments are active, fit the only memory and do not overlap, as a linker's do.
/// They may then be written in any order.
fn is_laid_out_in_order(layout: &Layout) -> bool {
    let mut end = 0;
    layout.count(Space::Memory) == 1
        && layout.data.iter().all(|data| {
            let start = data.address.filter(|&address| data.fits && address >= end);
            start.map(|start| end = start + data.bytes.len() as u64).is_some()
        })
}
