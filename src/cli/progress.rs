//! Tells a person at a terminal what a slow command is doing.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// A command that is quicker than this shows nothing.
const DELAY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

static SPINNER: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn spinner() -> MutexGuard<'static, Option<ProgressBar>> {
    SPINNER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The clock runs on from any activity before, until [`end`].
pub fn show(activity: &'static str) {
    if !ProgressDrawTarget::stderr().is_hidden() {
        spinner().get_or_insert_with(start).set_message(activity);
    }
}

fn start() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})");
    let hidden = ProgressBar::hidden().with_style(style.expect("the template is well-formed"));
    let late = hidden.clone();
    // Without a thread to spare, the command only goes without a spinner.
    _ = thread::Builder::new().spawn(move || {
        thread::sleep(DELAY);
        let _no_end_meanwhile = spinner();
        if !late.is_finished() {
            late.set_draw_target(ProgressDrawTarget::stderr());
            late.enable_steady_tick(TICK);
        }
    });
    hidden
}

pub fn end() {
    spinner().take().inspect(|spinner| spinner.finish_and_clear());
}

/// Takes the spinner off the screen while `print` runs.
pub fn aside(print: impl FnOnce()) {
    match &*spinner() {
        Some(spinner) => spinner.suspend(print),
        None => print(),
    }
}
