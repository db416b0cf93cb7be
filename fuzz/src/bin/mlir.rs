//! Fuzzes the reader and the writer of MLIR.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| drop(whylive_fuzz::prune("input.mlir", text)));
