//! Components: the definitions that link their core modules to each other and to the host.
//!
//! Each definition is a symbol that uses those whose indices it holds. An import of a core module
//! uses whatever its instantiations supply, so one graph spans the whole file. Functions, instances
//! and aliases of core items may go. Types, values, modules, nested components and core instances
//! always stay.

mod indices;
mod read;
mod write;

use std::ops::Range;

use rustc_hash::FxHashMap;
use wasm_encoder::ComponentSectionId;
use wasmparser::WasmFeatures;

use super::space::{Qualified, Space};
use crate::ir::{Export, Header, Kind, Rooting, UseKind};

const FEATURES: WasmFeatures = super::FEATURES
    .union(WasmFeatures::COMPONENT_MODEL)
    .union(WasmFeatures::CM_VALUES)
    .union(WasmFeatures::CM_NESTED_NAMES)
    .union(WasmFeatures::CM_ASYNC)
    .union(WasmFeatures::CM_ASYNC_STACKFUL)
    .union(WasmFeatures::CM_MORE_ASYNC_BUILTINS)
    .union(WasmFeatures::CM_THREADING)
    .union(WasmFeatures::CM_ERROR_CONTEXT)
    .union(WasmFeatures::CM_FIXED_LENGTH_LISTS)
    .union(WasmFeatures::CM_GC)
    .union(WasmFeatures::CM_MAP)
    .union(WasmFeatures::CM_IMPLEMENTS)
    .union(WasmFeatures::CM_CANON_NAMES)
    .union(WasmFeatures::CM_FORWARD)
    .union(WasmFeatures::CM_ACCESSORS);

/// An index space of a component whose items may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Sort {
    Core(Space),
    Function,
    Instance,
}

/// The definition behind each index of one component.
type Spaces = FxHashMap<Sort, Vec<u32>>;

/// A component, with all that are nested in it.
#[derive(Default)]
pub(super) struct Component {
    /// In the order of the file.
    pieces: Vec<Piece>,
    definitions: Vec<Definition>,
    /// For each component, in the order of their starts.
    spaces: Vec<Spaces>,
    /// The uses that cross the border of a module, or lie outside all modules.
    links: FxHashMap<Qualified, Vec<(UseKind, Qualified)>>,
}

/// A section, or the start or end of a component. A range covers the section's id and size too.
enum Piece {
    Open { scope: usize },
    Close,
    Module(usize),
    Definitions { id: ComponentSectionId, whole: Range<usize>, members: Range<usize> },
    Custom { name: Box<str>, whole: Range<usize>, data: usize },
    Other(Range<usize>),
}

/// One entry of a section.
struct Definition {
    range: Range<usize>,
    name: Box<str>,
    kind: Kind,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It stays and keeps nothing alive, so it needs no symbol.
    Filler,
    /// It stays if something that stays uses it.
    Optional,
    Needed(&'static str),
    /// An export of the outermost component, which the user may choose as a root.
    Export,
    /// Such an export that other definitions use, so that it may have to stay with them.
    UsedExport,
}

impl Component {
    pub fn links(&self, user: Qualified) -> &[(UseKind, Qualified)] {
        self.links.get(&user).map_or(&[], Vec::as_slice)
    }

    /// The component's own symbols, with their bytes.
    pub fn symbols(&self) -> impl Iterator<Item = (Range<usize>, Header)> {
        let definitions = (0..).zip(&self.definitions).filter(|(_, it)| it.role != Role::Filler);
        definitions.map(|(number, Definition { range, name, kind, role })| {
            let mut header = Header::new(Qualified::definition(number).key(), name.clone(), *kind);
            match *role {
                Role::Needed(reason) => header.rooting = Rooting::Needed(reason),
                Role::UsedExport => header.rooting = Rooting::Visible,
                Role::Export => {
                    let name = name.clone();
                    let export = Export { name, alias: None, stays: None, on_demand: false };
                    header.exports = [export].into();
                }
                Role::Filler | Role::Optional => {}
            }
            (range.clone(), header)
        })
    }

    pub fn has_definition_at(&self, offset: usize) -> bool {
        let before = self.definitions.partition_point(|it| it.range.start <= offset);
        let last = self.definitions[..before].last();
        last.is_some_and(|it| it.role != Role::Filler && it.range.contains(&offset))
    }

    /// The name and size of each that is outside the modules.
    pub fn custom_sections(&self) -> impl Iterator<Item = (&str, usize)> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Custom { name, whole, .. } => Some((&**name, whole.len())),
            _ => None,
        })
    }
}
