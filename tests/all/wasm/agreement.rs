//! What `dead` lists is what `prune` removes, as a parser counts it in the input and the output.

use wasmparser::{Parser, Payload};
use whylive::explain::{DeadFilter, DeadItem, DeadKind};
use whylive::{Kind, Workspace};

#[derive(Debug, Default, PartialEq, Eq)]
struct Census {
    functions: usize,
    imports: usize,
    globals: usize,
    tables: usize,
    memories: usize,
    tags: usize,
    exports: usize,
}

const STUB: &[u8] = &[0, 0x00, 0x0b];

/// Also gives how many of the functions are stubs.
fn census(binary: &[u8]) -> (Census, usize) {
    let (mut census, mut stubs) = (Census::default(), 0);
    let mut parser = Parser::new(0);
    parser.set_features(wasmparser::WasmFeatures::all());
    for payload in parser.parse_all(binary) {
        match payload.unwrap() {
            Payload::ImportSection(section) => census.imports += section.into_imports().count(),
            Payload::GlobalSection(section) => census.globals += section.count() as usize,
            Payload::TableSection(section) => census.tables += section.count() as usize,
            Payload::MemorySection(section) => census.memories += section.count() as usize,
            Payload::TagSection(section) => census.tags += section.count() as usize,
            Payload::ExportSection(section) => census.exports += section.count() as usize,
            Payload::CodeSectionEntry(body) => {
                census.functions += 1;
                stubs += usize::from(body.as_bytes() == STUB);
            }
            _ => {}
        }
    }
    (census, stubs)
}

pub fn listed(workspace: &Workspace) -> Vec<DeadItem> {
    workspace.explain().dead(&DeadFilter::default()).unwrap().items
}

/// How the output differs from the input less what is listed, if it does.
pub fn difference(workspace: &Workspace, binary: &[u8], pruned: &[u8]) -> Option<String> {
    let ((mut expected, _), (found, stubs)) = (census(binary), census(pruned));
    for item in listed(workspace) {
        match item.kind {
            DeadKind::Symbol(Kind::Function) => expected.functions -= 1,
            DeadKind::Symbol(Kind::Import) => expected.imports -= 1,
            DeadKind::Symbol(Kind::Global) if item.data_size == 0 => expected.globals -= 1,
            DeadKind::Symbol(Kind::Table) => expected.tables -= 1,
            DeadKind::Symbol(Kind::Memory) => expected.memories -= 1,
            DeadKind::Symbol(Kind::Tag) => expected.tags -= 1,
            DeadKind::Export => expected.exports -= 1,
            _ => {}
        }
    }
    // A stub, which only traps, may have taken the place of a dead function.
    if (found.functions - stubs..found.functions).contains(&expected.functions) {
        expected.functions = found.functions;
    }
    (expected != found).then(|| format!("expected {expected:?}, found {found:?}"))
}
