//! The size of each symbol, such that no byte of the program counts twice.

use super::{Explainer, cached};
use crate::analysis::map_all;
use crate::explain::Size;
use crate::explain::graph::Node;
use crate::ir::{Kind, Section, Storage, Unit};

/// A position among the inputs, and one among the sections of that input.
pub type SectionId = (usize, usize);

impl Explainer<'_> {
    /// Bytes only if all code is counted in them.
    pub(crate) fn unit(&self) -> Unit {
        let mut units = (0..self.snapshot.file_count()).map(|file| self.snapshot.unit(file));
        let is_binary = units.len() > 0 && units.all(|unit| unit == Unit::Bytes);
        if self.measured.is_some() || is_binary { Unit::Bytes } else { Unit::Operations }
    }

    /// Whether the linker would drop this definition for another, as it does with all but one copy
    /// of an inline function.
    pub(super) fn is_spare_copy(&self, node: Node) -> bool {
        self.snapshot.is_copy(self.id(node))
    }

    pub(super) fn sizes(&self) -> &[Size] {
        cached::<Vec<_>>(&self.sizes, || {
            let unit = self.unit();
            let is_native = |file| {
                let sections = self.snapshot.sections(file);
                sections.is_some_and(|all| all.list.iter().all(|it| it.storage != Storage::File))
            };
            let has_flash = self.measured.as_ref().map_or_else(
                || unit == Unit::Bytes && (0..self.snapshot.file_count()).all(is_native),
                |measured| measured.sections.is_linked,
            );
            let nothing = Size {
                flash: has_flash.then_some(0),
                ram: has_flash.then_some(0),
                ..Size::default()
            };
            map_all(&self.ids, |&id| {
                let node = self.nodes[id];
                let size = if self.is_spare_copy(node) {
                    nothing
                } else {
                    nothing + self.measure(node, unit)
                };
                match self.section_of(node).filter(|_| has_flash).and_then(|id| self.section(id)) {
                    Some(section) => size.stored_in(section.storage),
                    None => size,
                }
            })
        })
    }

    fn measure(&self, node: Node, unit: Unit) -> Size {
        let is_function = self.header(node).kind == Kind::Function;
        let nothing = Size { functions: is_function.into(), ..Size::default() };
        match &self.measured {
            Some(measured) if is_function => Size { code: measured.bytes(node), ..nothing },
            Some(measured) => Size { data: measured.bytes(node), ..nothing },
            None if self.snapshot.unit(self.file_of(node)) == unit => {
                self.snapshot.size(self.id(node))
            }
            // Beside IR, which is counted in operations, native code is among the bytes.
            None => Size { data: self.snapshot.size(self.id(node)).bytes(), ..nothing },
        }
    }

    pub(super) fn section_of(&self, node: Node) -> Option<SectionId> {
        match &self.measured {
            Some(measured) => Some((0, measured.section_of(node)?)),
            None => Some((self.file_of(node), self.snapshot.section_of(self.id(node))?)),
        }
    }

    pub(super) fn section(&self, (file, position): SectionId) -> Option<&Section> {
        let measured = self.measured.as_ref().map(|measured| &measured.sections);
        measured.or_else(|| self.snapshot.sections(file))?.list.get(position)
    }

    pub(super) fn total(&self, nodes: impl Iterator<Item = Node>) -> Size {
        let sizes = self.sizes();
        // A total of nothing is still one of flash and RAM, if the sizes are.
        let known = sizes.first().and_then(|size| size.flash).map(|_| 0);
        let nothing = Size { flash: known, ram: known, ..Size::default() };
        nothing + nodes.map(|node| sizes[node as usize]).sum()
    }

    pub(crate) fn live_size(&self) -> Size {
        self.total(self.all().filter(|&node| self.is_live(node)))
    }
}
