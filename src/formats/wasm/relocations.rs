//! Which code and data take the address of a function or of a data object, in a module linked with
//! `--emit-relocs`.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use wasmparser::{
    Linking, LinkingSectionReader, RelocSectionReader, RelocationEntry, RelocationType, SymbolInfo,
};

use super::layout::Layout;
use super::objects::Objects;
use super::reader_at;
use super::segments::Mode;

/// A number that is a function's slot in the table, or an address in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pointer {
    pub at: usize,
    pub target: Pointee,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pointee {
    Function(u32),
    /// A position among the [`Objects`].
    Object(u32),
}

#[derive(Default)]
pub(super) struct Relocations {
    pub objects: Objects,
    /// In the order of the file.
    pointers: Vec<Pointer>,
    /// The functions whose every pointer is in `pointers`.
    accounted: FxHashSet<u32>,
}

impl Relocations {
    /// Empty unless the module has relocations, and each of them is still true.
    pub fn read(layout: &Layout) -> Self {
        Self::checked(layout).unwrap_or_default()
    }

    pub fn accounts_for(&self, function: u32) -> bool {
        self.accounted.contains(&function)
    }

    /// The pointers in a range of the file, with offsets from its start.
    pub fn within(&self, range: Range<usize>) -> Vec<Pointer> {
        let first = self.pointers.partition_point(|pointer| pointer.at < range.start);
        (self.pointers[first..].iter().take_while(|pointer| pointer.at < range.end))
            .map(|&pointer| Pointer { at: pointer.at - range.start, ..pointer })
            .collect()
    }

    fn checked(layout: &Layout) -> Option<Self> {
        // Without it, nothing would seem to point at anything.
        layout.custom("reloc.CODE")?;
        let (symbols, segment_names) = linking(layout)?;
        let (objects, slots) = (Objects::new(layout, &symbols, &segment_names)?, slots(layout));
        let (mut pointers, mut computed) = (Vec::new(), FxHashSet::default());
        for (at, entry) in entries(layout)? {
            if entry.ty == RelocationType::TypeIndexLeb {
                continue;
            }
            let mut add = |target| pointers.push(Pointer { at, target });
            match (symbols.get(entry.index as usize)?, meaning(layout, at, entry.ty)?) {
                (&SymbolInfo::Func { index, .. }, Number::Function(called)) => {
                    (called == index).then_some(())?;
                }
                (&SymbolInfo::Func { index, .. }, Number::Slot(slot))
                    if let Some(slots) = &slots =>
                {
                    match slots.get(&slot) {
                        Some(&found) if found == index => add(Pointee::Function(index)),
                        // An undefined weak function's address is null.
                        None if slot == 0 => {}
                        _ => return None,
                    }
                }
                (&SymbolInfo::Func { index, .. }, _) => _ = computed.insert(index),
                (symbol @ SymbolInfo::Data { .. }, number) => {
                    let Some(start) = Objects::address_of(layout, symbol) else { continue };
                    let address = start.wrapping_add_signed(entry.addend);
                    if let Number::Address { value, mask } = number {
                        (value & mask == address & mask).then_some(())?;
                    }
                    // An addend may lead out of the symbol, and then either object may be meant.
                    let (own, other) = (objects.at(start), objects.at(address));
                    let targets = own.into_iter().chain(other.filter(|_| other != own));
                    targets.for_each(|object| add(Pointee::Object(object)));
                }
                _ => {}
            }
        }
        pointers.sort_unstable();
        let taken = pointers.iter().filter_map(|pointer| match pointer.target {
            Pointee::Function(function) => Some(function),
            Pointee::Object(_) => None,
        });
        let accounted = taken.filter(|function| !computed.contains(function)).collect();
        Some(Self { objects, pointers, accounted })
    }
}

/// What stands at the place of a relocation.
enum Number {
    Function(u32),
    Slot(u64),
    /// Only the bits of the mask count.
    Address {
        value: u64,
        mask: u64,
    },
    Other,
}

/// `None` if the place holds no number of that kind.
fn meaning(layout: &Layout, at: usize, ty: RelocationType) -> Option<Number> {
    use RelocationType::*;
    let mut reader = (at < layout.binary.len()).then(|| reader_at(&layout.binary, at))?;
    let value = match ty {
        FunctionIndexLeb | MemoryAddrLeb | MemoryAddrLeb64 => reader.read_var_u64().ok()?,
        TableIndexSleb | TableIndexSleb64 | MemoryAddrSleb | MemoryAddrSleb64 => {
            reader.read_var_i64().ok()? as u64
        }
        TableIndexI32 | MemoryAddrI32 => reader.read_u32().ok()?.into(),
        TableIndexI64 | MemoryAddrI64 => reader.read_u64().ok()?,
        _ => return Some(Number::Other),
    };
    Some(match ty {
        FunctionIndexLeb => Number::Function(value.try_into().ok()?),
        TableIndexSleb | TableIndexSleb64 | TableIndexI32 | TableIndexI64 => Number::Slot(value),
        MemoryAddrLeb | MemoryAddrSleb | MemoryAddrI32 => {
            Number::Address { value, mask: u32::MAX.into() }
        }
        _ => Number::Address { value, mask: u64::MAX },
    })
}

/// The linker's symbols, and its names for the data segments.
fn linking(layout: &Layout) -> Option<(Vec<SymbolInfo<'_>>, Vec<&str>)> {
    let (mut symbols, mut names) = (Vec::new(), Vec::new());
    for subsection in
        LinkingSectionReader::new(layout.custom_data(layout.custom("linking")?)).ok()?
    {
        match subsection.ok()? {
            Linking::SymbolTable(table) => {
                symbols = table.into_iter().collect::<Result<_, _>>().ok()?;
            }
            Linking::SegmentInfo(segments) => {
                let named = segments.into_iter().map(|segment| Some(segment.ok()?.name));
                names = named.collect::<Option<_>>()?;
            }
            _ => {}
        }
    }
    Some((symbols, names))
}

/// The function in each slot, if the table is the linker's: one segment at a fixed place.
fn slots(layout: &Layout) -> Option<FxHashMap<u64, u32>> {
    let [segment] = &layout.segments[..] else { return None };
    let Mode::Active { table: 0, offset: Some(offset) } = segment.mode else { return None };
    let slot = |position: u32| offset.wrapping_add(position.into());
    Some(segment.listed.iter().map(|item| (slot(item.position), item.function)).collect())
}

/// The relocations of code and data, each with its place in the file.
fn entries(layout: &Layout) -> Option<Vec<(usize, RelocationEntry)>> {
    let mut found = Vec::new();
    for section in ["reloc.CODE", "reloc.DATA"].into_iter().filter_map(|name| layout.custom(name)) {
        let reader = RelocSectionReader::new(layout.custom_data(section)).ok()?;
        let start = layout.sections.get(reader.section_index() as usize)?.contents.start;
        for entry in reader.entries() {
            let entry = entry.ok()?;
            found.push((start + entry.offset as usize, entry));
        }
    }
    Some(found)
}
