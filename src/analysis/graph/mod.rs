//! Graph algorithms over dense node numbers.

mod dominators;
mod frontier;
mod lists;

pub use dominators::Dominators;
pub use frontier::Frontier;
pub use lists::Lists;

/// No node.
pub const NONE: u32 = u32::MAX;
