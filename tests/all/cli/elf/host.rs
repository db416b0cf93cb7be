//! Programs for this machine, from the C compiler that Rust links with, and from other compilers.

use super::*;

fn graph(flags: &str) -> Project {
    let main = "void start(void); int main(void) { start(); }";
    let script = format!("cc -D_start=start {flags} graph.c main.c -o app");
    built(&[("graph.c", GRAPH), ("main.c", main)], &script)
}

#[test]
fn what_is_dead_does_not_depend_on_the_build() {
    for flags in ["-O0", "-O2 -g", "-O2 -fno-pie -no-pie", "-Os -Wl,--emit-relocs"] {
        assert_names_tell_the_truth(&graph(flags), flags);
    }
}

#[test]
fn each_root_says_why_it_is_one() {
    let project = graph("-O1 -Wl,--export-dynamic-symbol=dead_caller");
    for (name, reason) in [
        ("main", "it is the entry point"),
        ("live_constructor", "it lists what runs before `main`"),
        ("live_command", "it is in a table between two linker symbols"),
        ("dead_callee", "it is exported as `dead_caller`"),
    ] {
        assert_eq!(answer(&project, &format!("why app {name}"))["path"][0]["root"], reason);
    }
}

#[test]
fn every_name_of_a_function_finds_it() {
    let project = graph("-O1");
    for name in ["live_tail", "other_name"] {
        project.run(&format!("check app --deny {name}")).exits(1);
    }
}

#[test]
fn lines_come_from_any_version_of_dwarf_and_from_compressed_sections() {
    for flags in ["-O2 -gdwarf-4", "-O2 -gdwarf-5", "-O2 -g -gz"] {
        let why = answer(&graph(flags), "why app live_deep");
        let call = &why["path"].as_array().unwrap().last().unwrap()["source"];
        assert_eq!(call["line"], line_of("the inlined call"), "{flags}");
        assert_eq!(why["definition"]["source"]["line"], line_of("void live_deep"), "{flags}");
    }
}

#[test]
fn a_stripped_program_gives_chains_to_its_imports_and_a_hint() {
    let source =
        "#include <stdio.h>\nvoid greet(void) { puts(\"hi\"); }\nint main(void) { greet(); }";
    let project = built(&[("main.c", source)], "cc -s main.c -o app");
    let why = project.run("why app puts --json").ok().says("the file is stripped").json_lines();
    let chain = symbols(&why[0]["path"]);
    assert!(chain.len() >= 4 && chain[chain.len() - 2].starts_with(".text+0x"), "{chain:?}");
}

#[test]
fn a_string_keeps_the_shorter_one_that_shares_its_tail() {
    let source = "const char *volatile said;
        void unused(void) { said = \"wide world\"; }
        int main(void) { said = \"hello, wide world\"; }";
    let project = built(&[("main.c", source)], "cc -O2 -Wl,-O2 main.c -o app");
    assert!(symbols(&answer(&project, "top app")["items"]).contains(&r#""hello, wide world""#));
    let dead = answer(&project, "dead app");
    let dead = symbols(&dead["items"]);
    assert!(dead.contains(&"unused") && !dead.contains(&r#""wide world""#), "{dead:?}");
}

#[test]
fn a_rust_program_leads_from_a_line_to_the_panic() {
    let source = "fn main() {\n    std::process::exit([1, 2][std::env::args().count()]);\n}";
    let project = built(&[("app.rs", source)], "rustc -O -g app.rs");
    let sites = answer(&project, "why app panic_bounds_check --from app::main")["sites"].take();
    assert_eq!(sites[0]["source"]["line"], 2, "{sites}");
}

#[test]
#[ignore = "needs a C++ compiler"]
fn exception_tables_keep_the_personality_and_the_caught_types() {
    let source = "struct Caught {}; struct Unused { virtual void f(); }; void Unused::f() {}
        void (*volatile hook)();
        int main() { try { hook(); } catch (Caught &) { return 1; } }";
    let project = built(&[("main.cpp", source)], "clang++ -O1 main.cpp -o app");
    for name in ["_ZTI6Caught", "__gxx_personality_v0"] {
        assert!(symbols(&answer(&project, &format!("why app {name}"))["path"]).contains(&"main"));
    }
    assert_eq!(answer(&project, "why app _ZTI6Unused")["live"], false);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn a_thunk_stays_with_its_function() {
    let source = "struct Base { virtual void f(); }; struct Own : virtual Base { void f(); };
        void Base::f() {} void Own::f() {} int main() { ((Own *)0)->Own::f(); }";
    let project = built(&[("main.cpp", source)], "clang++ -w main.cpp -o app");
    assert_eq!(answer(&project, "why app _ZTV3Own")["live"], false);
    assert_eq!(answer(&project, "why app _ZTv0_n24_N3Own1fEv")["live"], true);
}

#[test]
#[ignore = "needs Go"]
fn a_go_program_has_chains_and_nothing_dead() {
    let source =
        "package main\n//go:noinline\nfunc greet() { println(1) }\nfunc main() {\n\tgreet()\n}";
    let project = built(&[("main.go", source)], "go build -o app main.go");
    let why = answer(&project, "why app main.greet");
    assert!(symbols(&why["path"]).ends_with(&["main.main", "main.greet"]));
    assert_eq!(why["path"].as_array().unwrap().last().unwrap()["source"]["line"], 5);
    assert_eq!(answer(&project, "dead app --kind function")["items"], serde_json::json!([]));
}
