//! `whylive query --export`: each relation as a file of tab-separated rows.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::query::write_rows;
use crate::cli::summary::counted;
use crate::cli::{Outcome, Shared, Status, atomic, io_error, terminal};
use crate::explain::{Column, Table, Value};
use crate::names::printable;

const SCHEMA: &str = "schema.dl";

/// A spreadsheet runs a cell that starts with one of these, also after trimming spaces.
const FORMULA_STARTS: [char; 9] = ['=', '+', '-', '@', '＝', '＋', '－', '＠', ' '];

/// Replaces no file until all are written, since they describe one program together.
pub fn write(tables: &[Table], folder: &Path, shared: &Shared) -> Outcome {
    let stage = |name: &str, contents: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
        atomic::stage(&folder.join(name), |file| {
            let mut out = BufWriter::new(file);
            contents(&mut out).and_then(|()| out.flush())
        })
    };
    fs::create_dir_all(folder).map_err(io_error(folder))?;
    let mut stale = exported_before(folder);
    stale.retain(|relation| tables.iter().all(|table| table.relation != *relation));
    let mut staged = Vec::new();
    for table in tables {
        staged.push(stage(&file_name(&table.relation), &|out| write_rows(out, table, field))?);
    }
    staged.push(stage(SCHEMA, &|out| tables.iter().try_for_each(|table| declare(out, table)))?);
    atomic::commit(staged)?;
    for path in stale.iter().map(|relation| folder.join(file_name(relation))) {
        if path.is_file() {
            fs::remove_file(&path).map_err(io_error(&path))?;
        }
    }

    let rows: usize = tables.iter().map(|table| table.rows.len()).sum();
    if shared.json {
        terminal::print_json(&serde_json::json!({ "relations": tables.len(), "rows": rows }))?;
    } else {
        let (relations, rows) =
            (counted(tables.len() as u64, "relation"), counted(rows as u64, "row"));
        terminal::say(format_args!("wrote {relations} with {rows}"));
    }
    Ok(Status::Done)
}

fn file_name(relation: &str) -> String {
    format!("{relation}.facts")
}

/// The schema says so itself, which tells these files from any that the user put there.
const EXPORTED: &str = " // exported by whylive";

/// The relations of the export that is in the folder now.
fn exported_before(folder: &Path) -> Vec<String> {
    let schema = fs::read_to_string(folder.join(SCHEMA)).unwrap_or_default();
    let names =
        schema.lines().filter_map(|line| line.strip_prefix(".input ")?.strip_suffix(EXPORTED));
    let is_name = |name: &&str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
    names.filter(is_name).map(str::to_owned).collect()
}

/// Free of tabs, line ends and quotes, no formula, and different for different values.
fn field(value: &Value) -> String {
    let escaped = |text: &str| {
        let text = printable(&text.replace('\\', "\\\\").replace('"', "\\u{22}")).into_owned();
        match text.chars().next().filter(|first| FORMULA_STARTS.contains(first)) {
            Some(first) => format!("{}{}", first.escape_unicode(), &text[first.len_utf8()..]),
            None => text,
        }
    };
    match value {
        Value::Symbol(name) => escaped(name),
        Value::Text(text) => escaped(text),
        number => number.to_string(),
    }
}

fn declare(out: &mut dyn Write, Table { relation, columns, rows, .. }: &Table) -> io::Result<()> {
    let column = |(position, column): (usize, &Column)| {
        let is_negative = |row: &Vec<Value>| row[position].as_integer().is_some_and(|it| it < 0);
        let ty = match column {
            Column::Integer if rows.iter().any(is_negative) => "number",
            Column::Integer => "unsigned",
            _ => "symbol",
        };
        format!("c{position}: {ty}")
    };
    let columns: Vec<_> = columns.iter().enumerate().map(column).collect();
    writeln!(out, ".decl {relation}({})\n.input {relation}{EXPORTED}", columns.join(", "))
}
