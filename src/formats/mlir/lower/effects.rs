//! The effects of an operation, as its role, its description and `--pure` give them.

use memchr::memmem;

use super::Lowering;
use crate::formats::mlir::dialects::DescriptionId;
use crate::formats::mlir::table::Role;
use crate::formats::mlir::text::{tokens, unquoted};
use crate::formats::mlir::tree::Op;
use crate::ir::Effects;

impl Lowering<'_, '_> {
    /// The most that an operation may do, not counting the operations in the regions that were read.
    pub(super) fn own_effects(&self, op: &Op) -> Effects {
        let if_on_buffers = || if self.has_buffers(op) { Effects::WRITE } else { Effects::empty() };
        match op.role {
            _ if op.is_doubtful || op.may_hold_another || !op.successors.is_empty() => {
                Effects::all()
            }
            Role::Linalg => if_on_buffers(),
            _ if op.hides_regions => Effects::all(),
            Role::Regions(regions) if regions.is_linalg => if_on_buffers(),
            Role::Regions(regions) => regions.effects,
            Role::While => Effects::DIVERGE | self.described_effects(op),
            Role::Plain | Role::If | Role::IndexSwitch | Role::For | Role::Loop => {
                self.described_effects(op)
            }
            Role::Unknown if self.is_declared_pure(op) => Effects::empty(),
            Role::Load if !self.is_ordered(op) => Effects::empty(),
            Role::Buffer => Effects::empty(),
            Role::Store | Role::Fill | Role::Transfer(_) | Role::Marker => Effects::WRITE,
            Role::Effect(effects) => effects,
            role if role.is_pure() => Effects::empty(),
            _ => Effects::all(),
        }
    }

    fn described_effects(&self, op: &Op) -> Effects {
        let description = self.description(op);
        let is_listed = |word: &[u8]| description.effect_if.iter().any(|it| it.as_bytes() == word);
        if !description.effect_if.is_empty() && self.asserts(op, is_listed) {
            return Effects::all();
        }
        let changes_memory = !description.writes.is_empty() || description.frees.is_some();
        if changes_memory && (!description.is_pure_on_tensors || self.has_buffers(op)) {
            return description.effects | Effects::WRITE;
        }
        description.effects
    }

    /// Whether `--pure` covers an unknown operation.
    fn is_declared_pure(&self, op: &Op) -> bool {
        let (pure, name) = (&self.context.module.pure, self.text.get(op.name));
        !pure.is_empty()
            && op.description == DescriptionId::UNKNOWN
            && str::from_utf8(name).is_ok_and(|name| pure.is_match(name))
            && !self.asserts(op, claims_effect)
    }

    /// Whether an operation has such an attribute, keyword or type, and does not set it to false.
    fn asserts(&self, op: &Op, is_wanted: impl Fn(&[u8]) -> bool) -> bool {
        let (text, aliases) = (self.text, self.context.aliases);
        let resolved = op.own_tokens(text).map(|token| aliases.resolve(text.get(token)));
        let mut words = resolved.flat_map(tokens).map(unquoted).peekable();
        while let Some(word) = words.next() {
            if is_wanted(word) {
                let value = words.next_if_eq(&&b"="[..]).and_then(|_| words.next());
                if !matches!(value, Some(b"false" | b"0")) {
                    return true;
                }
            }
        }
        false
    }
}

/// Whether a word is like `has_side_effect` or `volatile`.
fn claims_effect(word: &[u8]) -> bool {
    let letters: Vec<_> =
        word.iter().filter(|&&byte| byte != b'_').map(u8::to_ascii_lowercase).collect();
    let holds = |part: &[u8]| memmem::find(&letters, part).is_some();
    !matches!(word, [b'%' | b'^', ..])
        && (holds(b"sideeffect") && !holds(b"nosideeffect") && !holds(b"free")
            || matches!(&*letters, b"volatile" | b"isvolatile"))
}
