//! Joins the JavaScript around a module to it. The scripts' functions become symbols without text,
//! which use the exports and are used by the imports.

use super::layout::Layout;
use super::operators::Class;
use super::space::{Space, Symbol};
use super::uses::Uses;
use crate::formats::script::{Export, Import, Interface, Target, Use};

pub(super) fn interface(layout: &Layout) -> Interface {
    let passes_references = |function| {
        let signature = layout.signature(function);
        signature.params.iter().chain(&signature.results).any(|&it| it == Class::Reference)
    };
    let functions = layout.entries.iter().filter(|it| it.imported && it.space == Space::Function);
    let imports = functions.map(|entry| {
        let names = layout.import(entry).and_then(|import| import.names(&layout.binary));
        let (module, field) = names.map(|it| (it.0.into(), it.1.into())).unwrap_or_default();
        Import { module, field, passes_references: passes_references(entry.index) }
    });
    let exports = layout.exports.iter().map(|export| {
        let is_function = export.space == Space::Function;
        Export {
            name: export.name.clone(),
            is_function,
            is_optional: is_function || export.space == Space::Table,
            passes_references: is_function && passes_references(export.index),
        }
    });
    Interface { imports: imports.collect(), exports: exports.collect() }
}

/// The names of the modules that a binary imports from. A malformed one has none.
#[cfg(all(feature = "cli", feature = "js"))]
pub(crate) fn imported_modules(binary: Vec<u8>) -> Vec<String> {
    let layout = Layout::parse(binary.into()).unwrap_or_default();
    let names = layout.imports.iter().filter_map(|import| import.names(&layout.binary));
    let modules: std::collections::BTreeSet<_> = names.map(|(module, _)| module).collect();
    modules.into_iter().map(str::to_owned).collect()
}

impl Uses<'_> {
    /// A script's symbol has no text, so the position of a use among its own stands for an offset.
    pub fn of_script(&mut self, symbol: u32) {
        let uses = &self.module.usage.symbols[symbol as usize].uses;
        uses.iter().enumerate().for_each(|(position, it)| self.by_script(it, position));
    }

    pub fn of_imported_function(&mut self, function: u32) {
        let uses = self.module.usage.imports.get(function as usize);
        uses.into_iter().flatten().for_each(|it| self.by_script(it, 0));
    }

    fn by_script(&mut self, &Use { target, kind, guard, .. }: &Use, at: usize) {
        let target = match target {
            Target::Symbol(symbol) => Symbol::Script(symbol),
            Target::Export(position) => Symbol::Export(position),
        };
        match guard {
            Some(guard) => self.add_guarded(kind, target, Symbol::Script(guard), at),
            None => _ = self.add(kind, target, at),
        }
    }
}
