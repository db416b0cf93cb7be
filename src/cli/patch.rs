//! `prune --diff`.

use std::io::{self, IsTerminal, Write};
use std::ops::Range;

use anstyle::Style;
use memchr::{memchr_iter, memrchr_iter};

use super::inputs::Source;
use super::terminal::{self, BOLD, CYAN, GREEN, RED};
use crate::line_diff::{self, Edit};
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
    for marker in ["---", "+++"] {
        write_line(BOLD, format!("{marker} {}\t\n", printable(name)).as_bytes())?;
    }
    let (edits, mut buffer) = (line_diff::edits(old, new), Vec::new());
    let (mut old_lines, mut new_lines) = (LineCounter::of(old), LineCounter::of(new));
    let are_near =
        |a: &Edit, b: &Edit| context_after(old, a.old.end) >= context_before(old, b.old.start);
    for hunk in edits.chunk_by(are_near) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (start, end) = (context_before(old, first.old.start), context_after(old, last.old.end));
        let new_bytes =
            first.new.start - (first.old.start - start)..last.new.end + (end - last.old.end);
        let header =
            format!("@@ -{} +{} @@\n", old_lines.span(start..end), new_lines.span(new_bytes));
        write_line(CYAN, header.as_bytes())?;

        let mut write_lines = |style, sign, text, bytes| {
            line_diff::lines(text, bytes).try_for_each(|(_, line)| {
                buffer.clear();
                buffer.push(sign);
                buffer.extend_from_slice(line);
                if line.ends_with(b"\n") {
                    return write_line(style, &buffer);
                }
                buffer.push(b'\n');
                write_line(style, &buffer)?;
                write_line(Style::new(), b"\\ No newline at end of file\n")
            })
        };
        let mut written = start;
        for edit in hunk {
            write_lines(Style::new(), b' ', old, written..edit.old.start)?;
            write_lines(RED, b'-', old, edit.old.clone())?;
            write_lines(GREEN, b'+', new, edit.new.clone())?;
            written = edit.old.end;
        }
        write_lines(Style::new(), b' ', old, written..end)?;
    }
    Ok(())
}

fn context_before(text: &[u8], offset: usize) -> usize {
    memrchr_iter(b'\n', &text[..offset]).nth(CONTEXT_LINES).map_or(0, |at| at + 1)
}

fn context_after(text: &[u8], offset: usize) -> usize {
    memchr_iter(b'\n', &text[offset..])
        .nth(CONTEXT_LINES - 1)
        .map_or(text.len(), |at| offset + at + 1)
}

/// Numbers the lines of hunks, which come in the order of the text.
struct LineCounter<'a> {
    text: &'a [u8],
    offset: usize,
    lines_before: usize,
}

impl<'a> LineCounter<'a> {
    fn of(text: &'a [u8]) -> Self {
        Self { text, offset: 0, lines_before: 0 }
    }

    /// As a hunk's header gives it.
    fn span(&mut self, bytes: Range<usize>) -> String {
        let before =
            self.lines_before + memchr_iter(b'\n', &self.text[self.offset..bytes.start]).count();
        let hunk = &self.text[bytes.clone()];
        let is_open = hunk.last().is_some_and(|&last| last != b'\n');
        let count = memchr_iter(b'\n', hunk).count() + usize::from(is_open);
        (self.offset, self.lines_before) = (bytes.end, before + count);
        match count {
            0 => format!("{before},0"),
            1 => format!("{}", before + 1),
            _ => format!("{},{count}", before + 1),
        }
    }
}
