//! `whylive check`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::chains::write_explanation;
use super::dead::{Filter, write_items};
use super::text::{amount, total};
use super::why::Routes;
use super::{Measure, answer, sarif, warn};
use crate::cli::summary::counted;
use crate::cli::terminal::{GREEN, RED};
use crate::cli::{Outcome, Shared, Status};
use crate::explain::{Policy, Verdict};
use crate::names::printable;

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("policy").required(true).multiple(true),
    after_help = "\
Examples:
  whylive check firmware.ll --deny 'core::fmt::*'      Fail if formatting code is live
  whylive check app.ll --deny malloc --from 'isr_*'    Fail if a handler may allocate
  whylive check build/ --root main --no-dead --allow dead.allow
  whylive check app.wasm --max-size 200000"
)]
pub struct Check {
    /// The program's files, folders or archives; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Fail if a match is live, or with --from if a site leads to one
    #[arg(long, value_name = "GLOB", group = "policy")]
    deny: Vec<String>,
    /// Fail if a function, global or alias is unreferenced, or referenced only by dead code
    #[arg(long, group = "policy")]
    no_dead: bool,
    /// Fail if the live code is larger: in operations, or for WebAssembly and --sizes in bytes
    #[arg(long, value_name = "N", group = "policy")]
    max_size: Option<u64>,
    #[command(flatten)]
    routes: Routes,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    measure: Measure,
    /// Print SARIF, for code review
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
}

impl Check {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        let policy = Policy {
            deny: self.deny,
            search: self.routes.search(),
            no_dead: self.no_dead.then(|| self.filter.read()).transpose()?,
            max_size: self.max_size,
        };
        let workspace = shared.load(&self.inputs)?;
        let verdict = self.measure.explainer(&workspace)?.check(&policy)?;
        warn(&verdict.warnings);
        if self.sarif {
            let too_large = excess(&verdict).map(|text| sarif::too_large(&text, &self.inputs[0]));
            let denied = verdict.denied.iter().flat_map(sarif::denied);
            sarif::print(denied.chain(verdict.dead.iter().map(sarif::dead)).chain(too_large))?;
        } else {
            answer(shared, &verdict, |out| write(out, &verdict, &policy))?;
        }
        Ok(if verdict.passed { Status::Done } else { Status::Failed })
    }
}

fn excess(verdict: &Verdict) -> Option<String> {
    let (size, excess) = (verdict.total.code, verdict.excess?);
    Some(format!("the live code is {}, {excess} over --max-size", amount(size, 0, verdict.unit)))
}

fn write(out: &mut dyn Write, verdict: &Verdict, policy: &Policy) -> io::Result<()> {
    if verdict.passed {
        return writeln!(
            out,
            "{GREEN}Passed{GREEN:#}. Live: {}",
            total(verdict.total, verdict.unit)
        );
    }
    for denial in &verdict.denied {
        writeln!(out, "{RED}Failed{RED:#}: --deny {}", printable(&denial.glob))?;
        write_explanation(out, &denial.explanation, &policy.search)?;
    }
    if !verdict.dead.is_empty() {
        writeln!(
            out,
            "{RED}Failed{RED:#}: {}",
            counted(verdict.dead.len() as u64, "unused symbol")
        )?;
        write_items(out, &verdict.dead, verdict.unit)?;
    }
    excess(verdict).map_or(Ok(()), |text| writeln!(out, "{RED}Failed{RED:#}: {text}"))
}
