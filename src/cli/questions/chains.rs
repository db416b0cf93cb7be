//! Explanations as text.

use std::io::{self, Write};

use super::text::{place, write_columns, write_rest};
use crate::cli::summary::counted;
use crate::cli::terminal::{BOLD, DIM, GREEN, RED};
use crate::explain::{
    DeadMention, Deadness, Edge, Explanation, Inference, Operation, Premise, Reference, Search,
    Site, Step, Why,
};
use crate::names::printable;

pub fn write_explanation(
    out: &mut dyn Write,
    found: &Explanation,
    search: &Search,
) -> io::Result<()> {
    if !found.sites.is_empty() {
        return write_sites(out, &found.sites);
    }
    if !search.from.is_empty() && found.live_matches > 0 {
        writeln!(out, "Nothing in {} leads there.\n", printable(&search.from.join(" or ")))?;
    }
    if found.matches > 1 {
        writeln!(out, "{} symbols match, {} of them live.\n", found.matches, found.live_matches)?;
    }
    write_why(out, &found.nearest)?;
    for why in &found.others {
        writeln!(out)?;
        write_why(out, why)?;
    }
    write_rest(out, found.matches - 1 - found.others.len(), "match")
}

fn write_why(out: &mut dyn Write, why: &Why) -> io::Result<()> {
    if let Some(operation) = &why.operation {
        write_operation(out, operation, why)?;
    }
    let name = format!("{BOLD}{}{BOLD:#}", why.symbol);
    if let Some(dead) = &why.dead {
        writeln!(out, "{name} is {RED}dead{RED:#}: {}", dead.reason)?;
        return write_deadness(out, dead, why);
    }
    if why.path.is_empty() {
        return writeln!(
            out,
            "{name} is {GREEN}live{GREEN:#}, but only through what --without names"
        );
    }
    writeln!(out, "{name} is {GREEN}live{GREEN:#}:")?;
    write_steps(out, &why.path)?;
    for path in &why.other_paths {
        writeln!(out, "or:")?;
        write_steps(out, path)?;
    }
    write_proof(out, &why.proof)
}

fn write_operation(out: &mut dyn Write, operation: &Operation, why: &Why) -> io::Result<()> {
    match operation.removed {
        Some(reason) => writeln!(out, "The operation is {RED}dead{RED:#}: {reason}"),
        None if why.live => writeln!(out, "The operation is {GREEN}live{GREEN:#}:"),
        None => writeln!(out, "The operation is {RED}dead{RED:#} with its function:"),
    }?;
    let rows = operation.path.iter().map(|step| {
        let text = step.text.as_deref().map_or("an instruction".into(), printable);
        let need = step.need.map(|need| format!("  {need}")).unwrap_or_default();
        (text.into_owned(), place(&step.location) + &need)
    });
    write_columns(out, &rows.collect::<Vec<_>>())
}

fn write_deadness(out: &mut dyn Write, dead: &Deadness, why: &Why) -> io::Result<()> {
    let row = |mention: &DeadMention| {
        let fate = match (mention.removed, mention.in_live_symbol) {
            (Some(reason), _) => format!("  removed: {reason}"),
            (None, false) if mention.edge != Edge::Inlined => "  dead itself".into(),
            (None, _) => String::new(),
        };
        (format!("{} {} it", mention.symbol, mention.edge), place(&mention.location) + &fate)
    };
    let defined = ("defined at".to_owned(), place(&why.definition));
    write_columns(
        out,
        &[defined].into_iter().chain(dead.mentions.iter().map(row)).collect::<Vec<_>>(),
    )?;
    write_rest(out, dead.mentioners - dead.mentions.len(), "mention")
}

fn write_steps(out: &mut dyn Write, steps: &[Step]) -> io::Result<()> {
    let row = |step: &Step| match step.edge {
        Edge::Root => (step.symbol.to_string(), remarks(step)),
        edge => (format!("{edge} {}", step.symbol), remarks(step)),
    };
    let premise =
        |it: &Premise| (format!("  since {} {}", it.symbol, it.role), place(&it.location));
    let rows =
        steps.iter().flat_map(|it| [row(it)].into_iter().chain(it.premises.iter().map(premise)));
    write_columns(out, &rows.collect::<Vec<_>>())
}

/// Where a step stands, and what made it if no mention did.
fn remarks(step: &Step) -> String {
    let place = place(&step.location);
    match (&step.rule, &step.root) {
        (Some(rule), Some(_)) => format!("{place}  a root by {rule}"),
        (Some(rule), None) => format!("by {rule}"),
        (None, Some(why)) => format!("{place}  a root: {}", printable(why)),
        (None, None) => place,
    }
}

/// A reference, and where it stands.
pub fn reference_row(Reference { from, to }: &Reference) -> (String, String) {
    let holder = from.as_ref().map(|from| format!("{from} {} ", to.edge));
    (format!("{}{}", holder.unwrap_or_default(), to.symbol), remarks(to))
}

fn write_sites(out: &mut dyn Write, sites: &[Site]) -> io::Result<()> {
    for site in sites {
        let (place, holder) = (place(&site.location), site.function());
        write!(out, "{BOLD}{place}{BOLD:#}: {}", printable(&holder))?;
        let Some((first, onward)) = site.path.split_first() else { continue };
        write!(out, " {} {}", first.edge, first.symbol)?;
        match site.hops - site.path.len() {
            0 => writeln!(out),
            more => writeln!(out, " {DIM}(and {}){DIM:#}", counted(more as u64, "more step")),
        }?;
        write_steps(out, onward)?;
    }
    Ok(())
}

pub fn write_proof(out: &mut dyn Write, proof: &[Inference]) -> io::Result<()> {
    if !proof.is_empty() {
        writeln!(out, "Proof:")?;
    }
    let width = proof.len().to_string().len();
    let row = |(position, step): (usize, &Inference)| {
        let premises = step.premises.iter().map(|premise| (premise + 1).to_string());
        let grounds: Vec<_> =
            premises.chain(step.absent.iter().map(|row| format!("no {row}"))).collect();
        let basis = match &step.rule {
            None => "a fact of the program".to_owned(),
            Some(rule) if grounds.is_empty() => format!("by {rule}"),
            Some(rule) => format!("from {} by {rule}", grounds.join(", ")),
        };
        (format!("{:>width$}. {step}", position + 1), basis)
    };
    write_columns(out, &proof.iter().enumerate().map(row).collect::<Vec<_>>())
}
