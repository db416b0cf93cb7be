//! Bytes that the text format cannot spell, custom sections, and sizes.

use whylive::explain::DeadFilter;
use whylive::{Input, Level, Options, Workspace};

use super::{assemble, load, output, print, prune};
use crate::support::{self, LEVELS, options};

const TWO_FUNCTIONS: &str = r#"(memory 1) (data (i32.const 0) "text") (func $unused)
    (func $run (export "run") (param $x i32) (result i32) (i32.load (local.get $x)))"#;

fn error(binary: &[u8]) -> String {
    load(binary, &Options::default()).err().expect("the module is refused").to_string()
}

#[test]
fn a_truncated_module_refuses_with_an_offset() {
    let binary = assemble(TWO_FUNCTIONS);
    for len in 1..binary.len() {
        let cut = &binary[..len];
        if wasmparser::validate(cut).is_err() {
            assert!(error(cut).contains("byte offset"), "{len} bytes: {}", error(cut));
        }
    }
}

#[test]
fn a_damaged_module_refuses_or_pruned_as_the_validator_decides() {
    let binary = assemble(&super::programs::program(1, super::programs::Exceptions::Tables));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in support::seeds(300) {
        let mut damaged = binary.clone();
        damaged[random.usize(8..binary.len())] = random.u8(..);
        if wasmparser::validate(&damaged).is_ok() {
            prune(&damaged, &Options::default());
        } else if load(&damaged, &Options::default()).is_ok() {
            // Only the legacy exceptions are beyond the validator's defaults.
            assert!(print(&damaged).contains(" try "), "{}", print(&damaged));
        }
    }
}

#[test]
fn an_error_in_a_dead_body_is_at_its_byte() {
    let binary = assemble("(func i64.const 1 i32.eqz drop)");
    let at = binary.iter().position(|&byte| byte == 0x45).unwrap();
    assert!(
        error(&binary).starts_with(&format!("a.wasm:{at}: type mismatch")),
        "{}",
        error(&binary)
    );
}

#[test]
fn object_files_are_refused_by_name() {
    let object =
        assemble(r#"(import "env" "__linear_memory" (memory 0)) (@custom "linking" "\02")"#);
    assert!(error(&object).contains("this is an object file"));
}

#[test]
fn with_nothing_to_remove_every_byte_stays() {
    let text = r#"(@custom ".debug_info" "x") (func $f (param i32) (local.set 0 (i32.const 1)) (call $g (local.get 0)))
        (func $g (export "g") (param i32) nop (block (call $f (local.get 0))))"#;
    let binary = assemble(text);
    assert_eq!(prune(&binary, &options(Level::Functions)), binary);
    assert_eq!(support::prune("a.wat", text, options(Level::Functions)).unwrap(), text);
}

#[test]
fn sections_that_would_be_stale_go_with_one_warning_each() {
    let names =
        [".debug_info", ".debug_line", "sourceMappingURL", "metadata.code.branch_hint", "mine"];
    let sections = names.map(|name| format!(r#"(@custom "{name}" "\00")"#)).concat();
    let pruned = output(&assemble(&format!("{TWO_FUNCTIONS} {sections}")), &Options::default());
    let text = print(&pruned.to_vec());
    assert_eq!(names.map(|name| text.contains(name)), [false, false, false, false, true]);
    let warnings: Vec<_> = pruned.warnings.iter().map(ToString::to_string).collect();
    assert_eq!(warnings.len(), 3, "{warnings:?}");
    assert!(
        ["DWARF", "source map", "branch hints"]
            .iter()
            .zip(&warnings)
            .all(|(what, text)| text.contains(what))
    );
}

#[test]
fn a_malformed_name_section_does_not_spoil_the_module() {
    let binary = assemble(r#"(func) (func (export "run")) (@custom "name" "\01\09\02")"#);
    let pruned = output(&binary, &Options::default());
    assert_eq!(pruned.to_vec(), assemble(r#"(func (export "run"))"#));
    assert!(pruned.warnings[0].to_string().contains("name section"));
}

#[test]
fn a_removal_that_makes_the_module_larger_gets_a_warning() {
    let loads = "(i32.load (local.get 0))".repeat(12);
    let calls = format!("(call 0 {loads})").repeat(4);
    let binary = assemble(&format!(
        r#"(memory 1) (func (param{})) (func (export "run") (param i32) {calls})"#,
        " i32".repeat(12)
    ));
    assert!(prune(&binary, &Options::default()).len() > binary.len());
    assert!(output(&binary, &Options::default()).warnings[0].to_string().contains("has grown"));
}

#[test]
fn a_segment_declares_the_function_that_a_dead_global_did() {
    let binary = assemble(
        r#"(global (export "g") i32 (i32.const 0)) (global funcref (ref.func 0)) (func)
           (func (export "run") (result funcref) (ref.func 0))"#,
    );
    let text = print(&prune(&binary, &Options::default()));
    assert!(text.contains("declare func 0") && !text.contains("funcref ref.func"), "{text}");
}

#[test]
fn names_come_from_the_name_section_then_exports_then_indices() {
    let binary = assemble(
        r#"(import "env" "abort" (func)) (func $named (export "a")) (func (export "b")) (func)"#,
    );
    let workspace = load(&binary, &Options::default()).unwrap();
    let live = ["env.abort", "named", "b", "func[3]"].map(|name| workspace.is_live(name).unwrap());
    assert_eq!(live, [false, true, true, false]);
}

/// A module in which `$first` takes the address of `$one` and `$second` that of `$two`.
fn with_relocations(slot_of_two: u8) -> Vec<u8> {
    assemble(&format!(
        r#"(table 3 funcref) (elem (i32.const 1) $one $two)
        (func $first (export "first") (result i32) (i32.const 1))
        (func $second (result i32) (i32.const {slot_of_two}))
        (func $one (result i32) (i32.const 7001))
        (func $two (result i32) (i32.const 7002))
        (func (export "call") (param i32) (result i32) (call_indirect (result i32) (local.get 0)))
        (@custom "linking" "\02\08\0b\02\00\00\02\01a\00\00\03\01b")
        (@custom "reloc.CODE" "\05\02\01\04\00\01\09\01")"#
    ))
}

#[test]
fn relocations_charge_a_function_to_the_code_that_takes_its_address() {
    let workspace = load(&with_relocations(2), &Options::default()).unwrap();
    assert_eq!(["one", "two"].map(|name| workspace.is_live(name).unwrap()), [true, false]);
    let text = print(&prune(&with_relocations(2), &Options::default()));
    assert!(text.contains("7001") && !text.contains("7002") && !text.contains("reloc"), "{text}");
}

#[test]
fn stale_relocations_are_not_believed() {
    assert!(load(&with_relocations(1), &Options::default()).unwrap().is_live("two").unwrap());
}

#[test]
fn runs_of_active_data_are_counted_and_renumbered() {
    let run = r#"(data (memory $used) (i32.const 0) "a")"#.repeat(50);
    let module = |unused_memory: &str, unused_data: &str| {
        assemble(&format!(
            r#"{unused_memory} (memory $used 1) {run} {unused_data} {run} (data $last "b")
            (func (export "run") data.drop $last data.drop 40)"#
        ))
    };
    let pruned = prune(&module("(memory 1)", r#"(data "c")"#), &Options::default());
    assert_eq!(print(&pruned), print(&module("", "")));
}

#[test]
fn blocks_nest_without_limit() {
    let (open, close) = ("block ".repeat(50_000), "end ".repeat(50_000));
    let binary = assemble(&format!(r#"(func (export "run") {open} i32.const 7 drop {close})"#));
    assert_eq!(prune(&binary, &options(Level::Dead)), assemble(r#"(func (export "run"))"#));
}

#[test]
fn text_as_people_save_it_gives_the_same_result() {
    let saved =
        format!("\u{feff};; (func é\n{}\n", TWO_FUNCTIONS.replace(' ', "\t")).replace('\n', "\r\n");
    for level in LEVELS {
        let prune = |text| support::prune("a.wat", text, options(level)).unwrap();
        assert_eq!(prune(&saved), prune(TWO_FUNCTIONS));
    }
}

#[test]
fn a_lone_carriage_return_ends_a_comment_and_a_line() {
    let text =
        "(func $kept);; A comment.\r(func $unused)\r\n(export \"run\" (func $kept))\r(func $last)";
    let workspace = Workspace::load([Input::new("a.wat", text)], Options::default()).unwrap();
    let dead = workspace.explain().dead(&DeadFilter::default()).unwrap().items;
    let lines: Vec<_> = dead.iter().map(|item| (&*item.symbol.name, item.location.line)).collect();
    assert_eq!(lines, [("unused", Some(2)), ("last", Some(4))]);
}

#[test]
fn compact_imports_stay_counted_as_they_were() {
    let module = |count: u8, fields: &[u8], callees: &[u8]| {
        let group = [1, b'm', 0, 0x7f, fields.len() as u8];
        let fields = fields.iter().flat_map(|&field| [1, field, 0, 0]);
        let imports: Vec<u8> = [count].into_iter().chain(group).chain(fields).collect();
        let exports = [2, 1, b'x', 0, callees[0], 1, b'y', 0, callees[1]];
        let (types, ids) = ([1, 4, 1, 0x60, 0, 0], [2, imports.len() as u8]);
        [&b"\0asm\x01\0\0\0"[..], &types, &ids, &imports, &[7, 9], &exports].concat()
    };
    for (before, after) in [(1, 1), (3, 2)] {
        let pruned = output(&module(before, b"abc", &[0, 2]), &Options::default());
        assert_eq!(pruned.to_vec(), module(after, b"ac", &[0, 1]));
    }
    assert!(error(&module(2, b"abc", &[0, 2])).contains("byte offset"));
}
