//! Programs of several files: what a linker would load, pick and keep.

mod archives;
mod names;
mod platform;
mod random;
mod scripts;
mod weak;

use std::path::PathBuf;
use std::process::Command;

use whylive::{Input, Options, Workspace};

use crate::support::outputs;

/// A function with a side effect that calls others, which the file must have.
fn function(head: &str, callees: &[&str]) -> String {
    let (linkage, name) = head.rsplit_once(' ').unwrap_or(("", head));
    let calls: String = callees.iter().map(|it| format!("  call void @{it}()\n")).collect();
    format!("define {linkage} void @{name}() {{\n  fence seq_cst\n{calls}  ret void\n}}\n")
}

/// A function, with declarations of those that it calls.
fn caller(head: &str, callees: &[&str]) -> String {
    let declarations: String = callees.iter().map(|it| format!("declare void @{it}()\n")).collect();
    declarations + &function(head, callees)
}

fn constructor(name: &str) -> String {
    let list = "@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }]";
    format!("{list} [{{ i32, ptr, ptr }} {{ i32 1, ptr @{name}, ptr null }}]\n")
        + &function(&format!("internal {name}"), &[])
}

fn rooted(roots: &[&str]) -> Options {
    let mut options = Options::default();
    options.roots = roots.iter().map(|&root| root.into()).collect();
    options
}

/// A file whose name starts with `lib` is the member of an archive.
fn link(files: &[(&str, impl AsRef<str>)], options: Options) -> Workspace {
    let inputs = files.iter().map(|(name, text)| {
        let input = Input::new(*name, text.as_ref());
        if name.starts_with("lib") { input.in_archive() } else { input }
    });
    Workspace::load(inputs, options).unwrap()
}

/// Those of the names that are live.
fn live(workspace: &Workspace, names: &str) -> String {
    let live = names.split(' ').filter(|name| workspace.is_live(name).unwrap());
    live.collect::<Vec<_>>().join(" ")
}

/// The outputs, of which a second run must change nothing.
fn pruned(files: &[(&str, impl AsRef<str>)], options: Options) -> Vec<String> {
    let first = outputs(&link(files, options.clone())).unwrap();
    let names: Vec<_> = files.iter().map(|(name, _)| format!("small/{name}")).collect();
    let again: Vec<_> = names.iter().map(String::as_str).zip(&first).collect();
    assert_eq!(outputs(&link(&again, options)).unwrap(), first);
    first
}

fn llvm(tool: &str) -> Command {
    let folder = std::env::var_os("LLVM_BIN").unwrap_or("/usr/lib/llvm-22/bin".into());
    Command::new(PathBuf::from(folder).join(tool))
}

#[track_caller]
fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
