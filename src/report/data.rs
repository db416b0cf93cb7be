//! What the page is given. The type definitions in `page/data.js` mirror these, and explain each field.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Heading;
use super::advice::Saving;
use super::measures::Measure;
use super::tables::{Place, Places, Tables, shown};
use crate::Unit;
use crate::explain::questions::Comparison;
use crate::explain::survey::{DeadParts, Effect, Fate, Outgoing, Survey, Surveyed};
use crate::explain::{
    Advice, DeadReason, Difference, Grouping, Premise, Reference, Share, Size, Step, Symbol,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PageData {
    #[serde(flatten)]
    heading: Heading,
    #[serde(flatten)]
    tables: Tables,
    unused_labels: Vec<String>,
    is_lower_bound: bool,
    measures: Vec<Measure>,
    symbols: Symbols,
    references: References,
    groupings: Vec<Groups>,
    advice: Vec<Saving>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Symbols {
    name: Vec<String>,
    raw: Vec<String>,
    kind: Vec<usize>,
    fate: Vec<usize>,
    reason: Vec<usize>,
    change: Vec<usize>,
    is_listed: Vec<bool>,
    owner: Vec<Option<u32>>,
    parent: Vec<Option<u32>>,
    definition: Places,
    exports: BTreeMap<usize, Vec<String>>,
    parts: BTreeMap<usize, Parts>,
}

/// One entry of each column that [`Symbols`] has for all.
#[derive(Default)]
struct Row<'a> {
    name: String,
    raw: String,
    kind: &'a str,
    fate: &'a str,
    reason: String,
    change: &'a str,
    is_listed: bool,
    owner: Option<u32>,
    parent: Option<u32>,
    definition: Option<Place>,
    size: Size,
    old: Option<Size>,
    references: &'a [Outgoing],
}

#[derive(Serialize)]
struct Parts {
    size: u64,
    reasons: BTreeMap<String, usize>,
    quotes: Vec<(String, usize, usize)>,
}

#[derive(Default, Serialize)]
struct References {
    count: Vec<usize>,
    to: Vec<u32>,
    edge: Vec<usize>,
    remark: Vec<usize>,
    place: Places,
    premises: BTreeMap<usize, Vec<(u32, usize, Place)>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Groups {
    name: String,
    ranks_by_own_size: bool,
    groups: Vec<Group>,
}

#[derive(Serialize)]
struct Group {
    name: String,
    own: Vec<u64>,
    kept: Vec<u64>,
    members: Vec<u32>,
}

impl PageData {
    pub fn new(
        survey: Survey,
        advice: Advice,
        comparison: Option<&Comparison>,
        mut heading: Heading,
    ) -> Self {
        heading.warnings.extend(advice.warnings);
        let mut page = Self {
            tables: Tables::new(heading.shorten),
            heading,
            unused_labels: Vec::new(),
            is_lower_bound: survey.is_lower_bound,
            measures: Measure::all(&survey),
            symbols: Symbols::default(),
            references: References::default(),
            groupings: Vec::new(),
            advice: Vec::new(),
        };
        for (position, symbol) in survey.symbols.into_iter().enumerate() {
            let old = comparison.map(|comparison| comparison.old_sizes[position]);
            page.add_symbol(symbol, old, survey.unit);
        }
        if let Some(comparison) = comparison {
            page.add_other_changes(&comparison.difference);
        }
        page.groupings = survey.groupings.into_iter().map(|it| page.groups(it)).collect();
        let saving = |it| Saving::new(it, &page.measures, &mut page.tables);
        page.advice = advice.items.iter().map(saving).collect();
        page
    }

    /// `old` is `Some(None)` for a symbol that the old version lacks.
    fn add_symbol(&mut self, surveyed: Surveyed, old: Option<Option<Size>>, unit: Unit) {
        let Surveyed { symbol, definition, size, is_listed, exports, fate, .. } = &surveyed;
        let position = self.symbols.name.len();
        let row = Row {
            fate: "live",
            change: old.map_or("", |old| old.map_or("new", |old| change(old, *size, unit))),
            is_listed: *is_listed,
            owner: surveyed.dominator,
            definition: Some(self.tables.place(definition)),
            size: *size,
            old: old.map(Option::unwrap_or_default),
            references: &surveyed.references,
            ..Row::of(symbol)
        };
        let row = match fate {
            Fate::Root(step) => Row { reason: why_root(step), ..row },
            Fate::Reached(parent) => Row { parent: Some(*parent), ..row },
            Fate::Dead(reason) => Row { fate: "dead", reason: self.label(*reason), ..row },
        };
        self.add(row);
        if !exports.is_empty() {
            self.symbols.exports.insert(position, exports.iter().map(|it| shown(it)).collect());
        }
        let DeadParts { size, reasons, first } = surveyed.parts;
        let quotes = first.iter().map(|part| {
            let (file, position) = self.tables.place(&part.location);
            (shown(part.text.as_deref().unwrap_or_default()), file, position)
        });
        if !reasons.is_empty() {
            self.symbols.parts.insert(position, Parts { size, reasons, quotes: quotes.collect() });
        }
    }

    fn label(&mut self, reason: DeadReason) -> String {
        let label = reason.to_string();
        if reason.is_unused_in_source() && !self.unused_labels.contains(&label) {
            self.unused_labels.push(label.clone());
        }
        label
    }

    /// What a difference has besides the symbols of the new version.
    fn add_other_changes(&mut self, difference: &Difference) {
        for loss in &difference.now_dead {
            let Reference { from, to } = &loss.cause;
            let reason = match from {
                Some(from) => format!("{from} {} {}, at {}", to.edge, to.symbol, to.location),
                None => format!("{} was a root: {}", to.symbol, why_root(to)),
            };
            for item in &loss.items {
                let (reason, old) = (reason.clone(), Some(item.size));
                self.add(Row {
                    fate: "gone",
                    change: "gone",
                    reason,
                    old,
                    ..Row::of(&item.symbol)
                });
            }
        }
        for remainder in &difference.remainders {
            self.add(Row {
                name: shown(&remainder.what.name),
                kind: "bytes",
                fate: "unowned",
                change: change(remainder.old, remainder.new, Unit::Bytes),
                is_listed: true,
                size: remainder.new,
                old: Some(remainder.old),
                ..Row::default()
            });
        }
    }

    fn add(&mut self, row: Row<'_>) {
        let Self { tables, symbols, references, measures, .. } = self;
        symbols.name.push(row.name);
        symbols.raw.push(row.raw);
        symbols.kind.push(tables.word(row.kind));
        symbols.fate.push(tables.word(row.fate));
        symbols.reason.push(tables.word(&row.reason));
        symbols.change.push(tables.word(row.change));
        symbols.is_listed.push(row.is_listed);
        symbols.owner.push(row.owner);
        symbols.parent.push(row.parent);
        symbols.definition.push(row.definition.unwrap_or_else(|| tables.nowhere()));
        measures.iter_mut().for_each(|measure| measure.push(row.size, row.old));
        references.count.push(row.references.len());
        for Outgoing { to, edge, location, effect, premises } in row.references {
            for (symbol, Premise { role, location, .. }) in premises {
                let premise = (*symbol, tables.word(&role.to_string()), tables.place(location));
                references.premises.entry(references.to.len()).or_default().push(premise);
            }
            references.to.push(*to);
            references.edge.push(tables.word(&edge.to_string()));
            references.place.push(tables.place(location));
            references.remark.push(match effect {
                Effect::Holds => tables.word(""),
                Effect::ByRule(rule) => tables.word(&format!("by {rule}")),
                Effect::Removed(reason) => tables.word(&format!("removed: {reason}")),
                Effect::InDeadSymbol => tables.word("in dead code"),
            });
        }
    }

    fn groups(&self, (grouping, shares): (Grouping, Vec<(Share, Vec<u32>)>)) -> Groups {
        let measured = |size| self.measures.iter().map(|measure| (measure.of)(size)).collect();
        let group = |(share, members): (Share, _)| {
            let ((own, kept), name) = (share.sizes.parts(), self.tables.path(&share.group));
            Group { name, own: measured(own), kept: measured(kept), members }
        };
        Groups {
            name: format!("{grouping:?}").to_lowercase(),
            ranks_by_own_size: grouping.is_by_place(),
            groups: shares.into_iter().map(group).collect(),
        }
    }
}

impl Row<'_> {
    fn of(symbol: &Symbol) -> Self {
        Self {
            name: symbol.to_string(),
            raw: symbol.demangled.as_ref().map(|_| shown(&symbol.name)).unwrap_or_default(),
            kind: symbol.kind.as_str(),
            is_listed: true,
            ..Self::default()
        }
    }
}

fn change(old: Size, new: Size, unit: Unit) -> &'static str {
    match new.rank(unit).cmp(&old.rank(unit)) {
        std::cmp::Ordering::Less => "shrank",
        std::cmp::Ordering::Equal => "",
        std::cmp::Ordering::Greater => "grew",
    }
}

fn why_root(step: &Step) -> String {
    let by_rule = step.rule.as_ref().map(|rule| format!("by {rule}"));
    by_rule.or_else(|| step.root.clone()).unwrap_or_default()
}
