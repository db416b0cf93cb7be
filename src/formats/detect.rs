//! Tells the formats apart, and hands a file to its reader.

use std::path::Path;

use bytes::Bytes;

use super::{ParseError, Reading, Split};

/// Offsets within a file are 32 bits wide.
pub(crate) const MAX_FILE_BYTES: u64 = u32::MAX as u64;

const ELF_MAGIC: &[u8] = b"\x7FELF";
const WASM_MAGIC: &[u8] = b"\0asm";
const MLIR_MAGIC: &[u8] = b"ML\xEFR";
const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];
/// ELF, Mach-O, and COFF for x86-64 and AArch64.
const NATIVE_MAGICS: [&[u8]; 6] = [
    ELF_MAGIC,
    b"\xCF\xFA\xED\xFE",
    b"\xCE\xFA\xED\xFE",
    b"\xCA\xFE\xBA\xBE",
    b"\x64\x86",
    b"\x64\xAA",
];

pub(crate) const NATIVE_ADVICE: &str = "this is native code, which holds no IR: compile with clang \
    and `-flto` (best with `-O0 -g -femit-all-decls`), or with `-S -emit-llvm`; for Rust, use \
    `cargo whylive`";

/// A format of input. Each but RON needs the Cargo feature of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Format {
    /// The operation tree of whylive itself: `.ron`.
    Ron,
    /// LLVM IR: `.ll`, or bitcode.
    #[cfg_attr(feature = "cli", value(alias = "ll", alias = "bc"))]
    Llvm,
    /// MLIR: `.mlir`, or bytecode.
    Mlir,
    /// WebAssembly: `.wat`, or the binary format.
    #[cfg_attr(feature = "cli", value(alias = "wat"))]
    Wasm,
    /// An ELF program, shared library or object, which can be explained but not pruned.
    Elf,
}

impl Format {
    /// The binary format that these first bytes announce.
    pub(crate) fn of_magic(contents: &[u8]) -> Option<Self> {
        let is_bitcode = BITCODE_MAGICS.iter().any(|magic| contents.starts_with(magic));
        if contents.starts_with(WASM_MAGIC) {
            Some(Self::Wasm)
        } else if contents.starts_with(MLIR_MAGIC) {
            Some(Self::Mlir)
        } else {
            is_bitcode.then_some(Self::Llvm)
        }
    }

    pub(crate) fn is_native(contents: &[u8]) -> bool {
        NATIVE_MAGICS.iter().any(|magic| contents.starts_with(magic))
    }

    /// Whether these first bytes are those of a relocatable ELF object, in either byte order.
    pub(crate) fn is_elf_object(contents: &[u8]) -> bool {
        contents.starts_with(ELF_MAGIC) && matches!(contents.get(16..18), Some([1, 0] | [0, 1]))
    }

    pub(crate) fn of_name(name: &Path) -> Option<Self> {
        match name.extension()?.to_ascii_lowercase().to_str()? {
            "ron" => Some(Self::Ron),
            "ll" | "bc" => Some(Self::Llvm),
            "mlir" | "mlirbc" => Some(Self::Mlir),
            "wat" | "wasm" => Some(Self::Wasm),
            _ => None,
        }
    }

    /// The error says what to do about a file of no known format.
    pub(crate) fn detect(
        name: &str,
        contents: &[u8],
        stated: Option<Self>,
    ) -> Result<Self, &'static str> {
        if contents.starts_with(ELF_MAGIC) {
            return Ok(Self::Elf);
        } else if Self::is_native(contents) {
            return Err(NATIVE_ADVICE);
        }
        (Self::of_magic(contents).or(stated).or_else(|| Self::of_name(name.as_ref())))
            .ok_or("unknown format: name the file .ll, .mlir, .wat or .ron, or give --format")
    }

    /// A file as text, printed so that it can be compared with its pruned form.
    #[cfg(feature = "cli")]
    pub(crate) fn as_text(self, contents: Bytes) -> Result<Bytes, ParseError> {
        match self {
            #[cfg(feature = "wasm")]
            Self::Wasm => super::wasm::as_text(contents),
            Self::Llvm | Self::Mlir if Self::of_magic(&contents).is_some() => {
                Ok(self.split(contents, &Reading::default())?.translated.unwrap_or_default())
            }
            _ => Ok(contents),
        }
    }

    pub(crate) fn split(self, contents: Bytes, reading: &Reading) -> Result<Split, ParseError> {
        if contents.len() as u64 > MAX_FILE_BYTES {
            return Err(ParseError::past_limit(0, "the file is larger than the limit of 4 GiB"));
        }
        if self != Self::Wasm && reading.scripts.as_ref().is_some_and(|it| it.has_app()) {
            return Err(ParseError::new(0, "--app is only for a WebAssembly module"));
        }
        match self {
            Self::Ron => super::ron::split(contents, reading),
            #[cfg(feature = "llvm")]
            Self::Llvm => super::llvm::split(contents, reading),
            #[cfg(feature = "mlir")]
            Self::Mlir => super::mlir::split(contents, reading),
            #[cfg(feature = "wasm")]
            Self::Wasm => super::wasm::split(contents, reading),
            #[cfg(feature = "elf")]
            Self::Elf => super::elf::split(contents, reading),
            #[cfg(not(all(
                feature = "elf",
                feature = "llvm",
                feature = "mlir",
                feature = "wasm"
            )))]
            _ => Err(ParseError::new(0, format!("this build leaves out the format {self:?}"))),
        }
    }
}
