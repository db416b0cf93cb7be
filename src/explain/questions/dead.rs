//! The list of what would go.

use globset::{Glob, GlobSet, GlobSetBuilder};

use super::Explainer;
use super::labels::Reached;
use super::locate::Locator;
use crate::Error;
use crate::analysis::map_all;
use crate::explain::graph::Node;
use crate::explain::{DeadFilter, DeadItem, DeadKind, DeadList, DeadReason, Location, Size};
use crate::ir::{Removal, Span, Unit};
use crate::names::{Patterns, printable};

impl Explainer<'_> {
    /// What pruning would remove, and why.
    pub fn dead(&self, filter: &DeadFilter) -> Result<DeadList, Error> {
        let input = filter.input.as_ref().map(|name| self.snapshot.file_named(name)).transpose()?;
        let paths = Paths::new(&filter.paths)?;
        let mut warnings = Vec::new();
        let is_allowed = self.allowed(&filter.allowed, &mut warnings);
        let is_in_input = |node: Node| input.is_none_or(|file| file == self.file_of(node));
        let nodes: Vec<_> =
            self.all().filter(|&node| is_in_input(node) && !is_allowed[node as usize]).collect();
        // Worked out once now, or each thread would.
        self.sizes();
        if nodes.iter().any(|&node| !self.is_live(node)) {
            self.labels();
        }

        let spares_libraries = filter.unused_in_source && filter.paths.is_empty();
        let is_wanted = |at: &Location| paths.hold(at) && !(spares_libraries && at.is_in_library());
        let items = map_all(&nodes, |&node| {
            let mut items = self.dead_in(node, filter);
            items.retain(|item| is_wanted(&item.location));
            items
        });
        let items: Vec<_> = items.into_iter().flatten().collect();
        let holds_any = || self.all().any(|node| paths.hold(&self.locator(node).definition()));
        if items.is_empty() && !filter.paths.is_empty() && !holds_any() {
            let glob = printable(&filter.paths[0]);
            warnings.push(format!("--in: no symbol is in a file that matches `{glob}`"));
        }
        Ok(DeadList { unit: self.unit(), items, warnings })
    }

    /// Whether each symbol matches, or is dead and a dead match refers to it.
    fn allowed(&self, globs: &[String], warnings: &mut Vec<String>) -> Vec<bool> {
        let mut is_allowed = vec![false; self.ids.len()];
        if globs.is_empty() {
            return is_allowed;
        }
        let (patterns, mut is_used) = (Patterns::globs(globs), vec![false; globs.len()]);
        let nodes: Vec<_> = self.all().collect();
        let matches = map_all(&nodes, |&node| patterns.matching(&self.header(node).name));
        for (node, matches) in matches.iter().enumerate() {
            matches.iter().for_each(|&glob| is_used[glob as usize] = true);
            is_allowed[node] = !matches.is_empty();
        }
        let unused = globs.iter().zip(is_used).filter(|(_, is_used)| !is_used);
        warnings.extend(
            unused.map(|(glob, _)| format!("--allow: no symbol matches `{}`", printable(glob))),
        );
        let dead = self.all().filter(|&node| is_allowed[node as usize] && !self.is_live(node));
        let links = self.labels().graph.links().iter().filter(|link| !self.is_live(link.to));
        let kept = Reached::new(dead, links.filter(|link| !self.is_live(link.from)));
        self.all().for_each(|node| is_allowed[node as usize] |= kept.has(node));
        is_allowed
    }

    pub(super) fn dead_in(&self, node: Node, filter: &DeadFilter) -> Vec<DeadItem> {
        let mut found = Vec::new();
        let header = self.header(node);
        let passes = |kind, reason: DeadReason| {
            (filter.kinds.is_empty() || filter.kinds.contains(&kind))
                && (!filter.unused_in_source || reason.is_unused_in_source())
        };
        let mut note = |kind, reason, which| {
            if passes(kind, reason) {
                found.push((kind, reason, which));
            }
        };
        let dropped = &self.snapshot.standing(self.id(node)).dropped_exports;
        for (position, export) in (0..).zip(&header.exports) {
            if !self.is_live(node) || dropped.binary_search(&position).is_ok() {
                note(DeadKind::Export, DeadReason::NotARoot, Which::Named(export.name.to_string()));
            }
        }
        if let Some(state) = self.final_state(node) {
            state.final_plan().for_each_removal(self.lowered(node), |removal, reason| {
                let numbered = |kind, at: u32| (kind, Which::Named(format!("{kind} {}", at + 1)));
                let (kind, which) = match removal {
                    Removal::Operation(span) => (DeadKind::Operation, Which::Operation(span)),
                    Removal::Argument(position) => numbered(DeadKind::Argument, position),
                    Removal::Result(position) => numbered(DeadKind::Result, position),
                };
                note(kind, DeadReason::Part(reason), which);
            });
        } else if self.is_listed(node) && !self.stands_for_another(node) {
            note(DeadKind::Symbol(header.kind), self.labels().reason(node), Which::Whole);
        }
        if found.is_empty() {
            return Vec::new();
        }
        found.sort_by_key(|(_, _, which)| match which {
            Which::Operation(span) => Some(span.start),
            _ => None,
        });
        let (symbol, locator) = (self.symbol(node), self.locator(node));
        let item = |(kind, reason, which): (_, _, Which)| {
            let Size { code: size, data: data_size, .. } = self.size_of(node, &which);
            let (text, location, span) = which.placed(&locator);
            let range = span.and_then(|span| locator.range(span));
            DeadItem {
                symbol: symbol.clone(),
                kind,
                reason,
                size,
                data_size,
                text,
                location,
                range,
            }
        };
        found.into_iter().map(item).collect()
    }

    fn size_of(&self, node: Node, which: &Which) -> Size {
        let code = match (which, self.unit()) {
            (Which::Whole, _) => return self.sizes()[node as usize],
            (Which::Operation(_), Unit::Operations) => 1,
            (Which::Operation(span), _) if self.measured.is_none() => span.range().len() as u64,
            _ => 0,
        };
        Size { code, ..Size::default() }
    }
}

/// Which part of a symbol goes.
enum Which {
    Whole,
    Operation(Span),
    Named(String),
}

impl Which {
    fn placed(self, locator: &Locator<'_>) -> (Option<String>, Location, Option<Span>) {
        match self {
            Self::Whole => (None, locator.definition(), Some(locator.extent())),
            Self::Operation(span) => {
                (locator.quote(span), locator.at(span.start as usize), Some(span))
            }
            Self::Named(name) => (Some(name), locator.definition(), None),
        }
    }
}

/// The globs of [`DeadFilter::paths`].
struct Paths(GlobSet);

impl Paths {
    fn new(texts: &[String]) -> Result<Self, Error> {
        let bad_glob = |error: globset::Error| Error::new(format!("--in: {error}"));
        let mut globs = GlobSetBuilder::new();
        for text in texts {
            let path = text.trim_end_matches('/');
            let anywhere = (!text.contains('/')).then(|| format!("**/{path}"));
            for glob in [path.to_owned(), format!("{path}/**")].into_iter().chain(anywhere) {
                globs.add(Glob::new(&glob).map_err(bad_glob)?);
            }
        }
        globs.build().map(Self).map_err(bad_glob)
    }

    fn hold(&self, location: &Location) -> bool {
        let source = location.source.as_ref().map(|source| &source.file);
        self.0.is_empty() || source.into_iter().chain([&location.file]).any(|f| self.0.is_match(f))
    }
}
