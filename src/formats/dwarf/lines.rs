//! A unit's line table: the place in the source that each instruction came from.

use gimli::{ColumnType, UnitRef};

use super::{Covered, Slice, covering};

#[derive(Clone, Copy, Default)]
pub struct Place {
    /// An index into the unit's table of files.
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// A run of consecutive instructions, as the addresses at which the place changes.
type Sequence = Box<[(u64, Place)]>;

pub struct Lines {
    sequences: Vec<Covered<Sequence>>,
}

impl Lines {
    pub fn read(unit: &gimli::Unit<Slice<'_>>, lowest: u64) -> Self {
        let (mut sequences, mut changes) = (Vec::new(), Vec::<(u64, Place)>::new());
        let mut rows = unit.line_program.clone().map(|program| program.rows());
        while let Some(Ok(Some((_, row)))) = rows.as_mut().map(|rows| rows.next_row()) {
            if row.end_sequence() {
                let start = changes.first().map(|change| change.0).filter(|&start| start >= lowest);
                sequences.extend(start.map(|start| (start..row.address(), changes[..].into())));
                changes.clear();
                continue;
            }
            let column = match row.column() {
                ColumnType::LeftEdge => 0,
                ColumnType::Column(column) => column.get() as u32,
            };
            let line = row.line().map_or(0, |line| line.get() as u32);
            changes.pop_if(|last| last.0 == row.address());
            changes.push((row.address(), Place { file: row.file_index() as u32, line, column }));
        }
        sequences.sort_by_key(|(range, _)| range.start);
        Self { sequences }
    }

    pub fn at(&self, address: u64) -> Option<Place> {
        let changes = covering(&self.sequences, address)?;
        let before = &changes[..changes.partition_point(|change| change.0 <= address)];
        before.last().map(|change| change.1)
    }
}

/// The path of a unit's file, joined to its folders as far as it is relative.
pub fn path(unit: UnitRef<'_, Slice<'_>>, file: u32) -> Option<String> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(file.into())?;
    // Folder 0 is the one that the compiler ran in.
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let folder = folder.and_then(|folder| unit.attr_string(folder).ok());
    let name = unit.attr_string(file.path_name()).ok()?;
    let mut path = String::new();
    for part in [unit.comp_dir, folder, Some(name)].into_iter().flatten() {
        let part = part.to_string_lossy();
        if part.starts_with(['/', '\\']) || part.get(1..2) == Some(":") || path == "." {
            path.clear();
        } else if !path.is_empty() && !path.ends_with('/') {
            path.push('/');
        }
        path.push_str(part.strip_prefix("./").unwrap_or(&part));
    }
    Some(if path.contains("/../") { without_parents(&path) } else { path })
}

/// `a/b/../c` is `a/c`. A library that was built in a folder of its own has many such steps.
fn without_parents(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        let is_folder = |last: &mut &str| part == ".." && !["", ".", ".."].contains(last);
        if parts.pop_if(is_folder).is_none() {
            parts.push(part);
        }
    }
    parts.join("/")
}
