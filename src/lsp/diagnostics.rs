//! Errors, warnings, and hints on dead code.

use std::ops::Range;

use lsp_types::{Diagnostic, DiagnosticSeverity as Severity, DiagnosticTag};

use super::document::{Analysis, Document};
use crate::explain::{DeadFilter, DeadItem, DeadKind};
use crate::names::printable;
use crate::{Error, Position};

/// Editors stall on many more.
const MOST_HINTS: usize = 10_000;

/// Something dead in the analysed text.
pub struct Hint {
    pub bytes: Range<usize>,
    message: String,
    /// What has no text of its own, such as an argument, is noted at its symbol, which may well be live.
    fades: bool,
}

/// The error comes first.
pub fn all(document: &Document) -> Vec<Diagnostic> {
    let mut all =
        Vec::from_iter(document.error().map(|error| of(error, Severity::ERROR, document)));
    if let (Ok(analysis), None) = (document.analysis(), document.error()) {
        let warnings = analysis.workspace.warnings();
        all.extend(warnings.iter().map(|warning| of(warning, Severity::WARNING, document)));
    }
    let hints = hints(document);
    all.extend(hints.iter().take(MOST_HINTS).filter_map(|hint| {
        let range = document.locate(hint.bytes.clone())?;
        let tags = hint.fades.then(|| vec![DiagnosticTag::UNNECESSARY]);
        Some(Diagnostic { tags, ..diagnostic(range, Severity::HINT, hint.message.clone()) })
    }));
    if let Some(range) = hints.get(MOST_HINTS).and_then(|hint| document.locate(hint.bytes.clone()))
    {
        let more = hints.len() - MOST_HINTS;
        let message = format!("{more} more dead from here on: `whylive dead` lists them all");
        all.push(diagnostic(range, Severity::INFORMATION, message));
    }
    all
}

/// In the order of the text. They are worked out once for each good text, when first wanted.
pub fn hints(document: &Document) -> &[Hint] {
    let Ok(analysis) = document.analysis() else { return &[] };
    analysis.hints.get_or_init(|| {
        // Only a filter can be at fault, and this one is empty.
        let dead = analysis.workspace.explain().dead(&DeadFilter::default());
        let items = dead.map(|dead| dead.items).unwrap_or_default();
        let mut hints: Vec<_> = items.into_iter().filter_map(|item| hint(item, analysis)).collect();
        hints.sort_by_key(|hint| hint.bytes.start);
        hints
    })
}

fn hint(item: DeadItem, analysis: &Analysis) -> Option<Hint> {
    let DeadItem { symbol, kind, reason, range, .. } = item;
    let message = match (kind, item.text.as_deref().map(printable)) {
        (DeadKind::Symbol(_), _) => format!("dead {kind} {symbol}: {reason}"),
        (DeadKind::Operation, _) | (_, None) => format!("dead {kind}: {reason}"),
        (_, Some(which)) => format!("{which} of {symbol}: {reason}"),
    };
    let range = range.filter(|range| !range.is_empty());
    let fades = range.is_some();
    let bytes = range.or_else(|| Some(analysis.text.word(item.location.offset?)))?;
    Some(Hint { bytes, message, fades })
}

/// What has no place in the document, such as a fault in a rule file, is shown at its top.
fn of(problem: &Error, severity: Severity, document: &Document) -> Diagnostic {
    let is_here = problem.file.as_ref() == Some(&document.name);
    let offset = match problem.position {
        Some(Position::Text { line, column }) if is_here => document.text.offset_of(line, column),
        _ => 0,
    };
    let message = if is_here { problem.message.clone() } else { problem.to_string() };
    diagnostic(document.text.range(document.text.word(offset)), severity, message)
}

pub fn diagnostic(range: lsp_types::Range, severity: Severity, message: String) -> Diagnostic {
    let source = Some("whylive".into());
    Diagnostic { range, severity: Some(severity), source, message, ..Default::default() }
}
