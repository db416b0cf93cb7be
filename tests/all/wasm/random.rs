//! Random modules behave as before, stay valid and grow only with a warning.

use std::fmt::Write;

use arbitrary::Unstructured;
use wasm_smith::Config;
use whylive::Level;

use super::programs::{Exceptions, program};
use super::running::run;
use super::{assemble, output, print, prune};
use crate::support::{self, LEVELS, options, seeds};

/// The module at each level.
fn pruned(binary: &[u8]) -> [Vec<u8>; 3] {
    LEVELS.map(|level| {
        let pruned = prune(binary, &options(level));
        if pruned.len() > binary.len() {
            let warnings = output(binary, &options(level)).warnings;
            assert!(warnings.iter().any(|warning| warning.to_string().contains("has grown")));
        }
        pruned
    })
}

/// A binary's bodies are prechecked, and only some analysed. Those of a text all are.
#[test]
fn the_precheck_hides_nothing_dead() {
    let dead = options(Level::Dead);
    let kinds = [Exceptions::None, Exceptions::Legacy, Exceptions::Tables];
    for (seed, exceptions) in seeds(24).zip(kinds.into_iter().cycle()) {
        // With all else gone, what one small change makes dead is all that there is to find.
        let clean = print(&prune(&assemble(&program(seed, exceptions)), &dead));
        for text in (0..8).map(|change| disturbed(&clean, seed * 8 + change)) {
            let analysed = assemble(&support::prune("a.wat", &text, dead.clone()).unwrap());
            assert_eq!(print(&prune(&assemble(&text), &dead)), print(&analysed), "{text}");
        }
    }
}

/// The text with one instruction replaced by another that needs less.
fn disturbed(text: &str, seed: u64) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    let replacement = |line: &str| match line.trim().split(' ').next()? {
        "local.get" => Some("i32.const 0"),
        "local.set" | "global.set" => Some("drop"),
        "call" if line.ends_with("$log") => Some("i32.eqz"),
        "i32.store" => Some("drop drop"),
        _ => None,
    };
    let changes: Vec<_> =
        (0..lines.len()).filter_map(|at| Some((at, replacement(lines[at])?))).collect();
    if let Some((at, new)) = fastrand::Rng::with_seed(seed).choice(changes) {
        lines[at] = new;
    }
    lines.join("\n")
}

/// Gives the bytes that the levels above `functions` removed.
fn behaves_alike(seed: u64, binary: &[u8]) -> usize {
    let (before, pruned) = (run(binary), pruned(binary));
    for pruned in &pruned {
        assert_eq!(before, run(pruned), "seed {seed}: {}\nbecame {}", print(binary), print(pruned));
    }
    pruned[0].len().saturating_sub(pruned[2].len())
}

fn small() -> Config {
    Config {
        min_types: 2,
        max_types: 12,
        min_funcs: 3,
        max_funcs: 10,
        max_imports: 4,
        max_globals: 6,
        max_tags: 3,
        max_exports: 2,
        max_tables: 3,
        max_memories: 2,
        max_data_segments: 3,
        max_element_segments: 4,
        max_elements: 5,
        max_memory32_bytes: 2 << 16,
        max_memory64_bytes: 2 << 16,
        max_table_elements: 20,
        memory_max_size_required: true,
        table_max_size_required: true,
        ..Config::default()
    }
}

/// A module that ends, with half of its functions and all its memories exported.
fn smith(seed: u64, config: Config) -> Vec<u8> {
    let mut noise = vec![0; 6000];
    fastrand::Rng::with_seed(seed).fill(&mut noise);
    let mut module = wasm_smith::Module::new(config, &mut Unstructured::new(&noise)).unwrap();
    module.ensure_termination(200).unwrap();
    let binary = module.to_bytes();
    let types = super::validate(&binary).unwrap();
    let mut text = print(&binary).trim_end().strip_suffix(')').unwrap().to_owned();
    for function in (0..types.as_ref().function_count()).step_by(2) {
        write!(text, r#"(export "function {function}" (func {function}))"#).unwrap();
    }
    for memory in 0..types.as_ref().memory_count() {
        write!(text, r#"(export "memory {memory}" (memory {memory}))"#).unwrap();
    }
    assemble(&(text + ")"))
}

#[test]
fn smith_modules_behave_as_before() {
    let runnable = |seed: u64| Config {
        exceptions_enabled: false,
        gc_enabled: false,
        simd_enabled: false,
        relaxed_simd_enabled: false,
        threads_enabled: false,
        wide_arithmetic_enabled: false,
        compact_imports_enabled: false,
        canonicalize_nans: true,
        disallow_traps: seed.is_multiple_of(2),
        ..small()
    };
    let removed: usize =
        seeds(60).map(|seed| behaves_alike(seed, &smith(seed, runnable(seed)))).sum();
    assert!(removed > 0);
}

#[test]
fn smith_modules_with_every_feature_stay_valid() {
    for seed in seeds(60) {
        pruned(&smith(seed, Config { custom_page_sizes_enabled: true, ..small() }));
    }
}

#[test]
fn programs_behave_as_before() {
    let check = |seed| behaves_alike(seed, &assemble(&program(seed, Exceptions::None)));
    assert!(seeds(100).map(check).sum::<usize>() > 0);
}

#[test]
fn programs_with_exceptions_stay_valid() {
    for seed in seeds(40) {
        pruned(&assemble(&program(seed, Exceptions::Legacy)));
        pruned(&assemble(&program(seed, Exceptions::Tables)));
    }
}

/// Prints what each module on its input does, one to a line.
const RUN_IN_NODE: &str = "
    for (const bytes of JSON.parse(require('fs').readFileSync(0))) {
        const seen = [], host = { log: value => seen.push(value) % 3 };
        const module = new WebAssembly.Module(new Uint8Array(bytes));
        const { run, global, memory } = new WebAssembly.Instance(module, { host }).exports;
        for (const first of [0, 1, -2, 5]) {
            try { seen.push(run(first, first + 1, first + 2)); } catch (error) { seen.push(`${error}`); }
            seen.push(global.value, ...new Int32Array(memory.buffer, 0, 5));
        }
        console.log(seen.join());
    }";

#[test]
#[ignore = "needs Node.js 20 or later, since wasmi has no exceptions"]
fn programs_with_exceptions_behave_as_before() {
    let modules = seeds(100).flat_map(|seed| {
        let binary = assemble(&program(seed, Exceptions::Legacy));
        pruned(&binary).into_iter().chain([binary])
    });
    let input = serde_json::to_string(&modules.collect::<Vec<_>>()).unwrap();
    let done = assert_cmd::Command::new("node")
        .args(["-e", RUN_IN_NODE])
        .write_stdin(input)
        .assert()
        .success();
    let lines: Vec<_> = str::from_utf8(&done.get_output().stdout).unwrap().lines().collect();
    assert_eq!(lines.len(), seeds(100).count() * 4);
    for (runs, seed) in lines.chunks(4).zip(seeds(100)) {
        assert_eq!(runs[..3], [runs[3]; 3], "seed {seed}: {}", program(seed, Exceptions::Legacy));
    }
}
