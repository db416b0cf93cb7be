//! The format's side of the contract with the workspace.

use std::any::Any;
use std::sync::Arc;

use bytes::Bytes;
use rayon::prelude::*;

use super::origins::Origins;
use super::place::Place;
use super::text::{self, Dialect};
use super::{chunks, header, lower, prune, tokens};
use crate::formats::{
    Chunk, Editor, Item, KeyOf, Origin, ParseError, Parsed, Part, Reader, Reading, Reuse,
    SourceMap, Split, Writer, Written,
};
use crate::ir::{Header, Plan};

pub(crate) fn split(text: Bytes, _: &Reading) -> Result<Split, ParseError> {
    let (dialect, version, chunks) = chunks::split(&text)?;
    Ok(Split {
        reader: Arc::new(File { dialect, version }),
        translated: None,
        chunks,
        warnings: Vec::new(),
    })
}

#[derive(PartialEq, Eq)]
struct File {
    dialect: Dialect,
    version: u32,
}

impl File {
    /// The tree is read again, since keeping every tree would cost more than reading a few twice.
    fn rewrite(&self, item: Item<'_>, plan: &Plan) -> Result<Bytes, ParseError> {
        text::with_item(item.text, self.dialect, |mut tree, place| {
            if !prune::prune(&mut tree, Place::InText(place), &item.parsed.lowered, plan) {
                return Ok(item.text.clone());
            }
            let (chunk, span) = (place.source(), place.span().range());
            let (before, after) = (&chunk[..span.start], &chunk[span.end..]);
            let printed = text::print(&tree, &new_line(chunk, before), self.dialect);
            Ok([before, &printed, after].concat().into())
        })
    }
}

/// The line end that a chunk uses, and the indentation of its item.
fn new_line(chunk: &str, before_item: &str) -> String {
    let line = before_item.rsplit_once(['\n', '\r']).map_or("", |(_, line)| line);
    let indent = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
    let ending = ["\r\n", "\n", "\r"].into_iter().find(|ending| chunk.contains(ending));
    format!("{}{indent:.16}", ending.unwrap_or("\n"))
}

impl Reader for File {
    fn read(&self, _: &Header, text: &Bytes) -> Result<Parsed, ParseError> {
        let (lowered, origins) = text::with_item(text, self.dialect, |item, place| {
            lower::lower(&item, self.version, Place::InText(place))
        })?;
        Ok(Parsed { lowered, syntax: Box::new(origins) })
    }

    fn spell(&self, key: &[u8]) -> String {
        header::spell(key)
    }

    fn writer(&self) -> Option<&dyn Writer> {
        Some(self)
    }

    fn editor(&self) -> Option<&dyn Editor> {
        Some(self)
    }

    fn source_map(&self) -> &dyn SourceMap {
        self
    }
}

impl Writer for File {
    fn write(&self, parts: &[Part<'_>], _: KeyOf<'_>) -> Result<Written, ParseError> {
        let pieces = parts.par_iter().filter_map(|part| match *part {
            Part::Dead(_) => None,
            Part::Filler(text) | Part::Live { item: Item { text, .. }, plan: None, .. } => {
                Some(Ok(text.clone()))
            }
            Part::Live { item, plan: Some(plan), .. } => Some(self.rewrite(item, plan)),
        });
        Ok(Written { pieces: pieces.collect::<Result<_, _>>()?, ..Written::default() })
    }
}

impl Editor for File {
    fn resplit(&self, old: &[(Option<&Header>, &Bytes)], new: &Bytes) -> Option<Vec<Chunk>> {
        chunks::resplit(old, new, self.dialect)
    }

    fn reuse(&self, before: &dyn Reader, old: Item<'_>, _: &Header, text: &Bytes) -> Reuse {
        let same_dialect = (before as &dyn Any).downcast_ref() == Some(self);
        if same_dialect && old.text == text { Reuse::Same } else { Reuse::ReadAgain }
    }

    fn addition(&self, last: &[u8], new: &str) -> String {
        chunks::addition(last, new)
    }

    fn replacement(&self, _: &[u8], new: &str) -> Vec<u8> {
        chunks::with_comma(new.trim_start()).as_bytes().to_vec()
    }
}

impl SourceMap for File {
    fn start(&self, item: Item<'_>) -> usize {
        text::utf8(item.text).map_or(0, |text| tokens::first(text, 0))
    }

    fn origin(&self, item: Item<'_>, at: Option<usize>) -> Origin {
        let origins = item.parsed.syntax.downcast_ref::<Origins>();
        origins.map(|origins| origins.get(at)).unwrap_or_default()
    }
}
