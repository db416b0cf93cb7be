//! After any sequence of edits, a workspace says what a fresh one would.

mod program;
mod scenarios;
mod session;
mod syntax;

use fastrand::Rng;
use whylive::{Level, Options};

use crate::support::{LEVELS, options, seeds};
use program::{FUNCTIONS, Program};
use session::{Session, Tally};
use syntax::Syntax;

const STEPS: usize = 30;

fn random_options(rng: &mut Rng, level: Level) -> Options {
    let mut options = options(if rng.u8(..4) == 0 { rng.choice(LEVELS).unwrap() } else { level });
    let function = rng.choice(FUNCTIONS).unwrap().to_owned();
    match rng.u8(..6) {
        0 | 1 => options.roots = vec!["main".into()],
        2 => options.roots = vec!["main".into(), function],
        3 => options.drop_roots = vec![function],
        _ => {}
    }
    options
}

fn edit_at_random(syntax: &'static Syntax, files: usize) {
    let mut tally = Tally::default();
    for seed in seeds(6) {
        // Half of the sessions are at the level that has the most to keep current.
        let level = LEVELS[(seed as usize % 4).min(2)];
        let mut rng = Rng::with_seed(seed);
        let mut program = Program::random(&mut rng, files);
        let mut session = Session::new(syntax, &program, options(level), seed, &mut tally);
        for _ in 0..STEPS {
            if rng.u8(..10) == 0 {
                session.set_options(random_options(&mut rng, level));
            } else if rng.u8(..10) == 0 {
                session.slip(&mut rng);
            } else if session.is_broken() && rng.u8(..3) > 0 {
                program.mend();
                session.follow(&program, "mend", &mut rng);
            } else {
                let change = program.change(&mut rng);
                session.follow(&program, change, &mut rng);
            }
        }
    }
    let Tally { edits, by_symbol, refused, revived, killed } = tally;
    assert!([by_symbol, refused, revived, killed].iter().all(|&n| n > edits / 40), "{tally:?}");
}

#[test]
fn ron() {
    edit_at_random(&syntax::RON, 1);
}

#[cfg(feature = "llvm")]
#[test]
fn llvm() {
    edit_at_random(&syntax::LLVM, 1);
}

#[cfg(feature = "llvm")]
#[test]
fn llvm_in_several_files() {
    edit_at_random(&syntax::LLVM, 3);
}

#[cfg(feature = "mlir")]
#[test]
fn mlir() {
    edit_at_random(&syntax::MLIR, 1);
}
