//! What is known of a value while constants propagate.

use crate::ir::Constant;
use crate::link::{Target, TargetFlags};

/// A value only ever rises: from `Bottom` to one constant or address, from an address to
/// [`Constant::NonNull`], and from any of them to `Overdefined`.
///
/// Control uses the two ends: `Bottom` is "never runs" and `Overdefined` is "may run".
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Lattice {
    /// Nothing that can run has given it a value yet.
    #[default]
    Bottom,
    /// The address of a symbol, which is not null and can be written anywhere in its file.
    Address(Target),
    Constant(Constant),
    /// It may have more than one value.
    Overdefined,
}

impl Lattice {
    pub const NON_NULL: Self = Self::Constant(Constant::NonNull);

    pub fn of_address(target: &Target) -> Self {
        match target.is(TargetFlags::PORTABLE) && !target.is(TargetFlags::FOREIGN) {
            _ if !target.is(TargetFlags::NON_NULL) => Self::Overdefined,
            true => Self::Address(*target),
            false => Self::NON_NULL,
        }
    }

    /// Raises it to the least value that is at least `other`. Says whether that changed it.
    pub fn join(&mut self, other: &Self) -> bool {
        let is_non_null = |value: &Self| value.constant() == Some(&Constant::NonNull);
        let joined = match (&*self, other) {
            (Self::Overdefined, _) | (_, Self::Bottom) => return false,
            (Self::Bottom, _) => other.clone(),
            _ if self == other => return false,
            _ if is_non_null(self) && is_non_null(other) => Self::NON_NULL,
            _ => Self::Overdefined,
        };
        std::mem::replace(self, joined) != *self
    }

    /// What arithmetic and comparisons may take it for.
    pub fn constant(&self) -> Option<&Constant> {
        match self {
            Self::Constant(constant) => Some(constant),
            Self::Address(_) => Some(&Constant::NonNull),
            _ => None,
        }
    }

    pub fn address(&self) -> Option<&Target> {
        if let Self::Address(target) = self { Some(target) } else { None }
    }

    pub fn is_known(&self) -> bool {
        self.constant().is_some()
    }

    /// What another file may know of it, which cannot name this file's symbols.
    pub fn in_another_file(&self) -> Self {
        if let Self::Address(_) = self { Self::NON_NULL } else { self.clone() }
    }
}

impl From<Option<Constant>> for Lattice {
    fn from(constant: Option<Constant>) -> Self {
        constant.map_or(Self::Overdefined, Self::Constant)
    }
}
