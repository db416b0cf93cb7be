//! `cargo whylive`: builds a package, and runs a command that only reads on it.

mod build;
mod selection;

use std::ffi::OsString;

use clap::Args;

use super::{Outcome, contents, definition, extracted, parsed};
use build::Build;

/// The commands that read one program.
const OFFERED: [&str; 8] = ["why", "dead", "top", "cut", "advise", "check", "query", "report"];

/// Those that have `--from`.
const TAKE_FROM: [&str; 2] = ["why", "check"];

const ABOUT: &str = "Explains why code is in a Rust program";

const EXAMPLES: &str = "\
Examples:
  cargo whylive why panic_bounds_check --release   Find the lines of yours that index and may panic
  cargo whylive top --release --bin server         See what keeps the most code alive
  cargo whylive top --release --linked --by crate  Measure the program that you ship
  cargo whylive check --deny 'core::fmt*'          Status 1 if formatting code is reachable";

pub fn run(words: &[OsString]) -> Outcome {
    let matches = parse(words, "IR".into(), &[]);
    let Some((name, own)) = matches.subcommand() else { unreachable!("a command is required") };
    let build = extracted::<Build>(own);
    let built = build.run()?;

    let from: Vec<_> = if TAKE_FROM.contains(&name) && !own.contains_id("from") {
        let crates = built.own_crates.iter().map(|name| format!("--from={name}::*").into());
        crates.chain(["--implied-from".into()]).collect()
    } else {
        Vec::new()
    };
    let (command, mut shared) = parsed(&parse(words, built.input.clone().into(), &from));
    // Libraries and programs without an operating system have other entries.
    let defines_main = |text: &[u8]| memchr::memmem::find(text, b" @main(").is_some();
    if !build.linked
        && shared.settings()?.roots.is_empty()
        && defines_main(&contents::view(&built.input)?)
    {
        shared.analysis.roots.push("main".into());
    }
    command.run(&shared)
}

/// Parses the words with `ir` and `flags` put in after the command's name.
fn parse(words: &[OsString], ir: OsString, flags: &[OsString]) -> clap::ArgMatches {
    let mut words = words.to_vec();
    if words.first().is_some_and(|name| OFFERED.iter().any(|offered| name == offered)) {
        words.splice(1..1, flags.iter().cloned().chain([ir]));
    }
    let whylive = definition();
    let offered = whylive.get_subcommands().filter(|command| OFFERED.contains(&command.get_name()));
    clap::Command::new("cargo-whylive")
        .bin_name("cargo whylive")
        .no_binary_name(true)
        .version(env!("CARGO_PKG_VERSION"))
        .about(ABOUT)
        .after_help(EXAMPLES)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(offered.cloned().map(without_inputs).map(Build::augment_args))
        .get_matches_from(words)
}

/// Hides the inputs from the help, along with the examples that name some.
fn without_inputs(command: clap::Command) -> clap::Command {
    let inputs = command.get_positionals().next().map(|inputs| inputs.get_id().clone());
    let usage = command.clone().bin_name(format!("whylive {}", command.get_name())).render_usage();
    let usage = usage.to_string().replace("Usage: ", "").replace(" <INPUT>...", "");
    let usage = usage.replace("whylive", "cargo whylive");
    let command = command.override_usage(usage).after_help(None).after_long_help(None);
    command.mut_args(|arg| if Some(arg.get_id()) == inputs.as_ref() { arg.hide(true) } else { arg })
}
