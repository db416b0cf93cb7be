//! Whether a body with the same bytes still means the same in another version of the module.

use wasmparser::WasmModuleResources;

use super::Module;
use super::sites::Site;
use super::space::Space;

pub(super) fn reads_alike(old: &Module, new: &Module, function: u32, sites: &[Site]) -> bool {
    // Objects and slots are numbered anew by each link.
    let pointers = |module: &Module| {
        module.relocations.within(module.layout.entry(Space::Function, function).range.clone())
    };
    // With equal types before it, a type has the same number in both validators.
    new.layout.type_definitions().starts_with(old.layout.type_definitions())
        && old.detail >= new.detail
        && old.layout.functions[function as usize] == new.layout.functions[function as usize]
        && [old, new].iter().all(|module| pointers(module).is_empty())
        && sites.iter().all(|site| same_item(old, new, site))
}

fn same_item(before: &Module, now: &Module, site: &Site) -> bool {
    let (Some(old), Some(new), index) =
        (&before.layout.resources, &now.layout.resources, site.index)
    else {
        return false;
    };
    let starts_known = |module: &Module| module.layout.globals[index as usize].initial.is_some();
    let is_imported = |module: &Module| module.layout.entry(Space::Function, index).imported;
    match site.space {
        Space::Type => true,
        Space::Function => {
            old.type_index_of_function(index) == new.type_index_of_function(index)
                && is_imported(before) == is_imported(now)
                && before.layout.is_minimal(index) == now.layout.is_minimal(index)
                && before.tables.declaration(index) == now.tables.declaration(index)
                && (new.is_function_referenced(index) || !old.is_function_referenced(index))
        }
        Space::Table => {
            old.table_at(index) == new.table_at(index)
                && before.layout.has_initializer(index) == now.layout.has_initializer(index)
        }
        Space::Memory => old.memory_at(index) == new.memory_at(index),
        Space::Global => {
            old.global_at(index) == new.global_at(index)
                && starts_known(before) == starts_known(now)
        }
        Space::Tag => old.tag_at(index) == new.tag_at(index),
        Space::Element => old.element_type_at(index) == new.element_type_at(index),
        Space::Data => new.data_count().is_some_and(|count| index < count),
    }
}
