//! `whylive lsp`.

use std::io;

use serde::Deserialize;
use serde_json::Value;

use super::config::Config;
use super::{Outcome, Shared, Status};
use crate::lsp::{self, Settings};
use crate::{Error, ErrorKind};

#[derive(clap::Args)]
#[command(after_help = "\
The editor's initialisation options have the keys of whylive.toml, and take the place of the flags.

Example:\n  whylive lsp --root main")]
pub struct Lsp {
    /// Has no effect: some editors always pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Lsp {
    pub fn run(self, shared: &Shared) -> Outcome {
        let has_shut_down = lsp::serve(io::stdin(), io::stdout(), |given| settings(shared, given))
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
    Ok(Settings { options: shared.options()?, format: shared.format })
}
