//! What `--app` adds to a prune, on a package with a megabyte of glue.

use std::fmt::Write;
use std::fs;

use crate::{Outcome, measure};

const GLUE_BYTES: usize = 1_000_000;

/// The part of wasm-bindgen's glue that every wrapper shares.
const RUNTIME: &str = "
let wasm;
const heap = [], imports = {}, finalizers = new FinalizationRegistry(pointer => wasm.free(pointer));
function keep(object) { return heap.push(object) - 1; }
function pass(text) {
    const bytes = new TextEncoder().encode(text), pointer = wasm.allocate(bytes.length);
    new Uint8Array(wasm.memory.buffer).set(bytes, pointer);
    return pointer;
}
export function init(bytes) {
    wasm = new WebAssembly.Instance(new WebAssembly.Module(bytes), { glue: imports }).exports;
}
";

/// A class with a used and an unused method, and an import that the used one leads to.
fn class(n: usize) -> String {
    format!(
        "
imports.report{n} = function (index) {{ return keep(heap[index].field{n}); }};
export class Thing{n} {{
    constructor(name) {{ this.pointer = wasm.new{n}(pass(name)); finalizers.register(this, this.pointer); }}
    used(options) {{ try {{ return heap[wasm.used{n}(this.pointer, keep(options))]; }} finally {{ heap.pop(); }} }}
    unused(text) {{ return wasm.unused{n}(this.pointer, pass(text)); }}
}}"
    )
}

pub fn run() -> Outcome {
    let (mut glue, mut imports, mut functions) = (RUNTIME.to_owned(), String::new(), String::new());
    let mut app = "import * as lib from './glue.mjs'; lib.init(bytes);\n".to_owned();
    let mut classes = 0;
    while glue.len() < GLUE_BYTES {
        let n = classes;
        glue += &class(n);
        writeln!(app, "console.log(new lib.Thing{n}('name').used({{ field{n}: 1 }}));")?;
        write!(imports, r#"(import "glue" "report{n}" (func $report{n} (type $f)))"#)?;
        for name in ["new", "used", "unused"] {
            write!(
                functions,
                r#"(func (export "{name}{n}") (type $f) (call $report{n} (local.get 0)))"#
            )?;
        }
        classes += 1;
    }
    let module = format!(
        r#"(type $f (func (param i32) (result i32))) {imports} {functions} (memory (export "memory") 1)
        (func (export "allocate") (type $f) (local.get 0)) (func (export "free") (param i32))"#
    );
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name);
    fs::write(path("glue.mjs"), &glue)?;
    fs::write(path("app.mjs"), app)?;
    fs::write(path("in.wasm"), wat::parse_str(module)?)?;

    let prune = || measure::prune(&path("in.wasm"), &path("out.wasm"), "all");
    let plain = measure::best(&prune())?;
    let with_app = measure::best(prune().arg("--app").arg(path("app.mjs")))?;
    let output = String::from_utf8_lossy(&fs::read(path("out.wasm"))?).into_owned();
    if output.contains("unused") || output.matches("used").count() != classes {
        return Err("the wrong exports stayed".into());
    }
    println!(
        "| Glue | Exports | `prune` | With `--app` | Added |\n| --: | --: | --: | --: | --: |"
    );
    println!(
        "| {:.1} MB | {} | {:.2} s | {:.2} s | {:.2} s |",
        glue.len() as f64 / 1e6,
        3 * classes + 3,
        plain.seconds,
        with_app.seconds,
        with_app.seconds - plain.seconds
    );
    Ok(())
}
