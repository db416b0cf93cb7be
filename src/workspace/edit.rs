//! Edits: each is recorded in its file, and then tried as a new good state.

use std::ops::Range;
use std::sync::PoisonError;

use bytes::Bytes;
use rustc_hash::FxHashSet;

use super::commit::Backlog;
use super::file::{self, Pending, Whole};
use super::settings::Settings;
use super::staging::{self, Splice, Staged};
use super::{Changes, Error, Input, Options, Use, Workspace};
use crate::analysis::map_all;
use crate::formats::{ParseError, Split};
use crate::ir::SymbolId;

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
        let file = self.file_named(file)?;
        self.program.files[file].edit(range, text.as_ref())?;
        self.accept(file)
    }

    /// Replaces a whole file. Only the symbols that differ are read again.
    pub fn replace_text(
        &mut self,
        file: &str,
        contents: impl Into<Vec<u8>>,
    ) -> Result<Changes, Error> {
        let file = self.file_named(file)?;
        self.program.files[file].pending = Pending::Whole(contents.into().into());
        self.accept(file)
    }

    /// Replaces the definition of the one symbol of this name.
    pub fn replace_symbol(&mut self, name: &str, text: &str) -> Result<Changes, Error> {
        let id = self.symbol_to_edit(name)?;
        let (file, old) = (&self.program.files[self.program[id].file], self.program.item(id));
        let (comments, definition) = old.text.split_at(file.reader.source_map().start(old));
        let text = [comments, &file.symbol_editor()?.replacement(definition, text)].concat();
        self.set_symbol(id, text)
    }

    /// Removes the one symbol of this name.
    pub fn remove_symbol(&mut self, name: &str) -> Result<Changes, Error> {
        self.set_symbol(self.symbol_to_edit(name)?, Vec::new())
    }

    /// Adds a definition after the last symbol of a file.
    pub fn add_symbol(&mut self, file: &str, text: &str) -> Result<Changes, Error> {
        let position = self.file_named(file)?;
        let file = &mut self.program.files[position];
        let editor = file.symbol_editor()?;
        let last = file.chunks.all().iter().rposition(|chunk| chunk.symbol.is_some()).unwrap_or(0);
        let before = file.edited_chunk(last);
        file.set_chunk(last, [before, editor.addition(before, text).as_bytes()].concat());
        self.accept(position)
    }

    /// Changes the level, the roots or the rules. After an error the old options still hold.
    pub fn set_options(&mut self, options: Options) -> Result<Changes, Error> {
        let (before, settings) = (self.live_headers(), Settings::new(options)?);
        let is_detailed =
            self.program.files.iter().all(|file| file.reader.detail() >= settings.reading.detail);
        if is_detailed && settings.reads_like(&self.program.settings) {
            let old = std::mem::replace(&mut self.program.settings, settings);
            if let Err(error) = self.start_over() {
                self.program.settings = old;
                self.start_over()?;
                return Err(error);
            }
        } else {
            self.reload(settings.options, None)?;
        }
        self.retry_broken_files();
        let mut changes = self.changes_since(&before);
        changes.files = self.program.files.iter().map(|file| file.name.clone()).collect();
        Ok(changes.sorted())
    }

    /// Prepares for quick edits now. Otherwise the first edit does, at about the cost of loading.
    pub fn expect_edits(&mut self) {
        if !std::mem::replace(&mut self.expects_edits, true) {
            self.solver.expect_changes();
            // The facts are those that were accepted before, so no limit can be passed.
            _ = self.solver.update(Vec::new());
            self.program.files.iter().for_each(|file| _ = file.chunks.start(0));
            _ = self.symbols_named("");
        }
    }

    fn symbol_to_edit(&self, name: &str) -> Result<SymbolId, Error> {
        match self.find(name)?[..] {
            [id] => self.program.files[self.program[id].file].symbol_editor().map(|_| id),
            _ => Err(Error::new(format!("several symbols are named `{name}`"))),
        }
    }

    fn set_symbol(&mut self, id: SymbolId, text: Vec<u8>) -> Result<Changes, Error> {
        let (file, chunk) = (self.program[id].file, self.program[id].chunk);
        self.program.files[file].set_chunk(chunk, text);
        self.accept(file)
    }

    fn accept(&mut self, file: usize) -> Result<Changes, Error> {
        self.expect_edits();
        let others_are_broken = self
            .program
            .files
            .iter()
            .enumerate()
            .any(|(other, state)| other != file && state.error.is_some());
        let before = others_are_broken.then(|| self.live_headers());
        let mut changes = self.try_pending(file)?;
        if let Some(before) = before {
            let mended = self.retry_broken_files();
            changes.files.extend(mended.into_iter().flat_map(|mended| mended.files));
            changes = Changes {
                files: changes.files,
                functions_read: changes.functions_read,
                ..self.changes_since(&before)
            };
        }
        Ok(changes.sorted())
    }

    /// A file may have been broken only for want of a root that another file or option now gives.
    fn retry_broken_files(&mut self) -> Vec<Changes> {
        let lacks_a_root = |error: &Error| error.position.is_none();
        let files = self.program.files.iter().enumerate();
        let broken: Vec<_> = files
            .filter(|(_, file)| file.error.as_ref().is_some_and(lacks_a_root))
            .map(|(file, _)| file)
            .collect();
        broken.into_iter().filter_map(|file| self.try_pending(file).ok()).collect()
    }

    fn try_pending(&mut self, file: usize) -> Result<Changes, Error> {
        let result = match self.stage_edited_chunks(file) {
            Some(staged) => staged.and_then(|staged| self.apply(staged, None)),
            None => self.apply_whole(file),
        };
        let file = &mut self.program.files[file];
        file.error = result.as_ref().err().cloned();
        if result.is_ok() {
            file.pending = Pending::default();
        }
        result
    }

    /// `None` if the edited chunks cannot be judged apart from the rest of the file.
    fn stage_edited_chunks(&mut self, position: usize) -> Option<Result<Staged, Error>> {
        let (program, file) = (&self.program, &self.program.files[position]);
        let replaces = file.edited_range()?;
        let old = file.chunks.all()[replaces.clone()]
            .iter()
            .map(|chunk| (chunk.symbol.map(|id| &*program[id].header), &chunk.text));
        let (old, text): (Vec<_>, _) = (old.collect(), Bytes::from(file.edited(replaces.clone())));
        let chunks = file.reader.editor()?.resplit(&old, &text)?;
        let old_keys = old.iter().filter_map(|chunk| Some(&chunk.0?.key));
        let has_same_keys =
            old_keys.eq(chunks.iter().filter_map(|chunk| Some(&chunk.header.as_ref()?.key)));

        let (start, reader) = (file.chunks.start(replaces.start), file.reader.clone());
        match self.stage(Splice { file: position, replaces, reader, text, chunks }) {
            Ok(staged) if self.strands_a_mention(&staged) => {
                self.discard(&staged);
                None
            }
            Ok(staged) => Some(Ok(staged)),
            // With other keys, an earlier symbol may be at fault as well.
            Err(error) => has_same_keys
                .then(|| Err(self.program.files[position].error_at(&error.moved_by(start)))),
        }
    }

    /// Whether a symbol outside the staged text needs one that the text removes.
    fn strands_a_mention(&self, staged: &Staged) -> bool {
        let (program, reader) = (&self.program, &*self.program.files[staged.file].reader);
        staged.removed.iter().any(|&removed| {
            let mentioners = self.solver.mentioners().of(removed).iter();
            mentioners
                .filter_map(|&id| program.symbols[id].as_ref())
                .filter(|other| {
                    other.file == staged.file && !staged.replaces.contains(&other.chunk)
                })
                .any(|other| {
                    staging::undefined_name(reader, &other.parsed, |key| {
                        *key != *program[removed].header.key
                    })
                    .is_some()
                })
        })
    }

    fn apply_whole(&mut self, position: usize) -> Result<Changes, Error> {
        let file = &self.program.files[position];
        let contents = file.contents();
        let split = file.format.split(contents.clone(), &self.program.settings.reading);
        let split = split.map_err(|error| file::located_in_input(&file.name, &contents, &error))?;
        let (staged, whole) = self.stage_whole(position, contents, split)?;
        self.apply(staged, Some(whole))
    }

    fn stage_whole(
        &mut self,
        file: usize,
        contents: Bytes,
        split: Split,
    ) -> Result<(Staged, Whole), Error> {
        let Split { reader, translated, chunks, warnings } = split;
        let untranslated = translated.is_some().then(|| contents.clone());
        let (text, replaces) =
            (translated.unwrap_or(contents), 0..self.program.files[file].chunks.all().len());
        match self.stage(Splice {
            file,
            replaces,
            reader: reader.clone(),
            text: text.clone(),
            chunks,
        }) {
            Ok(staged) => Ok((staged, Whole { reader, untranslated, warnings })),
            Err(error) => {
                Err(file::located(&self.program.files[file].name, &*reader, [&text[..]], &error))
            }
        }
    }

    fn stage(&mut self, splice: Splice) -> Result<Staged, ParseError> {
        let database = self.database.get_mut().unwrap_or_else(PoisonError::into_inner);
        staging::stage(&self.program, database, &mut self.spare_sources, splice)
    }

    fn discard(&mut self, staged: &Staged) {
        self.spare_sources.0.extend(staged.candidates().map(|candidate| candidate.source));
    }

    fn apply(&mut self, staged: Staged, whole: Option<Whole>) -> Result<Changes, Error> {
        self.check_roots_after(&staged).inspect_err(|_| self.discard(&staged))?;
        let (position, mut backlog) = (staged.file, Backlog::default());
        let edited = staged.replaces.start..staged.replaces.start + staged.pieces.len();
        let replaced = self.commit(staged, &mut backlog);
        let file = &mut self.program.files[position];
        let untranslated = file.untranslated.clone();
        if let Some(whole) = whole {
            file.adopt(whole);
        }
        self.analyse(backlog).or_else(|error| {
            // The user's rules have passed their limit, and only the old text is known to be good.
            let file = &mut self.program.files[position];
            let chunks = file.chunks.all();
            let old = chunks[..edited.start].iter().chain(&replaced).chain(&chunks[edited.end..]);
            let good = untranslated.unwrap_or_else(|| {
                old.map(|chunk| &chunk.text[..]).collect::<Vec<_>>().concat().into()
            });
            file.pending = Pending::Whole(file.good_pieces().concat().into());
            self.reload(self.options().clone(), Some((position, good)))?;
            Err(error)
        })
    }

    fn check_roots_after(&self, staged: &Staged) -> Result<(), Error> {
        let (program, mut matches) = (&self.program, self.program.root_matches.clone());
        staged
            .candidates()
            .flat_map(|candidate| &candidate.standing.matched)
            .for_each(|&glob| matches[glob as usize] += 1);
        let superseded: FxHashSet<_> = staged.superseded().collect();
        superseded
            .iter()
            .flat_map(|&id| &program[id].standing.matched)
            .for_each(|&glob| matches[glob as usize] -= 1);
        let kept =
            program.ids().filter(|id| !superseded.contains(id)).map(|id| &*program[id].header);
        program
            .settings
            .roots
            .check(&matches, kept.chain(staged.candidates().map(|candidate| &*candidate.header)))
    }

    /// Analyses the symbols as they were read under the present settings.
    fn start_over(&mut self) -> Result<(), Error> {
        let (program, mut backlog) = (&mut self.program, Backlog::default());
        backlog.stale.extend(program.ids());
        program.root_matches = vec![0; program.settings.roots.globs()];
        let standings =
            map_all(&backlog.stale, |&id| program.settings.roots.standing(&program[id].header));
        for (&id, standing) in backlog.stale.iter().zip(standings) {
            standing.matched.iter().for_each(|&glob| program.root_matches[glob as usize] += 1);
            if let Some(symbol) = &mut program.symbols[id] {
                symbol.standing = standing;
            }
        }
        program.settings.roots.check(&program.root_matches, program.headers())?;
        self.solver = program.settings.solver();
        if self.expects_edits {
            self.solver.expect_changes();
        }
        for &id in &backlog.stale {
            self.describe(id, &self.program[id].header.clone(), true);
        }
        self.analyse(backlog).map(drop)
    }

    /// Reads each file's last good contents again, or for one file the contents given.
    fn reload(&mut self, options: Options, other: Option<(usize, Bytes)>) -> Result<(), Error> {
        let inputs = self.program.files.iter().enumerate().map(|(position, file)| {
            let given =
                other.as_ref().filter(|other| other.0 == position).map(|other| other.1.clone());
            let contents = given.unwrap_or_else(|| file.good_pieces().concat().into());
            Input { name: file.name.clone(), contents, format: Some(file.format) }
        });
        let mut reloaded = Self::load_for(Use::Any, inputs.collect(), options)?;
        for (position, (new, old)) in
            reloaded.program.files.iter_mut().zip(&self.program.files).enumerate()
        {
            if old.error.is_some() || other.as_ref().is_some_and(|other| other.0 == position) {
                (new.pending, new.error) = (Pending::Whole(old.contents()), old.error.clone());
            }
        }
        *self = reloaded;
        Ok(())
    }
}
