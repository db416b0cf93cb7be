//! Examples of arithmetic, aggregates, globs on text, and recursion that counts.

use super::super::Layers;
use super::{CALLS, Engine, GIVEN, Program, ROOT, Relation, engine, host, named, set};

fn over(rules: &str, calls: &[[u32; 2]]) -> Engine {
    let mut engine = engine(rules);
    engine.insert(ROOT, &[0]);
    calls.iter().for_each(|call| engine.insert(CALLS, call));
    engine
}

fn numbers(engine: &mut Engine, name: &str) -> Vec<Vec<i64>> {
    engine.run().unwrap();
    let decode = |row: &[u32]| row.iter().map(|&cell| engine.integer_of(cell)).collect();
    let mut rows: Vec<Vec<i64>> = engine.rows(named(engine, name)).map(decode).collect();
    rows.sort();
    rows
}

const DIAMOND: [[u32; 2]; 4] = [[0, 1], [1, 2], [2, 3], [0, 3]];
const DEPTH: &str = "depth(f, 0) :- root(f).
depth(g, n + 1) :- depth(f, n), calls(f, g).
longest(f, m) :- depth(f, _), m = max n : { depth(f, n) }.";

#[test]
fn a_computation_without_a_result_names_its_rule() {
    for (rule, message) in [
        ("p(9223372036854775807 + 1).", "9223372036854775807 + 1 overflows 64 bits"),
        ("p(-9223372036854775808 / -1).", "-9223372036854775808 / -1 overflows 64 bits"),
        ("p(7 % 0).", "7 is divided by zero"),
        (
            "p(sum 4611686018427387904 : { calls(_, _) }).",
            "the sum 18446744073709551616 overflows 64 bits",
        ),
    ] {
        let error = over(rule, &DIAMOND).run().unwrap_err();
        assert_eq!(error.to_string(), format!("test.dl:1:1: {message}, at `{rule}`"));
    }
}

#[test]
fn any_condition_guards_a_division() {
    let rules = "n(0). n(4). p(8 / x) :- n(x), x != 0. q(y) :- y = 8 / x, n(x), x > 0.";
    assert_eq!(numbers(&mut engine(rules), "p"), [[2]]);
    assert_eq!(numbers(&mut engine(rules), "q"), [[2]]);
}

#[test]
fn an_empty_group_has_a_count_and_a_sum_but_no_extreme() {
    let rules = "p(count : { calls(_, _) }, sum n : { feeds(_, n, _, _) }).
        q(min n : feeds(_, n, _, _)).";
    assert_eq!(numbers(&mut engine(rules), "p"), [[0, 0]]);
    assert!(numbers(&mut engine(rules), "q").is_empty());
}

#[test]
fn the_words_of_aggregates_stay_free_as_names() {
    let rules =
        "count(1). sum(max) :- count(min), max = min. min(sum) :- sum(count), sum = count - 3.";
    assert_eq!(numbers(&mut engine(rules), "min"), [[-2]]);
}

#[test]
fn a_longest_path_is_found_and_a_cycle_is_reported() {
    let mut engine = over(DEPTH, &DIAMOND);
    engine.expect_changes();
    assert_eq!(numbers(&mut engine, "longest"), [[0, 0], [1, 1], [2, 2], [3, 3]]);
    engine.insert(CALLS, &[3, 1]);
    let mut error = engine.run().unwrap_err();
    error.cycle.sort_unstable();
    error.cycle.dedup();
    assert_eq!((error.line, error.cycle), (2, vec![1, 2, 3]));
    engine.remove(CALLS, &[2, 3]);
    assert_eq!(numbers(&mut engine, "longest"), [[0, 0], [1, 2], [2, 3], [3, 1]]);
}

#[test]
fn a_bounded_count_may_go_round_a_cycle() {
    let bounded = DEPTH.replace("calls(f, g)", "calls(f, g), n < 500");
    assert_eq!(numbers(&mut over(&bounded, &[[0, 0]]), "longest"), [[0, 500]]);
}

#[test]
fn a_glob_tests_text_that_comes_later() {
    let mut engine = engine(
        r#"float(f) :- kind(f, text), matches(text, "*%f*").
           other(f) :- kind(f, text), !matches(text, "*%f*")."#,
    );
    engine.run().unwrap();
    for (symbol, text) in [(0, "a/b %f\n"), (1, "%d")] {
        let text = engine.text(text);
        engine.insert(Relation::given(3), &[symbol, text]);
    }
    assert_eq!(numbers(&mut engine, "float"), [[0]]);
    assert_eq!(numbers(&mut engine, "other"), [[1]]);
}

#[test]
fn a_query_of_several_conditions_gives_its_variables() {
    let layers = Layers { given: GIVEN, built_in: &[], reserved: &[], user: &[] };
    let query = "calls(f, _), n = count : { calls(f, g) }, n > 1";
    let (program, query) = Program::parse_with_query(layers, query).unwrap();
    assert_eq!(query.variables, ["f", "n"]);
    let mut engine = host(program, 100);
    DIAMOND.iter().for_each(|call| engine.insert(CALLS, call));
    engine.run().unwrap();
    assert_eq!(Vec::from_iter(set(engine.rows(query.answers))), [[0, 2]]);
}
