//! `whylive report`, and the page of `whylive diff --html`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::inputs::STREAM;
use super::questions::Measure;
use super::questions::text::short_path;
use super::{Outcome, Shared, Status, atomic, in_file, terminal};
use crate::names::printable;
use crate::report::{self, Heading};
use crate::{Error, Explainer, Workspace};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whylive report firmware.elf -o firmware.html
  whylive report app.ll --root main -o app.html")]
pub struct Report {
    /// The program's files, folders or archives; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Write the page to this file; `-` is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    measure: Measure,
}

impl Report {
    pub fn run(self, shared: &Shared) -> Outcome {
        let file = PageFile::new(&self.output, self.inputs.iter().chain(&self.measure.sizes))?;
        let workspace = shared.load(&self.inputs)?;
        let program = self.measure.explainer(&workspace)?;
        let first = &self.inputs[0];
        let name = first.file_name().unwrap_or(first.as_os_str()).to_string_lossy();
        let title = match self.inputs.len() - 1 {
            0 => name.into_owned(),
            others => format!("{name} and {others} more"),
        };
        file.write(&report::page(&program, None, heading(&title, &workspace, &program))?, shared)
    }
}

pub fn heading(title: &str, workspace: &Workspace, program: &Explainer<'_>) -> Heading {
    let warnings = workspace.warnings().into_iter().map(|warning| warning.to_string());
    Heading {
        title: printable(title).into(),
        level: workspace.options().level,
        warnings: warnings.chain(program.warnings()).collect(),
        shorten: short_path,
    }
}

/// Where a page goes.
pub struct PageFile<'a>(&'a Path);

impl<'a> PageFile<'a> {
    /// Unlike the output of `prune`, a page is no stand-in for the program, so it replaces no input.
    pub fn new(
        path: &'a Path,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<Self, Error> {
        let real = path.canonicalize().ok();
        if real.is_some() && inputs.into_iter().any(|input| input.canonicalize().ok() == real) {
            return Err(in_file(path)("the page would replace this input"));
        }
        Ok(Self(path))
    }

    pub fn write(&self, page: &str, shared: &Shared) -> Outcome {
        if self.0.as_os_str() == STREAM {
            terminal::print_bytes(|out| out.write_all(page.as_bytes()))?;
            return Ok(Status::Done);
        }
        atomic::write(self.0, |file| file.write_all(page.as_bytes()))?;
        if shared.json {
            let output = self.0.to_string_lossy();
            terminal::print_json(&json!({ "output": output, "bytes": page.len() }))?;
        }
        Ok(Status::Done)
    }
}
