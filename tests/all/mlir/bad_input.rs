//! Broken files get an error with a position, and never a panic.

use fastrand::Rng;
use whylive::{Level, Options};

use super::{FILE, fixtures, pruned_for_good, valid_fixtures};
use crate::support::{options, prune, seeds};

fn refuses(text: &str) -> bool {
    let outcome = std::panic::catch_unwind(|| prune(FILE, text, Options::default()));
    let error = outcome.unwrap_or_else(|_| panic!("on this input:\n{text}")).err();
    assert!(error.iter().all(|error| error.position.is_some()), "{error:?}\n{text}");
    error.is_some()
}

fn code(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.starts_with("//") && line.is_ascii()).collect()
}

#[test]
fn a_file_cut_inside_braces_refuses() {
    for (name, text) in valid_fixtures() {
        let text = code(&text);
        for end in (0..text.len()).step_by(23) {
            let start = &text[..end];
            let is_open = start.matches('{').count() > start.matches('}').count();
            assert!(refuses(start) || !is_open, "{name} up to byte {end}");
        }
    }
}

fn mutate(pieces: &mut Vec<&str>, rng: &mut Rng) {
    const STRAY: &[&str] = &[
        "{", "}", "(", ")", "<", ">", "[", "]", "\"", ",", ":", "=", "%", "^", "@", "#", "\n",
        "->", "#9",
    ];
    let (at, other) = (rng.usize(..pieces.len()), rng.usize(..pieces.len()));
    let kin =
        pieces.iter().copied().filter(|piece| piece.bytes().next() == pieces[at].bytes().next());
    match rng.u8(..8) {
        0 => pieces[at] = "",
        1 => pieces.insert(at, rng.choice(STRAY).unwrap()),
        2 => pieces.swap(at, other),
        3 => pieces.insert(at, pieces[other]),
        // A name for another of its kind often leaves a file that parses and makes no sense.
        _ => pieces[at] = rng.choice(kin.collect::<Vec<_>>()).unwrap(),
    }
}

#[test]
fn mutations_never_panic() {
    let texts: Vec<_> = fixtures().map(|(_, text)| code(&text)).collect();
    let mut refused = 0;
    for seed in seeds(1500) {
        let mut rng = Rng::with_seed(seed);
        let text = rng.choice(&texts).unwrap();
        let mut pieces: Vec<_> = match rng.u8(..4) {
            0 => text.split_inclusive('\n').collect(),
            _ => text.split_inclusive([' ', '(', ')', '[', ']', ',', '\n']).collect(),
        };
        (0..rng.u8(1..4)).for_each(|_| mutate(&mut pieces, &mut rng));
        refused += usize::from(refuses(&pieces.concat()));
    }
    assert!(0 < refused && refused < seeds(1500).count(), "{refused}");
}

fn nested(outside: (&str, &str), (open, close): (&str, &str), depth: usize) -> String {
    format!("{}{}{}{}", outside.0, open.repeat(depth), close.repeat(depth), outside.1)
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    let function = ("func.func @f(%c: i1) {\n", "return\n}\n");
    let shapes = [
        (function, ("scf.if %c {\n\"a.b\"() : () -> ()\n", "}\n")),
        (function, ("\"scf.if\"(%c) ({\n", "\"scf.yield\"() : () -> ()\n}, {}) : (i1) -> ()\n")),
        (function, ("scf.execute_region {\n", "scf.yield\n}\n")),
        (("", ""), ("module {\n", "}\n")),
        (("func.func private @f(", ")\n"), ("tuple<", ">")),
    ];
    for (outside, level) in shapes {
        pruned_for_good(&nested(outside, level, 1023), options(Level::All));
        for depth in [1025, 100_000] {
            let error =
                prune(FILE, &nested(outside, level, depth), Options::default()).unwrap_err();
            assert!(error.message.contains("1,024"), "{error}");
        }
    }
}

#[test]
fn a_comma_after_a_definition_does_not_take_in_the_next() {
    for rest in ["", "func.func @f() {\n  return\n}\n"] {
        assert!(refuses(&format!("memref.global @g : memref<i64> ,\n{rest}")), "{rest}");
    }
}
