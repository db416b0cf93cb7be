//! Cuts the sections of code and data into regions, and scans each for references.
//!
//! Symbols and unwind tables give most regions. The bytes between them are cut at each address that
//! something refers to, and the pieces are scanned again, since a piece of code may lead to more.

use std::ops::Range;

use rayon::prelude::*;

use super::exceptions::Unwinding;
use super::image::{Image, Machine, Mapping, Role, Section};
use super::parse::Program;
use super::references::{Certainty, Reference, SMALL_NUMBERS, Scan, Use, is_fill};
use super::symbols::{Symbol, SymbolType};
use super::{boundaries, code, roots};

/// How often unnamed bytes are cut. What is left uncut still has all its references.
const MAX_CUTTINGS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    Code { is_thumb: bool },
    Data,
}

pub struct Region {
    pub addresses: Range<u64>,
    /// A position in [`Image::sections`].
    pub section: u32,
    pub content: Content,
    /// The positions of the symbols that lie in it. The first one names it.
    pub symbols: Range<u32>,
    /// A symbol or an unwind table says where it ends.
    pub is_sized: bool,
    /// The symbol goes on in the next region, which starts at another entry to it.
    pub continues: bool,
    pub scan: Scan,
    is_scanned: bool,
}

impl Region {
    pub fn is_code(&self) -> bool {
        self.content != Content::Data
    }

    pub fn is_named(&self) -> bool {
        !self.symbols.is_empty()
    }

    pub fn len(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }

    fn new(addresses: Range<u64>, section: u32, content: Content) -> Self {
        let (symbols, is_sized, continues, scan, is_scanned) = Default::default();
        Self { addresses, section, content, symbols, is_sized, continues, scan, is_scanned }
    }

    fn scan(&mut self, image: &Image) {
        let range = self.addresses.clone();
        self.scan = match self.content {
            Content::Code { .. } if !self.is_named() && is_fill(image.bytes(range.clone())) => {
                Scan { is_padding: true, ..Scan::default() }
            }
            Content::Code { is_thumb } => code::scan(image, range, is_thumb),
            Content::Data => Scan::of_data(image, range),
        };
        self.is_scanned = true;
    }
}

/// Sorted by address. They cover each section that holds symbols.
pub struct Regions {
    pub list: Vec<Region>,
    /// Apart from the regions, so that a search stays in the processor's cache.
    starts: Vec<u64>,
}

impl Regions {
    /// Sorts the program's symbols, and drops those that only mark a place.
    pub fn new(program: &mut Program<'_>, unwinding: &Unwinding, marked: &[u64]) -> Self {
        let symbols = &mut program.symbols.defined;
        symbols.retain(|symbol| !boundaries::is_marker(symbol));
        symbols.par_sort_unstable_by(|a, b| {
            a.address.cmp(&b.address).then_with(|| a.rank().cmp(&b.rank()))
        });
        let (image, mut list) = (&program.image, Vec::new());
        for (section, index) in image.sections.iter().zip(0..).filter(|it| it.0.holds_symbols()) {
            Lister { image, section, index, list: &mut list }.list(symbols, &unwinding.functions);
        }
        let mut regions = Self::of(list);

        let called = [&program.initializers, &program.resolvers].into_iter().flatten();
        let called = called.chain(&image.entry).map(|&target| cut(image, Use::Call, target));
        let needed = unwinding.needs.iter().map(|need| cut(image, Use::Address, need.target));
        let mapped = image.mappings.iter().map(|mapping| &mapping.0);
        let mapped =
            mapped.filter(|&&at| regions.at(at).is_some_and(|it| !regions.list[it].is_named()));
        let placed = marked.iter().chain(&unwinding.starts).chain(mapped);
        let placed = placed.map(|&address| (address, content_at(image, address)));
        let cuts = called.chain(needed).chain(placed).collect();
        regions = regions.cut_at(cuts);
        for cutting in 0.. {
            let unscanned = regions.list.par_iter_mut().filter(|region| !region.is_scanned);
            unscanned.for_each(|region| region.scan(image));
            let cuts = regions.cuts(image, cutting == 0);
            if cuts.is_empty() || cutting == MAX_CUTTINGS {
                break;
            }
            regions = regions.cut_at(cuts);
        }
        regions
    }

    fn of(list: Vec<Region>) -> Self {
        Self { starts: list.iter().map(|region| region.addresses.start).collect(), list }
    }

    /// The position of the first region that starts after an address.
    pub fn after(&self, address: u64) -> usize {
        self.starts.partition_point(|&start| start <= address)
    }

    /// The position of the region that holds an address.
    pub fn at(&self, address: u64) -> Option<usize> {
        self.after(address).checked_sub(1).filter(|&it| address < self.list[it].addresses.end)
    }

    /// The addresses inside unsized regions at which something else starts.
    fn cuts(&self, image: &Image, asks_all: bool) -> Vec<(u64, Content)> {
        // The references of a sized region do not change, so they are gone through only once.
        let asked = self.list.par_iter().filter(|region| asks_all || !region.is_sized);
        let cuts = asked.flat_map_iter(|source| {
            source.scan.references.iter().filter_map(|reference| {
                let holder = &self.list[self.at(reference.target)?];
                let (address, content) = (!holder.is_sized
                    && starts_something(image, source, reference, holder))
                .then(|| cut(image, reference.kind, reference.target))?;
                (address > holder.addresses.start).then_some((address, content))
            })
        });
        cuts.collect()
    }

    fn cut_at(self, mut cuts: Vec<(u64, Content)>) -> Self {
        cuts.par_sort_unstable();
        cuts.dedup_by_key(|cut| cut.0);
        let mut list = Vec::with_capacity(self.list.len() + cuts.len());
        let mut cuts = cuts.into_iter().peekable();
        for mut region in self.list {
            while let Some((address, content)) = cuts.next_if(|cut| cut.0 < region.addresses.end) {
                if !region.is_sized && address > region.addresses.start {
                    let rest = Region::new(address..region.addresses.end, region.section, content);
                    (region.addresses.end, region.is_scanned) = (address, false);
                    list.push(std::mem::replace(&mut region, rest));
                }
            }
            list.push(region);
        }
        Self::of(list)
    }
}

/// Whether a reference into an unsized region is to the start of a function or of some data.
fn starts_something(
    image: &Image,
    source: &Region,
    reference: &Reference,
    holder: &Region,
) -> bool {
    let is_own = source.addresses == holder.addresses;
    match reference.certainty {
        Certainty::Derived | Certainty::Doubtful => false,
        _ if reference.kind == Use::Call => !(is_own && holder.is_named()),
        Certainty::Number if is_accidental(image, source, reference.target) => false,
        _ if image.mapping_at(reference.target) == Some(Mapping::Data) => {
            !is_own || !holder.is_code()
        }
        // What a function reads of itself is a literal, and what else points into it is a label.
        _ => !holder.is_code() || !holder.is_named() && (!is_own || reference.kind == Use::Address),
    }
}

/// Whether a small number in a table points into the middle of a string.
pub fn is_accidental(image: &Image, source: &Region, target: u64) -> bool {
    let follows_text = |before| image.bytes_from(before).first().is_some_and(u8::is_ascii_graphic);
    let is_data = || cut(image, Use::Address, target).1 == Content::Data;
    target < SMALL_NUMBERS && !source.is_code() && follows_text(target.wrapping_sub(1)) && is_data()
}

/// Where the target of a reference starts, and what it is.
fn cut(image: &Image, kind: Use, target: u64) -> (u64, Content) {
    let is_thumb = image.without_mode(target) != target;
    let content = match (content_at(image, target), kind) {
        (content, _) if image.mapping_at(target).is_some() => content,
        (Content::Data, _) => Content::Data,
        (_, Use::Call) => Content::Code { is_thumb },
        // In a program of Thumb code, a pointer without the mode's bit is to data.
        (Content::Code { is_thumb: true }, Use::Address) if !is_thumb => Content::Data,
        (_, Use::Address) => Content::Code { is_thumb },
        _ => Content::Data,
    };
    (if content == Content::Data { target } else { image.without_mode(target) }, content)
}

/// What stands at an address, as far as sections and mapping symbols tell.
fn content_at(image: &Image, address: u64) -> Content {
    let starts_in_thumb =
        image.machine == Some(Machine::Arm) && image.entry.is_some_and(|it| it & 1 != 0);
    match (image.role_at(address), image.mapping_at(address)) {
        (Some(Role::Code), None) if roots::starts_vector_table(image, address) => Content::Data,
        (Some(Role::Code), None) => Content::Code { is_thumb: starts_in_thumb },
        (Some(Role::Code), Some(mapping)) if mapping != Mapping::Data => {
            Content::Code { is_thumb: mapping == Mapping::Thumb }
        }
        _ => Content::Data,
    }
}

/// Lists the first regions of one section.
struct Lister<'a> {
    image: &'a Image,
    section: &'a Section,
    index: u32,
    list: &'a mut Vec<Region>,
}

impl Lister<'_> {
    fn list(mut self, symbols: &[Symbol<'_>], functions: &[Range<u64>]) {
        let Range { start, end } = self.section.addresses;
        let mut position = symbols.partition_point(|symbol| symbol.address < start);
        let own = symbols[position..].chunk_by(|a, b| a.address == b.address);
        let functions = &functions[functions.partition_point(|it| it.start < start)..];
        let mut functions = functions.iter().filter(|_| self.section.role == Role::Code).peekable();
        self.push_gap(start..end);
        for namesakes in own.take_while(|namesakes| namesakes[0].address < end) {
            let (first, positions) = (&namesakes[0], position..position + namesakes.len());
            position = positions.end;
            while let Some(function) = functions.next_if(|it| it.start < first.address) {
                self.add_function(function);
            }
            let stated = namesakes.iter().map(|symbol| symbol.size).max().filter(|&size| size > 0);
            let unwound = functions.next_if(|it| it.start == first.address);
            let size = stated.or(unwound.map(|it| it.end.saturating_sub(it.start)));
            self.add_symbols(
                first,
                size.unwrap_or(0),
                positions.start as u32..positions.end as u32,
            );
        }
        functions.take_while(|it| it.start < end).for_each(|function| self.add_function(function));
    }

    fn push_gap(&mut self, addresses: Range<u64>) {
        let content = content_at(self.image, addresses.start);
        self.list.push(Region::new(addresses, self.index, content));
    }

    /// The sized region that holds an address. Only the last gap can come after it.
    fn sized_around(&mut self, address: u64) -> Option<&mut Region> {
        self.list.iter_mut().rev().take(2).find(|it| it.is_sized && it.addresses.contains(&address))
    }

    /// Starts a region, and cuts short those that reach past its start. A size of 0 is unknown.
    fn start(&mut self, address: u64, size: u64, content: Content, symbols: Range<u32>) {
        let section_end = self.section.addresses.end;
        while self.list.pop_if(|last| last.addresses.start >= address).is_some() {}
        if let Some(last) = self.list.last_mut().filter(|last| last.section == self.index) {
            last.addresses.end = address;
        }
        let end =
            if size == 0 { section_end } else { address.saturating_add(size).min(section_end) };
        let region = Region::new(address..end, self.index, content);
        self.list.push(Region { symbols, is_sized: size > 0, ..region });
        if end < section_end {
            self.push_gap(end..section_end);
        }
    }

    fn add_function(&mut self, function: &Range<u64>) {
        if !function.is_empty() && self.sized_around(function.start).is_none() {
            let content = content_at(self.image, function.start);
            self.start(function.start, function.end - function.start, content, 0..0);
        }
    }

    fn add_symbols(&mut self, first: &Symbol<'_>, size: u64, symbols: Range<u32>) {
        let (address, role) = (first.address, self.section.role);
        let content = match first.kind {
            SymbolType::Function if self.section.offset.is_some() => {
                Content::Code { is_thumb: first.is_thumb }
            }
            SymbolType::Label => content_at(self.image, address),
            _ => Content::Data,
        };
        let Some(outer) = self.sized_around(address) else {
            // The start-up files mark their entries, but the array is one thing.
            let is_ignored = size == 0 && role == Role::Constructors;
            self.start(address, size, content, if is_ignored { 0..0 } else { symbols });
            return;
        };
        let size = size.max(outer.addresses.end - address);
        if first.kind == SymbolType::Function {
            outer.continues = true;
            self.start(address, size, content, symbols);
        } else {
            // Overlapping variables are one symbol.
            let first = if outer.is_named() { outer.symbols.start } else { symbols.end };
            let (start, content) = (outer.addresses.start, outer.content);
            self.start(start, size.saturating_add(address - start), content, first..symbols.end);
        }
    }
}
