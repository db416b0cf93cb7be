//! A workspace under edit, checked against a fresh one after every call.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use fastrand::Rng;
use whylive::explain::{DeadFilter, DeadList, Explanation, Search, Subject};
use whylive::{Changes, Error, Input, Options, Workspace};

use super::program::{FUNCTIONS, GLOBALS, Name, Program};
use super::syntax::{Entry, Syntax};
use crate::support::outputs;

/// How often the edits did each thing that makes the comparison worth something.
#[derive(Debug, Default)]
pub struct Tally {
    pub edits: usize,
    pub by_symbol: usize,
    pub refused: usize,
    pub revived: usize,
    pub killed: usize,
}

#[derive(Debug, PartialEq)]
struct Answers {
    /// Of the names that exist.
    is_live: BTreeMap<Name, bool>,
    outputs: Result<Vec<String>, Error>,
    warnings: Vec<Error>,
    chains: Vec<Explanation>,
    dead: Result<DeadList, Error>,
}

impl Answers {
    fn of(workspace: &Workspace) -> Self {
        let explainer = workspace.explain();
        let (mut is_live, mut chains) = (BTreeMap::new(), Vec::new());
        for name in FUNCTIONS.into_iter().chain(GLOBALS) {
            let why = explainer.why(Subject::Name(name), &Search::default()).ok();
            // A slip may rename `f1` to `f1(`, which still answers to `f1`.
            if why.as_ref().is_none_or(|why| why.nearest.symbol.name == name) {
                is_live.extend(workspace.is_live(name).map(|live| (name, live)));
            }
            chains.extend(why);
        }
        Self {
            is_live,
            chains,
            dead: explainer.dead(&DeadFilter::default()),
            outputs: outputs(workspace),
            warnings: workspace.warnings(),
        }
    }

    /// The names that are live here, and dead or absent there.
    fn live_beyond(&self, other: &Self) -> Vec<Name> {
        let is_new = |name: &Name| self.is_live[name] && other.is_live.get(name) != Some(&true);
        self.is_live.keys().copied().filter(is_new).collect()
    }
}

struct File {
    name: String,
    entries: Vec<Entry>,
    text: String,
    /// The last text that the workspace should have accepted.
    good: String,
}

pub struct Session<'a> {
    syntax: &'static Syntax,
    workspace: Workspace,
    files: Vec<File>,
    options: Options,
    answers: Answers,
    /// What has been done, to show if the test fails.
    log: String,
    tally: &'a mut Tally,
}

impl<'a> Session<'a> {
    pub fn new(
        syntax: &'static Syntax,
        program: &Program,
        options: Options,
        seed: u64,
        tally: &'a mut Tally,
    ) -> Self {
        let file = |index| {
            let entries = syntax.entries(program, index);
            let (name, text) = (format!("{index}.{}", syntax.extension), syntax.text(&entries));
            File { name, entries, good: text.clone(), text }
        };
        let files: Vec<_> = (0..program.files.len()).map(file).collect();
        let workspace = fresh(&files, None, &options)
            .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{}", files[0].text));
        let (answers, log) = (Answers::of(&workspace), format!("seed {seed}, {options:?}\n"));
        Self { syntax, workspace, files, options, answers, log, tally }
    }

    pub fn is_broken(&self) -> bool {
        self.answers.outputs.is_err() || self.files.iter().any(|file| file.text != file.good)
    }

    pub fn set_options(&mut self, options: Options) {
        writeln!(self.log, "{options:?}").unwrap();
        let expected = fresh(&self.files, None, &options);
        if expected.is_ok() {
            self.options = options.clone();
        }
        let result = self.workspace.set_options(options);
        self.compare(result, expected);
    }

    /// Brings each file up to date with the program, by any call that can.
    pub fn follow(&mut self, program: &Program, change: &str, rng: &mut Rng) {
        for index in 0..self.files.len() {
            let entries = self.syntax.entries(program, index);
            if entries == self.files[index].entries {
                continue;
            }
            write!(self.log, "{change}: ").unwrap();
            let by_symbol = !self.is_broken() && program.symbols().all(|s| s.typo.is_none());
            let wanted = self.syntax.text(&entries);
            let result = (by_symbol && rng.bool()).then(|| self.edit_symbol(index, &entries));
            let result = result.flatten().unwrap_or_else(|| self.edit_text(index, &wanted, rng));

            let file = &mut self.files[index];
            file.text = String::from_utf8(self.workspace.text(&file.name).unwrap()).unwrap();
            file.entries = entries;
            let [text, wanted] = [&file.text, &wanted].map(|text| text.replace([' ', '\n'], ""));
            assert_eq!(text, wanted, "{}", self.log);
            let expected = self.accept(index);
            self.compare(result, expected);
        }
    }

    /// Mistypes somewhere in a file, whatever stands there, and undoes that.
    pub fn slip(&mut self, rng: &mut Rng) {
        const SLIPS: [&str; 12] = ["", "", "\n", " ", ",", ";", "//", "/*", "}", ")", "\"", "1"];
        let index = rng.usize(..self.files.len());
        let mut history = Vec::new();
        for _ in 0..rng.u8(1..3) {
            let mut text = self.files[index].text.clone();
            history.push(text.clone());
            let start = place_in(&text, rng.usize(..=text.len()), rng);
            let end = if rng.bool() { start } else { place_in(&text, start + rng.usize(..9), rng) };
            text.replace_range(start..end, rng.choice(SLIPS).unwrap());
            self.type_in(index, text, rng);
        }
        history.into_iter().rev().for_each(|text| self.type_in(index, text, rng));
    }

    fn type_in(&mut self, index: usize, text: String, rng: &mut Rng) {
        let result = self.edit_text(index, &text, rng);
        let file = &mut self.files[index];
        file.text = text;
        assert_eq!(self.workspace.text(&file.name).unwrap(), file.text.as_bytes(), "{}", self.log);
        let expected = self.accept(index);
        self.compare(result, expected);
    }

    /// The live symbols, in the order of their names.
    pub fn live(&self) -> Vec<Name> {
        self.answers.is_live.iter().filter(|(_, live)| **live).map(|(name, _)| *name).collect()
    }

    fn edit_text(&mut self, index: usize, new: &str, rng: &mut Rng) -> Result<Changes, Error> {
        let File { name, text, .. } = &self.files[index];
        if rng.u8(..4) == 0 {
            writeln!(self.log, "replace_text {name}").unwrap();
            return self.workspace.replace_text(name, new);
        }
        let (old_part, new_part) = difference(text.as_bytes(), new.as_bytes());
        let (before, after) = (&text[old_part.clone()], &new[new_part]);
        writeln!(self.log, "edit {name} {old_part:?} from {before:?} to {after:?}").unwrap();
        self.workspace.edit(name, old_part, after)
    }

    /// `None` unless just one symbol changes, and its name says which.
    fn edit_symbol(&mut self, index: usize, new: &[Entry]) -> Option<Result<Changes, Error>> {
        let File { name: file, entries: old, .. } = &self.files[index];
        let is_unique = |name| {
            let entries = self.files.iter().flat_map(|file| &file.entries);
            entries.filter(|entry| entry.name == name).count() == 1
        };
        let (old_part, new_part) = difference(old, new);
        let (call, result) = match (&old[old_part.clone()], &new[new_part]) {
            ([], [added]) if old_part.end == old.len() => {
                ("add_symbol", self.workspace.add_symbol(file, &added.text))
            }
            ([old], []) if is_unique(old.name) => {
                ("remove_symbol", self.workspace.remove_symbol(old.name))
            }
            ([old], [new]) if is_unique(old.name) => {
                ("replace_symbol", self.workspace.replace_symbol(old.name, &new.text))
            }
            _ => return None,
        };
        writeln!(self.log, "{call} in {file} at entry {}", old_part.start).unwrap();
        self.tally.by_symbol += 1;
        Some(result)
    }

    /// Takes a file's text as good if a fresh workspace does.
    fn accept(&mut self, index: usize) -> Result<Workspace, Error> {
        let workspace = fresh(&self.files, Some(index), &self.options)?;
        self.files[index].good = self.files[index].text.clone();
        Ok(workspace)
    }

    fn compare(&mut self, result: Result<Changes, Error>, expected: Result<Workspace, Error>) {
        assert_eq!(result.as_ref().err(), expected.as_ref().err(), "{}", self.context());
        self.tally.edits += 1;
        self.tally.refused += usize::from(result.is_err());
        let mut expected = expected.ok();
        // A file may have lacked only a root that another file or option has now given.
        for index in (0..self.files.len()).filter(|_| result.is_ok()) {
            if self.files[index].text != self.files[index].good {
                expected = self.accept(index).ok().or(expected);
            }
        }
        let broken = self.files.iter().filter(|file| file.text != file.good).count();
        assert_eq!(self.workspace.errors().len(), broken, "{}", self.context());

        let answers = Answers::of(&self.workspace);
        let expected = expected.as_ref().map(Answers::of);
        assert_eq!(&answers, expected.as_ref().unwrap_or(&self.answers), "{}", self.context());
        for why in answers.chains.iter().map(|chain| &chain.nearest) {
            assert_eq!(
                Ok(why.live),
                self.workspace.is_live(&why.symbol.name),
                "{}",
                self.context()
            );
        }
        let (revived, killed) =
            (answers.live_beyond(&self.answers), self.answers.live_beyond(&answers));
        self.tally.revived += usize::from(!revived.is_empty());
        self.tally.killed += usize::from(!killed.is_empty());
        // In several files, namesakes and declarations come and go on their own.
        if let (Ok(changes), 1) = (result, self.files.len()) {
            let ours = |names: Vec<String>| -> Vec<_> {
                let is_ours = |name: &str| FUNCTIONS.contains(&name) || GLOBALS.contains(&name);
                names.into_iter().filter(|name| is_ours(name)).collect()
            };
            assert_eq!(ours(changes.now_live), revived, "{}", self.context());
            assert_eq!(ours(changes.now_dead), killed, "{}", self.context());
        }
        self.answers = answers;
    }

    fn context(&self) -> String {
        let texts = self.files.iter().map(|file| format!("--- {}\n{}", file.name, file.text));
        format!("\n{}{}", self.log, texts.collect::<String>())
    }
}

/// A workspace of the last good texts, but for the present text of the file `edited`.
fn fresh(files: &[File], edited: Option<usize>, options: &Options) -> Result<Workspace, Error> {
    let inputs = files.iter().enumerate().map(|(index, file)| {
        Input::new(&file.name, if edited == Some(index) { &file.text } else { &file.good }.clone())
    });
    Workspace::load(inputs, options.clone())
}

/// The offset `from`, or as often the end of its line, where symbols meet.
fn place_in(text: &str, from: usize, rng: &mut Rng) -> usize {
    let from = from.min(text.len());
    text[from..].find('\n').filter(|_| rng.bool()).map_or(from, |n| from + n + rng.usize(..2))
}

/// What is left of each after their common start and end.
fn difference<T: PartialEq>(old: &[T], new: &[T]) -> (Range<usize>, Range<usize>) {
    let start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let backwards = old[start..].iter().rev().zip(new[start..].iter().rev());
    let end = backwards.take_while(|(a, b)| a == b).count();
    (start..old.len() - end, start..new.len() - end)
}
