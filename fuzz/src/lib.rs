//! What the fuzz targets share. An error is a fine answer; a panic, a hang or runaway memory is not.

use whylive::explain::DeadFilter;
use whylive::{Error, Input, Level, Options, Workspace};

/// Takes a text through all that parses it: loading, placing what is dead, writing, and reading
/// the pruned text as a new version of the file.
pub fn prune(name: &str, text: &[u8]) -> Result<(), Error> {
    // Bitcode would only fuzz `llvm-dis`.
    if text.starts_with(b"BC") || text.starts_with(b"\xDE") {
        return Ok(());
    }
    let mut workspace = Workspace::load([Input::new(name, text)], options_in(text))?;
    workspace.warnings();
    workspace.explain().dead(&DeadFilter::default())?;
    for output in workspace.output()? {
        workspace.replace_text(name, output.to_vec())?;
    }
    Ok(())
}

/// Fixtures state their options in a comment, so the fuzzer varies those too.
fn options_in(text: &[u8]) -> Options {
    let text = String::from_utf8_lossy(text);
    let mut options = Options::default();
    if text.contains("--level functions") {
        options.level = Level::Functions;
    } else if text.contains("--level dead") {
        options.level = Level::Dead;
    }
    if text.contains("--root main") {
        options.roots = vec!["main".into()];
    }
    options
}
