//! A workspace of one file whose symbols were built in memory.

use std::sync::Arc;

use super::file::Pending;
use super::{Error, Input, Options, Workspace};
use crate::analysis::FunctionState;
use crate::formats::Format;
use crate::formats::built::Definitions;
use crate::ir::Key;

const FILE: usize = 0;

impl Workspace {
    pub(crate) fn of_built(
        definitions: Arc<Definitions>,
        listings: Vec<u8>,
        options: Options,
    ) -> Result<Self, Error> {
        let input = Input::new("<program>", listings).with_format(Format::Ron);
        Self::load([Input { built: Some(definitions), ..input }], options)
    }

    /// Adds, replaces or, with an empty listing, removes a symbol. Gives the keys of those whose
    /// state may have changed. After an error all is as it was.
    pub(crate) fn set_built(&mut self, key: &[u8], listing: &[u8]) -> Result<Vec<Key>, Error> {
        let replaced = self.program.linker.find(FILE, key).map(|id| self.program[id].chunk);
        let file = &mut self.program.files[FILE];
        let last = file.chunks.all().len() - 1;
        match replaced {
            Some(chunk) => file.set_chunk(chunk, listing.to_vec()),
            None => file.set_chunk(last, [file.edited_chunk(last), listing].concat()),
        }
        self.transaction().accept(FILE).inspect_err(|_| {
            let file = &mut self.program.files[FILE];
            (file.pending, file.error) = (Pending::default(), None);
        })?;
        let changed = self.analysis.last_changed.iter();
        let symbols = changed.filter_map(|&id| self.program.symbols[id].as_ref());
        Ok(symbols.map(|symbol| symbol.header.key.clone()).collect())
    }

    /// `None` for a symbol that is dead.
    pub(crate) fn built_state(&self, key: &[u8]) -> Option<&FunctionState> {
        Some(self.analysis.solver.live().get(self.program.linker.find(FILE, key)?)?)
    }
}
