//! Derivations, rule by rule.

use super::Explainer;
use crate::datalog::{Absence, Cell, Engine, Proof, Relation, RuleInfo};
use crate::explain::graph::{Chain, Link, Node, Support};
use crate::explain::{Citation, Inference};

impl Explainer<'_> {
    /// The user's rule that added a root or reference.
    pub(super) fn rule_behind(&self, relation: Relation, row: &[u32]) -> Option<Citation> {
        let engine = self.first_engine();
        Some(cite(engine.program().rule(engine.proof(relation, row)?.steps.last()?.rule?)))
    }

    /// Applies the instances that the links of a chain stand for.
    pub(super) fn prove_chain(&self, chain: &Chain) -> Vec<Inference> {
        let grounding = self.ground(self.engine());
        let instance = |link: Link| {
            let link = Link { support: Support::Nothing, ..link };
            let mut instances = grounding.instances_of(self.id(link.to).raw());
            instances.find(|&it| self.link_of(it) == link).map(|instance| instance.id)
        };
        let links = [Link::root(chain.start)].into_iter().chain(chain.links.iter().copied());
        let mut inferences = Vec::new();
        if let Some(proof) = grounding.prove(links.filter_map(instance)) {
            self.append_proof(self.engine(), &proof, &mut inferences);
        }
        inferences
    }

    /// Where `engine` was handed what a user's rules derived, that derivation comes along.
    pub(super) fn append_proof(
        &self,
        engine: &Engine,
        proof: &Proof,
        inferences: &mut Vec<Inference>,
    ) {
        let (program, first) = (engine.program(), self.first_engine());
        let name = |node: Node| self.raw_name(node);
        let mut positions = Vec::with_capacity(proof.steps.len());
        for step in &proof.steps {
            // The rule's own text shows which names it matches.
            if program.is_matching(step.relation) {
                positions.push(None);
                continue;
            }
            let may_be_added = step.rule.is_none()
                && !std::ptr::eq(engine, first)
                && self.is_added(step.relation, &step.row);
            match may_be_added.then(|| first.proof(step.relation, &step.row)).flatten() {
                Some(inner) => self.append_proof(first, &inner, inferences),
                None => inferences.push(Inference {
                    relation: program.name(step.relation).to_owned(),
                    row: self.values(engine, step.relation, &step.row, &name),
                    rule: step.rule.map(|rule| cite(program.rule(rule))),
                    premises: step.premises.iter().filter_map(|&at| positions[at]).collect(),
                    absent: step.negated.iter().map(|atom| self.absence(engine, atom)).collect(),
                }),
            }
            positions.push(Some(inferences.len() - 1));
        }
    }

    fn absence(&self, engine: &Engine, absence: &Absence) -> String {
        let (program, name) = (engine.program(), |node| self.raw_name(node));
        let cells = program.columns(absence.relation).iter().zip(&absence.cells);
        let cells = cells.map(|(&column, cell)| match *cell {
            Cell::Value(value) => self.value(engine, column, value, &name).to_string(),
            Cell::Any => "_".to_owned(),
            Cell::Named(pattern) => format!("{:?}", program.patterns()[pattern as usize].text),
        });
        format!("{}({})", program.name(absence.relation), cells.collect::<Vec<_>>().join(", "))
    }
}

fn cite(rule: &RuleInfo) -> Citation {
    Citation { file: rule.file.clone(), line: rule.line, text: rule.text.clone() }
}
