//! The ids and source positions that an item's author gave.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Position;
use crate::formats::{Origin, SourcePosition};

#[derive(Clone, Default)]
pub(crate) struct Tag {
    pub id: Option<u64>,
    pub position: Option<Arc<Position>>,
}

#[derive(Default)]
pub(crate) struct Origins {
    item: Tag,
    /// By the offset of an operation or mention.
    inside: FxHashMap<usize, Tag>,
}

impl Origins {
    pub fn new(item: Tag) -> Self {
        Self { item, inside: FxHashMap::default() }
    }

    pub fn record(&mut self, at: usize, tag: &Tag) {
        if tag.id.is_some() || tag.position.is_some() {
            self.inside.insert(at, tag.clone());
        }
    }

    pub fn get(&self, at: Option<usize>) -> Origin {
        let Some(tag) = at.map_or(Some(&self.item), |at| self.inside.get(&at)) else {
            return Origin::default();
        };
        let frame = tag.position.as_deref().cloned().map(|Position { file, line, column }| {
            SourcePosition { file, line, column, function: None }
        });
        Origin { id: tag.id, frames: frame.into_iter().collect() }
    }
}
