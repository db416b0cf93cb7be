//! The integration tests, as modules of one binary so that they are linked once.

mod architecture;
mod build;
#[cfg(all(feature = "cli", feature = "llvm", feature = "wasm"))]
mod cli;
mod edits;
#[cfg(feature = "llvm")]
mod explain;
#[cfg(feature = "llvm")]
mod incremental;
#[cfg(feature = "llvm")]
mod link;
#[cfg(feature = "llvm")]
mod llvm;
#[cfg(all(feature = "lsp", feature = "llvm"))]
mod lsp;
#[cfg(feature = "mlir")]
mod mlir;
#[cfg(feature = "llvm")]
mod pointers;
#[cfg(feature = "cli")]
mod report;
mod ron;
mod support;
#[cfg(feature = "wasm")]
mod wasm;
