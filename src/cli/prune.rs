//! `whylive prune`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use super::destination::{
    Destination, Targets, needs_out_dir, refuse_linked_programs, without_native_objects,
};
use super::inputs::{self, Purpose, STREAM, Source};
use super::summary::Summary;
use super::{Outcome, Shared, Status, atomic, patch, progress, terminal};
use crate::workspace::Use;
use crate::{Error, Format, Options, Output};

const EXAMPLES: &str = "\
Without -o, --out-dir or --in-place, the program goes to standard output, unless --diff or --json does.

Examples:
  whylive prune app.ll --root main -o small.ll       Keep what `main` needs
  whylive prune app.wasm --in-place                  Keep what the exports need
  whylive prune app.wasm --strip -o ship.wasm        Also drop names and debug info
  whylive prune a.o b.o --root main --out-dir small  Prune the objects of an -flto build together
  whylive prune model.mlir --diff                    Show the removal and write nothing
  clang -S -emit-llvm -o - app.c | whylive prune - --format llvm";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Prune {
    /// The files, folders and archives of one program; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    destination: Destination,
    /// Replace the inputs
    #[arg(short, long, conflicts_with = "destination")]
    in_place: bool,
    /// Print the removal as a unified diff
    #[arg(long, conflicts_with = "json")]
    diff: bool,
    /// Also drop the names and the debug info of a WebAssembly module
    #[arg(long)]
    strip: bool,
    /// Also report the sizes after `gzip -9`
    #[arg(long)]
    compressed_size: bool,
}

/// How many outputs are in memory at a time.
const BATCH_FILES: usize = 64;

enum Sink {
    Files(Targets),
    StandardOutput,
    Nowhere,
}

impl Prune {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        let options = Options { strip: self.strip, ..shared.options()? };
        let purpose = Purpose::Rewrite { output: self.destination.path() };
        let sources = inputs::gather(&self.inputs, purpose)?;
        refuse_linked_programs(&sources)?;
        let sink = self.sink(&sources, shared)?;
        let inputs = sources.iter().map(|source| source.input(shared.format)).collect();
        let workspace = shared.analyse(Use::Output, inputs, options, &[])?;
        let (mut summary, mut staged, mut warnings) = (Summary::default(), Vec::new(), Vec::new());
        for batch in sources.chunks(BATCH_FILES) {
            let mut outputs =
                workspace.output_of(&Vec::from_iter(batch.iter().map(|it| &it.name)))?;
            for (source, output) in batch.iter().zip(&mut outputs) {
                warnings.append(&mut output.warnings);
                if source.is_native_object() {
                    continue;
                }
                summary += &Summary::of(&source.contents, output);
                if self.compressed_size {
                    summary
                        .compressed
                        .get_or_insert_default()
                        .add(&source.contents, &output.to_vec());
                }
                self.show(source, output, &sink, shared)?;
            }
            if let Sink::Files(targets) = &sink {
                staged.extend(targets.stage(&outputs)?);
            }
        }
        terminal::warn_of_all(&warnings);
        atomic::commit(staged)?;
        progress::end();
        if shared.json {
            terminal::print_json(&summary)?;
        } else {
            terminal::say(summary);
        }
        Ok(Status::Done)
    }

    fn show(
        &self,
        source: &Source,
        output: &Output,
        sink: &Sink,
        shared: &Shared,
    ) -> Result<(), Error> {
        match sink {
            Sink::StandardOutput => terminal::print_bytes(|out| output.write_to(out)),
            _ if self.diff => patch::print(source, shared.format, output),
            _ => Ok(()),
        }
    }

    fn sink(&self, sources: &[Source], shared: &Shared) -> Result<Sink, Error> {
        let prints_a_report = self.diff || shared.json;
        if self.in_place {
            return Targets::in_place(sources).map(Sink::Files);
        } else if self.destination.output.as_deref() == Some(Path::new(STREAM)) {
            if prints_a_report {
                return Err(Error::new("--diff and --json need standard output: give -o a file"));
            }
        } else if let Some(targets) = self.destination.targets(sources)? {
            return Ok(Sink::Files(targets));
        } else if prints_a_report {
            return Ok(Sink::Nowhere);
        }
        let sources = &without_native_objects(sources)[..];
        let [source] = sources else { return Err(needs_out_dir(sources)) };
        if Format::of_magic(&source.contents).is_some() && io::stdout().is_terminal() {
            return Err(Error::new("the output is binary: give -o FILE, or --diff to read it")
                .in_file(&source.name));
        }
        Ok(Sink::StandardOutput)
    }
}
