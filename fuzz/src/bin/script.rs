//! Fuzzes the reader of linker scripts.

#![no_main]

use whylive::{Error, Input, LinkerScript, Options, Workspace};

const PROGRAM: &str = "\
@table = global ptr @other, section \".table\"
declare void @other()
define void @main() {
  ret void
}
";

fn run(text: &[u8]) -> Result<(), Error> {
    let mut options = Options::default();
    options.linker_scripts = vec![LinkerScript::read("link.ld", |_| Ok(text.to_vec()))?];
    Workspace::load([Input::new("input.ll", PROGRAM)], options)?.output().map(drop)
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| drop(run(text)));
