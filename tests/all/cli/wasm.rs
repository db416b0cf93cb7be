//! What the commands do for WebAssembly alone: stripping, sizes, source lines and data objects.

use std::fs;

use super::{MAIN, Project};

const MODULE: &str = r#"(import "env" "report" (func $report (param i32)))
    (memory (export "memory") 1) (data (i32.const 0) "some text")
    (func $run (export "run") (call $report (i32.const 1)))
    (@custom "mine" "kept") (@custom ".debug_str" "secret")"#;

fn project_with(text: &str) -> Project {
    let project = Project::new(&[]);
    project.write("app.wasm", wat::parse_str(text).unwrap());
    project
}

fn holds(project: &Project, file: &str, text: &str) -> bool {
    memchr::memmem::find(&fs::read(project.path(file)).unwrap(), text.as_bytes()).is_some()
}

#[test]
fn stripping_drops_names_and_debug_info_whether_or_not_anything_is_dead() {
    let in_component =
        format!("(component $named (core module {}))", MODULE.replace("(export \"run\")", ""));
    for text in [MODULE, &format!("{MODULE} (func $unused)"), &in_component] {
        let project = project_with(text);
        let run = project.run("prune app.wasm --strip -o small.wasm").ok();
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
        assert_eq!(
            ["kept", "secret", "name"].map(|it| holds(&project, "small.wasm", it)),
            [true, false, false]
        );
        project.run("prune small.wasm --strip -o again.wasm").ok().says("nothing to remove");
    }
}

#[test]
fn only_webassembly_can_be_stripped() {
    Project::new(&[("a.ll", MAIN)]).run("prune a.ll --strip -o b.ll").refuses("only WebAssembly");
}

#[test]
fn the_compressed_size_is_reported_on_request() {
    let project = project_with(&format!(r#"{MODULE} (data "{}")"#, "ab".repeat(5000)));
    let sizes = project.run("prune app.wasm --compressed-size --json").ok().json_lines().remove(0);
    let [before, after] =
        ["gzip_bytes_before", "gzip_bytes_after"].map(|it| sizes[it].as_u64().unwrap());
    assert!(
        after < before && before < 500 && sizes["bytes_before"].as_u64() > Some(10_000),
        "{sizes}"
    );
    assert!(
        project.run("prune app.wasm --json").ok().json_lines()[0].get("gzip_bytes_after").is_none()
    );
    project.run("prune app.wasm --compressed-size -o small.wasm").ok().says("with gzip");
}

/// One number of a source map's mappings.
fn vlq(number: usize) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    [32 | (number << 1) & 31, number >> 4].map(|digit| char::from(DIGITS[digit])).iter().collect()
}

/// A module that links to a source map, in which its call is at line 12 of `src/app.ts`.
fn project_with_map(link: &str) -> (Project, String) {
    let code = MODULE.replace(".debug_str", "other");
    let project = project_with(&format!(
        r#"{code} (@custom "sourceMappingURL" "\{:02x}{link}")"#,
        link.len()
    ));
    let binary = fs::read(project.path("app.wasm")).unwrap();
    let constant = memchr::memmem::find(&binary, &[0x41, 1, 0x10, 0]).unwrap();
    let mappings = format!("{}A{}A,{}A{}A", vlq(constant), vlq(9), vlq(2), vlq(2));
    let map = format!(
        r#"{{"version":3,"sourceRoot":"src","sources":["app.ts"],"names":[],"mappings":"{mappings}"}}"#
    );
    (project, map)
}

#[test]
fn a_source_map_gives_a_chain_its_lines() {
    for (link, file) in
        [("maps/app%20v1.map", "maps/app v1.map"), ("https://example.com/a/app.map?v=1", "app.map")]
    {
        let (project, map) = project_with_map(link);
        assert_eq!(project.run("why app.wasm report").ok().stderr, "");
        project.write(file, format!("\u{feff}{map}"));
        let chain = project.run("why app.wasm report").ok().stdout;
        assert!(chain.contains("src/app.ts:12"), "{chain}");
    }
}

#[test]
fn a_bad_source_map_gets_a_warning() {
    let (project, map) = project_with_map("app.map");
    project.write("app.map", &map[..20]);
    project.run("why app.wasm report").ok().says("app.map: warning: the source map is malformed");
    project.write("app.map", map.replace(r#""mappings":""#, r#""mappings":";"#));
    project.run("why app.wasm report").ok().says("describes another file");
}

const CLANG: &str = "clang --target=wasm32 -O1 -g -nostdlib --no-wasm-opt -Wl,--no-entry";

const LIBRARY: &str = r#"__attribute__((import_name("report"))) void report(const char *);
static void first(void) { report("first handler"); }
static void second(void) { report("second handler"); }
static void (*const handlers[])(void) = {first, second};
__attribute__((export_name("dispatch"))) void dispatch(int i) { handlers[i](); }
static inline void note(const char *text) {
  report(text);
}
__attribute__((export_name("run"))) void run(void (*callback)(void)) {
  note("still wanted");
  callback();
}
"#;

#[test]
#[ignore = "needs clang and wasm-ld"]
fn dwarf_gives_a_chain_its_lines_from_the_module_or_from_beside_it() {
    let project = Project::new(&[("app.c", LIBRARY)]);
    project.shell(&format!("{CLANG} app.c -o app.wasm")).ok();
    project.shell("llvm-objcopy --strip-debug app.wasm bare.wasm").ok();
    let mut bare = fs::read(project.path("bare.wasm")).unwrap();
    bare.extend(b"\0\x1d\x13external_debug_info\x08app.wasm");
    project.write("bare.wasm", bare);
    for module in ["app.wasm", "bare.wasm"] {
        let chain = project.run(&format!("why {module} report --from run")).ok().stdout;
        assert!(chain.contains("app.c:10"), "{chain}");
        let chain = project.run(&format!("why {module} report --from note")).ok().stdout;
        assert!(chain.contains("app.c:7"), "{chain}");
    }
}

#[test]
#[ignore = "needs clang and wasm-ld"]
fn with_relocations_a_dead_table_goes_with_all_that_it_points_at() {
    let project = Project::new(&[("app.c", LIBRARY)]);
    for (flag, stays) in [("-Wl,--emit-relocs", false), ("", true)] {
        project.shell(&format!("{CLANG} {flag} app.c -o app.wasm")).ok();
        project.run("prune app.wasm --root run --strip -o small.wasm").ok();
        assert!(holds(&project, "small.wasm", "still wanted"));
        assert_eq!(holds(&project, "small.wasm", "second handler"), stays);
    }
}
