//! From the paths on a command line to the files of a program.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;
use memchr::memmem;
use object::read::archive::ArchiveFile;
use object::{FileKind, Object, ObjectKind};
use rustc_hash::FxHashMap;
use walkdir::WalkDir;

use super::{bad_input, contents, io_error, terminal};
use crate::formats::NATIVE_ADVICE;
use crate::{Error, ErrorKind, Format, Input};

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
    /// Its contents are part of an archive's, so that `path` is no real file.
    pub is_member: bool,
    /// It is linked as an archive's member, even if it is read from a file of its own.
    pub in_archive: bool,
    /// When its file was last written.
    pub written: Option<SystemTime>,
}

impl Source {
    pub fn input(&self, stated: Option<Format>) -> Input {
        let format = stated.or_else(|| Format::of_name(&self.path));
        let (name, contents) = (self.name.clone(), self.contents.clone());
        Input { name, contents, format, is_member: self.in_archive, built: None }
    }

    pub fn is_stream(&self) -> bool {
        self.path == Path::new(STREAM)
    }

    pub fn format(&self, stated: Option<Format>) -> Result<Format, &'static str> {
        Format::detect(&self.path.to_string_lossy(), &self.contents, stated)
    }

    /// It takes part in the link, but is never changed.
    pub fn is_native_object(&self) -> bool {
        cfg!(feature = "elf") && Format::is_elf_object(&self.contents)
    }

    fn is_llvm(&self) -> bool {
        self.format(None) == Ok(Format::Llvm)
    }
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// An object that cannot be read, in a folder or an archive, gets a warning.
    Read,
    /// It is refused, since it may use what would be removed. Earlier output is not read again.
    Rewrite { output: Option<&'a Path> },
    /// The same for as long as the files are being edited, or without an output like `Read`.
    Watch { output: Option<&'a Path> },
}

/// Reads files, the IR and objects in folders, and the members of archives. Each counts once.
pub fn gather(paths: &[PathBuf], purpose: Purpose) -> Result<Vec<Source>, Error> {
    let (rewrites, output) = match purpose {
        Purpose::Read => (false, None),
        Purpose::Rewrite { output } => (true, output),
        Purpose::Watch { output } => (output.is_some(), output),
    };
    let mut search =
        Search { may_map: !matches!(purpose, Purpose::Watch { .. }), ..Search::default() };
    for path in paths {
        if path.is_dir() {
            search.add_folder(path, output)?;
        } else {
            search.add_file(path, path.file_name().map_or(path, Path::new), Via::default())?;
        }
    }
    let (sources, unread) = search.finish();
    if let Some(first) = unread.first() {
        let others = match unread.len() - 1 {
            0 => String::new(),
            count => format!(" (and {count} more)"),
        };
        let problem =
            |message: String| Error::new(message).of_kind(ErrorKind::Input).in_file(first);
        if sources.is_empty() || rewrites {
            return Err(problem(format!("{NATIVE_ADVICE}{others}")));
        }
        terminal::warn(&problem(format!(
            "passed over{others}, so what only it uses looks dead: {NATIVE_ADVICE}"
        )));
    }
    let is_rewritten = |source: &&Source| rewrites && !source.is_native_object();
    if let Some(member) = sources.iter().filter(is_rewritten).find(|source| source.in_archive) {
        let advice = "link all the pruned objects, with no archive of IR: a member that is not loaded is written empty";
        terminal::warn(&Error::new(advice).in_file(&member.name));
    }
    match sources.first() {
        None => return Err(Error::new("there is no IR in the input").of_kind(ErrorKind::Input)),
        Some(first) if rewrites && sources.iter().all(Source::is_native_object) => {
            return Err(Error::new(NATIVE_ADVICE).of_kind(ErrorKind::Input).in_file(&first.name));
        }
        Some(_) => {}
    }
    Ok(sources)
}

/// How a file was come by. By default the user named it.
#[derive(Clone, Copy, Default, PartialEq)]
struct Via {
    folder: bool,
    archive: bool,
}

#[derive(Default)]
struct Search {
    found: Vec<(Source, Via)>,
    /// The names of the objects in folders and archives that no format reads.
    unread: Vec<String>,
    /// By real path, the contents of each file so far.
    seen: FxHashMap<PathBuf, Bytes>,
    may_map: bool,
}

impl Search {
    fn add_file(&mut self, path: &Path, short_path: &Path, via: Via) -> Result<(), Error> {
        let real = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let name = if path == Path::new(STREAM) { Path::new("<stdin>") } else { path };
        let written = contents::written(path);
        let contents = match self.seen.get(&real) {
            Some(known) if is_archive(known) => return Ok(()),
            Some(known) => known.clone(),
            None if path == Path::new(STREAM) => {
                contents::of_stream(io::stdin().lock()).map_err(contents::cannot_read(name))?.into()
            }
            None if self.may_map => contents::view(path)?,
            None => contents::read(path)?.into(),
        };
        self.seen.insert(real, contents.clone());
        let source = Source {
            name: name.to_string_lossy().into(),
            contents,
            path: path.into(),
            short_path: short_path.into(),
            is_member: false,
            in_archive: via.archive,
            written,
        };
        if is_archive(&source.contents) {
            return self.add_archive(&source, Via { archive: true, ..via });
        }
        self.add(source, via);
        Ok(())
    }

    fn add(&mut self, source: Source, via: Via) {
        if via == Via::default()
            || source.is_native_object()
            || is_ir(&source.path, &source.contents)
        {
            self.found.push((source, via));
        } else if is_object(&source.path, &source.contents) {
            self.unread.push(source.name);
        }
    }

    fn add_folder(&mut self, folder: &Path, output: Option<&Path>) -> Result<(), Error> {
        let (via, mut is_empty) = (Via { folder: true, archive: false }, true);
        for path in files_below(folder, output.as_slice()) {
            let path = path?;
            let start = first_bytes(&path)?;
            if is_archive(&start) || is_ir(&path, &start) || may_be_object(&path, &start)? {
                is_empty = false;
                self.add_file(&path, path.strip_prefix(folder).unwrap_or(&path), via)?;
            }
        }
        if is_empty {
            let advice =
                "no IR or object in this folder: build with clang and `-flto`, or `-S -emit-llvm`";
            return Err(bad_input(folder)(advice));
        }
        Ok(())
    }

    fn add_archive(&mut self, archive: &Source, via: Via) -> Result<(), Error> {
        let broken = |error| bad_input(&archive.path)(format!("the archive is broken: {error}"));
        let mut counts = FxHashMap::<PathBuf, usize>::default();
        for member in ArchiveFile::parse(&*archive.contents).map_err(broken)?.members() {
            let member = member.map_err(broken)?;
            let stated = PathBuf::from(&*String::from_utf8_lossy(member.name()));
            let mut name = PathBuf::from(stated.file_name().unwrap_or("member".as_ref()));
            if member.is_thin() {
                self.add_file(&archive.path.with_file_name("").join(stated), &name, via)?;
                continue;
            }
            let count = counts.entry(name.clone()).or_default();
            *count += 1;
            if *count > 1 {
                name = Path::new(&count.to_string()).join(name);
            }
            let source = Source {
                name: format!("{}({})", archive.name, name.display()),
                contents: archive
                    .contents
                    .slice_ref(member.data(&*archive.contents).map_err(broken)?),
                path: archive.path.with_extension("").join(&name),
                short_path: archive.short_path.with_extension("").join(&name),
                is_member: true,
                in_archive: true,
                written: archive.written,
            };
            self.add(source, via);
        }
        Ok(())
    }

    /// The sources in the order of a link, and the names of the objects that cannot be read.
    fn finish(mut self) -> (Vec<Source>, Vec<String>) {
        let is_linkable = |source: &Source| source.is_llvm() || source.is_native_object();
        let is_whole_program = |(source, _): &(Source, Via)| {
            !is_linkable(source) && source.format(None) != Ok(Format::Ron)
        };
        let links = self.found.iter().any(|(source, _)| source.is_llvm())
            || self.found.iter().any(|(source, _)| source.is_native_object())
                && !self.found.iter().any(is_whole_program);
        // What does not go with the rest is an object, a product or an asset.
        let is_other = |(source, via): &mut (Source, Via)| {
            *via != Via::default() && is_linkable(source) != links
        };
        let others = self.found.extract_if(.., is_other).map(|(source, _)| source);
        let objects = others.filter(|source| is_object(&source.path, &source.contents));
        self.unread.extend(objects.map(|source| source.name));
        // A folder says nothing of the order, and builds give archives last.
        self.found.sort_by_key(|(_, via)| via.folder && via.archive);
        (without_repeats(self.found), self.unread)
    }
}

/// A file may be reached in several ways, and a build leaves each object both in its archive and
/// beside it. Such an object is linked as the member, unless the user names it.
fn without_repeats(found: Vec<(Source, Via)>) -> Vec<Source> {
    #[derive(PartialEq, Eq, Hash)]
    enum Identity<'a> {
        Member(&'a [u8]),
        File(PathBuf),
    }
    let members = found.iter().filter(|(source, _)| source.in_archive);
    let members: rustc_hash::FxHashSet<&[u8]> = members.map(|(it, _)| &it.contents[..]).collect();
    let mut ways = FxHashMap::<Identity<'_>, Vec<usize>>::default();
    for (position, (source, _)) in found.iter().enumerate() {
        let identity = match members.get(&source.contents[..]) {
            Some(contents) => Identity::Member(contents),
            None => Identity::File(fs::canonicalize(&source.path).unwrap_or(source.path.clone())),
        };
        ways.entry(identity).or_default().push(position);
    }
    let merge = |ways: Vec<usize>| {
        let first = |is_wanted: fn(&(Source, Via)) -> bool| {
            ways.iter().copied().find(|&at| is_wanted(&found[at]))
        };
        let is_named = first(|(_, via)| *via == Via::default()).is_some();
        let member = first(|(_, via)| via.archive).filter(|_| !is_named);
        let loose = first(|(_, via)| !via.archive).unwrap_or(ways[0]);
        (member.unwrap_or(loose), Source { in_archive: member.is_some(), ..found[loose].0.clone() })
    };
    let mut sources: Vec<_> = ways.into_values().map(merge).collect();
    sources.sort_unstable_by_key(|&(position, _)| position);
    sources.into_iter().map(|(_, source)| source).collect()
}

fn is_archive(start: &[u8]) -> bool {
    ARCHIVE_MAGICS.iter().any(|magic| start.starts_with(magic))
}

pub fn is_ir(path: &Path, start: &[u8]) -> bool {
    Format::of_magic(start).or_else(|| Format::of_name(path)).is_some()
}

/// Whether a file that starts like this is worth reading to see if it is an object. Linked programs
/// can be large, so only their headers are read.
fn may_be_object(path: &Path, start: &[u8]) -> Result<bool, Error> {
    if FileKind::parse(start).is_err() {
        return Ok(is_object(path, start));
    }
    let file = object::ReadCache::new(File::open(path).map_err(io_error(path))?);
    let kind = object::File::parse(&file).map(|file| file.kind());
    Ok(kind.map_or_else(|_| is_named_like_object(path), |kind| kind == ObjectKind::Relocatable))
}

/// Whether a file is code that is yet to be linked, unlike a program or a shared library.
fn is_object(path: &Path, contents: &[u8]) -> bool {
    let has = |text: &[u8]| memmem::find(contents, text).is_some();
    match object::File::parse(contents) {
        Ok(file) => file.kind() == ObjectKind::Relocatable,
        Err(_) if Format::of_magic(contents) == Some(Format::Wasm) => {
            is_named_like_object(path) || has(b"\x0f__linear_memory") && has(b"\x07linking")
        }
        // In doubt, a binary file of no known format is what its name says.
        Err(_) => is_named_like_object(path) && has(b"\0"),
    }
}

fn is_named_like_object(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["o", "obj", "lo"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Enough of a file to know it by its magic bytes.
pub fn first_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(64).read_to_end(&mut start));
    read.map(|_| start).map_err(io_error(path))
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
                Some(Err(io_error(&path)(
                    error.io_error().map_or(error.to_string(), ToString::to_string),
                )))
            }
        },
    )
}
