//! Dialects that files describe, in the custom forms that `mlir-opt` cannot read.

use whylive::{DialectFile, ErrorKind, Options};

use super::{FILE, pruned_for_good};
use crate::support::load;

fn described(description: &str) -> Options {
    let mut options = Options::default();
    options
        .dialects
        .push(DialectFile::new("toy.toml", format!("dialect = \"toy\"\n{description}")));
    options
}

/// Lines that end in `// goes` go, and all others stay as they are.
#[track_caller]
fn assert_marked_lines_go(text: &str, options: Options) {
    let rest: String = text.split_inclusive('\n').filter(|it| !it.contains("// goes")).collect();
    assert_eq!(pruned_for_good(text, options), rest);
}

#[test]
fn a_description_says_what_is_read_written_allocated_and_freed() {
    let description = r#"operations = [
        { names = "new", allocates = true },
        { names = "put", writes = [1] },
        { names = "get", reads = [0] },
        { names = "add_into", reads = [0, 1], writes = [1] },
        { names = "drop", frees = 0 },
        { names = "probe", effects = [], effect-if = ["logs"] },
        { names = "silent" },
    ]"#;
    let text = "\
func.func @api(%x: i32, %out: !toy.cell) -> i32 {
  %unread = toy.new : !toy.cell // goes
  toy.put %x into %unread // goes
  %read = toy.new : !toy.cell
  toy.put %x into %read
  toy.add_into %read, %unread // goes
  toy.add_into %read, %out
  %unused = toy.get %out : i32 // goes
  %zeroed = toy.new : !toy.cell
  %first = toy.get %zeroed : i32
  %quiet = toy.probe %x {logs = false} : i32 // goes
  %loud = toy.probe %x {logs} : i32
  %undeclared = toy.silent %x : i32
  toy.drop %unread // goes
  toy.drop %read
  return %first : i32
}
";
    assert_marked_lines_go(text, described(description));
}

#[test]
fn described_functions_calls_and_branches_are_folded_like_those_of_func() {
    let description = r#"operations = [
        { names = "func", kind = "function" },
        { names = "call", kind = "call" },
        { names = "return", kind = "return" },
        { names = "const", kind = "constant" },
        { names = "br", kind = "jump" },
        { names = "cond_br", kind = "branch" },
    ]"#;
    let text = "\
toy.func private @rare()
toy.func private @pick(%flag: i1, %x: i32, %unused: i32) -> i32 {
  toy.cond_br %flag, ^slow, ^done
^slow:
  toy.call @rare() : () -> ()
  toy.br ^done
^done:
  toy.return %x : i32
}
toy.func @api(%x: i32) -> i32 {
  %no = toy.const false
  %r = toy.call @pick(%no, %x, %x) : (i1, i32, i32) -> i32
  toy.return %r : i32
}
";
    let pruned = "\
toy.func private @pick(%x: i32) -> i32 {
  toy.return %x : i32
}
toy.func @api(%x: i32) -> i32 {
  %r = toy.call @pick(%x) : (i32) -> i32
  toy.return %r : i32
}
";
    assert_eq!(pruned_for_good(text, described(description)), pruned);
}

const WHILE: &str = "\
func.func @main(%n: tensor<i32>, %x: tensor<f32>) -> tensor<f32> {
  %0:4 = stablehlo.while(%i = %n, %waste = %x, %same = %x, %sum = %x) : tensor<i32>, tensor<f32>, tensor<f32>, tensor<f32>
  cond {
    %go = stablehlo.compare  LT, %i, %n,  SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %1 = stablehlo.add %i, %i : tensor<i32>
    %2 = stablehlo.sine %waste : tensor<f32>
    %3 = stablehlo.add %sum, %same : tensor<f32>
    stablehlo.return %1, %2, %same, %3 : tensor<i32>, tensor<f32>, tensor<f32>, tensor<f32>
  }
  return %0#3 : tensor<f32>
}
";

#[test]
fn a_stablehlo_loop_loses_the_values_that_it_need_not_carry() {
    let pruned = "\
func.func @main(%n: tensor<i32>, %x: tensor<f32>) -> tensor<f32> {
  %0:2 = stablehlo.while(%i = %n, %sum = %x) : tensor<i32>, tensor<f32>
  cond {
    %go = stablehlo.compare  LT, %i, %n,  SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %1 = stablehlo.add %i, %i : tensor<i32>
    %3 = stablehlo.add %sum, %x : tensor<f32>
    stablehlo.return %1, %3 : tensor<i32>, tensor<f32>
  }
  return %0#1 : tensor<f32>
}
";
    assert_eq!(pruned_for_good(WHILE, Options::default()), pruned);
    let unused = pruned_for_good(&WHILE.replace("%0#3", "%x"), Options::default());
    assert_eq!(unused.lines().count(), 3, "{unused}");
}

#[test]
fn a_loop_with_an_attribute_keeps_its_results_or_goes_whole() {
    let sharded =
        WHILE.replace("\n  cond", " attributes {mhlo.sharding = \"{{replicated}}\"}\n  cond");
    assert_eq!(pruned_for_good(&sharded, Options::default()), sharded);
    let unused = pruned_for_good(&sharded.replace("%0#3", "%x"), Options::default());
    assert_eq!(unused.lines().count(), 3, "{unused}");
}

#[test]
fn a_custom_call_stays_if_it_has_the_flag_and_so_does_all_round_it() {
    let text = "\
func.func @main(%x: tensor<4xf32>, %z: tensor<f32>) {
  %0 = stablehlo.custom_call @solve(%x) {has_side_effect = false} : (tensor<4xf32>) -> tensor<4xf32> // goes
  %1 = stablehlo.reduce(%0 init: %z) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32> // goes
  %2 = stablehlo.reduce(%x init: %z) across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
   reducer(%a: tensor<f32>, %b: tensor<f32>)  {
    %3 = chlo.erf %a : tensor<f32> -> tensor<f32> // goes
    stablehlo.custom_call @print(%a) {has_side_effect = true} : (tensor<f32>) -> ()
    stablehlo.return %b : tensor<f32>
  }
  return
}
";
    assert_marked_lines_go(text, Options::default());
}

#[test]
fn a_hardware_module_is_a_symbol_whose_values_may_come_in_any_order() {
    let text = "\
hw.module.extern private @Unused(in %a : i8) // goes
hw.module private @Leaf(in %a : i8, out b : i8) {
  hw.output %a : i8
}
hw.module @Top(in %a : i8, in %clock : !seq.clock, out b : i8) {
  %ring = comb.xor %other, %a : i8 // goes
  %other = comb.add bin %ring, %one : i8 // goes
  %state = seq.compreg %next, %clock : i8
  %next = comb.add %state, %one : i8
  %one = hw.constant 1 : i8
  %leaf.b = hw.instance \"leaf\" @Leaf(a: %state: i8) -> (b: i8)
  hw.output %leaf.b : i8
}
";
    assert_marked_lines_go(text, Options::default());
}

#[test]
fn an_operation_stays_if_it_may_have_taken_in_a_neighbour_without_a_dialect() {
    let text = "\
func.func @api(%a: index) {
  toy.scope {
    %0 = index.add %a, %a
    launch %a
    %1 = comb.add %a, %a : index
    %2 = launch %a
    %3 = comb.add %a, %a : index toy.launch %a
    %4 = comb.add %a, %a : index // goes
    toy.end
  }
  return
}
";
    assert_marked_lines_go(text, Options::default());
}

#[test]
fn a_name_that_an_unknown_operation_binds_is_not_taken_for_a_constant() {
    let text = "\
func.func private @f(%a: i1) {
  toy.isolated(%a: i1) {
    scf.if %a {
      toy.launch
    }
    toy.end
  }
  return
}
func.func @api() {
  %no = arith.constant false
  call @f(%no) : (i1) -> ()
  return
}
";
    assert_marked_lines_go(text, Options::default());
}

#[test]
fn a_faulty_description_is_refused_with_its_place() {
    for (description, complaint) in [
        ("[[operations]]\nnames = \"a\"\nefects = []", "toy.toml:4:1: unknown field `efects`"),
        ("[[operations]]\nnames = \"toy.a\"", "toy.toml:3:9: write the names without"),
        ("[[operations]]\nnames = \"a\"\nkind = \"call\"\nwrites = [0]", "toy.toml:3:9: a `kind`"),
    ] {
        let error = load(FILE, "", described(description)).err().unwrap();
        assert!(error.to_string().starts_with(complaint), "{error}");
        assert_eq!(error.kind(), ErrorKind::Input);
    }
}

#[test]
fn the_statistics_rank_unknown_operations_by_what_they_alone_hold() {
    let text = "\
func.func @api(%a: i32) -> i32 {
  %0 = arith.addi %a, %a : i32
  %1 = arith.muli %0, %a : i32
  %2 = arith.muli %1, %1 : i32
  %3 = toy.heavy %2 : i32
  %4 = toy.needed %0 : i32
  %5 = toy.needed %4 : i32
  return %5 : i32
}
";
    let unknown = load(FILE, text, Options::default()).unwrap().stats().unknown_operations;
    let rows: Vec<_> = unknown.iter().map(|it| (&*it.name, it.count, it.holds)).collect();
    assert_eq!(rows, [("toy.heavy", 1, 3), ("toy.needed", 2, 0)]);
}

#[cfg(feature = "cli")]
fn whylive(arguments: &[&str], input: &str) -> std::process::Output {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_whylive"));
    command.args(arguments).write_stdin(input).output().unwrap()
}

#[cfg(feature = "cli")]
#[test]
fn a_guard_sees_calls_through_values_and_unknown_operations() {
    let program = |call: &str| {
        format!(
            "func.func private @forbidden()\n\
             func.func private @callback() {{\n  call @forbidden() : () -> ()\n  return\n}}\n\
             func.func @install() -> (() -> ()) {{\n  %f = constant @callback : () -> ()\n  return %f : () -> ()\n}}\n\
             func.func @handler(%f: () -> ()) {{\n  {call}\n  return\n}}\n"
        )
    };
    let check =
        ["check", "-", "--format=mlir", "--no-config", "--deny=forbidden", "--from=handler"];
    for (call, status) in [
        ("", 0),
        ("call_indirect %f() : () -> ()", 1),
        ("toy.run %f", 1),
        ("async.execute {\n    func.call_indirect %f() : () -> ()\n    async.yield\n  }", 1),
    ] {
        assert_eq!(whylive(&check, &program(call)).status.code(), Some(status), "{call}");
    }
}

#[cfg(feature = "cli")]
#[test]
#[ignore = "needs llvm-tblgen and MLIR's headers"]
fn a_first_description_comes_from_tablegen() {
    let definition = r#"
        include "mlir/IR/OpBase.td"
        include "mlir/Interfaces/SideEffectInterfaces.td"
        def Toy : Dialect { let name = "toy"; }
        def Add : Op<Toy, "add", [Pure]> { let arguments = (ins I32:$a); let results = (outs I32); }
        def Log : Op<Toy, "log"> { let arguments = (ins I32:$a); }
        def Computed : Op<Toy, "computed", [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
          let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$a);
        }
        class Store<string name, string format> : Op<Toy, name> {
          let arguments = (ins I32Attr:$hint, I32:$value, Arg<AnyMemRef, "", [MemWrite]>:$to);
          let assemblyFormat = format;
        }
        def Put : Store<"put", "$hint $value `,` $to attr-dict `:` type($to)">;
        def Swapped : Store<"swapped", "$to `,` $value attr-dict `:` type($to)">;
    "#;
    let tools = std::env::var("LLVM_BIN").unwrap_or("/usr/lib/llvm-22/bin".into());
    let headers = std::env::var("MLIR_INCLUDE").unwrap_or(format!("{tools}/../include"));
    let records = super::tools::run("llvm-tblgen", &["--dump-json", "-I", &headers], definition);
    let description = String::from_utf8(whylive(&["dialect", "-"], &records).stdout).unwrap();
    for group in [
        "names = \"computed log\"\n\n",
        "names = \"add\"\neffects = []\n",
        "names = \"put\"\nwrites = [1]\n",
        "names = \"swapped\"\neffects = [\"write\"]\n",
    ] {
        assert!(description.contains(group), "{description}");
    }
    let mut options = Options::default();
    options.dialects.push(DialectFile::new("toy.toml", description));
    let text = "func.func @f(%a: i32) {\n  %b = toy.add %a // goes\n  toy.log %a\n  return\n}\n";
    assert_marked_lines_go(text, options);
}
