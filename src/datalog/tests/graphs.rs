//! Large and awkward call graphs.

use fastrand::Rng;

use super::super::{Column, Relation, index::Key, rows::Rows, table::Table};
use super::{
    CALLS, Engine, ROOT, Supply, assert_changed_since, engine, host, named, parse, snapshot,
};

const REACH: &str = "reach(f) :- root(f).\nreach(f) :- reach(g), calls(g,f).\n";

fn reach_over(edges: impl Iterator<Item = [u32; 2]>) -> (Engine, Relation) {
    let mut engine = engine(REACH);
    engine.insert(ROOT, &[0]);
    edges.for_each(|edge| engine.insert(CALLS, &edge));
    engine.run().unwrap();
    let reach = named(&engine, "reach");
    (engine, reach)
}

fn tuples_derived(engine: &Engine) -> u64 {
    engine.stats().iter().map(|rule| rule.tuples).sum()
}

#[test]
fn the_engine_can_be_shared_between_threads() {
    let (engine, reach) = reach_over([[0, 1]].into_iter());
    let copy = engine.clone();
    std::thread::scope(|scope| {
        scope.spawn(|| assert!(engine.contains(reach, &[1])));
        scope.spawn(move || assert!(!copy.contains(reach, &[2])));
    });
}

#[test]
fn a_long_cycle_is_proved_cut_loose_and_rejoined() {
    const LENGTH: u32 = 50_000;
    let (mut engine, reach) = reach_over((0..LENGTH).map(|f| [f, f + 1]).chain([[LENGTH, 1]]));
    assert_eq!(engine.proof(reach, &[LENGTH]).unwrap().steps.len() as u32, 2 * (LENGTH + 1));
    engine.expect_changes();
    engine.remove(CALLS, &[0, 1]);
    engine.run().unwrap();
    assert_eq!((engine.rows(reach).count(), engine.changed(reach).count() as u32), (1, LENGTH));
    assert_eq!(engine.proof(reach, &[LENGTH]), None);
    engine.insert(CALLS, &[0, LENGTH / 2]);
    engine.run().unwrap();
    assert_eq!(engine.rows(reach).count() as u32, LENGTH + 1);
}

#[test]
fn a_call_with_a_detour_is_cut_without_deriving_anything_however_deep() {
    let (mut engine, reach) = reach_over((0..5000).flat_map(|f| [[f, f + 1], [f, f + 2]]));
    engine.expect_changes();
    let derived = tuples_derived(&engine);
    for f in (0..5000).step_by(10) {
        engine.remove(CALLS, &[f, f + 2]);
        engine.run().unwrap();
        assert_eq!(engine.changed(reach).count(), 0);
    }
    assert_eq!(tuples_derived(&engine), derived);
}

#[test]
fn a_detour_too_long_to_check_is_found_by_rederiving() {
    let (mut engine, reach) =
        reach_over((0..5000).map(|f| [f, f + 1]).chain([[0, 5000], [5000, 5001]]));
    engine.expect_changes();
    engine.remove(CALLS, &[0, 5000]);
    engine.run().unwrap();
    assert_eq!((engine.rows(reach).count(), engine.changed(reach).count()), (5002, 0));
}

#[test]
fn a_table_gives_the_room_of_a_removed_row_to_the_next() {
    let mut table = Table::new(Rows::new(1), &[Key::new(vec![0], &[Column::Integer])]);
    for value in 0..100 {
        assert_eq!(table.add([value].into_iter()), 0);
        table.flip(&[value]);
    }
    assert_eq!(table.iter().count(), 0);
}

#[test]
fn maintained_equals_fresh_on_sparse_graphs() {
    let layers = "dead(f) :- calls(f, _), !reach(f).
        doomed(f) :- dead(f).  doomed(f) :- calls(f, g), doomed(g), !root(f).
        even(f) :- root(f).  odd(g) :- even(f), calls(f, g).  even(g) :- odd(f), calls(f, g).";
    let closure = "path(f, g) :- calls(f, g).  path(f, h) :- path(f, g), path(g, h).
        plain(f) :- reach(f), !path(f, f).";
    for (seed, (rules, size)) in
        (0..).zip([(layers, 12), (layers, 30), (layers, 80), (closure, 10)])
    {
        let rules = format!("{REACH}{rules}");
        let (mut rng, mut supply, mut maintained) =
            (Rng::with_seed(seed), Supply::default(), engine(&rules));
        let blank = maintained.clone();
        maintained.expect_changes();
        for step in 0..300 {
            let before = snapshot(&maintained);
            // Once, the batch is large enough for a rerun.
            for _ in 0..if step == 150 { 2000 } else { rng.u32(1..5) } {
                let present = supply.0.iter().nth(rng.usize(..4 * size as usize)).cloned();
                let (relation, row) = present.unwrap_or_else(|| match rng.u32(..size) {
                    0 | 1 => (ROOT, vec![rng.u32(..size)]),
                    _ => (CALLS, vec![rng.u32(..size), rng.u32(..size)]),
                });
                supply.flip(&mut maintained, relation, &row);
            }
            let mut fresh = supply.load(blank.clone());
            fresh.run().unwrap();
            maintained.run().unwrap();
            assert_eq!(snapshot(&maintained), snapshot(&fresh), "seed {seed}, step {step}");
            assert_changed_since(&maintained, &before, &rules);
        }
    }
}

#[test]
fn a_runaway_rule_is_named_and_stopped_inside_one_join() {
    let rules =
        "fine(f) :- calls(f, f).\nall(a, b, c, d) :-\n  root(a), root(b), root(c), root(d).";
    let mut engine = host(parse(rules).unwrap(), 1000);
    (0..10_000).for_each(|f| engine.insert(ROOT, &[f]));
    let error = engine.run().unwrap_err();
    assert_eq!(
        error.to_string(),
        "test.dl:2:1: the rules derive more than the limit of 1000 tuples, \
         at `all(a, b, c, d) :- root(a), root(b), root(c), root(d).`"
    );
    assert!(error.is_limit);
    assert_eq!(engine.run(), Err(error));
    (2..10_000).for_each(|f| engine.remove(ROOT, &[f]));
    engine.run().unwrap();
    assert_eq!(engine.changed(named(&engine, "all")).count(), 16);
}

#[test]
fn counting_ahead_refuses_nothing_that_fits() {
    let meets_old_rows = "pair(a, b) :- calls(a, b). pair(a, b) :- root(a), root(b).";
    let repeats_itself = "pair(a, b) :- calls(a, _), calls(b, _).";
    for rules in [meets_old_rows, repeats_itself] {
        for (limit, fits) in [(10_000, true), (9_999, false)] {
            let mut engine = host(parse(rules).unwrap(), limit);
            for f in 0..100 {
                engine.insert(ROOT, &[f]);
                (0..4).for_each(|g| engine.insert(CALLS, &[f, g]));
            }
            assert_eq!(engine.run().is_ok(), fits, "{rules}");
        }
    }
}

#[test]
fn the_hosts_rows_do_not_count_even_where_rules_add_to_them() {
    let mut engine = host(parse("root(\"b\").").unwrap(), 1);
    (10..100).for_each(|f| engine.insert(ROOT, &[f]));
    engine.run().unwrap();
    assert_eq!((engine.rows(ROOT).count(), tuples_derived(&engine)), (91, 1));
}
