//! Bitcode, which `llvm-dis` and `llvm-as` translate.

use std::env;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use bytes::Bytes;

use crate::formats::ParseError;

/// That of plain bitcode, and that of Apple's wrapper.
const MAGIC: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];

pub(super) fn is_bitcode(input: &[u8]) -> bool {
    MAGIC.iter().any(|magic| input.starts_with(magic))
}

pub(super) fn disassemble(bitcode: &Bytes) -> Result<Bytes, ParseError> {
    translate("llvm-dis", std::slice::from_ref(bitcode))
}

pub(super) fn assemble(text: &[Bytes]) -> Result<Bytes, ParseError> {
    translate("llvm-as", text)
}

fn translate(tool: &str, input: &[Bytes]) -> Result<Bytes, ParseError> {
    let program = locate(tool);
    let output = run(&program, input).map_err(|error| {
        let advice = "install LLVM, or set LLVM_BIN to the folder of its tools";
        ParseError::new(
            0,
            format!("bitcode needs {}, which did not run ({error}): {advice}", program.display()),
        )
    })?;
    if output.status.success() {
        return Ok(output.stdout.into());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint: String =
        complaint.lines().next().unwrap_or_default().chars().take(300).collect();
    Err(ParseError::new(0, format!("{} failed: {complaint}", program.display())))
}

fn run(program: &Path, input: &[Bytes]) -> io::Result<std::process::Output> {
    let mut file = BufWriter::new(tempfile::tempfile()?);
    input.iter().try_for_each(|piece| file.write_all(piece))?;
    let mut file = file.into_inner()?;
    file.rewind()?;
    Command::new(program).args(["-", "-o", "-"]).stdin(file).output()
}

/// In `LLVM_BIN`, else the newest on the path, else by its plain name.
fn locate(tool: &str) -> PathBuf {
    if let Some(folder) = env::var_os("LLVM_BIN") {
        return Path::new(&folder).join(tool);
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let entries =
        env::split_paths(&path).filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let version = |entry: std::fs::DirEntry| {
        entry.file_name().to_str()?.strip_prefix("llvm-dis-")?.parse::<u32>().ok()
    };
    entries
        .filter_map(version)
        .max()
        .map_or_else(|| tool.into(), |newest| format!("{tool}-{newest}").into())
}
