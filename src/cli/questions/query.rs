//! `whylive query`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use super::chains::write_proof;
use super::{answer, export, inputs_and_last, paths, warn};
use crate::cli::{Outcome, Shared};
use crate::explain::{Table, Value};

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
            return export::write(&tables, folder, shared);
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

pub fn write_rows(
    out: &mut dyn Write,
    table: &Table,
    cell: fn(&Value) -> String,
) -> io::Result<()> {
    let line = |row: &Vec<Value>| row.iter().map(cell).collect::<Vec<_>>().join("\t");
    table.rows.iter().try_for_each(|row| writeln!(out, "{}", line(row)))
}
