//! `whylive watch`.

#[cfg(feature = "lsp")]
pub mod follower;
mod saves;
mod session;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anstyle::Style;
use serde_json::json;

use super::destination::Destination;
use super::inputs::STREAM;
use super::questions::text::{total, whole};
use super::summary::counted;
use super::terminal::{self, DIM, GREEN, RED};
use super::{Outcome, Shared, Status, progress, stats};
use crate::{Error, names};
use saves::Saves;
use session::{Extent, Session, Update};

const EXAMPLES: &str = "\
Rule files, scripts and whylive.toml are watched too. A broken save keeps the last good output.

Examples:
  whylive watch build/firmware.elf                After each link: the size, and what came and went
  whylive watch app.ll -o small.ll --root main
  whylive watch build --out-dir small --root main --json";

/// A line on a terminal lists no more names than this.
const NAMES_SHOWN: usize = 12;

#[derive(clap::Args, Clone)]
#[command(after_help = EXAMPLES)]
pub struct Watch {
    /// The files, folders and archives of one program
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    destination: Destination,
}

impl Watch {
    pub(super) fn run(self, shared: &Shared) -> Outcome {
        let mut named = self.inputs.iter().map(PathBuf::as_path).chain(self.destination.path());
        if named.any(|path| path == Path::new(STREAM)) {
            return Err(Error::new("`watch` needs files, not standard input or output"));
        }
        let mut session = Session::new(self, shared.clone());
        let mut saves = Saves::start(&session.files());
        let (mut saved, mut is_first) = (Vec::new(), true);
        loop {
            let (started, was_loaded) = (Instant::now(), session.workspace().is_some());
            progress::show("analysing");
            match session.update(saved) {
                // A save can mend a text, but hardly a wrong call.
                Err(error) if is_first && error.position.is_none() => return Err(error),
                Err(error) if shared.json => terminal::print_json(
                    &json!({ "error": error.to_string(), "error_kind": error.kind() }),
                )?,
                Err(error) => terminal::error(&error),
                Ok(update) if shared.json => terminal::print_json(&update)?,
                Ok(update) => describe(&update, was_loaded, started.elapsed())?,
            }
            if let Some(workspace) = session.workspace().filter(|_| shared.stats) {
                stats::show(&workspace.stats());
            }
            if terminal::reader_has_gone() {
                return Ok(Status::Done);
            }
            (saved, is_first) = (saves.next(|| session.files()), false);
        }
    }
}

fn describe(update: &Update, lists_names: bool, took: Duration) -> Result<(), Error> {
    let list = |out: &mut dyn std::io::Write, label: &str, style: Style, all: &[String]| {
        let readable = |name: &String| {
            names::printable(&names::demangled(name).unwrap_or_else(|| name.clone())).into_owned()
        };
        let mut shown: Vec<_> = all.iter().take(NAMES_SHOWN).map(readable).collect();
        shown.extend(
            (all.len() > NAMES_SHOWN).then(|| format!("and {} more", all.len() - NAMES_SHOWN)),
        );
        if shown.is_empty() {
            Ok(())
        } else {
            writeln!(out, "  {style}{label}{style:#} {}", shown.join(", "))
        }
    };
    terminal::print(|out| {
        let read = counted(update.functions_read as u64, "function");
        let state = match update.extent {
            Some(Extent { image: Some(image), .. }) => whole(image),
            Some(Extent { total: live, unit, .. }) => format!("Live: {}", total(live, unit)),
            None => update.summary.to_string(),
        };
        writeln!(out, "{state} {DIM}(read {read}, {took:.1?}){DIM:#}")?;
        if lists_names {
            list(out, "came alive:", GREEN, &update.now_live)?;
            list(out, "died:", RED, &update.now_dead)?;
        }
        Ok(())
    })
}
