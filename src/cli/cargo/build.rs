//! Has Cargo build one target into a single file of LLVM IR, the standard library included, or
//! into a linked program.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cargo_metadata::{Artifact, Message, Metadata, MetadataCommand, Package, Target};
use walkdir::WalkDir;

use super::selection::Selection;
use crate::cli::{atomic, contents, io_error};
use crate::{Error, ErrorKind};

/// Fat LTO in one unit makes one module, and line tables give source positions.
const PROFILE_SETTINGS: [&str; 5] = [
    "lto='fat'",
    "codegen-units=1",
    "incremental=false",
    "debug='line-tables-only'",
    "strip=false",
];

/// A package's own settings win over those of the profile, but not over these.
const RUSTC_FLAGS: [&str; 4] =
    ["--emit=llvm-ir", "-Ccodegen-units=1", "-Cdebuginfo=line-tables-only", "-Cstrip=none"];

#[derive(clap::Args)]
#[command(next_help_heading = "Cargo options")]
pub struct Build {
    #[command(flatten)]
    selection: Selection,
    /// Answer from the program that `cargo build` links, with no second build
    #[arg(long)]
    pub linked: bool,
    /// Build with the release profile
    #[arg(short, long, conflicts_with = "profile")]
    release: bool,
    /// Build with this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Build for this platform
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Features to turn on, separated by commas or spaces
    #[arg(short = 'F', long)]
    features: Vec<String>,
    /// Turn on all features
    #[arg(long)]
    all_features: bool,
    /// Do not turn on the default features
    #[arg(long)]
    no_default_features: bool,
    /// The path of Cargo.toml
    #[arg(long, value_name = "FILE")]
    manifest_path: Option<PathBuf>,
    /// Build in this folder [default: Cargo's target folder, or for IR `whylive` in it]
    #[arg(long, value_name = "DIR")]
    target_dir: Option<PathBuf>,
    /// Fail if Cargo.lock would change
    #[arg(long)]
    locked: bool,
    /// Do not use the network
    #[arg(long)]
    offline: bool,
}

pub struct Built {
    /// The IR, or the linked program.
    pub input: PathBuf,
    /// The crates that were built from folders of the user's, as paths in Rust name them.
    pub own_crates: BTreeSet<String>,
}

/// What to build, and where.
struct Job<'a> {
    metadata: &'a Metadata,
    package: &'a Package,
    target: &'a Target,
    folder: PathBuf,
}

impl Build {
    pub fn run(&self) -> Result<Built, Error> {
        let metadata = self.metadata()?;
        let (package, target) = self.selection.choose(&metadata)?;
        let folder = match &self.target_dir {
            Some(folder) => std::path::absolute(folder).map_err(io_error(folder))?,
            None if self.linked => metadata.target_directory.clone().into(),
            None => metadata.target_directory.join("whylive").into(),
        };
        let job = Job { metadata: &metadata, package, target, folder };
        let (input, artifacts) = if self.linked { self.link(&job) } else { self.emit_ir(&job) }?;
        let own = artifacts.iter().filter(|artifact| is_the_users(artifact));
        Ok(Built { input, own_crates: own.map(|own| crate_name(&own.target)).collect() })
    }

    fn link(&self, job: &Job<'_>) -> Result<(PathBuf, Vec<Artifact>), Error> {
        let artifacts = artifacts_of(self.compile("build", job))?;
        let program = job.artifact(&artifacts).and_then(|artifact| {
            let is_linked = |extension: &str| ["so", "wasm", "dylib", "dll"].contains(&extension);
            let library =
                artifact.filenames.iter().find(|it| it.extension().is_some_and(is_linked));
            artifact.executable.as_ref().or(library).cloned()
        });
        let advice = "this target is not linked: ask about a binary or an example that uses it";
        Ok((program.ok_or_else(|| Error::new(advice))?.into(), artifacts))
    }

    fn emit_ir(&self, job: &Job<'_>) -> Result<(PathBuf, Vec<Artifact>), Error> {
        let ir = job.folder.join(self.target.as_deref().map_or(Path::new(""), platform_name));
        let ir = ir.join(format!("{}-{}.ll", job.target.name, self.profile()));
        atomic::make_folder_for(&ir)?;
        let compile = || {
            let mut cargo = self.compile("rustc", job);
            let setting = |setting| format!("--config=profile.{}.{setting}", self.profile());
            cargo.args(PROFILE_SETTINGS.map(setting)).arg("--").args(RUSTC_FLAGS);
            artifacts_of(cargo)
        };
        let mut artifacts = compile()?;
        if let Some(artifact) = job.artifact(&artifacts).filter(|artifact| artifact.fresh) {
            if is_current(&ir, artifact) {
                return Ok((ir, artifacts));
            }
            output_of(self.cargo("clean", job))?;
            artifacts = compile()?;
        }
        fs::rename(job.emitted_ir()?, &ir).map_err(io_error(&ir))?;
        Ok((ir, artifacts))
    }

    fn profile(&self) -> &str {
        self.profile.as_deref().unwrap_or(if self.release { "release" } else { "dev" })
    }

    fn metadata(&self) -> Result<Metadata, Error> {
        let mut command = MetadataCommand::new();
        if let Some(path) = &self.manifest_path {
            command.manifest_path(path);
        }
        command.no_deps().exec().map_err(|error| match error {
            cargo_metadata::Error::CargoMetadata { stderr } => Error::new(
                stderr
                    .trim_start_matches("error: ")
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" "),
            ),
            other => Error::new(other.to_string()).of_kind(ErrorKind::Io),
        })
    }

    /// A Cargo command with the options that building and cleaning share.
    fn cargo(&self, action: &str, Job { metadata, package, folder, .. }: &Job<'_>) -> Command {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args([action, "--profile", self.profile(), "--package", package.name.as_str()]);
        cargo.arg("--manifest-path").arg(&package.manifest_path).arg("--target-dir").arg(folder);
        cargo.args(self.target.iter().map(|target| format!("--target={target}")));
        cargo.args(self.locked.then_some("--locked")).args(self.offline.then_some("--offline"));
        // The IR is an intermediate file, which Cargo can be configured to keep elsewhere.
        let build_folder = metadata.build_directory.as_ref();
        if !self.linked && build_folder.is_some_and(|other| *other != metadata.target_directory) {
            cargo.env("CARGO_BUILD_BUILD_DIR", folder);
        }
        cargo
    }

    fn compile(&self, action: &str, job: &Job<'_>) -> Command {
        let (mut cargo, target) = (self.cargo(action, job), job.target);
        cargo.arg(match (target.is_example(), target.is_bin()) {
            (true, _) => format!("--example={}", target.name),
            (_, true) => format!("--bin={}", target.name),
            _ => "--lib".into(),
        });
        cargo.args(self.features.iter().map(|features| format!("--features={features}")));
        cargo.args(self.all_features.then_some("--all-features"));
        cargo.args(self.no_default_features.then_some("--no-default-features"));
        cargo.arg("--message-format=json-render-diagnostics");
        cargo
    }
}

impl Job<'_> {
    fn artifact<'a>(&self, artifacts: &'a [Artifact]) -> Option<&'a Artifact> {
        let Target { src_path, kind, .. } = self.target;
        artifacts.iter().rfind(|own| (&own.target.src_path, &own.target.kind) == (src_path, kind))
    }

    /// The file that rustc has just named `CRATE-HASH.ll`. It cannot be told a path, because it
    /// would cut that at any comma.
    fn emitted_ir(&self) -> Result<PathBuf, Error> {
        let name = crate_name(self.target);
        let is_ir = |path: &PathBuf| {
            let stem = path.file_name().and_then(|file| file.to_str()?.strip_suffix(".ll"));
            stem.is_some_and(|stem| stem.split('-').next() == Some(&name) && !stem.contains('.'))
        };
        let files = WalkDir::new(&self.folder).min_depth(3).into_iter().flatten();
        let found = files.map(walkdir::DirEntry::into_path).filter(is_ir);
        found.max_by_key(|path| contents::written(path)).ok_or_else(|| {
            Error::new("rustc wrote no single file of IR: take `codegen-units` out of RUSTFLAGS")
        })
    }
}

fn crate_name(target: &Target) -> String {
    target.name.replace('-', "_")
}

/// Under `-Zbuild-std`, the standard library is built from a path too.
fn is_the_users(Artifact { package_id, target, .. }: &Artifact) -> bool {
    package_id.repr.starts_with("path+")
        && !package_id.repr.contains("/rustlib/src/")
        && !(target.is_custom_build() || target.is_proc_macro())
}

/// A platform is a triple, or the path of a file that describes one.
fn platform_name(target: &str) -> &Path {
    Path::new(target).file_name().map_or(Path::new(""), Path::new)
}

/// Cargo does not know of the IR. Since it last built this target the file may have been deleted,
/// or been written again by a build with other features or flags.
fn is_current(ir: &Path, artifact: &Artifact) -> bool {
    let built = artifact.filenames.iter().filter_map(|path| contents::written(path.as_ref())).max();
    contents::written(ir).is_some_and(|written| Some(written) <= built)
}

fn artifacts_of(cargo: Command) -> Result<Vec<Artifact>, Error> {
    let artifact = |message| match message {
        Ok(Message::CompilerArtifact(artifact)) => Some(artifact),
        _ => None,
    };
    Ok(Message::parse_stream(&output_of(cargo)?[..]).filter_map(artifact).collect())
}

/// Cargo's progress and errors go straight to the user.
fn output_of(mut cargo: Command) -> Result<Vec<u8>, Error> {
    match cargo.stderr(Stdio::inherit()).output() {
        Ok(done) if done.status.success() => Ok(done.stdout),
        Ok(_) => Err(Error::new("the build failed").of_kind(ErrorKind::Input)),
        Err(error) => Err(Error::new(format!("cannot run cargo: {error}")).of_kind(ErrorKind::Io)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn the_standard_library_is_not_the_users_even_if_it_is_built_from_source() {
        let is_the_users = |id: &str| {
            let target = json!({ "name": "core", "kind": ["lib"], "src_path": "lib.rs" });
            let profile = json!({
                "opt_level": "0", "debug_assertions": true, "overflow_checks": true, "test": false,
            });
            let artifact = json!({
                "package_id": id, "target": target, "profile": profile,
                "features": [], "filenames": [], "fresh": true,
            });
            super::is_the_users(&serde_json::from_value(artifact).unwrap())
        };
        assert!(is_the_users("path+file:///app/core#0.1.0"));
        assert!(!is_the_users("path+file:///rust/lib/rustlib/src/rust/library/core#0.0.0"));
    }
}
