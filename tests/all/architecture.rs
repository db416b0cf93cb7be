//! Guards the direction of imports that `docs/architecture.md` describes.

use std::path::Path;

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
