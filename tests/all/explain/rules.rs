//! A user's rules in queries and chains.

use whylive::explain::Edge;
use whylive::{Error, Input, Level, RuleFile, Workspace};

use super::{calls, from_main, names, why};
use crate::support::{LEVELS, load};

/// Every function has an effect, so no level removes a call.
fn with_rules(outline: &str, rules: &str, level: Level) -> Result<Workspace, Error> {
    let text = calls(outline).replace("  ret void", "  fence seq_cst\n  ret void");
    let mut options = from_main(level);
    options.rules.push(RuleFile::new("own.dl", rules));
    options.tuple_limit = 500;
    load("a.ll", &text, options)
}

fn rows(workspace: &Workspace, atom: &str) -> Vec<String> {
    let rows = workspace.explain().query(atom, false).unwrap().rows.into_iter();
    rows.map(|row| row.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn the_example_finds_who_allocates() {
    let rules = include_str!("../../../rules/examples/allocates.dl");
    let workspace =
        with_rules("main: a b; a: malloc; b:; dead: malloc; malloc:", rules, Level::All).unwrap();
    assert_eq!(rows(&workspace, "allocates"), ["a", "main"]);
    assert_eq!(rows(&workspace, "calls(f, \"malloc\")"), ["a malloc", "dead malloc"]);
    let proof = workspace.explain().query("allocates(\"main\")", true).unwrap().proof;
    assert_eq!(proof.last().unwrap().rule.as_ref().unwrap().line, 7);
}

#[test]
fn the_example_finds_what_only_tests_use() {
    let rules = include_str!("../../../rules/examples/only_tests.dl");
    let workspace = with_rules("main: a; test_x: a b; a:; b: c; c:", rules, Level::All).unwrap();
    assert_eq!(rows(&workspace, "only_tested(f)"), ["b", "c"]);
    let proof = workspace.explain().query("only_tested(f)", true).unwrap().proof;
    assert_eq!(proof.last().unwrap().absent, ["shipped(b)", "test(b)"]);
}

#[test]
fn chains_cite_the_example_that_keeps_plugins() {
    let rules = include_str!("../../../rules/examples/plugins.dl");
    for level in LEVELS {
        let outline = "main: run_command; run_command:; command_ls:; plugin_init: helper; helper:";
        let workspace = with_rules(outline, rules, level).unwrap();
        let (helper, command) =
            (why(&workspace, "helper").path, why(&workspace, "command_ls").path);
        assert_eq!(names(&helper), "plugin_init helper");
        assert_eq!((helper[0].rule.as_ref().unwrap().line, &helper[1].rule), (5, &None));
        assert_eq!((command[2].edge, command[2].rule.as_ref().unwrap().line), (Edge::Keeps, 8));
        assert_eq!(workspace.explain().cut(&["run_command"]).unwrap().items.len(), 2);
        assert_eq!(rows(&workspace, "reach").len(), 5);
    }
}

#[test]
fn a_name_that_fits_no_symbol_is_pointed_out() {
    let workspace = with_rules("main:; plugin:", "\nroot(\"plugni\").", Level::All).unwrap();
    let warnings: Vec<_> = workspace.warnings().iter().map(Error::to_string).collect();
    assert_eq!(warnings, ["own.dl:2:6: no symbol matches `plugni`; did you mean `plugin`?"]);
    let warnings = workspace.explain().query("calls(\"mian\", _)", false).unwrap().warnings;
    assert_eq!(warnings, ["query:1:7: no symbol matches `mian`; did you mean `main`?"]);
}

#[test]
fn a_runaway_rule_is_stopped_and_named() {
    let rule = "all(a,b,c,d) :- symbol(a), symbol(b), symbol(c), symbol(d).";
    let Err(error) = with_rules("main:; a:; b:; c:; d:", rule, Level::All) else {
        panic!("it ran")
    };
    assert!(
        error.to_string().starts_with("own.dl:1:1: ") && error.message.contains(rule),
        "{error}"
    );
}

#[test]
fn exported_namesakes_stay_apart() {
    let file = |name: &str| {
        Input::new(
            format!("{name}.ll"),
            calls(&format!("{name}: own; own:")).replace("void @own() {", "internal void @own() {"),
        )
    };
    let workspace =
        Workspace::load([file("main"), file("other")], from_main(Level::Functions)).unwrap();
    let tables = workspace.explain().relations().unwrap();
    let calls = tables.iter().find(|table| table.relation == "calls").unwrap();
    assert_eq!(
        calls.rows.iter().map(|row| row[1].to_string()).collect::<Vec<_>>(),
        ["own", "own#2"]
    );
}
