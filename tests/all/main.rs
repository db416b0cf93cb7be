//! The integration tests, as modules of one binary so that they are linked once.

mod edits;
#[cfg(feature = "llvm")]
mod llvm;
#[cfg(feature = "mlir")]
mod mlir;
mod ron;
mod support;
#[cfg(feature = "wasm")]
mod wasm;
