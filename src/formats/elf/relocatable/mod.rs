//! Relocatable ELF objects, which link with each other and with LLVM IR, but are never pruned.
//!
//! Their relocations state every reference between sections, and a section is what a linker keeps
//! or drops. So what is dead here is what `--gc-sections` removes. In order: [`parse`] reads the
//! tables, [`symbols`] cuts up the sections, and [`edges`] follows the relocations.

mod debug;
mod edges;
mod parse;
mod reader;
mod relocations;
mod symbols;

use bytes::Bytes;

use self::reader::Relocatable;
use self::symbols::Graph;
use crate::formats::{ParseError, Split};

pub fn split(contents: Bytes) -> Result<Split, ParseError> {
    let object = parse::parse(&contents)?;
    let mut graph = Graph::new(&object);
    edges::add_all(&object, &mut graph);
    Ok(Relocatable::split(object, graph.nodes))
}
