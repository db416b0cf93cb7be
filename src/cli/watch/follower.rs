//! Follows a program for the language server, as `watch` does without an output.

use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use super::Watch;
use super::saves::Saves;
use super::session::Session;
use crate::cli::Shared;
use crate::cli::destination::resolved;
use crate::lsp::{Build, Follower};
use crate::{Error, Workspace};

pub struct Followed {
    path: PathBuf,
    session: RwLock<Session>,
}

impl Followed {
    pub fn new(path: PathBuf, shared: Shared) -> Self {
        let watch = Watch { inputs: vec![path.clone()], destination: Default::default() };
        Self { path, session: RwLock::new(Session::new(watch, shared)) }
    }

    fn read(&self, saved: Vec<PathBuf>) -> Result<Build, Error> {
        let mut session = self.session.write().unwrap_or_else(PoisonError::into_inner);
        session.read(saved)?;
        let written =
            session.sources().iter().filter_map(|it| Some((it.name.clone(), it.written?)));
        let workspace = session.workspace().expect("a reading that succeeds leaves one");
        Ok(Build::new(workspace, written.collect()))
    }

    fn files(&self) -> Vec<PathBuf> {
        self.session.read().unwrap_or_else(PoisonError::into_inner).files()
    }
}

impl Follower for Followed {
    fn follow(&self, report: &mut dyn FnMut(Result<Build, Error>) -> bool) {
        let (mut saves, mut saved) = (Saves::start(&self.files()), Vec::new());
        while report(self.read(saved)) {
            saved = saves.next(|| self.files());
        }
    }

    fn ask(&self, question: &mut dyn FnMut(&Workspace)) {
        if let Ok(session) = self.session.try_read() {
            session.workspace().into_iter().for_each(question);
        }
    }

    fn has_part(&self, real_path: &Path) -> bool {
        self.path.is_dir() && real_path.starts_with(resolved(&self.path))
    }
}
