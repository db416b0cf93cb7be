use super::*;

fn library() -> [(&'static str, String); 4] {
    [
        ("main.ll", caller("main", &["first"])),
        ("lib1.ll", function("second", &[]) + &constructor("set_up_second")),
        ("lib2.ll", caller("first", &[]) + &caller("unused", &["second"])),
        ("lib3.ll", function("spare", &[]) + &constructor("set_up_spare")),
    ]
}

const ALL: &str = "first second unused spare set_up_second set_up_spare";

#[test]
fn even_dead_code_loads_a_member_and_its_constructor() {
    let workspace = link(&library(), rooted(&["main"]));
    assert_eq!(live(&workspace, ALL), "first set_up_second");
    assert_eq!(pruned(&library(), rooted(&["main"]))[3], "");
    let [warning] = &workspace.warnings()[..] else { panic!("{:?}", workspace.warnings()) };
    assert_eq!(warning.file.as_deref(), Some("lib3.ll"));
    assert!(warning.message.contains("--whole-archive"), "{warning}");
}

#[test]
fn in_an_open_world_only_loaded_members_have_roots() {
    assert_eq!(live(&link(&library(), rooted(&[])), ALL), "first second unused set_up_second");
}

#[test]
fn a_root_loads_its_member() {
    let workspace = link(&library(), rooted(&["main", "spa*"]));
    assert_eq!(live(&workspace, ALL), "first spare set_up_second set_up_spare");
    assert_eq!(workspace.warnings(), []);
}

#[test]
fn whole_archive_loads_all_and_can_be_switched() {
    let (mut workspace, mut whole) = (link(&library(), rooted(&["main"])), rooted(&["main"]));
    whole.whole_archive = true;
    assert_eq!(
        workspace.set_options(whole).unwrap().now_live,
        ["llvm.global_ctors", "set_up_spare"]
    );
    assert_eq!(workspace.set_options(rooted(&["main"])).unwrap().now_dead.len(), 2);
}

#[test]
fn an_archive_alone_is_loaded_whole() {
    let workspace = link(&library()[1..], rooted(&["first"]));
    assert_eq!(live(&workspace, ALL), "first set_up_second set_up_spare");
}

#[test]
fn neither_a_weak_reference_nor_a_weak_definition_loads_a_member() {
    let main = "declare extern_weak void @optional()\n".to_owned()
        + &function("weak hook", &["default"])
        + &function("internal default", &[])
        + &function("main", &["optional", "hook"]);
    let member = function("optional", &[]) + &function("hook", &[]);
    let files = [("main.ll", main.clone()), ("lib.ll", member)];
    assert_eq!(pruned(&files, rooted(&["main"])), [main, String::new()]);
}

#[test]
fn the_first_member_to_offer_a_name_wins() {
    let member = |own: &str| function("f", &[own]) + &function(&format!("internal {own}"), &[]);
    let mut files = [
        ("lib1.ll", member("one")),
        ("main.ll", caller("main", &["f"])),
        ("lib2.ll", member("two")),
    ];
    assert_eq!(live(&link(&files, rooted(&["main"])), "one two"), "one");
    files.reverse();
    assert_eq!(live(&link(&files, rooted(&["main"])), "one two"), "two");
}

#[test]
fn uses_without_a_declaration_load_members() {
    let main = "module asm \"call from_assembly\"\n".to_owned() + &caller("main", &["printf"]);
    let mut files = vec![("main.ll", main)];
    let names = "from_assembly memcpy _write malloc other";
    let members = ["lib1.ll", "lib2.ll", "lib3.ll", "lib4.ll", "lib5.ll"];
    files.extend(members.into_iter().zip(names.split(' ').map(|name| function(name, &[]))));
    let workspace = link(&files, rooted(&["main"]));
    assert_eq!(live(&workspace, names), "from_assembly memcpy _write");
    assert!(workspace.warnings()[0].message.contains("`malloc`"));
}

#[test]
fn start_up_code_loads_main_in_an_open_world() {
    let files = [("test.ll", function("test", &[])), ("lib.ll", caller("main", &["test"]))];
    assert_eq!(live(&link(&files, rooted(&[])), "main"), "main");
    assert_eq!(live(&link(&files, rooted(&["test"])), "main"), "");
}

#[test]
fn an_edit_loads_a_member_and_lets_it_go() {
    let mut workspace = link(&library(), rooted(&["main"]));
    let changes = workspace.add_symbol("main.ll", "declare void @spare()").unwrap();
    assert_eq!(changes.now_live, ["llvm.global_ctors", "set_up_spare"]);
    assert_eq!(changes.files, ["lib3.ll", "main.ll"]);
    workspace.replace_text("main.ll", library()[0].1.clone()).unwrap();
    assert_eq!(live(&workspace, ALL), "first set_up_second");

    let with_assembly =
        "define void @main() {\n  call void asm sideeffect \"call spare\", \"\"()\n  ret void\n}";
    workspace.replace_symbol("main", with_assembly).unwrap();
    assert_eq!(live(&workspace, ALL), "spare set_up_second set_up_spare");
}
