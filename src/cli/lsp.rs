//! `whylive lsp`.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::config::Config;
use super::watch::follower::Followed;
use super::{Outcome, Shared, Status};
use crate::lsp::{self, Settings};
use crate::{Error, ErrorKind, Level};

#[derive(clap::Args)]
#[command(after_help = "\
The editor's initialisation options have the keys of whylive.toml, and take the place of the flags.

Examples:
  whylive lsp --program build --root main    Mark the source of an -flto build
  whylive lsp --program firmware.elf         Mark the source of a linked program")]
pub struct Lsp {
    /// Follow this build folder or linked program, and mark the source that it is built from
    #[arg(long, value_name = "PATH")]
    program: Option<PathBuf>,
    /// Has no effect: some editors always pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Lsp {
    pub fn run(self, shared: &Shared) -> Outcome {
        let mut flags = shared.clone();
        flags.analysis.program = self.program;
        let has_shut_down = lsp::serve(io::stdin(), io::stdout(), |given| settings(&flags, given))
            .map_err(|error| {
                Error::new(format!("lost the editor: {error}")).of_kind(ErrorKind::Io)
            })?;
        Ok(if has_shut_down { Status::Done } else { Status::Failed })
    }
}

fn settings(flags: &Shared, given: &Value) -> Result<Settings, Error> {
    let given = Option::<Config>::deserialize(given)
        .map_err(|error| Error::new(format!("initialisation options: {error}")))?;
    let mut shared = flags.clone();
    shared.analysis = given.unwrap_or_default().or(shared.analysis);
    let (options, format, saved) = (shared.options()?, shared.format, shared.settings()?);
    // A higher level takes longer, and finds nothing more that the source could lose.
    if saved.level.is_none() {
        shared.analysis.level = Some(Level::Functions);
    }
    let follower = saved.program.map(|path| Arc::new(Followed::new(path, shared)) as _);
    Ok(Settings { options, format, follower })
}
