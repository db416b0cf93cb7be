//! Components, as far as fixtures cannot show them: answers, positions and damaged files.

use whylive::explain::{DeadFilter, Search, Subject};
use whylive::{Input, Options, Workspace};

use super::{assemble, load, output, validate};
use crate::support::seeds;

const LINKED: &str =
    include_str!("../../../fixtures/wasm/component-keeps-what-its-exports-need.wat");

fn rooted() -> Options {
    let mut options = Options::default();
    options.roots = vec!["greet".into()];
    options
}

#[test]
fn a_chain_runs_from_an_export_through_two_modules() {
    let workspace = load(&assemble(LINKED), &rooted()).unwrap();
    let explanation = workspace.explain().why(Subject::Name("helper"), &Search::default()).unwrap();
    let chain = serde_json::to_string(&explanation).unwrap();
    for name in ["canon lift", "export `greet` in module[1]", "export `helper` in module[0]"] {
        assert!(chain.contains(name), "{name}: {chain}");
    }
    assert_eq!(["log", "clock"].map(|name| workspace.is_live(name).unwrap()), [true, false]);
}

#[test]
fn what_is_dead_in_a_text_has_its_line() {
    let workspace = Workspace::load([Input::new("a.wat", LINKED)], rooted()).unwrap();
    let dead = workspace.explain().dead(&DeadFilter::default()).unwrap().items;
    let line_with = |text| LINKED.lines().position(|line| line.contains(text)).unwrap() as u32 + 1;
    for (name, text) in [("clock", "(import \"clock\""), ("spare", "8001"), ("other", "8002")] {
        let mut lines = dead.iter().filter(|it| it.symbol.name == name).map(|it| it.location.line);
        assert!(lines.any(|line| line == Some(line_with(text))), "{name}: {dead:#?}");
    }
}

#[test]
fn an_error_in_a_module_is_at_its_byte_of_the_file() {
    let binary =
        assemble("(component (core module) (core module (func i64.const 1 i32.eqz drop)))");
    let at = binary.iter().position(|&byte| byte == 0x45).unwrap();
    let error = load(&binary, &Options::default()).err().unwrap().to_string();
    assert!(error.starts_with(&format!("a.wasm:{at}: type mismatch")), "{error}");
}

#[test]
fn a_damaged_component_is_refused_or_stays_valid() {
    let (binary, mut random) = (assemble(LINKED), fastrand::Rng::with_seed(1));
    let mut pruned = 0;
    for _ in seeds(600) {
        let mut damaged = binary.clone();
        damaged[random.usize(8..binary.len())] =
            if random.bool() { random.u8(..4) } else { random.u8(..) };
        if load(&damaged, &Options::default()).is_ok() {
            let once = output(&damaged, &Options::default()).to_vec();
            validate(&once).unwrap();
            assert_eq!(output(&once, &Options::default()).to_vec(), once);
            pruned += 1;
        } else {
            assert!(wasmparser::validate(&damaged).is_err());
        }
    }
    assert!(pruned > 0);
}

#[test]
fn a_truncated_component_is_refused() {
    let binary = assemble(LINKED);
    for cut in (1..binary.len()).map(|len| &binary[..len]) {
        assert_eq!(load(cut, &Options::default()).is_ok(), validate(cut).is_ok());
    }
}

#[test]
fn a_new_version_gives_what_a_fresh_run_does() {
    let mut workspace = load(&assemble(LINKED), &rooted()).unwrap();
    let new = assemble(&LINKED.replace("(i32.add (call $helper)", "(i32.add (call $spare)"));
    workspace.replace_text("a.wasm", new.clone()).unwrap();
    assert_eq!(workspace.output().unwrap()[0].to_vec(), output(&new, &rooted()).to_vec());
}
