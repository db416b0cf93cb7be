//! `prune --diff`.

use std::io::{self, IsTerminal, Write};

use anstyle::Style;
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, ChangeTag};

use super::inputs::Source;
use super::terminal::{self, BOLD, CYAN, GREEN, RED};
use crate::names::printable;
use crate::{Error, ErrorKind, Format, Output};

const CONTEXT_LINES: usize = 3;

/// A terminal gets colour and no control characters. Anything else gets the bytes that `patch` needs.
pub fn print(source: &Source, stated: Option<Format>, output: &Output) -> Result<(), Error> {
    let pruned = output.to_vec();
    if pruned == source.contents {
        return Ok(());
    }
    let problem =
        |message: &str| Error::new(message).of_kind(ErrorKind::Input).in_file(&source.name);
    let format = source.format(stated).map_err(problem)?;
    let as_text = |contents| format.as_text(contents).map_err(|fault| problem(&fault.message));
    let (old, new) = (as_text(source.contents.clone())?, as_text(pruned.into())?);
    if io::stdout().is_terminal() {
        terminal::print(|out| {
            write(&source.name, &old, &new, |style, line| styled(out, style, line))
        })
    } else {
        terminal::print_bytes(|out| write(&source.name, &old, &new, |_, line| out.write_all(line)))
    }
}

fn styled(out: &mut dyn Write, style: Style, line: &[u8]) -> io::Result<()> {
    let line = String::from_utf8_lossy(line.trim_ascii_end());
    writeln!(out, "{style}{}{style:#}", readable(&line))
}

/// A line of a diff, with no control characters but its tabs.
pub fn readable(line: &str) -> String {
    line.split('\t').map(printable).collect::<Vec<_>>().join("\t")
}

pub fn unified(name: &str, old: &[u8], new: &[u8]) -> String {
    let mut diff = Vec::new();
    _ = write(name, old, new, |_, line| diff.write_all(line));
    String::from_utf8_lossy(&diff).into()
}

fn write(
    name: &str,
    old: &[u8],
    new: &[u8],
    mut write_line: impl FnMut(Style, &[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let [old, new]: [Vec<_>; 2] =
        [old, new].map(|text| text.split_inclusive(|&byte| byte == b'\n').collect());
    for marker in ["---", "+++"] {
        write_line(BOLD, format!("{marker} {}\t\n", printable(name)).as_bytes())?;
    }
    // Patience anchors on lines that occur once, such as a function's first.
    let edits = similar::capture_diff_slices(Algorithm::Patience, &old, &new);
    for hunk in similar::group_diff_ops(edits, CONTEXT_LINES) {
        write_line(CYAN, format!("{}\n", UnifiedHunkHeader::new(&hunk)).as_bytes())?;
        for change in hunk.iter().flat_map(|edit| edit.iter_changes(&old, &new)) {
            let (style, sign) = match change.tag() {
                ChangeTag::Equal => (Style::new(), b" "),
                ChangeTag::Delete => (RED, b"-"),
                ChangeTag::Insert => (GREEN, b"+"),
            };
            let line = [sign, change.value()].concat();
            if line.ends_with(b"\n") {
                write_line(style, &line)?;
            } else {
                write_line(style, &[&line[..], b"\n"].concat())?;
                write_line(Style::new(), b"\\ No newline at end of file\n")?;
            }
        }
    }
    Ok(())
}
