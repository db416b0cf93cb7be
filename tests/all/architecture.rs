//! Guards the direction of imports that `docs/architecture.md` describes.

use std::collections::BTreeMap;
use std::path::Path;

use petgraph::algo::tarjan_scc;
use petgraph::graph::{DiGraph, NodeIndex};

const OUTER: &[&str] = &["cli", "lsp", "report", "serde_json", "clap", "anstream"];

/// Each part, with the modules and crates that it must not name besides the outer layer's.
const BORDERS: [(&str, &[&str]); 7] = [
    ("link", &["formats", "analysis", "datalog", "workspace", "explain", "salsa", "fs"]),
    ("ir", &["formats", "analysis", "datalog", "workspace", "explain", "salsa", "datafrog"]),
    ("datalog", &["ir", "formats", "analysis", "workspace", "explain", "salsa"]),
    ("formats", &["analysis", "datalog", "workspace", "explain", "salsa", "datafrog"]),
    ("analysis", &["formats", "workspace", "explain", "salsa", "datafrog", "fs"]),
    ("explain", &["formats", "workspace", "salsa", "fs"]),
    ("workspace", &["datafrog", "fs"]),
];

fn assert_never_names(part: &str, forbidden: &[&str]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(part);
    let files = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    for file in
        files.filter(|file| file.path().extension().is_some_and(|extension| extension == "rs"))
    {
        let text = std::fs::read_to_string(file.path()).unwrap();
        let is_code = |line: &&str| {
            !line.trim_start().starts_with("//") && !line.contains("cfg_attr(feature")
        };
        for line in text.lines().filter(is_code) {
            let paths = line.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
            for path in paths.filter(|path| path.contains("::")) {
                let module = path
                    .trim_start_matches("crate::")
                    .trim_start_matches("std::")
                    .split("::")
                    .next();
                assert!(!forbidden.contains(&module.unwrap()), "{}: {line}", file.path().display());
            }
        }
    }
}

#[test]
fn inner_parts_do_not_know_outer_ones() {
    for (part, forbidden) in BORDERS {
        assert_never_names(part, &[forbidden, OUTER].concat());
    }
}

#[test]
fn the_outer_layer_does_not_know_how_the_analysis_works() {
    for part in ["cli", "lsp", "report"] {
        assert_never_names(part, &["analysis", "datalog", "salsa", "datafrog"]);
    }
}

/// The module path of each file under some folders of `src`, without the tests, and its text.
fn modules(parts: &[&str]) -> BTreeMap<Vec<String>, String> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = parts.iter().flat_map(|part| walkdir::WalkDir::new(source.join(part)));
    let module = |file: walkdir::DirEntry| {
        let path = file.path().strip_prefix(&source).unwrap().with_extension("");
        let names = path.iter().map(|name| name.to_str().unwrap().to_owned());
        let names: Vec<_> = names.filter(|name| name != "mod").collect();
        let is_code = file.file_type().is_file() && !names.contains(&"tests".to_owned());
        is_code.then(|| (names, std::fs::read_to_string(file.path()).unwrap()))
    };
    files.map(Result::unwrap).filter_map(module).collect()
}

/// The paths that a file's `use` items name, from the crate's root.
fn imports(module: &[String], text: &str) -> Vec<Vec<String>> {
    let starts = ["\nuse ", "\npub use ", "\npub(crate) use ", "\npub(super) use "];
    let items = starts.iter().flat_map(|start| text.split(start).skip(1));
    let mut paths = Vec::new();
    for item in items.map(|rest| rest.split(';').next().unwrap()) {
        let (prefix, list) = item.split_once('{').unwrap_or((item, ""));
        for last in list.split(',').map(|last| last.trim_matches([' ', '\n', '}'])) {
            let mut path = module.to_vec();
            for name in prefix.split("::").chain(last.split("::")) {
                match name {
                    "crate" => path.clear(),
                    "super" => _ = path.pop(),
                    "self" | "" => {}
                    _ => path.push(name.to_owned()),
                }
            }
            paths.extend((list.is_empty() || !last.is_empty()).then_some(path));
        }
    }
    paths
}

#[test]
fn no_files_of_the_core_import_each_other() {
    let modules = modules(&["analysis", "datalog"]);
    let names: Vec<_> = modules.keys().collect();
    let mut edges = Vec::new();
    for (from, (module, text)) in modules.iter().enumerate() {
        for path in imports(module, text) {
            // A folder's file sorts before those in it, so the last match is the longest.
            let to = names.iter().rposition(|name| path.starts_with(name));
            edges.extend(to.map(|to| (from as u32, to as u32)));
        }
    }
    assert!(edges.len() > 3 * names.len(), "the imports were not understood");
    let components = tarjan_scc(&DiGraph::<(), ()>::from_edges(edges));
    let spell = |files: &Vec<NodeIndex>| {
        Vec::from_iter(files.iter().map(|it| names[it.index()].join("::")))
    };
    let cycles: Vec<_> = components.iter().filter(|files| files.len() > 1).map(spell).collect();
    assert!(cycles.is_empty(), "{cycles:?}");
}
