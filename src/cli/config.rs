//! The settings that can be given as flags or saved in `whylive.toml`.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer};

use super::bad_input;
use super::shared::read_text;
use crate::{Error, Level, Position};

pub const FILE_NAME: &str = "whylive.toml";

#[derive(clap::Args, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// How much to remove [default: all]
    #[arg(long, value_enum)]
    pub level: Option<Level>,
    /// Keep only what these symbols need, and assume that nothing outside uses any other
    #[arg(long = "root", value_name = "GLOB")]
    pub roots: Vec<String>,
    /// Do not count these symbols as roots
    #[arg(long = "drop-root", value_name = "GLOB")]
    pub drop_roots: Vec<String>,
    /// Load every member of an archive, and not only those that a linker would
    #[arg(long)]
    pub whole_archive: bool,
    /// Take roots, kept sections and provided names from a linker script
    #[arg(long = "linker-script", short = 'T', value_name = "FILE")]
    pub linker_scripts: Vec<PathBuf>,
    /// Datalog rules that add roots, references or relations
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
    /// MLIR operations that have no effects
    #[arg(long, value_name = "GLOB")]
    pub pure: Vec<String>,
    /// The description of an MLIR dialect
    #[arg(long = "dialect", value_name = "FILE")]
    pub dialects: Vec<PathBuf>,
    /// The JavaScript entry point that uses a WebAssembly module: exports that it cannot reach go
    #[arg(long = "app", value_name = "FILE")]
    pub apps: Vec<PathBuf>,
    /// JavaScript that loads a WebAssembly module: with --root, the exports that it uses stay too
    #[arg(long, value_name = "FILE")]
    #[serde(deserialize_with = "one_or_many")]
    pub glue: Vec<PathBuf>,
    /// How many tuples your rules may derive [default: 50000000]
    #[arg(long, value_name = "N")]
    pub tuple_limit: Option<u64>,
    /// What `lsp` follows. Only that command has the flag.
    #[arg(skip)]
    pub program: Option<PathBuf>,
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a path or a list of paths")]
    enum Paths {
        One(PathBuf),
        Many(Vec<PathBuf>),
    }
    Ok(match Paths::deserialize(deserializer)? {
        Paths::One(path) => vec![path],
        Paths::Many(paths) => paths,
    })
}

impl Config {
    /// The file in the current folder, or in the closest one above that has it.
    pub fn nearest() -> Option<PathBuf> {
        let here = std::env::current_dir().ok()?;
        let depth = here.ancestors().position(|folder| folder.join(FILE_NAME).is_file())?;
        Some(std::iter::repeat_n("..", depth).chain([FILE_NAME]).collect())
    }

    /// The paths in a file start from the file's folder.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let text = read_text(path)?;
        let config: Self = toml::from_str(&text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            bad_input(path)(error.message()).at(Position::in_text([text.as_bytes()], offset))
        })?;
        Ok(config.with_paths_beside(path))
    }

    /// Makes its paths start from the folder of the file that gave them.
    pub fn with_paths_beside(mut self, path: &Path) -> Self {
        let lists = [
            &mut self.rules,
            &mut self.dialects,
            &mut self.linker_scripts,
            &mut self.apps,
            &mut self.glue,
        ];
        for named in lists.into_iter().flatten().chain(&mut self.program) {
            *named = path.parent().unwrap_or(path).join(&*named);
        }
        self
    }

    /// Takes from `other` each setting that is missing here.
    pub fn or(self, other: Self) -> Self {
        fn either<T>(first: Vec<T>, second: Vec<T>) -> Vec<T> {
            if first.is_empty() { second } else { first }
        }
        Self {
            level: self.level.or(other.level),
            roots: either(self.roots, other.roots),
            drop_roots: either(self.drop_roots, other.drop_roots),
            whole_archive: self.whole_archive || other.whole_archive,
            linker_scripts: either(self.linker_scripts, other.linker_scripts),
            rules: either(self.rules, other.rules),
            pure: either(self.pure, other.pure),
            dialects: either(self.dialects, other.dialects),
            apps: either(self.apps, other.apps),
            glue: either(self.glue, other.glue),
            program: self.program.or(other.program),
            tuple_limit: self.tuple_limit.or(other.tuple_limit),
        }
    }
}
