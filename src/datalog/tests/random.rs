//! Properties of seeded random programs.

use std::sync::Arc;

use fastrand::Rng;

use super::generate;
use super::naive::Naive;
use super::{Engine, Program, Set, Supply, assert_changed_since, host, parse, snapshot};

struct Case {
    rng: Rng,
    text: String,
    levels: Vec<u32>,
    program: Arc<Program>,
    tuple_limit: u64,
    supply: Supply,
    engine: Engine,
}

impl Case {
    fn new(seed: u64, tuple_limit: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (text, levels) = generate::program(&mut rng);
        let program = Arc::new(parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}")));
        let engine = host(Arc::clone(&program), tuple_limit);
        let mut case =
            Self { rng, text, levels, program, tuple_limit, supply: Supply::default(), engine };
        case.edit(20);
        case
    }

    /// Removes about as often as it inserts, and now and then undoes a change at once.
    fn edit(&mut self, changes: u32) {
        for _ in 0..changes {
            let present = self.supply.0.iter().nth(self.rng.usize(..40)).cloned();
            let (relation, row) = present.unwrap_or_else(|| generate::given_row(&mut self.rng));
            for _ in 0..if self.rng.u8(..10) == 0 { 2 } else { 1 } {
                self.supply.flip(&mut self.engine, relation, &row);
            }
        }
    }

    fn fresh(&self) -> Engine {
        self.supply.load(host(Arc::clone(&self.program), self.tuple_limit))
    }

    /// Returns how many of the settles failed.
    fn compare_with_fresh(&mut self, steps: u32, expect_changes_at: u32) -> u32 {
        let mut before: Vec<Set> = snapshot(&self.engine);
        let mut failures = 0;
        for step in 0..steps {
            if step == expect_changes_at {
                self.engine.expect_changes();
            }
            let mut fresh = self.fresh();
            let outcome = self.engine.run();
            assert_eq!(outcome.is_ok(), fresh.run().is_ok(), "step {step} of\n{}", self.text);
            if outcome.is_ok() {
                assert_eq!(
                    snapshot(&self.engine),
                    snapshot(&fresh),
                    "step {step} of\n{}",
                    self.text
                );
                assert_changed_since(&self.engine, &before, &self.text);
                before = snapshot(&fresh);
            } else {
                failures += 1;
            }
            let changes = self.rng.u32(..5);
            self.edit(changes);
        }
        failures
    }
}

const SEEDS: u64 = 150;

#[test]
fn planned_equals_naive() {
    for seed in 0..SEEDS {
        let mut case = Case::new(seed, u64::MAX);
        case.engine.run().unwrap();
        let naive = Naive::new(&case.program, &case.text, &case.levels, &case.supply);
        assert_eq!(snapshot(&case.engine), naive.snapshot(), "\n{}", case.text);
    }
}

#[test]
fn maintained_equals_fresh() {
    for seed in 0..SEEDS {
        // Maintenance starts before the first result, after a few reruns, or of its own accord.
        let expect_changes_at = [0, 3, u32::MAX][seed as usize % 3];
        assert_eq!(Case::new(seed, u64::MAX).compare_with_fresh(40, expect_changes_at), 0);
    }
}

#[test]
fn the_limit_is_passed_exactly_when_a_fresh_run_passes_it() {
    let failures = (0..SEEDS)
        .map(|seed| Case::new(seed, 4 + seed % 12).compare_with_fresh(30, seed as u32 % 20));
    let recovering = failures.filter(|failures| (5..25).contains(failures)).count();
    assert!(recovering > 10, "only {recovering} programs hovered round their limit");
}

#[test]
fn proofs_are_valid_lowest_and_independent_of_history() {
    for seed in 0..SEEDS / 2 {
        let mut case = Case::new(seed, u64::MAX);
        case.compare_with_fresh(10, 0);
        let mut fresh = case.fresh();
        fresh.run().unwrap();
        case.engine.run().unwrap();
        let naive = Naive::new(&case.program, &case.text, &case.levels, &case.supply);
        for relation in case.program.relations() {
            for row in fresh.rows(relation) {
                let proof = case.engine.proof(relation, row).unwrap();
                naive.check(&proof, relation, row);
                assert_eq!(Some(proof), fresh.proof(relation, row), "\n{}", case.text);
            }
        }
    }
}

#[test]
fn damaged_rules_are_refused_or_run_but_never_panic() {
    let pieces = [
        "(", ")", ",", ".", "!", "=", "\"", "\\", "_", "é", "\n", "//", ":-", "9", "s0", "d1",
        "matches", "+", "-", "/", "<", ":", "{", "}", "count", "sum",
    ];
    let mut accepted = 0;
    for seed in 0..2000 {
        let mut rng = Rng::with_seed(seed);
        let (mut text, _) = generate::program(&mut rng);
        let start = rng.usize(..text.len());
        let end = text.len().min(start + rng.usize(..4));
        text.replace_range(start..end, pieces[rng.usize(..pieces.len())]);
        match parse(&text) {
            Ok(program) => accepted += u32::from(host(program, 1000).run().is_ok()),
            Err(error) => {
                assert!(error.line as usize <= text.lines().count() + 1, "{error}\n{text}")
            }
        }
    }
    assert!((20..1000).contains(&accepted), "{accepted} were accepted");
}
