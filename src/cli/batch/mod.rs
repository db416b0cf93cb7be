//! `whylive batch`.

mod progress;

use std::io;
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::{fs, thread};

use serde::Serialize;

use super::summary::Summary;
use super::{Outcome, Shared, atomic, contents, in_file, inputs, io_error};
use crate::{Error, ErrorKind, Format, Input, Options, Output, Position, Stats, Workspace};
use progress::Progress;

const EXAMPLES: &str = "\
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
    /// Make the expected files equal to the outputs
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
}

/// What became of one file.
#[derive(Default)]
struct Report {
    /// From the tree's top.
    path: PathBuf,
    verdict: Verdict,
    problem: Option<Error>,
    warnings: Vec<Error>,
    summary: Option<Summary>,
    stats: Option<Stats>,
}

impl Batch {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        let options = shared.options()?;
        // A mistake in the rules is the call's, and not that of each file.
        Workspace::check_options(options.clone())?;
        let members = self.members(shared.format)?;
        let progress = Mutex::new(Progress::new(members.len(), shared.json));
        for_each_position(members.len(), self.jobs, |position| {
            let report = self.report(&members[position], shared, &options);
            progress.lock().unwrap_or_else(PoisonError::into_inner).add(position, report);
        })?;
        progress.into_inner().unwrap_or_else(PoisonError::into_inner).finish()
    }

    fn members(&self, stated: Option<Format>) -> Result<Vec<PathBuf>, Error> {
        if !fs::metadata(&self.folder).map_err(io_error(&self.folder))?.is_dir() {
            return Err(in_file(&self.folder)("this is no folder: use `prune` for one program"));
        }
        let products: Vec<_> = self.out_dir.iter().chain(&self.expect).map(AsRef::as_ref).collect();
        let is_member = |path: &PathBuf| {
            stated.is_some()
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
        let attempt = AssertUnwindSafe(|| self.prune(path, relative, shared, options));
        let report = panic::catch_unwind(attempt)
            .unwrap_or_else(|_| Err(in_file(path)("whylive failed on this file, which is a bug")))
            .unwrap_or_else(|error| Report {
                verdict: Verdict::Error,
                problem: Some(error),
                ..Report::default()
            });
        Report { path: relative.into(), ..report }
    }

    fn prune(
        &self,
        path: &Path,
        relative: &Path,
        shared: &Shared,
        options: &Options,
    ) -> Result<Report, Error> {
        let input = Input::new(path.to_string_lossy(), contents::read(path)?);
        let (contents, input) = (input.contents.clone(), Input { format: shared.format, ..input });
        let workspace = Workspace::load([input], options.clone())?;
        let output = workspace.output()?.remove(0);
        let mut mismatch = None;
        if let Some(expected) = self.expect.as_ref().map(|folder| folder.join(relative)) {
            mismatch = difference(&output, &expected)?;
            if self.bless && mismatch.take().is_some() {
                write(&expected, &output)?;
            }
        }
        if let Some(folder) = &self.out_dir {
            write(&folder.join(relative), &output)?;
        }
        Ok(Report {
            verdict: if mismatch.is_some() { Verdict::Mismatch } else { Verdict::Ok },
            problem: mismatch,
            summary: Some(Summary::of(&contents, &output)),
            warnings: [workspace.warnings(), output.warnings].concat(),
            stats: shared.stats.then(|| workspace.stats()),
            ..Report::default()
        })
    }
}

fn write(path: &Path, output: &Output) -> Result<(), Error> {
    atomic::make_folder_for(path)?;
    atomic::write(path, |file| output.write_to(file))
}

/// The first place where the expected file differs from the output.
fn difference(output: &Output, path: &Path) -> Result<Option<Error>, Error> {
    let expected = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Ok(Some(in_file(path)("no output is expected yet: --bless records it")));
        }
        read => read.map_err(io_error(path))?,
    };
    let actual = output.to_vec();
    Ok((actual != expected).then(|| {
        let offset = actual.iter().zip(&expected).take_while(|(a, b)| a == b).count();
        in_file(path)("the output differs from here on").at(match Format::of_magic(&expected) {
            Some(_) => Position::Binary { offset },
            None => Position::in_text([&expected[..]], offset),
        })
    }))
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
