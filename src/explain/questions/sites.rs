//! The places in chosen functions that lead to a symbol.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Explainer;
use crate::analysis::map_all;
use crate::explain::graph::{Basis, Link, Node, Tree};
use crate::explain::{Location, Search, Site};
use crate::ir::{SourcePosition, UseKind};
use crate::names::Patterns;

impl Explainer<'_> {
    /// The sites that lead to `ends`, and warnings about the globs that choose them.
    pub(super) fn sites(
        &self,
        ends: &[Node],
        avoided: &[bool],
        search: &Search,
    ) -> (Vec<Site>, Vec<String>) {
        if search.from.is_empty() {
            return Default::default();
        }
        let (mut patterns, mut warnings) = (Vec::new(), Vec::new());
        for glob in &search.from {
            let whole = Patterns::new([(glob.as_str(), true)]).or_copies();
            let fits_any = |pattern: &Patterns| {
                !self.matching(|name| pattern.matches(name)).is_empty()
                    || self.live_host(pattern).is_some()
            };
            match [whole.clone(), whole.or_ends()].into_iter().find(fits_any) {
                Some(pattern) => patterns.push(pattern),
                None => warnings.push(format!("--from: {}", self.no_match(glob))),
            }
        }
        let is_chosen = |name: &str| patterns.iter().any(|pattern| pattern.matches(name));
        let behind = self.graph().backwards(ends, |node| avoided[node as usize]);
        let found = map_all(&behind.order, |&holder| self.sites_in(holder, is_chosen, &behind));
        let mut found: Vec<_> = found.into_iter().flatten().collect();
        found.sort_by_key(|(link, at)| (behind.depth(link.to), link.from, at.line, at.offset));

        // Unrolling, inlining and generics make many mentions of one place in the source.
        let mut seen = FxHashSet::default();
        found.retain(|(_, at)| at.source.clone().is_none_or(|source| seen.insert(place(source))));

        let mut stepper = self.stepper();
        let site = |(position, (link, location)): (usize, (Link, Location))| {
            let onward = behind.links_from(link.to).take_while(|_| position < search.limit);
            let first = self.step_at(link, location.clone());
            Site {
                symbol: self.symbol(link.from),
                location,
                hops: behind.depth(link.to).map_or(0, |depth| depth as usize + 1),
                path: [first].into_iter().chain(onward.map(|link| stepper.step(link))).collect(),
            }
        };
        (found.into_iter().enumerate().map(site).collect(), warnings)
    }

    /// An optimiser may have inlined a chosen function into one that is not.
    fn sites_in(
        &self,
        holder: Node,
        chooses: impl Fn(&str) -> bool,
        behind: &Tree,
    ) -> Vec<(Link, Location)> {
        let is_chosen = self.header(holder).names().any(&chooses);
        if !is_chosen && !self.inlined_into(holder).iter().any(|name| chooses(name)) {
            return Vec::new();
        }
        let (locator, mut verdicts) = (self.locator(holder), FxHashMap::default());
        let mut is_in_chosen = |frame: &&SourcePosition| {
            let Some(name) = frame.function.as_ref().filter(|_| frame.line > 0) else {
                return false;
            };
            *verdicts.entry(name.clone()).or_insert_with(|| chooses(name))
        };
        let mut sites = Vec::new();
        for mention in self.live_mentions(holder) {
            if mention.to == holder || mention.kind == UseKind::Member || !behind.has(mention.to) {
                continue;
            }
            let origin = locator.origin(mention.offset);
            let frame = origin.frames.iter().find(&mut is_in_chosen).cloned();
            if is_chosen || frame.is_some() {
                let mut location = locator.with_origin(mention.offset, &origin);
                location.source = frame.or(location.source);
                sites.push((Link::new(holder, mention.to, mention.kind, Basis::Mention), location));
            }
        }
        let by_rules =
            self.graph().outgoing(holder).iter().filter(|link| link.basis == Basis::Rule);
        let by_rules = by_rules.filter(|link| is_chosen && behind.has(link.to));
        sites.extend(by_rules.map(|&link| (link, locator.definition())));
        sites
    }
}

fn place(source: SourcePosition) -> (String, u32, u32) {
    (source.file, source.line, source.column)
}
