//! The ron format.
