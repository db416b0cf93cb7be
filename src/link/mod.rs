//! What a linker does: it resolves names across files, and decides what the roots are.
//!
//! Nothing here knows a syntax or salsa.

mod links;
mod roots;

pub use links::{Links, Target, TargetFlags};
pub use roots::{Rooted, Roots, Standing};
