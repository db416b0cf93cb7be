//! Rankings, differences and budgets in bytes.

use serde_json::json;

use super::*;

pub fn answer(project: &Project, arguments: &str) -> Value {
    project.run(&format!("{arguments} --json")).ok().json_lines().remove(0)
}

pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn sum<'a>(items: impl Iterator<Item = &'a Value>, key: &str) -> i64 {
    items.map(|item| item[key].as_i64().unwrap()).sum()
}

fn groups(project: &Project, arguments: &str) -> Vec<String> {
    let group = |it: &Value| format!("{}:{}", it["group"].as_str().unwrap(), it["symbols"]);
    list(&answer(project, arguments)["items"]).map(group).collect()
}

/// `api` calls each function, which makes this many calls of its own.
fn version(functions: &[(&str, usize)]) -> String {
    let call = |name: &str| format!("  call void @\"{name}\"()\n");
    let define = |&(name, calls): &(&str, usize)| {
        format!(
            "define internal void @\"{name}\"() {{\n{}  ret void\n}}\n",
            call("effect").repeat(calls)
        )
    };
    let calls: String = functions.iter().map(|(name, _)| call(name)).collect();
    let definitions: String = functions.iter().map(define).collect();
    format!("declare void @effect()\n{definitions}define void @api() {{\n{calls}  ret void\n}}\n")
}

/// The growth that the lists of a difference explain.
pub fn explained_growth(difference: &Value, key: &str) -> i64 {
    let totals = |way: &str| sum(list(&difference[way]).map(|change| &change["total"]), key);
    let resized = || list(&difference["changed"]).chain(list(&difference["remainders"]));
    let side = |side: &str| sum(resized().map(|it| &it[side]), key);
    totals("now_live") - totals("now_dead") + side("new") - side("old")
}

#[test]
fn data_ranks_with_code_in_bytes() {
    let text = format!(
        r#"(module (memory (export "memory") 1) (data $glyphs (i32.const 0) "{}")
            (func $at (export "at") (param i32) (result i32) (i32.add (local.get 0) (local.get 0))))"#,
        "x".repeat(3000)
    );
    let top = answer(&Project::new(&[("a.wat", &text)]), "top a.wat");
    assert!(top["items"][0]["retained_data_size"].as_u64().unwrap() >= 3000, "{top}");
}

#[test]
fn go_and_zig_names_group_by_package() {
    let names = [
        "strconv.Itoa",
        "(*strconv.NumError).Error",
        "strconv.formatBits$1",
        "mem.Allocator.free__anon_3120",
        "mem.clone",
        "helper.1",
        "helper.llvm.8812",
        "helper.cold",
    ];
    let project = Project::new(&[("a.ll", &version(&names.map(|name| (name, 1))))]);
    assert_eq!(groups(&project, "top a.ll --by crate"), [":5", "strconv:3", "mem:2"]);
}

#[test]
fn files_are_known_by_debug_info_or_else_by_the_input() {
    let located = "define void @scan() !dbg !0 {\n  ret void\n}\n\
        !0 = distinct !DISubprogram(name: \"scan\", file: !1, line: 3)\n\
        !1 = !DIFile(filename: \"lexer.c\", directory: \"/app/front\")\n";
    let project = Project::new(&[("a.ll", located), ("b.ll", USED)]);
    assert_eq!(groups(&project, "top a.ll b.ll --by file"), ["b.ll:1", "/app/front/lexer.c:1"]);
    assert_eq!(groups(&project, "top a.ll b.ll --by library"), [":1", "/app/front:1"]);
    project.run("top a.ll --by section").refuses("IR has no sections");
    project.run("top a.ll --sort ram").refuses("needs native code");
}

#[test]
fn a_difference_adds_up_and_pairs_names_across_suffixes() {
    let old = [
        ("steady", 1),
        ("swollen", 1),
        ("parse.llvm.11", 2),
        ("print__anon_41", 3),
        ("scan", 5),
        ("old", 4),
    ];
    let new = [
        ("steady", 1),
        ("swollen", 9),
        ("parse.llvm.22", 2),
        ("print__anon_77", 3),
        ("scan.isra.0", 4),
        ("parse2", 1),
    ];
    let project = Project::new(&[("old.ll", &version(&old)), ("new.ll", &version(&new))]);
    let difference = answer(&project, "diff old.ll new.ll");
    let names =
        |items: Vec<&Value>| json!(items.iter().map(|it| &it["symbol"]).collect::<Vec<_>>());
    let items = |way: &str| list(&difference[way]).flat_map(|it| list(&it["items"])).collect();
    assert_eq!(names(list(&difference["changed"]).collect()), json!(["swollen", "scan.isra.0"]));
    assert_eq!(
        [names(items("now_live")), names(items("now_dead"))],
        [json!(["parse2"]), json!(["old"])]
    );
    assert_eq!(explained_growth(&difference, "size"), 4);
    let text = project.run("diff old.ll new.ll").ok().stdout;
    assert!(
        text.contains("29 -> 33, +4") && text.contains("swollen") && !text.contains("steady"),
        "{text}"
    );
}

#[test]
fn a_new_string_is_charged_to_its_user_although_it_renumbers_the_others() {
    let version = |users: &[(&str, usize)]| {
        let user = |(number, (name, bytes)): (usize, &(&str, usize))| {
            format!(
                "@.str.{number} = private constant [{bytes} x i8] zeroinitializer\n\
                 define ptr @{name}() {{\n  ret ptr @.str.{number}\n}}\n"
            )
        };
        users.iter().enumerate().map(user).collect::<String>()
    };
    let project = Project::new(&[
        ("old.ll", &version(&[("greet", 3), ("part", 4)])),
        ("new.ll", &version(&[("usage", 40), ("greet", 3), ("part", 6)])),
    ]);
    let difference = answer(&project, "diff old.ll new.ll");
    let causes = list(&difference["now_live"])
        .map(|it| [&it["cause"]["to"]["symbol"], &it["total"]["data_size"]]);
    assert_eq!(json!(causes.collect::<Vec<_>>()), json!([["usage", 40]]));
    assert_eq!(difference["changed"][0]["symbol"], ".str.2");
    assert_eq!(explained_growth(&difference, "data_size"), 42);
}

#[test]
fn statics_of_one_name_are_compared_within_their_files() {
    let file = |api: &str, calls| version(&[("helper", calls)]).replace("@api", api);
    let project = Project::new(&[
        ("old/a.ll", &file("@a", 1)),
        ("old/b.ll", &file("@b", 20)),
        ("new/b.ll", &file("@b", 21)),
    ]);
    let changed = &answer(&project, "diff old new")["changed"];
    assert_eq!([&changed[0]["old"]["size"], &changed[0]["new"]["size"]], [21, 22]);
}

#[test]
fn markdown_keeps_names_as_text_and_its_tables_add_up() {
    let new = [("a|`@b`<img>", 5), ("c", 2), ("d", 1)];
    let project = Project::new(&[("old.ll", &version(&[("c", 1)])), ("new.ll", &version(&new))]);
    let comment = project.run("diff old.ll new.ll --markdown --limit 1").ok().stdout;
    for line in [
        "| Live operations | 4 | 15 | **+11 (+275.0%)** |",
        "| `api` calls `a\\|'@b'<img>` at `new.ll:20` | +6 | +0 |\n| 1 more | +2 | +0 |",
        "| `api` | +2 | +0 |\n| 1 more | +1 | +0 |",
    ] {
        assert!(comment.contains(line), "{comment}");
    }
}

#[test]
fn growth_is_held_against_a_baseline() {
    let project =
        Project::new(&[("old.ll", &version(&[("f", 7)])), ("new.ll", &version(&[("f", 9)]))]);
    for (allowance, status) in
        [("2", 0), ("1", 1), ("20%", 0), ("19.9%", 1), ("1K", 0), ("much", 2)]
    {
        project
            .run(&format!("check new.ll --baseline old.ll --max-growth {allowance}"))
            .exits(status);
    }
    project.run("check old.ll --baseline new.ll --max-growth 0").ok();
    let failure = project.run("check new.ll --baseline old.ll --max-growth 0").exits(1).stdout;
    assert!(failure.contains("grown by 2") && failure.contains("  f\n"), "{failure}");
    project.run("check new.ll --max-growth 1").refuses("--baseline");
    project.run("check new.ll --baseline old.ll --deny f").refuses("--max-growth");
}

#[test]
fn a_budget_that_cannot_be_measured_never_passes() {
    let project = Project::new(&[("a.ll", MAIN)]);
    for budget in ["--max-flash", "--max-ram", "--baseline a.ll --max-ram-growth"] {
        project.run(&format!("check a.ll {budget} 1M")).refuses("native code");
    }
    project.run("check a.ll --max-file-size 1M").refuses("WebAssembly");
}

/// The flash and RAM that `llvm-size` gives.
pub fn true_size(project: &Project, binary: &str) -> [i64; 2] {
    let table = project.shell(&format!("llvm-size {binary}")).ok().stdout;
    let columns = table.lines().nth(1).unwrap().split_whitespace();
    let bytes: Vec<i64> = columns.take(3).map(|column| column.parse().unwrap()).collect();
    [bytes[0] + bytes[1], bytes[1] + bytes[2]]
}

#[test]
#[ignore = "needs clang and LLVM"]
fn measured_sizes_are_each_symbols_own_and_add_up_to_the_image() {
    let spin = "(int n) { for (int i = 0; i < n; i++) port = port * 31 + i; }";
    let main = format!(
        "volatile int port; void brief(int); static void helper(int n) {{ port = n; }}\n\
         void left{spin} void right{spin}\n\
         int main(int n, char **_) {{ helper(n); brief(n); left(n); right(n); }}"
    );
    let brief = "extern volatile int port; static void helper(int n) { port = n * n * n; port = n; }\n\
        void brief(int n) { helper(n); }";
    let project = Project::new(&[("main.c", &main), ("brief.c", brief)]);
    let build = "clang -S -emit-llvm main.c brief.c\n\
        clang -ffunction-sections -fuse-ld=lld -Wl,--icf=all main.ll brief.ll -o app; llvm-nm -S -t d app";
    let table = project.shell(build).ok().stdout;
    let linked = |name: &str| -> Vec<i64> {
        let rows = table.lines().filter(|row| row.ends_with(&format!(" {name}")));
        let mut sizes: Vec<_> =
            rows.map(|row| row.split(' ').nth(1).unwrap().parse().unwrap()).collect();
        sizes.sort_unstable();
        sizes
    };
    let arguments = "main.ll brief.ll --root main --level functions --sizes app";
    let top = answer(&project, &format!("top {arguments} --by file --limit 99"));
    let size_of =
        |file: &str| list(&top["items"]).find(|it| it["group"] == file).unwrap()["size"].clone();
    assert_eq!(size_of("brief.ll"), linked("brief")[0] + linked("helper")[1]);
    assert_eq!(size_of("main.ll"), linked("main")[0] + linked("helper")[0] + linked("left")[0]);
    assert!(size_of("[outside the IR]").is_u64());

    let [flash, ram] = true_size(&project, "app");
    assert_eq!(top["image"], json!({ "flash": flash, "ram": ram }));
    assert_eq!(["flash", "ram"].map(|key| sum(list(&top["items"]), key)), [flash, ram]);
    project.run(&format!("check {arguments} --max-flash {flash} --max-ram {ram}")).ok();
    project.run(&format!("check {arguments} --max-flash {}", flash - 1)).exits(1);
    project.run(&format!("check {arguments} --max-ram {}", ram - 1)).exits(1);
}

#[test]
#[ignore = "needs LLVM"]
fn in_mach_o_a_variable_is_not_charged_for_the_unnamed_data_after_it() {
    let text = r#"target triple = "arm64-apple-macosx12.0.0"
        @limits = internal constant [3 x i32] [i32 4, i32 5, i32 6]
        @table = private constant { i32, [7996 x i8] } { i32 1, [7996 x i8] zeroinitializer }
        define ptr @main(i1 %which) {
          %chosen = select i1 %which, ptr @limits, ptr @table
          ret ptr %chosen
        }"#;
    let project = Project::new(&[("app.ll", text)]);
    let link = "ld64.lld -arch arm64 -platform_version macos 12 12 app.o -o app";
    project.shell(&format!("llc -filetype=obj app.ll -o app.o; {link}")).ok();
    let top = answer(&project, "top app.ll --root main --sizes app");
    assert_eq!(list(&top["items"]).find(|it| it["symbol"] == "limits").unwrap()["data_size"], 12);
}
