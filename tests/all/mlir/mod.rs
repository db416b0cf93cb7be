//! MLIR, beyond what a fixture can say.

mod bad_input;
mod editing;
mod generator;
mod text;
mod tools;

use whylive::{Level, Options};

use crate::support::{options, prune, seeds};

const FILE: &str = "a.mlir";

/// The name and text of each.
fn fixtures() -> impl Iterator<Item = (String, String)> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/mlir");
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
        .into_iter()
        .map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap()))
}

fn valid_fixtures() -> impl Iterator<Item = (String, String)> {
    fixtures().filter(|(_, text)| !text.contains("// ERROR:"))
}

/// Prunes, and checks that a second run changes nothing.
#[track_caller]
fn pruned_for_good(text: &str, options: Options) -> String {
    let run =
        |text| prune(FILE, text, options.clone()).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let once = run(text);
    let twice = run(&once);
    assert!(once == twice, "a second run changed\n{once}\ninto\n{twice}");
    once
}

#[test]
fn a_second_run_changes_no_random_program() {
    for seed in seeds(12) {
        let source = generator::program(seed);
        let [dead, all] =
            [Level::Dead, Level::All].map(|level| pruned_for_good(&source, options(level)));
        assert!(all.len() < source.len() && dead.len() < source.len(), "seed {seed}");
    }
}
