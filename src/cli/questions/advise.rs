//! `whylive advise`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::text::{place, room, write_columns, write_rest};
use super::{Measure, answer, warn};
use crate::cli::terminal::{BOLD, DIM};
use crate::cli::{Outcome, Shared};
use crate::explain::{Advice, Cause, Size};
use crate::names::printable;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whylive advise firmware.elf                    What a flag or an edit would save
  whylive advise app.wasm --rules advice.dl      With advice of your own")]
pub struct Advise {
    /// The program's files, folders or archives; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Print at most this many places for each saving
    #[arg(long, value_name = "N", default_value_t = 5)]
    limit: usize,
    #[command(flatten)]
    measure: Measure,
}

impl Advise {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        let workspace = shared.load(&self.inputs)?;
        let advice = self.measure.explainer(&workspace)?.advise()?;
        warn(&advice.warnings);
        answer(shared, &advice, |out| write(out, &advice, self.limit))
    }
}

fn write(out: &mut dyn Write, advice: &Advice, limit: usize) -> io::Result<()> {
    let Advice { unit, total, items, .. } = advice;
    writeln!(out, "Symbols: {}", room(*total, *unit))?;
    if items.is_empty() {
        return writeln!(out, "No advice applies. `whylive top` shows what takes the room.");
    }
    for item in items {
        let subject =
            if item.subject.is_empty() { String::new() } else { format!(": {}", item.subject) };
        writeln!(out, "\n{BOLD}{}{}{BOLD:#}", printable(&item.title), printable(&subject))?;
        let weight = |size: Size| size.flash.unwrap_or(size.rank(*unit).0) as f64;
        let share = 100.0 * weight(item.price) / weight(*total).max(1.0);
        writeln!(out, "  Saves {} ({share:.1}%).", room(item.price, *unit))?;
        writeln!(out, "  {}", printable(&item.change))?;
        let row = |Cause { symbol, location, uses, .. }: &Cause| {
            let used = uses.as_ref().map(|used| format!(" uses {used}")).unwrap_or_default();
            (format!("  {}", place(location)), format!("{symbol}{used}"))
        };
        write_columns(out, &item.causes.iter().take(limit).map(row).collect::<Vec<_>>())?;
        write_rest(out, item.causes.len().saturating_sub(limit), "place")?;
    }
    if items.len() > 1 {
        writeln!(out, "\n{DIM}Savings may overlap, so they do not add up.{DIM:#}")?;
    }
    Ok(())
}
