//! What is known of a value while constants propagate.

use crate::ir::Constant;

/// Knowledge only ever moves down this list. For control, `Unknown` is "never runs" and `Varying`
/// is "may run".
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Lattice {
    /// Nothing that can run has given it a value yet.
    #[default]
    Unknown,
    Constant(Constant),
    Varying,
}

impl Lattice {
    /// Says whether that changed it.
    pub fn join(&mut self, other: &Self) -> bool {
        if *self == Self::Varying || *other == Self::Unknown || self == other {
            return false;
        }
        *self = if *self == Self::Unknown { other.clone() } else { Self::Varying };
        true
    }

    pub fn constant(&self) -> Option<&Constant> {
        match self {
            Self::Constant(constant) => Some(constant),
            _ => None,
        }
    }
}

impl From<Option<Constant>> for Lattice {
    fn from(constant: Option<Constant>) -> Self {
        constant.map_or(Self::Varying, Self::Constant)
    }
}
