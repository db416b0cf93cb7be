//! Bitcode, which LLVM's own tools translate.

use bytes::Bytes;

use crate::formats::{ParseError, tools};

const MAGIC: &[u8; 4] = b"BC\xC0\xDE";
/// That of Apple's wrapper, whose header gives the offset of the bitcode.
const WRAPPER_MAGIC: &[u8; 4] = b"\xDE\xC0\x17\x0B";

pub(super) fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(MAGIC) || input.starts_with(WRAPPER_MAGIC)
}

pub(super) fn disassemble(bitcode: &Bytes) -> Result<Bytes, ParseError> {
    // For several modules, `llvm-dis` prints nothing and writes a file for each.
    match count_modules(bitcode) {
        0 | 1 => translate("llvm-dis", &[], std::slice::from_ref(bitcode)),
        modules => Err(ParseError::new(
            0,
            format!(
                "this bitcode holds {modules} modules, as ThinLTO writes under CFI or \
                 -fwhole-program-vtables: compile with -flto=full"
            ),
        )),
    }
}

/// The linker refuses a mix of files with and without a summary under CFI, and ThinLTO needs one.
/// The old one is stale, and only `opt` can work out another.
pub(super) fn assemble(text: &[Bytes], with_summary: bool) -> Result<Bytes, ParseError> {
    if with_summary {
        translate("opt", &["-module-summary", "-module-hash"], text)
    } else {
        translate("llvm-as", &[], text)
    }
}

/// Walks the outermost blocks of the bitstream. Each starts with a word that holds its id, and a
/// word that holds its length in words.
fn count_modules(bitcode: &[u8]) -> usize {
    const ENTER_BLOCK: u32 = 1;
    const MODULE_BLOCK: u32 = 8;

    let word = |at: usize| Some(u32::from_le_bytes(*bitcode.get(at..)?.first_chunk()?));
    let start = if bitcode.starts_with(WRAPPER_MAGIC) { word(8) } else { None };
    let (mut at, mut modules) = (start.unwrap_or(0) as usize, 0);
    while let Some((head, length)) = word(at).zip(word(at.saturating_add(4))) {
        if head.to_le_bytes() == *MAGIC {
            at += 4;
        } else if head & 3 == ENTER_BLOCK {
            modules += usize::from(head >> 2 & 0xFF == MODULE_BLOCK);
            at = (length as usize).saturating_mul(4).saturating_add(at + 8);
        } else {
            break;
        }
    }
    modules
}

fn translate(tool: &str, options: &[&str], input: &[Bytes]) -> Result<Bytes, ParseError> {
    tools::translate("bitcode", &tools::locate(tool, "llvm-dis"), options, input)
}
