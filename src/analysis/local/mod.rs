//! The analyses of one function. None of them looks at another body.
//!
//! [`function_graph`] ties [`cfg`], [`pointers`] and [`memory_ssa`] together. [`simplify`] runs the
//! passes on that graph. [`summary`] and [`demands`] say what the rest of the program must know.

pub mod cfg;
pub mod clean;
mod copies;
pub mod demands;
mod fills;
pub mod function_graph;
pub mod initializer;
pub mod liveness;
pub mod memory_ssa;
mod overwritten;
pub mod pointers;
mod promote;
pub mod signatures;
pub mod simplify;
mod slices;
pub mod summary;
mod sweep;
pub mod symbol_uses;
pub mod value_flow;
