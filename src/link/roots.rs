//! Which symbols and exports are roots.

use super::script::Scripts;
use super::{LinkFile, LinkerScript};
use crate::ir::{Header, ImpliedBy, Linkage, Rooting};
use crate::names::Patterns;
use crate::{Error, ErrorKind};

/// What the options say about roots.
pub struct Roots {
    /// Those of `--root`, then those of `--drop-root`.
    globs: Patterns,
    /// How many are those of `--root`.
    choosing: usize,
    pub(super) scripts: Scripts,
    /// The code that uses the program is given too, and has roots of its own.
    has_app: bool,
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
    /// The positions of the [patterns](Roots::patterns) that match it or its exports.
    pub(super) matched: Box<[u32]>,
}

impl Roots {
    pub fn new(
        roots: &[String],
        drop_roots: &[String],
        scripts: &[LinkerScript],
        has_app: bool,
    ) -> Result<Self, Error> {
        let globs = Patterns::globs(&[roots, drop_roots].concat());
        Ok(Self { globs, choosing: roots.len(), scripts: Scripts::new(scripts)?, has_app })
    }

    /// How many things can match a symbol: each glob, and after them the entry point.
    pub fn patterns(&self) -> usize {
        self.entry_pattern() + 1
    }

    fn entry_pattern(&self) -> usize {
        self.globs.texts().len()
    }

    /// Whether nothing outside the program uses any symbol but the roots.
    pub fn is_closed(&self) -> bool {
        self.choosing > 0 || self.has_app || self.scripts.entry.is_some()
    }

    /// The script's entry point, if that alone closes the world.
    fn sole_entry(&self) -> Option<&[u8]> {
        self.scripts.entry.as_deref().filter(|_| self.choosing == 0)
    }

    /// A symbol's rooting, with what the linker scripts add to it or rule out.
    fn rooting(&self, file: &LinkFile, header: &Header) -> Rooting {
        let is_kept = || self.scripts.keeps(file, header);
        let kept = || is_kept().then_some("the linker script has KEEP for its section");
        let is_visible = header.linkage != Linkage::Private;
        match header.rooting {
            Rooting::Needed(_) => header.rooting,
            _ if let Some(why) = self.scripts.use_of(header).or_else(kept) => {
                Rooting::Implied(ImpliedBy::Placement, why)
            }
            Rooting::Implied(ImpliedBy::Section, _)
                if self.scripts.rules_out_walking(file, header) =>
            {
                if is_visible {
                    Rooting::Visible
                } else {
                    Rooting::IfChosen
                }
            }
            // The compiler's driver often adds the start-up code, which is then not among the inputs.
            Rooting::Visible if self.sole_entry().is_some() && &*header.name == "main" => {
                Rooting::Implied(ImpliedBy::Runtime, "start-up code calls it")
            }
            rooting => rooting,
        }
    }

    pub(super) fn status(&self, file: &LinkFile, header: &Header) -> RootStatus {
        let mut matched = Vec::new();
        let is_start = |entry| header.own_names().any(|it| it.as_bytes() == entry || it == "main");
        if header.linkage != Linkage::Elsewhere && self.sole_entry().is_some_and(is_start) {
            matched.push(self.entry_pattern() as u32);
        }
        // Whether the names are chosen, and whether they are dropped.
        let mut judge = |names: &mut dyn Iterator<Item = &str>| {
            let first = matched.len();
            matched.extend(names.flat_map(|name| self.globs.matching(name)));
            let chooses = |&glob: &u32| (glob as usize) < self.choosing;
            (matched[first..].iter().any(chooses), !matched[first..].iter().all(chooses))
        };
        let rooting = self.rooting(file, header);
        let (is_chosen, is_dropped) =
            judge(&mut header.own_names().filter(|_| rooting != Rooting::Never));
        let mut implied_by = None;
        let mut claim = match rooting {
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
            let (is_chosen, is_dropped) =
                judge(&mut [&*export.name].into_iter().chain(export.alias.as_deref()));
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
            loads_member: !is_dropped && (is_chosen || self.scripts.is_external(&header.key)),
            dropped_exports: dropped_exports.into(),
            matched: matched.into(),
        }
    }

    /// `matches` counts the symbols that each pattern matches.
    pub fn check<'a>(
        &self,
        matches: &[usize],
        headers: impl Iterator<Item = &'a Header>,
    ) -> Result<(), Error> {
        let is_missing =
            |entry: &&[u8]| matches[self.entry_pattern()] == 0 && !self.scripts.defines(entry);
        if let Some(entry) = self.sole_entry().filter(is_missing) {
            let entry = String::from_utf8_lossy(entry);
            return Err(Error::new(format!(
                "no input defines `{entry}`, the linker script's ENTRY: give the start-up code, or --root"
            ))
            .of_kind(ErrorKind::NotFound));
        }
        let unmatched = matches[..self.choosing].iter().position(|&count| count == 0);
        unmatched.map_or(Ok(()), |glob| Err(self.no_match("--root", glob, headers)))
    }

    pub fn warnings<'a>(
        &self,
        matches: &[usize],
        headers: impl Iterator<Item = &'a Header> + Clone,
    ) -> Vec<Error> {
        let unmatched = (self.choosing..self.entry_pattern()).filter(|&glob| matches[glob] == 0);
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
        Error::not_found(&format!("nothing matches {flag}"), &self.globs.texts()[glob], names)
    }
}
