//! How much work a workspace has done.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::PoisonError;

use serde::Serialize;

use super::Workspace;
use crate::UnknownOperation;
use crate::analysis::rules;

/// Counts since loading.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// How many function bodies were parsed.
    pub functions_read: u64,
    /// The salsa queries, by name.
    pub queries: Vec<QueryStats>,
    /// The Datalog rules, by file and line. Those of `rules/live.dl` count the whole process's work.
    pub rules: Vec<RuleStats>,
    /// The MLIR operations that no description covers, those that hold the most code first.
    pub unknown_operations: Vec<UnknownOperation>,
}

impl Stats {
    pub(crate) fn add_unknown(&mut self, more: impl IntoIterator<Item = UnknownOperation>) {
        let all = &mut self.unknown_operations;
        all.extend(more);
        all.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        all.dedup_by(|repeat, first| {
            let is_same = repeat.name == first.name;
            if is_same {
                (first.count, first.holds) =
                    (first.count + repeat.count, first.holds + repeat.holds);
            }
            is_same
        });
        all.sort_by_key(|it| Reverse((it.holds, it.count)));
    }
}

/// The work of one query, from salsa's events.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct QueryStats {
    /// `read`, `body` or `plan`.
    pub name: String,
    /// How often it ran.
    pub run: u64,
    /// How often an earlier result was checked and found to hold.
    pub reused: u64,
}

/// The work of one rule.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct RuleStats {
    /// The rule file.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// The rule as written.
    pub rule: String,
    /// The time spent on it.
    pub seconds: f64,
    /// How many rounds it took part in.
    pub rounds: u64,
    /// How many tuples it derived.
    pub tuples: u64,
}

impl Workspace {
    /// The work done so far.
    pub fn stats(&self) -> Stats {
        let local = rules::LIVE.stats().into_iter().map(|stats| (&*rules::LIVE_PROGRAM, stats));
        let mut rules = BTreeMap::new();
        for (program, stats) in self.analysis.solver.stats().chain(local) {
            let rule = program.rule(stats.rule);
            let total =
                rules.entry((&rule.file, rule.line, &rule.text)).or_insert_with(|| RuleStats {
                    file: rule.file.clone(),
                    line: rule.line,
                    rule: rule.text.clone(),
                    ..RuleStats::default()
                });
            total.seconds += stats.time.as_secs_f64();
            total.rounds += stats.rounds;
            total.tuples += stats.tuples;
        }
        let queries =
            self.analysis.database.lock().unwrap_or_else(PoisonError::into_inner).query_stats();
        let mut stats = Stats {
            functions_read: self.analysis.functions_read,
            queries,
            rules: rules.into_values().collect(),
            unknown_operations: Vec::new(),
        };
        stats.add_unknown(self.analysis.solver.live().iter().flat_map(|(id, state)| {
            self.program.file_of(id).reader.unknown_operations(self.program.item(id), &state.plan)
        }));
        stats
    }
}
