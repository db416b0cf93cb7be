//! Finds a derivation of least height, on demand. Stored supports will not do: they lengthen
//! under edits and depend on their order.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::join::{Join, Tables};
use super::program::{Atom, Origin, Program, Relation, RuleId};
use super::support::Fact;

/// Each step comes after its premises, and the last is the conclusion. No row occurs twice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Proof {
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub relation: Relation,
    pub row: Vec<u32>,
    /// None if the host supplied the row.
    pub rule: Option<RuleId>,
    /// The steps that meet the rule's positive conditions, in the rule's order. Among them is a
    /// row of [`Program::matching`] for each name or glob.
    pub premises: Vec<usize>,
    /// The rule's negated conditions.
    pub negated: Vec<Absence>,
}

/// Says that `relation` has no row that fits `cells`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Absence {
    pub relation: Relation,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cell {
    Value(u32),
    Any,
    /// Any symbol that fits the pattern at this position in [`Program::patterns`].
    Named(u32),
}

pub(super) fn prove(
    program: &Program,
    tables: &Tables,
    relation: Relation,
    row: &[u32],
) -> Option<Proof> {
    let mut search = Search {
        program,
        tables,
        join: Join::new(program),
        nodes: Vec::new(),
        numbers: FxHashMap::default(),
        derivations: Vec::new(),
        slots: Vec::new(),
        premises: Vec::new(),
    };
    search.node(Fact { relation, row: tables[relation].find(row.iter().copied())? });
    let (mut expanded, mut depth, mut next_attempt) = (0, 0, 0);
    loop {
        let level = expanded..search.nodes.len();
        expanded = level.end;
        level.for_each(|node| search.expand(node));
        depth += 1;
        let is_complete = expanded == search.nodes.len();
        // Trying only when the graph has doubled keeps a long chain linear.
        if is_complete || search.premises.len() >= next_attempt {
            next_attempt = 2 * search.premises.len();
            // Every proof no higher than `depth` lies within what has been expanded.
            let choices = search.choose(if is_complete { usize::MAX } else { depth });
            if is_complete || choices.is_some() {
                return choices.map(|choices| search.write(&choices));
            }
        }
    }
}

/// The node of the fact to be proved.
const GOAL: usize = 0;

struct Node {
    fact: Fact,
    is_given: bool,
    /// The latest entry in `Search::premises` that names this node.
    last_use: Option<usize>,
}

struct Derivation {
    rule: RuleId,
    conclusion: usize,
    /// Where its slots start in `Search::slots`.
    slots: usize,
    /// How many of its premises are nodes.
    premises: u32,
}

struct Premise {
    derivation: usize,
    previous_use: Option<usize>,
}

/// For each node, the derivation that proves it. A given fact needs none.
type Choices = Vec<Option<usize>>;

/// A row by its values.
type Statement = (Relation, SmallVec<[u32; 4]>);

/// The derivations found by a breadth-first search backwards from the goal.
struct Search<'a> {
    program: &'a Program,
    tables: &'a Tables,
    join: Join,
    nodes: Vec<Node>,
    numbers: FxHashMap<Fact, usize>,
    derivations: Vec<Derivation>,
    slots: Vec<u32>,
    premises: Vec<Premise>,
}

impl<'a> Search<'a> {
    fn row(&self, fact: Fact) -> &'a [u32] {
        self.tables[fact.relation].row(fact.row)
    }

    fn node(&mut self, fact: Fact) -> usize {
        let row = self.row(fact);
        *self.numbers.entry(fact).or_insert_with(|| {
            let input = self.program.relations[fact.relation].input;
            let is_given = input
                .is_some_and(|input| input == fact.relation || self.tables[input].contains(row));
            self.nodes.push(Node { fact, is_given, last_use: None });
            self.nodes.len() - 1
        })
    }

    fn expand(&mut self, node: usize) {
        let Node { fact, is_given: false, .. } = self.nodes[node] else {
            return;
        };
        for &id in &self.program.relations[fact.relation].rules {
            let rule = &self.program.rules[id];
            self.join.start(rule, &rule.plans.from_head, self.row(fact), self.tables);
            while self.join.advance(&rule.plans.from_head, self.tables) {
                self.add_derivation(id, node);
            }
        }
    }

    fn add_derivation(&mut self, id: RuleId, conclusion: usize) {
        let rule = &self.program.rules[id];
        let (slots, first_premise) = (self.slots.len(), self.premises.len());
        self.slots.extend(&self.join.slots[..rule.slot_count]);
        // What only the host supplies needs no search, and is most of the premises.
        for atom in
            rule.body.iter().filter(|atom| !atom.negated && self.program.is_derived(atom.relation))
        {
            let node = self.node(Fact::of(atom, &self.join.slots, self.tables));
            let previous_use = self.nodes[node].last_use.replace(self.premises.len());
            self.premises.push(Premise { derivation: self.derivations.len(), previous_use });
        }
        let premises = (self.premises.len() - first_premise) as u32;
        self.derivations.push(Derivation { rule: id, conclusion, slots, premises });
    }

    /// Proves nodes forwards, one height at a time, until the goal is among them.
    fn choose(&self, greatest_height: usize) -> Option<Choices> {
        let mut choices: Choices = vec![None; self.nodes.len()];
        let mut missing: Vec<u32> = self.derivations.iter().map(|d| d.premises).collect();
        let mut ready: Vec<usize> = (0..missing.len()).filter(|&d| missing[d] == 0).collect();
        let mut proved: Vec<usize> =
            (0..self.nodes.len()).filter(|&n| self.nodes[n].is_given).collect();
        let mut height = 0;
        while !self.nodes[GOAL].is_given && choices[GOAL].is_none() {
            for premise in proved.drain(..).flat_map(|node| self.uses(node)) {
                missing[premise.derivation] -= 1;
                if missing[premise.derivation] == 0 {
                    ready.push(premise.derivation);
                }
            }
            ready.retain(|&d| choices[self.derivations[d].conclusion].is_none());
            if ready.is_empty() || height == greatest_height {
                return None;
            }
            height += 1;
            // Ties go to the earlier rule and the lower values, never to the order of the rows.
            ready.sort_unstable_by_key(|&d| (self.derivations[d].rule, self.slots_of(d)));
            for derivation in ready.drain(..) {
                let node = self.derivations[derivation].conclusion;
                if choices[node].is_none() {
                    choices[node] = Some(derivation);
                    proved.push(node);
                }
            }
        }
        Some(choices)
    }

    fn uses(&self, node: usize) -> impl Iterator<Item = &Premise> {
        let premise = |at: Option<usize>| at.map(|at| &self.premises[at]);
        std::iter::successors(premise(self.nodes[node].last_use), move |used| {
            premise(used.previous_use)
        })
    }

    fn slots_of(&self, derivation: usize) -> &[u32] {
        let Derivation { rule, slots, .. } = self.derivations[derivation];
        &self.slots[slots..][..self.program.rules[rule].slot_count]
    }

    /// Lists the chosen derivations in post-order.
    fn write(&self, choices: &Choices) -> Proof {
        let goal = self.nodes[GOAL].fact;
        let mut steps = Vec::new();
        let mut positions = FxHashMap::<Statement, usize>::default();
        let mut stack = vec![self.unfinished((goal.relation, self.row(goal).into()), choices)];
        while let Some((step, premises)) = stack.last_mut() {
            match premises.get(step.premises.len()) {
                Some(premise) => match positions.get(premise) {
                    Some(&position) => step.premises.push(position),
                    None => {
                        let premise = self.unfinished(premise.clone(), choices);
                        stack.push(premise);
                    }
                },
                None => {
                    positions.insert((step.relation, step.row[..].into()), steps.len());
                    steps.extend(stack.pop().map(|(step, _)| step));
                }
            }
        }
        Proof { steps }
    }

    /// A step without its premises, and what they must state.
    fn unfinished(&self, (relation, row): Statement, choices: &Choices) -> (Step, Vec<Statement>) {
        let mut step = Step {
            relation,
            row: row.to_vec(),
            rule: None,
            premises: Vec::new(),
            negated: Vec::new(),
        };
        let mut premises = Vec::new();
        if self.program.is_derived(relation)
            && let Some(row) = self.tables[relation].find(row.iter().copied())
            && let Some(derivation) = choices[self.numbers[&Fact { relation, row }]]
        {
            let (rule, slots) = (self.derivations[derivation].rule, self.slots_of(derivation));
            step.rule = Some(rule);
            for atom in &self.program.rules[rule].body {
                if atom.negated {
                    step.negated.push(self.absence(atom, slots));
                } else {
                    premises.push((atom.relation, atom.values(slots).collect()));
                }
            }
        }
        (step, premises)
    }

    fn absence(&self, atom: &Atom, slots: &[u32]) -> Absence {
        let info = &self.program.relations[atom.relation];
        let mut absence =
            Absence { relation: atom.relation, cells: vec![Cell::Any; info.columns.len()] };
        for (&column, value) in atom.columns.iter().zip(atom.values(slots)) {
            absence.cells[column] = Cell::Value(value);
        }
        if let Origin::Selection { of, patterns } = &info.origin {
            absence.relation = *of;
            for &(column, pattern) in patterns {
                absence.cells[column] = Cell::Named(pattern);
            }
        }
        absence
    }
}
