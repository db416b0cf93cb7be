//! Fuzzes rule files, from parsing to proofs.

#![no_main]

use whylive::{Error, Input, Options, RuleFile, Workspace};

/// Has the names and the kinds of reference that the example rules look for.
const PROGRAM: &str = "
@table = internal global ptr @plugin_a
declare ptr @malloc(i64)
define internal void @plugin_a() {
  call void @plugin_a()
  ret void
}
define void @test_a() {
  store ptr null, ptr @table
  ret void
}
define ptr @main() {
  %a = load ptr, ptr @table
  call ptr @malloc(i64 1)
  ret ptr %a
}
";

fn run(rules: &str) -> Result<(), Error> {
    let mut options = Options::default();
    options.rules = vec![RuleFile::new("input.dl", rules)];
    options.tuple_limit = 1_000;
    let workspace = Workspace::load([Input::new("a.ll", PROGRAM)], options)?;
    workspace.warnings();
    // Queries have the syntax of a rule's head.
    let last_rule = rules.trim_end().lines().last().unwrap_or_default();
    workspace.explain().query(last_rule.split(":-").next().unwrap_or_default(), true)?;
    Ok(())
}

libfuzzer_sys::fuzz_target!(|rules: &str| drop(run(rules)));
