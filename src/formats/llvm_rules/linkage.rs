//! From a symbol's linkage and attributes to its header.

use super::{Attributes, Intrinsic, platform};
use crate::ir::{Exactness, Header, ImpliedBy, Kind, LinkFlags, Linkage, Rooting};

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
        (header.linkage, header.rooting, header.exactness) = self.binding(header.kind);
        header.link_flags = self.link_flags(header);
        header.section = self.section.map(|name| String::from_utf8_lossy(name).into());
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
        if let Some(rooting) = self.unmentioned_use(header) {
            (header.rooting, header.pinned) = (rooting, true);
        }
        let Some(attributes) = self.attributes else {
            header.calls_back = false;
            return;
        };
        let intrinsic = header.name.strip_prefix("llvm.").and_then(|n| Intrinsic::of(n.as_bytes()));
        header.effects = intrinsic.map_or(attributes.effects(), Intrinsic::effects);
        header.calls_back = match header.name.strip_prefix("llvm.") {
            Some(name) => Intrinsic::may_call(name.as_bytes()),
            None => !attributes.contains(Attributes::NO_CALLBACK),
        };
        header.never_returns =
            attributes.contains(Attributes::NO_RETURN) && header.kind == Kind::Declaration;
        header.returns_twice =
            attributes.contains(Attributes::RETURNS_TWICE) || platform::returns_twice(&header.name);
        if attributes.intersects(Attributes::NAKED | Attributes::COROUTINE | Attributes::HIDES_CODE)
        {
            header.exactness = Exactness::Never;
            header.pinned = true;
        }
    }

    fn binding(&self, kind: Kind) -> (Linkage, Rooting, Exactness) {
        use {Exactness::*, LinkageName::*};
        match self.linkage {
            _ if kind == Kind::Declaration => (Linkage::Elsewhere, Rooting::Never, Never),
            Private | Internal => (Linkage::Private, Rooting::IfChosen, Always),
            External => (
                // The linker takes one copy of a comdat, so its members do not clash.
                if self.in_comdat { Linkage::Weak } else { Linkage::Strong },
                Rooting::Visible,
                if self.interposable { InClosedWorld } else { Always },
            ),
            // It belongs to the comdat of what it names, and no group may lose a part.
            LinkOnce if kind == Kind::Alias => (Linkage::Weak, Rooting::Visible, InClosedWorld),
            LinkOnce => (Linkage::Weak, Rooting::IfChosen, InClosedWorld),
            Weak => (Linkage::Weak, Rooting::Visible, InClosedWorld),
            AvailableExternally | ExternWeak => (Linkage::Elsewhere, Rooting::IfChosen, Never),
            // The linker joins those of one name, so they neither clash nor replace each other.
            Appending => (Linkage::Private, Rooting::Visible, Never),
        }
    }

    fn link_flags(&self, header: &Header) -> LinkFlags {
        let runs = matches!(&*header.name, "llvm.global_ctors" | "llvm.global_dtors")
            || self.section.is_some_and(platform::runs_section);
        let mut flags = LinkFlags::empty();
        let is_intrinsic = header.name.starts_with("llvm.");
        flags.set(
            LinkFlags::WEAK_REFERENCE,
            self.linkage == LinkageName::ExternWeak || is_intrinsic,
        );
        // The address space of an alias is that of what it names, which its declaration would lose.
        let is_plain = !self.in_comdat
            && self.section.is_none_or(|name| !self.is_walked(name))
            && !(header.kind == Kind::Alias && self.other_address_space);
        flags.set(LinkFlags::REPLACEABLE, header.linkage == Linkage::Weak && is_plain);
        flags.set(LinkFlags::DESTRUCTOR, &*header.name == "llvm.global_dtors");
        flags.set(LinkFlags::CONSTRUCTOR, runs && header.linkage != Linkage::Elsewhere);
        flags
    }

    fn is_walked(&self, section: &[u8]) -> bool {
        platform::runs_section(section)
            || self.attributes.is_none() && platform::may_walk_section(section)
    }

    /// Why a definition stays although `--root` names others.
    fn unmentioned_use(&self, header: &Header) -> Option<Rooting> {
        let placed = |reason| Some(Rooting::Implied(ImpliedBy::Placement, reason));
        if header.linkage == Linkage::Elsewhere {
            None
        } else if let Some(list) = header.name.strip_prefix("llvm.") {
            Some(Rooting::Needed(match list {
                "global_ctors" | "global_dtors" => "the platform runs what it lists",
                _ => "LLVM reads it",
            }))
        } else if self.linkage == LinkageName::Appending {
            Some(Rooting::Needed("the linker joins it to the others of its name"))
        } else if self.section.is_some_and(platform::runs_section) {
            placed("the platform runs its section")
        } else if self.section.is_some_and(|name| self.is_walked(name)) {
            Some(Rooting::Implied(ImpliedBy::Section, WALKED))
        } else if self.attributes.is_some_and(|own| own.contains(Attributes::INTERRUPT)) {
            placed("it is an interrupt handler")
        } else {
            // Within its own file, a call that the code generator adds finds a local symbol too.
            platform::implied_use(&header.name).filter(|rooting| match self.linkage {
                LinkageName::Private => false,
                LinkageName::Internal => {
                    matches!(rooting, Rooting::Implied(ImpliedBy::CodeGenerator, _))
                }
                _ => true,
            })
        }
    }
}

const WALKED: &str = "the platform may walk its section";

/// Adds to a header that an attribute, and not `section`, puts the symbol in an unusual section.
#[cfg(feature = "llvm")]
pub(crate) fn place_by_pragma(header: &mut Header) {
    if header.linkage != Linkage::Elsewhere && !matches!(header.rooting, Rooting::Needed(_)) {
        (header.rooting, header.pinned) = (Rooting::Implied(ImpliedBy::Placement, WALKED), true);
        header.link_flags -= LinkFlags::REPLACEABLE;
    }
}
