//! The edits to a definition outside its body: its parameters, results and visibility.

use super::edits::Edits;
use super::fates::Planned;
use crate::formats::llvm_rules::LinkageName;
use crate::formats::mlir::aliases::Aliases;
use crate::formats::mlir::definition::Definition;
use crate::formats::mlir::table::Symbol;
use crate::formats::mlir::text::{in_angles, is_empty, tokens, unquoted};
use crate::ir::Body;

pub(super) fn edit(planned: Planned<'_>, definition: &Definition, edits: &mut Edits<'_>) {
    if planned.plan.is_specialised() {
        match definition.symbol {
            Symbol::LlvmFunction | Symbol::LlvmGlobal => make_internal(definition, edits),
            Symbol::Function | Symbol::Buffer => make_private(definition, edits),
            _ => {}
        }
    }
    if definition.symbol.is_function() && planned.body.has_code() {
        drop_ports(planned, definition, edits);
    }
}

fn drop_ports(planned: Planned<'_>, definition: &Definition, edits: &mut Edits<'_>) {
    let Planned { text, body, plan, .. } = planned;
    let params = body.params(Body::ENTRY);
    let param = |at: usize| params.get(at).is_some_and(|&param| plan.dropped(param).is_some());
    let result = |at: usize| plan.drops_result(at);
    if !(0..params.len()).any(param) && !(0..body.results as usize).any(result) {
        return;
    }
    // A signature behind an alias never changes.
    let aliases = Aliases::default();
    let Ok(signature) = definition.signature(text, &aliases) else { return };
    edits.drop_items(signature.params, &param);
    edits.drop_attributes(&definition.parts, &param, &result);
    if edits.drop_items(signature.results, &result) {
        match definition.symbol {
            _ if !definition.is_generic => edits.delete_clause(definition.parts.types),
            Symbol::LlvmFunction => edits.replace(signature.results, "void"),
            _ => edits.replace(signature.results, "()"),
        }
    }
}

/// Sets an attribute of the generic form.
fn set_attribute(definition: &Definition, name: &str, value: &str, edits: &mut Edits<'_>) {
    match definition.parts.attribute(edits.text, name) {
        Some(old) => edits.replace(old, value),
        None => edits.insert(definition.name.end, format!(", {name} = {value}")),
    }
}

fn make_private(definition: &Definition, edits: &mut Edits<'_>) {
    let text = edits.text;
    let attribute = definition.parts.attribute(text, "sym_visibility");
    let written = attribute.into_iter().chain(text.tokens(definition.keywords));
    let written = { written }.find(|&word| text.get(word) != b"constant");
    let quotes = if definition.symbol == Symbol::Buffer || attribute.is_some() { "\"" } else { "" };
    match written {
        Some(old) if unquoted(text.get(old)) != b"public" => {}
        Some(old) => edits.replace(old, format!("{quotes}private{quotes}")),
        None if definition.is_generic => {
            set_attribute(definition, "sym_visibility", "\"private\"", edits)
        }
        None => edits.insert(definition.keywords.start, format!(" {quotes}private{quotes}")),
    }
}

fn make_internal(definition: &Definition, edits: &mut Edits<'_>) {
    let (text, parts) = (edits.text, &definition.parts);
    let attribute =
        parts.attribute(text, "linkage").and_then(|linkage| in_angles(text.get(linkage)));
    let linkage =
        tokens(text.get(definition.keywords)).chain(attribute).find_map(LinkageName::parse);
    let is_local = linkage.is_some_and(LinkageName::is_local);
    if !is_local && definition.is_generic {
        set_attribute(definition, "linkage", "#llvm.linkage<internal>", edits);
        if let Some(visibility) = parts.attribute(text, "visibility_") {
            edits.replace(visibility, "0 : i64");
        }
    } else if !is_local {
        let stays = |word: &&[u8]| {
            LinkageName::parse(word).is_none() && !matches!(*word, b"hidden" | b"protected")
        };
        let others = tokens(text.get(definition.keywords)).filter(stays);
        let words: Vec<_> = [&b" internal"[..]].into_iter().chain(others).collect();
        edits.replace(definition.keywords, words.join(&b' '));
    }
    if !is_empty(definition.comdat) {
        edits.delete_clause(definition.comdat);
    }
    edits.drop_attribute(parts, "comdat");
}
