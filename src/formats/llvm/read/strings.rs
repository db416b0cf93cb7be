//! The symbols that strings name: assembly text, attributes and verbatim names.

use super::super::cursor::{Cursor, Parse, unescape};
use super::super::head::Head;
use super::Reader;
use crate::formats::llvm_rules::{Attributes, assembly_names};
use crate::ir::{Kind, Owner, UseKind};

impl Reader<'_> {
    pub(super) fn mention_assembly(&mut self, owner: Owner, string: &[u8], at: usize) {
        self.mention_words(owner, &unescape(string), at);
    }

    fn mention_words(&mut self, owner: Owner, text: &[u8], at: usize) {
        assembly_names(text, |name| {
            let slot = self.out.builder.slot(name, false);
            self.out.builder.symbol_use(owner, UseKind::Assembly, slot, at);
        });
    }

    /// A name that starts with byte 1 is the assembler's, and may stand for one with a prefix less.
    pub(super) fn mention_other_spellings(&mut self, head: &Head<'_>) {
        if head.kind == Kind::Declaration
            && let Some(verbatim) = head.name.plain().strip_prefix(&[1])
        {
            self.mention_words(Owner::Symbol, verbatim, head.name_at + 1);
        }
    }

    pub(super) fn mention_by_group(&mut self, owner: Owner, number: u32, at: usize) -> Parse<()> {
        let Some(&start) = self.module.naming_groups.get(&number) else { return Ok(()) };
        self.out.syntax.contextual = true;
        self.mention_by_attributes(owner, Cursor::new(&self.module.text, start as usize), at)
    }

    /// Reads `list` up to its end or a closing brace.
    pub(super) fn mention_by_attributes(
        &mut self,
        owner: Owner,
        mut list: Cursor<'_>,
        at: usize,
    ) -> Parse<()> {
        while !list.is_done() && list.peek() != b'}' {
            if list.peek() != b'"' {
                list.skip()?;
                continue;
            }
            let (key, value) = list.string_attribute()?;
            if Attributes::valued(key, value).contains(Attributes::NAMES_SYMBOLS) {
                self.mention_assembly(owner, value, at);
            }
        }
        Ok(())
    }
}
