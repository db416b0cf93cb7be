//! Bytecode, which `mlir-opt` translates.

use std::path::PathBuf;

use bytes::Bytes;

use crate::formats::{ParseError, tools};

pub(super) fn print(bytecode: &Bytes) -> Result<Bytes, ParseError> {
    translate(
        &["--mlir-print-op-generic", "--mlir-print-debuginfo"],
        std::slice::from_ref(bytecode),
    )
}

pub(super) fn emit(text: &[Bytes]) -> Result<Bytes, ParseError> {
    translate(&["--emit-bytecode"], text)
}

/// A dialect may encode its attributes in a way of its own, which only its own tool reads.
fn translate(options: &[&str], input: &[Bytes]) -> Result<Bytes, ParseError> {
    let chosen = std::env::var_os("MLIR_OPT").map(PathBuf::from);
    let program = chosen.unwrap_or_else(|| tools::locate("mlir-opt", "mlir-opt"));
    let options = [&["--allow-unregistered-dialect"], options].concat();
    tools::translate("MLIR bytecode", &program, &options, input)
}
