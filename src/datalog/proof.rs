//! Proof trees of least height, found on demand by a search backwards from the goal. The stored
//! supports will not do: they lengthen under edits and depend on their order.

use rustc_hash::FxHashMap;

use super::derivations::{Derivations, Scope};
use super::program::Program;
use super::relation::{GroundAtom, Origin, Relation, RuleId};
use super::rule::Atom;
use super::store::Store;

/// Each step comes after its premises, and the last is the conclusion. No row occurs twice.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
    store: &Store,
    relation: Relation,
    row: &[u32],
) -> Option<Proof> {
    let mut writer = Writer::new(program, store);
    writer.prove((relation, row.into()))?;
    Some(writer.proof)
}

/// Appends steps to a proof, each after its premises.
pub(super) struct Writer<'a> {
    program: &'a Program,
    store: &'a Store,
    pub proof: Proof,
    positions: FxHashMap<GroundAtom, usize>,
}

impl<'a> Writer<'a> {
    pub fn new(program: &'a Program, store: &'a Store) -> Self {
        Self { program, store, proof: Proof::default(), positions: FxHashMap::default() }
    }

    /// The position of the step for a row, which gets a proof of least height if it has none yet.
    fn prove(&mut self, goal: GroundAtom) -> Option<usize> {
        if let Some(&position) = self.positions.get(&goal) {
            return Some(position);
        }
        let graph = self.search(&goal)?;
        let unfinished = |atom: GroundAtom| {
            let chosen = graph.node(&atom).and_then(|node| graph.nodes[node].chosen);
            self.unfinished(atom, chosen.map(|it| (graph.derivations[it].rule, graph.slots(it))))
        };
        let (mut stack, mut finished) = (vec![unfinished(goal)], Vec::new());
        let mut positions = FxHashMap::<GroundAtom, usize>::default();
        while let Some((step, premises)) = stack.last_mut() {
            let Some(premise) = premises.get(step.premises.len()) else {
                let position = self.proof.steps.len() + finished.len();
                positions.insert((step.relation, step.row[..].into()), position);
                finished.extend(stack.pop().map(|(step, _)| step));
                continue;
            };
            match positions.get(premise).or_else(|| self.positions.get(premise)) {
                Some(&position) => step.premises.push(position),
                None => {
                    let premise = unfinished(premise.clone());
                    stack.push(premise);
                }
            }
        }
        self.positions.extend(positions);
        self.proof.steps.extend(finished);
        Some(self.proof.steps.len() - 1)
    }

    /// Appends one application of a rule, after proving those of its premises that are new.
    pub fn apply(&mut self, rule: RuleId, slots: &[u32]) -> Option<()> {
        let conclusion = self.program.rules[rule].head.ground(slots);
        let (mut step, premises) = self.unfinished(conclusion.clone(), Some((rule, slots)));
        step.premises = premises.into_iter().map(|it| self.prove(it)).collect::<Option<_>>()?;
        self.positions.insert(conclusion, self.proof.steps.len());
        self.proof.steps.push(step);
        Some(())
    }

    /// Expands the derivations of `goal` breadth first, until they hold a proof of it.
    fn search(&self, goal: &GroundAtom) -> Option<Derivations<'a>> {
        let mut graph = Derivations::new(self.program, self.store, Scope::AllStrata);
        let goal = graph.add(goal.0, &goal.1)?;
        let (mut expanded, mut depth, mut next_attempt) = (0, 0, 0);
        loop {
            let level = expanded..graph.nodes.len();
            expanded = level.end;
            level.for_each(|node| graph.expand(node, &|symbol| symbol));
            depth += 1;
            let is_complete = expanded == graph.nodes.len();
            // Trying only when the graph has doubled keeps a long chain linear.
            if is_complete || graph.derivations.len() >= next_attempt {
                next_attempt = 2 * graph.derivations.len();
                // Every proof no higher than `depth` lies within what has been expanded.
                graph.choose(if is_complete { u32::MAX } else { depth });
                let is_proved = graph.nodes[goal].height.is_some();
                if is_proved || is_complete {
                    return is_proved.then_some(graph);
                }
            }
        }
    }

    /// A step without its premises, and what they must state.
    fn unfinished(
        &self,
        (relation, row): GroundAtom,
        derivation: Option<(RuleId, &[u32])>,
    ) -> (Step, Vec<GroundAtom>) {
        let (mut premises, mut negated) = (Vec::new(), Vec::new());
        if let Some((rule, slots)) = derivation {
            for atom in &self.program.rules[rule].body {
                if !atom.negated {
                    premises.push(atom.ground(slots));
                } else if atom.relation != self.program.text_matching {
                    negated.push(self.absence(atom, slots));
                }
            }
        }
        let rule = derivation.map(|(rule, _)| rule);
        (Step { relation, row: row.to_vec(), rule, premises: Vec::new(), negated }, premises)
    }

    fn absence(&self, atom: &Atom, slots: &[u32]) -> Absence {
        let info = &self.program.relations[atom.relation];
        let mut absence =
            Absence { relation: atom.relation, cells: vec![Cell::Any; info.columns.len()] };
        for (&column, value) in atom.columns.iter().zip(atom.values(slots)) {
            let is_pattern = info.origin == Origin::Matching && column == 1;
            absence.cells[column] =
                if is_pattern { Cell::Named(value) } else { Cell::Value(value) };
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
