//! Places, sizes and lists as people read them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::Unit;
use crate::cli::summary::counted;
use crate::cli::terminal::DIM;
use crate::explain::{Finding, Freed, Image, Location, Size};

pub static HERE: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_dir().unwrap_or_default());

/// A source file from the working folder, if it is under that. Rust's own sources are recorded
/// under a folder that exists nowhere.
pub fn short_path(file: &str) -> &str {
    let in_rust = file.strip_prefix("/rustc/").and_then(|rest| rest.split_once('/'));
    let under_here = || Path::new(file).strip_prefix(&*HERE).ok()?.to_str();
    in_rust.map(|(_, rest)| rest).or_else(under_here).unwrap_or(file)
}

pub fn place(location: &Location) -> String {
    let mut location = location.clone();
    if let Some(source) = &mut location.source {
        source.file = short_path(&source.file).to_owned();
    }
    match location.id {
        Some(id) => format!("{location} (id {id})"),
        None => location.to_string(),
    }
}

pub fn noun(unit: Unit) -> &'static str {
    match unit {
        Unit::Operations => "operation",
        Unit::Bytes => "byte",
    }
}

/// "12 operations, 80 bytes of data".
pub fn amount(code: u64, data: u64, unit: Unit) -> String {
    let data_phrase = format!("{} of data", counted(data, "byte"));
    match (code, data) {
        (_, 0) => counted(code, noun(unit)),
        (0, _) => data_phrase,
        _ => format!("{}, {data_phrase}", counted(code, noun(unit))),
    }
}

/// "3 functions, 12 operations, 80 bytes of data".
pub fn total(size: Size, unit: Unit) -> String {
    format!("{}, {}", counted(size.functions, "function"), room(size, unit))
}

/// In flash and RAM if those are known.
pub fn room(size: Size, unit: Unit) -> String {
    flash_and_ram(size.flash, size.ram).unwrap_or_else(|| amount(size.code, size.data, unit))
}

/// "main, printf, 3".
pub fn cells(finding: &Finding) -> String {
    Vec::from_iter(finding.row.iter().map(ToString::to_string)).join(", ")
}

/// "5120 bytes of flash, 64 of RAM".
fn flash_and_ram(flash: Option<u64>, ram: Option<u64>) -> Option<String> {
    Some(format!("{} of flash, {} of RAM", counted(flash?, "byte"), ram?))
}

/// "Image: 5120 bytes of flash, 64 of RAM", or "File: 900 bytes".
pub fn whole(image: Image) -> String {
    match flash_and_ram(image.flash, image.ram) {
        Some(amount) => format!("Image: {amount}"),
        None => format!("File: {}", counted(image.file_size.unwrap_or_default(), "byte")),
    }
}

pub fn growth(old: u64, new: u64) -> i128 {
    i128::from(new) - i128::from(old)
}

/// The first `limit` symbols with their sizes.
pub fn write_sized(
    out: &mut dyn Write,
    items: &[Freed],
    unit: Unit,
    limit: usize,
) -> io::Result<()> {
    let shown = &items[..items.len().min(limit)];
    let amounts: Vec<_> = (shown.iter())
        .map(|Freed { symbol, size }| match (size.code, size.data) {
            (0, 0) => symbol.kind.to_string(),
            (code, data) => amount(code, data, unit),
        })
        .collect();
    let width = amounts.iter().map(String::len).max().unwrap_or(0);
    for (item, amount) in shown.iter().zip(amounts) {
        writeln!(out, "  {DIM}{amount:>width$}{DIM:#}  {}", item.symbol)?;
    }
    write_rest(out, items.len() - shown.len(), "symbol")
}

pub fn write_rest(out: &mut dyn Write, count: usize, noun: &str) -> io::Result<()> {
    if count == 0 {
        return Ok(());
    }
    let rest = counted(count as u64, &format!("more {noun}"));
    writeln!(out, "  {DIM}… and {rest}; raise --limit to see them{DIM:#}")
}

/// Indented lines of two columns. A long first cell pushes only its own second one along.
pub fn write_columns(out: &mut dyn Write, rows: &[(String, String)]) -> io::Result<()> {
    const MAX_ALIGNED: usize = 72;
    let widths = rows.iter().map(|(first, _)| first.chars().count());
    let width = widths.filter(|&width| width <= MAX_ALIGNED).max().unwrap_or(0);
    rows.iter()
        .try_for_each(|(first, second)| writeln!(out, "  {first:width$}  {DIM}{second}{DIM:#}"))
}
