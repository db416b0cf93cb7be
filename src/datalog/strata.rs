//! Stratification (Apt, Blair and Walker, 1988): orders the strongly connected components of the
//! relations, so that each is complete before a rule negates or aggregates it.

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};

use super::error::Error;
use super::relation::{Origin, PerRelation, PerRule, Relation, RelationInfo, RuleId};
use super::rule::{Atom, Rule};

/// A condition of a rule.
#[derive(Clone, Copy, Debug)]
pub(super) struct Use {
    pub rule: RuleId,
    /// Its position in the rule's body.
    pub atom: usize,
}

/// Derived relations that depend on each other.
#[derive(Debug, Default)]
pub(super) struct Stratum {
    /// Sorted.
    pub relations: Vec<Relation>,
    pub rules: Vec<RuleId>,
    /// What the rules read from outside the stratum, and where outside an aggregate.
    pub inputs: Vec<(Relation, Vec<Use>)>,
    /// Where the rules read each of `relations`.
    pub recursion: Vec<Vec<Use>>,
    /// Such a stratum is derived afresh whenever an input changes.
    pub has_aggregates: bool,
}

impl Stratum {
    pub fn position(&self, relation: Relation) -> usize {
        self.relations.partition_point(|&other| other < relation)
    }
}

/// Edges lead from a head to what its rule reads.
type Dependencies = DiGraph<(), ()>;

fn node(atom: &Atom) -> NodeIndex {
    NodeIndex::new(atom.relation.index())
}

/// Also marks the recursive atoms of `rules`.
pub(super) fn stratify(
    relations: &PerRelation<RelationInfo>,
    rules: &mut PerRule<Rule>,
) -> Result<Vec<Stratum>, Error> {
    let mut graph = Dependencies::new();
    for _ in relations {
        graph.add_node(());
    }
    for rule in rules.iter() {
        let atoms = rule.body.iter().chain(rule.aggregated_atoms());
        graph.extend_with_edges(atoms.map(|atom| (node(&rule.head), node(atom))));
    }
    let mut strata = Vec::new();
    for component in kosaraju_scc(&graph) {
        let mut members: Vec<_> =
            component.iter().map(|node| Relation::new(node.index())).collect();
        members.sort_unstable();
        let stratum = gather(members, relations, rules);
        for rule in stratum.rules.iter().map(|&rule| &rules[rule]) {
            let mut atoms =
                rule.body.iter().filter(|atom| atom.negated).chain(rule.aggregated_atoms());
            if let Some(atom) =
                atoms.find(|atom| stratum.relations.binary_search(&atom.relation).is_ok())
            {
                return Err(unstratifiable(rule, atom, &graph, relations));
            }
        }
        if !stratum.rules.is_empty() {
            strata.push(stratum);
        }
    }
    Ok(strata)
}

fn gather(
    members: Vec<Relation>,
    relations: &PerRelation<RelationInfo>,
    rules: &mut PerRule<Rule>,
) -> Stratum {
    let own_rules: Vec<RuleId> =
        members.iter().flat_map(|&member| &relations[member].rules).copied().collect();
    let mut recursion = vec![Vec::new(); members.len()];
    let mut inputs = std::collections::BTreeMap::<_, Vec<_>>::new();
    let mut has_aggregates = false;
    for &rule in &own_rules {
        for atom in rules[rule].aggregated_atoms() {
            inputs.entry(atom.relation).or_default();
            has_aggregates = true;
        }
        for (position, atom) in rules[rule].body.iter_mut().enumerate() {
            let member = members.binary_search(&atom.relation);
            atom.recursive = member.is_ok();
            let uses = match member {
                Ok(member) => &mut recursion[member],
                Err(_) => inputs.entry(atom.relation).or_default(),
            };
            uses.push(Use { rule, atom: position });
        }
    }
    Stratum {
        relations: members,
        rules: own_rules,
        inputs: inputs.into_iter().collect(),
        recursion,
        has_aggregates,
    }
}

fn unstratifiable(
    rule: &Rule,
    atom: &Atom,
    graph: &Dependencies,
    relations: &PerRelation<RelationInfo>,
) -> Error {
    let way_back = astar(graph, node(atom), |at| at == node(&rule.head), |_| 1, |_| 0);
    let names: Vec<&str> = way_back
        .iter()
        .flat_map(|(_, path)| path)
        .map(|node| &relations[node.index()])
        .filter(|relation| relation.origin == Origin::Written)
        .map(|relation| relation.name.as_str())
        .collect();
    let (head, cycle) = (&relations[rule.head.relation].name, names.join(" -> "));
    rule.info.error(if atom.negated {
        format!("`{head}` depends on its own negation: {head} -> !{cycle}")
    } else {
        format!("`{head}` depends on an aggregate over itself: {head} -> {cycle}; derive all the values in one relation, and aggregate them in another")
    })
}
