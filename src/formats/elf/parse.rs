//! Reads the headers, symbol tables and relocations of a linked program.

use std::borrow::Cow;

use bytes::Bytes;
use object::read::elf::{Dyn, FileHeader, SectionHeader, Sym, SymbolTable};
use object::{Endianness, SectionIndex, SymbolIndex, elf};
use rayon::prelude::*;

use super::file::{ElfFile, broken, mapping};
use super::image::{
    FIRST_IMPORT, FIRST_MOVED, IMPORT_STRIDE, Image, Machine, Pointer, Role, Section,
};
use super::symbols::{Binding, Import, Symbol, SymbolType, Symbols};
use crate::formats::ParseError;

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

struct Parser<'a, Elf: FileHeader> {
    elf: ElfFile<'a, Elf>,
    /// For each section that is loaded, what to add to its symbols' values.
    shifts: Vec<Option<u64>>,
}

impl<'a, Elf: FileHeader<Endian = Endianness>> Parser<'a, Elf> {
    fn new(file: &'a Bytes) -> Result<Self, ParseError> {
        let elf = ElfFile::new(file)?;
        Ok(Self { shifts: vec![None; elf.table.len()], elf })
    }

    fn program(mut self) -> Result<Program<'a>, ParseError> {
        let (endian, mut warnings) = (self.elf.endian, Vec::new());
        let sections = self.sections(&mut warnings)?;
        let placed = sections.iter().filter(|it| !is_moved(it)).map(|it| &it.addresses);
        let bounds = placed.clone().next().map_or(0, |first| first.start)
            ..placed.clone().next_back().map_or(0, |last| last.end);
        let image = Image { sections, bounds, ..self.elf.image() };
        let (symbols, initializers, resolvers, emitted) = Default::default();
        let mut program = Program { image, symbols, initializers, resolvers, emitted, warnings };
        let (own, dynamic) =
            (self.elf.symbols(elf::SHT_SYMTAB)?, self.elf.symbols(elf::SHT_DYNSYM)?);
        program.symbols.is_stripped = own.is_empty();
        self.add_symbols(&own, false, &mut program)?;
        let imports = self.add_symbols(&dynamic, true, &mut program)?;
        for section in self.elf.table.iter() {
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

    fn is_loaded(&self, section: SectionIndex) -> bool {
        self.shifts.get(section.0).is_some_and(Option::is_some)
    }

    fn sections(&mut self, warnings: &mut Vec<String>) -> Result<Vec<Section>, ParseError> {
        let mut found = Vec::new();
        for (index, header) in self.elf.table.enumerate() {
            found.extend(self.elf.section(header)?.map(|section| (index.0, header, section)));
        }
        found.sort_by_key(|(_, _, section)| section.offset);
        let mut file_end = 0;
        for (_, header, section) in &found {
            let Some(offset) = section.offset else { continue };
            if offset < file_end {
                return Err(ParseError::new(self.elf.offset_of(*header), "two sections overlap"));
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

    /// Of a symbol that is defined in a loaded section.
    fn address(&self, table: &SymbolTable<'a, Elf>, index: SymbolIndex) -> Option<u64> {
        let symbol = table.symbol(index).ok()?;
        let section = table.symbol_section(self.elf.endian, symbol, index).ok()??;
        Some((*self.shifts.get(section.0)?)?.wrapping_add(symbol.st_value(self.elf.endian).into()))
    }

    /// Returns the indices of the table's imports, in the order of their stand-in addresses.
    fn add_symbols(
        &self,
        table: &SymbolTable<'a, Elf>,
        is_dynamic: bool,
        program: &mut Program<'a>,
    ) -> Result<Vec<usize>, ParseError> {
        let (endian, Program { image, symbols, .. }) = (self.elf.endian, program);
        let versions = self.elf.table.versions(endian, &self.elf.file[..]).ok().flatten();
        let (mut imports, mut file) = (Vec::new(), None);
        symbols.defined.reserve(table.len());
        for (index, symbol) in table.enumerate().skip(1) {
            let name =
                table.symbol_name(endian, symbol).map_err(broken(self.elf.offset_of(symbol)))?;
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

    /// Takes what a loaded section tells the dynamic loader.
    fn add_dynamic(
        &self,
        section: &Elf::SectionHeader,
        table: &SymbolTable<'a, Elf>,
        imports: &[usize],
        program: &mut Program<'a>,
    ) -> Result<(), ParseError> {
        let (endian, data, at) = (self.elf.endian, &self.elf.file[..], self.elf.offset_of(section));
        let (image, mut found) = (&program.image, Vec::new());
        let relative = image.machine.map(relative_relocations);
        self.elf.for_each_relocation(section, |relocation, has_addend| {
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
        self.elf.for_each_relocation(section, |relocation, has_addend| {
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

/// The relocation that adds the load address, and the one that also calls what that gives.
fn relative_relocations(machine: Machine) -> [elf::RelocationType; 2] {
    match machine {
        Machine::X86_64 => [elf::R_X86_64_RELATIVE, elf::R_X86_64_IRELATIVE],
        Machine::AArch64 => [elf::R_AARCH64_RELATIVE, elf::R_AARCH64_IRELATIVE],
        Machine::Arm => [elf::R_ARM_RELATIVE, elf::R_ARM_IRELATIVE],
        Machine::RiscV { .. } => [elf::R_RISCV_RELATIVE, elf::R_RISCV_IRELATIVE],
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
