//! The pruned files.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, IoSlice, Write};
use std::sync::Arc;

use bytes::Bytes;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::file::File;
use super::pieces::Piece;
use super::{Error, Workspace};
use crate::analysis::map_all;
use crate::formats::{NATIVE_ADVICE, ParseError, Part, Writer, Written};
use crate::ir::{Body, Kind, Lowered, Plan, Removal, SymbolId, verify};

/// One file, pruned.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The name of its input.
    pub name: String,
    /// What it lacks that its input has.
    pub removed: Counts,
    /// What was dropped because it would have been stale, such as DWARF in WebAssembly.
    pub warnings: Vec<Error>,
    pieces: Vec<Bytes>,
}

/// How much goes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Whole symbols, by kind.
    pub symbols: BTreeMap<Kind, u64>,
    /// Operations and branches of functions that stay.
    pub operations: u64,
    /// Parameters of functions that stay.
    pub arguments: u64,
    /// Results of functions that stay.
    pub results: u64,
    /// WebAssembly exports.
    pub exports: u64,
}

impl Counts {
    pub(super) fn of(plan: &Plan, lowered: &Lowered) -> Self {
        let mut counts = Self::default();
        plan.for_each_removal(lowered, |removal, _| match removal {
            Removal::Operation(_) => counts.operations += 1,
            Removal::Argument(_) => counts.arguments += 1,
            Removal::Result(_) => counts.results += 1,
        });
        counts
    }
}

impl std::ops::AddAssign<&Self> for Counts {
    fn add_assign(&mut self, other: &Self) {
        other
            .symbols
            .iter()
            .for_each(|(&kind, count)| *self.symbols.entry(kind).or_default() += count);
        self.operations += other.operations;
        self.arguments += other.arguments;
        self.results += other.results;
        self.exports += other.exports;
    }
}

impl Output {
    /// The contents.
    pub fn to_vec(&self) -> Vec<u8> {
        self.pieces.concat()
    }

    /// The size of the contents in bytes.
    pub fn size(&self) -> usize {
        self.pieces.iter().map(Bytes::len).sum()
    }

    /// Writes the contents without copying them first.
    pub fn write_to(&self, mut writer: impl Write) -> io::Result<()> {
        let mut slices: Vec<_> = self
            .pieces
            .iter()
            .filter(|piece| !piece.is_empty())
            .map(|piece| IoSlice::new(piece))
            .collect();
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            match writer.write_vectored(rest) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => IoSlice::advance_slices(&mut rest, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl Workspace {
    /// Every file, pruned, in the order of the inputs. Two files that define one symbol are an error.
    /// A native object beside LLVM IR comes back as it is.
    pub fn output(&self) -> Result<Vec<Output>, Error> {
        self.output_of(&self.program.files.iter().map(|file| &file.name).collect::<Vec<_>>())
    }

    /// Some of the files, pruned: say those that an edit [changed](super::Changes::files).
    pub fn output_of(&self, files: &[impl AsRef<str>]) -> Result<Vec<Output>, Error> {
        let files: Vec<_> = files
            .iter()
            .map(|name| self.program.file_named(name.as_ref()))
            .collect::<Result<_, _>>()?;
        self.program.check_definitions()?;
        map_all(&files, |&file| self.write_file(file)).into_iter().collect()
    }

    /// The text for each overridden definition that goes although live code of its file names it.
    fn declarations(
        &self,
        pieces: &[Piece],
        writer: &dyn Writer,
    ) -> Result<FxHashMap<SymbolId, Bytes>, Error> {
        let (program, live) = (&self.program, self.analysis.solver.live());
        let symbols = pieces.iter().filter_map(|Piece { text, symbol }| {
            symbol.as_ref().and_then(|fate| Some((fate.id?, fate.item(text))))
        });
        let dead = symbols.clone().filter(|&(id, _)| live.get(id).is_none());
        let mut overridden: FxHashMap<_, _> =
            dead.filter_map(|it| Some((program.linker.overrider(it.0)?, it))).collect();
        if overridden.is_empty() {
            return Ok(FxHashMap::default());
        }
        let used = symbols.filter_map(|(id, _)| live.get(id)).flat_map(|it| &it.summary.references);
        let declare = |(id, item)| {
            let text = writer.declaration(item);
            text.map(|text| (id, text)).map_err(|error| program.error_in(id, error))
        };
        used.filter_map(|(_, target)| overridden.remove(target)).map(declare).collect()
    }

    /// A refusal is far better than an output that is not valid.
    fn verify(&self, id: SymbolId, body: &Body, plan: &Plan) -> Result<(), Error> {
        verify::plan(body, plan).map_err(|op| {
            let at = self.program[id].parsed.lowered.spans.ops[op].start as usize;
            let message = "this would lose something that it uses, which is a fault in whylive";
            self.program.error_in(id, ParseError::new(at, message))
        })
    }

    /// A native object takes part in the link, and stays as it is.
    fn unchanged(&self, file: &File) -> Result<Output, Error> {
        if !self.program.linker.has_ir() {
            let read_only = "this format can be explained, but not pruned";
            let message = if file.reader.is_linkable() { NATIVE_ADVICE } else { read_only };
            return Err(Error::new(message).in_file(&file.name));
        }
        let (removed, warnings) = Default::default();
        Ok(Output { name: file.name.clone(), removed, warnings, pieces: file.good_pieces() })
    }

    fn write_file(&self, file: usize) -> Result<Output, Error> {
        let (program, (reader, pieces)) = (&self.program, self.pieces(file)?);
        let file = &program.files[file];
        let Some(writer) = reader.writer() else { return self.unchanged(file) };
        let plans = map_all(&pieces, |piece| {
            let id = piece.symbol.as_ref()?.id?;
            let state = self.analysis.solver.live().get(id)?;
            let plan = match state.final_plan() {
                plan if plan.is_empty() => return None,
                Cow::Borrowed(_) => state.plan.clone(),
                Cow::Owned(plan) => Arc::new(plan),
            };
            let counts = Box::new(Counts::of(&plan, &program[id].parsed.lowered));
            Some(self.verify(id, &state.body, &plan).map(|()| (plan, counts)))
        });
        let plans: Vec<_> = plans.into_iter().map(Option::transpose).collect::<Result<_, _>>()?;

        let declarations = self.declarations(&pieces, writer)?;
        let (mut removed, mut parts) = (Counts::default(), Vec::with_capacity(plans.len()));
        let mut edits_a_body = false;
        for (Piece { text, symbol }, plan) in pieces.iter().zip(&plans) {
            let Some(fate) = symbol else {
                parts.push(Part::Filler(text));
                continue;
            };
            let (item, id) = (fate.item(text), fate.id);
            parts.push(if fate.is_live {
                let dropped_exports =
                    id.map_or(&[][..], |id| &program.linker.status(id).dropped_exports);
                removed.exports += dropped_exports.len() as u64;
                let planned = plan.as_ref().map(|(_, counts)| counts);
                if let Some(counts) = planned.or(id.and_then(|id| program[id].applied.as_ref())) {
                    removed += &**counts;
                    edits_a_body = true;
                }
                Part::Live { item, plan: plan.as_ref().map(|(plan, _)| &**plan), dropped_exports }
            } else {
                removed.exports += item.header.exports.len() as u64;
                if item.header.kind != Kind::Dispatch {
                    *removed.symbols.entry(item.header.kind).or_default() += 1;
                }
                id.and_then(|id| declarations.get(&id)).map_or(Part::Dead(item), Part::Filler)
            });
        }

        let written = if self.options().strip {
            let unsuited = || Err(ParseError::new(0, "only WebAssembly can be stripped"));
            (writer.write_stripped(&parts).unwrap_or_else(unsuited))
                .map_err(|error| Error::new(error.message).in_file(&file.name))?
        } else if removed == Counts::default() && !edits_a_body {
            Written { pieces: file.good_pieces(), ..Written::default() }
        } else {
            writer
                .write(&parts, &|id| program[id].header.key.clone())
                .map_err(|error| Error::new(error.message).in_file(&file.name))?
        };
        let warnings = written
            .warnings
            .iter()
            .map(|warning| Error::new(warning).in_file(&file.name))
            .collect();
        Ok(Output { name: file.name.clone(), removed, warnings, pieces: written.pieces })
    }
}
