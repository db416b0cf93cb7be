//! `--stats`.

use super::terminal::{self, BOLD};
use crate::names::printable;
use crate::{QueryStats, RuleStats, Stats, UnknownOperation};

/// The figures of these rules are running totals already.
const PROCESS_WIDE_RULES: &str = "rules/live.dl";

/// Prints the tables on standard error.
pub fn show(stats: &Stats) {
    let mut lines = vec![
        format!("functions read: {}", stats.functions_read),
        format!("{BOLD}{:>10} {:>10}  query{BOLD:#}", "run", "reused"),
    ];
    for QueryStats { name, run, reused } in &stats.queries {
        lines.push(format!("{run:>10} {reused:>10}  {name}"));
    }
    lines.push(format!("{BOLD}{:>10} {:>10} {:>10}  rule{BOLD:#}", "ms", "rounds", "tuples"));
    for RuleStats { file, line, rule, seconds, rounds, tuples } in &stats.rules {
        let rule = rule.split_whitespace().collect::<Vec<_>>().join(" ");
        let (milliseconds, file, rule) = (seconds * 1e3, printable(file), printable(&rule));
        lines
            .push(format!("{milliseconds:>10.3} {rounds:>10} {tuples:>10}  {file}:{line}: {rule}"));
    }
    if !stats.unknown_operations.is_empty() {
        lines.push(format!("{BOLD}{:>10} {:>10}  unknown operation{BOLD:#}", "holds", "count"));
    }
    for UnknownOperation { name, count, holds } in &stats.unknown_operations {
        lines.push(format!("{holds:>10} {count:>10}  {}", printable(name)));
    }
    terminal::say(lines.join("\n"));
}

/// Adds the work on another program under the same options.
pub fn add(total: &mut Stats, more: Stats) {
    total.functions_read += more.functions_read;
    total.add_unknown(more.unknown_operations);
    for query in more.queries {
        match total.queries.iter_mut().find(|known| known.name == query.name) {
            Some(known) => {
                (known.run, known.reused) = (known.run + query.run, known.reused + query.reused)
            }
            None => total.queries.push(query),
        }
    }
    for rule in more.rules {
        let is_same = |known: &&mut RuleStats| (&known.file, known.line) == (&rule.file, rule.line);
        match total.rules.iter_mut().find(is_same) {
            Some(known) if rule.file == PROCESS_WIDE_RULES => {
                if rule.rounds > known.rounds {
                    *known = rule;
                }
            }
            Some(known) => {
                known.seconds += rule.seconds;
                known.rounds += rule.rounds;
                known.tuples += rule.tuples;
            }
            None => total.rules.push(rule),
        }
    }
}
