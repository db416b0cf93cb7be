//! The ground instances of the rules for one set of symbols, the goal: every way in which each
//! member follows from others.
//!
//! The main premise of an instance is its first condition on the goal. The others are its side
//! premises. In `reach(f) :- reach(t), keeps_if(t, f, g), reach(g).` the main one is `reach(t)`.

use rustc_hash::FxHashSet;

use super::derivations::{Derivations, Scope};
use super::program::Program;
use super::proof::{Proof, Writer};
use super::relation::{GroundAtom, Relation, RuleId};
use super::rule::Atom;
use super::store::Store;

/// Of two instances with the same conclusion, the preferred one has the lower id.
pub(crate) type InstanceId = u32;

pub(crate) struct Grounding<'a> {
    program: &'a Program,
    store: &'a Store,
    goal: Relation,
    /// Covers the goal's whole stratum. The rows of the goal are its first nodes.
    graph: Derivations<'a>,
    members: usize,
}

impl<'a> Grounding<'a> {
    pub(super) fn new(
        program: &'a Program,
        store: &'a Store,
        goal: Relation,
        rank: &dyn Fn(u32) -> u32,
    ) -> Self {
        let mut graph = Derivations::new(program, store, Scope::OneStratum);
        store.tables[goal].iter().for_each(|row| _ = graph.add(goal, row));
        let (members, mut expanded) = (graph.nodes.len(), 0);
        while expanded < graph.nodes.len() {
            graph.expand(expanded, rank);
            expanded += 1;
        }
        graph.choose(u32::MAX);
        Self { program, store, goal, graph, members }
    }

    pub fn instances(&self) -> impl Iterator<Item = Instance<'_>> {
        (0..self.members).flat_map(|node| self.concluding(node))
    }

    pub fn instances_of(&self, member: u32) -> impl Iterator<Item = Instance<'_>> {
        self.member(member).into_iter().flat_map(|node| self.concluding(node))
    }

    fn member(&self, member: u32) -> Option<usize> {
        self.graph.node(&(self.goal, [member][..].into()))
    }

    fn concluding(&self, node: usize) -> impl Iterator<Item = Instance<'_>> {
        self.graph.nodes[node].derivations.clone().map(|id| self.instance(id as InstanceId))
    }

    pub fn instance(&self, id: InstanceId) -> Instance<'_> {
        let rule = self.graph.derivations[id as usize].rule;
        let body = &self.program.rules[rule].body;
        let main = body.iter().position(|atom| atom.relation == self.goal);
        Instance { id, rule, program: self.program, main, slots: self.graph.slots(id as usize) }
    }

    /// `None` unless `premise` is derived together with the goal, and so may depend on it. Then
    /// says whether it has a lower proof than `member`, which shows that it holds without that one.
    pub fn precedes(&self, premise: &GroundAtom, member: u32) -> Option<bool> {
        let premise = self.graph.node(premise).map(|node| &self.graph.nodes[node])?;
        let height = self.member(member).and_then(|node| self.graph.nodes[node].height);
        (!premise.is_given).then_some(premise.height < height)
    }

    /// The members that a lowest proof of `premise` rests on directly, or the one that it states.
    /// Each comes with the relation that its rule joins it with, if there is one.
    pub fn members_behind(&self, premise: &GroundAtom) -> Vec<(u32, Option<Relation>)> {
        let mut pending = Vec::from_iter(self.graph.node(premise).map(|node| (node, None)));
        let (mut seen, mut members) = (FxHashSet::default(), Vec::new());
        while let Some((node, joined)) = pending.pop() {
            if node < self.members {
                members.push((self.graph.row(node)[0], joined));
            } else if let Some(chosen) = self.graph.nodes[node].chosen {
                let rule = &self.program.rules[self.graph.derivations[chosen].rule];
                for atom in rule.recursive_atoms() {
                    let joins =
                        |it: &&Atom| !it.recursive && it.slots.first() == atom.slots.first();
                    let joined = rule.body.iter().find(joins).map(|it| it.relation);
                    let node = self.graph.node(&atom.ground(self.graph.slots(chosen)));
                    pending.extend(node.filter(|&it| seen.insert(it)).map(|it| (it, joined)));
                }
            }
        }
        members
    }

    /// The proof that applies these instances in turn, with lowest proofs of their side premises.
    pub fn prove(&self, chain: impl IntoIterator<Item = InstanceId>) -> Option<Proof> {
        let mut writer = Writer::new(self.program, self.store);
        for Instance { rule, slots, .. } in chain.into_iter().map(|id| self.instance(id)) {
            writer.apply(rule, slots)?;
        }
        Some(writer.proof)
    }
}

/// A rule with a value for each variable, for which all its conditions hold.
#[derive(Clone, Copy)]
pub(crate) struct Instance<'a> {
    pub id: InstanceId,
    pub rule: RuleId,
    program: &'a Program,
    /// The position of the main premise in the rule's body.
    main: Option<usize>,
    slots: &'a [u32],
}

impl<'a> Instance<'a> {
    pub fn conclusion(self) -> u32 {
        self.slots[self.program.rules[self.rule].head.slots[0]]
    }

    pub fn main_premise(self) -> Option<u32> {
        Some(self.slots[self.program.rules[self.rule].body[self.main?].slots[0]])
    }

    /// The positive ones, in the rule's order.
    pub fn side_premises(self) -> impl Iterator<Item = GroundAtom> + 'a {
        let is_side = move |&(position, atom): &(usize, &Atom)| {
            Some(position) != self.main && !atom.negated && !self.program.is_matching(atom.relation)
        };
        let body = self.program.rules[self.rule].body.iter().enumerate();
        body.filter(is_side).map(move |(_, atom)| atom.ground(self.slots))
    }

    /// The first side premise that mentions the conclusion and the main premise, or else the first
    /// that mentions the conclusion.
    pub fn connection(self) -> Option<GroundAtom> {
        let rule = &self.program.rules[self.rule];
        let (to, from) = (rule.head.slots[0], self.main.map(|main| rule.body[main].slots[0]));
        let atoms = rule.body.iter().filter(|atom| !atom.negated && atom.slots.contains(&to));
        let atom = atoms.min_by_key(|atom| from.is_some_and(|from| !atom.slots.contains(&from)))?;
        Some(atom.ground(self.slots))
    }
}
