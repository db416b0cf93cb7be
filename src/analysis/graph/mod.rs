//! Graph algorithms over dense node numbers.

pub mod dominators;
pub mod frontier;
pub mod lists;

pub use dominators::Dominators;
pub use lists::{Lists, NONE};
