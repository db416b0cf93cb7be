//! The life cycle, the options, and keeping the text in step.

use lsp_server::ErrorCode;
use serde_json::{Value, json};

use super::editor::Editor;
use super::{CALL, DEAD_FUNCTION, DEAD_OPERATION, PROGRAM};

fn assert_refused(editor: &mut Editor, method: &str, params: Value, code: ErrorCode) {
    assert_eq!(editor.request(method, params).unwrap_err().code, code as i32, "{method}");
}

#[test]
fn the_exit_status_tells_whether_the_editor_shut_down_first() {
    let mut editor = Editor::spawn(&[]);
    assert_refused(&mut editor, "shutdown", Value::Null, ErrorCode::ServerNotInitialized);
    let mut editor = editor.initialize(json!({}), json!([]));
    assert_refused(&mut editor, "initialize", json!({}), ErrorCode::InvalidRequest);
    assert_eq!(editor.request("shutdown", Value::Null).unwrap(), Value::Null);
    assert_refused(&mut editor, "textDocument/hover", json!({}), ErrorCode::InvalidRequest);
    assert_eq!(editor.exit(), Some(0));
    assert_eq!(Editor::plain().exit(), Some(1));
}

#[test]
fn bad_messages_are_refused_one_by_one() {
    let mut editor = Editor::plain().open("a.ll", PROGRAM);
    for (payload, id, code) in [
        ("{ not json", json!(null), ErrorCode::ParseError),
        ("[]", json!(null), ErrorCode::InvalidRequest),
        (r#"{"id": 7}"#, json!(7), ErrorCode::InvalidRequest),
        (r#"{"id": "a", "method": 1}"#, json!("a"), ErrorCode::InvalidRequest),
        (r#"{"id": 1.5, "method": "shutdown"}"#, json!(1.5), ErrorCode::InvalidRequest),
        (r#"{"id": {}, "method": "shutdown"}"#, json!(null), ErrorCode::InvalidRequest),
    ] {
        editor.send_raw(payload);
        let reply = editor.receive();
        assert_eq!(
            [&reply["id"], &reply["error"]["code"]],
            [&id, &json!(code as i32)],
            "{payload}"
        );
    }
    editor.notify("textDocument/didClose", json!({ "textDocument": 7 }));
    editor.notification("window/logMessage");
    assert_refused(&mut editor, "textDocument/rename", json!({}), ErrorCode::MethodNotFound);
    assert_refused(&mut editor, "textDocument/hover", json!([]), ErrorCode::InvalidParams);
    for (command, arguments) in [
        ("whylive.isLive", json!([editor.uri])),
        ("whylive.isLive", json!(["file:///closed.ll", "main"])),
        ("whylive.other", json!([editor.uri, "main"])),
    ] {
        let params = json!({ "command": command, "arguments": arguments });
        assert_refused(&mut editor, "workspace/executeCommand", params, ErrorCode::InvalidParams);
    }
    assert!(editor.is_live("helpr").unwrap_err().contains("did you mean `helper`"));
    assert_eq!(editor.is_live("helper"), Ok(true));
}

#[test]
fn an_edit_that_is_not_unicode_still_moves_the_lines() {
    for odd in [&br"\ud83e"[..], br"\udd80\\ud83e\ud83e\udd80", b"\xE9\xFF"] {
        let mut editor = Editor::plain().open("a.ll", PROGRAM);
        let (change, document) =
            (editor.splice(0..0, "; ODD\n\n"), json!({ "uri": editor.uri, "version": 1 }));
        let params = json!({ "textDocument": document, "contentChanges": [change] });
        let message = json!({ "method": "textDocument/didChange", "params": params }).to_string();
        let (before, after) = message.split_once("ODD").unwrap();
        editor.send_raw([before.as_bytes(), odd, after.as_bytes()].concat());

        let action = editor.action("unused", Value::Null).unwrap();
        editor.apply(&action["edit"]["changes"][&editor.uri]);
        assert!(editor.text.contains("@helper") && !editor.text.contains("unused"));
        assert_eq!((editor.diagnostics(), editor.text.starts_with("; ODD\n")), (vec![], true));
    }
}

#[test]
fn after_a_lost_edit_nothing_is_marked_or_removed_until_the_whole_text_comes() {
    let losses: [fn(&mut Editor); 2] = [
        |editor| editor.send_changes(json!([{ "range": 1, "text": "\n" }])),
        |editor| editor.send_raw(r#"{"method": "textDocument/didChange", "params": {"#),
    ];
    for lose_an_edit in losses {
        let mut editor = Editor::plain().open("a.ll", PROGRAM);
        lose_an_edit(&mut editor);
        editor.receive();
        assert_eq!((editor.faded(), editor.action("unused", Value::Null)), (vec![], None));
        assert!(editor.error().unwrap().0.contains("open it again"));
        editor.send_changes(json!([{ "text": PROGRAM }]));
        assert_eq!(editor.faded(), [DEAD_FUNCTION, DEAD_OPERATION]);
    }
}

#[test]
fn an_editor_without_action_literals_gets_no_action() {
    let mut editor = Editor::spawn(&[]).initialize(json!({}), Value::Null).open("a.ll", PROGRAM);
    assert_eq!(editor.action("unused", Value::Null), None);
}

#[test]
fn initialisation_options_take_the_place_of_flags() {
    let start = |options| {
        let editor = Editor::spawn(&["--root", "helper", "--level", "functions"]);
        editor.initialize(json!({}), options).open("a.ll", PROGRAM)
    };
    assert_eq!(start(Value::Null).is_live("main"), Ok(false));
    assert_eq!(start(json!({ "roots": ["main"] })).faded(), [DEAD_FUNCTION]);
    let both = json!({ "roots": ["main"], "level": "dead" });
    assert_eq!(start(both).faded(), [DEAD_FUNCTION, DEAD_OPERATION]);

    let folder = tempfile::tempdir().unwrap();
    let rules = folder.path().join("keep.dl");
    std::fs::write(&rules, "root(\"unused\").").unwrap();
    assert_eq!(start(json!({ "rules": [rules] })).is_live("unused"), Ok(true));
}

#[test]
fn a_misspelt_option_is_named() {
    let params = json!({ "capabilities": {}, "initializationOptions": { "rots": ["main"] } });
    let refusal = Editor::spawn(&[]).request("initialize", params).unwrap_err();
    assert!(refusal.message.contains("unknown field `rots`"), "{refusal:?}");
}

#[test]
fn positions_hold_in_both_encodings_with_every_line_end() {
    for encodings in [json!(["utf-16"]), json!(["utf-16", "utf-8"])] {
        for line_end in ["\n", "\r\n", "\r"] {
            let capabilities = json!({ "general": { "positionEncodings": encodings }, "textDocument": { "diagnostic": {} } });
            let text = PROGRAM.replace("@log", "@\"é🦀\"").replace('\n', line_end);
            let mut editor =
                Editor::spawn(&[]).initialize(capabilities, Value::Null).open("a.ll", &text);
            let dead_function = DEAD_FUNCTION.replace('\n', line_end);
            assert_eq!(editor.faded(), [&dead_function, DEAD_OPERATION]);
            editor.replace(&format!("%x){line_end}"), &format!("%missing){line_end}"));
            assert_eq!(editor.error().unwrap().1, "%missing");
            editor.replace("missing", "spare");
            assert_eq!((editor.error(), editor.faded()), (None, vec![dead_function]));
        }
    }
}

#[test]
fn an_edit_beyond_the_text_lands_at_its_end() {
    let mut editor = Editor::plain().open("a.ll", PROGRAM);
    let place = |line: u32| json!({ "line": line, "character": u32::MAX });
    let range = json!({ "start": place(u32::MAX), "end": place(900) });
    editor.send_changes(
        json!([{ "range": range, "text": "define void @late() {\n  ret void\n}\n" }]),
    );
    assert_eq!(editor.is_live("late"), Ok(true));
}

#[test]
fn a_change_may_be_the_whole_text() {
    let mut editor = Editor::plain().open("no-extension", PROGRAM);
    editor.send_changes(json!([{ "text": PROGRAM.replace(CALL, "") }]));
    assert_eq!(editor.is_live("helper"), Ok(false));
}

#[test]
fn an_editor_that_does_not_pull_is_sent_diagnostics() {
    let mut editor = Editor::spawn(&[]).initialize(json!({}), Value::Null).open("a.ll", PROGRAM);
    let pushed = |editor: &mut Editor| {
        let params = editor.notification("textDocument/publishDiagnostics");
        (params["version"].as_i64(), params["diagnostics"].as_array().unwrap().len())
    };
    assert_eq!(pushed(&mut editor), (Some(0), 2));
    editor.replace(DEAD_FUNCTION, "");
    assert_eq!(pushed(&mut editor), (Some(1), 1));
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri } }));
    assert_eq!(pushed(&mut editor), (None, 0));
}

#[test]
fn random_edits_and_their_undoing_leave_the_answers_of_a_fresh_server() {
    const PIECES: [&str; 8] = ["", "\n", "}", "é🦀", "; ", "@unused", CALL, DEAD_FUNCTION];
    let mut editor = Editor::plain().open("a.ll", PROGRAM);
    let fresh = (editor.diagnostics(), editor.hover("void @log(i32 %x"));
    for seed in crate::support::seeds(20) {
        let (mut random, mut undoing) = (fastrand::Rng::with_seed(seed), Vec::new());
        for _ in 0..random.usize(1..14) {
            let mut offset = |from, to| editor.text.floor_char_boundary(random.usize(from..=to));
            let start = offset(0, editor.text.len());
            let (end, new) = (offset(start, start + 30), PIECES[random.usize(..PIECES.len())]);
            undoing.push((start..start + new.len(), editor.text[start..end].to_owned()));
            let change = editor.splice(start..end, new);
            editor.send_changes(json!([change]));
            assert!(editor.faded().iter().all(|text| !text.is_empty()), "seed {seed}");
        }
        let changes =
            undoing.into_iter().rev().map(|(bytes, old)| editor.splice(bytes, &old)).collect();
        editor.send_changes(changes);
        assert_eq!((editor.diagnostics(), editor.hover("void @log(i32 %x")), fresh, "seed {seed}");
    }
}
