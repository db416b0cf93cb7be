//! [`LocalRules`] against the engine.

use fastrand::Rng;
use fixedbitset::FixedBitSet;

use super::super::{Facts, LocalRules, Relation};
use super::{CALLS, ROOT, Supply, engine, parse, sorted_rows};

const LIVE: &str = "live(x) :- root(x).\nlive(x) :- calls(y,x), live(y).";

impl Facts for Supply {
    fn members(&mut self, relation: Relation, out: &mut Vec<u32>) {
        out.extend(self.0.iter().filter(|fact| fact.0 == relation).map(|(_, row)| row[0]));
    }

    fn related(&mut self, relation: Relation, key: u32, out: &mut Vec<u32>) {
        let rows = self.0.range((relation, vec![key])..(relation, vec![key + 1]));
        out.extend(rows.map(|(_, row)| row[1]));
    }
}

#[test]
fn local_rules_agree_with_the_engine() {
    let rules = LocalRules::plan(&parse(LIVE).unwrap(), "live").unwrap();
    let mut tuples = 0;
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let (size, mut supply, mut engine) = (rng.u32(1..100), Supply::default(), engine(LIVE));
        for _ in 0..rng.u32(..4) {
            supply.flip(&mut engine, ROOT, &[rng.u32(..size)]);
        }
        for _ in 0..2 * size {
            supply.flip(&mut engine, CALLS, &[rng.u32(..size), rng.u32(..size)]);
        }
        engine.run().unwrap();
        let mut goal = FixedBitSet::with_capacity(size as usize);
        rules.run(&mut supply, &mut goal);
        let live: Vec<_> = goal.ones().map(|x| vec![x as u32]).collect();
        assert_eq!(live, sorted_rows(&engine, "live"));
        tuples += live.len() as u64;
    }
    assert_eq!(rules.stats().iter().map(|rule| rule.tuples).sum::<u64>(), tuples);
}

#[test]
fn other_shapes_are_refused() {
    for rule in [
        "live(x) :- calls(x,y), live(y).",
        "live(x) :- calls(x,x), live(x).",
        "live(x) :- calls(y,x).",
        "live(x) :- calls(y,x), live(y), !root(x).",
        "live(x) :- calls(y,x), live(y), x != y.",
        "live(x) :- other(x). other(x) :- root(x).",
        "live(\"a\").",
    ] {
        let error =
            LocalRules::plan(&parse(&format!("{LIVE}\n{rule}")).unwrap(), "live").unwrap_err();
        assert_eq!(error.line, 3, "{rule}");
    }
    let error = LocalRules::plan(&parse(LIVE).unwrap(), "dead").unwrap_err();
    assert_eq!(error.message, "no rule derives `dead`");
}
