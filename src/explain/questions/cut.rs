//! What would go with some symbols or references.

use super::Explainer;
use crate::Error;
use crate::analysis::rules;
use crate::datalog::{Engine, Hypothesis};
use crate::explain::Cut;
use crate::explain::graph::{Link, Node};
use crate::ir::Kind;
use crate::names::printable;

impl Explainer<'_> {
    /// What would go if all the targets went. Each is a name or glob, or two of them as
    /// `CALLER->CALLEE` for every reference from the one to the other.
    pub fn cut(&self, targets: &[impl AsRef<str>]) -> Result<Cut, Error> {
        let (mut nodes, mut links, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for target in targets.iter().map(AsRef::as_ref) {
            // The name of a C++ operator or a Rust function type may hold an arrow.
            match self.select(target) {
                Ok(found) => nodes.extend(self.live_among(found, target, &mut warnings)),
                Err(error) => links.extend(self.links_named(target).unwrap_or(Err(error))?),
            }
        }
        links.sort_unstable();
        links.dedup();
        self.without(&nodes, &links, warnings)
    }

    /// The fewest references whose removal frees every match of a name or glob, and what goes.
    pub fn suggest_cut(&self, name: &str) -> Result<Cut, Error> {
        let mut warnings = Vec::new();
        let nodes = self.live_among(self.select(name)?, name, &mut warnings);
        let links = self.graph().separation(&nodes).ok_or_else(|| {
            Error::new(format!("no cut frees `{name}`: it is a root, or in a group with one"))
        })?;
        self.without(&[], &links, warnings)
    }

    fn live_among(
        &self,
        mut nodes: Vec<Node>,
        name: &str,
        warnings: &mut Vec<String>,
    ) -> Vec<Node> {
        nodes.retain(|&node| self.is_live(node));
        if nodes.is_empty() {
            warnings.push(format!("`{}` is dead already", printable(name)));
        }
        nodes
    }

    /// `None` if there is no arrow.
    fn links_named(&self, target: &str) -> Option<Result<Vec<Link>, Error>> {
        let arrows = target.match_indices("->").map(|(at, _)| (&target[..at], &target[at + 2..]));
        let mut readings = arrows.map(|(from, to)| self.links_between(from.trim(), to.trim()));
        let first = readings.next()?;
        Some(first.or_else(|error| readings.find(Result::is_ok).unwrap_or(Err(error))))
    }

    fn links_between(&self, from: &str, to: &str) -> Result<Vec<Link>, Error> {
        let (holders, mut ends) = (self.select(from)?, self.select(to)?);
        // Each file's declaration of the callee is kept by the same mention.
        let namesakes = ends.iter().flat_map(|&node| self.snapshot.namesakes(self.id(node)));
        let declarations =
            namesakes.map(|&id| self.nodes[id]).filter(|&n| self.stands_for_another(n));
        ends.extend(declarations.collect::<Vec<_>>());
        ends.sort_unstable();
        let links = holders.into_iter().flat_map(|holder| self.graph().outgoing(holder));
        let links: Vec<_> =
            links.filter(|link| ends.binary_search(&link.to).is_ok()).copied().collect();
        if links.is_empty() {
            return Err(Error::new(format!("no live code of `{from}` refers to `{to}`")));
        }
        Ok(links)
    }

    fn without(&self, nodes: &[Node], links: &[Link], warnings: Vec<String>) -> Result<Cut, Error> {
        let (items, total) = self
            .weighed(self.freed_by(self.hypothesis(nodes.iter().copied(), links.iter().copied()))?);
        let mut stepper = self.stepper();
        let shown = links.iter().filter(|link| !self.is_repeat(link.to));
        let references = shown.map(|&link| stepper.reference(link.to, Some(link))).collect();
        Ok(Cut { unit: self.unit(), references, items, total, warnings })
    }

    pub(super) fn hypothesis(
        &self,
        nodes: impl Iterator<Item = Node>,
        links: impl Iterator<Item = Link>,
    ) -> Hypothesis {
        Hypothesis {
            gone: nodes.map(|node| self.id(node).raw()).collect(),
            retracted: links.flat_map(|link| self.facts_behind(link)).collect(),
            added: Vec::new(),
        }
    }

    /// Runs the rules again, on a copy of their facts.
    pub(super) fn freed_by(&self, mut change: Hypothesis) -> Result<Vec<Node>, Error> {
        let reach = |engine: &Engine| rules::derived(engine.program(), "reach");
        let (first, last) = (self.first_engine(), self.engine());
        if self.has_later_engine() {
            let after = first.suppose(reach(first), &change)?;
            for relation in rules::roots_and_uses() {
                let lost = first.rows(relation).filter(|row| !after.contains(relation, row));
                change.retracted.extend(lost.map(|row| (relation, row.into())));
                let gained = after.rows(relation).filter(|row| !first.contains(relation, row));
                change.added.extend(gained.map(|row| (relation, row.into())));
            }
        }
        let (reach, left) = (reach(last), last.suppose(reach(last), &change)?);
        let goes = |node| self.is_live(node) && !left.contains(reach, &[self.id(node).raw()]);
        Ok(self.all().filter(|&node| goes(node) && !self.is_repeat(node)).collect())
    }

    /// With the links to each file's declaration of `to`, which the same mention keeps.
    pub(super) fn links_to(&self, from: Node, to: Node) -> impl Iterator<Item = Link> {
        let namesakes = self.snapshot.namesakes(self.id(to)).iter().map(|&id| self.nodes[id]);
        let ends = namesakes.filter(|&node| self.stands_for_another(node)).chain([to]);
        ends.filter_map(move |to| self.graph().link(from, to))
    }

    fn is_repeat(&self, node: Node) -> bool {
        self.header(node).kind == Kind::Declaration && self.stands_for_another(node)
    }
}
