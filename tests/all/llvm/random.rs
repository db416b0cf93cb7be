//! Properties of pruning that hold for every random program.

use std::collections::{BTreeMap, BTreeSet};

use whylive::explain::{DeadFilter, DeadKind, DeadReason};
use whylive::{Level, Options, Reason};

use super::tools::run;
use super::{control_flow, pointers};
use crate::support::{LEVELS, load, options, outputs, prune, seeds};

fn options_for(seed: u64, level: Level) -> Options {
    let mut options = options(level);
    options.roots.extend((!seed.is_multiple_of(4)).then(|| "main".into()));
    options
}

/// The output, which a second run must leave as it is.
fn pruned_for_good(text: &str, options: Options, seed: u64) -> String {
    let prune = |text: &str| {
        prune("a.ll", text, options.clone())
            .unwrap_or_else(|it| panic!("seed {seed}: {it}\n{text}"))
    };
    let once = prune(text);
    let twice = prune(&once);
    assert!(twice == once, "seed {seed}:\n{text}\nbecame\n{once}\nand then\n{twice}");
    once
}

#[test]
fn a_second_run_changes_nothing() {
    for seed in seeds(150) {
        let level = if seed % 3 == 0 { Level::Dead } else { Level::All };
        pruned_for_good(&control_flow::program(seed), options_for(seed, level), seed);
    }
}

/// The opcode of an instruction that is no mere transfer of control. An `invoke` is a `call`.
fn opcode(line: &str) -> Option<&str> {
    let instruction = line.split_once(" = ").map_or(line, |(_, instruction)| instruction);
    match instruction.split_whitespace().next()? {
        "br" | "switch" | "indirectbr" | "unreachable" => None,
        "invoke" => Some("call"),
        opcode => Some(opcode),
    }
}

/// How often each opcode and `argument` occurs in each symbol.
fn inventory(text: &str) -> BTreeMap<&str, BTreeMap<&str, usize>> {
    let (mut symbols, mut current) = (BTreeMap::<_, BTreeMap<_, _>>::new(), "");
    for line in text.lines() {
        if line.starts_with(['@', 'd']) && line.contains('@') {
            current = line.split_once('@').unwrap().1.split([' ', '(']).next().unwrap();
            let arguments = if line.starts_with("define") { line.matches('%').count() } else { 0 };
            symbols.entry(current).or_default().insert("argument", arguments);
        } else if let Some(opcode) = line.strip_prefix("  ").and_then(opcode) {
            *symbols.entry(current).or_default().entry(opcode).or_default() += 1;
        }
    }
    symbols
}

#[test]
fn what_dead_lists_is_what_prune_removes() {
    for seed in seeds(90) {
        let text = control_flow::program(seed);
        let workspace = load("a.ll", &text, options_for(seed, LEVELS[seed as usize % 3])).unwrap();
        let (output, mut expected) = (outputs(&workspace).unwrap().remove(0), inventory(&text));
        for item in workspace.explain().dead(&DeadFilter::default()).unwrap().items {
            let part = match item.kind {
                DeadKind::Symbol(_) => {
                    expected.remove(&*item.symbol.name).expect("it is listed once");
                    None
                }
                _ if item.reason == DeadReason::Part(Reason::NoUnwind) => None,
                DeadKind::Operation if item.symbol.name.starts_with("table") => None,
                DeadKind::Operation => opcode(&text[item.range.unwrap()]).filter(|&it| it != "to"),
                DeadKind::Argument => Some("argument"),
                _ => None,
            };
            if let Some(part) = part {
                *expected.get_mut(&*item.symbol.name).unwrap().get_mut(part).unwrap() -= 1;
            }
        }
        let present = |symbols: BTreeMap<&str, BTreeMap<&str, usize>>| -> BTreeSet<String> {
            let describe = |(name, mut parts): (_, BTreeMap<_, _>)| {
                parts.retain(|_, count| *count > 0);
                format!("{name} {parts:?}")
            };
            symbols.into_iter().map(describe).collect()
        };
        let (left, expected) = (present(inventory(&output)), present(expected));
        let differences: Vec<_> = left.symmetric_difference(&expected).collect();
        assert!(differences.is_empty(), "seed {seed}: {differences:#?}\n{text}\nbecame\n{output}");
    }
}

fn optimised(text: &str, passes: &str) -> String {
    run("opt", &["-S", &format!("-passes={passes}")], text)
}

fn printed(text: &str) -> String {
    run("lli", &["-O0"], text)
}

/// The program prints the same once it is pruned, and again once that is optimised.
fn check_behaviour(text: &str, level: Level, seed: u64, source: &str) {
    let (expected, pruned) = (printed(text), pruned_for_good(text, options_for(seed, level), seed));
    for passes in ["verify", "default<O2>"] {
        let after = printed(&optimised(&pruned, passes));
        assert!(after == expected, "seed {seed}, after {passes}:\n{source}\nbecame\n{pruned}");
    }
}

#[test]
#[ignore = "needs opt and lli"]
fn random_control_flow_behaves_as_before() {
    for seed in seeds(60) {
        let source = control_flow::program(seed);
        let text = match seed % 5 {
            0 => optimised(&source, "strip"),
            1 => optimised(&source, "function(sroa,lcssa)"),
            _ => source,
        };
        check_behaviour(&text, if seed % 3 == 0 { Level::Dead } else { Level::All }, seed, &text);
    }
}

#[test]
#[ignore = "needs clang, opt and lli"]
fn random_uses_of_pointers_behave_as_before() {
    const FLAGS: &str = "-xc++ -w -fno-strict-aliasing -femulated-tls -S -emit-llvm - -o -";
    for seed in seeds(24) {
        let source = pointers::program(seed);
        for level in ["-O0 -Xclang -disable-O0-optnone", "-O2"] {
            let flags: Vec<_> = FLAGS.split(' ').chain(level.split(' ')).collect();
            check_behaviour(&run("clang", &flags, &source), Level::All, seed, &source);
        }
    }
}
