//! Reads the name section, and writes it again for what remains.

use wasm_encoder::{Encode, NameSection};
use wasmparser::{BinaryReader, Result};

use super::fragment::Numbering;
use super::layout::{Layout, Section};
use super::space::{PerSpace, Space};

/// What a subsection names.
#[derive(Clone, Copy)]
enum Subject {
    Module,
    Items(Space),
    /// Things inside an item whose numbers never change: fields, and the parameters of types and tags.
    Members(Space),
    Inside(Inner),
}

/// Things inside a function.
#[derive(Clone, Copy)]
pub(super) enum Inner {
    Locals,
    Labels,
}

/// By the id of the subsection.
const SUBJECTS: [Subject; 14] = [
    Subject::Module,
    Subject::Items(Space::Function),
    Subject::Inside(Inner::Locals),
    Subject::Inside(Inner::Labels),
    Subject::Items(Space::Type),
    Subject::Items(Space::Table),
    Subject::Items(Space::Memory),
    Subject::Items(Space::Global),
    Subject::Items(Space::Element),
    Subject::Items(Space::Data),
    Subject::Members(Space::Type),
    Subject::Items(Space::Tag),
    Subject::Members(Space::Type),
    Subject::Members(Space::Tag),
];

/// Compilers write names out of order and twice, which wasmparser's reader refuses and engines forgive.
fn name_map<'a>(reader: &mut BinaryReader<'a>) -> Result<Vec<(u32, &'a str)>> {
    (0..reader.read_var_u32()?)
        .map(|_| Ok((reader.read_var_u32()?, reader.read_unlimited_string()?)))
        .collect()
}

pub(super) fn subsections(
    mut reader: BinaryReader<'_>,
) -> impl Iterator<Item = Result<(u8, BinaryReader<'_>)>> {
    std::iter::from_fn(move || {
        (!reader.eof()).then(|| Ok((reader.read_u8()?, reader.read_reader()?)))
    })
}

/// The name of each item, as far as the name section is well formed.
pub(super) fn read(layout: &Layout) -> PerSpace<Vec<Option<&str>>> {
    let mut names = PerSpace::from_fn(|space| vec![None; layout.count(space)]);
    let Some(section) = layout.custom("name") else { return names };
    for (id, mut reader) in subsections(layout.custom_data(section)).map_while(Result::ok) {
        let Some(&Subject::Items(space)) = SUBJECTS.get(usize::from(id)) else { continue };
        for (index, name) in name_map(&mut reader).unwrap_or_default() {
            if let Some(slot) = names[space].get_mut(index as usize).filter(|_| !name.is_empty()) {
                *slot = Some(name);
            }
        }
    }
    names
}

/// How the things that have names are numbered in the output.
pub(super) trait Renumbered {
    fn numbering(&self) -> &Numbering;

    /// Whether the function is no longer the one that was named.
    fn is_stub(&self, function: u32) -> bool;

    fn inner(&self, function: u32, inner: Inner, index: u32) -> Option<u32>;

    fn item(&self, space: Space, index: u32) -> Option<u32> {
        let new = *self.numbering()[space].get(index as usize)?;
        new.filter(|_| space != Space::Function || !self.is_stub(index))
    }
}

/// The section for the output, if any name remains. Subsections of unknown meaning go.
pub(super) fn rewrite(
    layout: &Layout,
    section: &Section,
    new: &impl Renumbered,
) -> Result<Option<NameSection>> {
    let mut names = None;
    for subsection in subsections(layout.custom_data(section)) {
        let (id, mut reader) = subsection?;
        let contents = match SUBJECTS.get(usize::from(id)) {
            Some(Subject::Module) => Some(reader.read_bytes(reader.bytes_remaining())?.to_vec()),
            Some(&Subject::Items(space)) => direct(&mut reader, |index| new.item(space, index))?,
            Some(&Subject::Members(space)) => {
                indirect(&mut reader, |item| new.item(space, item), |_, member| Some(member))?
            }
            Some(&Subject::Inside(inner)) => indirect(
                &mut reader,
                |function| new.item(Space::Function, function),
                |function, index| new.inner(function, inner, index),
            )?,
            None => None,
        };
        if let Some(contents) = contents {
            names.get_or_insert_with(NameSection::new).raw(id, &contents);
        }
    }
    Ok(names)
}

/// A map from indices to names under new indices, unless none remains.
pub(super) fn direct(
    reader: &mut BinaryReader<'_>,
    new: impl Fn(u32) -> Option<u32>,
) -> Result<Option<Vec<u8>>> {
    let kept = name_map(reader)?.into_iter().filter_map(|(index, name)| Some((new(index)?, name)));
    Ok(encode_map(kept.collect(), |name, out| name.encode(out)))
}

fn indirect(
    reader: &mut BinaryReader<'_>,
    outer: impl Fn(u32) -> Option<u32>,
    inner: impl Fn(u32, u32) -> Option<u32>,
) -> Result<Option<Vec<u8>>> {
    let mut kept = Vec::new();
    for _ in 0..reader.read_var_u32()? {
        let item = reader.read_var_u32()?;
        let members = direct(reader, |index| inner(item, index))?;
        kept.extend(outer(item).zip(members));
    }
    Ok(encode_map(kept, |members, out| out.extend_from_slice(members)))
}

fn encode_map<T>(mut map: Vec<(u32, T)>, encode: impl Fn(&T, &mut Vec<u8>)) -> Option<Vec<u8>> {
    map.sort_by_key(|entry| entry.0);
    map.dedup_by_key(|entry| entry.0);
    let mut out = Vec::new();
    map.len().encode(&mut out);
    for (index, value) in &map {
        index.encode(&mut out);
        encode(value, &mut out);
    }
    (!map.is_empty()).then_some(out)
}
