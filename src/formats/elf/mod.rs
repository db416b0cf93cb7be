//! ELF files, which can be explained but not pruned. [`relocatable`] reads objects, and the rest of
//! this module reads linked programs and shared libraries.
//!
//! Linking has turned names into addresses, so references are found again by decoding the code and
//! scanning the data. In order: [`parse`] reads the tables, [`regions`] cuts up the sections and
//! scans them with [`code`], [`edges`] resolves the addresses, and [`roots`] says what is in use.

mod arm_index;
mod boundaries;
mod code;
mod edges;
mod exceptions;
mod file;
mod frames;
mod graph;
mod headers;
mod image;
mod parse;
mod reader;
mod references;
mod regions;
mod relocatable;
mod roots;
mod strings;
mod symbols;
mod thunks;

use bytes::Bytes;

use self::graph::Graph;
use self::parse::Program;
use self::reader::Linked;
use super::{Format, ParseError, Reading, Split};

pub(crate) fn split(contents: Bytes, _: &Reading) -> Result<Split, ParseError> {
    if Format::is_elf_object(&contents) {
        return relocatable::split(contents);
    }
    let mut program = parse::parse(&contents)?;
    let (graph, headers) = Graph::new(&mut program)?;
    let limits = [machine_warning(&program), stripped_warning(&program)];
    let Program { image, mut warnings, .. } = program;
    warnings.extend(limits.into_iter().flatten().map(String::from));
    Ok(Linked::split(image, graph, headers, warnings))
}

fn machine_warning(program: &Program<'_>) -> Option<&'static str> {
    program.image.machine.is_none().then_some(if program.emitted.is_empty() {
        "the code of this architecture cannot be decoded, so calls are unknown and every symbol \
        counts as live: link with `--emit-relocs` to get references"
    } else {
        "the code of this architecture cannot be decoded, so references come from relocations \
        alone, which miss indirect calls and may miss those within a section"
    })
}

fn stripped_warning(program: &Program<'_>) -> Option<&'static str> {
    program.symbols.is_stripped.then_some(
        "the file is stripped, so only imports and exports have names: give it as it was before \
        `strip`, or link without `-s`",
    )
}
