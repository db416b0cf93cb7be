//! `whylive dead`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;

use super::text::{HERE, amount, place};
use super::{Measure, answer, sarif, warn};
use crate::cli::shared::read_text;
use crate::cli::summary::counted;
use crate::cli::terminal::{BOLD, DIM};
use crate::cli::{Outcome, Shared, Status, terminal};
use crate::explain::{DeadFilter, DeadItem, DeadKind};
use crate::names::printable;
use crate::{Error, Kind, Unit};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  whylive dead app.ll --root main                       All that `prune` would remove
  whylive dead build/ --root main --unused --in src/    What can go from your own source
  whylive dead app.wasm --kind function,import")]
pub struct Dead {
    /// The program's files, folders or archives; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Only what is unreferenced, or referenced only by dead code, outside system headers
    #[arg(long)]
    unused: bool,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    measure: Measure,
    /// Print SARIF, for code review
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
}

#[derive(clap::Args)]
pub struct Filter {
    /// Only dead things of these kinds
    #[arg(long, value_delimiter = ',', value_parser = kind_parser())]
    kind: Vec<DeadKind>,
    /// Only dead things in matching source files, or under matching folders
    #[arg(id = "in", long = "in", value_name = "PATHGLOB")]
    paths: Vec<String>,
    /// Accept the dead symbols that this file names, with one glob a line and `#` comments
    #[arg(long, value_name = "FILE")]
    allow: Vec<PathBuf>,
}

const KINDS: [(&str, DeadKind); 15] = {
    const fn symbol(kind: Kind) -> (&'static str, DeadKind) {
        (kind.as_str(), DeadKind::Symbol(kind))
    }
    [
        symbol(Kind::Function),
        symbol(Kind::Global),
        symbol(Kind::Alias),
        symbol(Kind::Declaration),
        symbol(Kind::Import),
        symbol(Kind::Table),
        symbol(Kind::Memory),
        symbol(Kind::Tag),
        symbol(Kind::Segment),
        symbol(Kind::Type),
        symbol(Kind::Scope),
        ("operation", DeadKind::Operation),
        ("argument", DeadKind::Argument),
        ("result", DeadKind::Result),
        ("export", DeadKind::Export),
    ]
};

fn kind_parser() -> impl TypedValueParser<Value = DeadKind> {
    let named = |name: String| KINDS.iter().find(|kind| kind.0 == name).map(|kind| kind.1);
    PossibleValuesParser::new(KINDS.map(|(name, _)| name))
        .try_map(move |name| named(name).ok_or("no such kind"))
}

impl Filter {
    pub fn read(self) -> Result<DeadFilter, Error> {
        let mut allowed = Vec::new();
        for path in &self.allow {
            let text = read_text(path)?;
            // Rust's closures have a `#` in their names, so a comment starts a line or a word.
            let lines = text.trim_start_matches('\u{feff}').lines();
            let globs = lines.filter_map(|line| line.split(" #").next()?.split("\t#").next());
            let globs =
                globs.map(str::trim).filter(|glob| !glob.is_empty() && !glob.starts_with('#'));
            allowed.extend(globs.map(str::to_owned));
        }
        // Debug info records whole paths, and people type them from where they stand.
        let here = PathBuf::from(globset::escape(&HERE.to_string_lossy()));
        let from_here = |glob: &String| here.join(glob).components().collect::<PathBuf>();
        let whole = self.paths.iter().map(|glob| from_here(glob).to_string_lossy().into_owned());
        let paths = self.paths.iter().cloned().chain(whole).collect();
        Ok(DeadFilter { kinds: self.kind, paths, allowed, ..DeadFilter::default() })
    }
}

impl Dead {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        let filter = DeadFilter { unused_in_source: self.unused, ..self.filter.read()? };
        let workspace = shared.load(&self.inputs)?;
        let list = self.measure.explainer(&workspace)?.dead(&filter)?;
        warn(&list.warnings);
        if self.sarif {
            return sarif::print(list.items.iter().map(sarif::dead)).map(|()| Status::Done);
        }
        let json = Json { unit: list.unit, items: list.items.iter().map(Item::new).collect() };
        answer(shared, &json, |out| write_items(out, &list.items, list.unit))?;
        if !shared.json {
            terminal::say(summary(&list.items, list.unit));
            if filter.paths.is_empty() && list.items.iter().any(|it| it.location.is_in_library()) {
                terminal::hint("--unused leaves out system headers and libraries");
            }
        }
        Ok(Status::Done)
    }
}

#[derive(Serialize)]
struct Json<'a> {
    unit: Unit,
    items: Vec<Item<'a>>,
}

/// Without debug info, the input is the only source that there is.
#[derive(Serialize)]
struct Item<'a> {
    #[serde(flatten)]
    item: &'a DeadItem,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<InInput<'a>>,
}

#[derive(Serialize)]
struct InInput<'a> {
    file: &'a str,
    line: Option<u32>,
}

impl<'a> Item<'a> {
    fn new(item: &'a DeadItem) -> Self {
        let at = &item.location;
        Self {
            item,
            source: at.source.is_none().then_some(InInput { file: &at.file, line: at.line }),
        }
    }
}

pub fn write_items(out: &mut dyn Write, items: &[DeadItem], unit: Unit) -> io::Result<()> {
    for item in items {
        let detail = match &item.text {
            Some(text) => printable(text).into_owned(),
            None if item.size == 0 && item.data_size == 0 => item.kind.to_string(),
            None => format!("{}, {}", item.kind, amount(item.size, item.data_size, unit)),
        };
        let (place, DeadItem { symbol, reason, .. }) = (place(&item.location), item);
        writeln!(out, "{place}: {BOLD}{symbol}{BOLD:#}: {reason} {DIM}({detail}){DIM:#}")?;
    }
    Ok(())
}

fn summary(items: &[DeadItem], unit: Unit) -> String {
    let mut counts = BTreeMap::<_, u64>::new();
    for item in items {
        *counts.entry((!matches!(item.kind, DeadKind::Symbol(_)), item.kind)).or_default() += 1;
    }
    let counts = counts.into_iter().map(|((_, kind), count)| counted(count, &kind.to_string()));
    let sum = |size: fn(&DeadItem) -> u64| items.iter().map(size).fold(0, u64::saturating_add);
    let in_all = amount(sum(|item| item.size), sum(|item| item.data_size), unit);
    match items {
        [] => "nothing to list".into(),
        _ => format!("dead: {}; in all {in_all}", counts.collect::<Vec<_>>().join(", ")),
    }
}
