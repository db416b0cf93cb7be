//! Numbers and declares the locals that stay.

use std::ops::Range;

use wasmparser::Result;

use super::{Action, Subject};
use crate::formats::wasm::decode::Instruction;
use crate::formats::wasm::fragment::{Fragment, number_len};
use crate::formats::wasm::sites::Scanner;
use crate::formats::wasm::write::signature_types;
use crate::ir::Body;

/// Writes the declarations, and gives the old and new index of all that stay, by the old one.
/// A parameter that goes but still serves as a variable becomes a local.
pub(super) fn declare(
    subject: Subject<'_>,
    actions: &[Action],
    original: &Fragment<'_>,
    out: &mut Fragment<'_>,
) -> Result<Vec<(u32, u32)>> {
    let Subject { module, function, body, plan, .. } = subject;
    let (params, used) = (body.params(Body::ENTRY), used(subject, actions));
    let is_param = |&index: &u32| plan.dropped(params[index as usize]).is_none();
    let (former_params, locals) =
        used.split_at(used.partition_point(|&index| (index as usize) < params.len()));
    let demoted: Vec<u32> =
        former_params.iter().copied().filter(|index| !is_param(index)).collect();

    let mut types = Vec::with_capacity(locals.len());
    let declarations = declarations(original, params.len() as u32)?;
    for &index in locals {
        let (_, range) = &declarations[declarations.partition_point(|&(end, _)| end <= index)];
        types.push(original.part(range.clone()));
    }
    if !demoted.is_empty() {
        let signature = signature_types(&module.layout, function)?;
        types.extend(demoted.iter().map(|&index| signature[index as usize].clone()));
    }
    let groups: Vec<_> = types.chunk_by(|a, b| a.bytes == b.bytes).collect();
    out.encode(groups.len());
    for group in groups {
        out.encode(group.len());
        out.append(&group[0]);
    }

    let order =
        (0..params.len() as u32).filter(is_param).chain(locals.iter().copied()).chain(demoted);
    let mut numbers: Vec<_> = order.zip(0..).collect();
    numbers.sort_unstable();
    Ok(numbers)
}

/// The indices that the output names, ascending.
fn used(subject: Subject<'_>, actions: &[Action]) -> Vec<u32> {
    let mut is_used = vec![false; subject.code.locals.len()];
    for (&instruction, action) in subject.code.instructions.iter().zip(actions) {
        if let Instruction::LocalGet(id) | Instruction::LocalSet(id) | Instruction::LocalTee(id) =
            instruction
        {
            is_used[id as usize] |= matches!(action, Action::Keep | Action::Set);
        }
    }
    let locals = subject.code.locals.iter().zip(is_used);
    let mut used: Vec<_> = locals.filter(|&(_, used)| used).map(|(local, _)| local.index).collect();
    used.sort_unstable();
    used
}

/// For each run of locals as read: the index after its last, and where its type stands.
fn declarations(original: &Fragment<'_>, mut end: u32) -> Result<Vec<(u32, Range<usize>)>> {
    let mut runs = Vec::new();
    Scanner::new(&original.bytes, number_len(&original.bytes), &mut Vec::new()).each(
        |scanner| {
            end += scanner.reader.read_var_u32()?;
            runs.push((end, scanner.type_range()?));
            Ok(())
        },
    )?;
    Ok(runs)
}
