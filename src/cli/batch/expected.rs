//! The folder of expected outputs.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Report, Verdict};
use crate::cli::{in_file, inputs, io_error, patch};
use crate::{Error, Format, Output, Position};

/// How the expected file differs from the output, if it does.
pub fn compare(output: &Output, path: &Path) -> Result<Option<Report>, Error> {
    let expected = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let problem = in_file(path)("no output is expected yet: --bless records it");
            return Ok(Some(Report::of(Verdict::Mismatch, problem)));
        }
        read => read.map_err(io_error(path))?,
    };
    let actual = output.to_vec();
    Ok((actual != expected).then(|| {
        let offset = actual.iter().zip(&expected).take_while(|(a, b)| a == b).count();
        let position = match Format::of_magic(&expected) {
            Some(_) => Position::Binary { offset },
            None => Position::in_text([&expected[..]], offset),
        };
        let problem = in_file(path)("the output differs from here on").at(position);
        let texts = as_text(expected).zip(as_text(actual));
        let diff = texts.map(|(old, new)| patch::unified(&path.to_string_lossy(), &old, &new));
        Report { diff, ..Report::of(Verdict::Mismatch, problem) }
    }))
}

fn as_text(contents: Vec<u8>) -> Option<bytes::Bytes> {
    match Format::of_magic(&contents) {
        Some(format) => format.as_text(contents.into()).ok(),
        None => Some(contents.into()),
    }
}

/// Whether a folder is apart from the tree, so that no input or other source can pass for stale.
pub fn is_apart(folder: &Path, tree: &Path) -> bool {
    let real = fs::canonicalize(folder).ok().zip(fs::canonicalize(tree).ok());
    real.is_some_and(|(folder, tree)| !tree.starts_with(folder))
}

/// The outputs in `folder` whose inputs have gone from `tree`, by their paths from the top.
pub fn orphans(folder: &Path, tree: &Path, out_dir: Option<&Path>) -> Result<Vec<PathBuf>, Error> {
    let mut orphans = Vec::new();
    for path in inputs::files_below(folder, out_dir.as_slice()) {
        let path = path?;
        let relative = path.strip_prefix(folder).unwrap_or(&path);
        let has_input = tree.join(relative).try_exists().map_err(io_error(tree))?;
        if !has_input && inputs::is_ir(&path, &inputs::first_bytes(&path)?) {
            orphans.push(relative.to_owned());
        }
    }
    Ok(orphans)
}

pub fn stale(path: &Path, blesses: bool) -> Result<Report, Error> {
    if !blesses {
        let problem = in_file(path)("no input gives this output any more: --bless removes it");
        return Ok(Report::of(Verdict::Stale, problem));
    }
    fs::remove_file(path).map_err(io_error(path))?;
    Ok(Report {
        warnings: vec![in_file(path)("removed, since no input gives it")],
        ..Report::default()
    })
}
