//! The symbols that a typed name or glob means.

use rayon::prelude::*;

use super::Explainer;
use crate::explain::graph::Node;
use crate::ir::{Header, Kind, UseKind};
use crate::names::Patterns;
use crate::{Error, ErrorKind};

impl Explainer<'_> {
    /// In the order of the text, and never none. A raw name means only itself. The copies that a
    /// compiler made, and then the ends of paths, are tried only if nothing else matches.
    pub(super) fn select(&self, text: &str) -> Result<Vec<Node>, Error> {
        let mut found = self.matching(|name| name == text);
        if found.is_empty() {
            let patterns = Patterns::new([(text, true)]);
            found = self.matching(|name| patterns.matches(name));
        }
        if found.is_empty() { self.select_with_copies(text) } else { self.definitions(found, text) }
    }

    /// For a guard, which must not pass because the function lives on under another spelling.
    pub(super) fn select_with_copies(&self, text: &str) -> Result<Vec<Node>, Error> {
        let patterns = Patterns::new([(text, true)]).or_copies();
        let mut found = self.matching(|name| patterns.matches(name));
        if found.is_empty() {
            let patterns = patterns.or_ends();
            found = self.matching(|name| patterns.matches(name));
        }
        self.definitions(found, text)
    }

    fn definitions(&self, mut found: Vec<Node>, text: &str) -> Result<Vec<Node>, Error> {
        if found.iter().any(|&node| self.header(node).kind != Kind::Group) {
            found.retain(|&node| self.header(node).kind != Kind::Group);
        }
        // An export with a symbol of its own adds nothing to the function that it names.
        let all = found.clone();
        let calls_another = |node: Node| {
            let mut calls =
                self.first_state(node).summary.references.iter().filter(|it| it.0 == UseKind::Call);
            calls.any(|&(_, callee)| all.binary_search(&self.nodes[callee]).is_ok())
        };
        let is_export =
            |header: &Header| header.kind == Kind::Dispatch && !header.exports.is_empty();
        found.retain(|&node| !(is_export(self.header(node)) && calls_another(node)));
        found.retain(|&node| !self.stands_for_another(node));
        if found.is_empty() { Err(self.no_match(text)) } else { Ok(found) }
    }

    pub(super) fn no_match(&self, text: &str) -> Error {
        match self.live_host(&Patterns::new([(text, true)]).or_ends()) {
            Some(host) => {
                let host = self.symbol(host);
                Error::new(format!("no symbol matches `{text}`, but it was inlined into `{host}`"))
                    .of_kind(ErrorKind::NotFound)
            }
            None => {
                let known = self.all().flat_map(|node| self.header(node).names());
                Error::not_found("no symbol matches", text, known)
            }
        }
    }

    /// The first live function into which a match was inlined.
    pub(super) fn live_host(&self, pattern: &Patterns) -> Option<Node> {
        self.all().into_par_iter().find_first(|&node| {
            self.is_live(node) && self.inlined_into(node).iter().any(|name| pattern.matches(name))
        })
    }

    /// Whether each node is among those that any of the texts means.
    pub(super) fn select_all(&self, texts: &[String]) -> Result<Vec<bool>, Error> {
        let mut is_selected = vec![false; self.ids.len()];
        for text in texts {
            self.select(text)?.into_iter().for_each(|node| is_selected[node as usize] = true);
        }
        Ok(is_selected)
    }

    pub(super) fn matching(&self, fits: impl Fn(&str) -> bool + Sync) -> Vec<Node> {
        self.all().into_par_iter().filter(|&node| self.header(node).names().any(&fits)).collect()
    }

    pub(super) fn stands_for_another(&self, node: Node) -> bool {
        self.snapshot.stands_for_another(self.id(node))
    }
}
