//! MLIR's textual form: the generic form exactly, and the custom forms that [`dialects`] describes.
//!
//! [`split`] cuts the file into symbols, [`read`] parses and lowers one of them, and [`write`]
//! splices the text of those that change.

mod aliases;
mod attributes;
mod bytecode;
mod definition;
mod dialects;
mod extent;
mod header;
mod initializer;
mod key;
mod layout;
mod lexer;
mod location;
mod lower;
mod mentions;
mod naming;
mod parse;
mod pieces;
mod pure;
mod read;
mod references;
mod sharing;
mod split;
mod table;
mod text;
mod tree;
mod types;
mod unknown;
mod write;

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use globset::GlobSet;

use self::aliases::Aliases;
pub(crate) use self::dialects::Dialects;
use self::header::ModuleFlags;
use self::lexer::Cursor;
use self::sharing::Sharing;
use self::tree::Syntax;
use super::{
    AnySyntax, Chunk, Editor, Format, Item, KeyOf, Origin, ParseError, Parsed, Part, Reader,
    Reading, Reuse, SourceMap, Split, UnknownOperation, Writer, Written,
};
use crate::ir::{Header, Kind, Plan};

pub(crate) fn split(contents: Bytes, reading: &Reading) -> Result<Split, ParseError> {
    let is_bytecode = Format::of_magic(&contents) == Some(Format::Mlir);
    let translated = is_bytecode.then(|| bytecode::print(&contents)).transpose()?;
    let text = translated.as_ref().unwrap_or(&contents);
    let (module, chunks) = split::split(text, reading)?;
    let (reader, warnings) =
        (Arc::new(Mlir { is_bytecode, ..module }), pure::warnings(reading, text));
    Ok(Split { reader, translated, chunks, warnings })
}

struct Mlir {
    /// One set for each part of the file.
    aliases: Vec<Aliases>,
    has_separators: bool,
    is_bytecode: bool,
    flags: ModuleFlags,
    sharing: Sharing,
    pure: GlobSet,
    dialects: Arc<Dialects>,
}

impl Mlir {
    fn aliases(&self, key: &[u8]) -> &Aliases {
        &self.aliases[key::part(key).min(self.aliases.len() - 1)]
    }
}

fn syntax(item: Item<'_>) -> Option<&Syntax> {
    item.parsed.syntax.downcast_ref()
}

impl Reader for Mlir {
    fn read(&self, header: &Header, text: &Bytes) -> Result<Parsed, ParseError> {
        read::read(self, header, text)
    }

    fn spell(&self, key: &[u8]) -> String {
        key::spell(key)
    }

    fn warning(&self, item: Item<'_>) -> Option<ParseError> {
        let name = syntax(item)?.doubt?;
        let message = format!(
            "cannot tell where `{}` ends, so the code round it is kept whole; \
             the generic form (`mlir-opt --mlir-print-op-generic`) would do better",
            text::shown(&item.text[name.range()]),
        );
        Some(ParseError::new(name.start as usize, message))
    }

    fn unknown_operations(&self, item: Item<'_>, plan: &Plan) -> Vec<UnknownOperation> {
        syntax(item).map(|syntax| unknown::held_by_each(item, syntax, plan)).unwrap_or_default()
    }

    /// It follows the global's name in parentheses, or `value =` in the generic form.
    fn string(&self, item: Item<'_>) -> Option<String> {
        let tokens =
            text::tokens(item.text).take_while(|_| item.header.kind == crate::Kind::Global);
        let tokens: Vec<_> = tokens.collect();
        let is_value = |three: &&[&[u8]]| {
            let follows_name = three[0].starts_with(b"@") && three[1] == b"(";
            three[2].starts_with(b"\"") && (follows_name || three[0] == b"value")
        };
        super::as_string(&text::unescaped(tokens.windows(3).find(is_value)?[2]))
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

impl Writer for Mlir {
    fn write(&self, parts: &[Part<'_>], key_of: KeyOf<'_>) -> Result<Written, ParseError> {
        let mut written = write::file(parts, key_of)?;
        if self.is_bytecode {
            written.pieces = vec![bytecode::emit(&written.pieces)?];
        }
        Ok(written)
    }

    fn emit_early(
        &self,
        item: Item<'_>,
        plan: Option<&Plan>,
        key_of: KeyOf<'_>,
    ) -> Option<AnySyntax> {
        // Warnings and statistics are worked out from the syntax.
        let is_understood = syntax(item)
            .is_none_or(|it| it.doubt.is_none() && unknown::operations(it).next().is_none());
        is_understood.then(|| Box::new(write::symbol(item, plan, key_of)) as _)
    }
}

impl Editor for Mlir {
    fn resplit(&self, old: &[(Option<&Header>, &Bytes)], new: &Bytes) -> Option<Vec<Chunk>> {
        split::resplit(self, old, new)
    }

    fn reuse(&self, before: &dyn Reader, old: Item<'_>, header: &Header, text: &Bytes) -> Reuse {
        let is_same = (before as &dyn Any).downcast_ref::<Self>().is_some_and(|before| {
            (old.text, old.header) == (text, header)
                && self.aliases(&header.key).agree(before.aliases(&header.key), text)
                && (header.kind != Kind::Loose || self.sharing == before.sharing)
        });
        if is_same { Reuse::Same } else { Reuse::ReadAgain }
    }
}

impl SourceMap for Mlir {
    fn start(&self, item: Item<'_>) -> usize {
        Cursor::new(item.text, 0).start()
    }

    fn inlined(&self, item: Item<'_>) -> Vec<String> {
        let (aliases, mut names) = (self.aliases(&item.header.key), BTreeSet::new());
        for op in syntax(item).into_iter().flat_map(|syntax| syntax.region.ops()) {
            let mut frames = location::frames(&item.text[op.parts.location.range()], aliases);
            frames.pop();
            names.extend(frames.into_iter().filter_map(|frame| frame.function));
        }
        Vec::from_iter(names)
    }

    fn origin(&self, item: Item<'_>, at: Option<usize>) -> Origin {
        let location = syntax(item).and_then(|syntax| {
            let op = at.and_then(|at| syntax.region.op_at(at as u32));
            Some(op.map(|op| op.parts).or(syntax.definition.map(|own| own.parts))?.location)
        });
        let location = &item.text[location.unwrap_or_default().range()];
        Origin { id: None, frames: location::frames(location, self.aliases(&item.header.key)) }
    }
}
