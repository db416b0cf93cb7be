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
        #[cfg(unix)]
        clean_up_on_interrupt();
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

#[cfg(unix)]
fn clean_up_on_interrupt() {
    use signal_hook::consts::{SIGINT, SIGTERM};

    static STARTED: std::sync::Once = std::sync::Once::new();
    STARTED.call_once(|| {
        // The thread takes the signals over itself, so they are never caught with nobody to act.
        let (ready, wait) = std::sync::mpsc::channel::<()>();
        _ = std::thread::Builder::new().spawn(move || {
            let signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]);
            drop(ready);
            if let Some(signal) = signals.ok().and_then(|mut signals| signals.forever().next()) {
                let existing = existing();
                existing.iter().for_each(|path| _ = fs::remove_file(path));
                _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
        _ = wait.recv();
    });
}
