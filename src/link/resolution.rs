//! Symbol resolution: which definition a name stands for, and what may be assumed about it.
//!
//! A strong definition overrides weak ones. Among weak copies, such as those of an inline function,
//! the order of the real link decides, which is not known here. So every use goes to the first copy,
//! and that one keeps the others: they live or die as one, at a cost that is linear in their number.
//! Native code is never pruned, so there the order of the inputs is taken for that of the link.

use super::archives::Inclusion;
use super::table::{Entry, Global};
use super::{Linker, Links, RootReason, Target, TargetFlags};
use crate::ir::{
    Body, BodyFlags, Exactness, Header, ImpliedBy, Kind, Libcalls, LinkFlags, Linkage, Lowered,
    Rooting, Routine, SymbolId, UseKind,
};

impl Linker {
    /// Resolves the names that a symbol's body mentions.
    pub fn links(&self, id: SymbolId, lowered: &Lowered) -> Links {
        let Entry { file, header, status } = &self.table[id];
        // An alias names a body and not a name, and so may assembly text and LLVM's own lists.
        let binds_locally =
            header.kind == Kind::Alias || matches!(header.rooting, Rooting::Needed(_));
        let is_unlinked = self.is_discarded(id, lowered)
            || status.dropped_exports.iter().any(|&at| header.exports[at as usize].on_demand);
        let (names, mut namesakes) = (&lowered.names, Vec::new());
        let targets = names.slots().map(|slot| {
            if is_unlinked {
                return None;
            }
            let (key, mut keep) = (names.key(slot), |other| namesakes.push((slot, other)));
            let target = self.resolve(*file, key, binds_locally, &mut keep);
            if !names.is_required(slot) && self.find(*file, key).is_none() {
                self.follow(*file, key, &mut keep);
            }
            target
        });
        let (targets, own) = (targets.collect(), self.target(id));
        Links {
            own,
            is_root: self.root(id).is_some(),
            is_open: own.is(TargetFlags::OPEN) || lowered.body.flags.contains(BodyFlags::FROZEN),
            targets,
            namesakes: namesakes.into(),
            keeps: self.requirements(id),
            libcalls: self.libcalls_of(&lowered.body),
        }
    }

    /// What a name in a file stands for, and through `keep` what else its use keeps alive.
    pub(super) fn resolve(
        &self,
        file: usize,
        key: &[u8],
        binds_locally: bool,
        keep: &mut impl FnMut(SymbolId),
    ) -> Option<Target> {
        let local = self.find(file, key);
        let linkage = local.map_or(Linkage::Elsewhere, |local| self.table[local].header.linkage);
        let is_final = matches!(linkage, Linkage::Private | Linkage::Strong);
        let global = if is_final { None } else { self.table.global(key) };
        let Some(global) = global else { return local.map(|local| self.target(local)) };

        // Members that are left out still use each other, which explains why they are dead.
        let lazy =
            || global.lazy.filter(|_| linkage == Linkage::Elsewhere && self.is_left_out(file));
        let chosen = global.candidates.first().copied().or_else(lazy).or(local)?;
        let mut target = self.target(chosen);
        if global.is_strong && global.candidates.len() > 1 {
            global.candidates[1..].iter().copied().for_each(&mut *keep);
            target.flags = target.flags.difference(TargetFlags::EXACT) | TargetFlags::OPEN;
        }
        if global.candidates.len() > 1 {
            target.flags -= TargetFlags::PORTABLE;
        }
        target.flags.set(TargetFlags::FOREIGN, Some(chosen) != local);
        if let Some(local) = local.filter(|&local| local != chosen) {
            // A caller was compiled against the promises of its own file's declaration.
            let declared = &self.table[local].header;
            target.effects = declared.effects;
            target.flags.set(TargetFlags::NEVER_RETURNS, declared.never_returns);
            if declared.returns_twice {
                target.flags |= TargetFlags::RETURNS_TWICE;
            }
            if !self.is_copy(local) && (binds_locally || self.overrider(local).is_none()) {
                keep(local);
            }
        }
        Some(target)
    }

    fn libcalls_of(&self, body: &Body) -> Box<[(Libcalls, SymbolId)]> {
        if self.libcalls.is_empty() {
            return Box::default();
        }
        let families: Libcalls = body.ops.iter().map(|op| op.libcalls).collect();
        let routines = self.libcalls.iter().map(|&id| (self.table[id].header.libcall, id));
        routines.filter(|&(family, _)| families.intersects(family)).collect()
    }

    /// Whether a symbol stays for the code generator's sake, but only with certain operations.
    pub(super) fn is_libcall(&self, id: SymbolId) -> bool {
        let Entry { file, header, status } = &self.table[id];
        !header.libcall.is_empty()
            && status.implied_by.is_some()
            && status.root.is_none()
            && !self.is_left_out(*file)
            && self.overrider(id).is_none()
    }

    /// What stays with a symbol although its body does not mention it.
    fn requirements(&self, id: SymbolId) -> Box<[SymbolId]> {
        let (Entry { file, header, .. }, mut required) = (&self.table[id], Vec::new());
        if let Some(global) = self.global_of(header) {
            match global.candidates[..] {
                [first, ref copies @ ..] if first == id && !global.is_strong => {
                    required.extend(copies.iter().filter(|&&copy| self.is_copy(copy)))
                }
                [first, ..] if self.is_copy(id) || self.is_native_reference_to_ir(id) => {
                    required.push(first)
                }
                _ => {}
            }
        }
        if header.linkage == Linkage::Elsewhere {
            self.follow(*file, &header.key, &mut |other| required.push(other));
        }
        if header.linkage != Linkage::Private {
            self.keep_wrapper(*file, &header.key, &mut |other| required.push(other));
        }
        required.sort_unstable();
        required.dedup();
        required.into()
    }

    fn target(&self, id: SymbolId) -> Target {
        let (header, is_root) = (&self.table[id].header, self.root(id).is_some());
        let is_visible = header.linkage != Linkage::Private;
        let is_redirected = is_visible && self.is_redirected(&header.key);
        let is_final = !is_redirected && self.is_final(id, is_root);
        let is_used_outside = || !self.is_closed() || self.is_used_natively(header);
        let is_open = is_root || header.pinned || !is_final || is_visible && is_used_outside();
        let mut flags = TargetFlags::empty();
        flags.set(TargetFlags::EXACT, is_final && header.kind != Kind::Alias);
        flags.set(TargetFlags::OPEN, is_open);
        flags.set(TargetFlags::GLOBAL, header.holds_data());
        flags.set(TargetFlags::IMMUTABLE, header.immutable);
        flags.set(TargetFlags::NON_NULL, header.non_null);
        flags.set(TargetFlags::PORTABLE, header.portable);
        flags.set(TargetFlags::RETURNS_TWICE, header.returns_twice);
        flags.set(TargetFlags::NEVER_RETURNS, header.never_returns && !is_redirected);
        flags.set(TargetFlags::HOLDS_POINTERS, header.holds_pointers);
        flags.set(TargetFlags::WEAK, header.linkage == Linkage::Weak);
        let is_provided = || self.options.roots.scripts.provides(&header.key);
        let is_known = header.routine != Routine::Unknown && !is_redirected && !is_provided();
        let routine = if is_known { header.routine } else { Routine::Unknown };
        Target { id, ty: header.ty, effects: header.effects, routine, flags }
    }

    /// Whether the definition is the one that will run.
    fn is_final(&self, id: SymbolId, is_root: bool) -> bool {
        let header = &self.table[id].header;
        let is_trusted = match header.exactness {
            Exactness::Always => true,
            Exactness::InClosedWorld => {
                self.is_closed() && !is_root && !self.options.rules_add_roots
            }
            Exactness::Never => false,
        };
        is_trusted
            && (matches!(header.kind, Kind::Function | Kind::Alias) || header.holds_data())
            && match header.linkage {
                Linkage::Private | Linkage::Strong => true,
                Linkage::Weak => self.global_of(header).is_none_or(|it| it.candidates[..] == [id]),
                Linkage::Elsewhere => false,
            }
    }

    pub(super) fn find_root(&self, id: SymbolId) -> Option<RootReason> {
        let Entry { file, header, status } = &self.table[id];
        if self.is_left_out(*file) {
            return None;
        }
        if self.is_native_reference_to_ir(id) {
            return Some(RootReason::Needed("its native object is linked as it is"));
        }
        // A linker script may keep a support routine that no operation needs.
        let is_on_demand = |by| !header.libcall.is_empty() && by != ImpliedBy::Placement;
        let reason = match status.implied_by {
            Some(by) if !self.may_be_used_by(by, *file) || is_on_demand(by) => {
                (header.linkage != Linkage::Private && !self.is_closed())
                    .then_some(RootReason::Visible)
            }
            _ => status.claim,
        };
        let needed = if self.selection.loaders.contains(&id) {
            Some("it loads an archive member that has other effects")
        } else {
            self.overrides_native_default(id).then_some("it overrides a native object's default")
        };
        reason.filter(|_| self.overrider(id).is_none()).or(needed.map(RootReason::Needed))
    }

    fn is_native(&self, id: SymbolId) -> bool {
        self.files[self.table[id].file].is_native
    }

    fn is_used_natively(&self, header: &Header) -> bool {
        self.selection.has_native && self.global_of(header).is_some_and(|it| it.is_used_natively)
    }

    /// Without such a definition in IR the program would still link, and run the default instead.
    fn overrides_native_default(&self, id: SymbolId) -> bool {
        let header = &self.table[id].header;
        let is_default = |&other: &SymbolId| {
            let Entry { file, header, .. } = &self.table[other];
            self.is_native(other)
                && header.linkage != Linkage::Elsewhere
                && !self.is_left_out(*file)
        };
        !self.is_native(id)
            && self.is_used_natively(header)
            && self.definition(&header.key) == Some(id)
            && self.same_name(id).iter().any(is_default)
    }

    /// The definition that prevails over a weak native one, for coming first in a native file.
    fn earlier_native(&self, id: SymbolId) -> Option<SymbolId> {
        let Entry { file, header, .. } = &self.table[id];
        let is_weak = self.is_native(id) && header.linkage == Linkage::Weak;
        let first =
            (is_weak && !self.is_left_out(*file)).then(|| self.definition(&header.key))??;
        let is_loaded = self.selection.files[self.table[first].file] == Inclusion::Loaded;
        (first != id && self.is_native(first) && is_loaded && !self.table.has_conflicts())
            .then_some(first)
    }

    /// Whether a symbol is in a native comdat of which the linker takes another file's copy.
    fn is_discarded(&self, id: SymbolId, lowered: &Lowered) -> bool {
        let Entry { file, header, .. } = &self.table[id];
        let groups = lowered.body.symbol_uses.iter().filter(|it| it.kind == UseKind::Member);
        let groups = groups.filter_map(|it| self.find(*file, lowered.names.key(it.slot)));
        header.link_flags.contains(LinkFlags::COMDAT)
            && groups.chain([id]).any(|it| self.earlier_native(it).is_some())
    }

    /// Native code says what it uses, so only IR and what is missing from the link can add to that.
    fn may_be_used_by(&self, by: ImpliedBy, file: usize) -> bool {
        let (file, selection) = (&self.files[file], &self.selection);
        let is_runtime_unseen = selection.has_ir || selection.has_unresolved;
        match by {
            _ if !file.is_native => true,
            ImpliedBy::CodeGenerator | ImpliedBy::Optimizer => selection.has_ir,
            ImpliedBy::Runtime => is_runtime_unseen,
            ImpliedBy::Replacement => is_runtime_unseen && !file.is_member,
            ImpliedBy::Section | ImpliedBy::Placement => true,
        }
    }

    /// Native code is not pruned, so even its dead parts need their definitions in order to link.
    fn is_native_reference_to_ir(&self, id: SymbolId) -> bool {
        let Entry { file, header, .. } = &self.table[id];
        if !self.is_native(id) || header.linkage != Linkage::Elsewhere || !self.selection.has_ir {
            return false;
        }
        let is_ir = |id: SymbolId| !self.is_native(id);
        let mut found = self.definition(&header.key).is_some_and(is_ir);
        self.follow(*file, &header.key, &mut |other| found |= is_ir(other));
        found
    }

    fn global_of(&self, header: &Header) -> Option<&Global> {
        (header.linkage != Linkage::Private).then(|| self.table.global(&header.key))?
    }

    /// Whether a file is an archive member that is not loaded.
    pub fn is_left_out(&self, file: usize) -> bool {
        self.selection.files[file] == Inclusion::LeftOut
    }

    /// The prevailing definition of a name, in a program of several files.
    pub fn definition(&self, key: &[u8]) -> Option<SymbolId> {
        self.table.global(key)?.candidates.first().copied()
    }

    /// Whether a weak definition is one of several that the linker may pick, and not the first.
    pub fn is_copy(&self, id: SymbolId) -> bool {
        let Entry { file, header, .. } = &self.table[id];
        let is_copy = |global: &Global| !global.is_strong && global.candidates.first() != Some(&id);
        header.linkage != Linkage::Elsewhere
            && !self.is_left_out(*file)
            && self.global_of(header).is_some_and(is_copy)
            && self.overrider(id).is_none()
    }

    /// The definition for whose sake this weak one can go. Where definitions conflict the
    /// files are several programs, some of which may still use the weak one.
    pub fn overrider(&self, id: SymbolId) -> Option<SymbolId> {
        let Entry { file, header, .. } = &self.table[id];
        let can_go = header.link_flags.contains(LinkFlags::REPLACEABLE)
            && !self.table.has_conflicts()
            && !self.is_left_out(*file);
        let global = can_go.then(|| self.global_of(header))??;
        if global.is_strong {
            return global.candidates.first().copied();
        }
        self.earlier_native(id).filter(|_| !header.link_flags.contains(LinkFlags::COMDAT))
    }

    /// The definitions and declarations of a symbol's name in all files.
    pub fn same_name(&self, id: SymbolId) -> &[SymbolId] {
        self.table.global(&self.table[id].header.key).map_or(&[], |global| &global.symbols)
    }

    /// Whether a symbol only declares what another input defines.
    pub fn is_defined_elsewhere(&self, id: SymbolId) -> bool {
        let Entry { file, header, .. } = &self.table[id];
        let is_defined = |global: &Global| {
            !global.candidates.is_empty() || global.lazy.is_some() && self.is_left_out(*file)
        };
        header.linkage == Linkage::Elsewhere && self.global_of(header).is_some_and(is_defined)
    }

    /// The first of `ids` that is a second strong definition, with the one before it.
    pub fn conflict(
        &self,
        mut ids: impl Iterator<Item = SymbolId>,
    ) -> Option<(SymbolId, SymbolId)> {
        let conflict = |id: SymbolId| {
            let Entry { file, header, .. } = &self.table[id];
            let is_strong = header.linkage == Linkage::Strong
                && self.selection.files[*file] == Inclusion::Loaded;
            let first = is_strong.then(|| self.definition(&header.key))??;
            (first != id).then_some((id, first))
        };
        self.table.has_conflicts().then(|| ids.find_map(conflict))?
    }
}
