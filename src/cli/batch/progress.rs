//! Prints a batch's reports in path order as they come in, and then the totals.

use std::collections::BTreeMap;
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::{Report, Verdict};
use crate::cli::summary::{Summary, counted};
use crate::cli::terminal::{self, RED};
use crate::cli::{Outcome, Status, patch, stats};
use crate::{Error, ErrorKind, Stats};

const LINES_OF_A_DIFF: usize = 60;

pub struct Progress {
    /// It draws itself only on a terminal.
    bar: ProgressBar,
    started: Instant,
    prints_json: bool,
    /// The reports that wait for an earlier one.
    early: BTreeMap<usize, Report>,
    printed: usize,
    errors: u64,
    mismatches: u64,
    stale: u64,
    total: Summary,
    stats: Option<Stats>,
    printing: Result<(), Error>,
}

#[derive(Serialize)]
struct Line<'a> {
    path: &'a str,
    status: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_kind: Option<ErrorKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<&'a str>,
    #[serde(flatten)]
    summary: Option<&'a Summary>,
}

impl Progress {
    pub fn new(files: usize, prints_json: bool) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} files, {eta} left");
        Self {
            bar: ProgressBar::new(files as u64)
                .with_style(style.expect("the template is well-formed")),
            started: Instant::now(),
            prints_json,
            early: BTreeMap::new(),
            printed: 0,
            errors: 0,
            mismatches: 0,
            stale: 0,
            total: Summary::default(),
            stats: None,
            printing: Ok(()),
        }
    }

    pub fn add(&mut self, position: usize, report: Report) {
        self.bar.inc(1);
        self.early.insert(position, report);
        while let Some(report) = self.early.remove(&self.printed) {
            self.printed += 1;
            if self.prints_json || report.problem.is_some() || !report.warnings.is_empty() {
                let printing = self.bar.suspend(|| self.print(&report));
                self.printing = self.printing.clone().and(printing);
            }
            self.errors += u64::from(report.verdict == Verdict::Error);
            self.mismatches += u64::from(report.verdict == Verdict::Mismatch);
            self.stale += u64::from(report.verdict == Verdict::Stale);
            report.summary.iter().for_each(|summary| self.total += summary);
            report
                .stats
                .into_iter()
                .for_each(|more| stats::add(self.stats.get_or_insert_default(), more));
        }
    }

    fn print(&self, report: &Report) -> Result<(), Error> {
        let path = report.path.to_string_lossy();
        let placed = |problem: &Error| match problem.file {
            Some(_) => problem.clone(),
            None => problem.clone().in_file(&path),
        };
        report.warnings.iter().for_each(|warning| terminal::warn(&placed(warning)));
        let problem = report.problem.as_ref().map(placed);
        if self.prints_json {
            let (error, summary) =
                (problem.as_ref().map(Error::to_string), report.summary.as_ref());
            return terminal::print_json(&Line {
                path: &path,
                status: report.verdict,
                error,
                error_kind: problem
                    .filter(|_| report.verdict == Verdict::Error)
                    .map(|it| it.kind()),
                diff: report.diff.as_deref(),
                summary,
            });
        }
        let label = match report.verdict {
            Verdict::Mismatch => "mismatch",
            Verdict::Stale => "stale",
            Verdict::Ok | Verdict::Error => "error",
        };
        problem.iter().for_each(|problem| terminal::say(terminal::labelled(problem, label, RED)));
        let mut lines = report.diff.iter().flat_map(|diff| diff.lines());
        lines.by_ref().take(LINES_OF_A_DIFF).for_each(|line| terminal::say(patch::readable(line)));
        if lines.next().is_some() {
            terminal::say("… (--json has the whole diff)");
        }
        Ok(())
    }

    pub fn finish(self) -> Outcome {
        self.bar.finish_and_clear();
        self.stats.iter().for_each(stats::show);
        let (files, failed) = (self.printed as u64, self.errors + self.mismatches + self.stale);
        let stale = if self.stale == 0 { String::new() } else { format!(", {} stale", self.stale) };
        terminal::say(format_args!(
            "{} in {:.2} s: {} ok, {}, {}{stale}; {}",
            counted(files, "file"),
            self.started.elapsed().as_secs_f64(),
            files - failed,
            counted(self.errors, "error"),
            counted(self.mismatches, "mismatch"),
            self.total,
        ));
        self.printing.map(|()| if failed == 0 { Status::Done } else { Status::Failed })
    }
}
