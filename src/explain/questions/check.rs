//! Holds a program against a policy, and says when passing proves little.

use super::Explainer;
use crate::Error;
use crate::explain::graph::Node;
use crate::explain::{Budget, DeadFilter, DeadKind, Denial, Overrun, Policy, Verdict, Violation};
use crate::ir::Kind;
use crate::names::{self, Patterns, printable};

impl Explainer<'_> {
    /// Whether the program has anything that the policy forbids.
    pub fn check(&self, policy: &Policy) -> Result<Verdict, Error> {
        let (mut denied, mut dead, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for glob in &policy.deny {
            denied.extend(self.denial(glob, policy, &mut warnings)?);
        }
        let mut violations = Vec::new();
        for relation in &policy.deny_relations {
            let (findings, doubts) = self.findings(relation)?;
            warnings.extend(doubts);
            violations.extend(
                (!findings.is_empty()).then(|| Violation { relation: relation.clone(), findings }),
            );
        }
        if let Some(filter) = &policy.no_dead {
            let mut filter = DeadFilter { unused_in_source: true, ..filter.clone() };
            if filter.kinds.is_empty() {
                filter.kinds =
                    [Kind::Function, Kind::Global, Kind::Alias].map(DeadKind::Symbol).into();
            }
            let list = self.dead(&filter)?;
            dead = list.items;
            warnings.extend(list.warnings);
        }
        warnings.dedup();
        let total = self.live_size();
        let excess =
            policy.max_size.filter(|&most| total.code > most).map(|most| total.code - most);
        let overruns = self.overruns(policy, &mut warnings)?;
        let passed = denied.is_empty()
            && violations.is_empty()
            && dead.is_empty()
            && excess.is_none()
            && overruns.is_empty();
        let (unit, image) = (self.unit(), self.image());
        Ok(Verdict {
            passed,
            denied,
            violations,
            dead,
            unit,
            total,
            excess,
            image,
            overruns,
            warnings,
        })
    }

    fn overruns(&self, policy: &Policy, warnings: &mut Vec<String>) -> Result<Vec<Overrun>, Error> {
        let (whole, image, mut overruns) = (self.whole_size(), self.image(), Vec::new());
        for &(budget, limit) in &policy.budgets {
            let native = "flash and RAM are known only for native code: give the linked program, as the input or with --sizes";
            let size = match budget {
                Budget::Flash => whole.flash.ok_or(native),
                Budget::Ram => whole.ram.ok_or(native),
                Budget::FileSize => image
                    .and_then(|image| image.file_size)
                    .ok_or("a budget for the file's size needs a WebAssembly module"),
            };
            let size = size.map_err(Error::new)?;
            overruns.extend((size > limit).then_some(Overrun { budget, limit, size }));
        }
        if image.is_none() && !policy.budgets.is_empty() {
            let doubt = "the budgets count only the live symbols of these objects: the linked program will be larger";
            warnings.push(doubt.into());
        }
        Ok(overruns)
    }

    fn denial(
        &self,
        glob: &str,
        policy: &Policy,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Denial>, Error> {
        let selected = self.select_with_copies(glob);
        let mut nodes = selected.clone().unwrap_or_default();
        nodes.retain(|&node| self.is_live(node));
        if nodes.is_empty() {
            let inlined = || {
                let host = self.symbol(self.live_host(&Patterns::new([(glob, true)]).or_ends())?);
                Some(format!("`{}` is dead, but it was inlined into `{host}`", printable(glob)))
            };
            let doubt = selected.err().map(|error| error.to_string()).or_else(inlined);
            warnings.extend(doubt.map(|doubt| format!("--deny: {doubt}")));
            return Ok(None);
        }
        let mut explanation = self.explanation(nodes, None, &policy.search)?;
        warnings.append(&mut explanation.warnings);
        let has_way = if policy.search.from.is_empty() {
            policy.search.without.is_empty() || !explanation.nearest.path.is_empty()
        } else {
            !explanation.sites.is_empty()
        };
        Ok(has_way.then(|| Denial { glob: glob.to_owned(), explanation }))
    }

    /// What may make any answer about this program mislead.
    pub fn warnings(&self) -> Vec<String> {
        [self.missing_library_warning(), self.unmeasured_warning()].into_iter().flatten().collect()
    }

    fn missing_library_warning(&self) -> Option<String> {
        let is_missing = |&node: &Node| {
            let header = self.header(node);
            header.kind == Kind::Declaration
                && self.is_live(node)
                && !self.stands_for_another(node)
                && names::is_in_rust_library(&header.name)
        };
        self.all().find(is_missing).map(|node| {
            format!(
                "Rust's standard library is missing from the IR, so what `{}` and others call is unknown: build with fat LTO, as `cargo whylive` does",
                self.symbol(node)
            )
        })
    }

    fn unmeasured_warning(&self) -> Option<String> {
        let measured = self.measured.as_ref()?;
        let is_function =
            |&node: &Node| self.header(node).kind == Kind::Function && self.is_live(node);
        let (known, unknown): (Vec<_>, Vec<_>) =
            (self.all().filter(is_function)).partition(|&node| measured.has(node));
        (unknown.len() > known.len()).then(|| {
            format!(
                "--sizes: the binary has only {} of the {} live functions: the rest count as 0 bytes",
                known.len(),
                known.len() + unknown.len()
            )
        })
    }
}
