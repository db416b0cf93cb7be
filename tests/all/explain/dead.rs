//! What is dead, and why.

use whylive::explain::{DeadFilter, DeadItem, DeadKind, DeadReason, Edge, Policy};
use whylive::{Kind, Level, Reason, Workspace};

use super::{INLINED, from_main, line_of, why};
use crate::ron::generator;
use crate::support::{LEVELS, load, options, seeds};

const SOURCE: &str = "\
@message = private constant [3 x i8] c\"hi\\00\"
declare void @puts(ptr)
define void @trace() {
  call void @format()
  ret void
}
define void @format() {
  call void @puts(ptr null)
  ret void
}
; Nothing else calls it.
define void @forgotten() {
  call void @forgotten()
  call void @puts(ptr @message)
  ret void
}
define void @main() {
  br i1 false, label %then, label %end
then:
  call void @trace()
  br label %end
end:
  ret void
}
";

fn dead(workspace: &Workspace, set: impl FnOnce(&mut DeadFilter)) -> Vec<DeadItem> {
    let mut filter = DeadFilter::default();
    set(&mut filter);
    workspace.explain().dead(&filter).unwrap().items
}

fn labels(items: &[DeadItem]) -> Vec<String> {
    let symbols = items.iter().filter(|item| matches!(item.kind, DeadKind::Symbol(_)));
    symbols.map(|item| format!("{}: {}", item.symbol, item.reason)).collect()
}

#[test]
fn unused_source_is_told_from_what_was_folded_away() {
    let workspace = load("a.ll", SOURCE, from_main(Level::All)).unwrap();
    let items = dead(&workspace, |_| {});
    let expected = [
        "message: referenced only by dead code",
        "puts: folded away",
        "trace: folded away",
        "format: folded away",
        "forgotten: unreferenced",
    ];
    assert_eq!(labels(&items), expected);
    let text = |item: &DeadItem| &SOURCE[item.range.clone().unwrap()];
    assert!(
        text(&items[4]).starts_with("define void @forgotten") && text(&items[4]).ends_with('}')
    );
    assert_eq!((items[0].data_size, items[4].size), (3, 3));
    assert_eq!(items[5].reason, DeadReason::Part(Reason::ConstantBranch));
    assert_eq!(text(&items[6]).trim(), "call void @trace()");
}

#[test]
fn a_dead_symbol_shows_the_mentions_that_do_not_count() {
    let workspace = load("a.ll", SOURCE, from_main(Level::All)).unwrap();
    let mention = |name| why(&workspace, name).dead.unwrap().mentions.pop();
    let (trace, format) = (mention("trace").unwrap(), mention("format").unwrap());
    assert_eq!((trace.edge, trace.removed), (Edge::Call, Some(Reason::Unreachable)));
    assert_eq!(trace.location.line, Some(line_of(SOURCE, "call void @trace")));
    assert_eq!((format.symbol.name.as_str(), format.in_live_symbol), ("trace", false));
    assert_eq!(mention("forgotten"), None);
}

#[test]
fn an_inlined_function_and_its_callees_are_used_in_the_source() {
    let workspace = load("a.ll", INLINED, from_main(Level::Functions)).unwrap();
    let functions =
        dead(&workspace, |filter| filter.kinds = vec![DeadKind::Symbol(Kind::Function)]);
    assert_eq!(labels(&functions), ["app::work: inlined", "helper: folded away"]);
    assert_eq!(why(&workspace, "work").dead.unwrap().mentions[0].edge, Edge::Inlined);
}

#[test]
fn denying_what_was_inlined_gives_no_silent_pass() {
    let workspace = load("a.ll", INLINED, from_main(Level::Functions)).unwrap();
    let mut policy = Policy::default();
    policy.deny = vec!["app::work".into(), "index".into(), "helper".into()];
    let expected = [
        "--deny: `app::work` is dead, but it was inlined into `main`",
        "--deny: no symbol matches `index`, but it was inlined into `main`",
    ];
    assert_eq!(workspace.explain().check(&policy).unwrap().warnings, expected);
}

#[test]
fn paths_choose_by_source_file() {
    let workspace = load("a.ll", INLINED, from_main(Level::Functions)).unwrap();
    for glob in ["/app/src", "/app/src/", "*/src/*.rs", "main.rs"] {
        let items = dead(&workspace, |filter| filter.paths = vec![glob.into()]);
        assert_eq!(labels(&items), ["app::work: inlined"], "{glob}");
    }
    let mut elsewhere = DeadFilter::default();
    elsewhere.paths = vec!["/other".into()];
    assert!(workspace.explain().dead(&elsewhere).unwrap().warnings[0].contains("/other"));
}

#[test]
fn a_check_forbids_only_unused_source_that_is_not_allowed() {
    for level in LEVELS {
        let workspace = load("a.ll", SOURCE, from_main(level)).unwrap();
        let check = |allowed: &[&str]| {
            let (mut policy, mut filter) = (Policy::default(), DeadFilter::default());
            filter.allowed = allowed.iter().map(|glob| glob.to_string()).collect();
            policy.no_dead = Some(filter);
            workspace.explain().check(&policy).unwrap()
        };
        assert_eq!(check(&[]).dead.len(), 2);
        let allowing = check(&["forg*", "renamed"]);
        assert!(allowing.passed);
        assert_eq!(allowing.warnings, ["--allow: no symbol matches `renamed`"]);
    }
}

#[test]
fn a_missing_standard_library_is_pointed_out() {
    let calling =
        INLINED.replace("call void @panic", "call void @_ZN4core3fmt5write17h0123456789abcdefE");
    let warnings =
        |text| load("a.ll", text, from_main(Level::Functions)).unwrap().explain().warnings();
    assert!(warnings(&calling)[0].contains("standard library is missing"));
    assert!(warnings(INLINED).is_empty());
}

#[test]
fn the_list_and_why_agree_with_pruning() {
    for (seed, level) in seeds(30).zip(LEVELS.into_iter().cycle()) {
        let text = generator::module(seed).to_ron();
        let workspace = load("a.ron", &text, options(level)).unwrap();
        let (items, removed) =
            (dead(&workspace, |_| {}), workspace.output().unwrap().remove(0).removed);
        let count = |kind| items.iter().filter(|item| item.kind == kind).count() as u64;
        let parts = [DeadKind::Operation, DeadKind::Argument, DeadKind::Result].map(count);
        assert_eq!(parts, [removed.operations, removed.arguments, removed.results], "seed {seed}");
        for (&kind, &symbols) in &removed.symbols {
            assert_eq!(count(DeadKind::Symbol(kind)), symbols, "seed {seed}");
        }
        // Everything that stays has a chain.
        let live = workspace.explain().live_symbols().items.len();
        let all = workspace.explain().query("symbol", false).unwrap().rows.len();
        assert_eq!(live + labels(&items).len(), all, "seed {seed}");
        assert_eq!(
            live,
            workspace.explain().query("reach", false).unwrap().rows.len(),
            "seed {seed}"
        );
    }
}
