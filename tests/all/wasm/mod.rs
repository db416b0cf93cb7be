//! WebAssembly: what fixtures cannot show, because it takes binaries, edits or running the module.

mod binaries;
mod edits;
mod programs;
mod random;
mod running;

use wasmparser::{Validator, WasmFeatures};
use whylive::{Input, Options, Output, Workspace};

fn load(binary: &[u8], options: &Options) -> Result<Workspace, whylive::Error> {
    Workspace::load([Input::new("a.wasm", binary)], options.clone())
}

fn output(binary: &[u8], options: &Options) -> Output {
    load(binary, options).and_then(|workspace| workspace.output()).unwrap().remove(0)
}

fn assemble(text: &str) -> Vec<u8> {
    wat::parse_str(text).unwrap()
}

fn print(binary: &[u8]) -> String {
    wasmprinter::print_bytes(binary).unwrap_or_else(|error| error.to_string())
}

fn validate(binary: &[u8]) -> wasmparser::Result<wasmparser::types::Types> {
    Validator::new_with_features(WasmFeatures::all()).validate_all(binary)
}

/// Prunes, and checks what holds of every output: it is valid, and a second run leaves it alone.
fn prune(binary: &[u8], options: &Options) -> Vec<u8> {
    let once = output(binary, options).to_vec();
    let story = || format!("{:?}: {}\nbecame {}", options.level, print(binary), print(&once));
    if let Err(error) = validate(&once) {
        panic!("{}\nwhich is invalid: {error}", story());
    }
    let twice = output(&once, options).to_vec();
    assert!(twice == once, "{}\nand then {}", story(), print(&twice));
    once
}
