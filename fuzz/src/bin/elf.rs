//! Fuzzes the readers of ELF files and of their debug info.

#![no_main]

use whylive::explain::DeadFilter;
use whylive::{Error, Input, Options, Workspace};

fn run(contents: &[u8]) -> Result<(), Error> {
    let workspace = Workspace::load([Input::new("input", contents)], Options::default())?;
    let explainer = workspace.explain();
    explainer.live_symbols();
    explainer.dead(&DeadFilter::default())?;
    Ok(())
}

libfuzzer_sys::fuzz_target!(|contents: &[u8]| {
    if contents.starts_with(b"\x7FELF") {
        drop(run(contents));
    }
});
