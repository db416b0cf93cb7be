//! What several test modules share.

pub mod interpreter;

use whylive::{Error, Input, Level, Options, Workspace};

pub const LEVELS: [Level; 3] = [Level::Functions, Level::Dead, Level::All];

pub fn options(level: Level) -> Options {
    let mut options = Options::default();
    options.level = level;
    options
}

pub fn load(file: &str, text: &str, options: Options) -> Result<Workspace, Error> {
    Workspace::load([Input::new(file, text.to_owned())], options)
}

/// The pruned text of each file.
pub fn outputs(workspace: &Workspace) -> Result<Vec<String>, Error> {
    let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
    Ok(workspace.output()?.iter().map(|output| text(output.to_vec())).collect())
}

pub fn prune(file: &str, text: &str, options: Options) -> Result<String, Error> {
    Ok(outputs(&load(file, text, options)?)?.remove(0))
}

/// The seeds of a property test: `0..count`, unless `WHYLIVE_SEEDS=FROM..TO` asks for others.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("WHYLIVE_SEEDS") else { return 0..count };
    let (from, to) = range.split_once("..").expect("WHYLIVE_SEEDS is FROM..TO");
    from.parse().expect("FROM is a number")..to.parse().expect("TO is a number")
}
