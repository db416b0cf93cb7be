//! What rules may say, and how faults in them are reported.

use super::super::Layers;
use super::{
    CALLS, Column, Engine, GIVEN, Program, Source, engine, host, named, parse, set, sorted_rows,
    source,
};

#[test]
fn faults_are_reported_where_they_are() {
    for (rules, expected) in [
        ("p(f) :- root(f)", "1:16: expected `,` or `.`, found the end of the text"),
        ("p(f) root(f).", "1:6: expected `:-` or `.`, found 'r'"),
        ("p(f) :- .", "1:9: expected a condition, found '.'"),
        ("p(f) :- root.", "1:13: expected `(` or a comparison, found '.'"),
        ("p(f g).", "1:5: expected `,` or `)`, found 'g'"),
        ("p(\"é\", \u{1b}).", "1:8: expected a variable or a constant, found '\\u{1b}'"),
        ("p(F) :- root(F).", "1:3: a variable starts in lower case, and a name goes in quotes"),
        ("p(\"a).\np(\"b\").", "1:3: this string has no closing quote"),
        (
            "p(9223372036854775808).",
            "1:3: expected an integer from -9223372036854775808 to 9223372036854775807",
        ),
        ("// note\rp(f) :- zzz(f).", "2:9: unknown relation `zzz`"),
        ("p(1 +).", "1:6: expected a variable or a constant, found ')'"),
        ("p(f + 1) :- root(f).", "1:3: `f` is a symbol, but arithmetic and order need an integer"),
        ("p(n + 1) :- root(_).", "1:3: `n` is unbound: it must occur in a condition without `!`"),
        ("p(n) :- n = count : { root(_).", "1:30: expected `,` or `}`, found '.'"),
        (
            "p(n) :- n = sum : { root(_) }.",
            "1:17: expected what to aggregate, as in `sum n : { size(_, n) }`",
        ),
        (
            "p(f, n) :- n = count : { calls(f, _) }.",
            "1:32: `f` is also used outside the aggregate, so a condition outside it must bind it",
        ),
        (
            "p(n) :- n = count : { p(_) }.",
            "1:1: `p` depends on an aggregate over itself: p -> p; derive all the values in one \
             relation, and aggregate them in another",
        ),
        (
            "p() :- kind(_, k), matches(k, \"[a\").",
            "1:31: this is no glob: unclosed character class; missing ']'",
        ),
        (
            "// note\r\n  p(f) :- cals(f, f).",
            "2:11: unknown relation `cals`; did you mean `calls`?",
        ),
        ("\u{feff}p(f) :- zzz(f).", "1:9: unknown relation `zzz`"),
        ("p(f) :- calls(f).", "1:9: `calls` has 2 columns, not 1"),
        ("p(1).\np(1, 2).", "2:1: `p` has 1 column, not 2"),
        (
            "p(f) :- feeds(f, f, _, _).",
            "1:18: `f` is a symbol, but column 2 of `feeds` holds an integer",
        ),
        ("p(\"a\").\np(1).", "2:3: 1 is an integer, but column 1 of `p` holds a string"),
        ("p(f) :- kind(f, k), f = k.", "1:25: `k` is text, but `f` is a symbol"),
        ("p(g) :- root(f).", "1:3: `g` is unbound: it must occur in a condition without `!`"),
        (
            "p(f) :- root(f), !calls(f, g).",
            "1:28: `g` is unbound: it must occur in a condition without `!`",
        ),
        (
            "p(f) :- root(f), f != g.",
            "1:23: `g` is unbound: it must occur in a condition without `!`",
        ),
        ("p(_) :- root(_).", "1:3: `_` cannot stand in a head or a comparison"),
        ("p(f) :- root(f), matches(f, f).", "1:29: `matches` takes a glob in quotes here"),
        ("matches(f, \"a\") :- root(f).", "1:1: `matches` is built in, and no rule can add to it"),
        ("p(f) :- root(f), !p(f).", "1:1: `p` depends on its own negation: p -> !p"),
        (
            "q(f) :- r(f).\np(f) :- root(f), !q(\"a\").\nr(f) :- p(f).",
            "2:1: `p` depends on its own negation: p -> !q -> r -> p",
        ),
    ] {
        assert_eq!(parse(rules).unwrap_err().to_string(), format!("test.dl:{expected}"));
    }
}

#[test]
fn a_fault_names_its_own_file() {
    let sources = [source("p(f) :- root(f)."), Source { file: "extra.dl", text: "\np(1)." }];
    let error = Program::parse(&sources, GIVEN).unwrap_err();
    assert_eq!((error.file.as_str(), error.line), ("extra.dl", 2));
}

#[test]
fn rules_may_reach_the_size_limits_but_not_pass_them() {
    let wide = |columns| format!("p({}).", vec!["1"; columns].join(","));
    let long = |conditions| format!("p(f) :- {}.", vec!["calls(f, _)"; conditions].join(","));
    let mut largest = engine(&(wide(64) + &long(64).replace('p', "q")));
    largest.insert(CALLS, &[0, 1]);
    largest.insert(CALLS, &[0, 2]);
    largest.run().unwrap();
    assert_eq!(sorted_rows(&largest, "p"), [[1; 64]]);
    assert_eq!(sorted_rows(&largest, "q"), [[0]]);
    assert_eq!(parse(&wide(65)).unwrap_err().message, "a relation may have at most 64 columns");
    let deep = |levels| format!("p({}1{}).", "(".repeat(levels), ")".repeat(levels));
    assert!(parse(&deep(128)).is_ok());
    assert_eq!(parse(&deep(129)).unwrap_err().message, "a rule may have at most 128 operators");
    let glob = |text: String| parse(&format!("p() :- kind(_, k), matches(k, {text:?})."));
    assert!(glob("?".repeat(1024)).is_ok() && glob("?".repeat(1025)).is_err());
    assert!(glob("{a,".repeat(255) + &"}".repeat(255)).is_err());
    assert_eq!(parse(&long(65)).unwrap_err().message, "a rule may have at most 64 conditions");
}

#[test]
fn types_flow_between_rules_in_any_order() {
    let program = parse("keep(\"a\"). note(\"a\", 7). root(f) :- keep(f).").unwrap();
    let columns = |name| program.columns(program.relation(name).unwrap());
    assert_eq!(columns("keep"), [Column::Symbol]);
    assert_eq!(columns("note"), [Column::Text, Column::Integer]);
}

#[test]
fn a_program_describes_itself() {
    let program = parse(concat!(
        "\u{feff}pure(\"x.\\*\"). // a glob\r\npure(\"say \\\"//\\\" \\\\\").\r\n",
        "p(f) :- calls(f, \"a\"),\r\n  matches(f, \"a\"), f != \"a\".\r\n",
    ))
    .unwrap();
    assert_eq!(program.text_facts(program.relation("pure").unwrap()), ["x.\\*", "say \"//\" \\"]);
    let patterns: Vec<_> =
        program.patterns().iter().map(|p| (&*p.text, p.is_glob, p.line)).collect();
    assert_eq!(patterns, [("a", false, 3), ("a", true, 4)]);
    let read = program.relations().filter(|&relation| program.reads(relation));
    assert_eq!(read.collect::<Vec<_>>(), [CALLS]);
    let last = program.rule(program.rules.last_idx());
    assert_eq!(last.text, "p(f) :- calls(f, \"a\"),\n  matches(f, \"a\"), f != \"a\".");
}

fn with_calls(mut engine: Engine) -> Engine {
    for row in [[0, 1], [1, 2], [2, 3], [3, 3]] {
        engine.insert(CALLS, &row);
    }
    engine.run().unwrap();
    engine
}

#[test]
fn a_name_means_every_symbol_that_has_it() {
    let engine = with_calls(engine(
        r#"root("a").  also(f) :- f = "a".  root(f) :- also(f).
           spares(f) :- calls(f, _), !calls(f, "a"), !calls(f, "nobody")."#,
    ));
    assert_eq!(sorted_rows(&engine, "root"), [[0], [2]]);
    assert_eq!(sorted_rows(&engine, "also"), [[0], [2]]);
    assert_eq!(sorted_rows(&engine, "spares"), [[0], [2], [3]]);
}

#[test]
fn a_users_relation_hides_a_built_in_one_unless_that_is_reserved() {
    let layers = Layers {
        given: GIVEN,
        built_in: &[source("reach(f) :- root(f). reach(g) :- reach(f), calls(f, g).")],
        reserved: &["root"],
        user: &[source("root(\"c\"). calls(7). reach(n, n) :- calls(n).")],
    };
    let (program, query) = Program::parse_with_query(layers, "reach").unwrap();
    assert!(!program.is_built_in(query.asked) && !program.relations().any(|it| it == CALLS));
    let whole = with_calls(host(Program::parse_layers(layers).unwrap(), 100));
    assert_eq!(sorted_rows(&whole, "reach"), [[3]]);
    let engine = with_calls(host(program, 100));
    assert_eq!(engine.rows(query.answers).collect::<Vec<_>>(), [[7, 7]]);
}

#[test]
fn texts_and_large_integers_are_values() {
    let mut engine = engine("big(4294967295). label(\"x\").");
    engine.run().unwrap();
    assert_eq!(sorted_rows(&engine, "big"), [[u32::MAX]]);
    let [x, y] = ["x", "y"].map(|text| engine.text(text));
    assert!(engine.contains(named(&engine, "label"), &[x]));
    assert_eq!((engine.text_of(x), engine.text_of(y)), ("x", "y"));
}

#[test]
fn a_query_gives_whole_rows_and_takes_none_of_the_limit() {
    let ask = |query| -> Result<Vec<Vec<u32>>, String> {
        let (program, query) = Program::parse_with_query(
            Layers { given: GIVEN, built_in: &[], reserved: &[], user: &[] },
            query,
        )
        .map_err(|e| e.to_string())?;
        assert_eq!(query.asked, CALLS);
        Ok(set(with_calls(host(program, 0)).rows(query.answers)).into_iter().collect())
    };
    assert_eq!(ask("calls").unwrap().len(), 4);
    assert_eq!(ask("calls(f, f).").unwrap(), [[3, 3]]);
    assert_eq!(ask("calls(\"a\", _)").unwrap(), [[0, 1], [2, 3]]);
    assert_eq!(
        ask("call").unwrap_err(),
        "query:1:1: unknown relation `call`; did you mean `calls`?"
    );
    assert_eq!(ask("calls(f)").unwrap_err(), "query:1:1: `calls` has 2 columns, not 1");
    assert_eq!(
        ask("calls(f, g) x").unwrap_err(),
        "query:1:13: expected `,` or the end of the query, found 'x'"
    );
}
