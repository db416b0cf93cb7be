//! Which symbols and exports are roots.

use super::LinkFile;
use crate::Error;
use crate::ir::{Header, ImpliedBy, Rooting};
use crate::names::Patterns;

/// The globs of `--root`, then those of `--drop-root`.
pub struct Roots {
    patterns: Patterns,
    choosing: usize,
}

/// Why a symbol is a root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RootReason {
    Chosen,
    Visible,
    /// By the export at this position.
    Exported(u32),
    Needed(&'static str),
}

/// What the options make of one symbol.
#[derive(Clone, Debug, Default)]
pub struct RootStatus {
    /// As of the last update of the link.
    pub root: Option<RootReason>,
    /// What the options and the header say. A symbol that is not linked is no root even so.
    pub(super) claim: Option<RootReason>,
    /// What may use it, if that alone is its claim.
    pub(super) implied_by: Option<ImpliedBy>,
    /// It is asked for by name, as with the linker's `-u`.
    pub(super) loads_member: bool,
    pub dropped_exports: Box<[u32]>,
    /// The positions of the globs that match it or its exports.
    pub(super) matched: Box<[u32]>,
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

    pub(super) fn status(&self, _: &LinkFile, header: &Header) -> RootStatus {
        let mut matched = Vec::new();
        // Whether the names are chosen, and whether they are dropped.
        let mut judge = |names: &[Option<&str>]| {
            let first = matched.len();
            matched.extend(names.iter().flatten().flat_map(|name| self.patterns.matching(name)));
            let chooses = |&glob: &u32| (glob as usize) < self.choosing;
            (matched[first..].iter().any(chooses), !matched[first..].iter().all(chooses))
        };
        let (is_chosen, is_dropped) =
            judge(&[(header.rooting != Rooting::Never).then_some(&header.name)]);
        let mut implied_by = None;
        let mut claim = match header.rooting {
            Rooting::Needed(why) => Some(RootReason::Needed(why)),
            _ if is_dropped => None,
            _ if is_chosen => Some(RootReason::Chosen),
            Rooting::Implied(by, why) => {
                implied_by = Some(by);
                Some(RootReason::Needed(why))
            }
            Rooting::Visible if !self.is_closed() => Some(RootReason::Visible),
            _ => None,
        };
        let mut dropped_exports = Vec::new();
        for (export, position) in header.exports.iter().zip(0..) {
            let (is_chosen, is_dropped) = judge(&[Some(&export.name), export.alias.as_deref()]);
            let stays = !self.is_closed() || export.stays.is_some();
            if !is_dropped && (is_chosen || stays) {
                claim.get_or_insert(RootReason::Exported(position));
            } else if is_dropped || !export.on_demand {
                dropped_exports.push(position);
            }
        }
        RootStatus {
            root: None,
            claim,
            implied_by,
            loads_member: is_chosen && !is_dropped,
            dropped_exports: dropped_exports.into(),
            matched: matched.into(),
        }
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
