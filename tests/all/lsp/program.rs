//! Source files, marked with the answers about the program that is built from them.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::editor::Editor;

const MAIN: &str = "void used(void);\nint main(void) {\n  used();\n}\n";
const SPARE: &str = "void spare(void) {\n  helper(); /* } */\n}";
const HELPER: &str = "static void helper(void) {}";

fn library() -> String {
    format!("void used(void) {{}}\n{HELPER}\n{SPARE}\n")
}

/// What clang makes of functions that are given by their names, lines and callees.
fn compiled(source: &str, functions: &[(&str, u32, &[&str])]) -> String {
    let mut text = format!("!0 = !DIFile(filename: \"{source}\", directory: \".\")\n");
    for (name, line, callees) in functions {
        text += &format!("define void @{name}() !dbg !{line} {{\n");
        for callee in *callees {
            text += &format!("  call void @{callee}(), !dbg !{line}0\n");
        }
        text += &format!(
            "  ret void\n}}\n!{line} = distinct !DISubprogram(name: \"{name}\", file: !0, line: {line})\n\
             !{line}0 = !DILocation(line: {}, scope: !{line})\n",
            line + 1
        );
    }
    text
}

struct Project(TempDir);

impl Project {
    fn with_sources() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir(project.path("build")).unwrap();
        project.write("main.c", MAIN, 0);
        project.write("lib.c", &library(), 0);
        project
    }

    fn built() -> Self {
        let project = Self::with_sources();
        project.build_main(&["used"]);
        project.build_library(0, 1);
        project
    }

    fn path(&self, name: &str) -> String {
        self.0.path().canonicalize().unwrap().join(name).to_str().unwrap().into()
    }

    /// The file is whole, and has its date, when it appears.
    fn write(&self, name: &str, text: &str, day: u64) {
        let draft = self.path("draft");
        fs::write(&draft, text).unwrap();
        let date = SystemTime::UNIX_EPOCH + Duration::from_secs(86_400 * (10_000 + day));
        File::options().write(true).open(&draft).unwrap().set_modified(date).unwrap();
        fs::rename(draft, self.path(name)).unwrap();
    }

    fn build_main(&self, callees: &[&str]) {
        let declarations: String =
            callees.iter().map(|it| format!("declare void @{it}()\n")).collect();
        self.write(
            "build/main.ll",
            &(compiled("main.c", &[("main", 2, callees)]) + &declarations),
            1,
        );
    }

    fn build_library(&self, shift: u32, day: u64) {
        let functions = [
            ("used", 1 + shift, &[][..]),
            ("helper", 2 + shift, &[]),
            ("spare", 3 + shift, &["helper"]),
        ];
        self.write("build/lib.ll", &compiled("lib.c", &functions), day);
    }

    fn edit(&self, program: &str, name: &str, capabilities: Value) -> Editor {
        let editor = Editor::spawn(&["--program", &self.path(program), "--root", "main"]);
        let text = fs::read_to_string(self.path(name)).unwrap();
        editor.initialize(capabilities, Value::Null).open(&self.path(name), &text)
    }

    /// With an editor that has diagnostics pushed to it.
    fn edit_library(&self) -> Editor {
        self.edit("build", "lib.c", json!({}))
    }
}

/// The text that the next push fades, and its other messages.
fn pushed(editor: &mut Editor) -> (Vec<String>, Vec<String>) {
    let params = editor.notification("textDocument/publishDiagnostics");
    let (faded, notes): (Vec<_>, Vec<_>) =
        params["diagnostics"].as_array().unwrap().iter().partition(|it| it["tags"] == json!([1]));
    let faded = faded.iter().map(|it| editor.text[editor.bytes(&it["range"])].to_owned());
    (faded.collect(), notes.iter().map(|it| it["message"].as_str().unwrap().to_owned()).collect())
}

fn lenses(editor: &mut Editor) -> Vec<String> {
    let lenses = editor.ask("textDocument/codeLens", json!({}));
    let describe = |lens: &Value| {
        let title = lens["command"]["title"].as_str().unwrap();
        format!("{}: {title}", &editor.text[editor.bytes(&lens["range"])])
    };
    lenses.as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn the_unused_fade_and_the_rest_have_sizes_and_chains() {
    let project = Project::built();
    let mut editor = project.edit_library();
    assert_eq!(pushed(&mut editor), (vec![HELPER.into(), SPARE.into()], vec![]));
    let expected = [
        "used: keeps 1 operation alive",
        "helper: never used: referenced only by dead code",
        "spare: never used: unreferenced",
    ];
    assert_eq!(lenses(&mut editor), expected);
    let link = format!("calls `used` at [`main.c:3`](file://{}#L3)", project.path("main.c"));
    assert!(editor.hover("used").unwrap().ends_with(&link));
    assert!(editor.hover("helper").unwrap().contains("`spare` calls it at [`lib.c:4`]"));
    assert_eq!((editor.hover("/* }"), editor.is_live("spare")), (None, Ok(false)));

    let mut editor = project.edit("build", "main.c", json!({}));
    assert_eq!(lenses(&mut editor), ["main: keeps 3 operations alive, in 2 functions (2 its own)"]);
}

#[test]
fn a_rebuild_of_another_file_changes_the_marks_and_a_broken_one_keeps_them() {
    let project = Project::built();
    let mut editor = project.edit_library();
    pushed(&mut editor);
    project.build_main(&["spare"]);
    assert_eq!(pushed(&mut editor).0, ["void used(void) {}"]);
    project.write("build/main.ll", "define (", 1);
    let complaint = editor.notification("window/showMessage")["message"].to_string();
    assert!(complaint.contains("main.ll:1"), "{complaint}");
    assert_eq!(pushed(&mut editor).0, ["void used(void) {}"]);
}

#[test]
fn an_editor_that_pulls_is_told_when_to_pull_again() {
    let (project, refresh) = (Project::built(), json!({ "refreshSupport": true }));
    let workspace = json!({ "diagnostics": refresh, "codeLens": refresh });
    let capabilities = json!({ "textDocument": { "diagnostic": {} }, "workspace": workspace });
    let mut editor = project.edit("build", "lib.c", capabilities);
    assert_eq!(editor.faded(), [HELPER, SPARE]);
    project.build_main(&["used", "spare"]);
    editor.notification("workspace/diagnostic/refresh");
    editor.notification("workspace/codeLens/refresh");
    assert_eq!(editor.faded(), [""; 0]);
}

#[test]
fn a_source_that_is_newer_than_the_build_says_so_and_has_no_wrong_mark() {
    let project = Project::built();
    let mut editor = project.edit_library();
    pushed(&mut editor);
    editor.replace("void used", "// One\n// Two\nvoid used");
    let (faded, notes) = pushed(&mut editor);
    assert_eq!(faded, [HELPER, SPARE]);
    assert!(notes[0].contains("newer than the build") && notes[0].contains("lib.ll"));

    // A server that starts now cannot know what was compiled.
    project.write("lib.c", &editor.text, 2);
    let mut late = project.edit_library();
    assert_eq!((pushed(&mut late), lenses(&mut late)), ((vec![], notes), vec![]));
    project.build_library(2, 3);
    for editor in [&mut editor, &mut late] {
        assert_eq!(pushed(editor), (vec![HELPER.into(), SPARE.into()], vec![]));
    }
}

#[test]
fn a_line_that_does_not_define_the_function_is_not_marked_whatever_the_dates_say() {
    let project = Project::built();
    project.write("lib.c", &format!("\n{}", library()), 0);
    assert_eq!(lenses(&mut project.edit_library()), [""; 0]);
}

#[test]
fn a_link_into_a_newer_source_has_no_line() {
    let project = Project::built();
    project.write("main.c", &format!("\n{MAIN}"), 2);
    let mut editor = project.edit_library();
    pushed(&mut editor);
    assert!(editor.hover("used").unwrap().ends_with("/main.c)"));
}

#[test]
fn a_program_that_is_not_built_yet_is_waited_for() {
    let project = Project::with_sources();
    let mut editor = project.edit("build/main.ll", "main.c", json!({}));
    editor.notification("window/showMessage");
    assert_eq!(lenses(&mut editor), [""; 0]);
    project.build_main(&[]);
    while lenses(&mut editor).is_empty() {
        editor.receive();
    }
}

#[test]
fn one_file_of_the_program_is_not_taken_for_all_of_it() {
    let project = Project::built();
    assert_eq!(project.edit("build", "build/lib.ll", json!({})).diagnostics(), [Value::Null; 0]);
}

#[test]
fn without_a_program_a_source_file_says_what_is_missing() {
    let notes = Editor::plain().open("main.c", MAIN).diagnostics();
    assert!(
        notes[0]["message"].as_str().unwrap().contains("--program") && notes[0]["severity"] == 3
    );
}

fn run(command: &mut Command) {
    let llvm = std::env::var("LLVM_BIN").unwrap_or("/usr/lib/llvm-22/bin".into());
    let path = format!("{llvm}:{}", std::env::var("PATH").unwrap());
    let output = command.env("PATH", path).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs clang and lld"]
fn what_a_linker_discards_fades_as_what_it_leaves_does() {
    const TEMPLATES: &str = "\
template <class T> __attribute__((noinline)) T twice(T x) { return x + x; }
struct Box { Box(); ~Box(); int operator+(int x); };
Box::Box() {}
Box::~Box() {}
int Box::operator+(int x) { return twice(x); }
int inlined(int x) { return x * x + 1; }
int main(int count, char **) { Box box; return twice(long(inlined(count))); }
";
    let project = Project::with_sources();
    project.write("app.cpp", TEMPLATES, 0);
    for flags in ["-O0", "-O0 -Wl,--gc-sections", "-O1 -Wl,--gc-sections -Wl,--icf=all"] {
        let call =
            format!("-g -fno-exceptions -ffunction-sections -fuse-ld=lld app.cpp -o app {flags}");
        run(Command::new("clang").args(call.split(' ')).current_dir(&project.0));
        let faded = project.edit("app", "app.cpp", json!({})).faded();
        let is_unused = |text: &String| text.contains("operator+");
        // An optimiser removes the calls of what does nothing.
        let is_empty = |text: &String| flags.contains("-O1") && text.ends_with("{}");
        assert!(faded.iter().any(is_unused), "{flags}: {faded:?}");
        assert!(faded.iter().all(|it| is_unused(it) || is_empty(it)), "{flags}: {faded:?}");
    }
}

#[test]
fn a_rust_program_is_marked_too() {
    const SOURCE: &str = "\
#[inline(never)]
fn twice<T: Copy + std::ops::Add>(x: T) -> T::Output { x + x }
fn spare() -> &'static str { \"}\" }
fn main() { println!(\"{} {}\", twice(1), twice(1.0)); }
";
    let project = Project::with_sources();
    project.write("app.rs", SOURCE, 0);
    run(Command::new("rustc").args([
        "-g",
        "-Clink-dead-code",
        "--emit=llvm-ir",
        &project.path("app.rs"),
        "-o",
        &project.path("app.ll"),
    ]));
    let mut editor = project.edit("app.ll", "app.rs", json!({}));
    assert_eq!(editor.faded(), ["fn spare() -> &'static str { \"}\" }"]);
    assert!(lenses(&mut editor)[0].starts_with("twice: keeps"));
}

#[test]
#[ignore = "needs Neovim, clang, LLVM, make, and the source of Lua from the registry"]
fn neovim_shows_the_answers_about_lua() {
    let (top, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    run(Command::new(top.join("benches/corpus/build-lua")).arg(folder.path()));
    fs::write(folder.path().join("whylive.toml"), "program = 'build'\nroots = ['main']").unwrap();
    let mut neovim = Command::new("nvim");
    neovim.args(["--headless", "--clean", "-n", "-S"]).arg(top.join("tests/all/lsp/neovim.lua"));
    neovim.env("WHYLIVE", env!("CARGO_BIN_EXE_whylive")).current_dir(&folder);
    run(neovim.env("XDG_CACHE_HOME", folder.path()).env("XDG_STATE_HOME", folder.path()));
}
