//! The edits to terminators that have successors.

use super::body::{Blocks, Writer};
use super::edits::Edits;
use super::fates::Planned;
use crate::formats::mlir::table::Role;
use crate::formats::mlir::tree::Op;
use crate::ir::{EdgeId, OpId, Span};

/// An edge as it will be written.
struct Target<'a> {
    name: &'a [u8],
    values: Vec<Vec<u8>>,
    types: Vec<&'a [u8]>,
}

impl Target<'_> {
    fn custom(&self) -> Vec<u8> {
        if self.values.is_empty() {
            return self.name.to_vec();
        }
        [self.name, b"(", &listed(&self.values), b" : ", &listed(&self.types), b")"].concat()
    }
}

fn listed(items: &[impl std::borrow::Borrow<[u8]>]) -> Vec<u8> {
    items.join(&b", "[..])
}

impl<'a> Writer<'a> {
    fn target(&self, edge: EdgeId, at: u32, blocks: &Blocks<'a>) -> Option<Target<'a>> {
        let Planned { text, syntax, body, plan } = self.planned;
        let block = blocks.by_start.get(&plan.target(body, edge))?;
        let kept = block.args.range().filter(|&def| !self.planned.is_dropped(def));
        // What enters a later part of a block is for the results of an operation that is gone.
        let passed = plan.arguments(body, edge).filter(|_| plan.target(body, edge) == block.id);
        let values = passed.map(|(_, value)| self.spell(value, at).map(Vec::from));
        Some(Target {
            name: text.get(block.name),
            values: values.collect::<Option<_>>()?,
            types: kept.map(|def| text.get(syntax.values.defs[def].ty)).collect(),
        })
    }

    fn has_changed(&self, edge: EdgeId) -> bool {
        let Planned { body, plan, .. } = self.planned;
        let is_dropped = |&param| plan.dropped(param).is_some();
        plan.route(edge) != edge || body.params(body.edges[edge].target).iter().any(is_dropped)
    }

    /// Writes a terminator that keeps all its edges.
    pub fn branch(&mut self, op: &Op, id: OpId, blocks: &Blocks<'a>) {
        let Planned { text, body, .. } = self.planned;
        let edges = body.blocks[body.ops[id].block].edges;
        let mut edits = Edits::new(text);
        self.edit_uses(op.uses, &mut edits);
        if op.role == Role::Invoke {
            self.edit_invoke(op, id, true, &mut edits);
        }
        if !op.is_generic {
            for (edge, successor) in
                edges.iter().zip(&op.successors).filter(|edge| self.has_changed(edge.0))
            {
                if let Some(target) = self.target(edge, op.span.start, blocks) {
                    edits.replace(successor.span, target.custom());
                }
            }
        } else if op.role != Role::Invoke && edges.iter().any(|edge| self.has_changed(edge)) {
            let written = edges.iter().take(op.successors.len());
            let targets = written.filter_map(|edge| self.target(edge, op.span.start, blocks));
            self.edit_generic_branch(op, &targets.collect::<Vec<_>>(), &mut edits);
        }
        self.out.apply(&mut edits.sorted(), u32::MAX);
    }

    fn edit_generic_branch(&self, op: &Op, targets: &[Target<'_>], edits: &mut Edits<'_>) {
        let Planned { text, syntax, .. } = self.planned;
        let own = syntax.values.uses[op.own_uses().range()].iter().map(|used| {
            let value = used.def.and_then(|def| syntax.values.defs[def as usize].value);
            value
                .and_then(|value| self.spell(value, used.span.start))
                .unwrap_or(text.get(used.span).into())
        });
        let passed = targets.iter().flat_map(|target| &target.values).map(|value| value.into());
        let values: Vec<_> = own.chain(passed).collect();
        edits.replace(text.inside(op.parts.operands), listed(&values));

        let own = text.items(op.parts.inputs).take(op.own_uses().len()).map(|ty| text.get(ty));
        let types: Vec<_> =
            own.chain(targets.iter().flat_map(|target| target.types.iter().copied())).collect();
        edits.replace(text.inside(op.parts.inputs), listed(&types));

        for (successor, target) in op.successors.iter().zip(targets) {
            edits.replace(successor.name, target.name);
        }
        let sizes: Vec<_> = targets.iter().map(|target| target.values.len()).collect();
        let Some((&first, others)) = sizes.split_first() else { return };
        edits.resize_groups(&op.parts, |sizes| *sizes = vec![1, first, others.iter().sum()]);
        if let Some(array) = op.parts.attribute(text, "case_operand_segments") {
            edits.set_sizes(array, others);
        }
    }

    /// Edits the call that an `invoke` makes, and in the generic form what it passes to its successors.
    fn edit_invoke(&self, op: &Op, id: OpId, keeps_edges: bool, edits: &mut Edits<'_>) {
        let Planned { body, plan, .. } = self.planned;
        let targets =
            body.blocks[body.ops[id].block].edges.iter().map(|edge| body.edges[edge].target);
        let goes = |&param| !keeps_edges || plan.dropped(param).is_some();
        let passed: Vec<Vec<_>> =
            targets.map(|target| body.params(target).iter().map(goes).collect()).collect();
        let (own, flat) = (op.own_uses().len(), passed.concat());
        self.edit_results(op, edits);
        self.edit_call(op, id, &|at| flat.get(at - own) == Some(&true), edits);
        edits.resize_groups(&op.parts, |sizes| {
            let arguments = own - (body.operands(id).len() - plan.operands(body, id).count());
            let kept = passed.iter().map(|edge| edge.iter().filter(|&&goes| !goes).count());
            let bundles = sizes.get(3).copied();
            *sizes = [arguments]
                .into_iter()
                .chain(kept.filter(|_| keeps_edges))
                .chain(bundles)
                .collect();
        });
    }

    /// Writes, at `place`, a jump along one of a terminator's edges.
    pub fn jump(&mut self, op: &Op, place: Span, edge: EdgeId, blocks: &Blocks<'a>) {
        let text = self.planned.text;
        let Some(target) = self.target(edge, op.span.start, blocks) else { return };
        let name = if op.is_llvm(text) { &b"llvm.br"[..] } else { b"cf.br" };
        let jump = if op.is_generic {
            let (values, types) = (listed(&target.values), listed(&target.types));
            [b"\"", name, b"\"(", &values, b")[", target.name, b"] : (", &types, b") -> ()"]
                .concat()
        } else {
            [name, b" ", &target.custom()].concat()
        };
        self.out.replace(place, &self.with_location(jump, op));
    }

    /// Writes the call of an `invoke` that cannot unwind.
    pub fn call_for_invoke(&mut self, op: &Op, id: OpId) {
        let text = self.planned.text;
        let mut edits = Edits::new(text);
        self.edit_uses(op.own_uses(), &mut edits);
        self.edit_invoke(op, id, false, &mut edits);
        edits.replace(op.name, "llvm.call");
        let mut after = text.cursor(Span { start: op.parts.operands.end, end: op.span.end });
        let end = match op.is_generic {
            true => after.group().map_or(0, |successors| successors.end),
            false => op.successors.last().map_or(0, |successor| successor.span.end),
        };
        edits.delete(op.parts.operands.end, end);
        self.out.apply(&mut edits.sorted(), u32::MAX);
        self.out.copy_to(op.span.end);
    }
}
