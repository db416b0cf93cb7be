//! Every answer about a program: the questions that an [`Explainer`](crate::Explainer) takes, and
//! the plain data that it gives back.
//!
//! Names and paths are as the input has them. Their `Display` forms are safe on a terminal.

mod advice;
mod chains;
mod dead;
pub(crate) mod graph;
mod policy;
pub(crate) mod questions;
mod rules;
mod sizes;
mod snapshot;
pub(crate) mod survey;
mod symbol;

pub use advice::{Advice, Cause, Saving};
pub use chains::{
    DeadMention, Deadness, Edge, Explanation, Need, Operation, OperationStep, Premise, Role,
    Search, Site, Step, Subject, Why,
};
pub use dead::{DeadFilter, DeadItem, DeadKind, DeadList, DeadReason};
pub use policy::{Budget, Denial, Finding, Overrun, Policy, Verdict, Violation};
pub use rules::{Citation, Column, Inference, Table, Value};
pub use sizes::{
    Change, Cut, Difference, Freed, Grouping, Image, Label, LiveSymbol, Ranking, Reference,
    Remainder, Resized, Retained, Share, Size, Sizes,
};
pub(crate) use snapshot::{Snapshot, SymbolText};
pub(crate) use symbol::is_in_library;
pub use symbol::{Location, Symbol};
