//! Runs LLVM's own tools, and tests bitcode with them.

use std::path::PathBuf;
use std::time::Duration;

use whylive::{Input, Level, Workspace};

use super::text::PROGRAM;
use crate::support::options;

fn run_on_bytes(tool: &str, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let folder = std::env::var_os("LLVM_BIN").unwrap_or("/usr/lib/llvm-22/bin".into());
    let mut command = assert_cmd::Command::new(PathBuf::from(folder).join(tool));
    command.args(arguments).write_stdin(input).timeout(Duration::from_secs(60));
    let done = command.output().expect("LLVM_BIN holds LLVM's tools");
    let [complaint, input] = [&done.stderr, input].map(String::from_utf8_lossy);
    assert!(done.status.success(), "{tool} ends with {}: {complaint}\n{input}", done.status);
    done.stdout
}

pub fn run(tool: &str, arguments: &[&str], input: &str) -> String {
    String::from_utf8(run_on_bytes(tool, arguments, input.as_bytes())).unwrap()
}

fn prune(bitcode: &[u8]) -> Result<Vec<u8>, whylive::Error> {
    let workspace = Workspace::load([Input::new("a.o", bitcode.to_vec())], options(Level::All))?;
    Ok(workspace.output()?[0].to_vec())
}

fn disassembled(bitcode: &[u8]) -> String {
    String::from_utf8(run_on_bytes("llvm-dis", &[], bitcode)).unwrap()
}

#[test]
#[ignore = "needs llvm-as and llvm-dis"]
fn bitcode_comes_back_as_bitcode() {
    let once = prune(&run_on_bytes("llvm-as", &[], PROGRAM.as_bytes())).unwrap();
    let text = disassembled(&once);
    assert!(text.contains("%4 = mul i32 %0, 3") && !text.contains("@spare"), "{text}");
    assert!(!text.contains("^0"), "{text}");
    assert_eq!(prune(&once).unwrap(), once);
}

#[test]
#[ignore = "needs opt and llvm-dis"]
fn bitcode_with_a_summary_gets_a_new_one() {
    let bitcode = run_on_bytes("opt", &["-module-summary", "-o", "-"], PROGRAM.as_bytes());
    let text = disassembled(&prune(&bitcode).unwrap());
    assert!(text.contains(r#"gv: (name: "api""#) && !text.contains("spare"), "{text}");
}

#[test]
#[ignore = "needs clang"]
fn bitcode_with_two_modules_is_refused() {
    let flags = "-xc++ -flto=thin -fwhole-program-vtables -fvisibility=hidden -c - -o -";
    let source = b"struct Shape { virtual int sides(); }; int Shape::sides() { return 4; }";
    let bitcode = run_on_bytes("clang", &flags.split(' ').collect::<Vec<_>>(), source);
    let error = prune(&bitcode).unwrap_err().to_string();
    assert!(error.contains("holds 2 modules"), "{error}");
}
