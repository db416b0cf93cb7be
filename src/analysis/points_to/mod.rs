//! Which objects and functions each pointer of a program may point to: Steensgaard's analysis
//! ("Points-to analysis in almost linear time", 1996), with byte offsets as in Lattner's Data
//! Structure Analysis.
//!
//! [`constraints`] say how one symbol moves pointers about, and [`builder`] finds them in its body.
//! [`classes`] merges the addresses that may meet in one variable. [`solution`] turns the classes
//! into facts for `rules/slots.dl` and `rules/calls.dl`, which draw the conclusions. Merging is a
//! union-find because the same analysis by subsets, as rules would state it, is cubic.

mod builder;
mod classes;
mod constraints;
mod solution;

pub use builder::{has_indirection, slot_target};
pub use constraints::Constraints;
pub use solution::{Interest, PointsTo};
