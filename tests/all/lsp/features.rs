//! Hints, errors, hovers and the code action.

use serde_json::{Value, json};
use whylive::Options;

use super::editor::Editor;
use super::{CALL, DEAD_FUNCTION, DEAD_OPERATION, PROGRAM};
use crate::support::prune;

/// In each, `main` calls `helper`, which holds a dead operation, and nothing calls `unused`.
struct Sample {
    file: &'static str,
    text: &'static str,
    dead_function: &'static str,
    dead_operation: &'static str,
    call: &'static str,
    /// Ends within the mention of `helper`.
    mention: &'static str,
}

const SAMPLES: &[Sample] = &[
    Sample {
        file: "a.ll",
        text: PROGRAM,
        dead_function: DEAD_FUNCTION,
        dead_operation: DEAD_OPERATION,
        call: CALL,
        mention: "call void @helper",
    },
    #[cfg(feature = "mlir")]
    Sample {
        file: "a.mlir",
        text: "\
// A comment.
func.func private @unused() {
  return
}
func.func private @helper(%x: i32) {
  %spare = arith.addi %x, %x : i32
  \"test.log\"(%x) : (i32) -> ()
  return
}
func.func @main(%n: i32) {
  call @helper(%n) : (i32) -> ()
  return
}
",
        dead_function: "func.func private @unused() {\n  return\n}",
        dead_operation: "%spare = arith.addi %x, %x : i32",
        call: "call @helper(%n) : (i32) -> ()",
        mention: "call @helper",
    },
    #[cfg(feature = "wasm")]
    Sample {
        file: "a.wat",
        text: "\
(module
  (import \"host\" \"log\" (func $log))
  (func $unused
    nop) ;; A comment.
  (func $helper (local i32)
    i32.const 7 local.set 0 (call $log))
  (func $main (export \"main\")
    call $helper
  ))
",
        dead_function: "(func $unused\n    nop)",
        dead_operation: "local.set 0",
        call: "call $helper",
        mention: "call $helper",
    },
    Sample {
        file: "a.ron",
        text: "\
Module(version: 1, items: [
    Function(name: \"unused\", body: []),
    Function(name: \"helper\", body: [
        Const(7),
        Print(Input),
    ]),
    Function(name: \"main\", body: [
        Call(\"helper\", []),
    ]),
])
",
        dead_function: "Function(name: \"unused\", body: []),",
        dead_operation: "Const(7)",
        call: "Call(\"helper\", []),",
        mention: "Call(\"helper",
    },
];

impl Sample {
    fn open(&self) -> Editor {
        Editor::plain().open(self.file, self.text)
    }
}

fn line_of(text: &str, part: &str) -> String {
    format!("line {}", text[..=text.find(part).unwrap()].lines().count())
}

#[test]
fn dead_functions_and_operations_fade() {
    for sample in SAMPLES {
        assert_eq!(sample.open().faded(), [sample.dead_function, sample.dead_operation]);
    }
}

#[test]
fn liveness_follows_edits() {
    for sample in SAMPLES {
        let mut editor = sample.open();
        assert_eq!(editor.is_live("helper"), Ok(true), "{}", sample.file);
        editor.replace(sample.call, "");
        assert_eq!(editor.is_live("helper"), Ok(false), "{}", sample.file);
    }
}

#[test]
fn a_hover_says_why_something_is_live_or_dead() {
    for sample in SAMPLES {
        let mut editor = sample.open();
        let live = editor.hover(sample.mention).unwrap();
        assert!(live.starts_with("helper is live"), "{live}");
        assert!(live.contains("\nmain"), "{live}");
        assert!(live.contains(&line_of(sample.text, sample.call.trim())), "{live}");
        assert!(editor.hover("unused").unwrap().starts_with("unused is dead"), "{}", sample.file);
    }
}

#[test]
fn a_hover_gives_source_positions_and_shows_names_as_text() {
    let text = r#"Module(version: 1, items: [
        Function(name: "[a](b)\u{1b}\n", body: [Print(Input)]),
        Function(name: "main", body: [At((file: "app.c", line: 31), Call("[a](b)\u{1b}\n", []))]),
    ])"#;
    let hover = Editor::plain().open("a.ron", text).hover("[a]").unwrap();
    assert!(hover.starts_with(r"[a](b)\u{1b}\n is live"), "{hover}");
    assert!(hover.contains("app.c:31"), "{hover}");
}

#[test]
fn a_broken_text_keeps_the_last_answers_in_their_new_places() {
    for sample in SAMPLES {
        let mut editor = sample.open();
        let change = editor.splice(0..0, "é (\n\n\n");
        editor.send_changes(json!([change]));
        assert!(editor.error().is_some(), "{}", sample.file);
        assert_eq!(editor.faded(), [sample.dead_function, sample.dead_operation]);
        assert_eq!(editor.is_live("helper"), Ok(true));
        let hover = editor.hover(sample.mention).unwrap();
        assert!(hover.contains(&line_of(&editor.text, sample.call.trim())), "{hover}");
        assert_eq!(editor.action("unused", Value::Null), None);

        editor.replace(sample.call, "");
        editor.replace("é (", "");
        assert_eq!((editor.error(), editor.is_live("helper")), (None, Ok(false)));
    }
}

#[test]
fn a_file_that_is_broken_when_opened_comes_right() {
    let mut editor =
        Editor::plain().open("a.ll", &PROGRAM.replace("call void @log", "call void @lo"));
    assert_eq!(editor.error().unwrap().1, "@lo");
    assert!(editor.is_live("main").unwrap_err().starts_with("a.ll:9:"));
    assert_eq!((editor.hover("@main"), editor.action("@main", Value::Null)), (None, None));
    editor.replace("call void @lo", "call void @log");
    assert_eq!((editor.error(), editor.is_live("main")), (None, Ok(true)));
}

#[test]
fn the_action_leaves_what_prune_writes() {
    for sample in SAMPLES {
        let mut editor = sample.open();
        let action = editor.action("unused", Value::Null).unwrap();
        assert_eq!(action["kind"], "quickfix");
        editor.apply(&action["edit"]["changes"][&editor.uri]);
        assert_eq!(editor.text, prune(sample.file, sample.text, Options::default()).unwrap());
        assert_eq!((editor.diagnostics(), editor.action("main", Value::Null)), (vec![], None));
    }
}

#[test]
fn the_action_only_deletes_where_that_is_enough() {
    let mut editor = Editor::plain().open("a.ll", PROGRAM);
    assert_eq!(editor.action("@main", json!(["quickfix", "source.fixAll"])), None);
    let action = editor.action("@main", json!(["source"])).unwrap();
    let edits = action["edit"]["changes"][&editor.uri].as_array().unwrap();
    assert_eq!(edits.iter().map(|edit| &edit["newText"]).collect::<Vec<_>>(), ["", ""]);
}

#[test]
fn an_action_is_resolved_only_for_the_text_that_it_was_offered_for() {
    let capabilities = json!({
        "textDocument": { "codeAction": { "codeActionLiteralSupport": {}, "dataSupport": true, "resolveSupport": { "properties": ["edit"] } } },
        "workspace": { "workspaceEdit": { "documentChanges": true } },
    });
    let mut editor = Editor::spawn(&[]).initialize(capabilities, Value::Null).open("a.ll", PROGRAM);
    let action = editor.action("unused", Value::Null).unwrap();
    assert_eq!(action["edit"], Value::Null);
    let resolved = editor.request("codeAction/resolve", action.clone()).unwrap();
    let change = &resolved["edit"]["documentChanges"][0];
    assert_eq!(change["textDocument"], json!({ "uri": editor.uri, "version": 0 }));
    editor.apply(&change["edits"]);
    assert!(!editor.text.contains("unused"));
    assert_eq!(editor.request("codeAction/resolve", action).unwrap_err().code, -32801);
}
