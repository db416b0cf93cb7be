//! How much the analysis removes.

use serde::{Deserialize, Serialize};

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
