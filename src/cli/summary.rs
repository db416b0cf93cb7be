//! What pruning removed, in words and as JSON.

use std::{fmt, io};

use flate2::Compression;
use flate2::bufread::GzEncoder;
use serde::Serialize;

use crate::{Counts, Output};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub removed: Counts,
    pub bytes_before: u64,
    pub bytes_after: u64,
    /// Only on request, since compressing takes longer than pruning.
    #[serde(flatten)]
    pub compressed: Option<Compressed>,
    /// Folding a value or dropping a stale section changes a file, and removes nothing that counts.
    #[serde(skip)]
    pub is_changed: bool,
}

/// What a web server would send.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Compressed {
    gzip_bytes_before: u64,
    gzip_bytes_after: u64,
}

impl Compressed {
    pub fn add(&mut self, input: &[u8], output: &[u8]) {
        let size = |bytes| {
            io::copy(&mut GzEncoder::new(bytes, Compression::best()), &mut io::sink())
                .expect("reading from memory does not fail")
        };
        let (before, after) = rayon::join(|| size(input), || size(output));
        self.gzip_bytes_before += before;
        self.gzip_bytes_after += after;
    }
}

impl Summary {
    pub fn of(input: &[u8], output: &Output) -> Self {
        Self {
            removed: output.removed.clone(),
            bytes_before: input.len() as u64,
            bytes_after: output.size() as u64,
            compressed: None,
            is_changed: output.removed != Counts::default()
                || output.size() != input.len()
                || output.to_vec() != input,
        }
    }
}

impl std::ops::AddAssign<&Self> for Summary {
    fn add_assign(&mut self, other: &Self) {
        self.removed += &other.removed;
        self.bytes_before += other.bytes_before;
        self.bytes_after += other.bytes_after;
        self.is_changed |= other.is_changed;
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counts { symbols, operations, arguments, results, exports } = &self.removed;
        let others = [
            ("operation", operations),
            ("argument", arguments),
            ("result", results),
            ("export", exports),
        ];
        let counts = symbols.iter().map(|(kind, count)| (kind.as_str(), count)).chain(others);
        let phrases: Vec<_> = counts
            .filter(|(_, count)| **count > 0)
            .map(|(noun, &count)| counted(count, noun))
            .collect();
        let sizes = change(self.bytes_before, self.bytes_after);
        match (&phrases[..], self.is_changed) {
            ([], false) => f.write_str("nothing to remove"),
            ([], true) => write!(f, "changed the file, and removed no code; {sizes}"),
            _ => write!(f, "removed {}; {sizes}", phrases.join(", ")),
        }?;
        self.compressed.map_or(Ok(()), |it| {
            write!(f, "; with gzip {}", change(it.gzip_bytes_before, it.gzip_bytes_after))
        })
    }
}

fn change(before: u64, after: u64) -> String {
    let percent = (after as f64 / before.max(1) as f64 - 1.0) * 100.0;
    format!("{before} -> {after} bytes ({percent:+.1}%)")
}

/// "1 file", "2 files", "2 aliases".
pub fn counted(count: u64, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        _ if noun.ends_with(['s', 'h']) => format!("{count} {noun}es"),
        _ => format!("{count} {noun}s"),
    }
}
