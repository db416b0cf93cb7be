//! The chunks of a file, each with what the analysis says about it.

use std::sync::Arc;

use bytes::Bytes;
use rustc_hash::FxHashSet;

use super::copies::is_passive;
use super::file::Opened;
use super::{Error, Workspace};
use crate::analysis::map_all;
use crate::formats::{Item, Parsed, Reader};
use crate::ir::{Header, SymbolId};

pub struct Piece {
    pub text: Bytes,
    /// `None` for filler.
    pub symbol: Option<Fate>,
}

pub struct Fate {
    header: Arc<Header>,
    parsed: Arc<Parsed>,
    /// The symbol whose plan applies: itself, or the model of a copy that was left out.
    pub id: Option<SymbolId>,
    pub is_live: bool,
}

impl Fate {
    pub fn item<'a>(&'a self, text: &'a Bytes) -> Item<'a> {
        Item { header: &self.header, text, parsed: &self.parsed }
    }
}

impl Workspace {
    /// Also gives the reader that can write them.
    pub(super) fn pieces(&self, position: usize) -> Result<(Arc<dyn Reader>, Vec<Piece>), Error> {
        let file = &self.program.files[position];
        let Some(models) = &file.models else {
            let pieces = file.chunks.all().iter().map(|chunk| Piece {
                text: chunk.text.clone(),
                symbol: chunk.symbol.map(|id| self.fate(id)),
            });
            return Ok((file.reader.clone(), pieces.collect()));
        };
        let opened = Opened::new(&file.input(file.contents()), &self.program.settings.reading)?;
        let (reader, texts) = (&opened.file.reader, Vec::from_iter(opened.texts()));
        let pieces = map_all(&texts, |&(header, ref text)| {
            let fate = |header: &Arc<Header>| match self.program.linker.find(position, &header.key)
            {
                Some(id) => Ok(self.fate(id)),
                None => reader.read(header, text).map(|parsed| Fate {
                    header: header.clone(),
                    parsed: Arc::new(parsed),
                    id: None,
                    is_live: false,
                }),
            };
            let symbol = header.map(fate).transpose();
            let symbol = symbol.map_err(|error| Error::new(error.message).in_file(&file.name))?;
            Ok(Piece { text: text.clone(), symbol })
        });
        let mut pieces: Vec<_> = pieces.into_iter().collect::<Result<_, Error>>()?;
        if !self.program.linker.is_left_out(position) {
            self.follow_models(&mut pieces, models);
        }
        Ok((reader.clone(), pieces))
    }

    fn fate(&self, id: SymbolId) -> Fate {
        let (header, parsed) = (self.program[id].header.clone(), self.program[id].parsed.clone());
        Fate { header, parsed, id: Some(id), is_live: self.analysis.is_live(id) }
    }

    /// A copy lives with its model, and needs the declarations and the comdat that the model does.
    fn follow_models(&self, pieces: &mut [Piece], models: &[u32]) {
        let (program, mut needed) = (&self.program, FxHashSet::default());
        let fates = pieces.iter_mut().filter_map(|piece| piece.symbol.as_mut());
        let (passive, others): (Vec<_>, Vec<_>) = fates.partition(|fate| is_passive(&fate.header));
        for (copy, &file) in others.into_iter().filter(|fate| fate.id.is_none()).zip(models) {
            copy.id = program.linker.find(file as usize, &copy.header.key);
            let Some(state) = copy.id.and_then(|id| self.analysis.solver.live().get(id)) else {
                continue;
            };
            copy.is_live = true;
            let used = state.summary.references.iter().map(|&(_, id)| &program[id]);
            let own = used.filter(|it| it.file == file as usize && is_passive(&it.header));
            needed.extend(own.map(|it| &it.header.key));
        }
        passive.into_iter().for_each(|fate| fate.is_live |= needed.contains(&fate.header.key));
    }
}
