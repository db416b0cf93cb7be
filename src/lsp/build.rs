//! What one reading of a built program says about its source files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::FxHashMap;

use crate::explain::survey::Definition;
use crate::{Error, Unit, Workspace};

/// Keeps a program in step with its files, on a thread of its own.
pub trait Follower: Send + Sync {
    /// Reports now and after each rebuild, until `report` returns false.
    fn follow(&self, report: &mut dyn FnMut(Result<Build, Error>) -> bool);

    /// Does nothing while the program is being read, or has never been good.
    fn ask(&self, question: &mut dyn FnMut(&Workspace));

    /// Whether a file is only one of the program's, and so no program of its own.
    fn has_part(&self, real_path: &Path) -> bool;
}

pub struct Build {
    pub unit: Unit,
    pub warnings: Vec<String>,
    /// By the real path of their source file, in the order of its lines.
    definitions: BTreeMap<PathBuf, Vec<Definition>>,
    /// When each input was written, by its name.
    written: FxHashMap<String, SystemTime>,
}

impl Build {
    pub fn new(workspace: &Workspace, written: FxHashMap<String, SystemTime>) -> Self {
        let (program, mut real_paths) = (workspace.explain(), FxHashMap::default());
        let definitions = program.source_functions(|input, source| {
            let known = real_paths.entry(source.to_owned());
            known.or_insert_with(|| real_path(input, source)).clone()
        });
        let advice = [
            (real_paths.is_empty(), "the program has no debug info: build it with -g"),
            (
                !real_paths.is_empty() && definitions.is_empty(),
                "none of the source files that the debug info names exists here",
            ),
            (
                workspace.has_roots_beside_main(),
                "all visible symbols are roots; if this is the whole program, try --root main",
            ),
        ];
        let advice =
            advice.into_iter().filter(|&(applies, _)| applies).map(|(_, text)| text.into());
        let warnings = workspace.warnings().iter().map(Error::to_string).chain(advice).collect();
        Self { unit: program.unit(), warnings, definitions, written }
    }

    pub fn definitions_in(&self, source: &Path) -> &[Definition] {
        self.definitions.get(source).map_or(&[], Vec::as_slice)
    }

    /// Of the inputs that have code from a source file, the one that was written first.
    pub fn oldest_input(&self, source: &Path) -> Option<(SystemTime, &str)> {
        let inputs = self.definitions_in(source).iter().flat_map(|definition| &definition.inputs);
        inputs.filter_map(|input| Some((*self.written.get(input)?, input.as_str()))).min()
    }

    pub fn is_older_than(&self, source: &Path) -> bool {
        let saved = fs::metadata(source).and_then(|file| file.modified()).ok();
        self.oldest_input(source).is_some_and(|(written, _)| saved > Some(written))
    }
}

/// A build that hides its folder records relative paths. Those are tried from the working folder,
/// and then from each folder above the input.
pub fn real_path(input: &str, source: &str) -> Option<PathBuf> {
    let source = Path::new(source);
    let folders = Path::new(input).ancestors().skip(1).filter(|_| source.is_relative());
    [Path::new("")].into_iter().chain(folders).find_map(|it| it.join(source).canonicalize().ok())
}
