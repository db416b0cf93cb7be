//! `whylive cut`.

use std::ffi::OsString;
use std::io::{self, Write};

use serde::Serialize;

use super::chains::reference_row;
use super::text::{total, write_columns, write_sized};
use super::{Measure, answer, inputs_and_last, warn};
use crate::cli::summary::counted;
use crate::cli::{Outcome, Shared};
use crate::explain;
use crate::workspace::Use;

#[derive(clap::Args)]
#[command(
    override_usage = "whylive cut [OPTIONS] <INPUT>... <NAME>",
    after_help = "\
Examples:
  whylive cut app.ll parse_json --root main      What only `parse_json` needs
  whylive cut app.ll 'regex*::*' --root main     What would go with every match
  whylive cut app.wasm 'main->printf'            What would go with one call
  whylive cut app.wasm --suggest printf          The fewest references that keep `printf`"
)]
pub struct Cut {
    /// The program's files, folders or archives, and last a name, a glob or CALLER->CALLEE
    #[arg(required = true, value_name = "INPUT")]
    arguments: Vec<OsString>,
    /// Cut this as well
    #[arg(long, value_name = "NAME")]
    and: Vec<String>,
    /// Find the fewest references whose removal frees NAME
    #[arg(long, conflicts_with = "and")]
    suggest: bool,
    /// Print at most this many of the symbols that go; JSON has them all
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
    #[command(flatten)]
    measure: Measure,
}

#[derive(Serialize)]
struct Json<'a> {
    freed: Vec<&'a str>,
    #[serde(flatten)]
    cut: &'a explain::Cut,
}

impl Cut {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        let (paths, name) = inputs_and_last(&self.arguments, "what to cut")?;
        let targets = [&[name], &self.and[..]].concat();
        let names: Vec<_> = targets.iter().flat_map(|target| names_in(target)).collect();
        let options = shared.options()?;
        let workspace = shared.analyse(Use::Any, shared.inputs(&paths)?, options, &names)?;
        let explainer = self.measure.explainer(&workspace)?;
        let cut = if self.suggest {
            explainer.suggest_cut(&targets[0])?
        } else {
            explainer.cut(&targets)?
        };
        warn(&cut.warnings);
        let freed = cut.items.iter().map(|item| item.symbol.name.as_str()).collect();
        answer(shared, &Json { freed, cut: &cut }, |out| write(out, &cut, self.limit))
    }
}

/// None where an arrow may be part of a name, as in a C++ operator or a Rust function type.
fn names_in(target: &str) -> Vec<&str> {
    let is_plain = !target.contains(['(', '<']) && !target.contains("operator");
    match target.split_once("->") {
        Some((from, to)) if is_plain => vec![from.trim(), to.trim()],
        Some(_) => Vec::new(),
        None => vec![target],
    }
}

fn write(out: &mut dyn Write, cut: &explain::Cut, limit: usize) -> io::Result<()> {
    if !cut.references.is_empty() {
        writeln!(out, "Cut {}:", counted(cut.references.len() as u64, "reference"))?;
        write_columns(out, &cut.references.iter().map(reference_row).collect::<Vec<_>>())?;
    }
    if cut.items.is_empty() {
        return writeln!(out, "Nothing would go.");
    }
    writeln!(out, "That frees {}:", total(cut.total, cut.unit))?;
    write_sized(out, &cut.items, cut.unit, limit)
}
