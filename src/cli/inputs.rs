//! From the paths on a command line to the files of a program.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind};
use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::WalkDir;

use super::{contents, in_file, terminal};
use crate::formats::NATIVE_ADVICE;
use crate::{Error, Format, Input};

/// The path that stands for standard input or output.
pub const STREAM: &str = "-";

const ARCHIVE_MAGICS: [&[u8]; 2] = [&object::archive::MAGIC, &object::archive::THIN_MAGIC];

/// One file of a program.
#[derive(Clone)]
pub struct Source {
    /// As messages show it.
    pub name: String,
    pub contents: Bytes,
    /// The member of an archive has a path below the archive's.
    pub path: PathBuf,
    /// The end of `path`, from the folder that the user named.
    pub short_path: PathBuf,
    pub is_member: bool,
}

impl Source {
    pub fn input(&self, stated: Option<Format>) -> Input {
        let format = stated.or_else(|| Format::of_name(&self.path));
        Input { name: self.name.clone(), contents: self.contents.clone(), format }
    }

    pub fn is_stream(&self) -> bool {
        self.path == Path::new(STREAM)
    }

    pub fn format(&self, stated: Option<Format>) -> Result<Format, &'static str> {
        Format::detect(&self.path.to_string_lossy(), &self.contents, stated)
    }

    fn is_llvm(&self) -> bool {
        self.format(None) == Ok(Format::Llvm)
    }
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// A native object in a folder or an archive gets a warning.
    Read,
    /// It is refused, since it may use what would be removed. Earlier output is not read again.
    Rewrite { output: Option<&'a Path> },
    /// The same, for as long as the files are being edited.
    Watch { output: Option<&'a Path> },
}

/// Reads files, the IR in folders, and the members of archives. Each counts once.
pub fn gather(paths: &[PathBuf], purpose: Purpose) -> Result<Vec<Source>, Error> {
    let (rewrites, output) = match purpose {
        Purpose::Read => (false, None),
        Purpose::Rewrite { output } | Purpose::Watch { output } => (true, output),
    };
    let mut found =
        Found { may_map: !matches!(purpose, Purpose::Watch { .. }), ..Found::default() };
    for path in paths {
        if path.is_dir() {
            found.add_folder(path, output)?;
        } else {
            found.add_file(path, path.file_name().map_or(path, Path::new))?;
        }
    }
    if let Some(first) = found.native.first() {
        let others = match found.native.len() - 1 {
            0 => String::new(),
            count => format!(" (and {count} more)"),
        };
        let problem = |message: String| Error::new(message).in_file(first);
        if found.sources.is_empty() || rewrites {
            return Err(problem(format!("{NATIVE_ADVICE}{others}")));
        }
        terminal::warn(&problem(format!(
            "passed over{others}, so what only it uses looks dead: {NATIVE_ADVICE}"
        )));
    }
    found.drop_copied_members();
    let member = found.sources.iter().find(|source| source.is_member);
    if let Some(member) = member.filter(|_| rewrites) {
        let advice = "every member counts as linked: link all the pruned objects, with no archive";
        terminal::warn(&Error::new(advice).in_file(&member.name));
    }
    if found.sources.is_empty() {
        return Err(Error::new("there is no IR in the input"));
    }
    Ok(found.sources)
}

#[derive(Default)]
struct Found {
    sources: Vec<Source>,
    /// The names of the native objects in folders and archives.
    native: Vec<String>,
    seen: FxHashSet<PathBuf>,
    may_map: bool,
}

impl Found {
    fn add_file(&mut self, path: &Path, short_path: &Path) -> Result<(), Error> {
        if !self.seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.into())) {
            return Ok(());
        }
        let (name, contents) = if path == Path::new(STREAM) {
            let name = Path::new("<stdin>");
            (name, contents::of_stream(io::stdin().lock()).map_err(in_file(name))?.into())
        } else if self.may_map {
            (path, contents::view(path)?)
        } else {
            (path, contents::read(path)?.into())
        };
        let source = Source {
            name: name.to_string_lossy().into(),
            contents,
            path: path.into(),
            short_path: short_path.into(),
            is_member: false,
        };
        if is_archive(&source.contents) {
            return self.add_archive(&source);
        }
        self.sources.push(source);
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path, output: Option<&Path>) -> Result<(), Error> {
        let (first_source, first_native) = (self.sources.len(), self.native.len());
        let mut has_ir = false;
        for path in files_below(folder, output.as_slice()) {
            let path = path?;
            let start = first_bytes(&path)?;
            if Format::is_native(&start) {
                self.native.extend(is_object(&path)?.then(|| path.to_string_lossy().into()));
            } else if is_archive(&start) || is_ir(&path, &start) {
                has_ir = true;
                self.add_file(&path, path.strip_prefix(folder).unwrap_or(&path))?;
            }
        }
        if !has_ir && self.native.len() == first_native {
            return Err(in_file(folder)(
                "no IR in this folder: build with clang and `-flto`, or `-S -emit-llvm`",
            ));
        }
        // Beside LLVM IR, a file of another format is a product or an asset, and no part to link.
        let mut added = self.sources.split_off(first_source);
        if added.iter().any(Source::is_llvm) {
            added.retain(Source::is_llvm);
        }
        self.sources.append(&mut added);
        Ok(())
    }

    fn add_archive(&mut self, archive: &Source) -> Result<(), Error> {
        let broken = |error| in_file(&archive.path)(format!("the archive is broken: {error}"));
        let mut namesakes = FxHashMap::<PathBuf, usize>::default();
        for member in ArchiveFile::parse(&*archive.contents).map_err(broken)?.members() {
            let member = member.map_err(broken)?;
            let stated = PathBuf::from(&*String::from_utf8_lossy(member.name()));
            let mut name = PathBuf::from(stated.file_name().unwrap_or("member".as_ref()));
            if member.is_thin() {
                self.add_thin_member(&archive.path.with_file_name("").join(stated), &name)?;
                continue;
            }
            let count = namesakes.entry(name.clone()).or_default();
            *count += 1;
            if *count > 1 {
                name = Path::new(&count.to_string()).join(name);
            }
            let shown = format!("{}({})", archive.name, name.display());
            let contents = member.data(&*archive.contents).map_err(broken)?;
            if is_ir(&name, contents) {
                self.sources.push(Source {
                    name: shown,
                    contents: archive.contents.slice_ref(contents),
                    path: archive.path.with_extension("").join(&name),
                    short_path: archive.short_path.with_extension("").join(&name),
                    is_member: true,
                });
            } else if Format::is_native(contents) {
                self.native.push(shown);
            }
        }
        Ok(())
    }

    fn add_thin_member(&mut self, path: &Path, name: &Path) -> Result<(), Error> {
        if Format::is_native(&first_bytes(path)?) {
            self.native.push(path.to_string_lossy().into());
            return Ok(());
        }
        self.add_file(path, name)
    }

    /// A build leaves each object both in its archive and beside it.
    fn drop_copied_members(&mut self) {
        if self.sources.iter().any(|source| source.is_member) {
            let loose = self.sources.iter().filter(|source| !source.is_member);
            let mut known: FxHashSet<_> = loose.map(|source| source.contents.clone()).collect();
            self.sources
                .retain(|source| !source.is_member || known.insert(source.contents.clone()));
        }
    }
}

fn is_archive(start: &[u8]) -> bool {
    ARCHIVE_MAGICS.iter().any(|magic| start.starts_with(magic))
}

pub fn is_ir(path: &Path, start: &[u8]) -> bool {
    Format::of_magic(start).or_else(|| Format::of_name(path)).is_some()
}

/// Whether native code is yet to be linked, unlike a program or a shared library.
fn is_object(path: &Path) -> Result<bool, Error> {
    let file = object::ReadCache::new(File::open(path).map_err(in_file(path))?);
    Ok(object::File::parse(&file).is_ok_and(|file| file.kind() == ObjectKind::Relocatable))
}

/// Enough of a file to know it by its magic bytes.
pub fn first_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(8).read_to_end(&mut start))
        .map_err(in_file(path))?;
    Ok(start)
}

/// The files of a tree in the order of their paths, without `.git` and what is in `except`.
/// Links to files count, and links to folders are not followed.
pub fn files_below(
    folder: &Path,
    except: &[&Path],
) -> impl Iterator<Item = Result<PathBuf, Error>> {
    let except: Vec<_> = except.iter().filter_map(|path| fs::canonicalize(path).ok()).collect();
    let is_left_out = move |entry: &walkdir::DirEntry| {
        let is_entry = |path: &PathBuf| {
            path.ends_with(entry.file_name())
                && fs::canonicalize(entry.path()).is_ok_and(|own| own == *path)
        };
        entry.file_name() == ".git" || except.iter().any(is_entry)
    };
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    entries.filter_entry(move |entry| entry.depth() == 0 || !is_left_out(entry)).filter_map(
        move |entry| match entry {
            Ok(entry) => {
                let kind = entry.file_type();
                (kind.is_file() || kind.is_symlink() && entry.path().is_file())
                    .then(|| Ok(entry.into_path()))
            }
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                Some(Err(in_file(&path)(
                    error.io_error().map_or(error.to_string(), ToString::to_string),
                )))
            }
        },
    )
}
