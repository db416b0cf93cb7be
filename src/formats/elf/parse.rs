//! Reads the headers, symbol tables and relocations of a linked program.

use std::borrow::Cow;

use bytes::Bytes;
use object::read::elf::{Crel, Dyn, FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{Endianness, SectionIndex, SymbolIndex, elf};
use rayon::prelude::*;

use super::image::{
    FIRST_IMPORT, IMPORT_STRIDE, Image, Language, Machine, Mapping, Pointer, Role, Section,
};
use super::symbols::{Binding, Import, Symbol, SymbolType, Symbols};
use crate::formats::ParseError;
use crate::ir::Storage;

/// A section that shares its addresses with another, as `.tbss` does, is moved to unused ones.
const FIRST_MOVED: u64 = 0x7000_0000_0000_0000;
/// No section is larger, so that moving sections and adding sizes cannot overflow.
const MAX_SECTION_BYTES: u64 = 1 << 40;
/// Nothing lies at this address.
const UNKNOWN_TARGET: u64 = FIRST_MOVED - 1;

pub struct Program<'a> {
    pub image: Image,
    pub symbols: Symbols<'a>,
    /// The functions that `DT_INIT` and `DT_FINI` name.
    pub initializers: Vec<u64>,
    /// The functions that the loader calls to fill a slot.
    pub resolvers: Vec<u64>,
    /// The relocations that `--emit-relocs` kept, sorted.
    pub emitted: Vec<Pointer>,
    pub warnings: Vec<String>,
}

impl Program<'_> {
    /// Whether the linker kept the relocations of the section that holds an address.
    pub fn has_emitted_for(&self, address: u64) -> bool {
        let Some(section) = self.image.section_at(address) else { return false };
        let first = self.emitted.partition_point(|it| it.at < section.addresses.start);
        self.emitted.get(first).is_some_and(|it| it.at < section.addresses.end)
    }
}

pub fn parse(file: &Bytes) -> Result<Program<'_>, ParseError> {
    match file.get(4) {
        Some(1) => Parser::<elf::FileHeader32<Endianness>>::new(file)?.program(),
        _ => Parser::<elf::FileHeader64<Endianness>>::new(file)?.program(),
    }
}

fn broken(offset: usize) -> impl Fn(object::Error) -> ParseError {
    move |error| ParseError::new(offset, format!("the ELF file is cut short or broken: {error}"))
}

struct Parser<'a, Elf: FileHeader> {
    file: &'a Bytes,
    header: &'a Elf,
    endian: Endianness,
    table: SectionTable<'a, Elf>,
    /// For each section that is loaded, what to add to its symbols' values.
    shifts: Vec<Option<u64>>,
}

impl<'a, Elf: FileHeader<Endian = Endianness>> Parser<'a, Elf> {
    fn new(file: &'a Bytes) -> Result<Self, ParseError> {
        let header = Elf::parse(&file[..]).map_err(broken(0))?;
        let endian = header.endian().map_err(broken(0))?;
        if ![elf::ET_EXEC, elf::ET_DYN].contains(&header.e_type(endian)) {
            return Err(ParseError::new(16, "this ELF file is no executable or shared library"));
        }
        let offset = header.e_shoff(endian).into().min(file.len() as u64) as usize;
        let table = header.sections(endian, &file[..]).map_err(broken(offset))?;
        if table.is_empty() {
            let message = "the ELF file has no section headers: give it as it was linked";
            return Err(ParseError::new(offset, message));
        }
        Ok(Self { file, header, endian, table, shifts: vec![None; table.len()] })
    }

    /// Where a header or a symbol stands in the file.
    fn offset_of<T>(&self, part: &T) -> usize {
        std::ptr::from_ref(part).addr() - self.file.as_ptr().addr()
    }

    fn program(mut self) -> Result<Program<'a>, ParseError> {
        let (endian, mut warnings) = (self.endian, Vec::new());
        let sections = self.sections(&mut warnings)?;
        let placed = sections.iter().filter(|it| !is_moved(it)).map(|it| &it.addresses);
        let bounds = placed.clone().next().map_or(0, |first| first.start)
            ..placed.clone().next_back().map_or(0, |last| last.end);
        let is_position_independent = self.header.e_type(endian) == elf::ET_DYN;
        let entry = self.header.e_entry(endian).into();
        let image = Image {
            file: self.file.clone(),
            machine: self.machine(),
            language: self.language(),
            word: if self.header.is_type_64() { 8 } else { 4 },
            is_little_endian: endian == Endianness::Little,
            is_position_independent,
            entry: Some(entry).filter(|&entry| entry != 0 || !is_position_independent),
            sections,
            bounds,
            relocated: Vec::new(),
            mappings: Vec::new(),
            global_pointer: None,
        };
        let (symbols, initializers, resolvers, emitted) = Default::default();
        let mut program = Program { image, symbols, initializers, resolvers, emitted, warnings };
        let (own, dynamic) = (self.symbols(elf::SHT_SYMTAB)?, self.symbols(elf::SHT_DYNSYM)?);
        program.symbols.is_stripped = own.is_empty();
        self.add_symbols(&own, false, &mut program)?;
        let imports = self.add_symbols(&dynamic, true, &mut program)?;
        for section in self.table.iter() {
            if section.sh_flags(endian).contains(elf::SHF_ALLOC) {
                self.add_dynamic(section, &dynamic, &imports, &mut program)?;
            } else if self.is_loaded(section.info_link(endian)) {
                self.add_emitted(section, &own, &mut program)?;
            }
        }
        program.image.relocated.par_sort_unstable();
        program.image.mappings.sort_unstable();
        program.emitted.par_sort_unstable();
        program.resolvers.sort_unstable();
        program.symbols.absolute.sort_unstable();
        Ok(program)
    }

    fn machine(&self) -> Option<Machine> {
        const RISCV_FLOAT_ABI_DOUBLE: u32 = 4;
        let machine = match self.header.e_machine(self.endian) {
            elf::EM_X86_64 => Machine::X86_64,
            elf::EM_AARCH64 => Machine::AArch64,
            elf::EM_ARM => Machine::Arm,
            elf::EM_RISCV => Machine::RiscV {
                has_doubles: self.header.e_flags(self.endian).0 & RISCV_FLOAT_ABI_DOUBLE != 0,
            },
            _ => return None,
        };
        (self.endian == Endianness::Little).then_some(machine)
    }

    fn language(&self) -> Language {
        let section = |name: &[u8]| Some(self.table.section_by_name(self.endian, name)?.1);
        let comment = section(b".comment").and_then(|it| it.data(self.endian, &self.file[..]).ok());
        if section(b".go.buildinfo").is_some() {
            Language::Go
        } else if memchr::memmem::find(comment.unwrap_or_default(), b"rustc version").is_some() {
            Language::Rust
        } else {
            Language::Other
        }
    }

    fn is_loaded(&self, section: SectionIndex) -> bool {
        self.shifts.get(section.0).is_some_and(Option::is_some)
    }

    fn sections(&mut self, warnings: &mut Vec<String>) -> Result<Vec<Section>, ParseError> {
        let mut found = Vec::new();
        for (index, header) in self.table.enumerate() {
            found.extend(self.section(header)?.map(|section| (index.0, header, section)));
        }
        found.sort_by_key(|(_, _, section)| section.offset);
        let mut file_end = 0;
        for (_, header, section) in &found {
            let Some(offset) = section.offset else { continue };
            if offset < file_end {
                return Err(ParseError::new(self.offset_of(*header), "two sections overlap"));
            }
            file_end = offset + (section.addresses.end - section.addresses.start) as usize;
        }

        found.sort_by_key(|(_, _, section)| section.addresses.start);
        let thread_local = found.iter().find(|(_, _, section)| section.is_thread_local);
        // The value of a thread-local symbol counts from the first such section.
        let thread_local_base = thread_local.map_or(0, |(_, _, section)| section.addresses.start);
        let (mut end, mut next_free) = (0, FIRST_MOVED);
        for (index, _, section) in &mut found {
            let start = section.addresses.start;
            let takes_no_room = section.is_thread_local && section.offset.is_none();
            if takes_no_room || start < end {
                if !takes_no_room && section.offset.is_some() {
                    section.role = Role::Tables;
                    warnings.push(format!(
                        "`{}` is an overlay, so what only it refers to looks dead",
                        section.name
                    ));
                }
                section.addresses = next_free..next_free + (section.addresses.end - start);
                next_free = section.addresses.end;
            } else {
                end = section.addresses.end;
            }
            let base = if section.is_thread_local { thread_local_base } else { 0 };
            self.shifts[*index] =
                Some(base.wrapping_add(section.addresses.start).wrapping_sub(start));
        }
        found.sort_by_key(|(_, _, section)| section.addresses.start);
        Ok(found.into_iter().map(|(_, _, section)| section).collect())
    }

    /// `None` for a section that takes no room in memory.
    fn section(&self, header: &Elf::SectionHeader) -> Result<Option<Section>, ParseError> {
        let (endian, at) = (self.endian, self.offset_of(header));
        let (flags, start, size) =
            (header.sh_flags(endian), header.sh_addr(endian).into(), header.sh_size(endian).into());
        if !flags.contains(elf::SHF_ALLOC) || size == 0 {
            return Ok(None);
        }
        header.data(endian, &self.file[..]).map_err(broken(at))?;
        let is_reserved = |address| (FIRST_MOVED..FIRST_IMPORT + (1 << 60)).contains(&address);
        // Readers look a few bytes past a section's end.
        let end = u64::checked_add(start, size).and_then(|end| end.checked_add(64));
        if size >= MAX_SECTION_BYTES || end.is_none_or(is_reserved) || is_reserved(start) {
            return Err(ParseError::new(at, "a section lies outside the address space"));
        }
        let name = self.table.section_name(endian, header).map_err(broken(at))?;
        let name = String::from_utf8_lossy(name);
        let offset = header.file_range(endian).map(|(offset, _)| offset as usize);
        let is_code = flags.contains(elf::SHF_EXECINSTR);
        Ok(Some(Section {
            role: role(&name, header.sh_type(endian), is_code),
            name: name.into(),
            addresses: start..start + size,
            offset,
            storage: match offset {
                _ if is_code || !flags.contains(elf::SHF_WRITE) => Storage::Text,
                Some(_) => Storage::Data,
                None => Storage::Bss,
            },
            is_thread_local: flags.contains(elf::SHF_TLS),
        }))
    }

    fn symbols(&self, kind: elf::SectionType) -> Result<SymbolTable<'a, Elf>, ParseError> {
        let header = self.table.iter().find(|header| header.sh_type(self.endian) == kind);
        let at = header.map_or(0, |header| self.offset_of(header));
        self.table.symbols(self.endian, &self.file[..], kind).map_err(broken(at))
    }

    /// Of a symbol that is defined in a loaded section.
    fn address(&self, table: &SymbolTable<'a, Elf>, index: SymbolIndex) -> Option<u64> {
        let symbol = table.symbol(index).ok()?;
        let section = table.symbol_section(self.endian, symbol, index).ok()??;
        Some((*self.shifts.get(section.0)?)?.wrapping_add(symbol.st_value(self.endian).into()))
    }

    /// Returns the indices of the table's imports, in the order of their stand-in addresses.
    fn add_symbols(
        &self,
        table: &SymbolTable<'a, Elf>,
        is_dynamic: bool,
        program: &mut Program<'a>,
    ) -> Result<Vec<usize>, ParseError> {
        let (endian, Program { image, symbols, .. }) = (self.endian, program);
        let versions = self.table.versions(endian, &self.file[..]).ok().flatten();
        let (mut imports, mut file) = (Vec::new(), None);
        symbols.defined.reserve(table.len());
        for (index, symbol) in table.enumerate().skip(1) {
            let name = table.symbol_name(endian, symbol).map_err(broken(self.offset_of(symbol)))?;
            let binding = match symbol.st_bind() {
                elf::STB_LOCAL => Binding::Local,
                elf::STB_WEAK => Binding::Weak,
                _ => Binding::Global,
            };
            let (name, value) = (without_version(name), symbol.st_value(endian).into());
            let kind = match symbol.st_type() {
                elf::STT_FUNC | elf::STT_GNU_IFUNC => SymbolType::Function,
                elf::STT_OBJECT | elf::STT_COMMON | elf::STT_TLS => SymbolType::Variable,
                elf::STT_NOTYPE => SymbolType::Label,
                elf::STT_FILE => {
                    file = (!name.is_empty()).then_some(symbols.files.len() as u32);
                    symbols.files.push(name.into());
                    continue;
                }
                _ => continue,
            };
            if name == "__global_pointer$" {
                image.global_pointer = Some(value);
            } else if is_dynamic && symbol.is_undefined(endian) {
                let version = versions.as_ref().and_then(|versions| {
                    versions.version(versions.version_index(endian, index).index()).ok()?
                });
                let library = version.and_then(|it| it.file()).map(String::from_utf8_lossy);
                symbols.imports.push(Import { name, library });
                imports.push(index.0);
            } else if symbol.is_absolute(endian) && binding != Binding::Local && !is_dynamic {
                symbols.absolute.push((image.without_mode(value), name));
            } else if let Some(address) = self.address(table, index) {
                if let Some(mapping) = mapping(&name).filter(|_| kind == SymbolType::Label) {
                    image.mappings.push((address, mapping));
                } else if !name.is_empty() && !name.starts_with(".L") {
                    let is_function = kind == SymbolType::Function;
                    let start = if is_function { image.without_mode(address) } else { address };
                    symbols.defined.push(Symbol {
                        name,
                        address: start,
                        size: symbol.st_size(endian).into(),
                        kind,
                        binding,
                        is_thumb: start != address,
                        is_exported: is_dynamic && binding != Binding::Local,
                        file: file.filter(|_| binding == Binding::Local),
                    });
                }
            }
        }
        Ok(imports)
    }

    /// Calls `visit` with each relocation of a section, and whether it has an addend of its own.
    fn for_each_relocation(
        &self,
        section: &Elf::SectionHeader,
        mut visit: impl FnMut(Crel, bool),
    ) -> Result<(), ParseError> {
        let (endian, data, at) = (self.endian, &self.file[..], self.offset_of(section));
        if let Some((all, _)) = section.rel(endian, data).map_err(broken(at))? {
            all.iter().for_each(|one| visit(Crel::from_rel(one, endian), false));
        } else if let Some((all, _)) = section.rela(endian, data).map_err(broken(at))? {
            let is_mips64el = self.header.is_mips64el(endian);
            all.iter().for_each(|one| visit(Crel::from_rela(one, endian, is_mips64el), true));
        }
        Ok(())
    }

    /// Takes what a loaded section tells the dynamic loader.
    fn add_dynamic(
        &self,
        section: &Elf::SectionHeader,
        table: &SymbolTable<'a, Elf>,
        imports: &[usize],
        program: &mut Program<'a>,
    ) -> Result<(), ParseError> {
        let (endian, data, at) = (self.endian, &self.file[..], self.offset_of(section));
        let (image, mut found) = (&program.image, Vec::new());
        let relative = image.machine.map(relative_relocations);
        self.for_each_relocation(section, |relocation, has_addend| {
            let (at, addend) = (relocation.r_offset, relocation.r_addend as u64);
            let target = match relocation.symbol() {
                Some(symbol) => match imports.binary_search(&symbol.0) {
                    Ok(import) => Some(FIRST_IMPORT + import as u64 * IMPORT_STRIDE),
                    Err(_) => self.address(table, symbol).map(|it| it.wrapping_add(addend)),
                },
                None if relative.is_some_and(|it| !it.contains(&relocation.r_type)) => None,
                None if has_addend => Some(image.add(0, addend)),
                None => image.unsigned_at(at, image.word),
            };
            if relative.is_some_and(|[_, indirect]| relocation.r_type == indirect) {
                program.resolvers.extend(target);
            }
            found.extend(target.map(|target| Pointer { at, target }));
        })?;
        for at in section.relr(endian, data).map_err(broken(at))?.into_iter().flatten() {
            let target = image.unsigned_at(at.into(), image.word);
            found.extend(target.map(|target| Pointer { at: at.into(), target }));
        }
        program.image.relocated.append(&mut found);

        if let Some((entries, _)) = section.dynamic(endian, data).map_err(broken(at))? {
            let is_called = |it: &&Elf::Dyn| [elf::DT_INIT, elf::DT_FINI].contains(&it.tag(endian));
            program.initializers.extend(entries.iter().filter(is_called).map(|it| it.val(endian)));
        }
        let packed = [elf::SHT_ANDROID_REL, elf::SHT_ANDROID_RELA, elf::SHT_ANDROID_RELR];
        if packed.contains(&section.sh_type(endian)) {
            let advice = "Android's packed relocations are not read, so what only data refers to \
                looks dead: link with `--pack-dyn-relocs=relr`";
            program.warnings.push(advice.into());
        }
        Ok(())
    }

    fn add_emitted(
        &self,
        section: &Elf::SectionHeader,
        table: &SymbolTable<'a, Elf>,
        program: &mut Program<'a>,
    ) -> Result<(), ParseError> {
        self.for_each_relocation(section, |relocation, has_addend| {
            let Some(index) = relocation.symbol() else { return };
            let is_section = table.symbol(index).is_ok_and(|it| it.st_type() == elf::STT_SECTION);
            let (image, at) = (&program.image, relocation.r_offset);
            let start = self.address(table, index);
            let target = match (is_section, image.machine) {
                (false, _) => start,
                // An instruction may bias the addend, so decoding knows the place better.
                (true, Some(_)) => Some(UNKNOWN_TARGET),
                (true, None) if has_addend => {
                    start.map(|it| image.add(it, relocation.r_addend as u64))
                }
                (true, None) => image.unsigned_at(at, image.word),
            };
            program.emitted.push(Pointer { at, target: target.unwrap_or(UNKNOWN_TARGET) });
        })
    }
}

fn is_moved(section: &Section) -> bool {
    (FIRST_MOVED..FIRST_IMPORT).contains(&section.addresses.start)
}

fn role(name: &str, kind: elf::SectionType, is_code: bool) -> Role {
    const TABLES: [&str; 6] =
        [".eh_frame", ".gcc_except_table", ".ARM.extab", ".ARM.exidx", ".sframe", ".interp"];
    match (name, kind) {
        (".got" | ".got.plt" | ".igot" | ".igot.plt", _) => Role::Got,
        (".plt" | ".plt.got" | ".plt.sec" | ".iplt", _) if is_code => Role::Plt,
        (".ctors" | ".dtors" | ".preinit_array" | ".init_array" | ".fini_array", _)
        | (_, elf::SHT_PREINIT_ARRAY | elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY) => {
            Role::Constructors
        }
        _ if TABLES.iter().any(|start| name.starts_with(start)) => Role::Tables,
        (_, elf::SHT_PROGBITS) if is_code => Role::Code,
        (_, elf::SHT_PROGBITS | elf::SHT_NOBITS) => Role::Data,
        _ => Role::Tables,
    }
}

/// The relocation that adds the load address, and the one that also calls what that gives.
fn relative_relocations(machine: Machine) -> [elf::RelocationType; 2] {
    match machine {
        Machine::X86_64 => [elf::R_X86_64_RELATIVE, elf::R_X86_64_IRELATIVE],
        Machine::AArch64 => [elf::R_AARCH64_RELATIVE, elf::R_AARCH64_IRELATIVE],
        Machine::Arm => [elf::R_ARM_RELATIVE, elf::R_ARM_IRELATIVE],
        Machine::RiscV { .. } => [elf::R_RISCV_RELATIVE, elf::R_RISCV_IRELATIVE],
    }
}

fn mapping(name: &str) -> Option<Mapping> {
    match name.as_bytes() {
        [b'$', b'd'] | [b'$', b'd', b'.', ..] => Some(Mapping::Data),
        [b'$', b't'] | [b'$', b't', b'.', ..] => Some(Mapping::Thumb),
        [b'$', b'a'] | [b'$', b'a', b'.', ..] | [b'$', b'x', ..] => Some(Mapping::Code),
        _ => None,
    }
}

/// `stdout@GLIBC_2.2.5` is `stdout`.
fn without_version(name: &[u8]) -> Cow<'_, str> {
    let is_version =
        |text: &[u8]| text.iter().all(|c| c.is_ascii_alphanumeric() || b"@._".contains(c));
    let at = memchr::memchr(b'@', name).filter(|&at| at > 0 && is_version(&name[at..]));
    let name = &name[..at.unwrap_or(name.len())];
    // The plain check is several times as fast as the lossy one.
    str::from_utf8(name).map_or_else(|_| String::from_utf8_lossy(name), Cow::Borrowed)
}
