//! Edits: each is recorded in its file, and then tried as a new good state.

use std::sync::PoisonError;

use bytes::Bytes;
use rustc_hash::FxHashSet;

use super::analysis::Analysis;
use super::changes::LiveSet;
use super::commit::Commit;
use super::file::{self, Pending, Whole};
use super::program::Program;
use super::settings::Settings;
use super::staging::{self, Splice, Staged};
use super::{Changes, Error, Options, Question, Use, load, lookup};
use crate::formats::{ParseError, Split};
use crate::ir::SymbolId;

/// One change to a workspace, after which it is in a good state again: the new one, or the old.
pub struct Transaction<'a> {
    pub program: &'a mut Program,
    pub analysis: &'a mut Analysis,
}

impl Transaction<'_> {
    /// With `None`, removes the symbol.
    pub fn set_symbol(&mut self, name: &str, text: Option<&str>) -> Result<Changes, Error> {
        let [id] = lookup::find(self.program, name)?[..] else {
            return Err(Error::new(format!("several symbols are named `{name}`")));
        };
        let (file, old) = (self.program.file_of(id), self.program.item(id));
        let editor = file.symbol_editor()?;
        let (comments, definition) = old.text.split_at(file.reader.source_map().start(old));
        let text = text.map(|text| [comments, &editor.replacement(definition, text)].concat());
        let (file, chunk) = (self.program[id].file, self.program[id].chunk);
        self.program.files[file].set_chunk(chunk, text.unwrap_or_default());
        self.accept(file)
    }

    pub fn add_symbol(&mut self, position: usize, text: &str) -> Result<Changes, Error> {
        let file = &mut self.program.files[position];
        let editor = file.symbol_editor()?;
        let last = file.chunks.all().iter().rposition(|chunk| chunk.symbol.is_some()).unwrap_or(0);
        let before = file.edited_chunk(last);
        file.set_chunk(last, [before, editor.addition(before, text).as_bytes()].concat());
        self.accept(position)
    }

    pub fn set_options(&mut self, options: Options) -> Result<Changes, Error> {
        let (before, settings) = (self.live(), Settings::new(options)?);
        let is_detailed =
            self.program.files.iter().all(|file| file.reader.detail() >= settings.reading.detail);
        if is_detailed && settings.reads_like(&self.program.settings) {
            let old = std::mem::replace(&mut self.program.settings, settings);
            if let Err(error) = self.analysis.start_over(self.program) {
                self.program.settings = old;
                self.analysis.start_over(self.program)?;
                return Err(error);
            }
        } else {
            self.reload(settings.options, None)?;
        }
        self.retry_broken_files();
        Ok(self.live().changes_since(&before).in_all_files(self.program).sorted())
    }

    pub fn prepare(&mut self) {
        if !std::mem::replace(&mut self.analysis.expects_edits, true) {
            self.analysis.solver.expect_changes();
            // The facts are those that were accepted before, so no limit can be passed.
            _ = self.analysis.solver.update(Vec::new());
            self.program.files.iter().for_each(|file| _ = file.chunks.start(0));
            lookup::named(self.program, "");
        }
    }

    /// Tries the edits that a file has recorded.
    pub fn accept(&mut self, file: usize) -> Result<Changes, Error> {
        self.prepare();
        let mut others = self.program.files.iter().enumerate().filter(|&(other, _)| other != file);
        let before = others.any(|(_, other)| other.error.is_some()).then(|| self.live());
        let mut changes = self.try_pending(file)?;
        if let Some(before) = before {
            changes.files.extend(self.retry_broken_files().into_iter().flat_map(|it| it.files));
            let Changes { files, functions_read, .. } = changes;
            changes = Changes { files, functions_read, ..self.live().changes_since(&before) };
        }
        Ok(changes.sorted())
    }

    fn live(&self) -> LiveSet {
        LiveSet::of(self.program, self.analysis)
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
            let mentioners = self.analysis.solver.users().of(removed).iter();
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
        let split = file.input(contents.clone()).split(file.format, &self.program.settings.reading);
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
        let database = self.analysis.database.get_mut().unwrap_or_else(PoisonError::into_inner);
        staging::stage(self.program, database, &mut self.analysis.spare_sources, splice)
    }

    fn discard(&mut self, staged: &Staged) {
        self.analysis.spare_sources.0.extend(staged.candidates().map(|candidate| candidate.source));
    }

    fn apply(&mut self, staged: Staged, whole: Option<Whole>) -> Result<Changes, Error> {
        self.check_roots_after(&staged).inspect_err(|_| self.discard(&staged))?;
        let position = staged.file;
        let edited = staged.replaces.start..staged.replaces.start + staged.pieces.len();
        let (commit, replaced) = Commit::new(self.program, self.analysis, staged);
        let file = &mut commit.program.files[position];
        let untranslated = file.untranslated.clone();
        if let Some(whole) = whole {
            file.adopt(whole);
        }
        commit.analyse().or_else(|error| {
            // The user's rules have passed their limit, and only the old text is known to be good.
            let file = &mut self.program.files[position];
            let chunks = file.chunks.all();
            let old = chunks[..edited.start].iter().chain(&replaced).chain(&chunks[edited.end..]);
            let good = untranslated.unwrap_or_else(|| {
                old.map(|chunk| &chunk.text[..]).collect::<Vec<_>>().concat().into()
            });
            file.pending = Pending::Whole(file.good_pieces().concat().into());
            self.reload(self.program.settings.options.clone(), Some((position, good)))?;
            Err(error)
        })
    }

    fn check_roots_after(&self, staged: &Staged) -> Result<(), Error> {
        let (program, superseded) =
            (&*self.program, FxHashSet::<SymbolId>::from_iter(staged.superseded()));
        let kept =
            program.ids().filter(|id| !superseded.contains(id)).map(|id| &*program[id].header);
        let headers = kept.chain(staged.candidates().map(|candidate| &*candidate.header));
        let coming = staged.candidates().map(|candidate| &candidate.status);
        program.linker.check_roots(staged.superseded(), coming, headers)
    }

    /// Reads each file's last good contents again, or for one file the contents given.
    fn reload(&mut self, options: Options, other: Option<(usize, Bytes)>) -> Result<(), Error> {
        let inputs = self.program.files.iter().enumerate().map(|(position, file)| {
            let given =
                other.as_ref().filter(|other| other.0 == position).map(|other| other.1.clone());
            let contents = given.unwrap_or_else(|| file.good_pieces().concat().into());
            file.input(contents)
        });
        let (mut program, analysis) =
            load::load(Use::Any, inputs.collect(), options, &Question::NONE)?;
        for (position, (new, old)) in program.files.iter_mut().zip(&self.program.files).enumerate()
        {
            if old.error.is_some() || other.as_ref().is_some_and(|other| other.0 == position) {
                (new.pending, new.error) = (Pending::Whole(old.contents()), old.error.clone());
            }
        }
        (*self.program, *self.analysis) = (program, analysis);
        Ok(())
    }
}
