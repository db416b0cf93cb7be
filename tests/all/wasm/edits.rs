//! A new version of a module costs only the bodies that differ, and gives what a fresh run does.

use whylive::Options;

use super::programs::{Exceptions, program};
use super::{assemble, load, output};
use crate::support::{LEVELS, options, seeds};

/// Replaces one module by another, and gives how many bodies that read.
fn replace(old: &str, new: &str) -> Result<u64, whylive::Error> {
    let (options, new) = (Options::default(), assemble(new));
    let mut workspace = load(&assemble(old), &options)?;
    let before = workspace.stats().functions_read;
    workspace.replace_text("a.wasm", new.clone())?;
    assert_eq!(workspace.output()?[0].to_vec(), output(&new, &options).to_vec());
    Ok(workspace.stats().functions_read - before)
}

const MODULE: &str = r#"(global $limit i32 (i32.const 0)) (elem declare func $idle)
    (func $run (export "run") (result funcref)
        (if (global.get $limit) (then (call $work))) (ref.func $idle))
    (func $work unreachable) (func $idle) (func $spare)"#;

#[test]
fn only_changed_bodies_are_read() {
    assert_eq!(
        replace(MODULE, &MODULE.replace("(func $idle)", "(func $idle call $spare)")).unwrap(),
        1
    );
    assert_eq!(
        replace(MODULE, &format!("{MODULE} (func (export \"new\") (param f32))")).unwrap(),
        1
    );
    assert_eq!(replace(MODULE, &MODULE.replace("i32.const 0", "i32.const 1")).unwrap(), 0);
}

#[test]
fn an_unchanged_body_follows_what_it_names() {
    replace(MODULE, &MODULE.replace("(i32.const 0)", "(i32.add (i32.const 0) (i32.const 1))"))
        .unwrap();
    assert!(replace(MODULE, &MODULE.replace("(elem declare func $idle)", "")).is_err());
    assert!(replace(MODULE, &MODULE.replace("i32 (i32.const", "i64 (i64.const")).is_err());
    assert!(
        replace(MODULE, &MODULE.replace("$work unreachable", "$work (param i32) unreachable"))
            .is_err()
    );
}

#[test]
fn a_higher_level_sees_what_a_lower_one_left_unread() {
    let binary = assemble(&program(3, Exceptions::None));
    let mut workspace = load(&binary, &options(LEVELS[0])).unwrap();
    for level in LEVELS.into_iter().chain(LEVELS) {
        workspace.set_options(options(level)).unwrap();
        assert_eq!(
            workspace.output().unwrap()[0].to_vec(),
            output(&binary, &options(level)).to_vec()
        );
    }
}

#[test]
fn random_edits_give_what_a_fresh_run_does() {
    for seed in seeds(30) {
        let old = program(seed, Exceptions::Legacy);
        let constants: Vec<_> = old.match_indices("i32.const 1").map(|(at, _)| at).collect();
        let mut new = old.clone();
        let at = fastrand::Rng::with_seed(seed).choice(constants).unwrap();
        new.replace_range(at..at + "i32.const 1".len(), "i32.const 0");
        assert!(replace(&old, &new).unwrap() <= 1);
    }
}
