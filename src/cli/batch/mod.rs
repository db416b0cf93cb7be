//! `whylive batch`.

mod expected;
mod header;
mod progress;

use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{fs, thread};

use serde::Serialize;

use super::config::{self, Config};
use super::summary::Summary;
use super::{Outcome, Shared, atomic, contents, in_file, inputs, io_error};
use crate::{Error, ErrorKind, Format, Input, Options, Output, Stats, Workspace};
use header::Header;
use progress::Progress;

const EXAMPLES: &str = "\
A comment at the top of a file may say `whylive: FLAGS`, or `whylive-error: TEXT` if it must be refused.
A whylive.toml in the tree holds for the files below it.

Examples:
  whylive batch corpus --out-dir pruned              Prune a tree into a mirror of it
  whylive batch tests --expect expected --bless      Record today's outputs
  whylive batch tests --expect expected              Status 1 if an output has changed
  whylive batch corpus --shard 2/4 --json            Do the second quarter of the work";

/// As much as a main thread has, where `prune` runs.
const STACK_BYTES: usize = 8 << 20;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Batch {
    /// The tree of files
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Write the outputs to the same paths in this folder [default: write nothing]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// Compare the outputs with the files at the same paths in this folder
    #[arg(long, value_name = "DIR")]
    expect: Option<PathBuf>,
    /// Make the expected files equal to the outputs, and remove those that no input gives
    #[arg(long, requires = "expect")]
    bless: bool,
    /// Take only every Nth file, starting with the Ith (from 1)
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// How many files to prune at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Clone, Copy)]
struct Shard {
    number: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let shard = numbers.map(|(number, count)| Self { number, count });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("expected I/N with I from 1 to N, such as 2/4")
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    #[default]
    Ok,
    Error,
    Mismatch,
    /// An expected file that no input gives.
    Stale,
}

/// What became of one file.
#[derive(Default)]
struct Report {
    /// From the tree's top.
    path: PathBuf,
    verdict: Verdict,
    problem: Option<Error>,
    /// From the expected file to the output.
    diff: Option<String>,
    warnings: Vec<Error>,
    summary: Option<Summary>,
    stats: Option<Stats>,
}

impl Report {
    fn of(verdict: Verdict, problem: Error) -> Self {
        Self { verdict, problem: Some(problem), ..Self::default() }
    }

    fn at(path: &Path, outcome: Result<Self, Error>) -> Self {
        Self {
            path: path.into(),
            ..outcome.unwrap_or_else(|error| Self::of(Verdict::Error, error))
        }
    }
}

impl Batch {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        let options = shared.options()?;
        // A mistake in the rules is the call's, and not that of each file.
        Workspace::check_options(options.clone())?;
        let members = self.members(shared.format)?;
        let orphans = match self.expected_folder().filter(|_| self.shard.number == 1) {
            Some(folder) => expected::orphans(folder, &self.folder, self.out_dir.as_deref())?,
            None => Vec::new(),
        };
        let progress = Mutex::new(Progress::new(members.len() + orphans.len(), shared.json));
        for_each_position(members.len(), self.jobs, |position| {
            let report = self.report(&members[position], shared, &options);
            progress.lock().unwrap_or_else(PoisonError::into_inner).add(position, report);
        })?;
        let mut progress = progress.into_inner().unwrap_or_else(PoisonError::into_inner);
        for (position, path) in (members.len()..).zip(&orphans) {
            progress.add(position, Report::at(path, self.without_output(path)));
        }
        progress.finish()
    }

    /// The one in which files may be stale.
    fn expected_folder(&self) -> Option<&Path> {
        self.expect.as_deref().filter(|folder| expected::is_apart(folder, &self.folder))
    }

    fn without_output(&self, relative: &Path) -> Result<Report, Error> {
        let left =
            self.expected_folder().map(|folder| folder.join(relative)).filter(|it| it.is_file());
        left.map_or(Ok(Report::default()), |path| expected::stale(&path, self.bless))
    }

    fn members(&self, stated: Option<Format>) -> Result<Vec<PathBuf>, Error> {
        if !fs::metadata(&self.folder).map_err(io_error(&self.folder))?.is_dir() {
            return Err(in_file(&self.folder)("this is no folder: use `prune` for one program"));
        }
        let products: Vec<_> = self.out_dir.iter().chain(&self.expect).map(AsRef::as_ref).collect();
        let is_member = |path: &PathBuf| {
            stated.is_some() && !path.ends_with(config::FILE_NAME)
                || Format::of_name(path).is_some()
                || path.extension().is_some_and(|extension| extension == "o")
                || inputs::first_bytes(path).is_ok_and(|start| inputs::is_ir(path, &start))
        };
        let mut all: Vec<_> =
            inputs::files_below(&self.folder, &products).collect::<Result<_, _>>()?;
        all.retain(is_member);
        if all.is_empty() {
            return Err(in_file(&self.folder)(
                "no .ll, .bc, .o, .mlir, .wasm, .wat or .ron file here",
            ));
        }
        Ok(all.into_iter().skip(self.shard.number - 1).step_by(self.shard.count).collect())
    }

    fn report(&self, path: &Path, shared: &Shared, options: &Options) -> Report {
        let relative = path.strip_prefix(&self.folder).unwrap_or(path);
        let attempt = AssertUnwindSafe(|| self.judge(path, relative, shared, options));
        let outcome = panic::catch_unwind(attempt)
            .unwrap_or_else(|_| Err(in_file(path)("whylive failed on this file, which is a bug")));
        Report::at(relative, outcome)
    }

    fn judge(
        &self,
        path: &Path,
        relative: &Path,
        shared: &Shared,
        options: &Options,
    ) -> Result<Report, Error> {
        let input = Input::new(path.to_string_lossy(), contents::read(path)?);
        let (contents, input) = (input.contents.clone(), Input { format: shared.format, ..input });
        let Header { settings, expected_error } = Header::read(path, &contents)?;
        let folders = relative.ancestors().skip(1).map(|folder| self.folder.join(folder));
        let nearest = folders.map(|folder| folder.join(config::FILE_NAME)).find(|it| it.is_file());
        let options = match (settings, nearest) {
            (settings, None) if settings == Config::default() => options.clone(),
            (settings, nearest) => shared.for_one_file(settings, nearest).options()?,
        };
        let pruned =
            Workspace::load([input], options).and_then(|it| Ok((it.output()?.remove(0), it)));
        let (output, workspace) = match (pruned, expected_error) {
            (pruned, None) => pruned?,
            (Err(error), Some(_)) if error.kind() == ErrorKind::Io => return Err(error),
            (Err(error), Some(text)) if says(&error, &text) => {
                return self.without_output(relative);
            }
            (pruned, Some(text)) => {
                let got = pruned.err().map_or("none".into(), |error| error.to_string());
                let problem =
                    in_file(path)(format!("expected an error with `{text}`, and got {got}"));
                return Ok(Report::of(Verdict::Mismatch, problem));
            }
        };
        let mut mismatch = None;
        if let Some(path) = self.expect.as_ref().map(|folder| folder.join(relative)) {
            mismatch = expected::compare(&output, &path)?;
            if self.bless && mismatch.take().is_some() {
                write(&path, &output)?;
            }
        }
        if let Some(folder) = &self.out_dir {
            write(&folder.join(relative), &output)?;
        }
        Ok(Report {
            summary: Some(Summary::of(&contents, &output)),
            warnings: [workspace.warnings(), output.warnings].concat(),
            stats: shared.stats.then(|| workspace.stats()),
            ..mismatch.unwrap_or_default()
        })
    }
}

/// Whether an error's position and message hold a text. The file's name does not count.
fn says(error: &Error, text: &str) -> bool {
    let whole = error.to_string();
    whole.strip_prefix(error.file.as_deref().unwrap_or_default()).unwrap_or(&whole).contains(text)
}

fn write(path: &Path, output: &Output) -> Result<(), Error> {
    atomic::make_folder_for(path)?;
    atomic::write(path, |file| output.write_to(file))
}

/// Each job has a thread pool of its own. In a shared one, a small file would spend longer handing
/// work over than doing it, and a thread that waits in one file would start on another.
fn for_each_position(
    count: usize,
    jobs: Option<NonZeroUsize>,
    work: impl Fn(usize) + Sync,
) -> Result<(), Error> {
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let (jobs, next) = (jobs.map_or(cores, NonZeroUsize::get).min(count), AtomicUsize::new(0));
    let job = || {
        let pool = rayon::ThreadPoolBuilder::new().num_threads((cores / jobs).max(1));
        let positions = || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let pool = pool.stack_size(STACK_BYTES).build()?;
        pool.install(|| positions().take_while(|&position| position < count).for_each(&work));
        Ok(())
    };
    thread::scope(|scope| {
        let started: Vec<_> = (0..jobs).map(|_| scope.spawn(job)).collect();
        started
            .into_iter()
            .try_for_each(|job| job.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
    .map_err(|error: rayon::ThreadPoolBuildError| {
        Error::new(format!("cannot start a thread: {error}")).of_kind(ErrorKind::Io)
    })
}
