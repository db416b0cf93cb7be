//! What an edit did to a program.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::analysis::Analysis;
use super::program::Program;
use crate::ir::{Header, Key, Kind};

/// What an edit did. The lists are sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Changes {
    /// The symbols that were dead or absent, and are live.
    pub now_live: Vec<String>,
    /// The symbols that were live, and are dead or absent.
    pub now_dead: Vec<String>,
    /// How many function bodies were parsed.
    pub functions_read: usize,
    /// The files whose output may differ.
    pub files: Vec<String>,
}

impl Changes {
    pub(super) fn note(&mut self, header: &Header, is_live: bool) {
        if !matches!(header.kind, Kind::Dispatch | Kind::Group | Kind::Loose) {
            let list = if is_live { &mut self.now_live } else { &mut self.now_dead };
            list.push(header.name.to_string());
        }
    }

    pub(super) fn sorted(mut self) -> Self {
        self.now_live.sort_unstable();
        self.now_dead.sort_unstable();
        self.files.sort_unstable();
        self.files.dedup();
        self
    }

    pub(super) fn in_all_files(self, program: &Program) -> Self {
        Self { files: program.files.iter().map(|file| file.name.clone()).collect(), ..self }
    }
}

/// The live symbols of one state, by file and key, to compare across a change that gives new ids.
#[derive(Default)]
pub struct LiveSet(FxHashMap<(usize, Key), Arc<Header>>);

impl LiveSet {
    pub fn of(program: &Program, analysis: &Analysis) -> Self {
        let live = analysis.solver.live().iter().map(|(id, _)| &program[id]);
        Self(live.map(|it| ((it.file, it.header.key.clone()), it.header.clone())).collect())
    }

    pub fn changes_since(&self, before: &Self) -> Changes {
        let mut changes = Changes::default();
        for (these, others, is_live) in [(self, before, true), (before, self, false)] {
            let only_here = these.0.iter().filter(|(key, _)| !others.0.contains_key(key));
            only_here.for_each(|(_, header)| changes.note(header, is_live));
        }
        changes
    }
}
