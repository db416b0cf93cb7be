//! What pruning removed, in words and as JSON.

use std::fmt;

use serde::Serialize;

use crate::{Counts, Output};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub removed: Counts,
    pub bytes_before: u64,
    pub bytes_after: u64,
    /// Folding a value or dropping a stale section changes a file, and removes nothing that counts.
    #[serde(skip)]
    pub is_changed: bool,
}

impl Summary {
    pub fn of(input: &[u8], output: &Output) -> Self {
        Self {
            removed: output.removed.clone(),
            bytes_before: input.len() as u64,
            bytes_after: output.size() as u64,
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
        let done = match (&phrases[..], self.is_changed) {
            ([], false) => return f.write_str("nothing to remove"),
            ([], true) => "simplified the code, and removed none".into(),
            _ => format!("removed {}", phrases.join(", ")),
        };
        let (before, after) = (self.bytes_before, self.bytes_after);
        let change = (after as f64 / before.max(1) as f64 - 1.0) * 100.0;
        write!(f, "{done}; {before} -> {after} bytes ({change:+.1}%)")
    }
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
