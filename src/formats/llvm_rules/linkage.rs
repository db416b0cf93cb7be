//! From a symbol's linkage and attributes to its header.

use super::{Attributes, Intrinsic, platform};
use crate::ir::{Exactness, Header, Kind, Linkage, Rooting};

/// LLVM's linkages, as far as they differ in what may be removed or assumed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum LinkageName {
    Private,
    Internal,
    #[default]
    External,
    /// `linkonce` and `linkonce_odr`: every user has a copy, so an unused one may go.
    LinkOnce,
    /// `weak`, `weak_odr` and `common`.
    Weak,
    AvailableExternally,
    ExternWeak,
    Appending,
}

impl LinkageName {
    pub fn parse(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"private" => Self::Private,
            b"internal" => Self::Internal,
            b"external" => Self::External,
            b"linkonce" | b"linkonce_odr" => Self::LinkOnce,
            b"weak" | b"weak_odr" | b"common" => Self::Weak,
            b"available_externally" => Self::AvailableExternally,
            b"extern_weak" => Self::ExternWeak,
            b"appending" => Self::Appending,
            _ => return None,
        })
    }

    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }
}

/// What a symbol's definition or declaration says about it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Declared<'a> {
    pub linkage: LinkageName,
    /// The module has the flag `SemanticInterposition`, and the symbol is neither `dso_local`,
    /// `hidden` nor `protected`.
    pub interposable: bool,
    pub section: Option<&'a [u8]>,
    /// It may be at address zero: it is outside address space 0, or an absolute symbol.
    pub other_address_space: bool,
    pub thread_local: bool,
    pub in_comdat: bool,
    /// `Some` for a function.
    pub attributes: Option<Attributes>,
}

impl Declared<'_> {
    /// Fills in all that follows from this and from the header's name and kind, which must be
    /// [`Kind::Declaration`] if there is no definition. It leaves `ty`, `immutable` and `initial`,
    /// and never clears `pinned`.
    pub fn describe(&self, header: &mut Header) {
        (header.linkage, header.rooting, header.exactness) = self.standing(header.kind);
        header.non_null = self.linkage != LinkageName::ExternWeak
            && !self.other_address_space
            && header.kind != Kind::Alias;
        // The linker may discard a comdat, so nothing outside may name its local members.
        header.portable = self.attributes.is_none()
            && header.kind != Kind::Alias
            && !self.thread_local
            && !(self.in_comdat && self.linkage.is_local())
            && !header.name.starts_with("llvm.");
        header.pinned |= self.section.is_some() && self.attributes.is_none();
        if let Some(reason) = self.need(header) {
            header.rooting = Rooting::Needed(reason);
            header.pinned = true;
        }
        let Some(attributes) = self.attributes else { return };
        let intrinsic = header.name.strip_prefix("llvm.").and_then(|n| Intrinsic::of(n.as_bytes()));
        header.effects = intrinsic.map_or(attributes.effects(), Intrinsic::effects);
        header.returns_twice =
            attributes.contains(Attributes::RETURNS_TWICE) || platform::returns_twice(&header.name);
        if attributes.intersects(Attributes::NAKED | Attributes::COROUTINE | Attributes::HIDES_CODE)
        {
            header.exactness = Exactness::Never;
            header.pinned = true;
        }
    }

    fn standing(&self, kind: Kind) -> (Linkage, Rooting, Exactness) {
        use {Exactness::*, LinkageName::*};
        match self.linkage {
            _ if kind == Kind::Declaration => (Linkage::Elsewhere, Rooting::Never, Never),
            Private | Internal => (Linkage::Private, Rooting::IfChosen, Always),
            External if self.interposable => (Linkage::Strong, Rooting::Visible, InClosedWorld),
            External => (Linkage::Strong, Rooting::Visible, Always),
            // It belongs to the comdat of what it names, and no group may lose a part.
            LinkOnce if kind == Kind::Alias => (Linkage::Weak, Rooting::Visible, InClosedWorld),
            LinkOnce => (Linkage::Weak, Rooting::IfChosen, InClosedWorld),
            Weak => (Linkage::Weak, Rooting::Visible, InClosedWorld),
            AvailableExternally | ExternWeak => (Linkage::Elsewhere, Rooting::IfChosen, Never),
            // The linker joins namesakes, so they neither clash nor replace each other.
            Appending => (Linkage::Private, Rooting::Visible, Never),
        }
    }

    /// Why the symbol stays whatever the roots are.
    fn need(&self, header: &Header) -> Option<&'static str> {
        let is_function = self.attributes.is_some();
        if header.linkage == Linkage::Elsewhere {
            None
        } else if let Some(list) = header.name.strip_prefix("llvm.") {
            Some(match list {
                "global_ctors" | "global_dtors" => "the platform runs what it lists",
                _ => "LLVM reads it",
            })
        } else if self.linkage == LinkageName::Appending {
            Some("the linker joins it to its namesakes")
        } else if self.section.is_some_and(|name| platform::walks_section(name, is_function)) {
            Some("the platform may walk its section")
        } else {
            match self.linkage {
                LinkageName::Private => None,
                LinkageName::Internal => code_generator_use(&header.name),
                _ => implied_use(&header.name),
            }
        }
    }
}

fn code_generator_use(name: &str) -> Option<&'static str> {
    platform::code_generator_uses(name).then_some("the code generator may use it")
}

/// Why a visible definition of this name may be used although nothing mentions it.
pub(crate) fn implied_use(name: &str) -> Option<&'static str> {
    code_generator_use(name)
        .or_else(|| platform::runtime_uses(name).then_some("the runtime may use it"))
        .or_else(|| name.starts_with('\u{1}').then_some("it may be used under another spelling"))
}
