//! The relations of a program.

use smallvec::SmallVec;

use super::index::Key;
use super::value::Column;

index_vec::define_index_type! {
    /// A relation of one program.
    pub(crate) struct Relation = u32;
}

index_vec::define_index_type! {
    /// A rule or fact of one program.
    pub(crate) struct RuleId = u32;
}

pub(super) type PerRelation<T> = index_vec::IndexVec<Relation, T>;
pub(super) type PerRule<T> = index_vec::IndexVec<RuleId, T>;

impl Relation {
    /// The relation at this position in the list of those that the host supplies.
    pub const fn given(position: usize) -> Self {
        Self::from_usize_unchecked(position)
    }
}

/// A row of a relation, by its values.
pub(crate) type GroundAtom = (Relation, SmallVec<[u32; 4]>);

/// Why a relation exists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Written,
    Matching,
    /// The host's share of a relation to which rules add. A rule copies it over.
    Supplied,
    Answers,
    /// The rows of `of` whose symbols fit these (column, pattern) pairs. `!calls(f, "exit")`
    /// means that `f` calls no symbol of that name, which only such a relation can say.
    Selection {
        of: Relation,
        patterns: Vec<(usize, u32)>,
    },
}

#[derive(Debug)]
pub(super) struct RelationInfo {
    pub name: String,
    pub columns: Vec<Column>,
    pub origin: Origin,
    /// Where the host's rows go, if it supplies any.
    pub input: Option<Relation>,
    pub rules: Vec<RuleId>,
    pub is_read: bool,
    /// It is built in, and a user's relation has taken its name.
    pub is_shadowed: bool,
    /// The indices that plans refer to by position. The first covers the whole row.
    pub keys: Vec<Key>,
}
