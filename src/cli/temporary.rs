//! Temporary files that Ctrl-C does not leave behind.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The files to remove on an interrupt, which waits for this lock.
static EXISTING: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn existing() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    EXISTING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Dropping it removes the file, unless that was renamed.
pub struct Temporary(PathBuf);

impl Temporary {
    pub fn create_in(folder: &Path) -> io::Result<(File, Self)> {
        let mut existing = existing();
        // Unlike `tempfile_in`, this leaves a new file's permissions to the umask.
        let (file, path) = tempfile::Builder::new()
            .prefix(".whylive-")
            .suffix(".tmp")
            .make_in(folder, |path| File::create_new(path))?
            .keep()?;
        existing.insert(path.clone());
        Ok((file, Self(path)))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut existing = existing();
        if existing.remove(&self.0) {
            _ = fs::remove_file(&self.0);
        }
    }
}

/// An interrupt takes effect before the first rename or after the last. An error has its target.
pub fn rename_all(renames: &[(Temporary, PathBuf)]) -> Result<(), (&Path, io::Error)> {
    let mut existing = existing();
    for (Temporary(path), target) in renames {
        fs::rename(path, target).map_err(|error| (target.as_path(), error))?;
        existing.remove(path);
    }
    Ok(())
}
