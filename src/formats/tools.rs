//! Runs the tools of LLVM that translate between its binary formats and their text.

use std::env;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use bytes::Bytes;

use super::ParseError;

/// `format` names what needs the tool, for the message if it is missing.
pub(super) fn translate(
    format: &str,
    program: &Path,
    options: &[&str],
    input: &[Bytes],
) -> Result<Bytes, ParseError> {
    let (name, output) = (program.display(), run(program, options, input));
    let output = output.map_err(|error| {
        let advice = "install LLVM, or set LLVM_BIN to the folder of its tools";
        ParseError::new(0, format!("{format} needs {name}, which did not run ({error}): {advice}"))
    })?;
    if output.status.success() {
        return Ok(output.stdout.into());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint: String =
        complaint.lines().next().unwrap_or_default().chars().take(300).collect();
    Err(ParseError::new(0, format!("{name} failed: {complaint}")))
}

fn run(program: &Path, options: &[&str], input: &[Bytes]) -> io::Result<Output> {
    let mut file = BufWriter::new(tempfile::tempfile()?);
    input.iter().try_for_each(|piece| file.write_all(piece))?;
    let mut file = file.into_inner()?;
    file.rewind()?;
    Command::new(program).args(options).args(["-", "-o", "-"]).stdin(file).output()
}

/// In `LLVM_BIN`, else in the newest version of which the path has `sibling`, else by its plain name.
pub(super) fn locate(tool: &str, sibling: &str) -> PathBuf {
    if let Some(folder) = env::var_os("LLVM_BIN") {
        return Path::new(&folder).join(tool);
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let entries =
        env::split_paths(&path).filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let version = |entry: std::fs::DirEntry| {
        entry.file_name().to_str()?.strip_prefix(sibling)?.strip_prefix('-')?.parse::<u32>().ok()
    };
    entries
        .filter_map(version)
        .max()
        .map_or_else(|| tool.into(), |newest| format!("{tool}-{newest}").into())
}
