//! What the pointer analysis lets guards see, and what it lets go.

use whylive::explain::{Edge, Policy};
use whylive::{Level, Options, RuleFile, Workspace};

use crate::support::{LEVELS, load, options, prune};

/// Two callbacks of one type, in two fields of one global. Only the second allocates.
const HANDLERS: &str = "\
@hooks = internal global { ptr, ptr } zeroinitializer
@count = internal global i32 0
declare ptr @malloc(i64)
declare void @qsort(ptr, i64, i64, ptr)
define internal void @tick() {
  store volatile i32 1, ptr @count
  ret void
}
define internal void @grow() {
  %block = call ptr @malloc(i64 8)
  store volatile ptr %block, ptr null
  ret void
}
define internal i32 @compare(ptr %a, ptr %b) {
  call void @grow()
  ret i32 0
}
define void @on_timer() {
  %hook = load volatile ptr, ptr @hooks
  call void %hook()
  ret void
}
define void @on_data() {
  %hook = load volatile ptr, ptr getelementptr (i8, ptr @hooks, i64 8)
  call void %hook()
  ret void
}
define void @on_idle(ptr %list) {
  call void @qsort(ptr %list, i64 0, i64 4, ptr null)
  ret void
}
define void @on_given(ptr %hook) {
  call i32 %hook(ptr null, ptr null)
  ret void
}
define void @on_cast(ptr %hook) {
  call void %hook(double 0.0)
  ret void
}
define void @on_nothing() {
  call void @tick()
  ret void
}
define i32 @main(ptr %list) {
  call void @qsort(ptr %list, i64 2, i64 4, ptr @compare)
  store volatile ptr @tick, ptr @hooks
  store volatile ptr @grow, ptr getelementptr (i8, ptr @hooks, i64 8)
  ret i32 0
}
";

#[derive(Debug, PartialEq)]
enum Verdict {
    Passes,
    Warns,
    Fails,
}

fn handlers(level: Level, rules: &str) -> Workspace {
    let mut options = options(level);
    options.roots = vec!["main".into(), "on_*".into()];
    options.rules.extend((!rules.is_empty()).then(|| RuleFile::new("own.dl", rules)));
    load("a.ll", HANDLERS, options).unwrap()
}

fn no_malloc_from(function: &str) -> Policy {
    let mut policy = Policy::default();
    policy.deny = vec!["malloc".into()];
    policy.search.from = vec![function.into()];
    policy
}

fn guard(workspace: &Workspace, from: &str) -> Verdict {
    let verdict = workspace.explain().check(&no_malloc_from(from)).unwrap();
    match (verdict.passed, verdict.warnings.is_empty()) {
        (true, true) => Verdict::Passes,
        (true, false) => Verdict::Warns,
        (false, _) => Verdict::Fails,
    }
}

#[test]
fn a_guard_never_passes_in_silence_where_a_chain_may_exist() {
    for level in LEVELS {
        let workspace = handlers(level, "");
        for from in ["on_data", "on_idle", "on_given"] {
            assert_eq!(guard(&workspace, from), Verdict::Fails, "{from} at {level:?}");
        }
        assert_ne!(guard(&workspace, "on_cast"), Verdict::Passes, "at {level:?}");
        assert_eq!(guard(&workspace, "on_nothing"), Verdict::Passes, "at {level:?}");
    }
}

#[test]
fn callbacks_are_told_apart_by_their_fields() {
    let workspace = handlers(Level::All, "");
    assert_eq!(guard(&workspace, "on_timer"), Verdict::Passes);
    assert_eq!(guard(&workspace, "on_cast"), Verdict::Warns);

    let verdict = workspace.explain().check(&no_malloc_from("on_data")).unwrap();
    let path = &verdict.denied[0].explanation.sites[0].path;
    let steps: Vec<_> = path.iter().map(|step| (step.edge, step.symbol.name.as_str())).collect();
    assert_eq!(steps, [(Edge::MayCall, "grow"), (Edge::Call, "malloc")]);
}

#[test]
fn rules_narrow_the_targets_of_a_call() {
    let rules = r#"
        indirect_calls_only(f, g) :- name(f, "on_data"), name(g, "tick").
        indirect_calls_never(f, g) :- name(f, "qsort"), function(g).
    "#;
    let workspace = handlers(Level::All, rules);
    assert_eq!(guard(&workspace, "on_data"), Verdict::Passes);
    assert_eq!(guard(&workspace, "on_idle"), Verdict::Passes);
    assert_eq!(guard(&workspace, "on_given"), Verdict::Fails);
}

#[test]
fn a_guard_sees_what_the_library_and_assembly_may_call() {
    let verdict = |globals: &str, in_main: &str, in_handler: &str| {
        let text = format!(
            "{globals}
declare void @malloc()
declare void @exit(i32)
declare ptr @dlsym(ptr, ptr)
declare ptr @_Znwm(i64)
declare ptr @_ZSt15set_new_handlerPFvvE(ptr)
@hook = internal global ptr null
define void @grow() {{\n call void @malloc()\n ret void\n}}
define void @handler() {{\n %hook = load volatile ptr, ptr @hook\n{in_handler}\n ret void\n}}
define void @main() {{\n{in_main}\n ret void\n}}"
        );
        let mut options = options(Level::All);
        options.roots = ["main", "handler", "grow"].map(Into::into).into();
        guard(&load("a.ll", &text, options).unwrap(), "handler")
    };
    let (new, store) = ("call ptr @_Znwm(i64 1)", "store volatile ptr @grow, ptr @hook");
    assert_eq!(verdict("", store, new), Verdict::Passes);
    let install = "call ptr @_ZSt15set_new_handlerPFvvE(ptr @grow)";
    assert_eq!(verdict("", install, new), Verdict::Fails);

    let destructors = "@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] \
                       [{ i32, ptr, ptr } { i32 1, ptr @grow, ptr null }]";
    assert_eq!(verdict(destructors, "", "call void @exit(i32 0)"), Verdict::Fails);

    let look_up = "%f = call ptr @dlsym(ptr null, ptr null)\nstore volatile ptr %f, ptr @hook";
    assert_eq!(verdict("", look_up, "call void %hook()"), Verdict::Warns);
    let assembly = "call void asm sideeffect \"call *$0\", \"r\"(ptr %hook)";
    assert_eq!(verdict("", store, assembly), Verdict::Warns);
}

fn from_main() -> Options {
    let mut options = options(Level::All);
    options.roots = vec!["main".into()];
    options
}

/// An object holds a table of two methods, of which `main` calls the first and then does `more`.
fn with_table(more: &str) -> String {
    format!(
        "\
@table = internal constant [2 x ptr] [ptr @first, ptr @second]
@holder = internal global ptr null
declare void @observe(i32)
declare void @library(ptr)
declare void @free(ptr)
declare i32 @printf(ptr, ...)
declare i32 @__isoc99_scanf(ptr, ...)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.va_start.p0(ptr)
define internal void @first() {{
  call void @observe(i32 1)
  ret void
}}
define internal void @second() {{
  call void @observe(i32 2)
  ret void
}}
define internal void @pair(ptr %a, ptr %b) {{
  call void @library(ptr %b)
  ret void
}}
define internal void @variadic(...) {{
  %list = alloca [3 x ptr]
  call void @llvm.va_start.p0(ptr %list)
  call void @library(ptr %list)
  ret void
}}
define void @main(i64 %index) {{
  %object = alloca ptr
  %outer = alloca ptr
  %copy = alloca [2 x ptr]
  store volatile ptr @table, ptr %object
  store volatile ptr %object, ptr %outer
  %table = load volatile ptr, ptr %object
  %method = load ptr, ptr %table
  call void %method()
{more}
  ret void
}}
"
    )
}

#[test]
fn a_slot_goes_only_if_nothing_can_read_it() {
    let keeps_second = |more: &str| {
        let pruned = prune("a.ll", &with_table(more), from_main()).unwrap();
        assert_eq!(prune("a.ll", &pruned, from_main()).unwrap(), pruned);
        assert!(pruned.contains("@first()"));
        pruned.contains("@second")
    };
    let call = "%f = load ptr, ptr %at\ncall void %f()";
    let print = "call i32 (ptr, ...) @printf(ptr null, ptr %outer)";
    for harmless in
        ["", print, "call void @free(ptr %object)", "store volatile ptr %table, ptr @holder"]
    {
        assert!(!keeps_second(harmless), "{harmless}");
    }
    for more in [
        format!("%at = getelementptr i8, ptr %table, i64 8\n{call}"),
        format!("%at = getelementptr ptr, ptr %table, i64 %index\n{call}"),
        format!(
            "%n = ptrtoint ptr %table to i64\n%m = add i64 %n, 8\n%at = inttoptr i64 %m to ptr\n{call}"
        ),
        format!(
            "%n = load volatile i64, ptr %object\n%m = add i64 %n, 8\nstore volatile i64 %m, ptr %copy\n\
             %at = load volatile ptr, ptr %copy\n{call}"
        ),
        format!(
            "call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %table, i64 16, i1 false)\n\
             %at = getelementptr i8, ptr %copy, i64 8\n{call}"
        ),
        "%v = load <2 x ptr>, ptr %table\n%f = extractelement <2 x ptr> %v, i64 1\ncall void %f()"
            .into(),
        format!("{print}\ncall i32 (ptr, ...) @__isoc99_scanf(ptr null, ptr %copy)"),
        "%s = insertvalue {ptr, ptr} poison, ptr %table, 1\ncall void @pair({ptr, ptr} %s)".into(),
        "call void @library(ptr %table)".into(),
        "call void @library(ptr %outer)".into(),
        "call void (...) @variadic(ptr %object)".into(),
        "call void asm sideeffect \"\", \"r\"(ptr %outer)".into(),
        "store volatile ptr %object, ptr inttoptr (i64 1073741824 to ptr)".into(),
    ] {
        assert!(keeps_second(&more), "{more}");
    }
}

#[test]
fn a_chain_of_unread_globals_falls_in_a_few_rounds() {
    let lines = |line: &dyn Fn(usize) -> String| (0..1000).map(line).collect::<String>();
    let text = lines(&|n| format!("@g{n} = internal global ptr null\n"))
        + "@g1000 = internal global ptr null\ndefine void @main() {\n"
        + &lines(&|n| format!("  store ptr @g{n}, ptr @g{}\n", n + 1))
        + "  store ptr @g0, ptr @g0\n  ret void\n}\n";
    let workspace = load("a.ll", &text, from_main()).unwrap();
    assert_eq!(workspace.output().unwrap()[0].removed.operations, 1001);
    let rules = workspace.stats().rules;
    let solves = rules.iter().find(|it| it.rule.starts_with("escapes(f) :- open")).unwrap().rounds;
    assert!(solves < 5, "{solves}");
}

#[test]
fn a_chain_of_locals_that_hold_each_other_is_forwarded() {
    let store = |n| format!("  %a{n} = alloca ptr\n  store ptr %a{}, ptr %a{n}\n", n - 1);
    let load = |n| format!("  %l{n} = load ptr, ptr %l{}\n", n + 1);
    let text = "define i32 @main(i32 %x) {\n  %a0 = alloca i32\n  store i32 %x, ptr %a0\n"
        .to_owned()
        + &(1..=50).map(store).collect::<String>()
        + "  %l50 = load ptr, ptr %a50\n"
        + &(1..50).rev().map(load).collect::<String>()
        + "  %r = load i32, ptr %l1\n  ret i32 %r\n}\n";
    let pruned = prune("a.ll", &text, from_main()).unwrap();
    assert_eq!(pruned, "define i32 @main(i32 %x) {\n  ret i32 %x\n}\n");
}
