//! Finds the bytes that hold indices, so that renumbering can leave all other bytes alone.

use std::ops::Range;

use wasmparser::{BinaryReader, ExternalKind, Operator, OperatorsReader, Result, TableType};

use super::operators::{Immediate, Role, facts, role};
use super::reader_at;
use super::space::Space;

pub(super) const FUNCTION_TYPE: u8 = 0x60;
const STRUCT_TYPE: u8 = 0x5f;
const RECURSION_GROUP: u8 = 0x4e;
const SUBTYPES: [u8; 2] = [0x50, 0x4f];
/// `(ref null ...)` and `(ref ...)`, read as signed numbers.
const REFERENCE_TYPES: [i64; 2] = [-0x1d, -0x1c];
pub(super) const TABLE_WITH_INITIALISER: u8 = 0x40;
const MEMARG_NAMES_MEMORY: u32 = 1 << 6;
const FIRST_PREFIX: u8 = 0xfb;
const FIRST_CATCH_ALL: u8 = 2;

/// One use of an index. Index 0 never moves, so where the encoding implies it there are no bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Site {
    pub at: u32,
    pub index: u32,
    pub space: Space,
    /// Block types and heap types are signed numbers.
    pub signed: bool,
}

/// The sites that lie in a range of bytes.
pub(super) fn within(sites: &[Site], range: Range<usize>) -> &[Site] {
    let rest = &sites[sites.partition_point(|site| (site.at as usize) < range.start)..];
    &rest[..rest.iter().take_while(|site| (site.at as usize) < range.end).count()]
}

/// Walks bytes that have been validated.
pub(super) struct Scanner<'a> {
    pub reader: BinaryReader<'a>,
    /// A constant expression has turned a reference into one of the host's, or back.
    pub converts: bool,
    sites: &'a mut Vec<Site>,
}

impl<'a> Scanner<'a> {
    pub fn new(bytes: &'a [u8], at: usize, sites: &'a mut Vec<Site>) -> Self {
        Self { reader: reader_at(bytes, at), converts: false, sites }
    }

    pub fn position(&self) -> usize {
        self.reader.original_position() as usize
    }

    pub fn index(&mut self, space: Space) -> Result<u32> {
        let (at, index) = (self.position() as u32, self.reader.read_var_u32()?);
        self.sites.push(Site { at, index, space, signed: false });
        Ok(index)
    }

    pub fn index_or_zero(&mut self, space: Space, written: bool) -> Result<u32> {
        if written {
            return self.index(space);
        }
        self.sites.push(Site { at: self.position() as u32, index: 0, space, signed: false });
        Ok(0)
    }

    /// A value, storage, heap or block type: their encodings do not overlap.
    pub fn ty(&mut self) -> Result<()> {
        let (at, code) = (self.position() as u32, self.reader.read_var_s33()?);
        if let Ok(index) = u32::try_from(code) {
            self.sites.push(Site { at, index, space: Space::Type, signed: true });
        }
        if REFERENCE_TYPES.contains(&code) { self.ty() } else { Ok(()) }
    }

    /// Where one type stands.
    pub fn type_range(&mut self) -> Result<Range<usize>> {
        let start = self.position();
        self.ty()?;
        Ok(start..self.position())
    }

    pub fn each(&mut self, mut scan: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        (0..self.reader.read_var_u32()?).try_for_each(|_| scan(self))
    }

    pub fn opcode(&mut self) -> Result<()> {
        if self.reader.read_u8()? >= FIRST_PREFIX {
            self.reader.read_var_u32()?;
        }
        Ok(())
    }

    pub fn instruction(&mut self, immediates: &[Immediate]) -> Result<()> {
        self.opcode()?;
        immediates.iter().try_for_each(|&immediate| self.immediate(immediate))
    }

    fn immediate(&mut self, immediate: Immediate) -> Result<()> {
        match immediate {
            Immediate::Index(space) => self.index(space).map(drop),
            Immediate::Number => self.reader.read_var_u32().map(drop),
            Immediate::Type => self.ty(),
            Immediate::Types => self.each(Self::ty),
            Immediate::CastSource => self.reader.read_var_u32().and_then(|_| self.ty()),
            Immediate::Memarg => self.memarg(),
            Immediate::TryTable => {
                self.ty()?;
                self.each(|scanner| {
                    scanner.catch_head()?;
                    scanner.immediate(Immediate::Number)
                })
            }
        }
    }

    /// All of a `try_table`'s clause but its label.
    pub fn catch_head(&mut self) -> Result<()> {
        if self.reader.read_u8()? < FIRST_CATCH_ALL {
            self.index(Space::Tag)?;
        }
        Ok(())
    }

    fn memarg(&mut self) -> Result<()> {
        if self.reader.read_var_u32()? & MEMARG_NAMES_MEMORY != 0 {
            self.index(Space::Memory)?;
        } else {
            self.index_or_zero(Space::Memory, false)?;
        }
        self.reader.read_var_u64().map(drop)
    }

    /// A constant expression.
    pub fn expression(&mut self) -> Result<()> {
        let mut operators = OperatorsReader::new(self.reader.clone());
        loop {
            let operator = operators.read()?;
            if let immediates @ [_, ..] = facts(&operator).immediates {
                self.instruction(immediates)?;
            }
            self.reader = operators.get_binary_reader();
            self.converts |= role(&operator, facts(&operator)) == Role::Converts;
            if matches!(operator, Operator::End) {
                return Ok(());
            }
        }
    }

    fn skip_if(&mut self, bytes: &[u8]) -> Result<bool> {
        let found = bytes.contains(&self.reader.clone().read_u8()?);
        self.reader.read_bytes(found.into())?;
        Ok(found)
    }

    pub fn recursion_group(&mut self) -> Result<()> {
        if self.skip_if(&[RECURSION_GROUP])? { self.each(Self::subtype) } else { self.subtype() }
    }

    /// Goes up to the first field or parameter list, and gives the byte that tells the type's form.
    pub fn subtype_head(&mut self) -> Result<u8> {
        if self.skip_if(&SUBTYPES)? {
            self.each(|scanner| scanner.index(Space::Type).map(drop))?;
        }
        self.reader.read_u8()
    }

    fn subtype(&mut self) -> Result<()> {
        match self.subtype_head()? {
            FUNCTION_TYPE => self.each(Self::ty).and_then(|()| self.each(Self::ty)),
            STRUCT_TYPE => self.each(Self::type_and_mutability),
            _ => self.type_and_mutability(),
        }
    }

    fn type_and_mutability(&mut self) -> Result<()> {
        self.ty()?;
        self.reader.read_u8().map(drop)
    }

    /// The kind and type of an import.
    pub fn import(&mut self) -> Result<()> {
        match self.reader.read()? {
            ExternalKind::Func | ExternalKind::FuncExact => self.index(Space::Type).map(drop),
            ExternalKind::Table | ExternalKind::Global => self.ty(),
            ExternalKind::Tag => self.tag(),
            ExternalKind::Memory => Ok(()),
        }
    }

    pub fn tag(&mut self) -> Result<()> {
        self.reader.read_u8()?;
        self.index(Space::Type).map(drop)
    }

    pub fn global(&mut self) -> Result<()> {
        self.type_and_mutability()?;
        self.expression()
    }

    pub fn table(&mut self) -> Result<()> {
        if !self.skip_if(&[TABLE_WITH_INITIALISER])? {
            return self.ty();
        }
        self.reader.read_u8()?;
        let mut initialiser = self.reader.clone();
        initialiser.read::<TableType>()?;
        self.ty()?;
        self.reader = initialiser;
        self.expression()
    }

    /// Data segments, up to the end of the bytes.
    pub fn data(&mut self) -> Result<()> {
        while !self.reader.eof() {
            let flags = self.reader.read_var_u32()?;
            if flags & 1 == 0 {
                self.index_or_zero(Space::Memory, flags & 2 != 0)?;
                self.expression()?;
            }
            self.reader.read_reader()?;
        }
        Ok(())
    }
}
