//! Keeps a workspace and its outputs in step with the files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Watch;
use crate::cli::contents;
use crate::cli::destination::{Targets, refuse_linked_programs, resolved};
use crate::cli::inputs::{self, Purpose, Source};
use crate::cli::shared::{advise, read_javascript, read_script};
use crate::cli::summary::Summary;
use crate::cli::{Shared, in_file, terminal};
use crate::explain::{Image, Size};
use crate::{Changes, Error, ErrorKind, Format, Unit, Workspace};

pub struct Session {
    watch: Watch,
    shared: Shared,
    /// `None` until the files have been good once.
    program: Option<Program>,
    /// The saves that have not reached the workspace, as when a file is missing.
    unread: BTreeSet<PathBuf>,
    unreported: Unreported,
}

struct Program {
    workspace: Workspace,
    sources: Vec<Source>,
    /// `None` if nothing is to be written.
    targets: Option<Targets>,
}

impl Program {
    /// A compile that fails deletes its output, or leaves it empty if the shell has opened it.
    fn lost_files(&self, now: &[Source]) -> Vec<&str> {
        let has_contents = |source: &&Source| !source.contents.is_empty();
        let left: BTreeSet<_> = now.iter().filter(has_contents).map(|new| &new.name).collect();
        let before = self.sources.iter().filter(has_contents);
        before.filter(|old| !left.contains(&old.name)).map(|old| old.name.as_str()).collect()
    }

    /// Without the lost file, all that only it used would look dead and go from the other outputs.
    fn check_nothing_is_missing(&self, new: &Workspace, now: &[Source]) -> Result<(), Error> {
        let lost = self.lost_files(now);
        match new.explain().still_needed(&self.workspace.explain(), &lost) {
            None => Ok(()),
            Some((file, symbol)) => Err(Error::new(format!(
                "the file is gone or empty, but live code needs its `{symbol}`: build it again, or restart whylive to go on without it"
            ))
            .of_kind(ErrorKind::Link)
            .in_file(file)),
        }
    }
}

/// What has happened since the outputs were last written.
#[derive(Default)]
struct Unreported {
    /// How many more live symbols each name has.
    balance: BTreeMap<String, i64>,
    functions_read: usize,
    files: BTreeSet<String>,
}

impl Unreported {
    fn add(&mut self, changes: Changes) {
        self.count(changes.now_live, 1);
        self.count(changes.now_dead, -1);
        self.functions_read += changes.functions_read;
        self.files.extend(changes.files);
    }

    fn count(&mut self, names: Vec<String>, step: i64) {
        names.into_iter().for_each(|name| *self.balance.entry(name).or_default() += step);
    }

    fn names(&self, sign: i64) -> Vec<String> {
        let matching = self.balance.iter().filter(|(_, balance)| balance.signum() == sign);
        matching.map(|(name, _)| name.clone()).collect()
    }
}

/// The workspace and any outputs have caught up with the files.
#[derive(Serialize)]
pub struct Update {
    pub now_live: Vec<String>,
    pub now_dead: Vec<String>,
    pub functions_read: usize,
    /// The inputs whose outputs were written.
    pub files: Vec<String>,
    #[serde(skip)]
    pub summary: Summary,
    /// Only where nothing is written.
    #[serde(flatten)]
    pub extent: Option<Extent>,
}

/// How large a program is.
#[derive(Clone, Copy, Serialize)]
pub struct Extent {
    pub unit: Unit,
    /// Of all live symbols.
    pub total: Size,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
}

impl Extent {
    fn of(workspace: &Workspace) -> Self {
        let program = workspace.explain();
        Self { unit: program.unit(), total: program.live_size(), image: program.image() }
    }
}

impl Session {
    pub fn new(watch: Watch, shared: Shared) -> Self {
        Self {
            watch,
            shared,
            program: None,
            unread: BTreeSet::new(),
            unreported: Unreported::default(),
        }
    }

    pub fn workspace(&self) -> Option<&Workspace> {
        self.program.as_ref().map(|program| &program.workspace)
    }

    pub fn sources(&self) -> &[Source] {
        self.program.as_ref().map_or(&[], |program| &program.sources)
    }

    /// All files whose saving may change the outputs.
    pub fn files(&self) -> Vec<PathBuf> {
        let Self { watch, shared, .. } = self;
        let settings = shared.settings().unwrap_or_else(|_| shared.analysis.clone());
        let mut files = [settings.rules, settings.dialects].concat();
        for script in settings.linker_scripts {
            let included = read_script(&script).map(|script| script.paths).unwrap_or_default();
            files.extend(included.into_iter().map(PathBuf::from).chain([script]));
        }
        // While a script is broken, those of the last good state stand in for the app's imports.
        let scripts = read_javascript(&settings.apps, &[]).ok();
        let scripts = scripts.as_ref().or(self.workspace().map(|it| &it.options().scripts));
        files.extend(scripts.into_iter().flatten().map(|script| PathBuf::from(&script.name)));
        files.extend(settings.apps.into_iter().chain(settings.glue).chain(shared.config_file()));
        files.extend(self.sources().iter().filter(|it| !it.is_member).map(|it| it.path.clone()));
        for input in &watch.inputs {
            if input.is_dir() {
                let output = watch.destination.path();
                let below = inputs::files_below(input, output.as_slice());
                files.extend(below.flatten().filter(|path| may_hold_ir(path)));
            } else {
                files.push(input.clone());
            }
        }
        files
    }

    /// No output is written while any file is broken, since the outputs only work together.
    pub fn update(&mut self, saved: Vec<PathBuf>) -> Result<Update, Error> {
        self.read(saved)?;
        self.write()
    }

    pub fn read(&mut self, saved: Vec<PathBuf>) -> Result<(), Error> {
        self.unread.extend(saved);
        let mut program = self.program.take();
        let caught_up = self.catch_up(&mut program);
        self.program = program;
        caught_up.inspect(|()| self.unread.clear())
    }

    fn catch_up(&mut self, program: &mut Option<Program>) -> Result<(), Error> {
        let options = self.shared.options()?;
        let sources = self.read_sources(program.as_ref().map_or(&[], |old| &old.sources))?;
        let has_same_files = |old: &&mut Program| {
            old.sources.iter().map(role).eq(sources.iter().map(role))
                && old.lost_files(&sources).is_empty()
        };
        if let Some(program) = program.as_mut().filter(has_same_files) {
            for (old, new) in program.sources.iter_mut().zip(sources) {
                if self.unread.contains(&new.path) || differs(old, &new) {
                    // A broken file shows in `errors`, unless another edit here mends it.
                    let edit = program.workspace.replace_text(&new.name, new.contents.clone());
                    edit.into_iter().for_each(|changes| self.unreported.add(changes));
                }
                *old = new;
            }
            if *program.workspace.options() != options {
                self.unreported.add(program.workspace.set_options(options)?);
                advise(&program.workspace);
            }
            return program.workspace.errors().into_iter().next().map_or(Ok(()), Err);
        }

        let targets = self.targets(&sources)?;
        let inputs = sources.iter().map(|source| source.input(self.shared.format));
        let mut workspace = Workspace::load(inputs, options)?;
        if let Some(old) = program {
            old.check_nothing_is_missing(&workspace, &sources)?;
        }
        workspace.expect_edits();
        advise(&workspace);
        self.unreported.files.clear();
        self.unreported.add(workspace.changes_from_nothing());
        if let Some(old) = program.replace(Program { workspace, sources, targets }) {
            self.unreported.count(old.workspace.changes_from_nothing().now_live, -1);
        }
        Ok(())
    }

    /// Reads only the saved files, if they are all known and still there.
    fn read_sources(&self, known: &[Source]) -> Result<Vec<Source>, Error> {
        let mut sources = known.to_vec();
        let mut reread = 0;
        // An object that lies beside its archive is a member only while the two are the same.
        let is_saved =
            |source: &&mut Source| self.unread.contains(&source.path) && !source.in_archive;
        for source in sources.iter_mut().filter(is_saved) {
            source.written = contents::written(&source.path);
            if let Ok(contents) = contents::read(&source.path) {
                source.contents = contents.into();
                reread += 1;
            }
        }
        if reread > 0 && reread == self.unread.len() {
            return Ok(sources);
        }
        inputs::gather(&self.watch.inputs, Purpose::Watch { output: self.watch.destination.path() })
    }

    fn targets(&self, sources: &[Source]) -> Result<Option<Targets>, Error> {
        let Some(targets) = self.watch.destination.targets(sources)? else { return Ok(None) };
        refuse_linked_programs(sources)?;
        let inputs: BTreeSet<_> = sources.iter().map(|source| resolved(&source.path)).collect();
        let overwritten = targets.paths().filter(|path| inputs.contains(&resolved(path))).min();
        match overwritten
            .map(|path| in_file(path)("the output would replace the file that is being edited"))
        {
            Some(error) => Err(error),
            None => Ok(Some(targets)),
        }
    }

    fn write(&mut self) -> Result<Update, Error> {
        let (mut files, mut summary, mut extent) = (Vec::new(), Summary::default(), None);
        if let Some(Program { workspace, targets: None, .. }) = &self.program {
            extent = Some(Extent::of(workspace));
        } else if let Some(Program { workspace, sources, targets: Some(targets) }) = &self.program {
            files.extend(self.unreported.files.iter().cloned());
            let outputs = workspace.output_of(&files)?;
            terminal::warn_of_all(outputs.iter().flat_map(|output| &output.warnings));
            targets.write(&outputs)?;
            for source in sources {
                if let Ok(position) = files.binary_search(&source.name) {
                    summary += &Summary::of(&source.contents, &outputs[position]);
                }
            }
        }
        let done = std::mem::take(&mut self.unreported);
        let (now_live, now_dead) = (done.names(1), done.names(-1));
        Ok(Update {
            now_live,
            now_dead,
            functions_read: done.functions_read,
            files,
            summary,
            extent,
        })
    }
}

/// What cannot change about a file without the program being loaded again.
fn role(source: &Source) -> (&str, bool) {
    (&source.name, source.in_archive)
}

/// Contents that were not read again are not compared.
fn differs(old: &Source, new: &Source) -> bool {
    !std::ptr::eq(&*old.contents, &*new.contents) && old.contents != new.contents
}

fn may_hold_ir(path: &Path) -> bool {
    Format::of_name(path).is_some()
        || path
            .extension()
            .is_some_and(|own| ["o", "obj", "a", "lib"].iter().any(|other| own == *other))
}
