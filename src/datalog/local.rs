//! Rules for one set, planned once and run many times over facts that are computed on demand.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use fixedbitset::FixedBitSet;

use super::error::Error;
use super::leap::Fixpoint;
use super::program::Program;
use super::relation::{Relation, RuleId};
use super::rule::{Atom, Rule, RuleStats};

/// The given relations of one run.
pub(crate) trait Facts {
    /// Appends the rows of a relation with one column.
    fn members(&mut self, relation: Relation, out: &mut Vec<u32>);

    /// Appends `x` for each row `(key, x)`. It may omit an `x` that it has reported before.
    fn related(&mut self, relation: Relation, key: u32, out: &mut Vec<u32>);
}

#[derive(Debug)]
struct LocalRule {
    id: RuleId,
    given: Relation,
    tuples: AtomicU64,
}

/// The rules for a goal with one column. Each has one of two shapes:
///
/// ```text
/// goal(x) :- given(x).
/// goal(x) :- given(y, x), goal(y).
/// ```
#[derive(Debug)]
pub(crate) struct LocalRules {
    seeds: Vec<LocalRule>,
    steps: Vec<LocalRule>,
    runs: AtomicU64,
    rounds: AtomicU64,
    nanoseconds: AtomicU64,
}

struct Scratch {
    fixpoint: Fixpoint,
    tuples: Vec<u64>,
}

thread_local! {
    /// Taken for the length of a run, so that a run that unwinds or nests leaves nothing stale.
    static SCRATCH: Cell<Option<Scratch>> = const { Cell::new(None) };
}

impl LocalRules {
    /// Refuses a rule for `goal` that has neither shape.
    pub fn plan(program: &Program, goal: &str) -> Result<Self, Error> {
        let rules = program.relation(goal).map_or(&[][..], |goal| &program.relations[goal].rules);
        if rules.is_empty() {
            let file = program.rules.first().map(|rule| rule.info.file.clone()).unwrap_or_default();
            return Err(Error::new(&file, 1, 1, format!("no rule derives `{goal}`")));
        }
        let (mut seeds, mut steps) = (Vec::new(), Vec::new());
        for &id in rules {
            let rule = &program.rules[id];
            let given = given_atom(program, rule).ok_or_else(|| {
                rule.info.error(format!(
                    "a rule for `{goal}` must read `{goal}(x) :- a(x).` or \
                     `{goal}(x) :- b(y,x), {goal}(y).`, where no rule adds to `a` or `b`"
                ))
            })?;
            let list = if given.slots.len() == 1 { &mut seeds } else { &mut steps };
            list.push(LocalRule { id, given: given.relation, tuples: AtomicU64::new(0) });
        }
        let [runs, rounds, nanoseconds] = [0; 3].map(AtomicU64::new);
        Ok(Self { seeds, steps, runs, rounds, nanoseconds })
    }

    /// Adds to `goal` what the rules derive from the facts, whose values must be below its length.
    /// What it holds already counts as done with.
    pub fn run(&self, facts: &mut impl Facts, goal: &mut FixedBitSet) {
        let started = Instant::now();
        let Scratch { mut fixpoint, mut tuples } = SCRATCH
            .take()
            .unwrap_or_else(|| Scratch { fixpoint: Fixpoint::new(1), tuples: Vec::new() });
        tuples.resize(self.seeds.len() + self.steps.len(), 0);
        let (seed_tuples, step_tuples) = tuples.split_at_mut(self.seeds.len());

        let mut seeds = Vec::with_capacity(goal.len().min(64));
        for (rule, tuples) in self.seeds.iter().zip(seed_tuples) {
            *tuples += admit(goal, &mut seeds, |out| facts.members(rule.given, out));
        }
        fixpoint.seed(0, seeds);
        let mut rounds = 0;
        while fixpoint.next_round() {
            rounds += 1;
            fixpoint.leap(0, 0, |key, found| {
                for (rule, tuples) in self.steps.iter().zip(&mut *step_tuples) {
                    *tuples += admit(goal, found, |out| facts.related(rule.given, key, out));
                }
            });
        }

        for (rule, tuples) in self.seeds.iter().chain(&self.steps).zip(tuples.drain(..)) {
            rule.tuples.fetch_add(tuples, Relaxed);
        }
        SCRATCH.set(Some(Scratch { fixpoint, tuples }));
        self.runs.fetch_add(1, Relaxed);
        self.rounds.fetch_add(rounds, Relaxed);
        self.nanoseconds.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
    }

    /// The rules run interleaved, so the time of the runs is shared out by tuples derived.
    pub fn stats(&self) -> Vec<RuleStats> {
        let seeds = self.seeds.iter().map(|rule| (rule, &self.runs));
        let rules = seeds.chain(self.steps.iter().map(|rule| (rule, &self.rounds)));
        let mut stats: Vec<RuleStats> = rules
            .map(|(rule, rounds)| RuleStats {
                rule: rule.id,
                time: Duration::from_nanos(self.nanoseconds.load(Relaxed)),
                rounds: rounds.load(Relaxed),
                tuples: rule.tuples.load(Relaxed),
            })
            .collect();
        let all_tuples = stats.iter().map(|rule| rule.tuples).sum::<u64>().max(1);
        for rule in &mut stats {
            rule.time = rule.time.mul_f64(rule.tuples as f64 / all_tuples as f64);
        }
        stats.sort_unstable_by_key(|rule| rule.rule);
        stats
    }
}

/// Appends to `list` those of the proposed values that are new to `goal`, and counts them.
#[inline]
fn admit(goal: &mut FixedBitSet, list: &mut Vec<u32>, propose: impl FnOnce(&mut Vec<u32>)) -> u64 {
    let start = list.len();
    propose(list);
    let mut end = start;
    for at in start..list.len() {
        let value = list[at];
        list[end] = value;
        end += usize::from(!goal.put(value as usize));
    }
    list.truncate(end);
    (end - start) as u64
}

/// The given condition of a rule that has one of the two shapes.
fn given_atom<'a>(program: &Program, rule: &'a Rule) -> Option<&'a Atom> {
    let is_plain = rule.constraints.is_empty()
        && rule.constants.is_empty()
        && rule.body.iter().all(|atom| !atom.negated);
    let (goals, others): (Vec<&Atom>, Vec<&Atom>) =
        rule.body.iter().partition(|atom| atom.relation == rule.head.relation);
    let (&[x], &[given]) = (&rule.head.slots[..], &others[..]) else {
        return None;
    };
    let fits = match goals[..] {
        [] => given.slots == [x],
        [goal] => given.slots == [goal.slots[0], x] && goal.slots[0] != x,
        _ => false,
    };
    let is_given = program.relations[given.relation].input == Some(given.relation);
    (is_plain && fits && is_given).then_some(given)
}
