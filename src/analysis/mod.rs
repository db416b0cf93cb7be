//! From the neutral IR to facts, and from the rules' results to removal plans.
//!
//! [`local`] simplifies one function and sums it up, with the constant propagation of [`sccp`].
//! [`module`] solves the summaries of a whole program, and hands what it finds back to each
//! function as [`interprocedural`] facts. A [`FunctionState`] is a function between two such steps.
//! [`points_to`] follows pointers between functions, for the slots of tables and for indirect calls.
//!
//! A symbol is *open* if it may have uses that the program does not show. A use *exposes* it if it is
//! more than a direct call, load or store. It *escapes* if it is open or exposed, and is otherwise
//! *sealed*. An object *leaks* if code outside the program may have its address.
//!
//! Nothing here knows a format or a file.

pub(crate) mod graph;
pub(crate) mod interprocedural;
mod level;
pub(crate) mod local;
pub(crate) mod module;
mod parallel;
mod points_to;
pub(crate) mod rules;
mod sccp;
mod state;
pub(crate) mod view;

pub use level::Level;
pub(crate) use parallel::{PARALLEL_FROM, map_all};
pub(crate) use state::FunctionState;
