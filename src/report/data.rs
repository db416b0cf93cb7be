//! What the page is given. The type definitions in `page/model.js` mirror these.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Heading;
use crate::explain::{DeadFilter, DeadItem, DeadKind, LiveSymbol, Location, Symbol};
use crate::names::printable;
use crate::{Error, Explainer, Unit};

/// The dead operations of a function share an entry, which quotes this many. An unoptimised program
/// has hundreds of thousands, and the page must open at once.
const QUOTED_PARTS: usize = 6;

#[derive(Serialize)]
pub struct PageData {
    #[serde(flatten)]
    heading: Heading,
    unit: Unit,
    files: Vec<String>,
    live: Vec<Live>,
    dead: Vec<Dead>,
}

/// A position in `files`, and a line.
type Line = (usize, u32);

#[derive(Serialize)]
struct Place {
    /// In the input, as it is shown.
    input: String,
    source: Option<Line>,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    raw: Option<String>,
    kind: String,
    size: u64,
    data: u64,
    #[serde(flatten)]
    place: Place,
}

#[derive(Serialize)]
struct Live {
    #[serde(flatten)]
    entry: Entry,
    retained: u64,
    functions: u64,
    owner: Option<usize>,
    step: Step,
}

#[derive(Serialize)]
struct Step {
    from: Option<usize>,
    edge: String,
    #[serde(flatten)]
    place: Place,
}

#[derive(Serialize)]
struct Dead {
    #[serde(flatten)]
    entry: Entry,
    reason: String,
    parts: Vec<String>,
    /// How many more parts there are.
    unlisted: usize,
}

impl PageData {
    pub fn new(explainer: &Explainer<'_>, mut heading: Heading) -> Result<Self, Error> {
        let (live, dead) = (explainer.live_symbols(), explainer.dead(&DeadFilter::default())?);
        heading.warnings.extend(dead.warnings);
        let mut files = Files { counts_data: live.unit == Unit::Bytes, ..Files::default() };
        Ok(Self {
            heading,
            unit: live.unit,
            live: live.items.iter().map(|symbol| files.live(symbol)).collect(),
            dead: dead.items.chunk_by(are_parts_of_one).map(|items| files.dead(items)).collect(),
            files: files.paths,
        })
    }
}

fn are_parts_of_one(a: &DeadItem, b: &DeadItem) -> bool {
    !matches!(a.kind, DeadKind::Symbol(_))
        && (a.kind, &a.symbol, &a.location.file) == (b.kind, &b.symbol, &b.location.file)
}

/// The source files, whose long paths are stored once each.
#[derive(Default)]
struct Files<'a> {
    paths: Vec<String>,
    positions: FxHashMap<&'a str, usize>,
    /// Data counts with code wherever the two have one unit.
    counts_data: bool,
}

impl<'a> Files<'a> {
    fn live(&mut self, symbol: &'a LiveSymbol) -> Live {
        let LiveSymbol { step, sizes, definition, .. } = symbol;
        let edge = match &step.root {
            Some(reason) => format!("root: {reason}"),
            None => step.edge.to_string(),
        };
        let rule =
            step.rule.as_ref().map(|rule| format!(", by the rule at {}:{}", rule.file, rule.line));
        let edge = shown(&(edge + &rule.unwrap_or_default()));
        let (kind, own) = (DeadKind::Symbol(step.symbol.kind), (sizes.size, sizes.data_size));
        Live {
            entry: self.entry(&step.symbol, kind, own, definition),
            retained: self.weight(sizes.retained_size, sizes.retained_data_size),
            functions: sizes.retained_functions,
            owner: symbol.dominator,
            step: Step { from: symbol.parent, edge, place: self.place(&step.location) },
        }
    }

    fn dead(&mut self, items: &'a [DeadItem]) -> Dead {
        let (first, size) = (&items[0], items.iter().map(|item| item.size).sum());
        let reasons: BTreeSet<_> = items.iter().map(|item| item.reason.to_string()).collect();
        let quoted = items.iter().filter_map(|item| item.text.as_deref());
        let parts: Vec<_> = quoted.clone().take(QUOTED_PARTS).map(shown).collect();
        Dead {
            entry: self.entry(&first.symbol, first.kind, (size, first.data_size), &first.location),
            reason: Vec::from_iter(reasons).join("; "),
            unlisted: quoted.count() - parts.len(),
            parts,
        }
    }

    fn entry(
        &mut self,
        symbol: &Symbol,
        kind: DeadKind,
        (size, data): (u64, u64),
        location: &'a Location,
    ) -> Entry {
        let raw = symbol.demangled.as_ref().map(|_| shown(&symbol.name));
        let (name, kind) = (symbol.to_string(), kind.to_string());
        Entry { name, raw, kind, size: self.weight(size, data), data, place: self.place(location) }
    }

    fn weight(&self, code: u64, data: u64) -> u64 {
        if self.counts_data { code.saturating_add(data) } else { code }
    }

    fn place(&mut self, location: &'a Location) -> Place {
        let source = location.source.as_ref().map(|source| {
            let position = self.positions.entry(&source.file).or_insert_with(|| {
                self.paths.push(shown(&source.file));
                self.paths.len() - 1
            });
            (*position, source.line)
        });
        let in_input = Location { file: location.file.clone(), source: None, ..*location };
        Place { input: in_input.to_string(), source }
    }
}

fn shown(text: &str) -> String {
    printable(text).into_owned()
}
