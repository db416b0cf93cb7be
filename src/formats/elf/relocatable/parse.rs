//! Reads the sections, symbols, groups and relocations of an object.
//!
//! Its sections have no addresses yet. They are laid out one after another here, so that the decoder
//! and the reader of debug info can treat it as they do a linked program.

use bytes::Bytes;
use object::read::elf::{FileHeader, SectionHeader, Sym, SymbolTable};
use object::{Endianness, SectionIndex, SymbolIndex, elf};

use super::relocations::{self, Relocation};
use crate::formats::ParseError;
use crate::formats::elf::file::{ElfFile, broken, mapping};
use crate::formats::elf::image::{Image, Section};
use crate::formats::elf::symbols::{Binding, Symbol, SymbolType};

/// Each section starts at a multiple of this, with a gap before it.
const ALIGNMENT: u64 = 16;
const MAX_ADDRESS: u64 = 1 << 56;

pub struct Object<'a> {
    pub image: Image,
    /// One for each section of the image.
    pub sections: Vec<InputSection>,
    /// The address of each section of the file, or 0 for one that is not in the image.
    pub addresses: Vec<u64>,
    /// By their indices in the file.
    pub symbols: Vec<Entry<'a>>,
    pub groups: Vec<Group>,
    /// The file that it was compiled from.
    pub source: Option<String>,
}

#[derive(Default)]
pub struct InputSection {
    pub is_code: bool,
    pub is_note: bool,
    /// `SHF_GNU_RETAIN`.
    pub is_retained: bool,
    /// By `SHF_LINK_ORDER`, the section that it describes and stays with.
    pub describes: Option<usize>,
    /// A position in [`Object::groups`].
    pub group: Option<usize>,
    /// Sorted.
    pub relocations: Vec<Relocation>,
}

/// Sections that stay or go together.
pub struct Group {
    pub signature: String,
    /// The linker takes only the first group of each signature.
    pub is_comdat: bool,
    pub sections: Vec<usize>,
}

pub struct Entry<'a> {
    pub symbol: Symbol<'a>,
    pub home: Home,
    /// It is more than the assembler's way to name a place.
    pub is_named: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Undefined,
    /// The linker finds room for it.
    Common,
    /// A position in the image.
    Section(usize),
    /// It is a number, or in a section that takes no room.
    Nowhere,
}

pub fn parse(file: &Bytes) -> Result<Object<'_>, ParseError> {
    match file.get(4) {
        Some(1) => ObjectParser::<elf::FileHeader32<Endianness>>::object(file),
        _ => ObjectParser::<elf::FileHeader64<Endianness>>::object(file),
    }
}

struct ObjectParser<'a, Elf: FileHeader> {
    file: ElfFile<'a, Elf>,
    object: Object<'a>,
    /// For each section of the file, its position in the image.
    positions: Vec<Option<usize>>,
}

impl<'a, Elf: FileHeader<Endian = Endianness>> ObjectParser<'a, Elf> {
    fn object(bytes: &'a Bytes) -> Result<Object<'a>, ParseError> {
        let file = ElfFile::<Elf>::new(bytes)?;
        let (image, count) = (file.image(), file.table.len());
        let (sections, symbols, groups, source) = Default::default();
        let object = Object { image, sections, addresses: vec![0; count], symbols, groups, source };
        let mut this = Self { file, object, positions: vec![None; count] };
        this.lay_out_sections()?;
        let table = this.file.symbols(elf::SHT_SYMTAB)?;
        for (index, symbol) in table.enumerate() {
            this.add_symbol(&table, index, symbol)?;
        }
        for (index, header) in this.file.table.enumerate() {
            this.add_links(index, header)?;
        }
        let mut object = this.object;
        object.image.mappings.sort_unstable();
        object.sections.iter_mut().for_each(|it| it.relocations.sort_by_key(|it| it.address));
        Ok(object)
    }

    fn position(&self, section: SectionIndex) -> Option<usize> {
        *self.positions.get(section.0)?
    }

    fn lay_out_sections(&mut self) -> Result<(), ParseError> {
        let (endian, image) = (self.file.endian, &mut self.object.image);
        let (mut end, mut room) = (0_u64, image.file.len() as u64);
        for (index, header) in self.file.table.enumerate().filter(|(index, _)| index.0 != 0) {
            let error = |message| ParseError::new(self.file.offset_of(header), message);
            // Sections that shared their bytes could ask for more work than the file's size allows.
            let stored = header.file_range(endian).map_or(0, |(_, size)| size);
            room = room.checked_sub(stored).ok_or_else(|| error("the sections exceed the file"))?;
            let Some(section) = self.file.section(header)? else { continue };
            let start = (end + 1).next_multiple_of(ALIGNMENT);
            end = start + (section.addresses.end - section.addresses.start);
            if end > MAX_ADDRESS {
                return Err(error("a section lies outside the address space"));
            }
            self.positions[index.0] = Some(image.sections.len());
            self.object.addresses[index.0] = start;
            image.sections.push(Section { addresses: start..end, ..section });
            let flags = header.sh_flags(endian);
            self.object.sections.push(InputSection {
                is_code: flags.contains(elf::SHF_EXECINSTR),
                is_note: header.sh_type(endian) == elf::SHT_NOTE,
                is_retained: flags.contains(elf::SHF_GNU_RETAIN),
                ..InputSection::default()
            });
        }
        image.bounds = ALIGNMENT..end;
        Ok(())
    }

    fn add_symbol(
        &mut self,
        table: &SymbolTable<'a, Elf>,
        index: SymbolIndex,
        symbol: &'a Elf::Sym,
    ) -> Result<(), ParseError> {
        let (endian, at) = (self.file.endian, self.file.offset_of(symbol));
        let name = table.symbol_name(endian, symbol).map_err(broken(at))?;
        if name == b"__gnu_lto_slim" {
            let advice = "this object holds only GCC's own IR: compile with `-ffat-lto-objects`, \
                or give the linked program";
            return Err(ParseError::new(at, advice));
        }
        // The default version of a name is what the plain name refers to.
        let name = &name[..memchr::memmem::find(name, b"@@").unwrap_or(name.len())];
        let name = String::from_utf8_lossy(name);
        let section = table.symbol_section(endian, symbol, index).map_err(broken(at))?;
        let home = match section.and_then(|section| self.position(section)) {
            Some(position) => Home::Section(position),
            None if symbol.is_undefined(endian) => Home::Undefined,
            None if symbol.is_common(endian) => Home::Common,
            None => Home::Nowhere,
        };
        let binding = match symbol.st_bind() {
            elf::STB_LOCAL => Binding::Local,
            elf::STB_WEAK | elf::STB_GNU_UNIQUE => Binding::Weak,
            _ => Binding::Global,
        };
        let kind = match symbol.st_type() {
            elf::STT_FUNC | elf::STT_GNU_IFUNC => SymbolType::Function,
            elf::STT_OBJECT | elf::STT_COMMON | elf::STT_TLS => SymbolType::Variable,
            _ => SymbolType::Label,
        };
        let (image, value) = (&mut self.object.image, symbol.st_value(endian).into());
        let offset = if kind == SymbolType::Function { image.without_mode(value) } else { value };
        let address = match home {
            Home::Section(position) => {
                let addresses = &image.sections[position].addresses;
                addresses.start.saturating_add(offset).min(addresses.end)
            }
            _ => 0,
        };
        let mapping = mapping(&name).filter(|_| kind == SymbolType::Label && address != 0);
        image.mappings.extend(mapping.map(|mapping| (address, mapping)));
        if symbol.st_type() == elf::STT_FILE {
            self.object.source.get_or_insert_with(|| name.to_string());
        }
        let is_named = !name.is_empty()
            && (binding != Binding::Local || mapping.is_none() && !name.starts_with(".L"))
            && ![elf::STT_FILE, elf::STT_SECTION].contains(&symbol.st_type());
        let (size, is_thumb) = (symbol.st_size(endian).into(), offset != value);
        let symbol =
            Symbol { name, address, size, kind, binding, is_thumb, is_exported: false, file: None };
        self.object.symbols.push(Entry { symbol, home, is_named });
        Ok(())
    }

    /// Takes in what a section says about others.
    fn add_links(
        &mut self,
        index: SectionIndex,
        header: &'a Elf::SectionHeader,
    ) -> Result<(), ParseError> {
        let (endian, at) = (self.file.endian, self.file.offset_of(header));
        if header.sh_flags(endian).contains(elf::SHF_LINK_ORDER)
            && let Some(position) = self.position(index)
        {
            self.object.sections[position].describes = self.position(header.link(endian));
        }
        let group = header.group(endian, &self.file.file[..]).map_err(broken(at))?;
        if let Some((flags, members)) = group {
            let members = members.iter().map(|it| SectionIndex(it.get(endian) as usize));
            let sections: Vec<_> = members.filter_map(|it| self.position(it)).collect();
            let Object { sections: all, groups, symbols, image, .. } = &mut self.object;
            let signature = match symbols.get(header.sh_info(endian) as usize) {
                Some(Entry { home: Home::Section(position), symbol, .. })
                    if symbol.name.is_empty() =>
                {
                    image.sections[*position].name.to_string()
                }
                Some(entry) => entry.symbol.name.to_string(),
                None => return Err(ParseError::new(at, "a group has no signature")),
            };
            sections.iter().for_each(|&position| all[position].group = Some(groups.len()));
            groups.push(Group { signature, is_comdat: flags.contains(elf::GRP_COMDAT), sections });
        } else if let Some(position) = self.position(header.info_link(endian)) {
            self.add_relocations(header, position)?;
        }
        Ok(())
    }

    fn add_relocations(
        &mut self,
        header: &Elf::SectionHeader,
        position: usize,
    ) -> Result<(), ParseError> {
        let Object { image, sections, symbols, .. } = &mut self.object;
        let (addresses, section) = (&image.sections[position].addresses, &mut sections[position]);
        let (machine, mut is_valid) = (self.file.header.e_machine(self.file.endian), true);
        self.file.for_each_relocation(header, |raw, has_addend| {
            let address = addresses.start.saturating_add(raw.r_offset);
            is_valid &= address <= addresses.end && (raw.r_sym as usize) < symbols.len().max(1);
            if is_valid && raw.r_sym != 0 {
                let before = image.bytes(addresses.start..address);
                let site = relocations::Site {
                    machine,
                    code_before: section.is_code.then_some(before),
                    word: image.unsigned_at(address, 4),
                };
                section.relocations.push(site.decode(address, &raw, has_addend));
            }
        })?;
        let message = "a relocation lies outside its section, or names no symbol";
        is_valid.then_some(()).ok_or_else(|| ParseError::new(self.file.offset_of(header), message))
    }
}
