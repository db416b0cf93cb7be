//! What unwind tables say: where functions lie, and what catching an exception in them needs.
//!
//! The formats are `.eh_frame` of the Linux Standard Base, the ARM exception handling ABI, and
//! the language-specific data area (LSDA) of GCC and LLVM.

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, DwEhPe, EhFrame, Reader, RunTimeEndian, UnwindSection};
use rustc_hash::{FxHashMap, FxHashSet};

use super::arm_index::{self, Entry, Model};
use super::image::{Image, Machine, Pointer, Role};
use super::symbols::Symbols;
use crate::formats::ParseError;

pub type Slice<'a> = gimli::EndianSlice<'a, RunTimeEndian>;

#[derive(Default)]
pub struct Unwinding {
    /// The functions that have an entry in `.eh_frame`, sorted.
    pub functions: Vec<Range<u64>>,
    /// Where the entries of `.ARM.exidx` start. Each may cover several functions.
    pub starts: Vec<u64>,
    /// From functions to their personality routines and the types that they catch.
    pub needs: Vec<Pointer>,
}

impl Unwinding {
    pub fn read(image: &Image, symbols: &Symbols<'_>) -> Result<Self, ParseError> {
        let mut unwinding = Self::default();
        unwinding.add_frames(image)?;
        if image.machine == Some(Machine::Arm) {
            unwinding.add_arm_index(image, symbols);
        }
        unwinding.functions.sort_unstable_by_key(|range| range.start);
        Ok(unwinding)
    }

    fn add_frames(&mut self, image: &Image) -> Result<(), ParseError> {
        let Some(section) = image.section_named(".eh_frame") else { return Ok(()) };
        let mut frames = EhFrame::from(slice(image, section.addresses.start));
        frames.set_address_size(image.word as u8);
        let bases = BaseAddresses::default().set_eh_frame(section.addresses.start);
        let (mut entries, mut common) = (frames.entries(&bases), FxHashMap::default());
        let (mut at, mut areas) = (0, FxHashSet::default());
        let broken = |at: usize, error| {
            let offset = section.offset.unwrap_or_default() + at;
            ParseError::new(offset, format!("the unwind table is broken: {error}"))
        };
        while let Some(entry) = entries.next().map_err(|error| broken(at, error))? {
            let CieOrFde::Fde(partial) = entry else { continue };
            at = partial.offset();
            let frame = partial.parse(|frames, bases, offset| {
                let parse = || frames.cie_from_offset(bases, offset);
                common.entry(offset.0).or_insert_with(parse).clone()
            });
            let frame = frame.map_err(|error| broken(at, error))?;
            let function = frame.initial_address();
            self.functions.push(function..frame.end_address());
            self.need(image, function, frame.personality().map(gimli::Pointer::pointer));
            if let Some(area) =
                frame.lsda().map(gimli::Pointer::pointer).filter(|&it| areas.insert(it))
            {
                self.need(image, function, caught_types(image, area).unwrap_or_default());
            }
        }
        Ok(())
    }

    fn add_arm_index(&mut self, image: &Image, symbols: &Symbols<'_>) {
        let routines = [0, 1, 2].map(|number| {
            let name = format!("__aeabi_unwind_cpp_pr{number}");
            symbols.defined.iter().find(|symbol| symbol.name == name).map(|it| it.address)
        });
        let mut areas = FxHashSet::default();
        for Entry { function, model } in arm_index::entries(image) {
            self.starts.push(function);
            match model {
                Model::Compact { routine, .. } => {
                    self.need(
                        image,
                        function,
                        routines.get(usize::from(routine)).copied().flatten(),
                    );
                }
                Model::Generic { routine, at } if areas.insert(at) => {
                    self.need(image, function, [routine]);
                    let types = caught_types(image, arm_index::data_area(image, at));
                    self.need(image, function, types.unwrap_or_default());
                }
                _ => {}
            }
        }
    }

    fn need(&mut self, image: &Image, function: u64, targets: impl IntoIterator<Item = u64>) {
        let through_got = |target| match image.role_at(target) {
            Some(Role::Got) => image.pointer_at(target),
            _ => Some(target),
        };
        let targets = targets.into_iter().filter_map(through_got);
        self.needs.extend(targets.map(|target| Pointer { at: function, target }));
    }
}

pub fn endian(image: &Image) -> RunTimeEndian {
    if image.is_little_endian { RunTimeEndian::Little } else { RunTimeEndian::Big }
}

pub fn slice(image: &Image, address: u64) -> Slice<'_> {
    Slice::new(image.bytes_from(address), endian(image))
}

/// The type information, or the pointers to it, that the `catch` clauses of an LSDA name.
fn caught_types(image: &Image, area: u64) -> Option<Vec<u64>> {
    let (whole, mut rest) = (slice(image, area), slice(image, area));
    let landing_pad_encoding = DwEhPe(rest.read_u8().ok()?);
    if !landing_pad_encoding.is_absent() {
        number(image, &mut rest, landing_pad_encoding)?;
    }
    let type_encoding = Some(DwEhPe(rest.read_u8().ok()?)).filter(|it| !it.is_absent())?;
    // The table of types is read backwards from its end.
    let types_end = rest.read_uleb128().ok()?.checked_add(rest.offset_from(whole) as u64)?;
    let site_encoding = DwEhPe(rest.read_u8().ok()?);
    let sites_len = rest.read_uleb128().ok()?;
    let mut sites = rest.split(usize::try_from(sites_len).ok()?).ok()?;
    let (actions, mut seen, mut types) = (rest, FxHashSet::default(), Vec::new());
    while !sites.is_empty() {
        for _start_length_and_landing_pad in 0..3 {
            number(image, &mut sites, site_encoding)?;
        }
        let mut next = sites.read_uleb128().ok()?.checked_sub(1);
        while let Some(action) = next.filter(|&action| seen.insert(action)) {
            let mut record = actions;
            record.skip(usize::try_from(action).ok()?).ok()?;
            let (index, link) = (record.read_sleb128().ok()?, record.offset_from(actions) as u64);
            let distance = record.read_sleb128().ok()?;
            next = link.checked_add_signed(distance).filter(|_| distance != 0);
            if index > 0 {
                types.extend(caught_type(
                    image,
                    area.wrapping_add(types_end),
                    index as u64,
                    type_encoding,
                ));
            }
        }
    }
    Some(types)
}

fn caught_type(image: &Image, table_end: u64, index: u64, encoding: DwEhPe) -> Option<u64> {
    let size = match encoding.format() {
        gimli::DW_EH_PE_udata4 | gimli::DW_EH_PE_sdata4 => 4,
        gimli::DW_EH_PE_udata8 | gimli::DW_EH_PE_sdata8 => 8,
        _ => image.word,
    };
    let at = table_end.checked_sub(index.checked_mul(size)?)?;
    if let Some(target) = image.relocated_at(at) {
        return Some(target);
    }
    let value = number(image, &mut slice(image, at), encoding).filter(|&value| value != 0)?;
    // On ARM the linker chooses how these are relocated, whatever the stated encoding is.
    let is_relative = match image.machine {
        Some(Machine::Arm) => image.section_at(image.add(at, value)).is_some(),
        _ => encoding.application() == gimli::DW_EH_PE_pcrel,
    };
    Some(if is_relative { image.add(at, value) } else { value })
}

fn number(image: &Image, from: &mut Slice<'_>, encoding: DwEhPe) -> Option<u64> {
    let number = match encoding.format() {
        gimli::DW_EH_PE_absptr => from.read_address(image.word as u8),
        gimli::DW_EH_PE_uleb128 => from.read_uleb128(),
        gimli::DW_EH_PE_sleb128 => from.read_sleb128().map(|it| it as u64),
        gimli::DW_EH_PE_udata2 => from.read_u16().map(u64::from),
        gimli::DW_EH_PE_udata4 => from.read_u32().map(u64::from),
        gimli::DW_EH_PE_sdata4 => from.read_i32().map(|it| it as u64),
        gimli::DW_EH_PE_udata8 | gimli::DW_EH_PE_sdata8 => from.read_u64(),
        _ => return None,
    };
    number.ok()
}
