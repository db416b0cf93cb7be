//! The bytes of the output, and the custom forms that no tool can read.

use whylive::{Level, Options};

use super::{FILE, fixtures, pruned_for_good, valid_fixtures};
use crate::support::{load, options};

fn pruned(text: &str) -> String {
    pruned_for_good(text, Options::default())
}

fn with_pure(pattern: &str, text: &str) -> String {
    let mut options = Options::default();
    options.pure = vec![pattern.into()];
    pruned_for_good(text, options)
}

#[test]
fn the_diff_is_the_removal() {
    let before = "\
// About the file.
func.func private @observe(  i32  )   // odd spacing

// About @unused.
func.func private @unused()

func.func @api(%a: i32) {
  // About the waste.
  %waste = arith.muli %a, %a : i32  // goes with its line
  %yes = arith.constant true
  %r = scf.if %yes -> i32 {
    // About the sum.
    %sum = arith.addi %a,%a : i32
    scf.yield %sum : i32
  } else {
    scf.yield %a : i32
  }
  func.call @observe( %r ) : (i32) -> ()\t
  return
}";
    let after = "\
// About the file.
func.func private @observe(  i32  )   // odd spacing

// About @unused.

func.func @api(%a: i32) {
  // About the waste.
  // About the sum.
  %sum = arith.addi %a,%a : i32
  func.call @observe( %sum ) : (i32) -> ()\t
  return
}";
    assert_eq!(pruned(before), after);
}

#[test]
fn line_ends_and_a_byte_order_mark_stay_and_change_nothing_else() {
    for (name, text) in valid_fixtures() {
        for ending in ["\r\n", "\r"] {
            let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', ending));
            assert_eq!(pruned(&saved(&text)), saved(&pruned(&text)), "{name}");
        }
    }
}

#[test]
fn line_breaks_mean_nothing_to_known_operations() {
    let words = |text: &str| {
        let lines = text.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code));
        lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    };
    let is_known = |name: &str| {
        ["scf-", "cf-", "constant-", "dead-", "linalg-", "generic-"]
            .iter()
            .any(|kind| name.contains(&format!("mlir/{kind}")))
    };
    for (name, text) in fixtures().filter(|(name, _)| is_known(&name.replace('\\', "/"))) {
        assert_eq!(words(&pruned(&words(&text))), words(&pruned(&text)), "{name}");
    }
}

const UNKNOWN_FORMS: &str = "\
func.func private @kernel()
func.func private @unused()
func.func @api(%a: i32) -> i32 {
  %used = arith.addi %a, %a : i32
  %captured = arith.xori %a, %a : i32
  %waste = arith.muli %a, %a : i32
  %sum = accel.reduce(%used init: %a) applies accel.add
      across dimensions = [0] : (i32, i32) -> i32
  %last = accel.loop %i = %a while %i < %a : i32
  body {
    %waste_too = arith.subi %i, %captured : i32
    accel.next %captured
  }
  accel.run @kernel
  return %a : i32
}
";

#[test]
fn unknown_custom_forms_stay_with_all_they_mention() {
    let is_dead = |line: &str| line.contains("@unused") || line.contains("%waste");
    let expected: String =
        UNKNOWN_FORMS.split_inclusive('\n').filter(|line| !is_dead(line)).collect();
    assert_eq!(pruned(UNKNOWN_FORMS), expected);
}

#[test]
fn unknown_custom_forms_can_be_declared_pure() {
    assert_eq!(
        with_pure("accel.*", UNKNOWN_FORMS),
        "func.func @api(%a: i32) -> i32 {\n  return %a : i32\n}\n"
    );
}

#[test]
fn a_pure_form_that_may_have_taken_in_its_neighbour_stays() {
    let text = "func.func private @f()\nfunc.func @api() {\n  %a = accel.one func.call @f() : () -> ()\n  return\n}\n";
    assert_eq!(with_pure("accel.*", text), text);
}

#[test]
fn a_pure_glob_that_matches_nothing_gets_a_warning() {
    let mut options = Options::default();
    options.pure = vec!["accel.run".into(), "acel.*".into()];
    let warnings = |workspace: &whylive::Workspace| {
        workspace.warnings().into_iter().map(|warning| warning.message).collect::<Vec<_>>()
    };
    let mut workspace = load(FILE, UNKNOWN_FORMS, options).unwrap();
    assert_eq!(warnings(&workspace), ["--pure `acel.*` matches no operation"]);
    let at = UNKNOWN_FORMS.find("accel.run").unwrap();
    workspace.edit(FILE, at..at + "accel".len(), "acel").unwrap();
    assert_eq!(warnings(&workspace), ["--pure `accel.run` matches no operation"]);
}

#[test]
fn a_function_in_doubt_is_kept_whole_with_a_warning() {
    let doubtful = "\
func.func private @helper()
func.func @api(%a: i32) -> i32 {
  %waste = arith.muli %a, %a : i32
  accel.touch %a %b = arith.addi %a, %a : i32
  call @helper() : () -> ()
  return %b : i32
}
";
    let text = format!("func.func private @unused()\n{doubtful}");
    assert_eq!(pruned(&text), doubtful);
    let warnings = load(FILE, &text, options(Level::Dead)).unwrap().warnings();
    let [warning] = &warnings.iter().map(ToString::to_string).collect::<Vec<_>>()[..] else {
        panic!("{warnings:?}")
    };
    assert!(warning.starts_with("a.mlir:5:3: ") && warning.contains("generic form"), "{warning}");
}

#[test]
fn nested_symbols_are_named_by_their_paths() {
    let inner =
        "module @a {\nmodule @\"b c\" {\nfunc.func private @f()\n}\nfunc.func @g() { return }\n}\n";
    let workspace =
        load(FILE, &format!("module @file {{\n{inner}}}\n"), Options::default()).unwrap();
    assert_eq!(
        [workspace.is_live("a::g").ok(), workspace.is_live("a::b c::f").ok()],
        [Some(true), Some(false)]
    );
    assert!(workspace.is_live("g").is_err());
}
