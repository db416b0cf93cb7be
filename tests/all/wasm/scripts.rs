//! Which exports stay for the JavaScript around a module. The cases are in `scripts/`, one to a
//! line: the exports that stay, a colon, and the code.

use whylive::{ErrorKind, Options, Position, Script};

use super::{assemble, load, prune};

const EXPORTS: [&str; 6] = ["a", "b", "get_x", "get_y", "notify", "table"];

/// `notify` calls the import.
const MODULE: &str = r#"(import "env" "event" (func $event))
    (table (export "table") 1 funcref) (elem (i32.const 0) $entry) (func $entry (result i32) (i32.const 5))
    (func (export "a") (result i32) (i32.const 1)) (func (export "b") (result i32) (i32.const 2))
    (func (export "get_x") (result i32) (i32.const 3)) (func (export "get_y") (result i32) (i32.const 4))
    (func (export "notify") (call $event))"#;

/// What each app starts with. `x` is the letter, in a way that cannot be followed.
const PRELUDE: &str = "const log = console.log, x = process.env.NONE ?? String.fromCharCode(120);
    const bytes = require('fs').readFileSync(process.argv[2]), env = { event() {} };
    const wasm = new WebAssembly.Instance(new WebAssembly.Module(bytes), { env: { event: () => env.event() } }).exports;";

fn cases(file: &str) -> Vec<(String, String)> {
    let path = format!("{}/tests/all/wasm/scripts/{file}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let case = |line: &str| line.split_once(": ").map(|(kept, code)| (kept.into(), code.into()));
    lines.map(|line| case(line).unwrap()).collect()
}

fn with(scripts: impl IntoIterator<Item = Script>) -> Options {
    let mut options = Options::default();
    options.scripts.extend(scripts);
    options
}

fn app(code: &str) -> Options {
    with([Script::app("app.js", format!("{PRELUDE}\n{code}"))])
}

fn exports(binary: &[u8]) -> Vec<String> {
    let sections =
        wasmparser::Parser::new(0).parse_all(binary).filter_map(|it| match it.unwrap() {
            wasmparser::Payload::ExportSection(section) => Some(section),
            _ => None,
        });
    let mut names: Vec<_> = sections.flatten().map(|it| it.unwrap().name.to_owned()).collect();
    names.sort();
    names
}

fn pruned(module: &str, options: &Options) -> Vec<u8> {
    load(&assemble(module), options).unwrap().output().unwrap()[0].to_vec()
}

fn assert_all_hold(file: &str, kept: impl Fn(&str) -> String) {
    let wrong = cases(file).into_iter().filter_map(|(expected, code)| {
        let found = kept(&code);
        (found != expected).then(|| format!("{found}, not {expected}: {code}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_app_keeps_the_exports_that_it_can_reach() {
    assert_all_hold("apps.txt", |code| match exports(&pruned(MODULE, &app(code))) {
        kept if kept == EXPORTS => "all".into(),
        kept => kept.join(" "),
    });
}

#[test]
#[ignore = "needs Node.js"]
fn each_app_prints_the_same_with_its_pruned_module() {
    const RUN_ALL: &str = "
        const { readFileSync } = require('fs'), { format } = require('util');
        async function run(code, bytes) {
            const lines = [], console = { log: (...values) => lines.push(format(...values)) };
            const load = name => name == 'fs' ? { readFileSync: () => new Uint8Array(bytes) } : require(name);
            new Function('require', 'console', 'module', code)(load, console, {});
            await new Promise(done => setTimeout(done, 5));
            return lines.join();
        }
        (async () => {
            for (const [code, before, after] of JSON.parse(readFileSync(0))) {
                const expected = await run(code, before);
                require('assert').ok(expected, code);
                require('assert').equal(await run(code, after), expected, code);
            }
        })();";
    let runs = cases("apps.txt").into_iter().map(|(_, code)| {
        (format!("{PRELUDE}\n{code}"), assemble(MODULE), pruned(MODULE, &app(&code)))
    });
    let input = serde_json::to_string(&runs.collect::<Vec<_>>()).unwrap();
    assert_cmd::Command::new("node").args(["-e", RUN_ALL]).write_stdin(input).assert().success();
}

#[test]
fn glue_keeps_what_it_uses_and_not_what_it_only_hands_on() {
    let module = r#"(func (export "run")) (func (export "K")) (func (export "L"))"#;
    assert_all_hold("glue.txt", |code| {
        let mut options = with([Script::glue("glue.js", code)]);
        options.roots = vec!["run".into()];
        exports(&pruned(module, &options)).join(" ")
    });
}

#[test]
fn glue_gives_minified_exports_their_names_and_keeps_its_own() {
    let module = ["a", "b", "c", "d"].map(|name| format!(r#"(func (export "{name}"))"#));
    let mut options = Options::default();
    options.roots = vec!["open".into()];
    options.glue = Some("M._open=e.a;M._close=e.b;m=M._malloc=e.c;e.d();m(8)".into());
    assert_eq!(exports(&prune(&assemble(&module.concat()), &options)), ["a", "c", "d"]);
}

#[test]
fn a_bare_root_keeps_the_shims_of_closures() {
    let names = [
        "_dyn_core__ops__function__FnMut_____invoke__h01",
        "closure7_externref_shim",
        "run",
        "wasm_bindgen__convert__closures_____invoke__h02",
    ];
    let module = names.map(|name| format!(r#"(func (export "{name}"))"#)).concat();
    let mut options = Options::default();
    options.roots = vec!["run".into()];
    assert_eq!(exports(&pruned(&format!(r#"{module} (func (export "spare"))"#), &options)), names);
}

#[test]
fn what_cannot_be_followed_gets_a_warning_at_its_line() {
    for (code, words) in [
        ("log(wasm['get_' + x]())", "`get_*`"),
        ("log(eval('wasm.a()'))", "`eval`"),
        ("new Function('w', 'w.a()')(wasm)", "code from text"),
        ("require('u' + 'rl'); wasm.a()", "`url` was not found"),
        ("import(x); wasm.a()", "computed"),
        ("require('fs').keep(wasm)", "all exports stay"),
    ] {
        let mut options = app(code);
        options.scripts[0] = options.scripts[0].clone().with_import("fs", "node:fs");
        let warnings = load(&assemble(MODULE), &options).unwrap().warnings();
        let is_right = |warning: &whylive::Error| {
            warning.message.contains(words)
                && matches!(warning.position, Some(Position::Text { line: 4, .. }))
        };
        assert!(warnings.iter().any(is_right), "{code}: {warnings:?}");
    }
}

#[test]
fn an_app_that_never_loads_the_module_removes_no_export() {
    let options = with([Script::app("app.js", "console.log(1)")]);
    assert_eq!(exports(&pruned(MODULE, &options)), EXPORTS);
    let warnings = load(&assemble(MODULE), &options).unwrap().warnings();
    assert!(warnings[0].message.contains("is this its app?"), "{warnings:?}");
}

#[test]
fn a_script_that_cannot_be_parsed_is_an_error_with_its_position() {
    for text in [&b"let a;\r\nlet = = 1"[..], b"let a;\n'\xff'"] {
        let error = load(&assemble(MODULE), &with([Script::app("app.js", text)])).err().unwrap();
        assert_eq!((error.kind(), error.file.as_deref()), (ErrorKind::Input, Some("app.js")));
        assert!(matches!(error.position, Some(Position::Text { line: 2, .. })), "{error}");
    }
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    for (open, close) in
        [("[", "]"), ("f(", ")"), ("()=>", ""), ("!", ""), ("", ".a"), ("x?1:", "")]
    {
        let code = format!("wasm.a(); {}x{}", open.repeat(5000), close.repeat(5000));
        assert_eq!(exports(&pruned(MODULE, &app(&code))), ["a"], "{open}{close}");
    }
}
