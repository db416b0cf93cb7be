//! The options that all commands take, and the workspace that they lead to.

use std::cell::OnceCell;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::config::Config;
use super::inputs::{self, Purpose};
use super::{bad_input, contents, debug_file, progress, stats, terminal};
use crate::workspace::{Question, Use};
use crate::{
    DialectFile, Error, Format, Input, LinkerScript, Options, RuleFile, Script, Workspace,
};

// No doc comment: clap would make it the description of every command.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Shared options")]
pub struct Shared {
    #[command(flatten)]
    pub analysis: Config,
    /// The format of text whose name does not give it
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// Read this file instead of the nearest whylive.toml
    #[arg(long, value_name = "FILE", conflicts_with = "no_config")]
    config: Option<PathBuf>,
    /// Read no whylive.toml
    #[arg(long)]
    no_config: bool,
    /// Print JSON on standard output
    #[arg(long)]
    pub json: bool,
    /// Print the work of each query and rule on standard error
    #[arg(long)]
    pub stats: bool,
    /// Print each symbol's neutral IR, before and after its plan, on standard error
    #[arg(long)]
    pub dump_ir: bool,
}

impl Shared {
    /// The path of the configuration file in force.
    pub fn config_file(&self) -> Option<PathBuf> {
        self.config.clone().or_else(|| (!self.no_config).then(Config::nearest).flatten())
    }

    /// The same with a file's own settings before the flags, and with the configuration file that is
    /// nearest to it, unless the flags choose one or none.
    pub fn for_one_file(&self, own: Config, nearest: Option<PathBuf>) -> Self {
        let config = self.config.clone().or(nearest.filter(|_| !self.no_config));
        Self { analysis: own.or(self.analysis.clone()), config, ..self.clone() }
    }

    /// The flags, and for each that is missing the configuration file's value.
    pub fn settings(&self) -> Result<Config, Error> {
        let saved = self.config_file().map(|path| Config::read(&path)).transpose()?;
        Ok(self.analysis.clone().or(saved.unwrap_or_default()))
    }

    /// The settings, with the files that they name read.
    pub fn options(&self) -> Result<Options, Error> {
        let Config {
            level,
            roots,
            drop_roots,
            whole_archive,
            linker_scripts,
            rules,
            pure,
            dialects,
            apps,
            glue,
            tuple_limit,
            program: _,
        } = self.settings()?;
        let rule_file =
            |path: &PathBuf| Ok(RuleFile::new(path.to_string_lossy(), read_text(path)?));
        let dialect_file =
            |path: &PathBuf| Ok(DialectFile::new(path.to_string_lossy(), read_text(path)?));
        Ok(Options {
            level: level.unwrap_or_default(),
            roots,
            drop_roots,
            whole_archive,
            linker_scripts: linker_scripts
                .iter()
                .map(|path| read_script(path))
                .collect::<Result<_, _>>()?,
            rules: rules.iter().map(rule_file).collect::<Result<_, Error>>()?,
            pure,
            dialects: dialects.iter().map(dialect_file).collect::<Result<_, Error>>()?,
            glue: None,
            scripts: read_javascript(&apps, &glue)?,
            tuple_limit: tuple_limit.unwrap_or(Options::default().tuple_limit),
            strip: false,
        })
    }

    /// Reads files, folders and archives as one program, for a command that only reads.
    pub fn load(&self, paths: &[PathBuf]) -> Result<Loaded, Error> {
        let options = self.options()?;
        self.analyse(Use::Any, self.inputs(paths)?, options, &[])
    }

    /// The first half of [`Self::load`].
    pub fn inputs(&self, paths: &[PathBuf]) -> Result<Vec<Input>, Error> {
        let sources = inputs::gather(paths, Purpose::Read)?;
        Ok(sources.iter().map(|source| source.input(self.format)).collect())
    }

    /// The second half of [`Self::load`]. Warnings go to standard error. Each of `names` must
    /// match a symbol, and one that cannot is refused before the analysis.
    pub fn analyse(
        &self,
        usage: Use,
        inputs: Vec<Input>,
        options: Options,
        names: &[&str],
    ) -> Result<Loaded, Error> {
        // As a worker, this thread need not sleep through each parallel step, nor hold a heap that
        // the others cannot use. A pool that exists already will do.
        _ = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
        // The user's rules take as long at any level.
        let may_lower =
            usage == Use::Any && options.rules.is_empty() && self.settings()?.level.is_none();
        let (started, hint) = (Instant::now(), OnceCell::new());
        let on_read = || {
            progress::show("analysing");
            _ = hint.set(may_lower.then(|| suggest_a_lower_level(started.elapsed())));
        };
        progress::show("reading");
        let doing = if usage == Use::Any { "working out the answer" } else { "writing" };
        let usage = if self.dump_ir { Use::Any } else { usage };
        let sought = inputs.iter().filter(|_| usage != Use::Output);
        let files: Vec<_> = sought.map(|input| input.name.clone()).collect();
        let question = Question { names, on_read: &on_read };
        let mut workspace = Workspace::load_to_answer(usage, inputs, options, &question)?;
        drop(hint);
        progress::show(doing);
        files.iter().for_each(|name| debug_file::attach(&mut workspace, name));
        if self.dump_ir {
            progress::end();
            _ = workspace.dump_ir(&mut std::io::BufWriter::new(std::io::stderr().lock()));
        }
        advise(&workspace);
        Ok(Loaded { workspace: ManuallyDrop::new(workspace), shows_stats: self.stats })
    }
}

/// The level `functions` takes no longer than `reading` did. If the analysis goes on for several
/// times as long, this says so, unless the result has been dropped by then.
fn suggest_a_lower_level(reading: Duration) -> mpsc::Sender<()> {
    const LONG_WAIT: Duration = Duration::from_secs(2);
    let (running, end) = mpsc::channel();
    let patience = (2 * reading).max(LONG_WAIT.saturating_sub(reading));
    _ = thread::Builder::new().spawn(move || {
        if end.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
            terminal::hint(
                "--level functions would answer many times sooner; it follows references and folds no constants",
            );
        }
    });
    running
}

/// Prints what is doubtful about a program and its options.
pub fn advise(workspace: &Workspace) {
    terminal::warn_of_all(&workspace.warnings());
    if workspace.has_roots_beside_main() {
        terminal::hint(
            "all visible symbols are roots; if this is the whole program, try --root main",
        );
    }
}

pub fn read_script(path: &Path) -> Result<LinkerScript, Error> {
    LinkerScript::read(&path.to_string_lossy(), |path| contents::of_path(path.as_ref()))
}

pub fn read_javascript(apps: &[PathBuf], glue: &[PathBuf]) -> Result<Vec<Script>, Error> {
    #[cfg(feature = "js")]
    let mut scripts = super::scripts::of_apps(apps)?;
    #[cfg(not(feature = "js"))]
    let mut scripts = Vec::from_iter(apps.iter().map(|app| Script::app(app.to_string_lossy(), "")));
    for path in glue {
        scripts.push(Script::glue(path.to_string_lossy(), contents::read(path)?));
    }
    Ok(scripts)
}

pub fn read_text(path: &Path) -> Result<String, Error> {
    String::from_utf8(contents::read(path)?).map_err(|_| bad_input(path)("the text is not UTF-8"))
}

/// A workspace that lasts as long as the process, since freeing it would only cost time. It prints
/// `--stats` when the command is done with it.
pub struct Loaded {
    workspace: ManuallyDrop<Workspace>,
    shows_stats: bool,
}

impl Deref for Loaded {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl DerefMut for Loaded {
    fn deref_mut(&mut self) -> &mut Workspace {
        &mut self.workspace
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        if self.shows_stats {
            stats::show(&self.workspace.stats());
        }
    }
}
