//! Element segments, with the functions that they list set apart from their other contents.

use std::ops::Range;

use wasmparser::{ConstExpr, Operator, OperatorsReader, Result};

use super::layout::lone_constant;
use super::sites::{Scanner, Site};
use super::space::Space;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    /// With the first slot, if a constant gives it.
    Active {
        table: u32,
        offset: Option<u64>,
    },
    Passive,
    Declared,
}

/// An item that is just a function.
pub(super) struct Listed {
    pub function: u32,
    /// Its position among all items.
    pub position: u32,
    /// Where its index stands.
    pub at: u32,
}

/// Offsets count from the segment's start.
pub(super) struct Segment {
    pub mode: Mode,
    pub len: u32,
    /// Where `len` is written.
    pub len_range: Range<usize>,
    /// Whether the items are expressions, and so may have a type more precise than `funcref`.
    pub expressions: bool,
    pub listed: Vec<Listed>,
    /// All but those of `listed`.
    pub sites: Vec<Site>,
    /// See [`Scanner::converts`].
    pub converts: bool,
}

impl Segment {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (mut sites, mut listed) = (Vec::new(), Vec::new());
        let mut scanner = Scanner::new(bytes, 0, &mut sites);
        let flags = scanner.reader.read_var_u32()?;
        let mode = match flags & 3 {
            1 => Mode::Passive,
            3 => Mode::Declared,
            _ => {
                let table = scanner.index_or_zero(Space::Table, flags & 2 != 0)?;
                let offset = lone_constant(&ConstExpr::new(scanner.reader.clone()));
                scanner.expression()?;
                Mode::Active { table, offset }
            }
        };
        let expressions = flags & 4 != 0;
        match (flags & 3 != 0, expressions) {
            (true, true) => scanner.ty()?,
            (true, false) => scanner.reader.read_u8().map(drop)?,
            (false, _) => {}
        }
        let (len_start, len) = (scanner.position(), scanner.reader.read_var_u32()?);
        let len_range = len_start..scanner.position();
        for position in 0..len {
            let at = scanner.position() as u32 + u32::from(expressions);
            let function = if expressions {
                lone_function(&mut scanner)?
            } else {
                Some(scanner.reader.read()?)
            };
            listed.extend(function.map(|function| Listed { function, position, at }));
        }
        let converts = scanner.converts;
        Ok(Self { mode, len, len_range, expressions, listed, sites, converts })
    }
}

/// Passes over an expression, and gives its function if it is one `ref.func`.
fn lone_function(scanner: &mut Scanner<'_>) -> Result<Option<u32>> {
    let mut operators = OperatorsReader::new(scanner.reader.clone());
    if let (Operator::RefFunc { function_index }, Operator::End) =
        (operators.read()?, operators.read()?)
    {
        scanner.reader = operators.get_binary_reader();
        return Ok(Some(function_index));
    }
    scanner.expression().map(|()| None)
}
