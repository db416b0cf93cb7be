//! What only MLIR's own tools can judge.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use whylive::{Input, Level, Workspace};

use super::{generator, pruned_for_good, valid_fixtures};
use crate::support::{LEVELS, options, seeds};

const LENIENT: [&str; 2] = ["--allow-unregistered-dialect", "--split-input-file"];
const LOWERING: [&str; 4] =
    ["--lower-affine", "--convert-scf-to-cf", "--convert-to-llvm", "--reconcile-unrealized-casts"];

pub fn run(tool: &str, arguments: &[&str], input: &str) -> String {
    String::from_utf8(run_on_bytes(tool, arguments, input.as_bytes())).unwrap()
}

fn run_on_bytes(tool: &str, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let folder = std::env::var_os("LLVM_BIN").unwrap_or("/usr/lib/llvm-22/bin".into());
    let mut command = assert_cmd::Command::new(PathBuf::from(folder).join(tool));
    command.args(arguments).write_stdin(input).timeout(Duration::from_secs(60));
    let done = command.output().expect("LLVM_BIN holds MLIR's tools");
    let [complaint, input] = [&done.stderr, input].map(String::from_utf8_lossy);
    assert!(done.status.success(), "{tool}: {complaint}\n{input}");
    done.stdout
}

fn generic(text: &str) -> String {
    run("mlir-opt", &[LENIENT[0], LENIENT[1], "--mlir-print-op-generic"], text)
}

/// How often each operation occurs. Printing adds the outermost module, so modules do not count.
fn operations(text: &str) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for (before, _) in generic(text).lines().filter_map(|line| line.split_once("\"(")) {
        *counts.entry(before.rsplit('"').next().unwrap().to_owned()).or_default() += 1;
    }
    counts.remove("builtin.module");
    counts
}

#[test]
#[ignore = "needs mlir-opt"]
fn both_forms_of_each_fixture_lose_the_same_operations() {
    // `mlir-opt` would part a file at a separator that is a mere comment.
    for (name, custom) in valid_fixtures().filter(|(name, _)| !name.contains("mere-comment")) {
        let generic = generic(&custom);
        for level in LEVELS {
            let left =
                [&custom, &generic].map(|text| operations(&pruned_for_good(text, options(level))));
            assert_eq!(left[0], left[1], "{name} at {level:?}");
        }
    }
}

#[test]
#[ignore = "needs mlir-opt and mlir-runner"]
fn random_programs_behave_as_before_in_both_forms() {
    let lowered = |text: &str| run("mlir-opt", &LOWERING, text);
    let result = |text: &str| run("mlir-runner", &["--entry-point-result=i32"], &lowered(text));
    for seed in seeds(10) {
        let source = generator::program(seed);
        let expected = result(&source);
        let custom = if seed % 3 == 0 { lowered(&source) } else { source };
        let mut options = options(if seed % 4 == 0 { Level::Dead } else { Level::All });
        options.roots.extend((seed % 5 == 0).then(|| "main".into()));
        let pruned =
            [&custom, &generic(&custom)].map(|text| pruned_for_good(text, options.clone()));
        for text in &pruned {
            assert_eq!(result(text), expected, "seed {seed}:\n{custom}\nbecame\n{text}");
        }
        assert_eq!(operations(&pruned[0]), operations(&pruned[1]), "seed {seed}");
    }
}

#[test]
#[ignore = "needs mlir-opt"]
fn bytecode_loses_what_its_text_does() {
    let source = generator::program(1);
    let bytecode = run_on_bytes("mlir-opt", &["--emit-bytecode"], source.as_bytes());
    let workspace =
        Workspace::load([Input::new("unnamed", bytecode)], options(Level::All)).unwrap();
    let pruned = workspace.output().unwrap()[0].to_vec();
    assert!(pruned.starts_with(b"ML\xEFR"));
    let text = String::from_utf8(run_on_bytes("mlir-opt", &[], &pruned)).unwrap();
    assert_eq!(operations(&text), operations(&pruned_for_good(&source, options(Level::All))));
}
