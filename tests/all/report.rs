//! `whylive report`, and the page that it writes.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const HOSTILE: [&str; 2] =
    ["</script><img src=x onerror=alert(1)>", "<!--<script>\"quoted' &amp; \u{1b}[31m"];

/// The browser test knows this program too.
fn program() -> String {
    let function = |name: &str, prints: usize, calls: &str| {
        let prints = "Print(Input), ".repeat(prints);
        format!("Function(name: {name:?}, body: [{prints}{calls}]),\n")
    };
    let mut leaves: Vec<_> = (0..300).map(|number| format!("tiny{number}")).collect();
    leaves.extend(HOSTILE.into_iter().chain(["<!-- scripts -->"]).map(String::from));
    let callees = leaves.iter().map(String::as_str).chain(["parser", "printer"]);
    let calls: String = callees.map(|name| format!("Call({name:?}, []), ")).collect();
    let mut items = vec![
        function("main", 0, &calls),
        function("parser", 300, r#"At((file: "parse.c", line: 12), Call("lexer", []))"#),
        function("lexer", 1500, ""),
        function("printer", 900, &"Const(1), ".repeat(10)),
        function("unused", 5, ""),
    ];
    items.extend(leaves.iter().map(|name| function(name, 1, "")));
    format!("Module(version: 1, items: [\n{}])\n", items.concat())
}

fn report(folder: &Path, output: &str) -> assert_cmd::assert::Assert {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_whylive"));
    command.current_dir(folder).args(["report", "app.ron", "--no-config", "-o", output]).assert()
}

/// A folder with `app.ron` and its report `app.html`.
fn reported() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("app.ron"), program()).unwrap();
    report(folder.path(), "app.html").success();
    folder
}

fn page(folder: &TempDir) -> String {
    fs::read_to_string(folder.path().join("app.html")).unwrap()
}

/// The data as a browser would cut it out.
fn data(page: &str) -> &str {
    let (_, rest) = page.split_once("type=\"application/json\">").unwrap();
    rest.split_once("</script").unwrap().0
}

#[test]
fn the_page_holds_owners_chains_and_the_dead() {
    let data: Value = serde_json::from_str(data(&page(&reported()))).unwrap();
    let live = data["live"].as_array().unwrap();
    let position = |name: &str| live.iter().position(|symbol| symbol["name"] == name).unwrap();
    let (parser, lexer) = (&live[position("parser")], &live[position("lexer")]);
    assert_eq!(lexer["owner"], position("parser"));
    assert_eq!(
        lexer["step"],
        json!({ "from": position("parser"), "edge": "calls", "input": "app.ron:3", "source": [0, 12] })
    );
    assert_eq!(data["files"], json!(["parse.c"]));
    let size = |symbol: &Value| symbol["size"].as_u64().unwrap();
    assert_eq!(parser["retained"], size(parser) + size(lexer));
    let dead = data["dead"].as_array().unwrap().iter().find(|item| item["kind"] == "function");
    assert_eq!(
        dead.map(|item| [&item["name"], &item["reason"]]).unwrap(),
        ["unused", "unreferenced"]
    );
    let inside = data["dead"].as_array().unwrap().iter().find(|item| item["name"] == "printer");
    assert_eq!(inside.map(|item| [&item["size"], &item["unlisted"]]).unwrap(), [10, 4]);
}

#[test]
fn no_name_becomes_markup() {
    let page = page(&reported());
    assert!(!data(&page).contains(['<', '\u{1b}']));
    assert_eq!(page.matches("</script").count(), 2);
    let data: Value = serde_json::from_str(data(&page)).unwrap();
    assert!(data["live"].as_array().unwrap().iter().any(|symbol| symbol["name"] == HOSTILE[0]));
}

#[test]
fn the_same_page_goes_to_standard_output() {
    let folder = reported();
    report(folder.path(), "-").success().stdout(page(&folder));
}

#[test]
fn a_failure_leaves_every_file_as_it_was() {
    let folder = reported();
    let (before, input) = (page(&folder), folder.path().join("app.ron"));
    report(folder.path(), "./app.ron").code(2);
    assert_eq!(fs::read_to_string(&input).unwrap(), program());
    fs::write(input, "Module(").unwrap();
    report(folder.path(), "app.html").code(2);
    assert_eq!(page(&folder), before);
}

#[test]
#[ignore = "needs Chromium, Node and `npm ci` in src/report/page"]
fn the_page_works_in_a_browser() {
    let folder = reported();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/report/page/browser.test.mjs");
    let mut node = Command::new("node");
    let run = node.arg(script).env("REPORT", folder.path().join("app.html")).output().unwrap();
    let printed = [run.stdout, run.stderr].concat();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&printed));
}
