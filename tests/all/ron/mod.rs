//! The RON operation tree.

mod generator;
mod random;
mod text;
