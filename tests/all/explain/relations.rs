//! The relations that describe a program, and the examples that use them.

use whylive::explain::Policy;
use whylive::{Error, ErrorKind, Level, RuleFile, Workspace};

use super::{INLINED, calls, from_main, line_of};
use crate::support::{LEVELS, load};

fn with_rules(text: &str, rules: &str, level: Level) -> Result<Workspace, Error> {
    let mut options = from_main(level);
    options.rules.push(RuleFile::new("own.dl", rules));
    load("a.ll", text, options)
}

fn rows(workspace: &Workspace, query: &str) -> String {
    let rows = workspace.explain().query(query, false).unwrap().rows.into_iter();
    let row = |row: Vec<_>| Vec::from_iter(row.iter().map(ToString::to_string)).join(" ");
    Vec::from_iter(rows.map(row)).join("; ")
}

const PROGRAM: &str = r#"
@format = private constant [4 x i8] c"%f\0A\00"
@bytes = private constant [2 x i8] c"\01\02"
@hook = global ptr @callback, section ".hooks"
declare i32 @print(ptr, i32)
declare i32 @input()
declare void @take(ptr, ptr)
define internal void @callback() {
  %unused = call i32 @print(ptr null, i32 -7)
  ret void
}
define void @main() {
  %slot = alloca i32
  %read = call i32 @input()
  %next = add i32 %read, 1
  store i32 %next, ptr %slot
  %again = load i32, ptr %slot
  %count = call i32 @print(ptr @format, i32 %again)
  call void @take(ptr @bytes, ptr @hook)
  %target = load ptr, ptr @hook
  call void %target()
  ret void
}
"#;

#[test]
fn each_call_shows_what_it_passes() {
    let rules = r#"
        passed(g, i, h) :- call_site(s, _, g), argument(s, i, h).
        number(g, i, n) :- call_site(s, _, g), integer_argument(s, i, n).
        fed(g, h, i) :- flows(s, t, i), call_site(s, _, g), call_site(t, _, h).
        entered(f, g) :- indirect_call(s, f), indirect_target(s, g)."#;
    for level in LEVELS {
        let workspace = with_rules(PROGRAM, rules, level).unwrap();
        assert_eq!(rows(&workspace, "passed"), "print 0 format; take 0 bytes; take 1 hook");
        assert_eq!(rows(&workspace, "number"), "print 1 -7");
        assert_eq!(rows(&workspace, "fed"), "input print 1");
        assert_eq!(rows(&workspace, "entered"), "main callback");
        assert_eq!(rows(&workspace, r#"may_call("main", _)"#), "main callback");
        assert_eq!(rows(&workspace, r#"n = count : { call_site(_, _, "print") }"#), "2");
        let site = format!("a.ll:{}#", line_of(PROGRAM, "%read = call"));
        assert!(rows(&workspace, r#"call_site(_, _, "input")"#).starts_with(&site));
    }
}

#[test]
fn each_symbol_shows_its_size_and_contents() {
    let workspace = with_rules(PROGRAM, "", Level::Functions).unwrap();
    assert_eq!(rows(&workspace, "size(f, n), n > 0"), "callback 2; main 10");
    assert_eq!(rows(&workspace, "data_size(g, n), n > 0"), "bytes 2; format 4; hook 8");
    assert_eq!(rows(&workspace, "retained_size(f, n), n > 0"), "callback 2; hook 2; main 10");
    assert_eq!(rows(&workspace, "retained_data_size(\"main\", _)"), "main 6");
    assert_eq!(rows(&workspace, "string"), "format %f\\n");
    assert_eq!(rows(&workspace, "section"), "hook .hooks");
    assert_eq!(rows(&workspace, "is_mutable"), "hook");
    assert_eq!(rows(&workspace, "uses(_, \"callback\")"), "hook callback");
}

#[test]
fn places_are_those_of_the_users_own_source() {
    let workspace = with_rules(INLINED, "", Level::Functions).unwrap();
    assert_eq!(rows(&workspace, "source"), "app::work /app/src/main.rs 6; main /app/src/main.rs 1");
    assert_eq!(rows(&workspace, "is_own"), "app::work; main");
    let panics = include_str!("../../../rules/examples/panics.dl");
    let text = INLINED.replace("@panic(", "@_ZN4core9panicking5panic17h0123456789abcdefE(");
    let workspace = with_rules(&text, panics, Level::Functions).unwrap();
    assert_eq!(rows(&workspace, "can_panic"), "main");
    assert!(rows(&workspace, "panics_at").starts_with("/app/src/main.rs:7#"));
}

#[cfg(feature = "mlir")]
#[test]
fn mlir_shows_strings_and_arguments() {
    let text = r#"
llvm.mlir.global internal constant @format("%d\00")
llvm.func @print(!llvm.ptr, i32)
llvm.func @main() {
  %0 = llvm.mlir.addressof @format : !llvm.ptr
  %1 = llvm.mlir.constant(3 : i32) : i32
  llvm.call @print(%0, %1) : (!llvm.ptr, i32) -> ()
  llvm.return
}"#;
    let workspace = load("a.mlir", text, from_main(Level::Functions)).unwrap();
    let query = "argument(s, 0, g), string(g, text), integer_argument(s, 1, n)";
    assert!(rows(&workspace, query).ends_with(" format %d 3"), "{}", rows(&workspace, query));
}

#[cfg(feature = "wasm")]
#[test]
fn webassembly_shows_calls_through_its_tables() {
    let text = r#"(module
      (import "host" "log" (func $log (param i32)))
      (table 1 funcref) (elem (i32.const 0) $entry)
      (func $show (param i32) (call $log (local.get 0)))
      (func $entry (call $show (i32.const 5)))
      (func $main (export "main") (param i32) (call_indirect (local.get 0))))"#;
    let workspace = load("a.wat", text, from_main(Level::All)).unwrap();
    assert!(
        rows(&workspace, "indirect_call(s, f), indirect_target(s, g)").ends_with(" main entry")
    );
    assert!(rows(&workspace, "integer_argument").ends_with(" 0 5"));
    assert_eq!(rows(&workspace, "export"), "main main");
}

#[test]
fn a_stored_rule_file_keeps_its_own_meaning_of_a_new_word() {
    let rules =
        "size(f) :- calls(f, _). source(count) :- size(count). root(g) :- source(f), calls(f, g).";
    let workspace = with_rules(&calls("main:; a: b; b:"), rules, Level::Functions).unwrap();
    assert_eq!(rows(&workspace, "source"), "a");
    assert!(workspace.is_live("b").unwrap());
}

#[test]
fn what_stays_cannot_depend_on_a_description() {
    let rules = "large(f) :- size(f, n), n > 1.\nroot(f) :- large(f).";
    let error = with_rules(PROGRAM, rules, Level::All).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Rules);
    assert!(error.to_string().starts_with("own.dl:1:1: `size` is known only after"), "{error}");
    // While the program is analysed there are no sizes, and this would divide by zero.
    let mean =
        "mean(t / n) :- t = sum s : { size(_, s) }, n = count : { function(f), size(f, _) }.";
    assert_eq!(rows(&with_rules(PROGRAM, mean, Level::Functions).unwrap(), "mean"), "6");
}

#[test]
fn a_recursion_that_counts_for_ever_names_its_cycle() {
    let text = calls("main: a; a: b; b: a");
    let depth = "depth(f, 0) :- root(f). depth(g, n + 1) :- depth(f, n), calls(f, g).";
    let at_load = with_rules(&text, depth, Level::Functions).err().unwrap();
    let by_sites = with_rules(&text, &depth.replace("calls(", "call_site(_, "), Level::Functions);
    for error in [at_load, by_sites.unwrap().explain().query("depth", false).unwrap_err()] {
        assert!(error.message.contains("a > b") || error.message.contains("b > a"), "{error}");
    }
}

#[test]
fn a_denied_relation_fails_with_places_and_never_passes_in_silence() {
    let rules = r#"
        at_site(s) :- call_site(s, _, "take").
        at_use(f, g) :- calls(f, g), matches(g, "input").
        at_symbol(f) :- calls(f, "print"), !root(f).
        deep(f) :- stack_frame(f, n), n > 100."#;
    let workspace = with_rules(PROGRAM, rules, Level::All).unwrap();
    let check = |relation: &str| {
        let mut policy = Policy::default();
        policy.deny_relations.push(relation.into());
        workspace.explain().check(&policy)
    };
    for (relation, words) in
        [("at_site", "call void @take"), ("at_use", "%read ="), ("at_symbol", "void @callback")]
    {
        let verdict = check(relation).unwrap();
        let location = verdict.violations[0].findings[0].location.as_ref().unwrap();
        assert_eq!((verdict.passed, location.line), (false, Some(line_of(PROGRAM, words))));
    }
    let verdict = check("deep").unwrap();
    assert!(verdict.passed && verdict.warnings[0].starts_with("`stack_frame` has no rows"));
    assert!(check("depe").unwrap_err().message.contains("did you mean `deep`"));
}

#[test]
fn a_users_advice_is_priced_as_cut_would() {
    let rules = r#"
        advice("logging", "Logging", "Turn it off.").
        cuts_use("logging", "", f, "log_line") :- calls(f, "log_line").
        advice("nothing", "What nothing uses", "Delete it.").
        cuts("nothing", "", "unused")."#;
    let text = calls("main: work log_line; work: log_line; log_line: format; format:; unused:");
    let workspace = with_rules(&text, rules, Level::Functions).unwrap();
    let explainer = workspace.explain();
    let [saving] = &explainer.advise().unwrap().items[..] else { panic!("one item applies") };
    assert_eq!(saving.price, explainer.cut(&["log_line"]).unwrap().total);
    let lines: Vec<_> = saving.causes.iter().map(|cause| cause.location.line.unwrap()).collect();
    assert_eq!((&*saving.change, &lines[..]), ("Turn it off.", &[3, 7][..]));

    let other = with_rules(&text, "advice(f) :- root(f).", Level::Functions).unwrap();
    let advice = other.explain().advise().unwrap();
    assert!(advice.items.is_empty() && advice.warnings[0].contains("columns"));
}
