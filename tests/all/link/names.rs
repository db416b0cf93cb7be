use whylive::ErrorKind;

use super::*;

const INLINE: &str = "$f = comdat any\ndefine linkonce_odr void @f() comdat {\n  call void @g()\n  ret void\n}\ndeclare void @g()\n";

#[test]
fn the_copies_of_an_inline_function_live_and_die_as_one() {
    let files =
        [("a.ll", INLINE.to_owned()), ("b.ll", INLINE.to_owned() + &function("main", &["f"]))];
    assert_eq!(pruned(&files, rooted(&["main"]))[0], INLINE);

    let mut workspace = link(&files, rooted(&["main"]));
    assert_eq!(workspace.explain().top(1).total.functions, 2);
    let changes = workspace.replace_symbol("main", &function("main", &[])).unwrap();
    assert_eq!(changes.now_dead, ["f", "f", "g", "g"]);
}

#[test]
fn references_grow_linearly_with_the_copies() {
    let references = |count: usize| {
        let names: Vec<_> = (0..count).map(|at| format!("u{at}.ll")).collect();
        let text = |at| INLINE.to_owned() + &function(&format!("unit{at}"), &["f"]);
        let files: Vec<_> =
            names.iter().enumerate().map(|(at, name)| (&**name, text(at))).collect();
        link(&files, rooted(&["unit*"])).explain().query("keeps(a, b)", false).unwrap().rows.len()
    };
    assert!(references(80) < 5 * references(20));
}

#[test]
fn external_definitions_clash_only_outside_a_comdat() {
    let shared = "$v = comdat any\n@v = global i32 1, comdat\n";
    assert_eq!(pruned(&[("a.ll", shared), ("b.ll", shared)], rooted(&[])), [shared, shared]);
    let plain = "@v = global i32 1\n";
    let error = link(&[("a.ll", plain), ("b.ll", plain)], rooted(&[])).output().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Link);
}

const CONSTANT: &str = "define i32 @f() {\n  ret i32 1\n}\n";
const USER: &str =
    "declare i32 @f()\ndefine i32 @main() {\n  %r = call i32 @f()\n  ret i32 %r\n}\n";

#[test]
fn a_wrapper_that_comes_or_goes_decides_whether_calls_are_folded() {
    let mut workspace =
        link(&[("main.ll", USER), ("f.ll", CONSTANT), ("mock.ll", "")], rooted(&["main"]));
    assert_eq!(live(&workspace, "f"), "");
    workspace.replace_text("mock.ll", "define i32 @__wrap_f() {\n  ret i32 2\n}\n").unwrap();
    assert_eq!(outputs(&workspace).unwrap()[..2], [USER, CONSTANT]);
    workspace.replace_text("mock.ll", "").unwrap();
    assert_eq!(live(&workspace, "f"), "");
}

#[test]
fn real_and_imported_names_lead_to_definitions_in_other_files_and_archives() {
    for name in ["__real_f", "__imp_f", "\"\\01__imp__f\""] {
        for file in ["f.ll", "lib.ll"] {
            let files = [("main.ll", caller("main", &[name])), (file, CONSTANT.to_owned())];
            assert_eq!(pruned(&files, rooted(&["main"]))[1], CONSTANT, "{name}");
        }
    }
}

#[test]
fn the_bounds_of_a_section_keep_its_functions_while_they_are_used() {
    for (bound, section) in [
        ("__stop_hooks", "hooks"),
        ("\"\\01section$start$__TEXT$__hooks\"", "__TEXT,__hooks,regular"),
    ] {
        let hook =
            format!("define internal void @hook() section \"{section}\" {{\n  ret void\n}}\n");
        let mut workspace =
            link(&[("a.ll", caller("main", &[bound])), ("b.ll", String::new())], rooted(&["main"]));
        assert_eq!(workspace.replace_text("b.ll", hook).unwrap().now_live, ["hook"]);
        workspace.replace_symbol("main", &function("main", &[])).unwrap();
        assert_eq!(live(&workspace, "hook"), "");
    }
}
