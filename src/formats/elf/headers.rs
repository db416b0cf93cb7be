//! Names the regions of a linked program.

use std::fmt::Write;

use super::parse::Program;
use super::references::Certainty;
use super::regions::Region;
use super::strings;
use super::symbols::{Binding, Symbol};
use crate::ir::{Export, Header, Key, Kind, Linkage, Rooting};

/// How much of a string its name shows.
const QUOTED_CHARACTERS: usize = 40;

/// The key is left empty.
pub fn of_region(program: &Program<'_>, region: &Region, root: Option<&'static str>) -> Header {
    let symbols =
        &program.symbols.defined[region.symbols.start as usize..region.symbols.end as usize];
    let kind = if region.is_code() { Kind::Function } else { Kind::Global };
    let name =
        symbols.first().map_or_else(|| made_up_name(program, region).into(), |it| it.name.clone());
    let mut header = Header::new(Key::new(), name, kind);
    header.aliases = names(symbols, |it| it.name != *header.name).into();
    header.rooting = root.map_or(Rooting::IfChosen, Rooting::Needed);
    if symbols.iter().any(|symbol| symbol.binding != Binding::Local) {
        header.linkage = Linkage::Strong;
    }
    let export = |name: Box<str>| Export { name, alias: None, stays: None, on_demand: false };
    header.exports = names(symbols, |it| it.is_exported).into_iter().map(export).collect();
    header
}

pub fn of_import(name: &str) -> Header {
    let mut header = Header::new(Key::new(), name, Kind::Declaration);
    (header.linkage, header.rooting) = (Linkage::Elsewhere, Rooting::IfChosen);
    header
}

fn names(symbols: &[Symbol<'_>], is_wanted: impl Fn(&Symbol<'_>) -> bool) -> Vec<Box<str>> {
    let mut names: Vec<_> =
        symbols.iter().filter(|it| is_wanted(it)).map(|it| it.name.as_ref().into()).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// A string is named by its text, and anything else by its place.
fn made_up_name(program: &Program<'_>, region: &Region) -> String {
    let section = &program.image.sections[region.section as usize];
    let bytes = strings::with_tail(&program.image, region.addresses.start, region.len());
    let mut references = region.scan.references.iter();
    let may_be_text = !region.is_code() && references.all(|it| it.certainty == Certainty::Doubtful);
    if let Some(text) = strings::text(bytes).filter(|_| may_be_text) {
        let shown: String = text.chars().take(QUOTED_CHARACTERS).collect();
        return format!("{shown:?}{}", if shown.len() < text.len() { "…" } else { "" });
    }
    let mut name = section.name.to_string();
    if region.addresses != section.addresses {
        let _ = write!(name, "+{:#x}", region.addresses.start - section.addresses.start);
    }
    name
}
