//! The commands that only read.

mod advise;
mod budgets;
mod chains;
mod check;
mod cut;
mod dead;
mod diff;
mod dot;
mod export;
mod markdown;
mod query;
mod sarif;
pub(super) mod text;
mod top;
mod why;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;

use super::{Outcome, Shared, Status, sizes, terminal};
use crate::{Error, Explainer, Workspace};

#[derive(clap::Subcommand)]
pub enum Question {
    /// List what would go, and why
    Dead(dead::Dead),
    /// Show what keeps a symbol or operation alive, or why it is dead
    Why(why::Why),
    /// Rank symbols by how much each alone keeps alive
    Top(top::Top),
    /// Show what would go if a symbol or a call went
    Cut(cut::Cut),
    /// List what a flag or an edit would save, largest first
    Advise(advise::Advise),
    /// Show what came, went, grew and shrank between two versions, and why
    Diff(diff::Diff),
    /// Fail if something is live, dead or large that must not be
    Check(Box<check::Check>),
    /// Print the rows of a relation, or export all of them
    Query(query::Query),
}

impl Question {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        match self {
            Self::Dead(dead) => dead.run(shared),
            Self::Why(why) => why.run(shared),
            Self::Top(top) => top.run(shared),
            Self::Cut(cut) => cut.run(shared),
            Self::Advise(advise) => advise.run(shared),
            Self::Diff(diff) => diff.run(shared),
            Self::Check(check) => check.run(shared),
            Self::Query(query) => query.run(shared),
        }
    }
}

#[derive(clap::Args, Default)]
pub struct Measure {
    /// Take sizes in bytes from the symbol table of the linked program
    #[arg(long, value_name = "BINARY")]
    pub sizes: Option<PathBuf>,
}

impl Measure {
    /// Warnings go to standard error.
    pub fn explainer<'a>(&self, workspace: &'a Workspace) -> Result<Explainer<'a>, Error> {
        let explainer = match &self.sizes {
            Some(binary) => workspace.explain().with_symbol_table(sizes::read(binary)?),
            None => workspace.explain(),
        };
        warn(&explainer.warnings());
        Ok(explainer)
    }
}

fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| terminal::warn(&Error::new(warning)));
}

/// Prints an answer as JSON, or else by `write`.
fn answer(
    shared: &Shared,
    json: &impl Serialize,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Outcome {
    if shared.json { terminal::print_json(json) } else { terminal::print(write) }?;
    Ok(Status::Done)
}

fn paths(arguments: &[OsString]) -> Vec<PathBuf> {
    arguments.iter().map(PathBuf::from).collect()
}

/// Parts `INPUT... LAST`, which clap cannot do when an option may stand in for the last.
fn inputs_and_last(arguments: &[OsString], last: &str) -> Result<(Vec<PathBuf>, String), Error> {
    match arguments {
        [inputs @ .., name] if !inputs.is_empty() => {
            Ok((paths(inputs), name.to_string_lossy().into_owned()))
        }
        _ => Err(Error::new(format!("give the input first, and then {last}"))),
    }
}
