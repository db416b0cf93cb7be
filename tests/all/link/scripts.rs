//! What a linker script makes a root, and how a broken one is refused.

use std::io;

use whylive::{Error, ErrorKind, LinkerScript, Position};

use super::*;
use crate::support::seeds;

const FIRMWARE: &str = r#"/* For a small chip. */
INCLUDE memory.ld
ENTRY(reset)
EXTERN(version)
OUTPUT_FORMAT("elf32-littlearm")
SECTIONS {
  .vectors ORIGIN(FLASH) : ALIGN(4) { KEEP(*(SORT_BY_NAME(.vectors*))) } > FLASH
  .text : { *(.text .text.*) KEEP(EXCLUDE_FILE(*other.ll) *(.boot)) } >FLASH AT> FLASH =0xff
  .table : { table_start = .; *(.table) table_end = .; }
  .noinit (NOLOAD) : { *(.noinit) }
  /DISCARD/ : { *(.comment) }
}
PROVIDE(on_fault = blink);
PROVIDE(never_used = spare);
size = DEFINED(heap) ? heap : 1K << 2;
ASSERT(size < LENGTH(FLASH), "too large");
"#;

fn script(text: impl AsRef<[u8]>) -> Result<LinkerScript, Error> {
    LinkerScript::read("ld/link.ld", |path| match path {
        "ld/link.ld" => Ok(text.as_ref().to_vec()),
        "ld/memory.ld" => Ok(b"MEMORY { FLASH (rx) : ORIGIN = 0, LENGTH = 256K }".to_vec()),
        _ => Err(io::ErrorKind::NotFound.into()),
    })
}

fn under(text: &str) -> Options {
    let mut options = Options::default();
    options.linker_scripts = vec![script(text).unwrap()];
    options
}

fn variable(name: &str, section: &str) -> String {
    format!("@{name} = global i8 0, section \"{section}\"\n")
}

fn firmware() -> [(&'static str, String); 5] {
    let boot = |name| format!("define void @{name}() section \".boot\" {{\n  ret void\n}}\n");
    let main = caller("reset", &["on_fault"])
        + &function("visible", &[])
        + &boot("boot")
        + &variable("vectors", ".vectors.0")
        + &variable("entry", ".table")
        + &variable("trace", ".noinit")
        + &variable("heap", ".bss");
    [
        ("main.ll", main),
        ("other.ll", boot("excluded")),
        ("lib1.ll", variable("version", ".rodata")),
        ("lib2.ll", function("blink", &[])),
        ("lib3.ll", function("spare", &[]) + &variable("unloaded", ".vectors.1")),
    ]
}

#[test]
fn a_script_gives_the_roots_and_loads_their_members() {
    let all = "reset visible boot vectors entry trace heap excluded version blink spare unloaded";
    for text in [FIRMWARE.to_owned(), format!("\u{feff}{}", FIRMWARE.replace('\n', "\r\n"))] {
        let workspace = link(&firmware(), under(&text));
        assert_eq!(live(&workspace, all), "reset boot vectors entry heap version blink");
    }
}

#[test]
fn a_provided_name_gives_way_to_a_definition() {
    let mut workspace = link(&firmware(), under(FIRMWARE));
    workspace.add_symbol("other.ll", &function("on_fault", &[])).unwrap();
    assert_eq!(live(&workspace, "on_fault blink"), "on_fault");
    workspace.remove_symbol("on_fault").unwrap();
    assert_eq!(live(&workspace, "blink"), "blink");
}

#[test]
fn a_name_that_the_script_assigns_is_not_folded() {
    let text = "define i32 @f() {\n  ret i32 1\n}\ndefine i32 @g() {\n  ret i32 2\n}\n\
        define i32 @main() {\n  %r = call i32 @f()\n  ret i32 %r\n}\n";
    assert_eq!(pruned(&[("a.ll", text)], under("ENTRY(main) f = g;")), [text]);
    assert_ne!(pruned(&[("a.ll", text)], under("ENTRY(main) h = g;")), [text]);
}

#[test]
fn a_script_keeps_a_support_routine_that_no_operation_needs() {
    let files = [("a.ll", function("main", &[]) + &function("fmod", &[]) + &function("pow", &[]))];
    assert_eq!(live(&link(&files, under("ENTRY(main) EXTERN(fmod)")), "fmod pow"), "fmod");
}

#[test]
fn only_an_entry_closes_the_world() {
    let files = [("a.ll", function("main", &[]) + &function("visible", &[]))];
    assert_eq!(live(&link(&files, under("EXTERN(main)")), "main visible"), "main visible");
    // The start-up code that the compiler's driver adds calls `main`.
    assert_eq!(live(&link(&files, under("ENTRY(_start)")), "main visible"), "main");
}

#[test]
fn an_entry_that_leaves_no_root_is_refused() {
    let input = Input::new("a.ll", function("visible", &[]));
    let error = Workspace::load([input], under("ENTRY(_start)")).err().unwrap();
    assert!(error.message.contains("`_start`"), "{error}");
}

#[test]
fn a_broken_script_is_refused_at_its_place() {
    for (text, column, words) in [
        ("ENTRY(main", 11, "expected `)`"),
        ("SECTIONS { .text { } }", 18, "expected an expression"),
        ("a = 1; /* open", 8, "never ends"),
        ("INCLUDE lost.ld", 9, "cannot include"),
        ("INCLUDE link.ld", 9, "limit"),
        ("#include \"board.h\"", 1, "preprocessor"),
    ] {
        let error = script(text).unwrap_err();
        assert!(error.message.contains(words), "{text}: {error}");
        assert_eq!(error.position, Some(Position::Text { line: 1, column }), "{text}");
    }
    assert_eq!(script(format!("a = {}", "(".repeat(9999))).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_mutated_script_causes_no_panic() {
    let mut refused = 0;
    for seed in seeds(500) {
        let (mut rng, mut text) = (fastrand::Rng::with_seed(seed), FIRMWARE.as_bytes().to_vec());
        let at = rng.usize(..text.len());
        match rng.u8(..3) {
            0 => text.truncate(at),
            1 => text[at] = text[rng.usize(..text.len())],
            _ => text[at] = rng.u8(..),
        }
        if let Err(error) = script(text) {
            assert!(error.position.is_some(), "seed {seed}: {error}");
            refused += 1;
        }
    }
    assert!(refused > 0);
}
