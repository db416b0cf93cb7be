//! Findings as SARIF 2.1.0.

use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::text::{cells, short_path};
use crate::Error;
use crate::cli::terminal;
use crate::explain::{DeadItem, Denial, Finding, Location, Step, Violation};
use crate::names::printable;

const OUTSIDE_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn print(results: impl Iterator<Item = Value>) -> Result<(), Error> {
    let results: Vec<_> = results.collect();
    let rules: BTreeSet<_> =
        results.iter().filter_map(|result| result["ruleId"].as_str()).collect();
    let rules: Vec<_> = rules.into_iter().map(|id| json!({ "id": id })).collect();
    let driver = json!({ "name": "whylive", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    let mut log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver } }],
    });
    log["runs"][0]["results"] = results.into();
    terminal::print_json(&log)
}

pub fn dead(item: &DeadItem) -> Value {
    let level = if item.reason.is_unused_in_source() { "warning" } else { "note" };
    let part = item.text.as_ref().map(|text| format!(" ({})", printable(text))).unwrap_or_default();
    let text = format!("{}: {}{part}", item.symbol, item.reason);
    result(json!(item.reason), level, &text, location(&item.location))
}

/// One for each site, or without sites for each match, at the mention that ends its chain.
pub fn denied(Denial { glob, explanation }: &Denial) -> Vec<Value> {
    let finding = |what: String, at: &Location, steps: &[Step]| {
        let text = format!("{what}, which --deny {} forbids", printable(glob));
        let mut finding = result(json!("denied"), "error", &text, location(at));
        finding["codeFlows"] = json!([{ "threadFlows": [{ "locations": flow(steps) }] }]);
        finding
    };
    let sites = explanation.sites.iter().map(|site| {
        let what = format!("{} leads to a symbol", printable(&site.function()));
        finding(what, &site.location, &site.path)
    });
    let matches = [&explanation.nearest].into_iter().chain(&explanation.others);
    let matches = matches.filter(|_| explanation.sites.is_empty()).filter_map(|why| {
        Some(finding(format!("{} is live", why.symbol), &why.path.last()?.location, &why.path))
    });
    sites.chain(matches).collect()
}

/// A row without a place is put at `input`.
pub fn violated(Violation { relation, findings }: &Violation, input: &Path) -> Vec<Value> {
    let finding = |finding: &Finding| {
        let text = format!("{} holds of {}", printable(relation), cells(finding));
        let at = finding.location.as_ref().map_or_else(|| whole_file(input), location);
        result(json!(format!("relation/{relation}")), "error", &text, at)
    };
    findings.iter().map(finding).collect()
}

pub fn too_large(text: &str, input: &Path) -> Value {
    result(json!("max_size"), "error", text, whole_file(input))
}

fn whole_file(path: &Path) -> Value {
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri(&path.to_string_lossy()) } } })
}

fn result(rule: Value, level: &str, text: &str, location: Value) -> Value {
    json!({ "ruleId": rule, "level": level, "message": message(text), "locations": [location] })
}

fn flow(steps: &[Step]) -> Vec<Value> {
    let entry = |step: &Step| {
        let mut location = location(&step.location);
        location["message"] = message(&format!("{} {}", step.edge, step.symbol));
        json!({ "location": location })
    };
    steps.iter().map(entry).collect()
}

/// Even in plain text, SARIF reads square brackets as links and braces as placeholders.
fn message(text: &str) -> Value {
    let escapes = [("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
    json!({ "text": escapes.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to)) })
}

fn location(at: &Location) -> Value {
    let file = at.source.as_ref().map_or(&at.file, |source| &source.file);
    let mut physical = json!({ "artifactLocation": { "uri": uri(file) } });
    match (at.source.as_ref().map(|source| source.line).or(at.line), at.offset) {
        (Some(line), _) => physical["region"] = json!({ "startLine": line }),
        (None, Some(offset)) => physical["region"] = json!({ "byteOffset": offset }),
        (None, None) => {}
    }
    json!({ "physicalLocation": physical })
}

fn uri(file: &str) -> String {
    let path = short_path(file).replace(std::path::MAIN_SEPARATOR, "/");
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(&path, OUTSIDE_PATHS))
}
