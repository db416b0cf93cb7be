//! Chains that may go through indirect calls and callbacks, for questions with `--from`.

use super::{Explainer, cached};
use crate::Error;
use crate::analysis::graph::Lists;
use crate::analysis::module::calls::{Likelihood, PossibleCall, PossibleCalls};
use crate::explain::graph::{Basis, Link, Node, Tree};
use crate::ir::UseKind;

/// All that can lead to some symbols.
pub struct Behind<'a> {
    pub tree: Tree,
    possible: &'a PossibleCalls,
    likelihood: Likelihood,
    /// For each set of targets, the member that is nearest to those symbols.
    nearest: Vec<Option<Node>>,
}

impl Explainer<'_> {
    pub(super) fn possible_calls(&self) -> Result<&PossibleCalls, Error> {
        let find = || {
            let header = |id| {
                Some(self.snapshot.header(id)).filter(|_| !self.snapshot.stands_for_another(id))
            };
            Ok(PossibleCalls::new(self.snapshot.solver(), &header)?)
        };
        cached(&self.possible_calls, find).as_ref().map_err(Error::clone)
    }

    /// Follows the references backwards from `ends`, and the calls that are at least this likely.
    pub(super) fn behind(
        &self,
        ends: &[Node],
        avoided: &[bool],
        likelihood: Likelihood,
    ) -> Result<Behind<'_>, Error> {
        let possible = self.possible_calls()?;
        let members = possible.sets.iter().zip(0..);
        let members = members.flat_map(|(set, at)| set.iter().map(move |&id| (self.nodes[id], at)));
        let sets_with = Lists::new(self.ids.len(), members);
        let calls = possible.calls.iter().filter(|call| call.likelihood <= likelihood);
        let callers =
            Lists::new(possible.sets.len(), calls.map(|it| (it.targets, self.nodes[it.caller])));
        let mut nearest = vec![None; possible.sets.len()];
        let calls_of = |to: Node| {
            let mut links = Vec::new();
            for &set in sets_with.get(to) {
                if *nearest[set as usize].get_or_insert(to) == to {
                    links.extend(callers.get(set).iter().map(|&from| possible_link(from, to)));
                }
            }
            links
        };
        let tree = self.graph().backwards(ends, |node| avoided[node as usize], calls_of);
        Ok(Behind { tree, possible, likelihood, nearest })
    }

    /// A symbol's possible calls that lead on, each with its offset in the symbol's text.
    pub(super) fn possible_steps(
        &self,
        holder: Node,
        behind: &Behind<'_>,
    ) -> Vec<(Link, Option<usize>)> {
        let spans = &self.lowered(holder).spans;
        let mut steps = Vec::new();
        for same_call in behind.possible.of(self.id(holder)).chunk_by(|a, b| a.op == b.op) {
            let target = |call: &PossibleCall| {
                behind.nearest[call.targets as usize]
                    .filter(|_| call.likelihood <= behind.likelihood)
            };
            let targets = same_call.iter().filter_map(target);
            let Some(to) = targets.min_by_key(|&to| behind.tree.depth(to)) else { continue };
            let offsets = match same_call[0].op {
                Some(op) => vec![Some(spans.ops[op].start)],
                None if spans.indirect_calls.is_empty() => vec![None],
                None => spans.indirect_calls.iter().copied().map(Some).collect(),
            };
            steps.extend(
                offsets.into_iter().map(|at| (possible_link(holder, to), at.map(|at| at as usize))),
            );
        }
        steps
    }
}

fn possible_link(from: Node, to: Node) -> Link {
    Link::new(from, to, UseKind::Possible, Basis::Mention)
}

/// What would have to be so for a chain that is no more likely than this.
pub fn condition(likelihood: Likelihood) -> &'static str {
    match likelihood {
        Likelihood::Stated | Likelihood::Possible => "calls through pointers count, as with --from",
        Likelihood::IfCast => "a function is called through a pointer of another type",
        Likelihood::IfNamed => "outside code calls a root by its name",
        Likelihood::IfOpaque => "assembly or an unknown operation calls its operand",
    }
}
