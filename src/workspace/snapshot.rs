//! The last good state of a workspace, as explanations see it.

use std::ops::Range;

use super::{Workspace, lookup};
use crate::Error;
use crate::analysis::module::Solver;
use crate::datalog::Source;
use crate::explain::{Size, Snapshot, SymbolText};
use crate::ir::{CallArgument, Header, Kind, Lowered, Origin, Sections, SymbolId, Unit};
use crate::link::RootStatus;

impl Snapshot for Workspace {
    fn solver(&self) -> &Solver {
        &self.analysis.solver
    }

    fn rule_files(&self) -> Vec<Source<'_>> {
        let files = self.options().rules.iter();
        files.map(|rules| Source { file: &rules.name, text: &rules.text }).collect()
    }

    fn tuple_limit(&self) -> u64 {
        self.options().tuple_limit
    }

    fn is_closed_world(&self) -> bool {
        self.program.linker.is_closed()
    }

    fn file_count(&self) -> usize {
        self.program.files.len()
    }

    fn file_name(&self, file: usize) -> &str {
        &self.program.files[file].name
    }

    fn unit(&self, file: usize) -> Unit {
        self.program.files[file].reader.unit()
    }

    fn sections(&self, file: usize) -> Option<&Sections> {
        self.program.files[file].reader.sections()
    }

    fn symbols(&self) -> Vec<SymbolId> {
        self.program.ids().collect()
    }

    fn symbols_named(&self, name: &str) -> &[SymbolId] {
        lookup::named(&self.program, name)
    }

    fn namesakes(&self, id: SymbolId) -> &[SymbolId] {
        self.program.linker.same_name(id)
    }

    fn stands_for_another(&self, id: SymbolId) -> bool {
        self.program.linker.is_defined_elsewhere(id)
    }

    fn is_copy(&self, id: SymbolId) -> bool {
        self.program.linker.is_copy(id)
    }

    fn header(&self, id: SymbolId) -> &Header {
        &self.program[id].header
    }

    fn standing(&self, id: SymbolId) -> &RootStatus {
        self.program.linker.status(id)
    }

    fn lowered(&self, id: SymbolId) -> &Lowered {
        &self.program[id].parsed.lowered
    }

    fn size(&self, id: SymbolId) -> Size {
        let (reader, item) = (&self.program.file_of(id).reader, self.program.item(id));
        let functions = u64::from(item.header.kind == Kind::Function);
        let (code, data) = (reader.code_size(item), reader.data_size(item));
        Size { code, data, functions, ..Size::default() }
    }

    fn section_of(&self, id: SymbolId) -> Option<usize> {
        self.program.file_of(id).reader.section_of(self.program.item(id))
    }

    fn source_file(&self, id: SymbolId) -> Option<String> {
        self.program.file_of(id).reader.source_map().source_file(self.program.item(id))
    }

    fn library(&self, id: SymbolId) -> Option<String> {
        self.program.file_of(id).reader.source_map().library(self.program.item(id))
    }

    fn stack_frame(&self, id: SymbolId) -> Option<u64> {
        self.program.file_of(id).reader.stack_frame(self.program.item(id))
    }

    fn string(&self, id: SymbolId) -> Option<String> {
        self.program.file_of(id).reader.string(self.program.item(id))
    }

    fn call_arguments(&self, id: SymbolId) -> Vec<CallArgument> {
        self.program.file_of(id).reader.call_arguments(self.program.item(id))
    }

    fn file_named(&self, name: &str) -> Result<usize, Error> {
        self.program.file_named(name)
    }

    fn file_of(&self, id: SymbolId) -> usize {
        self.program[id].file
    }

    fn text(&self, id: SymbolId) -> SymbolText<'_> {
        let (file, item) = (self.program.file_of(id), self.program.item(id));
        let before = file.chunks.before(self.program[id].chunk);
        SymbolText {
            file: &file.name,
            bytes: item.text,
            is_binary: file.reader.unit() == Unit::Bytes,
            offset: before.bytes as usize,
            first_line: before.newlines as u32 + 1,
            definition: file.reader.source_map().start(item),
        }
    }

    fn origin(&self, id: SymbolId, at: Option<usize>) -> Origin {
        self.program.file_of(id).reader.source_map().origin(self.program.item(id), at)
    }

    fn inlined(&self, id: SymbolId) -> &[String] {
        let source_map = self.program.file_of(id).reader.source_map();
        self.program[id].inlined.get_or_init(|| source_map.inlined(self.program.item(id)).into())
    }

    #[cfg(feature = "lsp")]
    fn discarded(&self, file: usize) -> Vec<crate::ir::SourcePosition> {
        self.program.files[file].reader.source_map().discarded()
    }

    fn input_line(&self, file: usize, offset: usize) -> Option<u32> {
        self.program.files[file].reader.source_map().input_line(offset)
    }

    fn input_range(&self, file: usize, bytes: Range<usize>) -> Option<Range<usize>> {
        let file = &self.program.files[file];
        let is_translated = file.untranslated.is_some();
        if is_translated { file.reader.source_map().input_range(bytes) } else { Some(bytes) }
    }

    fn symbol_near(&self, file: usize, offset: usize) -> Option<(SymbolId, usize)> {
        let file = &self.program.files[file];
        let is_translated = file.untranslated.is_some();
        let at = if is_translated {
            file.reader.source_map().translated_offset(offset)?
        } else {
            offset
        };
        let chunk = file.chunks.holding(at);
        Some((file.chunks.all().get(chunk)?.symbol?, at - file.chunks.start(chunk)))
    }
}
