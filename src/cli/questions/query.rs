//! `whylive query`.

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::chains::write_proof;
use super::{answer, inputs_and_last, paths, warn};
use crate::cli::summary::counted;
use crate::cli::{Outcome, Shared, Status, atomic, in_file, terminal};
use crate::explain::{Column, Table, Value};
use crate::names::printable;

#[derive(clap::Args)]
#[command(
    override_usage = "whylive query [OPTIONS] <INPUT>... <ATOM>\n       \
                      whylive query [OPTIONS] <INPUT>... --export <DIR>",
    after_help = "\
Examples:
  whylive query app.ll 'calls(f, \"malloc\")'            Who calls `malloc`
  whylive query app.ll allocates --rules allocates.dl  A relation of your own
  whylive query app.ll --export facts/                 Files for Soufflé or DuckDB"
)]
pub struct Query {
    /// The program's files, folders or archives, and last an atom or the name of a relation
    #[arg(required = true, value_name = "INPUT")]
    arguments: Vec<OsString>,
    /// Also print how the first row is derived
    #[arg(long)]
    proof: bool,
    /// Instead, write each relation to DIR/NAME.facts, and their declarations to DIR/schema.dl
    #[arg(long, value_name = "DIR", conflicts_with = "proof")]
    export: Option<PathBuf>,
}

impl Query {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        if let Some(folder) = &self.export {
            let tables = shared.load(&paths(&self.arguments))?.explain().relations()?;
            return export(&tables, folder, shared);
        }
        let (paths, atom) = inputs_and_last(&self.arguments, "an atom or --export")?;
        let table = shared.load(&paths)?.explain().query(&atom, self.proof)?;
        warn(&table.warnings);
        answer(shared, &table, |out| {
            write_rows(out, &table, Value::to_string)?;
            write_proof(out, &table.proof)
        })
    }
}

fn write_rows(out: &mut dyn Write, table: &Table, cell: fn(&Value) -> String) -> io::Result<()> {
    let line = |row: &Vec<Value>| row.iter().map(cell).collect::<Vec<_>>().join("\t");
    table.rows.iter().try_for_each(|row| writeln!(out, "{}", line(row)))
}

fn export(tables: &[Table], folder: &Path, shared: &Shared) -> Outcome {
    let write = |name: &str, contents: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
        atomic::write(&folder.join(name), |file| {
            let mut out = BufWriter::new(file);
            contents(&mut out).and_then(|()| out.flush())
        })
    };
    std::fs::create_dir_all(folder).map_err(in_file(folder))?;
    for table in tables {
        write(&format!("{}.facts", table.relation), &|out| write_rows(out, table, field))?;
    }
    write("schema.dl", &|out| tables.iter().try_for_each(|table| declare(out, table)))?;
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

/// Free of tabs, line ends and quotes, and different for different values.
fn field(value: &Value) -> String {
    let escaped =
        |text: &str| printable(&text.replace('\\', "\\\\").replace('"', "\\u{22}")).into_owned();
    match value {
        Value::Symbol(name) => escaped(name),
        Value::Text(text) => escaped(text),
        Value::Integer(number) => number.to_string(),
    }
}

fn declare(out: &mut dyn Write, Table { relation, columns, .. }: &Table) -> io::Result<()> {
    let column = |(position, column): (usize, &Column)| {
        format!("c{position}: {}", if *column == Column::Integer { "unsigned" } else { "symbol" })
    };
    let columns: Vec<_> = columns.iter().enumerate().map(column).collect();
    writeln!(out, ".decl {relation}({})\n.input {relation}", columns.join(", "))
}
