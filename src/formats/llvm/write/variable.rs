//! Applies a plan to the text of a global variable.

use bytes::Bytes;

use super::super::cursor::{Cursor, Parse};
use super::super::head::{Contents, Head};
use super::super::syntax::{Spelling, Syntax};
use super::super::types::Ty;
use super::Fates;
use super::signature::Change;
use super::splice::Splicer;
use crate::formats::Item;
use crate::ir::{Constant, Lowered, Opcode, Plan, Span};

pub(super) fn write(item: Item<'_>, plan: &Plan, fates: &Fates<'_>) -> Parse<Bytes> {
    let (syntax, body) = (Syntax::of(item), &item.parsed.lowered.body);
    let mut out = Splicer::new(item.text, syntax, fates, None);
    let head = Head::parse(&mut Cursor::new(item.text, 0))?;
    if plan.is_specialised() && !head.is_local() {
        let mut cursor = Cursor::new(item.text, 0);
        cursor.name()?;
        cursor.expect(b'=')?;
        Change { drops_result: false, internalises: true }.edit_prefix(&mut out, &mut cursor)?;
    }
    match head.contents {
        Some(list) if body.has_code() => remove_constructors(item, plan, list, &mut out)?,
        _ => clear_slots(item, plan, &head, &mut out)?,
    }
    if let Some(comdat) = head.comdat.filter(|_| plan.is_specialised()) {
        out.cut(comdat.span);
    }
    Ok(out.finish())
}

/// Writes null, through which a call traps, in the slots that nothing reads.
fn clear_slots(item: Item<'_>, plan: &Plan, head: &Head<'_>, out: &mut Splicer<'_>) -> Parse<()> {
    // Two vtables may become equal, and code tells classes apart by their vtables' addresses.
    let mut may_be_merged = head.unnamed_address;
    for field in &item.parsed.lowered.body.initializer {
        if let (Some(Constant::Null), Spelling::At(at)) =
            (plan.folded(field.value), Syntax::of(item).values[field.value])
        {
            may_be_merged.take().into_iter().for_each(|keyword| out.cut(keyword));
            let mut cursor = Cursor::new(item.text, at as usize);
            cursor.constant(Ty::UNKNOWN)?;
            out.replace(cursor.since(at as usize), "null");
        }
    }
    Ok(())
}

/// Takes the entries whose calls go out of `llvm.global_ctors` or `llvm.global_dtors`.
fn remove_constructors(
    item: Item<'_>,
    plan: &Plan,
    list: Contents,
    out: &mut Splicer<'_>,
) -> Parse<()> {
    let Lowered { body, spans, .. } = &item.parsed.lowered;
    let calls = body.ops.indices().filter(|&op| matches!(body.ops[op].opcode, Opcode::Call(_)));
    let entries: Vec<_> = calls.map(|call| (spans.ops[call], plan.keeps(call))).collect();
    let kept = entries.iter().filter(|&&(_, stays)| stays).count();
    if kept == entries.len() {
        return Ok(());
    }
    let mut ty = Cursor::new(item.text, list.type_at);
    ty.expect(b'[')?;
    out.replace(Span::new(ty.at, ty.at + ty.word().len()), kept.to_string());
    let Some(first_kept) = entries.iter().position(|&(_, stays)| stays) else {
        out.replace(list.value, "zeroinitializer");
        return Ok(());
    };
    out.cut(Span { start: entries[0].0.start, end: entries[first_kept].0.start });
    for pair in entries[first_kept..].windows(2).filter(|pair| !pair[1].1) {
        out.cut(Span { start: pair[0].0.end, end: pair[1].0.end });
    }
    Ok(())
}
