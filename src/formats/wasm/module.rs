//! One core module, with all that its symbols share, and how each of them is read.

use super::debug::DebugInfo;
use super::decode::{Code, Sites};
use super::exports::Exports;
use super::layout::Layout;
use super::relocations::Relocations;
use super::scripts::interface;
use super::sites::Site;
use super::space::{Space, Symbol};
use super::tables::Tables;
use super::uses::Uses;
use super::{lower, precheck, symbol};
use crate::formats::script::{Scripts, Usage};
use crate::formats::{Detail, ParseError};
use crate::ir::{Builder, Header, Kind, Owner};

pub(super) struct Module {
    pub layout: Layout,
    pub tables: Tables,
    pub exports: Exports,
    pub relocations: Relocations,
    pub usage: Usage,
    pub debug: DebugInfo,
    pub detail: Detail,
}

impl Module {
    pub fn new(layout: Layout, detail: Detail, scripts: Option<&Scripts>) -> Self {
        let usage = scripts.map(|it| it.usage(&interface(&layout))).unwrap_or_default();
        let relocations = Relocations::read(&layout);
        let (tables, exports) = (Tables::new(&layout, &relocations), Exports::new(&layout, &usage));
        Self { layout, tables, exports, relocations, usage, debug: DebugInfo::default(), detail }
    }

    /// Adds a symbol's body and uses to the builder, and gives its sites.
    pub fn read(
        &self,
        header: &Header,
        text: &[u8],
        code: &mut Code,
        builder: &mut Builder,
    ) -> Result<Box<[Site]>, ParseError> {
        let mut uses = Uses { module: self, builder, owner: Owner::Symbol };
        match symbol(header) {
            Symbol::Item(_, function) if header.kind == Kind::Function => {
                code.decode(&self.layout, function, text, Sites::Enough)?;
                uses.of_types(function, &code.sites);
                if self.needs_lowering(function, code) {
                    lower::lower(self, function, code, builder, None);
                } else {
                    uses.of_instructions(function, code);
                }
                Ok(code.sites[..].into())
            }
            Symbol::Item(space, index) => {
                Ok(uses.of_item(self.layout.entry(space, index), text.len())?.into())
            }
            other => {
                uses.of_other(other, text.len());
                Ok(Box::default())
            }
        }
    }

    fn needs_lowering(&self, function: u32, code: &Code) -> bool {
        match self.detail {
            _ if code.moves_references => true,
            Detail::Mentions => false,
            Detail::Liveness => !precheck::is_all_live(&self.layout, function, code),
            Detail::Values => true,
        }
    }

    /// The error is at an offset into the file.
    pub fn check_bodies(&self) -> Result<(), ParseError> {
        let (layout, mut code) = (&self.layout, Code::default());
        let functions = layout.entries.iter().filter(|entry| entry.space == Space::Function);
        for entry in functions.filter(|entry| !entry.imported) {
            let start = layout.place.start + entry.range.start;
            code.decode(layout, entry.index, &layout.binary[entry.range.clone()], Sites::Enough)
                .map_err(|error| ParseError::from(error).moved_by(start))?;
        }
        Ok(())
    }
}
