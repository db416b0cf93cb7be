//! The command line.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::{Input, Level, Options, Workspace};

#[derive(Parser)]
enum Command {
    /// Removes dead code.
    Prune {
        inputs: Vec<PathBuf>,
        #[arg(short)]
        output: Option<PathBuf>,
        #[arg(long, value_enum, default_value = "all")]
        level: Level,
        #[arg(long)]
        root: Vec<String>,
        #[arg(long)]
        drop_root: Vec<String>,
        #[arg(long)]
        pure: Vec<String>,
        #[arg(long)]
        glue: Option<PathBuf>,
    },
}

/// Runs the command line.
pub fn main() -> ExitCode {
    run(Command::parse()).map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(command: Command) -> Result<(), Box<dyn std::error::Error>> {
    let Command::Prune { inputs, output, level, root, drop_root, pure, glue } = command;
    let glue = glue.map(std::fs::read_to_string).transpose()?;
    let options =
        Options { level, roots: root, drop_roots: drop_root, pure, glue, ..Options::default() };
    let read = |path: &PathBuf| {
        std::fs::read(path).map(|contents| Input::new(path.to_string_lossy(), contents))
    };
    let workspace =
        Workspace::load(inputs.iter().map(read).collect::<Result<Vec<_>, _>>()?, options)?;
    for pruned in workspace.output()? {
        workspace
            .warnings()
            .iter()
            .chain(&pruned.warnings)
            .for_each(|warning| eprintln!("warning: {warning}"));
        eprintln!("{:?}", pruned.removed);
        match &output {
            Some(path) => pruned.write_to(std::fs::File::create(path)?)?,
            None => pruned.write_to(std::io::stdout().lock())?,
        }
    }
    std::mem::forget(workspace);
    Ok(())
}
