//! The neutral IR of a program as text.

use std::io::{self, Write};

use super::Workspace;
use crate::ir::{Listing, Plan, Slot, SymbolId};
use crate::names::printable;

impl Workspace {
    /// Writes each symbol as it was read, and then as its plan leaves it.
    pub(crate) fn dump_ir(&self, out: &mut impl Write) -> io::Result<()> {
        let (program, solver) = (&self.program, &self.analysis.solver);
        let symbol_name = |id: SymbolId| format!("@{}", printable(&program[id].header.name));
        for id in program.ids() {
            let (header, lowered) = (&program[id].header, &program[id].parsed.lowered);
            let targets = solver.first_states().get(id).map(|state| &state.links.targets);
            let slot_name = |slot: Slot| match targets.and_then(|targets| targets[slot]) {
                Some(target) => symbol_name(target.id),
                None => format!("\"{}\"", lowered.names.key(slot).escape_ascii()),
            };
            let listing = |plan| Listing::new(&lowered.body, plan, &slot_name, &symbol_name);
            let (name, as_read) = (symbol_name(id), Plan::default());
            write!(out, "{} {name}, as read:\n{}", header.kind, listing(&as_read))?;
            let plan = solver.live().get(id).map(|state| state.final_plan());
            match plan.as_deref() {
                None => writeln!(out, "{name} goes\n")?,
                Some(plan) if plan.is_empty() => writeln!(out, "{name} stays as it is\n")?,
                Some(plan) => writeln!(out, "{name} after the plan:\n{}", listing(plan))?,
            }
        }
        Ok(())
    }
}
