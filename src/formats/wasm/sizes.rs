//! Accounts for every byte of a file, by section. The modules of a component share the rows.

use rustc_hash::FxHashMap;
use wasm_encoder::SectionId;

use super::component::Component;
use super::module::Module;
use super::space::{Space, Symbol};
use super::symbol;
use crate::ir::{Header, Kind, Section, Sections, Storage};

/// By the ids of a module's sections. The header has the place of the custom ones, which follow.
const NAMES: [&str; 15] = [
    "header",
    "type section",
    "import section",
    "function section",
    "table section",
    "memory section",
    "global section",
    "export section",
    "start section",
    "element section",
    "code section",
    "data section",
    "data count section",
    "tag section",
    "component",
];
const HEADER: usize = 0;
/// All of a component that is in none of its modules and custom sections.
const COMPONENT: usize = NAMES.len() - 1;

pub(super) fn sections(file: &[u8], modules: &[Module], component: Option<&Component>) -> Sections {
    let empty =
        |name: String| Section { name: name.into(), storage: Storage::File, size: 0, padding: 0 };
    let mut list = Vec::from(NAMES.map(|name| empty(name.into())));
    let mut customs: Vec<_> = component.into_iter().flat_map(Component::custom_sections).collect();
    for section in modules.iter().flat_map(|module| &module.layout.sections) {
        match &section.custom {
            Some((name, _)) => customs.push((name, section.whole.len())),
            None => list[usize::from(section.id)].size += section.whole.len() as u64,
        }
    }
    let mut positions = FxHashMap::default();
    for (name, size) in customs {
        let position = *positions.entry(name).or_insert_with(|| {
            list.push(empty(format!("custom section {name}")));
            list.len() - 1
        });
        list[position].size += size as u64;
    }
    list[HEADER].size = (modules.len() * wasm_encoder::Module::HEADER.len()) as u64;
    list[COMPONENT].size = file.len() as u64 - list.iter().map(|it| it.size).sum::<u64>();
    Sections { is_linked: true, list }
}

/// The position among [`sections`] of the one that holds a symbol's bytes, if it has any.
pub(super) fn section_of(header: &Header) -> Option<usize> {
    let id = match symbol(header) {
        Symbol::Definition(_) => return Some(COMPONENT),
        _ if header.kind == Kind::Dispatch => return None,
        _ if header.kind == Kind::Import => SectionId::Import,
        Symbol::Item(Space::Type, _) => SectionId::Type,
        Symbol::Item(Space::Function, _) => SectionId::Code,
        Symbol::Item(Space::Table, _) => SectionId::Table,
        Symbol::Item(Space::Memory, _) => SectionId::Memory,
        Symbol::Item(Space::Global, _) => SectionId::Global,
        Symbol::Item(Space::Tag, _) => SectionId::Tag,
        Symbol::Item(Space::Element, _) => SectionId::Element,
        Symbol::Item(Space::Data, _) | Symbol::Object(_) => SectionId::Data,
        Symbol::Export(_) => SectionId::Export,
        Symbol::Start => SectionId::Start,
        _ => return None,
    };
    Some(id as usize)
}
