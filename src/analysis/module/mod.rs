//! The fixpoints over a whole program. They read summaries of functions, and follow changes to them.
//!
//! [`solver`] first runs [`reach`]. At the level `all` it then runs [`round`]s until one changes
//! nothing. A round is two [`stage`]s: [`backward`] finds what is needed, in Datalog, and
//! [`forward`] finds what is constant.

mod backward;
pub mod calls;
mod facts;
mod forward;
mod indirection;
mod pointers;
mod reach;
mod recursion;
mod round;
mod solver;
mod stage;
mod table;

pub use facts::Facts;
pub use solver::{Outcome, Solver};
