//! Transitive closures, by datafrog's merge join over sorted pairs.
//!
//! A closure finds most pairs many times over. Sorting and merging them is much quicker than
//! looking each up in a hash table that has outgrown the cache.

use std::time::Instant;

use datafrog::Iteration;
use rustc_hash::FxHashSet;

use super::program::Program;
use super::relation::{Relation, RuleId};
use super::rows::Rows;
use super::store::Store;
use super::strata::{Stratum, Use};
use super::table::Table;

/// datafrog holds all the results of a round at once, duplicates included.
const MOST_PAIRS_IN_A_ROUND: usize = 1 << 25;

/// A relation of pairs whose recursive rules each keep one column as it is, and move the other
/// along an edge: `path(f, h) :- path(f, g), calls(g, h), !root(g).`
pub(super) struct Closure<'a> {
    program: &'a Program,
    relation: Relation,
    steps: &'a [Use],
    /// The column that moves.
    moving: usize,
}

impl<'a> Closure<'a> {
    pub fn of(program: &'a Program, stratum: &'a Stratum) -> Option<Self> {
        let (&[relation], [steps]) = (&stratum.relations[..], &stratum.recursion[..]) else {
            return None;
        };
        let keeps = |used: &Use, column: usize| {
            let rule = &program.rules[used.rule];
            let slot = rule.head.slots[column];
            (rule.recursive_atoms().count() == 1 && !rule.computes())
                && (rule.body[used.atom].slots[column] == slot && rule.occurrences(slot) == 2)
        };
        let columns = (0..2).filter(|_| program.columns(relation).len() == 2 && !steps.is_empty());
        let kept =
            columns.into_iter().find(|&column| steps.iter().all(|used| keeps(used, column)))?;
        Some(Self { program, relation, steps, moving: 1 - kept })
    }

    /// Completes the relation from the rows that it has. Returns false, with those rows unchanged,
    /// if supports are wanted or the result may be too large: the general join handles both.
    pub fn complete(&self, store: &mut Store) -> bool {
        let is_plain = store.supports.is_none() && store.retracted.is_empty();
        is_plain && self.try_to_complete(store).is_some()
    }

    fn try_to_complete(&self, store: &mut Store) -> Option<()> {
        let (started, moving) = (Instant::now(), self.moving);
        let seeds: datafrog::Relation<(u32, u32)> =
            store.tables[self.relation].iter().map(|row| (row[moving], row[1 - moving])).collect();
        let (seed_count, (edges, rules)) = (seeds.len(), self.edges(&seeds, store)?);
        let degree = |from: u32| {
            let rest = &edges[edges.partition_point(|edge| edge.0 < from)..];
            rest.partition_point(|edge| edge.0 == from)
        };

        let mut iteration = Iteration::new();
        let pairs = iteration.variable::<(u32, u32)>("");
        pairs.insert(seeds);
        let (mut rounds, mut derived) = (0, -(seed_count as i64));
        while iteration.changed() {
            let recent = pairs.recent.borrow();
            let runs = recent.chunk_by(|a, b| a.0 == b.0);
            let results: usize = runs.map(|run| run.len() * degree(run[0].0)).sum();
            (rounds, derived) = (rounds + 1, derived + recent.len() as i64);
            if results > MOST_PAIRS_IN_A_ROUND || derived > store.room {
                return None;
            }
            pairs.from_join(&pairs, &edges, |_, &kept, &to| (to, kept));
        }

        let mut rows = Rows::new(2);
        for &(moved, kept) in pairs.complete().iter() {
            rows.push(if moving == 0 { [moved, kept] } else { [kept, moved] }.into_iter());
        }
        store.tables[self.relation] = Table::new(rows, &self.program.relations[self.relation].keys);
        store.room -= derived;
        // The rules ran as one, so each is charged by its share of the edges.
        let all_edges = rules.iter().map(|&(_, edges)| edges).sum::<u64>().max(1);
        for (rule, edges) in rules {
            let (stats, share) = (&mut store.stats[rule], edges as f64 / all_edges as f64);
            stats.time += started.elapsed().mul_f64(share);
            stats.tuples += (derived as f64 * share).round() as u64;
            stats.rounds += rounds;
        }
        Some(())
    }

    /// The edges that can be reached from the seeds, and how many each rule gives.
    fn edges(
        &self,
        seeds: &[(u32, u32)],
        store: &mut Store,
    ) -> Option<(Edges, Vec<(RuleId, u64)>)> {
        let Store { tables, join, .. } = store;
        let mut seen: FxHashSet<u32> = seeds.iter().map(|seed| seed.0).collect();
        let mut pending: Vec<u32> = seen.iter().copied().collect();
        let mut rules: Vec<_> = self.steps.iter().map(|used| (used.rule, 0)).collect();
        let mut edges = Vec::new();
        while let Some(from) = pending.pop() {
            for (used, (_, count)) in self.steps.iter().zip(&mut rules) {
                let rule = &self.program.rules[used.rule];
                let plan = &rule.plans.from_atom[used.atom];
                // No condition reads the column that is kept, so any value will do for it.
                join.start(rule, plan, &[from, from], tables);
                while join.advance_to_next_head(plan, tables) {
                    let to = join.slots[rule.head.slots[self.moving]];
                    pending.extend(seen.insert(to).then_some(to));
                    edges.push((from, to));
                    *count += 1;
                    if edges.len() > MOST_PAIRS_IN_A_ROUND {
                        return None;
                    }
                }
            }
        }
        Some((edges.into(), rules))
    }
}

type Edges = datafrog::Relation<(u32, u32)>;
