//! The commands that only read.

use serde_json::{Value, json};

use super::*;

/// As LLVM escapes it, and as it is.
const HOSTILE: (&str, &str) = (
    r"</script><img src=x onerror=alert(1)>\22\5C\1B[31m\09\0A&lt;{0}",
    "</script><img src=x onerror=alert(1)>\"\\\x1b[31m\t\n&lt;{0}",
);

fn project() -> Project {
    Project::new(&[("main.ll", CALLER), ("lib.ll", &[USED, UNUSED].concat())])
}

fn json(project: &Project, arguments: &str) -> Value {
    project.run(&format!("{arguments} --json")).json_lines().remove(0)
}

#[test]
fn why_prints_a_chain_or_a_reason() {
    let project = project();
    let expected = "\
effect is live:
  main          main.ll:2  a root: --root names it
  calls used    main.ll:3
  calls effect  lib.ll:3
";
    assert_eq!(project.run("why main.ll lib.ll effect --root main").ok().stdout, expected);
    assert!(
        project.run("why lib.ll unused").ok().stdout.starts_with("unused is dead: unreferenced")
    );
    assert!(project.run("why lib.ll --line 3").ok().stdout.contains("call void @effect()"));
    project.run("why main.ll mian").refuses("did you mean `main`?");
    project.run("why main.ll").refuses("a name or --line");
}

#[test]
fn json_has_the_promised_keys() {
    let project = project();
    let why = json(&project, "why lib.ll effect");
    let step = &why["path"][1];
    assert_eq!(
        json!([why["live"], step["symbol"], step["edge"], step["line"]]),
        json!([true, "effect", "call", 3])
    );

    let dead = &json(&project, "dead lib.ll")["items"][0];
    let fields = ["symbol", "kind", "reason", "size", "source"].map(|key| &dead[key]);
    assert_eq!(
        json!(fields),
        json!(["unused", "function", "unreferenced", 1, {"file": "lib.ll", "line": 6}])
    );

    let top = &json(&project, "top main.ll lib.ll --root main --limit 1")["items"][0];
    let fields = ["symbol", "size", "retained_size", "retained_functions"].map(|key| &top[key]);
    assert_eq!(json!(fields), json!(["main", 2, 4, 2]));

    assert_eq!(json(&project, "cut lib.ll used")["freed"], json!(["used", "effect"]));
    assert_eq!(json(&project, "query lib.ll calls")["rows"], json!([["used", "effect"]]));
    assert_eq!(json(&project, "diff main.ll lib.ll")["now_dead"][0]["items"][0]["symbol"], "main");
}

#[test]
fn check_fails_with_the_reason() {
    let project = project();
    assert!(project.run("check lib.ll --deny eff*").exits(1).stdout.contains("calls effect"));
    assert!(
        project
            .run("check lib.ll --no-dead")
            .exits(1)
            .stdout
            .contains("lib.ll:6: unused: unreferenced")
    );
    assert!(
        project.run("check lib.ll --max-size 1").exits(1).stdout.contains("2 operations, 1 over")
    );
    project.run("check lib.ll --deny unused --max-size 2").ok();
    project
        .run("check lib.ll --deny efect")
        .ok()
        .says("warning: --deny: no symbol matches `efect`");
    project.run("check lib.ll").exits(2);

    project.write("allow", "\u{feff}# Kept for the debugger.\r\n\r\n  unused # see above\r\n");
    assert_eq!(project.run("check lib.ll --no-dead --allow allow").ok().stderr, "");
}

#[test]
fn sarif_places_each_finding() {
    let project = Project::new(&[("my dir/lib.ll", &[USED, UNUSED].concat())]);
    let run =
        Run::of(project.whylive("check --no-dead --deny effect --sarif").arg("my dir/lib.ll"));
    let results = &run.exits(1).json_lines()[0]["runs"][0]["results"];
    let place = json!({"artifactLocation": {"uri": "my%20dir/lib.ll"}, "region": {"startLine": 6}});
    assert_eq!(
        json!([results[0]["ruleId"], results[1]["ruleId"]]),
        json!(["denied", "unreferenced"])
    );
    assert_eq!(results[1]["locations"][0]["physicalLocation"], place);
    assert_eq!(
        results[0]["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap().len(),
        2
    );
}

#[test]
fn a_hostile_name_stays_text() {
    let name = format!("@\"{}\"", HOSTILE.0);
    let dead = UNUSED.replace("@unused", &name.replace("img", "dead"));
    let project =
        Project::new(&[("a.ll", &(USED.replace("@effect", &name) + &dead)), ("b.ll", USED)]);
    let commands = [
        "why a.ll <* --proof",
        "why a.ll --line 3",
        "dead a.ll",
        "top a.ll",
        "top a.ll --by generic",
    ];
    let more =
        ["cut a.ll used", "diff b.ll a.ll", "check a.ll --deny * --no-dead", "query a.ll name"];
    for command in commands.into_iter().chain(more) {
        let run = Run::of(project.whylive(command).env("CLICOLOR_FORCE", "1"));
        let mut lines = run.stdout.lines();
        assert!(run.status < 2 && !run.stdout.contains("\\\x1b[31m"), "{command}: {}", run.stdout);
        assert!(!lines.any(|line| line.starts_with("&lt;")), "{command}: {}", run.stdout);
    }
    assert_eq!(json(&project, "why a.ll *img*")["symbol"], HOSTILE.1);

    let escaped = r#"alert(1)>\"\\\\u{1b}[31m\\t\\n&amp;lt;{0}", style=bold];"#;
    assert!(project.run("why a.ll *img* --dot").ok().stdout.contains(escaped));
    let sarif = project.run("dead a.ll --sarif").ok().json_lines().remove(0);
    let message = sarif["runs"][0]["results"][0]["message"]["text"].as_str().unwrap();
    assert!(message.ends_with(r#""\\\\u{{1b}}\[31m\\t\\n&lt;{{0}}: unreferenced"#), "{message}");

    project.run("query a.ll --export facts").ok();
    let row = r"</script><img src=x onerror=alert(1)>\u{22}\\\u{1b}[31m\t\n&lt;{0}";
    assert_eq!(project.read("facts/calls.facts"), format!("used\t{row}\n"));
    assert!(
        project
            .read("facts/schema.dl")
            .contains(".decl calls(c0: symbol, c1: symbol)\n.input calls")
    );
}

#[test]
fn what_a_system_header_defines_is_not_the_users_to_delete() {
    let from_header = r#"define internal void @swap() !dbg !0 {
  ret void
}
!0 = distinct !DISubprogram(name: "swap", file: !1, line: 34)
!1 = !DIFile(filename: "/usr/include/byteswap.h", directory: "/app")
"#;
    let project = Project::new(&[("a.ll", from_header)]);
    assert!(project.run("dead a.ll").ok().says("--unused leaves out").stdout.contains("swap"));
    assert_eq!(project.run("dead a.ll --unused").ok().stdout, "");
    project.run("check a.ll --no-dead").ok();
    project.run("check a.ll --no-dead --in /usr/include").exits(1);
}

#[test]
fn a_guard_sees_the_copies_that_a_compiler_made() {
    for copy in ["used.llvm.4471902", "used.isra.0", "used.constprop.1.cold", "used.7", "_Z4usedi"]
    {
        let text = [
            &USED.replace("used", copy),
            &MAIN.replace("  ret", &format!("  call void @{copy}()\n  ret")),
        ];
        let project = Project::new(&[(
            "a.ll",
            &[text[0], text[1], &*UNUSED.replace("unused", "used")].concat(),
        )]);
        project.run("check a.ll --root main --deny used").exits(1);
        project.run("check a.ll --root main --deny effect --from used").exits(1);
    }
}

#[test]
fn no_exported_name_is_a_formula() {
    for (name, field) in [("=1+1", r"\u{3d}1+1"), ("@SUM(A1)", r"\u{40}SUM(A1)"), ("a=b", "a=b")] {
        let project = Project::new(&[("a.ll", &USED.replace("@effect", &format!("@\"{name}\"")))]);
        project.run("query a.ll --export facts").ok();
        assert_eq!(project.read("facts/calls.facts"), format!("used\t{field}\n"));
    }
}

#[test]
fn a_misspelt_name_is_refused_before_any_body_is_read() {
    let project = Project::new(&[("a.ll", &[UNUSED, BROKEN].concat())]);
    for call in [
        "why a.ll unuse",
        "why a.ll main --without unuse",
        "cut a.ll main->unuse",
        "cut a.ll main --and unuse",
    ] {
        project.run(call).refuses("no symbol matches `unuse`; did you mean `unused`");
    }
    project.run("why a.ll unus*").refuses("a.ll:5");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs `script` from util-linux"]
fn a_wait_shows_progress_on_a_terminal_and_nowhere_else() {
    let project =
        Project::new(&[("a.ll", MAIN), ("slow/llvm-dis", "#!/bin/sh\nsleep 3; cat a.ll")]);
    project.write("a.bc", b"BC\xC0\xDE");
    let call = "env TERM=xterm LLVM_BIN=slow whylive why a.bc main";
    let run =
        project.shell(&format!("chmod +x slow/*; {call} & script -qec '{call}' screen; wait")).ok();
    let screen = project.read("screen");
    assert!(screen.contains("reading (2s)") && screen.contains("main"), "{screen}");
    assert_eq!(run.stderr, "");
}
