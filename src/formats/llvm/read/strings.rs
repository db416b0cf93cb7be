//! The symbols that strings name: assembly text, linker options, attributes and verbatim names.

use super::super::cursor::{Cursor, Parse, unescape};
use super::super::head::Head;
use super::super::metadata::Node;
use super::Reader;
use crate::formats::llvm_rules::{Attributes, assembly_names};
use crate::ir::{Kind, Owner, UseKind};

impl Reader<'_> {
    pub(super) fn use_names_in_assembly(&mut self, owner: Owner, string: &[u8], at: usize) {
        self.use_words(owner, &unescape(string), at);
    }

    pub(super) fn module_assembly(&mut self) -> Parse<()> {
        let mut cursor = self.cursor;
        cursor.assembly(|string, at| self.use_names_in_assembly(Owner::Symbol, string, at))
    }

    /// Such as `/alternatename:hook=fallback`, `/include:_start` or `-uprintf_float`.
    pub(super) fn linker_options(&mut self) -> Parse<()> {
        self.out.syntax.contextual = true;
        let at = self.cursor.at;
        self.cursor.atom(1);
        self.cursor.expect(b'=')?;
        let options = self.module.metadata().listed(self.cursor).flat_map(Node::operands);
        for option in options.filter_map(Cursor::metadata_string) {
            self.use_names_in_assembly(Owner::Symbol, option, at);
            if let Some(name) = option.strip_prefix(b"-u") {
                self.use_names_in_assembly(Owner::Symbol, name, at);
            }
        }
        Ok(())
    }

    /// The code generator reads the stack protector's variable in any function that it protects.
    pub(super) fn use_stack_guard(&mut self, head: &Head<'_>) {
        if let Some(name) = &self.module.stack_guard {
            self.use_words(Owner::Symbol, name, head.name_at + 1);
        }
    }

    fn use_words(&mut self, owner: Owner, text: &[u8], at: usize) {
        assembly_names(text, |name| {
            let slot = self.out.builder.slot(name, false);
            self.out.builder.symbol_use(owner, UseKind::Assembly, slot, at);
        });
    }

    /// A name that starts with byte 1 is the assembler's, and may stand for one with a prefix less.
    pub(super) fn use_other_spellings(&mut self, head: &Head<'_>) {
        if head.kind == Kind::Declaration
            && let Some(verbatim) = head.name.plain().strip_prefix(&[1])
        {
            self.use_words(Owner::Symbol, verbatim, head.name_at + 1);
        }
    }

    pub(super) fn use_by_group(&mut self, owner: Owner, number: u32, at: usize) -> Parse<()> {
        let Some(&start) = self.module.naming_groups.get(&number) else { return Ok(()) };
        self.out.syntax.contextual = true;
        self.use_by_attributes(owner, Cursor::new(&self.module.text, start as usize), at)
    }

    /// Reads `list` up to its end or a closing brace.
    pub(super) fn use_by_attributes(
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
                self.use_names_in_assembly(owner, value, at);
            }
        }
        Ok(())
    }
}
