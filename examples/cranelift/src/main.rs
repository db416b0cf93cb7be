//! Prunes Cranelift's IR through `whylive::build`, then verifies and runs the result.
//!
//! `cargo run -- sample.clif` prints the pruned file. Its roots are the functions that a `; run:`
//! comment calls.

mod apply;
mod describe;

use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::Function;
use cranelift_codegen::{settings, verify_function};
use cranelift_interpreter::environment::FunctionStore;
use cranelift_interpreter::interpreter::{Interpreter, InterpreterState};
use cranelift_interpreter::step::ControlFlow;
use cranelift_reader::{ParseOptions, RunCommand, parse_run_command, parse_test};
use whylive::Options;
use whylive::build::Program;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A `; run:` comment, with the name of the function before it.
type Run = (String, RunCommand);

fn main() -> Result<()> {
    let path = std::env::args().nth(1).ok_or("usage: prune-clif FILE.clif")?;
    prune(&std::fs::read_to_string(path)?)?.iter().for_each(|function| println!("{function}"));
    Ok(())
}

fn prune(text: &str) -> Result<Vec<Function>> {
    let (mut functions, runs) = parse(text)?;
    let is_root = |function: &Function| runs.iter().any(|run| run.0 == function.name.to_string());
    let program = Program::new(describe::symbols(&functions, is_root)?, Options::default())?;
    apply::apply(&mut functions, &program);

    let flags = settings::Flags::new(settings::builder());
    functions.iter().try_for_each(|function| verify_function(function, &flags))?;
    for (name, command) in &runs {
        command.run(|_, arguments| interpret(&functions, name, arguments))?;
    }
    Ok(functions)
}

fn parse(text: &str) -> Result<(Vec<Function>, Vec<Run>)> {
    let (mut functions, mut runs) = (Vec::new(), Vec::new());
    for (mut function, details) in parse_test(text, ParseOptions::default())?.functions {
        for comment in details.comments {
            let command = parse_run_command(comment.text, &function.signature)?;
            runs.extend(command.map(|command| (function.name.to_string(), command)));
        }
        function.dfg.resolve_all_aliases();
        functions.push(function);
    }
    Ok((functions, runs))
}

fn interpret(
    functions: &[Function],
    name: &str,
    arguments: &[DataValue],
) -> std::result::Result<Vec<DataValue>, String> {
    let mut store = FunctionStore::default();
    functions.iter().for_each(|function| store.add(function.name.to_string(), function));
    let mut interpreter = Interpreter::new(InterpreterState::default().with_function_store(store));
    match interpreter.call_by_name(name, arguments) {
        Ok(ControlFlow::Return(results)) => Ok(results.to_vec()),
        other => Err(format!("{name} did not return: {other:?}")),
    }
}

#[test]
fn the_sample_loses_its_dead_code_and_runs_as_before() {
    let pruned = prune(include_str!("../sample.clif")).unwrap();
    let text: String = pruned.iter().map(ToString::to_string).collect();
    for kept in ["function %sum(i32) -> i32", "udiv", "store", "br_table"] {
        assert!(text.contains(kept), "{kept} is lost:\n{text}");
    }
    for gone in ["function %verbose", "function %trace", "imul", "bxor", "fadd"] {
        assert!(!text.contains(gone), "{gone} is left:\n{text}");
    }
}
