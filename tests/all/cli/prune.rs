use std::fs::File;

use serde_json::json;

use super::*;

fn project() -> Project {
    Project::new(&[("a.ll", &[UNUSED, MAIN].concat())])
}

#[test]
fn the_program_goes_to_standard_output_and_the_summary_to_standard_error() {
    for arguments in ["prune a.ll", "prune a.ll -o -"] {
        let run = project().run(arguments).ok();
        assert_eq!(run.stdout, MAIN);
        assert_eq!(run.stderr, "removed 1 function; 81 -> 35 bytes (-56.8%)\n");
    }
}

#[test]
fn a_file_can_be_pruned_in_place() {
    for arguments in ["prune a.ll -o a.ll", "prune a.ll --in-place"] {
        let project = project();
        assert_eq!(project.run(arguments).ok().stdout, "");
        assert_eq!(project.read("a.ll"), MAIN);
        assert_eq!(project.files(""), ["a.ll"]);
        project.run(arguments).ok().says("nothing to remove");
    }
}

#[test]
fn a_file_large_enough_to_be_mapped_can_be_pruned_in_place() {
    let kept = [MAIN, &"; a comment that stays\n".repeat(200_000)].concat();
    let project = Project::new(&[("a.ll", &[UNUSED, &kept].concat())]);
    project.run("prune a.ll --in-place").ok();
    assert!(project.read("a.ll") == kept);
}

#[test]
fn operations_are_counted_at_the_level_dead() {
    let idle = MAIN.replace("  ret", "  %idle = add i32 1, 2\n  ret");
    let project = Project::new(&[("a.ll", &[&idle.replace("main", "gone"), &*idle].concat())]);
    project.run("prune a.ll --level dead --root main").ok().says("1 function, 1 operation;");
}

#[test]
fn text_on_standard_input_needs_a_format() {
    let project = project();
    let piped = |arguments| {
        Run::of(project.whylive(arguments).stdin(File::open(project.path("a.ll")).unwrap()))
    };
    assert_eq!(piped("prune - --format llvm").ok().stdout, MAIN);
    piped("prune -").refuses("<stdin>: error: unknown format");
    piped("prune - --format llvm --in-place").refuses("only plain files");
}

#[test]
fn json_counts_by_kind() {
    let counts = project().run("prune a.ll --json").ok().json_lines();
    let expected = json!({
        "symbols": {"function": 1}, "operations": 0, "arguments": 0, "results": 0, "exports": 0,
        "bytes_before": 81, "bytes_after": 35,
    });
    assert_eq!(counts, [expected]);
    project().run("prune a.ll --json -o -").refuses("need standard output");
}

#[test]
fn the_diff_is_the_removal() {
    let project = Project::new(&[("a.ll", &[UNUSED, MAIN.trim_end()].concat())]);
    let expected = "--- a.ll\t\n+++ a.ll\t\n@@ -1,6 +1,3 @@\n\
        -define internal void @unused() {\n-  ret void\n-}\n \
        define i32 @main() {\n   ret i32 0\n }\n\\ No newline at end of file\n";
    assert_eq!(project.run("prune a.ll --diff -o b.ll").ok().stdout, expected);
    assert_eq!(project.run("prune b.ll --diff").ok().stdout, "");
}

#[test]
fn the_diff_of_webassembly_is_of_its_text() {
    let project =
        Project::new(&[("a.wat", r#"(module (func $kept (export "f")) (func $gone nop))"#)]);
    let diff = project.run("prune a.wat --diff").ok().stdout;
    let line_of = |name| diff.lines().find(|line| line.contains(name)).unwrap();
    assert!(
        line_of("(func $gone").starts_with('-') && line_of("(func $kept").starts_with(' '),
        "{diff}"
    );
}

#[test]
fn several_files_are_one_program() {
    let project = Project::new(&[("src/a.ll", CALLER), ("lib/b.ll", &[USED, VISIBLE].concat())]);
    project.run("prune src/a.ll lib/b.ll").refuses("give --out-dir");
    project.run("prune src/a.ll lib/b.ll -o out.ll").refuses("give --out-dir");
    project.run("prune src/a.ll lib/b.ll --root main --out-dir out").ok();
    assert_eq!([project.read("out/a.ll"), project.read("out/b.ll")], [CALLER, USED]);
}

#[test]
fn files_of_one_name_keep_their_folders() {
    let project = Project::new(&[("src/x.ll", CALLER), ("lib/deep/x.ll", USED)]);
    project.run("prune src/x.ll src/../lib/deep/x.ll --out-dir out").ok();
    assert_eq!(project.files("out"), ["lib/deep/x.ll", "src/x.ll"]);
    assert_eq!(project.read("out/src/x.ll"), CALLER);
}

#[test]
fn an_error_starts_at_its_place_and_leaves_the_output() {
    let project = Project::new(&[("a.ll", BROKEN), ("out.ll", "earlier")]);
    let run = project.run("prune a.ll -o out.ll").exits(2);
    assert!(run.stderr.starts_with("a.ll:2:11: error: "), "{}", run.stderr);
    assert_eq!(project.read("out.ll"), "earlier");
    project.run("prune missing.ll").refuses("missing.ll: error: ");
}

#[test]
fn root_main_is_suggested_only_where_it_would_help() {
    let project = Project::new(&[
        ("a.ll", &[VISIBLE, MAIN].concat()),
        ("lib.ll", VISIBLE),
        ("only.ll", MAIN),
    ]);
    project.run("prune a.ll").ok().says("try --root main");
    for arguments in ["prune a.ll --root main", "prune lib.ll", "prune only.ll"] {
        assert!(!project.run(arguments).ok().stderr.contains("hint"), "{arguments}");
    }
}

#[test]
fn doubtful_calls_get_a_warning() {
    project().run("prune a.ll --drop-root mian").ok().says("warning: nothing matches --drop-root");
    project().run("prune a.ll -o a.bc").ok().says("the output is text like the input");
}

#[test]
fn stats_name_the_queries_and_the_rules() {
    project()
        .run("prune a.ll --stats")
        .ok()
        .says("functions read: 2")
        .says("plan")
        .says("reach(f) :-");
}

#[test]
fn colour_can_be_forced_and_forbidden() {
    let project = project();
    let has_colour = |variables: &[&str]| {
        let mut command = project.whylive("prune missing.ll");
        Run::of(command.envs(variables.iter().map(|name| (name, "1")))).stderr.contains('\x1b')
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&["CLICOLOR_FORCE"]));
    assert!(!has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn help_has_examples_and_completions_have_the_options() {
    let project = project();
    for command in ["", "prune", "batch", "watch"] {
        assert!(
            project.run(&format!("{command} --help")).ok().stdout.contains("Examples:\n  whylive ")
        );
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(project.run(&format!("completions {shell}")).ok().stdout.contains("drop-root"));
    }
    project.run("--root main prune a.ll").refuses("--root");
}

#[test]
fn the_summary_admits_a_change_that_removes_nothing() {
    let text = "declare void @use(i32)\n\
        define i32 @seven() {\n  call void @use(i32 7)\n  ret i32 7\n}\n\
        define i32 @main() {\n  %r = call i32 @seven()\n  ret i32 %r\n}\n";
    let project = Project::new(&[("a.ll", text)]);
    project.run("prune a.ll -o b.ll").ok().says("changed the file, and removed no code");
    assert_ne!(project.read("b.ll"), text);
    project.run("prune b.ll").ok().says("nothing to remove");
}
