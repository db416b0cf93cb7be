//! `whylive report` and `whylive diff --html`, and the page that they write.

use std::fs;
use std::path::Path;
use std::process::Command;

use flate2::read::GzDecoder;
use serde_json::{Value, json};
use tempfile::TempDir;

/// As LLVM IR spells them.
const ODD_NAMES: [&str; 4] = [
    "</script><img src=x onerror=alert(1)>",
    r"<!--<script>\22quoted' &amp; \1B[31m",
    "<!-- scripts -->",
    "a_name_far_too_long_for_any_list_or_box_of_which_only_the_end_tells_it_apart",
];

fn calls<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(|name| format!("  call void @\"{name}\"()\n")).collect()
}

/// It has this many operations besides `rest` and its return.
fn function(linkage: &str, name: &str, operations: usize, rest: &str) -> String {
    let effects = calls(["effect"]).repeat(operations);
    format!("define {linkage} void @\"{name}\"() {{\n{effects}{rest}  ret void\n}}\n")
}

/// The two files of a program, which the browser tests know too.
fn program(lexer_size: usize, (extra, extra_size): (&str, usize)) -> [(&'static str, String); 2] {
    let tiny: Vec<_> = (0..300).map(|number| format!("tiny{number}")).collect();
    let leaves = || tiny.iter().map(String::as_str).chain(ODD_NAMES).chain(["helper"]);
    let start = calls(leaves().chain(["parser", "printer", extra]))
        + "  call void @show(ptr @glyphs)\n  br i1 false, label %debug, label %done\ndebug:\n"
        + &calls(["trace"])
        + "  br label %done\ndone:\n";
    let needless: String = (0..10).map(|n| format!("  %v{n} = add i32 {n}, 1\n")).collect();
    let mut main = vec![
        "declare void @effect()\ndeclare void @parser()\ndeclare void @show(ptr)\n".into(),
        "@glyphs = internal global [148638 x i8] zeroinitializer\n".into(),
        function("", "main", 0, &start),
        function("", "printer", 900, &(needless + &calls(["shared"]))),
        function("", "shared", 60, ""),
        function("", extra, extra_size, ""),
        function("", "trace", 3, ""),
        function("", "unused", 5, &calls(["orphan", "shared"])),
        function("", "orphan", 4, ""),
    ];
    main.extend(leaves().map(|name| function("internal", name, 1, "")));
    let front = [
        "declare void @effect()\ndeclare void @shared()\n".into(),
        function("", "parser", 300, &calls(["lexer", "helper", "shared"])),
        function("", "lexer", lexer_size, ""),
        function("internal", "helper", 40, ""),
    ];
    [("main.ll", main.concat()), ("front.ll", front.concat())]
}

fn whylive(folder: &TempDir, arguments: &str) -> assert_cmd::assert::Assert {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_whylive"));
    command.current_dir(folder).args(arguments.split(' '));
    command.args(["--root", "main", "--no-config"]).assert()
}

/// A folder with the program, and its report `app.html`.
fn reported() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    write_program(folder.path(), program(1500, ("logger", 100)));
    whylive(&folder, "report main.ll front.ll -o app.html").success();
    folder
}

/// Adds `diff.html`, against an earlier version.
fn add_difference(folder: &TempDir) {
    write_program(&folder.path().join("old"), program(1000, ("legacy", 50)));
    write_program(&folder.path().join("new"), program(1500, ("logger", 100)));
    whylive(folder, "diff old new --html diff.html").success();
}

/// Adds `advice.html`, with a piece of advice.
fn add_advice(folder: &TempDir) {
    let rules = r#"advice("parsing", "The `parser`", "Parse <b>ahead</b> of time.").
        cuts("parsing", "", f) :- name(f, "parser")."#;
    fs::write(folder.path().join("advice.dl"), rules).unwrap();
    whylive(folder, "report main.ll front.ll --rules advice.dl -o advice.html").success();
}

fn write_program(folder: &Path, files: [(&str, String); 2]) {
    fs::create_dir_all(folder).unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

/// The data of a page, as a browser would unpack it.
struct Data(Value);

impl Data {
    fn of(page: &str) -> Self {
        let (_, rest) = page.split_once("type=\"application/gzip\">").unwrap();
        let packed =
            base64_simd::STANDARD.decode_to_vec(rest.split_once("</script").unwrap().0).unwrap();
        Self(serde_json::from_reader(GzDecoder::new(&packed[..])).unwrap())
    }

    fn position(&self, name: &str) -> usize {
        let symbols = &self.0["symbols"];
        let mut names = symbols["name"].as_array().unwrap().iter().enumerate();
        names.position(|(at, own)| own == name && symbols["isListed"][at] == true).unwrap()
    }

    fn field(&self, name: &str, column: &str) -> &Value {
        &self.0["symbols"][column][self.position(name)]
    }

    fn word(&self, name: &str, column: &str) -> &Value {
        &self.0["words"][self.field(name, column).as_u64().unwrap() as usize]
    }
}

#[test]
fn the_page_holds_owners_chains_and_the_dead() {
    let data = Data::of(&read(&reported(), "app.html"));
    assert_eq!(data.field("lexer", "owner"), data.position("parser"));
    assert_eq!(data.field("shared", "owner"), data.position("main"));
    assert_eq!(data.field("shared", "parent"), data.position("printer"));
    assert_eq!(data.word("main", "reason"), "--root names it");
    assert_eq!(
        ["fate", "reason"].map(|column| data.word("trace", column)),
        ["dead", "folded away"]
    );
    let parts = &data.0["symbols"]["parts"][data.position("printer").to_string()];
    assert_eq!([&parts["size"], &parts["reasons"]], [&json!(10), &json!({ "unused value": 10 })]);
    let sizes = |name| [0, 1].map(|at| &data.0["measures"][at]["sizes"][data.position(name)]);
    assert_eq!([sizes("lexer"), sizes("glyphs")], [[1501, 0], [0, 148_638]]);
}

#[test]
fn the_page_of_a_difference_holds_the_growth_of_each_symbol() {
    let folder = tempfile::tempdir().unwrap();
    add_difference(&folder);
    let data = Data::of(&read(&folder, "diff.html"));
    let growth = &data.0["measures"][0]["growth"];
    let changes = ["lexer", "logger", "legacy", "parser"]
        .map(|name| json!([data.word(name, "change"), growth[data.position(name)]]));
    assert_eq!(json!(changes), json!([["grew", 500], ["new", 101], ["gone", -51], ["", 0]]));
    assert_eq!(growth.as_array().unwrap().iter().flat_map(Value::as_i64).sum::<i64>(), 550);
}

#[test]
fn the_page_holds_the_advice() {
    let folder = reported();
    add_advice(&folder);
    let data = Data::of(&read(&folder, "advice.html"));
    let saving = &data.0["advice"][0];
    assert_eq!([&saving["title"], &saving["prices"]], [&json!("The `parser`"), &json!([1846, 0])]);
    let (cause, ends) = (&saving["causes"][0], ["main", "parser"].map(|it| data.position(it)));
    assert_eq!([&cause[0], &cause[1]], ends);
}

#[test]
fn no_name_becomes_markup() {
    let page = read(&reported(), "app.html");
    assert!(!page.contains("onerror") && page.matches("</script").count() == 2);
    assert_eq!(Data::of(&page).word(ODD_NAMES[0], "fate"), "live");
}

#[test]
fn the_same_page_goes_to_standard_output() {
    let folder = reported();
    whylive(&folder, "report main.ll front.ll -o -").success().stdout(read(&folder, "app.html"));
}

#[test]
fn a_failure_leaves_every_file_as_it_was() {
    let folder = reported();
    let before = ["app.html", "front.ll"].map(|name| read(&folder, name));
    whylive(&folder, "report main.ll front.ll -o ./front.ll").code(2);
    whylive(&folder, "diff main.ll front.ll --html ./front.ll").code(2);
    fs::write(folder.path().join("main.ll"), "define (").unwrap();
    whylive(&folder, "report main.ll front.ll -o app.html").code(2);
    assert_eq!(["app.html", "front.ll"].map(|name| read(&folder, name)), before);
}

fn use_the_pages_in(browser: &str) {
    let folder = reported();
    add_difference(&folder);
    add_advice(&folder);
    for (name, question) in [
        ("top.json", "top main.ll front.ll --by file --json"),
        ("cut.json", "cut main.ll front.ll parser --and printer --json"),
    ] {
        let answer = whylive(&folder, question).success();
        fs::write(folder.path().join(name), &answer.get_output().stdout).unwrap();
    }
    let script =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("src/report/page/tests/report.test.mjs");
    let mut node = Command::new("node");
    let run = node.arg(script).env("REPORTS", folder.path()).env("BROWSER_NAME", browser).output();
    let run = run.unwrap();
    assert!(
        run.status.success(),
        "{}",
        String::from_utf8_lossy(&[run.stdout, run.stderr].concat())
    );
}

#[test]
#[ignore = "needs Chromium, Node and `npm ci` in src/report/page"]
fn the_page_works_in_chromium() {
    use_the_pages_in("chromium");
}

#[test]
#[ignore = "needs Firefox, Node and `npm ci` in src/report/page"]
fn the_page_works_in_firefox() {
    use_the_pages_in("firefox");
}
