//! Which of salsa's queries an edit runs, and which it spares.

use std::collections::BTreeMap;

use whylive::{Changes, Input, Level, Options, Workspace};

const PROGRAM: &str = "\
declare void @observe(i32)
declare i32 @helper(i32)
define internal void @leaf(i32 %x) {
  %y = add i32 %x, 1
  call void @observe(i32 %y)
  ret void
}
define void @other(i32 %x) {
  %unused = call i32 @helper(i32 %x)
  ret void
}
define void @main(i32 %x) {
  call void @leaf(i32 %x)
  ret void
}
";

fn load(level: Level) -> Workspace {
    let mut options = Options::default();
    options.level = level;
    let mut workspace = Workspace::load([Input::new("a.ll", PROGRAM)], options).unwrap();
    workspace.expect_edits();
    workspace
}

/// The queries that ran, with their counts, and how many rounds the module's rules took.
#[derive(Debug, Default)]
struct Work {
    queries: BTreeMap<String, u64>,
    module_rounds: u64,
}

impl Work {
    fn so_far(workspace: &Workspace) -> Self {
        let stats = workspace.stats();
        let module_rules = stats.rules.iter().filter(|rule| rule.file != "rules/live.dl");
        Self {
            module_rounds: module_rules.map(|rule| rule.rounds).sum(),
            queries: stats.queries.into_iter().map(|query| (query.name, query.run)).collect(),
        }
    }

    fn of(
        workspace: &mut Workspace,
        edit: impl FnOnce(&mut Workspace) -> Changes,
    ) -> (Self, Changes) {
        let before = Self::so_far(workspace);
        let changes = edit(workspace);
        let mut work = Self::so_far(workspace);
        work.module_rounds -= before.module_rounds;
        work.queries.iter_mut().for_each(|(name, run)| *run -= before.queries[name]);
        work.queries.retain(|_, run| *run > 0);
        (work, changes)
    }

    fn ran(&self) -> Vec<(&str, u64)> {
        self.queries.iter().map(|(name, &run)| (name.as_str(), run)).collect()
    }
}

fn replace(workspace: &mut Workspace, old: &str, new: &str) -> (Work, Changes) {
    let start = String::from_utf8(workspace.text("a.ll").unwrap()).unwrap().find(old).unwrap();
    Work::of(workspace, |workspace| workspace.edit("a.ll", start..start + old.len(), new).unwrap())
}

const ONE_FUNCTION: [(&str, u64); 3] = [("body", 1), ("plan", 1), ("read", 1)];

#[test]
fn a_comment_is_read_but_not_analysed() {
    let (work, _) = replace(&mut load(Level::All), "%x, 1", "%x, 1 ; why not");
    assert_eq!(work.ran(), [("body", 1), ("read", 1)]);
    assert_eq!(work.module_rounds, 0);
}

#[test]
fn an_edit_that_keeps_the_summary_does_no_module_wide_work() {
    for level in [Level::Dead, Level::All] {
        let (work, changes) = replace(&mut load(level), "add i32 %x, 1", "mul i32 %x, 7");
        assert_eq!(work.ran(), ONE_FUNCTION);
        assert_eq!(work.module_rounds, 0);
        assert_eq!((changes.functions_read, changes.now_dead.len()), (1, 0));
    }
}

#[test]
fn cutting_a_call_analyses_the_caller_alone() {
    let (work, changes) = replace(&mut load(Level::All), "  call void @leaf(i32 %x)\n", "");
    assert_eq!(work.ran(), ONE_FUNCTION);
    assert_eq!(changes.now_dead, ["leaf", "observe"]);
}

#[test]
fn a_new_promise_analyses_its_callers_without_reading_them() {
    let promise = "@helper(i32) memory(none) nounwind willreturn";
    let (work, changes) = replace(&mut load(Level::Dead), "@helper(i32)", promise);
    assert_eq!(work.ran(), [("plan", 1), ("read", 1)]);
    assert_eq!((changes.functions_read, changes.now_dead), (0, vec!["helper".to_owned()]));
}

#[test]
fn a_whole_new_text_costs_only_the_symbols_that_differ() {
    let text = PROGRAM.replace("%x, 1", "%x, 2");
    let (work, _) =
        Work::of(&mut load(Level::All), |workspace| workspace.replace_text("a.ll", text).unwrap());
    assert_eq!(work.ran(), ONE_FUNCTION);
}

#[test]
fn new_roots_read_nothing_again() {
    let mut workspace = load(Level::Dead);
    let mut options = workspace.options().clone();
    options.roots = vec!["main".into()];
    let (work, changes) =
        Work::of(&mut workspace, |workspace| workspace.set_options(options).unwrap());
    assert!(!work.queries.contains_key("read") && !work.queries.contains_key("body"), "{work:?}");
    assert_eq!(changes.now_dead, ["helper", "other"]);
}

#[test]
fn a_broken_edit_leaves_the_analysis_alone() {
    let mut workspace = load(Level::All);
    let start = PROGRAM.find("%y)").unwrap();
    let (work, _) = Work::of(&mut workspace, |workspace| {
        let error = workspace.edit("a.ll", start..start + 2, "%nowhere").unwrap_err();
        assert!(error.to_string().starts_with("a.ll:5:26: "), "{error}");
        Changes::default()
    });
    assert_eq!(work.ran(), [("read", 1)]);
    assert!(workspace.is_live("leaf").unwrap());
}

#[test]
fn a_returned_address_follows_edits_of_the_function_and_the_variable() {
    let program = "@a = internal global i32 1
@b = internal global i32 2
define internal ptr @place() {
  ret ptr @a
}
define internal void @other() {
  ret void
}
define i32 @main() {
  call void @other()
  %place = call ptr @place()
  %value = load i32, ptr %place
  ret i32 %value
}
";
    let mut workspace = Workspace::load([Input::new("a.ll", program)], Options::default()).unwrap();
    workspace.expect_edits();
    for (old, new, expected) in [
        ("i32 1", "i32 7", "ret i32 7"),
        ("ptr @a", "ptr @b", "ret i32 2"),
        ("ret void", "store i32 3, ptr @b\n  ret void", "load i32, ptr @b"),
        ("store i32 3", "store i32 2", "ret i32 2"),
        ("@b = internal", "@b = internal thread_local", "call ptr @place()"),
    ] {
        replace(&mut workspace, old, new);
        let output = String::from_utf8(workspace.output().unwrap()[0].to_vec()).unwrap();
        assert!(output.contains(expected), "after `{new}`:\n{output}");
    }
}
