//! Derivations, rule by rule.

use super::Explainer;
use crate::analysis::rules;
use crate::datalog::{Absence, Cell, Engine, Proof, Relation, RuleInfo};
use crate::explain::graph::{Chain, Link, Node};
use crate::explain::{Citation, Inference};

impl Explainer<'_> {
    pub(super) fn fact_of(&self, link: Link) -> (Relation, [u32; 2]) {
        let ends = if link.is_reversed { [link.to, link.from] } else { [link.from, link.to] };
        (rules::USES[link.kind as usize].1, ends.map(|node| self.id(node).raw()))
    }

    /// The user's rule that added a root or reference.
    pub(super) fn rule_behind(&self, relation: Relation, row: &[u32]) -> Option<Citation> {
        let engine = &self.snapshot.solver().first_facts().engine;
        Some(cite(engine.program().rule(engine.proof(relation, row)?.steps.last()?.rule?)))
    }

    /// Runs `rules/reach.dl` on the facts of one chain, so that the proof is of that chain.
    pub(super) fn prove_chain(&self, chain: &Chain) -> Vec<Inference> {
        let mut engine = Engine::new(rules::REACH.clone(), u64::MAX);
        engine.insert(rules::ROOT, &[self.id(chain.start).raw()]);
        for (relation, row) in chain.links.iter().map(|&link| self.fact_of(link)) {
            engine.insert(relation, &row);
        }
        let end = self.id(chain.links.last().map_or(chain.start, |link| link.to));
        let reach = rules::derived(&rules::REACH, "reach");
        let mut inferences = Vec::new();
        if let Some(proof) = engine.run().ok().and_then(|()| engine.proof(reach, &[end.raw()])) {
            self.append_proof(&engine, &proof, &mut inferences);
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
        let (program, first) = (engine.program(), &self.snapshot.solver().first_facts().engine);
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
                && (step.relation == rules::ROOT
                    || rules::USES.iter().any(|mention| mention.1 == step.relation));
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
