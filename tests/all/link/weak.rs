//! Weak defaults that another file overrides.

use super::*;

const MAIN: &str = "define void @main() {\n  store volatile ptr @it, ptr null\n  ret void\n}\n";
const HELPER: &str = "define internal void @helper() {\n  fence seq_cst\n  ret void\n}\n";

/// A definition, and the declaration that it becomes.
const DEFAULTS: [(&str, &str); 7] = [
    (
        "; A hook.\r\ndefine weak hidden signext i8 @it(i32 noundef %a, ...) unnamed_addr nounwind \
         section \".text.it\" personality ptr @helper {\r\n  ret i8 0\r\n}\r\n",
        "; A hook.\r\ndeclare hidden signext i8 @it(i32 noundef %a, ...) unnamed_addr nounwind\r\n",
    ),
    (
        "define linkonce { i8, i8 } @it() {\n  call void @helper()\n  unreachable\n}\n",
        "declare { i8, i8 } @it()\n",
    ),
    (
        "@it = weak dso_local thread_local(initialexec) global [1 x ptr] [ptr @helper], align 1\n",
        "@it = external dso_local thread_local(initialexec) global [1 x ptr], align 1\n",
    ),
    ("@it = common global i32 0\n", "@it = external global i32\n"),
    ("@it = weak constant ptr @helper, !note !{}\n", "@it = external constant ptr\n"),
    (
        "@it = weak dso_local unnamed_addr alias void (i32), ptr @helper\n",
        "declare dso_local void @it(i32)\n",
    ),
    ("@it = weak alias i8, ptr @helper\n", "@it = external global i8\n"),
];

fn overridden(default: &str) -> String {
    let files = [("a.ll", [default, HELPER, MAIN].concat()), ("b.ll", function("it", &[]))];
    pruned(&files, rooted(&["main"])).remove(0)
}

#[test]
fn an_overridden_default_becomes_a_declaration_and_keeps_nothing() {
    for (default, declaration) in DEFAULTS {
        assert_eq!(overridden(default), [declaration, MAIN].concat());
    }
}

#[test]
#[ignore = "needs LLVM"]
fn the_declarations_are_valid() {
    let folder = tempfile::tempdir().unwrap();
    for (default, _) in DEFAULTS {
        std::fs::write(folder.path().join("a.ll"), overridden(default)).unwrap();
        stdout(llvm("llvm-as").arg("a.ll").current_dir(&folder));
    }
}

#[test]
fn a_default_stays_for_an_alias_of_its_body() {
    let default = function("weak it", &["helper"]) + "@other = alias void (), ptr @it\n" + HELPER;
    let files = [("a.ll", default.clone()), ("b.ll", function("it", &[]))];
    assert_eq!(pruned(&files, rooted(&["other"]))[0], default);
}

#[test]
fn a_default_comes_back_when_its_overrider_goes() {
    let default = function("weak it", &["helper"]) + HELPER + MAIN;
    let files = [("a.ll", default.clone()), ("b.ll", function("it", &[]))];
    let mut workspace = link(&files, rooted(&["main"]));
    assert_eq!(workspace.replace_text("b.ll", "").unwrap().files, ["a.ll", "b.ll"]);
    assert_eq!(outputs(&workspace).unwrap()[0], default);
}
