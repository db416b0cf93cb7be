//! Tells when files have been saved.
//!
//! One save makes many notifications, and some make none: on a network drive, or in a folder that
//! was deleted and made again. So a notification only says when to look. What changed is read off
//! the files themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant, SystemTime};

use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use crate::cli::atomic::folder_of;
use crate::cli::destination::resolved;

/// How often to look without being told to.
const POLL: Duration = Duration::from_secs(1);
/// A save is over when nothing has happened for this long.
const QUIET: Duration = Duration::from_millis(if REPORTS_CLOSING { 15 } else { 75 });
/// An editor that moves the old file away has the new one in place within this time.
const RETURN: Duration = Duration::from_millis(300);
/// How long a writer that keeps its file open may pause.
const PAUSE: Duration = Duration::from_secs(5);
/// Only inotify tells when a writer is done.
const REPORTS_CLOSING: bool = cfg!(target_os = "linux");

/// Differs after each save.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    /// A program can set the time of modification, but not these.
    #[cfg(unix)]
    inode_and_change: (u64, i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        fs::metadata(path).ok().map(|file| Self {
            size: file.len(),
            modified: file.modified().ok(),
            #[cfg(unix)]
            inode_and_change: (file.ino(), file.ctime(), file.ctime_nsec()),
        })
    }
}

/// Of the files that exist.
type Stamps = BTreeMap<PathBuf, Stamp>;

fn stamps(files: &[PathBuf]) -> Stamps {
    files.iter().filter_map(|path| Some((path.clone(), Stamp::of(path)?))).collect()
}

pub struct Saves {
    /// `None` if the system has none to give, as in an emulator or past a limit.
    watcher: Option<RecommendedWatcher>,
    events: Receiver<notify::Result<Event>>,
    /// Without a sender, a wait for events would end at once.
    _sender: Sender<notify::Result<Event>>,
    known: Stamps,
    /// The files as notifications name them.
    watched: BTreeSet<PathBuf>,
    /// Those that were written to and not closed since.
    open: BTreeSet<PathBuf>,
}

impl Saves {
    /// A save after this call is never missed.
    pub fn start(files: &[PathBuf]) -> Self {
        let (sender, events) = mpsc::channel();
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let config = notify::Config::default().with_event_kinds(kinds);
        let watcher = RecommendedWatcher::new(sender.clone(), config).ok();
        let (known, watched, open) = (stamps(files), BTreeSet::new(), BTreeSet::new());
        let mut saves = Self { watcher, events, _sender: sender, known, watched, open };
        saves.watch(files);
        saves
    }

    /// Waits until some of the files that `list` gives have changed, come or gone.
    pub fn next(&mut self, list: impl Fn() -> Vec<PathBuf>) -> Vec<PathBuf> {
        loop {
            self.hear(POLL);
            let now = self.debounce(&list);
            let paths: BTreeSet<_> = now.keys().chain(self.known.keys()).collect();
            let differs = |path: &&PathBuf| now.get(*path) != self.known.get(*path);
            let changed: Vec<_> = paths.into_iter().filter(differs).cloned().collect();
            self.known = now;
            if !changed.is_empty() {
                return changed;
            }
        }
    }

    /// The files once they have stopped changing.
    fn debounce(&mut self, list: impl Fn() -> Vec<PathBuf>) -> Stamps {
        let mut files = list();
        let mut now = stamps(&files);
        while now != self.known || !self.open.is_empty() {
            self.watch(&files);
            let has_lost_one = self.known.keys().any(|path| !now.contains_key(path));
            if has_lost_one {
                self.hear(RETURN);
            }
            while self.hear(if self.open.is_empty() { QUIET } else { PAUSE }) {}
            self.open.clear();
            files = list();
            if std::mem::replace(&mut now, stamps(&files)) == now {
                break;
            }
        }
        now
    }

    /// Watches folders, because a save by rename replaces the file. Watching one again does no
    /// harm, and is needed if it was replaced.
    fn watch(&mut self, files: &[PathBuf]) {
        let spellings = |path: &PathBuf| {
            [resolved(path), resolved(folder_of(path)).join(path.file_name().unwrap_or_default())]
        };
        self.watched = files.iter().flat_map(spellings).collect();
        let Some(watcher) = &mut self.watcher else { return };
        for folder in self.watched.iter().map(|path| folder_of(path)).collect::<BTreeSet<_>>() {
            // Looking every second covers a folder that cannot be watched.
            _ = watcher.watch(folder, RecursiveMode::NonRecursive);
        }
    }

    /// Whether a notification about one of the files came in time.
    fn hear(&mut self, patience: Duration) -> bool {
        let deadline = Instant::now() + patience;
        while let Ok(event) =
            self.events.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            let Ok(Event { kind, mut paths, .. }) = event else { continue };
            paths.retain(|path| self.watched.contains(path));
            for path in &paths {
                match kind {
                    // A link is whole when it is made, and nobody closes it.
                    EventKind::Create(_)
                        if fs::symlink_metadata(path).is_ok_and(|file| file.len() > 0) => {}
                    EventKind::Create(_) | EventKind::Modify(ModifyKind::Data(_))
                        if REPORTS_CLOSING =>
                    {
                        self.open.insert(path.clone());
                    }
                    EventKind::Access(AccessKind::Close(AccessMode::Write))
                    | EventKind::Modify(ModifyKind::Name(_))
                    | EventKind::Remove(_) => _ = self.open.remove(path),
                    _ => {}
                }
            }
            if !paths.is_empty() {
                return true;
            }
        }
        false
    }
}
