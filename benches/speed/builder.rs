//! Handing a compiler's functions over in memory, against going through RON text.

use std::time::Instant;

use whylive::build::{self, Effect, Function, Program, Symbol, Type};
use whylive::ron::{Item, Module, Op};
use whylive::{Input, Level, Options, Workspace};

use crate::Outcome;

const FUNCTIONS: usize = 100_000;
const WORD: Type = Type::Int(64);

/// They make a binary tree of calls, whose leaves call back to its root.
fn callees(index: usize) -> [String; 2] {
    [1, 2].map(|child| {
        format!("f{}", Some(2 * index + child).filter(|&it| it < FUNCTIONS).unwrap_or(0))
    })
}

fn as_item(index: usize) -> Item {
    let (n, [first, second]) = (|| Op::load("n"), callees(index));
    let body = vec![
        (n() * n()).with_id(1),
        Op::If {
            condition: Op::Lt(n().into(), Op::Const(index as i64).into()).with_id(3).into(),
            then: vec![Op::Print(Op::call(first, vec![n()]).with_id(5).into()).with_id(6)],
            otherwise: vec![],
        }
        .with_id(4),
        Op::Return((Op::call(second, vec![n()]).with_id(8) + n()).with_id(9).into()).with_id(10),
    ];
    let item = Item::function(format!("f{index}"), &["n"], body);
    if index == 0 { item.exported() } else { item }
}

fn as_function(index: usize) -> Result<Symbol, whylive::Error> {
    use build::Op::*;
    let (function, [first, second]) = (Function::new(format!("f{index}"), &[WORD]), callees(index));
    let mut function = if index == 0 { function.exported() } else { function };
    function.block(0, &[(0, WORD)]);
    function.op(1, Mul, &[0, 0], &[(1, WORD)]);
    function.op(2, Const(index as u64), &[], &[(2, WORD)]);
    function.op(3, Less { signed: true }, &[0, 2], &[(3, WORD)]);
    function.op(4, Branch, &[3], &[]);
    function.edge(1, &[]);
    function.edge(2, &[]);
    function.block(1, &[]);
    function.op(5, Call(first), &[0], &[(5, WORD)]);
    function.op(6, Other(vec![Effect::Write]), &[5], &[]);
    function.op(7, Jump, &[], &[]);
    function.edge(2, &[]);
    function.block(2, &[]);
    function.op(8, Call(second), &[0], &[(8, WORD)]);
    function.op(9, Add, &[8, 0], &[(9, WORD)]);
    function.op(10, Return, &[9], &[]);
    function.finish()
}

/// The quickest of three runs, each of which must find one operation dead in each function.
fn seconds<T>(work: impl Fn() -> Outcome<(T, usize)>) -> Outcome<f64> {
    let mut best = f64::INFINITY;
    for _ in 0..3 {
        let start = Instant::now();
        let (_analysed, removed) = work()?;
        best = best.min(start.elapsed().as_secs_f64());
        if removed != FUNCTIONS {
            return Err(format!("{removed} removals, and not {FUNCTIONS}").into());
        }
    }
    Ok(best)
}

pub fn run() -> Outcome {
    [Level::Dead, Level::All].into_iter().try_for_each(at_level)
}

/// Each way runs from the compiler's own data to a result that it can use.
fn at_level(level: Level) -> Outcome {
    let options = || {
        let mut options = Options::default();
        options.level = level;
        options
    };
    let module = || Module::new((0..FUNCTIONS).map(as_item));
    let with_edits = |symbols: Vec<Symbol>| -> Outcome<_> {
        let program = Program::new(symbols, options())?;
        let edits = program.edits().map(|symbol| symbol.edits.len()).sum();
        Ok((program, edits))
    };
    let text = seconds(|| {
        let workspace = Workspace::load([Input::new("a.ron", module().to_ron())], options())?;
        let removed = workspace.output()?[0].removed.operations as usize;
        Ok((workspace, removed))
    })?;
    let tree = seconds(|| with_edits(Symbol::from_ron(module())?))?;
    let built = seconds(|| with_edits((0..FUNCTIONS).map(as_function).collect::<Result<_, _>>()?))?;
    println!("level {level:?}: {FUNCTIONS} functions");
    for (way, seconds) in [("RON text", text), ("RON tree", tree), ("builder", built)] {
        println!("  as {way:<9}{seconds:>8.3} s  x{:.1}", text / seconds);
    }
    Ok(())
}
