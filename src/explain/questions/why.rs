//! Why a symbol or operation is live or dead.

use super::Explainer;
use super::operations::Part;
use crate::Error;
use crate::explain::graph::{Node, Tree};
use crate::explain::{Explanation, Search, Subject, Why};

impl Explainer<'_> {
    /// Why something stays or goes. It is an error if the subject matches nothing.
    pub fn why(&self, subject: Subject<'_>, search: &Search) -> Result<Explanation, Error> {
        let (nodes, part) = match subject {
            Subject::Name(name) => (self.select(name)?, None),
            Subject::SymbolAt(file, offset) => (vec![self.node_at(file, offset)?.0], None),
            Subject::Line(file, line) => {
                let (node, part) = self.part_on_line(file, line)?;
                (vec![node], part)
            }
            Subject::OperationAt(file, offset) => {
                let (node, within) = self.holder_of(file, offset)?;
                (vec![node], self.part_at(node, within))
            }
        };
        self.explanation(nodes, part, search)
    }

    /// `nodes` is not empty.
    pub(super) fn explanation(
        &self,
        mut nodes: Vec<Node>,
        part: Option<Part>,
        search: &Search,
    ) -> Result<Explanation, Error> {
        let avoided = self.select_all(&search.without)?;
        let tree = self.graph().avoiding(|node| avoided[node as usize]);
        nodes.sort_by_key(|&node| (!self.is_live(node), tree.depth(node).unwrap_or(u32::MAX)));
        let live = &nodes[..nodes.partition_point(|&node| self.is_live(node))];
        let (sites, warnings) = self.sites(live, &avoided, search)?;

        let why = |&node: &Node| self.why_symbol(node, &tree, &avoided, search);
        let mut nearest = why(&nodes[0]);
        if let Some(part) = part {
            let operation = self.why_part(nodes[0], part);
            nearest.live &= operation.removed.is_none();
            nearest.operation = Some(operation);
        }
        Ok(Explanation {
            nearest,
            others: nodes.iter().take(search.limit).skip(1).map(why).collect(),
            matches: nodes.len(),
            live_matches: live.len(),
            sites,
            warnings,
        })
    }

    fn why_symbol(&self, node: Node, tree: &Tree, avoided: &[bool], search: &Search) -> Why {
        let chains = match tree.chain_to(node) {
            Some(first) if search.paths > 1 => {
                self.graph().detours(first, search.paths - 1, |node| avoided[node as usize])
            }
            first => first.into_iter().collect(),
        };
        let mut stepper = self.stepper();
        let mut paths = chains.iter().map(|chain| stepper.steps(chain));
        let proof = chains.first().filter(|_| search.proof).map(|chain| self.prove_chain(chain));
        Why {
            symbol: self.symbol(node),
            definition: self.locator(node).definition(),
            live: self.is_live(node),
            path: paths.next().unwrap_or_default(),
            other_paths: paths.collect(),
            dead: (!self.is_live(node)).then(|| self.deadness(node, search.limit)),
            operation: None,
            proof: proof.unwrap_or_default(),
        }
    }
}
