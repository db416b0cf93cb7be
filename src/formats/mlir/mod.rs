//! The mlir format.
