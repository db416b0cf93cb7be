//! Where pruned files go.

use std::fs;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::atomic::{self, folder_of};
use super::inputs::Source;
use super::{in_file, terminal};
use crate::{Error, Format, Output};

#[derive(clap::Args, Clone, Default)]
#[group(id = "destination", multiple = false)]
pub struct Destination {
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write each file of the program into this folder
    #[arg(long, value_name = "DIR")]
    pub out_dir: Option<PathBuf>,
}

/// The path to write each input to, by the input's name.
pub struct Targets {
    paths: FxHashMap<String, PathBuf>,
    makes_folders: bool,
}

impl Destination {
    pub fn path(&self) -> Option<&Path> {
        self.output.as_deref().or(self.out_dir.as_deref())
    }

    /// `None` if no file or folder was named.
    pub fn targets(&self, sources: &[Source]) -> Result<Option<Targets>, Error> {
        // A folder gets a copy of each native object, so that it holds all that is not in an archive.
        let is_written = |source: &&Source| {
            !source.is_native_object() || self.out_dir.is_some() && !source.in_archive
        };
        let sources = &Vec::from_iter(sources.iter().filter(is_written).cloned())[..];
        let paths = match (&self.output, &self.out_dir, sources) {
            (Some(path), _, _) if path.is_dir() => {
                return Err(in_file(path)("this is a folder: use --out-dir"));
            }
            (Some(path), _, [source]) => {
                warn_of_misleading_name(source, path);
                vec![path.clone()]
            }
            (Some(_), _, _) => return Err(needs_out_dir(sources)),
            (_, Some(folder), _) => {
                distinct_paths(sources)?.iter().map(|path| folder.join(path)).collect()
            }
            (None, None, _) => return Ok(None),
        };
        Ok(Some(Targets::new(sources, paths, self.out_dir.is_some())))
    }
}

/// Says so before any analysis, with what to do instead.
pub fn refuse_linked_programs(sources: &[Source]) -> Result<(), Error> {
    let is_linked =
        |it: &&Source| it.format(None) == Ok(Format::Elf) && !Format::is_elf_object(&it.contents);
    let advice = "a linked program can be explained, but cannot be pruned: `dead` lists what it \
        does not use. To lose that, compile with `-ffunction-sections -fdata-sections` and link \
        with `--gc-sections`, or prune the objects of an `-flto` build";
    match sources.iter().find(is_linked) {
        Some(program) => Err(Error::new(advice).in_file(&program.name)),
        None => Ok(()),
    }
}

pub fn without_native_objects(sources: &[Source]) -> Vec<Source> {
    sources.iter().filter(|source| !source.is_native_object()).cloned().collect()
}

pub fn needs_out_dir(sources: &[Source]) -> Error {
    Error::new(format!("the program has {} files: give --out-dir", sources.len()))
}

fn warn_of_misleading_name(source: &Source, path: &Path) {
    let is_binary = Format::of_magic(&source.contents).is_some();
    let (other_extensions, form) =
        if is_binary { (["ll", "wat"], "binary") } else { (["bc", "wasm"], "text") };
    if path.extension().is_some_and(|own| other_extensions.iter().any(|other| own == *other)) {
        terminal::warn(&in_file(path)(format!(
            "despite its name, the output is {form} like the input"
        )));
    }
}

/// The short paths if they all differ, and otherwise the paths from the folder that holds them all.
fn distinct_paths(sources: &[Source]) -> Result<Vec<PathBuf>, Error> {
    if sources.iter().any(Source::is_stream) {
        return Err(Error::new("standard input has no name to take into --out-dir: use -o"));
    }
    let short: Vec<_> = sources.iter().map(|source| source.short_path.clone()).collect();
    if first_repeated(&short).is_none() {
        return Ok(short);
    }
    let whole: Vec<_> = sources.iter().map(|source| resolved(&source.path)).collect();
    let holds_all = |folder: &&Path| whole.iter().all(|path| path.starts_with(folder));
    let depth = whole[0].ancestors().skip(1).find(holds_all).map_or(0, |top| top.iter().count());
    let long: Vec<PathBuf> = whole.iter().map(|path| path.iter().skip(depth).collect()).collect();
    match first_repeated(&long).or_else(|| long.iter().position(|path| path.has_root())) {
        Some(position) => Err(Error::new("this file can get no name of its own in --out-dir")
            .in_file(&sources[position].name)),
        None => Ok(long),
    }
}

fn first_repeated(paths: &[PathBuf]) -> Option<usize> {
    let mut seen = FxHashSet::default();
    paths.iter().position(|path| !seen.insert(path))
}

/// An absolute path without links or `..` in the part of it that exists.
pub fn resolved(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| match path.file_name() {
        Some(name) => resolved(folder_of(path)).join(name),
        None => path.into(),
    })
}

impl Targets {
    fn new(sources: &[Source], paths: Vec<PathBuf>, makes_folders: bool) -> Self {
        let names = sources.iter().map(|source| source.name.clone());
        Self { paths: names.zip(paths).collect(), makes_folders }
    }

    pub fn in_place(sources: &[Source]) -> Result<Self, Error> {
        let sources = &without_native_objects(sources)[..];
        match sources.iter().find(|source| source.is_member || source.is_stream()) {
            Some(source) => {
                Err(Error::new("only plain files can be pruned in place").in_file(&source.name))
            }
            None => Ok(Self::new(
                sources,
                sources.iter().map(|source| source.path.clone()).collect(),
                false,
            )),
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.paths.values().map(PathBuf::as_path)
    }

    /// Replaces no file until all are written, since they only work together.
    pub fn write(&self, outputs: &[Output]) -> Result<(), Error> {
        atomic::commit(self.stage(outputs)?)
    }

    /// The first half of [`Self::write`].
    pub fn stage(&self, outputs: &[Output]) -> Result<Vec<atomic::Staged>, Error> {
        let stage = |output: &Output| {
            let path = &self.paths[&output.name];
            if self.makes_folders {
                atomic::make_folder_for(path)?;
            }
            atomic::stage(path, |file| output.write_to(file))
        };
        let outputs = outputs.iter().filter(|output| self.paths.contains_key(&output.name));
        outputs.map(stage).collect()
    }
}
