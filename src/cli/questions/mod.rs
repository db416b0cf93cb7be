//! The commands that only read.

use super::{Outcome, Shared};

#[derive(clap::Subcommand)]
pub enum Question {}

impl Question {
    pub(super) fn run(self, _shared: &Shared) -> Outcome {
        match self {}
    }
}
