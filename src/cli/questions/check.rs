//! `whylive check`.

use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;

use super::budgets::{self, Budgets, Growth, Overgrowth};
use super::chains::write_explanation;
use super::dead::{Filter, write_items};
use super::text::{amount, cells, place, total, whole, write_columns, write_rest};
use super::why::Routes;
use super::{Measure, answer, diff, sarif, warn};
use crate::cli::summary::counted;
use crate::cli::terminal::{GREEN, RED};
use crate::cli::{Outcome, Shared, Status};
use crate::explain::{Finding, Policy, Verdict, Violation};
use crate::names::printable;

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("policy").required(true).multiple(true),
    after_help = "\
Examples:
  whylive check firmware.ll --deny 'core::fmt::*'      Fail if formatting code is live
  whylive check app.ll --deny malloc --from 'isr_*'    Fail if a handler may allocate
  whylive check build/ --root main --no-dead --allow dead.allow
  whylive check app.ll --rules own.dl --deny-relation prints_float
  whylive check app.wasm --max-file-size 200K
  whylive check firmware.elf --max-flash 64K --max-ram 20K
  whylive check firmware.elf --baseline base/firmware.elf --max-growth 1%"
)]
pub struct Check {
    /// The program's files, folders or archives; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Fail if a match is live, or with --from if a site leads to one
    #[arg(long, value_name = "GLOB", group = "policy")]
    deny: Vec<String>,
    /// Fail if this relation of the rules has a row
    #[arg(long, value_name = "NAME", group = "policy")]
    deny_relation: Vec<String>,
    /// Fail if a function, global or alias is unreferenced, or referenced only by dead code
    #[arg(long, group = "policy")]
    no_dead: bool,
    /// Fail if the live code is larger: in operations, or for WebAssembly and --sizes in bytes
    #[arg(long, value_name = "N", group = "policy")]
    max_size: Option<u64>,
    #[command(flatten)]
    budgets: Budgets,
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
            deny_relations: self.deny_relation,
            search: self.routes.search(),
            no_dead: self.no_dead.then(|| self.filter.read()).transpose()?,
            max_size: self.max_size,
            budgets: self.budgets.limits(),
        };
        let workspace = shared.load(&self.inputs)?;
        let explainer = self.measure.explainer(&workspace)?;
        let mut verdict = explainer.check(&policy)?;
        let growth = self.budgets.growth(&explainer, shared)?;
        verdict.passed &= growth.as_ref().is_none_or(|growth| growth.overgrown.is_empty());
        let growth = growth.as_ref();
        warn(&verdict.warnings);
        if self.sarif {
            let excesses = excesses(&verdict, growth);
            let too_large = excesses.iter().map(|text| sarif::too_large(text, &self.inputs[0]));
            let rows =
                verdict.violations.iter().flat_map(|it| sarif::violated(it, &self.inputs[0]));
            let denied = verdict.denied.iter().flat_map(sarif::denied).chain(rows);
            sarif::print(denied.chain(verdict.dead.iter().map(sarif::dead)).chain(too_large))?;
        } else {
            let json = Json { verdict: &verdict, growth };
            answer(shared, &json, |out| write(out, &verdict, growth, &policy))?;
        }
        Ok(if verdict.passed { Status::Done } else { Status::Failed })
    }
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    verdict: &'a Verdict,
    #[serde(flatten)]
    growth: Option<&'a Growth>,
}

fn excesses(verdict: &Verdict, growth: Option<&Growth>) -> Vec<String> {
    let code = amount(verdict.total.code, 0, verdict.unit);
    let of_code =
        verdict.excess.map(|over| format!("the live code is {code}, {over} over --max-size"));
    let overgrown = growth.iter().flat_map(|growth| &growth.overgrown).map(Overgrowth::describe);
    of_code
        .into_iter()
        .chain(verdict.overruns.iter().map(budgets::describe))
        .chain(overgrown)
        .collect()
}

fn write(
    out: &mut dyn Write,
    verdict: &Verdict,
    growth: Option<&Growth>,
    policy: &Policy,
) -> io::Result<()> {
    if verdict.passed {
        let image = verdict.image.map(|image| format!("{}. ", whole(image))).unwrap_or_default();
        let live = total(verdict.total, verdict.unit);
        return writeln!(out, "{GREEN}Passed{GREEN:#}. {image}Live: {live}");
    }
    for denial in &verdict.denied {
        writeln!(out, "{RED}Failed{RED:#}: --deny {}", printable(&denial.glob))?;
        write_explanation(out, &denial.explanation, &policy.search)?;
    }
    for Violation { relation, findings } in &verdict.violations {
        let rows = counted(findings.len() as u64, "row");
        writeln!(out, "{RED}Failed{RED:#}: --deny-relation {} has {rows}", printable(relation))?;
        let line = |it: &Finding| (it.location.as_ref().map(place).unwrap_or_default(), cells(it));
        let shown: Vec<_> = findings.iter().take(policy.search.limit).map(line).collect();
        write_columns(out, &shown)?;
        write_rest(out, findings.len() - shown.len(), "row")?;
    }
    if !verdict.dead.is_empty() {
        writeln!(
            out,
            "{RED}Failed{RED:#}: {}",
            counted(verdict.dead.len() as u64, "unused symbol")
        )?;
        write_items(out, &verdict.dead, verdict.unit)?;
    }
    for text in excesses(verdict, growth) {
        writeln!(out, "{RED}Failed{RED:#}: {text}")?;
    }
    let overgrown = growth.filter(|growth| !growth.overgrown.is_empty());
    overgrown.map_or(Ok(()), |growth| diff::write(out, &growth.difference, policy.search.limit))
}
