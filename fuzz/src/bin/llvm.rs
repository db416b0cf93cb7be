//! Fuzzes the reader and the writer of LLVM IR.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| drop(whylive_fuzz::prune("input.ll", text)));
