//! Writes a component with its pruned modules, and without its dead definitions.

use std::ops::Range;

use bytes::Bytes;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use wasm_encoder::{ComponentSectionId, CustomSection, Encode};

use super::indices::renumbered;
use super::read::validate;
use super::{Component, Piece, Sort};
use crate::formats::wasm::space::{Space, Symbol};
use crate::formats::wasm::write::{self, is_stripped};
use crate::formats::wasm::{Wasm, names, qualified, reader_at};
use crate::formats::{ParseError, Part, Written};

/// The subsection of `component-name` that names the items of one sort.
const SORT_NAMES: u8 = 1;

/// A component that is being written.
struct Open {
    bytes: Vec<u8>,
    /// For each index as read, what it becomes, unless its item goes.
    numbering: FxHashMap<Sort, Vec<Option<u32>>>,
}

impl Open {
    fn index(&self, sort: Sort, index: u32) -> Option<u32> {
        *self.numbering.get(&sort)?.get(index as usize)?
    }

    fn section(&mut self, id: ComponentSectionId, contents: &[u8]) {
        self.bytes.push(id as u8);
        contents.encode(&mut self.bytes);
    }
}

impl Component {
    pub fn write(
        &self,
        wasm: &Wasm,
        parts: &[Part<'_>],
        strips: bool,
    ) -> Result<Written, ParseError> {
        let (file, mut dead) = (&wasm.binary, FixedBitSet::with_capacity(self.definitions.len()));
        let mut by_module: Vec<_> = wasm.modules.iter().map(|_| Vec::new()).collect();
        for part in parts {
            let (Part::Dead(item) | Part::Live { item, .. }) = part else { continue };
            let own = qualified(item.header);
            match own.symbol {
                Symbol::Definition(number) => {
                    dead.set(number as usize, matches!(part, Part::Dead(_)))
                }
                _ => by_module[own.module as usize].push(part),
            }
        }
        let (mut written, is_whole) = (Written::default(), dead.is_clear());
        let (mut open, mut outer) = (self.open(0, &dead), Vec::new());
        // The first and last pieces open and close the outermost component.
        for piece in &self.pieces[1..self.pieces.len() - 1] {
            match piece {
                &Piece::Open { scope } => {
                    outer.push(std::mem::replace(&mut open, self.open(scope, &dead)))
                }
                Piece::Close => {
                    let around = outer.pop().expect("validation has matched starts and ends");
                    let nested = std::mem::replace(&mut open, around);
                    open.section(ComponentSectionId::Component, &nested.bytes);
                }
                &Piece::Module(number) => {
                    let parts = std::mem::take(&mut by_module[number]);
                    let module = write::write(&wasm.modules[number], parts, strips)?;
                    open.section(ComponentSectionId::CoreModule, &module.pieces.concat());
                    module.warnings.into_iter().for_each(|it| write::warn(&mut written, it));
                }
                Piece::Definitions { id, members, .. } if !is_whole => {
                    self.definitions(file, *id, members.clone(), &dead, &mut open)?;
                }
                Piece::Custom { name, .. } if strips && is_stripped(name) => {}
                Piece::Custom { name, whole, data } if !is_whole && &**name == "component-name" => {
                    if let Ok(data) = renamed(&file[*data..whole.end], &open) {
                        open.bytes.push(ComponentSectionId::CoreCustom as u8);
                        CustomSection { name: (&**name).into(), data: data.into() }
                            .encode(&mut open.bytes);
                    } else {
                        write::warn(
                            &mut written,
                            "dropped the component's names, which are malformed".into(),
                        );
                    }
                }
                Piece::Definitions { whole, .. }
                | Piece::Custom { whole, .. }
                | Piece::Other(whole) => {
                    open.bytes.extend_from_slice(&file[whole.clone()]);
                }
            }
        }
        validate(&open.bytes).map_err(|error| {
            let cause = error.message();
            ParseError::new(
                0,
                format!(
                    "the pruned component would be invalid ({cause}): keep more of its exports"
                ),
            )
        })?;
        written.pieces = vec![Bytes::from(open.bytes)];
        Ok(written)
    }

    fn open(&self, scope: usize, dead: &FixedBitSet) -> Open {
        let number = |definitions: &[u32]| {
            let (stays, mut numbers) =
                (definitions.iter().map(|&it| !dead.contains(it as usize)), 0..);
            stays.map(|stays| stays.then(|| numbers.next()).flatten()).collect()
        };
        let numbering = self.spaces[scope].iter().map(|(&sort, all)| (sort, number(all))).collect();
        Open { bytes: wasm_encoder::Component::HEADER.into(), numbering }
    }

    fn definitions(
        &self,
        file: &[u8],
        id: ComponentSectionId,
        members: Range<usize>,
        dead: &FixedBitSet,
        open: &mut Open,
    ) -> Result<(), ParseError> {
        let (kept, mut contents) = (members.filter(|&it| !dead.contains(it)), Vec::new());
        match kept.clone().count() {
            0 => return Ok(()),
            _ if id == ComponentSectionId::Start => {}
            count => count.encode(&mut contents),
        }
        for bytes in kept.map(|member| &file[self.definitions[member].range.clone()]) {
            contents.append(&mut renumbered(id, bytes, |sort, index| open.index(sort, index))?);
        }
        open.section(id, &contents);
        Ok(())
    }
}

/// The data of a `component-name` section, for the items that stay.
fn renamed(data: &[u8], open: &Open) -> wasmparser::Result<Vec<u8>> {
    let mut out = Vec::new();
    for subsection in names::subsections(reader_at(data, 0)) {
        let (id, mut reader) = subsection?;
        let mut contents = reader.clone().read_bytes(reader.bytes_remaining())?.to_vec();
        if let (SORT_NAMES, Some((sort, len))) = (id, sort_at_start(&contents)) {
            reader.read_bytes(len)?;
            let Some(mut map) = names::direct(&mut reader, |index| open.index(sort, index))? else {
                continue;
            };
            contents.truncate(len);
            contents.append(&mut map);
        }
        out.push(id);
        contents.encode(&mut out);
    }
    Ok(out)
}

/// With the length of its encoding.
fn sort_at_start(bytes: &[u8]) -> Option<(Sort, usize)> {
    const CORE: [Space; 5] =
        [Space::Function, Space::Table, Space::Memory, Space::Global, Space::Tag];
    match *bytes {
        [0, core, ..] => Some((Sort::Core(*CORE.get(usize::from(core))?), 2)),
        [1, ..] => Some((Sort::Function, 1)),
        [5, ..] => Some((Sort::Instance, 1)),
        _ => None,
    }
}
