//! `--stats`.

use super::terminal::{self, BOLD};
use crate::names::printable;
use crate::{QueryStats, RuleStats, Stats};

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
    terminal::say(lines.join("\n"));
}
