//! Keeps a workspace and its outputs in step with the files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;

use super::Watch;
use crate::cli::contents;
use crate::cli::destination::{Targets, refuse_linked_programs, resolved};
use crate::cli::inputs::{self, Purpose, Source};
use crate::cli::shared::advise;
use crate::cli::summary::Summary;
use crate::cli::{Shared, in_file, terminal};
use crate::explain::{Image, Size};
use crate::{Changes, Error, ErrorKind, Unit, Workspace};

pub struct Session<'a> {
    watch: &'a Watch,
    shared: &'a Shared,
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
                "the file is gone or empty, but live code needs its `{symbol}`: build it again, or restart `watch` to go on without it"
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

impl<'a> Session<'a> {
    pub fn new(watch: &'a Watch, shared: &'a Shared) -> Self {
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

    /// The files of the program, which folders and thin archives may have named.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let sources = self.program.iter().flat_map(|program| &program.sources);
        sources.filter(|source| !source.is_member).map(|source| &source.path)
    }

    /// No output is written while any file is broken, since the outputs only work together.
    pub fn update(&mut self, saved: Vec<PathBuf>) -> Result<Update, Error> {
        self.unread.extend(saved);
        let mut program = self.program.take();
        let caught_up = self.catch_up(&mut program);
        self.program = program;
        caught_up?;
        self.unread.clear();
        self.write()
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
                    *old = new;
                }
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
