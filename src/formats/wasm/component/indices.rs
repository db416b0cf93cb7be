//! Visits or replaces the indices in one definition, by having wasm-encoder encode it again.
//!
//! The same walk thus finds a definition's uses and renumbers it, and the two cannot disagree.

use std::convert::Infallible;

use wasm_encoder::reencode::{self, Reencode, ReencodeComponent};
use wasm_encoder::{ComponentSectionId, ComponentStartSection, Encode};
use wasmparser::{BinaryReader, ComponentStartFunction, ComponentType, Instance, SectionLimited};

use super::{FEATURES, Sort};
use crate::formats::ParseError;
use crate::formats::wasm::fragment::number_len;
use crate::formats::wasm::space::Space;

type Result<T> = std::result::Result<T, reencode::Error>;

/// Gives the new number of an index, or `None` if its item is gone.
struct Renumber<F>(F);

/// The definition with its indices replaced. One whose item is gone becomes invalid, but for an
/// export of a core instance, which is left out.
pub(super) fn renumbered(
    section: ComponentSectionId,
    definition: &[u8],
    new: impl FnMut(Sort, u32) -> Option<u32>,
) -> std::result::Result<Vec<u8>, ParseError> {
    let encoded = Renumber(new).definition(section, definition);
    encoded.map_err(|error| ParseError::new(0, error.to_string()))
}

impl<F: FnMut(Sort, u32) -> Option<u32>> Renumber<F> {
    fn index(&mut self, sort: Sort, index: u32) -> u32 {
        self.0(sort, index).unwrap_or(u32::MAX)
    }

    fn definition(&mut self, id: ComponentSectionId, bytes: &[u8]) -> Result<Vec<u8>> {
        use ComponentSectionId as Id;
        let (mut own, alone) =
            (BinaryReader::new_features(bytes, 0, FEATURES), [&[1], bytes].concat());
        let section = BinaryReader::new_features(&alone, 0, FEATURES);
        match id {
            Id::Alias => {
                entry(|out| self.parse_component_alias_section(out, SectionLimited::new(section)?))
            }
            Id::Instance => entry(|out| self.parse_component_instance(out, own.read()?)),
            Id::CanonicalFunction => entry(|out| self.parse_component_canonical(out, own.read()?)),
            Id::Export => entry(|out| self.parse_component_export(out, own.read()?)),
            Id::CoreInstance => {
                let mut instance = own.read()?;
                if let Instance::FromExports(exports) = &mut instance {
                    let kept = exports.iter().copied();
                    *exports = kept
                        .filter(|it| self.0(Sort::Core(it.kind.into()), it.index).is_some())
                        .collect();
                }
                entry(|out| self.parse_instance(out, instance))
            }
            // Any other type has index spaces of its own.
            Id::Type if matches!(own.read()?, ComponentType::Resource { .. }) => {
                entry(|out| self.parse_component_type_section(out, SectionLimited::new(section)?))
            }
            Id::Start => {
                let ComponentStartFunction { func_index, arguments: args, results } = own.read()?;
                let function_index = self.index(Sort::Function, func_index);
                Ok(contents(&ComponentStartSection { function_index, args, results }))
            }
            _ => Ok(bytes.to_vec()),
        }
    }
}

fn contents(section: &impl Encode) -> Vec<u8> {
    let mut bytes = Vec::new();
    section.encode(&mut bytes);
    bytes.split_off(number_len(&bytes))
}

/// The bytes of the one entry that `fill` adds to a section.
fn entry<S: Default + Encode>(fill: impl FnOnce(&mut S) -> Result<()>) -> Result<Vec<u8>> {
    let mut section = S::default();
    fill(&mut section)?;
    Ok(contents(&section).split_off(1))
}

impl<F: FnMut(Sort, u32) -> Option<u32>> Reencode for Renumber<F> {
    type Error = Infallible;

    fn function_index(&mut self, index: u32) -> Result<u32> {
        Ok(self.index(Sort::Core(Space::Function), index))
    }

    fn table_index(&mut self, index: u32) -> Result<u32> {
        Ok(self.index(Sort::Core(Space::Table), index))
    }

    fn memory_index(&mut self, index: u32) -> Result<u32> {
        Ok(self.index(Sort::Core(Space::Memory), index))
    }

    fn global_index(&mut self, index: u32) -> Result<u32> {
        Ok(self.index(Sort::Core(Space::Global), index))
    }

    fn tag_index(&mut self, index: u32) -> Result<u32> {
        Ok(self.index(Sort::Core(Space::Tag), index))
    }
}

impl<F: FnMut(Sort, u32) -> Option<u32>> ReencodeComponent for Renumber<F> {
    fn component_func_index(&mut self, index: u32) -> u32 {
        self.index(Sort::Function, index)
    }

    fn component_instance_index(&mut self, index: u32) -> u32 {
        self.index(Sort::Instance, index)
    }
}
