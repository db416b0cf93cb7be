//! `whylive why`.

use std::ffi::OsString;
use std::num::NonZeroUsize;

use super::{Measure, answer, chains, dot, inputs_and_last, paths, warn};
use crate::Error;
use crate::cli::{Outcome, Shared, Status, terminal};
use crate::explain::{Search, Subject};
use crate::workspace::Use;

#[derive(clap::Args)]
#[command(
    override_usage = "whylive why [OPTIONS] <INPUT>... <NAME>\n       \
                      whylive why [OPTIONS] <INPUT>... --line <N>",
    after_help = "\
Examples:
  whylive why app.ll malloc --root main          A shortest chain from a root
  whylive why app.ll 'core::fmt::*' --paths 3    Three chains to each match
  whylive why app.ll panic_fmt --from 'app::*'   Each place in your code that leads there
  whylive why app.ll --line 120                  Why one operation stays or goes"
)]
pub struct Why {
    /// The program's files, folders or archives, and last a name or glob, raw or demangled
    #[arg(required = true, value_name = "INPUT")]
    arguments: Vec<OsString>,
    /// Ask about the operation on this line of the first input, instead of a name
    #[arg(long, value_name = "N")]
    line: Option<u32>,
    /// Ask about the operation at this byte of the first input; `0x` starts hexadecimal
    #[arg(long, value_name = "N", value_parser = offset, conflicts_with = "line")]
    offset: Option<usize>,
    #[command(flatten)]
    routes: Routes,
    /// Also print the derivation, rule by rule
    #[arg(long)]
    proof: bool,
    /// Draw the chains, for Graphviz
    #[arg(long, conflicts_with_all = ["json", "proof"])]
    dot: bool,
}

#[derive(clap::Args)]
pub struct Routes {
    /// List every site in matching functions that leads there
    #[arg(long, value_name = "GLOB")]
    from: Vec<String>,
    /// Set by `cargo whylive`, when it has supplied --from itself
    #[arg(long, hide = true)]
    implied_from: bool,
    /// Take no chain that passes through a match
    #[arg(long, value_name = "GLOB")]
    without: Vec<String>,
    /// Give up to this many different chains
    #[arg(long, value_name = "N", default_value = "1")]
    paths: NonZeroUsize,
    /// Explain at most this many matches, mentions and sites in full
    #[arg(long, value_name = "N", default_value_t = Search::default().limit)]
    limit: usize,
}

impl Routes {
    pub fn search(self) -> Search {
        let Self { from, implied_from: is_from_implied, without, paths, limit } = self;
        Search { paths: paths.get(), without, from, limit, proof: false, is_from_implied }
    }
}

fn offset(text: &str) -> Result<usize, std::num::ParseIntError> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| usize::from_str_radix(hex, 16))
}

impl Why {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        let (paths, name) = match (self.line, self.offset) {
            (None, None) => inputs_and_last(&self.arguments, "a name or --line")?,
            _ => (paths(&self.arguments), String::new()),
        };
        let (options, inputs) = (shared.options()?, shared.inputs(&paths)?);
        let first = inputs.first().ok_or_else(|| Error::new("there is no input"))?.name.clone();
        let subject = match (self.line, self.offset) {
            (Some(line), _) => Subject::Line(&first, line),
            (_, Some(offset)) => Subject::OperationAt(&first, offset),
            _ => Subject::Name(&name),
        };
        let search = Search { proof: self.proof, ..self.routes.search() };
        let asked = matches!(subject, Subject::Name(_)).then_some(&name);
        let names: Vec<_> = asked.into_iter().chain(&search.without).map(String::as_str).collect();
        let workspace = shared.analyse(Use::Any, inputs, options, &names)?;
        let found = Measure::default().explainer(&workspace)?.why(subject, &search)?;
        warn(&found.warnings);
        if self.dot {
            return terminal::print_bytes(|out| dot::write(out, &found)).map(|()| Status::Done);
        }
        answer(shared, &found, |out| chains::write_explanation(out, &found, &search))
    }
}
