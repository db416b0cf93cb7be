//! The wasm format.
