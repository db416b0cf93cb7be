//! `whylive diff`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::slice;

use super::chains::reference_row;
use super::text::{noun, total, write_rest, write_sized};
use super::{Measure, answer};
use crate::cli::terminal::{BOLD, DIM, GREEN, RED};
use crate::cli::{Outcome, Shared};
use crate::explain::Difference;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whylive diff old.wasm new.wasm
  whylive diff old/ new/ --root main --sizes old/app --sizes new/app")]
pub struct Diff {
    /// The earlier version: a file, folder or archive
    old: PathBuf,
    /// The later version
    new: PathBuf,
    /// Print at most this many causes each way, and symbols for each; JSON has them all
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
    /// Take sizes in bytes from the linked programs; give it twice, the earlier first
    #[arg(long, value_name = "BINARY")]
    sizes: Vec<PathBuf>,
}

impl Diff {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        if !matches!(self.sizes.len(), 0 | 2) {
            return Err(crate::Error::new(
                "give --sizes twice: the earlier binary, then the later",
            ));
        }
        let measure = |version: usize| Measure { sizes: self.sizes.get(version).cloned() };
        let old = shared.load(slice::from_ref(&self.old))?;
        let new = shared.load(slice::from_ref(&self.new))?;
        let before = measure(0).explainer(&old)?;
        let difference = measure(1).explainer(&new)?.diff_from(&before)?;
        answer(shared, &difference, |out| write(out, &difference, self.limit))
    }
}

fn write(out: &mut dyn Write, difference: &Difference, limit: usize) -> io::Result<()> {
    let Difference { unit, old, new, now_live, now_dead } = difference;
    let measures = [
        (format!("{}s of code", noun(*unit)), old.code, new.code),
        ("bytes of data".into(), old.data, new.data),
        ("functions".into(), old.functions, new.functions),
    ];
    for (what, old, new) in measures {
        writeln!(out, "Live {what}: {old} -> {new} ({:+})", i128::from(new) - i128::from(old))?;
    }
    if now_live.is_empty() && now_dead.is_empty() {
        return writeln!(out, "No symbol came alive or died.");
    }
    let ways = [(now_live, "Now live", "new", RED), (now_dead, "Now dead", "gone", GREEN)];
    for (changes, heading, tense, colour) in ways {
        for change in changes.iter().take(limit) {
            let (cause, place) = reference_row(&change.cause);
            writeln!(out, "\n{colour}{heading}{colour:#}: {}", total(change.total, *unit))?;
            writeln!(out, "  {tense}: {BOLD}{cause}{BOLD:#}  {DIM}{place}{DIM:#}")?;
            write_sized(out, &change.items, *unit, limit)?;
        }
        write_rest(out, changes.len().saturating_sub(limit), "cause")?;
    }
    Ok(())
}
