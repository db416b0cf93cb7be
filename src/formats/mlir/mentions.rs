//! Turns the references in a symbol's text into mentions, in the order of the text.

use std::ops::Range;

use super::aliases::Aliases;
use super::key;
use super::references::{Reference, references};
use super::text::{Text, unescaped};
use crate::formats::llvm_rules::assembly_names;
use crate::ir::{Builder, Key, Owner, Slot, Span, UseKind};

pub(super) struct Mentions<'a> {
    /// Of the scope that references start from.
    prefix: &'a [u8],
    references: Vec<Reference>,
    taken: usize,
    key: Key,
}

impl<'a> Mentions<'a> {
    pub fn new(text: Text<'_>, aliases: &Aliases, prefix: &'a [u8]) -> Self {
        Self { prefix, references: references(text.0, aliases), taken: 0, key: Key::new() }
    }

    /// The references before an offset that nothing has taken yet.
    pub fn take(&mut self, until: u32) -> Range<usize> {
        let first = self.taken;
        while self.references.get(self.taken).is_some_and(|reference| reference.at < until) {
            self.taken += 1;
        }
        first..self.taken
    }

    /// Leaves out the first reference, which is the name that a custom form gives its symbol.
    pub fn skip_own_name(&mut self) {
        self.references.drain(..self.references.len().min(1));
    }

    pub fn any_in(&self, span: Span) -> bool {
        let first = self.references.partition_point(|reference| reference.at < span.start);
        self.references.get(first).is_some_and(|reference| reference.at < span.end)
    }

    pub fn rewind(&mut self) {
        self.taken = 0;
    }

    pub fn offset(&self, reference: usize) -> u32 {
        self.references[reference].at
    }

    /// The symbol that a known operation names, which must be in the nearest table.
    pub fn required(&mut self, builder: &mut Builder, reference: usize) -> Slot {
        builder.slot(join(&mut self.key, self.prefix, &self.references[reference].path), true)
    }

    /// Mentions all that a reference may mean. An unknown operation may look in any table round it.
    pub fn add(&mut self, builder: &mut Builder, reference: usize, owner: Owner, kind: UseKind) {
        let Reference { at, path } = &self.references[reference];
        // A member needs the table of its group only for as long as it needs the group.
        let is_wanted = |step: &&[u8]| kind != UseKind::Member || step.len() == path.len();
        for prefix in key::prefixes_outwards(self.prefix) {
            for step in key::steps(path).filter(is_wanted) {
                let kind = if step.len() == path.len() { kind } else { UseKind::Requires };
                let slot = builder.slot(join(&mut self.key, prefix, step), false);
                builder.symbol_use(owner, kind, slot, *at as usize);
            }
        }
    }

    /// Mentions each symbol that a string of assembly may name.
    pub fn assembly(&mut self, builder: &mut Builder, text: Text<'_>, string: Span, owner: Owner) {
        assembly_names(&unescaped(text.get(string)), |name| {
            for prefix in key::prefixes_outwards(self.prefix) {
                join(&mut self.key, prefix, b"");
                key::push_unescaped(&mut self.key, name);
                let slot = builder.slot(&self.key, false);
                builder.symbol_use(owner, UseKind::Assembly, slot, string.start as usize);
            }
        });
    }
}

fn join<'k>(key: &'k mut Key, prefix: &[u8], rest: &[u8]) -> &'k [u8] {
    key.clear();
    key.extend_from_slice(prefix);
    key.extend_from_slice(rest);
    key
}
