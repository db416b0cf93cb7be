//! The edits to an operation that stays: to its results, its uses, and its lists of types.

use std::borrow::Cow;

use super::body::Writer;
use super::constants::Style;
use super::edits::{Dropped, Edits};
use super::fates::Planned;
use crate::formats::mlir::table::Role;
use crate::formats::mlir::text::is_empty;
use crate::formats::mlir::tree::{Indices, Op};
use crate::ir::{BlockId, Constant, Def, OpId, Opcode, Span, ValueId};

impl<'a> Writer<'a> {
    pub fn kept(&mut self, op: &'a Op) {
        let mut edits = self.edits(op).sorted();
        for region in &op.regions {
            self.out.apply(&mut edits, region.span.start);
            if op.is_structured() {
                self.region(region);
            } else {
                region.blocks.iter().flat_map(|block| &block.ops).for_each(|op| self.operation(op));
            }
        }
        self.out.apply(&mut edits, u32::MAX);
    }

    fn edits(&mut self, op: &Op) -> Edits<'a> {
        let mut edits = Edits::new(self.planned.text);
        self.edit_results(op, &mut edits);
        if op.role == Role::Debug && op.id.is_none() {
            self.edit_debug_uses(op, &mut edits);
        } else {
            self.edit_uses(op.uses, &mut edits);
        }
        let Planned { body, plan, .. } = self.planned;
        match (op.role, op.id) {
            (Role::Call, Some(id)) => self.edit_call(op, id, &|_| false, &mut edits),
            (Role::Return, Some(id)) => {
                self.drop_listed(op, 0, &|at| plan.drops_operand(body, id, at), &mut edits)
            }
            (Role::Yield | Role::Condition, Some(id)) => {
                let target = body.blocks[body.ops[id].block]
                    .edges
                    .first()
                    .map(|edge| body.edges[edge].target);
                let skipped = usize::from(op.role == Role::Condition);
                self.drop_listed(op, skipped, &|at| self.drops_param(target, at), &mut edits);
            }
            (Role::If | Role::IndexSwitch | Role::For | Role::While | Role::Loop, _) => {
                self.edit_structured(op, &mut edits)
            }
            _ => {}
        }
        edits
    }

    pub fn drops_param(&self, block: Option<BlockId>, position: usize) -> bool {
        let param = block.and_then(|block| self.planned.body.params(block).get(position));
        param.is_some_and(|&param| self.planned.plan.dropped(param).is_some())
    }

    pub fn edit_results(&self, op: &Op, edits: &mut Edits<'_>) {
        let can_drop = !matches!(op.role, Role::Regions(_));
        let is_dropped = |def| can_drop && self.planned.is_dropped(def);
        if !op.results.range().any(|def| is_dropped(def) || self.names.has_changed(def)) {
            return;
        }
        let groups =
            op.results.range().filter(|&def| !is_dropped(def)).map(|def| self.names.group(def));
        let groups: Vec<_> = (groups.filter(|&(_, position, _)| position == 0))
            .map(|(name, _, count)| match count {
                1 => name.to_vec(),
                _ => [name, format!(":{count}").as_bytes()].concat(),
            })
            .collect();
        let equals = if groups.is_empty() { &b""[..] } else { b" = " };
        let span = Span { end: op.name.start - u32::from(op.is_generic), ..op.span };
        edits.replace(span, [&groups.join(&b", "[..]), equals].concat());
    }

    /// How a use of a value at an offset is written.
    pub fn spell(&self, value: ValueId, at: u32) -> Option<Cow<'_, [u8]>> {
        let value = self.names.resolve(value);
        match self.constants.names.get(&value) {
            Some(name) => Some(name.into()),
            None => self.names.def_at(value, at).map(|def| self.names.spell(def)),
        }
    }

    pub fn edit_uses(&self, uses: Indices, edits: &mut Edits<'_>) {
        let values = &self.planned.syntax.values;
        for used in &values.uses[uses.range()] {
            let Some(def) = used.def.map(|def| def as usize) else { continue };
            let Some(value) = values.defs[def].value else { continue };
            let (new, is_folded) =
                (self.names.resolve(value), self.planned.plan.folded(value).is_some());
            if (is_folded || new != value || self.names.has_changed(def))
                && self.constants.is_defined(self.planned, new)
                && let Some(name) = self.spell(value, used.span.start)
            {
                edits.replace(used.span, name);
            }
        }
    }

    /// Debug info for a value that is gone gets its constant, or else poison.
    fn edit_debug_uses(&mut self, op: &Op, edits: &mut Edits<'_>) {
        let Planned { text, syntax, body, .. } = self.planned;
        let Some(used) = op.uses.get(0).map(|used| syntax.values.uses[used]) else { return };
        let Some(value) = used.def.and_then(|def| syntax.values.defs[def as usize].value) else {
            return;
        };
        let value = self.names.resolve(value);
        if self.constants.is_defined(self.planned, value) {
            self.edit_uses(op.uses, edits);
            return;
        }
        let (style, name) =
            (Style { is_llvm: true, is_generic: op.is_generic }, self.names.fresh(b"%gone"));
        let ty = if op.is_generic { text.inside(op.parts.inputs) } else { op.parts.types };
        let stand_in = match self.constant_of(value) {
            Some(constant) => style.constant(&name, constant, body.values[value].ty),
            None => style.nullary(&name, "llvm.mlir.poison", text.get(ty)),
        };
        self.out.insert_before(op.span.start, &stand_in);
        edits.replace(used.span, name);
    }

    fn constant_of(&self, value: ValueId) -> Option<&'a Constant> {
        let Planned { body, plan, .. } = self.planned;
        let folded = plan.folded(value).filter(|folded| !matches!(folded, Constant::Address(_)));
        folded.or_else(|| match body.values[value].def {
            Def::Result(op) if body.ops[op].opcode == Opcode::Copy => {
                match body.values[body.operands(op)[0]].def {
                    Def::Constant(constant) => Some(&body.constants[constant]),
                    _ => None,
                }
            }
            _ => None,
        })
    }

    /// Drops from the operands of a terminator such as `return %a, %b : i32, i32`, past the `skipped` first.
    fn drop_listed(&self, op: &Op, skipped: usize, dropped: Dropped<'_>, edits: &mut Edits<'_>) {
        let listed = &self.planned.syntax.values.uses[op.uses.skip(skipped).range()];
        if !(0..listed.len()).any(dropped) {
            return;
        }
        if op.is_generic {
            return drop_operands(op, &|at| at >= skipped && dropped(at - skipped), edits);
        }
        edits.drop_from(edits.text.bare_items(op.parts.types), dropped);
        if edits.drop_from(listed.iter().map(|used| used.span), dropped) {
            edits.delete_clause(Span { start: listed[0].span.start, end: op.parts.types.end });
        }
    }

    /// `passed` are the operands that go among those of an `invoke`'s successors.
    pub fn edit_call(&self, op: &Op, id: OpId, passed: Dropped<'_>, edits: &mut Edits<'_>) {
        let Planned { body, plan, .. } = self.planned;
        let (count, results) = (op.own_uses().len(), body.ops[id].results);
        let is_direct = body.operands(id).len() > count;
        let argument = |at: usize| is_direct && at < count && plan.drops_operand(body, id, at + 1);
        let result =
            |at: usize| results.get(at).is_some_and(|result| plan.dropped(result).is_some());
        let dropped = (0..count).filter(|&at| argument(at)).count();
        if op.role == Role::Call && dropped == 0 && !(0..results.len()).any(result) {
            return;
        }
        drop_operands(
            op,
            &|at| if at < count { argument(at) } else { op.is_generic && passed(at) },
            edits,
        );
        edits.drop_outputs(op.parts.outputs, &result);
        edits.drop_attributes(&op.parts, &argument, &result);
        if op.role == Role::Call {
            edits.resize_groups(&op.parts, |sizes| {
                sizes.iter_mut().take(1).for_each(|size| *size = count - dropped)
            });
        }
    }

    fn edit_structured(&self, op: &Op, edits: &mut Edits<'_>) {
        let text = self.planned.text;
        let result = |at: usize| self.drops_param(op.join, at);
        let count = op.join.map_or(0, |join| self.planned.body.params(join).len());
        let dropped = (0..count).filter(|&at| result(at)).count();
        if op.role == Role::Loop && !op.is_generic {
            edits.drop_items(op.parts.operands, &result);
            if edits.drop_from(text.bare_items(op.parts.types), &result) {
                edits.delete(op.parts.operands.end, op.parts.types.end);
            }
            return;
        }
        if matches!(op.role, Role::While | Role::Loop) {
            let before = op.regions[0].blocks[0].id;
            drop_operands(op, &|at| self.drops_param(Some(before), at), edits);
            return edits.drop_outputs(op.parts.outputs, &result);
        }
        if dropped == 0 {
            return;
        }
        if op.is_generic {
            if op.role == Role::For {
                let bounds = op.uses.len() - count;
                drop_operands(op, &|at| at >= bounds && result(at - bounds), edits);
                edits.resize_groups(&op.parts, |sizes| {
                    sizes.last_mut().into_iter().for_each(|size| *size = count - dropped)
                });
            }
            return edits.drop_outputs(op.parts.outputs, &result);
        }
        let (mut clause, outputs) = (op.parts.types, op.parts.outputs);
        if op.role == Role::For && !is_empty(op.parts.operands) {
            edits.drop_items(op.parts.operands, &result);
            let keyword = text.tokens(op.head()).find(|&token| text.get(token) == b"iter_args");
            clause.start = keyword.unwrap_or(clause).start;
        }
        let outputs = if op.role == Role::IndexSwitch { outputs } else { text.inside(outputs) };
        if edits.drop_from(text.bare_items(outputs), &result) {
            edits.delete_clause(clause);
        }
    }
}

/// Drops from the operands in parentheses, and from the inputs of the function type.
fn drop_operands(op: &Op, dropped: Dropped<'_>, edits: &mut Edits<'_>) {
    edits.drop_items(op.parts.operands, dropped);
    edits.drop_items(op.parts.inputs, dropped);
}
