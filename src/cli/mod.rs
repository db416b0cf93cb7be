//! The command line: arguments, files and printing.

pub(crate) mod atomic;
mod batch;
mod cargo;
mod config;
mod contents;
mod debug_file;
mod destination;
#[cfg(feature = "mlir")]
mod dialect;
pub(crate) mod inputs;
#[cfg(feature = "lsp")]
mod lsp;
mod patch;
mod progress;
mod prune;
mod questions;
mod report;
#[cfg(feature = "js")]
mod scripts;
pub(crate) mod shared;
mod sizes;
mod stats;
mod summary;
mod temporary;
pub(crate) mod terminal;
mod watch;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::{ArgMatches, Args, FromArgMatches, Subcommand};

use crate::{Error, ErrorKind};
pub(crate) use shared::Shared;

const ABOUT: &str =
    "Removes dead code from LLVM IR, MLIR and WebAssembly, and explains why the rest is live";

const EXAMPLES: &str = "\
Examples:
  whylive prune app.ll --root main -o small.ll   Remove what `main` does not need
  whylive dead build/ --root main                List the unused code of an -flto build
  whylive why app.wasm malloc                    Show what keeps `malloc` alive

Exit status: 0 done; 1 a check or a batch member failed; 2 wrong call, unknown name or bad input.";

/// How a command that ran to its end came out. An [`Error`] is exit status 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Done = 0,
    /// A check or a member of a batch failed.
    Failed = 1,
}

pub(crate) type Outcome = Result<Status, Error>;

#[derive(Subcommand)]
enum Command {
    /// Remove dead code
    Prune(prune::Prune),
    #[command(flatten)]
    Question(questions::Question),
    /// Prune each file of a tree as a program of its own
    Batch(batch::Batch),
    /// After each save, say what came alive and what died, and prune again
    Watch(watch::Watch),
    /// Write a page to explore sizes, chains and dead code
    Report(report::Report),
    /// Serve an editor over standard input and output
    #[cfg(feature = "lsp")]
    Lsp(lsp::Lsp),
    /// Describe an MLIR dialect, from its definition in TableGen
    #[cfg(feature = "mlir")]
    Dialect(dialect::Dialect),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(whylive completions bash)")]
    Completions {
        /// The shell to write for
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self, shared: &Shared) -> Outcome {
        match self {
            Self::Prune(prune) => prune.run(shared),
            Self::Question(question) => question.run(shared),
            Self::Batch(batch) => batch.run(shared),
            Self::Watch(watch) => watch.run(shared),
            Self::Report(report) => report.run(shared),
            #[cfg(feature = "lsp")]
            Self::Lsp(lsp) => lsp.run(shared),
            #[cfg(feature = "mlir")]
            Self::Dialect(dialect) => dialect.run(),
            Self::Completions { shell } => print_completions(shell),
        }
    }
}

/// Runs `whylive`, and `cargo whylive` as `whylive cargo`.
pub fn main() -> ExitCode {
    // With a handler, a file-size limit fails the write instead of killing the process.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(
        signal_hook::consts::SIGXFSZ,
        std::sync::Arc::<std::sync::atomic::AtomicBool>::default(),
    );
    let words: Vec<_> = std::env::args_os().collect();
    let outcome = if words.get(1).is_some_and(|word| word == "cargo") {
        cargo::run(&words[2..])
    } else {
        let (command, shared) = parsed(&definition().get_matches_from(words));
        command.run(&shared)
    };
    progress::end();
    let status = outcome.inspect_err(terminal::error).map_or(2, |status| status as u8);
    // On an ordinary exit the allocator walks its heaps, which takes a twentieth of a short run.
    if cfg!(unix) && io::stdout().flush().is_ok() {
        signal_hook::low_level::exit(status.into());
    }
    ExitCode::from(status)
}

/// The shared options follow the command's name. Were they allowed before it too, as clap's global
/// options are, a later `--root` would silently replace an earlier one.
fn definition() -> clap::Command {
    Command::augment_subcommands(clap::Command::new("whylive"))
        .version(env!("CARGO_PKG_VERSION"))
        .about(ABOUT)
        .after_help(EXAMPLES)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .mut_subcommands(|command| match command.get_name() {
            "completions" | "dialect" => command,
            _ => Shared::augment_args(command),
        })
}

fn parsed(matches: &ArgMatches) -> (Command, Shared) {
    match (extracted(matches), matches.subcommand()) {
        (command, Some(("completions" | "dialect", _)) | None) => (command, Shared::default()),
        (command, Some((_, own))) => (command, extracted(own)),
    }
}

fn extracted<T: FromArgMatches>(matches: &ArgMatches) -> T {
    T::from_arg_matches(matches).unwrap_or_else(|error| error.exit())
}

fn print_completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut definition(), "whylive", &mut script);
    terminal::print_bytes(|out| out.write_all(&script))?;
    Ok(Status::Done)
}

/// Turns a complaint into a usage error about a file: `.map_err(in_file(path))`.
pub(crate) fn in_file<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |error| Error::new(error.to_string()).in_file(&path.to_string_lossy())
}

/// Like [`in_file`], for a file that could not be read or written.
pub(crate) fn io_error<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |error| in_file(path)(error).of_kind(ErrorKind::Io)
}

/// Like [`in_file`], for a file whose contents are malformed.
pub(crate) fn bad_input<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |error| in_file(path)(error).of_kind(ErrorKind::Input)
}
