//! Cuts a file into symbols, reading no more than their outlines.
//!
//! Chunks are flat. A nested module's opening is a symbol that its members require, and its closing
//! is filler. Operations that define no symbol are gathered into runs, each a root.

use bytes::Bytes;
use memchr::memmem;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::dialects::Dialects;
use super::header::{Defined, ModuleFlags};
use super::lexer::{Cursor, END, Result, is_line_break};
use super::naming::{Naming, Scope};
use super::pieces::{Content, Piece, Splitter};
use super::sharing::Sharing;
use super::table::Symbol;
use super::text::{Text, is_empty, shown, unescaped};
use super::{Mlir, key, pure};
use crate::formats::{BYTE_ORDER_MARK, Chunk, ParseError, Reading};
use crate::ir::{Header, Kind, Linkage, Rooting};

fn has_repeats(headers: &[Option<Header>]) -> bool {
    let mut seen = FxHashSet::default();
    !headers.iter().flatten().all(|header| seen.insert(&header.key))
}

pub(super) fn split(text: &Bytes, reading: &Reading) -> Result<(Mlir, Vec<Chunk>)> {
    let dialects = reading.dialects.as_ref().unwrap_or(Dialects::built_in()).clone();
    let pieces = Splitter::run(text, &dialects)?;
    let has_separators = pieces.iter().any(|piece| matches!(piece.content, Content::Separator));
    // A separator may be a mere comment, so it only counts if the file makes no sense without.
    let (mut naming, mut headers) = Naming::run(text, &pieces, false);
    if has_separators && (naming.repeated_alias.is_some() || has_repeats(&headers)) {
        (naming, headers) = Naming::run(text, &pieces, true);
    }
    if let Some(name) = naming.repeated_alias {
        let message = format!("`{}` is defined twice", shown(&text[name.range()]));
        return Err(ParseError::new(name.start as usize, message));
    }
    let module = Mlir {
        aliases: naming.aliases,
        has_separators,
        is_bytecode: false,
        flags: ModuleFlags::new(Text(text), &pieces),
        sharing: Sharing::new(Text(text), &pieces, &headers),
        pure: reading.pure.clone(),
        dialects,
    };
    let chunks = chunks(&module, text, &pieces, headers)?;
    Ok((module, chunks))
}

fn chunks(
    module: &Mlir,
    text: &[u8],
    pieces: &[Piece],
    headers: Vec<Option<Header>>,
) -> Result<Vec<Chunk>> {
    let chunk = |(piece, mut header): (&Piece, Option<Header>)| -> Result<Chunk> {
        if let (Content::Symbol(definition), Some(header)) = (&piece.content, &mut header) {
            let (aliases, needed) = (module.aliases(&header.key), header.rooting);
            Defined { text: Text(text), aliases, definition, flags: module.flags }
                .describe(header)?;
            if needed != Rooting::Never {
                header.rooting = needed;
            }
            // Only the top of a file meets other files.
            if !key::prefix(&header.key).is_empty() && header.linkage != Linkage::Elsewhere {
                header.linkage = Linkage::Private;
            }
        }
        Ok::<_, ParseError>(Chunk { len: piece.span.range().len(), header: header.map(Into::into) })
    };
    let chunks: Vec<_> = pieces.par_iter().zip(headers).with_min_len(256).map(chunk).collect();
    let mut merged: Vec<Chunk> = Vec::with_capacity(chunks.len());
    let mut follows_alias = false;
    for (chunk, piece) in chunks.into_iter().zip(pieces) {
        let (chunk, is_alias) = (chunk?, matches!(piece.content, Content::Alias { .. }));
        match merged.last_mut() {
            Some(last) if is_alias && follows_alias => last.len += chunk.len,
            _ => merged.push(chunk),
        }
        follows_alias = is_alias;
    }
    Ok(merged)
}

/// Cuts up an edit that leaves whole definitions of one scope where such definitions were.
pub(super) fn resplit(
    module: &Mlir,
    old: &[(Option<&Header>, &Bytes)],
    new: &Bytes,
) -> Option<Vec<Chunk>> {
    let is_plain = |&(header, text): &(Option<&Header>, &Bytes)| match header {
        Some(header) => !matches!(header.kind, Kind::Scope | Kind::Loose),
        None => Cursor::new(text, 0).peek() == END && memmem::find(text, b"// -----").is_none(),
    };
    let (sibling, sibling_text) = old.iter().find_map(|&(header, text)| Some((header?, text)))?;
    let matched_before = old.iter().flat_map(|(_, text)| pure::matched(&module.pure, text));
    if !old.iter().all(is_plain)
        || pure::matched(&module.pure, new) != matched_before.collect()
        || !new.last().is_some_and(is_line_break)
        || new.starts_with(BYTE_ORDER_MARK)
    {
        return None;
    }
    let own_name = match &Splitter::run(sibling_text, &module.dialects).ok()?.first()?.content {
        Content::Symbol(definition) => unescaped(&sibling_text[definition.name.range()]),
        _ => return None,
    };
    let name = sibling.name.strip_suffix(&*String::from_utf8_lossy(&own_name))?.to_owned();
    let mut scope = Scope::new(key::prefix(&sibling.key).into(), name);
    let pieces = Splitter::run(new, &module.dialects).ok()?;
    let header = |piece: &Piece| match &piece.content {
        Content::Symbol(definition)
            // Where a described symbol ends depends on what follows it.
            if !definition.symbol.is_scope()
                && definition.symbol != Symbol::Described
                && !is_empty(definition.name) =>
        {
            Some(Some(scope.header(&new[definition.name.range()])))
        }
        Content::Filler if Cursor::new(&new[piece.span.range()], 0).peek() == END => Some(None),
        _ => None,
    };
    let headers: Vec<_> = pieces.iter().map(header).collect::<Option<_>>()?;
    // Without a definition its neighbours would meet, and a new name may make separators count.
    let keys = headers.iter().flatten().map(|header| &header.key);
    let keeps_names = keys.eq(old.iter().filter_map(|(header, _)| Some(&(*header)?.key)));
    // Blank lines and comments belong to the symbol after them.
    let strands_lines = headers.last()?.is_none() && old.last()?.0.is_some();
    let names_matter = module.has_separators || !module.sharing.is_empty();
    if strands_lines || headers.iter().all(Option::is_none) || names_matter && !keeps_names {
        return None;
    }
    chunks(module, new, &pieces, headers).ok()
}
