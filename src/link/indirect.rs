//! Names that the linker ties to other symbols: those of `--wrap`, import pointers, the bounds of
//! sections, and those that a script provides.
//!
//! The linker's flags are not known here, so such a name keeps both what it would mean with the
//! flag and what it would mean without.

use rustc_hash::{FxHashMap, FxHashSet};

use super::archives::Inclusion;
use super::table::Entry;
use super::{LinkOptions, Linker};
use crate::ir::{Header, Key, Linkage, SymbolId};

const WRAP: &[u8] = b"__wrap_";
const REAL: &[u8] = b"__real_";

#[derive(Default)]
pub struct IndirectNames {
    /// The declarations whose names lead to other symbols.
    declarations: FxHashSet<SymbolId>,
    /// How many symbols show that each name is wrapped.
    wrapped: FxHashMap<Key, usize>,
    /// The symbols of each section whose bounds have names.
    sections: FxHashMap<Key, FxHashSet<SymbolId>>,
}

impl IndirectNames {
    pub fn update(&mut self, options: &LinkOptions, id: SymbolId, header: &Header, has_come: bool) {
        let list = |set: &mut FxHashSet<_>| if has_come { set.insert(id) } else { set.remove(&id) };
        let is_provided = || options.roots.scripts.provides(&header.key);
        if header.linkage == Linkage::Elsewhere && (is_indirect(&header.key) || is_provided()) {
            list(&mut self.declarations);
        }
        if let Some(section) = header.section.as_deref().and_then(bounded_section) {
            list(self.sections.entry(section).or_default());
        }
        if let Some(wrapped) =
            wrapped_by(&header.key).filter(|_| header.linkage != Linkage::Private)
        {
            let count = self.wrapped.entry(wrapped.into()).or_default();
            *count = if has_come { *count + 1 } else { *count - 1 };
            if *count == 0 {
                self.wrapped.remove(wrapped);
            }
        }
    }

    pub fn declarations(&self) -> impl Iterator<Item = SymbolId> {
        self.declarations.iter().copied()
    }

    pub fn is_wrapped(&self, key: &[u8]) -> bool {
        self.wrapped.contains_key(key)
    }
}

fn is_indirect(key: &[u8]) -> bool {
    other_names(key).next().is_some() || section_of_bound(key).is_some()
}

/// The `f` of `__wrap_f` or `__real_f`.
pub fn wrapped_by(key: &[u8]) -> Option<&[u8]> {
    key.strip_prefix(WRAP).or_else(|| key.strip_prefix(REAL))
}

pub fn wrapper_of(key: &[u8]) -> Key {
    WRAP.iter().chain(key).copied().collect()
}

/// Byte 1 marks a name that is written as the assembler sees it.
fn verbatim(key: &[u8]) -> &[u8] {
    key.strip_prefix(&[1]).unwrap_or(key)
}

/// The names that a reference to this one may end up at. On 32-bit Windows, the name within that
/// of an import pointer has an underscore more.
pub fn other_names(key: &[u8]) -> impl Iterator<Item = &[u8]> {
    let imported = verbatim(key).strip_prefix(b"__imp_");
    let undecorated = imported.and_then(|name| name.strip_prefix(b"_"));
    [key.strip_prefix(REAL), key.strip_prefix(&[1]), imported, undecorated].into_iter().flatten()
}

/// The section that `__start_NAME`, or Mach-O's `section$start$SEGMENT$NAME`, is a bound of.
fn section_of_bound(key: &[u8]) -> Option<&[u8]> {
    let prefixes = ["__start_", "__stop_", "section$start$", "section$end$"];
    prefixes.iter().find_map(|prefix| verbatim(key).strip_prefix(prefix.as_bytes()))
}

/// A section as the names of its bounds spell it, if it has any.
fn bounded_section(section: &str) -> Option<Key> {
    let name = section.split(',').take(2).map(str::trim).collect::<Vec<_>>().join("$");
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$".contains(&byte));
    is_word.then(|| name.as_bytes().into())
}

impl Linker {
    /// Visits the symbols that the linker may give an undefined name in a file the address of.
    pub(super) fn follow(&self, file: usize, key: &[u8], keep: &mut impl FnMut(SymbolId)) {
        let names = other_names(key).chain(self.provided_by(key));
        names.for_each(|name| self.keep_named(file, name, keep));
        let members = section_of_bound(key).and_then(|name| self.indirect.sections.get(name));
        let mut members: Vec<_> = members.into_iter().flatten().copied().collect();
        members.sort_unstable();
        members.into_iter().filter(|&id| !self.is_left_out(self.table[id].file)).for_each(keep);
    }

    pub(super) fn keep_wrapper(&self, file: usize, key: &[u8], keep: &mut impl FnMut(SymbolId)) {
        if self.indirect.is_wrapped(key) {
            self.keep_named(file, &wrapper_of(key), keep);
        }
    }

    fn keep_named(&self, file: usize, key: &[u8], keep: &mut impl FnMut(SymbolId)) {
        let local = self.find(file, key).map(|id| self.table[id].header.linkage);
        let named = match local {
            Some(Linkage::Private) => self.definition(key),
            _ => self.resolve(file, key, false, keep).map(|target| target.id),
        };
        named.into_iter().for_each(keep);
    }

    /// The names that a script's `PROVIDE` makes one stand for, unless an input defines that.
    pub(super) fn provided_by<'a>(&'a self, key: &'a [u8]) -> Vec<&'a [u8]> {
        let defines = |&id: &SymbolId| {
            let Entry { file, header, .. } = &self.table[id];
            header.linkage != Linkage::Elsewhere && self.selection.files[*file] == Inclusion::Loaded
        };
        let is_undefined = |key: &[u8]| !self.table.with_key(key).iter().any(defines);
        let scripts = &self.options.roots.scripts;
        if !scripts.provides(key) {
            return Vec::new();
        }
        scripts.with_provided([key], is_undefined).split_off(1)
    }

    /// Whether a name needs no definition in any input.
    pub(super) fn is_defined_by_linker(&self, key: &[u8]) -> bool {
        const RESERVED: &str =
            "_GLOBAL_OFFSET_TABLE_ _DYNAMIC _TLS_MODULE_BASE_ __dso_handle end _end
            etext _etext edata _edata __bss_start __ehdr_start __executable_start __global_pointer$
            __preinit_array_start __preinit_array_end __init_array_start __init_array_end
            __fini_array_start __fini_array_end __exidx_start __exidx_end";
        is_indirect(key)
            || self.options.roots.scripts.defines(key)
            || RESERVED.split_ascii_whitespace().any(|name| name.as_bytes() == key)
    }

    /// Whether the linker may send the uses of a name somewhere else.
    pub(super) fn is_redirected(&self, key: &[u8]) -> bool {
        self.indirect.is_wrapped(key) || self.options.roots.scripts.assigns(key)
    }
}
