//! The library's front door: load a program, edit it, ask about it, write it.
//!
//! Nothing here knows terminals, JSON or the file system.

mod analysis;
mod built;
mod changes;
mod chunks;
mod commit;
mod copies;
mod database;
#[cfg(feature = "cli")]
mod dump;
mod edit;
mod file;
mod load;
mod lookup;
mod options;
mod output;
mod pieces;
mod program;
mod settings;
mod snapshot;
mod staging;
mod stats;

use std::ops::Range;

pub use changes::Changes;
pub(crate) use load::{Question, Use};
pub use options::{DialectFile, Input, Options, RuleFile};
pub use output::{Counts, Output};
pub use stats::{QueryStats, RuleStats, Stats};

use crate::{Error, ErrorKind, Explainer};
use analysis::Analysis;
use edit::Transaction;
use file::Pending;
use program::Program;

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
    analysis: Analysis,
}

impl Workspace {
    /// Reads and analyses a program. Several files are linked by name.
    pub fn load(inputs: impl IntoIterator<Item = Input>, options: Options) -> Result<Self, Error> {
        Self::load_for(Use::Any, inputs.into_iter().collect(), options)
    }

    pub(crate) fn load_for(
        usage: Use,
        inputs: Vec<Input>,
        options: Options,
    ) -> Result<Self, Error> {
        Self::load_to_answer(usage, inputs, options, &Question::NONE)
    }

    pub(crate) fn load_to_answer(
        usage: Use,
        inputs: Vec<Input>,
        options: Options,
        question: &Question<'_>,
    ) -> Result<Self, Error> {
        let (program, analysis) = load::load(usage, inputs, options, question)?;
        Ok(Self { program, analysis })
    }

    /// The way to ask why code is live, what it costs and what would free it.
    pub fn explain(&self) -> Explainer<'_> {
        Explainer::new(self)
    }

    /// The options in force.
    pub fn options(&self) -> &Options {
        &self.program.settings.options
    }

    /// Whether a symbol stays. The name may be raw or demangled; if several have it, any counts.
    pub fn is_live(&self, name: &str) -> Result<bool, Error> {
        Ok(lookup::find(&self.program, name)?.into_iter().any(|id| self.analysis.is_live(id)))
    }

    /// A file's contents with all edits, good or not.
    pub fn text(&self, file: &str) -> Result<Vec<u8>, Error> {
        Ok(self.program.files[self.program.file_named(file)?].contents().into())
    }

    /// The URL of the source map, or of the separate DWARF, that a WebAssembly module links to.
    pub fn debug_link(&self, file: &str) -> Option<&str> {
        self.program.files[self.program.file_named(file).ok()?].reader.source_map().debug_link()
    }

    /// Gives a module the file that [it links to](Self::debug_link), so that explanations name
    /// source lines. That holds until the module changes.
    pub fn set_debug_file(
        &mut self,
        file: &str,
        contents: impl Into<Vec<u8>>,
    ) -> Result<(), Error> {
        self.program.symbols.iter_mut().flatten().for_each(|symbol| _ = symbol.inlined.take());
        let reader = &self.program.files[self.program.file_named(file)?].reader;
        let result = reader.source_map().set_debug_file(contents.into().into());
        result.map_err(|cause| Error::new(cause).of_kind(ErrorKind::Input))
    }

    /// What is wrong with each file that an edit has broken.
    pub fn errors(&self) -> Vec<Error> {
        self.program.files.iter().filter_map(|file| file.error.clone()).collect()
    }

    /// What is doubtful about the options or the last good state.
    pub fn warnings(&self) -> Vec<Error> {
        let mut warnings = self.program.warnings();
        if self.program.settings.user_rules.is_some() {
            warnings.extend(self.explain().unmatched_in_rules());
        }
        warnings
    }
}

/// # Edits
///
/// An edit that breaks its file returns the error and stays in the text, as it would in an editor.
/// Until a later edit mends the file, all answers are those of its last good state.
impl Workspace {
    /// Replaces some bytes of a file, as it is after all edits so far.
    ///
    /// ```
    /// # #[cfg(feature = "llvm")] {
    /// use whylive::{Input, Options, Workspace};
    ///
    /// let text = "declare void @log()\ndefine void @main() {\n  call void @log()\n  ret void\n}\n";
    /// let mut workspace = Workspace::load([Input::new("a.ll", text)], Options::default())?;
    /// let call = text.find("  call").unwrap()..text.find("  ret").unwrap();
    /// let changes = workspace.edit("a.ll", call, "")?;
    /// assert_eq!(changes.now_dead, ["log"]);
    /// assert_eq!(changes.functions_read, 1);
    /// # }
    /// # Ok::<(), whylive::Error>(())
    /// ```
    pub fn edit(
        &mut self,
        file: &str,
        range: Range<usize>,
        text: impl AsRef<[u8]>,
    ) -> Result<Changes, Error> {
        let file = self.program.file_named(file)?;
        self.program.files[file].edit(range, text.as_ref())?;
        self.transaction().accept(file)
    }

    /// Replaces a whole file. Only the symbols that differ are read again.
    pub fn replace_text(
        &mut self,
        file: &str,
        contents: impl Into<Vec<u8>>,
    ) -> Result<Changes, Error> {
        let file = self.program.file_named(file)?;
        self.program.files[file].pending = Pending::Whole(contents.into().into());
        self.transaction().accept(file)
    }

    /// Replaces the definition of the one symbol of this name.
    pub fn replace_symbol(&mut self, name: &str, text: &str) -> Result<Changes, Error> {
        self.transaction().set_symbol(name, Some(text))
    }

    /// Removes the one symbol of this name.
    pub fn remove_symbol(&mut self, name: &str) -> Result<Changes, Error> {
        self.transaction().set_symbol(name, None)
    }

    /// Adds a definition after the last symbol of a file.
    pub fn add_symbol(&mut self, file: &str, text: &str) -> Result<Changes, Error> {
        let file = self.program.file_named(file)?;
        self.transaction().add_symbol(file, text)
    }

    /// Changes the level, the roots or the rules. After an error the old options still hold.
    pub fn set_options(&mut self, options: Options) -> Result<Changes, Error> {
        self.transaction().set_options(options)
    }

    /// Prepares for quick edits now. Otherwise the first edit does, at about the cost of loading.
    pub fn expect_edits(&mut self) {
        self.transaction().prepare();
    }

    fn transaction(&mut self) -> Transaction<'_> {
        Transaction { program: &mut self.program, analysis: &mut self.analysis }
    }
}

#[cfg(feature = "cli")]
impl Workspace {
    /// What would be wrong with these options for any program.
    pub(crate) fn check_options(options: Options) -> Result<(), Error> {
        settings::Settings::new(options).map(drop)
    }

    /// The changes from no program to this one.
    pub(crate) fn changes_from_nothing(&self) -> Changes {
        let live = changes::LiveSet::of(&self.program, &self.analysis);
        let changes = live.changes_since(&changes::LiveSet::default()).in_all_files(&self.program);
        Changes { functions_read: self.analysis.functions_read as usize, ..changes }
    }

    /// Whether `main` is one of several roots that visibility alone has made. In RON, the others
    /// are roots because their author said so.
    pub(crate) fn has_roots_beside_main(&self) -> bool {
        let program = &self.program;
        let visible = program.ids().filter(|&id| {
            program.linker.root(id) == Some(crate::link::RootReason::Visible)
                && program[id].header.kind == crate::Kind::Function
                && program.file_of(id).format != crate::Format::Ron
        });
        let mut is_main = visible.map(|id| &*program[id].header.name == "main");
        is_main.clone().any(|is_main| is_main) && is_main.any(|is_main| !is_main)
    }
}
