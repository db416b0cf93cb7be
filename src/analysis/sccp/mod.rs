//! Sparse conditional constant propagation, or SCCP (Wegman and Zadeck, "Constant propagation with
//! conditional branches", 1991), as in LLVM's `SCCPSolver`.
//!
//! [`builder`] turns a function into a graph of [`nodes`], whose values lie in the [`lattice`].
//! [`fold`] solves that graph for one function and applies the result. [`jump_functions`] keeps the
//! part of it that matters to other functions, for the interprocedural solver.

mod arithmetic;
mod builder;
pub mod fold;
pub mod jump_functions;
pub mod lattice;
pub mod nodes;
pub mod solver;
