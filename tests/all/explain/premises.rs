//! Every answer follows the rules, also those of several premises.

use std::collections::BTreeSet;

use fastrand::Rng;
use whylive::explain::{Edge, Role, Step};
use whylive::{Level, RuleFile, Workspace};

use super::{calls, from_main, line_of, names, search, why};
use crate::support::{LEVELS, load, seeds};

fn with_rules(text: &str, rules: &str, level: Level) -> Workspace {
    let mut options = from_main(level);
    options.rules.push(RuleFile::new("own.dl", rules));
    load("a.ll", text, options).unwrap()
}

fn freed(workspace: &Workspace, target: &str) -> BTreeSet<String> {
    let cut = workspace.explain().cut(&[target]).unwrap();
    cut.items.into_iter().map(|item| item.symbol.name).collect()
}

fn set(names: &str) -> BTreeSet<String> {
    names.split_whitespace().map(str::to_owned).collect()
}

fn premises(step: &Step) -> Vec<(&str, Role)> {
    step.premises.iter().map(|premise| (&*premise.symbol.name, premise.role)).collect()
}

/// `report` gets a 2 and `mode` a 7 only from `plugin`, which nothing mentions.
const PLUGIN: &str = "
@mode = internal global i32 0
declare void @use(i32)
define internal void @report(i32 %level) {
  call void @use(i32 %level)
  ret void
}
define internal void @helper() {
  store i32 7, ptr @mode
  ret void
}
define internal void @plugin() {
  call void @report(i32 2)
  call void @helper()
  ret void
}
define internal void @register() {
  call void @use(i32 0)
  ret void
}
define internal void @host() {
  %mode = load i32, ptr @mode
  call void @use(i32 %mode)
  ret void
}
define void @main() {
  call void @register()
  call void @host()
  call void @report(i32 1)
  ret void
}
";

#[test]
fn one_added_rule_changes_every_answer() {
    let pruned = |it: &Workspace| String::from_utf8(it.output().unwrap()[0].to_vec()).unwrap();
    let retained = |workspace: &Workspace| {
        let top = workspace.explain().top(usize::MAX);
        let host = top.items.iter().find(|item| item.symbol.name == "host").unwrap();
        (host.sizes.retained_functions, top.is_lower_bound)
    };
    let before = with_rules(PLUGIN, "", Level::All);
    assert!(!why(&before, "helper").live);
    assert_eq!((freed(&before, "register"), retained(&before)), (set("register"), (1, false)));
    let text = pruned(&before);
    assert!(!text.contains("@plugin") && !text.contains("@mode") && text.contains("@use(i32 1)"));

    for level in LEVELS {
        let after = with_rules(PLUGIN, r#"keeps("host", "plugin") :- reach("register")."#, level);
        let found = search(&after, "helper", |search| search.proof = true).nearest;
        assert_eq!(names(&found.path), "main host plugin helper");
        assert_eq!(found.path[2].rule.as_ref().unwrap().file, "own.dl");
        assert_eq!(premises(&found.path[2]), [("register", Role::IsLive)]);
        assert!(found.proof.iter().any(|step| step.to_string() == "reach(register)"));

        assert_eq!(freed(&after, "register"), set("register plugin helper"));
        assert_eq!(freed(&after, "main->register"), set("register plugin helper"));
        assert_eq!(freed(&after, "host->plugin"), set("plugin helper"));
        assert_eq!(retained(&after), (3, true));
        assert_eq!(pruned(&after), PLUGIN);
    }
}

const TABLE: &str = r#"
target datalayout = "e-p:64:64"
@table = internal constant [2 x ptr] [ptr @first, ptr @second]
@current = internal global ptr null
declare void @use(i32)
define internal void @first() {
  call void @use(i32 1)
  ret void
}
define internal void @second() {
  call void @use(i32 2)
  ret void
}
define internal void @install() {
  store ptr @table, ptr @current
  ret void
}
define internal void @dispatch() {
  %table = load ptr, ptr @current
  %method = load ptr, ptr %table
  call void %method()
  ret void
}
define void @main() {
  call void @install()
  call void @dispatch()
  ret void
}
"#;

#[test]
fn a_slot_needs_its_table_and_its_caller() {
    let workspace = load("a.ll", TABLE, from_main(Level::All)).unwrap();
    assert!(!why(&workspace, "second").live);
    let path = why(&workspace, "first").path;
    assert_eq!((&*names(&path), path[3].edge), ("main install table first", Edge::Address));
    assert_eq!(premises(&path[3]), [("dispatch", Role::CallsSlot)]);
    assert_eq!(path[3].premises[0].location.line, Some(line_of(TABLE, "call void %method")));
    assert_eq!(freed(&workspace, "dispatch"), set("dispatch first use"));
    assert_eq!(freed(&workspace, "table->first"), set("first use"));
    assert!(workspace.explain().top(1).is_lower_bound);
}

#[test]
fn no_chain_rests_on_its_own_end() {
    let rules = r#"keeps("main", "c") :- reach("d"). root("b") :- reach("c")."#;
    let workspace = with_rules(&calls("main: a; a: b; b: c; c: d; d:"), rules, Level::Functions);
    assert_eq!(names(&why(&workspace, "d").path), "main a b c d");
    assert_eq!(freed(&workspace, "a"), set("a b c d"));
}

#[test]
fn cut_equals_deleting_and_top_never_exceeds_it() {
    const FUNCTIONS: usize = 8;
    let name = |number: usize| if number == 0 { "main".into() } else { format!("f{number}") };
    let mut beyond_top = 0;
    for seed in seeds(20) {
        let mut rng = Rng::with_seed(seed);
        let mut any = || name(rng.usize(..FUNCTIONS));
        let edges: Vec<_> = (0..12).map(|_| (any(), any())).collect();
        let rule = |number| match number {
            0 => format!("root({:?}) :- reach({:?}).", any(), any()),
            1 => format!("keeps({:?}, g) :- calls({:?}, g).", any(), any()),
            _ => format!("keeps({:?}, {:?}) :- reach({:?}).", any(), any(), any()),
        };
        let rules: String = (0..6).map(rule).collect();
        let level = LEVELS[seed as usize % LEVELS.len()];
        let without = |gone: &str| {
            let define = |from: String| {
                let callees = edges.iter().filter(|it| it.0 == from && it.1 != gone);
                format!("{from}: {}", Vec::from_iter(callees.map(|it| &*it.1)).join(" "))
            };
            let left: Vec<_> =
                (0..FUNCTIONS).map(name).filter(|it| it != gone).map(define).collect();
            // Each function has an effect and may return, so no level removes a call.
            let start = "{\n  %c = call i1 @input()\n  br i1 %c, label %on, label %off\noff:\n  ret void\non:\n";
            let text = calls(&left.join(";")).replace("{\n", start) + "declare i1 @input()\n";
            with_rules(&text, &rules, level)
        };
        let live = |workspace: &Workspace| -> BTreeSet<_> {
            (0..FUNCTIONS).map(name).filter(|it| workspace.is_live(it).unwrap_or(false)).collect()
        };
        let workspace = without("");
        let mut top = workspace.explain().top(usize::MAX);
        top.items.retain(|item| item.symbol.name != "input");
        assert_eq!(top.items.len(), live(&workspace).len(), "seed {seed}");
        for item in top.items.iter().filter(|item| item.symbol.name != "main") {
            let expected = &live(&workspace) - &live(&without(&item.symbol.name));
            assert_eq!(freed(&workspace, &item.symbol.name), expected, "seed {seed}");
            assert!(!why(&workspace, &item.symbol.name).path.is_empty(), "seed {seed}");
            let unseen =
                expected.len().checked_sub(item.sizes.retained_functions as usize).unwrap();
            assert!(unseen == 0 || top.is_lower_bound, "seed {seed}");
            beyond_top += unseen;
        }
    }
    assert!(beyond_top > 0);
}
