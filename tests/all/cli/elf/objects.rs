//! Objects and archives, alone and beside LLVM IR.

use std::collections::BTreeSet;

use super::*;

const SECTIONS: &str = "-ffunction-sections -fdata-sections";

/// The functions of some inputs that are dead.
fn dead_functions(project: &Project, arguments: &str) -> BTreeSet<String> {
    let dead = answer(project, &format!("dead {arguments} --kind function"));
    symbols(&dead["items"]).into_iter().map(String::from).collect()
}

#[track_caller]
fn assert_object_is_explained(project: &Project, build: &str) {
    let dead = dead_functions(project, "app.o --root _start");
    assert_eq!(Vec::from_iter(dead), ["dead_callee", "dead_caller", "dead_in_table"], "{build}");
    let why = answer(project, "why app.o live_deep --root _start");
    assert_eq!(symbols(&why["path"]), ["_start", "live_deep"], "{build}");
    let line = &why["path"][1]["source"]["line"];
    assert_eq!(*line, line_of("the inlined call"), "{build}");
}

#[test]
fn an_object_has_chains_with_lines() {
    let project =
        built(&[("graph.c", GRAPH)], &format!("cc -c -O2 -g {SECTIONS} graph.c -o app.o"));
    assert_object_is_explained(&project, "cc");
}

#[test]
#[ignore = "needs clang"]
fn an_object_of_any_machine_has_chains_with_lines() {
    let others = [
        "i386-linux-gnu",
        "s390x-linux-gnu",
        "x86_64-linux-gnu -Wa,--crel,--allow-experimental-crel",
    ];
    for target in machines::TARGETS.iter().chain(&others) {
        let build = format!("clang --target={target} -c -O2 -g {SECTIONS} graph.c -o app.o");
        assert_object_is_explained(&built(&[("graph.c", GRAPH)], &build), target);
    }
}

#[test]
fn a_section_stays_whole() {
    let project = built(&[("graph.c", GRAPH)], "cc -c -O1 graph.c");
    let why = answer(&project, "why graph.o dead_in_table --root _start");
    assert!(symbols(&why["path"]).contains(&".text"), "{why}");
}

#[test]
fn a_folder_of_objects_and_archives_is_linked_without_its_programs() {
    let files = [
        (
            "main.c",
            "void slow(void); __attribute__((weak)) void hook(void) { slow(); }
            void used(void); int main(void) { hook(); used(); }",
        ),
        ("hook.c", "void hook(void) {} void slow(void) {}"),
        ("used.c", "void used(void) {} void beside(void) {}"),
        ("spare.c", "__attribute__((constructor)) void spare(void) {}"),
    ];
    let build = format!("cc -c {SECTIONS} *.c; ar rc lib.a used.o spare.o; cc main.o hook.o lib.a");
    let project = built(&files, &build);
    let dead = dead_functions(&project, ". --root main");
    assert_eq!(Vec::from_iter(dead), ["beside", "hook", "slow", "spare"]);
    assert_eq!(answer(&project, "why . hook --root main")["live"], true);
    assert!(!dead_functions(&project, ". --root main --whole-archive").contains("spare"));
    project.run("prune . --root main --out-dir small").refuses("`-flto`");
}

#[test]
#[ignore = "needs a C++ compiler"]
fn only_the_first_copy_of_a_comdat_has_references() {
    let header = "void effect(); inline void inner() { effect(); }
        __attribute__((noinline)) inline void outer() { try { inner(); } catch (int) {} }";
    let files = [
        ("a.cpp", &*format!("{header} int main() {{ outer(); }}")),
        ("b.cpp", &*format!("{header} void other() {{ outer(); }}")),
    ];
    let project =
        built(&files, &format!("clang++ -c {SECTIONS} -O2 a.cpp; clang++ -c {SECTIONS} b.cpp"));
    let dead = |order: &str| dead_functions(&project, &format!("{order} --root main"));
    assert_eq!(Vec::from_iter(dead("a.o b.o")), ["_Z5innerv", "_Z5otherv"]);
    assert_eq!(Vec::from_iter(dead("b.o a.o")), ["_Z5otherv"]);
}

/// Each function would lose its argument if only IR called it.
fn hooks(names: &[&str]) -> String {
    let hook = |name| format!("define i32 @{name}(i32 %n) {{\n  ret i32 %n\n}}\n");
    let main = "declare i32 @send(i32)\ndefine i32 @main() {\n  %a = call i32 @called(i32 1)\n  \
        %b = call i32 @send(i32 %a)\n  ret i32 %b\n}\n";
    names.iter().map(hook).collect::<String>() + main
}

#[test]
fn pruning_beside_native_code_keeps_what_that_may_call() {
    let stay = ["called", "optional", "overriding", "called_by_dead_code"];
    let files = [
        ("app.ll", &*hooks(&[&stay[..], &["called_by_unloaded"]].concat())),
        (
            "send.c",
            "int called(int), called_by_dead_code(int);
            __attribute__((weak)) int optional(int);
            __attribute__((weak)) int overriding(int n) { return 0; }
            int send(int n) { return called(n) + optional(n); }
            int unused(void) { return called_by_dead_code(0); }",
        ),
        (
            "spare.c",
            "int called_by_unloaded(int); int spare(void) { return called_by_unloaded(0); }",
        ),
    ];
    let project = built(&files, &format!("cc -c {SECTIONS} *.c; ar rc vendor.a send.o spare.o"));
    assert_eq!(project.run("prune app.ll vendor.a --root main").ok().stdout, hooks(&stay));

    project.run("prune app.ll vendor.a --root main --out-dir first").ok();
    assert_eq!(project.files("first"), ["app.ll"]);
    project.run("prune app.ll send.o --root main --out-dir second").ok();
    project.shell("cmp send.o second/send.o; cmp first/app.ll second/app.ll").ok();
}

#[test]
fn a_reference_that_loads_a_native_constructor_stays() {
    let unused =
        "declare void @plugin()\ndefine void @unused() {\n  call void @plugin()\n  ret void\n}\n";
    let files = [
        ("app.ll", &*[unused, MAIN].concat()),
        (
            "plugin.c",
            "void plugin(void) {} __attribute__((constructor)) static void set_up(void) {}",
        ),
    ];
    let project = built(&files, "cc -c plugin.c; ar rc lib.a plugin.o");
    let pruned = project.run("prune app.ll lib.a --root main").ok().stdout;
    assert!(pruned.contains("call void @plugin()"), "{pruned}");
}

#[test]
fn a_linker_script_comes_from_a_flag_or_the_configuration() {
    let source = "__attribute__((section(\".vectors\"))) const char vectors = 1;
        __attribute__((section(\".noinit\"))) char trace[64];
        void reset(void) {} void visible(void) {}";
    let files = [
        ("fw.c", source),
        ("ld/link.ld", "ENTRY(reset) INCLUDE sections.ld"),
        ("ld/sections.ld", "SECTIONS { .text : { KEEP(*fw.o(.vectors)) *(.text*) } }"),
        ("ld/whylive.toml", "linker-scripts = [\"link.ld\"]"),
    ];
    let project = built(&files, &format!("cc -c {SECTIONS} fw.c"));
    for option in ["--linker-script ld/link.ld", "--config ld/whylive.toml"] {
        let dead = answer(&project, &format!("dead fw.o {option}"));
        assert_eq!(BTreeSet::from_iter(symbols(&dead["items"])), ["trace", "visible"].into());
    }
    project.write("ld/sections.ld", "SECTIONS {\n  .text : { KEEP( }");
    project.run("dead fw.o --linker-script ld/link.ld").refuses("ld/sections.ld:2:19");
}
