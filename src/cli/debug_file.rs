//! Finds the source map, or the separate DWARF, that a WebAssembly module links to.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::{contents, terminal};
use crate::Workspace;

/// Many modules are shipped without the file that they link to, so only a bad one gets a warning.
pub fn attach(workspace: &mut Workspace, input: &str) {
    let link = workspace.debug_link(input);
    let Some(path) = link.and_then(|link| find(Path::new(input), link)) else { return };
    let attached = contents::read(&path).and_then(|file| workspace.set_debug_file(input, file));
    if let Err(error) = attached {
        terminal::warn_of_all(&[error.in_file(&path.to_string_lossy())]);
    }
}

/// A link is a URL. Nothing is fetched: for one that leads to a server, a file of the same name
/// beside the module stands in.
fn find(module: &Path, link: &str) -> Option<PathBuf> {
    let link = percent_decode_str(link.split(['?', '#']).next()?).decode_utf8().ok()?;
    let (link, folder) =
        (Path::new(link.strip_prefix("file://").unwrap_or(&link)), module.parent()?);
    [folder.join(link), folder.join(link.file_name()?)].into_iter().find(|path| path.is_file())
}
