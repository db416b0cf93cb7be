//! A damaged file gets an answer or an error with its offset, and never a panic.

use whylive::explain::DeadFilter;
use whylive::{Error, Input, Options, Position, Workspace};

use super::*;
use crate::support::seeds;

fn small_program() -> Project {
    built(&[("graph.c", GRAPH)], "cc -O1 -g -nostdlib -fno-stack-protector graph.c -o app")
}

fn small_object() -> Project {
    built(&[("graph.c", GRAPH)], "cc -c -O1 -g -ffunction-sections graph.c -o app")
}

/// Asks what makes the reader look at all of the file.
fn explore(contents: Vec<u8>) -> Result<(), Error> {
    let workspace = Workspace::load([Input::new("app", contents)], Options::default())?;
    let explainer = workspace.explain();
    explainer.live_symbols();
    explainer.dead(&DeadFilter::default()).map(drop)
}

fn mutate(project: &Project, count: u64) {
    let whole = fs::read(project.path("app")).unwrap();
    // Most of a small program is padding.
    let places: Vec<_> = (16..whole.len() - 8).filter(|&at| whole[at] != 0).collect();
    let mut answered = 0;
    for seed in seeds(count) {
        let (mut random, mut contents) = (fastrand::Rng::with_seed(seed), whole.clone());
        for _ in 0..random.usize(1..12) {
            let at = places[random.usize(..places.len())];
            match random.u8(..4) {
                0 => contents[at..at + 8].fill(0xff),
                1 => contents[at..at + 4].fill(0),
                _ => contents[at + random.usize(..8)] = random.u8(..),
            }
        }
        let outcome = std::panic::catch_unwind(|| explore(contents));
        match outcome.unwrap_or_else(|_| panic!("seed {seed}")) {
            Ok(()) => answered += 1,
            Err(error) => assert_has_offset(&error, whole.len()),
        }
    }
    assert!(answered > 0);
}

#[track_caller]
fn assert_has_offset(error: &Error, len: usize) {
    let position = error.position;
    assert!(matches!(position, Some(Position::Binary { offset }) if offset <= len), "{error}");
}

#[test]
fn a_truncated_file_is_refused_with_an_offset() {
    let project = small_program();
    let whole = fs::read(project.path("app")).unwrap();
    for len in (4..64).chain((64..whole.len()).step_by(211)) {
        assert_has_offset(&explore(whole[..len].to_vec()).unwrap_err(), len);
    }
    let object = fs::read(small_object().path("app")).unwrap();
    for len in (4..object.len()).step_by(211) {
        assert_has_offset(&explore(object[..len].to_vec()).unwrap_err(), len);
    }
    project.write("cut", &whole[..0x100]);
    project.run("top cut").says("offset 0x100").refuses("cut short");
}

#[test]
fn a_mutated_file_causes_no_panic() {
    mutate(&small_program(), 200);
    mutate(&small_object(), 200);
}

#[test]
#[ignore = "needs clang and lld"]
fn a_mutated_file_for_any_machine_causes_no_panic() {
    for target in machines::TARGETS {
        mutate(
            &cross_built(target, "-Oz -static -fno-pic -funwind-tables -fstack-size-section"),
            100,
        );
        mutate(&cross_built(target, "-c -Oz -funwind-tables -fstack-size-section"), 100);
    }
}
