//! Removes dead functions and operations from compiler IR, and explains why the rest is live.

mod datalog;
mod formats;
mod ir;

pub use formats::ron;
