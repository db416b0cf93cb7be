//! The attributes of functions and calls that lowering passes on to LLVM IR.

use super::aliases::Aliases;
use super::extent::Parts;
use super::text::{Text, items, tokens, unquoted};
use crate::formats::llvm_rules::Attributes;

/// The attributes of a function. Outside the `llvm` dialect they promise nothing.
pub(super) fn of_function(
    parts: &Parts,
    text: Text<'_>,
    aliases: &Aliases,
    is_llvm: bool,
) -> Attributes {
    let entries = parts.entries(text);
    let all = entries.map(|entry| llvm_attribute(entry.name, text.get(entry.value), aliases));
    if is_llvm { all.collect() } else { without_promises(all.collect()) }
}

/// Whether lowering passes an attribute on depends on its version, so only those count that keep code.
pub(super) fn without_promises(attributes: Attributes) -> Attributes {
    use Attributes as A;
    attributes - (A::NO_WRITE | A::NO_UNWIND | A::WILL_RETURN | A::MUST_PROGRESS)
}

/// One attribute of a function or a call.
pub(super) fn llvm_attribute(name: &[u8], value: &[u8], aliases: &Aliases) -> Attributes {
    let (name, value) = (name.strip_prefix(b"llvm.").unwrap_or(name), || aliases.resolve(value));
    match name {
        b"no_unwind" => Attributes::NO_UNWIND,
        b"will_return" => Attributes::WILL_RETURN,
        b"memory_effects" | b"memory" if value().starts_with(b"#llvm") => {
            Attributes::memory(tokens(value()).filter(|&token| token != b"="))
        }
        b"instrument_function_entry" | b"instrument_function_exit" => {
            Attributes::HIDES_CODE | Attributes::NAMES_SYMBOLS
        }
        b"passthrough" => items(value()).map(passed_through).collect(),
        _ => Attributes::named(name),
    }
}

/// From `"name"` or `["name", "value"]`.
fn passed_through(item: &[u8]) -> Attributes {
    let mut strings = tokens(item).filter(|token| token[0] == b'"').map(unquoted);
    Attributes::valued(strings.next().unwrap_or_default(), strings.next().unwrap_or_default())
}
