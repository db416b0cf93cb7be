//! The library's front door: load a program, edit it, ask about it, write it.
//!
//! Nothing here knows terminals, JSON or the file system.

#[cfg(feature = "cli")]
mod advice;
mod chunks;
mod commit;
mod database;
mod edit;
mod file;
mod load;
mod lookup;
mod options;
mod output;
mod program;
mod settings;
mod snapshot;
mod staging;
mod stats;

use std::sync::{Arc, Mutex};

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

pub(crate) use load::Use;
pub use options::{Input, Options, RuleFile};
pub use output::{Counts, Output};
pub use stats::{QueryStats, RuleStats, Stats};

use crate::analysis::module::Solver;
use crate::ir::{Header, Key, SymbolId};
use crate::{Error, Explainer};
use database::{Database, Linked, SpareSources};
use program::Program;
use settings::Settings;

/// A program, analysed, that stays analysed while it is edited.
///
/// ```
/// # #[cfg(feature = "llvm")] {
/// use whylive::{Input, Options, Workspace};
///
/// let text = "\
/// define void @unused() {
///   ret void
/// }
/// define i32 @main() {
///   ret i32 0
/// }
/// ";
/// let mut options = Options::default();
/// options.roots = vec!["main".into()];
/// let workspace = Workspace::load([Input::new("a.ll", text)], options)?;
///
/// assert!(!workspace.is_live("unused")?);
/// assert_eq!(workspace.output()?[0].to_vec(), b"define i32 @main() {\n  ret i32 0\n}\n");
/// # }
/// # Ok::<(), whylive::Error>(())
/// ```
pub struct Workspace {
    program: Program,
    solver: Solver,
    /// The lock only lets other threads share a workspace: every change goes through `&mut`.
    database: Mutex<Database>,
    linked: IndexVec<SymbolId, Option<Linked>>,
    spare_sources: SpareSources,
    free_ids: Vec<SymbolId>,
    /// The symbols with an optional name that no symbol has, such as a word of assembly text.
    unresolved: FxHashSet<SymbolId>,
    by_name: lookup::ByName,
    functions_read: u64,
    is_loaded: bool,
    expects_edits: bool,
}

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

impl Workspace {
    /// Reads and analyses a program. Several files are linked by name.
    pub fn load(inputs: impl IntoIterator<Item = Input>, options: Options) -> Result<Self, Error> {
        Self::load_for(Use::Any, inputs.into_iter().collect(), options)
    }

    fn empty(settings: Settings) -> Self {
        let (solver, root_matches) = (settings.solver(), vec![0; settings.roots.globs()]);
        Self {
            program: Program {
                settings,
                files: Vec::new(),
                symbols: IndexVec::new(),
                shared: FxHashMap::default(),
                root_matches,
            },
            solver,
            database: Mutex::default(),
            linked: IndexVec::new(),
            spare_sources: SpareSources::default(),
            free_ids: Vec::new(),
            unresolved: FxHashSet::default(),
            by_name: lookup::ByName::default(),
            functions_read: 0,
            is_loaded: false,
            expects_edits: false,
        }
    }

    /// The way to ask why code is live, what it costs and what would free it.
    pub fn explain(&self) -> Explainer<'_> {
        Explainer::new(self)
    }

    /// The options in force.
    pub fn options(&self) -> &Options {
        &self.program.settings.options
    }

    /// Whether a symbol stays. The name may be raw or demangled; of several namesakes, any counts.
    pub fn is_live(&self, name: &str) -> Result<bool, Error> {
        Ok(self.find(name)?.iter().any(|&id| self.solver.live().get(id).is_some()))
    }

    /// A file's contents with all edits, good or not.
    pub fn text(&self, file: &str) -> Result<Vec<u8>, Error> {
        Ok(self.program.files[self.file_named(file)?].contents().into())
    }

    /// What is wrong with each file that an edit has broken.
    pub fn errors(&self) -> Vec<Error> {
        self.program.files.iter().filter_map(|file| file.error.clone()).collect()
    }

    /// What is doubtful about the options or the last good state.
    pub fn warnings(&self) -> Vec<Error> {
        let program = &self.program;
        let mut warnings =
            program.settings.roots.warnings(&program.root_matches, program.headers());
        if program.settings.user_rules.is_some() {
            warnings.extend(self.explain().unmatched_in_rules());
        }
        for file in &program.files {
            warnings.extend(
                file.warnings.iter().map(|warning| Error::new(warning).in_file(&file.name)),
            );
            let symbols = file.chunks.all().iter().filter_map(|chunk| chunk.symbol);
            warnings.extend(symbols.filter_map(|id| {
                Some(program.error_in(id, file.reader.warning(program.item(id))?))
            }));
        }
        warnings
    }

    /// The changes from no program to this one.
    #[cfg(feature = "cli")]
    pub(crate) fn changes_from_nothing(&self) -> Changes {
        Changes {
            functions_read: self.functions_read as usize,
            files: self.program.files.iter().map(|file| file.name.clone()).collect(),
            ..self.changes_since(&FxHashMap::default())
        }
    }

    fn live_headers(&self) -> FxHashMap<(usize, Key), Arc<Header>> {
        let live = self.solver.live().iter().map(|(id, _)| &self.program[id]);
        live.map(|symbol| ((symbol.file, symbol.header.key.clone()), symbol.header.clone()))
            .collect()
    }

    fn changes_since(&self, before: &FxHashMap<(usize, Key), Arc<Header>>) -> Changes {
        let (mut changes, now) = (Changes::default(), self.live_headers());
        for (these, others, is_live) in [(&now, before, true), (before, &now, false)] {
            these
                .iter()
                .filter(|(key, _)| !others.contains_key(key))
                .for_each(|(_, header)| changes.note(header, is_live));
        }
        changes
    }
}
