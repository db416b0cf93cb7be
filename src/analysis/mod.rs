//! From the neutral IR to facts, and from the rules' results to removal plans.
//!
//! Nothing here knows a format or a file.

mod draft;
pub(crate) mod graph;
pub(crate) mod links;
pub(crate) mod local;
pub(crate) mod module;
pub(crate) mod references;
pub(crate) mod rules;
mod summary;
mod values;
pub(crate) mod view;

use serde::{Deserialize, Serialize};

pub(crate) use draft::Draft;
pub(crate) use summary::Summary;

/// How much is removed. Each level includes those before it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Level {
    /// Symbols that no root reaches.
    Functions,
    /// Also dead operations, branches, blocks and stores to locals.
    Dead,
    /// Also what constants, inferred purity, dead arguments and unread globals make dead.
    #[default]
    All,
}

/// Fewer items than this are not worth waking other threads for.
pub(crate) const PARALLEL_FROM: usize = 8;

/// Maps `items` in order, on all cores if there are enough of them.
pub(crate) fn map_all<T: Sync, U: Send>(
    items: &[T],
    map: impl Fn(&T) -> U + Sync + Send,
) -> Vec<U> {
    use rayon::prelude::*;
    if items.len() < PARALLEL_FROM {
        items.iter().map(map).collect()
    } else {
        items.par_iter().with_max_len(items.len().div_ceil(512)).map(map).collect()
    }
}
