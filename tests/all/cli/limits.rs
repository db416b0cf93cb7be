//! Each limit gets a refusal that names it, within a cap on memory and on processor time.

use super::*;

/// Each input here would take more memory than the cap if it were refused late.
fn capped(project: &Project, arguments: &str) -> Run {
    // Stacks count as data, so the number of threads must not depend on the machine.
    project
        .shell(&format!("ulimit -d 300000; ulimit -t 120; RAYON_NUM_THREADS=2 whylive {arguments}"))
}

#[test]
fn a_file_past_the_limit_refuses_without_being_read() {
    let project = Project::new(&[]);
    fs::File::create(project.path("huge.ll")).unwrap().set_len(1 << 32).unwrap();
    capped(&project, "prune huge.ll").refuses("limit of 4 GiB");
}

#[test]
fn deep_nesting_refuses_in_each_text_format() {
    let ron = r#"Module(version: 1, items: [Function(name: "main", body: ["#;
    let shapes = [
        ("type.ll", "@g = external global ", "[1 x ", "i8", "]", ""),
        ("constant.ll", "@g = global i64 ", "add (i64 1, i64 ", "1", ")", ""),
        ("operand.ll", "define i64 @f() {\n  ret i64 ", "add (i64 1, i64 ", "1", ")", "\n}"),
        ("tree.ron", ron, "Add(Input, ", "Input", ")", "])])"),
        #[cfg(feature = "mlir")]
        ("type.mlir", "func.func private @f(", "tuple<", "", ">", ")"),
        #[cfg(feature = "mlir")]
        ("region.mlir", "func.func @f() {\n", "\"a.b\"() ({\n", "", "}) : () -> ()\n", "return }"),
    ];
    for (name, before, open, inside, close, after) in shapes {
        let text = [before, &open.repeat(200_000), inside, &close.repeat(200_000), after].concat();
        capped(&Project::new(&[(name, &text)]), &format!("prune {name}")).refuses("1,024 levels");
    }
}

#[test]
fn webassembly_blocks_nest_without_a_limit() {
    let blocks = ["block ".repeat(20_000), "end ".repeat(20_000)].join("call $log ");
    let text = format!("(import \"host\" \"log\" (func $log)) (func (export \"main\") {blocks})");
    let project = Project::new(&[]);
    project.write("deep.wasm", wat::parse_str(text).unwrap());
    capped(&project, "prune deep.wasm -o out.wasm").ok();
    assert_eq!(project.run("why out.wasm log --json").ok().json_lines()[0]["live"], true);
}

#[test]
fn runaway_rules_are_named() {
    let globals: String = (0..1000).map(|number| format!("@g{number} = global i8 0\n")).collect();
    let product = "all(a, b, c) :- symbol(a), symbol(b), symbol(c).";
    let recursion = "all(a, b, c) :- all(_, a, b), symbol(c).";
    let project = Project::new(&[
        ("a.ll", &globals),
        ("product.dl", product),
        ("recursion.dl", &format!("all(a, a, a) :- symbol(a).\n{recursion}")),
    ]);
    capped(&project, "prune a.ll --rules product.dl")
        .says("limit of 50000000 tuples")
        .refuses(product);
    capped(&project, "prune a.ll --rules recursion.dl --tuple-limit 100000")
        .says("limit of 100000 tuples")
        .refuses(recursion);
}
