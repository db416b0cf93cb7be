//! The blocks that a `blockaddress` still names once the plans are applied.

use bytes::Bytes;
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::super::cursor::{Cursor, Name, Parse};
use super::super::scan::{BLOCK_ADDRESS, block_addresses};
use super::super::syntax::{Spelling, Syntax};
use crate::formats::{Item, Part};
use crate::ir::{Key, Span};

/// The labels, as read, by the key of their function.
#[derive(Default)]
pub(super) struct BlockAddresses(FxHashMap<Key, FxHashSet<Name<'static>>>);

impl BlockAddresses {
    /// `rewrite` must not renumber the function or the label in a `blockaddress`.
    pub fn find(parts: &[Part<'_>], rewrite: impl Fn(&Part<'_>) -> Parse<Bytes>) -> Parse<Self> {
        let mut labels: FxHashMap<_, FxHashSet<_>> = FxHashMap::default();
        for part in parts {
            let (Part::Filler(text)
            | Part::Dead(Item { text, .. })
            | Part::Live { item: Item { text, .. }, .. }) = *part;
            if BLOCK_ADDRESS.find(text).is_none() {
                continue;
            }
            let text = rewrite(part)?;
            for (function, label) in block_addresses(&text, Span::new(0, text.len())) {
                let key = Key::from_slice(&function.global_key());
                labels.entry(key).or_default().insert(label.into_owned());
            }
        }
        Ok(Self(labels))
    }

    pub fn blocks_of(&self, function: Item<'_>) -> FixedBitSet {
        let Some(labels): Option<&FxHashSet<Name<'_>>> = self.0.get(&function.header.key) else {
            return FixedBitSet::new();
        };
        let is_named = |spelling: Spelling| match spelling {
            Spelling::Number(number) => labels.contains(&Name::Number(number)),
            Spelling::At(at) => (Cursor::new(function.text, 0).name_from(at as usize))
                .is_ok_and(|(name, _)| labels.contains(&name)),
            Spelling::Implicit => false,
        };
        let blocks = Syntax::of(function).blocks.iter().enumerate();
        blocks.filter(|(_, text)| is_named(text.spelling)).map(|(block, _)| block).collect()
    }
}
