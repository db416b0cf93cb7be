//! From Cranelift's IR to whylive's builder. The ids are Cranelift's own entity numbers.

use std::collections::BTreeMap;

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{self, AbiParam, Inst, InstructionData, Opcode, Value, types};
use whylive::build::{Effect, Function, Op, Symbol, Type};

use crate::Result;

/// The ids from here on are of operations and values that Cranelift does not have.
const MADE_UP: u64 = 1 << 32;

pub fn symbols(
    functions: &[ir::Function],
    is_root: impl Fn(&ir::Function) -> bool,
) -> Result<Vec<Symbol>> {
    let mut symbols = BTreeMap::new();
    for function in functions {
        for callee in function.dfg.ext_funcs.values() {
            let (name, signature) =
                (callee_name(function, callee), &function.dfg.signatures[callee.signature]);
            let (parameters, results) = (types_of(&signature.params), types_of(&signature.returns));
            let declaration =
                || Symbol::external_function(&name, &parameters, &results, &Effect::all());
            symbols.entry(name.clone()).or_insert_with(declaration);
        }
        symbols.insert(function.name.to_string(), describe(function, is_root(function))?);
    }
    Ok(symbols.into_values().collect())
}

pub fn callee_name(caller: &ir::Function, callee: &ir::ExtFuncData) -> String {
    callee.name.display(Some(&caller.params)).to_string()
}

fn type_of(ty: ir::Type) -> Type {
    match ty {
        types::I8 | types::I16 | types::I32 | types::I64 => Type::Int(ty.bits()),
        types::F32 => Type::F32,
        types::F64 => Type::F64,
        _ => Type::Other(ty.index() as u32),
    }
}

fn types_of(list: &[AbiParam]) -> Vec<Type> {
    list.iter().map(|it| type_of(it.value_type)).collect()
}

fn ids(values: impl IntoIterator<Item = Value>) -> Vec<u64> {
    values.into_iter().map(|value| value.as_u32().into()).collect()
}

fn describe(function: &ir::Function, is_root: bool) -> Result<Symbol> {
    let (dfg, layout) = (&function.dfg, &function.layout);
    if function.global_values.values().any(|it| matches!(it, ir::GlobalValueData::Symbol { .. })) {
        return Err("this example does not follow global values that name symbols".into());
    }
    let typed = |values: &[Value]| {
        Vec::from_iter(values.iter().map(|&it| (it.as_u32().into(), type_of(dfg.value_type(it)))))
    };
    let mut built =
        Function::new(function.name.to_string(), &types_of(&function.signature.returns));
    if is_root {
        built = built.exported();
    }
    for block in layout.blocks() {
        built.block(block.as_u32().into(), &typed(dfg.block_params(block)));
        for inst in layout.block_insts(block) {
            let (id, mut operands) =
                (u64::from(inst.as_u32()), ids(dfg.inst_args(inst).iter().copied()));
            if let InstructionData::FuncAddr { func_ref, .. } = dfg.insts[inst] {
                let address = Op::Address(callee_name(function, &dfg.ext_funcs[func_ref]));
                built.op(MADE_UP + id, address, &[], &[(MADE_UP + id, Type::Pointer)]);
                operands.push(MADE_UP + id);
            }
            let op = meaning(function, inst, &mut operands)?;
            built.op(id, op, &operands, &typed(dfg.inst_results(inst)));
            for edge in dfg.insts[inst].branch_destination(&dfg.jump_tables, &dfg.exception_tables)
            {
                let arguments = ids(edge.args(&dfg.value_lists).filter_map(|it| it.as_value()));
                built.edge(edge.block(&dfg.value_lists).as_u32().into(), &arguments);
            }
        }
    }
    Ok(built.finish()?)
}

fn meaning(function: &ir::Function, inst: Inst, operands: &mut [u64]) -> Result<Op> {
    let (dfg, data) = (&function.dfg, function.dfg.insts[inst]);
    let mut values = dfg.inst_args(inst).iter().chain(dfg.inst_results(inst));
    let is_on_integers = values.all(|&it| matches!(type_of(dfg.value_type(it)), Type::Int(_)));
    Ok(match (data, data.opcode()) {
        (InstructionData::Call { func_ref, .. }, Opcode::Call) => {
            Op::Call(callee_name(function, &dfg.ext_funcs[func_ref]))
        }
        (InstructionData::BranchTable { table, .. }, _) => {
            Op::Switch((0..dfg.jump_tables[table].as_slice().len() as u64).collect())
        }
        (InstructionData::UnaryImm { imm, .. }, Opcode::Iconst) => {
            Op::Const(imm.bits().cast_unsigned())
        }
        (InstructionData::UnaryIeee32 { imm, .. }, Opcode::F32const) => {
            Op::Const(imm.bits().into())
        }
        (InstructionData::UnaryIeee64 { imm, .. }, Opcode::F64const) => Op::Const(imm.bits()),
        (InstructionData::IntCompare { cond, .. }, _) if is_on_integers => {
            comparison(cond, operands)
        }
        (_, Opcode::Jump) => Op::Jump,
        (_, Opcode::Brif) if is_on_integers => Op::Branch,
        (_, Opcode::Return) => Op::Return,
        (_, Opcode::Trap) => Op::Stop(vec![Effect::Trap]),
        (_, other) if other.is_terminator() => {
            return Err(format!("this example lacks this `{other}`").into());
        }
        (_, other) => arithmetic(other)
            .filter(|_| is_on_integers)
            .unwrap_or_else(|| Op::Other(effects(other))),
    })
}

fn comparison(condition: IntCC, operands: &mut [u64]) -> Op {
    let signed = condition != condition.unsigned();
    match condition.unsigned() {
        IntCC::Equal => Op::Equal,
        IntCC::NotEqual => Op::NotEqual,
        IntCC::UnsignedLessThan => Op::Less { signed },
        IntCC::UnsignedLessThanOrEqual => Op::AtMost { signed },
        _ => {
            operands.reverse();
            comparison(condition.swap_args(), operands)
        }
    }
}

fn arithmetic(opcode: Opcode) -> Option<Op> {
    Some(match opcode {
        Opcode::Iadd => Op::Add,
        Opcode::Isub => Op::Sub,
        Opcode::Imul => Op::Mul,
        Opcode::Sdiv | Opcode::Udiv => Op::Div { signed: opcode == Opcode::Sdiv },
        Opcode::Srem | Opcode::Urem => Op::Rem { signed: opcode == Opcode::Srem },
        Opcode::Band => Op::And,
        Opcode::Bor => Op::Or,
        Opcode::Bxor => Op::Xor,
        Opcode::Sextend | Opcode::Uextend | Opcode::Ireduce => {
            Op::Cast { signed: opcode == Opcode::Sextend }
        }
        Opcode::Select => Op::Select,
        _ => return None,
    })
}

fn effects(opcode: Opcode) -> Vec<Effect> {
    if opcode.is_call() || opcode.can_store() || opcode.other_side_effects() {
        Effect::all()
    } else if opcode.can_trap() || opcode.can_load() {
        vec![Effect::Read, Effect::Trap]
    } else {
        Vec::new()
    }
}
