//! Has Cargo build one target into a single file of LLVM IR, the standard library included.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cargo_metadata::{Artifact, Message, Metadata, MetadataCommand, Package, Target};

use crate::Error;
use crate::cli::{atomic, in_file};

/// Fat LTO in one unit makes one module, and line tables give source positions.
const PROFILE_SETTINGS: [&str; 5] = [
    "lto='fat'",
    "codegen-units=1",
    "incremental=false",
    "debug='line-tables-only'",
    "strip=false",
];

#[derive(clap::Args)]
#[command(next_help_heading = "Cargo options")]
pub struct Build {
    /// The package to build
    #[arg(short, long, value_name = "NAME")]
    package: Option<String>,
    /// The binary to build [default: the package's only one, or its `default-run`]
    #[arg(long, value_name = "NAME", group = "cargo_target")]
    bin: Option<String>,
    /// Build this example
    #[arg(long, value_name = "NAME", group = "cargo_target")]
    example: Option<String>,
    /// Build the library
    #[arg(long, group = "cargo_target")]
    lib: bool,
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
    /// Build in this folder [default: `whylive` in Cargo's target folder]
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
    pub ir: PathBuf,
    /// The crates that were built from folders of the user's, as paths in Rust name them.
    pub own_crates: BTreeSet<String>,
}

impl Build {
    pub fn run(&self) -> Result<Built, Error> {
        let metadata = self.metadata()?;
        let (package, target) = self.choose(&metadata)?;
        let folder = match &self.target_dir {
            Some(folder) => std::path::absolute(folder).map_err(in_file(folder))?,
            None => metadata.target_directory.join("whylive").into(),
        };
        let ir = folder.join(self.target.as_deref().map_or(Path::new(""), platform_name));
        let ir = ir.join(format!("{}-{}.ll", target.name, self.profile()));
        atomic::make_folder_for(&ir)?;

        let mut artifacts = self.compile(package, target, &folder, &ir)?;
        if !is_current(&ir, target, &artifacts) {
            output_of(self.cargo("clean", package, &folder))?;
            artifacts = self.compile(package, target, &folder, &ir)?;
        }
        let own = artifacts.iter().filter(|artifact| {
            artifact.package_id.repr.starts_with("path+")
                && !(artifact.target.is_custom_build() || artifact.target.is_proc_macro())
        });
        Ok(Built { ir, own_crates: own.map(|own| own.target.name.replace('-', "_")).collect() })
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
            other => Error::new(other.to_string()),
        })
    }

    fn choose<'a>(&self, metadata: &'a Metadata) -> Result<(&'a Package, &'a Target), Error> {
        let all = metadata.workspace_packages();
        let packages = match &self.package {
            Some(name) => {
                vec![*all.iter().find(|package| package.name == name).ok_or_else(|| {
                    Error::not_found(
                        "no package is named",
                        name,
                        all.iter().map(|other| other.name.as_str()),
                    )
                })?]
            }
            None => metadata.workspace_default_packages(),
        };
        let targets = packages
            .iter()
            .flat_map(|&package| package.targets.iter().map(move |target| (package, target)));
        let has_binary = targets.clone().any(|(_, target)| target.is_bin());
        let wanted = self.bin.as_ref().or(self.example.as_ref());
        let of_kind = targets.filter(|(_, target)| match (&self.example, &self.bin) {
            (Some(_), _) => target.is_example(),
            (_, None) if self.lib || !has_binary => is_library(target),
            _ => target.is_bin(),
        });
        let chosen: Vec<_> = of_kind
            .clone()
            .filter(|(package, target)| {
                let default = package.default_run.as_ref().filter(|_| target.is_bin());
                wanted.or(default).is_none_or(|name| *name == target.name)
            })
            .collect();
        match (&chosen[..], wanted) {
            ([only], _) => Ok(*only),
            ([], Some(name)) => Err(Error::not_found(
                "no target is named",
                name,
                of_kind.map(|(_, target)| &*target.name),
            )),
            ([], None) => Err(Error::new("there is no such target to build")),
            _ => {
                let names: Vec<_> = chosen.iter().map(|(_, target)| &*target.name).collect();
                Err(Error::new(format!("pick one of {} with --bin or --package", names.join(", "))))
            }
        }
    }

    /// A Cargo command with the options that `rustc` and `clean` share.
    fn cargo(&self, action: &str, package: &Package, folder: &Path) -> Command {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args([action, "--profile", self.profile(), "--package", package.name.as_str()]);
        cargo.arg("--manifest-path").arg(&package.manifest_path).arg("--target-dir").arg(folder);
        cargo.args(self.target.iter().map(|target| format!("--target={target}")));
        cargo.args(self.locked.then_some("--locked")).args(self.offline.then_some("--offline"));
        cargo
    }

    fn compile(
        &self,
        package: &Package,
        target: &Target,
        folder: &Path,
        ir: &Path,
    ) -> Result<Vec<Artifact>, Error> {
        let mut cargo = self.cargo("rustc", package, folder);
        cargo.arg(match (target.is_example(), target.is_bin()) {
            (true, _) => format!("--example={}", target.name),
            (_, true) => format!("--bin={}", target.name),
            _ => "--lib".into(),
        });
        cargo.args(self.features.iter().map(|features| format!("--features={features}")));
        cargo.args(self.all_features.then_some("--all-features"));
        cargo.args(self.no_default_features.then_some("--no-default-features"));
        cargo.args(
            PROFILE_SETTINGS
                .map(|setting| format!("--config=profile.{}.{setting}", self.profile())),
        );
        cargo.args(["--message-format=json-render-diagnostics", "--"]);
        cargo.arg(format!("--emit=llvm-ir={}", ir.display()));
        let messages = output_of(cargo)?;
        let artifact = |message| match message {
            Ok(Message::CompilerArtifact(artifact)) => Some(artifact),
            _ => None,
        };
        Ok(Message::parse_stream(&messages[..]).filter_map(artifact).collect())
    }
}

/// A platform is a triple, or the path of a file that describes one.
fn platform_name(target: &str) -> &Path {
    Path::new(target).file_name().map_or(Path::new(""), Path::new)
}

fn is_library(target: &Target) -> bool {
    target.is_lib()
        || target.is_rlib()
        || target.is_dylib()
        || target.is_cdylib()
        || target.is_staticlib()
}

/// Cargo does not know of the IR. Since it last built this target the file may have been deleted,
/// or been written again by a build with other features or flags.
fn is_current(ir: &Path, target: &Target, artifacts: &[Artifact]) -> bool {
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let is_target = |own: &&Artifact| {
        (&own.target.src_path, &own.target.kind) == (&target.src_path, &target.kind)
    };
    artifacts.iter().rfind(is_target).is_some_and(|artifact| {
        let built = artifact.filenames.iter().filter_map(|path| modified(path.as_ref())).max();
        modified(ir).is_some_and(|written| !artifact.fresh || Some(written) <= built)
    })
}

/// Cargo's progress and errors go straight to the user.
fn output_of(mut cargo: Command) -> Result<Vec<u8>, Error> {
    match cargo.stderr(Stdio::inherit()).output() {
        Ok(done) if done.status.success() => Ok(done.stdout),
        Ok(_) => Err(Error::new("the build failed")),
        Err(error) => Err(Error::new(format!("cannot run cargo: {error}"))),
    }
}
