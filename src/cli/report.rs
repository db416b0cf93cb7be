//! `whylive report`.

use std::path::PathBuf;

use serde_json::json;

use super::inputs::STREAM;
use super::{Outcome, Shared, Status, atomic, in_file, sizes, terminal};
use crate::names::printable;
use crate::report::{self, Heading};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  whylive report app.ll --root main -o app.html")]
pub struct Report {
    /// The program's files, folders or archives; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Write the page to this file; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Take sizes from the symbol table of the linked program
    #[arg(long, value_name = "BINARY")]
    sizes: Option<PathBuf>,
}

impl Report {
    pub fn run(self, shared: &Shared) -> Outcome {
        self.spare_the_inputs()?;
        let sizes = self.sizes.as_deref().map(sizes::read).transpose()?;
        let workspace = shared.load(&self.inputs)?;
        let explainer = match sizes {
            Some(sizes) => workspace.explain().with_symbol_table(sizes),
            None => workspace.explain(),
        };
        let warnings = workspace.warnings().into_iter().map(|warning| warning.to_string());
        let heading = Heading {
            title: self.title(),
            level: workspace.options().level,
            warnings: warnings.chain(explainer.warnings()).collect(),
        };
        let page = report::page(&explainer, heading)?;
        if self.output.as_os_str() == STREAM {
            terminal::print_bytes(|out| out.write_all(page.as_bytes()))?;
            return Ok(Status::Done);
        }
        atomic::write(&self.output, |file| file.write_all(page.as_bytes()))?;
        if shared.json {
            let output = self.output.to_string_lossy();
            terminal::print_json(&json!({ "output": output, "bytes": page.len() }))?;
        }
        Ok(Status::Done)
    }

    /// Unlike the output of `prune`, a page is no stand-in for the program.
    fn spare_the_inputs(&self) -> Result<(), crate::Error> {
        let Ok(output) = self.output.canonicalize() else { return Ok(()) };
        let mut read = self.inputs.iter().chain(&self.sizes);
        if read.any(|input| input.canonicalize().is_ok_and(|input| input == output)) {
            return Err(in_file(&self.output)("the page would replace this input"));
        }
        Ok(())
    }

    fn title(&self) -> String {
        let first = &self.inputs[0];
        let name = first.file_name().unwrap_or(first.as_os_str()).to_string_lossy();
        match self.inputs.len() - 1 {
            0 => printable(&name).into(),
            others => format!("{} and {others} more", printable(&name)),
        }
    }
}
