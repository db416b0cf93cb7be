//! Writes files so that at every moment, a kill included, each is whole: the old or the new.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::io_error;
use super::temporary::{self, Temporary};
use crate::Error;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Writes a file. The writer is not buffered.
pub fn write(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    commit(vec![stage(path, contents)?])
}

/// New contents that wait beside their file. Dropping them leaves the file as it was.
#[must_use]
pub struct Staged {
    /// The new file and its destination. `None` for a device or a pipe, which is written at once.
    rename: Option<(Temporary, PathBuf)>,
}

/// The part of [`write()`] that can run out of space, for replacing several files or none.
pub fn stage(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<Staged, Error> {
    let attempt = || match destination(path)? {
        Destination::Stream => {
            let written = contents(&mut File::options().append(true).open(path)?);
            let is_unread = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
            written.or_else(|error| if is_unread(&error) { Ok(()) } else { Err(error) })?;
            Ok(None)
        }
        Destination::File(target, old) => {
            let (mut file, temporary) = create_beside(&target, old.as_ref())?;
            contents(&mut file)?;
            Ok(Some((temporary, target)))
        }
    };
    attempt().map(|rename| Staged { rename }).map_err(cannot_write(path))
}

pub fn commit(staged: Vec<Staged>) -> Result<(), Error> {
    let renames: Vec<_> = staged.into_iter().filter_map(|staged| staged.rename).collect();
    temporary::rename_all(&renames).map_err(|(target, error)| cannot_write(target)(error))
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| io_error(path)(format!("cannot write: {error}"))
}

enum Destination {
    /// Something that cannot be replaced, such as `/dev/null`.
    Stream,
    /// Where the symbolic links lead, and what is there now.
    File(PathBuf, Option<Metadata>),
}

/// Follows links one by one, because the last may dangle.
fn destination(path: &Path) -> io::Result<Destination> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        // These name a descriptor, whatever file it may be open on.
        if path.starts_with("/dev/fd") || path.starts_with("/proc") {
            return Ok(Destination::Stream);
        }
        match fs::symlink_metadata(&path) {
            Ok(old) if old.is_symlink() => path = folder_of(&path).join(fs::read_link(&path)?),
            Ok(old) if old.is_file() => return Ok(Destination::File(path, Some(old))),
            Ok(_) => return Ok(Destination::Stream),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Destination::File(path, None));
            }
            Err(error) => return Err(error),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn make_folder_for(path: &Path) -> Result<(), Error> {
    let folder = folder_of(path);
    if folder.is_dir() { Ok(()) } else { fs::create_dir_all(folder).map_err(cannot_write(folder)) }
}

fn create_beside(target: &Path, old: Option<&Metadata>) -> io::Result<(File, Temporary)> {
    let (file, temporary) = Temporary::create_in(folder_of(target))?;
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, and only a member of its group may keep that.
            _ = fchown(&file, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(&file, None, Some(old.gid())));
        }
        file.set_permissions(old.permissions())?;
    }
    Ok((file, temporary))
}
