//! `--app` follows an application's imports through the file system.

use super::{MAIN, Project};

const MODULE: &str = r#"(import "env" "report" (func $report))
    (func $used (export "used") (call $report))
    (func (export "in_browser")) (func (export "spare"))"#;

const LOAD: &str =
    "const wasm = new WebAssembly.Instance(module, { env: { report() {} } }).exports;";

/// With a package `lib` that has an entry for Node.js and one for browsers.
fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.write("lib.wasm", wat::parse_str(MODULE).unwrap());
    let manifest = r#"{ "exports": { "browser": "./web.mjs", "default": "./node.js" } }"#;
    project.write("node_modules/lib/package.json", manifest);
    project
        .write("node_modules/lib/web.mjs", format!("{LOAD} export const run = wasm.in_browser;"));
    let entry = format!(
        "{LOAD} try {{ require('optional') }} catch {{}}
        exports.run = function run() {{
            wasm.used();
        }};
        exports.spare = () => wasm.spare();"
    );
    project.write("node_modules/lib/node.js", entry);
    project
}

fn kept(project: &Project) -> [bool; 3] {
    let binary = std::fs::read(project.path("small.wasm")).unwrap();
    let text = wasmprinter::print_bytes(binary).unwrap();
    ["used", "in_browser", "spare"].map(|name| text.contains(&format!("(export \"{name}\"")))
}

#[test]
fn modules_of_each_kind_are_followed_into_packages() {
    for (app, text) in [
        ("main.mjs", "import { run } from 'lib'; run()"),
        ("main.mjs", "const lib = await import('lib'); lib.run()"),
        (
            "main.mjs",
            "import { createRequire } from 'module'; createRequire(import.meta.url)('lib').run()",
        ),
        ("main.cjs", "\u{feff}// A comment\r\nrequire('lib').run()"),
        ("main.ts", "import type { T } from 'absent'; import { go } from './util.js'; go!()"),
        ("main.tsx", "import { go } from '@/util'; import './a.css'; render(<a onClick={go} />)"),
        ("main.mjs", "new Worker(new URL('./worker.mjs', import.meta.url))"),
    ] {
        let project = project(&[
            (app, text),
            ("util.ts", "export { run as go, spare } from 'lib'"),
            ("worker.mjs", "import * as lib from 'lib'; onmessage = () => lib.run()"),
            ("a.css", "a { color: red }"),
            ("tsconfig.json", r#"{ "compilerOptions": { "paths": { "@/*": ["./*"] } } }"#),
        ]);
        let run = project.run(&format!("prune lib.wasm --app {app} -o small.wasm")).ok();
        assert_eq!(kept(&project), [true, true, false], "{text}\n{}", run.stderr);
        run.says("`optional` was not found");
    }
}

#[test]
fn a_module_that_is_imported_has_its_own_imports_followed() {
    let project = Project::new(&[
        ("main.mjs", "import { used } from './lib.wasm'; used()"),
        (
            "host.mjs",
            "import * as wasm from './lib.wasm'; export function report() { wasm.in_browser() }",
        ),
    ]);
    project.write("lib.wasm", wat::parse_str(MODULE.replace("env", "./host.mjs")).unwrap());
    project.run("prune lib.wasm --app main.mjs -o small.wasm").ok();
    assert!(kept(&project)[..2] == [true, true]);
}

#[test]
fn a_chain_runs_from_the_apps_line_into_the_module() {
    let project = project(&[("main.mjs", "import { run } from 'lib';\n\nrun()")]);
    let chain = project.run("why lib.wasm report --app main.mjs").ok().stdout;
    let places = ["main.mjs:3", "node.js:3", "used", "report"].map(|it| chain.rfind(it));
    assert!(places[0].is_some() && places.is_sorted(), "{chain}");
    let chain = project.run("why lib.wasm used --app main.mjs").ok().stdout;
    assert!(chain.starts_with("used is live") && chain.contains("main.mjs:3"), "{chain}");
    let dead = project.run("dead lib.wasm --app main.mjs").ok().stdout;
    assert!(dead.contains("spare") && !dead.contains("node.js"), "{dead}");
}

#[test]
fn nothing_is_written_for_an_app_that_cannot_be_read() {
    for (text, words) in [
        (
            "import 'lib';\nimport './absent.js'",
            "main.mjs:2:8: error: `./absent.js` cannot be found",
        ),
        ("import 'absent'", "main.mjs:1:8"),
        ("import 'lib';\nlet let = ;", "main.mjs:2:"),
        ("import './page.vue'", "page.vue:"),
    ] {
        let project = project(&[("main.mjs", text), ("page.vue", "<template>\n</template>")]);
        project.run("prune lib.wasm --app main.mjs -o small.wasm").refuses(words);
        assert!(!project.path("small.wasm").exists());
    }
    project(&[]).run("prune lib.wasm --app absent.mjs -o small.wasm").refuses("absent.mjs");
}

#[test]
fn an_app_is_only_for_a_core_module() {
    let project = project(&[("main.mjs", ""), ("a.ll", MAIN), ("a.wat", "(component)")]);
    project.run("prune a.ll --app main.mjs -o b.ll").refuses("only for a WebAssembly module");
    project.run("prune a.wat --app main.mjs -o b.wat").refuses("component");
}

#[test]
fn the_configuration_file_names_apps_and_any_number_of_glue_files() {
    for settings in [
        "apps = ['main.mjs']",
        "roots = ['used']\nglue = 'b.js'",
        "roots = ['used']\nglue = ['a.js', 'b.js']",
    ] {
        let project = project(&[
            ("whylive.toml", settings),
            ("main.mjs", "import { run } from 'lib'; run()"),
            ("a.js", ""),
            ("b.js", "wasm.in_browser()"),
        ]);
        project.run("prune lib.wasm -o small.wasm").ok();
        assert_eq!(kept(&project), [true, true, false], "{settings}");
    }
}
