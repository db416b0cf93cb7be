//! `check --deny --from` on WebAssembly sees each way in which a call can be indirect.

use super::Project;

#[derive(Debug, PartialEq)]
enum Verdict {
    Fails,
    Warns,
    Passes,
}

/// Whether `$handler` may lead to `$allocate`, which has the type `$callback`.
fn verdict(items: &str) -> Verdict {
    let text = format!(
        r#"(module (type $callback (func (param i32))) {items}
        (memory (export "memory") 1)
        (func $allocate (type $callback) (drop (memory.grow (local.get 0))))
        (export "handler" (func $handler)))"#
    );
    let project = Project::new(&[("a.wat", &text)]);
    let verdicts = ["functions", "all"].map(|level| {
        let run = project
            .run(&format!("check a.wat --deny allocate --from handler --json --level {level}"));
        let found = run.json_lines().pop().unwrap_or_else(|| panic!("{}", run.stderr));
        match (found["passed"] == true, found["warnings"][0].is_null()) {
            (false, _) => Verdict::Fails,
            (true, false) => Verdict::Warns,
            (true, true) => Verdict::Passes,
        }
    });
    let [lowest, highest] = verdicts;
    assert_eq!(lowest, highest, "{text}");
    highest
}

const AT_SLOT_0: &str =
    "(func $handler (call_indirect (type $callback) (i32.const 1) (i32.const 0)))";

#[test]
fn a_table_that_other_code_fills_may_hold_any_reference_of_the_type() {
    let table = "(table 1 funcref) (elem (i32.const 0) $idle) (func $idle (type $callback))";
    for filling in [
        "(elem declare func $allocate) (func (export \"arm\") (table.set (i32.const 0) (ref.func $allocate)))",
        "(elem $e func $allocate) (func (export \"arm\") (table.init $e (i32.const 0) (i32.const 0) (i32.const 1)))",
    ] {
        assert_eq!(verdict(&format!("{table} {filling} {AT_SLOT_0}")), Verdict::Fails, "{filling}");
    }
    let direct = r#"(func (export "other") (call $allocate (i32.const 1)))"#;
    assert_eq!(verdict(&format!("{table} {direct} {AT_SLOT_0}")), Verdict::Passes);
}

#[test]
fn a_table_may_start_with_a_function_in_every_slot() {
    assert_eq!(
        verdict(&format!("(table 1 funcref (ref.func $allocate)) {AT_SLOT_0}")),
        Verdict::Fails
    );
}

#[test]
fn a_call_of_a_reference_may_reach_those_of_its_type() {
    let hook = r#"(global $hook (mut (ref null $callback)) (ref.func $allocate))"#;
    let call = "(call_ref $callback (i32.const 1) (global.get $hook))";
    assert_eq!(verdict(&format!("{hook} (func $handler {call})")), Verdict::Fails);
    let other = format!(
        r#"{hook} (func (export "other") {call})
        (type $plain (func)) (global $next (ref $plain) (ref.func $idle)) (func $idle (type $plain))
        (func $handler (call_ref $plain (global.get $next)))"#
    );
    assert_eq!(verdict(&other), Verdict::Passes);
}

#[test]
fn the_host_may_call_back_what_it_can_get_hold_of() {
    let host = r#"(import "env" "host" (func $host)) (func $handler (call $host))"#;
    let table = r#"(table (export "table") 1 funcref) (elem (i32.const 0) $allocate)"#;
    let export = r#"(export "allocate" (func $allocate))"#;
    assert_eq!(verdict(&format!("{host} {table}")), Verdict::Fails);
    assert_eq!(verdict(&format!("{host} {export}")), Verdict::Warns);
    let open = r#"(table (export "table") 1 funcref)"#;
    assert_ne!(verdict(&format!("{open} {export} {AT_SLOT_0}")), Verdict::Passes);
    assert_eq!(verdict(&format!("(func $handler) {export}")), Verdict::Passes);
}
