//! The functions of a unit, the copies that were inlined into them, and its variables.

use std::ops::Range;

use gimli::{AttributeValue, DebuggingInformationEntry, Operation, UnitOffset, UnitRef};

use super::lines::Place;
use super::{Covered, Slice, covering};

type Entry<'a> = DebuggingInformationEntry<Slice<'a>>;

#[derive(Default)]
pub struct Scopes {
    functions: Vec<Function>,
    by_address: Vec<Covered<usize>>,
    /// Each comes before those that were inlined into it.
    copies: Vec<InlinedCopy>,
    copy_ranges: Vec<Range<u64>>,
    /// Those that have a fixed address.
    pub variables: Vec<(u64, UnitOffset)>,
    /// The functions that had code, and have none left.
    pub discarded: Vec<UnitOffset>,
}

pub struct Function {
    pub entry: UnitOffset,
    copies: Range<usize>,
}

pub struct InlinedCopy {
    pub entry: UnitOffset,
    /// Equal for copies of one function.
    pub origin: Option<usize>,
    pub call: Place,
    ranges: Range<usize>,
}

impl Scopes {
    pub fn read(unit: UnitRef<'_, Slice<'_>>, lowest: u64) -> Self {
        let mut scopes = Self::default();
        // What was read before a malformed entry still holds.
        let _ = scopes.add_entries(unit, lowest);
        scopes.by_address.sort_by_key(|(range, _)| range.start);
        scopes
    }

    pub fn function(&self, address: u64) -> Option<&Function> {
        covering(&self.by_address, address).map(|&function| &self.functions[function])
    }

    pub fn copies_in(&self, function: &Function) -> &[InlinedCopy] {
        &self.copies[function.copies.clone()]
    }

    pub fn holds(&self, copy: &InlinedCopy, address: u64) -> bool {
        self.copy_ranges[copy.ranges.clone()].iter().any(|range| range.contains(&address))
    }

    fn add_entries(&mut self, unit: UnitRef<'_, Slice<'_>>, lowest: u64) -> gimli::Result<()> {
        let (mut entries, mut entry) = (unit.entries_raw(None)?, Entry::default());
        // The functions around the entry, each with its depth.
        let mut open = Vec::<(isize, usize)>::new();
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset(), entries.next_depth());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            while open.pop_if(|function| function.0 >= depth).is_some() {}
            let (tag, attributes) = (abbreviation.tag(), abbreviation.attributes());
            let is_wanted = match tag {
                gimli::DW_TAG_subprogram | gimli::DW_TAG_inlined_subroutine => (attributes.iter())
                    .any(|it| matches!(it.name(), gimli::DW_AT_low_pc | gimli::DW_AT_ranges)),
                gimli::DW_TAG_variable => true,
                _ => false,
            };
            if !is_wanted {
                entries.skip_attributes(attributes)?;
                continue;
            }
            entries.read_attributes(attributes, &mut entry.attrs)?;
            if tag == gimli::DW_TAG_variable {
                self.variables.extend(fixed_address(unit, &entry).map(|address| (address, offset)));
                continue;
            }
            let ranges = unit.die_ranges(&entry).into_iter().flatten().map_while(Result::ok);
            let ranges = ranges.map(|range| range.begin..range.end);
            let ranges = ranges.filter(|range| range.start >= lowest && !range.is_empty());
            if tag == gimli::DW_TAG_subprogram {
                let (function, next) = (self.functions.len(), self.copies.len());
                let known = self.by_address.len();
                self.by_address.extend(ranges.map(|range| (range, function)));
                self.discarded.extend((self.by_address.len() == known).then_some(offset));
                self.functions.push(Function { entry: offset, copies: next..next });
                open.push((depth, function));
            } else if let Some(&(_, function)) = open.last() {
                let first = self.copy_ranges.len();
                self.copy_ranges.extend(ranges);
                self.copies.push(inlined_copy(&entry, offset, first..self.copy_ranges.len()));
                self.functions[function].copies.end = self.copies.len();
            }
        }
        Ok(())
    }
}

fn inlined_copy(entry: &Entry<'_>, offset: UnitOffset, ranges: Range<usize>) -> InlinedCopy {
    let number = |name| entry.attr(name).and_then(|it| it.udata_value()).unwrap_or(0) as u32;
    let origin = match entry.attr_value(gimli::DW_AT_abstract_origin) {
        Some(AttributeValue::UnitRef(within)) => Some(within.0),
        Some(AttributeValue::DebugInfoRef(global)) => Some(!global.0),
        _ => None,
    };
    let call = Place {
        file: number(gimli::DW_AT_call_file),
        line: number(gimli::DW_AT_call_line),
        column: number(gimli::DW_AT_call_column),
    };
    InlinedCopy { entry: offset, origin, call, ranges }
}

fn fixed_address<'a>(unit: UnitRef<'_, Slice<'a>>, variable: &Entry<'a>) -> Option<u64> {
    let location = variable.attr(gimli::DW_AT_location)?.exprloc_value()?;
    let mut operations = location.operations(unit.encoding());
    let address = match operations.next().ok()?? {
        Operation::Address { address } => address,
        Operation::AddressIndex { index } => unit.address(index).ok()?,
        _ => return None,
    };
    match operations.next().ok()? {
        None => Some(address),
        Some(Operation::PlusConstant { value }) => address.checked_add(value),
        Some(_) => None,
    }
}
