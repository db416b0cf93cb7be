//! Gets the bytes of a file. One that is too large is refused before it is read.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use bytes::Bytes;
use memmap2::Mmap;

use super::io_error;
use crate::formats::MAX_FILE_BYTES;
use crate::{Error, ErrorKind};

/// Copying a smaller file costs a few milliseconds at most.
const MAP_FROM: u64 = 4 << 20;

/// A copy, which stays as it is whatever happens to the file.
pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    of_path(path).map_err(cannot_read(path))
}

pub fn of_path(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    read_within_limit(&file, file.metadata()?.len())
}

/// For a command that runs once, on files that nothing is writing to.
pub fn view(path: &Path) -> Result<Bytes, Error> {
    let size = fs::metadata(path).map_err(io_error(path))?.len();
    // Elsewhere a mapped file cannot be replaced.
    if !(cfg!(unix) && (MAP_FROM..=MAX_FILE_BYTES).contains(&size)) {
        return read(path).map(Bytes::from);
    }
    #[expect(unsafe_code, reason = "mapping takes a third off the time for a large file")]
    // SAFETY: the file must not be written to while it is mapped. whylive replaces files by
    // renaming, which leaves the mapped one as it is, and the manual asks the same of others.
    let map = |file: File| unsafe { Mmap::map(&file) };
    File::open(path).and_then(map).map(Bytes::from_owner).map_err(io_error(path))
}

pub fn written(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).ok()
}

pub fn of_stream(stream: impl Read) -> io::Result<Vec<u8>> {
    read_within_limit(stream, 0)
}

pub fn cannot_read(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| match error.kind() {
        io::ErrorKind::FileTooLarge => io_error(path)(error).of_kind(ErrorKind::Limit),
        _ => io_error(path)(error),
    }
}

/// `expected` is 0 for a stream, whose size shows only at its end.
fn read_within_limit(reader: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    let check = |size| match size {
        0..=MAX_FILE_BYTES => Ok(()),
        _ => Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            "the file is larger than the limit of 4 GiB",
        )),
    };
    check(expected)?;
    let mut contents = Vec::new();
    contents.try_reserve_exact(expected as usize)?;
    check(reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut contents)? as u64)?;
    Ok(contents)
}
