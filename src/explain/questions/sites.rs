//! The places in chosen functions that lead to a symbol.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Explainer;
use super::possible::{self, Behind};
use crate::Error;
use crate::analysis::map_all;
use crate::analysis::module::calls::Likelihood;
use crate::explain::graph::{Basis, Link, Node};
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
    ) -> Result<(Vec<Site>, Vec<String>), Error> {
        if search.from.is_empty() {
            return Ok(Default::default());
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
        let search_with = |likelihood| -> Result<_, Error> {
            let behind = self.behind(ends, avoided, likelihood)?;
            let found = map_all(&behind.tree.order, |&it| self.sites_in(it, is_chosen, &behind));
            Ok((behind, found.concat()))
        };
        use Likelihood::*;
        let counted = if search.is_from_implied { Stated } else { Possible };
        let (behind, mut found) = search_with(counted)?;
        let others = [Possible, IfCast, IfNamed, IfOpaque].into_iter().filter(|&it| it > counted);
        for likelihood in others.filter(|_| found.is_empty()) {
            let (behind, found) = search_with(likelihood)?;
            if let Some((link, _)) = found.iter().min_by_key(|it| behind.tree.depth(it.0.to)) {
                let onward = behind.tree.links_from(link.to).map(|link| link.to);
                let chain = [link.from, link.to].into_iter().chain(onward);
                let chain = Vec::from_iter(chain.map(|node| self.symbol(node).to_string()));
                let (condition, chain) = (possible::condition(likelihood), chain.join(" > "));
                warnings.push(format!("--from: there is a chain if {condition}: {chain}"));
                break;
            }
        }
        found.sort_by_key(|(link, at)| (behind.tree.depth(link.to), link.from, at.line, at.offset));

        // Unrolling, inlining and generics make many mentions of one place in the source.
        let mut seen = FxHashSet::default();
        found.retain(|(_, at)| at.source.clone().is_none_or(|source| seen.insert(place(source))));

        let mut stepper = self.stepper();
        let site = |(position, (link, location)): (usize, (Link, Location))| {
            let onward = behind.tree.links_from(link.to).take_while(|_| position < search.limit);
            let mut step = |link: Link| {
                let possible = self.possible_steps(link.from, &behind).into_iter();
                match possible.filter(|it| it.0 == link).find_map(|it| it.1) {
                    Some(offset) => self.step_at(link, self.locator(link.from).at(offset)),
                    None => stepper.step(link),
                }
            };
            let first = self.step_at(link, location.clone());
            Site {
                symbol: self.symbol(link.from),
                location,
                hops: behind.tree.depth(link.to).map_or(0, |depth| depth as usize + 1),
                path: [first].into_iter().chain(onward.map(&mut step)).collect(),
            }
        };
        Ok((found.into_iter().enumerate().map(site).collect(), warnings))
    }

    /// An optimiser may have inlined a chosen function into one that is not.
    fn sites_in(
        &self,
        holder: Node,
        chooses: impl Fn(&str) -> bool,
        behind: &Behind<'_>,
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
        let mentions = self.live_mentions(holder).into_iter();
        let stated =
            mentions.map(|it| (Link::new(holder, it.to, it.kind, Basis::Mention), Some(it.offset)));
        for (link, offset) in stated.chain(self.possible_steps(holder, behind)) {
            if link.to == holder || link.kind == UseKind::Member || !behind.tree.has(link.to) {
                continue;
            }
            let offset = offset.unwrap_or(locator.extent().start as usize);
            let origin = locator.origin(offset);
            let frame = origin.frames.iter().find(&mut is_in_chosen).cloned();
            if is_chosen || frame.is_some() {
                let mut location = locator.with_origin(offset, &origin);
                location.source = frame.or(location.source);
                sites.push((link, location));
            }
        }
        let by_rules =
            self.graph().outgoing(holder).iter().filter(|link| link.basis == Basis::Rule);
        let by_rules = by_rules.filter(|link| is_chosen && behind.tree.has(link.to));
        sites.extend(by_rules.map(|&link| (link, locator.definition())));
        sites
    }
}

fn place(source: SourcePosition) -> (String, u32, u32) {
    (source.file, source.line, source.column)
}
