//! How much stack each function takes, by `.stack_sizes` or else by the unwind tables.

use std::ops::Range;

use bytes::Bytes;
use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, Reader, Register, UnwindContext,
    UnwindSection, Vendor,
};

use super::arm_index;
use super::exceptions::{Slice, endian};
use super::image::{Image, Machine};

/// Some code, and the size of its frame if that is known.
type Frame = (Range<u64>, Option<u64>);

/// One table for each source of sizes, the most exact first. Each is sorted by address.
pub struct Frames([Vec<Frame>; 4]);

impl Frames {
    /// `contents` gives those of a section by its name.
    pub fn read(image: &Image, contents: impl Fn(&str) -> Option<Bytes>) -> Self {
        let section = |name| contents(name).unwrap_or_default();
        let mut tables = [
            stated(image, &section(".stack_sizes")),
            by_debug_frame(image, &section(".debug_frame")),
            by_eh_frame(image, &section(".eh_frame")),
            by_arm_index(image),
        ];
        tables.iter_mut().for_each(|table| table.sort_unstable_by_key(|frame| frame.0.start));
        Self(tables)
    }

    /// The size in bytes of the frame of the function at an address, with its return address.
    pub fn size_at(&self, address: u64) -> Option<u64> {
        self.0.iter().find_map(|table| {
            let (code, size) = table[..table.partition_point(|it| it.0.start <= address)].last()?;
            size.filter(|_| code.contains(&address))
        })
    }
}

/// What `-fstack-size-section` wrote. It leaves out a function whose frame has no fixed size.
fn stated(image: &Image, contents: &[u8]) -> Vec<Frame> {
    let mut rest = Slice::new(contents, endian(image));
    let return_address = if image.machine == Some(Machine::X86_64) { 8 } else { 0 };
    let next = || {
        let start = image.without_mode(rest.read_address(image.word as u8).ok()?);
        let size = rest.read_uleb128().ok()?.checked_add(return_address);
        Some((start..start.saturating_add(1), size))
    };
    std::iter::from_fn(next).collect()
}

fn by_debug_frame(image: &Image, contents: &[u8]) -> Vec<Frame> {
    let mut section = DebugFrame::new(contents, endian(image));
    section.set_address_size(image.word as u8);
    section.set_vendor(vendor(image));
    let mut frames = by_call_frame_information(image, &section, &BaseAddresses::default());
    // Linkers move the entries of what they discard to address 0.
    frames.retain(|frame| frame.0.start != 0);
    frames
}

fn by_eh_frame(image: &Image, contents: &[u8]) -> Vec<Frame> {
    let Some(start) = image.section_named(".eh_frame").map(|it| it.addresses.start) else {
        return Vec::new();
    };
    let mut section = EhFrame::new(contents, endian(image));
    section.set_address_size(image.word as u8);
    section.set_vendor(vendor(image));
    by_call_frame_information(image, &section, &BaseAddresses::default().set_eh_frame(start))
}

fn vendor(image: &Image) -> Vendor {
    if image.machine == Some(Machine::AArch64) { Vendor::AArch64 } else { Vendor::Default }
}

/// The size is the greatest distance from the stack pointer to the canonical frame address. Once a
/// function counts from a frame pointer instead, the table no longer shows the stack grow.
fn by_call_frame_information<'a, Section: UnwindSection<Slice<'a>>>(
    image: &Image,
    section: &Section,
    bases: &BaseAddresses,
) -> Vec<Frame> {
    let stack_pointer = Register(match image.machine {
        Some(Machine::X86_64) => 7,
        Some(Machine::AArch64) => 31,
        Some(Machine::Arm) => 13,
        Some(Machine::RiscV { .. }) => 2,
        None => return Vec::new(),
    });
    let (mut entries, mut context, mut frames) =
        (section.entries(bases), UnwindContext::new(), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        let CieOrFde::Fde(partial) = entry else { continue };
        let Ok(function) = partial.parse(Section::cie_from_offset) else { continue };
        let mut size = || {
            let (mut rows, mut size) = (function.rows(section, bases, &mut context).ok()?, 0);
            while let Some(row) = rows.next_row().ok()? {
                match *row.cfa() {
                    CfaRule::RegisterAndOffset { register, offset }
                        if register == stack_pointer =>
                    {
                        size = size.max(u64::try_from(offset).ok()?);
                    }
                    _ => return None,
                }
            }
            Some(size)
        };
        frames.push((function.initial_address()..function.end_address(), size()));
    }
    frames
}

/// An entry holds up to the next one, since linkers merge those that are equal.
fn by_arm_index(image: &Image) -> Vec<Frame> {
    let entries: Vec<_> = arm_index::entries(image).collect();
    let ends = entries.iter().skip(1).map(|next| next.function).chain([u64::MAX]);
    let frame = |(entry, end): (&arm_index::Entry, u64)| {
        let end = end.min(image.section_at(entry.function)?.addresses.end);
        Some((entry.function..end, entry.frame_size(image)))
    };
    entries.iter().zip(ends).filter_map(frame).collect()
}
