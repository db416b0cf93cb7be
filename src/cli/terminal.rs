//! Standard output and standard error.
//!
//! A reader that has gone away is no error: the command goes on and its exit status stays true.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::progress;
use crate::{Error, ErrorKind};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

static READER_HAS_GONE: AtomicBool = AtomicBool::new(false);

/// Prints text for people. Styles are dropped unless a terminal wants them.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    print_to(anstream::stdout().lock(), write)
}

/// Prints bytes exactly as they are written.
pub fn print_bytes(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    print_to(io::stdout().lock(), write)
}

/// Prints one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result<(), Error> {
    print_bytes(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

fn print_to(
    stream: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    progress::end();
    let mut out = BufWriter::with_capacity(1 << 16, stream);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            READER_HAS_GONE.store(true, Ordering::Relaxed);
            Ok(())
        }
        result => result.map_err(|error| {
            Error::new(format!("standard output: {error}")).of_kind(ErrorKind::Io)
        }),
    }
}

/// Whether something was printed into a closed pipe.
pub fn reader_has_gone() -> bool {
    READER_HAS_GONE.load(Ordering::Relaxed)
}

/// Prints a line on standard error.
pub fn say(line: impl Display) {
    // There is nowhere left to report a failure.
    progress::aside(|| _ = anstream::stderr().write_all(format!("{line}\n").as_bytes()));
}

pub fn hint(advice: impl Display) {
    say(format_args!("{CYAN}hint:{CYAN:#} {advice}"));
}

pub fn warn(warning: &Error) {
    say(labelled(warning, "warning", YELLOW));
}

/// Says once what is the same for several files.
pub fn warn_of_all<'a>(warnings: impl IntoIterator<Item = &'a Error>) {
    let mut warnings: Vec<_> = warnings.into_iter().collect();
    warnings.sort_by_key(|warning| &warning.message);
    for same in warnings.chunk_by(|a, b| a.message == b.message) {
        let mut first = same[0].clone();
        if same.len() > 1 {
            first.message += &format!(" (here and in {} more)", same.len() - 1);
        }
        warn(&first);
    }
}

pub fn error(error: &Error) {
    progress::end();
    say(labelled(error, "error", RED));
}

/// The place comes first, where editors look for it.
pub fn labelled(problem: &Error, label: &str, colour: Style) -> String {
    let (mut problem, style) = (problem.clone(), colour.bold());
    problem.message = format!("{style}{label}:{style:#} {}", problem.message);
    problem.to_string()
}
