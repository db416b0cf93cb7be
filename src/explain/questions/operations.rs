//! Why one operation stays or goes.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;

use super::Explainer;
use super::locate::Locator;
use crate::analysis::Level;
use crate::analysis::local::cfg::Cfg;
use crate::analysis::local::function_graph::FunctionGraph;
use crate::analysis::local::liveness::{self, Assume, Dependences};
use crate::analysis::view::View;
use crate::explain::graph::Node;
use crate::explain::{Need, Operation, OperationStep};
use crate::ir::{BodyFlags, Def, Effects, Lowered, OpFlags, Opcode, Removal, Span};
use crate::{Error, ErrorKind};

/// An operation or phi that stands in the text.
#[derive(Clone, Copy)]
pub struct Part {
    node: liveness::Node,
    span: Span,
}

fn parts(lowered: &Lowered) -> impl Iterator<Item = Part> {
    let ops = lowered.spans.ops.iter_enumerated();
    let written = ops.filter(|&(op, _)| !lowered.body.ops[op].flags.contains(OpFlags::IMPLICIT));
    let ops = written.map(|(op, &span)| Part { node: liveness::Node::Op(op), span });
    let phis = lowered.spans.phis.iter();
    ops.chain(phis.map(|&(phi, span)| Part { node: liveness::Node::Value(phi), span }))
}

impl Explainer<'_> {
    /// The innermost part at an offset into a symbol's text.
    pub(super) fn part_at(&self, node: Node, offset: usize) -> Option<Part> {
        let parts = parts(self.lowered(node));
        let around = parts.filter(|part| part.span.range().contains(&offset));
        around.min_by_key(|part| part.span.range().len())
    }

    /// The outermost part that starts on a line, or else the innermost one that covers it.
    pub(super) fn part_on_line(
        &self,
        name: &str,
        line: u32,
    ) -> Result<(Node, Option<Part>), Error> {
        let file = self.snapshot.file_named(name)?;
        let lines = |locator: &Locator<'_>, span: Span| {
            let last = span.end.saturating_sub(1).max(span.start);
            Some((locator.line(span.start as usize)?, locator.line(last as usize)?))
        };
        let mut holder = None;
        for node in self.all().filter(|&node| self.file_of(node) == file) {
            let locator = self.locator(node);
            let on_line = parts(locator.lowered).filter_map(|part| {
                let (first, last) = lines(&locator, part.span)?;
                (first..=last.max(first)).contains(&line).then(|| (line - first, part))
            });
            let best =
                on_line.min_by_key(|(above, part)| (*above, Reverse(part.span.range().len())));
            if let Some((_, part)) = best {
                return Ok((node, Some(part)));
            }
            let extent = lines(&locator, locator.extent());
            let covers = extent.is_some_and(|(first, last)| (first..=last).contains(&line));
            holder = holder.or(covers.then_some((node, None)));
        }
        holder.ok_or_else(|| {
            Error::new(format!("no symbol stands on line {line}"))
                .of_kind(ErrorKind::NotFound)
                .in_file(name)
        })
    }

    pub(super) fn why_part(&self, node: Node, part: Part) -> Operation {
        let (locator, level) = (self.locator(node), self.snapshot.solver().level());
        let step = |span: Span, need| OperationStep {
            text: locator.quote(span),
            location: locator.at(span.start as usize),
            need,
        };
        let alone = |removed, need| Operation { removed, path: vec![step(part.span, need)] };
        let Some(state) = self.final_state(node) else { return alone(None, None) };
        let (lowered, mut removed) = (locator.lowered, None);
        state.final_plan().for_each_removal(lowered, |removal, reason| {
            if removal == Removal::Operation(part.span) {
                removed = Some(reason);
            }
        });
        if removed.is_some() {
            return alone(removed, None);
        }
        if level == Level::Functions || state.body.flags.contains(BodyFlags::FROZEN) {
            return alone(None, Some(Need::Untouched));
        }
        match needs(&state.view(), lowered, part) {
            Some(chain) => {
                let path = chain.into_iter().map(|(span, need)| step(span, Some(need)));
                Operation { removed, path: path.collect() }
            }
            None => alone(None, Some(Need::Structure)),
        }
    }
}

/// A shortest derivation by `rules/live.dl`, without the nodes that have no text.
fn needs(view: &View<'_>, lowered: &Lowered, wanted: Part) -> Option<Vec<(Span, Need)>> {
    let graph = FunctionGraph::new(view, Arc::new(Cfg::new(view)));
    let mut dependences = Dependences::new(view, &graph, Assume::Needed);
    let mut found_by: Vec<Option<(Option<u32>, Need)>> = vec![None; dependences.nodes()];
    let (mut next, mut pending) = (Vec::new(), VecDeque::new());
    let mut find =
        |next: &mut Vec<u32>, pending: &mut VecDeque<u32>, by, need: &dyn Fn(u32) -> Need| {
            for number in next.drain(..) {
                found_by[number as usize].get_or_insert_with(|| {
                    pending.push_back(number);
                    (by, need(number))
                });
            }
        };
    dependences.critical(&mut next);
    find(&mut next, &mut pending, None, &|number| own_need(view, &graph, dependences.node(number)));
    while let Some(user) = pending.pop_front() {
        dependences.used_by(user, &mut next);
        find(&mut next, &mut pending, Some(user), &|_| Need::Used);
        dependences.controlled_by(user, &mut next);
        find(&mut next, &mut pending, Some(user), &|_| Need::Controls);
    }

    let mut spans = vec![None; dependences.nodes()];
    parts(lowered).for_each(|part| spans[dependences.number(part.node) as usize] = Some(part.span));
    let (mut chain, mut at) = (Vec::new(), Some(dependences.number(wanted.node)));
    while let Some(number) = at {
        let (by, need) = found_by[number as usize]?;
        // A chain must start with its reason, even at an operation that the reader made up.
        let made_up = match dependences.node(number) {
            liveness::Node::Op(op) if by.is_none() => Some(lowered.spans.ops[op]),
            liveness::Node::Value(value) if by.is_none() => match view.body.values[value].def {
                Def::Param(block, _) => Some(lowered.spans.ops[view.body.terminator(block)]),
                _ => None,
            },
            _ => None,
        };
        match (spans[number as usize].or(made_up), chain.last_mut()) {
            (Some(span), _) => chain.push((span, need)),
            // What a branch without text tests stands in for that branch.
            (None, Some((_, tested))) if need == Need::Controls => *tested = need,
            (None, _) => {}
        }
        at = by;
    }
    chain.reverse();
    Some(chain)
}

fn own_need(view: &View<'_>, graph: &FunctionGraph, node: liveness::Node) -> Need {
    const BY_EFFECT: [(Effects, Need); 4] = [
        (Effects::WRITE, Need::Writes),
        (Effects::TRAP, Need::Traps),
        (Effects::UNWIND, Need::Unwinds),
        (Effects::DIVERGE, Need::Diverges),
    ];
    let liveness::Node::Op(op) = node else { return Need::Structure };
    let block = view.body.ops[op].block;
    let ends_block = op == view.body.terminator(block);
    let by_effect = BY_EFFECT.iter().find(|(effect, _)| view.effects(op).contains(*effect));
    match (by_effect, view.body.ops[op].opcode) {
        (Some(&(_, need)), _) => need,
        (_, Opcode::Return | Opcode::Stop) => Need::Leaves,
        (_, Opcode::Catch) => Need::Unwinds,
        _ if ends_block && graph.cfg.closes_endless_loop(view, block) => Need::Diverges,
        _ => Need::Structure,
    }
}
