//! RON files as people and compilers really write them.

use whylive::Level;
use whylive::explain::{DeadFilter, Location, Search, Subject};
use whylive::ron::{Item, Module, Op, Position};

use crate::support::{load, options, outputs, prune};

const PROGRAM: &str = r#"// A comment before the module.
Module(version: 1, items: [
    Function(name: "unused", body: []),
    // A comment on a function that stays as it is.
    Function(name:"show",parameters:["n"],body:[Print(Load("n"))]),
    Function(name: "main", body: [
        Add(Const(1), Const(2)),
        Call("show", [Input]),
    ]),
])
"#;

const PRUNED: &str = r#"// A comment before the module.
Module(version: 1, items: [
    // A comment on a function that stays as it is.
    Function(name:"show",parameters:["n"],body:[Print(Load("n"))]),
    Function(name: "main", body: [
        Call("show", [
            Input,
        ]),
    ]),
])
"#;

fn pruned(text: &str) -> Result<String, String> {
    prune("a.ron", text, options(Level::All)).map_err(|error| error.to_string())
}

#[test]
fn only_functions_that_change_are_printed_afresh() {
    assert_eq!(pruned(PROGRAM).unwrap(), PRUNED);
}

#[test]
fn a_byte_order_mark_and_crlf_stay() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(pruned(&saved(PROGRAM)).unwrap(), saved(PRUNED));
}

#[test]
fn a_module_is_read_however_the_ron_crate_writes_it() {
    use ron::extensions::Extensions;
    let position = Position::new("a.c", 3, 0);
    let module =
        |body| Module::new([Item::function("main", &[], body).with_id(1).at(position.clone())]);
    let print = Op::Print(Op::Input.into()).at(position.clone());
    let (before, after) = (module(vec![Op::Const(1), print.clone()]), module(vec![print]));

    let style = ron::ser::PrettyConfig::new().struct_names(true).enumerate_arrays(true);
    let extended =
        |extensions| ron::ser::to_string_pretty(&before, style.clone().extensions(extensions));
    for text in
        [ron::to_string(&before), extended(Extensions::empty()), extended(Extensions::all())]
    {
        let output = pruned(&text.unwrap()).unwrap();
        assert_eq!(ron::from_str(&output), Ok(after.clone()), "{output}");
    }
}

#[test]
fn every_truncation_refuses_with_a_position() {
    for end in 0..PROGRAM.trim_end().len() {
        let error = pruned(&PROGRAM[..end]).unwrap_err();
        let line = error.strip_prefix("a.ron:").and_then(|rest| rest.split(':').next());
        assert!(line.is_some_and(|line| line.parse::<u32>().is_ok()), "{error}");
    }
}

/// `main` holds `levels` operations, one inside the other.
fn nested(levels: usize, open: &str, close: &str, items: &str) -> String {
    let (open, close) = (open.repeat(levels - 1), close.repeat(levels - 1));
    format!(
        r#"Module(version: 1, items: [{items}Function(name: "main", body: [Const(0), {open}Input{close}])])"#
    )
}

#[test]
fn operations_nest_up_to_the_limit() {
    // Each call loses two arguments with effects, which wraps more lists round the third.
    let callee = r#"Function(name: "f", parameters: ["a", "b", "c", "d"], body: [
        Print(Load("a")), Print(Load("c")), Return(Input)]),"#;
    for (open, close, items) in [
        ("If(condition: Input, then: [", "])", ""),
        ("Add(Input, ", ")", ""),
        (r#"Call("f", [Input, Input, "#, ", Input])", callee),
    ] {
        let output = pruned(&nested(1024, open, close, items)).unwrap();
        assert!(!output.contains("Const(0)"));
        assert!(pruned(&output).unwrap() == output);
        for levels in [1025, 100_000] {
            let error = pruned(&nested(levels, open, close, items)).unwrap_err();
            assert!(error.contains("limit of 1,024 levels"), "{error}");
        }
    }
}

#[test]
fn items_come_and_go_wherever_the_commas_are() {
    let function = |name, body| Item::function(name, &[], body).to_ron();
    let main = function("main", vec![Op::call("f", vec![])]);
    for items in ["", r#"Global(name: "g")"#, r#"Global(name: "g"), // The last."#] {
        let text = format!("Module(items: [{items}\n], version: 1)");
        let mut workspace = load("a.ron", &text, options(Level::All)).unwrap();
        workspace.add_symbol("a.ron", &function("f", vec![])).unwrap();
        workspace.add_symbol("a.ron", &format!("{main} // The root.")).unwrap();
        assert!(!workspace.is_live("f").unwrap());
        workspace.replace_symbol("f", &function("f", vec![Op::Input])).unwrap();
        assert!(workspace.is_live("f").unwrap());
        workspace.remove_symbol("main").unwrap();
        let output = outputs(&workspace).unwrap().remove(0);
        assert_eq!(ron::from_str(&output), Ok(Module::new([])), "{output}");
    }
}

#[test]
fn lines_ids_and_source_positions_come_back() {
    let text = r#"Module(version: 1, items: [
        Global(name: "g"),
        // Its line is not this comment's.
        Function(name: "unused", id: 1, at: (file: "a.c", line: 10), body: []),
        Function(name: "f", body: [Id(2, Generic(name: "use", mentions: [
            Global("g")]))]),
        Function(name: "main", body: [
            At((file: "a.c", line: 20), Id(3, Mul(
                Id(4, Call("f", [])),
                Add(Input, Const(1))))),
        ]),
    ])"#;
    let workspace = load("a.ron", text, options(Level::Dead)).unwrap();
    let explainer = workspace.explain();
    let shown = |at: &Location| (at.line.unwrap(), at.id, at.source.as_ref().map(|at| at.line));

    let dead = explainer.dead(&DeadFilter::default()).unwrap().items;
    let dead: Vec<_> = dead.iter().map(|item| shown(&item.location)).collect();
    assert_eq!(dead, [(4, Some(1), Some(10)), (8, Some(3), Some(20)), (10, None, Some(20))]);

    let path = explainer.why(Subject::Name("g"), &Search::default()).unwrap().nearest.path;
    let path: Vec<_> = path.iter().map(|step| shown(&step.location)).collect();
    assert_eq!(path, [(7, None, None), (9, Some(4), Some(20)), (6, Some(2), None)]);
}

#[test]
fn a_lone_carriage_return_ends_a_line_and_its_comment() {
    let commented = PROGRAM.replace("Const(2)),", "Const(2)), // A comment in a body.");
    assert_eq!(pruned(&commented.replace('\n', "\r")).unwrap(), PRUNED.replace('\n', "\r"));
}
