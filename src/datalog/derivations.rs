//! The derivation hypergraph: rows as nodes, and ground instances of rules as hyperedges. Proofs of
//! least height in it are found as in Knuth's generalisation of Dijkstra's algorithm (1977).

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::join::{Join, Tables};
use super::program::Program;
use super::relation::{GroundAtom, Relation, RuleId};
use super::rule::Atom;
use super::store::Store;
use super::support::Fact;
use super::value::Column;

/// Which premises become nodes. The others are taken as given.
#[derive(Clone, Copy)]
pub(super) enum Scope {
    AllStrata,
    OneStratum,
}

pub(super) struct Node {
    pub fact: Fact,
    pub is_given: bool,
    /// Those that conclude it, the preferred one first. Empty until it is expanded.
    pub derivations: Range<usize>,
    /// The derivation that gives it its least height. A given row needs none.
    pub chosen: Option<usize>,
    pub height: Option<u32>,
    /// The latest entry in `Derivations::premises` that names this node.
    last_use: Option<u32>,
}

pub(super) struct Derivation {
    pub rule: RuleId,
    conclusion: u32,
    /// Where its slots start in `Derivations::slots`.
    slots: usize,
    /// How many of its premises are nodes.
    premises: u32,
}

struct Premise {
    derivation: u32,
    previous_use: Option<u32>,
}

/// The part of the hypergraph that has been expanded backwards from some rows.
pub(super) struct Derivations<'a> {
    program: &'a Program,
    tables: &'a Tables,
    scope: Scope,
    join: Join,
    pub nodes: Vec<Node>,
    numbers: FxHashMap<Fact, usize>,
    pub derivations: Vec<Derivation>,
    slots: Vec<u32>,
    premises: Vec<Premise>,
}

impl<'a> Derivations<'a> {
    pub fn new(program: &'a Program, store: &'a Store, scope: Scope) -> Self {
        let mut join = Join::new(program);
        join.integers = store.join.integers.clone();
        let (nodes, numbers, derivations, slots, premises) = Default::default();
        Self {
            program,
            tables: &store.tables,
            scope,
            join,
            nodes,
            numbers,
            derivations,
            slots,
            premises,
        }
    }

    pub fn row(&self, node: usize) -> &'a [u32] {
        let Fact { relation, row } = self.nodes[node].fact;
        self.tables[relation].row(row)
    }

    pub fn slots(&self, derivation: usize) -> &[u32] {
        let Derivation { rule, slots, .. } = self.derivations[derivation];
        &self.slots[slots..][..self.program.rules[rule].slot_count]
    }

    pub fn node(&self, (relation, row): &GroundAtom) -> Option<usize> {
        let table = self.program.is_derived(*relation).then(|| &self.tables[*relation])?;
        let row = table.find(row.iter().copied())?;
        self.numbers.get(&Fact { relation: *relation, row }).copied()
    }

    /// The node for a row, if the row is there.
    pub fn add(&mut self, relation: Relation, row: &[u32]) -> Option<usize> {
        Some(
            self.add_fact(Fact { relation, row: self.tables[relation].find(row.iter().copied())? }),
        )
    }

    fn add_fact(&mut self, fact: Fact) -> usize {
        *self.numbers.entry(fact).or_insert_with(|| {
            let row = self.tables[fact.relation].row(fact.row);
            let is_given = (self.program.relations[fact.relation].input)
                .is_some_and(|input| input == fact.relation || self.tables[input].contains(row));
            let (derivations, chosen, height, last_use) = Default::default();
            self.nodes.push(Node { fact, is_given, derivations, chosen, height, last_use });
            self.nodes.len() - 1
        })
    }

    /// Adds every derivation of a node. They are ordered by rule and then by the `rank` of their
    /// symbols, never by the order of the rows, which depends on the edits that came before.
    pub fn expand(&mut self, node: usize, rank: &dyn Fn(u32) -> u32) {
        let (program, first) = (self.program, self.derivations.len());
        let Node { fact, is_given: false, .. } = self.nodes[node] else {
            return;
        };
        let mut found = Vec::new();
        for &id in &program.relations[fact.relation].rules {
            let rule = &program.rules[id];
            self.join.start(rule, &rule.plans.from_head, self.row(node), self.tables);
            while self.join.advance(&rule.plans.from_head, self.tables) {
                found.push(self.slots.len());
                self.slots.extend(&self.join.slots[..rule.slot_count]);
            }
            let key = |start: usize| {
                let slots = &self.slots[start..];
                rule.body.iter().filter(|atom| !atom.negated).flat_map(move |atom| {
                    let cells = program.columns(atom.relation).iter().zip(atom.values(slots));
                    cells.map(
                        |(&column, cell)| if column == Column::Symbol { rank(cell) } else { cell },
                    )
                })
            };
            found.sort_unstable_by(|&a, &b| key(a).cmp(key(b)));
            found.drain(..).for_each(|slots| self.add_derivation(id, node, slots));
        }
        self.nodes[node].derivations = first..self.derivations.len();
    }

    fn add_derivation(&mut self, rule: RuleId, conclusion: usize, slots: usize) {
        let (program, scope, first_premise) = (self.program, self.scope, self.premises.len());
        let is_node = |atom: &&Atom| match scope {
            Scope::AllStrata => !atom.negated && program.is_derived(atom.relation),
            Scope::OneStratum => atom.recursive,
        };
        for atom in program.rules[rule].body.iter().filter(is_node) {
            let node = self.add_fact(Fact::of(atom, &self.slots[slots..], self.tables));
            let previous_use = self.nodes[node].last_use.replace(self.premises.len() as u32);
            self.premises.push(Premise { derivation: self.derivations.len() as u32, previous_use });
        }
        let premises = (self.premises.len() - first_premise) as u32;
        self.derivations.push(Derivation { rule, conclusion: conclusion as u32, slots, premises });
    }

    /// Proves the nodes forwards, one height at a time, up to `greatest_height`.
    pub fn choose(&mut self, greatest_height: u32) {
        for node in &mut self.nodes {
            (node.chosen, node.height) = (None, node.is_given.then_some(0));
        }
        let mut missing: Vec<u32> = self.derivations.iter().map(|it| it.premises).collect();
        let mut ready: Vec<usize> = (0..missing.len()).filter(|&it| missing[it] == 0).collect();
        let mut proved: Vec<usize> =
            (0..self.nodes.len()).filter(|&it| self.nodes[it].is_given).collect();
        for height in 1..=greatest_height {
            for derivation in proved.drain(..).flat_map(|node| self.uses(node)) {
                missing[derivation] -= 1;
                if missing[derivation] == 0 {
                    ready.push(derivation);
                }
            }
            if ready.is_empty() {
                return;
            }
            for derivation in ready.drain(..) {
                let number = self.derivations[derivation].conclusion as usize;
                let node = &mut self.nodes[number];
                proved.extend(node.height.is_none().then_some(number));
                if *node.height.get_or_insert(height) == height {
                    node.chosen = Some(node.chosen.map_or(derivation, |it| it.min(derivation)));
                }
            }
        }
    }

    /// The derivations that have a node as a premise, once for each time.
    fn uses(&self, node: usize) -> impl Iterator<Item = usize> {
        let premise = |at: Option<u32>| at.map(|at| &self.premises[at as usize]);
        let first = premise(self.nodes[node].last_use);
        std::iter::successors(first, move |used| premise(used.previous_use))
            .map(|used| used.derivation as usize)
    }
}
