//! The exports that a host calls by convention, and the symbol that holds each export.
//!
//! Most exports belong to the symbol of their item. One whose fate matters apart from its item's
//! gets a symbol of its own: it is needed only along with an import, a script or another export, or it makes
//! something else needed. So does each export of a module in a component, where no convention holds.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::layout::{Export, Layout};
use super::space::{Space, Symbol};
use crate::formats::script::{Usage, is_bindgen_name};

const TOOLCHAIN: &str = "the toolchain needs it";
const ALLOCATOR: &str = "the host allocates the arguments and results of calls with it";
const DESTRUCTOR: &str = "the host drops resources with it";
const SNAPSHOT: &str = "Wizer runs it to take or resume a snapshot";

/// The exports that a host may call whatever else the module holds. `*` stands for any text.
const ALWAYS: &[(&str, &str)] = &[
    ("__*", TOOLCHAIN),
    ("_initialize", TOOLCHAIN),
    ("cm32p2_initialize", TOOLCHAIN),
    ("cabi_*realloc", ALLOCATOR),
    ("cm32p2_realloc", ALLOCATOR),
    ("canonical_abi_realloc", ALLOCATOR),
    ("canonical_abi_free", ALLOCATOR),
    ("proxy_on_memory_allocate", ALLOCATOR),
    ("canonical_abi_drop_*", DESTRUCTOR),
    ("proxy_abi_version_*", "the host reads the interface's version from its name"),
    ("interface_version_*", "the host reads the interface's version from its name"),
    ("asyncify_*", "the host suspends and resumes calls with it"),
    ("wizer.*", SNAPSHOT),
    ("wizer-initialize", SNAPSHOT),
];

/// The exports with which wasm-bindgen's glue calls and drops closures, in its several versions.
const CLOSURE_SHIMS: &[&str] =
    &["closure*_externref_shim", "_dyn_core__ops__function__Fn*", "wasm_bindgen_*"];

/// An export that the host needs while the module has something else. In `export`, a `*` stands
/// for the text that it matched in `with`.
struct Companion {
    with: &'static str,
    export: &'static str,
    reason: &'static str,
}

const fn companion(with: &'static str, export: &'static str, reason: &'static str) -> Companion {
    Companion { with, export, reason }
}

const LOADER: &str = "the loader resolves an import to it";
const THREAD: &str = "the host starts each new thread at it";
const INVOKE: &str = "Emscripten's `invoke` functions call it";
const WORKER: &str = "Emscripten's workers call it";
const GO: &str = "Go's runtime in the host calls it";

/// By the import's module and field, joined by a dot.
const WITH_IMPORT: &[Companion] = &[
    companion("GOT.func.*", "*", LOADER),
    companion("GOT.mem.*", "*", LOADER),
    companion("wasi.thread-spawn", "wasi_thread_start", THREAD),
    companion("wasi.thread_spawn", "wasi_thread_start", THREAD),
    companion("wasix_32v1.thread_spawn*", "wasi_thread_start", THREAD),
    companion("wasix_64v1.thread_spawn*", "wasi_thread_start", THREAD),
    companion("env.invoke_*", "dynCall_*", INVOKE),
    companion("env.invoke_*", "setThrew", INVOKE),
    companion("env.invoke_*", "stackSave", INVOKE),
    companion("env.invoke_*", "stackRestore", INVOKE),
    companion("env.invoke_*", "emscripten_stack_get_current", INVOKE),
    companion("env.invoke_*", "_emscripten_stack_restore", INVOKE),
    companion("env.__pthread_create_js", "_emscripten_thread_init", WORKER),
    companion("env.__pthread_create_js", "_emscripten_thread_exit", WORKER),
    companion("env.__pthread_create_js", "_emscripten_thread_free_data", WORKER),
    companion("env.__pthread_create_js", "_emscripten_tls_init", WORKER),
    companion("env.__pthread_create_js", "_emscripten_check_mailbox", WORKER),
    companion("env.__pthread_create_js", "emscripten_stack_set_limits", WORKER),
    companion("env.__pthread_create_js", "pthread_self", WORKER),
    companion("gojs.*", "resume", GO),
    companion("gojs.*", "getsp", GO),
    companion("gojs.*", "go_scheduler", GO),
    companion("go.*", "resume", GO),
    companion("go.*", "getsp", GO),
];

/// A shared library calls through an import those of its own functions that another may override.
const IN_SHARED_LIBRARY: Companion = companion("env.*", "*", LOADER);

const POST_RETURN: &str = "the host calls it after a call, to free the results";

const WITH_EXPORT: &[Companion] = &[
    companion("*", "cabi_post_*", POST_RETURN),
    companion("cm32p2|*", "cm32p2|*_post", POST_RETURN),
    companion("[async-lift]*", "[callback][async-lift]*", "the host resumes a call with it"),
    companion("interface_version_*", "allocate", ALLOCATOR),
    companion("interface_version_*", "deallocate", ALLOCATOR),
];

/// The text that the pattern's `*` stands for, if the name fits.
fn capture<'a>(pattern: &str, name: &'a str) -> Option<&'a str> {
    match pattern.split_once('*') {
        Some((before, after)) => name.strip_prefix(before)?.strip_suffix(after),
        None => (pattern == name).then_some(""),
    }
}

/// Why a host may call an export of this name though no application does. An app includes the
/// glue, which is all that calls wasm-bindgen's.
pub(super) fn convention(name: &str, has_app: bool) -> Option<&'static str> {
    if is_bindgen_name(name) || CLOSURE_SHIMS.iter().any(|it| capture(it, name).is_some()) {
        return (!has_app).then_some(TOOLCHAIN);
    }
    let is_destructor =
        name.contains("[dtor]") || name.starts_with("cm32p2|") && name.ends_with("_dtor");
    let listed = ALWAYS.iter().find(|(pattern, _)| capture(pattern, name).is_some());
    listed.map(|&(_, reason)| reason).or(is_destructor.then_some(DESTRUCTOR))
}

/// What an export lets the host see. With a table or memory, that is its contents too.
pub(super) fn shown(export: &Export) -> Symbol {
    match export.space {
        Space::Table => Symbol::Entries(export.index),
        Space::Memory => Symbol::Contents(export.index),
        space => Symbol::Item(space, export.index),
    }
}

/// Exports go by their positions in the export section.
#[derive(Default)]
pub(super) struct Exports {
    /// Those with a symbol of their own, each with the reason why something may need it.
    separate: BTreeMap<u32, Option<&'static str>>,
    /// For an import or a separate export, the exports that it needs.
    companions: FxHashMap<Symbol, Vec<u32>>,
}

impl Exports {
    pub fn new(layout: &Layout, usage: &Usage) -> Self {
        let mut exports = Self::default();
        if layout.is_in_component() {
            exports.separate.extend((0..layout.exports.len() as u32).map(|it| (it, None)));
            return exports;
        }
        exports.separate.extend(usage.exports().map(|position| (position, None)));
        let mut by_name = FxHashMap::default();
        for (position, export) in (0..).zip(&layout.exports) {
            if let Space::Function | Space::Global = export.space {
                by_name.insert(&*export.name, position);
            }
            if !matches!(export.space, Space::Table | Space::Memory)
                && layout.references.are_passed(export.space, export.index)
            {
                exports.separate.insert(position, None);
            }
        }
        let needed = |companion: &Companion, name: &str| {
            let export = companion.export.replace('*', capture(companion.with, name)?);
            Some((*by_name.get(&*export)?, companion.reason))
        };

        let is_shared_library = layout.custom("dylink.0").or(layout.custom("dylink")).is_some();
        let with_import = WITH_IMPORT.iter().chain(is_shared_library.then_some(&IN_SHARED_LIBRARY));
        for entry in layout.entries.iter().filter(|entry| entry.imported) {
            let names = layout.import(entry).and_then(|import| import.names(&layout.binary));
            let name = names.map(|(module, field)| format!("{module}.{field}")).unwrap_or_default();
            for found in with_import.clone().filter_map(|companion| needed(companion, &name)) {
                exports.add_companion(Symbol::Item(entry.space, entry.index), found);
            }
        }
        for (&name, &position) in &by_name {
            for found in WITH_EXPORT.iter().filter_map(|companion| needed(companion, name)) {
                exports.separate.entry(position).or_default();
                exports.add_companion(Symbol::Export(position), found);
            }
        }
        exports
    }

    fn add_companion(&mut self, of: Symbol, (position, reason): (u32, &'static str)) {
        self.separate.insert(position, Some(reason));
        self.companions.entry(of).or_default().push(position);
    }

    /// The symbol whose header lists the export.
    pub fn holder(&self, layout: &Layout, position: u32) -> Symbol {
        if self.separate.contains_key(&position) {
            Symbol::Export(position)
        } else {
            shown(&layout.exports[position as usize])
        }
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.separate.keys().copied().map(Symbol::Export)
    }

    /// Why the host needs the export while something else is live.
    pub fn demand(&self, position: u32) -> Option<&'static str> {
        *self.separate.get(&position)?
    }

    pub fn companions(&self, of: Symbol) -> impl Iterator<Item = Symbol> {
        self.companions.get(&of).into_iter().flatten().copied().map(Symbol::Export)
    }
}
