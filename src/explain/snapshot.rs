//! All that explanations may know of a program: a read-only view of one analysed state.

use std::ops::Range;

use super::Size;
use crate::Error;
use crate::analysis::module::Solver;
use crate::datalog::Source;
use crate::ir::{CallArgument, Header, Lowered, Origin, Sections, SymbolId, Unit};
use crate::link::Standing;

/// Files are known by their positions among the inputs.
pub(crate) trait Snapshot: Sync {
    fn solver(&self) -> &Solver;

    /// The user's.
    fn rule_files(&self) -> Vec<Source<'_>>;

    fn tuple_limit(&self) -> u64;

    /// Whether nothing outside the program uses any symbol but the roots.
    fn is_closed_world(&self) -> bool;

    fn file_count(&self) -> usize;

    fn file_name(&self, file: usize) -> &str;

    fn unit(&self, file: usize) -> Unit;

    fn sections(&self, file: usize) -> Option<&Sections>;

    /// In the order of the files and their text.
    fn symbols(&self) -> Vec<SymbolId>;

    /// By raw name, or the name of an export.
    fn symbols_named(&self, name: &str) -> &[SymbolId];

    /// The symbols that the linker would take for one, in a program of several files.
    fn namesakes(&self, id: SymbolId) -> &[SymbolId];

    /// Whether a symbol only declares what another input defines.
    fn stands_for_another(&self, id: SymbolId) -> bool;

    /// Whether the linker drops this definition for another, as with the copies of an inline function.
    fn is_copy(&self, id: SymbolId) -> bool;

    fn header(&self, id: SymbolId) -> &Header;

    fn standing(&self, id: SymbolId) -> &Standing;

    fn lowered(&self, id: SymbolId) -> &Lowered;

    fn size(&self, id: SymbolId) -> Size;

    /// A position in the sections of its file.
    fn section_of(&self, id: SymbolId) -> Option<usize>;

    fn source_file(&self, id: SymbolId) -> Option<String>;

    /// Only if its file says so.
    fn library(&self, id: SymbolId) -> Option<String>;

    /// In bytes.
    fn stack_frame(&self, id: SymbolId) -> Option<u64>;

    fn string(&self, id: SymbolId) -> Option<String>;

    /// Of a body without operations.
    fn call_arguments(&self, id: SymbolId) -> Vec<CallArgument>;

    fn file_named(&self, name: &str) -> Result<usize, Error>;

    fn file_of(&self, id: SymbolId) -> usize;

    fn text(&self, id: SymbolId) -> SymbolText<'_>;

    /// Of what stands at an offset into the symbol's text, or of the symbol itself.
    fn origin(&self, id: SymbolId, at: Option<usize>) -> Origin;

    /// The names of the functions that debug info shows were inlined into this one.
    fn inlined(&self, id: SymbolId) -> &[String];

    /// The functions of which a linker has left only the debug info.
    #[cfg(feature = "lsp")]
    fn discarded(&self, file: usize) -> Vec<crate::ir::SourcePosition>;

    /// The line of the input for an offset into its translation, as from `.wat` to binary.
    fn input_line(&self, file: usize, offset: usize) -> Option<u32>;

    /// The bytes of the input for some bytes of the text that was read.
    fn input_range(&self, file: usize, bytes: Range<usize>) -> Option<Range<usize>>;

    /// The symbol whose chunk holds a byte of an input, and the offset of that byte into the chunk.
    fn symbol_near(&self, file: usize, offset: usize) -> Option<(SymbolId, usize)>;
}

/// A symbol's chunk of its file.
pub(crate) struct SymbolText<'a> {
    pub file: &'a str,
    pub bytes: &'a [u8],
    pub is_binary: bool,
    /// Where the chunk starts in the file.
    pub offset: usize,
    pub first_line: u32,
    /// Where the definition starts in the chunk, past any blank lines and comments.
    pub definition: usize,
}
