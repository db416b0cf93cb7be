//! Why a symbol or operation is live.

use whylive::explain::{Edge, Need, Policy, Search, Subject};
use whylive::{Input, Level, Reason, Workspace};

use super::{INLINED, calls, from_main, line_of, names, program, search, why};
use crate::support::{load, options};

#[test]
fn each_step_has_its_kind_and_line() {
    let text = "\
$pair = comdat any
@table = internal constant ptr @first
define linkonce_odr void @first() comdat($pair) {
  ret void
}
define linkonce_odr void @second() comdat($pair) {
  ret void
}
define ptr @main() {
  %entry = load ptr, ptr @table
  ret ptr %entry
}
";
    for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        let path = why(&load("a.ll", &text, options(Level::Functions)).unwrap(), "second").path;
        let steps: Vec<_> =
            path.iter().map(|step| (step.edge, step.location.line.unwrap())).collect();
        assert_eq!(names(&path), "main table first $pair second");
        let edges = [Edge::Root, Edge::Load, Edge::Address, Edge::Member, Edge::Group];
        assert_eq!(steps, edges.into_iter().zip([9, 10, 2, 3, 6]).collect::<Vec<_>>());
        assert_eq!(path[0].root.as_deref(), Some("it is visible outside the module"));
    }
}

#[test]
fn other_chains_differ_and_can_avoid_a_symbol() {
    let workspace = program("main: a b; a: end main; b: c; c: end; end: a");
    let found = search(&workspace, "end", |search| search.paths = 5).nearest;
    assert_eq!(names(&found.path), "main a end");
    assert_eq!(
        found.other_paths.iter().map(|path| names(path)).collect::<Vec<_>>(),
        ["main b c end"]
    );

    let without = |glob: &str| search(&workspace, "end", |s| s.without = vec![glob.into()]).nearest;
    assert_eq!(names(&without("a").path), "main b c end");
    assert!(without("[ac]").live && without("[ac]").path.is_empty());
}

#[test]
fn a_glob_gives_the_nearest_live_match_first() {
    let workspace = program("main: a f_near; f_dead:; f_far:; a: f_far; f_near:");
    let found = search(&workspace, "f_*", |search| search.limit = 2);
    assert_eq!((found.matches, found.live_matches), (3, 2));
    assert_eq!([&found.nearest.symbol.name, &found.others[0].symbol.name], ["f_near", "f_far"]);
    assert_eq!(found.others.len(), 1);
}

#[test]
fn a_chain_crosses_files() {
    let (main, library) = (calls("main: shared") + "declare void @shared()\n", calls("shared:"));
    let inputs = [Input::new("main.ll", main), Input::new("lib.ll", library)];
    let workspace = Workspace::load(inputs, from_main(Level::Functions)).unwrap();
    let found = search(&workspace, "shared", |_| {});
    assert_eq!((found.matches, found.nearest.definition.file.as_str()), (1, "lib.ll"));
    assert_eq!(found.nearest.path[1].location.to_string(), "main.ll:2");
    assert_eq!(workspace.explain().cut(&["main->shared"]).unwrap().items.len(), 1);
}

#[test]
fn a_step_is_placed_in_the_users_own_frame() {
    let workspace = load("a.ll", INLINED, from_main(Level::Functions)).unwrap();
    assert_eq!(why(&workspace, "panic").path[1].location.to_string(), "/app/src/main.rs:7");
}

#[test]
fn sites_are_found_in_inlined_functions() {
    let workspace = load("a.ll", INLINED, from_main(Level::Functions)).unwrap();
    let sites = |from: &str| search(&workspace, "panic", |search| search.from = vec![from.into()]);
    let [site] = &sites("app::*").sites[..] else { panic!("not one site") };
    assert_eq!(
        (site.function(), site.location.to_string()),
        ("app::work".into(), "/app/src/main.rs:7".into())
    );
    assert_eq!(sites("main").sites[0].location.to_string(), "/app/src/main.rs:2");
    assert_eq!(sites("nobody").warnings, ["--from: no symbol matches `nobody`"]);
}

#[test]
fn every_site_is_listed_shortest_first() {
    let workspace =
        program("main: my_a lib; my_a: lib idle end my_b; my_b: end; lib: end; idle:; end:");
    let found = search(&workspace, "end", |search| search.from = vec!["my_*".into()]);
    let sites = found.sites.iter().map(|site| format!("{} {}", site.symbol, names(&site.path)));
    assert_eq!(
        sites.collect::<Vec<_>>(),
        ["my_a end", "my_b end", "my_a lib end", "my_a my_b end"]
    );

    let passes = |from: &str| {
        let mut policy = Policy::default();
        (policy.deny, policy.search.from) = (vec!["end".into()], vec![from.into()]);
        workspace.explain().check(&policy).unwrap().passed
    };
    assert_eq!((passes("my_b"), passes("idle")), (false, true));
}

const BRANCHING: &str = "\
declare void @effect()
define void @main(i32 %n) {
  %unused = mul i32 %n, 3
  %sum = add i32 %n, 1
  %test = icmp eq i32 %sum, 7
  br i1 %test, label %then, label %end
then:
  call void @effect()
  br label %end
end:
  ret void
}
";

#[test]
fn an_operation_is_traced_to_an_effect() {
    let workspace = load("a.ll", BRANCHING, options(Level::Dead)).unwrap();
    let ask = |subject| workspace.explain().why(subject, &Search::default()).unwrap().nearest;
    let live = ask(Subject::Line("a.ll", line_of(BRANCHING, "add")));
    let path = &live.operation.as_ref().unwrap().path;
    let steps: Vec<_> =
        path.iter().map(|step| (step.location.line.unwrap(), step.need.unwrap())).collect();
    assert!(live.live);
    assert_eq!(steps, [(8, Need::Writes), (6, Need::Controls), (5, Need::Used), (4, Need::Used)]);

    let dead = ask(Subject::OperationAt("a.ll", BRANCHING.find("mul").unwrap()));
    assert_eq!((dead.live, dead.operation.unwrap().removed), (false, Some(Reason::Unused)));
    assert_eq!(ask(Subject::Line("a.ll", 1)).symbol.name, "effect");
    assert!(workspace.explain().why(Subject::Line("a.ll", 99), &Search::default()).is_err());
}

#[test]
fn an_offset_gives_the_mention_or_else_the_definition() {
    let workspace = load("a.ll", BRANCHING, options(Level::Dead)).unwrap();
    let at = |words| {
        let (symbol, range) =
            workspace.explain().symbol_at("a.ll", BRANCHING.rfind(words).unwrap()).unwrap();
        (symbol.name, &BRANCHING[range])
    };
    assert_eq!(at("fect"), ("effect".into(), "@effect"));
    assert_eq!(at("ret"), ("main".into(), BRANCHING.split_once('\n').unwrap().1.trim_end()));
}

#[test]
fn a_ron_chain_has_its_authors_ids() {
    let text = r#"Module(version: 1, items: [
        Function(name: "log", body: [Print(Input)]),
        Function(name: "main", id: 1, body: [Id(7, At((file: "a.x", line: 3), Call("log", [])))]),
    ])"#;
    let path = why(&load("a.ron", text, options(Level::All)).unwrap(), "log").path;
    assert_eq!([path[0].location.id, path[1].location.id], [Some(1), Some(7)]);
    assert_eq!(path[1].location.to_string(), "a.x:3");
}

#[cfg(feature = "wasm")]
#[test]
fn a_webassembly_chain_passes_through_a_table() {
    let text = r#"(module
        (import "env" "log" (func $log))
        (table 1 funcref) (elem (i32.const 0) $target)
        (func $target
            call $log)
        (func $run (export "start") (param i32)
            local.get 0
            call_indirect))"#;
    let workspace = load("a.wat", text, options(Level::All)).unwrap();
    let path = why(&workspace, "log").path;
    let steps: Vec<_> = path.iter().map(|step| (step.edge, step.location.line.unwrap())).collect();
    assert_eq!((steps[1], steps[3]), ((Edge::MayCall, 8), (Edge::Call, 5)));
    assert_eq!(path[0].root.as_deref(), Some("it is exported as `start`"));
    assert_eq!(why(&workspace, "start").symbol.name, "run");
    let on_line = workspace.explain().why(Subject::Line("a.wat", 5), &Search::default()).unwrap();
    assert_eq!(on_line.nearest.operation.unwrap().path[0].need, Some(Need::Writes));
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    const LENGTH: usize = 5000;
    let links: String = (0..LENGTH).map(|n| format!("f{n}: f{} main;", n + 1)).collect();
    let workspace = program(&format!("main: f0; {links} f{LENGTH}:"));
    let last = format!("f{LENGTH}");
    let found =
        search(&workspace, &last, |search| (search.paths, search.proof) = (3, true)).nearest;
    assert_eq!((found.path.len(), found.proof.len()), (LENGTH + 2, 2 * (LENGTH + 2)));
    assert_eq!(workspace.explain().suggest_cut(&last).unwrap().items.len(), 1);
}
