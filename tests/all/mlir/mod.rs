//! MLIR, beyond what a fixture can say.

mod bad_input;
mod dialects;
mod editing;
mod generator;
mod text;
mod tools;

use whylive::{Level, Options};

use crate::support::{assert_dead_is_what_goes, load, options, prune, seeds};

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
    for seed in seeds(40) {
        let source = generator::program(seed);
        let [dead, all] =
            [Level::Dead, Level::All].map(|level| pruned_for_good(&source, options(level)));
        assert!(all.len() < source.len() && dead.len() < source.len(), "seed {seed}");
    }
}

#[test]
fn what_dead_lists_is_what_prune_removes() {
    // Constants and jumps may be written afresh, and a region's last yield goes without a word.
    let count = |text: &str, name: &str| text.matches(&format!("{name} ")).count();
    let names = [
        "arith.addi",
        "memref.store",
        "memref.load",
        "func.call",
        "scf.if",
        "scf.for",
        "cf.switch",
    ];
    for (seed, level) in seeds(20).zip([Level::Dead, Level::All].into_iter().cycle()) {
        let source = generator::program(seed);
        assert_dead_is_what_goes(FILE, &source, &options(level));
        let workspace = load(FILE, &source, options(level)).unwrap();
        let dead = workspace.explain().dead(&Default::default()).unwrap().items;
        let pruned = prune(FILE, &source, options(level)).unwrap();
        for name in names {
            let listed = dead.iter().filter_map(|item| {
                let text = &source[item.range.clone()?];
                Some(count(if item.text.is_some() { text.lines().next()? } else { text }, name))
            });
            let gone = count(&source, name) - count(&pruned, name);
            assert_eq!(listed.sum::<usize>(), gone, "seed {seed}: {name}");
        }
    }
}
