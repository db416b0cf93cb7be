//! Groups, measured sizes, cuts and differences.

use whylive::Unit;
use whylive::explain::{Change, Cut, Grouping, Policy};

use super::program;

const PARSE_INT: &str = "_ZN4json5parse6number17h0000000000000001E";
const PARSE_FLOAT: &str = "_ZN4json5parse6number17h0000000000000002E";
const PRINT: &str = "_ZN4json5print17h0000000000000003E";

fn freed(cut: &Cut) -> Vec<&str> {
    cut.items.iter().map(|item| item.symbol.readable()).collect()
}

#[test]
fn a_group_counts_nothing_twice() {
    let workspace = program(&format!(
        "main: {PRINT} {PARSE_FLOAT}; {PRINT}: {PARSE_INT}; {PARSE_INT}: leaf; {PARSE_FLOAT}:; leaf:"
    ));
    let shares = |grouping| {
        let items = workspace.explain().top_by(grouping, 9).items.into_iter().skip(1);
        items.map(|item| (item.group, item.symbols, item.sizes.retained_size)).collect::<Vec<_>>()
    };
    assert_eq!(shares(Grouping::Crate), [("json".into(), 3, 6)]);
    assert_eq!(shares(Grouping::Namespace), [("json".into(), 1, 5), ("json::parse".into(), 2, 4)]);
    assert_eq!(shares(Grouping::Generic)[1], ("json::parse::number".into(), 2, 4));
}

#[test]
fn measured_sizes_replace_counts_of_operations() {
    let workspace = program("main: a inlined; a:; inlined:");
    let explainer = workspace.explain().with_sizes([("main".into(), 100), ("a".into(), 20)]);
    let top = explainer.top(3);
    assert_eq!(top.unit, Unit::Bytes);
    assert_eq!(
        top.items.iter().map(|item| item.sizes.retained_size).collect::<Vec<_>>(),
        [120, 20, 0]
    );

    let mut policy = Policy::default();
    let excess = [120, 119].map(|most| {
        policy.max_size = Some(most);
        explainer.check(&policy).unwrap().excess
    });
    assert_eq!(excess, [None, Some(1)]);
    assert!(workspace.explain().with_sizes([]).warnings()[0].contains("0 of the 3"));
}

#[test]
fn a_cut_takes_globs_and_single_calls() {
    let workspace =
        program("main: a1 a2 b; a1: shared; a2: shared; shared:; b: leaf; leaf:; dead:");
    let explainer = workspace.explain();
    assert_eq!(freed(&explainer.cut(&["a1"]).unwrap()), ["a1"]);
    assert_eq!(freed(&explainer.cut(&["a?"]).unwrap()), ["a1", "a2", "shared"]);
    assert_eq!(freed(&explainer.cut(&["main->b"]).unwrap()), ["b", "leaf"]);
    assert!(explainer.cut(&["a1 -> shared"]).unwrap().items.is_empty());
    assert_eq!(explainer.cut(&["dead"]).unwrap().warnings, ["`dead` is dead already"]);
    assert_eq!(
        explainer.cut(&["b->a1"]).unwrap_err().message,
        "no live code of `b` refers to `a1`"
    );
    assert!(explainer.suggest_cut("main").unwrap_err().message.contains("it is a root"));
}

#[test]
fn a_difference_blames_the_reference_that_came_or_went() {
    let old = program(&format!(
        "main: log {PARSE_INT} old; log:; {PARSE_INT}:; old:; format: digits; digits:"
    ));
    let new = program(&format!(
        "main: log {PARSE_FLOAT}; log: format; {PARSE_FLOAT}:; format: digits; digits:"
    ));
    let difference = new.explain().diff_from(&old.explain()).unwrap();
    let outline = |Change { cause, items, .. }: &Change| {
        let items: Vec<_> = items.iter().map(|item| item.symbol.to_string()).collect();
        format!("{}->{}: {}", cause.from.as_ref().unwrap(), cause.to.symbol, items.join(" "))
    };
    assert_eq!(
        difference.now_live.iter().map(outline).collect::<Vec<_>>(),
        ["log->format: format digits"]
    );
    assert_eq!(difference.now_dead.iter().map(outline).collect::<Vec<_>>(), ["main->old: old"]);
    assert_eq!((difference.old.code, difference.new.code), (7, 9));
}

#[test]
fn each_error_has_its_kind() {
    use whylive::ErrorKind::{NotFound, Rules, Usage};
    use whylive::explain::{Search, Subject};

    let workspace = program("main: a; a:");
    let explainer = workspace.explain();
    let why = |subject| explainer.why(subject, &Search::default()).unwrap_err().kind();
    let absent = [Subject::Name("b"), Subject::Line("a.ll", 99), Subject::OperationAt("b.ll", 0)];
    assert_eq!(absent.map(why), [NotFound; 3]);
    assert_eq!(explainer.suggest_cut("main").unwrap_err().kind(), Usage);
    assert_eq!(explainer.query("calls(", false).unwrap_err().kind(), Rules);
}
