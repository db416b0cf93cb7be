//! Applies a plan to the bytes of a body, in three passes: which constructs and branches stay,
//! which operands are still wanted, and then the output.

mod demand;
mod emit;
mod locals;
mod structure;

use fixedbitset::FixedBitSet;

use super::decode::{Code, Sites};
use super::fragment::{Fragment, number_len};
use super::lower::{Trace, lower};
use super::space::{Space, Symbol};
use super::{Module, SCRATCH, symbol};
use crate::formats::{Item, ParseError};
use crate::ir::{Body, Exit, OpFlags, OpId, Opcode, Plan};

pub(super) struct Rewritten {
    pub function: u32,
    /// An entry of the code section, whose size is yet to be filled in.
    pub entry: Fragment<'static>,
    /// The old and new index of each parameter and local that stays, by the old one.
    pub locals: Vec<(u32, u32)>,
    /// The new number of each label.
    pub labels: Vec<Option<u32>>,
    /// Whether each parameter and then each result stays.
    pub signature: Vec<bool>,
}

/// What becomes of an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    /// Control never comes to it.
    Unreachable,
    Omit,
    Keep,
    /// A constant takes its place.
    Fold,
    /// A `local.tee` becomes a `local.set`.
    Set,
    /// It is or becomes a `br` to this frame.
    Jump(u32),
    /// A `br` to this frame, which ends next anyway.
    FallThrough(u32),
}

/// A body, with what is planned for it.
#[derive(Clone, Copy)]
struct Subject<'a> {
    module: &'a Module,
    function: u32,
    code: &'a Code,
    trace: &'a Trace,
    body: &'a Body,
    plan: &'a Plan,
    /// The instructions that control still comes to.
    reached: &'a FixedBitSet,
}

impl Subject<'_> {
    fn is_reached(self, instruction: usize) -> bool {
        self.reached.contains(instruction)
    }

    /// Whether a construct still passes on the values that it did.
    fn keeps_result(self, frame: u32) -> bool {
        self.trace.frames[frame as usize]
            .result
            .is_none_or(|result| self.plan.dropped(result).is_none())
    }
}

/// `None` if the plan changes nothing that is written.
pub(super) fn rewrite(
    module: &Module,
    item: Item<'_>,
    plan: &Plan,
) -> Result<Option<Rewritten>, ParseError> {
    let body = &*item.parsed.lowered.body;
    let Symbol::Item(Space::Function, function) = symbol(item.header) else { return Ok(None) };
    let is_edited = shows(body, plan);
    if !is_edited && !body.blocks.indices().any(|block| plan.is_cut_short(body, block)) {
        return Ok(None);
    }
    SCRATCH.with_borrow_mut(|(code, builder)| {
        let mut trace = Trace::default();
        code.decode(&module.layout, function, item.text, Sites::All)?;
        builder.clear();
        lower(module, function, code, builder, Some(&mut trace));
        let reached = &reached(code, &trace, body, plan);
        let subject = Subject { module, function, code, trace: &trace, body, plan, reached };
        let mut structure = structure::decide(subject);
        let operands = demand::decide(subject, &mut structure).ok_or_else(|| {
            ParseError::new(0, format!("internal error: {} lost an operand", item.header.name))
        })?;
        let original = Fragment::new(item.text, &code.sites[..]);
        let mut entry = Fragment::with_room_for(&original);
        entry.byte(0);
        let locals = locals::declare(subject, &structure.actions, &original, &mut entry)?;
        let labels = emit::emit(subject, &structure, &operands, &locals, &original, &mut entry)?;
        if !is_edited && entry.bytes[1..] == item.text[number_len(item.text)..] {
            return Ok(None);
        }
        entry.seal();
        let params = body.params(Body::ENTRY).iter().map(|&param| plan.dropped(param).is_none());
        let results = (0..body.results as usize).map(|result| !plan.drops_result(result));
        let signature = params.chain(results).collect();
        Ok(Some(Rewritten { function, entry, locals, labels, signature }))
    })
}

fn reached(code: &Code, trace: &Trace, body: &Body, plan: &Plan) -> FixedBitSet {
    let mut reached = FixedBitSet::with_capacity(code.instructions.len());
    let (mut current, mut last_op, mut is_open) = (None, None, false);
    for at in 0..code.instructions.len() {
        if trace.block(at) != current {
            current = trace.block(at);
            is_open = current.is_some_and(|block| plan.has_block(block));
            let cut_short = current.filter(|&block| plan.is_cut_short(body, block));
            last_op =
                cut_short.and_then(|it| body.blocks[it].ops.iter().rfind(|&op| plan.keeps(op)));
        }
        reached.set(at, is_open);
        is_open &= last_op.is_none() || trace.op(at) != last_op;
    }
    reached
}

/// Whether the plan touches anything but what lowering made up.
fn shows(body: &Body, plan: &Plan) -> bool {
    let is_written = |op: OpId| !body.ops[op].flags.contains(OpFlags::IMPLICIT);
    let loses_argument = |op: OpId| {
        matches!(body.ops[op].opcode, Opcode::Call(_))
            && (0..body.operands(op).len()).any(|position| plan.drops_operand(body, op, position))
    };
    plan.drops_result(0)
        || body
            .ops
            .indices()
            .any(|op| plan.removal(op).is_some() && is_written(op) || loses_argument(op))
        || body.values.indices().any(|value| plan.dropped(value).is_some())
        || (body.blocks.indices())
            .any(|block| plan.exit(block) != Exit::AsRead && is_written(body.terminator(block)))
}
