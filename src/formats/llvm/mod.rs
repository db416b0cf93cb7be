//! The llvm format.
