//! The public builder. `examples/cranelift` applies its edits to a real IR, and runs the result.

use fastrand::Rng;
use whylive::build::{Edit, Effect, Function, Op, Position, Program, Symbol, SymbolEdits, Type};
use whylive::explain::{DeadFilter, Subject};
use whylive::{ErrorKind, Options};

use crate::support::{LEVELS, options, seeds};

const INT: Type = Type::Int(32);

fn edits<'a>(program: &'a Program, name: &str) -> &'a [Edit] {
    program.edits().find(|it| it.name == name).map_or(&[], |it| &it.edits)
}

/// `pick(flag, x, unused)` logs if `flag` is set, and gives `x` and a number that nobody needs.
fn pick() -> Symbol {
    let mut pick = Function::new("pick", &[INT, INT]);
    pick.block(100, &[(1, INT), (2, INT), (3, INT)]);
    pick.op(10, Op::Branch, &[1], &[]);
    pick.edge(101, &[]);
    pick.edge(102, &[2]);
    pick.block(101, &[]);
    pick.at(Position::new("pick.toy", 7, 1));
    pick.op(11, Op::Call("log".into()), &[], &[]);
    pick.op(12, Op::Jump, &[], &[]);
    pick.edge(102, &[2]);
    pick.block(102, &[(4, INT)]);
    pick.op(13, Op::Mul, &[3, 3], &[(5, INT)]);
    pick.op(14, Op::Return, &[4, 5], &[]);
    pick.finish().unwrap()
}

fn main_with_flag(flag: u64) -> Symbol {
    let mut main = Function::new("main", &[INT]).exported();
    main.block(0, &[(1, INT)]);
    main.op(20, Op::Const(flag), &[], &[(2, INT)]);
    main.op(21, Op::Call("pick".into()), &[2, 1, 1], &[(3, INT), (4, INT)]);
    main.op(22, Op::Return, &[3], &[]);
    main.finish().unwrap()
}

fn program(flag: u64) -> Program {
    let log = Symbol::external_function("log", &[], &[], &[Effect::Write]);
    Program::new([pick(), main_with_flag(flag), log], Options::default()).unwrap()
}

#[test]
fn edits_name_the_compilers_own_ids() {
    use Edit::*;
    let program = program(0);
    assert_eq!(edits(&program, "log"), [RemoveSymbol]);
    let in_main = [
        RemoveOp { op: 20 },
        DropOperand { op: 21, position: 0 },
        DropOperand { op: 21, position: 2 },
        DropResult { op: 21, position: 1 },
    ];
    assert_eq!(edits(&program, "main"), in_main);
    let in_pick = [
        ReplaceByValue { value: 4, by: 2 },
        DropParameter { block: 100, position: 0 },
        DropParameter { block: 100, position: 2 },
        TakeEdge { op: 10, edge: 1 },
        RemoveBlock { block: 101 },
        DropParameter { block: 102, position: 0 },
        RemoveOp { op: 13 },
        DropOperand { op: 14, position: 1 },
        DropFunctionResult { position: 1 },
    ];
    assert_eq!(edits(&program, "pick"), in_pick);
}

#[test]
fn an_update_gives_only_what_changed_and_a_failed_one_changes_nothing() {
    let mut program = program(0);
    let changed = program.update(main_with_flag(1)).unwrap();
    assert_eq!(Vec::from_iter(changed.iter().map(|it| &*it.name)), ["log", "pick"]);
    assert_eq!(changed[0].edits, []);

    let mut broken = Function::new("pick", &[]);
    broken.block(0, &[]);
    broken.op(0, Op::Call("missing".into()), &[], &[]);
    broken.op(1, Op::Return, &[], &[]);
    let error = program.update(broken.finish().unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "`missing` is not defined");
    assert_eq!(program.remove("log").unwrap_err().to_string(), "`log` is not defined");
    assert!(program.edits().eq(self::program(1).edits()));

    assert_eq!(program.remove("main").unwrap().len(), 2);
    program.update(main_with_flag(0)).unwrap();
    assert!(program.edits().eq(self::program(0).edits()));
}

#[test]
fn explanations_carry_ids_and_source_positions() {
    let program = program(1);
    let why = program.explain().why(Subject::Name("log"), &Default::default()).unwrap();
    let place = &why.nearest.path.last().unwrap().location;
    assert_eq!((place.id, place.source.as_ref().map(|it| it.line)), (Some(11), Some(7)));
    let dead = program.explain().dead(&DeadFilter::default()).unwrap().items;
    assert!(dead.iter().any(|it| (it.location.id, it.text.as_deref()) == (Some(13), Some("mul"))));
}

#[test]
fn the_verifier_names_what_is_wrong() {
    type Fault = fn(&mut Function);
    let faults: [(Fault, &str); 6] = [
        (|it| it.op(5, Op::Return, &[9], &[]), "value 9 is not defined"),
        (|it| it.op(5, Op::Const(0), &[], &[(1, INT)]), "value 1 is defined twice"),
        (|it| it.op(5, Op::Copy, &[1], &[(2, INT)]), "block 0 must have a terminator"),
        (|it| it.op(5, Op::Return, &[], &[]), "operation 5 cannot take [] and give []"),
        (|it| it.op(5, Op::Branch, &[1], &[]), "operation 5 needs 2 edges"),
        (
            |it| {
                it.op(5, Op::Return, &[2], &[]);
                it.block(1, &[(2, INT)]);
                it.op(6, Op::Return, &[2], &[]);
            },
            "operation 5 uses value 2, whose definition does not dominate it",
        ),
    ];
    for (spoil, complaint) in faults {
        let mut function = Function::new("f", &[INT]);
        function.block(0, &[(1, INT)]);
        spoil(&mut function);
        let error = function.finish().unwrap_err();
        assert!(error.message.starts_with(&format!("`f`: {complaint}")), "{error}");
        assert_eq!(error.kind(), ErrorKind::Input);
    }
}

const NAMES: [&str; 3] = ["f0", "f1", "f2"];

/// Most are well formed. Now and then an id, a type or a whole call is off.
fn random_function(name: &str, rng: &mut Rng) -> Function {
    let mut function = Function::new(name, &[INT]);
    if name == NAMES[0] {
        function = function.exported();
    }
    let (blocks, mut id) = (rng.u64(1..5), 100);
    for block in 0..blocks {
        let mut values = vec![0, block];
        function.block(block, &[(block, INT)]);
        let count = rng.usize(..5);
        for step in 0..=count {
            id += 1;
            let mut value =
                || if rng.u8(..) == 0 { rng.u64(..120) } else { values[rng.usize(..values.len())] };
            let (operands, callee) = ([value(), value(), value()], NAMES[rng.usize(..3)]);
            let (op, inputs, edges) = match (step == count, rng.u8(..8)) {
                _ if rng.u8(..) == 0 => (Op::Store, rng.usize(..3), rng.usize(..2)),
                (false, 0 | 1) => (Op::Const(rng.u64(..3)), 0, 0),
                (false, 2) => (Op::Call(callee.into()), 1, 0),
                (false, 3) => (Op::Div { signed: true }, 2, 0),
                (false, 4) => (Op::Select, 3, 0),
                (false, 5) => (Op::Other(Effect::all()), 1, 0),
                (false, _) => (Op::Sub, 2, 0),
                (true, 0) if blocks > 1 => (Op::Jump, 0, 1),
                (true, 1 | 2) if blocks > 1 => (Op::Branch, 1, 2),
                (true, 3) if blocks > 1 => (Op::Switch(vec![0, 2]), 1, 3),
                (true, 4) if blocks > 1 => (Op::Catch, 0, 2),
                (true, _) => (Op::Return, 1, 0),
            };
            function.op(id, op, &operands[..inputs], &[(id, INT)][..usize::from(step < count)]);
            (0..edges).for_each(|edge| function.edge(rng.u64(1..blocks.max(2)), &[operands[edge]]));
            values.push(id);
        }
    }
    function
}

#[test]
fn random_functions_never_panic_and_updates_equal_a_fresh_run() {
    let (mut refused, mut changed) = (0, 0);
    for (seed, level) in seeds(100).zip(LEVELS.into_iter().cycle()) {
        let mut rng = Rng::with_seed(seed);
        let mut symbol = |position: usize| loop {
            match random_function(NAMES[position], &mut rng).finish() {
                Ok(symbol) => break symbol,
                Err(_) => refused += 1,
            }
        };
        let mut symbols = [0, 1, 2].map(&mut symbol);
        let mut program = Program::new(symbols.clone(), options(level)).unwrap();
        for position in [1, 0, 2] {
            let before = NAMES.map(|name| edits(&program, name).to_vec());
            symbols[position] = symbol(position);
            let reported = program.update(symbols[position].clone()).unwrap();
            let fresh = Program::new(symbols.clone(), options(level)).unwrap();
            assert!(program.edits().eq(fresh.edits()), "seed {seed}");
            let differing =
                NAMES.iter().zip(&before).filter(|(name, old)| edits(&fresh, name) != **old);
            let names = reported.iter().map(|SymbolEdits { name, .. }| name);
            assert!(names.eq(differing.map(|(name, _)| name)), "seed {seed}");
            changed += reported.len();
        }
    }
    assert!(refused > 0 && changed > 0, "{refused} {changed}");
}
