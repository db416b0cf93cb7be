//! The headers and tables that linked programs and objects have in common.

use bytes::Bytes;
use object::read::elf::{Crel, FileHeader, SectionHeader, SectionTable, SymbolTable};
use object::{Endianness, elf};

use super::image::{FIRST_IMPORT, FIRST_MOVED, Image, Language, Machine, Mapping, Role, Section};
use crate::formats::ParseError;
use crate::ir::Storage;

/// No section is larger, so that moving sections and adding sizes cannot overflow.
pub const MAX_SECTION_BYTES: u64 = 1 << 40;

pub fn broken(offset: usize) -> impl Fn(object::Error) -> ParseError {
    move |error| ParseError::new(offset, format!("the ELF file is cut short or broken: {error}"))
}

pub struct ElfFile<'a, Elf: FileHeader> {
    pub file: &'a Bytes,
    pub header: &'a Elf,
    pub endian: Endianness,
    pub table: SectionTable<'a, Elf>,
}

impl<'a, Elf: FileHeader<Endian = Endianness>> ElfFile<'a, Elf> {
    pub fn new(file: &'a Bytes) -> Result<Self, ParseError> {
        let header = Elf::parse(&file[..]).map_err(broken(0))?;
        let endian = header.endian().map_err(broken(0))?;
        if ![elf::ET_REL, elf::ET_EXEC, elf::ET_DYN].contains(&header.e_type(endian)) {
            let message = "this ELF file is no object, executable or shared library";
            return Err(ParseError::new(16, message));
        }
        let offset = header.e_shoff(endian).into().min(file.len() as u64) as usize;
        let table = header.sections(endian, &file[..]).map_err(broken(offset))?;
        if table.is_empty() {
            let message = "the ELF file has no section headers: give it as it was built";
            return Err(ParseError::new(offset, message));
        }
        Ok(Self { file, header, endian, table })
    }

    /// Where a header or a symbol stands in the file.
    pub fn offset_of<T>(&self, part: &T) -> usize {
        std::ptr::from_ref(part).addr() - self.file.as_ptr().addr()
    }

    /// Without sections so far.
    pub fn image(&self) -> Image {
        let is_position_independent = self.header.e_type(self.endian) != elf::ET_EXEC;
        let entry = self.header.e_entry(self.endian).into();
        Image {
            file: self.file.clone(),
            machine: self.machine(),
            language: self.language(),
            word: if self.header.is_type_64() { 8 } else { 4 },
            is_little_endian: self.endian == Endianness::Little,
            is_position_independent,
            entry: Some(entry).filter(|&entry| entry != 0 || !is_position_independent),
            sections: Vec::new(),
            bounds: 0..0,
            relocated: Vec::new(),
            mappings: Vec::new(),
            global_pointer: None,
        }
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

    /// `None` for a section that takes no room in memory.
    pub fn section(&self, header: &Elf::SectionHeader) -> Result<Option<Section>, ParseError> {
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

    pub fn symbols(&self, kind: elf::SectionType) -> Result<SymbolTable<'a, Elf>, ParseError> {
        let header = self.table.iter().find(|header| header.sh_type(self.endian) == kind);
        let at = header.map_or(0, |header| self.offset_of(header));
        self.table.symbols(self.endian, &self.file[..], kind).map_err(broken(at))
    }

    /// Calls `visit` with each relocation of a section, and whether it has an addend of its own.
    pub fn for_each_relocation(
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
        } else if let Some((all, _)) = section.crel(endian, data).map_err(broken(at))? {
            let has_addend = all.is_rela();
            for one in all {
                visit(one.map_err(broken(at))?, has_addend);
            }
        }
        Ok(())
    }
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

pub fn mapping(name: &str) -> Option<Mapping> {
    match name.as_bytes() {
        [b'$', b'd'] | [b'$', b'd', b'.', ..] => Some(Mapping::Data),
        [b'$', b't'] | [b'$', b't', b'.', ..] => Some(Mapping::Thumb),
        [b'$', b'a'] | [b'$', b'a', b'.', ..] | [b'$', b'x', ..] => Some(Mapping::Code),
        _ => None,
    }
}
