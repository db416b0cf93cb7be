//! WebAssembly: what fixtures cannot show, because it takes binaries, edits or running the module.

mod agreement;
mod binaries;
mod components;
mod edits;
mod programs;
mod random;
mod running;
#[cfg(feature = "js")]
mod scripts;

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

/// Prunes, and checks what holds of every output: it is valid, it lacks what `dead` lists, and a
/// second run leaves it alone.
fn prune(binary: &[u8], options: &Options) -> Vec<u8> {
    let pruned = |workspace: &Workspace| workspace.output().unwrap()[0].to_vec();
    let first = load(binary, options).unwrap();
    let once = pruned(&first);
    let story = || format!("{:?}: {}\nbecame {}", options.level, print(binary), print(&once));
    if let Err(error) = validate(&once) {
        panic!("{}\nwhich is invalid: {error}", story());
    }
    assert_eq!(agreement::difference(&first, binary, &once), None, "{}", story());
    let second = load(&once, options).unwrap();
    let twice = pruned(&second);
    assert!(twice == once, "{}\nand then {}", story(), print(&twice));
    assert_eq!(agreement::listed(&second), [], "{}", story());
    once
}
