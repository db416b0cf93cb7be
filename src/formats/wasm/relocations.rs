//! Which code and data take the address of a function, in a module linked with `--emit-relocs`.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use wasmparser::{
    Linking, LinkingSectionReader, RelocSectionReader, RelocationEntry, RelocationType, SymbolInfo,
};

use super::layout::Layout;
use super::reader_at;
use super::segments::Mode;

/// A number that is a function's slot in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pointer {
    pub at: usize,
    pub function: u32,
}

#[derive(Default)]
pub(super) struct Relocations {
    /// In the order of the file.
    pointers: Vec<Pointer>,
    /// The functions whose every pointer is in `pointers`.
    accounted: FxHashSet<u32>,
}

impl Relocations {
    /// Empty unless the module has relocations, and each function pointer among them is still true.
    pub fn read(layout: &Layout) -> Self {
        Self::checked(layout).unwrap_or_default()
    }

    pub fn accounts_for(&self, function: u32) -> bool {
        self.accounted.contains(&function)
    }

    pub fn is_empty(&self) -> bool {
        self.pointers.is_empty()
    }

    /// The pointers in a range of the file, with offsets from its start.
    pub fn within(&self, range: Range<usize>) -> Vec<Pointer> {
        let first = self.pointers.partition_point(|pointer| pointer.at < range.start);
        (self.pointers[first..].iter().take_while(|pointer| pointer.at < range.end))
            .map(|&pointer| Pointer { at: pointer.at - range.start, ..pointer })
            .collect()
    }

    fn checked(layout: &Layout) -> Option<Self> {
        let (functions, slots) = (function_symbols(layout)?, slots(layout)?);
        let (mut pointers, mut computed) = (Vec::new(), FxHashSet::default());
        for (start, entry) in entries(layout)? {
            let Some(&function) = functions.get(&entry.index) else { continue };
            let at = start + entry.offset as usize;
            let mut reader = (at < layout.binary.len()).then(|| reader_at(&layout.binary, at))?;
            let slot = match entry.ty {
                RelocationType::TableIndexSleb | RelocationType::TableIndexSleb64 => {
                    reader.read_var_i64().ok()? as u64
                }
                RelocationType::TableIndexI32 => reader.read_u32().ok()?.into(),
                RelocationType::TableIndexI64 => reader.read_u64().ok()?,
                RelocationType::FunctionIndexLeb | RelocationType::TypeIndexLeb => continue,
                _ => {
                    computed.insert(function);
                    continue;
                }
            };
            // An undefined weak function's address is null.
            if slot != 0 || slots.contains_key(&0) {
                (slots.get(&slot) == Some(&function))
                    .then(|| pointers.push(Pointer { at, function }))?;
            }
        }
        pointers.sort_unstable();
        let taken = pointers.iter().map(|pointer| pointer.function);
        let accounted = taken.filter(|function| !computed.contains(function)).collect();
        Some(Self { pointers, accounted })
    }
}

/// The function that each of the linker's function symbols stands for.
fn function_symbols(layout: &Layout) -> Option<FxHashMap<u32, u32>> {
    let mut functions = FxHashMap::default();
    for subsection in
        LinkingSectionReader::new(layout.custom_data(layout.custom("linking")?)).ok()?
    {
        let Linking::SymbolTable(symbols) = subsection.ok()? else { continue };
        for (position, symbol) in (0..).zip(symbols) {
            if let SymbolInfo::Func { index, .. } = symbol.ok()? {
                functions.insert(position, index);
            }
        }
    }
    Some(functions)
}

/// The function in each slot, if the table is the linker's: one segment at a fixed place.
fn slots(layout: &Layout) -> Option<FxHashMap<u64, u32>> {
    let [segment] = &layout.segments[..] else { return None };
    let Mode::Active { offset: Some(offset), .. } = segment.mode else { return None };
    let slot = |position: u32| offset.wrapping_add(position.into());
    Some(segment.listed.iter().map(|item| (slot(item.position), item.function)).collect())
}

/// The relocations of code and data, each with the place that its offset counts from.
fn entries(layout: &Layout) -> Option<Vec<(usize, RelocationEntry)>> {
    let mut found = Vec::new();
    for section in ["reloc.CODE", "reloc.DATA"].into_iter().filter_map(|name| layout.custom(name)) {
        let reader = RelocSectionReader::new(layout.custom_data(section)).ok()?;
        let start = layout.sections.get(reader.section_index() as usize)?.contents.start;
        for entry in reader.entries() {
            found.push((start, entry.ok()?));
        }
    }
    Some(found)
}
