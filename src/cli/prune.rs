//! `whylive prune`.

use std::path::PathBuf;

use super::inputs::{self, Purpose};
use super::summary::Summary;
use super::{Outcome, Shared, Status, atomic, terminal};

#[derive(clap::Args)]
pub struct Prune {
    /// The program's files; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Write to this file, which may be the input [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Prune {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        let options = shared.options()?;
        let sources = inputs::gather(&self.inputs, Purpose::Rewrite { out_dir: None })?;
        let inputs = sources.iter().map(|source| source.input(shared.format)).collect();
        let workspace = shared.analyse(inputs, options)?;
        for (source, output) in sources.iter().zip(workspace.output()?) {
            output.warnings.iter().for_each(terminal::warn);
            match &self.output {
                Some(path) => atomic::write(path, |file| output.write_to(file))?,
                None => terminal::print_bytes(|out| output.write_to(out))?,
            }
            terminal::say(Summary::of(&source.contents, &output));
        }
        Ok(Status::Done)
    }
}
