//! `whylive diff`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::slice;

use super::chains::reference_row;
use super::text::{growth, noun, total, write_rest, write_sized};
use super::{Measure, answer, markdown};
use crate::Unit;
use crate::cli::report::{PageFile, heading};
use crate::cli::terminal::{self, BOLD, DIM, GREEN, RED};
use crate::cli::{Outcome, Shared, Status};
use crate::explain::{Difference, Image, Size};
use crate::names::printable;
use crate::report;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whylive diff old.wasm new.wasm
  whylive diff base/firmware.elf firmware.elf --markdown    A comment for a pull request
  whylive diff old.wasm new.wasm --html change.html
  whylive diff old/ new/ --root main --sizes old/app --sizes new/app")]
pub struct Diff {
    /// The earlier version: a file, folder or archive
    old: PathBuf,
    /// The later version
    new: PathBuf,
    /// Print at most this many causes each way, symbols for each, and changed symbols; JSON has them all
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
    /// Take sizes in bytes from the linked programs; give it twice, the earlier first
    #[arg(long, value_name = "BINARY")]
    sizes: Vec<PathBuf>,
    /// Print Markdown, for a comment on a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// Write the page of `report` for the later version, with growth in colour; `-` is standard output
    #[arg(long, value_name = "FILE", conflicts_with = "markdown")]
    html: Option<PathBuf>,
}

impl Diff {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        if !matches!(self.sizes.len(), 0 | 2) {
            return Err(crate::Error::new(
                "give --sizes twice: the earlier binary, then the later",
            ));
        }
        let inputs = || [&self.old, &self.new].into_iter().chain(&self.sizes);
        let page_file = self.html.as_ref().map(|path| PageFile::new(path, inputs())).transpose()?;
        let measure = |version: usize| Measure { sizes: self.sizes.get(version).cloned() };
        let old = shared.load(slice::from_ref(&self.old))?;
        let new = shared.load(slice::from_ref(&self.new))?;
        let (before, now) = (measure(0).explainer(&old)?, measure(1).explainer(&new)?);
        if let Some(file) = page_file {
            let title = format!("{} → {}", self.old.display(), self.new.display());
            let page = report::page(&now, Some(&before), heading(&title, &new, &now))?;
            return file.write(&page, shared);
        }
        let difference = now.diff_from(&before)?;
        if self.markdown {
            terminal::print_bytes(|out| markdown::write(out, &difference, self.limit))?;
            return Ok(Status::Done);
        }
        answer(shared, &difference, |out| write(out, &difference, self.limit))
    }
}

/// One way to measure both versions, and each part of the change between them.
pub struct Figure {
    pub name: String,
    pub old: u64,
    pub new: u64,
    pub of: fn(Size) -> u64,
}

impl Figure {
    /// The figures that users of such a program care about, the main one first.
    pub fn all(difference: &Difference) -> Vec<Self> {
        let figure = |name: &str, of: fn(Size) -> u64| Self {
            name: name.into(),
            old: of(difference.old),
            new: of(difference.new),
            of,
        };
        let file_size = |image: Option<Image>| image?.file_size;
        match (file_size(difference.old_image), file_size(difference.new_image)) {
            _ if difference.new.flash.is_some() => vec![
                figure("Flash", |size| size.flash.unwrap_or_default()),
                figure("RAM", |size| size.ram.unwrap_or_default()),
            ],
            (Some(old), Some(new)) => vec![Self { old, new, ..figure("File", Size::bytes) }],
            _ if difference.unit == Unit::Bytes => vec![figure("Live bytes", Size::bytes)],
            _ => vec![
                figure(&format!("Live {}s", noun(difference.unit)), |size| size.code),
                figure("Live data", |size| size.data),
            ],
        }
    }

    pub fn growth(&self, old: Size, new: Size) -> i128 {
        growth((self.of)(old), (self.of)(new))
    }

    /// "+120 (+2.4%)".
    pub fn change(&self) -> String {
        let growth = growth(self.old, self.new);
        match (growth, self.old) {
            (0, _) | (_, 0) => format!("{growth:+}"),
            _ => format!("{growth:+} ({:+.1}%)", 100.0 * growth as f64 / self.old as f64),
        }
    }
}

/// The parts of a difference that add up to all of it, each with its old size and its new one.
pub fn parts(difference: &Difference) -> Vec<(String, Size, Size)> {
    let changed = |grew: bool| {
        let all = difference
            .changed
            .iter()
            .filter(|it| (it.new.rank(difference.unit) > it.old.rank(difference.unit)) == grew);
        all.fold((Size::default(), Size::default()), |(old, new), it| (old + it.old, new + it.new))
    };
    let came = difference.now_live.iter().map(|change| change.total).sum();
    let went = difference.now_dead.iter().map(|change| change.total).sum();
    let symbols = [
        ("new symbols", (Size::default(), came)),
        ("symbols that went", (went, Size::default())),
        ("symbols that grew", changed(true)),
        ("symbols that shrank", changed(false)),
    ];
    let symbols = symbols.into_iter().map(|(name, (old, new))| (name.to_owned(), old, new));
    let remainders = difference.remainders.iter();
    let remainders = remainders.map(|it| (printable(&it.what.name).into_owned(), it.old, it.new));
    symbols.chain(remainders).filter(|(_, old, new)| old.bytes() > 0 || new.bytes() > 0).collect()
}

pub fn write(out: &mut dyn Write, difference: &Difference, limit: usize) -> io::Result<()> {
    let Difference { unit, old, new, now_live, now_dead, changed, .. } = difference;
    let (figures, parts) = (Figure::all(difference), parts(difference));
    for figure in &figures {
        writeln!(out, "{}: {} -> {}, {}", figure.name, figure.old, figure.new, figure.change())?;
    }
    let (before, now) = (old.functions, new.functions);
    writeln!(out, "Live functions: {before} -> {now}, {:+}", growth(before, now))?;
    if parts.is_empty() && now_live.is_empty() && now_dead.is_empty() {
        return writeln!(out, "No symbol came, went, grew or shrank.");
    }
    write_growths(out, &figures, "Made up of", parts)?;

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
    let shown = changed.iter().take(limit).map(|it| (it.what.to_string(), it.old, it.new));
    write_growths(out, &figures, "Grew or shrank", shown.collect())?;
    write_rest(out, changed.len().saturating_sub(limit), "symbol")
}

fn write_growths(
    out: &mut dyn Write,
    figures: &[Figure],
    heading: &str,
    rows: Vec<(String, Size, Size)>,
) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let width = |figure: &Figure| figure.name.len().max(8) + 2;
    write!(out, "\n{BOLD}")?;
    figures.iter().try_for_each(|it| write!(out, "{:>1$}", it.name, width(it)))?;
    writeln!(out, "  {heading}{BOLD:#}")?;
    for (name, old, new) in rows {
        figures.iter().try_for_each(|it| write!(out, "{:>+1$}", it.growth(old, new), width(it)))?;
        writeln!(out, "  {name}")?;
    }
    Ok(())
}
