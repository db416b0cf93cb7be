//! `whylive top`.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::PathBuf;

use super::text::{noun, short_path, total, whole, write_rest};
use super::{Measure, answer};
use crate::cli::terminal::{BOLD, DIM};
use crate::cli::{Outcome, Shared};
use crate::explain::{Grouping, Ranking, Retained, Share, Size, Sizes};
use crate::names::printable;
use crate::{Error, Unit};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whylive top app.wasm                           The 20 symbols that keep the most alive
  whylive top firmware.elf --by file             The flash and RAM of each source file
  whylive top firmware.elf --sort ram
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
    /// Rank native code by one kind of memory alone
    #[arg(long, value_enum, value_name = "MEMORY")]
    sort: Option<Memory>,
    #[command(flatten)]
    measure: Measure,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Memory {
    Flash,
    Ram,
}

/// A symbol or a group.
trait Row: serde::Serialize {
    fn sizes(&self) -> Sizes;
    fn name(&self) -> String;
}

impl Row for Retained {
    fn sizes(&self) -> Sizes {
        self.sizes
    }

    fn name(&self) -> String {
        self.symbol.to_string()
    }
}

impl Row for Share {
    fn sizes(&self) -> Sizes {
        self.sizes
    }

    fn name(&self) -> String {
        let name = match short_path(&self.group) {
            _ if self.group.is_empty() => "(others)".into(),
            "" => ".".into(),
            name => printable(name),
        };
        match self.symbols {
            0 => name.into_owned(),
            count => format!("{name} {DIM}×{count}{DIM:#}"),
        }
    }
}

impl Top {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        let workspace = shared.load(&self.inputs)?;
        let explainer = self.measure.explainer(&workspace)?;
        match (self.by, self.sort) {
            (Some(grouping), _) => self.print(explainer.top_by(grouping, usize::MAX), shared),
            (None, Some(_)) => self.print(explainer.top(usize::MAX), shared),
            (None, None) => self.print(explainer.top(self.limit), shared),
        }
    }

    fn print(&self, mut ranking: Ranking<impl Row>, shared: &Shared) -> Outcome {
        let has_sections = ranking.total.flash.is_some() || ranking.image.is_some();
        if self.by == Some(Grouping::Section) && !has_sections {
            return Err(Error::new(
                "IR has no sections: give the linked program, as the input or with --sizes",
            ));
        }
        if self.sort.is_some() && ranking.total.flash.is_none() {
            return Err(Error::new(
                "--sort needs native code: give the linked program, as the input or with --sizes",
            ));
        }
        if self.sort.is_some() {
            ranking.items.sort_by_key(|item| Reverse(self.key(item.sizes(), ranking.unit)));
        }
        let unlisted =
            if self.by.is_some() { ranking.items.len().saturating_sub(self.limit) } else { 0 };
        ranking.items.truncate(self.limit);
        answer(shared, &ranking, |out| self.write(out, &ranking, unlisted))
    }

    /// The figure that an item is ranked by.
    fn key(&self, sizes: Sizes, unit: Unit) -> u64 {
        let (own, retained) = sizes.parts();
        self.weight(if self.by.is_some_and(Grouping::is_by_place) { own } else { retained }, unit)
    }

    fn weight(&self, size: Size, unit: Unit) -> u64 {
        match self.sort {
            Some(Memory::Flash) => size.flash.unwrap_or_default(),
            Some(Memory::Ram) => size.ram.unwrap_or_default(),
            None => size.rank(unit).0,
        }
    }

    fn write(
        &self,
        out: &mut dyn Write,
        ranking: &Ranking<impl Row>,
        unlisted: usize,
    ) -> io::Result<()> {
        let (unit, is_native) = (ranking.unit, ranking.total.flash.is_some());
        ranking.image.iter().try_for_each(|&image| writeln!(out, "{}", whole(image)))?;
        writeln!(out, "Live: {}", total(ranking.total, unit))?;
        let (legend, heading) = match unit {
            _ if is_native => (
                "Bytes of flash and RAM: its own, and all that it alone keeps alive.".into(),
                " own flash    own RAM kept flash   kept RAM   share",
            ),
            Unit::Bytes => (
                "Sizes: in bytes, with the data.".into(),
                " retained   share       own  functions       data",
            ),
            _ => (
                format!("Sizes: code in {}s, data in bytes.", noun(unit)),
                " retained   share       own  functions       data",
            ),
        };
        writeln!(out, "{DIM}{legend}{DIM:#}\n\n{BOLD}{heading}  name{BOLD:#}")?;

        let all = self.weight(ranking.whole, unit).max(1) as f64;
        let row = |out: &mut dyn Write, sizes: Sizes, name: &str| {
            let ((own, retained), share) =
                (sizes.parts(), 100.0 * self.key(sizes, unit) as f64 / all);
            if is_native {
                let figures = [own.flash, own.ram, retained.flash, retained.ram];
                figures
                    .iter()
                    .try_for_each(|bytes| write!(out, "{:>10} ", bytes.unwrap_or_default()))?;
                return writeln!(out, "{share:>6.1}%  {name}");
            }
            let Size { functions, data, .. } = retained;
            let (own, retained) = (own.rank(unit).0, retained.rank(unit).0);
            writeln!(out, "{retained:>9} {share:>6.1}% {own:>9} {functions:>10} {data:>10}  {name}")
        };
        ranking.items.iter().try_for_each(|item| row(out, item.sizes(), &item.name()))?;
        write_rest(out, unlisted, "group")?;
        if !ranking.remainders.is_empty() {
            writeln!(out, "{DIM}In no live symbol:{DIM:#}")?;
        }
        let mut remainders = ranking.remainders.iter();
        remainders
            .try_for_each(|it| row(out, Sizes::new(it.size, it.size), &printable(&it.name)))?;
        if ranking.is_lower_bound {
            let note = "Some symbols need two others together, so retained sizes are lower bounds. `cut` is exact.";
            writeln!(out, "{DIM}{note}{DIM:#}")?;
        }
        Ok(())
    }
}
