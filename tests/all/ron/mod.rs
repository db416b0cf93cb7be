//! The RON operation tree.

pub mod generator;
mod random;
mod text;
