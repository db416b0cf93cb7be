//! Which symbols and exports are roots.

use crate::Error;
use crate::ir::{Header, Rooting};
use crate::names::Patterns;

/// The globs of `--root`, then those of `--drop-root`.
pub struct Roots {
    patterns: Patterns,
    choosing: usize,
}

/// Why a symbol is a root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rooted {
    Chosen,
    Visible,
    /// By the export at this position.
    Exported(u32),
    Needed(&'static str),
}

/// What the options make of one symbol.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    pub root: Option<Rooted>,
    pub dropped_exports: Box<[u32]>,
    /// The positions of the globs that match it or its exports.
    pub matched: Box<[u32]>,
}

impl Roots {
    pub fn new(roots: &[String], drop_roots: &[String]) -> Self {
        Self { patterns: Patterns::globs(&[roots, drop_roots].concat()), choosing: roots.len() }
    }

    pub fn globs(&self) -> usize {
        self.patterns.texts().len()
    }

    /// Whether nothing outside the program uses any symbol but the roots.
    pub fn is_closed(&self) -> bool {
        self.choosing > 0
    }

    pub fn standing(&self, header: &Header) -> Standing {
        let mut matched = Vec::new();
        // Whether the names are chosen, and whether they are dropped.
        let mut judge = |names: &[Option<&str>]| {
            let first = matched.len();
            matched.extend(names.iter().flatten().flat_map(|name| self.patterns.matching(name)));
            let is_choosing = matched[first..].iter().map(|&glob| (glob as usize) < self.choosing);
            (
                is_choosing.clone().any(|chooses| chooses),
                is_choosing.clone().any(|chooses| !chooses),
            )
        };
        let mut root = match (
            header.rooting,
            judge(&[(header.rooting != Rooting::Never).then_some(&header.name)]),
        ) {
            (Rooting::Needed(why), _) => Some(Rooted::Needed(why)),
            (_, (_, true)) => None,
            (_, (true, _)) => Some(Rooted::Chosen),
            (Rooting::Implied(_, why), _) => Some(Rooted::Needed(why)),
            (rooting, _) => {
                (rooting == Rooting::Visible && !self.is_closed()).then_some(Rooted::Visible)
            }
        };
        let mut dropped_exports = Vec::new();
        for (export, position) in header.exports.iter().zip(0..) {
            let (is_chosen, is_dropped) = judge(&[Some(&export.name), export.alias.as_deref()]);
            if !is_dropped && (is_chosen || !self.is_closed() || export.stays.is_some()) {
                root.get_or_insert(Rooted::Exported(position));
            } else {
                dropped_exports.push(position);
            }
        }
        Standing { root, dropped_exports: dropped_exports.into(), matched: matched.into() }
    }

    /// `matches` counts the symbols that each glob matches.
    pub fn check<'a>(
        &self,
        matches: &[usize],
        headers: impl Iterator<Item = &'a Header>,
    ) -> Result<(), Error> {
        let unmatched = matches[..self.choosing].iter().position(|&count| count == 0);
        unmatched.map_or(Ok(()), |glob| Err(self.no_match("--root", glob, headers)))
    }

    pub fn warnings<'a>(
        &self,
        matches: &[usize],
        headers: impl Iterator<Item = &'a Header> + Clone,
    ) -> Vec<Error> {
        let unmatched = (self.choosing..matches.len()).filter(|&glob| matches[glob] == 0);
        unmatched.map(|glob| self.no_match("--drop-root", glob, headers.clone())).collect()
    }

    fn no_match<'a>(
        &self,
        flag: &str,
        glob: usize,
        headers: impl Iterator<Item = &'a Header>,
    ) -> Error {
        let names = headers.flat_map(|header| {
            let exports = header
                .exports
                .iter()
                .flat_map(|export| [Some(&*export.name), export.alias.as_deref()]);
            exports.chain([(header.rooting != Rooting::Never).then_some(&*header.name)]).flatten()
        });
        Error::not_found(&format!("nothing matches {flag}"), &self.patterns.texts()[glob], names)
    }
}
