//! A difference as a comment for a pull request, in GitHub's Markdown.

use std::io::{self, Write};

use super::diff::{Figure, parts};
use super::text::place;
use crate::cli::summary::counted;
use crate::explain::{Change, Difference, Reference, Size};

/// A comment may hold 65,536 characters, and one C++ name can have thousands.
const MAX_NAME_CHARS: usize = 100;
/// How many symbols are named beside the reference that brought them in.
const NAMED_SYMBOLS: usize = 3;

/// A cell of Markdown, an old size and a new one.
type Row = (String, Size, Size);

pub fn write(out: &mut dyn Write, difference: &Difference, limit: usize) -> io::Result<()> {
    let figures = Figure::all(difference);
    writeln!(out, "| Size | Before | After | Change |\n| --- | --: | --: | --: |")?;
    for figure in &figures {
        writeln!(
            out,
            "| {} | {} | {} | **{}** |",
            figure.name,
            figure.old,
            figure.new,
            figure.change()
        )?;
    }
    let label = |name: String| if name.starts_with('[') { code(&name) } else { name };
    let parts = parts(difference).into_iter().map(|(name, old, new)| (label(name), old, new));
    write_table(out, &figures, "Made up of", parts, usize::MAX)?;

    let came = difference.now_live.iter().map(|it| (cause(it), Size::default(), it.total));
    write_table(out, &figures, "New, and what brought it in", came, limit)?;
    let went = difference.now_dead.iter().map(|it| (cause(it), it.total, Size::default()));
    write_table(out, &figures, "Gone, and what kept it", went, limit)?;
    let changed = difference.changed.iter().map(|it| (code(&it.what.to_string()), it.old, it.new));
    write_table(out, &figures, "Grew or shrank", changed, limit)
}

/// The rows past the limit are summed up in one, so that the table still adds up.
fn write_table(
    out: &mut dyn Write,
    figures: &[Figure],
    heading: &str,
    rows: impl Iterator<Item = Row>,
    limit: usize,
) -> io::Result<()> {
    let mut rows: Vec<_> = rows.collect();
    if rows.is_empty() {
        return Ok(());
    }
    if rows.len() > limit {
        let rest = rows.split_off(limit);
        let (old, new) = (rest.iter().map(|row| row.1).sum(), rest.iter().map(|row| row.2).sum());
        rows.push((format!("{} more", rest.len()), old, new));
    }
    let names: Vec<_> = figures.iter().map(|figure| figure.name.as_str()).collect();
    writeln!(
        out,
        "\n| {heading} | {} |\n| --- |{}",
        names.join(" | "),
        " --: |".repeat(names.len())
    )?;
    for (cell, old, new) in rows {
        write!(out, "| {cell} |")?;
        figures.iter().try_for_each(|figure| write!(out, " {:+} |", figure.growth(old, new)))?;
        writeln!(out)?;
    }
    Ok(())
}

fn cause(Change { cause: Reference { from, to, .. }, items, .. }: &Change) -> String {
    let holder = from
        .as_ref()
        .map_or("the root".into(), |from| format!("{} {}", code(&from.to_string()), to.edge));
    let others: Vec<_> = items.iter().filter(|item| item.symbol != to.symbol).collect();
    let mut names: Vec<_> =
        others.iter().take(NAMED_SYMBOLS).map(|item| code(&item.symbol.to_string())).collect();
    let unnamed = (others.len() - names.len()) as u64;
    names.extend((unnamed > 0).then(|| counted(unnamed, "other")));
    let with =
        if names.is_empty() { String::new() } else { format!(", with {}", names.join(", ")) };
    format!("{holder} {} at {}{with}", code(&to.symbol.to_string()), code(&place(&to.location)))
}

/// A code span for a table's cell, in which nothing is markup, a link or a mention.
fn code(text: &str) -> String {
    let mut short: String = text.chars().take(MAX_NAME_CHARS).collect();
    if short.len() < text.len() || short.is_empty() {
        short.push('…');
    }
    // A backslash of the name's own must not undo the escape of a `|` after it.
    format!("`{}`", short.replace('`', "'").replace("\\|", "\\ |").replace('|', "\\|"))
}
