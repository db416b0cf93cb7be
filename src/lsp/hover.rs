//! Why the thing under the cursor is live or dead, as plain text.

use lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind, Position};

use super::document::Document;
use crate::explain::{Deadness, Location, Operation, Search, Step, Subject, Why};
use crate::names::printable;

/// How many steps are shown at each end of a long chain.
const STEPS_AT_EACH_END: usize = 20;

/// About the symbol that is mentioned there, or else the operation, or else the symbol around it.
pub fn at(document: &Document, position: Position) -> Option<Hover> {
    let (analysis, file) = (document.analysis().ok()?, &*document.name);
    let offset = analysis.drift.before(document.text.offset(position))?;
    let explainer = analysis.workspace.explain();
    let why = |subject| Some(explainer.why(subject, &Search::default()).ok()?.nearest);
    let (_, bytes) = explainer.symbol_at(file, offset)?;
    let named = why(Subject::SymbolAt(file, offset))?;
    let (why, range) = if named.definition.offset == Some(bytes.start) {
        (why(Subject::OperationAt(file, offset))?, None)
    } else {
        (named, document.locate(bytes))
    };

    let mut text = Answer { document, lines: Vec::new() };
    text.why(&why);
    let value = text.lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
    let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::PlainText, value });
    Some(Hover { contents, range })
}

/// A line for each step, or for those at the two ends.
pub fn abridged<T>(steps: &[T], describe: impl Fn(&T) -> String) -> Vec<String> {
    let left_out = STEPS_AT_EACH_END..steps.len().saturating_sub(STEPS_AT_EACH_END);
    let line = |(at, step)| match left_out.len() {
        count if count < 2 || !left_out.contains(&at) => Some(describe(step)),
        count => (at == left_out.start).then(|| format!("  … {count} more steps")),
    };
    steps.iter().enumerate().filter_map(line).collect()
}

struct Answer<'a> {
    document: &'a Document,
    lines: Vec<String>,
}

impl Answer<'_> {
    fn why(&mut self, why: &Why) {
        if let Some(dead) = &why.dead {
            self.lines.push(format!("{} is dead: {}", why.symbol, dead.reason));
            self.mentions(dead);
        } else {
            why.operation.iter().for_each(|operation| self.operation(operation));
            self.lines.push(format!("{} is live:", why.symbol));
            self.chain(&why.path, Self::step);
        }
        if self.document.error().is_some() {
            self.lines.extend(["", "This is about the last text without errors."].map(Into::into));
        }
    }

    fn operation(&mut self, operation: &Operation) {
        if let Some(reason) = operation.removed {
            self.lines.push(format!("This operation is dead: {reason}"));
        } else {
            self.lines.push("This operation is live:".into());
            self.chain(&operation.path, |answer, step| {
                let need = step.need.map(|need| format!(" {need}")).unwrap_or_default();
                let text = step.text.as_deref().unwrap_or("an operation");
                format!("  {text}{}{need}", answer.place(&step.location))
            });
        }
        self.lines.push(String::new());
    }

    fn chain<T>(&mut self, steps: &[T], describe: impl Fn(&Self, &T) -> String) {
        let lines = abridged(steps, |step| describe(self, step));
        self.lines.extend(lines);
    }

    fn step(&self, step: &Step) -> String {
        let (symbol, place) = (&step.symbol, self.place(&step.location));
        let rule =
            step.rule.as_ref().map(|rule| format!(", by the rule at {}:{}", rule.file, rule.line));
        let rule = rule.unwrap_or_default();
        match &step.root {
            Some(reason) => format!("{symbol}{place} is a root: {reason}{rule}"),
            None => format!("  {} {symbol}{place}{rule}", step.edge),
        }
    }

    fn mentions(&mut self, dead: &Deadness) {
        for mention in &dead.mentions {
            let fate = match mention.removed {
                Some(reason) => format!("that goes: {reason}"),
                None if mention.in_live_symbol => "that goes".into(),
                None => "is dead itself".into(),
            };
            let (symbol, place) = (&mention.symbol, self.place(&mention.location));
            self.lines.push(format!("  {symbol} {} it{place}, but {fate}", mention.edge));
        }
        if dead.mentioners > dead.mentions.len() {
            self.lines.push(format!("  … and {} more", dead.mentioners - dead.mentions.len()));
        }
    }

    /// The line as the document is now, and the source position, in brackets.
    fn place(&self, location: &Location) -> String {
        let now = location.offset.and_then(|offset| self.document.locate(offset..offset + 1));
        let line = now.map(|range| format!("line {}", range.start.line + 1));
        let source =
            location.source.as_ref().map(|source| format!("{}:{}", source.file, source.line));
        let parts: Vec<_> = line.into_iter().chain(source).collect();
        if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
    }
}
