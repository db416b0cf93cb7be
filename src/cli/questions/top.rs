//! `whylive top`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::text::{noun, total};
use super::{Measure, answer};
use crate::cli::terminal::{BOLD, DIM};
use crate::cli::{Outcome, Shared};
use crate::explain::{Grouping, Ranking, Retained, Share, Sizes};
use crate::names::printable;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whylive top app.wasm                           The 20 symbols that keep the most alive
  whylive top app.ll --root main --by crate
  whylive top app.ll --root main --sizes app     In bytes of the linked program")]
pub struct Top {
    /// The program's files, folders or archives; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// List this many
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Rank groups of symbols
    #[arg(long, value_enum, value_name = "GROUP")]
    by: Option<Grouping>,
    #[command(flatten)]
    measure: Measure,
}

impl Top {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        let workspace = shared.load(&self.inputs)?;
        let explainer = self.measure.explainer(&workspace)?;
        match self.by {
            Some(grouping) => {
                let ranking = explainer.top_by(grouping, self.limit);
                answer(shared, &ranking, |out| write(out, &ranking, group_row))
            }
            None => {
                let ranking = explainer.top(self.limit);
                let row = |item: &Retained| (item.sizes, item.symbol.to_string());
                answer(shared, &ranking, |out| write(out, &ranking, row))
            }
        }
    }
}

fn group_row(share: &Share) -> (Sizes, String) {
    let name = if share.group.is_empty() { "(no path)".into() } else { printable(&share.group) };
    (share.sizes, format!("{name} {DIM}×{}{DIM:#}", share.symbols))
}

fn write<T>(
    out: &mut dyn Write,
    ranking: &Ranking<T>,
    row: fn(&T) -> (Sizes, String),
) -> io::Result<()> {
    writeln!(out, "Live: {}", total(ranking.total, ranking.unit))?;
    writeln!(out, "{DIM}Sizes: code in {}s, data in bytes.{DIM:#}\n", noun(ranking.unit))?;
    writeln!(out, "{BOLD} retained   share       own  functions       data  name{BOLD:#}")?;
    for (sizes, name) in ranking.items.iter().map(row) {
        let Sizes { size, retained_size, retained_data_size, retained_functions, .. } = sizes;
        let share = 100.0 * retained_size as f64 / ranking.total.code.max(1) as f64;
        writeln!(
            out,
            "{retained_size:>9} {share:>6.1}% {size:>9} {retained_functions:>10} {retained_data_size:>10}  {name}"
        )?;
    }
    Ok(())
}
