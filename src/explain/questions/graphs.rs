//! The graph of what keeps what alive, read off the ground instances of the rules for `reach`.
//!
//! An instance is a link from its main premise to its conclusion, or a root if it has none. The
//! symbols behind its other premises are that link's conditions.

use rustc_hash::FxHashMap;

use super::{Explainer, cached};
use crate::analysis::rules;
use crate::datalog::{Engine, GroundAtom, Grounding, Instance, Relation};
use crate::explain::graph::{Basis, Graph, Link, Node, Support};
use crate::ir::SymbolId;

/// A further symbol that must be live, and the relation through which it takes part.
pub type Condition = (Node, Option<Relation>);

pub struct Derivations {
    graph: Graph,
    /// A root's stand under a link to itself.
    conditions: FxHashMap<Link, Vec<Condition>>,
    /// The facts that join two symbols and are no plain use, such as a table's slots.
    connections: FxHashMap<(Node, Node), Vec<GroundAtom>>,
}

impl<'a> Explainer<'a> {
    /// The live symbols with the references that stay. Its roots reach every one of them.
    pub(super) fn graph(&self) -> &Graph {
        &self.derivations().graph
    }

    /// Whether some symbols are live only because of two others together, or by a user's rule that
    /// looks at other symbols. A retained size is then a lower bound, and only `cut` is exact.
    pub(crate) fn retained_is_lower_bound(&self) -> bool {
        let program = self.first_engine().program();
        !self.derivations().conditions.is_empty() || rules::additions_depend_on_uses(program)
    }

    pub(super) fn conditions(&self, link: Link) -> &[Condition] {
        self.derivations().conditions.get(&link).map_or(&[], |conditions| conditions)
    }

    /// Every fact by which one symbol may keep another alive. Not all of them hold.
    pub(super) fn facts_behind(&self, link: Link) -> impl Iterator<Item = GroundAtom> {
        let uses = rules::USES.map(|(kind, _)| self.fact_of(Link { kind, ..link }));
        let others = self.derivations().connections.get(&(link.from, link.to));
        uses.into_iter().chain(others.into_iter().flatten().cloned())
    }

    pub(super) fn fact_of(&self, link: Link) -> GroundAtom {
        let ends = if link.is_reversed { [link.to, link.from] } else { [link.from, link.to] };
        (rules::USES[link.kind as usize].1, ends.iter().map(|&node| self.id(node).raw()).collect())
    }

    /// The one whose `reach` is what stays.
    pub(super) fn engine(&self) -> &'a Engine {
        &self.snapshot.solver().facts().engine
    }

    /// The one that runs the user's rules. Below the level `all` there is no other.
    pub(super) fn first_engine(&self) -> &'a Engine {
        &self.snapshot.solver().first_facts().engine
    }

    /// Whether a later engine takes what the user's rules add as facts, without their premises.
    pub(super) fn has_later_engine(&self) -> bool {
        !std::ptr::eq(self.engine(), self.first_engine()) && !self.snapshot.rule_files().is_empty()
    }

    /// Whether a user's rule made this root or use.
    pub(super) fn is_added(&self, relation: Relation, row: &[u32]) -> bool {
        let first = self.first_engine();
        rules::is_root_or_use(relation)
            && first.program().is_derived(relation)
            && first.contains(relation, row)
            && !first.is_supplied(relation, row)
    }

    pub(super) fn node_of(&self, cell: u32) -> Node {
        self.nodes[SymbolId::from_raw(cell)]
    }

    pub(super) fn ground(&self, engine: &'a Engine) -> Grounding<'a> {
        engine.ground(rules::derived(engine.program(), "reach"), |cell| self.node_of(cell))
    }

    /// The link of an instance, as if it had no conditions.
    pub(super) fn link_of(&self, instance: Instance<'_>) -> Link {
        let to = self.node_of(instance.conclusion());
        let Some((from, (relation, row))) = instance.main_premise().zip(instance.connection())
        else {
            return Link::root(to);
        };
        let basis = if self.is_added(relation, &row) { Basis::Rule } else { Basis::Mention };
        let link = Link::new(self.node_of(from), to, rules::use_kind(relation), basis);
        Link { is_reversed: row[0] != from, ..link }
    }

    fn derivations(&self) -> &Derivations {
        cached(&self.derivations, || self.find_derivations())
    }

    fn find_derivations(&self) -> Derivations {
        let grounding = self.ground(self.engine());
        let first = self.has_later_engine().then(|| self.ground(self.first_engine()));

        let (mut roots, mut links) = (Vec::new(), Vec::new());
        let mut conditions = FxHashMap::default();
        let mut connections = FxHashMap::<_, Vec<_>>::default();
        for instance in grounding.instances() {
            let (mut link, mut behind) = (self.link_of(instance), Vec::new());
            for premise in instance.side_premises() {
                let first = first.as_ref().filter(|_| self.is_added(premise.0, &premise.1));
                let mut members = first.unwrap_or(&grounding).members_behind(&premise);
                members.retain(|&(member, _)| Some(member) != instance.main_premise());
                if !members.is_empty() {
                    let precedes = grounding.precedes(&premise, instance.conclusion());
                    link.support = link.support.max(match precedes {
                        Some(false) => Support::MaybeCircular,
                        _ => Support::Conditional,
                    });
                }
                behind.extend(members.into_iter().map(|(cell, by)| (self.node_of(cell), by)));
            }
            if !behind.is_empty() {
                conditions.entry(link).or_insert(behind);
            }
            if let Some(fact) = instance.connection().filter(|it| !rules::is_root_or_use(it.0)) {
                connections.entry((link.from, link.to)).or_default().push(fact);
            }
            if instance.main_premise().is_some() { &mut links } else { &mut roots }.push(link);
        }
        Derivations { graph: Graph::new(self.ids.len(), roots, links), conditions, connections }
    }
}
