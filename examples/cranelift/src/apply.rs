//! Makes whylive's edits to Cranelift's IR.

use std::collections::HashMap;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{
    Block, Function, Inst, InstBuilder, InstructionData, Opcode, Value, types,
};
use whylive::build::{Edit, Program};

use crate::describe::callee_name;

pub fn apply(functions: &mut Vec<Function>, program: &Program) {
    let all: HashMap<_, _> = program.edits().map(|it| (&it.name[..], &it.edits[..])).collect();
    let edits =
        |function: &Function| all.get(&function.name.to_string()[..]).copied().unwrap_or(&[]);
    functions.retain(|function| edits(function) != [Edit::RemoveSymbol]);

    // A call takes its results from its callee's signature, so all signatures change first.
    let mut signatures = HashMap::new();
    for function in functions.iter_mut() {
        let (edits, before) = (edits(function), function.signature.clone());
        edit_signature(function, edits);
        signatures.extend(
            (function.signature != before)
                .then(|| (function.name.to_string(), function.signature.clone())),
        );
    }
    for function in functions {
        for callee in function.dfg.ext_funcs.keys() {
            if let Some(signature) =
                signatures.get(&callee_name(function, &function.dfg.ext_funcs[callee]))
            {
                function.dfg.ext_funcs[callee].signature =
                    function.import_signature(signature.clone());
            }
        }
        edit_body(function, edits(function));
    }
}

fn edit_signature(function: &mut Function, edits: &[Edit]) {
    // Backwards, so that each position still means what it did.
    for edit in edits.iter().rev() {
        match *edit {
            Edit::DropParameter { block: id, position }
                if function.layout.entry_block() == Some(block(id)) =>
            {
                function.signature.params.remove(position);
            }
            Edit::DropFunctionResult { position } => {
                _ = function.signature.returns.remove(position)
            }
            _ => {}
        }
    }
}

fn edit_body(function: &mut Function, edits: &[Edit]) {
    let (mut replacements, mut dropped_results) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    for edit in edits {
        match *edit {
            Edit::ReplaceByValue { value: id, by } => _ = replacements.insert(value(id), value(by)),
            Edit::ReplaceByConstant { value: id, bits } => {
                replacements.insert(value(id), constant_like(function, value(id), bits));
            }
            Edit::RemoveOp { op } => function.layout.remove_inst(inst(op)),
            Edit::RemoveBlock { block: id } => function.layout.remove_block_and_insts(block(id)),
            Edit::TakeEdge { op, edge } => {
                let dfg = &mut function.dfg;
                let destination = dfg.insts[inst(op)]
                    .branch_destination(&dfg.jump_tables, &dfg.exception_tables)[edge];
                dfg.insts[inst(op)] = InstructionData::Jump { opcode: Opcode::Jump, destination };
            }
            Edit::DropResult { op, position } => {
                dropped_results.entry(inst(op)).or_default().push(position)
            }
            _ => {}
        }
    }
    let (layout, dfg) = (&function.stencil.layout, &mut function.stencil.dfg);
    let insts: Vec<_> = layout.blocks().flat_map(|block| layout.block_insts(block)).collect();
    for &inst in &insts {
        dfg.map_inst_values(inst, |value| replacements.get(&value).copied().unwrap_or(value));
    }
    for (call, dropped) in dropped_results {
        let results = dfg.inst_results(call).iter().enumerate();
        let kept: Vec<_> =
            results.filter(|(at, _)| !dropped.contains(at)).map(|(_, &it)| Some(it)).collect();
        dfg.detach_inst_results(call);
        dfg.make_inst_results_reusing(call, types::INVALID, kept.into_iter());
    }
    for edit in edits.iter().rev() {
        match *edit {
            Edit::DropOperand { op, position } => match &mut dfg.insts[inst(op)] {
                InstructionData::Call { args, .. } | InstructionData::MultiAry { args, .. } => {
                    args.remove(position, &mut dfg.value_lists);
                }
                _ => unreachable!("only calls and returns lose operands"),
            },
            Edit::DropParameter { block: id, position } => {
                dfg.remove_block_param(dfg.block_params(block(id))[position]);
                for &inst in &insts {
                    for edge in dfg.insts[inst]
                        .branch_destination_mut(&mut dfg.jump_tables, &mut dfg.exception_tables)
                    {
                        if edge.block(&dfg.value_lists) == block(id) {
                            edge.remove(position, &mut dfg.value_lists);
                        }
                    }
                }
            }
            _ => {}
        }
    }
}

/// Defines a constant at the top of the function, where it dominates every use.
fn constant_like(function: &mut Function, model: Value, bits: u64) -> Value {
    let (ty, entry) = (function.dfg.value_type(model), function.layout.entry_block());
    let mut cursor =
        FuncCursor::new(function).at_first_insertion_point(entry.expect("it has a body"));
    match ty {
        types::F32 => cursor.ins().f32const(Ieee32::with_bits(bits as u32)),
        types::F64 => cursor.ins().f64const(Ieee64::with_bits(bits)),
        _ => cursor.ins().iconst(ty, bits.cast_signed()),
    }
}

fn block(id: u64) -> Block {
    Block::from_u32(id as u32)
}

fn inst(id: u64) -> Inst {
    Inst::from_u32(id as u32)
}

fn value(id: u64) -> Value {
    Value::from_u32(id as u32)
}
