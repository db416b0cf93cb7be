//! Source positions from DWARF debug info, for any format that carries it.
//!
//! Each compilation unit is read when an address in it is first asked about, and any number of
//! threads may ask. Debug info only decorates an answer, so a malformed part gives no position.

mod lines;
mod scopes;

use std::convert::Infallible;
use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;
use gimli::{AttributeValue, DwarfSections, EndianSlice, RunTimeEndian, SectionId, UnitOffset};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use self::lines::Lines;
use self::scopes::Scopes;
use crate::ir::SourcePosition;

type Slice<'a> = EndianSlice<'a, RunTimeEndian>;

/// The sections that positions come from. The others are neither loaded nor decompressed.
const NEEDED: [SectionId; 9] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];

/// How many references from a copy to its origin, or from there to its declaration, are followed.
const MAX_ORIGINS: usize = 8;

self_cell::self_cell!(
    /// The debug info of one file.
    pub(crate) struct Dwarf {
        owner: DwarfSections<Bytes>,
        #[not_covariant]
        dependent: Units,
    }
);

impl Dwarf {
    /// `section` gives the contents of a section by its name, such as `.debug_info`.
    ///
    /// Linkers move the debug info of what they discard to address 0, so whatever starts there is
    /// ignored unless `has_code_at_zero`.
    pub fn load(
        is_little_endian: bool,
        has_code_at_zero: bool,
        section: impl Fn(&str) -> Option<Bytes>,
    ) -> Self {
        let endian = if is_little_endian { RunTimeEndian::Little } else { RunTimeEndian::Big };
        let Ok(sections) = DwarfSections::load(|id| {
            let contents = NEEDED.contains(&id).then(|| section(id.name())).flatten();
            Ok::<_, Infallible>(contents.unwrap_or_default())
        });
        Self::new(sections, |sections| {
            let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, endian));
            Units::new(dwarf, u64::from(!has_code_at_zero))
        })
    }

    /// The position of an instruction, then those of the calls that it was inlined at.
    pub fn frames(&self, address: u64) -> Vec<SourcePosition> {
        self.with_dependent(|_, units| units.frames(address).unwrap_or_default())
    }

    /// Where the function whose code holds an address is defined.
    pub fn function(&self, address: u64) -> Option<SourcePosition> {
        self.with_dependent(|_, units| {
            let unit = units.holding(address)?;
            let function = units.scopes(unit).function(address);
            let first_line = || units.frames(address)?.pop();
            match function.and_then(|function| units.declaration(unit, function.entry)) {
                // GCC may give the place of a prototype for that of the definition.
                Some(declared) if declared.file.ends_with(".h") => {
                    let defined = first_line().filter(|it| it.line > 0 && it.file != declared.file);
                    defined.or(Some(declared))
                }
                declared => declared.or_else(first_line),
            }
        })
    }

    /// Where the variable that starts at an address is declared. No index says which unit has it,
    /// so the first call may read them all.
    pub fn variable(&self, address: u64) -> Option<SourcePosition> {
        self.with_dependent(|_, units| {
            let (unit, entry) = units.variable(address)?;
            units.declaration(unit, entry)
        })
    }

    /// Where the functions are declared whose code the linker has discarded.
    pub fn discarded(&self) -> Vec<SourcePosition> {
        self.with_dependent(|_, units| {
            let of_unit = units.list.par_iter().flat_map_iter(|unit| {
                let entries = units.scopes(unit).discarded.iter();
                entries.filter_map(move |&entry| units.declaration(unit, entry))
            });
            of_unit.collect()
        })
    }

    /// The names of the functions that were inlined into the one that holds an address, each once.
    pub fn inlined(&self, address: u64) -> Vec<String> {
        self.with_dependent(|_, units| {
            let Some(unit) = units.holding(address) else { return Vec::new() };
            let (scopes, mut seen) = (units.scopes(unit), FxHashSet::default());
            let copies = scopes.function(address).map_or(&[][..], |it| scopes.copies_in(it));
            let distinct = copies.iter().filter(|copy| seen.insert(copy.origin));
            distinct.filter_map(|copy| units.name(unit, copy.entry)).collect()
        })
    }
}

/// A range of addresses with what it belongs to.
type Covered<T> = (Range<u64>, T);

/// Of ranges that are sorted by their starts, the last that starts at or before an address, if it
/// holds it.
fn covering<T>(sorted: &[Covered<T>], address: u64) -> Option<&T> {
    let before = &sorted[..sorted.partition_point(|(range, _)| range.start <= address)];
    before.last().filter(|(range, _)| address < range.end).map(|(_, item)| item)
}

struct Units<'a> {
    dwarf: gimli::Dwarf<Slice<'a>>,
    /// In the order of their offsets.
    list: Vec<Unit<'a>>,
    by_address: Vec<Covered<usize>>,
    variables: OnceLock<Vec<(u64, usize, UnitOffset)>>,
    /// What starts below this was discarded by the linker.
    lowest: u64,
}

struct Unit<'a> {
    parsed: gimli::Unit<Slice<'a>>,
    lines: OnceLock<Lines>,
    scopes: OnceLock<Scopes>,
}

impl<'a> Units<'a> {
    fn new(dwarf: gimli::Dwarf<Slice<'a>>, lowest: u64) -> Self {
        let (mut list, mut by_address) = (Vec::new(), Vec::new());
        for header in dwarf.units().map_while(Result::ok) {
            let Ok(parsed) = dwarf.unit(header) else { continue };
            let ranges = dwarf.unit_ranges(&parsed).into_iter().flatten().map_while(Result::ok);
            let ranges = ranges.filter(|range| (lowest..range.end).contains(&range.begin));
            by_address.extend(ranges.map(|range| (range.begin..range.end, list.len())));
            list.push(Unit { parsed, lines: OnceLock::new(), scopes: OnceLock::new() });
        }
        // Several units may describe one inline function. The linker kept the code of the first.
        by_address.sort_by_key(|(range, _)| range.start);
        by_address.dedup_by(|later, first| later.0.end <= first.0.end);
        Self { dwarf, list, by_address, variables: OnceLock::new(), lowest }
    }

    fn holding(&self, address: u64) -> Option<&Unit<'a>> {
        covering(&self.by_address, address).map(|&unit| &self.list[unit])
    }

    fn scopes<'u>(&self, unit: &'u Unit<'a>) -> &'u Scopes {
        unit.scopes.get_or_init(|| Scopes::read(unit.parsed.unit_ref(&self.dwarf), self.lowest))
    }

    fn frames(&self, address: u64) -> Option<Vec<SourcePosition>> {
        let unit = self.holding(address)?;
        let lines = unit.lines.get_or_init(|| Lines::read(&unit.parsed, self.lowest));
        let (mut place, scopes) = (lines.at(address)?, self.scopes(unit));
        let (function, mut frames) = (scopes.function(address), Vec::new());
        let copies = function.map_or(&[][..], |function| scopes.copies_in(function));
        for copy in copies.iter().rev().filter(|copy| scopes.holds(copy, address)) {
            frames.extend(self.position(unit, place, self.name(unit, copy.entry)));
            place = copy.call;
        }
        let name = function.and_then(|function| self.name(unit, function.entry));
        frames.extend(self.position(unit, place, name));
        Some(frames)
    }

    fn variable(&self, address: u64) -> Option<(&Unit<'a>, UnitOffset)> {
        // Made outside the cell's lock, since a thread that waits for its helpers may be handed
        // work that asks for the same cell.
        let variables = self.variables.get().unwrap_or_else(|| {
            let of_unit = |(index, unit)| {
                let variables = self.scopes(unit).variables.iter();
                variables.map(move |&(address, entry)| (address, index, entry))
            };
            let mut all: Vec<_> = self.list.par_iter().enumerate().flat_map_iter(of_unit).collect();
            all.sort_unstable();
            self.variables.get_or_init(|| all)
        });
        let &(found, unit, entry) =
            variables.get(variables.partition_point(|variable| variable.0 < address))?;
        (found == address).then(|| (&self.list[unit], entry))
    }

    /// The first value of an attribute on an entry, on its origin or on its declaration, with the
    /// unit that holds it.
    fn inherited<'u>(
        &'u self,
        mut unit: &'u Unit<'a>,
        mut offset: UnitOffset,
        name: gimli::DwAt,
    ) -> Option<(&'u Unit<'a>, AttributeValue<Slice<'a>>)> {
        for _ in 0..MAX_ORIGINS {
            let entry = unit.parsed.entry(offset).ok()?;
            if let Some(value) = entry.attr_value(name) {
                return Some((unit, value));
            }
            let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
            match origin.or_else(|| entry.attr_value(gimli::DW_AT_specification))? {
                AttributeValue::UnitRef(within) => offset = within,
                AttributeValue::DebugInfoRef(global) => {
                    let after = self.list.partition_point(|it| it.parsed.offset().0 <= global.0);
                    unit = self.list[..after].last()?;
                    offset = global.to_unit_offset(&unit.parsed)?;
                }
                _ => return None,
            }
        }
        None
    }

    /// Mangled, if the compiler recorded that.
    fn name(&self, unit: &Unit<'a>, entry: UnitOffset) -> Option<String> {
        let names = [gimli::DW_AT_linkage_name, gimli::DW_AT_name];
        let (unit, value) = names.into_iter().find_map(|name| self.inherited(unit, entry, name))?;
        Some(self.dwarf.attr_string(&unit.parsed, value).ok()?.to_string_lossy().into())
    }

    fn declaration(&self, unit: &Unit<'a>, entry: UnitOffset) -> Option<SourcePosition> {
        let line = self.inherited(unit, entry, gimli::DW_AT_decl_line)?.1.udata_value()?;
        let (holder, AttributeValue::FileIndex(file)) =
            self.inherited(unit, entry, gimli::DW_AT_decl_file)?
        else {
            return None;
        };
        let place = lines::Place { file: file as u32, line: line as u32, column: 0 };
        self.position(holder, place, self.name(unit, entry))
    }

    fn position(
        &self,
        unit: &Unit<'a>,
        place: lines::Place,
        function: Option<String>,
    ) -> Option<SourcePosition> {
        let file = lines::path(unit.parsed.unit_ref(&self.dwarf), place.file)?;
        Some(SourcePosition { file, line: place.line, column: place.column, function })
    }
}
