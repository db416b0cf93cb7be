//! Turns a weak definition that another file overrides into a declaration.

use bytes::Bytes;

use super::super::attributes::Prefix;
use super::super::cursor::{Cursor, Parse};
use super::super::types::Ty;
use crate::formats::llvm_rules::LinkageName;
use crate::ir::Kind;

/// A function's properties come in a fixed order, and from the first of these on, none is about
/// how it is called.
const ABOUT_THE_BODY: [&[u8]; 7] =
    [b"section", b"partition", b"comdat", b"gc", b"prefix", b"prologue", b"personality"];

/// The comments before the definition stay, and so does its line ending.
pub fn declaration(kind: Kind, text: &Bytes) -> Parse<Bytes> {
    let mut cursor = Cursor::new(text, 0);
    let mut out = text[..cursor.at].to_vec();
    let words = match kind {
        Kind::Function => function(&mut cursor),
        Kind::Alias => alias(&mut cursor),
        _ => variable(&mut cursor),
    }?;
    for (position, word) in words.into_iter().enumerate().filter(|(_, word)| !word.is_empty()) {
        out.extend((position > 0 && !b"(,".contains(&word[0])).then_some(b' '));
        out.extend(word);
    }
    out.extend(&text[text.trim_ascii_end().len()..]);
    Ok(out.into())
}

type Words<'t> = Vec<&'t [u8]>;

/// The text that `pass` takes the cursor over.
fn passed<'t, T>(
    cursor: &mut Cursor<'t>,
    pass: impl FnOnce(&mut Cursor<'t>) -> Parse<T>,
) -> Parse<&'t [u8]> {
    let start = cursor.at;
    pass(cursor)?;
    Ok(&cursor.text[start..cursor.end.max(start)])
}

/// The words before a type or before one of `ends`, without the linkage.
fn modifiers<'t>(cursor: &mut Cursor<'t>, ends: &[&[u8]]) -> Parse<Words<'t>> {
    let mut words = Vec::new();
    while let Some(word) = cursor.modifier().filter(|word| !ends.contains(word)) {
        let whole = passed(cursor, |cursor| Prefix::default().add(word, cursor))?;
        words.extend(LinkageName::parse(word).is_none().then_some(whole));
    }
    Ok(words)
}

fn function<'t>(cursor: &mut Cursor<'t>) -> Parse<Words<'t>> {
    cursor.take_word();
    let mut words = [vec![&b"declare"[..]], modifiers(cursor, &[])?].concat();
    words.push(passed(cursor, |cursor| {
        cursor.prefix()?;
        cursor.ty()?;
        while !matches!(cursor.peek(), b'{' | b'!') && !ABOUT_THE_BODY.contains(&cursor.word()) {
            cursor.skip()?;
        }
        Ok(())
    })?);
    Ok(words)
}

fn variable<'t>(cursor: &mut Cursor<'t>) -> Parse<Words<'t>> {
    let mut words = vec![passed(cursor, Cursor::name)?, b"= external"];
    cursor.expect(b'=')?;
    words.extend(modifiers(cursor, &[b"global", b"constant"])?);
    words.push(cursor.take_word());
    words.push(passed(cursor, Cursor::ty)?);
    cursor.constant(Ty::UNKNOWN)?;
    let properties = passed(cursor, |cursor| {
        let mut ahead = *cursor;
        while !ahead.is_done() && !matches!(ahead.peek(), b'!' | b'#') {
            let is_comma = ahead.peek() == b',';
            ahead.skip()?;
            *cursor = if is_comma { *cursor } else { ahead };
        }
        Ok(())
    })?;
    words.push(properties);
    Ok(words)
}

fn alias<'t>(cursor: &mut Cursor<'t>) -> Parse<Words<'t>> {
    let name = passed(cursor, Cursor::name)?;
    cursor.expect(b'=')?;
    let mut modifiers = modifiers(cursor, &[b"alias", b"ifunc"])?;
    cursor.take_word();
    let (ty, parameters) = (passed(cursor, Cursor::ty)?, passed(cursor, Cursor::skip_arguments)?);
    if parameters.is_empty() {
        return Ok([&[name, b"= external"], &modifiers[..], &[b"global", ty]].concat());
    }
    modifiers.retain(|word| !word.ends_with(b"unnamed_addr"));
    Ok([&[&b"declare"[..]], &modifiers[..], &[ty, name, parameters]].concat())
}
