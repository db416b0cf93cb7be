//! Writes each section under the new numbering.

use bytes::Bytes;
use rayon::prelude::*;
use wasm_encoder::{Encode, Section as _, SectionId};

use super::Output;
use super::pieces::Pieces;
use crate::formats::wasm::fragment::{Fragment, number_len};
use crate::formats::wasm::layout::Section;
use crate::formats::wasm::names;
use crate::formats::wasm::sites::Site;
use crate::formats::wasm::space::{Space, Symbol};
use crate::formats::{ParseError, Written};

/// How many items one thread writes at a time.
const BATCH: usize = 512;

/// The sections that every module may have, in their order.
const ORDER: [SectionId; 13] = [
    SectionId::Type,
    SectionId::Import,
    SectionId::Function,
    SectionId::Table,
    SectionId::Memory,
    SectionId::Tag,
    SectionId::Global,
    SectionId::Export,
    SectionId::Start,
    SectionId::Element,
    SectionId::DataCount,
    SectionId::Code,
    SectionId::Data,
];

/// What a custom section holds, if that is tied to offsets and indices.
fn perishable(name: &str) -> Option<&'static str> {
    match name {
        "sourceMappingURL" => Some("the link to the source map"),
        "external_debug_info" => Some("the DWARF debug info"),
        "linking" => Some("the relocations"),
        "metadata.code.branch_hint" => Some("the branch hints"),
        _ if name.starts_with(".debug_") => Some("the DWARF debug info"),
        _ if name.starts_with("reloc.") => Some("the relocations"),
        _ if name.starts_with("metadata.code.") => Some("the code annotations"),
        _ => None,
    }
}

/// Whether a custom section holds only names or debug info. Relocations come with symbols' names.
pub(in crate::formats::wasm) fn is_stripped(name: &str) -> bool {
    matches!(name, "name" | "component-name")
        || perishable(name).is_some() && !name.starts_with("metadata.code.")
}

pub(in crate::formats::wasm) fn warn(written: &mut Written, warning: String) {
    if !written.warnings.contains(&warning) {
        written.warnings.push(warning);
    }
}

fn encoded(item: impl Encode) -> Bytes {
    let mut bytes = Vec::new();
    item.encode(&mut bytes);
    bytes.into()
}

/// A count and its items. Nothing at all if there are none.
fn vector(count: usize, items: impl IntoIterator<Item = Bytes>) -> Vec<Bytes> {
    if count == 0 { Vec::new() } else { std::iter::once(encoded(count)).chain(items).collect() }
}

impl Output<'_> {
    fn omits(&self, section: &Section) -> bool {
        self.strips && section.custom.as_ref().is_some_and(|(name, _)| is_stripped(name))
    }

    /// For a module in which nothing is dead.
    pub(super) fn sections_as_read(&self) -> Written {
        let layout = &self.module.layout;
        let kept = layout.sections.iter().filter(|section| !self.omits(section));
        let ranges = std::iter::once(0..wasm_encoder::Module::HEADER.len())
            .chain(kept.map(|section| section.whole.clone()));
        Written { pieces: ranges.map(|it| layout.binary.slice(it)).collect(), ..Written::default() }
    }

    pub(super) fn sections(&self) -> Result<Written, ParseError> {
        let layout = &self.module.layout;
        let header = layout.binary.slice(..wasm_encoder::Module::HEADER.len());
        let mut written = Written { pieces: vec![header], ..Written::default() };
        let mut due = ORDER.into_iter();
        for section in layout.sections.iter().filter(|section| !self.omits(section)) {
            if let Some((name, _)) = &section.custom {
                self.custom_section(section, name, &mut written);
                continue;
            }
            // A section that the input lacks may be needed now.
            for id in due.by_ref() {
                let is_this = id as u8 == section.id;
                let contents = self.contents(id, is_this)?;
                if !contents.is_empty() {
                    let size: usize = contents.iter().map(Bytes::len).sum();
                    written.pieces.extend([vec![id as u8].into(), encoded(size)]);
                    written.pieces.extend(contents);
                }
                if is_this {
                    break;
                }
            }
        }
        Ok(written)
    }

    fn custom_section(&self, section: &Section, name: &str, written: &mut Written) {
        let layout = &self.module.layout;
        let warning = if let Some(what) = perishable(name) {
            format!("dropped {what}, which would no longer match the code")
        } else if name != "name" {
            return written.pieces.push(layout.binary.slice(section.whole.clone()));
        } else if let Ok(names) = names::rewrite(layout, section, self) {
            return written.pieces.extend(names.map(|names| {
                let mut bytes = Vec::new();
                names.append_to(&mut bytes);
                bytes.into()
            }));
        } else {
            "dropped the name section, which is malformed".to_owned()
        };
        warn(written, warning);
    }

    fn contents(&self, id: SectionId, in_input: bool) -> Result<Vec<Bytes>, ParseError> {
        let layout = &self.module.layout;
        match id {
            SectionId::Type => self.definitions(Space::Type),
            SectionId::Import => self.imports(),
            SectionId::Function => {
                let functions = self.defined(Space::Function).map(|(function, _)| function);
                self.indexed(
                    functions.map(|function| {
                        (&[][..], Space::Type, self.function_types[function as usize])
                    }),
                )
            }
            SectionId::Table => self.definitions(Space::Table),
            SectionId::Memory => self.definitions(Space::Memory),
            SectionId::Tag => self.definitions(Space::Tag),
            SectionId::Global => self.definitions(Space::Global),
            SectionId::Export => {
                self.indexed(self.exports.iter().map(|export| {
                    (&layout.binary[export.head.clone()], export.space, export.index)
                }))
            }
            SectionId::Start => self
                .start
                .iter()
                .map(|&start| self.index(Space::Function, start).map(encoded))
                .collect(),
            SectionId::Element => self.definitions(Space::Element),
            SectionId::DataCount if in_input => Ok(vector(self.segments(), [])),
            SectionId::Code => self.definitions(Space::Function),
            SectionId::Data => {
                let runs = self.definitions(Space::Data)?;
                Ok(vector(self.segments(), runs.into_iter().skip(1)))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// How many data segments stay.
    fn segments(&self) -> usize {
        self.numbering[Space::Data].iter().flatten().count()
    }

    fn imports(&self) -> Result<Vec<Bytes>, ParseError> {
        let layout = &self.module.layout;
        let entries = layout.entries.iter().filter(|entry| entry.imported);
        let items = entries.map(|entry| self.items[entry.space][entry.index as usize].as_ref());
        let kept: Vec<_> =
            items.zip(&layout.imports).filter_map(|(item, import)| Some((item?, import))).collect();
        let mut groups = Vec::new();
        for members in kept.chunk_by(|(_, a), (_, b)| a.shared == b.shared) {
            let (first, import) = members[0];
            let mut group = first.part(import.shared.clone());
            if !import.shared.is_empty() {
                group.encode(members.len());
            }
            members.iter().for_each(|(item, import)| group.copy(item, import.own.clone()));
            groups.push(group);
        }
        let count = if layout.counts_each_import { kept.len() } else { groups.len() };
        Ok(vector(count, self.fragments(&groups.iter().collect::<Vec<_>>(), false)?))
    }

    fn defined(&self, space: Space) -> impl Iterator<Item = (u32, &Fragment<'_>)> {
        let layout = &self.module.layout;
        let is_import = move |index| {
            (index as usize) < layout.count(space) && layout.entry(space, index).imported
        };
        self.kept(space).skip_while(move |&(index, _)| is_import(index))
    }

    fn definitions(&self, space: Space) -> Result<Vec<Bytes>, ParseError> {
        let fragments: Vec<_> = self.defined(space).map(|(_, fragment)| fragment).collect();
        Ok(vector(fragments.len(), self.fragments(&fragments, space == Space::Function)?))
    }

    /// With `sized`, each starts with its size, which is worked out anew.
    fn fragments(
        &self,
        fragments: &[&Fragment<'_>],
        sized: bool,
    ) -> Result<Vec<Bytes>, ParseError> {
        let batches = fragments.par_chunks(BATCH).map(|batch| {
            let (mut pieces, mut body) = (Pieces::new(&self.module.layout.binary), Vec::new());
            for fragment in batch {
                let size = if sized { number_len(&fragment.bytes) } else { 0 };
                // A padded size is written anew.
                let is_exact = size < 2 || fragment.bytes[size - 1] != 0;
                if is_exact && fragment.is_unmoved(&self.numbering) && pieces.share(&fragment.bytes)
                {
                    continue;
                }
                if sized {
                    body.clear();
                    fragment.write(size, &self.numbering, &mut body)?;
                    body.encode(pieces.buffer());
                } else {
                    fragment.write(0, &self.numbering, pieces.buffer())?;
                }
            }
            Ok(pieces.finish())
        });
        let batches: Result<Vec<_>, Site> = batches.collect();
        Ok(batches.map_err(|site| gone(site.space, site.index))?.concat())
    }

    /// Items that are some bytes and then an index.
    fn indexed<'b>(
        &self,
        items: impl Iterator<Item = (&'b [u8], Space, u32)>,
    ) -> Result<Vec<Bytes>, ParseError> {
        let (mut count, mut out) = (0, Vec::new());
        for (head, space, index) in items {
            out.extend_from_slice(head);
            self.index(space, index)?.encode(&mut out);
            count += 1;
        }
        Ok(vector(count, [out.into()]))
    }

    fn index(&self, space: Space, index: u32) -> Result<u32, ParseError> {
        self.numbering[space][index as usize].ok_or_else(|| gone(space, index))
    }
}

fn gone(space: Space, index: u32) -> ParseError {
    ParseError::new(
        0,
        format!("internal error: {} was removed while still in use", Symbol::Item(space, index)),
    )
}
