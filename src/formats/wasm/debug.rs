//! Source positions, from DWARF in the module or from a file that it links to: a source map, or
//! another module that holds the DWARF.
//!
//! DWARF counts addresses from the start of the code section's contents. A source map has one line,
//! whose columns are offsets into the module.

use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;
use wasm_encoder::SectionId;
use wasmparser::{Parser, Payload};

use super::fragment::number_len;
use super::layout::Layout;
use super::module::Module;
use super::space::{Space, Symbol};
use super::symbol;
use crate::formats::dwarf::Dwarf;
use crate::ir::{Header, Kind, SourcePosition};

/// The custom sections that hold the address of a debug file, the one that tells most first.
const LINKS: [&str; 2] = ["external_debug_info", "sourceMappingURL"];

#[derive(Default)]
pub(super) struct DebugInfo {
    embedded: OnceLock<Positions>,
    linked: OnceLock<Positions>,
}

enum Positions {
    Dwarf(Dwarf),
    Map(Mappings),
}

impl Module {
    /// See [`SourceMap::origin`](crate::formats::SourceMap::origin).
    pub fn frames(&self, header: &Header, at: Option<usize>) -> Vec<SourcePosition> {
        match (self.positions(), symbol(header), self.body(header)) {
            (Positions::Dwarf(dwarf), Symbol::Object(object), _) => {
                Vec::from_iter(dwarf.variable(self.relocations.objects.0[object as usize].address))
            }
            (Positions::Dwarf(dwarf), _, Some(body)) => match at {
                Some(at) => dwarf.frames(self.address(body.start + at)),
                None => Vec::from_iter(dwarf.function(self.first_address(body))),
            },
            (Positions::Map(mappings), _, Some(body)) => Vec::from_iter(mappings.find(body, at)),
            (_, _, None) => Vec::new(),
        }
    }

    pub fn inlined(&self, header: &Header) -> Vec<String> {
        match (self.positions(), self.body(header)) {
            (Positions::Dwarf(dwarf), Some(body)) => dwarf.inlined(self.first_address(body)),
            _ => Vec::new(),
        }
    }

    /// `None` if the module's own DWARF makes it needless.
    pub fn debug_link(&self) -> Option<&str> {
        let layout = &self.layout;
        let link = LINKS.into_iter().find_map(|name| layout.custom(name))?;
        layout
            .custom_data(link)
            .read_string()
            .ok()
            .filter(|_| layout.custom(".debug_info").is_none())
    }

    pub fn set_debug_file(&self, contents: Bytes) -> Result<(), String> {
        let positions = if Parser::is_core_wasm(&contents) {
            Positions::Dwarf(separate_dwarf(&self.layout, &contents)?)
        } else {
            Positions::Map(Mappings::parse(&contents, self.layout.binary.len())?)
        };
        self.debug.linked.set(positions).map_err(|_| "the module has a debug file already".into())
    }

    fn positions(&self) -> &Positions {
        let layout = &self.layout;
        let section = |name: &str| Some(layout.binary.slice(layout.custom(name)?.data()));
        let embedded = || Positions::Dwarf(Dwarf::load(true, false, section));
        self.debug.linked.get().unwrap_or_else(|| self.debug.embedded.get_or_init(embedded))
    }

    /// A function's entry in the code section.
    fn body(&self, header: &Header) -> Option<Range<usize>> {
        let Symbol::Item(Space::Function, function) = symbol(header) else { return None };
        let entry = self.layout.entry(Space::Function, function);
        (header.kind == Kind::Function).then(|| entry.range.clone())
    }

    fn address(&self, offset: usize) -> u64 {
        (offset - code(&self.layout).start) as u64
    }

    /// For DWARF, a function starts after its size.
    fn first_address(&self, body: Range<usize>) -> u64 {
        self.address(body.start + number_len(&self.layout.binary[body]))
    }
}

fn code(layout: &Layout) -> Range<usize> {
    layout.section(SectionId::Code).map_or(0..0, |section| section.contents.clone())
}

fn separate_dwarf(layout: &Layout, file: &Bytes) -> Result<Dwarf, String> {
    let mut sections = Vec::new();
    for payload in Parser::new(0).parse_all(file) {
        match payload.map_err(|error| error.to_string())? {
            Payload::CustomSection(section) => sections.push((section.name(), section.data())),
            Payload::CodeSectionStart { unchecked_range: range, .. }
                if file.get(range.start as usize..range.end as usize)
                    != Some(&layout.binary[code(layout)]) =>
            {
                return Err("it describes another build of the module".into());
            }
            _ => {}
        }
    }
    let section = |name: &str| Some(file.slice_ref(sections.iter().find(|it| it.0 == name)?.1));
    Ok(Dwarf::load(true, false, section))
}

/// A source map, decoded.
struct Mappings {
    files: Vec<Option<String>>,
    /// By offset. Each holds until the next.
    segments: Vec<Segment>,
}

struct Segment {
    offset: u32,
    /// `None` for code without a source.
    file: Option<u32>,
    /// Both from 0.
    line: u32,
    column: u32,
}

impl Mappings {
    fn parse(contents: &[u8], module_len: usize) -> Result<Self, String> {
        let text = str::from_utf8(contents).map_err(|_| "the source map is not UTF-8")?;
        let map = oxc_sourcemap::SourceMap::from_json_string(text.trim_start_matches('\u{feff}'))
            .map_err(|error| format!("the source map is malformed: {error}"))?;
        let root = map.get_source_root().unwrap_or_default();
        let separator = if root.is_empty() || root.ends_with('/') { "" } else { "/" };
        let files = map.get_sources().map(|file| Some([root, separator, file?].concat())).collect();
        let mut segments = Vec::new();
        for token in map.get_tokens() {
            if token.get_dst_line() > 0 || token.get_dst_col() as usize > module_len {
                return Err("the source map describes another file".into());
            }
            segments.push(Segment {
                offset: token.get_dst_col(),
                file: token.get_source_id(),
                line: token.get_src_line(),
                column: token.get_src_col(),
            });
        }
        segments.sort_by_key(|segment| segment.offset);
        Ok(Self { files, segments })
    }

    /// The position at an offset into a body, or else the first that the body has.
    fn find(&self, body: Range<usize>, at: Option<usize>) -> Option<SourcePosition> {
        let before = |offset| self.segments.partition_point(|it| (it.offset as usize) < offset);
        let own = |end| &self.segments[before(body.start)..before(end)];
        let segment = match at {
            Some(at) => own(body.start + at + 1).last(),
            None => own(body.end).iter().find(|segment| segment.file.is_some()),
        }?;
        Some(SourcePosition {
            file: self.files.get(segment.file? as usize)?.clone()?,
            line: segment.line.saturating_add(1),
            column: segment.column.saturating_add(1),
            function: None,
        })
    }
}
