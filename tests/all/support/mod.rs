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

/// Checks that `dead` lists just what `prune` removes, and that it lists nothing after that.
#[track_caller]
pub fn assert_dead_is_what_goes(file: &str, text: &str, options: &Options) {
    use whylive::explain::{DeadFilter, DeadKind};
    let dead =
        |workspace: &Workspace| workspace.explain().dead(&DeadFilter::default()).unwrap().items;
    let before = load(file, text, options.clone()).unwrap();
    let pruned = outputs(&before).unwrap().remove(0);
    let after = load(file, &pruned, options.clone()).unwrap();
    let mut listed = whylive::Counts::default();
    for item in dead(&before) {
        match item.kind {
            DeadKind::Symbol(kind) => {
                assert!(after.is_live(&item.symbol.name).is_err(), "{item:?} stays in\n{pruned}");
                *listed.symbols.entry(kind).or_default() += 1;
            }
            DeadKind::Argument => listed.arguments += 1,
            DeadKind::Result => listed.results += 1,
            _ => listed.operations += 1,
        }
    }
    assert_eq!(listed, before.output().unwrap()[0].removed, "{text}");
    assert_eq!(dead(&after), [], "{pruned}");
}
