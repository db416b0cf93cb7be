//! Removes dead functions and operations from compiler IR, and explains why the rest is live.
//!
//! Start at [`Workspace`] for files, and at [`build`] for the IR of your own compiler.

#![deny(unsafe_code)]
#![warn(missing_docs)]
#![cfg_attr(
    not(all(
        feature = "js",
        feature = "lsp",
        feature = "llvm",
        feature = "mlir",
        feature = "wasm"
    )),
    allow(dead_code, unused_imports, reason = "each feature uses only some of the shared parts")
)]

mod analysis;
pub mod build;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod datalog;
mod error;
pub mod explain;
mod formats;
mod ir;
#[cfg(feature = "cli")]
mod line_diff;
mod link;
#[cfg(feature = "lsp")]
mod lsp;
mod names;
#[cfg(feature = "cli")]
mod report;
mod workspace;

pub use analysis::Level;
pub use error::{Error, ErrorKind, Position};
pub use explain::questions::Explainer;
pub use formats::{Format, Script, UnknownOperation, ron};
pub use ir::{Kind, Reason, SourcePosition, Unit};
pub use link::LinkerScript;
pub use workspace::{
    Changes, Counts, DialectFile, Input, Options, Output, QueryStats, RuleFile, RuleStats, Stats,
    Workspace,
};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/builder.md")]
struct BuilderPage;
