//! What a format implements: [`Reader`] always, and each other trait only if it has that ability.

use std::any::Any;
use std::ops::Range;

use bytes::Bytes;

use super::{
    AnySyntax, Chunk, Detail, Item, KeyOf, ParseError, Parsed, Part, Reuse, UnknownOperation,
    Written,
};
use crate::Error;
use crate::ir::{CallArgument, Header, OpFlags, Origin, Plan, Sections, Unit};

/// Reads the symbols of one file, and holds what they share, such as its types.
///
/// It must stay true when [`Editor::resplit`] replaces chunks, so it holds no offsets of chunks.
pub(crate) trait Reader: Any + Send + Sync {
    /// Reads and checks one symbol. The workspace checks that required names exist.
    fn read(&self, header: &Header, text: &Bytes) -> Result<Parsed, ParseError>;

    /// How the format writes a key, for "no such symbol" and "defined twice".
    fn spell(&self, key: &[u8]) -> String;

    /// What the user should know about how a symbol was read, at an offset into its text.
    fn warning(&self, _item: Item<'_>) -> Option<ParseError> {
        None
    }

    /// What the user should know about other files that were read along with this one.
    fn warnings_elsewhere(&self) -> &[Error] {
        &[]
    }

    /// The operations of a symbol that its plan keeps because nothing is known of them. A name may
    /// come several times.
    fn unknown_operations(&self, _item: Item<'_>, _plan: &Plan) -> Vec<UnknownOperation> {
        Vec::new()
    }

    /// The highest detail at which its bodies were lowered.
    fn detail(&self) -> Detail {
        Detail::Values
    }

    /// With [`Unit::Bytes`], positions are byte offsets and not lines.
    fn unit(&self) -> Unit {
        Unit::Operations
    }

    /// The size of a symbol's code, as read.
    fn code_size(&self, item: Item<'_>) -> u64 {
        let lowered = &item.parsed.lowered;
        let written = lowered.body.ops.iter().filter(|op| !op.flags.contains(OpFlags::IMPLICIT));
        (written.count() + lowered.spans.phis.len()) as u64
    }

    /// The bytes of a symbol's data, as far as they are known.
    fn data_size(&self, _item: Item<'_>) -> u64 {
        0
    }

    /// `None` for a format that has no sections, or whose sizes are not in bytes.
    fn sections(&self) -> Option<&Sections> {
        None
    }

    /// The position in [`Reader::sections`] of the one that holds all of a symbol's code and data.
    /// No two symbols may count the same byte: of aliases and folded functions, one has the size.
    fn section_of(&self, _item: Item<'_>) -> Option<usize> {
        None
    }

    /// The bytes of stack that a function takes, if they are known and fixed.
    fn stack_frame(&self, _item: Item<'_>) -> Option<u64> {
        None
    }

    /// The text that a constant holds, if it is a string.
    fn string(&self, _item: Item<'_>) -> Option<String> {
        None
    }

    /// Only for a body without operations, since those show their own arguments.
    fn call_arguments(&self, _item: Item<'_>) -> Vec<CallArgument> {
        Vec::new()
    }

    /// Whether the file can be linked with others. The key of each symbol that is not private must
    /// then be the name that a linker sees.
    fn is_linkable(&self) -> bool {
        false
    }

    /// `None` for a format that can be explained but not pruned.
    fn writer(&self) -> Option<&dyn Writer> {
        None
    }

    /// Without one, every change to the file has all of it read again.
    fn editor(&self) -> Option<&dyn Editor> {
        None
    }

    /// The default knows no place but the offset.
    fn source_map(&self) -> &dyn SourceMap {
        &NoSourceMap
    }
}

/// Applies plans to a file.
pub(crate) trait Writer: Sync {
    /// Writes the file. It is not called when there is nothing to remove.
    fn write(&self, parts: &[Part<'_>], key_of: KeyOf<'_>) -> Result<Written, ParseError>;

    /// The text that declares a symbol, in the place of a [replaceable](crate::ir::LinkFlags)
    /// definition that another file overrides. The writer then gets it as filler.
    fn declaration(&self, _item: Item<'_>) -> Result<Bytes, ParseError> {
        Err(ParseError::new(0, "this definition is overridden, and cannot be declared instead"))
    }

    /// The same without names and debug info, even if there is nothing to remove. `None` if the
    /// format cannot leave those out.
    fn write_stripped(&self, _parts: &[Part<'_>]) -> Option<Result<Written, ParseError>> {
        None
    }

    /// Applies a final plan ahead of [`Writer::write`], so that the body can be freed. That then
    /// gets the result as the syntax of an item without body or plan. `None` if the symbol's text
    /// depends on what happens to other symbols, or if it has a warning.
    fn emit_early(
        &self,
        _item: Item<'_>,
        _plan: Option<&Plan>,
        _key_of: KeyOf<'_>,
    ) -> Option<AnySyntax> {
        None
    }
}

/// Spares reading again what an edit has left alone.
pub(crate) trait Editor: Sync {
    /// Judges `old`, which `before` read, against the symbol of the same key in this file.
    fn reuse(&self, before: &dyn Reader, old: Item<'_>, header: &Header, text: &Bytes) -> Reuse;

    /// Cuts up `new`, which an edit has made of the consecutive chunks `old`. `None` if the edit
    /// is malformed or may matter to other chunks: the whole file is then split again.
    fn resplit(&self, _old: &[(Option<&Header>, &Bytes)], _new: &Bytes) -> Option<Vec<Chunk>> {
        None
    }

    /// The text to put right after the chunk `last` to add the symbol `new` to the file.
    fn addition(&self, _last: &[u8], new: &str) -> String {
        format!("\n{new}\n")
    }

    /// The text to put in the place of the definition `old`, which runs to the end of its chunk.
    fn replacement(&self, old: &[u8], new: &str) -> Vec<u8> {
        let ending = &old[old.trim_ascii_end().len()..];
        let new = if ending.is_empty() { new.trim_start() } else { new.trim() };
        [new.as_bytes(), ending].concat()
    }
}

/// Relates offsets into the text that was read to the input, and to the source that it came from.
pub(crate) trait SourceMap: Sync {
    /// Where a symbol's definition starts in its chunk, past any blank lines and comments.
    fn start(&self, _item: Item<'_>) -> usize {
        0
    }

    /// The origin of the operation or symbol use at an offset into the symbol's text, or of the
    /// symbol itself.
    fn origin(&self, _item: Item<'_>, _at: Option<usize>) -> Origin {
        Origin::default()
    }

    /// The source file that defines a symbol. It may be asked of every symbol, so it must be quick.
    fn source_file(&self, item: Item<'_>) -> Option<String> {
        self.origin(item, None).frames.pop().map(|frame| frame.file)
    }

    /// The library that a symbol came from, if the file itself says so.
    fn library(&self, _item: Item<'_>) -> Option<String> {
        None
    }

    /// The names of the functions that debug info shows were inlined into this one.
    fn inlined(&self, _item: Item<'_>) -> Vec<String> {
        Vec::new()
    }

    /// The URL of a separate file that holds the source positions.
    fn debug_link(&self) -> Option<&str> {
        None
    }

    /// Takes positions from the file that [`SourceMap::debug_link`] names, or says why it cannot.
    fn set_debug_file(&self, _contents: Bytes) -> Result<(), String> {
        Err("only a WebAssembly module can have a debug file".into())
    }

    /// The functions of which a linker has left only the debug info.
    #[cfg_attr(not(feature = "lsp"), expect(dead_code))]
    fn discarded(&self) -> Vec<crate::ir::SourcePosition> {
        Vec::new()
    }

    /// The line of the input that an offset into the translated text came from, if that is known.
    fn input_line(&self, _offset: usize) -> Option<u32> {
        None
    }

    /// The bytes of the input that some bytes of the translated text came from, if that is known.
    fn input_range(&self, _bytes: Range<usize>) -> Option<Range<usize>> {
        None
    }

    /// Where a byte of the input went in the translated text, if that is known.
    fn translated_offset(&self, _offset: usize) -> Option<usize> {
        None
    }
}

struct NoSourceMap;

impl SourceMap for NoSourceMap {}
